//! The warnings that a plan brings. They refuse nothing, but often show a change of behaviour, such
//! as a future that nobody awaits any more.

use std::collections::HashSet;

use refactor_text::{TextRange, is_word_char};

use super::diagnostics;
use crate::api::count;
use crate::api::report::WarningKind;
use crate::semantics::{Finding, Task};
use crate::workspace::Plan;

const MOST_SHOWN: usize = 20;

/// Whether the plan could have caused any of `warnings`: one stands in a declaration that it edits,
/// or names such a declaration or a word of the edits. Only then is a second compilation worth its time.
pub(super) fn may_be_new(plan: &Plan, warnings: &[Finding]) -> bool {
    if warnings.is_empty() {
        return false;
    }
    let (mut names, mut edited) = (HashSet::<String>::new(), Vec::new());
    for change in &plan.changes {
        let removed: Vec<_> = change.edits.edits().iter().map(|it| it.range).collect();
        let sides = [(&change.before, &removed[..]), (&change.after, change.edits.results())];
        for (source, ranges) in sides.iter().filter_map(|(it, own)| Some((it.as_ref()?, own))) {
            let declarations = source.declarations().unwrap_or_default();
            if declarations.is_empty() {
                return true;
            }
            for &range in *ranges {
                let around = declarations.iter().filter(|it| it.range.contains_range(range));
                let innermost = around.min_by_key(|it| it.range.len());
                names.extend(innermost.map(|it| it.name.clone()));
                names.extend(words(&source.text[range]).map(str::to_owned));
                if change.after.as_ref().is_some_and(|it| std::sync::Arc::ptr_eq(it, source)) {
                    edited.push((&source.path, innermost.map_or(range, |it| it.range)));
                }
            }
        }
    }
    warnings.iter().any(|warning| {
        let Some(source) = &warning.source else { return false };
        let meets = |range: TextRange| range.intersect(warning.range).is_some();
        let spanned = source.text.get(std::ops::Range::<usize>::from(warning.range));
        let text = spanned.filter(|it| !it.is_empty()).map_or(warning.site().text, str::to_owned);
        let quoted = warning.message.split(['`', '\'', '‘', '’']).skip(1).step_by(2);
        edited.iter().any(|(path, range)| **path == source.path && meets(*range))
            || quoted.chain([&*text]).flat_map(words).any(|it| names.contains(it))
    })
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|it| !is_word_char(it)).filter(|it| !it.is_empty())
}

pub(super) fn show_new(task: &Task, plan: &Plan, before: Vec<Finding>, after: Vec<Finding>) {
    let (new, _) = diagnostics::split(plan, before, after);
    if !new.is_empty() {
        let message = format!("the compiler gives {}", count(new.len(), "new warning"));
        let sites = new.iter().take(MOST_SHOWN).map(Finding::noted_site);
        task.warn(WarningKind::NewWarnings, message, sites.collect());
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::api::report::Severity;
    use crate::tests::{Project, find, plan};
    use crate::workspace::View;

    #[test]
    fn a_warning_that_the_change_cannot_reach_costs_no_second_run() {
        let (own, other) = ("def save():\n    return 1\n", "save()\nidle = 2\n");
        let project = Project::new(&[("a.py", own), ("b.py", other)]);
        let report = project.in_task(|task| {
            let session = task.session()?;
            let plan = plan(&session, &[("a.py", "1", "3")], &[]);
            let source = session.open(&View::default(), "b.py".as_ref())?;
            let at = |text| Finding {
                source: Some(source.clone()),
                range: find(other, text).unwrap(),
                severity: Severity::Warning,
                code: None,
                message: "this is never used".into(),
            };
            assert!(may_be_new(&plan, &[at("save()")]));
            assert!(!may_be_new(&plan, &[at("idle")]));
            Ok(())
        });
        report.assert_done();
    }
}
