//! The paths and imports that lead to the moved item.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use refactor_syntax::rust::{Cfg, Edition, Import, NewImport, Place, Role};
use refactor_syntax::{Kind, Namespace};
use refactor_text::{Edit, TextRange, TextSize};

use super::{Changes, Item, Job, unsupported};
use crate::api::Result;
use crate::languages::rust::imports::{pointed_link, shortened_link};
use crate::languages::rust::uses::Entry;
use crate::languages::rust::{Module, ModulePath, Provider, Route};
use crate::semantics::Verdict;
use crate::workspace::Location;

/// What can be settled only once every use has been seen.
#[derive(Default)]
pub(super) struct Pending<'a> {
    /// The modules that use the item without a path, by anchor, with the condition of each use.
    bare: BTreeMap<Location, (Rc<Module>, Vec<Cfg>)>,
    /// Links that are only the name, each with its module's anchor and the new path.
    links: Vec<(&'a Entry, Location, String)>,
}

impl Pending<'_> {
    pub fn add_bare(&mut self, module: &Rc<Module>, condition: Cfg) {
        let (_, conditions) =
            self.bare.entry(module.anchor()).or_insert_with(|| (module.clone(), Vec::new()));
        conditions.push(condition);
    }
}

impl Item<'_> {
    /// The ledger's entries that use the item. A constant in a pattern looks like a variable's declaration.
    pub(super) fn uses(&self) -> impl Iterator<Item = (usize, &Entry)> {
        self.ledger
            .ours()
            .filter(|(_, it)| it.declaration.as_ref().is_none_or(|it| it.kind.is_local()))
    }

    pub(super) fn follow_uses(&self, changes: &mut Changes) -> Result<()> {
        let mut pending = Pending::default();
        let is_reexported = self.serve_shared(changes) || self.keep_public(changes)?;
        let compiled = self.scopes.whole_condition(&self.from);
        for (id, entry) in self.uses() {
            let module = self.module_of(entry)?;
            // `None` in a doc test or a stray file.
            let home =
                Some(self.home(&module, entry.range.start())).filter(|_| entry.program().is_none());
            let user = home.as_ref().filter(|it| self.serves(it) && entry.is_compiled_in_place());
            if let Some(user) = user.filter(|_| !entry.condition.excludes(&compiled)) {
                self.note_needs(entry, user, changes);
            }
            let route = self.route_to_the_old_place(entry, &module)?;
            // A macro may be expanded in another crate, which cannot see the new place.
            let is_inside = home.as_ref().is_some_and(|it| it.common(&self.to.path).is_some())
                && !entry.in_macro_body();
            let is_cut_off =
                route.is_some_and(|it| !self.is_kept_public(&it)) && (is_inside || !is_reexported);
            // Whatever way it goes, an import of the item at the destination would clash with it.
            let is_in_the_way = entry.is_plain_code()
                && module.path == self.to.path
                && module.imports.iter().any(|it| {
                    it.leaf.contains_range(entry.range) && it.name() == Some(&entry.name)
                });
            if self.shared.contains(&id) {
                if is_in_the_way {
                    self.leave_to_the_twin(entry, &module, changes)?;
                }
            } else if self.ledger.verdicts[id] == Verdict::Shared {
                changes.visitors.extend(user.cloned().map(Some));
                self.split_import(entry, &module, home.as_ref(), is_cut_off, changes)?;
            } else if is_cut_off || is_in_the_way {
                changes.visitors.extend(user.cloned().map(Some));
                self.follow(entry, &module, home.as_ref(), &mut pending, changes)?;
            }
        }
        for (module, calls) in self.silent_users()? {
            let is_in_the_crate = self.renamed(&module.path).common(&self.to.path).is_some();
            if module.path != self.to.path && (is_in_the_crate || !is_reexported) {
                let user = Some(self.renamed(&module.path));
                changes.needs.extend(self.declared().map(|it| (it, user.clone())));
                changes.visitors.push(user);
                for call in calls {
                    pending.add_bare(&module, self.scopes.condition_of(&module, &call.occurrence));
                }
            }
        }
        let served = self.import_where_bare(&pending, is_reexported, changes);
        for (entry, _, path) in
            pending.links.iter().filter(|(_, anchor, _)| !served.contains(anchor))
        {
            changes.edit(&entry.source, pointed_link(&entry.source.text, entry.range, path));
        }
        Ok(())
    }

    /// What the entry's place calls the destination's crate.
    pub(super) fn root_at(
        &self,
        entry: &Entry,
        module: &Module,
        home: Option<&ModulePath>,
    ) -> &str {
        match home.map(|it| self.root_for(it)) {
            None => self.scopes.crate_name(module.path.package, &self.to.path),
            Some("crate") if entry.in_macro_body() => "$crate",
            Some(root) => root,
        }
    }

    /// The path from the entry to the destination. One that went down from its own module still does.
    pub(super) fn path_for(
        &self,
        entry: &Entry,
        module: &Rc<Module>,
        home: Option<&ModulePath>,
    ) -> Result<Vec<String>> {
        let whole = self.to.path.segments(self.root_at(entry, module, home));
        let first = entry.occurrence.qualifier.first().unwrap_or(&entry.name);
        let is_a_child = module.declared(first, Kind::Module).next().is_some()
            && entry.tree()?.edition() != Edition::Edition2015;
        let goes_down = entry.is_plain_code()
            && home == Some(&module.path)
            && module.path.contains(&self.to.path)
            && module.path != self.to.path;
        let below = whole.get(module.path.names.len() + 1..).unwrap_or_default().to_vec();
        Ok(match first.as_str() {
            "self" if goes_down => [vec![first.clone()], below].concat(),
            _ if goes_down && is_a_child => below,
            _ => whole,
        })
    }

    /// An import that brings in the item and, in another namespace, a namesake that stays.
    fn split_import(
        &self,
        entry: &Entry,
        module: &Rc<Module>,
        home: Option<&ModulePath>,
        is_cut_off: bool,
        changes: &mut Changes,
    ) -> Result<()> {
        let (file, offset) = (entry.tree()?, entry.offset_in_tree());
        let Some(import) =
            file.imports().into_iter().find(|it| it.leaf.contains(offset) && is_cut_off)
        else {
            return Ok(());
        };
        let is_used = |ours: bool| {
            let mut all = self.ledger.entries.iter().zip(&self.ledger.verdicts);
            !import.visibility.is_empty()
                || import.alias.is_some()
                || all.any(|(it, verdict)| {
                    verdict.is_ours() == ours
                        && it.shares_tree(entry)
                        && !it.is_prose()
                        && it.declaration.is_none()
                        && it.is_bare()
                        && !self.moves(&it.location())
                })
        };
        let path = [self.path_for(entry, module, home)?, vec![entry.name.clone()]].concat();
        let old = is_used(false).then(|| import.with_path(&import.path));
        let new = (is_used(true) && home != Some(&self.to.path)).then(|| import.with_path(&path));
        if old.is_none() || new.is_some() {
            changes.replace_tree_of(entry, import.leaf, old)?;
            changes.replace_tree_of(entry, import.leaf, new)?;
        }
        Ok(())
    }

    /// Leads one use to the new place.
    fn follow<'e>(
        &self,
        entry: &'e Entry,
        module: &Rc<Module>,
        home: Option<&ModulePath>,
        pending: &mut Pending<'e>,
        changes: &mut Changes,
    ) -> Result<()> {
        let (file, offset) = (entry.tree()?, entry.offset_in_tree());
        let root = self.root_at(entry, module, home);
        let prefix = self.path_for(entry, module, home)?.join("::") + "::";
        let is_link = entry.occurrence.place == Place::DocLink;
        let is_in_code = entry.is_compiled_in_place() && !entry.in_macro_body();
        let is_at_home = home == Some(&self.to.path) && !entry.in_macro_body();
        if let Some(tree) = file.use_tree_at(offset) {
            let new = format!("{prefix}{}", &file.text()[TextRange::new(offset, tree.end())]);
            let own = module
                .imports
                .iter()
                .find(|it| entry.is_plain_code() && it.leaf.contains_range(entry.range));
            let new = match (own, &entry.occurrence.role) {
                (Some(own), Role::Import { alias }) => {
                    let is_idle = is_at_home && alias.as_deref().is_none_or(|it| it == "_");
                    self.relisted(entry, module, own, new, is_idle, changes)
                }
                _ => Some(new),
            };
            changes.replace_tree_of(entry, tree, new)?;
        } else if !entry.occurrence.qualifier.is_empty() {
            let written = self.written_qualifier(entry)?;
            let shortened =
                shortened_link(&entry.source.text, written.cover(entry.range), &entry.name)
                    .filter(|_| is_link && is_at_home);
            let needs_none = is_at_home && is_in_code && !self.is_shadowed(entry)?;
            changes.edit(
                &entry.source,
                shortened.unwrap_or(Edit::replace(written, if needs_none { "" } else { &prefix })),
            );
        } else if is_at_home {
            // The bare name is right as it is.
        } else if is_link {
            pending.links.push((entry, module.anchor(), self.new_path(root)));
        } else if is_in_code {
            pending.add_bare(module, self.scopes.condition_of(module, &entry.occurrence));
        } else {
            changes.edit(&entry.source, Edit::insert(entry.range.start(), prefix));
        }
        Ok(())
    }

    /// Whether the function around the entry has something else of that name.
    pub(super) fn is_shadowed(&self, entry: &Entry) -> Result<bool> {
        let scope = entry.tree()?.local_scope(entry.range.start(), Kind::Generic);
        let is_beside = |it: &Entry| {
            it.source.path == entry.source.path
                && scope.is_some_and(|scope| scope.contains_range(it.range))
        };
        let mut others = self
            .ledger
            .entries
            .iter()
            .zip(&self.ledger.verdicts)
            .filter(|(_, verdict)| !verdict.is_ours());
        Ok(others.any(|(it, _)| is_beside(it) && it.is_compiled_in_place() && it.is_bare()))
    }

    pub(super) fn module_of(&self, entry: &Entry) -> Result<Rc<Module>> {
        let owner = self.session.files().require(self.view, &entry.owner)?;
        let offset = if owner.path == entry.source.path { entry.range.start() } else { 0.into() };
        Ok(self.scopes.at(&owner, offset).unwrap_or_else(|| self.from.clone()))
    }

    pub(super) fn note_needs(&self, entry: &Entry, home: &ModulePath, changes: &mut Changes) {
        let old_reach = self.scopes.reach(&self.from.path, self.from.visibility(self.item));
        let is_type =
            self.item.kind.namespace() == Namespace::Types && self.item.kind != Kind::Module;
        // A macro is expanded, and a type's values are handled, in places that do not name it.
        let travels = entry.in_macro_body() || is_type && !self.moves(&entry.location());
        let reach = old_reach
            .filter(|_| travels)
            .and_then(|it| it.common(home))
            .unwrap_or_else(|| home.clone());
        changes.visitors.extend(entry.in_macro_body().then(|| Some(home.first(0))));
        changes.needs.extend(self.declared().map(|it| (it, Some(reach.clone()))));
    }

    /// How `holder` has the item, if not by an import of its name.
    pub(super) fn old_route(&self, holder: &Rc<Module>) -> Option<Route> {
        let is_the_item = |it: &Provider| matches!(it, Provider::Item(module, _) if module.path == self.from.path);
        self.scopes
            .lookup(holder, &self.item.name)
            .filter(|route| route.providers.iter().any(is_the_item))
    }

    /// How the entry reaches the item, if that depends on where it is declared. One that goes through
    /// an import by name does not: that import is an entry too.
    pub(super) fn route_to_the_old_place(
        &self,
        entry: &Entry,
        module: &Rc<Module>,
    ) -> Result<Option<Route>> {
        Ok(self.asked_by(entry, module)?.and_then(|it| self.old_route(&it)))
    }

    /// The module in which the entry's name is looked up, unless it is a block's own import.
    pub(super) fn asked_by(
        &self,
        entry: &Entry,
        module: &Rc<Module>,
    ) -> Result<Option<Rc<Module>>> {
        let (file, offset) = (entry.tree()?, entry.offset_in_tree());
        let mut local = file.imports();
        local.retain(|it| {
            (it.is_in_block || entry.program().is_some())
                && it.scope.contains(offset)
                && !it.leaf.contains(offset)
        });
        let is_in_use = file.use_tree_at(offset).is_some();
        let by_path = |path: &[String], is_in_use| {
            let imported = local.iter().find(|it| it.name() == path.first().map(String::as_str));
            let whole = imported.map(|it| [&it.path[..], &path[1..]].concat());
            // The import may be of another namespace, as in `use log::log`.
            let through = whole.and_then(|it| self.scopes.module_named(module, &it, true));
            through.or_else(|| self.scopes.module_named(module, path, is_in_use))
        };
        Ok(match &entry.occurrence.qualifier[..] {
            [] if local.iter().any(|it| it.name() == Some(&entry.name))
                && entry.occurrence.place != Place::DocLink =>
            {
                return Ok(None);
            }
            [] if entry.in_macro_body() => Some(self.from.clone()),
            [] if is_in_use && file.edition() == Edition::Edition2015 => {
                self.scopes.module(&module.path.first(0))
            }
            [] => {
                let mut globbed =
                    local.iter().filter(|it| it.is_glob).filter_map(|it| by_path(&it.path, true));
                globbed
                    .find(|it| self.scopes.lookup(it, &entry.name).is_some())
                    .or(Some(module.clone()))
            }
            qualifier => by_path(qualifier, is_in_use).or_else(|| {
                Some(self.from.clone()).filter(|it| it.path.names.last() == qualifier.last())
            }),
        })
    }

    pub(super) fn written_qualifier(&self, entry: &Entry) -> Result<TextRange> {
        let (offset, qualifier) = (entry.offset_in_tree(), &entry.occurrence.qualifier);
        let start = match entry.occurrence.place {
            Place::DocLink => entry.source.text[..offset.into()]
                .strip_suffix(&(qualifier.join("::") + "::"))
                .map(TextSize::of),
            _ => entry.tree()?.path_start(offset, qualifier),
        };
        start.and_then(|start| entry.in_source(TextRange::new(start, offset))).ok_or_else(|| {
            unsupported(
                &entry.source,
                entry.range.start(),
                format!("the path to `{}` cannot be rewritten", entry.name),
            )
        })
    }

    /// What stands for the import `own` in its `use`. `None` if it goes, or is added anew in its sorted place.
    pub(super) fn relisted(
        &self,
        entry: &Entry,
        module: &Rc<Module>,
        own: &Import,
        tree: String,
        is_idle: bool,
        changes: &mut Changes,
    ) -> Option<String> {
        if is_idle {
            return None;
        }
        let has_company = module
            .imports
            .iter()
            .any(|it| it != own && it.visibility == own.visibility && !it.is_in_macro);
        if !has_company
            || !entry.is_plain_code()
            || own.is_in_block
            || own.is_annotated
            || own.is_in_macro
            || self.moves(&module.anchor())
        {
            return Some(tree);
        }
        changes.imports.push((
            Some(module.anchor()),
            NewImport { visibility: own.visibility.clone(), ..NewImport::plain(tree) },
        ));
        None
    }

    /// Gives the anchors of the modules that will have the item's name under any configuration.
    pub(super) fn import_where_bare(
        &self,
        pending: &Pending,
        is_reexported: bool,
        changes: &mut Changes,
    ) -> BTreeSet<Location> {
        let Job { scopes, from, to, .. } = &**self;
        let needed: Vec<_> = pending
            .bare
            .values()
            .map(|(module, uses)| (module, scopes.any_beyond(module, uses)))
            .collect();
        let always =
            needed.iter().filter(|(_, it)| *it == Cfg::TRUE).map(|(module, _)| module.anchor());
        let served: BTreeSet<_> = always.chain(is_reexported.then(|| from.anchor())).collect();
        for (module, condition) in needed {
            let globs = |target: &ModulePath| {
                module.globs().any(|it| {
                    it.condition == module.condition
                        && scopes.resolve(module, &it.path, true).as_ref() == Some(target)
                })
            };
            let inherits_it = served.contains(&from.anchor())
                && from.path.contains(&self.renamed(&module.path))
                && globs(&from.path);
            if !(inherits_it || globs(&to.path) || is_reexported && module.is(from)) {
                let around = scopes.whole_condition(module);
                let condition = self.simplified(module.path.package, &condition, &around);
                changes
                    .imports
                    .push((Some(module.anchor()), self.import_into(&module.path, condition)));
            }
        }
        served
    }
}
