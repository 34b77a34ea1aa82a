//! Places rewrites in their files, and tracks the names that they insert.

use std::collections::BTreeMap;

use refactor_syntax::rust::{Fragment, Part};
use refactor_text::{Piece, Rewrite, TextRange};

use super::imports::Spellings;
use super::unsupported;
use crate::api::Result;
use crate::languages::rust::RustSession;
use crate::languages::rust::uses::Uses;
use crate::operations::signature::Rewrites;
use crate::workspace::{Location, Plan, View};

/// A name in a type or a value, at one entry.
#[derive(Clone)]
pub(super) struct InsertedName {
    pub entry: usize,
    pub fragment: Fragment,
    pub range: TextRange,
    pub part: Part,
}

impl InsertedName {
    pub fn text(&self) -> &str {
        self.fragment.text[self.range].trim_start_matches("r#")
    }
}

pub(super) struct Written {
    pub plan: Plan,
    /// With their places afterwards.
    names: Vec<(InsertedName, Location)>,
}

impl Written {
    pub fn names(&self) -> impl Iterator<Item = (&InsertedName, &Location)> {
        self.names.iter().map(|(name, location)| (name, location))
    }
}

pub(super) struct Writer<'a> {
    ledger: &'a Uses,
    spellings: &'a Spellings,
    rewrites: Rewrites<InsertedName>,
}

impl<'a> Writer<'a> {
    pub fn new(ledger: &'a Uses, spellings: &'a Spellings) -> Self {
        Self { ledger, spellings, rewrites: Rewrites::new() }
    }

    /// Adds a rewrite whose ranges are those of the entry's syntax tree.
    pub fn add(&mut self, id: usize, rewrite: Rewrite) -> Result<()> {
        let entry = &self.ledger.entries[id];
        let placed = match entry.program().and_then(|it| it.example.as_ref()) {
            Some(example) => rewrite.placed(|range| example.stretch_in_file(range)),
            None => Some(rewrite),
        };
        let hint = "put the call on one line of the example first";
        let placed = placed
            .ok_or_else(|| unsupported(entry, "is spread over several doc attributes", hint))?;
        self.rewrites.of(&entry.source).push(placed);
        Ok(())
    }

    pub fn written_type(&mut self, entry: usize, fragment: &Fragment) -> Vec<Piece> {
        self.value(entry, fragment, |_| Vec::new())
    }

    /// `fragment` as it is written at `entry`, with what `fill` gives for each `$`.
    pub fn value(
        &mut self,
        entry: usize,
        fragment: &Fragment,
        fill: impl Fn(TextRange) -> Vec<Piece>,
    ) -> Vec<Piece> {
        let (mut pieces, mut done) = (Vec::new(), 0);
        for &(range, part) in &fragment.parts {
            pieces.push(fragment.text[done..range.start().into()].into());
            done = range.end().into();
            if part == Part::Hole {
                pieces.extend(fill(range));
                continue;
            }
            let name = InsertedName { entry, fragment: fragment.clone(), range, part };
            if let Some(argument) = self.spellings.substitute(&name) {
                pieces.push(argument.into());
                continue;
            }
            let written = self.spellings.path(&name).unwrap_or(&fragment.text[range]);
            let last = written.rsplit("::").next().unwrap_or(written);
            let qualifier = &written[..written.len() - last.len()];
            pieces.extend([qualifier.into(), self.rewrites.mark(name), last.into()]);
        }
        pieces.push(fragment.text[done..].into());
        pieces
    }

    /// Takes over the edits of a rename in the same files, with their origins.
    pub fn include(&mut self, plan: &Plan) {
        self.rewrites.include(plan);
    }

    pub fn finish(
        mut self,
        session: &RustSession,
        view: &View,
        summary: String,
    ) -> Result<Written> {
        self.add_imports()?;
        let (plan, names) = self.rewrites.finish(session.files(), view, summary)?;
        Ok(Written { plan, names })
    }

    fn add_imports(&mut self) -> Result<()> {
        let mut modules = BTreeMap::new();
        for (id, path) in self.spellings.imports() {
            let entry = &self.ledger.entries[id];
            let module = entry.source.location(entry.tree()?.module_start(entry.range.start()));
            modules.entry(module).or_insert((entry, Vec::new())).1.push(path.to_owned());
        }
        for (entry, paths) in modules.into_values() {
            let edits = entry.tree()?.add_imports(entry.range.start(), &paths);
            self.rewrites.of(&entry.source).extend(edits.into_iter().map(Rewrite::from));
        }
        Ok(())
    }
}
