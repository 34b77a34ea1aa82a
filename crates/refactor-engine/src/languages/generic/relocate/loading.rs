//! Which names would be read before they exist, as modules are loaded. An import cycle is harmless
//! unless that happens.
//!
//! ```text
//! conf.py:   from limits import limit; BASE = 5       limits.py: from conf import BASE
//! ```

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use refactor_text::TextSize;

use super::module::{Import, Module, Place, Use, What};
use super::project::{Linking, Project};
use crate::api::Result;
use crate::api::report::Site;

/// One run of the program, from one module.
struct Run<'a> {
    project: &'a Project<'a>,
    /// How far each module has got. `None` once it is done.
    reached: BTreeMap<PathBuf, Option<TextSize>>,
    early: BTreeMap<String, Site>,
}

/// The names that are read too early if any of these modules is the first to be imported.
pub(super) fn early_reads(
    project: &Project,
    entries: &[PathBuf],
) -> Result<BTreeMap<String, Site>> {
    let mut early = BTreeMap::new();
    for key in entries {
        let mut run = Run { project, reached: BTreeMap::new(), early };
        run.load(key)?;
        early = run.early;
    }
    Ok(early)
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

impl Run<'_> {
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
        for module in project
            .parts(key)?
            .iter()
            .filter(|it| it.source.path.extension().is_none_or(|it| it != "pyi"))
        {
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
        Ok(())
    }

    fn import(&mut self, module: &Module, import: &Import) -> Result<()> {
        let (project, linking) = (self.project, self.project.system.linking());
        let Some(target) = project.target(module, import) else { return Ok(()) };
        if linking == Linking::Qualified && self.reached.get(&target).is_some_and(Option::is_some) {
            self.early.insert(import.specifier.clone(), module.source.site(import.range.start()));
        }
        if import.entries.is_empty() || import.entries.iter().any(|it| !it.is_type) {
            self.load(&target)?;
        }
        for entry in import.entries.iter().filter(|_| linking == Linking::Copies) {
            let What::Name(name) = &entry.what else { continue };
            match project.submodule(&target, name) {
                Some(inner) => self.load(&inner)?,
                None => self.read(&target, name, &|| module.source.site(entry.range.start()), 0)?,
            }
        }
        Ok(())
    }

    fn evaluate(&mut self, module: &Module, at: TextSize, used: &Use) -> Result<()> {
        let (project, site) = (self.project, || module.source.site(used.range.start()));
        self.reached.insert(module.key.clone(), Some(at));
        match (project.qualifier(module, used), module.provider(used)) {
            (Some((key, depth)), _) => match used.members.get(depth) {
                Some((name, _)) => self.read(&key, name, &site, 0),
                None => Ok(()),
            },
            (None, Some((import, _))) if import.place != Place::Top => Ok(()),
            (None, _) => self.read(&module.key, &used.name, &site, 0),
        }
    }

    /// Reads a name of the module `key`, through at most a few re-exports.
    fn read(&mut self, key: &Path, name: &str, site: &dyn Fn() -> Site, hops: u8) -> Result<()> {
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
                self.early.entry(name.to_owned()).or_insert_with(site);
            }
        }
        Ok(())
    }
}
