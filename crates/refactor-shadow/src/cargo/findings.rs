//! Collects the results of a check's cargo runs into a verdict.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::path::{Path, PathBuf};

use refactor_text::TextRange;

use crate::{CompilerDiagnostic, Condition, Unreached, Verdict};

/// The results of one check's runs so far. Paths are real unless noted.
#[derive(Default)]
pub struct Findings {
    diagnostics: Vec<CompilerDiagnostic>,
    seen: HashSet<Identity>,
    pub commands: Vec<String>,
    /// Files that rustc has checked.
    pub reached: BTreeSet<PathBuf>,
    /// The job's conditions that held where their file was checked.
    pub met: BTreeSet<Condition>,
    pub unbuilt: BTreeSet<PathBuf>,
    pub gaps: BTreeSet<String>,
    /// Why a file was not checked in some run.
    pub unchecked_reasons: BTreeMap<PathBuf, String>,
    /// Errors and build scripts that may name a file which the copy lacks, each with the folder in
    /// the copy that its paths are relative to.
    pub error_texts: Vec<(PathBuf, String)>,
}

/// A diagnostic without its rendering, which varies between targets, but with the macro call that
/// it came from.
type Identity =
    (bool, Option<PathBuf>, Option<TextRange>, Option<String>, String, Option<(String, u32)>);

impl Findings {
    pub fn add(&mut self, diagnostic: CompilerDiagnostic, call: Option<(String, u32)>) {
        let CompilerDiagnostic { is_error, path, range, code, message, .. } = diagnostic.clone();
        if self.seen.insert((is_error, path, range, code, message, call)) {
            self.diagnostics.push(diagnostic);
        }
    }

    /// Runs `work`, and takes out the messages of cargo's own failures that it has added.
    pub fn without_failures<E>(
        &mut self,
        work: impl FnOnce(&mut Self) -> Result<(), E>,
    ) -> Result<Vec<String>, E> {
        let earlier = self.diagnostics.len();
        work(self)?;
        let is_failure = |it: &mut CompilerDiagnostic| it.is_error && it.range.is_none();
        Ok(self.diagnostics.extract_if(earlier.., is_failure).map(|it| it.message).collect())
    }

    /// Only the first reason for a file is kept.
    pub fn mark_unchecked(&mut self, file: &Path, reason: String) {
        self.unchecked_reasons.entry(file.to_owned()).or_insert(reason);
    }

    /// `required` are the files that had to be checked.
    pub fn into_verdict(mut self, required: BTreeSet<&PathBuf>) -> Verdict {
        self.diagnostics.sort_by_cached_key(|found| {
            (found.path.clone(), found.range.map(TextRange::start), found.message.clone())
        });
        let unreached = required.into_iter().filter(|&path| !self.reached.contains(path)).map(|path| {
            let reason = self.unchecked_reasons.remove(path).unwrap_or_else(|| {
                "no target that was built includes it: no module declares it, or a `cfg` leaves it out".to_owned()
            });
            Unreached { path: path.clone(), reason }
        });
        Verdict {
            unreached: unreached.collect(),
            unbuilt: self.unbuilt.into_iter().collect(),
            gaps: self.gaps.into_iter().collect(),
            diagnostics: self.diagnostics,
            commands: self.commands,
        }
    }
}
