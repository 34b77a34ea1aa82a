//! The names that cross a cut: what the moved text needs from its old file, and the reverse.

use std::collections::BTreeSet;

use refactor_text::{Edit, TextSize};

use super::module::{Entry, Import, Item, Module, Place, Use, Wanted, What};
use super::project::{Example, Linking};
use super::users::Users;
use crate::api::request::Risk;
use crate::api::{Error, ErrorKind, Result};

pub(super) struct Cut<'a> {
    pub source: &'a Module,
    pub destination: &'a Module,
    /// The source's items that move.
    pub items: &'a [&'a Item],
    pub is_merge: bool,
}

#[derive(Default)]
pub(super) struct Supplied {
    /// Moved names that others can still import from the source.
    pub still_exported: BTreeSet<String>,
    /// The declarations that stay though the moved text needs them, directly or not.
    pub left_behind: BTreeSet<String>,
}

impl Cut<'_> {
    pub fn holds(&self, at: TextSize) -> bool {
        self.items.iter().any(|it| it.range.contains(at))
    }

    pub fn moved(&self, name: &str) -> Option<&Item> {
        self.items.iter().copied().find(|it| it.declares(name))
    }

    /// The uses of a name in the text that moves, or in the text that stays.
    pub fn uses<'a>(&'a self, name: &'a str, moving: bool) -> impl Iterator<Item = &'a Use> {
        self.source
            .uses
            .iter()
            .filter(move |it| it.name == name && self.holds(it.range.start()) == moving)
    }

    /// With `keeps`, the source goes on exporting what moves.
    pub fn supply(&self, users: &mut Users, keeps: bool) -> Result<Supplied> {
        let mut supplied = Supplied::default();
        self.require_free_names(users)?;
        self.carry_imports(users)?;
        if self.source.key != self.destination.key {
            self.supply_moved_text(users, &mut supplied)?;
            self.supply_the_rest(users, &mut supplied, keeps)?;
        }
        self.allow_file_bound_names(users)?;
        Ok(supplied)
    }

    fn require_free_names(&self, users: &Users) -> Result<()> {
        let (source, destination) = (self.source, self.destination);
        let names =
            self.items.iter().flat_map(|it| &it.names).filter(|it| !matches!(&*it.0, "_" | "init"));
        for (name, at) in names.filter(|_| source.key != destination.key) {
            for part in users.after.parts(&destination.key)? {
                let is_another = |(import, _): &(&Import, &Entry)| {
                    let target = users.before.target(&part, import);
                    target.as_ref() != Some(&source.key)
                };
                let imported = part.imported(name).filter(is_another).map(|it| it.1.range.start());
                let has_default =
                    |it: &&Item| it.is_default && self.moved(name).is_some_and(|it| it.is_default);
                let declared = part.item(name).or(part.items.iter().find(has_default));
                if let Some(other) = declared.map(|it| it.start).or(imported) {
                    return Err(self.taken(name, at.start(), (&part, other)));
                }
            }
        }
        Ok(())
    }

    fn taken(&self, name: &str, at: TextSize, (other, there): (&Module, TextSize)) -> Error {
        let message = format!("`{name}` means something else in {}", other.source.name);
        Error::new(ErrorKind::Conflict, message, "rename one of the two first").at([
            self.source.source.site(at),
            other.source.site(there).noted(format!("the other `{name}`")),
        ])
    }

    /// Gives the destination the imports that the moved text rests on, in the order that they had.
    fn carry_imports(&self, users: &mut Users) -> Result<()> {
        let (source, destination, before) = (self.source, self.destination, users.before);
        let moving: Vec<_> = source.uses.iter().filter(|it| self.holds(it.range.start())).collect();
        for import in source.imports.iter().filter(|it| it.place == Place::Top) {
            let target = before.target(source, import);
            let like =
                target.clone().map(|key| Example { specifier: import.specifier.clone(), key });
            let specifier = |users: &Users| match &like {
                Some(like)
                    if users.after.resolve(&destination.source.path, &like.specifier) != target =>
                {
                    before.system.spell(
                        users.after,
                        &destination.source.path,
                        &like.key,
                        Some(like),
                    )
                }
                _ => Ok(import.specifier.clone()),
            };
            let is_own = |entry: &Entry| match before.bound(source, import, entry) {
                Some(key) if entry.what != What::Module => key == destination.key,
                _ => target.as_ref() == Some(&destination.key),
            };
            if import.entries.is_empty()
                && self.is_merge
                && target.as_ref() != Some(&destination.key)
            {
                let wanted = Wanted::new(specifier(users)?, What::Star);
                users.changes.add(&destination.source.path, wanted, None);
            }
            for entry in import.entries.iter().filter(|it| !is_own(it)) {
                let rests =
                    |it: &&&Use| source.provider(it).is_some_and(|it| it.1.range == entry.range);
                let is_needed = match entry.what {
                    _ if self.is_merge => true,
                    _ if import.is_reexport => false,
                    What::Star => self.needs_star(users, import, &moving)?,
                    _ if import.specifier == "__future__" => {
                        !before.paths.contains(&destination.source.path)
                            || moving.iter().any(|it| it.is_type)
                    }
                    _ => moving.iter().filter(rests).any(|it| !self.loses_its_qualifier(users, it)),
                };
                if !is_needed {
                    continue;
                }
                if !self.is_merge {
                    self.require_one_variable(users, &entry.local)?;
                }
                let wanted = Wanted::like(specifier(users)?, import, entry);
                match destination
                    .imported(&entry.local)
                    .filter(|_| !import.is_reexport && entry.what != What::Star)
                {
                    Some((there, own)) => {
                        let is_same = own.what == entry.what
                            && (there.specifier == wanted.specifier
                                || target.is_some()
                                    && users.after.target(destination, there) == target);
                        let shares_a_root =
                            before.binds_the_root(own) && before.binds_the_root(entry);
                        // One that comes through another module may be the same thing. The check will tell.
                        let may_be_same =
                            own.what == entry.what && matches!(own.what, What::Name(_));
                        if own.is_type && !entry.is_type && is_same {
                            users
                                .changes
                                .of(&destination.source.path)
                                .removals
                                .push(own.range.start());
                        } else if is_same || may_be_same {
                            continue;
                        } else if !shares_a_root && entry.local != "_" {
                            return Err(self.taken(
                                &entry.local,
                                entry.range.start(),
                                (destination, own.range.start()),
                            ));
                        }
                    }
                    None if let Some(item) =
                        destination.item(&entry.local).filter(|_| !import.is_reexport) =>
                    {
                        let is_same =
                            target.is_some() && entry.what == What::Name(entry.local.clone());
                        if is_same {
                            continue;
                        }
                        return Err(self.taken(
                            &entry.local,
                            entry.range.start(),
                            (destination, item.start),
                        ));
                    }
                    None => {}
                }
                users.changes.add(&destination.source.path, wanted, None);
            }
        }
        Ok(())
    }

    fn loses_its_qualifier(&self, users: &Users, used: &Use) -> bool {
        let qualifier = users.before.qualifier(self.source, used);
        qualifier
            .is_some_and(|(key, depth)| key == self.destination.key && depth < used.members.len())
    }

    /// Whether a name that nothing else binds may come from this import of everything.
    fn needs_star(&self, users: &Users, import: &Import, moving: &[&Use]) -> Result<bool> {
        let (source, project) = (self.source, users.before);
        let unbound: Vec<_> = moving
            .iter()
            .filter(|it| source.provider(it).is_none() && !source.binds(&it.name))
            .collect();
        let Some(target) = project.target(source, import) else { return Ok(!unbound.is_empty()) };
        let has = |part: &Module| {
            let has_a_star = part.entries().any(|it| it.1.what == What::Star);
            unbound.iter().any(|it| has_a_star || part.binds(&it.name))
        };
        Ok(project.parts(&target)?.iter().any(|it| has(it)))
    }

    fn supply_moved_text(&self, users: &mut Users, supplied: &mut Supplied) -> Result<()> {
        let (source, destination, project) = (self.source, self.destination, users.before);
        let (parts, linking) = (project.parts(&source.key)?, project.system.linking());
        let staying = |name: &str| {
            let found = parts.iter().find_map(|part| Some((part, part.item(name)?)));
            found.filter(|_| self.moved(name).is_none())
        };
        let is_needed_back = self
            .items
            .iter()
            .flat_map(|it| &it.names)
            .any(|it| self.uses(&it.0, false).next().is_some());
        for used in source.uses.iter().filter(|it| self.holds(it.range.start())) {
            let is_imported = source
                .provider(used)
                .is_some_and(|it| it.0.place != Place::Top && self.holds(it.0.range.start()));
            let Some((part, item)) = staying(&used.name).filter(|_| !is_imported) else { continue };
            supplied.left_behind.insert(used.name.clone());
            self.require_one_variable(users, &used.name)?;
            if linking == Linking::Qualified {
                require_exported(part, item, &used.name)?;
                let name = users.reach(source, used.range.start(), &source.key, None)?;
                users.changes.edit(source, Edit::insert(used.range.start(), format!("{name}.")));
                continue;
            }
            if let Some(other) = destination.item(&used.name) {
                return Err(self.taken(&used.name, used.range.start(), (destination, other.start)));
            }
            self.export(users, &used.name);
            let is_type = match linking {
                Linking::Copies => {
                    (is_needed_back || item.is_type)
                        && self.uses(&used.name, true).all(|it| it.is_type)
                }
                _ => source.items.iter().filter(|it| it.declares(&used.name)).all(|it| it.is_type),
            };
            let wanted = import_of(users, (destination, source), item, &used.name, is_type)?;
            match destination.imported(&used.name) {
                Some((_, own)) if own.is_type && !is_type => {
                    users.changes.of(&destination.source.path).removals.push(own.range.start())
                }
                Some(_) => continue,
                None => {}
            }
            users.changes.add(&destination.source.path, wanted, None);
        }
        let mut pending = Vec::from_iter(supplied.left_behind.clone());
        while let Some((part, item)) = pending.pop().and_then(|it| staying(&it)) {
            let inside = part
                .uses
                .iter()
                .filter(|it| item.range.contains_range(it.range) && staying(&it.name).is_some());
            pending.extend(
                inside
                    .map(|it| it.name.clone())
                    .filter(|it| supplied.left_behind.insert(it.clone())),
            );
        }
        Ok(())
    }

    fn supply_the_rest(
        &self,
        users: &mut Users,
        supplied: &mut Supplied,
        keeps: bool,
    ) -> Result<()> {
        let (source, destination, project) = (self.source, self.destination, users.before);
        let (linking, path) = (project.system.linking(), &source.source.path);
        let names: BTreeSet<_> =
            self.items.iter().flat_map(|it| &it.names).map(|it| &it.0).collect();
        for (name, item) in names.into_iter().filter_map(|it| Some((it, self.moved(it)?))) {
            let keeps = keeps && (item.is_exported || source.lists(name));
            if linking == Linking::Qualified {
                self.qualify(users, name, item, keeps)?;
                continue;
            }
            let is_needed = self.uses(name, false).next().is_some();
            let is_type = self.items.iter().filter(|it| it.declares(name)).all(|it| it.is_type);
            if is_needed || source.lists(name) {
                self.export(users, name);
            }
            if is_needed {
                self.require_one_variable(users, name)?;
            }
            let mut wanted = import_of(users, (source, destination), item, name, is_type)?;
            if linking == Linking::Copies {
                // What only annotations need closes no cycle.
                wanted.is_type = !keeps
                    && (is_type || !supplied.left_behind.is_empty())
                    && self.uses(name, false).all(|it| it.is_type);
                // `import x as x` is how a module without `__all__` says that it exports `x`.
                wanted.alias = (keeps && !is_needed && !source.lists(name)).then(|| name.clone());
                supplied
                    .still_exported
                    .extend((is_needed && !wanted.is_type || keeps).then(|| name.clone()));
            } else if keeps {
                supplied.still_exported.insert(name.clone());
                let passed_on = Wanted { is_reexport: true, alias: None, ..wanted.clone() };
                users
                    .changes
                    .of(path)
                    .additions
                    .extend((!source.lists(name)).then_some((passed_on, None)));
            }
            if is_needed || keeps && (linking == Linking::Copies || source.lists(name)) {
                users.changes.add(path, wanted, None);
            }
        }
        Ok(())
    }

    /// In Go, the uses that stay in the package come to name the new one.
    fn qualify(&self, users: &mut Users, name: &str, item: &Item, keeps: bool) -> Result<()> {
        let (source, key, project) = (self.source, &self.destination.key, users.before);
        for part in project.parts(&source.key)? {
            let stays = |at: TextSize| part.source.path != source.source.path || !self.holds(at);
            if let Some(method) =
                part.items.iter().find(|it| it.owner.as_deref() == Some(name) && stays(it.start))
            {
                let message = format!("`{name}` has a method in {}", part.source.name);
                let hint = format!("first bring its methods to {}", source.source.name);
                return Err(Error::new(ErrorKind::Conflict, message, hint)
                    .at([part.source.site(method.start)]));
            }
            for used in part.uses.iter().filter(|it| it.name == name && stays(it.range.start())) {
                require_exported(source, item, name)?;
                let package = users.reach(&part, used.range.start(), key, None)?;
                users.changes.edit(&part, Edit::insert(used.range.start(), format!("{package}.")));
            }
        }
        if keeps {
            let message = "a declaration that leaves a Go package cannot stay exported from it";
            return Err(Error::new(
                ErrorKind::Unsupported,
                message,
                "move it, then insert an alias",
            ));
        }
        Ok(())
    }

    /// Puts `export` before each declaration of the name that lacks it.
    fn export(&self, users: &mut Users, name: &str) {
        let stays_listed = self.source.lists(name) && self.moved(name).is_none();
        if users.before.system.linking() == Linking::Live && !stays_listed {
            for item in self.source.items.iter().filter(|it| it.declares(name) && !it.is_exported) {
                users.changes.edit(self.source, Edit::insert(item.start, "export "));
            }
        }
    }

    /// Refuses to import a variable that is assigned later, where the two modules would then disagree.
    fn require_one_variable(&self, users: &Users, name: &str) -> Result<()> {
        let importer_moves = self.moved(name).is_none();
        let assignment = match users.before.system.linking() {
            Linking::Copies => self
                .source
                .uses
                .iter()
                .find(|it| it.name == name && it.is_assigned && it.members.is_empty()),
            Linking::Live => {
                self.uses(name, importer_moves).find(|it| it.is_assigned && it.members.is_empty())
            }
            Linking::Qualified => return Ok(()),
        };
        if assignment.is_none() && !users.assigned.contains(name) {
            return Ok(());
        }
        let message = format!(
            "`{name}` is assigned after its declaration, so it cannot be shared by an import"
        );
        let hint = format!("move `{name}` and all that use it together");
        let at = assignment.or(self.uses(name, importer_moves).next());
        Err(Error::new(ErrorKind::Conflict, message, hint)
            .at(at.map(|it| self.source.source.site(it.range.start()))))
    }

    fn allow_file_bound_names(&self, users: &Users) -> Result<()> {
        let (text, project) = (&self.source.source.text, users.before);
        let is_code =
            |at: TextSize| self.holds(at) && !self.source.texts.iter().any(|it| it.contains(at));
        for name in project.system.file_bound_names() {
            let found = refactor_text::whole_words(text, name).map(|it| it.start());
            let is_free = |at: &TextSize| is_code(*at) && !text[..(*at).into()].ends_with('.');
            let sites: Vec<_> =
                found.filter(is_free).map(|it| self.source.source.site(it)).collect();
            if !sites.is_empty() {
                let message =
                    format!("the moved text uses `{name}`, whose value depends on the file");
                let advice = "first keep its value in a variable that stays";
                project.session.task.risk(Risk::SideEffects, message, advice, sites)?;
            }
        }
        Ok(())
    }
}

/// An import, in the first module, of a name that the second will declare.
fn import_of(
    users: &Users,
    (importer, exporter): (&Module, &Module),
    item: &Item,
    name: &str,
    is_type: bool,
) -> Result<Wanted> {
    let like = users.before.example(&[importer, exporter]);
    let specifier = users.after.system.spell(
        users.after,
        &importer.source.path,
        &exporter.key,
        like.as_ref(),
    )?;
    let alias = item.is_default.then(|| name.to_owned());
    Ok(Wanted {
        alias,
        is_type,
        ..Wanted::new(specifier, What::Name(item.exported(name).to_owned()))
    })
}

fn require_exported(module: &Module, item: &Item, name: &str) -> Result<()> {
    if name.starts_with(char::is_uppercase) {
        return Ok(());
    }
    let message = format!("`{name}` is private to its package, and would be used from another");
    let hint =
        format!("move `{name}` and what uses it together, or first rename it with a capital");
    Err(Error::new(ErrorKind::Conflict, message, hint).at([module.source.site(item.start)]))
}
