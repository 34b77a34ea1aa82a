//! A change as a plain value: the bytes that were read, and the bytes that should replace them.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use refactor_disk::{FileChange, FileState, Transaction};
use refactor_syntax::Declaration;
use refactor_text::{
    DiffSide, Digest, Edit, EditSet, TextRange, TextSize, edits_between, unified_diff,
};

use super::changes::{Changes, HasPaths};
use super::files::View;
use super::origins::{Origin, Origins, Relation, Span};
use super::source::{Location, Source};
use crate::api::report::{FileChangeKind, FileReport};

/// How many declarations of one file a text edit's report lists.
const MOST_TOUCHED: usize = 20;

/// What happens to one file. Its path may differ between the two sides.
#[derive(Clone)]
pub(crate) struct Change {
    pub before: Option<Arc<Source>>,
    pub after: Option<Arc<Source>>,
    pub edits: EditSet,
    /// Where each range of `after` came from.
    pub origins: Origins,
}

impl Change {
    /// For two versions of which nothing more is known. The words that both have count as kept.
    pub fn between(before: Option<Arc<Source>>, after: Option<Arc<Source>>) -> Self {
        let text = |side: &Option<Arc<Source>>| {
            side.as_ref().map_or("".into(), |source| source.text.clone())
        };
        let edits = edits_between(&text(&before), &text(&after));
        match (before, after) {
            (Some(before), Some(after)) => Self::of_edits(before, after, edits),
            (before, after) => Self {
                origins: Origins::written(TextSize::of(&*text(&after))),
                before,
                after,
                edits,
            },
        }
    }

    pub(super) fn of_edits(before: Arc<Source>, after: Arc<Source>, edits: EditSet) -> Self {
        let origins = Origins::of_edits(&before.location(0.into()), before.whole().end(), &edits);
        Self { before: Some(before), after: Some(after), edits, origins }
    }

    /// The edits are what lies between the kept spans.
    pub fn of_origins(before: Option<Arc<Source>>, after: Arc<Source>, origins: Origins) -> Self {
        let (old_text, old_path) =
            before.as_ref().map_or(("", None), |it| (&*it.text, Some(&it.path)));
        let (mut edits, mut old, mut new) = (Vec::new(), TextSize::new(0), TextSize::new(0));
        let mut gap = |old: TextRange, new: TextRange| {
            edits.extend(
                (old_text[old] != after.text[new]).then(|| Edit::replace(old, &after.text[new])),
            );
        };
        let spans = origins.spans().iter().map(|span| match &span.origin {
            Origin::From(Relation::Kept, from)
                if Some(&from.path) == old_path && old <= from.offset =>
            {
                gap(TextRange::new(old, from.offset), TextRange::new(new, span.range.start()));
                (old, new) = (from.offset + span.range.len(), span.range.end());
                span.clone()
            }
            Origin::From(Relation::Kept, from) => {
                Span::new(span.range, Relation::Moved, from.clone())
            }
            _ => span.clone(),
        });
        let origins = spans.collect();
        gap(TextRange::new(old, TextSize::of(old_text)), TextRange::new(new, after.whole().end()));
        Self { edits: EditSet::new(edits).unwrap_or_default(), origins, before, after: Some(after) }
    }

    /// Both sides, or the one that there is.
    pub fn sources(&self) -> impl Iterator<Item = &Arc<Source>> {
        self.before.iter().chain(&self.after)
    }

    pub fn moves_the_file(&self) -> bool {
        self.before.as_ref().zip(self.after.as_ref()).is_some_and(|(old, new)| old.path != new.path)
    }

    fn is_nothing(&self) -> bool {
        let state = |side: &Option<Arc<Source>>| {
            side.as_ref().map(|source| (source.path.clone(), source.bytes()))
        };
        state(&self.before) == state(&self.after)
    }

    fn report(&self) -> Option<FileReport> {
        let (change, from) = match (&self.before, &self.after) {
            (Some(before), Some(after)) if before.path != after.path => {
                (FileChangeKind::Moved, Some(before.name.clone()))
            }
            (Some(_), Some(_)) => (FileChangeKind::Modified, None),
            (Some(_), None) => (FileChangeKind::Deleted, None),
            (None, _) => (FileChangeKind::Created, None),
        };
        let path = self.after.as_ref().or(self.before.as_ref())?.name.clone();
        Some(FileReport { path, change, from, edits: self.edits.edits().len() })
    }
}

impl HasPaths for Change {
    fn paths(&self) -> [Option<&Path>; 2] {
        [&self.before, &self.after].map(|side| side.as_ref().map(|it| &*it.path))
    }
}

/// Old code for which the caller has given other code.
#[derive(Clone)]
pub(crate) struct Substitution {
    pub range: TextRange,
    /// The parts of it that the caller did not spell out, in order.
    pub operands: Vec<TextRange>,
}

#[derive(Clone, Default)]
pub(crate) struct Plan {
    pub summary: String,
    pub changes: Changes<Change>,
    /// Files that the plan does not change but could break, besides those that the checks find by name.
    pub affected: Vec<PathBuf>,
    /// What the planner could not look up. Each makes the `bindings` check partial.
    pub doubts: Vec<String>,
    /// Where, afterwards, the declarations stand that the report gives new handles for.
    pub declared: Vec<Location>,
    /// By file, in order, with each before those in it.
    pub substitutions: BTreeMap<PathBuf, Vec<Substitution>>,
    pub undoes: Option<String>,
}

impl Plan {
    pub fn new(summary: String, changes: impl IntoIterator<Item = Change>) -> Self {
        Self {
            summary,
            changes: changes.into_iter().filter(|change| !change.is_nothing()).collect(),
            ..Self::default()
        }
    }

    /// Says where some of the new text of `path` came from. `source` gives the old text of a file. A
    /// span whose bytes do not bear it out counts as written.
    pub fn trace(
        &mut self,
        path: &Path,
        mut spans: Vec<Span>,
        source: impl Fn(&Path) -> Option<Arc<Source>>,
    ) {
        let Some(Change { after: Some(after), origins, .. }) = self.changes.by_new_path_mut(path)
        else {
            return;
        };
        for span in &mut spans {
            let Origin::From(relation, from) = &span.origin else { continue };
            let old = source(&from.path);
            let old = old.as_ref().and_then(|it| it.text.get(from.offset.into()..));
            let new = after.text.get(std::ops::Range::<usize>::from(span.range));
            if !old
                .zip(new)
                .is_some_and(|(old, new)| *relation == Relation::Renamed || old.starts_with(new))
            {
                span.origin = Origin::Written;
            }
        }
        *origins = origins.with(spans);
    }

    /// Every changed file, before and after.
    pub fn sources(&self) -> impl Iterator<Item = &Arc<Source>> {
        self.changes.iter().flat_map(Change::sources)
    }

    /// Whether it gives some tokens another name, and does nothing else to any text.
    pub fn is_renaming(&self) -> bool {
        let spans = || self.changes.iter().flat_map(|it| it.origins.spans());
        let only_respells = |change: &Change| {
            let (Some(before), Some(_)) = (&change.before, &change.after) else { return false };
            // A formatter takes out line breaks and last commas.
            let is_layout = |range: TextRange| {
                before.text[range].chars().all(|it| it.is_whitespace() || it == ',')
            };
            change.edits.edits().iter().all(|it| !it.new.is_empty() || is_layout(it.range))
        };
        spans().any(|it| it.relation() == Some(Relation::Renamed))
            && spans().all(|it| {
                matches!(
                    it.origin,
                    Origin::From(Relation::Kept | Relation::Renamed, _) | Origin::Respelled
                )
            })
            && self.changes.iter().all(only_respells)
    }

    /// The pairs of files between which text is moved or copied.
    pub fn relocations(&self) -> BTreeSet<(&Path, &Path)> {
        let mut pairs = BTreeSet::new();
        for (change, after) in self.changes.iter().filter_map(|it| Some((it, it.after.as_ref()?))) {
            for span in change.origins.spans() {
                if let Origin::From(Relation::Moved | Relation::Copied, from) = &span.origin {
                    pairs.insert((&*from.path, &*after.path));
                }
            }
        }
        pairs
    }

    /// Has the report give the handles of the innermost declarations that the edits reach.
    pub fn with_touched_declarations(self) -> Self {
        self.with_declarations_in(|edits| edits.results().to_vec())
    }

    /// The same for other ranges of each file as it is afterwards.
    pub fn with_declarations_in(mut self, ranges: impl Fn(&EditSet) -> Vec<TextRange>) -> Self {
        for change in &self.changes {
            let Some(after) = &change.after else { continue };
            let declarations = after.declarations().unwrap_or_default();
            let ranges = ranges(&change.edits).into_iter().take(MOST_TOUCHED);
            let touched = ranges.flat_map(|range| reached(&declarations, range));
            let locations: BTreeSet<_> =
                touched.map(|it| after.location(it.name_range.start())).collect();
            self.declared.extend(locations.into_iter().take(MOST_TOUCHED));
        }
        self
    }

    /// `view` with this plan carried out.
    pub fn applied_to(&self, view: &View) -> View {
        let mut view = view.clone();
        self.apply_to(&mut view);
        view
    }

    pub(super) fn apply_to(&self, view: &mut View) {
        self.changes
            .iter()
            .flat_map(|it| &it.before)
            .for_each(|before| view.set(before.path.clone(), None));
        self.changes
            .iter()
            .flat_map(|it| &it.after)
            .for_each(|after| view.set(after.path.clone(), Some(after.clone())));
    }

    pub fn change_from(&self, path: &Path) -> Option<&Change> {
        self.changes.by_old_path(path)
    }

    pub fn change_to(&self, path: &Path) -> Option<&Change> {
        self.changes.by_new_path(path)
    }

    /// Where a place is after its file's edits. `Destinations` also follows text that is moved.
    pub fn map(&self, location: &Location) -> Option<Location> {
        let Some(change) = self.change_from(&location.path) else { return Some(location.clone()) };
        Some(change.after.as_ref()?.location(change.edits.map(location.offset)))
    }

    /// Where a file is afterwards, unless it is removed.
    pub fn path_after(&self, path: &Path) -> Option<PathBuf> {
        Some(self.map(&Location { path: path.to_owned(), offset: 0.into() })?.path)
    }

    /// Where a place in `after` was before. New text maps to the start of what it replaced.
    pub fn origin(&self, after: &Arc<Source>, offset: TextSize) -> (Arc<Source>, TextSize) {
        let Some(Change { before: Some(before), edits, .. }) = self.change_to(&after.path) else {
            return (after.clone(), offset);
        };
        let replaced = || {
            let index = edits.results().partition_point(|it| it.end() <= offset);
            edits.results().get(index)?.contains(offset).then(|| edits.edits()[index].range.start())
        };
        (before.clone(), edits.unmap(offset).or_else(replaced).unwrap_or_default())
    }

    pub fn file_reports(&self) -> Vec<FileReport> {
        self.changes.iter().filter_map(Change::report).collect()
    }

    pub fn diff(&self) -> String {
        fn side(source: &Option<Arc<Source>>) -> Option<DiffSide<'_>> {
            source.as_ref().map(|source| DiffSide {
                path: &source.name,
                text: if source.is_utf8() { &source.text } else { "" },
            })
        }
        self.changes
            .iter()
            .map(|change| unified_diff(side(&change.before), side(&change.after)))
            .collect()
    }

    /// Equal for two plans exactly when they read and write the same bytes.
    pub fn digest(&self) -> Digest {
        let sides = self.changes.iter().flat_map(|change| [&change.before, &change.after]);
        let parts = sides.flat_map(|side| {
            side.as_ref()
                .map_or_else(Default::default, |it| [it.name.as_bytes().into(), it.bytes()])
        });
        Digest::of_parts::<Arc<[u8]>>(parts)
    }

    pub fn transaction(&self, root: &Path, author: Option<String>) -> Transaction {
        let state = |side: &Option<Arc<Source>>| {
            side.as_ref().map(|it| FileState {
                path: it.path.strip_prefix(root).unwrap_or(&it.path).to_owned(),
                bytes: it.bytes(),
            })
        };
        let files = self.changes.iter().map(|change| FileChange {
            before: state(&change.before),
            after: state(&change.after),
        });
        Transaction {
            summary: self.summary.clone(),
            author,
            undoes: self.undoes.clone(),
            files: files.collect(),
        }
    }
}

/// The outermost declarations that start or end in `range`, or else the innermost around it.
fn reached(declarations: &[Declaration], range: TextRange) -> Vec<&Declaration> {
    let meets = |it: &&Declaration| {
        it.range.intersect(range).is_some_and(|shared| !shared.is_empty() || range.is_empty())
    };
    let (around, mut inside): (Vec<_>, Vec<_>) = declarations
        .iter()
        .filter(meets)
        .partition(|it| it.range != range && it.range.contains_range(range));
    inside.sort_by_key(|it| (it.range.start(), Reverse(it.range.end())));
    inside.dedup_by(|inner, outer| outer.range.contains_range(inner.range));
    if inside.is_empty() {
        inside.extend(around.into_iter().min_by_key(|it| it.range.len()));
    }
    inside
}
