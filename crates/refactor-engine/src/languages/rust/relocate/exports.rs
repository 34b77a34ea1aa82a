//! Keeping a public item reachable from outside its crate.

use std::rc::Rc;

use refactor_syntax::Kind;
use refactor_syntax::rust::{Cfg, Import, NewImport};

use super::{Changes, Item, Job};
use crate::api::Result;
use crate::api::report::WarningKind;
use crate::languages::rust::{EXTENSIONS, Module, ModulePath, Route, TargetKind};

impl Item<'_> {
    /// Whether this is a `pub use` of everything in the old module, which exports the item.
    pub(super) fn is_public_glob(&self, module: &Rc<Module>, glob: &Import) -> bool {
        glob.is_glob
            && glob.visibility == "pub"
            && self.from.visibility(self.item) == "pub"
            && module.path.common(&self.from.path).is_some()
            && self.scopes.resolve(module, &glob.path, true).as_ref() == Some(&self.from.path)
    }

    /// Whether the route passes through such a glob, beside which the item will be re-exported.
    pub(super) fn is_kept_public(&self, route: &Route) -> bool {
        route.globs.iter().any(|(module, glob)| self.is_public_glob(module, glob))
    }

    /// Whether anything may reach the item through the glob. An idle re-export is a warning.
    fn relies_on(&self, module: &Rc<Module>, glob: &Import) -> Result<bool> {
        if self.item.kind == Kind::Trait || self.is_exported(&module.path, &mut Vec::new())? {
            return Ok(true);
        }
        for (_, entry) in self.ledger.ours() {
            let is_a_twin = entry.declaration.is_some() && !self.moves(&entry.location());
            let route = self.route_to_the_old_place(entry, &self.module_of(entry)?)?;
            if is_a_twin || route.is_some_and(|it| it.passes_through(module, glob)) {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Whether other crates can name the module, by its own path or through a re-export.
    pub(super) fn is_named_outside(
        &self,
        path: &ModulePath,
        asked: &mut Vec<ModulePath>,
    ) -> Result<bool> {
        let Job { scopes, session, view, .. } = &**self;
        let (Some(parent), Some(name)) = (path.parent(), path.names.last()) else {
            return Ok(true);
        };
        let is_public =
            |it: Rc<Module>| it.declared(name, Kind::Module).any(|own| it.visibility(own) == "pub");
        if !scopes.module(&parent).is_some_and(is_public) {
            return Ok(false);
        }
        let mut holders = vec![parent];
        for source in session.files().containing(view, EXTENSIONS, name)? {
            for module in scopes.in_file(&source.path) {
                let mut public =
                    module.imports.iter().filter(|it| it.visibility == "pub" && !it.is_glob);
                if public.any(|it| scopes.resolve(&module, &it.path, true).as_ref() == Some(path)) {
                    holders.push(module.path.clone());
                }
            }
        }
        for holder in holders {
            if self.is_exported(&holder, asked)? {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Whether other crates can see the module's public names.
    pub(super) fn is_exported(
        &self,
        path: &ModulePath,
        asked: &mut Vec<ModulePath>,
    ) -> Result<bool> {
        if asked.contains(path) {
            return Ok(false);
        }
        asked.push(path.clone());
        if self.is_named_outside(path, asked)? {
            return Ok(true);
        }
        for (holder, glob) in self.scopes.globs_into(path)? {
            if glob.visibility == "pub" && self.is_exported(&holder.path, asked)? {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Says whether it takes a re-export at the item's old place.
    pub(super) fn keep_public(&self, changes: &mut Changes) -> Result<bool> {
        let (Job { scopes, from, to, .. }, item) = (&**self, self.item);
        if from.visibility(item) != "pub" {
            return Ok(false);
        }
        let own = self.own_condition();
        let mut reexport = |module: &Module, condition: Cfg| {
            let import =
                NewImport { visibility: "pub".into(), ..self.import_into(&module.path, condition) };
            changes.imports.push((Some(module.anchor()), import));
            changes.visitors.push(Some(module.path.clone()));
        };
        let of_the_new_place = scopes.globs_into(&to.path)?;
        for (module, glob) in scopes.globs_into(&from.path)? {
            let has_it = module.path == to.path
                || module
                    .imports
                    .iter()
                    .any(|it| it.name() == Some(&item.name) && it.condition == module.condition)
                || of_the_new_place
                    .iter()
                    .any(|(holder, it)| holder.is(&module) && it.visibility == "pub");
            if self.is_public_glob(&module, &glob) && !has_it && self.relies_on(&module, &glob)? {
                // The old module may be empty under a `cfg` of its own.
                let compiled =
                    scopes.whole_condition(from).beyond(&scopes.whole_condition(&module));
                let around = scopes.any_beyond(&module, [&glob.condition]);
                let compiled = scopes.stated(from.path.package, &compiled).beyond(&around);
                reexport(&module, around.and(compiled).and(own.clone()));
            }
        }
        if scopes.target(&from.path).kind != TargetKind::Library
            || !self.is_named_outside(&from.path, &mut Vec::new())?
        {
            return Ok(false);
        }
        if self.keeps_exports || !scopes.is_public(&to.nearest.path) && !self.crosses() {
            reexport(from, own);
            return Ok(true);
        }
        changes.visitors.push(None);
        let message = format!(
            "`{}` is public, and its path changes for users outside the workspace too",
            item.name
        );
        self.session.task.warn(
            WarningKind::Public,
            message,
            vec![from.source.site(item.name_range.start())],
        );
        Ok(false)
    }
}
