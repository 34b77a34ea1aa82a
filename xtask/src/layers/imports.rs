//! Resolves each path to the modules that it depends on, through aliases, globs and re-exports.

use std::collections::BTreeSet;

use super::modules::{Modules, Segments};

/// Neither end is the crate root.
pub struct Import {
    pub from: Segments,
    pub to: Segments,
    /// `file:line`
    pub location: String,
}

pub fn all(modules: &Modules) -> Vec<Import> {
    let mut imports = Vec::new();
    for (from, module) in modules.0.iter().filter(|(path, _)| !path.is_empty()) {
        for (path, line) in &module.paths {
            let mut resolver = Resolver { modules, active: Vec::new(), reached: BTreeSet::new() };
            resolver.resolve(from, path);
            let location = format!("{}:{line}", module.file.display());
            for to in resolver.reached.into_iter().filter(|to| !to.is_empty() && to != from) {
                imports.push(Import { from: from.clone(), to, location: location.clone() });
            }
        }
    }
    imports
}

enum Target {
    Module(Segments),
    /// An item, or anything in another crate.
    Other,
}

struct Resolver<'a> {
    modules: &'a Modules,
    /// The lookups under way. Two globs may lead to each other.
    active: Vec<(Segments, String)>,
    /// The module that a path ends in, and each one that re-exports it on the way.
    reached: BTreeSet<Segments>,
}

impl Resolver<'_> {
    fn resolve(&mut self, from: &[String], path: &[String]) -> Target {
        let mut module = from.to_vec();
        for segment in path {
            match segment.as_str() {
                "crate" => module.clear(),
                "super" => drop(module.pop()),
                "self" => {}
                name => match self.look_up(&module, name) {
                    Some(Target::Module(next)) => module = next,
                    _ => {
                        self.reached.insert(module);
                        return Target::Other;
                    }
                },
            }
        }
        self.reached.insert(module.clone());
        Target::Module(module)
    }

    fn look_up(&mut self, module: &[String], name: &str) -> Option<Target> {
        let child = [module, &[name.to_owned()]].concat();
        if self.modules.0.contains_key(&child) {
            return Some(Target::Module(child));
        }
        let key = (module.to_vec(), name.to_owned());
        if self.active.contains(&key) {
            return None;
        }
        self.active.push(key);
        let found = self.look_up_binding(module, name);
        self.active.pop();
        if found.is_some() {
            self.reached.insert(module.to_vec());
        }
        found
    }

    fn look_up_binding(&mut self, path: &[String], name: &str) -> Option<Target> {
        let module = &self.modules.0[path];
        if let Some(inside) = module.items.get(name) {
            // The root is in no layer, so its items pass on whatever they use.
            if path.is_empty() {
                inside.iter().for_each(|used| drop(self.resolve(path, used)));
            }
            return Some(Target::Other);
        }
        if let Some((_, used)) = module.uses.iter().find(|(bound, _)| bound == name) {
            return Some(self.resolve(path, used));
        }
        module.globs.iter().find_map(|glob| {
            // A glob that lacks the name is no dependency of this path.
            let before = self.reached.clone();
            let found = match self.resolve(path, glob) {
                Target::Module(source) => self.look_up(&source, name),
                Target::Other => None,
            };
            if found.is_none() {
                self.reached = before;
            }
            found
        })
    }
}
