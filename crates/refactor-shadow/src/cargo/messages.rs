//! Parses cargo's JSON output.

use std::path::Path;
use std::process::Output;

use cargo_metadata::{Artifact, BuildScript, CompilerMessage, Message};

use super::{Findings, Runner, diagnostics, failure};

/// What cargo printed as JSON.
#[derive(Default)]
pub struct Messages {
    pub artifacts: Vec<Artifact>,
    pub diagnostics: Vec<CompilerMessage>,
    pub scripts: Vec<BuildScript>,
}

impl Messages {
    pub fn parse(output: &Output) -> Self {
        let mut messages = Self::default();
        for line in output.stdout.split(|&byte| byte == b'\n').filter(|line| line.starts_with(b"{"))
        {
            match serde_json::from_slice(line) {
                Ok(Message::CompilerArtifact(artifact)) => messages.artifacts.push(artifact),
                Ok(Message::CompilerMessage(diagnostic)) => messages.diagnostics.push(diagnostic),
                Ok(Message::BuildScriptExecuted(script)) => messages.scripts.push(script),
                _ => {}
            }
        }
        messages
    }

    /// Reports rustc's diagnostics and cargo's own failures, and gives the first of the latter.
    /// A run that failed always yields an error, unless it is `explained` by one already.
    pub fn report(
        &self,
        runner: &Runner,
        output: &Output,
        mut explained: bool,
        findings: &mut Findings,
    ) -> Option<String> {
        for found in &self.diagnostics {
            diagnostics::report(runner, &found.message, findings);
            if diagnostics::is_error(&found.message) {
                explained = true;
                let notes = found.message.children.iter().map(|note| note.message.as_str());
                let text =
                    notes.chain([found.message.message.as_str()]).collect::<Vec<_>>().join("\n");
                let first: &Path = found.target.src_path.as_ref();
                let package = first.ancestors().find(|dir| dir.join("Cargo.toml").is_file());
                findings.error_texts.extend(package.map(|dir| (dir.to_owned(), text.clone())));
                findings.error_texts.push((runner.dir(), text));
            }
        }
        if output.status.success() {
            return None;
        }
        failure::report(runner, &String::from_utf8_lossy(&output.stderr), explained, findings)
    }
}
