//! A plan on its way to the checks, with what they must hold it to.

use std::collections::BTreeSet;

use super::{behaviour, bindings, format, losses, neighbours};
use crate::api::report::CheckName;
use crate::api::{Error, Result};
use crate::semantics::{Ledger, Proposed, Session, Task};
use crate::workspace::{Plan, Sequence, View};

/// What the request promises. It follows from the kind of request, so no planner has a say.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Intent {
    /// The program means the same afterwards.
    Refactor,
    /// The caller supplies text, and may mean to change what names refer to.
    Edit,
}

/// What a request may not do to the text, by the kind of request.
#[derive(Clone, Copy)]
pub(crate) enum TextGuard {
    /// It gives whole files, which must not be cut off or lose attributes.
    Files,
    /// The same for one declaration.
    Declaration,
    /// It is another program's edit, in which no comment may stand for code.
    Elisions,
    /// It adds or removes declarations, and the text beside them must parse as it did.
    Neighbours,
}

/// A language's name, and a word that a planner searched its files for.
pub(super) type Search = (String, String);

pub(crate) struct Proposal {
    plan: Plan,
    /// The plan with its formatting, if that changes anything.
    formatted: Option<Plan>,
    intent: Intent,
    /// `None` once each of its steps has been through the `bindings` and `behaviour` checks.
    ledgers: Option<Vec<Ledger>>,
    searches: BTreeSet<Search>,
    /// What the text guards of its steps have found.
    objections: Vec<Error>,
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
        Self {
            plan,
            formatted: None,
            intent,
            ledgers: Some(ledgers),
            searches,
            objections: Vec::new(),
        }
    }

    pub fn guarded(mut self, guard: Option<TextGuard>) -> Self {
        for change in &self.plan.changes {
            self.objections.extend(match (guard, &change.before, &change.after) {
                (Some(TextGuard::Files), Some(before), Some(after)) => {
                    losses::losses(before, after)
                }
                (Some(TextGuard::Elisions), Some(before), Some(after)) => {
                    Vec::from_iter(losses::elision(before, after))
                }
                (Some(TextGuard::Declaration), ..) => losses::of_replacement(change),
                (Some(TextGuard::Neighbours), ..) => Vec::from_iter(neighbours::regrouped(change)),
                _ => Vec::new(),
            });
        }
        self
    }

    /// After the syntax check, since a syntax error is the better explanation.
    pub(super) fn check_text(&self, task: &Task) -> Result<()> {
        self.objections.iter().try_for_each(|it| task.refuse_unless_allowed(it.clone()).map(drop))
    }

    pub fn plan(&self) -> &Plan {
        &self.plan
    }

    /// What would be written. It has the tokens of `plan`, so what the server says of one holds for both.
    pub fn finished(&self) -> &Plan {
        self.formatted.as_ref().unwrap_or(&self.plan)
    }

    /// Has the project's formatters go over the result of a plan that was made from `view`.
    pub fn format(&mut self, session: &Session, view: &View) -> Result<()> {
        // The checks ask about this text next.
        if self.intent == Intent::Refactor {
            let after = self.plan.applied_to(view);
            let languages = session.languages_of(&self.plan);
            languages.into_iter().try_for_each(|it| session.show_ahead(it, &after))?;
        }
        let formatting = format::plan(session, &self.plan)?;
        if !formatting.changes.is_empty() {
            let mut sequence = Sequence::new(view);
            [self.plan.clone(), formatting].into_iter().for_each(|it| sequence.push(it));
            self.formatted = Some(sequence.finish(self.plan.summary.clone()));
        }
        Ok(())
    }

    pub(super) fn into_plan(self) -> Plan {
        self.formatted.unwrap_or(self.plan)
    }

    pub fn intent(&self) -> Intent {
        self.intent
    }

    pub(super) fn searches(&self) -> &BTreeSet<Search> {
        &self.searches
    }

    pub(super) fn check_meaning(&self, session: &Session, view: &View) -> Result<()> {
        let is_due = self.intent == Intent::Refactor && !self.plan.changes.is_empty();
        let Some(ledgers) = self.ledgers.as_ref().filter(|_| is_due) else { return Ok(()) };
        let after = self.plan.applied_to(view);
        let proposed = Proposed { before: view, after: &after, plan: &self.plan };
        session.task.require_loaded_project()?;
        session.task.check(CheckName::Bindings, || bindings::check(session, proposed, ledgers))?;
        session
            .task
            .check(CheckName::Behaviour, || behaviour::check(session, proposed, ledgers))?;
        // The planner may not have asked the server.
        session.task.require_loaded_project()
    }
}

/// The steps of a batch. A refactoring keeps its promise at its own step, since a later text edit
/// may rightly change what names mean. All other checks see only the end.
pub(crate) struct Steps {
    sequence: Sequence,
    intent: Intent,
    searches: BTreeSet<Search>,
    objections: Vec<Error>,
}

impl Steps {
    pub fn new(view: &View) -> Self {
        let (searches, objections) = Default::default();
        Self { sequence: Sequence::new(view), intent: Intent::Refactor, searches, objections }
    }

    /// With every step so far carried out.
    pub fn view(&self) -> &View {
        &self.sequence.view
    }

    pub fn push(&mut self, session: &Session, step: Proposal) -> Result<()> {
        step.check_meaning(session, self.view())?;
        if step.intent == Intent::Edit && !step.plan.changes.is_empty() {
            self.intent = Intent::Edit;
        }
        self.searches.extend(step.searches);
        self.objections.extend(step.objections);
        self.sequence.push(step.plan);
        Ok(())
    }

    pub fn finish(self, summary: String) -> Proposal {
        let Self { sequence, intent, searches, objections } = self;
        Proposal {
            plan: sequence.finish(summary),
            formatted: None,
            intent,
            ledgers: None,
            searches,
            objections,
        }
    }
}
