//! `signature`.
//!
//! ```text
//! fn sub(a: i32, b: i32)         fn sub(b: i32, a: i32, wrap: bool)
//! sub(9, 2)                 ->   sub(2, 9, false)
//! fold(10, sub)                  fold(10, |a, b| sub(b, a, false))
//! ```

mod change;
mod closures;
mod declarations;
mod evaluation;
mod imports;
mod parameters;
mod resolution;
mod uses;
mod writer;

use refactor_syntax::rust::{Fragment, Function, Use};

use crate::api::report::{CheckName, WarningKind};
use crate::api::request::{Level, Signature};
use crate::api::{Error, ErrorKind, Result, Text, count, text};
use crate::languages::rust::RustSession;
use crate::languages::rust::uses::{Entry, Uses};
use crate::operations::signature;
use crate::semantics::{Candidate, Verdict};
use crate::workspace::{Plan, View};
use change::Change;
use writer::{Writer, Written};

/// A declaration and its entry.
type Declared = (usize, Function);

/// One function, everything that is known about it, and what is to become of it.
struct Job<'a> {
    session: &'a RustSession<'a>,
    view: &'a View,
    ledger: Uses,
    /// The one that the caller named comes first.
    declarations: Vec<Declared>,
    /// Those that the change rewrites, by entry.
    uses: Vec<(usize, Use)>,
    change: Change,
}

pub(crate) fn plan(
    session: &RustSession,
    view: &View,
    request: &Signature,
    found: Vec<Candidate>,
) -> Result<Plan> {
    let asked = change::parse(request)?;
    let (mut ledger, named) = declarations::find(session, view, &request.symbol, found)?;
    let certain = declarations::read(&ledger, named)?;
    let (mut change, function) = (change::against(asked, ledger.name(), &certain)?, &certain[0].1);
    session.task.check(CheckName::Coverage, || {
        let unclear = uses::mark_unclear(&mut ledger, function, &change)?;
        let settled = ledger.settle(session, &request.decisions);
        settled.map_err(|error| signature::explain_unclear(error, &unclear, ledger.name()))
    })?;
    // The caller's decisions may have added some.
    let declarations = declarations::read(&ledger, named)?;
    let uses = uses::read(&ledger, function, &change)?;
    let calls = uses.iter().map(|(id, _)| ledger.entries[*id].site_with_id());
    change.place_values(session, ledger.name(), calls)?;
    Job { session, view, ledger, declarations, uses, change }.plan(request)
}

impl Job<'_> {
    fn plan(&self, request: &Signature) -> Result<Plan> {
        self.require_changeable()?;
        self.require_values()?;
        self.require_removed_unused()?;
        let temporaries = self.temporaries()?;
        let renames = self.renames(&request.decisions)?;
        let mut spellings = self.substitutions();
        // Once a name is in scope, the rest of its path can be looked up.
        let written = loop {
            let mut writer = Writer::new(&self.ledger, &spellings);
            self.write_declarations(&mut writer)?;
            self.write_uses(&mut writer, &temporaries)?;
            renames.iter().for_each(|rename| writer.include(rename));
            let summary = format!("change the signature of `{}`", self.ledger.name());
            let mut written = writer.finish(self.session, self.view, summary)?;
            if !self.mend_names(&mut written, &mut spellings)? {
                break written;
            }
        };
        self.require_complete_signatures(&written.plan)?;
        self.suggest_the_compiler(!temporaries.is_empty());
        self.point_out_recursion();
        self.point_out_prose();
        self.complete(written)
    }

    /// Tells the checks what the plan rests on.
    fn complete(&self, written: Written) -> Result<Plan> {
        let mut plan = written.plan;
        let declared = self.declarations.iter().map(|(id, _)| self.entry(*id));
        plan.declared = declared
            .filter(|it| it.is_plain_code())
            .filter_map(|it| plan.map(&it.location()))
            .collect();
        let unresolved = self.ledger.unresolved().map(|(_, entry, _)| entry);
        let users = self.ledger.ours().map(|(_, entry)| entry).chain(unresolved);
        plan.affected =
            users.filter(|it| it.is_compiled_in_place()).map(|it| it.owner.clone()).collect();
        Ok(plan)
    }

    fn entry(&self, id: usize) -> &Entry {
        &self.ledger.entries[id]
    }

    fn named(&self) -> &Function {
        &self.declarations[0].1
    }

    /// What a use passes in a slot. `None` for its old argument as it is.
    fn value(&self, id: usize, slot: usize) -> Option<&Fragment> {
        self.own_value(id, slot).or(self.change.slots[slot].value.as_ref())
    }

    fn own_value(&self, id: usize, slot: usize) -> Option<&Fragment> {
        self.change.own_value(|| self.entry(id).id(), slot)
    }

    fn suggest_the_compiler(&self, has_temporaries: bool) {
        let task = self.session.task;
        let has_closures = self.uses.iter().any(|(_, usage)| matches!(usage, Use::Value(_)));
        if task.level < Some(Level::Compile)
            && (has_temporaries || has_closures || self.change.needs_the_compiler())
        {
            let message = text![
                "only the compiler can judge borrows, moves and inferred types after this change: use ",
                Level::Compile,
                ", or run ",
                Command::Check.with(Level::Compile)
            ];
            task.warn(WarningKind::Compile, message, Vec::new());
        }
    }

    /// Calls that are shown in comments, or in examples too sketchy to rewrite.
    fn point_out_prose(&self) {
        let judged = self.ledger.entries.iter().zip(&self.ledger.verdicts);
        let prose = judged.filter(|(_, verdict)| **verdict == Verdict::Prose).map(|(it, _)| it);
        let shows_arguments = |entry: &&Entry| {
            let rest = &entry.source.text[entry.range.end().into()..];
            rest.starts_with('(') && !rest.starts_with("()") && self.ledger.subject.reaches(entry)
        };
        let sites: Vec<_> = prose.filter(shows_arguments).map(Entry::site).collect();
        if self.change.alters_calls() && !sites.is_empty() {
            let message = format!(
                "{} of `{}` in comments, strings or docs left unchanged",
                count(sites.len(), "call"),
                self.ledger.name()
            );
            self.session.task.warn(WarningKind::Mention, message, sites);
        }
    }

    fn point_out_recursion(&self) {
        let is_defaulted =
            |id: usize| self.change.added().any(|(slot, _)| self.own_value(id, slot).is_none());
        let inner = self.uses.iter().map(|(id, _)| *id).filter(|id| self.is_recursive(*id));
        let sites: Vec<_> =
            inner.filter(|id| is_defaulted(*id)).map(|id| self.entry(id).site_with_id()).collect();
        signature::point_out_recursion(self.session, self.ledger.name(), sites);
    }

    /// Whether a use stands in the body of one of the declarations.
    fn is_recursive(&self, id: usize) -> bool {
        self.declarations.iter().any(|declaration| self.is_in_body(id, declaration))
    }

    fn is_in_body(&self, id: usize, (declared, function): &Declared) -> bool {
        self.entry(id).shares_tree(self.entry(*declared))
            && function.body.is_some_and(|body| body.contains(self.entry(id).offset_in_tree()))
    }
}

fn unsupported(entry: &Entry, problem: &str, hint: impl Into<Text>) -> Error {
    let message =
        format!("`{}` at {} {problem}", entry.name, entry.source.place(entry.range.start()));
    Error::new(ErrorKind::Unsupported, message, hint).at([entry.site()])
}
