//! Paths that lead to the same declarations in every configuration, as far as they resolve at all.
//!
//! Each step must be an item or a named import. A glob or another crate may differ
//! from one configuration to the next, and gives no answer.

use std::collections::BTreeSet;
use std::rc::Rc;

use refactor_syntax::rust::{Cfg, Edition, Import};
use refactor_syntax::{Kind, Namespace};

use super::routes::LONGEST_ROUTE;
use super::{Module, ModulePath, Scopes};
use crate::workspace::Location;

/// What a name stands for.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum End {
    Module(ModulePath),
    Type(Location),
    Value(Location),
}

/// Where a path starts.
#[derive(Clone, Copy)]
pub(crate) enum Start<'a> {
    Module(&'a Rc<Module>),
    /// A doc test of this package, which sees the libraries alone.
    Example(usize),
}

impl Scopes<'_> {
    /// The names of all the items that `path` can mean in code under `condition`.
    pub fn certain_items(
        &self,
        start: Start,
        path: &[String],
        condition: &Cfg,
    ) -> Option<Vec<Location>> {
        let item = |end| if let End::Type(at) | End::Value(at) = end { Some(at) } else { None };
        self.ends(start, path, condition, 0)?.into_iter().map(item).collect()
    }

    fn ends(
        &self,
        start: Start,
        path: &[String],
        condition: &Cfg,
        depth: usize,
    ) -> Option<BTreeSet<End>> {
        let (first, rest) = path.split_first().filter(|_| depth < LONGEST_ROUTE)?;
        let library = |user: usize| {
            let found = self
                .library(user, first)
                .filter(|it| self.modules.project.uses_member(user, it.package));
            Some([End::Module(found?)].into())
        };
        let mut ends: BTreeSet<_> = match (start, first.as_str()) {
            (Start::Example(package), _) => library(package)?,
            // A file of several modules is read as the first, and paths in the old edition start elsewhere.
            (Start::Module(from), _)
                if !self.has_one_path(from) || from.file.edition() == Edition::Edition2015 =>
            {
                return None;
            }
            (Start::Module(from), "crate") => [End::Module(from.path.first(0))].into(),
            (Start::Module(from), "self") => [End::Module(from.path.clone())].into(),
            (Start::Module(from), "super") => [End::Module(from.path.parent()?)].into(),
            (Start::Module(from), _) => match self.provided(from, first, condition, depth)? {
                (ends, _) if ends.is_empty() && from.globs().next().is_none() => {
                    library(from.path.package)?
                }
                // Where it has none, the prelude or another crate may supply the name.
                (ends, is_always_there) => Some(ends).filter(|_| is_always_there)?,
            },
        };
        for name in rest {
            let mut next = BTreeSet::new();
            for end in ends {
                let path = match end {
                    End::Module(path) => path,
                    End::Type(_) => return None,
                    End::Value(_) => continue,
                };
                if name == "super" {
                    next.insert(End::Module(path.parent()?));
                    continue;
                }
                for module in self.all(&path).iter().filter(|it| it.path == path) {
                    let (own, is_always_there) = self.provided(module, name, condition, depth)?;
                    if !is_always_there && module.globs().next().is_some() {
                        return None;
                    }
                    next.extend(own);
                }
            }
            ends = next;
        }
        Some(ends).filter(|it| !it.is_empty())
    }

    fn has_one_path(&self, module: &Module) -> bool {
        let placements = self.modules.placements(&module.source.path);
        placements.windows(2).all(|it| ModulePath::of(&it[0]) == ModulePath::of(&it[1]))
    }

    /// What the module's own items and imports of that name stand for, and whether one of them exists
    /// wherever `condition` holds.
    fn provided(
        &self,
        module: &Rc<Module>,
        name: &str,
        condition: &Cfg,
        depth: usize,
    ) -> Option<(BTreeSet<End>, bool)> {
        let (mut ends, mut gates) = (BTreeSet::new(), Vec::new());
        let whole = |own: &Cfg| self.modules.condition(&module.source.path, own);
        for item in module.items.iter().filter(|it| it.name == name && it.kind != Kind::Impl) {
            let at = item.name_range.start();
            gates.push(whole(&module.file.condition_at(at)));
            ends.insert(match item.kind {
                Kind::Module => End::Module(module.path.child(name)),
                kind if kind.namespace() == Namespace::Types => {
                    End::Type(module.source.location(at))
                }
                _ => End::Value(module.source.location(at)),
            });
        }
        let is_named = |it: &&Import| it.name() == Some(name) && it.alias.as_deref() != Some("_");
        for import in module.imports.iter().filter(is_named) {
            gates.push(whole(&import.condition));
            let condition = condition.clone().and(whole(&import.condition));
            // `use name;` would ask for itself.
            let path = Some(&import.path).filter(|it| it.len() > 1 && it[0] != name)?;
            ends.extend(self.ends(Start::Module(module), path, &condition, depth + 1)?);
        }
        let lacks_it =
            condition.clone().and(whole(&module.condition)).and(Cfg::Any(gates).negated());
        let is_always_there = !lacks_it.is_possible();
        module.extern_crates(name).is_empty().then_some((ends, is_always_there))
    }
}
