//! Gathering edits and moves of files into a plan.

use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use refactor_text::{Edit, EditSet, TextRange};

use super::files::{Files, View};
use super::plan::{Change, Plan};
use super::source::Source;
use crate::api::{Error, ErrorKind, Result};

struct Drafted {
    source: Arc<Source>,
    edits: Vec<Edit>,
    known: HashSet<(TextRange, String)>,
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
            known: HashSet::new(),
            destination: source.path.clone(),
        };
        self.0.entry(source.path.clone()).or_insert_with(unchanged)
    }

    /// The same edit given twice is made once.
    pub fn edit(&mut self, source: &Arc<Source>, edit: Edit) {
        let file = self.file(source);
        if file.known.insert((edit.range, edit.new.clone())) {
            file.edits.push(edit);
        }
    }

    pub fn edit_all(&mut self, source: &Arc<Source>, edits: impl IntoIterator<Item = Edit>) {
        let file = self.file(source);
        for edit in edits {
            file.known.insert((edit.range, edit.new.clone()));
            file.edits.push(edit);
        }
    }

    pub fn move_file(&mut self, source: &Arc<Source>, to: PathBuf) {
        self.file(source).destination = to;
    }

    pub fn finish(self, files: &Files, view: &View, summary: String) -> Result<Plan> {
        let changes = self.0.into_values().map(|file| file.finish(files, view));
        Ok(Plan::new(summary, changes.collect::<Result<Vec<_>>>()?))
    }
}

impl Drafted {
    fn finish(self, files: &Files, view: &View) -> Result<Change> {
        let Self { source, edits, destination, .. } = self;
        files.confined(&source.path)?;
        if destination != source.path {
            require_free(files, view, &destination)?;
        }
        let edits = EditSet::new(edits).map_err(|overlap| overlapping(&source, overlap.0))?;
        let bytes = match edits.edits() {
            [] if source.is_opaque() => {
                let after = Source::opaque(&files.root, destination, source.bytes());
                return Ok(Change::of_edits(source, after.into(), edits));
            }
            [] => source.bytes().to_vec(),
            _ => source.require_text().map(|()| edits.apply(&source.text).into_bytes())?,
        };
        Ok(Change::of_edits(source, files.source(destination, bytes), edits))
    }
}

pub(crate) fn require_free(files: &Files, view: &View, path: &Path) -> Result<()> {
    files.confined(path)?;
    let is_taken =
        view.overlay().get(path).map_or_else(|| path.symlink_metadata().is_ok(), Option::is_some);
    if is_taken { Err(exists(files, path)) } else { Ok(()) }
}

fn exists(files: &Files, path: &Path) -> Error {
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
