//! What cannot be moved, or not to that place.

use std::rc::Rc;
use std::sync::Arc;

use refactor_syntax::rust::{Import, Role};
use refactor_syntax::{Declaration, Kind, Namespace};
use refactor_text::{TextRange, TextSize};

use super::destination::Spot;
use super::files::is_an_attribute;
use super::selection::{Nature, Relocation, holder};
use super::{Item, Job, by_hand, unsupported};
use crate::api::{Error, ErrorKind, Result, Text, text};
use crate::languages::rust::uses::Entry;
use crate::languages::rust::{Module, Placement, RustSource, Scopes, TargetKind};
use crate::workspace::Source;

/// The module that the item can be taken out of.
pub(super) fn origin(
    scopes: &Scopes,
    source: &Arc<Source>,
    item: &Declaration,
) -> Result<Rc<Module>> {
    use Kind::*;
    let offset = item.name_range.start();
    let refuse = |problem: &str, hint: Text| {
        let message = format!("`{}` {problem}", item.name);
        Err(Error::new(ErrorKind::Unsupported, message, hint).at([source.site(offset)]))
    };
    let Some(module) = scopes.at(source, offset) else {
        return refuse(
            "is in no Rust crate of this workspace, and `move` works only there",
            by_hand(),
        );
    };
    let is_item = matches!(
        item.kind,
        Function
            | Struct
            | Enum
            | Union
            | Trait
            | Type
            | Constant
            | Static
            | Module
            | Impl
            | Method
    );
    if !is_item || !module.items.contains(item) && holder(&module, item).is_none() {
        let problem = format!(
            "is no function, type, trait, constant, impl or module of a module or an impl, but a {}",
            item.kind.name()
        );
        return refuse(
            &problem,
            if item.kind == Macro { by_hand() } else { "move the item that holds it".into() },
        );
    }
    if !can_be_cut(scopes, &module, item) {
        return refuse(
            "is declared in an `extern` block, or in a macro call that cannot move as a whole",
            by_hand(),
        );
    }
    // One file may be the same module of several crates, or stand in places that `cfg` chooses among.
    let placements = scopes.modules.placements(&source.path);
    let are_one = |(index, one): (usize, &Placement)| {
        placements[..index].iter().all(|other| {
            one.module == other.module
                || one.same_crate(other) && one.condition.excludes(&other.condition)
        })
    };
    if !placements.iter().enumerate().all(are_one) {
        return refuse(
            &format!("is in {}, which is a module in several places", source.name),
            by_hand(),
        );
    }
    let target = scopes.target(&module.path).kind;
    let is_entry = match target {
        TargetKind::Library => false,
        TargetKind::ProcMacro => module.visibility(item) == "pub",
        _ => item.name == "main",
    };
    if is_entry && module.path.names.is_empty() && !item.is_associated() {
        return refuse(
            "must stay at the crate's root",
            "move its body into a new function, and move that".into(),
        );
    }
    Ok(module)
}

pub(super) fn can_be_cut(scopes: &Scopes, module: &Module, item: &Declaration) -> bool {
    extent(scopes, module, item).is_some()
}

/// The text that stands for an item: its own, or a call such as `pin_project! { .. }` that declares
/// nothing else. `None` if a macro around that does more than put a condition on it.
pub(super) fn extent(scopes: &Scopes, module: &Module, item: &Declaration) -> Option<TextRange> {
    let is_known = |it: &String| it == "cfg_if" || scopes.modules.is_gate(module.path.package, it);
    let offset = item.name_range.start();
    let around = module.file.macros_around(offset, module.body)?;
    let Some((innermost, outer)) = around.split_last().filter(|_| !around.iter().all(is_known))
    else {
        return Some(item.range);
    };
    let call = module.file.macro_call_around(offset)?;
    let is_alone = module.items.iter().filter(|it| call.contains(it.name_range.start())).eq([item]);
    (is_alone && outer.iter().all(is_known) && !scopes.may_add_a_condition(innermost))
        .then_some(call)
}

/// Nothing that moves may hold the destination or another part of the move, or share its name with one.
pub(super) fn require_apart(all: &Relocation) -> Result<()> {
    if let Spot::Beside(anchor) = &all.to.spot
        && all.to.anchor().is_some_and(|it| all.moves(&it))
    {
        return Err(anchor.moves_too());
    }
    let moved =
        || all.groups.iter().flat_map(|group| group.moved.iter().map(move |it| (group, it)));
    for (group, item) in moved() {
        let (source, offset) = (&group.from.source, item.name_range.start());
        let conflict = |problem: String, hint: &str| {
            let message = format!("`{}` {problem}", item.name);
            Err(Error::new(ErrorKind::Conflict, message, hint).at([source.site(offset)]))
        };
        if item.kind == Kind::Module && group.from.path.child(&item.name).contains(&all.to.path) {
            return conflict("cannot be moved into itself".into(), "name a module outside it");
        }
        for (other, outer) in moved().filter(|it| !std::ptr::eq(it.1, item)) {
            let is_inside = other.from.source.path == source.path
                && outer.range.contains_range(item.range)
                || outer.kind == Kind::Module
                    && other.from.path.child(&outer.name).contains(&group.from.path);
            if is_inside {
                return conflict(
                    format!("is in `{}`, which moves too", outer.name),
                    "name only one of the two",
                );
            }
            let is_a_namesake =
                outer.name == item.name && outer.kind.namespace() == item.kind.namespace();
            if is_a_namesake
                && item.kind != Kind::Impl
                && item.name != "_"
                && !other.from.is(&group.from)
            {
                return conflict(
                    "is the name of two of the items".into(),
                    "rename one of them first",
                );
            }
        }
    }
    Ok(())
}

impl Item<'_> {
    pub(super) fn require_movable(&self, nature: Nature) -> Result<()> {
        self.require_compiled_for_its_users()?;
        if self.keeps_exports && matches!(nature, Nature::IntoImpl | Nature::OutOfImpl) {
            let message = format!("no import can stand for `{}` as it was", self.item.name);
            return Err(Error::new(
                ErrorKind::Usage,
                message,
                text!["leave out ", Flag::KeepExports],
            ));
        }
        let is_ours = |import: &Import| {
            let is_it =
                |it: &Entry| it.source.path == self.to.file && import.leaf.contains_range(it.range);
            self.ledger.ours().any(|(_, it)| is_it(it))
        };
        match &self.to.owner {
            Some(owner) => self.require_free_member_name(&owner.name),
            None => self.require_free_name(self.item, &is_ours),
        }
    }

    pub(super) fn refusal(&self, entry: &Entry, problem: &str) -> Error {
        unsupported(&entry.source, entry.range.start(), format!("`{}` {problem}", self.item.name))
    }

    /// The new place's condition must hold wherever the item is needed.
    fn require_compiled_for_its_users(&self) -> Result<()> {
        let holds =
            |it: &Entry| self.scopes.modules.project.entails(&it.condition, &self.to.condition);
        let mut own = self.ledger.declarations().filter(|it| self.moves(&it.0.location()));
        if own.all(|it| holds(it.0)) {
            return Ok(());
        }
        let is_public = self.from.visibility(self.item) == "pub"
            && self.scopes.target(&self.from.path).kind == TargetKind::Library
            || self.from.file.exposure_at(self.item.name_range.start()).is_some();
        let needs_it = |it: &&Entry| match self.moves(&it.location()) {
            true => it.declaration.is_some() && (is_public || self.item.kind == Kind::Module),
            false => !it.is_optional() && it.declaration.is_none(),
        };
        let mut users = self.ledger.ours().map(|(_, it)| it).filter(needs_it);
        users.find(|it| !holds(it)).map_or(Ok(()), |it| Err(self.refusal(it, &self.only_there())))
    }

    /// The members of a type's impls share one list of names.
    fn require_free_member_name(&self, owner: &str) -> Result<()> {
        let own =
            self.scopes.modules.condition_at(&self.from.source, self.item.name_range.start())?;
        for entry in self
            .ledger
            .entries
            .iter()
            .filter(|it| it.is_plain_code() && !self.moves(&it.location()))
        {
            let is_a_member = entry.declaration.as_ref().is_some_and(|it| {
                it.is_associated()
                    && it.parent().is_some_and(|it| {
                        it.kind == Kind::Impl && it.implements.is_none() && it.name == owner
                    })
            });
            if is_a_member && entry.source.path == self.to.file && !entry.condition.excludes(&own) {
                let message = format!("`{owner}` already has a `{}`", self.item.name);
                return Err(Error::new(ErrorKind::Conflict, message, "rename one of them first")
                    .at([entry.site()]));
            }
        }
        Ok(())
    }
}

impl Job<'_> {
    pub(super) fn require_movable(&self) -> Result<()> {
        self.require_compiled_impls()?;
        if self.stays_in_its_module() {
            return Ok(());
        }
        self.require_same_crates()?;
        self.require_no_mounted_module()?;
        self.require_unsafe_allowed()?;
        self.require_free_module_name()?;
        if self.crosses() { self.require_fit_for_the_crate() } else { Ok(()) }
    }

    /// Each crate that shares the old file needs the new one, and no other could compile the text.
    fn require_same_crates(&self) -> Result<()> {
        let (source, there) = (&self.from.source, &self.to.nearest.source);
        let (old, new) = (self.scopes.crates_of(&source.path), self.scopes.crates_of(&there.path));
        if old == new || old.len().max(new.len()) == 1 {
            return Ok(());
        }
        let message =
            format!("{} and {} are not compiled into the same crates", source.name, there.name);
        let hint = "name a module that the same crates share, such as a new one inside the old";
        let offset = self.pieces.first().map_or(0.into(), |it| it.start());
        Err(Error::new(ErrorKind::Unsupported, message, hint).at([source.site(offset)]))
    }

    fn only_there(&self) -> String {
        let there = self.scopes.stated(self.to.path.package, &self.to.condition);
        format!("would be compiled under cfg({there}) only, but is needed without it")
    }

    /// No ledger shows who needs an impl that leaves its type, or what is only put in another order.
    fn require_compiled_impls(&self) -> Result<()> {
        let (modules, source) = (&self.scopes.modules, &self.from.source);
        let goes_with_its_type = |block: &Declaration| {
            self.all.items().any(|it| block.parent().is_some_and(|own| own.name == it.1.name))
        };
        let is_unseen = |it: &&Declaration| {
            self.all.merged.is_some()
                || self.stays_in_its_module() && self.to.owner.is_none() && !it.is_associated()
                || it.kind == Kind::Impl && !goes_with_its_type(it)
        };
        for item in self.moved.iter().filter(is_unseen) {
            let offset = item.name_range.start();
            if !modules.project.entails(&modules.condition_at(source, offset)?, &self.to.condition)
            {
                return Err(unsupported(
                    source,
                    offset,
                    format!("`{}` {}", item.name, self.only_there()),
                ));
            }
        }
        Ok(())
    }

    /// Which files a `#[path]` stands for, and where their children are, depends on where it is written.
    fn require_no_mounted_module(&self) -> Result<()> {
        for (source, range) in self.regions() {
            for path in source.rust()?.relative_files_in(range) {
                if is_an_attribute(source, path) {
                    let (name, written) = (self.name_at(path.start()), &source.text[path]);
                    let message = format!("`{name}` names the file `{written}` by a relative path");
                    return Err(unsupported(source, path.start(), message));
                }
            }
        }
        Ok(())
    }

    fn require_unsafe_allowed(&self) -> Result<()> {
        let is_denied_in = |path| self.lints_in(path, &["deny", "forbid"]).contains("unsafe_code");
        if !is_denied_in(&self.to.nearest.path) || is_denied_in(&self.from.path) {
            return Ok(());
        }
        for (source, range) in self.regions() {
            if let Some(offset) = source.rust()?.unsafe_in(range) {
                let message = format!(
                    "`{}` has unsafe code, which `{}` denies",
                    self.name_at(offset),
                    self.to.path
                );
                let error = Error::new(ErrorKind::Conflict, message, "name another module");
                return Err(error.at([source.site(offset)]));
            }
        }
        Ok(())
    }

    /// A new module must not clash with a name of its parent, nor hide a crate or a glob's name there.
    fn require_free_module_name(&self) -> Result<()> {
        let parent = &self.to.nearest;
        let Some(name) = self.to.path.names.get(parent.path.names.len()) else { return Ok(()) };
        let stays = |offset: &TextSize| !self.moves(&parent.source.location(*offset));
        let items = parent
            .items
            .iter()
            .filter(|it| it.name == *name && it.kind.namespace() == Namespace::Types);
        let mut rivals: Vec<_> = items
            .map(|it| it.name_range.start())
            .filter(stays)
            .map(|it| parent.source.location(it))
            .collect();
        let imports = parent.imports.iter().filter(|it| it.name() == Some(name));
        let imports: Vec<_> = imports.map(|it| parent.imported_at(it)).collect();
        for (location, found) in imports.iter().zip(self.session.declared_at(self.view, &imports)?)
        {
            let is_a_type = found.is_none_or(|(_, it)| it.kind.namespace() == Namespace::Types);
            rivals.extend(is_a_type.then(|| location.clone()));
        }
        for heir in self.scopes.heirs(parent) {
            let has_its_own = self.scopes.lookup(&heir, name).is_some_and(|it| it.globs.is_empty());
            let paths = self.staying_words(&heir, name).filter(|it| {
                it.is_head
                    && it.occurrence.role == Role::Prefix
                    && !it.is_primitive()
                    && !has_its_own
            });
            rivals.extend(paths.map(|it| heir.source.location(it.start())));
        }
        let Some(rival) = rivals.first() else { return Ok(()) };
        let source = self.session.files().require(self.view, &rival.path)?;
        let message = format!(
            "a new module `{name}` would clash with the `{name}` at {}",
            source.place(rival.offset)
        );
        let error = Error::new(ErrorKind::Conflict, message, "name another module");
        Err(error.at([source.site(rival.offset)]))
    }

    /// `is_ours` tells the destination's imports of the item itself.
    pub(super) fn require_free_name(
        &self,
        item: &Declaration,
        is_ours: &dyn Fn(&Import) -> bool,
    ) -> Result<()> {
        let Some(there) = self.to.existing() else { return Ok(()) };
        let modules = &self.scopes.modules;
        let own = modules.condition_at(&self.from.source, item.name_range.start())?;
        let may_meet = |at: &TextRange| {
            let theirs =
                modules.condition(&there.source.path, &there.file.condition_at(at.start()));
            let is_merged = self
                .all
                .merged
                .as_ref()
                .is_some_and(|it| it.holds(&there.source.location(at.start())));
            !is_merged && !theirs.excludes(&own)
        };
        // A struct without braces is a value too.
        let occupies = |module: &Module, it: &Declaration, namespace: Namespace| {
            it.kind.namespace() == namespace
                || namespace == Namespace::Values
                    && it.kind == Kind::Struct
                    && !module.file.declares_record(it.name_range.start())
        };
        let clashes = |it: &&Declaration| {
            let is_shared =
                |namespace| occupies(there, it, namespace) && occupies(&self.from, item, namespace);
            it.name == item.name && [Namespace::Types, Namespace::Values].into_iter().any(is_shared)
        };
        let imports = there.imports.iter().filter(|it| {
            it.name() == Some(&item.name) && it.alias.as_deref() != Some("_") && !is_ours(it)
        });
        let mut rivals = there
            .items
            .iter()
            .filter(clashes)
            .map(|it| it.name_range)
            .chain(imports.map(|it| it.leaf));
        let Some(rival) = rivals.find(may_meet) else { return Ok(()) };
        let message = format!(
            "`{}` already has a `{}`, at {}",
            self.to.path.segments(self.root_for(&self.from.path)).join("::"),
            item.name,
            there.source.place(rival.start())
        );
        let sites = [
            self.from.source.site(item.name_range.start()).noted("the declaration"),
            there.source.site(rival.start()).noted("the other one"),
        ];
        Err(Error::new(ErrorKind::Conflict, message, "rename one of them first").at(sites))
    }
}
