//! What the steps of a move may read. None of them sees the request.

use std::rc::Rc;
use std::sync::Arc;

use refactor_syntax::rust::{Cfg, NewImport};
use refactor_syntax::{Declaration, Kind};
use refactor_text::{TextRange, TextSize};

use super::destination::Destination;
use super::selection::{Group, Relocation};
use crate::api::Result;
use crate::languages::rust::uses::Uses;
use crate::languages::rust::{Module, ModulePath, RustSession, Scopes};
use crate::workspace::{Location, Source, View};

/// For the steps that work on the text that leaves one module. They know nothing of its users.
pub(super) struct Job<'a> {
    pub session: &'a RustSession<'a>,
    pub view: &'a View,
    pub scopes: &'a Scopes<'a>,
    pub all: &'a Relocation,
    pub to: &'a Destination,
    pub from: Rc<Module>,
    pub moved: &'a [Declaration],
    pub pieces: &'a [TextRange],
    pub files: &'a [Arc<Source>],
    /// The condition that the old module puts on it and the new place does not.
    pub gate: Cfg,
}

impl<'a> Job<'a> {
    pub fn new(scopes: &'a Scopes<'a>, all: &'a Relocation, group: &'a Group) -> Self {
        let (Group { from, moved, pieces, files }, to) = (group, &all.to);
        let missing = scopes.modules.project.beyond(&scopes.whole_condition(from), &to.condition);
        let (session, view, gate) =
            (scopes.session, scopes.view, scopes.stated(from.path.package, &missing));
        Self { session, view, scopes, all, to, from: from.clone(), moved, pieces, files, gate }
    }

    pub fn stays_in_its_module(&self) -> bool {
        self.to.existing().is_some_and(|it| it.is(&self.from))
    }

    pub fn crosses(&self) -> bool {
        self.from.path.common(&self.to.path).is_none()
    }

    /// All the text that leaves the module.
    pub fn regions(&self) -> impl Iterator<Item = (&Arc<Source>, TextRange)> {
        let files = self.files.iter().map(|it| (it, it.whole()));
        self.pieces.iter().map(|piece| (&self.from.source, *piece)).chain(files)
    }

    /// Whether the place moves, from whatever module.
    pub fn moves(&self, location: &Location) -> bool {
        self.all.moves(location)
    }

    pub fn renamed(&self, module: &ModulePath) -> ModulePath {
        self.all.renamed(module)
    }

    /// The module that a place in `module` is in after the move.
    pub fn home(&self, module: &Module, offset: TextSize) -> ModulePath {
        let location = module.source.location(offset);
        let goes_along = self.all.groups.iter().any(|it| it.from.is(module) && it.holds(&location));
        if goes_along { self.to.path.clone() } else { self.renamed(&module.path) }
    }

    /// What code in `user` calls the destination's crate.
    pub fn root_for(&self, user: &ModulePath) -> &str {
        match user.common(&self.to.path) {
            Some(_) => "crate",
            None => self.scopes.crate_name(user.package, &self.to.path),
        }
    }

    /// The name of the moved declaration that holds `offset`, for a message.
    pub fn name_at(&self, offset: TextSize) -> &str {
        let around = self.moved.iter().find(|it| it.range.contains(offset));
        around.or(self.moved.first()).map_or("the file", |it| &it.name)
    }
}

/// For the steps that work on the uses of one item.
pub(super) struct Item<'a> {
    job: &'a Job<'a>,
    pub item: &'a Declaration,
    pub ledger: &'a Uses,
    /// The ledger's entries that also serve a stand-in, and so are left as they are.
    pub shared: Vec<usize>,
    pub keeps_exports: bool,
}

impl<'a> std::ops::Deref for Item<'a> {
    type Target = Job<'a>;

    fn deref(&self) -> &Job<'a> {
        self.job
    }
}

impl<'a> Item<'a> {
    pub fn new(
        job: &'a Job<'a>,
        item: &'a Declaration,
        ledger: &'a Uses,
        keeps_exports: bool,
    ) -> Result<Self> {
        let mut own = Self { job, item, ledger, shared: Vec::new(), keeps_exports };
        own.shared = own.shared_uses()?;
        Ok(own)
    }

    /// The item and its twins that move.
    pub fn twins(&self) -> impl Iterator<Item = &Declaration> {
        self.moved.iter().filter(|it| {
            it.kind != Kind::Impl
                && (&it.name, &it.containers) == (&self.item.name, &self.item.containers)
                && it.kind.namespace() == self.item.kind.namespace()
        })
    }

    /// Where each of them is declared.
    pub fn declared(&self) -> impl Iterator<Item = Location> {
        self.twins().map(|it| self.from.source.location(it.name_range.start()))
    }

    /// The item's path after the move, from a crate root called `root`.
    pub fn new_path(&self, root: &str) -> String {
        self.to.path.child(&self.item.name).segments(root).join("::")
    }

    /// An import of the item into `user`. Importing what is deprecated is a warning by itself.
    pub fn import_into(&self, user: &ModulePath, condition: Cfg) -> NewImport {
        let is_deprecated =
            self.from.file.has_attribute(self.item.name_range.start(), "deprecated");
        let allows = Vec::from_iter(is_deprecated.then(|| "deprecated".to_owned()));
        let path = self.new_path(self.root_for(&self.renamed(user)));
        NewImport { condition, allows, ..NewImport::plain(path) }
    }
}
