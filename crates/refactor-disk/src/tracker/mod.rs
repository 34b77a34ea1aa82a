//! Sees every change to a tree's files, whoever made it.

mod folder_watch;
mod git;
mod ignored;
mod info;
#[cfg(target_os = "linux")]
mod inotify;
mod prune;
mod scan;

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::fs;
use std::ops::Bound;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use refactor_process::Budget;

pub use self::folder_watch::{FolderWatch, WatchId};
use self::ignored::IgnoreRules;
pub use self::info::FileInfo;
use self::scan::Scan;
use crate::error::{Context, DiskError};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ChangeKind {
    Created,
    Modified,
    Deleted,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct TreeChange {
    pub path: PathBuf,
    pub kind: ChangeKind,
}

/// Tells where to look, so that a refresh need not look everywhere. The empty path is the root.
trait Watcher: Send + Sync {
    /// The paths touched before this call, and since the last.
    fn touched(&mut self) -> BTreeSet<PathBuf>;
    /// The folders at and under `scopes` are about to be scanned again.
    fn begin_scan(&mut self, scopes: &BTreeSet<PathBuf>);
    /// Called before `folder` is listed, so that no change falls between the two.
    fn watch(&mut self, root: &Path, folder: &Path);
    /// Ignores events in an excluded `folder`, except for the marker file that excludes it.
    fn mute(&mut self, folder: &Path);
    /// Returns whether every folder is watched.
    fn end_scan(&mut self) -> bool;
}

/// The root's canonical path, device and inode.
type RootIdentity = (PathBuf, u64, u64);

/// The files under a root as of the last [`refresh`](Self::refresh). Paths are relative to the root.
pub struct Tracker {
    root: PathBuf,
    /// What the last refresh saw, if it succeeded.
    identity: Option<RootIdentity>,
    files: BTreeMap<PathBuf, FileInfo>,
    /// Symlinks and hard links: they can change with no event in a watched folder.
    unwatchable: BTreeSet<PathBuf>,
    /// Links that lead to too much outside the root, with their targets.
    unfollowed: BTreeMap<PathBuf, PathBuf>,
    /// Folders whose entries may not be looked at.
    closed: BTreeSet<PathBuf>,
    watcher: Option<Box<dyn Watcher>>,
    ignore_rules: IgnoreRules,
}

impl Tracker {
    /// How many entries are tracked behind one link that leaves the root.
    pub const MOST_BEHIND_LINK: usize = 10_000;

    /// A tracker that scans the whole tree on each refresh.
    pub fn new(root: &Path) -> Tracker {
        Tracker {
            root: root.to_owned(),
            identity: None,
            files: BTreeMap::new(),
            unwatchable: BTreeSet::new(),
            unfollowed: BTreeMap::new(),
            closed: BTreeSet::new(),
            watcher: None,
            ignore_rules: IgnoreRules::default(),
        }
    }

    /// A tracker that looks only where the kernel reports a change, as long as that can be trusted.
    pub fn watching(root: &Path) -> Tracker {
        #[cfg(target_os = "linux")]
        let watcher = inotify::Inotify::new().map(|watcher| Box::new(watcher) as _);
        #[cfg(not(target_os = "linux"))]
        let watcher = None;
        Tracker { watcher, ..Tracker::new(root) }
    }

    /// The changes since the last call, sorted by path; at first, every file as created. After an
    /// error, the next call reports them.
    pub fn refresh(&mut self, budget: &Budget) -> Result<Vec<TreeChange>, DiskError> {
        self.ignore_rules = IgnoreRules::default();
        let last_identity = self.identity.take();
        let root = fs::canonicalize(&self.root).context("scan", &self.root)?;
        let found = fs::metadata(&root).context("scan", &root)?;
        let identity = (root.clone(), found.dev(), found.ino());

        let mut scopes = self.watcher.as_mut().map_or_else(everything, |watcher| watcher.touched());
        if last_identity.as_ref() != Some(&identity) {
            scopes = everything();
        }
        let mut scopes = outermost(scopes);
        if let Some(watcher) = &mut self.watcher {
            watcher.begin_scan(&scopes);
        }
        scopes.extend(self.unwatchable.iter().cloned());
        let mut scan =
            Scan::new(&root, &self.files, &self.unfollowed, self.watcher.as_mut(), budget);
        let scanned = scan.cover(outermost(scopes)).and_then(|()| {
            // A new hard link gives no event for the file's older names.
            let other_hard_links = other_hard_links(&scan, &self.files, &self.unwatchable);
            scan.cover(other_hard_links)
        });
        let Scan { covered, files, unwatchable, unfollowed, closed, .. } = scan;
        self.watcher.take_if(|watcher| !watcher.end_scan());
        scanned?;

        self.identity = Some(identity);
        self.unwatchable = unwatchable;
        self.unfollowed = unfollowed;
        self.closed.retain(|folder| !is_within(&covered, folder));
        self.closed.extend(closed);
        Ok(self.merge(&covered, files))
    }

    /// Sorted by path.
    pub fn files(&self) -> impl Iterator<Item = (&Path, &FileInfo)> {
        self.files.iter().map(|(path, info)| (path.as_path(), info))
    }

    pub fn info(&self, path: &Path) -> Option<&FileInfo> {
        self.files.get(path)
    }

    /// The links behind which nothing is tracked, because it would be more than
    /// [`MOST_BEHIND_LINK`](Self::MOST_BEHIND_LINK).
    pub fn unfollowed(&self) -> impl Iterator<Item = &Path> {
        self.unfollowed.keys().map(PathBuf::as_path)
    }

    /// The folders that could not be listed, less those that git ignores.
    pub fn closed(&self) -> impl Iterator<Item = &Path> {
        self.closed.iter().map(PathBuf::as_path).filter(|it| !self.is_ignored(&it.join("")))
    }

    /// The files that a sparse checkout leaves out, and that may hold `word`. `None` if the checkout
    /// may be sparse and git cannot say.
    pub fn not_checked_out(&self, word: &str, budget: &Budget) -> Option<Vec<PathBuf>> {
        match ignored::may_be_sparse(&self.root) {
            true => git::left_out(&self.root, word, budget),
            false => Some(Vec::new()),
        }
    }

    /// Whether git's ignore rules exclude `path` or a folder above it. A folder's path ends in `/`.
    pub fn is_ignored(&self, path: &Path) -> bool {
        let root = self.identity.as_ref().map_or(&self.root, |(root, ..)| root);
        self.ignore_rules.exclude(root, path)
    }

    /// Replaces what is known under `scopes` with `found`.
    fn merge(
        &mut self,
        scopes: &BTreeSet<PathBuf>,
        found: BTreeMap<PathBuf, (FileInfo, Option<ChangeKind>)>,
    ) -> Vec<TreeChange> {
        let mut changes = Vec::new();
        for scope in scopes {
            let onward = self.files.range::<Path, _>((Bound::Included(&**scope), Bound::Unbounded));
            let known = onward.map(|(path, _)| path).take_while(|path| path.starts_with(scope));
            let gone = known.filter(|path| !found.contains_key(*path)).cloned();
            changes.extend(gone.map(|path| TreeChange { path, kind: ChangeKind::Deleted }));
        }
        for deleted in &changes {
            self.files.remove(&deleted.path);
        }
        for (path, (info, kind)) in found {
            changes.extend(kind.map(|kind| TreeChange { path: path.clone(), kind }));
            self.files.insert(path, info);
        }
        changes.sort_by(|a, b| a.path.cmp(&b.path));
        changes
    }
}

fn everything() -> BTreeSet<PathBuf> {
    BTreeSet::from([PathBuf::new()])
}

/// Drops each path that lies under another.
fn outermost(paths: BTreeSet<PathBuf>) -> BTreeSet<PathBuf> {
    let mut paths = Vec::from_iter(paths);
    paths.dedup_by(|later, earlier| later.starts_with(earlier));
    paths.into_iter().collect()
}

fn is_within(scopes: &BTreeSet<PathBuf>, path: &Path) -> bool {
    path.ancestors().any(|ancestor| scopes.contains(ancestor))
}

/// The known files outside `scan` that share an inode with a link that it found for the first time.
fn other_hard_links(
    scan: &Scan,
    known: &BTreeMap<PathBuf, FileInfo>,
    known_links: &BTreeSet<PathBuf>,
) -> BTreeSet<PathBuf> {
    let inode_of_new_link = |path| {
        let inode = scan.files.get(path)?.0.inode();
        let was_known = known_links.contains(path) && known.get(path)?.inode() == inode;
        (!was_known).then_some(inode)
    };
    let inodes: HashSet<_> = scan.unwatchable.iter().filter_map(inode_of_new_link).collect();
    if inodes.is_empty() {
        return BTreeSet::new();
    }
    let sharing = known.iter().filter(|(_, info)| inodes.contains(&info.inode()));
    sharing.map(|(path, _)| path).filter(|path| !is_within(&scan.covered, path)).cloned().collect()
}
