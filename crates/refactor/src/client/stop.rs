//! Ends the daemon at one address: by asking, and if it does not react, by force.

use std::time::Duration;

use refactor_engine::{Error, ErrorKind};
use refactor_process::{Budget, Stopped};
use rustix::process::{Pid, test_kill_process};

use super::ANSWER_LIMIT;
use super::connection::{Connection, ConnectionError};
use crate::daemon::GRACE;
use crate::daemon::address::Address;
use crate::daemon::protocol::ToDaemon;

const PAUSE: Duration = Duration::from_millis(2);
const EXIT_LIMIT: Duration = GRACE.saturating_add(ANSWER_LIMIT);
/// A process is listed until its parent reaps it, and some containers never do.
const REAP_LIMIT: Duration = Duration::from_millis(200);

pub enum Stop {
    /// No daemon was serving this work tree.
    Nothing,
    /// It has released this work tree, and goes on for others.
    Left,
    Ended(Pid),
}

/// `request` is `Stop` or `Leave`.
pub fn stop(address: &Address, request: &ToDaemon, budget: &Budget) -> Result<Stop, Error> {
    let budget = &budget.limited_to(EXIT_LIMIT * 2);
    loop {
        if let Some(lock_file) = address.try_lock()? {
            address.remove_files(&lock_file);
            return Ok(Stop::Nothing);
        }
        // While a daemon is starting or ending, it holds the lock but sends no `Ready`.
        if let Some(mut connection) = Connection::open(address)? {
            let pid = connection.peer().ok();
            let reaction = end(&mut connection, request, budget)?;
            if let Reaction::GoesOn(stop) = reaction {
                return Ok(stop);
            }
            if let Reaction::Ended = reaction {
                let reaping = budget.limited_to(REAP_LIMIT);
                let listed = || pid.is_some_and(|pid| test_kill_process(pid).is_ok());
                while listed() && reaping.sleep(PAUSE).is_ok() {}
                // A killed daemon leaves its files behind.
                if let Some(lock_file) = address.try_lock()? {
                    address.remove_files(&lock_file);
                }
                return Ok(pid.map_or(Stop::Nothing, Stop::Ended));
            }
        }
        budget.sleep(PAUSE).map_err(still_running)?;
    }
}

enum Reaction {
    /// It hung up before it could be asked.
    Missed,
    GoesOn(Stop),
    Ended,
}

fn end(
    connection: &mut Connection,
    request: &ToDaemon,
    budget: &Budget,
) -> Result<Reaction, Error> {
    let wait = budget.limited_to(ANSWER_LIMIT);
    let ended = match connection.await_ready(&wait).and_then(|()| connection.send(request, &wait)) {
        Ok(()) => {
            let wait = budget.limited_to(EXIT_LIMIT);
            match connection.report(&wait) {
                Ok(report) => {
                    return Ok(Reaction::GoesOn(report.pid.map_or(Stop::Nothing, |_| Stop::Left)));
                }
                Err(_) => connection.wait_for_close(&wait),
            }
        }
        Err(ConnectionError::Closed) => return Ok(Reaction::Missed),
        Err(ConnectionError::Stopped(stopped)) => Err(stopped),
    };
    if ended.is_err() {
        budget.check().map_err(still_running)?;
        connection.kill_daemon().map_err(|why| {
            let message = format!("the daemon does not react, and {why}");
            Error::new(ErrorKind::Server, message, "end the `refactor __daemon` process yourself")
        })?;
    }
    Ok(Reaction::Ended)
}

fn still_running(stopped: Stopped) -> Error {
    Error { message: format!("{stopped} before the daemon had ended").into(), ..stopped.into() }
}
