//! `move`.
//!
//! ```text
//! mod a { use std::fs; fn size() { fs::.. } fn f() { size() } }
//! mod b {}
//!
//! mod a { use crate::b::size; fn f() { size() } }
//! mod b { use std::fs; pub(crate) fn size() { fs::.. } }
//! ```
//!
//! `limits` refuses what cannot be moved. `users`, `names` and `members` work out what must change,
//! against the files as they are. `transfer` makes those changes in steps.

mod destination;
mod expansions;
mod exports;
mod limits;
mod members;
mod names;
mod paths;
mod privacy;

mod stand_ins;
mod supply;
mod surroundings;
mod traits;
mod transfer;
mod users;
mod visibility;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::rc::Rc;
use std::sync::Arc;

use refactor_syntax::rust::{Cfg, NewImport};
use refactor_syntax::{Declaration, Kind};
use refactor_text::{Edit, TextRange, TextSize};

use super::delete;
use crate::api::report::CheckName;
use crate::api::request::{Level, Move};
use crate::api::{Error, ErrorKind, Result, Text, text};
use crate::languages::rust::uses::Uses;
use crate::languages::rust::{Module, ModulePath, Reach, RustSession, Scopes};
use crate::operations::delete::whole_range;
use crate::operations::placement;
use crate::semantics::{Aliases, Candidate, Moved, locate_one};
use crate::workspace::{Location, Plan, Source, View};
use destination::Destination;

fn by_hand() -> Text {
    text!["move it with ", Command::Batch, " and edit steps, and ", Level::Compile]
}

struct Job<'a> {
    session: &'a RustSession<'a>,
    view: &'a View,
    scopes: Scopes<'a>,
    ledger: Uses,
    item: Declaration,
    from: Rc<Module>,
    to: Destination,
    /// The condition that the old module puts on it and the new one does not.
    gate: Cfg,
    /// The item, its `cfg` twins and its impls, in order.
    moved: Vec<Declaration>,
    /// The text of each.
    pieces: Vec<TextRange>,
    /// For a module, its files and those of the modules in it.
    files: Vec<Arc<Source>>,
    /// The ledger's entries that also serve a stand-in, and so are left as they are.
    shared: Vec<usize>,
    keeps_exports: bool,
}

/// Places are those before the move, and module paths those after it.
#[derive(Default)]
struct Changes {
    edits: BTreeMap<PathBuf, (Arc<Source>, Vec<Edit>)>,
    /// With the anchor of the module that gets each, or `None` for the destination.
    imports: Vec<(Option<Location>, NewImport)>,
    /// Declarations, each with a place that must see it.
    needs: Vec<(Location, Reach)>,
    /// The places that must see the destination module.
    visitors: Vec<Reach>,
    /// Declarations whose visibility, as written, reaches elsewhere afterwards.
    shifted: Vec<Location>,
}

impl Changes {
    fn edit(&mut self, source: &Arc<Source>, edit: Edit) {
        let (_, edits) =
            self.edits.entry(source.path.clone()).or_insert_with(|| (source.clone(), Vec::new()));
        if !edits.contains(&edit) {
            edits.push(edit);
        }
    }

    fn rewrites(&self, source: &Source, range: TextRange) -> bool {
        let mut edits = self.edits.get(&source.path).into_iter().flat_map(|(_, edits)| edits);
        edits.any(|it| it.range.intersect(range).is_some_and(|shared| !shared.is_empty()))
    }
}

pub(crate) fn plan(
    session: &RustSession,
    view: &View,
    request: &Move,
    moved: &Moved,
) -> Result<Plan> {
    let refuse = |message: Text, hint: Text| Err(Error::new(ErrorKind::Unsupported, message, hint));
    let symbol = match (moved, &request.symbol[..]) {
        (Moved::Path(_), _) => {
            return refuse("a Rust file moves with its module".into(), "name the module".into());
        }
        (_, [symbol]) => symbol,
        _ => {
            let hint = text!["make each a step of one ", Command::Batch];
            return refuse("in Rust, one move takes one item".into(), hint);
        }
    };
    let (source, item) = locate_one(session, view, symbol)?;
    session.files().confined(&source.path)?;
    let scopes = Scopes::new(session, view)?;
    let from = limits::origin(&scopes, &source, &item)?;
    let to = Destination::parse(&scopes, &from, request.destination())?;
    let summary = format!("move `{}` from `{}` to `{}`", item.name, from.path, to.path);
    if to.path == from.path {
        return Ok(Plan::new(summary, []));
    }
    let mut ledger =
        Uses::at(session, view, &Candidate::declared(&source, item.clone()), Aliases::Ignore)?;
    session.task.check(CheckName::Coverage, || ledger.settle(session, &request.decisions))?;
    let moved = companions(&ledger, &from, &item);
    let pieces = moved.iter().map(|it| piece(&source, it)).collect();
    let files = delete::module_files(session, view, &source, &item)?;
    let gate = surroundings::gate(&scopes, &from, &to);
    let shared = Vec::new();
    let mut job = Job {
        session,
        view,
        scopes,
        ledger,
        item,
        from,
        to,
        gate,
        moved,
        pieces,
        files,
        shared,
        keeps_exports: request.keep_exports,
    };
    job.require_movable()?;
    job.shared = job.shared_uses()?;
    let mut changes = Changes::default();
    job.follow_uses(&mut changes)?;
    let is_hidden = job.keep_private(&mut changes)?;
    job.keep_surroundings(is_hidden, &mut changes);
    let meanings = job.carry_names(&mut changes)?;
    job.serve_expansions(&mut changes)?;
    job.open_members(&mut changes)?;
    let transfer = job.transfer(changes, &meanings)?;
    let mut plan = transfer.finish(session.files(), view, summary);
    plan.declared = Vec::from_iter(transfer.map(&source.location(job.item.name_range.start())));

    Ok(plan)
}

fn unsupported(source: &Source, offset: TextSize, message: String) -> Error {
    Error::new(ErrorKind::Unsupported, message, by_hand()).at([source.site(offset)])
}

/// The item, its `cfg` twins beside it, and the impls there that are for it.
fn companions(ledger: &Uses, from: &Module, item: &Declaration) -> Vec<Declaration> {
    let is_twin = |it: &Declaration| {
        ledger.declarations().any(|(entry, own)| entry.source.path == from.source.path && own == it)
    };
    let has_impls = matches!(item.kind, Kind::Struct | Kind::Enum | Kind::Union);
    let is_its_impl =
        |it: &Declaration| has_impls && from.impls_of(&item.name).any(|own| own == it);
    from.items
        .iter()
        .filter(|it| (is_twin(it) || is_its_impl(it)) && from.spells_out(it))
        .cloned()
        .collect()
}

/// A declaration with the comments above it and beside it.
fn piece(source: &Source, declaration: &Declaration) -> TextRange {
    let top = placement::with_comments_above(&source.text, declaration.range.start());
    whole_range(source, declaration).cover_offset(top)
}

impl Job<'_> {
    /// All the text that moves.
    fn regions(&self) -> impl Iterator<Item = (&Arc<Source>, TextRange)> {
        let files = self.files.iter().map(|it| (it, TextRange::up_to(TextSize::of(&*it.text))));
        self.pieces.iter().map(|piece| (&self.from.source, *piece)).chain(files)
    }

    fn moves(&self, location: &Location) -> bool {
        let is_in_a_piece = location.path == self.from.source.path
            && self.pieces.iter().any(|it| it.contains(location.offset));
        is_in_a_piece || self.files.iter().any(|it| it.path == location.path)
    }

    /// The path that a module has after the move.
    fn renamed(&self, module: &ModulePath) -> ModulePath {
        let is_inside = self.item.kind == Kind::Module
            && self.from.path.child(&self.item.name).contains(module);
        let rest = module.names.iter().skip(self.from.path.names.len());
        if is_inside {
            rest.fold(self.to.path.clone(), |path, name| path.child(name))
        } else {
            module.clone()
        }
    }

    /// The module that a place in `module` is in after the move.
    fn home(&self, module: &Module, offset: TextSize) -> ModulePath {
        let goes_along =
            module.path == self.from.path && self.moves(&module.source.location(offset));
        if goes_along { self.to.path.clone() } else { self.renamed(&module.path) }
    }

    /// Where the item and its twins that move are declared.
    fn declared(&self) -> impl Iterator<Item = Location> {
        let named = self.moved.iter().filter(|it| it.kind != Kind::Impl);
        named.map(|it| self.from.source.location(it.name_range.start()))
    }

    /// The item's path after the move, from a crate root called `root`.
    fn new_path(&self, root: &str) -> String {
        self.to.path.child(&self.item.name).segments(root).join("::")
    }

    /// An import of the item by `path`. Importing what is deprecated is a warning by itself.
    fn import_of(&self, path: String, condition: Cfg) -> NewImport {
        let is_deprecated =
            self.from.file.has_attribute(self.item.name_range.start(), "deprecated");
        let allows = Vec::from_iter(is_deprecated.then(|| "deprecated".to_owned()));
        NewImport { condition, allows, ..NewImport::plain(path) }
    }
}
