//! Plans made one after another, each on the result of the one before, and joined into one.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use crate::workspace::{Change, Location, Plan, Source, View};

/// A file before or after a change, if it exists then.
type Side = Option<Arc<Source>>;

pub(crate) struct Sequence {
    /// With every step carried out.
    pub view: View,
    steps: Vec<Plan>,
}

impl Sequence {
    pub fn new(view: &View) -> Self {
        Self { view: view.clone(), steps: Vec::new() }
    }

    pub fn push(&mut self, plan: Plan) {
        self.view = plan.applied_to(&self.view);
        self.steps.push(plan);
    }

    pub fn count(&self) -> usize {
        self.steps.len()
    }

    /// Where a place is now, given where it was after `done` steps.
    pub fn map(&self, done: usize, location: &Location) -> Option<Location> {
        self.steps[done..].iter().try_fold(location.clone(), |location, step| step.map(&location))
    }

    /// Each changed file as it was before the first step, and as it is now.
    pub fn files(&self) -> Vec<(Side, Side)> {
        let mut living = BTreeMap::<PathBuf, (Option<Arc<Source>>, Arc<Source>)>::new();
        let mut deleted = BTreeMap::new();
        for step in &self.steps {
            let origins = step.changes.iter().map(|change| {
                let before = change.before.as_ref()?;
                living.remove(&before.path).map_or(Some(before.clone()), |(origin, _)| origin)
            });
            for (origin, change) in origins.collect::<Vec<_>>().into_iter().zip(&step.changes) {
                match &change.after {
                    Some(after) => drop(living.insert(after.path.clone(), (origin, after.clone()))),
                    None => deleted.extend(origin.map(|it| (it.path.clone(), it))),
                }
            }
        }
        // A path that exists both before and after is one file, whatever moved through it.
        let mut originals = deleted;
        originals.extend(
            living
                .values()
                .filter_map(|(origin, _)| origin.clone())
                .map(|it| (it.path.clone(), it)),
        );
        let stayed: Vec<_> = living.keys().map(|path| originals.remove(path)).collect();
        let files = living.into_values().zip(stayed).map(|((origin, after), stayed)| {
            (stayed.or_else(|| originals.remove(&origin?.path)), Some(after))
        });
        let mut files: Vec<_> = files.collect();
        files.extend(originals.into_values().map(|before| (Some(before), None)));
        files
    }

    /// The steps' promises are left out: each holds only for its own step.
    pub fn finish(&self, summary: String) -> Plan {
        let changes =
            self.files().into_iter().map(|(before, after)| Change::between(before, after));
        let mut plan = Plan::new(summary, changes);
        let mut effective = self.steps.iter().filter(|it| !it.changes.is_empty());
        plan.only_renames = effective.clone().all(|it| it.only_renames);
        plan.knows_its_users = effective.all(|it| it.knows_its_users || it.only_renames);
        for (index, step) in self.steps.iter().enumerate() {
            let now = |location: &Location| self.map(index + 1, location);
            let path_now = |path: &PathBuf| {
                Some(now(&Location { path: path.clone(), offset: 0.into() })?.path)
            };
            plan.declared.extend(step.declared.iter().filter_map(now));
            plan.affected.extend(step.affected.iter().filter_map(path_now));
            plan.relocations.extend(
                step.relocations
                    .iter()
                    .filter_map(|(from, to)| Some((from.clone(), path_now(to)?))),
            );
            let promised =
                step.promises.iter().flat_map(|it| it.former_name.iter().chain([&it.name]));
            plan.names.extend(promised.chain(&step.names).cloned());
        }
        plan.declared.sort();
        plan.declared.dedup();
        plan
    }
}
