//! Telling the errors that a plan brings from those that were there before.

use std::collections::{HashMap, HashSet};
use std::path::Path;

use refactor_syntax::Language;
use refactor_text::{is_word_char, whole_words};

use crate::api::report::{Severity, Site, WarningKind};
use crate::api::request::Risk;
use crate::api::{Result, count};
use crate::semantics::{Finding, Outcome, Task};
use crate::workspace::Plan;

const UNRESOLVED_IMPORT: &str = "E0432";
/// ty's name for a type that it gave up on. An error about one comes and goes from run to run.
const UNSETTLED_TYPE: &str = "Divergent";
/// One mistake can bring hundreds of errors. The message gives their number.
const MOST_SHOWN: usize = 50;

pub(crate) fn errors(findings: Vec<Finding>) -> Vec<Finding> {
    findings.into_iter().filter(|finding| finding.severity == Severity::Error).collect()
}

/// Splits the errors `after` a plan into new ones and old ones. Each old error excuses one at most.
/// One that can be called neither joins the old ones as a warning.
pub(crate) fn split(
    plan: &Plan,
    before: Vec<Finding>,
    after: Vec<Finding>,
) -> (Vec<Finding>, Vec<Finding>) {
    let (relocations, is_renaming) = (plan.relocations(), plan.is_renaming());
    let modules = modules_of_moves(plan);
    // A message may spell a name that the plan changes; only a rename or a file's move excuses that.
    let says_the_same = |was: &Finding, now: &Finding| {
        headline(was) == headline(now)
            || is_renaming && was.code.is_some()
            || !modules.is_empty() && words(was, &modules).eq(words(now, &modules))
    };
    let mut known = HashMap::<_, Vec<_>>::new();
    for was in &before {
        known.entry((path_of(was), was.code.clone())).or_default().push(was);
    }
    let mut unused = known.clone();
    let mut excuse = |path, now: &Finding, is_old: &dyn Fn(&Finding) -> bool| {
        let Some(own) = unused.get_mut(&(path, now.code.clone())) else { return false };
        own.iter().position(|it| is_old(it)).map(|index| own.remove(index)).is_some()
    };
    let (mut is_old, mut new, mut old) = (Vec::new(), Vec::new(), Vec::new());
    for now in &after {
        let mut homes =
            relocations.iter().filter(|it| Some(it.1) == path_of(now)).map(|it| Some(it.0));
        let is_copy = |home| {
            let alike = known.get(&(home, now.code.clone()));
            alike.is_some_and(|it| it.iter().any(|was| is_copy_of_import(plan, was, now)))
        };
        let change = path_of(now).and_then(|it| plan.change_to(it));
        let origin = change.map_or(path_of(now), |it| it.before.as_ref().map(|it| &*it.path));
        is_old.push(
            homes.clone().any(is_copy)
                || homes.any(|home| excuse(home, now, &|was| reads_the_same(was, now)))
                || excuse(origin, now, &|was| {
                    is_in_place(plan, was, now) && says_the_same(was, now)
                }),
        );
    }
    for (now, is_old) in after.iter().zip(is_old) {
        // An edit cannot be told from a removal and an insertion, so a line that moves is known by its text.
        let is_old = is_old
            || now.source.is_some() && excuse(path_of(now), now, &|was| reads_the_same(was, now));
        let is_as_unsettled = |was: &Finding| is_unsettled(was) && path_of(was) == path_of(now);
        if !is_old
            && is_unsettled(now)
            && path_of(now).is_some_and(|it| plan.change_to(it).is_none())
            && before.iter().any(is_as_unsettled)
        {
            old.push(Finding { severity: Severity::Warning, ..now.clone() });
            continue;
        }
        if is_old { &mut old } else { &mut new }.push(now.clone());
    }
    (new, old)
}

fn is_unsettled(finding: &Finding) -> bool {
    finding.source.as_ref().is_some_and(|it| it.language == Some(Language::Python))
        && whole_words(&finding.message, UNSETTLED_TYPE).next().is_some()
}

fn path_of(finding: &Finding) -> Option<&Path> {
    finding.source.as_ref().map(|it| &*it.path)
}

fn spanned(finding: &Finding) -> Option<&str> {
    finding.source.as_ref()?.text.get(std::ops::Range::<usize>::from(finding.range))
}

fn reads_the_same(was: &Finding, now: &Finding) -> bool {
    (&was.code, &was.message) == (&now.code, &now.message) && was.site().text == now.site().text
}

/// Moved text takes its imports along, those of a dependency that is not installed too.
fn is_copy_of_import(plan: &Plan, was: &Finding, now: &Finding) -> bool {
    let Some(text) = spanned(now) else { return false };
    if now.code.as_deref() == Some(UNRESOLVED_IMPORT) {
        let name = text.rsplit("::").next().unwrap_or(text);
        return whole_words(&was.site().text, name).next().is_some();
    }
    let span = path_of(now).and_then(|it| plan.change_to(it)?.origins.at(now.range.start()));
    span.is_some_and(|it| it.relation().is_none())
        && was.message == now.message
        && spanned(was) == Some(text)
}

/// The words in the paths of the files that move, by which a message names a module.
fn modules_of_moves(plan: &Plan) -> HashSet<&str> {
    let moved = plan.changes.iter().filter(|it| it.moves_the_file()).flat_map(|it| it.sources());
    moved.flat_map(|it| it.name.split(|it| !is_word_char(it))).collect()
}

/// Without the notes that may follow, such as a list of overloads.
fn headline(finding: &Finding) -> &str {
    finding.message.split("\n\n").next().unwrap_or_default()
}

fn words<'a>(finding: &'a Finding, but: &'a HashSet<&str>) -> impl Iterator<Item = &'a str> {
    finding.message.split(|it| !is_word_char(it)).filter(|it| !it.is_empty() && !but.contains(it))
}

fn is_in_place(plan: &Plan, was: &Finding, now: &Finding) -> bool {
    let (Some(old), Some(new)) = (&was.source, &now.source) else {
        return was.source.is_none() && now.source.is_none() && was.message == now.message;
    };
    let change = plan.change_from(&old.path);
    let path =
        change.map_or(Some(&old.path), |change| change.after.as_ref().map(|after| &after.path));
    let range = change.map_or(was.range, |change| change.edits.map_range(was.range));
    let start = change.map_or(was.range.start(), |change| change.edits.map(was.range.start()));
    path == Some(&new.path)
        && was.code == now.code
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
    let Some(first) = new.first() else {
        let unsettled = old.iter().find(|it| it.severity != Severity::Error).map(Finding::site);
        let doubt = |it: Site| format!("{judge} gave up on a type at {}:{}", it.path, it.line);
        return Ok(unsettled.map(doubt).map_or(Outcome::Passed, Outcome::partial));
    };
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
