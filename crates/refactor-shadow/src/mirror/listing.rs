//! Lists folders, and decides which are too large to copy until a build needs them.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::fs::{self, Metadata};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use crate::folder::entries;
use crate::paths::PathMap;

pub const LARGE_FILE: u64 = 16 << 20;

pub type Listing = BTreeMap<OsString, Stat>;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    File,
    Folder,
    Link,
    Special,
}

#[derive(Debug, Clone, Copy)]
pub struct Stat {
    pub kind: Kind,
    pub len: u64,
    pub executable: bool,
    /// The ctime in seconds. Unlike the mtime, no tool can set it back.
    pub changed_at: i64,
    /// Differs after any change to the file.
    pub stamp: u64,
    /// The inode of a file that has other names too.
    pub linked: Option<u64>,
}

impl Stat {
    pub fn of(path: &Path) -> Option<Self> {
        fs::symlink_metadata(path).ok().map(Self::from)
    }
}

impl From<Metadata> for Stat {
    fn from(found: Metadata) -> Self {
        let kind = match found.file_type() {
            kind if kind.is_file() => Kind::File,
            kind if kind.is_dir() => Kind::Folder,
            kind if kind.is_symlink() => Kind::Link,
            _ => Kind::Special,
        };
        let times = [found.mtime(), found.mtime_nsec(), found.ctime(), found.ctime_nsec()];
        let stamp = hash((found.dev(), found.ino(), found.len(), times));
        Self {
            kind,
            len: found.len(),
            executable: found.mode() & 0o100 != 0,
            changed_at: found.ctime(),
            stamp,
            linked: (kind == Kind::File && found.nlink() > 1).then(|| found.ino()),
        }
    }
}

pub fn hash(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}

fn list(dir: &Path) -> Listing {
    entries(dir)
        .filter_map(|entry| Some((entry.file_name(), entry.metadata().ok()?.into())))
        .collect()
}

/// Only these entries of a folder.
pub fn list_some(dir: &Path, names: &[OsString]) -> Listing {
    names.iter().filter_map(|name| Some((name.clone(), Stat::of(&dir.join(name))?))).collect()
}

/// Each real folder's entries and those of its copy. This is most of an update's time, so it is
/// spread over the cores.
pub fn list_both(dirs: &[&Path], path_map: &PathMap) -> Vec<(Listing, Listing)> {
    let both = |dirs: &[&Path]| {
        dirs.iter().map(|dir| (list(dir), list(&path_map.copy_of(dir)))).collect::<Vec<_>>()
    };
    if dirs.len() < 8 {
        return both(dirs);
    }
    let threads = std::thread::available_parallelism().map_or(1, usize::from).min(8);
    std::thread::scope(|scope| {
        let spawn =
            |chunk| (chunk, std::thread::Builder::new().spawn_scoped(scope, move || both(chunk)));
        let workers: Vec<_> = dirs.chunks(dirs.len().div_ceil(threads)).map(spawn).collect();
        let join = |(chunk, worker): (_, std::io::Result<std::thread::ScopedJoinHandle<_>>)| {
            worker.ok().and_then(|worker| worker.join().ok()).unwrap_or_else(|| both(chunk))
        };
        workers.into_iter().flat_map(join).collect()
    })
}

/// Whether a folder is a build's output or a tool's cache.
pub fn is_cache(dir: &Path) -> bool {
    CACHE_MARKS.iter().any(|mark| dir.join(mark).exists())
}

/// A target folder that existed before cargo first ran has no `CACHEDIR.TAG`.
const CACHE_MARKS: [&str; 4] = ["CACHEDIR.TAG", ".rustc_info.json", ".fingerprint", "pyvenv.cfg"];

/// Whether a folder with these entries is unlikely to hold a build's inputs.
pub fn is_skipped(dir: &Path, entries: &Listing) -> bool {
    let is_work_tree =
        || fs::read_to_string(dir.join(".git")).is_ok_and(|link| link.contains("/worktrees/"));
    CACHE_MARKS.iter().any(|mark| entries.contains_key(OsStr::new(mark)))
        || (entries.contains_key(OsStr::new(".git")) && is_work_tree())
}

/// Like `is_skipped`, by the folder's name alone.
pub fn is_skipped_by_name(dir: &Path) -> bool {
    let Some(name) = dir.file_name().and_then(OsStr::to_str) else { return false };
    let in_git = || dir.iter().any(|part| part == ".git") && dir.with_file_name("HEAD").is_file();
    matches!(name, "node_modules" | ".jj" | ".hg" | ".svn")
        || (matches!(name, "objects" | "lfs" | "hooks" | "worktrees") && in_git())
}

/// Whether there are at most `limit` entries under `path`.
pub fn has_at_most(limit: usize, path: &Path) -> bool {
    let (mut seen, mut pending) = (0, vec![path.to_owned()]);
    while let Some(dir) = pending.pop() {
        for entry in entries(&dir) {
            seen += 1;
            if seen > limit {
                return false;
            }
            if entry.file_type().is_ok_and(|kind| kind.is_dir())
                && !is_skipped_by_name(&entry.path())
            {
                pending.push(entry.path());
            }
        }
    }
    true
}
