//! The proposed files that are laid over the real tree.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::ops::Bound;
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// The proposed files, by path.
pub struct Overlay<'a>(BTreeMap<PathBuf, Option<&'a [u8]>>);

impl<'a> Overlay<'a> {
    pub fn new(files: &'a [(PathBuf, Option<Arc<[u8]>>)]) -> Self {
        Self(
            files
                .iter()
                .map(|(path, bytes)| {
                    (path_clean::clean(Path::new("/").join(path)), bytes.as_deref())
                })
                .collect(),
        )
    }

    /// `Some(None)` for a deleted file.
    pub fn get(&self, path: &Path) -> Option<Option<&'a [u8]>> {
        self.0.get(path).copied()
    }

    pub fn created(&self) -> impl Iterator<Item = &Path> {
        self.0.iter().filter(|(_, bytes)| bytes.is_some()).map(|(path, _)| path.as_path())
    }

    pub fn deleted(&self) -> impl Iterator<Item = &Path> {
        self.0.iter().filter(|(_, bytes)| bytes.is_none()).map(|(path, _)| path.as_path())
    }

    /// Whether anything is proposed or deleted above, at or under `dir`.
    pub fn touches(&self, dir: &Path) -> bool {
        let mut onward = self.0.range::<Path, _>((Bound::Included(dir), Bound::Unbounded));
        onward.next().is_some_and(|(path, _)| path.starts_with(dir)) || self.replaces(dir)
    }

    /// Whether `dir` or a folder above it is proposed or deleted, as a link may be.
    pub fn replaces(&self, dir: &Path) -> bool {
        dir.ancestors().any(|above| self.0.contains_key(above))
    }

    /// The entries of `dir` that are proposed files or lead to some.
    pub fn names_in<'s>(&'s self, dir: &'s Path) -> impl Iterator<Item = &'s OsStr> {
        self.0
            .range::<Path, _>((Bound::Excluded(dir), Bound::Unbounded))
            .map_while(move |(path, bytes)| Some((path.strip_prefix(dir).ok()?, bytes)))
            .filter_map(|(below, bytes)| bytes.and(below.iter().next()))
    }
}
