//! Everything in a folder, as a value that can be compared and written back.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};

#[derive(Clone, PartialEq, Eq)]
pub enum Entry {
    File { bytes: Vec<u8>, mode: u32 },
    Link(PathBuf),
    EmptyFolder,
}

/// By absolute path. `.git` is left out.
#[derive(Clone, Default, PartialEq, Eq)]
pub struct Tree(pub BTreeMap<PathBuf, Entry>);

impl Tree {
    pub fn read(folder: &Path) -> Self {
        let mut tree = Self::default();
        tree.add_contents(folder);
        tree
    }

    fn add_contents(&mut self, folder: &Path) {
        let paths: Vec<_> =
            fs::read_dir(folder).unwrap().map(|each| each.unwrap().path()).collect();
        if paths.is_empty() {
            self.0.insert(folder.into(), Entry::EmptyFolder);
        }
        for path in paths.into_iter().filter(|path| !path.ends_with(".git")) {
            let found = path.symlink_metadata().unwrap();
            if found.is_dir() {
                self.add_contents(&path);
            } else if found.is_symlink() {
                self.0.insert(path.clone(), Entry::Link(path.read_link().unwrap()));
            } else {
                let (bytes, mode) = (fs::read(&path).unwrap(), found.permissions().mode() & 0o7777);
                self.0.insert(path, Entry::File { bytes, mode });
            }
        }
    }

    /// Makes `folder` equal to this tree, touching only what differs.
    pub fn restore(&self, folder: &Path) {
        let present = Self::read(folder);
        for path in self.differing_paths(&present) {
            // A file that stays keeps its folder, in which a daemon may be running.
            match (self.0.get(path), present.0.get(path)) {
                (Some(_), Some(Entry::File { .. })) => fs::remove_file(path).unwrap(),
                (_, Some(_)) => remove(path),
                (_, None) => {}
            }
        }
        for (path, entry) in self.0.iter().filter(|(path, _)| path.symlink_metadata().is_err()) {
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            match entry {
                Entry::File { bytes, mode } => fs::write(path, bytes)
                    .and_then(|()| fs::set_permissions(path, fs::Permissions::from_mode(*mode))),
                Entry::Link(target) => symlink(target, path),
                Entry::EmptyFolder => fs::create_dir(path),
            }
            .unwrap();
        }
    }

    /// How `actual` differs from this tree; empty if it does not.
    pub fn differences(&self, actual: &Tree) -> String {
        let describe = |path: &PathBuf| {
            let (wanted, found) = (shown(self.0.get(path)), shown(actual.0.get(path)));
            format!("{}\n  expected {wanted:.2000}\n  found    {found:.2000}\n", path.display())
        };
        self.differing_paths(actual).take(10).map(describe).collect()
    }

    fn differing_paths<'a>(&'a self, other: &'a Tree) -> impl Iterator<Item = &'a PathBuf> {
        let paths: BTreeSet<_> = self.0.keys().chain(other.0.keys()).collect();
        paths.into_iter().filter(|path| self.0.get(*path) != other.0.get(*path))
    }
}

/// Removes a file or an empty folder, and the folders that this leaves empty.
pub fn remove(path: &Path) {
    fs::remove_file(path).or_else(|_| fs::remove_dir(path)).unwrap();
    let _ = path.ancestors().skip(1).try_for_each(fs::remove_dir);
}

fn shown(entry: Option<&Entry>) -> String {
    match entry {
        Some(Entry::File { bytes, mode }) => format!("{mode:o} \"{}\"", bytes.escape_ascii()),
        Some(Entry::Link(target)) => format!("a link to {}", target.display()),
        Some(Entry::EmptyFolder) => "an empty folder".into(),
        None => "nothing".into(),
    }
}
