//! What cannot be moved, or not to that place.

use std::rc::Rc;
use std::sync::Arc;

use refactor_syntax::rust::Role;
use refactor_syntax::{Declaration, Kind, Namespace};
use refactor_text::{TextRange, TextSize};

use super::{Job, by_hand, unsupported};
use crate::api::{Error, ErrorKind, Result, Text};
use crate::languages::rust::uses::Entry;
use crate::languages::rust::{Module, ModulePath, RustSource, Scopes, TargetKind};
use crate::semantics::Verdict;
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
        Function | Struct | Enum | Union | Trait | Type | Constant | Static | Module
    );
    if !is_item || !module.items.contains(item) {
        let problem = format!(
            "is not a module's own function, type, trait, constant or module, but a {}",
            item.kind.name()
        );
        return refuse(
            &problem,
            if item.kind == Macro { by_hand() } else { "move the item that holds it".into() },
        );
    }
    if !module.spells_out(item) {
        return refuse("is declared inside a macro or an `extern` block", by_hand());
    }
    let placements = scopes.modules.placements(&source.path);
    if placements.iter().any(|it| ModulePath::of(it) != ModulePath::of(&placements[0])) {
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
    if is_entry && module.path.names.is_empty() {
        return refuse(
            "must stay at the crate's root",
            "move its body into a new function, and move that".into(),
        );
    }
    Ok(module)
}

impl Job<'_> {
    pub(super) fn require_movable(&self) -> Result<()> {
        let Self { from, to, item, .. } = self;
        if item.kind == Kind::Module && from.path.child(&item.name).contains(&to.path) {
            let message = format!("`{}` cannot be moved into itself", item.name);
            return Err(Error::new(ErrorKind::Conflict, message, "name a module outside it"));
        }
        self.require_separable()?;
        self.require_compiled_for_its_users()?;
        self.require_no_relative_file()?;
        self.require_unsafe_allowed()?;
        self.require_free_module_name()?;
        self.require_free_name()
    }

    pub(super) fn refusal(&self, entry: &Entry, problem: &str) -> Error {
        unsupported(&entry.source, entry.range.start(), format!("`{}` {problem}", self.item.name))
    }

    /// A `cfg` twin can stay behind if the paths that choose between the two can be told apart.
    fn require_separable(&self) -> Result<()> {
        for (id, entry) in self.ledger.ours() {
            if self.ledger.verdicts[id] == Verdict::Shared {
                return Err(self.refusal(entry, "shares an import with another item of that name"));
            }
            if entry.declaration.as_ref().is_none_or(|it| it.kind.is_local())
                || self.moves(&entry.location())
            {
                continue;
            }
            let home = self.scopes.at(&entry.source, entry.range.start());
            let globs = self.scopes.globs_into(&self.from.path)?;
            let is_followed = globs.iter().all(|(module, glob)| {
                self.from.path.contains(&module.path) || self.is_public_glob(module, glob)
            });
            if !is_followed || home.is_none_or(|it| it.path == self.from.path) {
                return Err(self.refusal(entry, "has a `cfg` twin elsewhere"));
            }
        }
        Ok(())
    }

    /// The new module's condition must hold wherever the item is needed.
    fn require_compiled_for_its_users(&self) -> Result<()> {
        let there = self.scopes.whole_condition(&self.to.nearest);
        let is_public = self.from.visibility(&self.item) == "pub"
            && self.scopes.target(&self.from.path).kind == TargetKind::Library
            || self.from.file.exposure_at(self.item.name_range.start()).is_some();
        let needs_it = |it: &&Entry| match self.moves(&it.location()) {
            true => it.declaration.is_some() && (is_public || self.item.kind == Kind::Module),
            false => !it.is_optional() && it.declaration.is_none(),
        };
        let mut users = self.ledger.ours().map(|(_, it)| it).filter(needs_it);
        users.find(|it| !it.condition.entails(&there)).map_or(Ok(()), |entry| {
            let there = self.scopes.stated(self.to.path.package, &there);
            Err(self.refusal(
                entry,
                &format!("would be compiled under cfg({there}) only, but is needed without it"),
            ))
        })
    }

    fn require_no_relative_file(&self) -> Result<()> {
        if self.item.kind != Kind::Module && self.to.file.parent() == self.from.source.path.parent()
        {
            return Ok(());
        }
        for (source, range) in self.regions() {
            if let Some(path) = source.rust()?.relative_file_in(range) {
                let message = format!(
                    "`{}` names the file `{}` by a relative path",
                    self.item.name, &source.text[path]
                );
                return Err(unsupported(source, path.start(), message));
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
                    self.item.name, self.to.path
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

    fn require_free_name(&self) -> Result<()> {
        let Some(there) = self.to.existing() else { return Ok(()) };
        let is_ours = |range: TextRange| {
            self.ledger.ours().any(|(_, it)| {
                it.source.path == there.source.path && range.contains_range(it.range)
            })
        };
        // A struct without braces is a value too.
        let occupies = |module: &Module, it: &Declaration, namespace: Namespace| {
            it.kind.namespace() == namespace
                || namespace == Namespace::Values
                    && it.kind == Kind::Struct
                    && !module.file.declares_record(it.name_range.start())
        };
        let clashes = |it: &&Declaration| {
            let is_shared = |namespace| {
                occupies(there, it, namespace) && occupies(&self.from, &self.item, namespace)
            };
            it.name == self.item.name
                && [Namespace::Types, Namespace::Values].into_iter().any(is_shared)
        };
        let imports = there.imports.iter().filter(|it| {
            it.name() == Some(&self.item.name)
                && it.alias.as_deref() != Some("_")
                && !is_ours(it.leaf)
        });
        let mut rivals = there
            .items
            .iter()
            .filter(clashes)
            .map(|it| it.name_range)
            .chain(imports.map(|it| it.leaf));
        let Some(rival) = rivals.next() else { return Ok(()) };
        let message = format!(
            "`{}` already has a `{}`, at {}",
            self.to.path,
            self.item.name,
            there.source.place(rival.start())
        );
        let sites = [
            self.from.source.site(self.item.name_range.start()).noted("the declaration"),
            there.source.site(rival.start()).noted("the other one"),
        ];
        Err(Error::new(ErrorKind::Conflict, message, "rename one of them first").at(sites))
    }
}
