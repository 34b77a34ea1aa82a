//! Telling the errors that a plan brings from those that were there before.

use crate::api::report::{Severity, WarningKind};
use crate::api::request::Risk;
use crate::api::{Result, count};
use crate::semantics::{Finding, Outcome, Task};
use crate::workspace::Plan;

const UNRESOLVED_IMPORT: &str = "E0432";
/// One mistake can bring hundreds of errors. The message gives their number.
const MOST_SHOWN: usize = 50;

pub(crate) fn errors(findings: Vec<Finding>) -> Vec<Finding> {
    findings.into_iter().filter(|finding| finding.severity == Severity::Error).collect()
}

/// Splits the errors `after` a plan into new ones and old ones. Each old error excuses one at most.
pub(crate) fn split(
    plan: &Plan,
    mut before: Vec<Finding>,
    after: Vec<Finding>,
) -> (Vec<Finding>, Vec<Finding>) {
    let (relocations, is_renaming) = (plan.relocations(), plan.is_renaming());
    let has_moved = |was: &Finding, now: &Finding| {
        let files = was.source.as_ref().zip(now.source.as_ref());
        files.is_some_and(|(old, new)| relocations.contains(&(&*old.path, &*new.path)))
    };
    let imports: Vec<_> =
        before.iter().filter(|it| it.code.as_deref() == Some(UNRESOLVED_IMPORT)).cloned().collect();
    let mut excuse = |is_old: &dyn Fn(&Finding) -> bool| {
        before.iter().position(is_old).map(|index| before.swap_remove(index)).is_some()
    };
    let (mut old, unplaced): (Vec<_>, Vec<_>) = after.into_iter().partition(|now| {
        imports.iter().any(|was| has_moved(was, now) && is_copy_of_import(was, now))
            || excuse(&|was| {
                has_moved(was, now) && reads_the_same(was, now)
                    || is_in_place(plan, is_renaming, was, now)
            })
    });
    let (moved, new): (Vec<_>, Vec<_>) =
        unplaced.into_iter().partition(|now| excuse(&|was| has_moved_in_its_file(was, now)));
    old.extend(moved);
    (new, old)
}

/// An edit cannot be told from a removal and an insertion, so a line that moves is known by its text.
fn has_moved_in_its_file(was: &Finding, now: &Finding) -> bool {
    let (Some(old), Some(new)) = (&was.source, &now.source) else { return false };
    old.path == new.path && reads_the_same(was, now)
}

fn reads_the_same(was: &Finding, now: &Finding) -> bool {
    (&was.code, &was.message) == (&now.code, &now.message) && was.site().text == now.site().text
}

/// Moved text takes its imports along, those of a dependency that the server has not loaded too.
fn is_copy_of_import(was: &Finding, now: &Finding) -> bool {
    let Some(new) = &now.source else { return false };
    let name = new
        .text
        .get(std::ops::Range::<usize>::from(now.range))
        .and_then(|it| it.rsplit("::").next());
    was.code == now.code
        && name.is_some_and(|it| refactor_text::whole_words(&was.site().text, it).next().is_some())
}

fn is_in_place(plan: &Plan, is_renaming: bool, was: &Finding, now: &Finding) -> bool {
    let (Some(old), Some(new)) = (&was.source, &now.source) else {
        return was.source.is_none() && now.source.is_none() && was.message == now.message;
    };
    let change = plan.change_from(&old.path);
    let path =
        change.map_or(Some(&old.path), |change| change.after.as_ref().map(|after| &after.path));
    let range = change.map_or(was.range, |change| change.edits.map_range(was.range));
    let start = change.map_or(was.range.start(), |change| change.edits.map(was.range.start()));
    // A message may spell a name that the plan changes; only a rename is excused for that.
    let says_the_same = was.message == now.message || is_renaming && was.code.is_some();
    path == Some(&new.path)
        && was.code == now.code
        && says_the_same
        && (start == now.range.start()
            || range.contains_inclusive(now.range.start()) && range != was.range)
}

/// Refuses new errors, and mentions old ones. `judge` says who found them.
pub(crate) fn judge(
    task: &Task,
    risk: Risk,
    judge: &str,
    (new, old): (Vec<Finding>, Vec<Finding>),
) -> Result<Outcome> {
    if !old.is_empty() {
        let message = format!(
            "{judge} reports {} that {} there before",
            count(old.len(), "error"),
            if old.len() == 1 { "was" } else { "were" }
        );
        task.warn(
            WarningKind::OldErrors,
            message,
            old.iter().take(MOST_SHOWN).map(Finding::noted_site).collect(),
        );
    }
    let Some(first) = new.first() else { return Ok(Outcome::Passed) };
    let place = first
        .source
        .as_ref()
        .map(|source| format!(" at {}", source.place(first.range.start())))
        .unwrap_or_default();
    let message = format!(
        "{judge} reports {} after the change, the first{place}",
        count(new.len(), "new error")
    );
    task.risk(
        risk,
        message,
        "correct the change (places are in the proposed text)",
        new.iter().take(MOST_SHOWN).map(Finding::noted_site).collect(),
    )
}

#[cfg(test)]
mod tests;
