//! The `exec` tool. Our stdio belongs to the protocol, so the command gets none of it.

use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;
use std::path::Path;
use std::process::{Command, ExitStatus, Stdio};

use refactor_disk::{ChangeKind, Tracker};
use refactor_engine::report::{FileChangeKind, FileReport, Report};
use refactor_engine::request::Options;
use refactor_engine::{Error, ErrorKind};
use refactor_process::{Budget, Group, Stopped};

use crate::client::Client;

/// Of longer output only the end is kept.
const OUTPUT_LIMIT: u64 = 4 << 20;

pub struct CommandResult {
    pub ending: Result<ExitStatus, Stopped>,
    /// Stdout and stderr, in the order written.
    pub output: String,
    /// The files that changed, and any warnings.
    pub report: Report,
}

/// An error means that the command was not started.
pub fn run(
    client: &Client,
    folder: &Path,
    command: &[String],
    options: &Options,
    budget: &Budget,
) -> Result<CommandResult, Error> {
    let Some((program, arguments)) = command.split_first().filter(|_| !options.dry_run) else {
        let message = "exec needs a command to run, and cannot run one dry";
        return Err(Error::new(ErrorKind::Usage, message, r#"give one such as ["cargo", "fmt"]"#));
    };
    let warnings = client.recover(budget)?;
    let mut tracker = Tracker::new(client.root());
    tracker.refresh(budget)?;
    let (group, log) = start(Command::new(program).args(arguments).current_dir(folder))
        .map_err(|cause| Error::io("run", program.as_ref(), &cause))?;
    let ending = wait(group, budget);

    let mut output = tail(&log).unwrap_or_else(|cause| format!("[unreadable output: {cause}]\n"));
    // The command may have spent the call's time, and what it changed must still be told.
    let afterwards = Budget::new(Options::default().time_limit());
    let changes = tracker.refresh(&afterwards).unwrap_or_else(|cause| {
        output.insert_str(0, &format!("[could not list the changed files: {cause}]\n"));
        Vec::new()
    });
    client.sync_servers(budget);
    let files = changes.iter().map(|it| {
        let change = match it.kind {
            ChangeKind::Created => FileChangeKind::Created,
            ChangeKind::Modified => FileChangeKind::Modified,
            ChangeKind::Deleted => FileChangeKind::Deleted,
        };
        FileReport { path: it.path.display().to_string(), change, from: None, edits: 0 }
    });
    Ok(CommandResult {
        ending,
        output,
        report: Report { files: files.collect(), warnings, ..Report::new() },
    })
}

/// Into a file, because a pipe would stay open for as long as any descendant lives.
fn start(command: &mut Command) -> io::Result<(Group, File)> {
    let log = tempfile::tempfile()?;
    command.stdin(Stdio::null()).stdout(log.try_clone()?).stderr(log.try_clone()?);
    Ok((Group::spawn(command)?, log))
}

fn wait(mut group: Group, budget: &Budget) -> Result<ExitStatus, Stopped> {
    loop {
        match group.child.try_wait() {
            Ok(Some(status)) => return Ok(status),
            _ => budget.sleep(Budget::TICK)?,
        }
    }
}

fn tail(log: &File) -> io::Result<String> {
    let length = log.metadata()?.len();
    let dropped = length.saturating_sub(OUTPUT_LIMIT);
    let mut bytes = vec![0; (length - dropped) as usize];
    log.read_exact_at(&mut bytes, dropped)?;
    let note = (dropped > 0).then(|| format!("[the first {dropped} bytes were dropped]\n"));
    Ok(note.unwrap_or_default() + &String::from_utf8_lossy(&bytes))
}
