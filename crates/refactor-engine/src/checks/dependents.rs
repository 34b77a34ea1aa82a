//! The unchanged files that a plan could break: those that name a declaration whose outside changes.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::sync::Arc;

use refactor_syntax::rust::{Cfg, Place};
use refactor_syntax::{Declaration, Kind};
use refactor_text::{TextRange, is_word_char, whole_words};

use crate::api::Result;
use crate::languages::rust::EXTENSIONS;
use crate::semantics::Session;
use crate::workspace::{Change, Extensions, Plan, Source, View};

pub(super) fn of(
    session: &Session,
    plan: &Plan,
    after: &View,
    extensions: Extensions,
) -> Result<BTreeSet<PathBuf>> {
    let mut paths: BTreeSet<_> = plan.affected.iter().cloned().collect();
    for name in names(session, plan, after, extensions)? {
        let holding = session.files().containing(after, extensions, &name)?;
        let users = holding.iter().filter(|it| whole_words(&it.text, &name).next().is_some());
        paths.extend(users.map(|it| it.path.clone()));
    }
    Ok(paths)
}

/// The conditions of the Rust code that a plan could break without changing it: the uses of those
/// declarations, and the rest of each edited function.
pub(super) fn conditions(
    session: &Session,
    plan: &Plan,
    after: &View,
) -> Result<Vec<(Arc<Source>, BTreeSet<Cfg>)>> {
    let (modules, mut places) = (session.modules(after)?, Vec::new());
    for name in names(session, plan, after, EXTENSIONS)? {
        for source in session.files().containing(after, EXTENSIONS, &name)? {
            let words = source.rust()?.occurrences(&name).into_iter();
            let uses = words.filter(|it| it.place != Place::Prose);
            places.extend(uses.map(|it| (source.clone(), it.condition)));
        }
    }
    for change in plan.changes.iter().filter(|_| !plan.knows_its_users) {
        let may_hide = |it: &&Arc<Source>| it.edition.is_some() && it.text.contains("cfg");
        let Some(source) = change.after.as_ref().filter(may_hide) else { continue };
        let (file, edited) = (source.rust()?, change.edits.results());
        let functions: Vec<_> =
            edited.iter().filter_map(|it| file.local_scope(it.start(), Kind::Local)).collect();
        let atoms = file.cfg_atoms().into_iter().map(|(range, _)| range.start());
        let beside = atoms.filter(|at| functions.iter().any(|it| it.contains(*at)));
        places.extend(beside.map(|at| (source.clone(), file.condition_at(at))));
    }
    let mut found = BTreeMap::new();
    for (source, own) in places.iter().filter(|(it, _)| !modules.placements(&it.path).is_empty()) {
        let (_, all) = found.entry(&source.path).or_insert((source.clone(), BTreeSet::new()));
        all.insert(modules.condition(&source.path, own));
    }
    Ok(found.into_values().collect())
}

pub(super) fn names(
    session: &Session,
    plan: &Plan,
    after: &View,
    extensions: Extensions,
) -> Result<BTreeSet<String>> {
    let is_covered = |source: &Source| {
        source.path.extension().is_some_and(|it| extensions.iter().any(|wanted| it == *wanted))
    };
    let mut names = BTreeSet::new();
    for change in plan.changes.iter().filter(|_| !plan.knows_its_users) {
        if let Some(before) = change.before.as_deref().filter(|it| is_covered(it)) {
            names.extend(changed_names(change, before)?);
        }
    }
    for name in names.clone() {
        let holding = session.files().containing(after, extensions, &format!("{name} as "))?;
        for source in holding.iter().filter(|it| it.edition.is_some()) {
            let imports = source.rust()?.imports().into_iter();
            let aliases =
                imports.filter(|it| it.path.last() == Some(&name)).flat_map(|it| it.alias);
            names.extend(aliases.filter(|it| it != "_"));
        }
    }
    Ok(names)
}

pub(crate) fn changed_names(change: &Change, before: &Source) -> Result<Vec<String>> {
    let stays = change.after.as_deref().filter(|after| after.path == before.path);
    let (old, new) = (outsides(before)?, stays.map(outsides).transpose()?.unwrap_or_default());
    let lost = old.difference(&new).map(|(name, ..)| name.clone());
    // A trait's new member is missing from its impls.
    let required = new.difference(&old).filter_map(|(_, owner, _)| owner.clone());
    let mut names: Vec<_> = lost.chain(required).collect();
    // A `match` may name an enum's variants without the enum.
    let variants = before.declarations()?.into_iter().filter(|it| {
        it.kind == Kind::Variant && it.parent().is_some_and(|it| names.contains(&it.name))
    });
    names.extend(variants.map(|it| it.name).collect::<Vec<_>>());
    if stays.is_none() {
        let module = before
            .path
            .file_stem()
            .filter(|it| *it != "mod")
            .or(before.path.parent().and_then(|it| it.file_name()));
        names.extend(module.map(|it| it.to_string_lossy().into_owned()));
    }
    for edit in change.edits.edits().iter().filter(|_| before.edition.is_some()) {
        let reexport = before.rust()?.import_at(edit.range.start()).filter(|it| it.is_reexport);
        let reexports = before.text[edit.range].contains("pub use").then_some(edit.range);
        let text = reexport
            .map(|it| it.range.cover(edit.range))
            .or(reexports)
            .map_or("", |range| &before.text[range]);
        let words = text
            .split(|c| !is_word_char(c))
            .filter(|it| !["", "pub", "use", "crate", "self", "as"].contains(it));
        names.extend(words.map(str::to_owned));
    }
    Ok(names)
}

/// For each declaration: the name that its users spell, the trait that it is part of, and the text
/// that they depend on.
fn outsides(source: &Source) -> Result<BTreeSet<(String, Option<String>, String)>> {
    let outside = |it: &Declaration| {
        let hides_its_body = !matches!(
            it.kind,
            Kind::Struct | Kind::Enum | Kind::Union | Kind::Variant | Kind::Macro
        );
        let end = it.body.filter(|_| hides_its_body).map_or(it.range.end(), TextRange::start);
        let text = &source.text[TextRange::new(it.range.start(), end.max(it.range.start()))];
        let code: String =
            text.lines().map(str::trim).filter(|line| !line.starts_with("//")).collect();
        let name = it.parent().filter(|_| it.kind == Kind::Impl).map_or(&it.name, |own| &own.name);
        let owner = it.parent().filter(|it| it.kind == Kind::Trait).map(|it| it.name.clone());
        (name.clone(), owner, format!("{} {code}", crate::semantics::qualified(it)))
    };
    Ok(source.declarations()?.iter().map(outside).collect())
}
