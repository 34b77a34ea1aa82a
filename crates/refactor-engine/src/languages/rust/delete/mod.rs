//! What `delete` needs to know of a Rust declaration.

mod unnamed;

use std::sync::Arc;

use refactor_syntax::rust::{Cfg, Import, Role};
use refactor_syntax::{Declaration, Kind};
use refactor_text::removals;

use super::uses::{Entry, Uses};
use super::{Scopes, imports};
use crate::api::{Error, ErrorKind, Result, text};
use crate::languages::rust::{RustSession, RustSource};
use crate::operations::delete::whole_range;
use crate::semantics::{Aliases, Candidate, Deletion, Ledger, Occurrence, Verdict};
use crate::workspace::{Change, Draft, Location, Plan, Sequence, Source, View};

pub(super) struct RustDeletion<'a> {
    session: RustSession<'a>,
    view: &'a View,
    source: Arc<Source>,
    declaration: Declaration,
    /// The files of a module.
    files: Vec<Arc<Source>>,
    /// Of the declaration whose ledger was made last.
    current: Current,
    /// The imports of what goes, each with the condition under which it still leads to a `cfg` twin.
    imports: Vec<(Location, Option<Cfg>)>,
}

#[derive(Default)]
struct Current {
    entries: Vec<Entry>,
    verdicts: Vec<Verdict>,
    /// The conditions of its twins.
    twins: Vec<Cfg>,
    is_foreign: bool,
}

impl<'a> RustDeletion<'a> {
    pub fn new(
        session: RustSession<'a>,
        view: &'a View,
        source: Arc<Source>,
        declaration: Declaration,
    ) -> Result<Self> {
        let (mut files, modules) =
            (module_files(&session, view, &source, &declaration)?, session.modules(view)?);
        let own = modules.condition_at(&source, declaration.name_range.start())?;
        // The others belong to a `cfg` twin.
        files.retain(|it| {
            !own.is_possible() || !modules.condition(&it.path, &Cfg::TRUE).excludes(&own)
        });
        let deletion = Self {
            session,
            view,
            source,
            declaration,
            files,
            current: Current::default(),
            imports: Vec::new(),
        };
        deletion.require_deletable().map(|()| deletion)
    }
}

/// The files of a module and of all the modules in it.
pub(crate) fn module_files(
    session: &RustSession,
    view: &View,
    source: &Arc<Source>,
    declaration: &Declaration,
) -> Result<Vec<Arc<Source>>> {
    let scopes = Scopes::new(session, view)?;
    let Some(parent) = scopes
        .at(source, declaration.name_range.start())
        .filter(|_| declaration.kind == Kind::Module)
    else {
        return Ok(Vec::new());
    };
    let module = parent.path.child(&declaration.name);
    let mut found = Vec::new();
    for path in scopes.files_within(&module) {
        if scopes.modules.placements(&path).len() > 1 {
            let message = format!("{} is a module in several places", session.files().name(&path));
            return Err(Error::new(
                ErrorKind::Unsupported,
                message,
                text!["use ", Command::Batch, " with edit and file steps"],
            ));
        }
        found.push(session.files().require(view, &session.files().confined(&path)?)?);
    }
    Ok(found)
}

impl Deletion for RustDeletion<'_> {
    /// The declaration, or for an inherent impl its members.
    fn declarations(&self) -> Result<Vec<Declaration>> {
        let own = &self.declaration;
        Ok(match own.kind {
            Kind::Impl if own.parent().is_some_and(|it| it.implements.is_some()) => Vec::new(),
            Kind::Impl => {
                let is_member = |it: &Declaration| {
                    it.kind != Kind::Impl
                        && it.containers == own.containers
                        && own.range.contains_range(it.range)
                };
                self.source.declarations()?.into_iter().filter(is_member).collect()
            }
            _ => vec![own.clone()],
        })
    }

    fn ledger(&mut self, declaration: &Declaration) -> Result<Ledger> {
        let candidate = Candidate::declared(&self.source, declaration.clone());
        let uses = Uses::at(&self.session, self.view, &candidate, Aliases::Follow)?;
        let own = uses.modules.condition_at(&self.source, declaration.name_range.start())?;
        let excludes_it = |entry: &Entry| entry.condition.excludes(&own) && own.is_possible();
        let twins = uses
            .declarations()
            .filter(|(it, _)| excludes_it(it))
            .map(|(it, _)| it.condition.clone())
            .collect();
        let is_impl_member = declaration.parent().is_some_and(|it| it.implements.is_some());
        let Uses { mut ledger, entries, foreign_origin, .. } = uses;
        for (entry, verdict) in entries.iter().zip(&mut ledger.verdicts) {
            let is_other_declaration =
                entry.declaration.is_some() && (is_impl_member || !entry.implements_trait());
            if verdict.is_ours() && (is_other_declaration || excludes_it(entry)) {
                *verdict = Verdict::Other;
            }
        }
        self.current = Current {
            entries,
            verdicts: ledger.verdicts.clone(),
            twins,
            is_foreign: foreign_origin.is_some(),
        };
        Ok(ledger)
    }

    fn holds(&self, id: usize, occurrence: &Occurrence) -> bool {
        occurrence.source.path == self.source.path
            && self.declaration.range.contains_range(occurrence.range)
            || self.files.iter().any(|it| it.path == self.current.entries[id].owner)
    }

    fn is_removable_import(&self, id: usize) -> Result<bool> {
        let entry = &self.current.entries[id];
        let is_public = |it: &Import| it.leaf.contains_range(entry.range) && it.visibility == "pub";
        Ok(matches!(entry.occurrence.role, Role::Import { .. } | Role::Alias)
            && entry.is_plain_code()
            && !entry.tree()?.imports().iter().any(is_public))
    }

    fn record(&mut self, settled: &Ledger) -> Result<Option<String>> {
        let Current { entries, verdicts, twins, is_foreign } = &self.current;
        for (id, import) in settled.ours().filter(|(id, _)| verdicts[*id] != Verdict::Shared) {
            let mut twins = twins.clone();
            twins.retain(|it| !it.excludes(&entries[id].condition));
            self.imports.push((import.location(), (!twins.is_empty()).then(|| Cfg::any_of(twins))));
        }
        Ok(is_foreign.then(|| "calls from other crates' code cannot be seen".into()))
    }

    fn plan(&self, summary: String) -> Result<Plan> {
        let Self { session, view, source, declaration, files, .. } = self;
        let (mut sequence, mut draft) = (Sequence::new(view), Draft::default());
        let range = whole_range(source, declaration);
        let is_listed = matches!(declaration.kind, Kind::Field | Kind::Variant);
        let comma = source.rust()?.comma_after(declaration.range.end()).filter(|_| is_listed);
        draft.edit_all(
            source,
            removals(&source.text, vec![comma.map_or(range, |it| it.cover(range))]),
        );
        let mut plan = draft.finish(session.files(), view, String::new())?;
        plan.changes.extend(files.iter().map(|it| Change::between(Some(it.clone()), None)));
        sequence.push(plan);
        let imports =
            self.imports.iter().filter_map(|(at, left)| Some((sequence.map(0, at)?, left.clone())));
        let imports: Vec<_> = imports.collect();
        imports::narrow(session, &mut sequence, &imports)?;
        let mut traits =
            session.traits_used(view, source, &source.rust()?.words_in(declaration.range))?;
        for file in files {
            traits.by_name.extend(
                session.traits_used(view, file, &file.rust()?.words_in(file.whole()))?.by_name,
            );
        }
        imports::tidy(session, view, &mut sequence, &traits)?;
        Ok(sequence.finish(summary))
    }
}
