//! Connects to the workspace's daemon, starting it if there is none.

use std::fs::File;
use std::io::Read;
use std::os::unix::net::{UnixListener, UnixStream};
use std::process::{Child, Stdio};
use std::time::Duration;

use refactor_engine::{Error, ErrorKind};
use refactor_process::{Budget, Environment};

use super::ANSWER_LIMIT;
use super::connection::{Connection, ConnectionError};
use crate::daemon::address::{Address, own_executable};
use crate::daemon::{self, GRACE};
use crate::workspace::Workspace;

const PAUSE: Duration = Duration::from_millis(2);
/// Long enough for one daemon to end slowly and the next to start.
const START_LIMIT: Duration = GRACE.saturating_mul(3);

/// A connection on which the daemon has sent `Ready`.
pub fn connect(
    workspace: &Workspace,
    environment: &Environment,
    budget: &Budget,
) -> Result<Connection, Error> {
    let wait_limit = Budget::new(START_LIMIT);
    let mut started = Started(None);
    while wait_limit.check().is_ok() {
        let address = Address::create(workspace)?;
        if let Some(mut connection) = Connection::open(&address)? {
            match connection.await_ready(&budget.limited_to(ANSWER_LIMIT)) {
                Ok(()) => return Ok(connection),
                Err(ConnectionError::Closed) => {}
                Err(ConnectionError::Stopped(_)) => {
                    budget.check()?;
                    connection.kill_daemon().map_err(|why| not_started(&why))?;
                }
            }
        } else if !started.is_running()?
            && let Some(lock_file) = address.try_lock()?
        {
            let child = spawn(workspace, environment, lock_file);
            started.0 = Some(child.map_err(|cause| not_started(&cause))?);
        }
        budget.sleep(PAUSE)?;
    }
    Err(not_started(&"another process holds its lock and does not listen"))
}

/// Whether a sandbox keeps this process from listening or from connecting.
pub fn are_sockets_forbidden(workspace: &Workspace) -> bool {
    let Ok(Address { socket, .. }) = Address::create(workspace) else { return false };
    let probe = socket.with_file_name(format!("probe-{}", std::process::id()));
    let tried = UnixListener::bind(&probe).and_then(|_listener| UnixStream::connect(&probe));
    let _ = std::fs::remove_file(&probe);
    tried.is_err_and(|it| it.kind() == std::io::ErrorKind::PermissionDenied)
}

/// The lock passes to the daemon as its stdin, so there is no moment at which a second could start.
fn spawn(
    workspace: &Workspace,
    environment: &Environment,
    lock_file: File,
) -> std::io::Result<Child> {
    // An inherited pipe or lock of our caller's would stay open for as long as the daemon lives.
    close_fds::set_fds_cloexec_threadsafe(3, &[]);
    environment
        .command(own_executable())
        .arg(daemon::COMMAND)
        .args([&workspace.root, &workspace.home])
        .current_dir("/")
        .stdin(lock_file)
        .stdout(Stdio::null())
        .stderr(Stdio::piped())
        .spawn()
}

fn not_started(why: &dyn std::fmt::Display) -> Error {
    let message = format!("the daemon could not be started: {why}");
    Error::new(
        ErrorKind::Server,
        message,
        "remove the cause, or run `refactor stop`, and try again",
    )
}

/// The daemon that this call started, if it started one.
struct Started(Option<Child>);

impl Started {
    /// An error if it gave up, with the reason that it wrote to stderr.
    fn is_running(&mut self) -> Result<bool, Error> {
        let Some(child) = &mut self.0 else { return Ok(false) };
        match child.try_wait() {
            Ok(None) => Ok(true),
            Ok(Some(status)) if !status.success() => {
                let mut said = String::new();
                if let Some(mut stderr) = child.stderr.take() {
                    let _ = stderr.read_to_string(&mut said);
                }
                Err(if said.is_empty() { not_started(&status) } else { not_started(&said.trim()) })
            }
            _ => Ok(false),
        }
    }
}

impl Drop for Started {
    /// Reaps the daemon when it ends, so that a long-lived client collects no zombies.
    fn drop(&mut self) {
        if let Some(mut child) = self.0.take() {
            let _ = std::thread::Builder::new().spawn(move || child.wait());
        }
    }
}
