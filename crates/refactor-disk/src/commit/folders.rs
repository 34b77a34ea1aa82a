//! Which folders a change needs, and which it leaves empty.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use super::Tree;
use crate::attributes::Attributes;
use crate::error::Context;
use crate::steps::{Folder, Step, Steps};
use crate::{DiskError, sys};

/// The missing folders. One that `undone` removed gets its attributes back, and one that takes the
/// place of another, by `moves` of all its files, gets that one's.
pub(super) fn to_make(
    tree: &Tree,
    files: &[Step],
    moves: &BTreeMap<PathBuf, Option<PathBuf>>,
    undone: Option<&Steps>,
) -> Result<Vec<Folder>, DiskError> {
    let sources = moved_folders(tree, moves);
    let removed = undone.iter().flat_map(|steps| &steps.emptied);
    let removed: BTreeMap<_, _> = removed.map(|it| (it.path.as_path(), &it.attributes)).collect();
    let filled = paths_where(files, |step| step.new.is_some());
    let mut made = Vec::new();
    for path in folders_of(&filled) {
        match sys::lstat(&tree.at(path)).context("reach", path)? {
            Some(found) if found.is_dir() => {}
            None if !filled.contains(path) => {
                let attributes = match (removed.get(path), sources.get(path)) {
                    (Some(&former), _) => former.clone(),
                    (None, Some(from)) => {
                        Some(Attributes::read(&tree.at(from)).context("read", from)?)
                    }
                    (None, None) => None,
                };
                made.push(Folder { path: path.to_owned(), attributes });
            }
            _ => return Err(DiskError::exists(path)),
        }
    }
    Ok(made)
}

/// The old path of each folder that is moved, by its new one.
fn moved_folders<'a>(
    tree: &Tree,
    moves: &'a BTreeMap<PathBuf, Option<PathBuf>>,
) -> BTreeMap<&'a Path, &'a Path> {
    let mut left: BTreeSet<&Path> = moves.keys().map(PathBuf::as_path).collect();
    for folder in folders_of(&left).into_iter().rev() {
        if holds_only(tree, folder, |entry| left.contains(entry)) {
            left.insert(folder);
        }
    }
    let mut sources = BTreeMap::new();
    for (from, to) in moves.iter().filter_map(|(from, to)| Some((from, to.as_ref()?))) {
        let pairs = from.ancestors().zip(to.ancestors());
        let parents = pairs
            .take_while(|(from, to)| from.file_name() == to.file_name())
            .filter_map(|(from, to)| to.parent().zip(from.parent()));
        sources.extend(parents.filter(|(_, from)| left.contains(from)));
    }
    sources
}

fn holds_only(tree: &Tree, folder: &Path, is_gone: impl Fn(&Path) -> bool) -> bool {
    fs::read_dir(tree.at(folder)).is_ok_and(|mut entries| {
        entries.all(|entry| entry.is_ok_and(|entry| is_gone(&folder.join(entry.file_name()))))
    })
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
    let made = undone.map(|steps| steps.made.iter().map(|it| &*it.path).collect::<BTreeSet<_>>());
    for &path in candidates.iter().rev().filter(|path| !needed.contains(*path)) {
        if made.as_ref().is_some_and(|made| !made.contains(path)) {
            continue;
        }
        if holds_only(tree, path, |entry| gone.contains(entry)) {
            let attributes = Some(Attributes::read(&tree.at(path)).context("read", path)?);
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
