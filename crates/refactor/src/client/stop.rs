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

/// The pid of the daemon that was ended, if there was one.
pub fn stop(address: &Address, budget: &Budget) -> Result<Option<Pid>, Error> {
    let budget = &budget.limited_to(EXIT_LIMIT * 2);
    loop {
        if let Some(lock_file) = address.try_lock()? {
            address.remove_files(&lock_file);
            return Ok(None);
        }
        // While a daemon is starting or ending, it holds the lock but sends no `Ready`.
        if let Some(mut connection) = Connection::open(address)? {
            let pid = connection.peer().ok();
            if end(&mut connection, budget)? {
                let reaping = budget.limited_to(REAP_LIMIT);
                let listed = || pid.is_some_and(|pid| test_kill_process(pid).is_ok());
                while listed() && reaping.sleep(PAUSE).is_ok() {}
                // A killed daemon leaves its files behind.
                if let Some(lock_file) = address.try_lock()? {
                    address.remove_files(&lock_file);
                }
                return Ok(pid);
            }
        }
        budget.sleep(PAUSE).map_err(still_running)?;
    }
}

/// False if the daemon hung up before it could be asked.
fn end(connection: &mut Connection, budget: &Budget) -> Result<bool, Error> {
    let wait = budget.limited_to(ANSWER_LIMIT);
    let ended = match connection
        .await_ready(&wait)
        .and_then(|()| connection.send(&ToDaemon::Stop, &wait))
    {
        Ok(()) => connection.wait_for_close(&budget.limited_to(EXIT_LIMIT)),
        Err(ConnectionError::Closed) => return Ok(false),
        Err(ConnectionError::Stopped(stopped)) => Err(stopped),
    };
    if ended.is_err() {
        budget.check().map_err(still_running)?;
        connection.kill_daemon().map_err(|why| {
            let message = format!("the daemon does not react, and {why}");
            Error::new(ErrorKind::Server, message, "end the `refactor __daemon` process yourself")
        })?;
    }
    Ok(true)
}

fn still_running(stopped: Stopped) -> Error {
    Error { message: format!("{stopped} before the daemon had ended").into(), ..stopped.into() }
}
