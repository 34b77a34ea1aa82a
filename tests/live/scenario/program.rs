//! Runs the fixture's own program before and after a command, since compiling shows too little.

use anyhow::{Result, ensure};
use serde_json::Value;

use super::archive::{Line, words};
use crate::processes::{Finished, Running};
use crate::project::Project;

pub const VERBS: [&str; 2] = ["same-output", "mended-output"];

/// A `same-output` or `mended-output` line, with what its program has to print afterwards.
pub struct Program<'a> {
    command: Vec<&'a str>,
    expected: String,
}

impl<'a> Program<'a> {
    pub fn run_before(project: &Project, line: &'a Line) -> Result<Self> {
        let command = words(&line.rest)?;
        ensure!(!command.is_empty(), "no program is named");
        let before = project.tool(&command);
        let is_broken = line.verb == "mended-output";
        ensure!(before.status.success() != is_broken, "beforehand, the program gave {before}");
        let expected = if is_broken { line.block.clone() } else { before.stdout };
        ensure!(!expected.is_empty(), "a program that prints nothing shows nothing");
        Ok(Self { command, expected })
    }

    /// After a dry run, the program runs with the diff applied for that time.
    pub fn run_after(&self, project: &Project, finished: &Finished) -> Result<()> {
        let tree = project.tree();
        if let Some(diff) = planned_diff(finished) {
            let applied = Running::start(project.command("git").arg("apply"), diff.as_bytes());
            applied.finish().exited(0);
        }
        let after = project.tool(&self.command);
        tree.restore(&project.world);
        let is_same = after.status.success() && after.stdout == self.expected;
        ensure!(is_same, "the program should print\n{}but gave {after}", self.expected);
        Ok(())
    }
}

pub fn planned_diff(finished: &Finished) -> Option<String> {
    match serde_json::from_str::<Value>(&finished.stdout) {
        Ok(report) if report["status"] == "planned" => report["diff"].as_str().map(Into::into),
        Ok(_) => None,
        Err(_) => finished.stdout.contains("\n+++ ").then(|| finished.stdout.clone()),
    }
}
