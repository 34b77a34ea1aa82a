//! Which single names a plan could give another meaning.

use refactor_syntax::{Declaration, NameRole};

use super::Comparison;
use super::changes::Changes;
use crate::api::Result;
use crate::semantics::{ChangedSymbol, Language, Name, Support};
use crate::workspace::{Location, Origin, Relation, View};

/// One token on both sides of the change.
pub(super) struct Pair {
    pub name: Name,
    pub before: Location,
    pub after: Location,
    pub is_carried: bool,
}

#[derive(Default)]
pub(super) struct AtRisk<'a> {
    /// Each must mean the same on both sides.
    pub pairs: Vec<Pair>,
    /// So must these, if they meant the declaration that departs from that place.
    pub near_departures: Vec<(Location, Pair)>,
    /// And these, if they come to mean the declaration that arrives at that place, or nothing.
    pub near_arrivals: Vec<(Location, Pair)>,
    /// New variables that could be read as patterns.
    pub patterns: Vec<&'a Name>,
    /// Uses that are gone, and whose names the plan gives to new variables.
    pub redeclared: Vec<&'a Name>,
    /// The tokens of the new text that may stand for those.
    pub successors: Vec<&'a Name>,
    /// New names for which the server would report no error.
    pub written: Vec<&'a Name>,
}

impl Comparison<'_> {
    pub(super) fn at_risk<'a>(
        &self,
        language: &dyn Language,
        changes: &'a Changes,
        symbols: &[ChangedSymbol],
    ) -> Result<AtRisk<'a>> {
        let mut found = AtRisk::default();
        let carried = changes.carried.iter();
        found.pairs.extend(carried.map(|(name, was)| Pair {
            name: name.clone(),
            before: was.location(),
            after: name.location(),
            is_carried: true,
        }));
        // The check of a changed symbol looks at every token of its name that could be an item.
        let is_due = |it: &&Name| {
            it.role == NameRole::Local || symbols.iter().all(|symbol| symbol.name != it.text())
        };
        for provider in changes.departures.iter().filter(is_due) {
            let is_seen_through = is_seen_through(provider)?;
            for name in self.namesakes(language, self.proposed.before, provider)? {
                let Some(after) = self.destinations.by(Relation::Kept, &name.location()) else {
                    continue;
                };
                let pair = Pair { before: name.location(), after, name, is_carried: false };
                match is_seen_through {
                    true => found.pairs.push(pair),
                    false => found.near_departures.push((provider.location(), pair)),
                }
            }
        }
        for provider in changes.arrivals.iter().filter(is_due) {
            for name in self.namesakes(language, self.proposed.after, provider)? {
                if name.location() == provider.location() {
                    // One that is carried must mean what it did, which `None` does by being a pattern.
                    let is_carried =
                        changes.carried.iter().any(|it| it.0.location() == name.location());
                    found.patterns.extend((!is_carried).then_some(provider));
                } else if let Some(before) = self.kept_from(&name) {
                    let pair = Pair { before, after: name.location(), name, is_carried: false };
                    match provider.role {
                        NameRole::Import => found.pairs.push(pair),
                        _ => found.near_arrivals.push((provider.location(), pair)),
                    }
                }
            }
        }
        let variables = || changes.arrivals.iter().filter(|it| it.role == NameRole::Local);
        found.redeclared.extend(
            changes.dropped.iter().filter(|it| variables().any(|new| new.text() == it.text())),
        );
        let uses = changes
            .written
            .iter()
            .chain(changes.carried.iter().map(|it| &it.0))
            .filter(|it| it.role == NameRole::Use);
        found
            .successors
            .extend(uses.filter(|name| found.redeclared.iter().any(|it| it.text() == name.text())));
        found.written.extend(
            changes
                .written
                .iter()
                .filter(|it| it.role == NameRole::Use && it.support == Support::Resolved),
        );
        Ok(found)
    }

    fn namesakes(
        &self,
        language: &dyn Language,
        view: &View,
        provider: &Name,
    ) -> Result<Vec<Name>> {
        let mut found = language.namesakes(self.session, view, provider.text(), Some(provider))?;
        found.retain(|it| it.support != Support::Unexpanded || provider.role == NameRole::Local);
        Ok(found)
    }

    /// Where a name of the new text was, if it is kept.
    fn kept_from(&self, name: &Name) -> Option<Location> {
        let Some(change) = self.proposed.plan.change_to(&name.source.path) else {
            return Some(name.location());
        };
        match change
            .origins
            .at(name.range.start())
            .filter(|it| it.range.contains_range(name.range))?
            .origin
        {
            Origin::From(Relation::Kept, from) => Some(from),
            _ => None,
        }
    }
}

/// Whether a use of it resolves to something else: what is imported, or the trait's own member.
fn is_seen_through(provider: &Name) -> Result<bool> {
    let implements = |it: &Declaration| {
        it.name_range == provider.range && it.parent().is_some_and(|it| it.implements.is_some())
    };
    Ok(provider.role == NameRole::Import || provider.source.declarations()?.iter().any(implements))
}
