//! Gathers rewrites that may lie inside one another, and tracks the names that they insert.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use refactor_syntax::rust::{Fragment, Part};
use refactor_text::{Piece, Rewrite, TextRange, TextSize, compose};

use super::imports::Spellings;
use super::unsupported;
use crate::api::Result;
use crate::languages::rust::RustSession;
use crate::languages::rust::uses::Uses;
use crate::workspace::{Draft, Location, Origin, Plan, Relation, Source, Span, View, overlapping};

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

enum Marked {
    Name(InsertedName),
    /// The new name of a renamed parameter, of this length, in place of the token there.
    Renamed(TextSize, Location),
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
    files: BTreeMap<PathBuf, (Arc<Source>, Vec<Rewrite>)>,
    marks: Vec<Marked>,
}

impl<'a> Writer<'a> {
    pub fn new(ledger: &'a Uses, spellings: &'a Spellings) -> Self {
        Self { ledger, spellings, files: BTreeMap::new(), marks: Vec::new() }
    }

    fn rewrites(&mut self, source: &Arc<Source>) -> &mut Vec<Rewrite> {
        &mut self.files.entry(source.path.clone()).or_insert_with(|| (source.clone(), Vec::new())).1
    }

    fn mark(&mut self, marked: Marked) -> Piece {
        self.marks.push(marked);
        Piece::Mark(self.marks.len() - 1)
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
        self.rewrites(&entry.source).push(placed);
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
            pieces.extend([qualifier.into(), self.mark(Marked::Name(name)), last.into()]);
        }
        pieces.push(fragment.text[done..].into());
        pieces
    }

    /// Takes over the edits of a rename in the same files, with their origins.
    pub fn include(&mut self, plan: &Plan) {
        for (change, before) in plan.changes.iter().filter_map(|it| Some((it, it.before.as_ref()?)))
        {
            for (edit, result) in change.edits.edits().iter().zip(change.edits.results()) {
                let mut pieces = Vec::new();
                for span in change.origins.within(*result) {
                    if let Origin::From(Relation::Renamed, from) = span.origin {
                        pieces.push(self.mark(Marked::Renamed(span.range.len(), from)));
                    }
                    pieces.push(edit.new[span.range - result.start()].into());
                }
                self.rewrites(before).push(Rewrite { range: edit.range, pieces });
            }
        }
    }

    pub fn finish(
        mut self,
        session: &RustSession,
        view: &View,
        summary: String,
    ) -> Result<Written> {
        self.add_imports()?;
        let (mut draft, mut marks, mut traces) = (Draft::default(), Vec::new(), Vec::new());
        for (source, rewrites) in self.files.into_values() {
            let composed =
                compose(&source.text, rewrites).map_err(|it| overlapping(&source, it.0))?;
            let mut spans = Span::of_reused(&source, &composed);
            for (mark, offset) in composed.marks {
                match &self.marks[mark] {
                    Marked::Name(name) => marks.push((name.clone(), source.location(offset))),
                    Marked::Renamed(length, from) => spans.push(Span::new(
                        TextRange::at(offset, *length),
                        Relation::Renamed,
                        from.clone(),
                    )),
                }
            }
            draft.edit_all(&source, composed.edits.edits().iter().cloned());
            traces.push((source, spans));
        }
        let mut plan = draft.finish(session.files(), view, summary)?;
        for (source, spans) in traces {
            plan.trace(&source.path, spans, |_| Some(source.clone()));
        }
        Ok(Written { plan, names: marks })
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
            self.rewrites(&entry.source).extend(edits.into_iter().map(Rewrite::from));
        }
        Ok(())
    }
}

pub(super) fn parenthesized(pieces: Vec<Piece>, is_needed: bool) -> Vec<Piece> {
    if is_needed { [vec!["(".into()], pieces, vec![")".into()]].concat() } else { pieces }
}

pub(super) fn joined(parts: impl IntoIterator<Item = Vec<Piece>>) -> Vec<Piece> {
    parts.into_iter().collect::<Vec<_>>().join(&Piece::from(", "))
}
