use std::io::{self, Read, Write};
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Output, Stdio};
use std::sync::mpsc;
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process_group};

use crate::{Budget, Stopped};

/// A child and all its descendants, which end when this is dropped or when this process dies.
///
/// The group's leader is a shell that waits on a pipe from us and then kills the group. That covers
/// `kill -9` and grandchildren, which a library's kill-on-drop or a parent-death signal would not,
/// and it works on macOS.
pub struct Group {
    pub child: Child,
    leader: Child,
}

impl Group {
    pub fn spawn(command: &mut Command) -> io::Result<Self> {
        let mut leader = Command::new("/bin/sh")
            .args(["-c", "read _; kill -s KILL 0"])
            .current_dir("/")
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .process_group(0)
            .spawn()?;
        match command.process_group(leader.id().cast_signed()).spawn() {
            Ok(child) => Ok(Self { child, leader }),
            Err(error) => {
                let _ = leader.wait();
                Err(error)
            }
        }
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        let _ = kill_process_group(Pid::from_child(&self.leader), Signal::KILL);
        // The child may have left the group.
        let _ = self.child.kill();
        let _ = self.child.wait();
        let _ = self.leader.wait();
    }
}

#[derive(Debug, thiserror::Error)]
pub enum RunError {
    #[error(transparent)]
    Io(#[from] io::Error),
    #[error(transparent)]
    Stopped(#[from] Stopped),
}

/// Room for cargo's messages about a very large workspace.
const MAX_OUTPUT_BYTES: usize = 256 << 20;

/// Runs `command` to its end with `input` on stdin. When the budget ends, so does its whole group.
pub fn run(command: &mut Command, input: &[u8], budget: &Budget) -> Result<Output, RunError> {
    run_with_limit(command, input, MAX_OUTPUT_BYTES, budget)
}

/// The same, but it fails as soon as stdout or stderr has more than `limit` bytes.
pub fn run_with_limit(
    command: &mut Command,
    input: &[u8],
    limit: usize,
    budget: &Budget,
) -> Result<Output, RunError> {
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut group = Group::spawn(command)?;
    if let Some(mut stdin) = group.child.stdin.take() {
        let input = input.to_vec();
        // A child that does not read its input is not an error.
        std::thread::spawn(move || stdin.write_all(&input));
    }
    let (stdout, stderr) = collect(&mut group.child, limit, budget)?;
    loop {
        if let Some(status) = group.child.try_wait()? {
            return Ok(Output { status, stdout, stderr });
        }
        budget.sleep(Duration::from_micros(200))?;
    }
}

fn read_up_to(pipe: Option<impl Read>, limit: usize) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    if pipe.map_or(Ok(0), |pipe| pipe.take(limit as u64 + 1).read_to_end(&mut bytes))? > limit {
        return Err(io::Error::other(format!("it printed more than {} MiB", limit >> 20)));
    }
    Ok(bytes)
}

/// Stdout and stderr, once both are closed.
fn collect(
    child: &mut Child,
    limit: usize,
    budget: &Budget,
) -> Result<(Vec<u8>, Vec<u8>), RunError> {
    let (sender, receiver) = mpsc::channel();
    let (stdout, stderr, other) = (child.stdout.take(), child.stderr.take(), sender.clone());
    std::thread::spawn(move || sender.send((0, read_up_to(stdout, limit))));
    std::thread::spawn(move || other.send((1, read_up_to(stderr, limit))));
    let mut streams = [Vec::new(), Vec::new()];
    loop {
        match receiver.recv_timeout(Budget::TICK) {
            Ok((index, bytes)) => streams[index] = bytes?,
            Err(mpsc::RecvTimeoutError::Timeout) => budget.check()?,
            Err(mpsc::RecvTimeoutError::Disconnected) => return Ok(streams.into()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn input_reaches_the_child_and_its_output_comes_back() {
        let output = run(&mut Command::new("cat"), b"text", &Budget::new(Duration::MAX)).unwrap();
        assert_eq!((output.status.success(), &output.stdout[..]), (true, &b"text"[..]));
    }

    #[test]
    fn a_command_is_ended_when_the_budget_ends() {
        let ran =
            run(Command::new("sleep").arg("600"), b"", &Budget::new(Duration::from_millis(30)));
        assert!(matches!(ran, Err(RunError::Stopped(Stopped::TimedOut))));
    }

    #[test]
    fn endless_output_on_either_stream_ends_the_command() {
        for script in ["yes; sleep 600", "yes >&2; sleep 600"] {
            let (mut command, budget) = (Command::new("/bin/sh"), Budget::new(Duration::MAX));
            let ran = run_with_limit(command.args(["-c", script]), b"", 1 << 20, &budget);
            assert_eq!(ran.unwrap_err().to_string(), "it printed more than 1 MiB");
        }
    }

    #[test]
    fn grandchildren_end_when_the_leader_loses_its_parent() {
        let mut command = Command::new("/bin/sh");
        let mut group =
            Group::spawn(command.args(["-c", "sleep 600 & wait"]).stdout(Stdio::piped())).unwrap();
        drop(group.leader.stdin.take());
        // The pipe closes only once every process that holds it is gone.
        assert!(collect(&mut group.child, 0, &Budget::new(Duration::from_secs(60))).is_ok());
    }
}
