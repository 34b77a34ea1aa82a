//! Making the changes in steps: cut, create the module, paste, import, widen, tidy.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;
use std::sync::Arc;

use refactor_syntax::Kind;
use refactor_syntax::rust::NewImport;
use refactor_text::{
    Edit, EditSet, TextRange, TextSize, indentation, line_start, removals, size_of,
};

use super::names::Meanings;
use super::visibility::Widening;
use super::{Changes, Job, destination};
use crate::api::{Error, ErrorKind, Result};
use crate::languages::rust::{Module, ModulePath, Scopes, imports};
use crate::operations::files;
use crate::operations::placement::Fitted;
use crate::semantics::Found;
use crate::workspace::{
    Draft, Files, Location, Plan, Relation, Sequence, Source, Span, View, overlapping,
};

/// A piece of the moved text.
struct Cut {
    range: TextRange,
    /// With offsets from its start.
    edits: EditSet,
    /// Where it starts in the text that is pasted.
    start: TextSize,
}

pub(super) struct Transfer {
    pub sequence: Sequence,

    origin: Arc<Source>,
    cuts: Vec<Cut>,
    /// Pasting changes only blanks, so the nth other character of one text is the nth of the other.
    cut_characters: Vec<TextSize>,
    pasted_characters: Vec<Location>,
    steps_until_pasted: usize,
}

fn characters(text: &str) -> impl Iterator<Item = TextSize> {
    text.char_indices().filter(|(_, c)| !c.is_whitespace()).map(|(at, _)| size_of(at))
}

impl Transfer {
    /// Where a place is after the move.
    pub fn map(&self, location: &Location) -> Option<Location> {
        let Some(cut) = self
            .cuts
            .iter()
            .find(|it| location.path == self.origin.path && it.range.contains(location.offset))
        else {
            return self.sequence.map(0, location);
        };
        let offset = cut.start + cut.edits.map(location.offset - cut.range.start());
        let pasted =
            self.pasted_characters.get(self.cut_characters.partition_point(|it| *it < offset))?;
        self.sequence.map(self.steps_until_pasted, pasted)
    }

    /// `view` is the one before the move.
    pub fn finish(&self, files: &Files, view: &View, summary: String) -> Plan {
        let mut plan = self.sequence.finish(summary);
        let mut spans = BTreeMap::<_, Vec<_>>::new();
        for (offset, pasted) in self.cut_characters.iter().zip(&self.pasted_characters) {
            let cut =
                &self.cuts[self.cuts.partition_point(|it| it.start <= *offset).saturating_sub(1)];
            let old = offset.checked_sub(cut.start).and_then(|it| cut.edits.unmap(it));
            let new = self.sequence.surviving(self.steps_until_pasted, pasted);
            if let Some((old, new)) = old.zip(new) {
                let from = self.origin.location(cut.range.start() + old);
                let length = self.origin.text[from.offset.into()..]
                    .chars()
                    .next()
                    .map_or(0.into(), TextSize::of);
                spans.entry(new.path).or_default().push(Span::new(
                    TextRange::at(new.offset, length),
                    Relation::Moved,
                    from,
                ));
            }
        }
        for (path, spans) in spans {
            plan.trace(&path, spans, |it| files.get(view, it).ok()?);
        }
        plan
    }
}

pub(super) fn module(scopes: &Scopes, path: &ModulePath) -> Result<Rc<Module>> {
    let lost = || {
        Error::new(
            ErrorKind::Unsupported,
            format!("the module `{path}` cannot be read"),
            super::by_hand(),
        )
    };
    scopes.module(path).ok_or_else(lost)
}

/// At the end of a module, but before its tests.
pub(super) fn appended(module: &Module, text: &Fitted) -> Vec<Edit> {
    let last = module.items.iter().max_by_key(|it| it.range.end());
    match (last, &module.declaration) {
        (Some(last), _)
            if last.kind == Kind::Module && matches!(last.name.as_str(), "test" | "tests") =>
        {
            text.before(last)
        }
        (last, Some(declaration)) => text.at_the_end_of(declaration, module.body, last),
        (_, None) => vec![text.at_the_end()],
    }
}

impl Job<'_> {
    pub(super) fn transfer(&self, mut changes: Changes, meanings: &Meanings) -> Result<Transfer> {
        let (session, source) = (self.session, &self.from.source);
        let (cuts, text) = self.cut(&mut changes)?;
        let (mut sequence, mut draft) = (Sequence::new(self.view), Draft::default());
        for (source, edits) in std::mem::take(&mut changes.edits).into_values() {
            draft.edit_all(&source, edits);
        }
        draft.edit_all(source, removals(&source.text, self.pieces.clone()));
        self.move_files(&mut draft)?;
        sequence.push(draft.finish(session.files(), self.view, String::new())?);
        self.to.create(
            &self.scopes,
            &mut sequence,
            &meanings.macros,
            &self.new_module_docs(&changes),
        )?;
        let pasted_characters = self.paste(&mut sequence, &text, &meanings.macros)?;
        let mut transfer = Transfer {
            origin: source.clone(),
            cuts,
            cut_characters: characters(&text).collect(),
            pasted_characters,
            steps_until_pasted: sequence.count(),
            sequence,
        };
        let calls_for = |(anchor, import): &(Option<Location>, NewImport)| {
            meanings.calls_behind(&import.path).filter(|_| anchor.is_none())
        };
        let (traits, plain): (Vec<_>, _) = std::mem::take(&mut changes.imports)
            .into_iter()
            .partition(|it| calls_for(it).is_some());
        transfer.sequence.push(self.importing(&transfer, plain)?);
        let mut needed = Vec::new();
        for import in traits {
            let calls = calls_for(&import).unwrap_or_default();
            if !self.still_resolve(&transfer, calls, meanings)? {
                needed.push(import);
            }
        }
        transfer.sequence.push(self.importing(&transfer, needed)?);
        transfer.sequence.push(self.widening(&transfer, changes)?);
        imports::tidy(session, self.view, &mut transfer.sequence, &meanings.traits)?;
        Ok(transfer)
    }

    /// Whether these tokens of the moved text mean what they did, as far as the transfer has come.
    fn still_resolve(
        &self,
        transfer: &Transfer,
        locations: &[Location],
        meanings: &Meanings,
    ) -> Result<bool> {
        let Some(now) = locations.iter().map(|it| transfer.map(it)).collect::<Option<Vec<_>>>()
        else {
            return Ok(false);
        };
        let answers = self.session.look_up(&transfer.sequence.view, &now)?;
        Ok(locations.iter().zip(answers).all(|(location, after)| {
            let mut before = meanings.tokens.get(location).into_iter().flat_map(|(_, found)| found);
            before.any(|was| after.iter().any(|now| is_same(transfer, was, now)))
        }))
    }

    /// A module that becomes public needs docs, where the crate has the lint for that.
    fn new_module_docs(&self, changes: &Changes) -> String {
        let root = self.scopes.module(&self.to.path.first(0));
        let is_linted = root.is_some_and(|it| it.source.text.contains("missing_docs"));
        let is_needed = is_linted && changes.visitors.contains(&None);
        if is_needed { format!("//! Holds `{}`.", self.item.name) } else { String::new() }
    }

    /// Says where each character that is not blank has gone.
    fn paste(
        &self,
        sequence: &mut Sequence,
        text: &str,
        macros: &[String],
    ) -> Result<Vec<Location>> {
        let view = sequence.view.clone();
        let there = module(&Scopes::new(self.session, &view)?, &self.to.path)?;
        let (fitted, mut draft) = (Fitted::new(&there.source, text)?, Draft::default());
        let edits = match self.item.kind {
            Kind::Module if self.item.body.is_none() => {
                destination::among_modules(&there, &self.item.name, &fitted, macros)
            }
            _ => appended(&there, &fitted),
        };
        draft.edit_all(&there.source, edits);
        let (plan, mut pasted) =
            (draft.finish(self.session.files(), &view, String::new())?, Vec::new());
        for change in &plan.changes {
            for (result, edit) in change.edits.results().iter().zip(change.edits.edits()) {
                pasted.extend(
                    characters(&edit.new).map(|at| there.source.location(result.start() + at)),
                );
            }
        }
        sequence.push(plan);
        Ok(pasted)
    }

    fn importing(
        &self,
        transfer: &Transfer,
        new: Vec<(Option<Location>, NewImport)>,
    ) -> Result<Plan> {
        let view = &transfer.sequence.view;
        let there = module(&Scopes::new(self.session, view)?, &self.to.path)?.anchor();
        let place = |anchor: Option<Location>| match anchor {
            None => Some(there.clone()),
            Some(file) if file.offset == 0.into() => {
                Some(Location { offset: file.offset, ..transfer.sequence.map(0, &file)? })
            }
            Some(inline) => transfer.map(&inline),
        };
        let placed = new.into_iter().filter_map(|(anchor, import)| Some((place(anchor)?, import)));
        imports::adding(self.session, view, placed.collect())
    }

    fn widening(&self, transfer: &Transfer, changes: Changes) -> Result<Plan> {
        let scopes = Scopes::new(self.session, &transfer.sequence.view)?;
        let needs = BTreeSet::from_iter(changes.needs).into_iter();
        let needs = needs.filter_map(|(location, user)| Some((transfer.map(&location)?, user)));
        let mut widening = Widening::new(&scopes, needs.collect());
        widening.open_module(&self.to.path, &changes.visitors)?;
        for location in changes.shifted.iter().filter_map(|it| transfer.map(it)) {
            widening.match_interface(&location)?;
        }
        widening.finish()
    }

    /// The moved text, with the edits that fall inside it made.
    fn cut(&self, changes: &mut Changes) -> Result<(Vec<Cut>, String)> {
        let source = &self.from.source;
        let (mut cuts, mut text) = (Vec::new(), String::new());
        for &range in &self.pieces {
            let all = changes.edits.get_mut(&source.path).map(|(_, edits)| edits);
            let inside = all.into_iter().flat_map(|it| {
                it.extract_if(.., |edit| range.contains_range(edit.range)).collect::<Vec<_>>()
            });
            let edits =
                EditSet::new(inside.map(|it| Edit::replace(it.range - range.start(), it.new)))
                    .map_err(|overlap| overlapping(source, overlap.0 + range.start()))?;
            text += if text.is_empty() { "" } else { "\n\n" };
            text += indentation(&source.text, line_start(&source.text, range.start()));
            let start = TextSize::of(&text);
            text += &edits.apply(&source.text[range]);
            cuts.push(Cut { range, edits, start });
        }
        Ok((cuts, text))
    }

    /// A module's file and its folder.
    fn move_files(&self, draft: &mut Draft) -> Result<()> {
        let old = destination::children_of(&self.scopes, &self.from);
        let folder = old.join(&self.item.name);
        let has_folder = self.files.iter().any(|it| it.path.starts_with(&folder));
        let inside =
            if has_folder { files::under(self.session, self.view, &folder)? } else { Vec::new() };
        for source in self.files.iter().chain(&inside) {
            let rest = source.path.strip_prefix(&old).map_err(|_| {
                super::unsupported(
                    source,
                    0.into(),
                    format!("{} is not where its module's name puts it", source.name),
                )
            })?;
            draft.move_file(source, self.to.folder.join(rest));
        }
        Ok(())
    }
}

fn is_same(transfer: &Transfer, was: &Found, now: &Found) -> bool {
    match (was, now) {
        (Found::Outside(old, old_at), Found::Outside(new, new_at)) => {
            (old, old_at) == (new, new_at)
        }
        (Found::Inside(old, old_range), Found::Inside(new, new_range)) => {
            let is_whole_file = old_range.start() == 0.into() && new_range.start() == 0.into();
            let mapped = if is_whole_file {
                transfer.sequence.map(0, &old.location(0.into()))
            } else {
                transfer.map(&old.location(old_range.start()))
            };
            mapped.is_some_and(|it| {
                it.path == new.path && (is_whole_file || new_range.contains_inclusive(it.offset))
            })
        }
        _ => false,
    }
}
