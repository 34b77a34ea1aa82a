//! Gathers rewrites that may lie inside one another, and tracks the names that they insert.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use refactor_syntax::rust::{Fragment, Part};
use refactor_text::{Piece, Rewrite, TextRange, compose};

use super::imports::Spellings;
use super::unsupported;
use crate::api::Result;
use crate::checks::{Bound, Promise};
use crate::languages::rust::uses::Ledger;
use crate::semantics::Session;
use crate::workspace::{Draft, Location, Plan, Source, View, overlapping};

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

#[derive(Clone)]
pub(super) enum Marked {
    Name(InsertedName),
    Parameter {
        entry: usize,
        name: String,
    },
    /// A token of an included plan's promise.
    Promised {
        promise: usize,
        was_resolved: bool,
        is_anchor: bool,
    },
}

pub(super) struct Written {
    pub plan: Plan,
    /// With their places afterwards.
    pub marks: Vec<(Marked, Location)>,
}

impl Written {
    pub fn names(&self) -> impl Iterator<Item = (&InsertedName, &Location)> {
        self.marks.iter().filter_map(|(marked, location)| match marked {
            Marked::Name(name) => Some((name, location)),
            _ => None,
        })
    }
}

pub(super) struct Writer<'a> {
    ledger: &'a Ledger,
    spellings: &'a Spellings,
    files: BTreeMap<PathBuf, (Arc<Source>, Vec<Rewrite>)>,
    marks: Vec<Marked>,
    promises: Vec<Promise>,
}

impl<'a> Writer<'a> {
    pub fn new(ledger: &'a Ledger, spellings: &'a Spellings) -> Self {
        Self { ledger, spellings, files: BTreeMap::new(), marks: Vec::new(), promises: Vec::new() }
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

    pub fn new_parameter(&mut self, entry: usize, name: &str) -> Piece {
        self.mark(Marked::Parameter { entry, name: name.to_owned() })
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

    /// Takes over the edits and the promises of a plan for the same files.
    pub fn include(&mut self, plan: &Plan) {
        let base = self.promises.len();
        self.promises.extend(plan.promises.iter().cloned());
        for (change, before) in plan.changes.iter().filter_map(|it| Some((it, it.before.as_ref()?)))
        {
            for (edit, result) in change.edits.edits().iter().zip(change.edits.results()) {
                let mut pieces = vec![edit.new.as_str().into()];
                for (index, promise) in plan.promises.iter().enumerate() {
                    let is_inside = |it: &&Bound| {
                        it.location.path == before.path && result.contains(it.location.offset)
                    };
                    let Some(bound) = promise.bound.iter().find(is_inside) else { continue };
                    let (head, tail) =
                        edit.new.split_at((bound.location.offset - result.start()).into());
                    let is_anchor = bound.location == promise.anchor;
                    let mark = self.mark(Marked::Promised {
                        promise: base + index,
                        was_resolved: bound.was_resolved,
                        is_anchor,
                    });
                    pieces = vec![head.into(), mark, tail.into()];
                }
                self.rewrites(before).push(Rewrite { range: edit.range, pieces });
            }
        }
    }

    pub fn finish(mut self, session: &Session, view: &View, summary: String) -> Result<Written> {
        self.add_imports()?;
        let (mut draft, mut marks) = (Draft::default(), Vec::new());
        for (source, rewrites) in self.files.into_values() {
            let (edits, placed) =
                compose(&source.text, rewrites).map_err(|it| overlapping(&source, it.0))?;
            edits.edits().iter().for_each(|edit| draft.edit(&source, edit.clone()));
            marks.extend(
                placed
                    .into_iter()
                    .map(|(mark, offset)| (self.marks[mark].clone(), source.location(offset))),
            );
        }
        self.promises.iter_mut().for_each(|promise| promise.bound.clear());
        for (marked, location) in &marks {
            if let Marked::Promised { promise, was_resolved, is_anchor } = *marked {
                self.promises[promise]
                    .bound
                    .push(Bound { location: location.clone(), was_resolved });
                if is_anchor {
                    self.promises[promise].anchor = location.clone();
                }
            }
        }
        Ok(Written {
            plan: Plan { promises: self.promises, ..draft.finish(session, view, summary)? },
            marks,
        })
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
