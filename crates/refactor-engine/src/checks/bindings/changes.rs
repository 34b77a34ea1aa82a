//! The names that a plan touches, read from its origin map.

use std::collections::BTreeMap;
use std::sync::Arc;

use refactor_syntax::{Declaration, Kind, NameRole};
use refactor_text::TextRange;

use crate::api::Result;
use crate::semantics::{Language, Name, Proposed, Session, Support};
use crate::workspace::{Change, Destinations, Location, Origin, Relation, Source};

/// Names are in the new text unless said otherwise.
#[derive(Default)]
pub(super) struct Changes {
    /// Moved or copied, each with the name that it was.
    pub carried: Vec<(Name, Name)>,
    pub written: Vec<Name>,
    /// Declarations and imports that are new in their scopes, or may be seen from further away.
    pub arrivals: Vec<Name>,
    /// In the old text: declarations and imports that leave their scopes.
    pub departures: Vec<Name>,
    /// In the old text: uses that are nowhere afterwards.
    pub dropped: Vec<Name>,
    /// The files that the language could not read.
    pub unread: Vec<String>,
}

impl Changes {
    pub fn of(
        session: &Session,
        language: &dyn Language,
        proposed: Proposed,
        destinations: &Destinations,
    ) -> Result<Self> {
        let mut changes = Self::default();
        if proposed.plan.is_renaming() {
            return Ok(changes);
        }
        let mut traced = Vec::new();
        for change in &proposed.plan.changes {
            let is_own = |it: &&Arc<Source>| session.is_in(language, &it.path);
            if let Some(after) = change.after.as_ref().filter(is_own) {
                let declarations = after.declarations()?;
                let (changed, reopened) =
                    (changed_ranges(change, after), reopened(change, &declarations));
                let names = language.names_in(
                    session,
                    proposed.after,
                    after,
                    &joined([&changed[..], &reopened].concat()),
                )?;
                changes.unread.extend(names.is_none().then(|| after.name.clone()));
                for name in names.into_iter().flatten() {
                    let is_changed = overlaps(&changed, name.range);
                    let arrives = is_changed
                        && !change.moves_the_file()
                        && owner_among(&declarations, &name, &changed).is_none();
                    if name.provides() && (arrives || reopened.contains(&name.range)) {
                        changes.arrivals.push(name.clone());
                    }
                    traced.extend(is_changed.then(|| (origin(change, &name), name)));
                }
            }
            if let Some(before) = change.before.as_ref().filter(is_own) {
                changes.read_old_text(session, language, proposed, destinations, change, before)?;
            }
        }
        changes.pair(session, language, proposed, traced)?;
        Ok(changes)
    }

    fn read_old_text(
        &mut self,
        session: &Session,
        language: &dyn Language,
        proposed: Proposed,
        destinations: &Destinations,
        change: &Change,
        before: &Arc<Source>,
    ) -> Result<()> {
        let edited = joined(change.edits.edits().iter().map(|it| it.range).collect());
        if edited.is_empty() {
            return Ok(());
        }
        let declarations = before.declarations()?;
        let names = language.names_in(session, proposed.before, before, &edited)?;
        self.unread.extend(
            (names.is_none() && !self.unread.contains(&before.name)).then(|| before.name.clone()),
        );
        for name in names.into_iter().flatten() {
            let places = destinations.all(&name.location());
            let stays = places.iter().any(|it| matches!(it.0, Relation::Kept | Relation::Renamed));
            // What leaves with its owner is reached through that owner, but an impl has no name.
            let owner = owner_among(&declarations, &name, &edited);
            let leaves_alone = owner.is_none_or(|it| it.kind == Kind::Impl && places.is_empty());
            match name.role {
                _ if name.provides() && !stays && leaves_alone => self.departures.push(name),
                NameRole::Use if places.is_empty() => self.dropped.push(name),
                _ => {}
            }
        }
        Ok(())
    }

    /// A name counts as carried only if the same word stood at its origin, in the same role.
    fn pair(
        &mut self,
        session: &Session,
        language: &dyn Language,
        proposed: Proposed,
        traced: Vec<(Option<Location>, Name)>,
    ) -> Result<()> {
        let mut ranges = BTreeMap::<_, Vec<_>>::new();
        for (from, name) in &traced {
            if let Some(Location { path, offset }) = from {
                ranges.entry(path).or_default().push(TextRange::at(*offset, name.range.len()));
            }
        }
        let mut old = BTreeMap::new();
        for (path, ranges) in ranges {
            let source = session.files().require(proposed.before, path)?;
            // One stretch is read much faster than each of its words.
            let whole = Vec::from_iter(ranges.into_iter().reduce(TextRange::cover));
            let names = language.names_in(session, proposed.before, &source, &whole)?;
            old.extend(names.into_iter().flatten().map(|it| (it.location(), it)));
        }
        for (from, name) in traced {
            let was = from.and_then(|it| old.get(&it));
            match was.filter(|it| it.text() == name.text() && it.role == name.role) {
                Some(_)
                    if name.role == NameRole::Declaration
                        || name.support == Support::Unexpanded => {}
                Some(was) => self.carried.push((name, was.clone())),
                None => self.written.push(name),
            }
        }
        Ok(())
    }
}

/// The new text that is not simply kept or renamed. A file that moves changes its surroundings.
fn changed_ranges(change: &Change, after: &Source) -> Vec<TextRange> {
    if change.moves_the_file() {
        return vec![after.whole()];
    }
    let spans = change.origins.spans().iter().filter(|it| {
        matches!(it.origin, Origin::Written | Origin::From(Relation::Moved | Relation::Copied, _))
    });
    joined(spans.map(|it| it.range).collect())
}

/// The names of the declarations that get new words before them, such as `pub`.
fn reopened(change: &Change, declarations: &[Declaration]) -> Vec<TextRange> {
    let Some(after) = &change.after else { return Vec::new() };
    let is_reopened = |it: &&Declaration| {
        let mut head = change.origins.within(TextRange::new(
            it.range.start().min(it.name_range.start()),
            it.name_range.start(),
        ));
        head.any(|span| span.origin == Origin::Written && !after.text[span.range].trim().is_empty())
            && change.origins.at(it.name_range.start()).is_some_and(|it| it.relation().is_some())
    };
    declarations.iter().filter(is_reopened).map(|it| it.name_range).collect()
}

fn origin(change: &Change, name: &Name) -> Option<Location> {
    let span =
        change.origins.at(name.range.start()).filter(|it| it.range.contains_range(name.range))?;
    if let Origin::From(_, from) = span.origin { Some(from) } else { None }
}

/// The innermost declaration around `name` whose own name is in `ranges`.
fn owner_among<'a>(
    declarations: &'a [Declaration],
    name: &Name,
    ranges: &[TextRange],
) -> Option<&'a Declaration> {
    let around = declarations
        .iter()
        .filter(|it| it.range.contains_range(name.range) && it.name_range != name.range);
    around.filter(|it| overlaps(ranges, it.name_range)).min_by_key(|it| it.range.len())
}

/// `ranges` are in order and apart.
fn overlaps(ranges: &[TextRange], range: TextRange) -> bool {
    let first = ranges.partition_point(|it| it.end() <= range.start());
    ranges.get(first).is_some_and(|it| it.start() < range.end())
}

/// In order, without the empty ones, and with those that touch made one.
pub(super) fn joined(mut ranges: Vec<TextRange>) -> Vec<TextRange> {
    ranges.retain(|it| !it.is_empty());
    ranges.sort_by_key(|it| it.start());
    ranges.dedup_by(|next, last| {
        let touches = next.start() <= last.end();
        if touches {
            *last = last.cover(*next);
        }
        touches
    });
    ranges
}
