//! The names whose users a plan could break: those of declarations that look different from outside.

use std::collections::BTreeSet;
use std::sync::Arc;

use refactor_syntax::{Declaration, Kind};
use refactor_text::TextRange;

use super::Intent;
use crate::api::Result;
use crate::semantics::{Language, Proposed, Session};
use crate::workspace::{Change, Destinations, Relation, Source, qualified};

pub(super) fn names(
    session: &Session,
    language: &dyn Language,
    proposed: Proposed,
    intent: Intent,
) -> Result<BTreeSet<String>> {
    let mut names = BTreeSet::new();
    if intent == Intent::Refactor && proposed.plan.is_renaming() {
        return Ok(names);
    }
    let destinations = Destinations::of(proposed.plan);
    for change in &proposed.plan.changes {
        if let Some(before) = change.before.as_ref().filter(|it| session.is_in(language, &it.path))
        {
            names.extend(match intent {
                Intent::Edit => after_an_edit(change, before)?,
                Intent::Refactor => after_a_refactoring(language, &destinations, change, before)?,
            });
        }
    }
    names.extend(language.related_names(session, proposed, &names)?);
    Ok(names)
}

fn after_an_edit(change: &Change, before: &Source) -> Result<Vec<String>> {
    let read = |source: &Source| outsides(source, |_| None, |_| true);
    let stays = change.after.as_deref().filter(|_| !change.moves_the_file());
    let mut names =
        differing(before, read(before)?, stays.map(read).transpose()?.unwrap_or_default())?;
    if stays.is_none() {
        let stem = before.path.file_stem().filter(|it| *it != "mod");
        let module = stem.or(before.path.parent().and_then(|it| it.file_name()));
        names.extend(module.map(|it| it.to_string_lossy().into_owned()));
    }
    Ok(names)
}

/// The `bindings` check has followed the users of what is moved, or made visible further away.
fn after_a_refactoring(
    language: &dyn Language,
    destinations: &Destinations,
    change: &Change,
    before: &Arc<Source>,
) -> Result<Vec<String>> {
    let leaves = |it: &Declaration| {
        destinations
            .by(Relation::Moved, &before.location(it.name_range.start()))
            .is_some_and(|new| new.path != before.path || !is_reshaped(change, it))
    };
    let old = outsides(before, |it| language.visibility(before, it), |it| !leaves(it))?;
    let arrives = |it: &Declaration| {
        change
            .origins
            .at(it.name_range.start())
            .is_some_and(|it| it.relation() == Some(Relation::Moved))
    };
    let read = |after: &Arc<Source>| {
        outsides(after, |it| language.visibility(after, it), |it| !arrives(it))
    };
    differing(before, old, change.after.as_ref().map(read).transpose()?.unwrap_or_default())
}

/// Whether the edits change a part of the declaration, as opposed to all of it or none.
fn is_reshaped(change: &Change, declaration: &Declaration) -> bool {
    !change.edits.edits().iter().any(|it| it.range.contains_range(declaration.range))
}

fn differing(
    before: &Source,
    old: BTreeSet<Outside>,
    new: BTreeSet<Outside>,
) -> Result<Vec<String>> {
    let lost = old.difference(&new).map(|(name, ..)| name.clone());
    // A trait's new member is missing from its impls.
    let required = new.difference(&old).filter_map(|(_, owner, _)| owner.clone());
    let mut names: Vec<_> = lost.chain(required).collect();
    // A `match` may name an enum's variants without the enum.
    let variants = before.declarations()?.into_iter().filter(|it| {
        it.kind == Kind::Variant && it.parent().is_some_and(|it| names.contains(&it.name))
    });
    names.extend(variants.map(|it| it.name).collect::<Vec<_>>());
    Ok(names)
}

/// The name that a declaration's users spell, the trait that it is part of, and the text that they
/// depend on.
type Outside = (String, Option<String>, String);

fn outsides(
    source: &Source,
    skipped: impl Fn(&Declaration) -> Option<TextRange>,
    is_wanted: impl Fn(&Declaration) -> bool,
) -> Result<BTreeSet<Outside>> {
    let outside = |it: &Declaration| {
        let hides_its_body = !matches!(
            it.kind,
            Kind::Struct | Kind::Enum | Kind::Union | Kind::Variant | Kind::Macro
        );
        let end = it.body.filter(|_| hides_its_body).map_or(it.range.end(), TextRange::start);
        let head = TextRange::new(it.range.start(), end.max(it.range.start()));
        let skipped =
            skipped(it).and_then(|it| it.intersect(head)).unwrap_or(TextRange::empty(head.start()));
        let parts = [
            TextRange::new(head.start(), skipped.start()),
            TextRange::new(skipped.end(), head.end()),
        ];
        let lines = parts.iter().flat_map(|it| source.text[*it].lines()).map(str::trim);
        let code: String = lines.filter(|line| !line.starts_with("//")).collect();
        let name = it.parent().filter(|_| it.kind == Kind::Impl).map_or(&it.name, |own| &own.name);
        let owner = it.parent().filter(|it| it.kind == Kind::Trait).map(|it| it.name.clone());
        (name.clone(), owner, format!("{} {code}", qualified(it)))
    };
    Ok(source.declarations()?.iter().filter(|it| is_wanted(it)).map(outside).collect())
}
