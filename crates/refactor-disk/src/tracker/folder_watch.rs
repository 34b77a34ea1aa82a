//! Watches single folders, for a caller that walks the tree itself.

use std::collections::HashSet;
use std::path::Path;

#[cfg(target_os = "linux")]
use super::inotify::Queue;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct WatchId(i32);

/// Tells in which folders an entry has changed. A write through a hard link is seen only in that
/// link's folder.
#[derive(Default)]
pub struct FolderWatch {
    /// Opened on first use: a user may have only a few.
    #[cfg(target_os = "linux")]
    queue: Option<Queue>,
}

#[cfg(target_os = "linux")]
impl FolderWatch {
    /// `None` if the folder cannot be watched, or its file system may not report every change.
    pub fn add(&mut self, folder: &Path) -> Option<WatchId> {
        self.queue = self.queue.take().or_else(Queue::new);
        self.queue.as_ref()?.add(folder).ok().map(WatchId)
    }

    pub fn remove(&mut self, WatchId(watch): WatchId) {
        self.queue.iter().for_each(|queue| queue.remove(watch));
    }

    /// The folders that changed since the last call. `None` if events were lost, so any may have.
    pub fn changed_folders(&mut self) -> Option<HashSet<WatchId>> {
        let mut changed_folders = HashSet::new();
        let is_complete =
            self.queue.as_ref()?.drain(|event| changed_folders.extend([WatchId(event.wd())]));
        is_complete.then_some(changed_folders)
    }
}

#[cfg(not(target_os = "linux"))]
impl FolderWatch {
    pub fn add(&mut self, _: &Path) -> Option<WatchId> {
        None
    }

    pub fn remove(&mut self, _: WatchId) {}

    pub fn changed_folders(&mut self) -> Option<HashSet<WatchId>> {
        None
    }
}
