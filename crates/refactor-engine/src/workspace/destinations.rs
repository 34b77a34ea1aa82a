//! The origin map, read forwards: where each place of the old text has gone.

use std::collections::{HashMap, HashSet};
use std::path::Path;

use refactor_text::TextRange;

use super::origins::{Origin, Relation};
use super::plan::Plan;
use super::source::Location;

/// A range of old text, and where it starts afterwards.
type Route = (TextRange, Relation, Location);

#[derive(Default)]
struct Routes {
    /// In order, and not overlapping.
    kept: Vec<Route>,
    /// In order. Copies may overlap.
    others: Vec<Route>,
    longest_other: u32,
}

pub(crate) struct Destinations<'a> {
    by_file: HashMap<&'a Path, Routes>,
    changed: HashSet<&'a Path>,
}

impl<'a> Destinations<'a> {
    pub fn of(plan: &'a Plan) -> Self {
        let mut by_file = HashMap::<_, Routes>::new();
        for (change, after) in plan.changes.iter().filter_map(|it| Some((it, it.after.as_ref()?))) {
            for span in change.origins.spans() {
                let Origin::From(relation, from) = &span.origin else { continue };
                let length =
                    if *relation == Relation::Renamed { 1.into() } else { span.range.len() };
                let route = (
                    TextRange::at(from.offset, length),
                    *relation,
                    after.location(span.range.start()),
                );
                let routes = by_file.entry(&*from.path).or_default();
                if *relation == Relation::Kept {
                    routes.kept.push(route);
                } else {
                    routes.longest_other = routes.longest_other.max(length.into());
                    routes.others.push(route);
                }
            }
        }
        by_file.values_mut().for_each(|it| it.others.sort_by_key(|(range, ..)| range.start()));
        let changed = plan.changes.iter().flat_map(|it| &it.before).map(|it| &*it.path).collect();
        Self { by_file, changed }
    }

    /// Every place that the character at `old` has afterwards. There is none if it is removed.
    pub fn all(&self, old: &Location) -> Vec<(Relation, Location)> {
        let mut found = Vec::new();
        if let Some(Routes { kept, others, longest_other }) = self.by_file.get(&*old.path) {
            let started =
                |routes: &[Route]| routes.partition_point(|it| it.0.start() <= old.offset);
            let is_near = |it: &&Route| u32::from(old.offset - it.0.start()) < *longest_other;
            let near = others[..started(others)].iter().rev().take_while(is_near);
            let holding =
                near.chain(kept[..started(kept)].last()).filter(|it| it.0.contains(old.offset));
            found.extend(holding.map(|(range, relation, new)| {
                (*relation, new.shifted(old.offset - range.start()))
            }));
        }
        if !self.changed.contains(&*old.path) {
            found.push((Relation::Kept, old.clone()));
        }
        found
    }

    /// Its place by one relation.
    pub fn by(&self, relation: Relation, old: &Location) -> Option<Location> {
        self.all(old).into_iter().find(|it| it.0 == relation).map(|it| it.1)
    }
}
