//! `refactor mcp`, through rmcp's client and through bare JSON-RPC.

mod host;
mod library;

use std::fs;

use rustix::process::Signal;
use serde_json::{Value, json};

pub use self::host::Host;
use self::host::text_of;
use crate::processes::{eventually, signal};
use crate::project::Project;

pub fn trials() -> Vec<libtest_mimic::Trial> {
    let own = crate::trials![
        old_and_unknown_protocol_versions_are_served,
        bad_messages_do_not_end_the_connection,
        a_server_below_the_root_says_what_paths_are_relative_to,
        a_held_call_reports_progress_and_blocks_no_other,
        an_abandoned_call_writes_nothing,
        concurrent_edits_all_land_and_each_connection_undoes_its_own,
        without_sessions_undo_needs_an_id,
        a_cut_diff_can_be_had_whole,
        root_reaches_only_work_trees_of_the_same_repository,
        exec_is_opt_in_and_keeps_off_the_protocols_stdio,
    ];
    [own, library::trials()].into_iter().flatten().collect()
}

fn rename() -> Value {
    json!({"symbol": "weigh", "new_name": "estimate"})
}

fn read(project: &Project, path: &str) -> String {
    fs::read_to_string(project.path(path)).unwrap()
}

fn old_and_unknown_protocol_versions_are_served() {
    let project = Project::empty("project");
    for asked in ["2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25", "1999-01-01"] {
        let mut host = Host::start(&project, &[]);
        let agreed = if asked.starts_with("1999") { "2025-11-25" } else { asked };
        assert_eq!(host.initialize(asked)["protocolVersion"], agreed);
        assert_eq!(text_of(&host.done("log", json!({}))), "no changes\n");
        host.finish();
    }
    Host::start(&project, &[]).finish();
    let lost = project.run(&["mcp", "--json", "-C", "nowhere"]).refused("io", 1);
    assert_eq!(lost.stdout, "");
}

fn bad_messages_do_not_end_the_connection() {
    let project = Project::empty("project");
    let mut host = Host::connect(&project, &["--text-only"]);
    host.send_line("not json");
    let half_a_pair = r#"{"name":"write","arguments":{"path":"a","text":"\ud83d"}}"#;
    host.send_line(format!(
        r#"{{"jsonrpc":"2.0","method":"tools/call","params":{half_a_pair},"id":99}}"#
    ));
    assert_eq!(host.response(99)["error"]["code"], -32700);
    host.send_line("{\"jsonrpc\":\"2.0\",\"id\":98,\"method\":\"raw\ttab\"}");
    assert_eq!(host.response(98)["error"]["code"], -32700);
    host.send_line(format!(r#"{{"params":"{}","id":97}}"#, "a".repeat(129 << 20)));
    assert!(host.response(97)["error"]["message"].to_string().contains("limit of 128 MiB"));
    assert_eq!(host.ask("tools/call", json!({"name": "frobnicate"}))["error"]["code"], -32602);
    assert_eq!(host.ask("frobnicate", json!({}))["error"]["code"], -32601);
    let refused = host.call("write", json!({"path": "a", "text": "", "force": true}));
    assert_eq!((&refused["isError"], &refused["structuredContent"]), (&json!(true), &Value::Null));
    assert!(text_of(&refused).contains("unknown argument `force`"), "{refused}");
    assert!(!project.path("a").exists());
    host.finish();
}

fn a_server_below_the_root_says_what_paths_are_relative_to() {
    let project = Project::with_callers(0);
    for (folder, is_told) in [(".", false), ("src", true)] {
        let hello = Host::start(&project, &["-C", folder]).initialize("2025-11-25");
        assert_eq!(hello["instructions"].to_string().contains("/src. Paths in"), is_told);
    }
}

fn a_held_call_reports_progress_and_blocks_no_other() {
    let project = Project::with_callers(1);
    let cues = project.use_server("hold", "utf-8");
    let mut host = Host::connect(&project, &[]);
    let call = json!({"name": "rename", "arguments": rename(), "_meta": {"progressToken": "t"}});
    let lock = fs::File::open(&project.root).unwrap();
    lock.lock().unwrap();
    let held = host.request("tools/call", call);
    host.wait_until_told("wait");
    lock.unlock().unwrap();
    cues.wait_until_holding();
    assert!(host.done("status", json!({}))["structuredContent"]["pid"].is_number());
    cues.release();
    assert_eq!(host.response(held)["result"]["structuredContent"]["status"], "applied");
    let updates = host.finish();
    let counts: Vec<_> = updates.iter().map(|it| it["params"]["progress"].as_f64()).collect();
    assert!(counts.len() > 1 && counts.is_sorted_by(|a, b| a < b), "{updates:?}");
    assert!(updates.iter().all(|it| it["params"]["progressToken"] == "t"), "{updates:?}");
}

fn an_abandoned_call_writes_nothing() {
    let project = Project::with_callers(1);
    let cues = project.use_server("hold", "utf-8");
    let before = project.tree();
    for way in ["cancel", "hang up", "terminate"] {
        cues.clear();
        let mut host = Host::connect(&project, &[]);
        let held = host.request("tools/call", json!({"name": "rename", "arguments": rename()}));
        cues.wait_until_holding();
        match way {
            "cancel" => host.notify("notifications/cancelled", json!({"requestId": held})),
            "terminate" => signal(host.pid(), Signal::TERM),
            _ => {
                host.hang_up();
                assert!(text_of(&host.response(held)["result"]).contains("nothing was written"));
            }
        }
        eventually("the server's request is cancelled", || cues.was_cancelled());
        cues.release();
        project.warm_daemon();
        let unanswered = host.finish();
        assert!(way != "cancel" || unanswered.is_empty(), "{unanswered:?}");
        project.assert_tree(&before);
    }
}

fn concurrent_edits_all_land_and_each_connection_undoes_its_own() {
    let project = Project::empty("project");
    project.write("list.txt", (0..8).map(|n| format!("old{n}\n")).collect::<String>());
    let (mut first, mut second) = (Host::connect(&project, &[]), Host::connect(&project, &[]));
    second.done("write", json!({"path": "second.txt", "text": "2\n"}));
    let edit = |n| json!({"path": "list.txt", "old": format!("old{n}"), "new": format!("new{n}")});
    let start = |n| first.request("tools/call", json!({"name": "edit", "arguments": edit(n)}));
    for id in (0..8).map(start).collect::<Vec<_>>() {
        assert_eq!(first.response(id)["result"]["isError"], false);
    }
    second.done("undo", json!({}));
    assert!(!project.path("second.txt").exists() && !read(&project, "list.txt").contains("old"));
    assert_eq!(second.refused("undo", json!({})), "not-found");
}

fn without_sessions_undo_needs_an_id() {
    let project = Project::empty("project");
    let mut host = Host::start(&project, &[]);
    let mut call = |tool: &str, arguments: Value| {
        let meta = json!({
            "io.modelcontextprotocol/protocolVersion": "2026-07-28",
            "io.modelcontextprotocol/clientCapabilities": {},
        });
        let call = json!({"name": tool, "arguments": arguments, "_meta": meta});
        host.ask("tools/call", call)["result"]["structuredContent"].take()
    };
    let written = call("write", json!({"path": "a.txt", "text": "1\n"}));
    assert_eq!(call("undo", json!({}))["error"]["kind"], "usage");
    assert_eq!(call("undo", json!({"id": written["id"]}))["status"], "applied");
}

fn a_cut_diff_can_be_had_whole() {
    let project = Project::empty("project");
    let text: String = (0..4000).map(|n| format!("line {n}\n")).collect();
    let mut host = Host::connect(&project, &[]);
    let planned = host.done("write", json!({"path": "a.txt", "text": text, "dry_run": true}));
    assert!(planned.to_string().len() < 25_000 && text_of(&planned).contains("more lines of diff"));
    assert!(text_of(&planned).contains("]\nchanges a.txt (created)\nplanned "));
    let mut report = planned["structuredContent"].clone();
    let mut diff = report["diff"].as_str().unwrap().to_owned();
    while let Some(id) = report["cut"][0]["more"].as_str() {
        report = host.done("more", json!({"id": id}))["structuredContent"].take();
        diff += report["text"].as_str().unwrap();
    }
    let whole = project.start(&["write", "a.txt", "-n", "--json"], text.as_bytes()).finish();
    assert!(whole.json()["diff"] == diff);
    host.done("apply", json!({"id": planned["structuredContent"]["id"]}));
    assert!(read(&project, "a.txt") == text);
}

fn root_reaches_only_work_trees_of_the_same_repository() {
    let project = Project::empty("project");
    let git = ["git", "-c", "user.name=test", "-c", "user.email=test@example.com"];
    for words in
        ["commit --allow-empty -m a", "worktree add ../twin", "init ../other", "init inner"]
    {
        project.tool(&git.into_iter().chain(words.split(' ')).collect::<Vec<_>>()).exited(0);
    }
    project.write("../plain/a", "");
    project.write("../copied/.git", read(&project, "../twin/.git"));
    std::os::unix::fs::symlink("../other", project.path("link")).unwrap();
    let write = |root: &str| json!({"path": "new.txt", "text": "1\n", "root": root});
    let (mut host, before) = (Host::connect(&project, &[]), project.tree());
    for root in ["../other", "../plain", "../copied", "..", "inner", "link"] {
        assert_eq!(host.refused("write", write(root)), "outside-root", "{root}");
    }
    assert_eq!(host.refused("write", write("../missing")), "io");
    project.assert_tree(&before);
    host.done("write", write("../twin"));
    assert!(project.path("../twin/new.txt").exists() && !project.path("new.txt").exists());

    Host::connect(&project, &["-C", "../twin"]).done("write", write("../project"));
    let mut without_git = Host::connect(&project, &["-C", "../plain"]);
    without_git.done("write", write("."));
    assert_eq!(without_git.refused("write", write("../other")), "outside-root");
}

fn exec_is_opt_in_and_keeps_off_the_protocols_stdio() {
    let project = Project::empty("project");
    let script = |script: &str| json!({"command": ["sh", "-c", script]});
    let call = json!({"name": "exec", "arguments": script(": >made")});
    let refusal = Host::connect(&project, &[]).ask("tools/call", call);
    assert!(refusal["error"].is_object() && !project.path("made").exists(), "{refusal}");

    let mut host = Host::connect(&project, &["--exec"]);
    let ran = host.call("exec", script("cat; echo out; echo err >&2; : >made; sleep 600 & exit 3"));
    assert_eq!(text_of(&ran), "exit status: 3\ncreated made\nout\nerr\n");
    assert_eq!(
        (&ran["isError"], &ran["structuredContent"]["exit_code"]),
        (&json!(true), &json!(3))
    );
    assert_eq!(host.refused("exec", json!({"command": ["true"], "dry_run": true})), "usage");
    assert_eq!(host.refused("exec", json!({"command": ["./no such program"]})), "io");
    host.request("tools/call", json!({"name": "exec", "arguments": script(": >ready; sleep 600")}));
    eventually("the command runs", || project.path("ready").exists());
    let last = host.finish();
    assert!(text_of(&last[0]["result"]).contains("killed\ncreated ready"), "{last:?}");
}
