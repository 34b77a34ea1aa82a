//! Caches folder listings between updates in one process. An update then lists only the folders
//! that changed, in the real tree or in the copy.

use std::collections::{HashMap, HashSet};
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use refactor_disk::{FolderWatch, WatchId};

use super::copier::SourceSummary;
use super::index::Index;
use super::listing::Listing;

/// Each takes two of the user's watches, which an editor needs too. The rest are listed every time.
const MAX_FOLDERS: usize = 10_000;

/// The stamps of a real folder and of its copy. They also differ if it is another folder by now.
pub type Stamps = [u64; 2];

/// A folder whose plain files were equal to their copies, and in which nothing has happened since.
pub struct CachedFolder {
    pub stamps: Stamps,
    pub watches: [WatchId; 2],
    pub plain_files: SourceSummary,
    /// The folders in it, real and copied. What happens inside them is for their own watches.
    pub folders: [Listing; 2],
    /// The entries that are checked every time, even with no event: links, manifests, large files.
    pub others: Vec<OsString>,
}

#[derive(Default)]
pub struct FolderCache {
    /// Kept so that it is not read from disk again.
    pub index: Option<Index>,
    watch: FolderWatch,
    watches: HashSet<WatchId>,
    /// Cached folders that this update has not visited yet.
    earlier: HashMap<PathBuf, CachedFolder>,
    met: HashMap<PathBuf, CachedFolder>,
    /// The inodes with several names, as of the last update and of this one.
    linked: [HashSet<u64>; 2],
    has_skipped: bool,
}

impl FolderCache {
    pub fn begin(&mut self) {
        self.earlier.extend(self.met.drain());
        let changed_folders = self.watch.changed_folders();
        self.earlier.retain(|_, cached| {
            changed_folders
                .as_ref()
                .is_some_and(|all| !cached.watches.iter().any(|it| all.contains(it)))
        });
        self.has_skipped = false;
    }

    pub fn take_unchanged(&mut self, dir: &Path, stamps: Stamps) -> Option<CachedFolder> {
        let cached = self.earlier.remove(dir).filter(|cached| cached.stamps == stamps)?;
        self.has_skipped = true;
        Some(cached)
    }

    /// Whether this update has skipped any folder as unchanged.
    pub fn has_skipped(&self) -> bool {
        self.has_skipped
    }

    /// To be called before the two are listed, so that no change falls in between.
    pub fn watch(&mut self, real: &Path, copy: &Path) -> Option<[WatchId; 2]> {
        let mut add = |folder| {
            let has_room = self.watches.len() < 2 * MAX_FOLDERS;
            let watch = has_room.then(|| self.watch.add(folder)).flatten()?;
            self.watches.insert(watch);
            Some(watch)
        };
        Some([add(real)?, add(copy)?])
    }

    pub fn keep(&mut self, dir: PathBuf, cached: CachedFolder) {
        self.met.insert(dir, cached);
    }

    pub fn note_linked(&mut self, inodes: impl Iterator<Item = u64>) {
        self.linked[1].extend(inodes);
    }

    /// False if the update must be done again: a new hard link gives no event at the file's older
    /// name, which may be in a folder that was passed over.
    pub fn end(&mut self) -> bool {
        let [before, now] = std::mem::take(&mut self.linked);
        let holds = !self.has_skipped || now.is_subset(&before);
        self.linked[0] = now;
        self.earlier.clear();
        if !holds {
            self.met.clear();
        }
        let used: HashSet<_> = self.met.values().flat_map(|cached| cached.watches).collect();
        self.watches.extract_if(|it| !used.contains(it)).for_each(|it| self.watch.remove(it));
        holds
    }
}
