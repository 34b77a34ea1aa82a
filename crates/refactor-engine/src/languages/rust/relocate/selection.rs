//! What moves: the items that the caller named, and all that goes with them.

use std::rc::Rc;
use std::sync::Arc;

use refactor_syntax::{Declaration, Kind};
use refactor_text::TextRange;

use super::destination::{Destination, Spot};
use super::{Job, by_hand, crates, limits};
use crate::api::{Error, ErrorKind, Result};
use crate::languages::rust::uses::Uses;
use crate::languages::rust::{Module, ModulePath, Scopes, delete};
use crate::operations::delete::whole_range;
use crate::operations::placement;
use crate::workspace::{Location, Source};

/// A declaration that the caller named.
pub(super) struct Named {
    pub from: Rc<Module>,
    pub item: Declaration,
    /// `None` if no use of it can change: it is an impl, or stays in its module or impl.
    pub ledger: Option<Uses>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Nature {
    /// Only the order of declarations changes.
    InPlace,
    BetweenModules,
    /// From one impl of a type to another.
    BetweenImpls,
    IntoImpl,
    OutOfImpl,
}

/// The impl or trait of which `item` is a member.
pub(super) fn holder<'m>(module: &'m Module, item: &Declaration) -> Option<&'m Declaration> {
    module.items.iter().find(|it| {
        let depth = it.containers.len() + usize::from(it.kind == Kind::Trait);
        matches!(it.kind, Kind::Impl | Kind::Trait)
            && item.kind != Kind::Impl
            && item.is_associated()
            && it.range.contains_range(item.range)
            && item.containers.len() == depth
    })
}

pub(super) fn is_inherent(block: &Declaration) -> bool {
    block.kind == Kind::Impl && block.parent().is_some_and(|it| it.implements.is_none())
}

impl Named {
    pub fn new(scopes: &Scopes, source: &Arc<Source>, item: Declaration) -> Result<Self> {
        Ok(Self { from: limits::origin(scopes, source, &item)?, item, ledger: None })
    }

    pub fn is_already_in(&self, to: &Destination) -> bool {
        !matches!(to.spot, Spot::Beside(..))
            && self.nature(to).is_ok_and(|it| it == Nature::InPlace)
    }

    pub fn nature(&self, to: &Destination) -> Result<Nature> {
        let (own, is_there) =
            (holder(&self.from, &self.item), to.existing().is_some_and(|it| it.is(&self.from)));
        let refuse = |problem: &str, hint| {
            let site = self.from.source.site(self.item.name_range.start());
            let message = format!("`{}` {problem}", self.item.name);
            Err(Error::new(ErrorKind::Unsupported, message, hint).at([site]))
        };
        let is_a_value = matches!(self.item.kind, Kind::Function | Kind::Method | Kind::Constant);
        match (own, &to.owner) {
            (None, None) if is_there => Ok(Nature::InPlace),
            (None, None) => Ok(Nature::BetweenModules),
            (Some(own), Some(new)) if is_there && Some(own) == new.block.as_ref() => {
                Ok(Nature::InPlace)
            }
            (Some(own), _) if !is_inherent(own) => {
                refuse("belongs to a trait", "move the item that holds it".into())
            }
            (_, Some(new)) if !new.block.as_ref().is_none_or(is_inherent) => {
                refuse("cannot become a member of a trait", by_hand())
            }
            _ if !is_a_value => {
                refuse("is no function or constant, so no impl can hold it", "name a module".into())
            }
            (None, Some(_)) => Ok(Nature::IntoImpl),
            (Some(_), None) => Ok(Nature::OutOfImpl),
            (Some(own), Some(new)) if new.is_like(&self.from, own) => Ok(Nature::BetweenImpls),
            (Some(_), Some(_)) => refuse(
                "would go to an impl for another type",
                "move it to a module first, and from there to that impl".into(),
            ),
        }
    }

    /// The item, its `cfg` twins beside it, and the impls there that go with it.
    fn companions(&self, scopes: &Scopes) -> Vec<Declaration> {
        let Self { from, item, ledger } = self;
        let twins = ledger.iter().flat_map(Uses::declarations).filter(|(entry, it)| {
            entry.source.path == from.source.path
                && entry.is_compiled_in_place()
                && it.containers == item.containers
                && from.body.contains_range(it.range)
        });
        let has_impls = matches!(item.kind, Kind::Struct | Kind::Enum | Kind::Union);
        // An impl for a twin that stays, or for an import in its place, stays too.
        let own = scopes
            .modules
            .condition(&from.source.path, &from.file.condition_at(item.name_range.start()));
        let is_imported_too = from.imports.iter().any(|it| it.name() == Some(&item.name));
        let is_for_it = |it: &&Declaration| {
            let condition = from.file.condition_at(it.name_range.start());
            has_impls
                && (!is_imported_too
                    || scopes.modules.condition(&from.source.path, &condition).entails(&own))
        };
        let all = twins.map(|it| it.1).chain(from.impls_of(&item.name).filter(is_for_it));
        all.filter(|it| limits::can_be_cut(scopes, from, it)).cloned().collect()
    }
}

/// What leaves one module.
pub(super) struct Group {
    pub from: Rc<Module>,
    /// In order, each with the range of its `limits::extent`.
    pub moved: Vec<Declaration>,
    /// The text that moves. Unless a whole file is merged, there is one for each of `moved`.
    pub pieces: Vec<TextRange>,
    /// The files of the modules among them, and of the modules in those.
    pub files: Vec<Arc<Source>>,
}

/// A declaration with the comments above it and beside it.
pub(super) fn piece(source: &Source, declaration: &Declaration) -> TextRange {
    let top = placement::with_comments_above(&source.text, declaration.range.start());
    whole_range(source, declaration).cover_offset(top)
}

impl Group {
    pub fn new(scopes: &Scopes, from: &Rc<Module>, mut moved: Vec<Declaration>) -> Result<Self> {
        moved.sort_by_key(|it| it.range.start());
        moved.dedup();
        let mut files = Vec::new();
        for declaration in &moved {
            files.extend(delete::module_files(
                scopes.session,
                scopes.view,
                &from.source,
                declaration,
            )?);
        }
        files.sort_by(|a, b| a.path.cmp(&b.path));
        files.dedup_by(|a, b| a.path == b.path);
        for declaration in &mut moved {
            declaration.range =
                limits::extent(scopes, from, declaration).unwrap_or(declaration.range);
        }
        let pieces = moved.iter().map(|it| piece(&from.source, it)).collect();
        Ok(Self { from: from.clone(), moved, pieces, files })
    }

    pub fn holds(&self, location: &Location) -> bool {
        let is_in_a_piece = location.path == self.from.source.path
            && self.pieces.iter().any(|it| it.contains(location.offset));
        is_in_a_piece || self.files.iter().any(|it| it.path == location.path)
    }
}

pub(super) struct Relocation {
    pub groups: Vec<Group>,
    pub to: Destination,
    /// The module that ends, all of it having gone into the destination, with its `mod` items.
    pub merged: Option<Group>,
}

impl Relocation {
    pub fn of(scopes: &Scopes, named: &[Named], to: Destination) -> Result<Self> {
        let mut groups = Vec::<Group>::new();
        let anchor = to.anchor();
        for Named { from, .. } in named {
            if groups.iter().any(|it| it.from.is(from)) {
                continue;
            }
            let own: Vec<_> = named.iter().filter(|it| it.from.is(from)).collect();
            let mut moved: Vec<_> = own.iter().flat_map(|it| it.companions(scopes)).collect();
            let is_the_place = |it: &Declaration| {
                anchor
                    .as_ref()
                    .is_some_and(|at| at.path == from.source.path && it.range.contains(at.offset))
            };
            moved.retain(|it| it.kind != Kind::Impl || !is_the_place(it));
            if from.path.common(&to.path).is_none() {
                let items: Vec<_> = named.iter().map(|it| (&it.from, &it.item)).collect();
                crates::sort_impls(scopes, from, &items, &mut moved);
            }
            moved.extend(own.iter().map(|it| it.item.clone()));
            groups.push(Group::new(scopes, from, moved)?);
        }
        let all = Self { groups, to, merged: None };
        limits::require_apart(&all).map(|()| all)
    }

    pub fn jobs<'a>(&'a self, scopes: &'a Scopes<'a>) -> Vec<Job<'a>> {
        self.groups.iter().map(|it| Job::new(scopes, self, it)).collect()
    }

    pub fn crosses(&self) -> bool {
        self.groups.iter().any(|it| it.from.path.common(&self.to.path).is_none())
    }

    pub fn moves(&self, location: &Location) -> bool {
        self.groups.iter().any(|it| it.holds(location))
    }

    /// The module's own items that move, each with that module.
    pub fn items(&self) -> impl Iterator<Item = (&Rc<Module>, &Declaration)> {
        let all =
            self.groups.iter().flat_map(|group| group.moved.iter().map(|it| (&group.from, it)));
        all.filter(|(_, it)| it.kind != Kind::Impl && !it.is_associated())
    }

    /// The path that a module has after the move. Crates that share the destination's file count as one.
    pub fn renamed(&self, module: &ModulePath) -> ModulePath {
        let own = if self.to.crates.contains(&module.first(0)) { &self.to.path } else { module };
        let module = &ModulePath { names: module.names.clone(), ..*own };
        let merged = self.merged.as_ref().map(|_| &self.groups[0].from.path);
        let mut modules = self.items().filter(|it| it.1.kind == Kind::Module);
        let parent = merged.filter(|it| it.contains(module)).or_else(|| {
            modules
                .find(|(from, it)| from.path.child(&it.name).contains(module))
                .map(|it| &it.0.path)
        });
        parent.map_or(module.clone(), |parent| {
            let rest = module.names.iter().skip(parent.names.len());
            rest.fold(self.to.path.clone(), |path, name| path.child(name))
        })
    }

    /// If a path from the root of `user`'s crate leads to what moves, or into it, the same from the
    /// root of the destination's crate afterwards.
    pub fn followed(&self, user: &ModulePath, path: &[String]) -> Option<Vec<String>> {
        let items = self.items().filter(|_| self.to.owner.is_none());
        let mut places =
            items.map(|(from, it)| (from.path.child(&it.name), self.to.path.child(&it.name)));
        places.find_map(|(old, new)| {
            let rest = path
                .strip_prefix(&old.segments("crate")[..])
                .filter(|_| old.common(user).is_some())?;
            Some([new.segments("crate"), rest.to_vec()].concat())
        })
    }
}
