//! A plan on its way to the checks, with what they must hold it to.

use std::collections::BTreeSet;

use super::bindings;
use crate::api::Result;
use crate::api::report::CheckName;
use crate::semantics::{Ledger, Proposed, Session};
use crate::workspace::{Plan, Sequence, View};

/// What the request promises. It follows from the kind of request, so no planner has a say.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Intent {
    /// The program means the same afterwards.
    Refactor,
    /// The caller supplies text, and may mean to change what names refer to.
    Edit,
}

/// A language's name, and a word that a planner searched its files for.
pub(super) type Search = (String, String);

pub(crate) struct Proposal {
    plan: Plan,
    intent: Intent,
    /// `None` once each of its steps has been through the `bindings` check.
    ledgers: Option<Vec<Ledger>>,
    searches: BTreeSet<Search>,
}

impl Proposal {
    /// For the plan that has just been made in `session`.
    pub fn new(session: &Session, plan: Plan, intent: Intent) -> Self {
        let (ledgers, mut searches) = (session.take_ledgers(), BTreeSet::new());
        for ledger in &ledgers {
            let anchor = &ledger.occurrences[ledger.anchor];
            let language =
                session.language_of(&anchor.source.path).unwrap_or(session.default_language());
            let spellings = ledger.ours().map(|(_, it)| it.source.text[it.range].to_owned());
            let names =
                spellings.chain([ledger.name.clone()]).chain(bindings::new_name(&plan, ledger));
            searches.extend(names.map(|name| (language.profile().name.clone(), name)));
        }
        Self { plan, intent, ledgers: Some(ledgers), searches }
    }

    pub fn plan(&self) -> &Plan {
        &self.plan
    }

    pub(super) fn into_plan(self) -> Plan {
        self.plan
    }

    pub(super) fn intent(&self) -> Intent {
        self.intent
    }

    pub(super) fn searches(&self) -> &BTreeSet<Search> {
        &self.searches
    }

    pub(super) fn check_bindings(&self, session: &Session, view: &View) -> Result<()> {
        let is_due = self.intent == Intent::Refactor && !self.plan.changes.is_empty();
        let Some(ledgers) = self.ledgers.as_ref().filter(|_| is_due) else { return Ok(()) };
        let after = self.plan.applied_to(view);
        let proposed = Proposed { before: view, after: &after, plan: &self.plan };
        session.task.check(CheckName::Bindings, || bindings::check(session, proposed, ledgers))
    }
}

/// The steps of a batch. A refactoring keeps its promise at its own step, since a later text edit
/// may rightly change what names mean. All other checks see only the end.
pub(crate) struct Steps {
    sequence: Sequence,
    intent: Intent,
    searches: BTreeSet<Search>,
}

impl Steps {
    pub fn new(view: &View) -> Self {
        Self { sequence: Sequence::new(view), intent: Intent::Refactor, searches: BTreeSet::new() }
    }

    /// With every step so far carried out.
    pub fn view(&self) -> &View {
        &self.sequence.view
    }

    pub fn push(&mut self, session: &Session, step: Proposal) -> Result<()> {
        step.check_bindings(session, self.view())?;
        if step.intent == Intent::Edit && !step.plan.changes.is_empty() {
            self.intent = Intent::Edit;
        }
        self.searches.extend(step.searches);
        self.sequence.push(step.plan);
        Ok(())
    }

    pub fn finish(self, summary: String) -> Proposal {
        let Self { sequence, intent, searches } = self;
        Proposal { plan: sequence.finish(summary), intent, ledgers: None, searches }
    }
}
