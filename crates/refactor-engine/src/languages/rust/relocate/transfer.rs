//! Making the changes in steps: edit in place, cut and paste, import, widen, tidy.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::rc::Rc;

use refactor_syntax::Kind;
use refactor_syntax::rust::{ImportStyle, NewImport};
use refactor_text::{EditSet, Rewrite, TextRange, TextSize, compose, removals};

use super::Changes;
use super::changes::FileChanges;
use super::clipboard::{Clip, Clipboard, characters};
use super::destination::{Spot, children_of, module};
use super::names::Meanings;
use super::selection::{Group, Relocation, is_inherent, piece};
use super::visibility::Widening;
use crate::api::Result;
use crate::languages::rust::{Module, RustSource, Scopes, imports};
use crate::operations::files;
use crate::operations::placement::Fitted;
use crate::semantics::Found;
use crate::workspace::{
    Change, Draft, Location, Origin, Plan, Relation, Sequence, Span, View, overlapping,
};

/// One step, with the length and the new start of each range that it moves, by its old start.
struct Step(Plan, BTreeMap<Location, (TextSize, Location)>);

impl Step {
    fn of(plan: Plan) -> Self {
        let mut moved = BTreeMap::new();
        for (change, after) in plan.changes.iter().filter_map(|it| Some((it, it.after.as_ref()?))) {
            for Span { range, origin } in change.origins.spans() {
                if let Origin::From(Relation::Moved, from) = origin {
                    moved.insert(from.clone(), (range.len(), after.location(range.start())));
                }
            }
        }
        Self(plan, moved)
    }

    fn map(&self, location: &Location) -> Option<Location> {
        match self.1.range(..=location).next_back() {
            Some((old, (length, new)))
                if old.path == location.path && location.offset < old.offset + *length =>
            {
                Some(new.shifted(location.offset - old.offset))
            }
            _ => self.0.map(location),
        }
    }
}

pub(super) struct Transfer<'a> {
    before: &'a Scopes<'a>,
    all: &'a Relocation,
    pub sequence: Sequence,
    /// The first steps of the sequence. The others leave all text in its place.
    moving: Vec<Step>,
}

impl<'a> Transfer<'a> {
    pub fn run(
        before: &'a Scopes<'a>,
        all: &'a Relocation,
        clips: &[Clip],
        mut changes: Changes,
        meanings: &Meanings,
    ) -> Result<Self> {
        let mut this =
            Self { before, all, sequence: Sequence::new(before.view), moving: Vec::new() };
        this.push_moving(this.editing(std::mem::take(&mut changes.files))?);
        this.push_moving(this.carrying(
            clips,
            &this.new_module_docs(&changes),
            &meanings.macros,
        )?);
        let calls_for = |(anchor, import): &(Option<Location>, NewImport)| {
            meanings.calls_behind(&import.path).filter(|_| anchor.is_none())
        };
        let (traits, plain): (Vec<_>, _) = std::mem::take(&mut changes.imports)
            .into_iter()
            .partition(|it| calls_for(it).is_some());
        this.sequence.push(this.importing(plain)?);
        let mut needed = Vec::new();
        for import in traits {
            if !this.still_resolve(calls_for(&import).unwrap_or_default(), meanings)? {
                needed.push(import);
            }
        }
        this.sequence.push(this.importing(needed)?);
        this.sequence.push(this.widening(changes)?);
        imports::tidy(before.session, before.view, &mut this.sequence, &meanings.traits)?;
        Ok(this)
    }

    fn push_moving(&mut self, plan: Plan) {
        self.sequence.push(plan.clone());
        self.moving.push(Step::of(plan));
    }

    /// Where a place is now.
    pub fn map(&self, location: &Location) -> Option<Location> {
        let moved = self.moving.iter().try_fold(location.clone(), |it, step| step.map(&it))?;
        self.sequence.map(self.moving.len(), &moved)
    }

    /// Where a range is after the first step.
    fn edited(&self, path: &Path, range: TextRange) -> TextRange {
        let change = self.moving.first().and_then(|it| it.0.change_from(path));
        change.map_or(range, |it| it.edits.map_range(range))
    }

    fn editing(&self, changed: BTreeMap<PathBuf, FileChanges>) -> Result<Plan> {
        let (files, view) = (self.before.session.files(), self.before.view);
        let (mut draft, mut reused) = (Draft::default(), Vec::new());
        for FileChanges { source, edits, rewrites, .. } in changed.into_values() {
            if rewrites.is_empty() {
                draft.edit_all(&source, edits);
                continue;
            }
            let all = rewrites.into_iter().chain(edits.into_iter().map(Rewrite::from));
            let composed =
                compose(&source.text, all.collect()).map_err(|it| overlapping(&source, it.0))?;
            draft.edit_all(&source, composed.edits.edits().iter().cloned());
            reused.push((source.path.clone(), Span::of_reused(&source, &composed)));
        }
        let mut plan = draft.finish(files, view, String::new())?;
        for (path, spans) in reused {
            plan.trace(&path, spans, |it| files.get(view, it).ok()?);
        }
        Ok(plan)
    }

    /// Cuts, creates the module and pastes. As one plan, that can say where the pasted text came from.
    fn carrying(&self, clips: &[Clip], docs: &str, macros: &[String]) -> Result<Plan> {
        let (files, view, to) = (self.before.session.files(), &self.sequence.view, &self.all.to);
        let mut steps = Sequence::new(view);
        steps.push(self.cutting()?);
        to.create(self.before, &mut steps, macros, docs)?;
        let (mut batches, mut others) = (Vec::new(), Vec::new());
        for clip in clips {
            let path = &clip.source.path;
            let (source, range) = (files.require(view, path)?, self.edited(path, clip.range));
            let clip = Clip { source, range, ..clip.clone() };
            match clip.module.is_some() && matches!(to.spot, Spot::End) {
                true => batches.push(vec![clip]),
                false => others.push(clip),
            }
        }
        batches.extend(Some(others).filter(|it| !it.is_empty()));
        let mut pasted = Vec::new();
        for batch in batches {
            let spans = self.paste(&mut steps, &batch, macros)?;
            pasted.push((steps.count(), spans));
        }
        let (mut plan, mut spans) = (steps.finish(String::new()), Vec::new());
        for (done, own) in pasted {
            spans.extend(own.into_iter().filter_map(|span| {
                let start = Location { path: to.file.clone(), offset: span.range.start() };
                let range = TextRange::at(steps.surviving(done, &start)?.offset, span.range.len());
                Some(Span { range, ..span })
            }));
        }
        spans.sort_by_key(|it| it.range.start());
        plan.trace(&to.file, spans, |it| files.get(view, it).ok()?);
        Ok(plan)
    }

    fn cutting(&self) -> Result<Plan> {
        let (files, view) = (self.before.session.files(), &self.sequence.view);
        let (mut draft, mut cuts) = (Draft::default(), BTreeMap::<_, Vec<_>>::new());
        let Relocation { groups, merged, .. } = self.all;
        for group in merged.as_ref().map_or(&groups[..], std::slice::from_ref) {
            let path = &group.from.source.path;
            let ranges = group.pieces.iter().copied().chain(self.emptied_impls(group));
            cuts.entry(path).or_default().extend(ranges.map(|it| self.edited(path, it)));
        }
        for (path, ranges) in cuts {
            let source = files.require(view, path)?;
            draft.edit_all(
                &source,
                removals(&source.text, source.rust()?.with_emptied_macros(ranges)),
            );
        }
        groups.iter().try_for_each(|it| self.move_files(it, view, &mut draft))?;
        let mut plan = draft.finish(files, view, String::new())?;
        if merged.is_some() {
            let gone = files.require(view, &groups[0].from.source.path)?;
            plan.changes.push(Change::between(Some(gone), None));
        }
        Ok(plan)
    }

    /// The impls that lose their last member, and say nothing else.
    fn emptied_impls(&self, Group { from, pieces, .. }: &Group) -> Vec<TextRange> {
        let (source, place) = (&from.source, self.all.to.anchor());
        let emptied = from.items.iter().filter(|it| is_inherent(it)).filter_map(|block| {
            let (body, whole) = (block.body?, piece(source, block));
            let inside: Vec<_> = pieces.iter().filter(|it| body.contains_range(**it)).collect();
            let goes =
                |(at, _): (TextSize, char)| inside.iter().any(|it| it.contains(body.start() + at));
            let is_the_place = place
                .as_ref()
                .is_some_and(|it| it.path == source.path && whole.contains(it.offset));
            let has_comments = source.text[whole].starts_with('/');
            let is_empty = !inside.is_empty() && characters(&source.text[body]).all(goes);
            (is_empty && !is_the_place && !has_comments).then_some(whole)
        });
        emptied.collect()
    }

    /// Each module's file and its folder.
    fn move_files(&self, group: &Group, view: &View, draft: &mut Draft) -> Result<()> {
        let (session, old) = (self.before.session, children_of(self.before, &group.from));
        let mut paths: BTreeSet<_> = group.files.iter().map(|it| it.path.clone()).collect();
        if self.all.to.existing().is_some_and(|it| it.is(&group.from)) {
            return Ok(());
        }
        for folder in
            group.moved.iter().filter(|it| it.kind == Kind::Module).map(|it| old.join(&it.name))
        {
            if paths.iter().any(|it| it.starts_with(&folder)) {
                paths
                    .extend(files::under(session, view, &folder)?.iter().map(|it| it.path.clone()));
            }
        }
        for path in paths {
            let source = session.files().require(view, &path)?;
            let rest = path.strip_prefix(&old).map_err(|_| {
                let message = format!("{} is not where its module's name puts it", source.name);
                super::unsupported(&source, 0.into(), message)
            })?;
            draft.move_file(&source, self.all.to.folder.join(rest));
        }
        Ok(())
    }

    /// Says where each character that is not blank has gone.
    fn paste(&self, steps: &mut Sequence, clips: &[Clip], macros: &[String]) -> Result<Vec<Span>> {
        let (session, view, to) = (self.before.session, steps.view.clone(), &self.all.to);
        let scopes = Scopes::new(session, &view)?;
        let there = self.destination_in(&scopes)?;
        let mut clipboard = Clipboard::of(clips)?;
        if let Spot::NewImpl { header, .. } = &to.spot {
            clipboard = clipboard.wrapped(&there.source, header)?;
        }
        let anchor = to.anchor().and_then(|it| steps.map(0, &self.moving[0].map(&it)?));
        let fitted = Fitted::new(&there.source, &clipboard.text)?;
        let edits = to.placed(
            &there,
            anchor.map(|it| it.offset),
            &fitted,
            clips[0].module.as_deref(),
            macros,
        )?;
        let edits = EditSet::new(edits).map_err(|it| overlapping(&there.source, it.0))?;
        let written = edits.results().iter().zip(edits.edits()).flat_map(|(result, edit)| {
            characters(&edit.new).map(|(at, c)| TextRange::at(result.start() + at, TextSize::of(c)))
        });
        let spans = written
            .zip(clipboard.origins)
            .filter_map(|(range, from)| Some(Span::new(range, Relation::Moved, from?)));
        let (spans, mut draft) = (spans.collect(), Draft::default());
        draft.edit_all(&there.source, edits.edits().iter().cloned());
        steps.push(draft.finish(session.files(), &view, String::new())?);
        Ok(spans)
    }

    /// Of several files that `cfg` chooses among, it is the one that the caller named.
    fn destination_in(&self, scopes: &Scopes) -> Result<Rc<Module>> {
        let to = &self.all.to;
        let own = scopes.in_file(&to.file).into_iter().find(|it| it.path == to.path);
        own.map_or_else(|| module(scopes, &to.path), Ok)
    }

    /// Whether these tokens of the moved text mean what they did, as far as the transfer has come.
    fn still_resolve(&self, locations: &[Location], meanings: &Meanings) -> Result<bool> {
        let Some(now) = locations.iter().map(|it| self.map(it)).collect::<Option<Vec<_>>>() else {
            return Ok(false);
        };
        let answers = self.before.session.look_up(&self.sequence.view, &now)?;
        Ok(locations.iter().zip(answers).all(|(location, after)| {
            let mut before = meanings.tokens.get(location).into_iter().flat_map(|(_, found)| found);
            before.any(|was| after.iter().any(|now| self.is_same(was, now)))
        }))
    }

    fn is_same(&self, was: &Found, now: &Found) -> bool {
        match (was, now) {
            (Found::Outside(old, old_at), Found::Outside(new, new_at)) => {
                (old, old_at) == (new, new_at)
            }
            (Found::Inside(old, old_range), Found::Inside(new, new_range)) => {
                let is_whole_file = old_range.start() == 0.into() && new_range.start() == 0.into();
                let mapped = if is_whole_file {
                    self.sequence.map(0, &old.location(0.into()))
                } else {
                    self.map(&old.location(old_range.start()))
                };
                mapped.is_some_and(|it| {
                    it.path == new.path
                        && (is_whole_file || new_range.contains_inclusive(it.offset))
                })
            }
            _ => false,
        }
    }

    /// A module that becomes public needs docs, where the crate has the lint for that.
    fn new_module_docs(&self, changes: &Changes) -> String {
        let root = self.before.module(&self.all.to.path.first(0));
        let is_linted = root.is_some_and(|it| it.source.text.contains("missing_docs"));
        let is_needed = is_linted && (changes.visitors.contains(&None) || self.all.crosses());
        let first = self.all.groups[0].moved.first().filter(|_| is_needed);
        first.map(|it| format!("//! Holds `{}`.", it.name)).unwrap_or_default()
    }

    fn importing(&self, new: Vec<(Option<Location>, NewImport)>) -> Result<Plan> {
        let (session, view) = (self.before.session, &self.sequence.view);
        let there = self.destination_in(&Scopes::new(session, view)?)?.anchor();
        let style_at = |anchor: &Location| -> Result<_> {
            let source = session.files().require(self.before.view, &anchor.path)?;
            Ok(source.rust()?.import_style(anchor.offset))
        };
        let (to, from) = (&self.all.to, &self.all.groups[0].from);
        let own = to.existing().map(|it| style_at(&it.anchor())).transpose()?.unwrap_or_default();
        let style = own.or(style_at(&from.anchor())?).or(style_at(&to.nearest.anchor())?);
        let has_no_title = to.existing().is_none_or(|it| it.source.text.trim().is_empty());
        let style = ImportStyle { has_no_title, ..style };
        let (mut placed, mut styles) = (Vec::new(), BTreeMap::from([(there.clone(), style)]));
        for (anchor, import) in new {
            let place = match &anchor {
                None => Some(there.clone()),
                Some(file) if file.offset == 0.into() => {
                    self.sequence.map(0, file).map(|it| Location { offset: file.offset, ..it })
                }
                Some(inline) => self.map(inline),
            };
            let Some(place) = place else { continue };
            if let Some(anchor) = anchor.filter(|_| !styles.contains_key(&place)) {
                styles.insert(place.clone(), style_at(&anchor)?);
            }
            placed.push((place, import));
        }
        imports::adding_in(session, view, placed, &styles)
    }

    fn widening(&self, changes: Changes) -> Result<Plan> {
        let scopes = Scopes::new(self.before.session, &self.sequence.view)?;
        let needs = BTreeSet::from_iter(changes.needs).into_iter();
        let needs = needs.filter_map(|(location, user)| Some((self.map(&location)?, user)));
        let mut widening = Widening::new(&scopes, needs.collect(), self.all.crosses());
        widening.open_module(&self.all.to.path, &changes.visitors)?;
        for location in changes.shifted.iter().filter_map(|it| self.map(it)) {
            widening.match_interface(&location)?;
        }
        widening.finish()
    }
}
