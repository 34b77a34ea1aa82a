//! The server copies text and declares variables with no regard for what the names then mean.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use refactor_syntax::Kind;
use refactor_syntax::rust::{Role, Word};
use refactor_text::{TextRange, TextSize};

use crate::api::{Error, ErrorKind, Result};
use crate::semantics::{Found, Session};
use crate::workspace::{Location, Plan, Source, View};

pub(super) fn is_looked_up(word: &Word) -> bool {
    matches!(word.occurrence.role, Role::Path(_) | Role::Prefix | Role::Shorthand { .. })
}

fn whole(source: &Source) -> TextRange {
    TextRange::up_to(TextSize::of(&*source.text))
}

pub(super) fn conflict(source: &Source, offset: TextSize, name: &str) -> Error {
    let message =
        format!("after the action, `{name}` at {} would mean something else", source.place(offset));
    let hint = format!("rename one of the things called `{name}` first, or write it with its path");
    Error::new(ErrorKind::Conflict, message, hint).at([source.site(offset)])
}

/// Where the plan copies `range` to, its names must mean what they do now, unless `declaring`
/// declares them. The edits do not say which token is a copy of which, so this counts the tokens of
/// each name that mean anything else.
pub(super) fn require_kept(
    session: &Session,
    view: &View,
    plan: &Plan,
    source: &Arc<Source>,
    range: TextRange,
    declaring: TextRange,
) -> Result<()> {
    let mut words = source.rust()?.words_in(range);
    words.retain(is_looked_up);
    let locations: Vec<_> = words.iter().map(|it| source.location(it.start())).collect();
    let (mut meant, mut own) = (BTreeMap::<_, Vec<_>>::new(), BTreeSet::new());
    for (word, found) in words.iter().zip(session.look_up(view, &locations)?) {
        let is_own = |it: &Found| matches!(it, Found::Inside(file, at) if file.path == source.path && declaring.contains(at.start()));
        own.extend((found.is_empty() || found.iter().any(is_own)).then_some(&word.name));
        meant.entry(&word.name).or_default().extend(found);
    }
    let result = plan.applied_to(view);
    let strays = |is_after: bool, name: &str, meant: &[Found]| -> Result<usize> {
        let mut locations = Vec::new();
        for file in plan.changes.iter().flat_map(|it| if is_after { &it.after } else { &it.before })
        {
            let words = file.rust()?.words_named(name, whole(file));
            locations
                .extend(words.into_iter().filter(is_looked_up).map(|it| file.location(it.start())));
        }
        let moved =
            |location: Location| if is_after { plan.map(&location) } else { Some(location) };
        let is_meant = |now: &Found| {
            meant.iter().any(|was| match (was, now) {
                (Found::Inside(old, from), Found::Inside(new, to)) => {
                    moved(old.location(from.start()))
                        .is_some_and(|it| it.path == new.path && to.contains_inclusive(it.offset))
                }
                (Found::Outside(old, from), Found::Outside(new, to)) => (old, from) == (new, to),
                _ => false,
            })
        };
        let found = session.look_up(if is_after { &result } else { view }, &locations)?;
        Ok(found.iter().filter(|it| !it.iter().any(is_meant)).count())
    };
    meant.retain(|name, _| !own.contains(name));
    let counts = |is_after| meant.iter().map(|(name, it)| strays(is_after, name, it)).collect();
    let (before, after): (Result<Vec<_>>, Result<Vec<_>>) = (counts(false), counts(true));
    let grown = meant.keys().zip(before?.into_iter().zip(after?)).find(|(_, (old, new))| old < new);
    let word = grown.and_then(|(name, _)| words.iter().find(|it| it.name == **name));
    word.map_or(Ok(()), |it| Err(conflict(source, it.start(), &it.name)))
}

/// The variables that the plan declares in a file.
pub(super) fn new_variables(plan: &Plan, source: &Source) -> Result<BTreeSet<String>> {
    let mut names = BTreeSet::new();
    let Some(change) = plan.change_from(&source.path) else { return Ok(names) };
    let (Some(after), results) = (&change.after, change.edits.results()) else { return Ok(names) };
    let Some(edited) = results.iter().copied().reduce(TextRange::cover) else { return Ok(names) };
    for word in after.rust()?.words_in(edited) {
        if word.occurrence.role == Role::Declaration(Kind::Local)
            && change.edits.unmap(word.start()).is_none()
        {
            names.insert(word.name);
        }
    }
    Ok(names)
}

/// A variable that is declared for `selected` must not hide one that is used after it.
pub(super) fn require_none_hidden(
    session: &Session,
    view: &View,
    plan: &Plan,
    source: &Arc<Source>,
    selected: TextRange,
) -> Result<()> {
    let (file, mut exposed) = (source.rust()?, Vec::new());
    let Some(rest) = file.rest_of_block(selected.start()) else { return Ok(()) };
    for name in new_variables(plan, source)? {
        exposed.extend(file.words_named(&name, rest).into_iter().filter(|it| {
            is_looked_up(it) && it.occurrence.qualifier.is_empty() && !selected.contains(it.start())
        }));
    }
    let locations: Vec<_> = exposed.iter().map(|it| source.location(it.start())).collect();
    for (word, found) in exposed.iter().zip(session.look_up(view, &locations)?) {
        let is_nearer = |it: &Found| matches!(it, Found::Inside(file, at) if file.path == source.path && rest.contains(at.start()));
        if !found.iter().any(is_nearer) {
            return Err(conflict(source, word.start(), &word.name));
        }
    }
    Ok(())
}
