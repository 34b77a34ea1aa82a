//! Plans made one after another, each on the result of the one before, and joined into one.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use super::files::View;
use super::origins::{Origins, Relation};
use super::plan::{Change, Plan};
use super::source::{Location, Source};

/// A file before or after a change, if it exists then.
type Side = Option<Arc<Source>>;

pub(crate) struct Sequence {
    /// With every step carried out.
    pub view: View,
    steps: Vec<Plan>,
    /// By path, the steps that change the file which is there before them.
    steps_of: BTreeMap<PathBuf, Vec<usize>>,
}

impl Sequence {
    pub fn new(view: &View) -> Self {
        Self { view: view.clone(), steps: Vec::new(), steps_of: BTreeMap::new() }
    }

    pub fn push(&mut self, plan: Plan) {
        plan.apply_to(&mut self.view);
        for before in plan.changes.iter().flat_map(|it| &it.before) {
            self.steps_of.entry(before.path.clone()).or_default().push(self.steps.len());
        }
        self.steps.push(plan);
    }

    pub fn count(&self) -> usize {
        self.steps.len()
    }

    /// Where a place is now, given where it was after `done` steps.
    pub fn map(&self, done: usize, location: &Location) -> Option<Location> {
        self.follow(done, location, Plan::map)
    }

    /// The same, unless a later step replaces the character there.
    pub fn surviving(&self, done: usize, location: &Location) -> Option<Location> {
        self.follow(done, location, |step, location| {
            let is_kept = |it: &Change| {
                it.edits.unmap(it.edits.map(location.offset)) == Some(location.offset)
            };
            step.change_from(&location.path).is_none_or(is_kept).then(|| step.map(location))?
        })
    }

    /// Takes a place through each later step that changes its file.
    fn follow(
        &self,
        mut done: usize,
        location: &Location,
        through: impl Fn(&Plan, &Location) -> Option<Location>,
    ) -> Option<Location> {
        let mut location = location.clone();
        while let Some(steps) = self.steps_of.get(&location.path)
            && let Some(&next) = steps.get(steps.partition_point(|it| *it < done))
        {
            (location, done) = (through(&self.steps[next], &location)?, next + 1);
        }
        Some(location)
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
        // A moved file stays itself, and so keeps its mode. One that is made where another was
        // removed counts as an edit of that one.
        let files = living
            .into_values()
            .map(|(origin, after)| (origin.or_else(|| deleted.remove(&after.path)), Some(after)));
        let mut files: Vec<_> = files.collect();
        files.extend(deleted.into_values().map(|before| (Some(before), None)));
        files
    }

    /// The origin maps of the files that are there now, in terms of those before the first step.
    fn origins(&self) -> BTreeMap<PathBuf, Origins> {
        let mut known = BTreeMap::<PathBuf, Origins>::new();
        for step in &self.steps {
            let traced = step.changes.iter().filter_map(|change| {
                let origins = change.origins.after(|from| known.get(&from.path));
                Some((change.after.as_ref()?.path.clone(), origins))
            });
            let traced: Vec<_> = traced.collect();
            step.changes.iter().flat_map(|it| &it.before).for_each(|it| _ = known.remove(&it.path));
            known.extend(traced);
        }
        known
    }

    pub fn finish(&self, summary: String) -> Plan {
        let mut origins = self.origins();
        let keeps_any = |it: &Origins| {
            it.spans().iter().any(|it| it.relation().is_some_and(|it| it != Relation::Copied))
        };
        let changes = self.files().into_iter().map(|(before, after)| {
            match after
                .as_ref()
                .and_then(|it| Some((it, origins.remove(&it.path).filter(keeps_any)?)))
            {
                Some((after, origins)) => Change::of_origins(before, after.clone(), origins),
                None => Change::between(before, after),
            }
        });
        let mut plan = Plan::new(summary, changes);
        for (index, step) in self.steps.iter().enumerate() {
            let now = |location: &Location| self.map(index + 1, location);
            let path_now = |path: &PathBuf| {
                Some(now(&Location { path: path.clone(), offset: 0.into() })?.path)
            };
            plan.declared.extend(step.declared.iter().filter_map(now));
            plan.affected.extend(step.affected.iter().filter_map(path_now));
            plan.doubts.extend(step.doubts.iter().cloned());
        }
        plan.declared.sort();
        plan.declared.dedup();
        plan
    }
}
