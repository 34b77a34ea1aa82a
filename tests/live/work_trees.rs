//! The work trees of one repository share a server, and each sees only its own files.

use std::fs;

use rustix::process::{Pid, Signal};
use serde_json::Value;

use crate::processes::{Finished, Running, eventually, is_alive, pid_in, signal};
use crate::project::{MANIFEST, Project};

pub fn trials() -> Vec<libtest_mimic::Trial> {
    crate::trials![
        concurrent_renames_share_a_server_through_a_crash_and_a_removal,
        a_tree_that_builds_differently_gets_its_own_server_within_the_budget,
        a_tree_leaves_the_server_when_a_data_file_comes_to_differ,
        a_held_request_does_not_hold_another_tree,
    ]
}

const MAIN: &str = ".";
/// One beside the main tree, and one inside it.
const OTHERS: [&str; 2] = ["../beside", "trees/inside"];

fn git(project: &Project, line: &str) {
    let settings = "git -c user.name=a -c user.email=a@example.invalid -c commit.gpgsign=false";
    project.tool(&Vec::from_iter(settings.split(' ').chain(line.split(' ')))).exited(0);
}

fn add_trees(project: &Project, trees: &[&str]) {
    git(project, "add --all");
    git(project, "commit --quiet -m start");
    trees.iter().for_each(|it| git(project, &format!("worktree add --quiet {it}")));
}

fn start(project: &Project, tree: &str, line: &str) -> Running {
    project.start(&Vec::from_iter(["-C", tree].into_iter().chain(line.split(' '))), b"")
}

fn run(project: &Project, tree: &str, line: &str) -> Finished {
    start(project, tree, line).finish()
}

fn status(project: &Project, tree: &str) -> Value {
    run(project, tree, "status --json").exited(0).json()
}

fn server(project: &Project, tree: &str) -> Pid {
    pid_in(&status(project, tree)["servers"][0]["pid"])
}

/// The files that hold the symbol, once for each time.
fn users(project: &Project, tree: &str, symbol: &str) -> String {
    let report = run(project, tree, &format!("refs {symbol} --json")).exited(0).json();
    let references = report["references"].as_array().unwrap().iter();
    let paths = references.inspect(|it| assert!(it.get("unresolved").is_none(), "{it}"));
    Vec::from_iter(paths.map(|it| it["path"].as_str().unwrap().trim_start_matches("src/")))
        .join(" ")
}

fn concurrent_renames_share_a_server_through_a_crash_and_a_removal() {
    let (project, [beside, inside]) = (Project::with_callers(2), OTHERS);
    add_trees(&project, &OTHERS);
    // One tree has a file more and a namesake, and one a file less.
    project.write("../beside/src/m0.rs", "mod own;\nfn weigh() {}\npub fn call() { weigh() }\n");
    project.write("../beside/src/m0/own.rs", "\n\npub fn call() { crate::weigh() }\n");
    project.write("trees/inside/src/lib.rs", "pub mod m0;\npub fn weigh() {}\n");
    fs::remove_file(project.path("trees/inside/src/m1.rs")).unwrap();
    let trees = [
        (MAIN, "a", "lib.rs m0.rs m1.rs"),
        (beside, "b", "lib.rs m0/own.rs m1.rs"),
        (inside, "c", "lib.rs m0.rs"),
    ];
    let rename_all = |old: &dyn Fn(&str) -> String, round: usize| {
        let line = |own| format!("rename crate::{} {own}{round}", old(own));
        for running in trees.map(|(tree, own, _)| start(&project, tree, &line(own))) {
            running.finish().exited(0);
        }
        for (tree, own, expected) in trees {
            assert_eq!(users(&project, tree, &format!("{own}{round}")), expected, "in {tree}");
        }
    };
    // The first rename is slow, and on a busy machine no other tree would wait for it.
    run(&project, MAIN, "rename weigh first -n").exited(0);
    // The server has read this file as it was, and the other trees must not take its new text for that.
    project.write("src/m1.rs", "\npub fn call() {\n    crate::weigh();\n}\n");
    rename_all(&|_| "weigh".into(), 1);
    rename_all(&|own| format!("{own}1"), 2);
    let shared = server(&project, MAIN);
    assert_eq!(OTHERS.map(|it| server(&project, it)), [shared; 2]);
    run(&project, beside, "undo").exited(0);
    assert_eq!(users(&project, MAIN, "a2"), trees[0].2);
    run(&project, beside, "rename b1 b2").exited(0);

    signal(shared, Signal::KILL);
    run(&project, beside, "rename b2 first -n").exited(0);
    rename_all(&|own| format!("{own}2"), 3);
    let shared = server(&project, beside);
    assert_eq!([MAIN, inside].map(|it| server(&project, it)), [shared; 2]);

    // This is the tree that the server has loaded.
    git(&project, "worktree remove --force ../beside");
    run(&project, MAIN, "rename a3 a4").exited(0);
    run(&project, MAIN, "stop").exited(0);
    assert!(status(&project, MAIN).get("pid").is_none());
    assert_eq!(
        (users(&project, inside, "c3"), server(&project, inside)),
        (trees[2].2.into(), shared)
    );
    run(&project, inside, "stop").exited(0);
    assert!(!is_alive(shared));
}

fn a_tree_that_builds_differently_gets_its_own_server_within_the_budget() {
    let (mut project, [beside, inside]) = (Project::with_callers(1), OTHERS);
    project.environment.insert("REFACTOR_MEMORY_MB".into(), "1".into());
    add_trees(&project, &OTHERS);
    project.warm_daemon();
    let first = server(&project, MAIN);
    for tree in OTHERS {
        assert_eq!(
            (users(&project, tree, "weigh"), server(&project, tree)),
            ("lib.rs m0.rs".into(), first)
        );
    }
    // The loaded tree's `m0.rs` would hide this file.
    fs::create_dir(project.path("trees/inside/src/m0")).unwrap();
    let [from, to] = ["m0.rs", "m0/mod.rs"].map(|it| project.path("trees/inside/src").join(it));
    fs::rename(from, to).unwrap();
    assert_eq!(users(&project, inside, "weigh"), "lib.rs m0/mod.rs");
    eventually("the idle trees' server is ended", || !is_alive(first));
    assert!(status(&project, MAIN).get("pid").is_none());

    // Only this tree's lock file and manifest have the library that gives the receiver its type.
    project.write(
        "../beside/Cargo.toml",
        format!("{MANIFEST}[dependencies]\nsame.path = '../same'\n"),
    );
    project.write("../same/Cargo.toml", MANIFEST.replace("sample", "same"));
    project.write("../same/src/lib.rs", "pub fn same<T>(it: T) -> T { it }\n");
    let uses = "struct S;\nimpl S { fn len(&self) {} }\npub fn call() { same::same(S).len() }\n";
    project.write("../beside/src/m0.rs", uses);
    assert_eq!(users(&project, beside, "S::len"), "m0.rs m0.rs");
    run(&project, beside, "stop").exited(0);
    run(&project, inside, "stop").exited(0);
}

fn a_tree_leaves_the_server_when_a_data_file_comes_to_differ() {
    let (project, beside) = (Project::with_callers(1), OTHERS[0]);
    project.write("src/grammar.pest", "first\n");
    add_trees(&project, &[beside]);
    project.warm_daemon();
    let shares = || {
        assert_eq!(users(&project, beside, "weigh"), "lib.rs m0.rs");
        server(&project, beside) == server(&project, MAIN)
    };
    assert!(shares());
    project.write("src/grammar.pest", "second\n");
    assert!(!shares());
    run(&project, beside, "stop").exited(0);
}

fn a_held_request_does_not_hold_another_tree() {
    let project = Project::with_callers(1);
    add_trees(&project, &OTHERS[..1]);
    let cues = project.use_server("hold", "utf-8");
    fs::copy(project.path("refactor.toml"), project.path("../beside/refactor.toml")).unwrap();
    let held = start(&project, MAIN, "rename weigh estimate");
    cues.wait_until_holding();
    assert_eq!(users(&project, OTHERS[0], "weigh"), "lib.rs m0.rs");
    cues.release();
    held.finish().exited(0);
    run(&project, OTHERS[0], "stop").exited(0);
}
