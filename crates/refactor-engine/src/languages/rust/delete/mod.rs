//! `delete`.
//!
//! ```text
//! use std::fs;
//! /// Unused.
//! fn size() { fs::.. }    ->
//! fn main() {}                  fn main() {}
//! ```

mod unnamed;

use std::sync::Arc;

use refactor_syntax::rust::{Cfg, Import, Role};
use refactor_syntax::{Declaration, Kind};
use refactor_text::{TextRange, TextSize, removals};

use super::imports;
use crate::api::report::{CheckName, Site};
use crate::api::request::{Delete, Level, Risk};
use crate::api::{Error, ErrorKind, Result, count, quoted};
use crate::languages::rust::Scopes;
use crate::languages::rust::uses::{Aliases, Entry, Ledger, Verdict};
use crate::operations::placement;
use crate::semantics::{Candidate, Outcome, Session, locate_one, qualified};
use crate::workspace::{Change, Draft, Location, Plan, Sequence, Source, View};

struct Deletion<'a> {
    session: &'a Session<'a>,
    view: &'a View,
    source: Arc<Source>,
    declaration: Declaration,
    /// The files of a module.
    files: Vec<Arc<Source>>,
}

pub(crate) fn plan(session: &Session, view: &View, request: &Delete) -> Result<Plan> {
    let (source, declaration) = locate_one(session, view, &request.symbol)?;
    session.confined(&source.path)?;
    let summary = format!("delete `{}`", qualified(&declaration));
    let mut files = module_files(session, view, &source, &declaration)?;
    let modules = session.modules(view)?;
    let own = modules.condition_at(&source, declaration.name_range.start())?;
    // The others belong to a `cfg` twin.
    files
        .retain(|it| !own.is_possible() || !modules.condition(&it.path, &Cfg::TRUE).excludes(&own));
    let deletion = Deletion { session, view, source, declaration, files };
    deletion.require_deletable()?;
    let (mut dead, names) = (Vec::new(), deletion.declared_names()?);
    for declaration in &names {
        dead.extend(deletion.dead_imports_of(declaration, request)?);
    }
    let Deletion { source, declaration, files, .. } = &deletion;
    let mut sequence = Sequence::new(view);
    let mut draft = Draft::default();
    let range = whole_range(source, declaration);
    let is_listed = matches!(declaration.kind, Kind::Field | Kind::Variant);
    let comma = source.rust()?.comma_after(declaration.range.end()).filter(|_| is_listed);
    draft.edit_all(source, removals(&source.text, vec![comma.map_or(range, |it| it.cover(range))]));
    let mut plan = draft.finish(session, view, String::new())?;
    plan.changes.extend(files.iter().map(|it| Change::between(Some(it.clone()), None)));
    sequence.push(plan);
    let dead =
        dead.into_iter().filter_map(|(location, left)| Some((sequence.map(0, &location)?, left)));
    let dead: Vec<_> = dead.collect();
    imports::narrow(session, &mut sequence, &dead)?;
    let mut traits =
        session.traits_used(view, source, &source.rust()?.words_in(declaration.range))?;
    for file in files {
        let words = file.rust()?.words_in(TextRange::up_to(TextSize::of(&*file.text)));
        traits.by_name.extend(session.traits_used(view, file, &words)?.by_name);
    }
    imports::tidy(session, view, &mut sequence, &traits)?;
    let names = names.into_iter().map(|it| it.name).collect();
    Ok(Plan { names, ..sequence.finish(summary) })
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

/// Refuses what only the compiler can judge, unless it is going to.
pub(crate) fn leave_to_the_compiler(session: &Session, message: String, site: Site) -> Result<()> {
    let task = session.task;
    if task.call.options.verify.or(task.settings.verify) < Some(Level::Compile) {
        task.risk(Risk::Unverified, message, "add --verify compile", vec![site])?;
    }
    Ok(())
}

/// The files of a module and of all the modules in it.
pub(crate) fn module_files(
    session: &Session,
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
                "use `refactor batch` with edit and file steps",
            ));
        }
        found.push(session.files().require(view, &session.confined(&path)?)?);
    }
    Ok(found)
}

impl Deletion<'_> {
    /// The declaration, or for an inherent impl its members.
    fn declared_names(&self) -> Result<Vec<Declaration>> {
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

    fn holds(&self, entry: &Entry) -> bool {
        entry.source.path == self.source.path && self.declaration.range.contains_range(entry.range)
            || self.files.iter().any(|it| it.path == entry.owner)
    }

    /// The imports of a declaration, if nothing else uses it, each with the condition under which it
    /// still leads to a `cfg` twin.
    fn dead_imports_of(
        &self,
        declaration: &Declaration,
        request: &Delete,
    ) -> Result<Vec<(Location, Option<Cfg>)>> {
        let Self { session, view, source, .. } = self;
        let mut ledger = Ledger::at(
            session,
            view,
            &Candidate::declared(source, declaration.clone()),
            Aliases::Follow,
        )?;
        let own = ledger.modules.condition_at(source, declaration.name_range.start())?;
        let is_impl_member = declaration.parent().is_some_and(|it| it.implements.is_some());
        let twins = ledger.declarations().map(|(it, _)| it.condition.clone());
        let twins: Vec<_> = twins.filter(|it| it.excludes(&own) && own.is_possible()).collect();
        for (entry, verdict) in ledger.entries.iter().zip(&mut ledger.verdicts) {
            let is_other_declaration =
                entry.declaration.is_some() && (is_impl_member || !entry.implements_trait());
            if self.holds(entry)
                || verdict.is_ours()
                    && (is_other_declaration || entry.condition.excludes(&own) && own.is_possible())
            {
                *verdict = Verdict::Other;
            }
        }
        let mut imports = Vec::new();
        session.task.check(CheckName::Coverage, || {
            // Known uses come first: settling the unresolved ones would not help.
            self.uses(&ledger, &mut Vec::new())?;
            let outcome = ledger.settle(
                session,
                &request.decisions,
                &format!("refactor delete {}", quoted(&request.symbol)),
            )?;
            self.uses(&ledger, &mut imports)?;
            Ok(match outcome {
                Outcome::Passed if ledger.foreign_origin.is_some() => {
                    Outcome::Partial("calls from other crates' code cannot be seen".into())
                }
                outcome => outcome,
            })
        })?;
        let left = |import: &Entry| {
            let mut twins = twins.clone();
            twins.retain(|it| !it.excludes(&import.condition));
            (!twins.is_empty()).then(|| Cfg::any_of(twins))
        };
        Ok(imports.iter().map(|it| (it.location(), left(it))).collect())
    }

    /// Refuses if there are any. A private import is none, and goes to `imports`.
    fn uses(&self, ledger: &Ledger, imports: &mut Vec<Entry>) -> Result<()> {
        let mut uses = Vec::new();
        for (id, entry) in ledger.ours() {
            let is_import = matches!(entry.occurrence.role, Role::Import { .. } | Role::Alias)
                && entry.is_plain_code();
            let is_public =
                |it: &Import| it.leaf.contains_range(entry.range) && it.visibility == "pub";
            match is_import && !entry.tree()?.imports().iter().any(is_public) {
                true if ledger.verdicts[id] == Verdict::Shared => {}
                true => imports.push(entry.clone()),
                false => uses.push(entry.site()),
            }
        }
        let Some(first) = uses.first() else { return Ok(()) };
        let message = format!(
            "`{}` has {}, the first at {}:{}",
            ledger.name(),
            count(uses.len(), "use"),
            first.path,
            first.line
        );
        let hint = "remove those first, impls included; `refactor batch` does it all as one change";
        Err(Error::new(ErrorKind::InUse, message, hint).at(uses))
    }
}
