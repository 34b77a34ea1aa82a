//! A server's readiness, tasks and pushed diagnostics. The reader thread keeps them current.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant, SystemTime};

use serde_json::Value;

#[derive(Debug, Default)]
pub(crate) struct ProcessState {
    /// `None` once the process is gone.
    pub pid: Option<u32>,
    /// Taken before the process could read anything.
    pub started: Option<SystemTime>,
    /// How long it took to be ready for the first time.
    load_time: Option<Duration>,
    pub ready: bool,
    /// Whether a task is under way during which the server may answer nothing at all.
    pub is_blocked: bool,
    /// Counts status changes. An answer is valid only if this stayed the same while it was
    /// computed.
    pub epoch: u64,
    /// The problem that the last status reported, if any.
    pub health_message: Option<String>,
    /// When the unanswered liveness probe was sent. Any message from the server clears it.
    pub probed_at: Option<Instant>,
    /// The last report that was pushed for each open file.
    pub published: HashMap<PathBuf, Published>,
    /// The `workspace/applyEdit` requests received while a code action's command runs.
    pub captured_edits: Option<Vec<Value>>,
    /// The token and title of each task under way, oldest first.
    tasks: Vec<(Value, String)>,
}

#[derive(Debug, Clone)]
pub(crate) struct Published {
    pub version: Option<i32>,
    pub items: Value,
    pub at: Instant,
}

impl ProcessState {
    /// Bounds the memory that tasks which never end can take.
    const MAX_TASKS: usize = 32;

    pub fn record_status(&mut self, status: &Value) {
        let ready = status["quiescent"] == true;
        let health_message = status["health"]
            .as_str()
            .filter(|&health| health != "ok")
            .map(|health| status["message"].as_str().unwrap_or(health).to_owned());
        if ready && self.load_time.is_none() {
            self.load_time = self.started.and_then(|it| it.elapsed().ok());
        }
        if (ready, &health_message) != (self.ready, &self.health_message) {
            (self.ready, self.health_message) = (ready, health_message);
            self.epoch += 1;
        }
    }

    pub fn record_progress(&mut self, progress: &Value) {
        let (token, value) = (&progress["token"], &progress["value"]);
        if value["kind"] != "report" {
            self.tasks.retain(|(other, _)| other != token);
        }
        if let Some(title) = value["title"].as_str().filter(|_| value["kind"] == "begin") {
            self.tasks.drain(..self.tasks.len().saturating_sub(Self::MAX_TASKS));
            self.tasks.push((token.clone(), title.to_owned()));
        }
    }

    /// For a server with no status: it is ready while no task has one of these titles.
    pub fn update_readiness(&mut self, loading: &[String]) {
        let ready =
            !self.tasks.iter().any(|(_, title)| loading.iter().any(|it| title.starts_with(it)));
        self.is_blocked = !ready;
        self.epoch += u64::from(std::mem::replace(&mut self.ready, ready) != ready);
    }

    pub fn record_diagnostics(&mut self, mut params: Value) {
        if let Some(path) = params["uri"].as_str().and_then(|uri| crate::uri::to_path(uri).ok()) {
            let version = params["version"].as_i64().and_then(|it| it.try_into().ok());
            self.published.insert(
                path,
                Published { version, items: params["diagnostics"].take(), at: Instant::now() },
            );
        }
    }

    pub fn current_task(&self) -> Option<&str> {
        self.tasks.last().map(|(_, title)| title.as_str())
    }
}

/// A value behind a lock that is never held across a wait.
#[derive(Debug, Default)]
pub(crate) struct Shared<T>(Arc<Mutex<T>>);

impl<T> Shared<T> {
    pub fn lock(&self) -> MutexGuard<'_, T> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl<T> Clone for Shared<T> {
    fn clone(&self) -> Self {
        Self(Arc::clone(&self.0))
    }
}

/// A view of a [`Server`](crate::Server) that works while the server is busy, and across restarts.
#[derive(Debug, Clone)]
pub struct Monitor {
    name: String,
    /// Each process has its own, so that a dying one cannot overwrite the state of the next.
    watched: Shared<Shared<ProcessState>>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct ServerStatus {
    pub name: String,
    pub pid: Option<u32>,
    /// `stopped`, `loading` or `ready`.
    pub state: &'static str,
}

impl Monitor {
    pub(crate) fn new(name: String) -> Self {
        Self { name, watched: Shared::default() }
    }

    pub(crate) fn watch(&self, process_state: Shared<ProcessState>) {
        *self.watched.lock() = process_state;
    }

    /// When the last process was started, if there has been one.
    pub fn started(&self) -> Option<SystemTime> {
        self.watched.lock().lock().started
    }

    /// How long it took to load the project, once it has.
    pub fn load_time(&self) -> Option<Duration> {
        self.watched.lock().lock().load_time
    }

    pub fn status(&self) -> ServerStatus {
        let watched = self.watched.lock();
        let process_state = watched.lock();
        let state = match (process_state.pid, process_state.ready) {
            (None, _) => "stopped",
            (Some(_), false) => "loading",
            (Some(_), true) => "ready",
        };
        ServerStatus { name: self.name.clone(), pid: process_state.pid, state }
    }
}
