//! The rows for the hook events that need no server.

use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::{Result, ensure};
use serde_json::{Value, json};

use super::edit::{BYTES, python};
use super::table::Table;
use super::timing::{in_turns, timed};
use super::tool::Tool;
use crate::crates::output_of;

pub fn run(binary: &Path, scratch: &Path, samples: usize, table: &mut Table) -> Result<()> {
    let tool = Tool::new(binary, &scratch.join("hooked"));
    fs::create_dir(&tool.root)?;
    output_of(Command::new("git").args(["init", "--quiet"]).current_dir(&tool.root))?;
    fs::write(tool.root.join("routes.py"), python(BYTES))?;
    let hook = |event: &str, name: &str, input: Value| {
        let event = json!({"hook_event_name": event, "tool_name": name, "tool_input": input});
        tool.run(&["hook", "claude-code"], &event.to_string())
    };
    let edit = |new: &str| {
        let input = json!({"file_path": "routes.py", "old_string": "LIMIT = 0", "new_string": new});
        hook("PreToolUse", "Edit", input)
    };
    ensure!(!edit("LIMIT = (")?.is_empty(), "the hook does not deny a broken edit");
    let [start, parse, gate, idle] = in_turns(samples * 5, |_| {
        Ok([
            tool.time(&["--version"])?,
            tool.time(&["check", "routes.py", "--verify", "syntax"])?,
            timed(|| edit("LIMIT = 1"))?,
            timed(|| hook("PostToolUse", "Bash", json!({"command": "ls"})))?,
        ])
    })?;
    table.times("`hook` before an edit", "41 kB of Python", [&gate, &parse], Some(3.0));
    table.times("`hook` after an idle command", "one file", [&idle, &start], Some(3.0));
    Ok(())
}
