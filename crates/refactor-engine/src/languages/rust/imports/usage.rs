//! Whether one import is still needed.

use std::collections::BTreeSet;
use std::path::Path;
use std::rc::Rc;

use refactor_syntax::Kind;
use refactor_syntax::rust::{Cfg, Import, NewImport, Role, Word};
use refactor_text::TextRange;

use super::{bare_links, pointed_link};
use crate::api::Result;
use crate::languages::rust::{Module, Provider, Scopes, TraitInScope, Traits, prelude, spelled};
use crate::workspace::Draft;

pub(super) enum Need {
    Unchanged,
    Gone,
    /// It is now needed only under this condition.
    Only(Cfg),
}

pub(super) struct Leaf<'a> {
    scopes: &'a Scopes<'a>,
    pub module: Rc<Module>,
    pub import: Import,
}

/// A name that is looked up through the import, under a condition in terms of the import's file.
struct Lookup {
    name: String,
    condition: Cfg,
    /// False if nothing that syntax shows provides the name, so that an opaque glob might.
    is_certain: bool,
}

impl<'a> Leaf<'a> {
    pub fn all_in(scopes: &'a Scopes<'a>, path: &Path) -> Vec<Self> {
        let Some(outer) = scopes.in_file(path).into_iter().next() else { return Vec::new() };
        let leaf = |mut import: Import| {
            let module = scopes.at(&outer.source, import.leaf.start())?;
            if import.is_in_macro {
                let (package, modules) = (module.path.package, &scopes.modules);
                let around = module.file.macros_around(import.leaf.start(), module.body)?;
                around.iter().all(|it| modules.is_gate(package, it)).then_some(())?;
                import.condition =
                    scopes.stated(package, &modules.qualify(package, &import.condition));
            }
            Some(Self { scopes, module, import })
        };
        outer.file.imports().into_iter().filter_map(leaf).collect()
    }

    /// What a change has made of it. `earlier` are the imports that its file had before.
    pub fn need(&self, earlier: &[Leaf], lost: &Traits) -> Result<Need> {
        let earlier: Vec<_> = earlier.iter().filter(|it| self.succeeds(it)).collect();
        let is_public = self.import.visibility == "pub";
        let is_emptied = || self.is_empty_glob() && earlier.iter().any(|it| !it.is_empty_glob());
        if is_public && !is_emptied()
            || self.import.allows.iter().any(|it| it.starts_with("unused"))
        {
            return Ok(Need::Unchanged);
        }
        let now = self.lookups()?;
        let mut needs = certain(&now);
        if self.is_covered_by(&needs) {
            return Ok(Need::Unchanged);
        }
        let has_lost_a_use = if self.is_opaque_glob() {
            self.weigh_opaque_glob(&earlier, &now, &mut needs)?
        } else {
            is_public || self.was_needed(&earlier, lost, needs.is_empty())?
        };
        if !has_lost_a_use || self.is_covered_by(&needs) {
            return Ok(Need::Unchanged);
        }
        needs.extend(self.uses_as_a_trait()?);
        Ok(if needs.is_empty() {
            Need::Gone
        } else if self.is_covered_by(&needs) || self.import.is_in_block {
            Need::Unchanged
        } else {
            Need::Only(Cfg::any_of(needs))
        })
    }

    /// The same import under a narrower condition.
    pub fn under(&self, condition: Cfg) -> NewImport {
        let Self { import, module, .. } = self;
        NewImport {
            path: import.with_path(&import.path),
            condition: import.condition.clone().and(condition).beyond(&module.condition),
            visibility: import.visibility.clone(),
            allows: import.allows.clone(),
        }
    }

    /// Links in the module's docs resolve through the import too, though the compiler does not count them.
    pub fn keep_links(&self, draft: &mut Draft) {
        let Self { scopes, module, import } = self;
        let Some(name) = import.name().filter(|_| !import.is_in_block) else { return };
        let path = scopes.spell(module, &import.path, true, &module.path).join("::");
        for link in bare_links(module, module.body, name) {
            draft.edit(&module.source, pointed_link(&module.source.text, link, &path));
        }
    }

    fn succeeds(&self, earlier: &Leaf) -> bool {
        let (own, other) = (&self.import, &earlier.import);
        (own.name(), own.is_in_block) == (other.name(), other.is_in_block)
            && (!own.is_glob || own.path == other.path)
            && self.module.path.names.last() == earlier.module.path.names.last()
    }

    fn is_empty_glob(&self) -> bool {
        let target = self.scopes.module_named(&self.module, &self.import.path, true);
        self.import.is_glob && target.is_some_and(|it| !it.exports_anything())
    }

    /// For a glob, how many traits its module declares.
    fn traits_offered(&self) -> usize {
        let target = self
            .scopes
            .module_named(&self.module, &self.import.path, true)
            .filter(|_| self.import.is_glob);
        target.map_or(0, |it| it.items.iter().filter(|it| it.kind == Kind::Trait).count())
    }

    fn is_opaque_glob(&self) -> bool {
        self.import.is_glob && self.scopes.is_opaque(&self.module, &self.import)
    }

    /// An import that was idle before, for all that can be seen, may serve something unseen.
    fn was_needed(&self, earlier: &[&Leaf], lost: &Traits, is_unnamed_now: bool) -> Result<bool> {
        let import = &self.import;
        if earlier.is_empty() {
            // A glob whose path was rewritten.
            return Ok(import.is_glob);
        }
        for leaf in earlier {
            let needs = certain(&leaf.lookups()?);
            let served = |name: &String| {
                leaf.scopes
                    .lookup(&leaf.module, name)
                    .is_some_and(|it| it.passes_through(&leaf.module, &leaf.import))
            };
            let was_a_trait =
                lost.by_name.keys().any(|it| import.path.last() == Some(it) || served(it));
            let was_named = leaf.is_covered_by(&needs) || is_unnamed_now && !needs.is_empty();
            let has_lost_a_trait = leaf.traits_offered() > self.traits_offered();
            if was_a_trait || was_named || has_lost_a_trait {
                return Ok(true);
            }
        }
        let may_be_a_trait = import.name().is_some_and(|it| it.starts_with(char::is_uppercase));
        if lost.unknown.is_empty() || !may_be_a_trait {
            return Ok(false);
        }
        let members = self.scopes.unloaded_members(&self.module, import)?.unwrap_or_default();
        Ok(lost.unknown.iter().any(|it| members.contains(&it.name)))
    }

    /// Asks the server which names the glob provides. Adds the uses of those to `needs`, and says
    /// whether one of them is no longer used.
    fn weigh_opaque_glob(
        &self,
        earlier: &[&Leaf],
        now: &[Lookup],
        needs: &mut Vec<Cfg>,
    ) -> Result<bool> {
        let Self { scopes, module, import } = self;
        let mut lost = Vec::<Lookup>::new();
        for leaf in earlier {
            lost.extend(leaf.lookups()?);
        }
        lost.retain(|was| now.iter().all(|it| it.name != was.name));
        if lost.is_empty() {
            return Ok(false);
        }
        let names: BTreeSet<_> =
            now.iter().chain(&lost).filter(|it| !it.is_certain).map(|it| &it.name).collect();
        let parent = scopes.spell(module, &import.path, true, &module.path);
        let paths: Vec<_> =
            names.iter().map(|name| [&parent[..], &[spelled(name)]].concat()).collect();
        let resolved = scopes.session.which_resolve(scopes.view, &module.source, &paths)?;
        let provided: Vec<_> =
            names.into_iter().zip(resolved).filter_map(|(name, is)| is.then_some(name)).collect();
        // The probe sees one configuration, and another may provide more.
        let seen = module.condition.clone().and(Cfg::test());
        let may_be_hidden = |it: &Lookup| !prelude::has(&it.name) && !seen.entails(&it.condition);
        needs.extend(
            now.iter()
                .filter(|it| provided.contains(&&it.name) || may_be_hidden(it))
                .map(|it| it.condition.clone()),
        );
        Ok(lost.iter().any(|it| it.is_certain || provided.contains(&&it.name)))
    }

    fn is_covered_by(&self, needs: &[Cfg]) -> bool {
        let (modules, package) = (&self.scopes.modules, self.module.path.package);
        let known = modules.condition(&self.module.source.path, &self.import.condition);
        let needed = modules.qualify(package, &Cfg::any_of(needs.to_vec()));
        !needs.is_empty() && modules.project.entails(&known, &needed)
    }

    /// The modules that see the import: its own, and those that may name it or take it by a glob.
    fn audience(&self) -> impl Iterator<Item = (Rc<Module>, TextRange)> {
        let Self { scopes, module, import } = self;
        let own = if import.is_in_block { import.scope } else { module.body };
        let reach =
            scopes.reach(&module.path, &import.visibility).unwrap_or_else(|| module.path.first(0));
        let reach = Some(reach).filter(|_| !import.is_in_block);
        let others = reach
            .into_iter()
            .flat_map(move |it| scopes.within(&it))
            .filter(move |it| !it.is(module));
        [(module.clone(), own)].into_iter().chain(others.map(|it| (it.clone(), it.body)))
    }

    /// A word's condition, in terms of the import's file.
    fn condition(&self, module: &Module, word: &Word) -> Cfg {
        let Self { scopes, module: own, .. } = self;
        let package = own.path.package;
        let whole = scopes
            .modules
            .condition(&module.source.path, &scopes.condition_of(module, &word.occurrence));
        let file = scopes.modules.condition(&own.source.path, &Cfg::TRUE);
        scopes.stated(package, &whole.beyond(&file))
    }

    /// The names that are looked up through it, up to the first that makes it needed without fail.
    fn lookups(&self) -> Result<Vec<Lookup>> {
        let (name, is_opaque, mut found) = (self.import.name(), self.is_opaque_glob(), Vec::new());
        for (module, range) in self.audience() {
            let mut words = name.map_or_else(
                || module.file.words_in(range),
                |name| module.file.words_named(name, range),
            );
            words.retain(|it| module.holds(it.start()));
            words.extend(self.scopes.words_from_macros(&module, range, name)?);
            let idle = if words.is_empty() { Vec::new() } else { idle_macros(&module) };
            words.retain(|word| !word.is_head || !idle.iter().any(|it| it.contains(word.start())));
            for word in words {
                let Some(is_certain) = self.serves(&module, &word).filter(|it| *it || is_opaque)
                else {
                    continue;
                };
                let condition = self.condition(&module, &word);
                let settles_it = is_certain && self.import.condition.entails(&condition);
                found.push(Lookup { name: word.name, condition, is_certain });
                if settles_it {
                    return Ok(found);
                }
            }
        }
        Ok(found)
    }

    /// `Some(true)` if the word is looked up through the import, and `Some(false)` if it might be.
    fn serves(&self, module: &Rc<Module>, word: &Word) -> Option<bool> {
        let is_own_token = module.is(&self.module) && self.import.leaf.contains(word.start());
        let provider = || Provider::Import(self.module.clone(), self.import.clone());
        if word.occurrence.role == Role::Prefix
            && !self.import.is_glob
            && !self.scopes.can_start_a_path(&provider())
        {
            return None;
        }
        if is_own_token || self.import.is_in_block {
            return (word.is_head && !is_own_token).then_some(true);
        }
        let asked = match &word.occurrence.qualifier[..] {
            _ if word.is_head || self.is_matched_by(word) => module.clone(),
            [] => return None,
            qualifier => self.scopes.module_named(
                module,
                qualifier,
                module.file.use_tree_at(word.start()).is_some(),
            )?,
        };
        self.serves_name(&asked, &word.name)
    }

    /// Whether the word looks like a new variable, but is a pattern for the constant that is imported.
    fn is_matched_by(&self, word: &Word) -> bool {
        let Self { scopes, module, import } = self;
        word.occurrence.role == Role::Declaration(Kind::Local)
            && !import.is_glob
            && scopes.items_named(module, &import.path).iter().any(|it| it.1.kind == Kind::Constant)
    }

    fn serves_name(&self, asked: &Rc<Module>, name: &str) -> Option<bool> {
        let sees_it = || {
            self.import.is_glob && self.scopes.globbed(asked).iter().any(|it| it.is(&self.module))
        };
        match self.scopes.lookup(asked, name) {
            Some(route) if route.passes_through(&self.module, &self.import) => Some(true),
            // A route is only the first of several, which may differ in `cfg` or in namespace.
            Some(route) if !route.globs.is_empty() && sees_it() => {
                let target = self.scopes.module_named(&self.module, &self.import.path, true)?;
                let is_rival = route.globs[0].0.is(&self.module)
                    && self.scopes.lookup(&target, name).is_some();
                is_rival.then_some(true)
            }
            Some(_) => None,
            None => sees_it().then_some(false),
        }
    }

    /// The condition of each call that may need a trait that it brings into scope.
    fn uses_as_a_trait(&self) -> Result<Vec<Cfg>> {
        let Self { scopes, module: own, import } = self;
        let may_be_a_trait = import.name().map_or_else(
            || scopes.may_bring_a_trait(own, import),
            |it| it.starts_with(char::is_uppercase),
        );
        if !may_be_a_trait {
            return Ok(Vec::new());
        }
        let named = Vec::from_iter(import.name().map(|_| own.imported_at(import)));
        let members = match scopes.session.declared_at(scopes.view, &named)?.pop().flatten() {
            Some((source, it)) if it.kind == Kind::Trait => {
                Some(TraitInScope { name: it.name.clone(), declared: Some((source, it)) }.members())
            }
            Some((_, it)) if it.kind != Kind::Macro => return Ok(Vec::new()),
            None if !import.is_glob => scopes.unloaded_members(own, import)?,
            _ => None,
        };
        let is_listed = |word: &Word| members.as_ref().map(|it| it.contains(&word.name));
        let mut needs = Vec::new();
        for (module, range) in
            self.audience().filter(|(module, _)| scopes.globbed(module).iter().any(|it| it.is(own)))
        {
            let (mut words, idle) = (module.file.words_in(range), idle_macros(&module));
            let is_compiled = |word: &Word| !idle.iter().any(|it| it.contains(word.start()));
            words.retain(|it| {
                module.holds(it.start())
                    && is_compiled(it)
                    && (it.may_need_a_trait() || it.is_macro_call())
            });
            let traits = scopes.session.traits_used(scopes.view, &module.source, &words)?;
            let is_ours = |name: &String| match import.is_glob {
                true => self.serves_name(&module, name).is_some_and(|is_certain| {
                    is_certain || self.is_opaque_glob() && !prelude::has(name)
                }),
                false => import.path.last() == Some(name),
            };
            let calls = traits
                .by_name
                .iter()
                .filter(|(name, _)| is_ours(name))
                .flat_map(|(_, calls)| calls);
            let mut expanded = scopes.trait_calls_from_macros(&module, range)?;
            expanded.retain(|it| is_listed(it) == Some(true) && is_compiled(it));
            let unknown = traits.unknown.iter().filter(|it| is_listed(it) != Some(false));
            // A missing trait breaks the build, and an idle one only warns.
            needs.extend(
                calls.chain(unknown).chain(&expanded).map(|it| self.condition(&module, it)),
            );
        }
        needs.retain(|it| !it.excludes(&import.condition));
        Ok(needs)
    }
}

/// The bodies of the macros that the module declares and does not call. Their names are looked up
/// where they are called.
fn idle_macros(module: &Module) -> Vec<TextRange> {
    let mut idle: Vec<_> = module.items.iter().filter(|it| it.kind == Kind::Macro).collect();
    loop {
        let is_a_call = |word: &Word| {
            !matches!(word.occurrence.role, Role::Import { .. })
                && !idle.iter().any(|it| it.range.contains(word.start()))
        };
        let called = (idle.iter())
            .position(|it| module.file.words_named(&it.name, module.body).iter().any(is_a_call));
        match called {
            Some(at) => idle.swap_remove(at),
            None => return idle.iter().map(|it| it.range).collect(),
        };
    }
}

fn certain(lookups: &[Lookup]) -> Vec<Cfg> {
    lookups.iter().filter(|it| it.is_certain).map(|it| it.condition.clone()).collect()
}
