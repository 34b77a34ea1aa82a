//! The files that depend on a name without spelling it: a value is passed where a type of the same
//! shape is wanted, or a macro is expanded.

use std::collections::{BTreeSet, VecDeque};
use std::path::PathBuf;

use refactor_syntax::Usage;

use super::uses::Uses;
use crate::api::report::{CheckName, WarningKind};
use crate::api::request::Level;
use crate::api::{Result, text};
use crate::semantics::{Outcome, Session};
use crate::workspace::{Source, View};

const MOST_DEPENDENTS: usize = 100;
/// The files that may import those of the symbol, directly or not, if it can be used unnamed.
pub(super) fn of(session: &Session, view: &View, ledger: &Uses) -> Result<Vec<PathBuf>> {
    let (task, anchor) = (session.task, &ledger.tokens[ledger.start]);
    let Some(language) = anchor.source.language else { return Ok(Vec::new()) };
    let profile = session.require_language(&anchor.source)?.profile().clone();
    let is_served = |path: &std::path::Path| profile.language_id(path).is_some();
    let pastes = |it: &Source| language.may_paste(&it.text, &ledger.name);
    let mut reached = match language.has_macros() {
        true => super::search::sources(session, view, is_served, pastes)?,
        false => Vec::new(),
    };
    let has_a_shape = ledger.member_kind().is_some_and(|it| language.matches_by_shape(it));
    let guessed = ledger.tokens.iter().filter(|it| it.is_guessed && language.has_macros());
    reached
        .extend(ledger.ours().filter(|_| has_a_shape).chain(guessed).map(|it| it.source.clone()));
    if reached.is_empty() || task.asked_level() == Some(Level::Syntax) {
        return Ok(Vec::new());
    }
    let mut others = super::search::sources(session, view, is_served, |_| true)?;
    // Those that name the member's type are the likeliest to break, and come first.
    let owners = ledger.ours().filter_map(|it| Some(&it.declaration.as_ref()?.parent()?.name));
    let owners: BTreeSet<_> = owners.collect();
    others.sort_by_cached_key(|source| !owners.iter().any(|it| super::search::holds(source, it)));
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
        let message = text![
            format!(
                "of the files that may depend on `{}` without naming it, only the nearest {most} were checked; ",
                ledger.name
            ),
            Level::Compile,
            " checks all"
        ];
        task.warn(WarningKind::Dependents, &message, Vec::new());
        task.check(CheckName::Analyzer, || Ok(Outcome::partial(message)))?;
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
                .is_some_and(|it| super::search::holds(importer, it))
    });
    importer.path == imported.path || is_by_folder || super::search::holds(importer, stem)
}
