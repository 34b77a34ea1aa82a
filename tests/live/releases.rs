//! What a release offered is still offered. Its JSON and its stored state are tested by the
//! archives in `tests/fixtures/releases`.

use std::collections::BTreeMap;

use serde_json::json;

use crate::mcp::Host;
use crate::project::Project;

const COMMANDS: &str = include_str!("../fixtures/releases/6519735/commands.list");
const TOOLS: &str = include_str!("../fixtures/releases/6519735/tools.json");

pub fn trials() -> Vec<libtest_mimic::Trial> {
    crate::trials![every_command_and_flag_is_accepted, every_mcp_tool_and_argument_is_offered]
}

fn every_command_and_flag_is_accepted() {
    let project = Project::empty("project");
    // Arguments are parsed in order, so `--help` is reached only if all before it are known.
    let is_accepted = |line: &str| {
        let arguments: Vec<_> = line.split(' ').chain(["--help"]).collect();
        let finished = project.run(&arguments);
        finished.status.success() && finished.stdout.contains("Usage: refactor")
    };
    for unknown in ["polish", "rename --polish", "rename --verify polish"] {
        assert!(!is_accepted(unknown), "`{unknown}` is accepted, so this test shows nothing");
    }
    let lost: Vec<_> = COMMANDS.lines().filter(|line| !is_accepted(line)).collect();
    assert!(lost.is_empty(), "no longer accepted: {lost:#?}");
}

#[derive(serde::Deserialize)]
struct Tool {
    arguments: Vec<String>,
    required: Vec<String>,
}

fn every_mcp_tool_and_argument_is_offered() {
    let project = Project::empty("project");
    let mut host = Host::connect(&project, &["--exec"]);
    let listed = host.ask("tools/list", json!({}));
    let offered = listed["result"]["tools"].as_array().unwrap();
    for (name, old) in serde_json::from_str::<BTreeMap<String, Tool>>(TOOLS).unwrap() {
        let tool = offered.iter().find(|tool| tool["name"] == *name);
        let schema = &tool.unwrap_or_else(|| panic!("`{name}` is gone"))["inputSchema"];
        for argument in &old.arguments {
            assert!(schema["properties"].get(argument).is_some(), "`{name}` lost `{argument}`");
        }
        for argument in schema["required"].as_array().into_iter().flatten() {
            assert!(old.required.iter().any(|it| argument == it), "`{name}` now needs {argument}");
        }
    }
    // Every tool takes these, though not every schema lists them.
    let shared = json!({"dry_run": true, "verify": "syntax", "allow": ["syntax"], "timeout": 600, "root": "."});
    host.done("log", shared);
    host.finish();
}
