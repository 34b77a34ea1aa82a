//! Time-outs, signals and kills: the tree is always the old one or the new one, and the exit status
//! says which.

use std::fs;

use rustix::process::{Pid, Signal};

use crate::processes::{Running, eventually, is_alive, pid_in, signal};
use crate::project::{MANIFEST, Project};
use crate::scripted::Cues;
use crate::tree::{Entry, Tree};

pub fn trials() -> Vec<libtest_mimic::Trial> {
    crate::trials![
        a_time_out_writes_nothing_later,
        ctrl_c_and_sigterm_cancel_a_request,
        a_caller_that_disappears_cancels_its_request,
        stop_cancels_a_request_and_its_caller_is_told,
        a_daemon_killed_before_the_commit_is_reported_as_such,
        a_frozen_server_is_replaced,
        only_a_save_that_could_alter_the_plan_refuses_it,
        ctrl_c_during_a_commit_leaves_a_whole_tree,
        the_caller_recovers_from_a_daemon_killed_during_a_commit,
        the_next_command_recovers_from_a_kill_of_both,
        an_undo_that_is_interrupted_or_killed_leaves_a_whole_tree,
    ]
}

const RENAME: [&str; 3] = ["rename", "weigh", "estimate"];
/// Enough files that a signal nearly always lands inside the commit. Landing after it passes too.
const MANY: usize = 300;

fn renamed(tree: &Tree) -> Tree {
    let mut tree = tree.clone();
    for (path, entry) in &mut tree.0 {
        if let Entry::File { bytes, .. } = entry
            && path.extension().is_some_and(|ending| ending == "rs")
        {
            *bytes = str::from_utf8(bytes).unwrap().replace("weigh", "estimate").into_bytes();
        }
    }
    tree
}

/// A project whose server does not answer renames until it is released.
struct Held {
    project: Project,
    cues: Cues,
    before: Tree,
}

impl Held {
    fn new() -> Self {
        let project = Project::with_callers(2);
        let cues = project.use_server("hold", "utf-8");
        Self { before: project.tree(), project, cues }
    }

    fn rename(&self) -> Running {
        self.cues.clear();
        let running = self.project.start(&RENAME, b"");
        self.cues.wait_until_holding();
        running
    }

    /// Lets the server answer, then waits for all that the daemon might still do.
    #[track_caller]
    fn assert_nothing_is_written_later(&self) {
        self.cues.release();
        self.project.warm_daemon();
        self.project.run(&["stop"]).exited(0);
        self.project.assert_tree(&self.before);
    }
}

fn a_time_out_writes_nothing_later() {
    let held = Held::new();
    held.project.warm_daemon();
    let timed_out = held.project.run(&[&RENAME[..], &["--timeout", "1", "--json"]].concat());
    timed_out.refused("timeout", 1);
    held.assert_nothing_is_written_later();
}

fn ctrl_c_and_sigterm_cancel_a_request() {
    let held = Held::new();
    for interruption in [Signal::INT, Signal::TERM] {
        let running = held.rename();
        signal(running.pid, interruption);
        running.finish().refused("timeout", 1).said("interrupted").said("nothing was written");
        held.assert_nothing_is_written_later();
    }
}

fn a_caller_that_disappears_cancels_its_request() {
    let held = Held::new();
    signal(held.rename().pid, Signal::KILL);
    eventually("the server's request is cancelled", || held.cues.was_cancelled());
    held.assert_nothing_is_written_later();
}

fn stop_cancels_a_request_and_its_caller_is_told() {
    let held = Held::new();
    let running = held.rename();
    held.project.run(&["stop"]).exited(0);
    running.finish().refused("timeout", 1).said("interrupted").said("nothing was written");
    held.assert_nothing_is_written_later();
}

fn a_daemon_killed_before_the_commit_is_reported_as_such() {
    let held = Held::new();
    let running = held.rename();
    signal(pid_in(&held.project.status()["pid"]), Signal::KILL);
    running.finish().refused("server", 1).said("the daemon died").said("nothing was written");
    held.assert_nothing_is_written_later();
}

fn only_a_save_that_could_alter_the_plan_refuses_it() {
    let held = Held::new();
    let save_meanwhile = |saves: &[(&str, &str)]| {
        let running = held.rename();
        saves.iter().for_each(|(path, text)| held.project.write(path, text));
        let saved = held.project.tree();
        held.cues.release();
        (running.finish(), saved)
    };
    let manifest = format!("{MANIFEST}[features]\nfast = []\n");
    for (path, text) in [
        ("examples/caller.rs", "fn main() { sample::weigh() }\n"),
        ("examples/rival.rs", "fn main() { let estimate = 1; }\n"),
        ("Cargo.toml", &manifest),
    ] {
        let (finished, saved) = save_meanwhile(&[(path, text)]);
        finished.refused("stale", 4).said(path);
        held.project.assert_tree(&saved);
        held.before.restore(&held.project.world);
        held.project.run(&["stop"]).exited(0);
    }
    let (finished, saved) = save_meanwhile(&[
        ("examples/other.rs", "fn main() { underestimated() }\n"),
        ("notes.md", "Renaming weigh.\n"),
        ("samples/Cargo.toml", MANIFEST),
        ("Cargo.toml", MANIFEST),
    ]);
    finished.exited(0);
    held.project.assert_tree(&renamed(&saved));
}

fn a_frozen_server_is_replaced() {
    let project = Project::with_callers(2);
    let cues = project.use_server("freeze-once", "utf-16");
    let (before, running) = (project.tree(), project.start(&RENAME, b""));
    cues.wait_until_holding();
    let frozen = pid_in(&project.status()["servers"][0]["pid"]);
    signal(running.pid, Signal::INT);
    running.finish().refused("timeout", 1);
    project.assert_tree(&before);
    project.run(&RENAME).exited(0);
    project.assert_tree(&renamed(&before));
    assert!(!is_alive(frozen));
}

/// A project in which a commit takes long enough to be caught in the middle.
struct Wide {
    project: Project,
    daemon: Pid,
    old: Tree,
    new: Tree,
}

impl Wide {
    fn new() -> Self {
        let project = Project::with_callers(MANY);
        project.use_server("honest", "utf-8");
        let old = project.tree();
        Self { daemon: project.warm_daemon(), new: renamed(&old), old, project }
    }

    /// Starts the command, and returns as soon as some file holds `name`.
    fn start_writing(&self, arguments: &[&str], name: &str) -> Running {
        let running = self.project.start(arguments, b"");
        let holds_name = |n| {
            let text = fs::read_to_string(self.project.path(&format!("src/m{n}.rs")));
            text.is_ok_and(|text| text.contains(name))
        };
        let started = std::time::Instant::now();
        while !(0..MANY).step_by(33).any(holds_name) {
            assert!(started.elapsed() < crate::processes::HANG, "{}", running.finish());
        }
        running
    }

    #[track_caller]
    fn assert_whole(&self) {
        if self.project.tree() != self.new {
            self.project.assert_tree(&self.old);
        }
    }
}

fn ctrl_c_during_a_commit_leaves_a_whole_tree() {
    let wide = Wide::new();
    let running = wide.start_writing(&RENAME, "estimate");
    running.signal_unless_ended(Signal::INT);
    let finished = running.finish();
    if finished.status.success() {
        wide.project.assert_tree(&wide.new);
    } else {
        finished.refused("timeout", 1).said("undone");
        wide.project.assert_tree(&wide.old);
    }
}

fn the_caller_recovers_from_a_daemon_killed_during_a_commit() {
    let wide = Wide::new();
    let running = wide.start_writing(&RENAME, "estimate");
    signal(wide.daemon, Signal::KILL);
    let finished = running.finish();
    match finished.status.code() {
        Some(0) => wide.project.assert_tree(&wide.new),
        Some(1) => {
            finished.refused("server", 1);
            wide.project.assert_tree(&wide.old);
        }
        _ => {
            finished.refused("recovery", 6).said("was written whole");
            wide.project.assert_tree(&wide.new);
        }
    }
}

fn the_next_command_recovers_from_a_kill_of_both() {
    let next_commands: [&[&str]; 4] = [&["log"], &["status"], &["doctor"], &["exec", "--", "true"]];
    for next in next_commands {
        let wide = Wide::new();
        let running = wide.start_writing(&RENAME, "estimate");
        // Frozen first, so that neither gets to clean up after the other.
        signal(wide.daemon, Signal::STOP);
        running.signal_unless_ended(Signal::KILL);
        running.finish();
        signal(wide.daemon, Signal::KILL);
        wide.project.run(next).exited(0);
        wide.assert_whole();
    }
}

/// `undo` needs no server, so this is the same promise without a daemon.
fn an_undo_that_is_interrupted_or_killed_leaves_a_whole_tree() {
    let wide = Wide::new();
    for interruption in [Signal::INT, Signal::KILL] {
        if wide.project.tree() == wide.old {
            wide.project.run(&RENAME).exited(0);
        }
        let running = wide.start_writing(&["undo"], "weigh");
        running.signal_unless_ended(interruption);
        let finished = running.finish();
        match finished.status.code() {
            Some(0) => wide.project.assert_tree(&wide.old),
            Some(_) => {
                finished.refused("timeout", 1);
                wide.project.assert_tree(&wide.new);
            }
            None => {
                assert_eq!(interruption, Signal::KILL);
                wide.project.run(&["log"]).exited(0);
                wide.assert_whole();
            }
        }
    }
}
