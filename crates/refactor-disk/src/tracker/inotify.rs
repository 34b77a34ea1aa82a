//! The watcher on Linux.
//!
//! The kernel queues an event inside the system call that makes the change, so reading the queue
//! until it is empty is a barrier: it covers every change that has finished. Watcher libraries
//! deliver events from a thread and offer no such barrier, so this uses inotify directly.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::ffi::OsStr;
use std::io;
use std::mem::MaybeUninit;
use std::os::fd::OwnedFd;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use rustix::fs::inotify::{self, CreateFlags, ReadFlags, WatchFlags};
use rustix::io::Errno;

use super::{Watcher, everything, is_within, prune};
use crate::sys;

const EVENTS: WatchFlags = WatchFlags::MODIFY
    .union(WatchFlags::ATTRIB)
    // The only sign of a write through a memory map.
    .union(WatchFlags::CLOSE_WRITE)
    .union(WatchFlags::CREATE)
    .union(WatchFlags::DELETE)
    .union(WatchFlags::MOVE)
    .union(WatchFlags::MOVE_SELF)
    .union(WatchFlags::ONLYDIR)
    .union(WatchFlags::DONT_FOLLOW);

const EVENTS_LOST: ReadFlags = ReadFlags::QUEUE_OVERFLOW.union(ReadFlags::UNMOUNT);

/// Keeps a process that writes continuously from blocking a refresh forever.
const MAX_EVENTS: usize = 100_000;

/// File systems that change only through this kernel, by their `statfs` magic number.
const LOCAL: [u32; 9] = [
    0x0000_ef53, // ext2, ext3, ext4
    0x5846_5342, // XFS
    0x9123_683e, // Btrfs
    0xf2f5_2010, // F2FS
    0x2fc1_2fc1, // ZFS
    0xca45_1a4e, // bcachefs
    0x0102_1994, // tmpfs
    0x8584_58f6, // ramfs
    0x794c_7630, // overlayfs
];

pub(super) struct Queue(OwnedFd);

impl Queue {
    pub fn new() -> Option<Self> {
        inotify::init(CreateFlags::CLOEXEC | CreateFlags::NONBLOCK).ok().map(Self)
    }

    pub fn add(&self, full_path: &Path) -> io::Result<i32> {
        sys::fault_point("watch", full_path)?;
        if !LOCAL.contains(&(rustix::fs::statfs(full_path)?.f_type as u32)) {
            return Err(io::ErrorKind::Unsupported.into());
        }
        Ok(inotify::add_watch(&self.0, full_path, EVENTS)?)
    }

    pub fn remove(&self, watch: i32) {
        // The kernel has already dropped the watch of a deleted folder.
        let _ = inotify::remove_watch(&self.0, watch);
    }

    /// Reads until the queue is empty. False if some event may have been lost.
    pub fn drain(&self, mut note: impl FnMut(&inotify::Event)) -> bool {
        let mut buffer = [MaybeUninit::uninit(); 16 << 10];
        let (mut events, mut is_complete) = (inotify::Reader::new(&self.0, &mut buffer), true);
        for _ in 0..MAX_EVENTS {
            match events.next() {
                Ok(event) if event.events().intersects(EVENTS_LOST) => is_complete = false,
                Ok(event) => note(&event),
                Err(Errno::AGAIN) => return is_complete,
                Err(_) => break,
            }
        }
        false
    }
}

pub(super) struct Inotify {
    queue: Queue,
    folders: HashMap<i32, PathBuf>,
    /// The reverse of `folders`, so that a scan of one file need not look at every folder.
    watches: BTreeMap<PathBuf, BTreeSet<i32>>,
    muted: HashSet<PathBuf>,
    /// Watches to remove after the current scan, unless it finds their folders again.
    stale_watches: HashSet<i32>,
    /// One folder was met under two paths, so events may be credited to the wrong one.
    has_aliased_watch: bool,
    /// Some folder cannot be watched.
    failed: bool,
}

impl Inotify {
    pub fn new() -> Option<Self> {
        let queue = Queue::new()?;
        let (folders, watches, muted, stale_watches, has_aliased_watch, failed) =
            Default::default();
        Some(Self { queue, folders, watches, muted, stale_watches, has_aliased_watch, failed })
    }

    fn note(&self, event: &inotify::Event, touched: &mut BTreeSet<PathBuf>) {
        let Some(folder) = self.folders.get(&event.wd()) else { return };
        let name = event.file_name().map(|name| OsStr::from_bytes(name.to_bytes()));
        let is_root = folder.as_os_str().is_empty();
        match name {
            None => {
                touched.insert(folder.clone());
            }
            Some(name) if prune::is_marker(name) && !is_root => {
                touched.insert(folder.clone());
            }
            Some(_) if self.muted.contains(folder) => {}
            Some(name) => {
                touched.insert(folder.join(name));
                touched.extend((name == prune::MANIFEST).then(|| folder.join(prune::BUILD_FOLDER)));
            }
        }
    }
}

impl Watcher for Inotify {
    fn touched(&mut self) -> BTreeSet<PathBuf> {
        let mut touched = if std::mem::take(&mut self.has_aliased_watch) {
            everything()
        } else {
            BTreeSet::new()
        };
        let is_complete = self.queue.drain(|event| self.note(event, &mut touched));
        if is_complete { touched } else { everything() }
    }

    fn begin_scan(&mut self, scopes: &BTreeSet<PathBuf>) {
        for scope in scopes {
            let onward = self.watches.range::<PathBuf, _>(scope..).map(|(folder, _)| folder);
            let within: Vec<_> = onward.take_while(|it| it.starts_with(scope)).cloned().collect();
            for folder in within {
                for watch in self.watches.remove(&folder).unwrap_or_default() {
                    // It may have been met under another path since.
                    if self.folders.get(&watch) == Some(&folder) {
                        self.folders.remove(&watch);
                        self.stale_watches.insert(watch);
                    }
                }
            }
        }
        if !scopes.is_empty() {
            self.muted.retain(|folder| !is_within(scopes, folder));
        }
    }

    fn watch(&mut self, root: &Path, folder: &Path) {
        if self.failed {
            return;
        }
        let is_root = folder.as_os_str().is_empty();
        match self.queue.add(&root.join(folder)) {
            Ok(watch) => {
                self.stale_watches.remove(&watch);
                self.watches.entry(folder.to_owned()).or_default().insert(watch);
                let other = self.folders.insert(watch, folder.to_owned());
                self.has_aliased_watch |= other.is_some_and(|other| other != folder);
            }
            // The parent's watch tells when such a folder comes within reach.
            Err(error) if !is_root && sys::is_absent(&error) => {}
            Err(error) if !is_root && error.kind() == io::ErrorKind::PermissionDenied => {}
            Err(_) => self.failed = true,
        }
    }

    fn mute(&mut self, folder: &Path) {
        self.muted.insert(folder.to_owned());
    }

    fn end_scan(&mut self) -> bool {
        self.stale_watches.drain().for_each(|watch| self.queue.remove(watch));
        !self.failed
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_system_not_known_to_be_local_is_not_trusted() {
        let mut watcher = Inotify::new().unwrap();
        watcher.watch(Path::new("/proc"), Path::new(""));
        assert!(!watcher.end_scan());
    }

    #[test]
    fn a_folder_met_under_two_paths_forces_a_full_scan() {
        let root = tempfile::tempdir().unwrap();
        let mut watcher = Inotify::new().unwrap();
        watcher.watch(root.path(), Path::new(""));
        assert_eq!(watcher.touched(), BTreeSet::new());
        watcher.watch(root.path(), Path::new("."));
        assert_eq!(watcher.touched(), everything());
    }
}
