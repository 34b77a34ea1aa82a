//! What is private on one side of the move and used from the other.

use std::collections::BTreeSet;
use std::rc::Rc;
use std::sync::Arc;

use refactor_syntax::rust::{Role, Word};
use refactor_syntax::{Declaration, Kind};
use refactor_text::{TextRange, TextSize};

use super::names::Meanings;
use super::visibility::rewritten;
use super::{Changes, Item, Job};
use crate::api::Result;
use crate::languages::rust::{Module, ModulePath, Provider, RustSource};
use crate::semantics::Found;
use crate::workspace::{Location, Source};

/// Something in the moved text that can have a visibility.
struct Declared {
    offset: TextSize,
    /// Empty for a tuple's field and for an import.
    name: String,
    is_member: bool,
}

pub(super) fn is_member(declaration: &Declaration) -> bool {
    declaration.kind == Kind::Field || declaration.is_associated()
}

fn declared_in(source: &Arc<Source>, range: TextRange) -> Result<Vec<Declared>> {
    let (file, mut found) = (source.rust()?, Vec::new());
    let nameless = |offset, is_member| Declared { offset, name: String::new(), is_member };
    for declaration in file.declarations().into_iter().filter(|it| range.contains_range(it.range)) {
        let offset = declaration.name_range.start();
        let fields = file.fields_of(offset).into_iter().filter(|it| file.is_tuple_field(*it));
        found.extend(fields.map(|it| nameless(it, true)));
        found.push(Declared { offset, is_member: is_member(&declaration), name: declaration.name });
    }
    let imports = file.imports().into_iter().filter(|it| range.contains_range(it.leaf));
    found.extend(imports.map(|it| nameless(it.leaf.start(), false)));
    Ok(found)
}

impl Job<'_> {
    /// Every declaration on `path` must be visible from `user`.
    pub(super) fn open_path(&self, path: &[String], user: &ModulePath, changes: &mut Changes) {
        for end in (2..=path.len()).filter(|_| path[0] == "crate") {
            let holder = self.scopes.module_named(&self.from, &path[..end - 1], false);
            let route = holder.as_ref().and_then(|it| self.scopes.lookup(it, &path[end - 1]));
            let providers = route.map(|it| it.providers).unwrap_or_default();
            for provider in providers.iter().filter(|it| !self.scopes.is_visible(it, user)) {
                // An import can be no more visible than what it imports.
                let Provider::Import(module, import) = provider else { continue };
                let imported = self.scopes.items_named(module, &import.path).into_iter();
                let imported =
                    imported.map(|(home, it)| home.source.location(it.name_range.start()));
                let own = module.source.location(import.leaf.start());
                changes.needs.extend(imported.chain([own]).map(|it| (it, Some(user.clone()))));
            }
            let crates = holder.map(|it| it.extern_crates(&path[end - 1])).unwrap_or_default();
            changes.needs.extend(crates.into_iter().map(|it| (it, Some(user.clone()))));
            for (module, item) in self.scopes.items_named(&self.from, &path[..end]) {
                changes
                    .needs
                    .push((module.source.location(item.name_range.start()), Some(user.clone())));
            }
        }
    }

    /// What stays behind and the moved text uses.
    pub(super) fn open_what_is_used(
        &self,
        meanings: &Meanings,
        changes: &mut Changes,
    ) -> Result<()> {
        let mut members = self.from.file.declarations();
        members.retain(is_member);
        for (location, (name, found)) in &meanings.tokens {
            let source = self.session.files().require(self.view, &location.path)?;
            let Some(module) = self.scopes.at(&source, location.offset) else { continue };
            let mut targets = Vec::new();
            for found in found {
                let Found::Inside(target, range) = found else { continue };
                let file = target.rust()?;
                let is_needed = name.is_empty() || file.declaration_at(range.start()).is_some();
                targets.extend(is_needed.then(|| target.location(range.start())));
                if module.file.needs_every_field(location.offset) {
                    targets.extend(self.fields_behind(target, range.start()));
                }
            }
            // The server may lose its way in a macro or a chain of generics; a member of that name is then the likely target.
            let likely = members.iter().filter(|it| found.is_empty() && it.name == *name);
            targets.extend(likely.map(|it| self.from.source.location(it.name_range.start())));
            // The header of an impl stays, but a function that leaves it takes a copy.
            let user = match self.moves(location) {
                true => Some(self.home(&module, location.offset)),
                false => Some(self.to.path.clone()),
            };
            changes.needs.extend(
                targets.into_iter().filter(|it| !self.moves(it)).map(|it| (it, user.clone())),
            );
        }
        Ok(())
    }

    /// The fields of the struct that is declared at `offset`, or that an alias there stands for.
    fn fields_behind(&self, source: &Source, offset: TextSize) -> Vec<Location> {
        let Some(module) = self.scopes.at(source, offset) else { return Vec::new() };
        let alias = module.file.declaration_at(offset).filter(|it| it.kind == Kind::Type);
        let words = alias.into_iter().flat_map(|it| module.file.words_in(it.range));
        let named = words.flat_map(|it| {
            self.scopes.items_named(&module, &[it.occurrence.qualifier, vec![it.name]].concat())
        });
        let structs = named.map(|(home, it)| (home, it.name_range.start()));
        let fields = structs.chain([(module.clone(), offset)]).flat_map(|(home, offset)| {
            home.file.fields_of(offset).into_iter().map(move |it| home.source.location(it))
        });
        fields.collect()
    }

    /// What moves and is used by the code that stays.
    pub(super) fn open_members(&self, changes: &mut Changes) -> Result<()> {
        let private = self.keep_reaches(changes)?;
        let names: BTreeSet<_> = private.iter().map(|(_, name)| name.as_str()).collect();
        let mut uses = Vec::new();
        let seen_from =
            if self.crosses() { self.from.path.first(0) } else { self.from.path.clone() };
        let modules = self.scopes.within(&seen_from);
        let is_apart = |it: &&Rc<Module>| !self.to.path.contains(&self.renamed(&it.path));
        for module in modules.iter().filter(|_| !names.is_empty()).filter(is_apart) {
            for name in &names {
                uses.extend(
                    self.member_uses(module, name)
                        .into_iter()
                        .map(|it| (it, module.path.clone(), *name)),
                );
            }
            for word in self.scopes.tails_from_macros(module, module.body)? {
                let stays = !self.moves(&module.source.location(word.start()));
                let is_meant = |(location, name): &&(Location, String)| {
                    stays
                        && *name == word.name
                        && self
                            .from
                            .file
                            .declaration_at(location.offset)
                            .is_some_and(|it| word.may_be_member(&it))
                };
                let meant = private.iter().filter(is_meant);
                changes.needs.extend(meant.map(|(it, _)| (it.clone(), Some(module.path.clone()))));
            }
        }
        let locations: Vec<_> = uses.iter().map(|(location, ..)| location.clone()).collect();
        for ((_, user, name), found) in
            uses.into_iter().zip(self.session.look_up(self.view, &locations)?)
        {
            let is_target = |member: &Location| {
                found.iter().any(|it| matches!(it, Found::Inside(source, range) if source.path == member.path && range.contains(member.offset)))
            };
            let meant = private
                .iter()
                .filter(|(member, own)| own == name && (found.is_empty() || is_target(member)));
            changes.needs.extend(meant.map(|(member, _)| (member.clone(), Some(user.clone()))));
        }
        Ok(())
    }

    /// Has `pub(super)` and the like reach as far as they did. Gives the members that are private to the old module.
    fn keep_reaches(&self, changes: &mut Changes) -> Result<Vec<(Location, String)>> {
        let mut private = Vec::new();
        for (source, range) in self.regions() {
            for Declared { offset, name, is_member } in declared_in(source, range)? {
                let (Some(written), Some(module)) =
                    (source.rust()?.visibility_range(offset), self.scopes.at(source, offset))
                else {
                    continue;
                };
                let (location, is_outermost) = (source.location(offset), module.is(&self.from));
                match &source.text[written] {
                    // In another crate, no restriction keeps its meaning.
                    restricted if self.crosses() && restricted != "pub" => {
                        changes.needs.push((location.clone(), Some(self.home(&module, offset))));
                        let is_known = is_outermost && !is_member && self.all.merged.is_none();
                        private.extend(
                            (!is_known && (is_member || !name.is_empty()))
                                .then_some((location, name)),
                        );
                    }
                    "" if is_member && is_outermost => private.push((location, name)),
                    "" | "pub" | "pub(crate)" => {}
                    // What was meant for the destination alone is now its own.
                    restricted
                        if is_outermost
                            && self.scopes.reach(&module.path, restricted).as_ref()
                                == Some(&self.to.path) =>
                    {
                        changes.edit(source, rewritten(&source.text, written, String::new()));
                    }
                    // The ledger knows the item's own users.
                    _ if is_outermost && !is_member && self.all.merged.is_none() => {
                        changes.needs.push((location.clone(), Some(self.to.path.clone())));
                        changes.shifted.push(location);
                    }
                    restricted => {
                        let reach =
                            self.scopes.reach(&module.path, restricted).map(|it| self.renamed(&it));
                        changes.needs.push((location, reach));
                    }
                }
            }
        }
        Ok(private)
    }

    /// The places in `module` that stay and could use a member of this name, or a tuple's field if it is empty.
    fn member_uses(&self, module: &Module, name: &str) -> Vec<Location> {
        if name.is_empty() {
            let indexes = module
                .file
                .tuple_indexes_in(module.body)
                .into_iter()
                .filter(|it| module.holds(*it));
            return indexes
                .map(|it| module.source.location(it))
                .filter(|it| !self.moves(it))
                .collect();
        }
        let may_be_one = |it: &Word| match it.occurrence.role {
            Role::Declaration(_) => false,
            Role::Path(_) => !it.is_head || self.crosses(),
            _ => true,
        };
        self.staying_words(module, name)
            .filter(may_be_one)
            .map(|it| module.source.location(it.start()))
            .collect()
    }
}

impl Item<'_> {
    /// Code that builds or matches a struct needs even the fields that it does not name.
    pub(super) fn open_fields(&self, changes: &mut Changes) {
        let fields: Vec<_> =
            self.declared().flat_map(|it| self.from.file.fields_of(it.offset)).collect();
        let seen_from =
            if self.crosses() { self.from.path.first(0) } else { self.from.path.clone() };
        for module in self.scopes.within(&seen_from) {
            if !fields.is_empty() && !self.to.path.contains(&module.path) && self.builds_it(&module)
            {
                let locations = fields.iter().map(|it| self.from.source.location(*it));
                changes.needs.extend(locations.map(|it| (it, Some(self.renamed(&module.path)))));
            }
        }
    }

    /// Whether code that stays in `module` builds or matches the struct, and so needs all its fields.
    fn builds_it(&self, module: &Module) -> bool {
        let stays = |offset| module.holds(offset) && !self.moves(&module.source.location(offset));
        let by_name = self.ledger.ours().any(|(_, it)| {
            let offset = it.range.start();
            it.is_compiled_in_place()
                && it.source.path == module.source.path
                && stays(offset)
                && module.file.needs_every_field(offset)
        });
        let mut impls = module.impls_of(&self.item.name).filter(|it| stays(it.range.start()));
        let is_its_alias = |it: &&Declaration| {
            it.kind == Kind::Type
                && !self.from.file.words_named(&self.item.name, it.range).is_empty()
        };
        let aliases = self.from.items.iter().filter(is_its_alias);
        let mut by_alias = aliases.flat_map(|it| self.staying_words(module, &it.name));
        by_name
            || by_alias.any(|it| module.file.needs_every_field(it.start()))
            || impls.any(|it| {
                ["Self(", "Self {"].iter().any(|own| module.source.text[it.range].contains(own))
            })
    }
}
