//! Records the targets and doc tests that a failed run left unchecked.

use std::collections::BTreeSet;
use std::path::PathBuf;

use cargo_metadata::{CompilerMessage, Target};

use super::coverage::Unit;
use super::messages::Messages;
use super::workspace::Member;
use super::{Findings, Runner};

/// `members` are those whose every target was asked for, and `built` the targets that rustc got to.
pub fn record<'a>(
    runner: &Runner,
    members: impl Iterator<Item = &'a Member>,
    built: &BTreeSet<PathBuf>,
    (messages, units): (&Messages, &[Unit]),
    findings: &mut Findings,
) {
    let is_asked_for = |it: &Target| it.required_features.is_empty() && (it.test || !it.is_test());
    for (first, target) in members.flat_map(|member| &member.targets) {
        if is_asked_for(target) && !built.contains(target.src_path.as_std_path()) {
            findings.unbuilt.insert(first.clone());
        }
    }
    if messages.diagnostics.iter().any(is_a_broken_glob) {
        findings
            .gaps
            .insert("after an unresolved `use ..::*`, rustc reports no unknown name".into());
    }
    for file in runner.job.doc_tests {
        let readers = || units.iter().filter(|unit| unit.files.contains(file));
        let is_library = |unit: &Unit| unit.artifact.is_some_and(|it| !it.profile.test);
        if !readers().any(is_library) && readers().any(|unit| unit.artifact.is_none()) {
            findings
                .gaps
                .insert(format!("the doc tests of {} were not compiled", runner.shown(file)));
        }
    }
}

fn is_a_broken_glob(found: &CompilerMessage) -> bool {
    let mut lines = found.message.spans.iter().flat_map(|span| &span.text);
    found.message.code.as_ref().is_some_and(|it| matches!(&*it.code, "E0432" | "E0433"))
        && lines.any(|line| line.text.contains("::*"))
}
