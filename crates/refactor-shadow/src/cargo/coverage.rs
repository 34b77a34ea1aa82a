//! Which files one run really checked.

use std::collections::{BTreeSet, HashSet};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use cargo_metadata::{Artifact, CompilerMessage, PackageId};

use super::cfgs::Cfgs;
use super::messages::Messages;
use super::{Findings, Runner, dep_info, diagnostics};
use crate::error::Result;
use crate::mirror::Mirror;
use crate::paths::is_rust;

/// One invocation of rustc on local code.
pub struct Unit<'a> {
    /// `None` if it failed.
    pub artifact: Option<&'a Artifact>,
    /// The changed files, and those with edited doc tests, that it read.
    pub files: BTreeSet<PathBuf>,
    pub dep_info: PathBuf,
    errors: Vec<&'a CompilerMessage>,
}

/// The units of a run that began at `start`. One that stopped while parsing leaves no dep-info,
/// and so is not among them.
pub fn units<'a>(
    runner: &Runner,
    mirror: &Mirror,
    messages: &'a Messages,
    start: SystemTime,
) -> Vec<Unit<'a>> {
    let dir = runner.dir();
    let sought: HashSet<_> = runner.job.changed.iter().chain(runner.job.doc_tests).collect();
    // Resolving every input of a large build is slow, so only those with a fitting name are resolved.
    let links = mirror.links.iter().map(|(link, _)| link);
    let names: HashSet<_> =
        sought.iter().copied().chain(links).filter_map(|path| path.file_name()).collect();
    let sought_among = |inputs: &[PathBuf]| -> BTreeSet<PathBuf> {
        let resolve = |input: &PathBuf| {
            runner.path_map.resolve(&dir.join(input)).filter(|real| sought.contains(real))
        };
        inputs
            .iter()
            .filter(|input| input.file_name().is_some_and(|name| names.contains(name)))
            .filter_map(resolve)
            .collect()
    };

    let (mut units, mut succeeded) = (Vec::new(), HashSet::new());
    for artifact in &messages.artifacts {
        let found = artifact
            .filenames
            .iter()
            .find_map(|file| dep_info::of_artifact(file.as_ref(), &artifact.target.name));
        let Some(dep_info) = found else { continue };
        succeeded.insert(dep_info.clone());
        if runner.path_map.real(artifact.manifest_path.as_ref()).is_some() {
            let files = sought_among(&dep_info::read(&dep_info));
            units.push(Unit { artifact: Some(artifact), files, dep_info, errors: Vec::new() });
        }
    }
    let errors: Vec<_> =
        messages.diagnostics.iter().filter(|found| diagnostics::is_error(&found.message)).collect();
    if !errors.is_empty() {
        for dep_info in dep_info::written_since(start, &runner.check_target()) {
            if !succeeded.contains(&dep_info) {
                let inputs = dep_info::read(&dep_info);
                let first = inputs.first().and_then(|first| dir.join(first).canonicalize().ok());
                let own = errors
                    .iter()
                    .filter(|error| error.target.src_path.canonicalize().ok() == first);
                units.push(Unit {
                    artifact: None,
                    files: sought_among(&inputs),
                    dep_info,
                    errors: own.copied().collect(),
                });
            }
        }
    }
    units
}

/// Records each changed file of `units` as checked, or why it was not.
pub fn record(
    runner: &Runner,
    units: &[Unit],
    messages: &Messages,
    findings: &mut Findings,
) -> Result<()> {
    let mut cfgs = Cfgs::new(runner, messages);
    for unit in units {
        for file in unit.files.iter().filter(|file| is_rust(file)) {
            let mut unchecked_reason = unit.stopped_by(file, runner);
            let mut met = Vec::new();
            for condition in runner.job.conditions.iter().filter(|it| it.path == *file) {
                if !condition.covers_file && findings.met.contains(condition) {
                    continue;
                }
                if cfgs.may_hold(unit, &condition.cfg)? {
                    met.push(condition.clone());
                } else if condition.covers_file {
                    let cfg = &condition.cfg;
                    unchecked_reason
                        .get_or_insert(format!("its `#![cfg({cfg})]` is off in this build"));
                }
            }
            if let Some(reason) = unchecked_reason {
                findings.mark_unchecked(file, reason);
            } else {
                findings.reached.insert(file.clone());
                findings.met.extend(met);
            }
        }
    }
    Ok(())
}

impl Unit<'_> {
    pub fn package(&self) -> Option<&PackageId> {
        self.artifact.map(|it| &it.package_id).or(self.errors.first().map(|it| &it.package_id))
    }

    /// Why rustc did not get to type and borrow checking for `file`. It goes on after most errors.
    fn stopped_by(&self, file: &Path, runner: &Runner) -> Option<String> {
        if self.artifact.is_some() {
            return None;
        }
        let Some(last) = self.errors.last() else {
            return Some("rustc crashed before it had checked it".into());
        };
        let code =
            |error: &CompilerMessage| error.message.code.as_ref().map(|code| code.code.clone());
        // A cycle or an overflow ends the compilation, unless more errors follow.
        let fatal = matches!(code(last).as_deref(), Some("E0391" | "E0275")).then_some(last);
        let skips_the_file = |error: &&&CompilerMessage| {
            let text = &error.message.message;
            let is_here = |name| {
                runner.path_map.resolve(&runner.dir().join(name)).is_some_and(|real| real == file)
            };
            let is_syntax = code(error).is_none()
                && (text.starts_with("expected ") || text.starts_with("unexpected "));
            (is_syntax && error.message.spans.iter().any(|span| is_here(&span.file_name)))
                || ["`std`", "`core`"]
                    .iter()
                    .any(|name| text.strip_prefix("can't find crate for ") == Some(name))
        };
        let error = fatal.or_else(|| self.errors.iter().find(skips_the_file))?;
        Some(format!(
            "rustc stopped before type checking, at: {}",
            runner.with_real_paths(&error.message.message)
        ))
    }
}
