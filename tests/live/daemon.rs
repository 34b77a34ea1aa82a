//! The daemon's life: one per workspace, private, replaceable, and gone when it is not needed.

use std::fs;
use std::io::Read;
use std::os::unix::fs::{FileTypeExt, PermissionsExt};
use std::path::PathBuf;

use rustix::process::Signal;
use serde_json::json;

use crate::processes::{Running, descendants, eventually, is_alive, pid_in, signal};
use crate::project::{Project, binary};

pub fn trials() -> Vec<libtest_mimic::Trial> {
    crate::trials![
        eight_first_calls_start_one_server,
        two_renames_at_once_are_both_written,
        rust_analyzer_is_restarted_and_never_outlives_the_daemon,
        an_idle_daemon_ends_with_its_server,
        no_request_is_lost_to_a_daemon_that_is_ending,
        a_daemon_ends_when_its_root_is_removed,
        a_replaced_root_gets_a_new_daemon,
        only_the_user_can_reach_the_socket,
        a_home_too_long_for_a_socket_works,
        the_daemon_keeps_nothing_of_its_caller,
        a_callers_limits_do_not_bind_the_next,
        stop_ends_the_daemons_of_all_builds,
        a_frozen_daemon_bounds_every_wait_and_can_be_stopped,
    ]
}

const CALL_SITE: &str = "src/m0.rs:2:12: crate::weigh();";

fn scripted() -> Project {
    let project = Project::with_callers(1);
    project.use_server("honest", "utf-8");
    project
}

#[track_caller]
fn assert_finds_the_call(running: Running) {
    let finished = running.finish().exited(0);
    assert!(finished.stdout.contains(CALL_SITE), "{finished}");
}

fn refs(project: &Project) -> Running {
    project.start(&["refs", "weigh"], b"")
}

fn files_of_daemons(project: &Project) -> Vec<PathBuf> {
    let entries = fs::read_dir(project.home().join("run")).unwrap();
    entries.map(|entry| entry.unwrap().path()).collect()
}

/// macOS's temporary folder is too long to hold a socket.
fn with_short_home(mut project: Project) -> (tempfile::TempDir, Project) {
    let home = tempfile::tempdir_in("/tmp").unwrap();
    project.environment.insert("REFACTOR_HOME".into(), home.path().into());
    (home, project)
}

fn eight_first_calls_start_one_server() {
    let project = scripted();
    [(); 8].map(|()| refs(&project)).into_iter().for_each(assert_finds_the_call);
    assert_eq!(project.cues().starts(), 1);
    assert_eq!(project.status()["servers"][0]["state"], "ready");
}

fn two_renames_at_once_are_both_written() {
    let project = scripted();
    let renames = [["rename", "weigh", "estimate"], ["rename", "call", "go"]];
    for running in renames.map(|rename| project.start(&rename, b"")) {
        running.finish().exited(0);
    }
    let caller = fs::read_to_string(project.path("src/m0.rs")).unwrap();
    assert_eq!(caller, "pub fn go() {\n    crate::estimate();\n}\n");
}

fn rust_analyzer_is_restarted_and_never_outlives_the_daemon() {
    let project = Project::with_callers(1);
    let daemon = project.warm_daemon();
    let server = || pid_in(&project.status()["servers"][0]["pid"]);
    let crashed = server();
    signal(crashed, Signal::KILL);
    assert_finds_the_call(refs(&project));
    assert_ne!(server(), crashed);
    assert_eq!(pid_in(&project.status()["pid"]), daemon);

    let children = descendants(daemon);
    assert!(children.contains(&server()));
    signal(daemon, Signal::KILL);
    eventually("the daemon's children are gone", || !children.iter().copied().any(is_alive));
    assert_eq!(project.status()["servers"], json!([]));
}

fn an_idle_daemon_ends_with_its_server() {
    let mut project = Project::with_callers(1);
    project.environment.insert("REFACTOR_IDLE_SECONDS".into(), "0.2".into());
    let cues = project.use_server("hold", "utf-8");
    // The held request keeps the daemon alive while it is looked at.
    let rename = project.start(&["rename", "weigh", "estimate"], b"");
    cues.wait_until_holding();
    let status = project.status();
    cues.release();
    rename.finish().exited(0);
    eventually("the daemon ends though it is polled", || project.status().get("pid").is_none());
    let processes = [&status["pid"], &status["servers"][0]["pid"]].map(pid_in);
    eventually("both processes are gone", || !processes.into_iter().any(is_alive));
}

fn no_request_is_lost_to_a_daemon_that_is_ending() {
    let mut project = scripted();
    project.environment.insert("REFACTOR_IDLE_SECONDS".into(), "0".into());
    std::thread::scope(|scope| {
        for _ in 0..2 {
            scope.spawn(|| (0..8).for_each(|_| assert_finds_the_call(refs(&project))));
        }
    });
    eventually("the daemon ends", || project.status().get("pid").is_none());
    assert_finds_the_call(refs(&project));
    assert!(project.cues().starts() > 1);
}

fn a_daemon_ends_when_its_root_is_removed() {
    let project = scripted();
    let daemon = project.warm_daemon();
    fs::remove_dir_all(&project.root).unwrap();
    eventually("the daemon is gone", || !is_alive(daemon));
}

fn a_replaced_root_gets_a_new_daemon() {
    let project = scripted();
    let (daemon, tree) = (project.warm_daemon(), project.tree());
    fs::remove_dir_all(&project.root).unwrap();
    tree.restore(&project.world);
    assert_ne!(project.warm_daemon(), daemon);
}

fn only_the_user_can_reach_the_socket() {
    let (_home, project) = with_short_home(scripted());
    project.warm_daemon();
    let is_socket = |path: &PathBuf| path.metadata().unwrap().file_type().is_socket();
    let socket = files_of_daemons(&project).into_iter().find(is_socket).unwrap();
    let mode = |path: &std::path::Path| path.metadata().unwrap().permissions().mode() & 0o777;
    assert_eq!((mode(&socket), mode(socket.parent().unwrap())), (0o600, 0o700));
}

fn a_home_too_long_for_a_socket_works() {
    let mut project = scripted();
    let home = project.aside(&"long-".repeat(30));
    project.environment.insert("REFACTOR_HOME".into(), home.into());
    let daemon = project.warm_daemon();
    assert_eq!(project.warm_daemon(), daemon);
    project.run(&["stop"]).exited(0);
    assert!(!is_alive(daemon));
}

fn the_daemon_keeps_nothing_of_its_caller() {
    let project = scripted();
    let (mut reader, writer) = std::io::pipe().unwrap();
    let mut shell = project.command("sh");
    shell.args(["-c", "exec \"$0\" refs weigh 7>&2", binary()]).stderr(writer);
    assert_finds_the_call(Running::start(&mut shell, b""));
    drop(shell);
    let reading = std::thread::spawn(move || reader.read_to_end(&mut Vec::new()));
    eventually("the caller's descriptor 7 is closed", || reading.is_finished());
    let daemon = pid_in(&project.status()["pid"]);
    assert_eq!(rustix::process::getsid(Some(daemon)), Ok(daemon));
    #[cfg(target_os = "linux")]
    assert_eq!(fs::read_link(format!("/proc/{daemon}/cwd")).unwrap(), PathBuf::from("/"));
}

fn a_callers_limits_do_not_bind_the_next() {
    let project = scripted();
    project.write(
        "src/m0.rs",
        "pub fn call() {\n    crate::weigh();\n}\n".to_owned() + &"//\n".repeat(50_000),
    );
    let mut shell = project.command("sh");
    shell.args(["-c", "ulimit -f 64; exec \"$0\" refs weigh", binary()]);
    assert_finds_the_call(Running::start(&mut shell, b""));
    project.run(&["rename", "weigh", "estimate", "--verify", "syntax"]).exited(0);
}

fn stop_ends_the_daemons_of_all_builds() {
    let (_home, project) = with_short_home(scripted());
    // Copied by another process, so that no thread of ours holds it open for writing during a fork.
    let other_build = project.aside("refactor");
    project.tool(&["cp".as_ref(), binary().as_ref(), other_build.as_path()]).exited(0);
    let other =
        |arguments: &[&str]| Running::start(project.command(&other_build).args(arguments), b"");
    assert_finds_the_call(other(&["refs", "weigh"]));
    let theirs = pid_in(&other(&["status", "--json"]).finish().json()["pid"]);
    let ours = project.warm_daemon();
    assert_ne!(ours, theirs);

    let processes = [vec![ours, theirs], descendants(ours), descendants(theirs)].concat();
    project.run(&["stop"]).exited(0);
    assert!(!processes.into_iter().any(is_alive));
    assert_eq!(files_of_daemons(&project), [""; 0].map(PathBuf::from));
}

fn a_frozen_daemon_bounds_every_wait_and_can_be_stopped() {
    let project = scripted();
    let (daemon, before) = (project.warm_daemon(), project.tree());
    signal(daemon, Signal::STOP);
    project.run(&["rename", "weigh", "estimate", "--timeout", "0.3"]).refused("timeout", 1);
    project.run(&["status", "--timeout", "0.3"]).refused("timeout", 1).said("refactor stop");
    project.run(&["stop"]).exited(0);
    assert!(!is_alive(daemon));
    project.assert_tree(&before);
}
