//! Pointing imports and qualified names at the new place of what they name.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use refactor_text::{Edit, TextRange, TextSize};

use super::changes::Changes;
use super::layout::whole_lines;
use super::module::{Entry, Import, Module, Place, Use, Wanted, What};
use super::project::{Example, Linking, Project};
use crate::api::{Error, ErrorKind, Result};

/// Where things go.
#[derive(Default)]
pub(super) struct Routes {
    /// Files and folders, each with its new path.
    pub paths: Vec<(PathBuf, PathBuf)>,
    /// The same for keys. A module that is merged into another is among them.
    pub modules: Option<(PathBuf, PathBuf)>,
    pub transfer: Option<Transfer>,
}

/// Text that goes from one file to another.
pub(super) struct Transfer {
    pub from: PathBuf,
    pub to: PathBuf,
    pub from_key: PathBuf,
    pub to_key: PathBuf,
    pub pieces: Vec<TextRange>,
    /// As importers call them.
    pub names: Vec<Exported>,
}

pub(super) struct Exported {
    pub name: String,
    /// What it is called in its own file.
    pub local: String,
    pub is_type: bool,
    /// Whether an import of everything brings it.
    pub is_public: bool,
}

pub(super) fn rebased(path: &Path, (old, new): &(PathBuf, PathBuf)) -> Option<PathBuf> {
    Some(new.components().chain(path.strip_prefix(old).ok()?.components()).collect())
}

impl Routes {
    pub fn path(&self, path: &Path) -> PathBuf {
        self.paths.iter().find_map(|it| rebased(path, it)).unwrap_or(path.to_owned())
    }

    pub fn module(&self, key: &Path) -> PathBuf {
        self.modules.iter().find_map(|it| rebased(key, it)).unwrap_or(key.to_owned())
    }

    fn moved(&self, key: &Path, name: &str) -> Option<(&Transfer, &Exported)> {
        let transfer = self.transfer.as_ref().filter(|it| it.from_key == key)?;
        Some((transfer, transfer.names.iter().find(|it| it.name == name)?))
    }

    /// The module that will have a member of the module `key`.
    fn member(&self, key: &Path, name: &str) -> PathBuf {
        self.moved(key, name).map_or_else(|| self.module(key), |it| it.0.to_key.clone())
    }

    /// The transfer that takes this place along.
    pub fn carrying(&self, module: &Module, at: TextSize) -> Option<&Transfer> {
        let transfer = self.transfer.as_ref().filter(|it| it.from == module.source.path)?;
        transfer.pieces.iter().any(|it| it.contains(at)).then_some(transfer)
    }

    /// The file and the module that a place will be in.
    fn home(&self, module: &Module, at: TextSize) -> (PathBuf, PathBuf) {
        match self.carrying(module, at) {
            Some(transfer) => (transfer.to.clone(), transfer.to_key.clone()),
            None => (self.path(&module.source.path), self.module(&module.key)),
        }
    }
}

pub(super) struct Users<'a> {
    pub before: &'a Project<'a>,
    pub after: &'a Project<'a>,
    pub routes: &'a Routes,
    pub changes: Changes,
    /// The names that some file imports from each module, or takes from it by a path.
    pub taken: BTreeSet<(PathBuf, String)>,
    /// The modules that are used as values, so that any member of them may be read anywhere.
    pub escaping: BTreeSet<PathBuf>,
    /// The names that are taken from the transfer's source by a path.
    pub qualified: BTreeSet<String>,
    /// Those of them that are assigned to.
    pub assigned: BTreeSet<String>,
}

impl<'a> Users<'a> {
    pub fn new(before: &'a Project<'a>, after: &'a Project<'a>, routes: &'a Routes) -> Self {
        let (changes, taken, escaping, qualified, assigned) = Default::default();
        Self { before, after, routes, changes, taken, escaping, qualified, assigned }
    }

    pub fn follow(&mut self, module: &Module) -> Result<()> {
        let is_merged = self.routes.modules.is_some()
            && self.routes.transfer.as_ref().is_some_and(|it| it.from == module.source.path);
        for import in module.imports.iter().filter(|it| !is_merged || it.place != Place::Top) {
            if let Some(target) = self.before.target(module, import) {
                self.follow_import(module, import, &target)?;
            }
        }
        module.uses.iter().try_for_each(|it| self.follow_use(module, it))
    }

    fn follow_import(&mut self, module: &Module, import: &Import, target: &Path) -> Result<()> {
        let (path, system) = (&module.source.path, self.before.system);
        let (home, own) = self.routes.home(module, import.range.start());
        let like = Example { specifier: import.specifier.clone(), key: target.to_owned() };
        let spell = |key: &Path| match self.after.resolve(&home, &import.specifier) {
            Some(same) if same == key => Ok(import.specifier.clone()),
            _ => system.spell(self.after, &home, key, Some(&like)),
        };
        let mut wishes = Vec::new();
        for entry in &import.entries {
            let inner =
                self.before.bound(module, import, entry).filter(|_| entry.what != What::Module);
            let key = match (&entry.what, &inner) {
                (_, Some(inner)) => self.routes.module(inner),
                (What::Name(name), _) => self.routes.member(target, name),
                _ => self.routes.module(target),
            };
            if let What::Name(name) = &entry.what {
                self.taken.insert((target.to_owned(), name.clone()));
            }
            if entry.what == What::Module && import.is_reexport {
                self.escaping.insert(target.to_owned());
            }
            let was_own = inner.as_deref().unwrap_or(target) == module.key && home == *path;
            wishes.push(match inner {
                _ if key == own && !was_own => None,
                Some(inner)
                    if self.routes.module(target).join(inner.file_name().unwrap_or_default())
                        != key =>
                {
                    let (wanted, _) = self.module_import(module, (import, entry), &key)?;
                    Some(wanted)
                }
                Some(_) => Some(Wanted::like(spell(&self.routes.module(target))?, import, entry)),
                None if entry.what == What::Module
                    && system.linking() == Linking::Qualified
                    && key != target =>
                {
                    Some(self.module_import(module, (import, entry), &key)?.0)
                }
                None => Some(Wanted::like(spell(&key)?, import, entry)),
            });
        }
        if import.entries.iter().any(|it| it.what == What::Star) {
            self.follow_star(module, import, &like)?;
        }
        let specifier = match wishes.first() {
            None => {
                self.escaping.insert(target.to_owned());
                Some(spell(&self.routes.module(target))?)
            }
            Some(first) => first.as_ref().map(|it| it.specifier.clone()),
        };
        let is_whole = |specifier: &String| {
            let is_same = |(entry, wish): (&Entry, &Option<Wanted>)| {
                *wish == Some(Wanted::like(specifier.clone(), import, entry))
            };
            let has_a_twin = module.imports.iter().any(|it| {
                it.specifier == *specifier
                    && it.place == import.place
                    && it.is_reexport == import.is_reexport
            });
            let joins_it =
                has_a_twin && *specifier != import.specifier && self.routes.transfer.is_some();
            // Written anew, it takes its place in the order. A comment would be lost that way.
            let lines = &module.source.text[whole_lines(&module.source.text, import.range)];
            let is_resorted = system.linking() == Linking::Copies
                && self.routes.transfer.is_some()
                && import.place == Place::Top
                && *specifier != import.specifier
                && !lines.contains(['#', '*']);
            import.entries.iter().zip(&wishes).all(is_same)
                && (wishes.is_empty() || !joins_it && !is_resorted)
        };
        if let Some(specifier) = specifier.filter(is_whole) {
            self.changes.edit(module, Edit::replace(import.specifier_range, specifier));
            return Ok(());
        }
        for (entry, wish) in import.entries.iter().zip(wishes) {
            if wish != Some(Wanted::like(import.specifier.clone(), import, entry)) {
                wish.into_iter().for_each(|it| self.changes.add(path, it, Some(entry)));
                self.changes.of(path).removals.push(entry.range.start());
            }
        }
        Ok(())
    }

    /// An import of everything no longer brings what has left. A file that passes names on gets them
    /// all, and any other those that it uses.
    fn follow_star(&mut self, module: &Module, import: &Import, like: &Example) -> Result<()> {
        let path = &module.source.path;
        let Some(transfer) = self.routes.transfer.as_ref().filter(|it| it.from_key == like.key)
        else {
            return Ok(());
        };
        if self.routes.modules.is_some() || module.key == transfer.to_key {
            return Ok(());
        }
        let passes_on = import.is_reexport || path.file_stem().is_some_and(|it| it == "__init__");
        let has_all = |(other, entry): (&Import, &Entry)| {
            entry.what == What::Star
                && self.before.target(module, other).as_ref() == Some(&transfer.to_key)
        };
        if import.is_reexport && module.entries().any(has_all) {
            return Ok(());
        }
        for moved in transfer.names.iter().filter(|it| it.is_public && !module.binds(&it.name)) {
            if passes_on || module.uses.iter().any(|it| it.name == moved.name) {
                let specifier =
                    self.after.system.spell(self.after, path, &transfer.to_key, Some(like))?;
                let wanted = Wanted {
                    is_type: moved.is_type || import.is_type,
                    is_reexport: import.is_reexport,
                    ..Wanted::new(specifier, What::Name(moved.name.clone()))
                };
                self.changes.add(path, wanted, import.entries.first());
            }
        }
        Ok(())
    }

    /// What takes the place of an entry whose module is now `key`, and the name that it binds.
    pub fn module_import(
        &self,
        module: &Module,
        (import, entry): (&Import, &Entry),
        key: &Path,
    ) -> Result<(Wanted, String)> {
        let like = self
            .before
            .target(module, import)
            .map(|key| Example { specifier: import.specifier.clone(), key });
        let (home, _) = self.routes.home(module, import.range.start());
        let (mut wanted, name) =
            self.after.system.import_module(self.after, &home, key, like.as_ref())?;
        let is_there = self.binding_of(module, key) == Some(&name);
        let is_taken = name != entry.local && module.names.contains(&name) && !is_there;
        wanted.alias = (entry.is_aliased || is_taken).then(|| entry.local.clone());
        wanted.is_type = entry.is_type;
        let local = wanted.alias.clone().unwrap_or(name);
        Ok((wanted, local))
    }

    /// The name under which a file has the module `key` already.
    fn binding_of<'m>(&self, module: &'m Module, key: &Path) -> Option<&'m String> {
        let fits = |(import, entry): &(&Import, &Entry)| {
            import.place == Place::Top
                && !import.is_reexport
                && !entry.is_type
                && entry.local != "_"
                && self.before.bound(module, import, entry).as_deref() == Some(key)
        };
        module.entries().find(fits).map(|it| &it.1.local)
    }

    /// The name by which a place reaches the module `key`, which is imported if need be. `near` is the
    /// import that led to the old module.
    pub fn reach(
        &mut self,
        module: &Module,
        at: TextSize,
        key: &Path,
        near: Option<(&Import, &Entry)>,
    ) -> Result<String> {
        let (home, _) = self.routes.home(module, at);
        let carried = self.routes.carrying(module, at);
        let arrival = carried.map(|it| self.after.module(&it.to)).transpose()?;
        let host = arrival.as_deref().unwrap_or(module);
        if let Some(name) = self.binding_of(host, key) {
            return Ok(name.clone());
        }
        let like = near.and_then(|(import, _)| {
            Some(Example {
                specifier: import.specifier.clone(),
                key: self.before.target(module, import)?,
            })
        });
        let system = self.after.system;
        let (mut wanted, mut name) = system.import_module(self.after, &home, key, like.as_ref())?;
        let is_taken = |name: &String| module.names.contains(name) || host.names.contains(name);
        if near.is_some_and(|it| self.before.binds_the_root(it.1)) {
            name = system.spell(self.after, &home, key, like.as_ref())?;
            wanted = Wanted::new(name.clone(), What::Module);
        } else if is_taken(&name) {
            name += match system.linking() {
                Linking::Copies => "_module",
                Linking::Live => "Module",
                Linking::Qualified => "pkg",
            };
            wanted.alias = Some(name.clone());
        }
        wanted.is_type = near.is_some_and(|it| it.1.is_type);
        let near = near.filter(|_| system.linking() != Linking::Qualified);
        match near.filter(|it| carried.is_none() || it.0.place != Place::Top) {
            Some((_, entry)) => self.changes.add(&module.source.path, wanted, Some(entry)),
            None => self.changes.add(&host.source.path, wanted, None),
        }
        Ok(name)
    }

    fn follow_use(&mut self, module: &Module, used: &Use) -> Result<()> {
        let Some((import, entry)) = module.provider(used) else { return Ok(()) };
        let (at, routes) = (used.range.start(), self.routes);
        let (home, own) = routes.home(module, at);
        let Some((key, depth)) = self.before.qualifier(module, used) else {
            return self.drop_alias(module, used, (import, entry), &own);
        };
        let member = used.members.get(depth);
        let new = member.map_or_else(|| routes.module(&key), |it| routes.member(&key, &it.0));
        match member {
            None => {
                if routes.transfer.as_ref().is_some_and(|it| it.from_key == key) {
                    self.assigned.extend(patched_name(module, used.up_to(depth)));
                }
                self.escaping.insert(key.clone());
            }
            Some((name, _)) => {
                self.taken.insert((key.clone(), name.clone()));
                if routes.transfer.as_ref().is_some_and(|it| it.from_key == key) {
                    self.qualified.insert(name.clone());
                    let is_assigned = used.is_assigned && used.members.len() == depth + 1;
                    self.assigned.extend(is_assigned.then(|| name.clone()));
                }
            }
        }
        if let Some((name, range)) =
            member.filter(|_| new == own && (key != module.key || new != key))
        {
            require_unshadowed(module, name, at)?;
            self.changes.edit(module, Edit::delete(TextRange::new(at, range.start())));
            return Ok(());
        }
        let Some(base) = self.before.bound(module, import, entry).filter(|_| new != key) else {
            return Ok(());
        };
        let is_whole = routes.module(&key) == new;
        let (new_base, target) = (routes.module(&base), self.before.target(module, import));
        let qualifier = match new.strip_prefix(&new_base) {
            _ if self.before.binds_the_root(entry) && is_whole => {
                let like =
                    target.clone().map(|key| Example { specifier: import.specifier.clone(), key });
                let dotted = self.after.system.spell(self.after, &home, &new, like.as_ref())?;
                require_unshadowed(module, dotted.split('.').next().unwrap_or_default(), at)?;
                let is_imported = target.is_some_and(|it| routes.module(&it) != it)
                    || dotted.split('.').next() == Some(&entry.local);
                if is_imported {
                    dotted
                } else {
                    self.reach(module, at, &new, Some((import, entry)))?
                }
            }
            Ok(rest) if is_whole => {
                let keeps_its_name = new_base == base || entry.is_aliased;
                let name = match keeps_its_name {
                    true => entry.local.clone(),
                    false => self.module_import(module, (import, entry), &new_base)?.1,
                };
                rest.iter().fold(name, |path, it| format!("{path}.{}", it.display()))
            }
            _ => self.reach(module, at, &new, Some((import, entry)))?,
        };
        // The whole path is written anew, since even a part that reads the same may be another module.
        self.changes.edit(module, Edit::replace(used.up_to(depth), qualifier));
        Ok(())
    }

    /// A name that comes to be in the module of its declaration needs no import, and so has no alias.
    fn drop_alias(
        &mut self,
        module: &Module,
        used: &Use,
        (import, entry): (&Import, &Entry),
        own: &Path,
    ) -> Result<()> {
        let (What::Name(name), Some(target)) = (&entry.what, self.before.target(module, import))
        else {
            return Ok(());
        };
        if entry.is_aliased && self.routes.member(&target, name) == own && target != module.key {
            let parts = self.before.parts(&target)?;
            let default =
                parts.iter().flat_map(|it| &it.items).find(|it| it.is_default && name == "default");
            let name = default.and_then(|it| it.names.first()).map_or(name, |it| &it.0);
            require_unshadowed(module, name, used.range.start())?;
            self.changes.edit(module, Edit::replace(used.range, name));
        }
        Ok(())
    }
}

/// Refuses to write a bare name into a file in which a local variable may hide it.
fn require_unshadowed(module: &Module, name: &str, at: TextSize) -> Result<()> {
    if !module.names.contains(name)
        || module.binds(name)
        || module.entries().any(|it| it.1.local == name)
    {
        return Ok(());
    }
    let message = format!(
        "`{name}` would be written at {}, but means something else in that file",
        module.source.place(at)
    );
    Err(Error::new(ErrorKind::Conflict, message, format!("rename the other `{name}` first"))
        .at([module.source.site(at)]))
}

/// The `name` of `setattr(module, "name", ..)` and of `patch.object(module, "name")`.
fn patched_name(module: &Module, argument: TextRange) -> Option<String> {
    let text = &module.source.text;
    let callee = text[..argument.start().into()].trim_end().strip_suffix('(')?;
    let string = module.texts.iter().find(|it| it.start() > argument.end())?;
    let between =
        text[TextRange::new(argument.end(), string.start())].trim_end_matches(['"', '\'']);
    let is_a_patch = callee.ends_with("setattr") || callee.ends_with("patch.object");
    (is_a_patch && between.trim() == ",").then(|| text[*string].to_owned())
}
