//! `delete`.
//!
//! ```text
//! use std::fs;
//! /// Unused.
//! fn size() { fs::.. }    ->
//! fn main() {}                  fn main() {}
//! ```

use std::sync::Arc;

use refactor_syntax::rust::{Cfg, Import, Role, Visibility};
use refactor_syntax::{Declaration, Kind};
use refactor_text::{TextRange, TextSize, removals};

use super::{imports, placement, quoted};
use crate::error::{Error, ErrorKind, Result};
use crate::files::View;
use crate::ledger::{Aliases, Entry, Ledger, Verdict, count};
use crate::plan::{Change, Draft, Plan};
use crate::report::{CheckName, Site};
use crate::request::{Delete, Level, Risk};
use crate::rust::{Placement, Scopes, TargetKind};
use crate::sequence::Sequence;
use crate::session::{Outcome, Session};
use crate::source::Source;
use crate::symbol::{Candidate, locate_one, qualified};

struct Deletion<'a> {
    session: &'a Session<'a>,
    view: &'a View,
    source: Arc<Source>,
    declaration: Declaration,
    /// The files of a module.
    files: Vec<Arc<Source>>,
}

pub(super) fn plan(session: &Session, view: &View, request: &Delete) -> Result<Plan> {
    let (source, declaration) = locate_one(session, view, &request.symbol)?;
    session.confined(&source.path)?;
    let summary = format!("delete `{}`", qualified(&declaration));
    let files = module_files(session, view, &source, &declaration)?;
    let deletion = Deletion { session, view, source, declaration, files };
    deletion.require_deletable()?;
    let (mut dead, names) = (Vec::<Entry>::new(), deletion.declared_names()?);
    for declaration in &names {
        dead.extend(deletion.dead_imports_of(declaration, request)?);
    }
    let Deletion { source, declaration, files, .. } = &deletion;
    let mut sequence = Sequence::new(view);
    let mut draft = Draft::default();
    draft.edit_all(source, removals(&source.text, vec![whole_range(source, declaration)]));
    let mut plan = draft.finish(session, view, String::new())?;
    plan.changes.extend(files.iter().map(|it| Change::between(Some(it.clone()), None)));
    sequence.push(plan);
    let spots: Vec<_> = dead.iter().filter_map(|it| sequence.map(0, &it.spot())).collect();
    sequence.push(imports::removing(session, &sequence.view, &spots)?);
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
pub(super) fn leave_to_the_compiler(session: &Session, message: String, site: Site) -> Result<()> {
    let task = session.task;
    if task.call.options.verify.or(task.settings.verify) < Some(Level::Compile) {
        task.risk(Risk::Unverified, message, "add --verify compile", vec![site])?;
    }
    Ok(())
}

/// The files of a module and of all the modules in it.
pub(super) fn module_files(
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

    fn require_deletable(&self) -> Result<()> {
        let Self { session, source, declaration, .. } = self;
        let (name, offset) = (&declaration.name, declaration.name_range.start());
        let (file, site) = (source.rust()?, source.site(offset));
        let modules = session.modules(self.view)?;
        let placements = modules.placements(&source.path);
        let is_in_a_library = |it: &Placement| modules.target(it).kind <= TargetKind::ProcMacro;
        let starts_a_program =
            placements.iter().any(|it| !is_in_a_library(it) && it.module.is_empty());
        if name == "main" && declaration.containers.is_empty() && starts_a_program {
            let (message, hint) =
                ("`main` is where the program starts", "remove the whole target instead");
            return Err(Error::new(ErrorKind::InUse, message, hint).at([site]));
        }
        let is_foreign = file.function_at(offset).is_some_and(|it| it.body.is_none());
        if let Some(how) = file.exposure_at(offset).filter(|_| !is_foreign) {
            let message = format!("`{name}` shows outside the program: {how}");
            let advice = "keep it while anything outside may use it";
            session.task.risk(Risk::WireFormat, message, advice, vec![site.clone()])?;
        }
        if self.has_unnamed_uses()? {
            let message =
                format!("`{name}` is or holds an impl or a macro, whose uses do not name it");
            leave_to_the_compiler(session, message, site.clone())?;
        }
        let is_public = file.visibility_at(offset) == Visibility::Public
            && !file.condition_at(offset).entails(&Cfg::test());
        if is_public && placements.iter().any(is_in_a_library) {
            let message = format!(
                "`{name}` is public in a library, and users outside the workspace cannot be seen"
            );
            session.task.warn("public", message, vec![site]);
        }
        Ok(())
    }

    fn has_unnamed_uses(&self) -> Result<bool> {
        let own = &self.declaration;
        let mut inside: Vec<_> = self
            .source
            .declarations()?
            .into_iter()
            .filter(|it| own.range.contains_range(it.range))
            .collect();
        for file in &self.files {
            inside.extend(file.declarations()?);
        }
        let is_ours = |name: &String| inside.iter().any(|it| it.name == *name);
        let extends_another = |it: &Declaration| {
            it.kind == Kind::Impl
                && it.parent().is_some_and(|it| {
                    !is_ours(&it.name) && !it.implements.as_ref().is_some_and(is_ours)
                })
        };
        let is_test =
            self.source.rust()?.condition_at(own.name_range.start()).entails(&Cfg::test());
        Ok(match own.kind {
            Kind::Impl => own.parent().is_some_and(|it| it.implements.is_some()),
            Kind::Module => {
                !is_test && inside.iter().any(|it| extends_another(it) || it.kind == Kind::Macro)
            }
            _ => false,
        })
    }

    fn holds(&self, entry: &Entry) -> bool {
        entry.source.path == self.source.path && self.declaration.range.contains_range(entry.range)
            || self.files.iter().any(|it| it.path == entry.owner)
    }

    /// The imports of a declaration, if nothing else uses it.
    fn dead_imports_of(&self, declaration: &Declaration, request: &Delete) -> Result<Vec<Entry>> {
        let Self { session, view, source, .. } = self;
        let mut ledger = Ledger::at(
            session,
            view,
            &Candidate::declared(source, declaration.clone()),
            Aliases::Follow,
        )?;
        let own = ledger.modules.condition_at(source, declaration.name_range.start())?;
        let is_impl_member = declaration.parent().is_some_and(|it| it.implements.is_some());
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
        Ok(imports)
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
