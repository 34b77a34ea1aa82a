//! What `delete` needs to know of a declaration.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use refactor_syntax::{Declaration, Hazard, IdleImport, NameRole, Usage};
use refactor_text::{Edit, TextRange, line_start, removals, size_of};

use super::relocate::layout::{delete_lines, whole_lines};
use super::tokens::Token;
use super::uses::Uses;
use super::{Specifics, dependents, exposure, rename};
use crate::api::Result;
use crate::api::request::Risk;
use crate::operations::delete::{current, whole_range};
use crate::operations::rename::allow_exposure;
use crate::operations::signature::{self, File};
use crate::semantics::{Candidate, Deletion, Exposure, Ledger, Occurrence, Session};
use crate::workspace::{Draft, Plan, Sequence, Source, View};

pub(super) struct GenericDeletion<'a> {
    session: &'a Session<'a>,
    view: &'a View,
    specifics: &'a dyn Specifics,
    source: Arc<Source>,
    declaration: Declaration,
    /// Its prototypes and overloads, which go with it.
    signatures: Vec<(Arc<Source>, Declaration)>,
    tokens: Vec<Token>,
    /// Its name in each import that goes with it.
    imports: Vec<(Arc<Source>, TextRange)>,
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
        !occurrence.is_code || self.takes(occurrence)
    }

    fn takes(&self, occurrence: &Occurrence) -> bool {
        self.removed().any(|(source, it)| {
            occurrence.source.path == source.path && it.range.contains_range(occurrence.range)
        })
    }

    fn redirections(&self, id: usize, other: &Candidate) -> Result<Vec<Edit>> {
        let (Token { source, range, usage, .. }, name) = (&self.tokens[id], other.name());
        let roles = super::names::names_in(source, &[*range])?.unwrap_or_default();
        let file =
            File::parse(source)?.filter(|_| roles.iter().all(|it| it.role != NameRole::Import));
        let (Some(file), Some(declarer)) = (file, File::parse(&other.source)?) else {
            return Ok(Vec::new());
        };
        let (own, plain) = (&source.text[*range], Edit::replace(*range, name));
        let is_global = self.declaration.containers.is_empty();
        let whole = match usage {
            Usage::Shorthand if is_global => {
                return Ok(vec![Edit::replace(*range, format!("{own}: {name}"))]);
            }
            Usage::Member if is_global => {
                file.node(*range).parent().map_or(*range, signature::range)
            }
            Usage::Name => *range,
            Usage::Member | Usage::Key => return Ok(vec![plain]),
            _ => return Ok(Vec::new()),
        };
        let owners =
            other.declaration.iter().flat_map(|it| &it.containers).map(|it| it.name.clone());
        let package = self.specifics.signatures().and_then(|it| it.qualifier(&file, &declarer));
        let path: Vec<_> = package.into_iter().chain(owners).chain([name.to_owned()]).collect();
        let mut edits = vec![plain, Edit::replace(whole, path.join("."))];
        edits.dedup();
        Ok(edits)
    }

    fn is_removable_import(&self, id: usize) -> Result<bool> {
        Ok(self.idle_import(id).is_some())
    }

    fn record(&mut self, settled: &Ledger) -> Result<Option<String>> {
        let imports = settled.ours().filter(|(id, _)| self.idle_import(*id).is_some());
        self.imports = imports.map(|(_, it)| (it.source.clone(), it.range)).collect();
        allow_exposure(self.session, &settled.name, std::mem::take(&mut self.exposure))
            .map(|()| None)
    }

    fn remove(&self, steps: &mut Sequence) -> Result<()> {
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
            let Some((source, declaration)) = &current(session, steps, source, declaration)? else {
                continue;
            };
            let removal = source.language.map(|it| it.removal(&source.text, declaration));
            let (removal, whole) = (removal.unwrap_or_default(), whole_range(source, declaration));
            removal.hazard.map(|it| allow(session, source, declaration, it)).transpose()?;
            remove(source, removal.docstring.map_or(whole, |it| it.cover(whole)), removal.filler);
        }
        for (source, word) in &self.imports {
            let Some(at) = steps.surviving(0, &source.location(word.start())) else { continue };
            let source = session.files().require(&steps.view, &at.path)?;
            let word = TextRange::at(at.offset, word.len());
            let import = source.language.and_then(|it| it.idle_import(&source.text, word));
            import.into_iter().for_each(|it| remove(&source, it.range, it.filler));
        }
        for (source, ranges) in ranges.into_values() {
            let text = &*source.text;
            // Python's definitions stand two lines apart, and `removals` takes only one of them.
            let with_its_gap = |edit: Edit| {
                let (old, start) = (&text[edit.range], edit.range.start());
                let blank = old.len() - old.trim_start_matches(['\r', '\n']).len();
                let code =
                    TextRange::at(start + size_of(blank), size_of(old[blank..].trim_end().len()));
                let is_a_definition = source.language.is_some_and(|it| it.nests_by_indentation())
                    && line_start(text, code.start()) == code.start()
                    && old.ends_with('\n');
                if is_a_definition { delete_lines(text, whole_lines(text, code)) } else { edit }
            };
            draft.edit_all(&source, removals(text, ranges).into_iter().map(with_its_gap));
        }
        let plan = draft.finish(session.files(), &steps.view, String::new())?;
        steps.push(Plan { affected: self.affected.clone(), ..plan });
        Ok(())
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
    let (effect, advice) = match hazard {
        Hazard::Renumbers => {
            ("change the values of the constants after it", "first give them their values")
        }
        Hazard::Shifts => (
            "move the fields after it, which can be given by position",
            "check each place that builds one",
        ),
    };
    let message = format!("to delete `{}` would {effect}", declaration.name);
    let site = source.site(declaration.name_range.start());
    session.task.risk(Risk::WireFormat, message, advice, vec![site]).map(drop)
}
