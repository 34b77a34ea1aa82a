//! The row for the hook's report, after a shell command has stranded a function's callers.

use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::{Result, ensure};
use serde_json::json;

use super::bare::Bare;
use super::project::Project;
use super::table::Table;
use super::timing::{in_turns, timed};
use super::tool::Tool;
use crate::crates::output_of;

const PROJECT: Project = Project::Small;

pub fn run(binary: &Path, scratch: &Path, samples: usize, table: &mut Table) -> Result<()> {
    let (tool, other) = (Tool::new(binary, &scratch.join("reported")), scratch.join("diagnosed"));
    PROJECT.write(&tool.root).and(PROJECT.write(&other))?;
    let git = |words: &[&str]| output_of(Command::new("git").args(words).current_dir(&tool.root));
    git(&["add", "."])?;
    git(&["-c", "user.name=a", "-c", "user.email=a@example.com", "commit", "--message", "a"])?;
    let [function, _] = PROJECT.functions();
    let users = String::from_utf8(git(&["grep", "-lw", &function.name])?)?;
    let hook = |event: &str| {
        let event = json!({"hook_event_name": event, "tool_name": "Bash", "tool_input": {}});
        tool.run(&["hook", "claude-code", "--timeout", "600"], &event.to_string())
    };
    let (file, mut bare) = (tool.root.join(function.file), Bare::start(&other)?);
    let sound = fs::read_to_string(&file)?;
    hook("PreToolUse")?;
    let [ours, theirs] = in_turns(samples, |round| {
        let broken = sound.replace("(weight: u32", &format!("(weight: u32, _extra{round}: u8"));
        fs::write(&file, &broken)?;
        let ours = timed(|| {
            ensure!(!hook("PostToolUse")?.is_empty(), "the hook does not report the callers");
            Ok(())
        })?;
        fs::write(&file, &sound).map_err(Into::into).and_then(|()| hook("PostToolUse"))?;
        let theirs = timed(|| bare.diagnose_after(function.file, broken, users.lines()))?;
        bare.diagnose_after(function.file, sound.clone(), users.lines())?;
        Ok([ours, theirs])
    })?;
    table.times("`hook` reporting stranded callers", PROJECT.name(), [&ours, &theirs], Some(1.3));
    Ok(())
}
