//! `delete`, in every language.
//!
//! ```text
//! use std::fs;
//! /// Unused.
//! fn size() { fs::.. }    ->
//! fn main() {}                  fn main() {}
//! ```

use refactor_syntax::Declaration;
use refactor_text::{TextRange, TextSize};

use super::placement;
use crate::api::report::CheckName;
use crate::api::request::Delete;
use crate::api::{Error, ErrorKind, Result, count, text};
use crate::semantics::{Deletion, Ledger, Outcome, Session, Verdict, locate_one};
use crate::workspace::{Plan, Source, View, qualified};

pub(crate) fn plan(session: &Session, view: &View, request: &Delete) -> Result<Plan> {
    let (source, declaration) = locate_one(session, view, &request.symbol)?;
    session.files().confined(&source.path)?;
    require_alone(&source, &declaration)?;
    let mut deletion =
        session.require_language(&source)?.deletion(session, view, &source, &declaration)?;
    for declared in deletion.declarations()? {
        let mut ledger = deletion.ledger(&declared)?;
        for (id, occurrence) in ledger.occurrences.iter().enumerate() {
            if deletion.holds(id, occurrence) {
                ledger.verdicts[id] = Verdict::Other;
            }
        }
        session.task.check(CheckName::Coverage, || {
            // Known uses come first: settling the unresolved ones would not help.
            require_unused(&*deletion, &ledger)?;
            let outcome = ledger.settle(session, &request.decisions)?;
            require_unused(&*deletion, &ledger)?;
            Ok(outcome.and(deletion.record(&ledger)?.map_or(Outcome::Passed, Outcome::partial)))
        })?;
    }
    deletion.plan(format!("delete `{}`", qualified(&declaration)))
}

/// `int a, b;` cannot be removed for `a` alone.
fn require_alone(source: &Source, declaration: &Declaration) -> Result<()> {
    let shares = |it: &Declaration| it.range == declaration.range && it.name != declaration.name;
    let Some(other) = source.declarations()?.into_iter().find(shares) else { return Ok(()) };
    let message = format!("`{}` is declared together with `{}`", declaration.name, other.name);
    Err(Error::new(ErrorKind::Unsupported, message, text!["take it out with ", Command::Edit])
        .at([source.site(declaration.name_range.start())]))
}

fn require_unused(deletion: &dyn Deletion, ledger: &Ledger) -> Result<()> {
    let mut uses = Vec::new();
    for (id, occurrence) in ledger.ours() {
        if !deletion.is_removable_import(id)? {
            uses.push(occurrence.site());
        }
    }
    let Some(first) = uses.first() else { return Ok(()) };
    let message = format!(
        "`{}` has {}, the first at {}:{}",
        ledger.name,
        count(uses.len(), "use"),
        first.path,
        first.line
    );
    let hint =
        text!["remove those first, impls included; ", Command::Batch, " does it all as one change"];
    Err(Error::new(ErrorKind::InUse, message, hint).at(uses))
}

/// With its comma, and the comment that ends its last line.
pub(crate) fn whole_range(source: &Source, declaration: &Declaration) -> TextRange {
    let (range, text) = (declaration.range, &*source.text);
    let comma = TextSize::from(u32::from(text[range.end().into()..].starts_with(',')));
    let has_its_line = placement::starts_line(text, range.start());
    range.cover_offset(
        placement::end_of_line_after(source, range.end())
            .filter(|_| has_its_line)
            .unwrap_or(range.end() + comma),
    )
}
