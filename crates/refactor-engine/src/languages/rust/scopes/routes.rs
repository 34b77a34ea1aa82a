//! Following names and paths through imports.

use std::rc::Rc;

use refactor_syntax::rust::{Edition, Import};
use refactor_syntax::{Declaration, Kind, Namespace};

use super::{Module, ModulePath, Scopes};

/// How many imports are followed from one name. Globs may form cycles.
pub(super) const LONGEST_ROUTE: usize = 16;

#[derive(Clone)]
pub(crate) enum Provider {
    Item(Rc<Module>, Declaration),
    Import(Rc<Module>, Import),
}

impl Provider {
    fn excludes(&self, other: &Self, scopes: &Scopes) -> bool {
        let [own, other] = [self, other].map(|it| {
            let (module, condition) = match it {
                Self::Item(module, item) => {
                    (module, module.file.condition_at(item.name_range.start()))
                }
                Self::Import(module, import) => (module, import.condition.clone()),
            };
            scopes.modules.qualify(module.path.package, &condition)
        });
        own.excludes(&other)
    }
}

/// How a module comes by a name.
#[derive(Clone)]
pub(crate) struct Route {
    pub globs: Vec<(Rc<Module>, Import)>,
    /// Several, if they differ in namespace or `cfg`.
    pub providers: Vec<Provider>,
}

impl Route {
    pub fn passes_through(&self, module: &Module, import: &Import) -> bool {
        let named = self.providers.iter().filter_map(|it| match it {
            Provider::Import(module, import) => Some((module, import)),
            Provider::Item(..) => None,
        });
        let mut all = self.globs.iter().map(|(module, glob)| (module, glob)).chain(named);
        all.any(|(holder, it)| holder.source.path == module.source.path && it.leaf == import.leaf)
    }
}

impl Scopes<'_> {
    pub fn is_visible(&self, provider: &Provider, user: &ModulePath) -> bool {
        let reach = match provider {
            Provider::Item(module, item) => self.reach(&module.path, module.visibility(item)),
            Provider::Import(module, import) => self.reach(&module.path, &import.visibility),
        };
        reach.is_none_or(|it| it.contains(user))
    }

    /// Whether a path can go on after this name. After `use log::log`, `log::Level` is still the crate's.
    pub fn can_start_a_path(&self, provider: &Provider) -> bool {
        let is_a_type = |it: &Declaration| it.kind.namespace() == Namespace::Types;
        match provider {
            Provider::Item(_, item) => is_a_type(item),
            Provider::Import(module, import) => {
                let items = self.items_named(module, &import.path);
                let is_named_as_its_crate =
                    import.path.len() > 1 && import.name() == Some(&import.path[0]);
                !is_named_as_its_crate && items.is_empty()
                    || items.iter().any(|it| is_a_type(&it.1))
            }
        }
    }

    pub fn lookup(&self, module: &Rc<Module>, name: &str) -> Option<Route> {
        self.follow(module, name.trim_start_matches("r#"), &mut Vec::new())
    }

    fn follow(
        &self,
        module: &Rc<Module>,
        name: &str,
        asked: &mut Vec<(ModulePath, String)>,
    ) -> Option<Route> {
        let items = module
            .items
            .iter()
            .filter(|it| it.name == name && it.kind != Kind::Macro)
            .map(|it| Provider::Item(module.clone(), it.clone()));
        let imports = module
            .imports
            .iter()
            .filter(|it| it.name() == Some(name))
            .map(|it| Provider::Import(module.clone(), it.clone()));
        let providers: Vec<_> = items.chain(imports).collect();
        if !providers.is_empty() {
            return Some(Route { globs: Vec::new(), providers });
        }
        let question = (module.path.clone(), name.to_owned());
        if asked.len() > LONGEST_ROUTE || asked.contains(&question) {
            return None;
        }
        asked.push(question);
        let route = module.imports.iter().filter(|it| it.is_glob).find_map(|glob| {
            let target = self.module(&self.walk(module, &glob.path, true, asked)?)?;
            let mut route = self.follow(&target, name, asked)?;
            let first = route
                .globs
                .first()
                .map(|(module, glob)| Provider::Import(module.clone(), glob.clone()));
            route
                .providers
                .retain(|it| self.is_visible(first.as_ref().unwrap_or(it), &module.path));
            route.globs.insert(0, (module.clone(), glob.clone()));
            (!route.providers.is_empty()).then_some(route)
        });
        asked.pop();
        route
    }

    /// The workspace's module that `segments` names from `from`, if any.
    pub fn resolve(
        &self,
        from: &Rc<Module>,
        segments: &[String],
        is_in_use: bool,
    ) -> Option<ModulePath> {
        self.walk(from, segments, is_in_use, &mut Vec::new())
    }

    fn walk(
        &self,
        from: &Rc<Module>,
        segments: &[String],
        is_in_use: bool,
        asked: &mut Vec<(ModulePath, String)>,
    ) -> Option<ModulePath> {
        let (mut at, rest) = self.start(from, segments, is_in_use);
        for (index, name) in rest.iter().enumerate() {
            let module = if at == from.path { from.clone() } else { self.module(&at)? };
            let route = self.follow(&module, name.trim_start_matches("r#"), asked);
            let question = (at.clone(), format!("use {name}"));
            let inner =
                route.iter().flat_map(|it| &it.providers).find_map(|provider| match provider {
                    Provider::Item(module, item) => {
                        (item.kind == Kind::Module).then(|| module.path.child(name))
                    }
                    Provider::Import(..) if asked.contains(&question) => None,
                    Provider::Import(module, import) => {
                        asked.push(question.clone());
                        let found = self.walk(module, &import.path, true, asked);
                        asked.pop();
                        found
                    }
                });
            at = inner.or_else(|| self.library(from.path.package, name).filter(|_| index == 0))?;
        }
        Some(at)
    }

    /// Where a path's keywords lead, and the segments after them.
    fn start<'s>(
        &self,
        from: &Module,
        segments: &'s [String],
        is_in_use: bool,
    ) -> (ModulePath, &'s [String]) {
        let is_relative = segments.first().is_some_and(|it| it == "self" || it == "super");
        let starts_at_the_root =
            is_in_use && from.file.edition() == Edition::Edition2015 && !is_relative;
        let mut at = if starts_at_the_root { from.path.first(0) } else { from.path.clone() };
        for (index, segment) in segments.iter().enumerate() {
            match segment.as_str() {
                "crate" | "$crate" | "" => at = at.first(0),
                "super" => at = at.parent().unwrap_or(at),
                "self" => {}
                _ => return (at, &segments[index..]),
            }
        }
        (at, &[])
    }

    pub fn module_named(
        &self,
        from: &Rc<Module>,
        segments: &[String],
        is_in_use: bool,
    ) -> Option<Rc<Module>> {
        let path = self.resolve(from, segments, is_in_use)?;
        if path == from.path { Some(from.clone()) } else { self.module(&path) }
    }

    /// The items that a path in `from` names directly, as opposed to through an import.
    pub fn items_named(
        &self,
        from: &Rc<Module>,
        path: &[String],
    ) -> Vec<(Rc<Module>, Declaration)> {
        let route = path
            .split_last()
            .and_then(|(name, parent)| self.lookup(&self.module_named(from, parent, false)?, name));
        let item = |provider| match provider {
            Provider::Item(module, item) => Some((module, item)),
            Provider::Import(..) => None,
        };
        route.into_iter().flat_map(|it| it.providers).filter_map(item).collect()
    }

    /// The path at which what `path` names is declared, as far as one import after another shows.
    pub fn canonical(&self, from: &Rc<Module>, path: &[String]) -> Vec<String> {
        let mut path = path.to_vec();
        for _ in 0..LONGEST_ROUTE {
            let own = path.split_last().filter(|_| path[0] == "crate");
            let route = own.and_then(|(name, parent)| {
                self.lookup(&self.module_named(from, parent, true)?, name)
            });
            match route.as_ref().map(|it| &it.providers[..]) {
                Some([Provider::Item(module, item)]) => {
                    return module.path.child(&item.name).segments("crate");
                }
                Some([Provider::Import(module, import)]) => {
                    path = self.spell(module, &import.path, true, &module.path)
                }
                _ => break,
            }
        }
        path
    }

    /// A path that means anywhere in the crate what `segments` means in `from`. It passes through no
    /// import that is private, or that `user` cannot see.
    pub fn spell(
        &self,
        from: &Rc<Module>,
        segments: &[String],
        is_in_use: bool,
        user: &ModulePath,
    ) -> Vec<String> {
        let (mut from, mut segments, mut is_in_use) = (from.clone(), segments.to_vec(), is_in_use);
        'imports: for _ in 0..LONGEST_ROUTE {
            let (mut at, rest) = self.start(&from, &segments, is_in_use);
            let is_bare = rest.len() == segments.len() || segments[0].is_empty();
            for (index, name) in rest.iter().enumerate() {
                let module = if at == from.path { Some(from.clone()) } else { self.module(&at) };
                let fits = |it: &Provider| index + 1 == rest.len() || self.can_start_a_path(it);
                let route = module.and_then(|it| self.lookup(&it, name));
                let mut providers = route.map(|it| it.providers).unwrap_or_default();
                providers.retain(fits);
                // Where `cfg` chooses among imports, only the path through them is always right.
                let is_a_choice =
                    matches!(&providers[..], [first, .., last] if first.excludes(last, self));
                if let Some(Provider::Import(module, _)) = providers.last().filter(|_| is_a_choice)
                {
                    return [module.path.segments("crate"), rest[index..].to_vec()].concat();
                }
                let provider = providers.into_iter().next();
                let is_usable = provider.as_ref().is_some_and(|it| self.is_visible(it, user));
                match provider {
                    None if index == 0 && is_bare && from.extern_crates(name).is_empty() => {
                        return segments;
                    }
                    Some(Provider::Import(module, import))
                        if (import.visibility.is_empty() || !is_usable)
                            && import.path != rest[index..=index] =>
                    {
                        segments = [&import.path[..], &rest[index + 1..]].concat();
                        (from, is_in_use) = (module, true);
                        continue 'imports;
                    }
                    // `use name;` gives a path to the module's own macro, or else names another crate.
                    Some(Provider::Import(module, import))
                        if import.path == rest[index..=index] =>
                    {
                        if module.declared(name, Kind::Macro).next().is_some() {
                            return module.path.child(name).segments("crate");
                        }
                        return rest[index..].to_vec();
                    }
                    Some(Provider::Item(module, item))
                        if item.kind == Kind::Module && index + 1 < rest.len() =>
                    {
                        at = module.path.child(name)
                    }
                    Some(Provider::Item(module, _)) if index == 0 && is_bare => {
                        return [module.path.segments("crate"), rest.to_vec()].concat();
                    }
                    _ => return [at.segments("crate"), rest[index..].to_vec()].concat(),
                }
            }
            return at.segments("crate");
        }
        segments
    }
}
