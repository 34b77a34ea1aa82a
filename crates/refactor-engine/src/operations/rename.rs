//! `rename`, in every language.
//!
//! ```text
//! let x = 1; Point { x }    ->    let y = 1; Point { x: y }
//! ```

use std::collections::BTreeMap;

use refactor_text::{TextRange, TextSize};

use crate::api::report::{CheckName, WarningKind};
use crate::api::request::{Decisions, Rename, Risk};
use crate::api::{Result, count};
use crate::semantics::{Aliases, Exposure, Respelling, Session, Symbol, locate_in_language};
use crate::workspace::{Draft, Origin, Plan, Relation, Span, View};

pub(crate) fn plan(session: &Session, view: &View, request: &Rename) -> Result<Plan> {
    let (language, found) = locate_in_language(session, view, &request.symbol)?;
    let new_name = language.identifier(&request.new_name)?;
    let mut symbol = language.symbol(session, view, &request.symbol, found, Aliases::Ignore)?;
    plan_for(session, view, &mut *symbol, new_name, &request.decisions)
}

pub(crate) fn plan_for(
    session: &Session,
    view: &View,
    symbol: &mut dyn Symbol,
    new_name: &str,
    decisions: &Decisions,
) -> Result<Plan> {
    let (task, old_name) = (session.task, symbol.ledger().name.clone());
    let summary = format!("rename `{old_name}` to `{new_name}`");
    if old_name == new_name {
        return Ok(Plan::new(summary, []));
    }
    symbol.prepare_rename(new_name)?;
    task.check(CheckName::Coverage, || {
        let outcome = symbol.ledger_mut().settle(session, decisions)?;
        allow_exposure(session, &old_name, symbol.exposure(new_name)?).map(|()| outcome)
    })?;

    let (mut draft, mut respelled) = (Draft::default(), Vec::new());
    for (id, occurrence) in symbol.ledger().ours() {
        let Some(respelling) = symbol.respelling(id, new_name)? else { continue };
        draft.edit(&occurrence.source, respelling.edit());
        respelled.push((id, respelling));
    }
    let rewritten_paths = symbol.rename_files(new_name, &mut draft)?;
    let mut plan = draft.finish(session.files(), view, summary)?;
    trace(&mut plan, symbol, &respelled);
    plan.affected =
        symbol.dependents()?.into_iter().filter_map(|path| plan.path_after(&path)).collect();

    let mut mentions = symbol.mentions();
    mentions.retain(|it| !rewritten_paths.contains(it));
    if !mentions.is_empty() {
        let message = format!(
            "{} of `{old_name}` in comments, strings or docs left unchanged",
            count(mentions.len(), "mention")
        );
        task.warn(WarningKind::Mention, message, mentions);
    }
    Ok(plan)
}

/// Records which token each new name stands for.
fn trace(plan: &mut Plan, symbol: &dyn Symbol, respelled: &[(usize, Respelling)]) {
    let mut by_file = BTreeMap::<_, Vec<_>>::new();
    for (id, respelling) in respelled {
        let occurrence = &symbol.ledger().occurrences[*id];
        by_file.entry(&occurrence.source.path).or_default().push((occurrence, respelling));
    }
    for change in &mut plan.changes {
        let (Some(before), Some(after)) = (&change.before, &change.after) else { continue };
        let (mut names, edits) = (Vec::new(), &change.edits);
        for (occurrence, respelling) in by_file.get(&before.path).into_iter().flatten() {
            let start = edits.map(respelling.range.start()) + TextSize::of(&respelling.before);
            let range = TextRange::at(start, TextSize::of(&respelling.name));
            names.push(Span::new(range, Relation::Renamed, occurrence.location()));
            plan.declared.extend(occurrence.declaration.is_some().then(|| after.location(start)));
        }
        let rest =
            edits.results().iter().map(|range| Span { range: *range, origin: Origin::Respelled });
        change.origins = change.origins.with(rest.collect()).with(names);
    }
}

pub(crate) fn allow_exposure(session: &Session, name: &str, exposure: Exposure) -> Result<()> {
    let Some(how) = exposure.sites.first().and_then(|it| it.note.as_ref()) else { return Ok(()) };
    let message = format!("`{name}` shows outside the program: {how}");
    session.task.risk(Risk::WireFormat, message, exposure.advice, exposure.sites).map(drop)
}
