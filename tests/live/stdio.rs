//! What archives cannot say: terminals, closed pipes, and signals through `exec`.

use std::ffi::OsStr;
use std::fs::File;
use std::io::Read;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::process::ExitStatusExt;
use std::process::Command;

use rustix::fs::{Mode, OFlags};
use rustix::process::Signal;
use rustix::pty::{OpenptFlags, grantpt, openpt, ptsname, unlockpt};

use crate::processes::{Running, eventually, signal};
use crate::project::{Project, binary};

pub fn trials() -> Vec<libtest_mimic::Trial> {
    crate::trials![
        a_terminal_gets_progress_and_colour,
        timings_count_the_questions_only_on_demand,
        a_closed_pipe_is_no_failure,
        an_argument_that_is_not_utf8_is_a_usage_error,
        exec_passes_signals_to_its_command,
        exec_dies_of_its_commands_signal,
    ]
}

/// Everything that the command writes to a terminal.
fn on_a_terminal(mut command: Command) -> String {
    let screen = openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY).unwrap();
    grantpt(&screen).and(unlockpt(&screen)).unwrap();
    let flags = OFlags::RDWR | OFlags::NOCTTY | OFlags::CLOEXEC;
    let device = rustix::fs::open(ptsname(&screen, Vec::new()).unwrap(), flags, Mode::empty());
    let device = device.unwrap();
    command.env("TERM", "xterm").stdout(device.try_clone().unwrap()).stderr(device);
    let running = Running::start(&mut command, b"");
    drop(command);
    let mut shown = Vec::new();
    // On Linux the end of a terminal's output is an error.
    let _ = File::from(screen).read_to_end(&mut shown);
    running.finish().exited(0);
    String::from_utf8_lossy(&shown).into_owned()
}

fn a_terminal_gets_progress_and_colour() {
    const GREEN: &str = "\x1b[32m+";
    let project = Project::with_callers(1);
    let cues = project.use_server("reload", "utf-8");
    let dry_run = |no_colour: &str| {
        // Makes the server load again during this very request.
        cues.clear();
        let mut command = project.command(binary());
        command.args(["rename", "weigh", "estimate", "-n"]).env("NO_COLOR", no_colour);
        command
    };
    let shown = on_a_terminal(dry_run(""));
    assert!(shown.contains("is loading") && shown.contains(GREEN), "{shown:?}");
    let plain = on_a_terminal(dry_run("1"));
    assert!(plain.contains("+pub fn estimate") && !plain.contains(GREEN), "{plain:?}");
    let piped = Running::start(&mut dry_run(""), b"").finish().exited(0);
    assert!(piped.stderr.is_empty() && !piped.stdout.contains('\x1b'), "{piped}");
}

fn timings_count_the_questions_only_on_demand() {
    let project = Project::with_callers(3);
    project.use_server("honest", "utf-8");
    let report = project.run(&["refs", "weigh", "--timings", "--json"]).exited(0).json();
    let mut steps = report["timings"].as_array().unwrap().iter();
    let asked = steps.find(|it| it["name"] == "ask textDocument/declaration").unwrap();
    // The declaration and its three calls.
    assert_eq!([&asked["depth"], &asked["count"]], [1, 4]);
    project.run(&["rename", "weigh", "estimate", "-n", "--timings"]).said(" ms  check bindings");
    assert!(project.run(&["refs", "weigh", "--json"]).json().get("timings").is_none());
}

fn a_closed_pipe_is_no_failure() {
    let project = Project::with_callers(1);
    let commands: [(&[&str], _); 5] = [
        (&["completions", "bash"], 0),
        (&["--help"], 0),
        (&["outline", "src/lib.rs"], 0),
        (&["status", "--json"], 0),
        (&["outline", "src/none.rs"], 1),
    ];
    for (arguments, code) in commands {
        let (_, writer) = std::io::pipe().unwrap();
        let mut command = project.command(binary());
        command.args(arguments).stdout(writer.try_clone().unwrap()).stderr(writer);
        Running::start(&mut command, b"").finish().exited(code);
    }
}

fn an_argument_that_is_not_utf8_is_a_usage_error() {
    let project = Project::empty("project");
    let arguments = [&b"--json"[..], b"find", b"caf\xe9"].map(OsStr::from_bytes);
    let report = project.start(&arguments, b"").finish().refused("usage", 1).json();
    assert_eq!(report["status"], "failed");
}

fn exec_passes_signals_to_its_command() {
    // It ends by itself, should the signal never come.
    const SCRIPT: &str =
        "trap 'exit 9' INT TERM; : >ready; for _ in $(seq 2000); do sleep 0.1; done";
    for sent in [Signal::INT, Signal::TERM] {
        let project = Project::empty("project");
        let running = project.start(&["exec", "--", "sh", "-c", SCRIPT], b"");
        eventually("the command is ready", || project.path("ready").exists());
        signal(running.pid, sent);
        running.finish().exited(9).said("created ready");
    }
}

fn exec_dies_of_its_commands_signal() {
    let project = Project::empty("project");
    let finished = project.run(&["exec", "--", "sh", "-c", ": >left; kill -s TERM $$"]);
    assert_eq!(finished.said("created left").status.signal(), Some(Signal::TERM.as_raw()));
}
