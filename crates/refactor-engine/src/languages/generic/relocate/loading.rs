//! Which names would be read before they exist, as modules are loaded. An import cycle is harmless
//! unless that happens.
//!
//! ```text
//! conf.py:   from limits import limit; BASE = 5       limits.py: from conf import BASE
//! ```

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use refactor_text::{TextRange, TextSize};

use super::module::{Import, Module, Place, Use, What};
use super::project::{Linking, Project};
use crate::api::Result;
use crate::semantics::{Loading, Proposed};
use crate::workspace::Source;

type Read<'m> = (&'m Module, TextRange);

/// One run of the program, from one module.
struct Run<'a> {
    project: &'a Project<'a>,
    /// How far each module has got. `None` once it is done.
    reached: BTreeMap<PathBuf, Option<TextSize>>,
    /// The modules that have begun and not ended, outermost first.
    stack: Vec<PathBuf>,
    /// Those that are part of an import cycle.
    cyclic: BTreeSet<PathBuf>,
    early: BTreeMap<String, (Arc<Source>, TextRange)>,
}

/// The same as `compare`, for some files of a plan.
pub(crate) fn of_plan(before: &Project, proposed: Proposed, files: &[&Path]) -> Result<Loading> {
    let old =
        |new: &Path| Some(before.system.key(&proposed.plan.change_to(new)?.before.as_ref()?.path));
    let entries = files.iter().map(|it| (before.system.key(it), old(it)));
    let after = before.in_view(proposed.after)?;
    let mut loading = compare(before, &after, entries.collect())?;
    for change in
        proposed.plan.changes.iter().filter(|_| before.system.linking() == Linking::Copies)
    {
        let is_run = |it: &&Arc<Source>| after.paths.contains(&it.path);
        let Some(new) = change.after.as_ref().filter(is_run) else { continue };
        let old = change.before.as_ref().filter(|it| before.paths.contains(&it.path));
        let (old, module) =
            (old.map(|it| before.module(&it.path)).transpose()?, after.module(&new.path)?);
        let unbound = newly_unbound(old.as_deref(), &module);
        loading.unbound.extend(unbound.map(|it| (new.clone(), it.range)));
    }
    Ok(loading)
}

fn is_a_stub(path: &Path) -> bool {
    path.extension().is_some_and(|it| it == "pyi")
}

/// The [unbound uses](Module::unbound_uses) of names that had none.
pub(super) fn newly_unbound<'m>(
    old: Option<&Module>,
    new: &'m Module,
) -> impl Iterator<Item = &'m Use> + use<'m> {
    let known = old.into_iter().flat_map(Module::unbound_uses).map(|it| it.name.clone());
    let known: BTreeSet<_> = known.collect();
    new.unbound_uses().filter(move |it| !known.contains(&it.name) && !is_a_stub(&new.source.path))
}

/// What goes wrong afterwards, and did not before, if one of `entries` is the first module to be
/// imported, or one that is newly in a cycle. Each entry comes with the key that it had, if any.
pub(super) fn compare(
    before: &Project,
    after: &Project,
    mut entries: BTreeMap<PathBuf, Option<PathBuf>>,
) -> Result<Loading> {
    let mut runs = BTreeMap::new();
    for key in entries.keys() {
        runs.insert(key.clone(), Run::of(after, key)?);
    }
    let is_involved =
        |it: &Run| !it.early.is_empty() || entries.keys().any(|key| it.cyclic.contains(key));
    if !runs.values().any(is_involved) {
        return Ok(Loading::default());
    }
    let mut known = BTreeMap::new();
    for old in entries.values().flatten() {
        known.insert(old.clone(), Run::of(before, old)?);
    }
    let old = |key: &PathBuf| entries.get(key).cloned().unwrap_or(Some(key.clone()));
    let was_cyclic = |key: &PathBuf| {
        old(key).is_some_and(|old| known.values().any(|it| it.cyclic.contains(&old)))
    };
    let joined = runs.values().flat_map(|it| &it.cyclic).filter(|it| !was_cyclic(it));
    let joined: BTreeSet<_> = joined.cloned().collect();
    let closes_a_cycle = entries.iter().any(|(key, old)| old.is_some() && joined.contains(key));
    for key in joined {
        if !entries.contains_key(&key) {
            runs.insert(key.clone(), Run::of(after, &key)?);
            known.insert(key.clone(), Run::of(before, &key)?);
            entries.insert(key.clone(), Some(key));
        }
    }
    let mut early_reads = BTreeMap::new();
    for (key, run) in runs {
        // A module that could not be the first before may not be one that anything starts from.
        let could_start = entries[&key].as_ref().is_some_and(|it| known[it].early.is_empty());
        let is_new =
            |name: &String| could_start || known.values().all(|it| !it.early.contains_key(name));
        early_reads.extend(run.early.into_iter().filter(|it| is_new(&it.0)));
    }
    Ok(Loading { early_reads, closes_a_cycle, unbound: Vec::new() })
}

/// The uses that are evaluated at load time, each with the place at which that happens. A call
/// evaluates what the function uses.
pub(super) fn eager_uses(module: &Module) -> Vec<(TextSize, &Use)> {
    let (mut found, mut entered) = (Vec::new(), BTreeSet::new());
    for first in module.uses.iter().filter(|it| it.is_eager && !it.is_type) {
        let mut pending = vec![first];
        while let Some(used) = pending.pop() {
            found.push((first.range.start(), used));
            if let Some(item) = used.is_called.then(|| module.item(&used.name)).flatten()
                && entered.insert(&used.name)
            {
                let inside = |it: &&Use| item.range.contains_range(it.range) && !it.is_type;
                pending.extend(module.uses.iter().filter(inside));
            }
        }
    }
    found
}

impl<'a> Run<'a> {
    fn of(project: &'a Project<'a>, key: &Path) -> Result<Self> {
        let (reached, stack, cyclic, early) = Default::default();
        let mut run = Self { project, reached, stack, cyclic, early };
        run.load(key).map(|()| run)
    }

    fn load(&mut self, key: &Path) -> Result<()> {
        let (project, linking) = (self.project, self.project.system.linking());
        if let Some(package) =
            key.parent().filter(|it| linking == Linking::Copies && it.starts_with(project.root()))
            && !self.reached.contains_key(package)
        {
            self.load(package)?;
        }
        if self.reached.contains_key(key) {
            return Ok(());
        }
        self.reached.insert(key.to_owned(), Some(0.into()));
        self.stack.push(key.to_owned());
        for module in project.parts(key)?.iter().filter(|it| !is_a_stub(&it.source.path)) {
            let mut uses = eager_uses(module).into_iter().peekable();
            for import in module.imports.iter().filter(|it| it.place == Place::Top && !it.is_type) {
                if linking == Linking::Copies {
                    while let Some((at, used)) = uses.next_if(|it| it.0 < import.range.start()) {
                        self.evaluate(module, at, used)?;
                    }
                    self.reached.insert(key.to_owned(), Some(import.range.start()));
                }
                self.import(module, import)?;
            }
            uses.try_for_each(|(at, used)| self.evaluate(module, at, used))?;
        }
        self.reached.insert(key.to_owned(), None);
        self.stack.pop();
        Ok(())
    }

    fn import(&mut self, module: &Module, import: &Import) -> Result<()> {
        let (project, linking) = (self.project, self.project.system.linking());
        let Some(target) = project.target(module, import) else { return Ok(()) };
        if linking == Linking::Qualified && self.reached.get(&target).is_some_and(Option::is_some) {
            self.early.insert(import.specifier.clone(), (module.source.clone(), import.range));
        }
        if import.entries.is_empty() || import.entries.iter().any(|it| !it.is_type) {
            // Python has begun a package before any of its modules.
            if linking != Linking::Copies || !module.key.starts_with(&target) {
                self.note_cycle(&target);
            }
            self.load(&target)?;
        }
        for entry in import.entries.iter().filter(|_| linking == Linking::Copies) {
            let What::Name(name) = &entry.what else { continue };
            match project.submodule(&target, name) {
                Some(inner) => {
                    self.note_cycle(&inner);
                    self.load(&inner)?
                }
                None => self.read(&target, name, (module, entry.range), 0)?,
            }
        }
        Ok(())
    }

    fn note_cycle(&mut self, imported: &Path) {
        self.cyclic.extend(self.stack.iter().skip_while(|it| *it != imported).cloned());
    }

    fn evaluate(&mut self, module: &Module, at: TextSize, used: &Use) -> Result<()> {
        let (project, site) = (self.project, (module, used.range));
        self.reached.insert(module.key.clone(), Some(at));
        match (project.qualifier(module, used), module.provider(used)) {
            (Some((key, depth)), _) => match used.members.get(depth) {
                Some((name, _)) => self.read(&key, name, site, 0),
                None => Ok(()),
            },
            (None, Some((import, _))) if import.place != Place::Top => Ok(()),
            (None, _) => self.read(&module.key, &used.name, site, 0),
        }
    }

    /// Reads a name of the module `key`, through at most a few re-exports.
    fn read(&mut self, key: &Path, name: &str, site: Read, hops: u8) -> Result<()> {
        const MOST_HOPS: u8 = 8;
        let (project, reached) = (self.project, self.reached.get(key).copied());
        for module in project.parts(key)?.iter().take(1) {
            let item = module
                .items
                .iter()
                .find(|it| it.declares(name) || it.is_default && name == "default");
            let is_live = project.system.linking() == Linking::Live;
            let bound = match (item, module.imported(name)) {
                (_, Some((import, _))) if !is_live => import.range.end(),
                (Some(item), _) if item.is_hoisted && reached != Some(Some(0.into())) => continue,
                (Some(item), _) => item.start + TextSize::new(1),
                _ => {
                    for (import, entry) in module.entries().filter(|_| is_live && hops < MOST_HOPS)
                    {
                        let inner = match &entry.what {
                            What::Name(inner) if entry.local == name => inner,
                            What::Star => name,
                            _ => continue,
                        };
                        if let Some(target) = project.target(module, import) {
                            self.read(&target, inner, site, hops + 1)?;
                        }
                    }
                    continue;
                }
            };
            if reached.map_or(is_live, |it| it.is_some_and(|at| at < bound)) {
                self.early
                    .entry(name.to_owned())
                    .or_insert_with(|| (site.0.source.clone(), site.1));
            }
        }
        Ok(())
    }
}
