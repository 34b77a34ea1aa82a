//! The shadow's own folder: its lock, its clock and its lifetime.

use std::ffi::OsString;
use std::fs::{self, DirBuilder, File, TryLockError};
use std::io;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use refactor_process::Budget;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::error::{Result, ShadowError};

const IDLE_LIMIT: Duration = Duration::from_secs(14 * 24 * 3600);
const LOCK: &str = "lock";
/// Holds the root's path. Its mtime is the last use.
const ROOT: &str = "root";

/// The folder, held exclusively.
pub struct Folder {
    dir: PathBuf,
    lock: File,
    /// The shadows of the repository's other work trees.
    pub siblings: Vec<Sibling>,
    /// The folders of installed packages whose copies hold links, by their real paths.
    pub linked: Vec<PathBuf>,
}

pub struct Sibling {
    pub root: PathBuf,
    pub dir: PathBuf,
}

impl Folder {
    pub fn lock(dir: &Path, root: &Path, budget: &Budget) -> Result<Self> {
        let mut announced = false;
        loop {
            if let Some(folder) = Self::claim(dir, root)? {
                return Ok(folder);
            }
            if !std::mem::replace(&mut announced, true) {
                budget.progress(&format!("{} compiler check", Budget::QUEUED));
            }
            budget.sleep(Budget::TICK)?;
        }
    }

    /// `None` if another holds it.
    pub fn claim(dir: &Path, root: &Path) -> Result<Option<Self>> {
        // Private, since it holds copies of files whatever their own permissions.
        DirBuilder::new().recursive(true).mode(0o700).create(dir).map_err(ShadowError::state)?;
        let Some(folder) = Self::try_lock(dir).map_err(ShadowError::state)? else {
            return Ok(None);
        };
        fs::write(folder.path(ROOT), root.as_os_str().as_bytes()).map_err(ShadowError::state)?;
        Ok(Some(folder))
    }

    fn try_lock(dir: &Path) -> io::Result<Option<Self>> {
        let dir = dir.canonicalize()?;
        let lock = File::options().create(true).append(true).open(dir.join(LOCK))?;
        match lock.try_lock() {
            Ok(()) => {}
            Err(TryLockError::WouldBlock) => return Ok(None),
            Err(TryLockError::Error(error)) => return Err(error),
        }
        // Pruning may have unlinked the file between our opening and locking it.
        let (siblings, linked) = Default::default();
        Ok((lock.metadata()?.nlink() > 0).then_some(Self { dir, lock, siblings, linked }))
    }

    pub fn dir(&self) -> &Path {
        &self.dir
    }

    pub fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.dir.join(name)
    }

    /// A saved value. Everything saved is a cache, so a missing or damaged one is only a miss.
    pub fn load<T: DeserializeOwned>(&self, name: &str) -> Option<T> {
        serde_json::from_slice(&fs::read(self.path(name)).ok()?).ok()
    }

    pub fn save(&self, name: &str, value: &impl Serialize) -> Result<()> {
        let bytes = serde_json::to_vec(value).map_err(|error| ShadowError::state(error.into()))?;
        fs::write(self.path(name), bytes).map_err(ShadowError::state)
    }

    /// Waits for the file system's clock to move. Every earlier write is older than the result,
    /// and no later one is. Cargo takes an equal mtime for "unchanged".
    pub fn tick(&self, budget: &Budget) -> Result<SystemTime> {
        let clock = self.path("clock");
        let read = || {
            touch(&clock)
                .and_then(|()| fs::metadata(&clock)?.modified())
                .map_err(ShadowError::state)
        };
        File::create(&clock).map_err(ShadowError::state)?;
        let before = read()?;
        loop {
            match read()? {
                now if now != before => return Ok(now),
                _ => budget.sleep(Duration::from_millis(1))?,
            }
        }
    }
}

impl Drop for Folder {
    fn drop(&mut self) {
        // Closing is not enough while another thread is between fork and exec.
        let _ = self.lock.unlock();
    }
}

/// Sets a file's mtime from the file system's clock, which cargo compares it with.
pub fn touch(path: &Path) -> io::Result<()> {
    let now = rustix::fs::Timespec { tv_sec: 0, tv_nsec: rustix::fs::UTIME_NOW };
    let times = rustix::fs::Timestamps { last_access: now, last_modification: now };
    Ok(rustix::fs::utimensat(rustix::fs::CWD, path, &times, rustix::fs::AtFlags::SYMLINK_NOFOLLOW)?)
}

/// Removes whatever is at `path`, without following a link.
pub fn remove(path: &Path) -> io::Result<()> {
    match fs::symlink_metadata(path) {
        Ok(found) if found.is_dir() => fs::remove_dir_all(path),
        Ok(_) => fs::remove_file(path),
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
        Err(error) => Err(error),
    }
}

/// The entries of a folder; none if it cannot be read.
pub fn entries(dir: &Path) -> impl Iterator<Item = fs::DirEntry> + use<> {
    fs::read_dir(dir).into_iter().flatten().flatten()
}

pub fn size(dir: &Path) -> Option<u64> {
    let (mut total, mut pending) = (0, vec![dir.to_owned()]);
    while let Some(next) = pending.pop() {
        for entry in entries(&next) {
            match entry.metadata() {
                Ok(found) if found.is_dir() => pending.push(entry.path()),
                Ok(found) => total += found.len(),
                Err(_) => {}
            }
        }
    }
    dir.is_dir().then_some(total)
}

pub fn remove_if_abandoned(dir: &Path) -> io::Result<()> {
    remove_if(dir, is_abandoned)
}

pub fn remove_if_unused(dir: &Path) -> io::Result<()> {
    // Both files must be there, or this is no shadow.
    remove_if(dir, |dir| Ok(dir.join(LOCK).is_file() && dir.join(ROOT).is_file()))
}

fn remove_if(dir: &Path, is_due: fn(&Path) -> io::Result<bool>) -> io::Result<()> {
    if !is_due(dir)? {
        return Ok(());
    }
    let Some(folder) = Folder::try_lock(dir)? else { return Ok(()) };
    // A check may have come and gone since the first look.
    if is_due(dir)? {
        // These two go last, so that an interrupted removal is still known for a shadow.
        for entry in
            entries(dir).filter(|entry| entry.file_name() != LOCK && entry.file_name() != ROOT)
        {
            remove(&entry.path())?;
        }
        remove(&folder.path(ROOT))?;
        remove(&folder.path(LOCK))?;
        fs::remove_dir(dir)?;
    }
    Ok(())
}

fn is_abandoned(dir: &Path) -> io::Result<bool> {
    fs::metadata(dir.join(LOCK))?;
    let root = PathBuf::from(OsString::from_vec(fs::read(dir.join(ROOT))?));
    let idle = fs::metadata(dir.join(ROOT))?.modified()?.elapsed().unwrap_or_default();
    Ok(idle > IDLE_LIMIT || !root.try_exists()?)
}

#[cfg(test)]
mod tests {
    use refactor_process::Stopped;

    use super::*;

    fn budget() -> Budget {
        Budget::new(Duration::from_secs(60))
    }

    #[test]
    fn a_held_folder_is_neither_taken_nor_pruned() {
        let scratch = tempfile::tempdir().unwrap();
        let (dir, gone) = (scratch.path().join("shadow"), scratch.path().join("gone"));
        let held = Folder::lock(&dir, &gone, &budget()).unwrap();
        let second = Folder::lock(&dir, &gone, &Budget::new(Duration::ZERO));
        assert_eq!(second.err().and_then(|error| error.stopped()), Some(Stopped::TimedOut));
        remove_if_abandoned(&dir).and(remove_if_unused(&dir)).unwrap();
        assert!(dir.exists());
        drop(held);
        remove_if_abandoned(&dir).unwrap();
        assert!(!dir.exists());
    }

    #[test]
    fn a_living_root_keeps_its_shadow_until_it_is_idle() {
        let scratch = tempfile::tempdir().unwrap();
        let dir = scratch.path().join("shadow");
        drop(Folder::lock(&dir, scratch.path(), &budget()).unwrap());
        remove_if_abandoned(&dir).unwrap();
        assert_eq!(fs::metadata(&dir).unwrap().mode() & 0o777, 0o700);
        File::open(dir.join(ROOT))
            .unwrap()
            .set_modified(SystemTime::now() - IDLE_LIMIT * 2)
            .unwrap();
        remove_if_abandoned(&dir).unwrap();
        assert_eq!(size(&dir), None);
    }

    #[test]
    fn a_folder_that_is_no_shadow_is_left_alone() {
        let scratch = tempfile::tempdir().unwrap();
        fs::write(scratch.path().join(ROOT), "/vanished").unwrap();
        assert!(remove_if_abandoned(scratch.path()).is_err());
        assert_eq!(entries(scratch.path()).count(), 1);
    }

    #[test]
    fn a_tick_separates_writes() {
        let scratch = tempfile::tempdir().unwrap();
        let folder = Folder::lock(scratch.path(), Path::new("/"), &budget()).unwrap();
        let written = |name| {
            folder.save(name, &0).unwrap();
            fs::metadata(folder.path(name)).unwrap().modified().unwrap()
        };
        let (before, tick, after) = (written("a"), folder.tick(&budget()).unwrap(), written("b"));
        assert!(before < tick && tick <= after);
    }
}
