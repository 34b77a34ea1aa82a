//! A transaction as the file system sees it: what each real path holds before and after.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::attributes::Attributes;

const TEMPORARY_PREFIX: &str = ".refactor-";
const TEMPORARY_SUFFIX: &str = ".tmp";

#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) enum Node {
    /// Without attributes, the file gets those of any new file.
    File {
        bytes: Arc<[u8]>,
        attributes: Option<Attributes>,
    },
    Link(PathBuf),
}

/// One atomic replacement. No folder on `path` is a symlink, and no two steps share a path.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct Step {
    pub path: PathBuf,
    pub old: Option<Node>,
    pub new: Option<Node>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct Folder {
    pub path: PathBuf,
    pub attributes: Option<Attributes>,
}

/// Both lists of folders give parents before their children.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct Steps {
    pub made: Vec<Folder>,
    pub files: Vec<Step>,
    pub emptied: Vec<Folder>,
}

impl Step {
    /// Where step `index` of change `id` stages its file. Recovery derives the same name.
    pub fn temporary(&self, id: &str, index: usize) -> PathBuf {
        self.path.with_file_name(format!("{TEMPORARY_PREFIX}{id}-{index}{TEMPORARY_SUFFIX}"))
    }
}

impl Steps {
    /// The only step, if the whole change is one atomic operation.
    pub fn single(&self) -> Option<&Step> {
        match &self.files[..] {
            [step] if self.made.is_empty() && self.emptied.is_empty() => Some(step),
            _ => None,
        }
    }

    /// The folders whose entries change.
    pub fn parents(&self) -> BTreeSet<&Path> {
        let folders = self.made.iter().chain(&self.emptied).map(|folder| &folder.path);
        let paths = self.files.iter().map(|step| &step.path).chain(folders);
        paths.filter_map(|path| path.parent()).collect()
    }
}

pub(crate) fn is_temporary(name: &OsStr) -> bool {
    let name = name.as_encoded_bytes();
    name.starts_with(TEMPORARY_PREFIX.as_bytes()) && name.ends_with(TEMPORARY_SUFFIX.as_bytes())
}
