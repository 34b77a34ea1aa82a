//! Files rewritten for the server's eyes only, and where each entry's token has gone in them.

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use refactor_syntax::rust::{Place, Role};
use refactor_text::{Edit, EditSet, TextSize, size_of};

use super::entries::{Entry, Setting};
use crate::workspace::{Files, Location, Source, View};

/// A token that stands for an entry.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Mark {
    pub offset: TextSize,
    pub entry: usize,
    /// False for a copy that is there only to be pointed at.
    pub is_asked: bool,
}

/// An edit whose new text may hold marks.
pub(crate) struct Splice {
    edit: Edit,
    marks: Vec<Mark>,
}

impl From<Edit> for Splice {
    fn from(edit: Edit) -> Self {
        Self { edit, marks: Vec::new() }
    }
}

impl Splice {
    pub fn at(offset: TextSize) -> Self {
        Edit::insert(offset, "").into()
    }

    pub fn text(mut self, text: &str) -> Self {
        self.edit.new.push_str(text);
        self
    }

    pub fn marked(self, text: &str, entry: usize) -> Self {
        self.with_marks(text, [Mark { offset: 0.into(), entry, is_asked: true }])
    }

    pub(super) fn with_marks(mut self, text: &str, marks: impl IntoIterator<Item = Mark>) -> Self {
        let base = size_of(self.edit.new.len());
        self.marks
            .extend(marks.into_iter().map(|mark| Mark { offset: base + mark.offset, ..mark }));
        self.text(text)
    }
}

/// `text` with the splices made, and its marks. Of two splices that overlap, the first is made.
pub(super) fn weave(
    text: &str,
    marks: &[Mark],
    mut splices: Vec<Splice>,
) -> (String, Vec<Mark>, EditSet) {
    splices.sort_by_key(|splice| (splice.edit.range.start(), splice.edit.range.end()));
    splices.dedup_by(|later, earlier| later.edit.range.start() < earlier.edit.range.end());
    let edits = EditSet::new(splices.iter().map(|splice| splice.edit.clone())).unwrap_or_default();
    let kept = marks.iter().filter_map(|mark| {
        let offset = edits.map(mark.offset);
        (edits.unmap(offset) == Some(mark.offset)).then_some(Mark { offset, ..*mark })
    });
    let added = splices.iter().zip(edits.results()).flat_map(|(splice, result)| {
        splice.marks.iter().map(|mark| Mark { offset: result.start() + mark.offset, ..*mark })
    });
    let marks = kept.chain(added).collect();
    (edits.apply(text), marks, edits)
}

pub(crate) type Splices = BTreeMap<PathBuf, Vec<Splice>>;

#[derive(Clone)]
pub(crate) struct Overlay {
    pub view: View,
    marks: BTreeMap<PathBuf, Vec<Mark>>,
    /// The edits that led here from the real view, in order.
    history: Vec<Arc<HashMap<PathBuf, EditSet>>>,
}

impl Overlay {
    /// The view as it is, with a mark on each entry that the server could see there.
    pub fn plain(view: &View, entries: &[Entry]) -> Self {
        let mut marks = BTreeMap::<_, Vec<_>>::new();
        for (id, entry) in entries
            .iter()
            .enumerate()
            .filter(|(_, it)| !it.is_prose() && it.source.path == it.owner)
        {
            let is_asked = match entry.setting {
                Setting::Example(_) => continue,
                // The server resolves a link as a whole, and a macro's body not at all.
                Setting::Link { .. } => entry.occurrence.role != Role::Prefix,
                // All that a derive makes of a string has the string's place, so any of it may answer.
                _ if entry.occurrence.in_string && entry.occurrence.place == Place::Attribute => {
                    false
                }
                Setting::File | Setting::Stray(_) => !entry.in_macro_body(),
            };
            marks.entry(entry.source.path.clone()).or_default().push(Mark {
                offset: entry.range.start(),
                entry: id,
                is_asked,
            });
        }
        Self { view: view.clone(), marks, history: Vec::new() }
    }

    pub fn spliced(&self, files: &Files, splices: Splices) -> Self {
        let (mut next, mut step) = (self.clone(), HashMap::new());
        for (path, splices) in splices.into_iter().filter(|(_, splices)| !splices.is_empty()) {
            let Some(source) = self.source(files, &path) else { continue };
            let (text, marks, edits) =
                weave(&source.text, self.marks.get(&path).map_or(&[], Vec::as_slice), splices);
            next.view.set(path.clone(), Some(files.source(path.clone(), text)));
            next.marks.insert(path.clone(), marks);
            step.insert(path, edits);
        }
        next.history.push(Arc::new(step));
        next
    }

    pub fn is_plain(&self) -> bool {
        self.history.is_empty()
    }

    pub fn source(&self, files: &Files, path: &Path) -> Option<Arc<Source>> {
        files.get(&self.view, path).ok().flatten()
    }

    pub fn marks(&self) -> impl Iterator<Item = (&PathBuf, Mark)> {
        self.marks.iter().flat_map(|(path, marks)| marks.iter().map(move |mark| (path, *mark)))
    }

    pub fn entry_at(&self, location: &Location) -> Option<usize> {
        self.marks
            .get(&location.path)?
            .iter()
            .find(|mark| mark.offset == location.offset)
            .map(|mark| mark.entry)
    }

    /// Where a place is in the real view, unless it is in text that was spliced in.
    pub fn origin(&self, location: &Location) -> Option<Location> {
        let back = |offset, step: &Arc<HashMap<PathBuf, EditSet>>| {
            step.get(&location.path).map_or(Some(offset), |edits| edits.unmap(offset))
        };
        Some(Location {
            path: location.path.clone(),
            offset: self.history.iter().rev().try_fold(location.offset, back)?,
        })
    }
}
