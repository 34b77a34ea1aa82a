//! Walks parts of the tree and compares their files with what is known.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::fs::{self, Metadata};
use std::io::{self, ErrorKind};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use refactor_process::Budget;
use rustix::io::Errno;

use super::{ChangeKind, FileInfo, Tracker, Watcher, prune};
use crate::error::{Context, DiskError};
use crate::sys;

pub(super) struct Scan<'a> {
    root: &'a Path,
    known: &'a BTreeMap<PathBuf, FileInfo>,
    known_unfollowed: &'a BTreeMap<PathBuf, PathBuf>,
    watcher: Option<&'a mut Box<dyn Watcher>>,
    budget: &'a Budget,
    /// How many entries were met behind each link that leaves the root.
    entries_behind_link: HashMap<PathBuf, usize>,
    began: SystemTime,
    unlisted: Vec<Folder>,
    /// The paths that were scanned, each with all that is under it.
    pub covered: BTreeSet<PathBuf>,
    pub files: BTreeMap<PathBuf, (FileInfo, Option<ChangeKind>)>,
    pub unwatchable: BTreeSet<PathBuf>,
    pub unfollowed: BTreeMap<PathBuf, PathBuf>,
    pub closed: BTreeSet<PathBuf>,
}

struct Folder {
    path: PathBuf,
    real: PathBuf,
    /// The real folders in which a symlink was followed on the way here.
    link_parents: Vec<PathBuf>,
    /// The link through which this path leaves the root, and its target.
    outside_link: Option<(PathBuf, PathBuf)>,
}

impl Folder {
    fn is_behind_link(&self) -> bool {
        !self.link_parents.is_empty()
    }
}

impl<'a> Scan<'a> {
    /// `root` is canonical.
    pub fn new(
        root: &'a Path,
        known: &'a BTreeMap<PathBuf, FileInfo>,
        known_unfollowed: &'a BTreeMap<PathBuf, PathBuf>,
        watcher: Option<&'a mut Box<dyn Watcher>>,
        budget: &'a Budget,
    ) -> Self {
        let (entries_behind_link, unlisted, covered, files, unwatchable, unfollowed, closed) =
            Default::default();
        let began = SystemTime::now();
        Self {
            root,
            known,
            known_unfollowed,
            watcher,
            budget,
            entries_behind_link,
            began,
            unlisted,
            covered,
            files,
            unwatchable,
            unfollowed,
            closed,
        }
    }

    /// No folder above a scope is a symlink.
    pub fn cover(&mut self, scopes: BTreeSet<PathBuf>) -> Result<(), DiskError> {
        for scope in scopes {
            let path = scope.parent().unwrap_or(&scope).to_owned();
            let parent = Folder {
                real: self.root.join(&path),
                path,
                link_parents: Vec::new(),
                outside_link: None,
            };
            match scope.file_name() {
                Some(name) => self
                    .visit(&parent, name, || fs::symlink_metadata(parent.real.join(name)))
                    .context("scan", &scope)?,
                None => self.unlisted.push(parent),
            }
            while let Some(folder) = self.unlisted.pop() {
                self.budget.check()?;
                self.list(&folder).context("scan", &folder.real)?;
            }
            self.covered.insert(scope);
        }
        Ok(())
    }

    fn list(&mut self, folder: &Folder) -> io::Result<()> {
        let mut watcher = self.watcher.as_mut().filter(|_| !folder.is_behind_link());
        if let Some(watcher) = &mut watcher {
            watcher.watch(self.root, &folder.path);
        }
        let most =
            if folder.outside_link.is_some() { Tracker::MOST_BEHIND_LINK + 1 } else { usize::MAX };
        let listing = sys::fault_point("list", &folder.real)
            .and_then(|()| fs::read_dir(&folder.real)?.take(most).collect::<io::Result<Vec<_>>>());
        let entries = if_open(&mut self.closed, folder, listing)?.unwrap_or_default();
        let is_root = folder.path.as_os_str().is_empty();
        if !is_root && entries.iter().any(|entry| prune::is_marker(&entry.file_name())) {
            if let Some(watcher) = watcher {
                watcher.mute(&folder.path);
            }
            return Ok(());
        }
        if let Some((link, target)) = &folder.outside_link {
            let met = self.entries_behind_link.entry(link.clone()).or_default();
            *met += entries.len();
            if *met > Tracker::MOST_BEHIND_LINK {
                self.give_up_on(link, target);
                return Ok(());
            }
        }
        entries
            .iter()
            .try_for_each(|entry| self.visit(folder, &entry.file_name(), || entry.metadata()))
    }

    /// Stops tracking everything behind `link`, since a subset would differ from scan to scan.
    fn give_up_on(&mut self, link: &Path, target: &Path) {
        self.unlisted.retain(|folder| !folder.path.starts_with(link));
        self.files.retain(|path, _| !path.starts_with(link));
        self.unfollowed.insert(link.to_owned(), target.to_owned());
    }

    fn visit(
        &mut self,
        parent: &Folder,
        name: &std::ffi::OsStr,
        lstat: impl FnOnce() -> io::Result<Metadata>,
    ) -> io::Result<()> {
        if prune::excludes_name(name) {
            return Ok(());
        }
        let Some(mut metadata) = if_open(&mut self.closed, parent, lstat())? else { return Ok(()) };
        let (path, full_path) = (parent.path.join(name), parent.real.join(name));
        let is_link = metadata.is_symlink();
        if !parent.is_behind_link() && (is_link || metadata.is_file() && metadata.nlink() > 1) {
            self.unwatchable.insert(path.clone());
        }
        let mut real = full_path.clone();
        if is_link {
            let follow =
                fs::canonicalize(&full_path).and_then(|real| Ok((fs::metadata(&real)?, real)));
            let Some(target) = if_visible(follow)? else { return Ok(()) };
            (metadata, real) = target;
        }
        if metadata.is_file() {
            let real = (is_link || parent.is_behind_link()).then_some(real);
            let known = self.known.get(&path);
            self.files
                .insert(path, FileInfo::observe(&full_path, &metadata, real, known, self.began));
        } else if metadata.is_dir() && !prune::excludes_folder(&full_path) {
            let mut link_parents = parent.link_parents.clone();
            link_parents.extend(is_link.then(|| parent.real.clone()));
            let loops = link_parents.iter().any(|earlier| earlier.starts_with(&real));
            let leaves = || (!real.starts_with(self.root)).then(|| (path.clone(), real.clone()));
            let outside_link = parent.outside_link.clone().or_else(leaves);
            if self.known_unfollowed.get(&path) == Some(&real) {
                self.unfollowed.insert(path, real);
            } else if !loops {
                self.unlisted.push(Folder { path, real, link_parents, outside_link });
            }
        }
        Ok(())
    }
}

/// `None` for an entry that is gone or out of reach. A failure of ours, such as having no
/// descriptor left, stays an error: it must not read as a deletion.
fn if_visible<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    let is_ours = |error: &io::Error| {
        matches!(error.kind(), ErrorKind::OutOfMemory | ErrorKind::Interrupted)
            || matches!(Errno::from_io_error(error), Some(Errno::MFILE | Errno::NFILE | Errno::IO))
    };
    match result {
        Err(error) if is_ours(&error) => Err(error),
        other => Ok(other.ok()),
    }
}

/// Like `if_visible`, and notes the folder if permission was denied.
fn if_open<T>(
    closed: &mut BTreeSet<PathBuf>,
    folder: &Folder,
    result: io::Result<T>,
) -> io::Result<Option<T>> {
    if result.as_ref().is_err_and(|it| it.kind() == ErrorKind::PermissionDenied) {
        closed.insert(folder.path.clone());
    }
    if_visible(result)
}
