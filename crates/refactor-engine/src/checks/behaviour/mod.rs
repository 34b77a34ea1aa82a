//! The `behaviour` check: code that is moved, copied or dropped keeps its effects.
//!
//! Each changed function is run symbolically before and after, through the bodies of functions that
//! the plan extracts or inlines. The origin map says which calls are the same.
//!
//! | what must hold | where |
//! |---|---|
//! | calls happen as often, in the same order, under the same conditions | `compare` |
//! | they get the same values, and so does the function's caller | `compare` |
//! | a `return` or a `defer` belongs to the same function | `compare` |
//! | what may fail stays behind its guards | `compare` |
//! | destructors run at the same point, and inferred types stay | `bodies` |
//! | top-level code and imports that act still run, and in no new cycle | `loading`, `initializers` |
//! | what passes from a pattern to a template is evaluated as before | `substitutions` |
//! | no destructor goes, nor a field that has one | `declarations` |

mod bodies;
mod calls;
mod compare;
mod declarations;
mod facts;
mod files;
mod initializers;
mod loading;
mod substitutions;
#[cfg(test)]
mod tests;
mod trace;
mod units;

use std::cell::RefCell;
use std::collections::{BTreeSet, HashMap};
use std::rc::Rc;
use std::sync::Arc;

pub(crate) use self::calls::effect_of_calls;
use self::compare::Verdict;
use self::files::{File, Files, Spot};
use self::units::Units;
use crate::api::report::Site;
use crate::api::request::Risk;
use crate::api::{Result, text};
use crate::semantics::{CallEffect, Language, Ledger, Outcome, Proposed, Session};
use crate::workspace::{Destinations, Location, Origin, Source};

/// One language's part of a plan.
struct Context<'a> {
    session: &'a Session<'a>,
    language: &'a dyn Language,
    proposed: Proposed<'a>,
    destinations: Destinations<'a>,
    /// Whether the planner has accounted for every use of what it changes.
    knows_the_uses: bool,
    files: Files,
    /// What the functions that have been followed do, each for one version of its file.
    bodies: RefCell<HashMap<Location, (Arc<Source>, CallEffect)>>,
}

/// `ledgers` are those that the planner settled.
pub(super) fn check(session: &Session, proposed: Proposed, ledgers: &[Ledger]) -> Result<Outcome> {
    if proposed.plan.is_renaming() {
        return Ok(Outcome::Passed);
    }
    let mut outcome = Outcome::skipped("the language's syntax is not known");
    let mut faults = substitutions::faults_in_unread_code(proposed.plan)?;
    let mut is_partly_read = false;
    for language in session.languages_of(proposed.plan) {
        let context = Context {
            session,
            language,
            proposed,
            destinations: Destinations::of(proposed.plan),
            knows_the_uses: !ledgers.is_empty(),
            files: Files::default(),
            bodies: RefCell::default(),
        };
        let mut units = Units::of(&context)?;
        if units.files.iter().any(|it| it.old.is_none() && it.new.is_none()) {
            is_partly_read = true;
            continue;
        }
        let substituted = substitutions::check(&context, &mut units)?;
        for verdict in substituted.into_iter().chain(context.verdicts(&units)?) {
            match verdict {
                Verdict::Same => outcome = outcome.and(Outcome::Passed),
                Verdict::Doubt(at, problem) => {
                    outcome = outcome.and(Outcome::partial(context.describe(&at, problem).0));
                }
                Verdict::Fault(at, problem) => faults.push(context.describe(&at, problem)),
            }
        }
    }
    let Some((message, _)) = faults.first().cloned() else {
        let unread = Outcome::partial("the syntax of some changed files is not known");
        return Ok(if is_partly_read && matches!(outcome, Outcome::Passed) {
            unread
        } else {
            outcome
        });
    };
    let advice = match proposed.plan.substitutions.is_empty() {
        true => text![
            "leave that code out or give it a variable first, or make the change with ",
            Command::Edit
        ],
        false => {
            text!["evaluate it into a variable first, or change that place with ", Command::Edit]
        }
    };
    session.task.risk(
        Risk::SideEffects,
        message,
        advice,
        faults.into_iter().map(|it| it.1).collect(),
    )
}

impl Context<'_> {
    fn verdicts(&self, units: &Units) -> Result<Vec<Verdict>> {
        let mut verdicts = Vec::new();
        for (old, new) in &units.pairs {
            self.session.task.budget.check()?;
            verdicts.push(bodies::check(self, units, old, new)?);
        }
        verdicts.extend([loading::check(self, units)?, declarations::check(self, units)?]);
        verdicts.push(initializers::check(self, units)?);
        verdicts.extend(
            units
                .unread_change(self)
                .map(|it| Verdict::Doubt(it, "is changed, and is not read as code")),
        );
        Ok(verdicts)
    }

    /// The files that text is moved or copied from, as they are.
    fn homes(&self) -> Result<Vec<Rc<File>>> {
        let paths: BTreeSet<_> =
            self.proposed.plan.relocations().into_iter().map(|it| it.0).collect();
        let sources =
            paths.into_iter().map(|it| self.session.files().require(self.proposed.before, it));
        sources.filter_map(|it| it.and_then(|it| self.files.get(&it)).transpose()).collect()
    }

    /// Where a place of the new text was before.
    fn origin(&self, new: &Location) -> Option<Location> {
        let Some(change) = self.proposed.plan.change_to(&new.path) else {
            return Some(new.clone());
        };
        match change.origins.at(new.offset)?.origin {
            Origin::From(_, from) => Some(from),
            _ => None,
        }
    }

    /// A sentence, and its place in the files as they are.
    fn describe(&self, at: &Spot, problem: &str) -> (String, Site) {
        let (source, offset) = match std::ptr::eq(self.view_of(at), self.proposed.after) {
            true => self.proposed.plan.origin(&at.file.source, at.range.start()),
            false => (at.file.source.clone(), at.range.start()),
        };
        let what = if at.range == source.whole() { "the top level".into() } else { at.quoted() };
        let note = format!("{what} {problem}");
        (format!("at {}, {note}", source.place(offset)), source.site(offset).noted(note))
    }
}
