//! The process that keeps the servers of a repository's work trees warm.
//! `docs/recovery.md` describes its life.

pub mod address;
mod log;
pub mod protocol;
mod required;
mod server;
mod session;
mod trees;

use std::fs::{self, File};
use std::io;
use std::os::fd::AsFd;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::net::UnixListener;
use std::path::Path;
use std::process::ExitCode;
use std::sync::Arc;
use std::time::Duration;

use refactor_engine::{Error, ErrorKind};
use refactor_process::Environment;

use self::address::{Address, is_at};
use self::required::RequiredPath;
use self::trees::Trees;
use crate::workspace::Workspace;
use crate::{outcome, terminal};

/// `refactor __daemon ROOT HOME`, with the address's lock as stdin. Only the client runs it.
pub const COMMAND: &str = "__daemon";
/// How long a cancelled request has to roll back and report.
pub const GRACE: Duration = Duration::from_secs(20);

const DEFAULT_IDLE: Duration = Duration::from_secs(30 * 60);
const DEFAULT_MEMORY_MB: u64 = 4000;

/// Until the socket is bound, stderr leads to the client that started us.
pub fn main(root: &Path, home: &Path) -> ExitCode {
    // Out of the caller's session, so that neither its Ctrl-C nor its terminal's end reaches us.
    let _ = rustix::process::setsid();
    match run(Workspace { root: root.into(), home: home.into() }) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            tracing::error!("{error}");
            terminal::remark(&error.to_string());
            ExitCode::FAILURE
        }
    }
}

fn run(workspace: Workspace) -> Result<(), Error> {
    let environment = Environment::current();
    let idle = idle_limit(&environment)?;
    let address = Address::create(&workspace)?;
    let failed = |cause| Error::io("listen on", &address.socket, &cause);
    let lock_file = File::from(io::stdin().as_fd().try_clone_to_owned().map_err(failed)?);
    if !lock_file.metadata().is_ok_and(|held| is_at(&address.lock, &held)) {
        let message = "the daemon was not handed the lock of its address";
        return Err(Error::new(ErrorKind::Usage, message, "commands start the daemon themselves"));
    }

    let trees = Arc::new(Trees::new(&workspace.home, memory_budget(&environment)?));
    let state = trees.open(&workspace.root)?.engine.state_dir()?;
    log::start(&state, &environment)?;
    outcome::survive_file_size_limit().map_err(failed)?;
    let runtime =
        tokio::runtime::Builder::new_current_thread().enable_all().build().map_err(failed)?;
    let listener = listen(&address.socket).map_err(failed)?;
    let required_paths = [&address.lock, &address.socket];
    let required_paths =
        required_paths.into_iter().map(|path| RequiredPath::new(path)).collect::<Result<_, _>>()?;
    detach_stdio().map_err(failed)?;

    tracing::info!("serving {} as pid {}", workspace.root.display(), std::process::id());
    let serving = server::serve(listener, Arc::clone(&trees), required_paths, idle);
    let served = runtime.block_on(serving);
    // A request that ignores its cancellation ends with the process; the journal covers that.
    runtime.shutdown_timeout(Duration::from_secs(1));
    drop(trees);
    address.remove_files(&lock_file);
    served.map_err(failed)
}

fn idle_limit(environment: &Environment) -> Result<Duration, Error> {
    let Some(text) = environment.get("REFACTOR_IDLE_SECONDS") else { return Ok(DEFAULT_IDLE) };
    text.parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok()).ok_or_else(
        || {
            let message = format!("REFACTOR_IDLE_SECONDS is `{text}`, not a number of seconds");
            Error::new(ErrorKind::Usage, message, "correct it or unset it")
        },
    )
}

fn memory_budget(environment: &Environment) -> Result<u64, Error> {
    let given = environment.get("REFACTOR_MEMORY_MB");
    let megabytes = given.map_or(Ok(DEFAULT_MEMORY_MB), str::parse).map_err(|_| {
        let message =
            format!("REFACTOR_MEMORY_MB is `{}`, not a whole number", given.unwrap_or_default());
        Error::new(ErrorKind::Usage, message, "correct it or unset it")
    })?;
    Ok(megabytes.saturating_mul(1_000_000))
}

fn listen(socket: &Path) -> io::Result<UnixListener> {
    // We hold the lock, so a socket that is there is a dead daemon's.
    let _ = fs::remove_file(socket);
    let listener = UnixListener::bind(socket)?;
    fs::set_permissions(socket, fs::Permissions::from_mode(0o600))?;
    listener.set_nonblocking(true)?;
    Ok(listener)
}

/// Keeps the lock and the client's pipe from being inherited by servers.
fn detach_stdio() -> io::Result<()> {
    let null = File::options().read(true).write(true).open("/dev/null")?;
    rustix::stdio::dup2_stdin(&null)?;
    Ok(rustix::stdio::dup2_stderr(&null)?)
}
