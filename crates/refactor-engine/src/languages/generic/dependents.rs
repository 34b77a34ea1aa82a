//! The files that depend on a name without spelling it: a value is passed where a type of the same
//! shape is wanted, or a macro is expanded.

use std::collections::{BTreeSet, VecDeque};
use std::path::PathBuf;
use std::sync::Arc;

use refactor_syntax::{Role, Usage};
use refactor_text::{Edit, EditSet};

use super::ledger::Ledger;
use crate::api::Result;
use crate::api::report::{CheckName, Site};
use crate::api::request::{Level, Risk};
use crate::semantics::{Outcome, Session};
use crate::workspace::{Plan, Source, View};

const MOST_DEPENDENTS: usize = 100;
const TRAP: &str = "no value is of this type";

/// The files that may import those of the symbol, directly or not, if it can be used unnamed.
pub(super) fn of(session: &Session, view: &View, ledger: &Ledger) -> Result<Vec<PathBuf>> {
    let (task, anchor) = (session.task, &ledger.tokens[ledger.anchor]);
    let Some(language) = anchor.source.language else { return Ok(Vec::new()) };
    let profile = super::profile_of(session, &anchor.source)?;
    let is_served = |path: &std::path::Path| profile.language_id(path).is_some();
    let pastes = |it: &Source| language.may_paste(&it.text, &ledger.name);
    let mut reached = match language.has_macros() {
        true => super::sources(session, view, is_served, pastes)?,
        false => Vec::new(),
    };
    let has_a_shape = ledger.member_kind().is_some_and(|it| language.matches_by_shape(it));
    let guessed = ledger.tokens.iter().filter(|it| it.is_guessed && language.has_macros());
    reached
        .extend(ledger.ours().filter(|_| has_a_shape).chain(guessed).map(|it| it.source.clone()));
    if reached.is_empty()
        || task.call.options.verify.or(task.settings.verify) == Some(Level::Syntax)
    {
        return Ok(Vec::new());
    }
    let mut others = super::sources(session, view, is_served, |_| true)?;
    // Those that name the member's type are the likeliest to break, and come first.
    let owners = ledger.ours().filter_map(|it| Some(&it.declaration.as_ref()?.parent()?.name));
    let owners: BTreeSet<_> = owners.collect();
    others.sort_by_cached_key(|source| !owners.iter().any(|it| super::holds(source, it)));
    let named: BTreeSet<_> = ledger
        .tokens
        .iter()
        .filter(|it| it.usage != Usage::Prose)
        .map(|it| &it.source.path)
        .collect();
    let (most, mut found) = (profile.most_dependents.unwrap_or(MOST_DEPENDENTS), Vec::new());
    reached.dedup_by(|a, b| a.path == b.path);
    let mut due = VecDeque::from(reached);
    while let Some(source) = due.pop_front().filter(|_| found.len() <= most) {
        task.budget.check()?;
        let importers: Vec<_> = others.extract_if(.., |it| may_import(it, &source)).collect();
        found.extend(importers.iter().map(|it| it.path.clone()).filter(|it| !named.contains(it)));
        due.extend(importers);
    }
    if found.len() > most {
        found.truncate(most);
        let message = format!(
            "of the files that may depend on `{}` without naming it, only the nearest {most} were \
             checked; --verify compile checks all",
            ledger.name
        );
        task.warn("dependents", &message, Vec::new());
        task.check(CheckName::Analyzer, || Ok(Outcome::Partial(message)))?;
    }
    Ok(found)
}

/// An import spells the name of a file, or that of its folder.
fn may_import(importer: &Source, imported: &Source) -> bool {
    let name = imported.path.file_name().and_then(|it| it.to_str()).unwrap_or_default();
    let stem = name.strip_suffix(".d.ts").or(name.rsplit_once('.').map(|it| it.0)).unwrap_or(name);
    let folder = imported
        .path
        .parent()
        .filter(|_| imported.language.is_some_and(|it| it.stands_for_its_folder(stem)));
    let is_by_folder = folder.is_some_and(|folder| {
        importer.path.starts_with(folder)
            || folder
                .file_name()
                .and_then(|it| it.to_str())
                .is_some_and(|it| super::holds(importer, it))
    });
    importer.path == imported.path || is_by_folder || super::holds(importer, stem)
}

/// A value still fits a type when an optional property of it goes by another name, so no error would
/// show the loss. So each such property gets a neighbour with the name that it no longer shares, of
/// a type that nothing has.
pub(super) fn require_no_optional_match(
    session: &Session,
    view: &View,
    ledger: &Ledger,
    plan: &Plan,
    new: &str,
) -> Result<()> {
    let optional: Vec<_> =
        (0..ledger.tokens.len()).filter(|id| ledger.tokens[*id].role == Role::Optional).collect();
    let is_apart = |id: usize| {
        let token = &ledger.tokens[id];
        !ledger.verdicts[id].is_ours() && token.usage != Usage::Prose || token.has_halves()
    };
    if optional.is_empty()
        || ledger.member_kind().is_none()
        || !(0..ledger.tokens.len()).any(is_apart)
    {
        return Ok(());
    }
    let (files, after) = (session.files(), plan.applied_to(view));
    let mut trapped = after.clone();
    for ids in
        optional.chunk_by(|a, b| ledger.tokens[*a].source.path == ledger.tokens[*b].source.path)
    {
        let source = files.require(&after, &ledger.tokens[ids[0]].source.path)?;
        let trap = |id: &usize| {
            let lost = if ledger.verdicts[*id].is_ours() { &ledger.name } else { new };
            let at = plan.map(&ledger.tokens[*id].location())?.offset;
            Some(Edit::insert(at, source.language?.trap(lost, TRAP)))
        };
        let Ok(traps) = EditSet::new(ids.iter().filter_map(trap)) else { continue };
        trapped.set(
            source.path.clone(),
            Some(files.source(source.path.clone(), traps.apply(&source.text))),
        );
    }
    let profile = super::profile_of(session, &ledger.tokens[ledger.anchor].source)?;
    let paths: BTreeSet<_> =
        plan.affected.iter().filter(|it| profile.language_id(it).is_some()).collect();
    let sources: Vec<Arc<Source>> =
        paths.iter().map(|it| files.require(&trapped, it)).collect::<Result<_>>()?;
    session.task.check(CheckName::Bindings, || {
        let findings = super::diagnostics(session, &trapped, &profile, &sources)?.findings;
        let sprung = findings.iter().filter(|it| it.message.contains(TRAP));
        // A trap adds no line, but its text is no part of the user's.
        let sites: Vec<_> = sprung.map(|it| Site { text: String::new(), ..it.site() }).collect();
        let Some(first) = sites.first() else { return Ok(Outcome::Passed) };
        let message = format!(
            "at {}:{}, a value meets a type in which `{}` is optional, and only one of the two would be renamed",
            first.path, first.line, ledger.name
        );
        session.task.risk(Risk::Unverified, message, "first declare the value with that type", sites)
    })
}
