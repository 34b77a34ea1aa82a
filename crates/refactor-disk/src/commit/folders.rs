//! Which folders a change needs, and which it leaves empty.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use super::Tree;
use crate::attributes::Attributes;
use crate::error::Context;
use crate::steps::{Folder, Step, Steps};
use crate::{DiskError, sys};

/// The missing folders. One that `undone` removed gets its attributes back.
pub(super) fn to_make(
    tree: &Tree,
    files: &[Step],
    undone: Option<&Steps>,
) -> Result<Vec<Folder>, DiskError> {
    let filled = paths_where(files, |step| step.new.is_some());
    let mut made = Vec::new();
    for path in folders_of(&filled) {
        match sys::lstat(&tree.at(path)).context("reach", path)? {
            Some(found) if found.is_dir() => {}
            None if !filled.contains(path) => {
                let mut removed = undone.iter().flat_map(|steps| &steps.emptied);
                let former = removed.find(|folder| folder.path == path).cloned();
                made.push(former.unwrap_or(Folder { path: path.to_owned(), attributes: None }));
            }
            _ => return Err(DiskError::exists(path)),
        }
    }
    Ok(made)
}

/// The folders above `removed_paths` that will hold nothing. An undo removes only those that `undone`
/// made, so that a folder that was empty before is empty again.
pub(super) fn emptied(
    tree: &Tree,
    files: &[Step],
    removed_paths: &BTreeSet<&Path>,
    undone: Option<&Steps>,
) -> Result<Vec<Folder>, DiskError> {
    let removed = paths_where(files, |step| step.new.is_none());
    let needed = folders_of(&paths_where(files, |step| step.new.is_some()));
    let candidates = folders_of(&removed.intersection(removed_paths).copied().collect());
    let mut gone: BTreeSet<PathBuf> = removed.into_iter().map(Path::to_owned).collect();
    let mut emptied = Vec::new();
    for &path in candidates.iter().rev().filter(|path| !needed.contains(*path)) {
        if undone.is_some_and(|steps| steps.made.iter().all(|made| made.path != path)) {
            continue;
        }
        let full_path = tree.at(path);
        let Ok(mut entries) = fs::read_dir(&full_path) else { continue };
        if entries
            .all(|entry| entry.is_ok_and(|entry| gone.contains(&path.join(entry.file_name()))))
        {
            let attributes = Some(Attributes::read(&full_path).context("read", path)?);
            emptied.push(Folder { path: path.to_owned(), attributes });
            gone.insert(path.to_owned());
        }
    }
    emptied.reverse();
    Ok(emptied)
}

fn paths_where(files: &[Step], wanted: impl Fn(&Step) -> bool) -> BTreeSet<&Path> {
    files.iter().filter(|step| wanted(step)).map(|step| step.path.as_path()).collect()
}

/// Every folder above `paths`, but not the root.
fn folders_of<'a>(paths: &BTreeSet<&'a Path>) -> BTreeSet<&'a Path> {
    let above = paths.iter().flat_map(|path| path.ancestors().skip(1));
    above.filter(|folder| !folder.as_os_str().is_empty()).collect()
}
