//! `hook` and `setup`, driven with the events that each host documents.

use serde_json::{Value, json};

use crate::project::Project;

pub fn trials() -> Vec<libtest_mimic::Trial> {
    crate::trials![
        each_hosts_broken_edit_is_denied_without_a_daemon,
        bad_input_and_bad_settings_deny_nothing,
        new_errors_are_reported_once_and_again_at_the_stop,
        setup_is_undone_exactly_in_the_project_and_for_the_user,
    ]
}

const WEIGH: &str = "def weigh(a):\n    return a\n\n\ndef ship():\n    pass\n";

/// The answer, or null for none.
fn hook(project: &Project, host: &str, event: &str, tool: &str, input: Value) -> Value {
    let message = json!({"session_id": "s", "cwd": project.root, "hook_event_name": event,
                         "tool_name": tool, "tool_input": input});
    let arguments = ["hook", host, "--timeout", "300"];
    let finished = project.start(&arguments, message.to_string().as_bytes()).finish();
    assert!(finished.status.success() && finished.stderr.is_empty(), "{}", finished.stderr);
    if finished.stdout.is_empty() {
        Value::Null
    } else {
        serde_json::from_str(&finished.stdout).unwrap()
    }
}

fn each_hosts_broken_edit_is_denied_without_a_daemon() {
    let project = Project::empty("project");
    project.write("a.py", WEIGH);
    let before = project.tree();
    let specific =
        ["/hookSpecificOutput/permissionDecision", "/hookSpecificOutput/permissionDecisionReason"];
    for (host, event, tool, [verdict, reason]) in [
        ("claude-code", "PreToolUse", "Edit", specific),
        ("claude-code", "PreToolUse", "MultiEdit", specific),
        ("codex", "PreToolUse", "apply_patch", specific),
        ("gemini", "BeforeTool", "replace", ["/decision", "/reason"]),
        ("cursor", "preToolUse", "Write", ["/permission", "/agent_message"]),
    ] {
        let answer = |new: &str| {
            let old = "def weigh(a):";
            let input = json!({
                "file_path": project.path("a.py"), "old_string": old, "new_string": new,
                "edits": [{"old_string": old, "new_string": new}], "content": WEIGH.replace(old, new),
                "command": format!("*** Begin Patch\n*** Update File: a.py\n-{old}\n+{new}\n*** End Patch"),
            });
            hook(&project, host, event, tool, input)
        };
        let denied = answer("def weigh(a)");
        assert_eq!(denied.pointer(verdict), Some(&json!("deny")), "{host} {tool}");
        assert!(denied.pointer(reason).unwrap().as_str().unwrap().contains("a.py:1"), "{denied}");
        assert_eq!(
            answer("def weigh(a, b):"),
            if host == "cursor" { json!({}) } else { Value::Null }
        );
    }
    for (tool, input) in [
        ("Write", json!({"file_path": "a.py", "content": "def weigh(a):\n    return a\n"})),
        (
            "Edit",
            json!({"file_path": "a.py", "old_string": "def ship():\n    pass", "new_string": "# ... rest unchanged"}),
        ),
    ] {
        let denied = hook(&project, "claude-code", "PreToolUse", tool, input);
        assert!(denied.to_string().contains("(lost-definitions)"), "{tool}: {denied}");
    }
    project.assert_tree(&before);
    assert_eq!(project.status()["pid"], Value::Null);
}

fn bad_input_and_bad_settings_deny_nothing() {
    let project = Project::empty("project");
    project.write("a.py", WEIGH);
    project.write("refactor.toml", "[");
    for input in [&b""[..], b"{", b"[]", b"\xff"] {
        let finished = project.start(&["hook", "codex"], input).finish();
        assert!(finished.status.success() && finished.stdout.is_empty());
    }
    let input = json!({"file_path": "a.py", "old_string": "not there", "new_string": "("});
    assert_eq!(hook(&project, "claude-code", "PreToolUse", "Edit", input), Value::Null);
}

fn new_errors_are_reported_once_and_again_at_the_stop() {
    let project = Project::with_callers(0);
    let library = "pub mod user;\npub fn weigh(_: u8) {}\n";
    project.write("src/lib.rs", library);
    project.write("src/user.rs", "use crate::weigh;\npub fn call() {\n    weigh(1);\n}\n");
    project.write("old.json", "{");
    project.tool(&["git", "add", "src"]);
    project.tool(&[
        "git",
        "-c",
        "user.name=t",
        "-c",
        "user.email=t@example.com",
        "commit",
        "-m",
        "a",
    ]);
    let shell = |event| hook(&project, "claude-code", event, "Bash", json!({"command": "x"}));
    let told =
        |event| shell(event)["hookSpecificOutput"]["additionalContext"].as_str().map(str::to_owned);

    assert_eq!((told("PreToolUse"), told("PostToolUse")), (None, None));
    assert_eq!(project.status()["pid"], Value::Null);
    std::fs::rename(project.path("old.json"), project.path("moved-old.json")).unwrap();
    project.write("src/lib.rs", library.replace("weigh", "estimate"));
    let said = told("PostToolUseFailure").unwrap();
    assert!(said.contains("src/user.rs:1") && !said.contains("old.json"), "{said}");
    assert_eq!(told("PostToolUse"), None);

    let steps = &said[said.find("[{").unwrap()..];
    let finished = project.start(&["batch"], steps.as_bytes()).finish();
    assert!(finished.status.success(), "{}", finished.stderr);
    assert_eq!(told("PostToolUse"), None);
    project.write("src/lib.rs", "pub mod user;\npub fn estimate(_: u8, _: u8) {}\n");
    let said = told("PostToolUse").unwrap();
    assert!(said.contains("src/user.rs:3") && said.contains("refactor signature"), "{said}");

    let left = shell("Stop");
    assert!(
        left["decision"] == "block" && left["reason"].to_string().contains("src/user.rs:3"),
        "{left}"
    );
    assert_eq!(shell("Stop"), Value::Null);
}

fn setup_is_undone_exactly_in_the_project_and_for_the_user() {
    let mut project = Project::empty("project");
    project.write("user/.gemini/settings.json", "{\n  // mine\n  \"theme\": \"dark\"\n}\n");
    for (variable, folder) in
        [("HOME", "user"), ("CODEX_HOME", "user/codex"), ("CLAUDE_CONFIG_DIR", "user/claude")]
    {
        project.environment.insert(variable.into(), project.path(folder).into());
    }
    project.environment.insert("GEMINI_CLI_HOME".into(), project.path("user").into());
    // `doctor` runs rustup and gopls, which would write under the new home.
    for variable in ["RUSTUP_HOME", "XDG_CACHE_HOME", "XDG_CONFIG_HOME"] {
        project.environment.insert(variable.into(), project.aside(variable).into());
    }
    let before = project.tree();
    for host in ["claude-code", "codex", "gemini", "cursor"] {
        for scope in [&[][..], &["--user"]] {
            let setup =
                |more: &[&str]| project.run(&[&["setup", host], scope, more].concat()).stdout;
            assert!(setup(&["-n"]).contains(&format!("refactor hook {host}")));
            project.assert_tree(&before);
            assert!(
                setup(&[]).starts_with("applied") && setup(&[]).starts_with("nothing to change")
            );
            if host == "gemini" {
                assert!(
                    project
                        .run(&["doctor"])
                        .stdout
                        .contains("gemini connection: hooks, MCP server, skill")
                );
            }
            assert!(setup(&["--remove"]).starts_with("applied"));
            project.assert_tree(&before);
        }
    }
    project.write(".mcp.json", "{");
    std::os::unix::fs::symlink(&project.world, project.path(".cursor")).unwrap();
    let before = project.tree();
    for (host, code, kind) in [("claude-code", 1, "(input)"), ("cursor", 5, "(outside-root)")] {
        let refused = project.run(&["setup", host]);
        assert!(
            refused.status.code() == Some(code) && refused.stderr.contains(kind),
            "{}",
            refused.stderr
        );
        project.assert_tree(&before);
    }
}
