//! `refactor exec`: runs a command with the caller's stdio and signals, then lists what it changed.

use std::ffi::OsString;
use std::io;
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::{Command, ExitCode, ExitStatus};

use refactor_disk::{ChangeKind, Tracker, TreeChange};
use refactor_engine::report::Report;
use refactor_engine::request::Options;
use refactor_engine::{Error, ErrorKind};
use refactor_process::Budget;
use rustix::process::{Pid, Resource, Rlimit, Signal, kill_process, setrlimit};
use signal_hook::consts::{SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2};
use signal_hook::iterator::SignalsInfo;
use signal_hook::iterator::exfiltrator::WithOrigin;

use crate::client::Client;
use crate::render::{self, Colour};
use crate::terminal::remark;

/// An error means that the command was not started. The time limit is for our own waits only.
pub fn run(
    client: &Client,
    folder: &Path,
    command: &[OsString],
    options: &Options,
) -> Result<ExitCode, Error> {
    let Some((program, arguments)) = command.split_first().filter(|_| !options.dry_run) else {
        let message = "exec needs a command to run, and cannot run one dry";
        return Err(Error::new(ErrorKind::Usage, message, "run `refactor exec -- COMMAND`"));
    };
    let warnings = client.recover(&Budget::new(options.time_limit()))?;
    remark(&render::text(&Report { warnings, ..Report::new() }, Colour::Off).remarks);

    let mut tracker = Tracker::new(client.root());
    let baseline = tracker.refresh(&Budget::new(options.time_limit()));
    let status = match supervise(Command::new(program).args(arguments).current_dir(folder)) {
        Ok(status) => status,
        Err(cause) => {
            remark(&format!("could not run {}: {cause}\n", program.display()));
            // What a shell would exit with.
            return Ok(if cause.kind() == io::ErrorKind::NotFound { 127 } else { 126 }.into());
        }
    };
    match baseline.and_then(|_| tracker.refresh(&Budget::new(options.time_limit()))) {
        Ok(changes) => remark(&changes.iter().map(describe).collect::<String>()),
        Err(cause) => remark(&format!("warning: could not list the changed files: {cause}\n")),
    }
    client.sync_servers(&Budget::new(options.time_limit()));
    Ok(end_like(status))
}

fn describe(change: &TreeChange) -> String {
    let verb = match change.kind {
        ChangeKind::Created => "created",
        ChangeKind::Modified => "modified",
        ChangeKind::Deleted => "deleted",
    };
    format!("{verb} {}\n", change.path.display())
}

/// Runs the command to its end, passing on the signals that only we were sent.
fn supervise(command: &mut Command) -> io::Result<ExitStatus> {
    let mut signals = SignalsInfo::<WithOrigin>::new([SIGCHLD, SIGINT, SIGQUIT, SIGTERM])?;
    let mut child = command.spawn()?;
    // Only now, so that under `nohup` the child inherits an ignored SIGHUP.
    for signal in [SIGHUP, SIGUSR1, SIGUSR2] {
        let _ = signals.add_signal(signal);
    }
    loop {
        if let Some(status) = child.try_wait()? {
            return Ok(status);
        }
        for origin in signals.wait() {
            // A terminal's keys signal the whole group, so the child has had those already.
            let typed = matches!(origin.signal, SIGINT | SIGQUIT) && origin.process.is_none();
            if let Some(signal) = Signal::from_named_raw(origin.signal)
                && signal != Signal::CHILD
                && !typed
            {
                let _ = kill_process(Pid::from_child(&child), signal);
            }
        }
    }
}

/// Dies of the child's signal, if it had one: a shell leaves a loop on Ctrl-C only when it sees that.
fn end_like(status: ExitStatus) -> ExitCode {
    if let Some(signal) = status.signal() {
        let _ = setrlimit(Resource::Core, Rlimit { current: Some(0), maximum: Some(0) });
        let _ = signal_hook::low_level::emulate_default_handler(signal);
    }
    let code = status.code().or(status.signal().map(|signal| 128 + signal));
    code.and_then(|code| u8::try_from(code).ok()).map_or(ExitCode::FAILURE, ExitCode::from)
}
