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

use crate::api::report::{FileChangeKind, FileReport};
use crate::api::{Error, ErrorKind, Result};
use crate::checks::Promise;
use crate::semantics::Session;
use crate::workspace::{Files, Location, Source, View};

/// How many declarations of one file a text edit's report lists.
const MOST_TOUCHED: usize = 20;

/// What happens to one file. Its path may differ between the two sides.
#[derive(Clone)]
pub(crate) struct Change {
    pub before: Option<Arc<Source>>,
    pub after: Option<Arc<Source>>,
    pub edits: EditSet,
}

impl Change {
    pub fn between(before: Option<Arc<Source>>, after: Option<Arc<Source>>) -> Self {
        let text = |side: &Option<Arc<Source>>| {
            side.as_ref().map_or("".into(), |source| source.text.clone())
        };
        Self { edits: edits_between(&text(&before), &text(&after)), before, after }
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

#[derive(Clone, Default)]
pub(crate) struct Plan {
    pub summary: String,
    pub changes: Vec<Change>,
    /// What the names must mean afterwards.
    pub promises: Vec<Promise>,
    /// Names, besides the promised ones, whose uses the plan had to find.
    pub names: Vec<String>,
    /// The same, outside Rust.
    pub renamed: Vec<crate::languages::generic::Renamed>,
    /// Whether every use of what changes was found, and shown to mean the same afterwards.
    pub only_renames: bool,
    /// Files that the plan does not change but could break.
    pub affected: Vec<PathBuf>,
    /// Whether `affected` is complete. Otherwise the analyzer looks for more by name.
    pub knows_its_users: bool,
    /// Where, afterwards, the declarations stand that the report gives new handles for.
    pub declared: Vec<Location>,
    /// Files that text has moved between, so that an error in it is not taken for a new one.
    pub relocations: Vec<(PathBuf, PathBuf)>,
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
        self.changes
            .iter()
            .flat_map(|it| &it.before)
            .for_each(|before| view.set(before.path.clone(), None));
        self.changes
            .iter()
            .flat_map(|it| &it.after)
            .for_each(|after| view.set(after.path.clone(), Some(after.clone())));
        view
    }

    pub fn change_from(&self, path: &Path) -> Option<&Change> {
        self.changes
            .iter()
            .find(|change| change.before.as_ref().is_some_and(|before| before.path == path))
    }

    pub fn change_to(&self, path: &Path) -> Option<&Change> {
        self.changes
            .iter()
            .find(|change| change.after.as_ref().is_some_and(|after| after.path == path))
    }

    /// Where a place is afterwards.
    pub fn map(&self, location: &Location) -> Option<Location> {
        let Some(change) = self.change_from(&location.path) else { return Some(location.clone()) };
        Some(change.after.as_ref()?.location(change.edits.map(location.offset)))
    }

    /// Where a place in `after` was before. New text maps to the start of what it replaced.
    pub fn origin(&self, after: &Arc<Source>, offset: TextSize) -> (Arc<Source>, TextSize) {
        let Some(Change { before: Some(before), edits, .. }) = self.change_to(&after.path) else {
            return (after.clone(), offset);
        };
        let replaced = || {
            edits
                .results()
                .iter()
                .zip(edits.edits())
                .find(|(result, _)| result.contains(offset))
                .map(|(_, edit)| edit.range.start())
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

struct Drafted {
    source: Arc<Source>,
    edits: Vec<Edit>,
    destination: PathBuf,
}

/// Edits and moves being gathered into a plan.
#[derive(Default)]
pub(crate) struct Draft(BTreeMap<PathBuf, Drafted>);

impl Draft {
    fn file(&mut self, source: &Arc<Source>) -> &mut Drafted {
        let unchanged = || Drafted {
            source: source.clone(),
            edits: Vec::new(),
            destination: source.path.clone(),
        };
        self.0.entry(source.path.clone()).or_insert_with(unchanged)
    }

    /// The same edit given twice is made once.
    pub fn edit(&mut self, source: &Arc<Source>, edit: Edit) {
        let edits = &mut self.file(source).edits;
        if !edits.contains(&edit) {
            edits.push(edit);
        }
    }

    pub fn edit_all(&mut self, source: &Arc<Source>, edits: impl IntoIterator<Item = Edit>) {
        self.file(source).edits.extend(edits);
    }

    pub fn move_file(&mut self, source: &Arc<Source>, to: PathBuf) {
        self.file(source).destination = to;
    }

    pub fn finish(self, session: &Session, view: &View, summary: String) -> Result<Plan> {
        let changes = self.0.into_values().map(|file| file.finish(session, view));
        Ok(Plan::new(summary, changes.collect::<Result<Vec<_>>>()?))
    }
}

impl Drafted {
    fn finish(self, session: &Session, view: &View) -> Result<Change> {
        let Self { source, edits, destination } = self;
        session.confined(&source.path)?;
        if destination != source.path {
            require_free(session, view, &destination)?;
        }
        let edits = EditSet::new(edits).map_err(|overlap| overlapping(&source, overlap.0))?;
        let bytes = match edits.edits() {
            [] => source.bytes().to_vec(),
            _ => source.require_text().map(|()| edits.apply(&source.text).into_bytes())?,
        };
        Ok(Change {
            after: Some(session.files().source(destination, bytes)),
            before: Some(source),
            edits,
        })
    }
}

pub(crate) fn require_free(session: &Session, view: &View, path: &Path) -> Result<()> {
    session.confined(path)?;
    let is_taken =
        view.overlay().get(path).map_or_else(|| path.symlink_metadata().is_ok(), Option::is_some);
    if is_taken { Err(exists(session.files(), path)) } else { Ok(()) }
}

pub(crate) fn exists(files: &Files, path: &Path) -> Error {
    Error::new(
        ErrorKind::Conflict,
        format!("{} already exists", files.name(path)),
        "choose another name, or move that file away first",
    )
}

pub(crate) fn overlapping(source: &Source, range: TextRange) -> Error {
    let message = format!("two parts of the change overlap at {}", source.place(range.start()));
    Error::new(ErrorKind::Conflict, message, "make them one at a time")
        .at([source.site(range.start())])
}
