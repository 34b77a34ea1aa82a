//! Requests to one process: waiting until it has loaded, retrying, and detecting a hang.

use std::collections::{HashMap, HashSet};
use std::time::{Duration, Instant};

use lsp_server::{ErrorCode, RequestId, Response};
use refactor_process::{Budget, Stopped};
use serde_json::{Value, json};

use crate::LspError;
use crate::connection::{Answer, Connection, Event};
use crate::response_cache::ResponseCache;

/// Requests in flight: enough to keep every worker busy, few enough to cancel at once.
const MAX_IN_FLIGHT: usize = 64;
/// The protocol makes a server refuse an unknown `$/` request, and a refusal is a sign of life.
const PROBE: &str = "$/refactor/alive";
/// gopls answers nothing, probes included, while `go list` downloads and loads a project.
const SILENCE_WHILE_LOADING: Duration = Duration::from_secs(20 * 60);
const RETRY_CODES: [ErrorCode; 3] =
    [ErrorCode::ContentModified, ErrorCode::RequestCanceled, ErrorCode::ServerCancelled];

/// When a server counts as hung.
#[derive(Debug, Clone, Copy)]
pub(crate) struct HangLimits {
    /// The time between probes during a wait.
    pub probe_interval: Duration,
    /// How long a probe may meet silence.
    pub silence: Duration,
    /// The same, while a cancelled request is still unanswered.
    pub silence_after_cancel: Duration,
}

impl Default for HangLimits {
    fn default() -> Self {
        let [probe_interval, silence, silence_after_cancel] = [5, 30, 2].map(Duration::from_secs);
        Self { probe_interval, silence, silence_after_cancel }
    }
}

/// Exponential backoff, for polling.
#[derive(Default)]
pub(crate) struct Backoff(Duration);

pub(crate) struct Session {
    pub connection: Connection,
    server: String,
    pub hang_limits: HangLimits,
    pub response_cache: ResponseCache,
    last_probe: Instant,
    /// Requests that were cancelled and are still unanswered.
    cancelled_requests: HashSet<RequestId>,
}

impl Session {
    pub fn new(connection: Connection, server: String, hang_limits: HangLimits) -> Self {
        let (response_cache, cancelled_requests) = Default::default();
        Self {
            connection,
            server,
            hang_limits,
            response_cache,
            last_probe: Instant::now(),
            cancelled_requests,
        }
    }

    /// No probe may be sent before this is answered, so its own delay counts as a hang.
    pub fn initialize(&mut self, params: Value, budget: &Budget) -> Result<Answer, LspError> {
        let sent = Instant::now();
        let id = self.connection.request("initialize", params);
        loop {
            budget.check().map_err(|stopped| self.stopped(stopped, "start"))?;
            match self.connection.receive(Budget::TICK)? {
                Some(Event::Answer { response, .. }) if response.id == id => {
                    return Ok(response.response_result);
                }
                _ if sent.elapsed() > self.hang_limits.silence => {
                    return Err(self.hung(self.hang_limits.silence));
                }
                _ => {}
            }
        }
    }

    /// Fails if the server has died since the last query, or is stuck on a cancelled request.
    pub fn check_alive(&mut self, budget: &Budget) -> Result<(), LspError> {
        while let Some(event) = self.connection.receive(Duration::ZERO)? {
            budget.check().map_err(|stopped| self.stopped(stopped, "respond"))?;
            if let Event::Answer { response, .. } = event {
                self.cancelled_requests.remove(&response.id);
            }
        }
        if !self.cancelled_requests.is_empty() {
            self.probe();
            while self.connection.process_state.lock().probed_at.is_some() {
                self.next_answer(self.hang_limits.silence_after_cancel, "respond", budget)?;
            }
            self.cancelled_requests.clear();
        }
        Ok(())
    }

    /// Waits until the server is not loading, and returns the epoch of that status.
    pub fn wait_until_ready(&mut self, budget: &Budget) -> Result<u64, LspError> {
        let (mut reported, mut step) = (String::new(), None);
        loop {
            let process_state = self.connection.process_state.lock();
            if process_state.ready {
                return Ok(process_state.epoch);
            }
            let task =
                process_state.current_task().map(|task| format!(": {task}")).unwrap_or_default();
            drop(process_state);
            step.get_or_insert_with(|| budget.step("load the project"));
            let message = format!("{} is loading{task}", self.server);
            if message != reported {
                budget.progress(&message);
                reported = message;
            }
            self.next_answer(self.hang_limits.silence, "load the project", budget)?;
        }
    }

    /// One answer for each of `params`, none of them made while the server was loading.
    pub fn ask(
        &mut self,
        method: &str,
        params: &[Value],
        budget: &Budget,
    ) -> Result<Vec<Answer>, LspError> {
        let mut answers = vec![None; params.len()];
        let (mut backoff, start) = (Backoff::default(), Instant::now());
        self.wait_until_ready(budget)?;
        let _step = budget.steps(&format!("ask {method}"), params.len());
        while answers.iter().any(Option::is_none) {
            self.pause(&mut backoff, budget)?;
            let epoch = self.wait_until_ready(budget)?;
            let mut in_flight = HashMap::new();
            let round = self.ask_round(method, params, epoch, &mut answers, &mut in_flight, budget);
            for id in in_flight.into_keys() {
                self.connection.notify("$/cancelRequest", json!({ "id": id }));
                self.cancelled_requests.insert(id);
            }
            round?;
        }
        tracing::debug!(method, requests = params.len(), took = ?start.elapsed(), "answered");
        Ok(answers.into_iter().flatten().collect())
    }

    /// Asks once for each missing answer, until the status changes.
    fn ask_round(
        &mut self,
        method: &str,
        params: &[Value],
        ready_epoch: u64,
        answers: &mut [Option<Answer>],
        in_flight: &mut HashMap<RequestId, usize>,
        budget: &Budget,
    ) -> Result<(), LspError> {
        let mut unasked: Vec<_> =
            (0..params.len()).rev().filter(|&index| answers[index].is_none()).collect();
        let doing = format!("answer {method}");
        loop {
            while in_flight.len() < MAX_IN_FLIGHT
                && let Some(index) = unasked.pop()
            {
                in_flight.insert(self.connection.request(method, params[index].clone()), index);
            }
            if in_flight.is_empty() {
                return Ok(());
            }
            let Some((response, epoch)) =
                self.next_answer(self.hang_limits.silence, &doing, budget)?
            else {
                continue;
            };
            let Some(index) = in_flight.remove(&response.id) else { continue };
            match response.response_result {
                _ if epoch != ready_epoch => unasked.clear(),
                Err(error) if RETRY_CODES.iter().any(|&code| code as i32 == error.code) => {}
                answer => answers[index] = Some(answer),
            }
        }
    }

    /// Sends a request that changes the server's state. Returns once any status that it caused is known.
    pub fn command(&mut self, method: &str, budget: &Budget) -> Result<(), LspError> {
        self.connection.request(method, Value::Null);
        self.ask(PROBE, &[Value::Null], budget).map(drop)
    }

    /// The current status epoch, after a round trip that shows the server to be alive.
    pub fn current_epoch(&mut self, budget: &Budget) -> Result<u64, LspError> {
        // Not the probe: some servers drop a `$/` request, and all must refuse another unknown one.
        self.ask("refactor/alive", &[Value::Null], budget)?;
        self.wait_until_ready(budget)
    }

    pub fn idle(&mut self, budget: &Budget) -> Result<(), LspError> {
        self.next_answer(self.hang_limits.silence, "report its diagnostics", budget).map(drop)
    }

    /// Sleeps for the next backoff interval. The first is zero.
    pub fn pause(&self, backoff: &mut Backoff, budget: &Budget) -> Result<(), LspError> {
        budget
            .sleep(backoff.0)
            .map_err(|stopped| self.stopped(stopped, "catch up with the files"))?;
        backoff.0 = (backoff.0 * 2).clamp(Duration::from_millis(1), Duration::from_millis(100));
        Ok(())
    }

    /// One tick of any wait. It ends the wait when the budget is spent or the server is hung.
    fn next_answer(
        &mut self,
        silence: Duration,
        doing: &str,
        budget: &Budget,
    ) -> Result<Option<(Response, u64)>, LspError> {
        budget.check().map_err(|stopped| self.stopped(stopped, doing))?;
        if let Some(Event::Answer { response, epoch }) = self.connection.receive(Budget::TICK)? {
            self.cancelled_requests.remove(&response.id);
            return Ok(Some((response, epoch)));
        }
        if self.last_probe.elapsed() > self.hang_limits.probe_interval {
            self.probe();
        }
        let process_state = self.connection.process_state.lock();
        let silence = if process_state.is_blocked { SILENCE_WHILE_LOADING } else { silence };
        let probed_at = process_state.probed_at;
        drop(process_state);
        if probed_at.is_some_and(|at| at.elapsed() > silence) {
            Err(self.hung(silence))
        } else {
            Ok(None)
        }
    }

    /// A probe that is still unanswered keeps its age, so callers with short budgets add up.
    fn probe(&mut self) {
        self.last_probe = Instant::now();
        let mut process_state = self.connection.process_state.lock();
        if process_state.probed_at.is_none() {
            process_state.probed_at = Some(self.last_probe);
            drop(process_state);
            self.connection.request(PROBE, Value::Null);
        }
    }

    fn hung(&mut self, silence: Duration) -> LspError {
        self.connection.terminate(format!("was silent for {silence:?}, and was ended as hung"))
    }

    fn stopped(&self, stopped: Stopped, doing: &str) -> LspError {
        LspError::Stopped { stopped, waiting_for: format!("{} to {doing}", self.server) }
    }
}
