//! What globs bring into a module, and where syntax cannot tell.

use std::collections::BTreeSet;
use std::rc::Rc;

use refactor_syntax::Kind;
use refactor_syntax::rust::Import;

use super::{Module, ModulePath, Scopes};
use crate::api::Result;
use crate::languages::rust::EXTENSIONS;

impl Scopes<'_> {
    /// The globs of `holder` whose names `user` can see.
    fn globs_for<'m>(&self, holder: &'m Module, user: &Module) -> Vec<&'m Import> {
        let is_visible = |it: &&Import| {
            self.reach(&holder.path, &it.visibility).is_none_or(|it| it.contains(&user.path))
        };
        holder.globs().filter(is_visible).collect()
    }

    /// The module, and those whose names it takes by one glob or a chain of them.
    pub fn globbed(&self, module: &Rc<Module>) -> Vec<Rc<Module>> {
        let (mut reached, mut done) = (vec![module.clone()], 0);
        while let Some(holder) = reached.get(done).cloned() {
            done += 1;
            for glob in self.globs_for(&holder, module) {
                let target = self.module_named(&holder, &glob.path, true);
                reached.extend(target.filter(|target| reached.iter().all(|it| !it.is(target))));
            }
        }
        reached
    }

    /// The module, and those inside it that take its private names by a glob.
    pub fn heirs(&self, module: &Module) -> Vec<Rc<Module>> {
        let mut within = self.within(&module.path);
        within.retain(|heir| self.globbed(heir).iter().any(|it| it.is(module)));
        within
    }

    /// The globs of a module, anywhere in its crate.
    pub fn globs_into(&self, target: &ModulePath) -> Result<Vec<(Rc<Module>, Import)>> {
        let mut paths = BTreeSet::new();
        for spelling in ["::*", "{*", ", *", " *,"] {
            let holders = self.session.files().containing(self.view, EXTENSIONS, spelling)?;
            paths.extend(holders.into_iter().map(|it| it.path.clone()));
        }
        let mut found = Vec::new();
        for path in paths.intersection(&self.files_within(&target.first(0))) {
            for module in self.in_file(path) {
                let globs = module
                    .globs()
                    .filter(|it| self.resolve(&module, &it.path, true).as_ref() == Some(target));
                found.extend(globs.map(|it| (module.clone(), it.clone())));
            }
        }
        Ok(found)
    }

    /// The globs, of an enum or of another crate, that reach the module directly or through other globs.
    pub fn opaque_globs(&self, module: &Rc<Module>) -> Vec<(Rc<Module>, Import)> {
        let mut found = Vec::new();
        for holder in self.globbed(module) {
            let globs = self.globs_for(&holder, module).into_iter();
            let opaque = globs.filter(|it| self.module_named(&holder, &it.path, true).is_none());
            found.extend(opaque.map(|it| (holder.clone(), it.clone())));
        }
        found
    }

    /// Whether the glob may bring names that this picture does not have.
    pub fn is_opaque(&self, module: &Rc<Module>, glob: &Import) -> bool {
        self.module_named(module, &glob.path, true).is_none_or(|target| {
            !self.opaque_globs(&target).is_empty()
                || self.globbed(&target).iter().any(|it| it.file.calls_item_macros(it.body))
        })
    }

    pub fn may_bring_a_trait(&self, module: &Rc<Module>, glob: &Import) -> bool {
        let is_capital = |name: &str| name.starts_with(char::is_uppercase);
        match self.module_named(module, &glob.path, true) {
            Some(target) => {
                target.items.iter().any(|it| it.kind == Kind::Trait)
                    || target.imports.iter().any(|it| it.name().is_none_or(is_capital))
            }
            None => !glob.path.last().is_some_and(|it| is_capital(it)),
        }
    }
}
