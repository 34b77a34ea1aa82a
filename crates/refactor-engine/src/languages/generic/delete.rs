//! What `delete` needs to know of a declaration.

use std::path::PathBuf;
use std::sync::Arc;

use refactor_syntax::{Declaration, Hazard};
use refactor_text::{Edit, removals};

use super::uses::Uses;
use super::{dependents, exposure, rename};
use crate::api::request::Risk;
use crate::api::{Result, text};
use crate::operations::delete::whole_range;
use crate::operations::rename::allow_exposure;
use crate::semantics::{Candidate, Deletion, Exposure, Ledger, Occurrence, Session};
use crate::workspace::{Draft, Plan, Source, View};

pub(super) struct GenericDeletion<'a> {
    session: &'a Session<'a>,
    view: &'a View,
    source: Arc<Source>,
    declaration: Declaration,
    affected: Vec<PathBuf>,
    exposure: Exposure,
}

impl<'a> GenericDeletion<'a> {
    pub fn new(
        session: &'a Session<'a>,
        view: &'a View,
        source: Arc<Source>,
        declaration: Declaration,
    ) -> Self {
        Self {
            session,
            view,
            source,
            declaration,
            affected: Vec::new(),
            exposure: Exposure::default(),
        }
    }
}

impl Deletion for GenericDeletion<'_> {
    fn declarations(&self) -> Result<Vec<Declaration>> {
        Ok(vec![self.declaration.clone()])
    }

    fn ledger(&mut self, declaration: &Declaration) -> Result<Ledger> {
        let (session, view) = (self.session, self.view);
        let uses =
            Uses::at(session, view, &Candidate::declared(&self.source, declaration.clone()))?;
        rename::require_own(&uses)?;
        self.affected = dependents::of(session, view, &uses)?;
        self.exposure = exposure::of(session, view, &uses, None)?;
        Ok(uses.ledger)
    }

    fn holds(&self, _: usize, occurrence: &Occurrence) -> bool {
        !occurrence.is_code
            || occurrence.source.path == self.source.path
                && self.declaration.range.contains_range(occurrence.range)
    }

    fn record(&mut self, settled: &Ledger) -> Result<Option<String>> {
        allow_exposure(self.session, &settled.name, std::mem::take(&mut self.exposure))
            .map(|()| None)
    }

    fn plan(&self, summary: String) -> Result<Plan> {
        let Self { session, source, declaration, .. } = self;
        let removal = source.language.map(|it| it.removal(&source.text, declaration));
        let (removal, whole) = (removal.unwrap_or_default(), whole_range(source, declaration));
        removal.hazard.map(|it| allow(session, source, declaration, it)).transpose()?;
        let mut draft = Draft::default();
        match removal.filler {
            Some(filler) => draft.edit(source, Edit::replace(whole, filler)),
            None => draft
                .edit_all(source, removals(&source.text, [removal.imports, vec![whole]].concat())),
        }
        Ok(Plan {
            affected: self.affected.clone(),
            ..draft.finish(session.files(), self.view, summary)?
        })
    }
}

fn allow(
    session: &Session,
    source: &Source,
    declaration: &Declaration,
    hazard: Hazard,
) -> Result<()> {
    let (risk, effect, advice) = match hazard {
        Hazard::RunsCode => (
            Risk::SideEffects,
            "drop a call, which may have effects",
            text!["keep the call with ", Command::Edit],
        ),
        Hazard::Renumbers => (
            Risk::WireFormat,
            "change the values of the constants after it",
            "first give them their values".into(),
        ),
        Hazard::Shifts => (
            Risk::WireFormat,
            "move the fields after it, which can be given by position",
            "check each place that builds one".into(),
        ),
    };
    let message = format!("to delete `{}` would {effect}", declaration.name);
    let site = source.site(declaration.name_range.start());
    session.task.risk(risk, message, advice, vec![site]).map(drop)
}
