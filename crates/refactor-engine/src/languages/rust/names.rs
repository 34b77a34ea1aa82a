//! The names in Rust code, in the terms that the `bindings` check compares.

use std::collections::BTreeMap;
use std::sync::Arc;

use refactor_syntax::rust::{Import, Place, Role, Visibility, Word};
use refactor_syntax::{Kind, NameRole, Namespace};
use refactor_text::{TextRange, TextSize, is_word_char};

use super::uses::{Inquiry, collect};
use super::{CfgOverrides, EXTENSIONS, ModuleTree, Scopes};
use crate::api::Result;
use crate::languages::rust::{RustSession, RustSource};
use crate::semantics::{Found, Name, Support};
use crate::workspace::{Location, Needle, Source, View};

pub(super) fn names_in(
    session: &RustSession,
    view: &View,
    source: &Arc<Source>,
    ranges: &[TextRange],
) -> Result<Vec<Name>> {
    let (file, modules, mut names) = (source.rust()?, session.modules(view)?, Vec::new());
    for range in ranges {
        let range = whole_tokens(&source.text, *range);
        for word in file.words_in(range) {
            names.extend(name(&modules, source, &word)?);
        }
        for start in file.tuple_indexes_in(range) {
            let range = TextRange::at(start, TextSize::of(word_at(&source.text, start)));
            names.push(Name {
                source: source.clone(),
                range,
                role: NameRole::Member,
                support: Support::Diagnosed,
                is_qualified: false,
            });
        }
    }
    names.sort_by_key(|it| it.range.start());
    names.dedup_by_key(|it| it.range);
    Ok(names)
}

fn whole_tokens(text: &str, range: TextRange) -> TextRange {
    let (before, own, after) =
        (&text[..range.start().into()], &text[range], &text[range.end().into()..]);
    let before =
        if own.starts_with(is_word_char) { before.trim_end_matches(is_word_char) } else { before };
    let after =
        if own.ends_with(is_word_char) { after.trim_start_matches(is_word_char) } else { after };
    TextRange::new(TextSize::of(before), TextSize::of(text) - TextSize::of(after))
}

fn word_at(text: &str, offset: TextSize) -> &str {
    let rest = text.get(offset.into()..).unwrap_or_default();
    let rest = rest.strip_prefix("r#").unwrap_or(rest);
    let tick = usize::from(rest.starts_with('\''));
    &rest[..rest.len() - rest[tick..].trim_start_matches(is_word_char).len()]
}

fn name(modules: &ModuleTree, source: &Arc<Source>, word: &Word) -> Result<Option<Name>> {
    let occurrence = &word.occurrence;
    let is_qualified = !occurrence.qualifier.is_empty();
    let is_a_type = matches!(occurrence.role, Role::Prefix | Role::Path(Some(Namespace::Types)));
    let role = match &occurrence.role {
        // After `use std::str`, the server takes the type `str` for that module.
        _ if word.is_primitive() && is_a_type && !is_qualified => return Ok(None),
        Role::Lifetime | Role::Word => return Ok(None),
        Role::Declaration(kind) if kind.is_local() => NameRole::Local,
        Role::Declaration(_) => NameRole::Declaration,
        Role::Import { alias: None } | Role::Alias => NameRole::Import,
        Role::Method { .. } | Role::Field => NameRole::Member,
        Role::Shorthand { .. } => NameRole::Shorthand,
        Role::Import { .. } | Role::Prefix | Role::Path(_) | Role::Unknown => NameRole::Use,
    };
    // Without its dependency, which may be optional, an import does not resolve.
    let is_sure = || -> Result<bool> {
        Ok(occurrence.place == Place::Code
            && !modules.placements(&source.path).is_empty()
            && CfgOverrides::default()
                .holds(&modules.project, &modules.condition(&source.path, &occurrence.condition))
            && source.rust()?.use_tree_at(word.start()).is_none())
    };
    let support = match occurrence.place {
        Place::MacroBody(_) => Support::Unexpanded,
        Place::Attribute => Support::Unreliable,
        _ if occurrence.role == Role::Unknown || occurrence.in_string => Support::Unreliable,
        _ if !is_a_type && !is_qualified => Support::Diagnosed,
        _ if is_sure()? => Support::Resolved,
        _ => Support::Unreliable,
    };
    Ok(Some(Name { source: source.clone(), range: occurrence.range, role, support, is_qualified }))
}

pub(super) fn namesakes(
    session: &RustSession,
    view: &View,
    text: &str,
    provider: Option<&Name>,
) -> Result<Vec<Name>> {
    let (text, modules) = (text.trim_start_matches("r#"), session.modules(view)?);
    let words = match provider {
        Some(it) if it.role == NameRole::Local => beside_a_local(it, text)?,
        Some(it) if let Some(import) = private_import(it)? => {
            seeing_an_import(session, view, it, &import, text)?
        }
        _ => in_the_crates(session, view, &modules, provider, text)?,
    };
    let mut found = Vec::new();
    for (source, word) in &words {
        // The server names only one of the things that an import brings in, so its uses speak for it.
        let counts =
            |it: &Name| !it.provides() || it.role == NameRole::Import && provider.is_none();
        found.extend(name(&modules, source, word)?.filter(counts));
    }
    if let Some(local) = provider.filter(|it| it.role == NameRole::Local)
        && may_name_a_constant(session, view, text)?
    {
        found.push(local.clone());
    }
    Ok(found)
}

type Words = Vec<(Arc<Source>, Word)>;

fn words(
    source: &Arc<Source>,
    text: &str,
    range: TextRange,
    is_wanted: impl Fn(&Word) -> bool,
) -> Result<Words> {
    Ok(source
        .rust()?
        .words_named(text, range)
        .into_iter()
        .filter(is_wanted)
        .map(|it| (source.clone(), it))
        .collect())
}

fn beside_a_local(local: &Name, text: &str) -> Result<Words> {
    let (file, offset) = (local.source.rust()?, local.range.start());
    let kind = file.declaration_at(offset).map_or(Kind::Local, |it| it.kind);
    let may_mean_it = |it: &Word| {
        it.occurrence.argument_of.is_some()
            || it.occurrence.role.admits(kind, false, !it.occurrence.qualifier.is_empty())
    };
    words(
        &local.source,
        text,
        file.local_scope(offset, kind).unwrap_or(local.source.whole()),
        may_mean_it,
    )
}

fn private_import(name: &Name) -> Result<Option<Import>> {
    let imports =
        if name.role == NameRole::Import { name.source.rust()?.imports() } else { Vec::new() };
    Ok(imports
        .into_iter()
        .find(|it| it.leaf.contains_range(name.range) && it.visibility.is_empty()))
}

/// Its own scope sees a private import, and so do the modules in it, by a glob or a path.
fn seeing_an_import(
    session: &RustSession,
    view: &View,
    provider: &Name,
    import: &Import,
    text: &str,
) -> Result<Words> {
    let may_pass_through = |it: &Word| match it.occurrence.qualifier.last() {
        Some(parent) => ["self", "super", "crate"].contains(&parent.as_str()),
        None => !matches!(it.occurrence.role, Role::Method { .. } | Role::Field),
    };
    let mut found = words(&provider.source, text, import.scope, may_pass_through)?;
    let scopes = Scopes::new(session, view)?;
    let Some(module) =
        scopes.at(&provider.source, provider.range.start()).filter(|_| !import.is_in_block)
    else {
        return Ok(found);
    };
    let mut inner = scopes.files_within(&module.path);
    inner.remove(&provider.source.path);
    if !inner.is_empty() {
        for source in session
            .files()
            .containing(view, EXTENSIONS, Needle::Word(text))?
            .iter()
            .filter(|it| inner.contains(&it.path))
        {
            let has_glob = source.rust()?.has_glob_import();
            found.extend(words(source, text, source.whole(), |it| {
                may_pass_through(it) && (has_glob || !it.occurrence.qualifier.is_empty())
            })?);
        }
    }
    Ok(found)
}

fn in_the_crates(
    session: &RustSession,
    view: &View,
    modules: &ModuleTree,
    provider: Option<&Name>,
    text: &str,
) -> Result<Words> {
    let (mut declaration, mut homes) = (None, &[][..]);
    if let Some(Name { source, range, role: NameRole::Declaration, .. }) = provider {
        let file = source.rust()?;
        declaration = file.declaration_at(range.start());
        let is_exported = file.visibility_at(range.start()) == Visibility::Public
            || declaration
                .as_ref()
                .is_some_and(|it| it.kind == Kind::Macro || it.owning_trait().is_some());
        homes = if is_exported { &[] } else { modules.placements(&source.path) };
    }
    let may_mean_it = |word: &Word| {
        declaration.as_ref().is_none_or(|it| {
            word.occurrence.role.admits(
                it.kind,
                it.is_associated(),
                !word.occurrence.qualifier.is_empty(),
            )
        })
    };
    let mut found = Vec::new();
    for source in session.files().containing(view, EXTENSIONS, Needle::Word(text))? {
        let mut placements = modules.placements(&source.path).iter();
        if placements.any(|it| homes.is_empty() || homes.iter().any(|home| home.same_crate(it))) {
            found.extend(words(&source, text, source.whole(), may_mean_it)?);
        }
    }
    Ok(found)
}

/// Whether a variable of this name could be read as a pattern for a constant or a unit struct.
pub(super) fn may_name_a_constant(session: &RustSession, view: &View, name: &str) -> Result<bool> {
    for keyword in ["const", "static", "struct"] {
        if !session.files().containing(view, EXTENSIONS, &format!("{keyword} {name}"))?.is_empty() {
            return Ok(true);
        }
    }
    Ok(name.starts_with(char::is_uppercase))
}

/// The server is asked about code as it is. A token in a macro's body or in docs must first be
/// shown to it, which is done for all tokens of one name together.
pub(super) fn resolve(
    session: &RustSession,
    view: &View,
    tokens: &[Location],
) -> Result<Vec<Vec<Found>>> {
    let (mut hidden, mut plain) = (BTreeMap::<_, Vec<_>>::new(), Vec::new());
    for (index, token) in tokens.iter().enumerate() {
        let source = session.files().require(view, &token.path)?;
        let word = word_at(&source.text, token.offset);
        match is_plain(&source, token.offset, word)? {
            true => plain.push(index),
            false => hidden.entry(word.to_owned()).or_default().push(index),
        }
    }
    let mut answers = vec![Vec::new(); tokens.len()];
    let asked: Vec<_> = plain.iter().map(|it| tokens[*it].clone()).collect();
    plain
        .into_iter()
        .zip(session.look_up(view, &asked)?)
        .for_each(|(index, found)| answers[index] = found);
    for (name, indexes) in hidden {
        let asked: Vec<_> = indexes.iter().map(|it| &tokens[*it]).collect();
        indexes
            .iter()
            .zip(resolve_hidden(session, view, &name, &asked)?)
            .for_each(|(index, found)| answers[*index] = found);
    }
    Ok(answers)
}

fn is_plain(source: &Source, offset: TextSize, word: &str) -> Result<bool> {
    let around =
        TextRange::at(offset, TextSize::of(word) + TextSize::of("r#")).intersect(source.whole());
    let words = if source.is_rust() {
        source.rust()?.words_named(word, around.unwrap_or_default())
    } else {
        Vec::new()
    };
    Ok(word.starts_with(|it: char| it.is_ascii_digit())
        || words.first().is_some_and(|it| !matches!(it.occurrence.place, Place::MacroBody(_))))
}

pub(super) fn resolve_hidden(
    session: &RustSession,
    view: &View,
    name: &str,
    tokens: &[&Location],
) -> Result<Vec<Vec<Found>>> {
    let modules = session.modules(view)?;
    let entries = collect(session, view, &modules, name)?;
    let inquiry = Inquiry { session, view, modules: &modules, entries: &entries };
    let ids: Vec<_> = tokens.iter().map(|it| inquiry.entry_at(it)).collect();
    let Some(anchor) = ids.iter().flatten().next() else { return Ok(vec![Vec::new(); ids.len()]) };
    let wanted: Vec<_> = (0..entries.len()).map(|id| ids.contains(&Some(id))).collect();
    let evidence = inquiry.gather(&wanted, *anchor)?;
    let found = |id: &Option<usize>| {
        id.iter().flat_map(|id| evidence.targets(*id)).filter_map(|it| inquiry.found(it)).collect()
    };
    Ok(ids.iter().map(found).collect())
}
