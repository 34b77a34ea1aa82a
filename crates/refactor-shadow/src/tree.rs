//! The shadow's copy of the tree, for checkers other than cargo.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use refactor_process::Budget;

use crate::Job;
use crate::error::Result;
use crate::folder::Folder;
use crate::mirror::{FolderCache, Mirror};
use crate::paths::PathMap;

/// The real tree with a job's overlay on top, for as long as this lives.
pub struct ShadowTree {
    path_map: PathMap,
    root: PathBuf,
    folder: Folder,
}

impl ShadowTree {
    pub(crate) fn new(folder: Folder, root: &Path) -> Self {
        let path_map = PathMap::new(folder.dir());
        Self { path_map, root: root.to_owned(), folder }
    }

    pub(crate) fn update(&self, cache: &mut FolderCache, job: &Job, budget: &Budget) -> Result<()> {
        Mirror::update(&self.folder, cache, &self.root, job, &[], budget).map(drop)
    }

    pub fn path_of(&self, real: &Path) -> PathBuf {
        self.path_map.copy_of(real)
    }

    /// The real file behind a path that a tool gave.
    pub fn real(&self, path: &Path) -> Option<PathBuf> {
        self.path_map.resolve(path)
    }

    pub fn with_real_paths(&self, text: &str) -> String {
        self.path_map.with_real_paths(text, &self.path_of(&self.root))
    }

    /// Makes a folder of installed packages, which is never copied, readable from the copy. Each
    /// package is linked by itself, so that a cache written beside them stays in the copy, and one
    /// that is part of the root is read from the copy.
    pub fn link_packages(&mut self, real: &Path) -> std::io::Result<()> {
        if real.is_dir() && !self.folder.linked.iter().any(|it| it == real) {
            let _ = fs::remove_dir_all(self.path_of(real));
            self.folder.linked.push(real.to_owned());
            self.link_entries(real, real)?;
        }
        Ok(())
    }

    /// Gives the copy its own text of a file among linked packages, and says whether it is one.
    pub fn replace_linked(&self, real: &Path, text: &str) -> std::io::Result<bool> {
        let is_linked = |it: &&Path| self.folder.linked.iter().any(|own| own == it);
        let Some(installed) = real.ancestors().skip(1).find(is_linked) else { return Ok(false) };
        let below = Vec::from_iter(real.ancestors().take_while(|it| *it != installed));
        // From the top down, so that nothing is ever changed through a link.
        for path in below.into_iter().rev().filter(|it| self.path_of(it).is_symlink()) {
            fs::remove_file(self.path_of(path))?;
            if path != real {
                self.link_entries(path, installed)?;
            }
        }
        fs::write(self.path_of(real), text).and(Ok(true))
    }

    fn link_entries(&self, folder: &Path, installed: &Path) -> std::io::Result<()> {
        fs::create_dir_all(self.path_of(folder))?;
        for entry in fs::read_dir(folder)?.flatten() {
            let (path, name) = (entry.path(), entry.file_name());
            let target = path.canonicalize().unwrap_or_else(|_| path.clone());
            match name.as_encoded_bytes() {
                [b'.', ..] => {}
                [b'@', ..] if folder == installed => self.link_entries(&path, installed)?,
                // As `lib64` leads to `lib`, whose copy may come to differ.
                _ if target != path && target.parent() == Some(folder) && !is_hidden(&target) => {
                    symlink(self.path_of(&target), self.path_of(&path))?
                }
                _ if target.starts_with(&self.root)
                    && self.path_of(&target).is_dir()
                    && !target.starts_with(installed) =>
                {
                    symlink(self.path_of(&target), self.path_of(&path))?
                }
                _ => symlink(target, self.path_of(&path))?,
            }
        }
        Ok(())
    }
}

fn is_hidden(path: &Path) -> bool {
    path.file_name().is_some_and(|it| it.as_encoded_bytes().starts_with(b"."))
}

impl Drop for ShadowTree {
    fn drop(&mut self) {
        for folder in &self.folder.linked {
            let _ = fs::remove_dir_all(self.path_of(folder));
        }
    }
}
