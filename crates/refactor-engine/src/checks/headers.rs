//! What a file's first lines say about changing it: that it is generated, or has another encoding.

use std::collections::BTreeSet;

use super::Intent;
use crate::api::report::WarningKind;
use crate::api::request::Risk;
use crate::api::{Error, ErrorKind, Result, count};
use crate::semantics::Task;
use crate::workspace::{Change, Plan, Source};

pub(super) fn check(task: &Task, plan: &Plan, intent: Intent) -> Result<()> {
    generated(task, plan, intent)?;
    plan.changes.iter().try_for_each(|change| encoding(task, change))
}

/// A generated file may follow a change to its source, as a mock follows its interface. A change
/// that begins in one would be lost when it is generated again.
fn generated(task: &Task, plan: &Plan, intent: Intent) -> Result<()> {
    // A lock file is kept up to date, not written anew.
    let is_a_lock = |it: &Source| it.path.extension().is_some_and(|it| it == "lock");
    let is_generated =
        |it: &Change| it.before.as_ref().is_some_and(|it| it.is_generated() && !is_a_lock(it));
    let changed = plan.changes.iter().filter(|it| is_generated(it));
    let files: Vec<_> = changed.filter_map(|it| it.before.as_ref()).collect();
    let Some(first) = files.first() else { return Ok(()) };
    let sites = files.iter().map(|it| it.site(0.into())).collect();
    let mut origins: Vec<_> =
        plan.declared.iter().filter_map(|it| plan.change_to(&it.path)).collect();
    if origins.is_empty() {
        origins.extend(&plan.changes);
    }
    if intent == Intent::Refactor && origins.into_iter().all(is_generated) {
        let message = format!("the change begins in {}, which is generated", first.name);
        let hint = "change the source that it is made from, and generate it again";
        return Err(Error::new(ErrorKind::OutsideRoot, message, hint).at(sites));
    }
    let changed = count(files.len(), "generated file");
    let message = format!("the change reaches {changed}; generating again will overwrite it");
    task.warn(WarningKind::Generated, message, sites);
    Ok(())
}

/// Text is written as UTF-8, so in such a file only ASCII means what was typed.
fn encoding(task: &Task, change: &Change) -> Result<()> {
    let Some(after) = change.after.as_ref().filter(|it| it.is_utf8()) else { return Ok(()) };
    let Some(declared) = after.other_encoding() else { return Ok(()) };
    let before = change.before.as_deref().filter(|it| it.other_encoding().is_some());
    let known: BTreeSet<_> = before.into_iter().flat_map(non_ascii).map(|(_, c)| c).collect();
    let Some((at, new)) = non_ascii(after).find(|(_, c)| !known.contains(c)) else { return Ok(()) };
    let message = format!(
        "{} declares the encoding {declared}, but `{new}` would be written as UTF-8",
        after.name
    );
    let advice = "write it as an escape, or declare UTF-8";
    task.risk(Risk::Syntax, message, advice, vec![after.site(refactor_text::size_of(at))]).map(drop)
}

fn non_ascii(source: &Source) -> impl Iterator<Item = (usize, char)> {
    source.text.char_indices().filter(|(_, c)| !c.is_ascii())
}
