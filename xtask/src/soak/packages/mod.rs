//! Random refactorings of a published package in any language, judged by its own tests.
//!
//! The changes pile up in one copy, which is judged at the end: each brings names of its own, so none
//! can mend another. If the judge objects, they are undone one by one until it no longer does.

mod blemishes;
mod catalogue;
mod picks;
mod places;
mod reshapings;

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
pub use catalogue::Package;
use serde_json::Value;

use self::picks::{Pick, Picker};
use super::picks::Operation;
use super::tree::Tree;
use super::{Options, process, tool};
use crate::crates::scratch_folder;

/// Many draws find nothing, such as a place that offers no action.
const DRAWS_PER_PICK: usize = 20;

pub struct Workspace<'a> {
    binary: &'a Path,
    root: PathBuf,
    home: PathBuf,
    /// With the package's own formatter.
    path: OsString,
}

impl Workspace<'_> {
    fn ask(&self, arguments: &[&str]) -> Result<Value> {
        let mut command = Command::new(self.binary);
        let finished = process::run(
            command
                .arg("--json")
                .args(arguments)
                .current_dir(&self.root)
                .env("REFACTOR_HOME", &self.home)
                .env("PATH", &self.path),
        )?;
        serde_json::from_str(&finished.stdout).with_context(|| finished.stderr.clone())
    }

    fn symbols(&self, file: &str) -> Result<Vec<Value>> {
        Ok(self.ask(&["outline", file])?["symbols"].as_array().cloned().unwrap_or_default())
    }
}

impl Drop for Workspace<'_> {
    fn drop(&mut self) {
        let _ = self.ask(&["stop"]);
    }
}

pub fn soak(package: Package, binary: &Path, options: &Options) -> Result<()> {
    let folder = scratch_folder(&format!("soak/{package:?}").to_lowercase())?;
    let inherited = std::env::var_os("PATH").unwrap_or_default();
    let own = [".venv/bin", "node_modules/.bin"].map(|it| folder.join(it));
    let path = std::env::join_paths(std::env::split_paths(&inherited).chain(own))?;
    let workspace =
        Workspace { binary, root: folder.join("work"), home: folder.join("state"), path };
    let mut original = package.original(&folder, &workspace.root)?;
    original.write(&workspace.root)?;
    catalogue::require(&workspace.root, &["git", "init", "--quiet"])?;
    // A deletion may rightly leave code unused, and a server's action is not ours to tidy.
    let must_be_tidy = matches!(options.operation, Operation::Extract | Operation::Inline);
    if must_be_tidy {
        package.format(&folder, &workspace.root)?;
        original = Tree::read(&workspace.root)?;
    }
    let blemishes = || match must_be_tidy {
        true => package.blemishes(&folder, &workspace.root),
        false => Ok(Default::default()),
    };
    let known = blemishes()?;
    let judge = || -> Result<_> {
        Ok((package.verdict(&folder, &workspace.root)?, blemishes::added(&known, &blemishes()?)))
    };
    let expected = (package.verdict(&folder, &workspace.root)?, Vec::new());
    eprintln!("{package:?}, before any change: {expected:?}");

    let files = original.0.keys().map(String::as_str).filter(|it| package.is_picked_from(it));
    let picker =
        Picker { workspace: &workspace, package, files: files.collect(), seed: options.seed };
    let Tally { applied, outcomes, mut times } = apply(&picker, options.operation, options.count)?;
    let diffs = applied.iter().map(|(command, diff)| format!("$ {command}\n{diff}\n"));
    std::fs::write(folder.join("applied.log"), diffs.collect::<String>())?;
    let (mut verdict, mut broken) = (judge()?, Vec::new());
    let mut untidy = Vec::new();
    for (command, diff) in applied.iter().rev() {
        workspace.ask(&["undo"])?;
        if verdict != expected {
            let without = judge()?;
            if without != verdict {
                let is_broken = without.0 != verdict.0;
                let (label, list) =
                    if is_broken { ("BROKEN", &mut broken) } else { ("UNTIDY", &mut untidy) };
                eprintln!("{label}: {command}\n{verdict:?}\n{diff}");
                list.push(command);
            }
            verdict = without;
        }
    }
    ensure!(Tree::read(&workspace.root)? == original, "broken: undo did not restore the bytes");
    for (category, counts) in outcomes {
        println!("{package:?}, {category}: {} picks, {counts:?}", counts.values().sum::<usize>());
    }
    times.sort();
    let median = times.get(times.len() / 2).copied().unwrap_or_default();
    println!("{package:?}: {} broken, median {median:.0?} without the compiler", broken.len());
    if must_be_tidy {
        println!("{package:?}: {} left unformatted or with a new warning", untidy.len());
    }
    ensure!(broken.is_empty(), "broken: {broken:?}");
    ensure!(untidy.is_empty(), "untidy: {untidy:?}");
    Ok(())
}

#[derive(Default)]
struct Tally {
    /// Each command, with its diff.
    applied: Vec<(String, String)>,
    /// By category, then by `applied` or the kind of refusal.
    outcomes: BTreeMap<String, BTreeMap<String, usize>>,
    /// What each change took, less its `compile` check.
    times: Vec<Duration>,
}

/// The same move with the declarations that its refusal says to move along, if it says so.
fn with_what_it_needs(arguments: &[String], report: &Value) -> Option<Vec<String>> {
    let hint = report["error"]["hint"].as_str()?.strip_prefix("move these along")?;
    let file = arguments.get(1)?.split_once('@')?.1.split(':').next()?;
    let along = hint.split_once(": ")?.1.split(' ').map(|it| format!("{it}@{file}"));
    Some(
        arguments[..2].iter().cloned().chain(along).chain(arguments[2..].iter().cloned()).collect(),
    )
}

fn apply(picker: &Picker, operation: Operation, count: usize) -> Result<Tally> {
    let (mut tally, mut seen) = (Tally::default(), BTreeSet::new());
    for draw in 0..count * DRAWS_PER_PICK {
        if seen.len() == count {
            break;
        }
        let Some(Pick { category, arguments }) = picker.pick(operation, draw)? else { continue };
        let target = if operation.needs_a_package() { &arguments[..] } else { &arguments[..2] };
        if !seen.insert(target.to_vec()) {
            continue;
        }
        let (command, start) = (arguments.join(" "), std::time::Instant::now());
        let mut report =
            picker.workspace.ask(&Vec::from_iter(arguments.iter().map(String::as_str)))?;
        // A property takes no arguments, so there is no change to ask for.
        if report["error"]["message"].as_str().is_some_and(|it| it.ends_with("calls by itself")) {
            seen.remove(target);
            continue;
        }
        let (mut category, mut start) = (category, start);
        if let Some(wider) = with_what_it_needs(&arguments, &report) {
            category += ", with what the refusal names";
            start = std::time::Instant::now();
            report = picker.workspace.ask(&Vec::from_iter(wider.iter().map(String::as_str)))?;
        }
        let outcome =
            report["error"]["kind"].as_str().or(report["status"].as_str()).unwrap_or("no report");
        let time = start.elapsed();
        eprintln!("  #{draw} {command}: {outcome} in {time:.1?}");
        match outcome {
            "applied" => {
                let mut checks = report["checks"].as_array().into_iter().flatten();
                let compile =
                    checks.find(|it| it["name"] == "compile").and_then(|it| it["ms"].as_u64());
                tally.times.push(time.saturating_sub(Duration::from_millis(compile.unwrap_or(0))));
                tally.applied.push((command, report["diff"].as_str().unwrap_or_default().into()));
            }
            "in-use" => {}
            _ => eprint!("{}", tool::describe(&report)),
        }
        let mut checks = report["checks"].as_array().into_iter().flatten();
        let doubt = checks.find(|it| it["name"] == "behaviour" && it["result"] == "partial");
        doubt.iter().for_each(|it| eprintln!("partial: {}", it["detail"]));
        *tally.outcomes.entry(category).or_default().entry(outcome.into()).or_default() += 1;
    }
    Ok(tally)
}
