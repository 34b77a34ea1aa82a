//! Turns requests into reports, in this process or through the workspace's daemon.
//!
//! It knows no front end: it prints nothing and handles no signal. Time, cancellation and progress
//! all pass through the `Budget`. Calls block, and may run concurrently.

mod connection;
mod launch;
mod stop;

use std::path::Path;
use std::sync::OnceLock;
use std::time::Duration;

use refactor_engine::report::{Report, Warning};
use refactor_engine::request::{Call, Request};
use refactor_engine::{Command, Engine, Error, ErrorKind, Text};
use refactor_process::{Budget, Environment, Stopped};

use self::connection::{Connection, ConnectionError};
use self::stop::Stop;
use crate::daemon::GRACE;
use crate::daemon::address::Address;
use crate::daemon::protocol::{ToDaemon, encode};
use crate::outcome::{self, Attempt};
use crate::workspace::Workspace;

/// A daemon sends `Ready` and its status even while it is busy, so this much silence is a hang.
const ANSWER_LIMIT: Duration = Duration::from_secs(10);

pub struct Client {
    workspace: Workspace,
    /// Takes the daemon's place where a sandbox forbids sockets.
    resident: OnceLock<Engine>,
}

impl Client {
    pub fn new(workspace: Workspace) -> Self {
        Self { workspace, resident: OnceLock::new() }
    }

    pub fn root(&self) -> &Path {
        &self.workspace.root
    }

    pub fn call(&self, call: Call, budget: &Budget) -> Report {
        let engine = self.engine();
        let shows_ids = matches!(&call.request, Request::Refs(refs) if refs.ids);
        let report = if engine.needs_server(&call) {
            self.call_daemon(call, budget).unwrap_or_else(outcome::failed)
        } else {
            outcome::run(&engine, &self.workspace, &call, budget)
        };
        Report { shows_ids, ..report }
    }

    /// For a request that writes nothing, and a caller that cannot wait: the daemon is given no
    /// grace, and is never killed for being slow.
    pub fn ask(&self, mut call: Call, budget: &Budget) -> Report {
        let engine = self.engine();
        if !engine.needs_server(&call) {
            return engine.run(&call, budget);
        }
        refactor_engine::ensure_writable_cache(&mut call.environment, &self.workspace.home);
        let asked = launch::connect(&self.workspace, &call.environment, budget).and_then(
            |mut connection| {
                // The daemon ends first, so that what it has found by then arrives in time.
                let time_left = budget.remaining().mul_f32(0.9);
                let sent = connection.send(
                    &ToDaemon::Call {
                        root: self.root().into(),
                        call: Box::new(call),
                        id: budget.request(),
                        time_left,
                    },
                    budget,
                );
                sent.and_then(|()| connection.report(budget)).map_err(|error| match error {
                    ConnectionError::Closed => died(),
                    ConnectionError::Stopped(stopped) => stopped.into(),
                })
            },
        );
        asked.unwrap_or_else(outcome::failed)
    }

    /// Rolls back a commit that a killed process left half done.
    pub fn recover(&self, budget: &Budget) -> Result<Vec<Warning>, Error> {
        self.engine().recover(budget)
    }

    pub fn status(&self, budget: &Budget) -> Result<Report, Error> {
        let not_running = || Report { servers: Some(Vec::new()), ..Report::new() };
        let report = self
            .ask_if_running(&ToDaemon::Status(self.root().into()), budget)?
            .unwrap_or_else(not_running);
        Ok(self.recovered(Report { shadow_bytes: self.engine().shadow_bytes(), ..report }, budget))
    }

    /// Ends the workspace's daemons, of whichever build, and waits until they are gone.
    pub fn stop(&self, budget: &Budget) -> Result<Report, Error> {
        let mut stopped = Vec::new();
        let (own, mut has_left) = (Address::existing(&self.workspace)?, false);
        for address in Address::of_all_builds(&self.workspace)? {
            let request = match own.as_ref().is_some_and(|it| it.socket == address.socket) {
                // A root that is no UTF-8 cannot have been served.
                true if self.root().to_str().is_some() => ToDaemon::Leave(self.root().into()),
                _ => ToDaemon::Stop,
            };
            match stop::stop(&address, &request, budget)? {
                Stop::Ended(pid) => stopped.push(format!("pid {pid}")),
                Stop::Left => has_left = true,
                Stop::Nothing => {}
            }
        }
        let summary = if has_left {
            "stopped for this work tree; the daemon goes on serving others".to_owned()
        } else if stopped.is_empty() {
            "no daemon was running".to_owned()
        } else {
            format!("stopped the daemon ({})", stopped.join(", "))
        };
        Ok(self.recovered(Report { summary: Some(summary), ..Report::new() }, budget))
    }

    pub fn doctor(&self, environment: &Environment, budget: &Budget) -> Report {
        let Workspace { root, home } = &self.workspace;
        self.recovered(refactor_engine::doctor(root, home, environment, budget), budget)
    }

    /// Tells running servers what changed on disk. A failure is harmless: every request syncs too.
    pub fn sync_servers(&self, budget: &Budget) {
        let _ = self.ask_if_running(&ToDaemon::SyncServers(self.root().into()), budget);
    }

    fn engine(&self) -> Engine {
        Engine::new(&self.workspace.root, &self.workspace.home)
    }

    fn recovered(&self, report: Report, budget: &Budget) -> Report {
        match self.recover(budget) {
            Ok(warnings) => Report { warnings: [warnings, report.warnings].concat(), ..report },
            Err(error) => report.with_error(error),
        }
    }

    /// An error means that no daemon has had the whole request.
    fn call_daemon(&self, mut call: Call, budget: &Budget) -> Result<Report, Error> {
        refactor_engine::ensure_writable_cache(&mut call.environment, &self.workspace.home);
        let mut connection = match launch::connect(&self.workspace, &call.environment, budget) {
            Err(_) if launch::are_sockets_forbidden(&self.workspace) => {
                let Workspace { root, home } = &self.workspace;
                let engine = self.resident.get_or_init(|| Engine::resident(root, home));
                return Ok(outcome::run(engine, &self.workspace, &call, budget));
            }
            connection => connection?,
        };
        let attempt = Attempt::begin(&call, budget);
        let request = ToDaemon::Call {
            root: self.root().into(),
            call: Box::new(call),
            id: budget.request(),
            time_left: budget.remaining(),
        };
        let line = encode(&request).map_err(|cause| {
            let message = format!("the request cannot be passed to a server: {cause}");
            Error::new(ErrorKind::Input, message, "use paths that are valid UTF-8")
        })?;
        connection.send_line(&line, budget).map_err(|error| match error {
            ConnectionError::Closed => died(),
            ConnectionError::Stopped(stopped) => stopped.into(),
        })?;
        let cause = match connection.report(budget) {
            Ok(report) => return Ok(report),
            Err(ConnectionError::Closed) => died(),
            Err(ConnectionError::Stopped(stopped)) => {
                match await_final_report(&mut connection, stopped) {
                    Ok(report) => return Ok(report),
                    Err(ConnectionError::Closed) => stopped.into(),
                    Err(ConnectionError::Stopped(_)) => {
                        let message = format!("{stopped}; the daemon did not react");
                        Error { message: message.into(), ..stopped.into() }
                    }
                }
            }
        };
        // Only once the daemon is gone can the disk tell what it did.
        match connection.kill_daemon() {
            Ok(()) => Ok(attempt.lost(&self.workspace, cause)),
            Err(why) => {
                let message = format!("{cause}, and the request's outcome is unknown: {why}");
                let hint = Text::from("run ") + Command::Stop + ", then " + Command::Log;
                Ok(outcome::failed(Error::new(ErrorKind::Recovery, message, hint)))
            }
        }
    }

    fn ask_if_running(&self, request: &ToDaemon, budget: &Budget) -> Result<Option<Report>, Error> {
        let Some(address) = Address::existing(&self.workspace)? else { return Ok(None) };
        let connection = match Connection::open(&address) {
            Err(_) if launch::are_sockets_forbidden(&self.workspace) => None,
            connection => connection?,
        };
        let Some(mut connection) = connection else { return Ok(None) };
        let wait = budget.limited_to(ANSWER_LIMIT);
        let asked = connection.await_ready(&wait).and_then(|()| connection.send(request, &wait));
        match asked.and_then(|()| connection.report(&wait)) {
            Ok(report) => Ok(Some(report)),
            Err(ConnectionError::Closed) => Ok(None),
            Err(ConnectionError::Stopped(_)) => {
                let message = "the daemon did not answer in time";
                Err(Error::new(ErrorKind::Timeout, message, "`refactor stop` ends a hung daemon"))
            }
        }
    }
}

/// Waits for the report of a request whose budget has ended.
fn await_final_report(
    connection: &mut Connection,
    stopped: Stopped,
) -> Result<Report, ConnectionError> {
    let grace = Budget::new(GRACE);
    // The daemon keeps the deadline itself, and lets a commit that has begun go on past it.
    if stopped == Stopped::Cancelled {
        // If it has hung up already, its report may still be waiting to be read.
        let _ = connection.send(&ToDaemon::Cancel, &grace);
    }
    connection.report(&grace)
}

fn died() -> Error {
    let hint = "run it again, which starts a new daemon";
    Error::new(ErrorKind::Server, "the daemon died before it answered", hint)
}
