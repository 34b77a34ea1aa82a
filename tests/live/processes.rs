//! Starting, watching and signalling the processes of a test.

use std::io::Write;
use std::process::{Command, ExitStatus, Output};
use std::sync::mpsc::{Receiver, channel};
use std::thread;
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process};
use serde_json::Value;

/// Only turns a hang into a failure. No test passes or fails by how fast something is.
pub const HANG: Duration = Duration::from_secs(240);

pub struct Running {
    pub pid: Pid,
    output: Receiver<Output>,
}

impl Running {
    pub fn start(command: &mut Command, input: &[u8]) -> Self {
        let mut child = command.spawn().unwrap_or_else(|cause| panic!("{command:?}: {cause}"));
        let (pid, input) = (Pid::from_child(&child), input.to_vec());
        if let Some(mut stdin) = child.stdin.take() {
            thread::spawn(move || stdin.write_all(&input));
        }
        let (sender, output) = channel();
        thread::spawn(move || sender.send(child.wait_with_output().unwrap()));
        Self { pid, output }
    }

    pub fn signal_unless_ended(&self, signal: Signal) {
        let _ = kill_process(self.pid, signal);
    }

    /// Waits for the process to end and for its pipes to close, which a daemon must not prevent.
    pub fn finish(self) -> Finished {
        let Ok(Output { status, stdout, stderr }) = self.output.recv_timeout(HANG) else {
            self.signal_unless_ended(Signal::KILL);
            panic!("the command hung, or something holds its output open");
        };
        let text = |bytes: Vec<u8>| String::from_utf8_lossy(&bytes).into_owned();
        Finished { status, stdout: text(stdout), stderr: text(stderr) }
    }
}

pub struct Finished {
    pub status: ExitStatus,
    pub stdout: String,
    pub stderr: String,
}

impl Finished {
    #[track_caller]
    pub fn exited(self, code: i32) -> Self {
        assert_eq!(self.status.code(), Some(code), "{self}");
        self
    }

    /// Expects a refusal or a failure of this kind, with this exit code.
    #[track_caller]
    pub fn refused(self, kind: &str, code: i32) -> Self {
        assert_eq!(self.error_kind().as_deref(), Some(kind), "{self}");
        self.exited(code)
    }

    /// The kind of error that the JSON report or the text names.
    pub fn error_kind(&self) -> Option<String> {
        if let Ok(report) = serde_json::from_str::<Value>(&self.stdout) {
            return report["error"]["kind"].as_str().map(Into::into);
        }
        let named = self.stderr.lines().find_map(|line| {
            let rest = line.strip_prefix("refused (").or(line.strip_prefix("failed ("))?;
            Some(rest.split_once(')')?.0)
        });
        // The argument parser words its own errors.
        let is_usage = ["Usage:", "try '--help'"].iter().any(|it| self.stderr.contains(it));
        named.or(is_usage.then_some("usage")).map(Into::into)
    }

    #[track_caller]
    pub fn said(self, fragment: &str) -> Self {
        assert!(self.stderr.contains(fragment), "no {fragment:?} in {self}");
        self
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|_| panic!("no JSON in {self}"))
    }
}

impl std::fmt::Display for Finished {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let Self { status, stdout, stderr } = self;
        write!(f, "{status}\n--- stdout\n{stdout:.4000}--- stderr\n{stderr:.4000}")
    }
}

#[track_caller]
pub fn eventually(what: &str, mut holds: impl FnMut() -> bool) {
    let started = Instant::now();
    while !holds() {
        assert!(started.elapsed() < HANG, "it never came true that {what}");
        thread::sleep(started.elapsed().div_f32(100.0).min(Duration::from_millis(50)));
    }
}

#[track_caller]
pub fn pid_in(value: &Value) -> Pid {
    let raw = value.as_i64().and_then(|raw| i32::try_from(raw).ok());
    raw.and_then(Pid::from_raw).unwrap_or_else(|| panic!("{value} is no pid"))
}

pub fn signal(pid: Pid, signal: Signal) {
    kill_process(pid, signal).unwrap();
}

/// Every process that is not a zombie, with its parent.
fn living() -> Vec<(Pid, Option<Pid>)> {
    let listing =
        Command::new("ps").args(["-A", "-o", "pid=", "-o", "ppid=", "-o", "stat="]).output();
    let parse = |line: &str| {
        let mut words = line.split_whitespace();
        let mut pid = || Pid::from_raw(words.next()?.parse().ok()?);
        let pair = (pid()?, pid());
        (!words.next()?.starts_with('Z')).then_some(pair)
    };
    String::from_utf8_lossy(&listing.unwrap().stdout).lines().filter_map(parse).collect()
}

pub fn is_alive(pid: Pid) -> bool {
    living().iter().any(|(living, _)| *living == pid)
}

pub fn descendants(ancestor: Pid) -> Vec<Pid> {
    let (living, mut found, mut parents) = (living(), Vec::new(), vec![ancestor]);
    while let Some(parent) = parents.pop() {
        for (child, _) in living.iter().filter(|(_, its)| *its == Some(parent)) {
            found.push(*child);
            parents.push(*child);
        }
    }
    found
}
