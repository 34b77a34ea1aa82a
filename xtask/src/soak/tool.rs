//! Runs picks through the `refactor` binary, as a user would, and takes each one back.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use serde_json::Value;

use super::change::Change;
use super::outcome::Outcome;
use super::picks::Pick;
use super::process;
use super::text::Position;
use super::tree::Tree;

const SITES_SHOWN: usize = 8;

pub struct Tool<'a> {
    binary: &'a Path,
    original: &'a Tree,
    root: PathBuf,
    home: PathBuf,
}

impl<'a> Tool<'a> {
    pub fn new(binary: &'a Path, original: &'a Tree, root: &Path, home: &Path) -> Result<Self> {
        original.write(root)?;
        // A work tree of its own keeps this repository's ignore rules away from the copy.
        let git = process::run(Command::new("git").args(["init", "--quiet"]).current_dir(root))?;
        ensure!(git.code == Some(0), "git init failed: {}", git.stderr);
        Ok(Self { binary, original, root: root.to_owned(), home: home.to_owned() })
    }

    pub fn attempt(&self, pick: &Pick) -> Result<Outcome> {
        let mut applied = Vec::new();
        let mut outcome = self.apply(pick, &mut applied)?;
        let mut undo_reports = String::new();
        for id in applied.iter().rev() {
            undo_reports += &describe(&self.run(&["undo", id])?);
        }
        let left = Tree::read(&self.root)?;
        if left != *self.original {
            if !matches!(outcome, Outcome::Broken { .. }) {
                let detail = format!("undo left the differences below\n{undo_reports}");
                let diff = self.original.diff(&left);
                outcome = Outcome::Broken { cause: "undo".into(), detail, diff };
            }
            self.original.write(&self.root)?;
        }
        Ok(outcome)
    }

    fn apply(&self, pick: &Pick, applied: &mut Vec<String>) -> Result<Outcome> {
        let mut current = self.original.clone();
        for (command, rest) in pick.commands() {
            let address = pick.symbol.address(self.position_in(&current, pick)?);
            let arguments: Vec<_> =
                [command, &address].into_iter().chain(rest.iter().map(String::as_str)).collect();
            let report = self.run(&arguments)?;
            let after = Tree::read(&self.root)?;
            let is_applied = report["status"] == "applied";
            if is_applied {
                applied.push(report["id"].as_str().unwrap_or_default().to_owned());
            }
            if is_applied == (after == current) {
                let (detail, diff) = (describe(&report), current.diff(&after));
                return Ok(Outcome::Broken { cause: "false report".into(), detail, diff });
            }
            if !is_applied {
                let cause = report["error"]["kind"].as_str().or(report["status"].as_str());
                let cause = cause.unwrap_or("no report").to_owned();
                return Ok(Outcome::Refused { cause, detail: describe(&report) });
            }
            current = after;
        }
        Ok(Outcome::of_result(pick, self.original, &current))
    }

    /// An earlier command of the same pick may have shifted the declaration.
    fn position_in(&self, current: &Tree, pick: &Pick) -> Result<Position> {
        let file = &pick.symbol.file;
        let offset = self.original.text(file).and_then(|text| pick.symbol.position.offset(text));
        let offset = offset.with_context(|| format!("{pick} is not in its file"))?;
        let offset = Change::between(self.original, current).map_offset(file, offset);
        let position = current.text(file).and_then(|text| Position::at(text, offset));
        Ok(position.unwrap_or(pick.symbol.position))
    }

    fn run(&self, arguments: &[&str]) -> Result<Value> {
        let mut command = Command::new(self.binary);
        command.arg("--json").args(arguments).current_dir(&self.root);
        let finished = process::run(command.env("REFACTOR_HOME", &self.home))?;
        Ok(serde_json::from_str(&finished.stdout).unwrap_or_else(
            |_| serde_json::json!({"error": {"message": finished.stdout + &finished.stderr}}),
        ))
    }
}

impl Drop for Tool<'_> {
    fn drop(&mut self) {
        let _ = self.run(&["stop"]);
    }
}

pub fn describe(report: &Value) -> String {
    let error = &report["error"];
    let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
    let sites = error["sites"].as_array().map(Vec::as_slice).unwrap_or_default();
    let mut lines = vec![format!("{}: {}", text(&report["status"]), text(&error["message"]))];
    lines.extend(sites.iter().take(SITES_SHOWN).map(|site| {
        let (path, line, column) = (text(&site["path"]), &site["line"], &site["column"]);
        let note = site["note"].as_str().map(|note| format!("  [{note}]")).unwrap_or_default();
        format!("  {path}:{line}:{column}: {}{note}", text(&site["text"]).trim())
    }));
    if sites.len() > SITES_SHOWN {
        lines.push(format!("  and {} more", sites.len() - SITES_SHOWN));
    }
    lines.join("\n") + "\n"
}
