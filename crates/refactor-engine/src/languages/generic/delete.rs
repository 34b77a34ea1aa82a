//! What `delete` needs to know of a declaration.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use refactor_syntax::{Declaration, Hazard, IdleImport, Usage};
use refactor_text::{Edit, removals};

use super::tokens::Token;
use super::uses::Uses;
use super::{Specifics, dependents, exposure, rename};
use crate::api::request::Risk;
use crate::api::{Result, text};
use crate::operations::delete::whole_range;
use crate::operations::rename::allow_exposure;
use crate::semantics::{Candidate, Deletion, Exposure, Ledger, Occurrence, Session};
use crate::workspace::{Draft, Plan, Source, View};

pub(super) struct GenericDeletion<'a> {
    session: &'a Session<'a>,
    view: &'a View,
    specifics: &'a dyn Specifics,
    source: Arc<Source>,
    declaration: Declaration,
    /// Its prototypes and overloads, which go with it.
    signatures: Vec<(Arc<Source>, Declaration)>,
    tokens: Vec<Token>,
    imports: Vec<(Arc<Source>, IdleImport)>,
    affected: Vec<PathBuf>,
    exposure: Exposure,
}

impl<'a> GenericDeletion<'a> {
    pub fn new(
        session: &'a Session<'a>,
        view: &'a View,
        specifics: &'a dyn Specifics,
        source: Arc<Source>,
        declaration: Declaration,
    ) -> Self {
        Self {
            session,
            view,
            specifics,
            source,
            declaration,
            signatures: Vec::new(),
            tokens: Vec::new(),
            imports: Vec::new(),
            affected: Vec::new(),
            exposure: Exposure::default(),
        }
    }

    fn removed(&self) -> impl Iterator<Item = (&Arc<Source>, &Declaration)> {
        let signatures = self.signatures.iter().map(|(source, it)| (source, it));
        [(&self.source, &self.declaration)].into_iter().chain(signatures)
    }

    fn idle_import(&self, id: usize) -> Option<IdleImport> {
        let Token { source, range, usage, .. } = &self.tokens[id];
        let is_idle = match usage {
            Usage::Export => source.path == self.source.path,
            // What a package imports, it offers to its users.
            Usage::Name => source.path.file_stem().is_some_and(|it| it != "__init__"),
            _ => false,
        };
        source.language.filter(|_| is_idle)?.idle_import(&source.text, *range)
    }

    /// A file that no longer imports a module may no longer run it.
    fn allow_unloading(&self) -> Result<()> {
        let effect = self.source.language.and_then(|it| it.effect_of_loading(&self.source.text));
        let last = self.imports.iter().find(|it| it.1.is_last);
        let (Some(effect), Some((source, import))) = (effect, last) else { return Ok(()) };
        let message = format!(
            "to delete `{}` would drop an import of {}, which runs a call when it is loaded",
            self.declaration.name, self.source.name
        );
        let sites = vec![source.site(import.range.start()), self.source.site(effect)];
        self.session
            .task
            .risk(Risk::SideEffects, message, "import the module itself there first", sites)
            .map(drop)
    }
}

impl Deletion for GenericDeletion<'_> {
    fn declarations(&self) -> Result<Vec<Declaration>> {
        Ok(vec![self.declaration.clone()])
    }

    fn ledger(&mut self, declaration: &Declaration) -> Result<Ledger> {
        let (session, view) = (self.session, self.view);
        let mut uses =
            Uses::at(session, view, &Candidate::declared(&self.source, declaration.clone()))?;
        uses.rule_out(session, view, self.specifics)?;
        rename::require_own(&uses)?;
        self.signatures = signatures(&uses, &self.source, declaration);
        self.affected = dependents::of(session, view, &uses)?;
        self.exposure = exposure::of(session, view, &uses, None)?;
        self.tokens = uses.tokens;
        Ok(uses.ledger)
    }

    fn holds(&self, _: usize, occurrence: &Occurrence) -> bool {
        !occurrence.is_code
            || self.removed().any(|(source, it)| {
                occurrence.source.path == source.path && it.range.contains_range(occurrence.range)
            })
    }

    fn is_removable_import(&self, id: usize) -> Result<bool> {
        Ok(self.idle_import(id).is_some())
    }

    fn record(&mut self, settled: &Ledger) -> Result<Option<String>> {
        let imports =
            settled.ours().filter_map(|(id, it)| Some((it.source.clone(), self.idle_import(id)?)));
        self.imports = imports.collect();
        self.allow_unloading()?;
        allow_exposure(self.session, &settled.name, std::mem::take(&mut self.exposure))
            .map(|()| None)
    }

    fn plan(&self, summary: String) -> Result<Plan> {
        let (session, mut draft, mut ranges) = (self.session, Draft::default(), BTreeMap::new());
        let mut remove = |source: &Arc<Source>, range, filler: Option<&str>| match filler {
            Some(filler) => draft.edit(source, Edit::replace(range, filler)),
            None => ranges
                .entry(source.path.clone())
                .or_insert((source.clone(), Vec::new()))
                .1
                .push(range),
        };
        for (source, declaration) in self.removed() {
            let removal = source.language.map(|it| it.removal(&source.text, declaration));
            let (removal, whole) = (removal.unwrap_or_default(), whole_range(source, declaration));
            removal.hazard.map(|it| allow(session, source, declaration, it)).transpose()?;
            remove(source, removal.docstring.map_or(whole, |it| it.cover(whole)), removal.filler);
        }
        self.imports.iter().for_each(|(source, it)| remove(source, it.range, it.filler));
        for (source, ranges) in ranges.into_values() {
            draft.edit_all(&source, removals(&source.text, ranges));
        }
        let plan = draft.finish(session.files(), self.view, summary)?;
        let plan = Plan { affected: self.affected.clone(), ..plan };
        session.require_language(&self.source)?.mend_imports(session, self.view, plan, &[])
    }
}

/// The other declarations of a function that only announce it. A signature alone takes none along.
fn signatures(uses: &Uses, source: &Source, own: &Declaration) -> Vec<(Arc<Source>, Declaration)> {
    let is_signature = |source: &Source, it: &Declaration| {
        source.language.is_some_and(|language| language.is_signature(&source.text, it))
    };
    let owner = |it: &Declaration| it.parent().map(|it| it.name.clone());
    let others = uses.ours().filter_map(|it| Some((it.source.clone(), it.declaration.clone()?)));
    // In `int f(), g();` the other name must stay.
    let is_alone = |source: &Source, it: &Declaration| {
        source
            .declarations()
            .is_ok_and(|all| all.iter().filter(|other| other.range == it.range).count() == 1)
    };
    others
        .filter(|(_, it)| {
            !is_signature(source, own) && it.kind == own.kind && owner(it) == owner(own)
        })
        .filter(|(source, it)| is_signature(source, it) && is_alone(source, it))
        .collect()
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
