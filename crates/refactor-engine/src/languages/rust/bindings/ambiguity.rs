//! Two traits, or two glob imports, that offer one name. The compiler refuses to choose, but the
//! server picks one without a word, or just has no answer.
//!
//! So each use at risk is asked about under the other name, in the files as they were: if that
//! resolves too, both would be on offer there.

use std::collections::BTreeMap;

use refactor_syntax::Kind;
use refactor_syntax::rust::Role;
use refactor_text::{Edit, TextRange, whole_words};

use super::Afterwards;
use crate::api::Result;
use crate::languages::rust::uses::{Entry, Inquiry, Target, collect};
use crate::semantics::{Clash, Problem};
use crate::workspace::{Draft, View};

pub(super) fn find(afterwards: &Afterwards, before: &View) -> Result<Option<Clash>> {
    let former = &afterwards.symbol.ledger.name;
    let at_risk = uses_at_risk(afterwards)?;
    if at_risk.is_empty() {
        return Ok(None);
    }
    let (session, name) = (afterwards.inquiry.session, &afterwards.symbol.name);
    let (mut draft, mut places) = (Draft::default(), Vec::new());
    for (id, entry) in at_risk {
        let (source, offset) = afterwards.plan.origin(&entry.source, entry.range.start());
        let (old, new) = match afterwards.ours.contains(&id) {
            true => (former, &entry.source.text[entry.range]),
            false => (name, former.as_str()),
        };
        let rest = &source.text[offset.into()..];
        let Some(word) = whole_words(rest, old).next() else { continue };
        draft.edit(&source, Edit::replace(TextRange::at(offset, word.end()), new));
        places.push((id, source.location(offset)));
    }
    let swap = draft.finish(session.files(), before, String::new())?;
    let view = swap.applied_to(before);
    let modules = session.modules(&view)?;
    let mut entries =
        [collect(session, &view, &modules, former)?, collect(session, &view, &modules, name)?]
            .concat();
    entries.sort_by_cached_key(Entry::location);
    let inquiry = Inquiry { session, view: &view, modules: &modules, entries: &entries };
    let swapped: BTreeMap<_, _> = places
        .iter()
        .filter_map(|(id, location)| Some((inquiry.entry_at(&swap.map(location)?)?, *id)))
        .collect();
    let Some(&first) = swapped.keys().next() else { return Ok(None) };
    let wanted: Vec<_> = (0..entries.len()).map(|id| swapped.contains_key(&id)).collect();
    let evidence = inquiry.gather(&wanted, first)?;
    // The same target, among the entries afterwards.
    let translated = |target: &Target| {
        let Target::Entry(id) = target else { return Some(target.clone()) };
        let (source, offset) = swap.origin(&entries[*id].source, entries[*id].range.start());
        let location = afterwards.plan.map(&source.location(offset))?;
        afterwards.inquiry.entry_at(&location).map(Target::Entry)
    };
    for (&was, &id) in &swapped {
        for target in evidence.targets(was).filter_map(translated) {
            let rival = match (afterwards.ours.contains(&id), afterwards.is_ours(&target)) {
                (true, false) => Some(target),
                (false, true) => afterwards.evidence.targets(id).next().cloned(),
                _ => None,
            };
            if let Some(rival) = rival.filter(|rival| ranks_equally(afterwards, rival)) {
                return Ok(Some(afterwards.clash(id, Problem::Ambiguous, &rival)));
            }
        }
    }
    Ok(None)
}

/// None if nothing else has the name, here or in a dependency: that saves asking the server.
fn uses_at_risk<'a>(afterwards: &'a Afterwards) -> Result<Vec<(usize, &'a Entry)>> {
    let Inquiry { session, modules, .. } = afterwards.inquiry;
    let mut at_risk: Vec<_> =
        afterwards.entries().filter(|(id, entry)| is_at_risk(afterwards, *id, entry)).collect();
    let has_namesake = afterwards.entries().any(|(id, _)| !afterwards.ours.contains(&id));
    if !at_risk.is_empty()
        && !has_namesake
        && !modules.project.may_be_foreign(
            &afterwards.symbol.name,
            session.standard_library()?,
            session.task.budget,
        )?
    {
        at_risk.clear();
    }
    Ok(at_risk)
}

fn is_at_risk(afterwards: &Afterwards, id: usize, entry: &Entry) -> bool {
    let occurrence = &entry.occurrence;
    if !(afterwards.evidence.is_answered(id) || afterwards.ours.contains(&id))
        || entry.is_optional()
        || afterwards.subject.kind.is_none_or(|kind| kind.is_local() || kind == Kind::Field)
    {
        return false;
    }
    if afterwards.subject.is_associated {
        let names_the_trait =
            occurrence.qualifier.last() == afterwards.subject.owning_trait.as_ref();
        return afterwards.subject.owning_trait.is_some()
            && !names_the_trait
            && matches!(occurrence.role, Role::Method { .. } | Role::Path(_));
    }
    let Ok(file) = entry.tree() else { return false };
    let module = file.inline_modules_at(entry.offset_in_tree());
    let is_named_here = |(_, other): (usize, &Entry)| {
        let is_member = other
            .declaration
            .as_ref()
            .is_some_and(|it| it.is_associated() || matches!(it.kind, Kind::Field | Kind::Variant));
        other.shares_tree(entry)
            && other.occurrence.scope.is_some()
            && !is_member
            && file.inline_modules_at(other.offset_in_tree()) == module
    };
    matches!(occurrence.role, Role::Path(_) | Role::Prefix)
        && occurrence.qualifier.is_empty()
        && file.has_glob_import()
        && !afterwards.entries().any(is_named_here)
}

/// Whether the compiler has no rule that prefers the symbol to `rival`, or the other way round.
fn ranks_equally(afterwards: &Afterwards, rival: &Target) -> bool {
    let declaration = afterwards.declaration_of(rival);
    if afterwards.subject.is_associated {
        return declaration.is_some_and(|it| it.owning_trait().is_some());
    }
    // A glob import wins over the prelude, and loses to a local.
    let may_be_prelude = matches!(rival, Target::Outside(path, _) if path.components().any(|it| it.as_os_str() == "library"));
    !may_be_prelude && declaration.is_some_and(|it| !it.kind.is_local())
}
