//! Places rewrites in their files, and tracks the names that they insert.

use std::collections::BTreeMap;

use refactor_syntax::rust::{Fragment, Part};
use refactor_text::{Piece, Rewrite, TextRange};

use super::imports::Spellings;
use super::results::TailCalls;
use super::{Job, unsupported};
use crate::api::Result;
use crate::languages::rust::uses::Uses;
use crate::operations::signature::Rewrites;
use crate::workspace::{Location, Plan};

/// A name in a type or a value, at one entry.
#[derive(Clone)]
pub(super) struct InsertedName {
    pub job: usize,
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
    pub names: Vec<(InsertedName, Location)>,
}

/// Writes one job's part of a plan.
pub(super) struct Writer<'a> {
    job: usize,
    ledger: &'a Uses,
    spellings: &'a Spellings,
    pub tail_calls: &'a TailCalls,
    rewrites: &'a mut Rewrites<InsertedName>,
}

impl<'a> Writer<'a> {
    /// `spellings` are those of all jobs.
    pub fn new(
        job: &'a Job,
        spellings: &'a [Spellings],
        tail_calls: &'a TailCalls,
        rewrites: &'a mut Rewrites<InsertedName>,
    ) -> Self {
        Self {
            job: job.index,
            ledger: &job.ledger,
            spellings: &spellings[job.index],
            tail_calls,
            rewrites,
        }
    }

    /// Adds a rewrite whose ranges are those of the entry's syntax tree.
    pub fn add(&mut self, id: usize, rewrite: Rewrite) -> Result<()> {
        let placed = self.placed(id, rewrite)?;
        self.rewrites.of(&self.ledger.entries[id].source).push(placed);
        Ok(())
    }

    /// The same for one whose words are new, even where the old text has them too.
    pub fn write(&mut self, id: usize, rewrite: Rewrite) -> Result<()> {
        let placed = self.placed(id, rewrite)?;
        self.rewrites.write(&self.ledger.entries[id].source, placed);
        Ok(())
    }

    fn placed(&self, id: usize, rewrite: Rewrite) -> Result<Rewrite> {
        let entry = &self.ledger.entries[id];
        let placed = match entry.program().and_then(|it| it.example.as_ref()) {
            Some(example) => rewrite.placed(|range| example.stretch_in_file(range)),
            None => Some(rewrite),
        };
        let hint = "put the call on one line of the example first";
        placed.ok_or_else(|| unsupported(entry, "is spread over several doc attributes", hint))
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
            let name =
                InsertedName { job: self.job, entry, fragment: fragment.clone(), range, part };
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
}

pub(super) fn add_imports(
    jobs: &[Job],
    spellings: &[Spellings],
    rewrites: &mut Rewrites<InsertedName>,
) -> Result<()> {
    let mut modules = BTreeMap::new();
    for (job, spellings) in jobs.iter().zip(spellings) {
        for (id, path) in spellings.imports() {
            let entry = job.entry(id);
            let module = entry.source.location(entry.tree()?.module_start(entry.range.start()));
            modules.entry(module).or_insert((entry, Vec::new())).1.push(path.to_owned());
        }
    }
    for (entry, paths) in modules.into_values() {
        let edits = entry.tree()?.add_imports(entry.range.start(), &paths);
        rewrites.of(&entry.source).extend(edits.into_iter().map(Rewrite::from));
    }
    Ok(())
}
