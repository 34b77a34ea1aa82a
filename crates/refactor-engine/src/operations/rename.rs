//! `rename`, in every language.
//!
//! ```text
//! let x = 1; Point { x }    ->    let y = 1; Point { x: y }
//! ```

use std::collections::BTreeMap;

use refactor_syntax::Kind;
use refactor_text::{Edit, TextRange, TextSize};

use super::mentions::{self, Mention};
use crate::api::report::{CheckName, WarningKind};
use crate::api::request::{Decisions, Rename, Risk};
use crate::api::{ErrorKind, Result, count};
use crate::semantics::{
    Aliases, Candidate, Exposure, Respelling, Session, Symbol, locate, locate_in_language,
};
use crate::workspace::{Draft, Origin, Plan, Relation, Span, View};

pub(crate) fn plan(session: &Session, view: &View, request: &Rename) -> Result<Plan> {
    for language in session.languages() {
        if let Some(plan) = language.plan_manifest_rename(session, view, request)? {
            return Ok(plan);
        }
    }
    let planned = plan_symbol(session, view, request);
    let is_a_module =
        |it: &Candidate| it.declaration.as_ref().is_none_or(|it| it.kind == Kind::Module);
    let may_be_a_module = planned.as_ref().is_err_and(|error| match error.kind {
        ErrorKind::Unsupported => {
            locate(session, view, &request.symbol).is_ok_and(|it| it.iter().all(is_a_module))
        }
        kind => kind == ErrorKind::NotFound,
    });
    if may_be_a_module {
        for language in session.languages() {
            if let Some(plan) = language.plan_module_rename(session, view, request)? {
                return Ok(plan);
            }
        }
    }
    planned
}

fn plan_symbol(session: &Session, view: &View, request: &Rename) -> Result<Plan> {
    let (language, found) = locate_in_language(session, view, &request.symbol)?;
    let new_name = language.identifier(&request.new_name)?;
    let mut symbol = language.symbol(session, view, &request.symbol, found, Aliases::Ignore)?;
    let new_name = &symbol.complete_name(&request.new_name, new_name)?;
    let extras = Extras { mentions: request.mentions, keep_exports: request.keep_exports };
    plan_with(session, view, &mut *symbol, new_name, &request.decisions, extras)
}

/// What a rename does besides changing the code.
#[derive(Clone, Copy, Default)]
struct Extras {
    mentions: bool,
    keep_exports: bool,
}

pub(crate) fn plan_for(
    session: &Session,
    view: &View,
    symbol: &mut dyn Symbol,
    new_name: &str,
    decisions: &Decisions,
) -> Result<Plan> {
    plan_with(session, view, symbol, new_name, decisions, Extras::default())
}

fn plan_with(
    session: &Session,
    view: &View,
    symbol: &mut dyn Symbol,
    new_name: &str,
    decisions: &Decisions,
    extras: Extras,
) -> Result<Plan> {
    let (task, old_name) = (session.task, symbol.ledger().name.clone());
    let summary = format!("rename `{old_name}` to `{new_name}`");
    if old_name == new_name {
        return Ok(Plan::new(summary, []));
    }
    symbol.prepare_rename(new_name)?;
    let mut mentions = mentions::all(session, view, symbol.ledger(), &symbol.mentions())?;
    let mut decisions = decisions.clone();
    let is_asked_for = |it: &mut Mention| {
        let picked = decisions.edit_site.extract_if(.., |id| *id == it.id()).count();
        picked > 0 || extras.mentions && it.names_the_symbol
    };
    let followed: Vec<_> = mentions.extract_if(.., is_asked_for).collect();
    task.check(CheckName::Coverage, || {
        let outcome = symbol.ledger_mut().settle(session, &decisions)?;
        allow_exposure(session, &old_name, symbol.exposure(new_name)?).map(|()| outcome)
    })?;

    let (mut draft, mut respelled) = (Draft::default(), Vec::new());
    let kept = extras.keep_exports.then(|| symbol.keep_exports(new_name)).transpose()?;
    let kept = kept.unwrap_or_default();
    kept.additions.into_iter().for_each(|(source, edit)| draft.edit(&source, edit));
    followed.iter().for_each(|it| draft.edit(&it.source, Edit::replace(it.range, new_name)));
    for (id, occurrence) in symbol.ledger().ours().filter(|it| !kept.unchanged.contains(&it.0)) {
        let Some(mut respelling) = symbol.respelling(id, new_name)? else { continue };
        respelling.after += kept.suffixes.get(&id).map_or("", String::as_str);
        draft.edit(&occurrence.source, respelling.edit());
        respelled.push((id, respelling));
    }
    let rewritten_paths = symbol.rename_files(new_name, &mut draft)?;
    let mut plan = draft.finish(session.files(), view, summary)?;
    trace(&mut plan, symbol, &respelled);
    plan.affected =
        symbol.dependents()?.into_iter().filter_map(|path| plan.path_after(&path)).collect();

    let site = |it: &Mention| it.source.site(it.range.start());
    mentions.retain(|it| !rewritten_paths.contains(&site(it)));
    let mentions: Vec<_> =
        mentions.iter().map(|it| if extras.mentions { it.site() } else { site(it) }).collect();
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
