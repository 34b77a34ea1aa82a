//! Resolves paths in the user's tree, compares their content, and replaces single entries.

use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::path::{Component, Path, PathBuf};

use crate::attributes::Attributes;
use crate::error::Context;
use crate::steps::{Folder, Node, Steps};
use crate::store::Stamp;
use crate::{DiskError, DiskErrorKind, sys};

pub(super) struct Tree {
    root: PathBuf,
}

/// A temporary that is written, but not yet durable.
pub(super) struct Staging<'a> {
    file: Option<File>,
    full_path: PathBuf,
    path: &'a Path,
}

impl Staging<'_> {
    pub fn start_flushing(&self) {
        self.file.iter().for_each(sys::start_flushing);
    }

    pub fn finish(self) -> Result<(), DiskError> {
        let synced = self.file.map_or(Ok(()), |file| sys::sync_file(&file, &self.full_path));
        synced.context("write", self.path)
    }
}

impl Tree {
    pub fn open(root: &Path) -> Result<Self, DiskError> {
        Ok(Self { root: fs::canonicalize(root).context("open", root)? })
    }

    /// The git commit that is checked out.
    pub fn head(&self) -> Option<Vec<u8>> {
        refactor_process::work_tree::head(&self.root)
    }

    pub fn at(&self, path: &Path) -> PathBuf {
        self.root.join(path)
    }

    /// The entry that `path` names, with the symlinks among its folders resolved. It need not exist.
    pub fn entry(&self, path: &Path) -> Result<PathBuf, DiskError> {
        let mut resolved = self.root.clone();
        let mut parts = path.components().peekable();
        while let Some(part) = parts.next() {
            resolved.push(part);
            let is_name = matches!(part, Component::Normal(_));
            if is_name && parts.peek().is_none() {
                break;
            }
            match sys::lstat(&resolved).context("reach", path)? {
                Some(found) if is_name && found.is_dir() => {}
                Some(_) => resolved = fs::canonicalize(&resolved).context("reach", path)?,
                None if is_name => {}
                None => return Err(DiskError::io("reach", path, "a folder on the way is missing")),
            }
        }
        self.confine(&resolved, path)
    }

    /// The file that `path` leads to, through every symlink.
    pub fn file(&self, path: &Path) -> Result<Option<PathBuf>, DiskError> {
        let real = sys::if_present(fs::canonicalize(self.at(path))).context("reach", path)?;
        real.map(|real| self.confine(&real, path)).transpose()
    }

    fn confine(&self, real: &Path, named: &Path) -> Result<PathBuf, DiskError> {
        real.strip_prefix(&self.root).map(Path::to_owned).map_err(|_| {
            let predicate = format!("leads outside the root, to {}", real.display());
            DiskError::about(DiskErrorKind::OutsideRoot, named, predicate)
        })
    }

    /// Whether the folders on `path` are still free of symlinks, as they were when it was resolved.
    pub fn is_direct(&self, path: &Path) -> Result<bool, DiskError> {
        for folder in path.ancestors().skip(1) {
            let found = sys::lookup(&self.at(folder)).context("reach", path)?;
            if found.is_some_and(|found| found.is_symlink()) {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// Whether `path` itself is `node`, attributes aside.
    pub fn holds(&self, path: &Path, node: Option<&Node>) -> Result<bool, DiskError> {
        if !self.is_direct(path)? {
            return Ok(false);
        }
        let full_path = self.at(path);
        let same = match (sys::lookup(&full_path).context("read", path)?, node) {
            (None, None) => Ok(true),
            (Some(found), Some(Node::File { bytes, .. })) if found.is_file() => {
                sys::holds(&full_path, bytes)
            }
            (Some(found), Some(Node::Link(target))) if found.is_symlink() => {
                fs::read_link(&full_path).map(|found| found == *target)
            }
            _ => Ok(false),
        };
        same.context("read", path)
    }

    pub fn stamp(&self, path: &Path) -> Result<Option<Stamp>, DiskError> {
        Ok(sys::lookup(&self.at(path)).context("read", path)?.as_ref().map(Stamp::of))
    }

    /// Writes `node` durably at `temporary`, ready to become `path`.
    pub fn stage(
        &self,
        node: &Node,
        temporary: &Path,
        path: &Path,
        warnings: &mut Vec<String>,
    ) -> Result<(), DiskError> {
        self.begin_staging(node, temporary, path, warnings)?.finish()
    }

    /// `stage` without the sync, so that several files can be synced together.
    pub fn begin_staging<'a>(
        &self,
        node: &Node,
        temporary: &Path,
        path: &'a Path,
        warnings: &mut Vec<String>,
    ) -> Result<Staging<'a>, DiskError> {
        let full_path = self.at(temporary);
        let mut write = || match node {
            Node::Link(target) => sys::symlink(target, &full_path).map(|()| None),
            Node::File { bytes, attributes } => {
                // A private file's bytes must not be readable by others, even briefly.
                let mode = if attributes.is_some() { 0o600 } else { 0o666 };
                let file = sys::create(&full_path, mode, bytes)?;
                if let Some(attributes) = attributes {
                    attributes.apply_to(&file, path, warnings)?;
                }
                Ok(Some(file))
            }
        };
        Ok(Staging { file: write().context("write", path)?, full_path, path })
    }

    /// Turns `path` from `from` into `to`, which is staged at `temporary`.
    pub fn replace(
        &self,
        path: &Path,
        from: Option<&Node>,
        to: Option<&Node>,
        temporary: &Path,
    ) -> Result<(), DiskError> {
        let (full_path, staged) = (self.at(path), self.at(temporary));
        match (from, to) {
            (_, None) => sys::remove_file(&full_path).context("remove", path),
            (Some(_), Some(_)) => sys::rename(&staged, &full_path).context("write", path),
            (None, Some(_)) => match sys::rename_new(&staged, &full_path) {
                Err(error) if error.kind() == ErrorKind::AlreadyExists => {
                    Err(DiskError::exists(path))
                }
                renamed => renamed.context("write", path),
            },
        }
    }

    /// Makes `folder` if it is missing, and gives it its attributes.
    pub fn make(&self, folder: &Folder, warnings: &mut Vec<String>) -> Result<(), DiskError> {
        let full_path = self.at(&folder.path);
        let mut make = || -> io::Result<()> {
            if !sys::lstat(&full_path)?.is_some_and(|found| found.is_dir()) {
                sys::make_folder(&full_path, 0o777)?;
            }
            match &folder.attributes {
                Some(wanted) if Attributes::read(&full_path)? != *wanted => {
                    wanted.apply_to(&File::open(&full_path)?, &folder.path, warnings)
                }
                _ => Ok(()),
            }
        };
        make().context("create the folder", &folder.path)
    }

    pub fn remove_if_empty(&self, folder: &Folder) -> Result<(), DiskError> {
        sys::remove_folder(&self.at(&folder.path)).context("remove the folder", &folder.path)
    }

    pub fn sync(&self, steps: &Steps) -> Result<(), DiskError> {
        let mut places = steps.parents().into_iter().map(|parent| self.at(parent));
        places.try_for_each(|full_path| sys::sync_folder(&full_path).context("sync", &full_path))
    }
}
