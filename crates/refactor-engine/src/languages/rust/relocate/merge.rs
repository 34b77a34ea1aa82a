//! `move FILE --into FILE`: all of one module goes into another, and each path through the first
//! leads through the second.

use std::path::Path;
use std::rc::Rc;

use refactor_syntax::Kind;
use refactor_syntax::rust::{Cfg, Import, NewImport, Place, Role};
use refactor_text::{Edit, TextRange, TextSize};

use super::destination::Destination;
use super::files::{self, module_at};
use super::selection::{Group, Relocation, piece};
use super::{Changes, Item, Job, steps, unsupported};
use crate::api::report::{CheckName, WarningKind};
use crate::api::request::Move;
use crate::api::{Error, ErrorKind, Result, text};
use crate::languages::rust::uses::{Entry, Uses};
use crate::languages::rust::{Module, Scopes, TargetKind};
use crate::semantics::{Aliases, Candidate};
use crate::workspace::Plan;

pub(super) fn plan(scopes: &Scopes, request: &Move, path: &Path) -> Result<Plan> {
    let (session, view) = (scopes.session, scopes.view);
    let (from, named) = module_at(scopes, path)?;
    let to = Destination::parse(scopes, &from, request.destination())?;
    let summary = format!("move {} into {}", from.source.name, session.files().name(&to.file));
    let refuse = |kind, problem: &str, hint| {
        Err(Error::new(kind, format!("{} {problem}", from.source.name), hint))
    };
    match to.existing() {
        None if files::halfway(session, view, path, request.destination())?.is_none() => {
            return files::plan(scopes, request, path);
        }
        None => {
            return refuse(
                ErrorKind::NotFound,
                "has no module there to go into",
                text!["use ", Flag::To],
            );
        }
        Some(there) if there.is(&from) => return Ok(Plan::new(summary, [])),
        Some(there) if from.path.contains(&there.path) => {
            return refuse(
                ErrorKind::Conflict,
                "cannot be merged into a module inside it",
                "merge that one into it".into(),
            );
        }
        Some(_) if request.keep_exports => {
            return refuse(
                ErrorKind::Usage,
                "is removed, so it cannot keep its exports",
                "move its items by name".into(),
            );
        }
        Some(_)
            if scopes.all(&from.path).len() > 1
                || named.from.declared(&named.item.name, Kind::Module).count() > 1 =>
        {
            return refuse(
                ErrorKind::Unsupported,
                "is one of several files of its module",
                "move its items by name".into(),
            );
        }
        Some(_) => {}
    }
    let candidate = Candidate::declared(&named.from.source, named.item.clone());
    let mut ledger = Uses::at(session, view, &candidate, Aliases::Ignore)?;
    session.task.check(CheckName::Coverage, || ledger.settle(session, &request.decisions))?;

    let mut group = Group::new(scopes, &from, from.items.clone())?;
    group.pieces = pieces(&from, &to.nearest);
    let declaration =
        Group { files: Vec::new(), ..Group::new(scopes, &named.from, vec![named.item.clone()])? };
    let all = Relocation { groups: vec![group], to, merged: Some(declaration) };
    let (job, mut changes) = (Job::new(scopes, &all, &all.groups[0]), Changes::default());
    job.require_movable()?;
    job.require_mergeable()?;
    job.keep_surroundings(&[], &mut changes)?;
    job.carry_preamble(&mut changes)?;
    let module = Item::new(&job, &named.item, &ledger, false)?;
    for (_, entry) in module.uses() {
        module.lead_to_the_destination(entry, &mut changes)?;
    }
    module.warn_of_the_interface(&mut changes)?;
    steps::carry_out(scopes, &all, changes, summary, &[])
}

/// All but the imports and inner attributes, and a licence that the destination has too.
fn pieces(from: &Module, there: &Module) -> Vec<TextRange> {
    let (source, text) = (&from.source, &*from.source.text);
    let declared = from
        .items
        .iter()
        .filter(|it| it.kind == Kind::Module && it.body.is_none() && from.spells_out(it));
    let mut pieces: Vec<_> = declared.map(|it| piece(source, it)).collect();
    let mut apart =
        [from.file.preamble(), pieces.clone(), vec![TextRange::empty(source.whole().end())]]
            .concat();
    apart.sort_by_key(|it| it.start());
    let mut start =
        source.whole().end() - TextSize::of(text.trim_start_matches(refactor_text::BOM));
    let header = text[start.into()..]
        .split_inclusive('\n')
        .take_while(|it| it.starts_with("// "))
        .collect::<String>();
    if there.source.text.contains(&header) {
        start += TextSize::of(&header);
    }
    for range in apart {
        let gap = text.get(start.into()..range.start().into()).unwrap_or_default();
        let lead = TextSize::of(gap) - TextSize::of(gap.trim_start());
        pieces.extend(
            (!gap.trim().is_empty()).then(|| TextRange::at(start + lead, TextSize::of(gap.trim()))),
        );
        start = start.max(range.end());
    }
    pieces.sort_by_key(|it| it.start());
    pieces
}

impl Job<'_> {
    fn require_mergeable(&self) -> Result<()> {
        let Self { scopes, from, .. } = self;
        if self.gate != Cfg::TRUE && from.file.calls_item_macros(from.body) {
            let message = format!(
                "the macro calls of {} would lose their cfg({})",
                from.source.name, self.gate
            );
            return Err(unsupported(&from.source, 0.into(), message));
        }
        let Some(there) = self.to.existing() else { return Ok(()) };
        let is_ours = |import: &Import| {
            let parent = import.path.split_last().and_then(|it| scopes.resolve(there, it.1, true));
            parent.as_ref() == Some(&from.path)
        };
        let mut items = from.items.iter().filter(|it| it.kind != Kind::Impl && it.name != "_");
        items.try_for_each(|it| self.require_free_name(it, &is_ours))
    }

    /// The module's docs become a comment, and its re-exports the destination's. Of its private
    /// imports, the destination gets those that it needs like any other moved text.
    fn carry_preamble(&self, changes: &mut Changes) -> Result<()> {
        let Self { scopes, from, to, .. } = self;
        for comment in from.file.inner_docs() {
            let mark = TextRange::at(comment.start() + TextSize::of("//"), TextSize::of('!'));
            changes.edit(&from.source, Edit::delete(mark));
        }
        for import in from.imports.iter().filter(|it| !it.visibility.is_empty() && !it.is_in_macro)
        {
            let path =
                self.arriving(scopes.spell(from, &import.path, true, &to.path), &to.path, changes);
            let own = to.path.segments("crate");
            if path == own && import.is_glob
                || import.alias.is_none()
                    && !import.is_glob
                    && path.split_last().is_some_and(|it| it.1 == own)
            {
                continue;
            }
            let declared = scopes.canonical(&to.nearest, &path);
            for theirs in to
                .nearest
                .imports
                .iter()
                .filter(|it| it.name().is_some() && it.name() == import.name())
            {
                if scopes.canonical(
                    &to.nearest,
                    &scopes.spell(&to.nearest, &theirs.path, true, &to.path),
                ) == declared
                {
                    changes.replace_tree(&to.nearest.source, &to.nearest.file, theirs.leaf, None);
                }
            }
            changes.taken.extend(import.name().map(|it| (it.to_owned(), declared)));
            let is_relative =
                import.visibility.contains("super") || import.visibility.contains("self");
            changes.imports.push((
                None,
                NewImport {
                    path: import.with_path(&path),
                    condition: self.gate.clone().and(scopes.any_beyond(from, [&import.condition])),
                    visibility: if is_relative {
                        "pub(crate)".into()
                    } else {
                        import.visibility.clone()
                    },
                    allows: import.allows.clone(),
                },
            ));
        }
        Ok(())
    }
}

impl Item<'_> {
    /// For a use of the name of the module that is merged.
    fn lead_to_the_destination(&self, entry: &Entry, changes: &mut Changes) -> Result<()> {
        let (file, offset, module) =
            (entry.tree()?, entry.offset_in_tree(), self.module_of(entry)?);
        let is_dropped =
            entry.source.path == self.from.source.path && !self.moves(&entry.location());
        if is_dropped {
            return Ok(());
        }
        let home =
            Some(self.home(&module, entry.range.start())).filter(|_| entry.program().is_none());
        changes.visitors.extend(
            home.clone().filter(|it| entry.is_compiled_in_place() && self.serves(it)).map(Some),
        );
        let is_at_home = home.as_ref() == Some(&self.to.path) && !entry.in_macro_body();
        let path = self.path_for(entry, &module, home.as_ref())?.join("::");
        let Some(tree) = file.use_tree_at(offset) else {
            let written = self
                .written_qualifier(entry)
                .unwrap_or(TextRange::empty(entry.range.start()))
                .cover(entry.range);
            let is_followed = entry.source.text[written.end().into()..].starts_with("::");
            changes.edit(
                &entry.source,
                match is_at_home && is_followed && entry.occurrence.place != Place::DocLink {
                    true if !self.hides_what_follows(entry, &module) => {
                        Edit::delete(written.cover_offset(written.end() + TextSize::of("::")))
                    }
                    _ => Edit::replace(written, path),
                },
            );
            return Ok(());
        };
        for import in file.imports().into_iter().filter(|it| tree.contains_range(it.leaf)) {
            let rest =
                &import.path[(entry.occurrence.qualifier.len() + 1).min(import.path.len())..];
            let is_plain = import.alias.is_none();
            // Paths through an import of the module itself are rewritten each by itself.
            let is_idle =
                rest.is_empty() && !import.is_glob && is_plain && import.visibility.is_empty()
                    || is_at_home && is_plain && rest.len() + usize::from(import.is_glob) == 1;
            let is_exported = rest.is_empty() && !import.is_glob && is_plain;
            let new = import.with_path(&[std::slice::from_ref(&path), rest].concat());
            let new = if is_exported { format!("{new} as {}", entry.name) } else { new };
            let kept = self.relisted(entry, &module, &import, new, is_idle, changes);
            changes.replace_tree_of(entry, import.leaf, kept)?;
        }
        Ok(())
    }

    /// Whether the function around the entry has a variable with the name of the path's next segment.
    fn hides_what_follows(&self, entry: &Entry, module: &Rc<Module>) -> bool {
        let (file, start) = (&module.file, entry.range.end());
        let Some(scope) = file.local_scope(start, Kind::Generic) else { return false };
        let next = file.words_in(TextRange::at(start, TextSize::of("::x"))).into_iter().next();
        next.is_some_and(|next| {
            let namesakes = file.words_named(&next.name, scope);
            namesakes
                .iter()
                .any(|it| matches!(it.occurrence.role, Role::Declaration(kind) if kind.is_local()))
        })
    }

    fn warn_of_the_interface(&self, changes: &mut Changes) -> Result<()> {
        let Job { scopes, from, to, .. } = &**self;
        if scopes.target(&from.path).kind != TargetKind::Library || !from.exports_anything() {
            return Ok(());
        }
        let message = if self.is_named_outside(&from.path, &mut Vec::new())? {
            changes.visitors.push(None);
            format!(
                "`{}` is public, and its items' paths change for users outside the workspace too",
                from.path
            )
        } else if self.is_exported(&to.path, &mut Vec::new())?
            && !self.is_exported(&from.path, &mut Vec::new())?
        {
            format!(
                "users of the crate can now name the `pub` items of `{}`, in `{}`",
                from.path, to.path
            )
        } else {
            return Ok(());
        };
        self.session.task.warn(WarningKind::Public, message, vec![from.source.site(0.into())]);
        Ok(())
    }
}
