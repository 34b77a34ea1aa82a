//! What `delete` needs to know of a Rust declaration.

mod unnamed;

use std::sync::Arc;

use refactor_syntax::rust::{Cfg, Import, Role};
use refactor_syntax::{Declaration, Kind};
use refactor_text::{Edit, TextRange, removals};

use super::uses::{Entry, Uses};
use super::{Scopes, imports};
use crate::api::{Error, ErrorKind, Result, text};
use crate::languages::rust::{RustSession, RustSource};
use crate::operations::delete::{current, whole_range};
use crate::semantics::{Aliases, Candidate, Deletion, Ledger, Occurrence, Verdict};
use crate::workspace::{Change, Draft, Location, Sequence, Source, View};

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

    fn takes(&self, occurrence: &Occurrence) -> bool {
        occurrence.source.path == self.source.path
            && self.declaration.range.contains_range(occurrence.range)
            || self.files.iter().any(|it| it.path == occurrence.source.path)
    }

    fn redirections(&self, id: usize, other: &Candidate) -> Result<Vec<Edit>> {
        let (entry, name) = (&self.current.entries[id], other.name());
        let (own, plain) = (&entry.source.text[entry.range], Edit::replace(entry.range, name));
        match entry.occurrence.role {
            Role::Import { .. } | Role::Alias => return Ok(Vec::new()),
            Role::Method { .. } | Role::Field => return Ok(vec![plain]),
            Role::Shorthand { .. } if self.declaration.kind == Kind::Field => return Ok(Vec::new()),
            Role::Shorthand { .. } => {
                return Ok(vec![Edit::replace(entry.range, format!("{own}: {name}"))]);
            }
            _ if entry.occurrence.in_string && entry.occurrence.qualifier.is_empty() => {
                return Ok(vec![plain]);
            }
            _ => {}
        }
        let start = entry.tree()?.path_start(entry.offset_in_tree(), &entry.occurrence.qualifier);
        let path =
            start.and_then(|it| entry.in_source(TextRange::new(it, entry.occurrence.range.end())));
        let Some(path) = path else { return Ok(vec![plain]) };
        let owner = other
            .declaration
            .as_ref()
            .and_then(|it| it.parent())
            .filter(|it| it.kind != Kind::Module);
        let short = owner.map_or(name.to_owned(), |it| format!("{}::{name}", it.name));
        let mut full = self.paths_of(other)?;
        // Nothing is imported for the docs, and an example is a crate of its own.
        let written = match entry.is_compiled_in_place() && !entry.is_optional() {
            true => [short].into_iter().chain(full).collect(),
            false if entry.program().is_some() => full.split_off(full.len().min(1)),
            false => full,
        };
        let plain = Some(plain).filter(|_| !entry.is_optional() || written.is_empty());
        let mut edits: Vec<_> =
            plain.into_iter().chain(written.iter().map(|it| Edit::replace(path, it))).collect();
        edits.dedup();
        Ok(edits)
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

    fn remove(&self, steps: &mut Sequence) -> Result<()> {
        let (session, mut draft) = (&self.session, Draft::default());
        if let Some((source, declaration)) =
            current(session, steps, &self.source, &self.declaration)?
        {
            let range = whole_range(&source, &declaration);
            let is_listed = matches!(declaration.kind, Kind::Field | Kind::Variant);
            let comma = source.rust()?.comma_after(declaration.range.end()).filter(|_| is_listed);
            draft.edit_all(
                &source,
                removals(&source.text, vec![comma.map_or(range, |it| it.cover(range))]),
            );
        }
        let mut plan = draft.finish(session.files(), &steps.view, String::new())?;
        for file in &self.files {
            let now = session.files().get(&steps.view, &file.path)?;
            plan.changes.extend(now.map(|it| Change::between(Some(it), None)));
        }
        steps.push(plan);
        let mut imports = Vec::new();
        for (at, left) in &self.imports {
            imports.extend(self.import_now(steps, at)?.map(|it| (it, left.clone())));
        }
        imports::narrow(session, steps, &imports)
    }
}

impl RustDeletion<'_> {
    /// Where an import is after `steps`, which may have written its `use` anew.
    fn import_now(&self, steps: &Sequence, at: &Location) -> Result<Option<Location>> {
        let (files, Some(near)) = (self.session.files(), steps.map(0, at)) else { return Ok(None) };
        if steps.surviving(0, at).is_some() {
            return Ok(Some(near));
        }
        let old = files.require(self.view, &at.path)?.rust()?.imports();
        let Some(old) = old.into_iter().find(|it| it.leaf.contains(at.offset)) else {
            return Ok(None);
        };
        let source = files.require(&steps.view, &near.path)?;
        let alike = source
            .rust()?
            .imports()
            .into_iter()
            .filter(|it| (&it.path, &it.alias) == (&old.path, &old.alias));
        let distance = |it: &Import| u32::from(it.leaf.start()).abs_diff(near.offset.into());
        Ok(alike.min_by_key(distance).map(|it| source.location(it.leaf.start())))
    }

    /// The paths from the roots of its crate, as that crate and as others spell them.
    fn paths_of(&self, other: &Candidate) -> Result<Vec<String>> {
        let modules = self.session.modules(self.view)?;
        let Some(placement) = modules.placements(&other.source.path).first() else {
            return Ok(Vec::new());
        };
        let owners =
            other.declaration.iter().flat_map(|it| &it.containers).map(|it| it.name.as_str());
        let rest: Vec<_> = placement
            .module
            .iter()
            .map(String::as_str)
            .chain(owners)
            .chain([other.name()])
            .collect();
        let roots = ["crate", &modules.target(placement).name];
        Ok(roots.iter().map(|root| format!("{root}::{}", rest.join("::"))).collect())
    }
}
