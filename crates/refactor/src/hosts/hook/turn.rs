//! What an agent has changed in one work tree since its turn began.
//!
//! Git says which files differ from `HEAD` and has the text of the others, so only those that differ
//! are copied. The record is on disk, since each hook is a process of its own.

use std::collections::BTreeMap;
use std::fs::{self, DirBuilder, File, TryLockError};
use std::io;
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::time::Duration;

use refactor_engine::is_reviewed;
use refactor_process::{Budget, work_tree};
use refactor_text::Digest;
use serde::{Deserialize, Serialize};

const RECORD: &str = "turn.json";
const MOST_UNCOMMITTED: usize = 5000;
const MOST_BYTES: u64 = 2 << 20;
/// How long the record of a turn that never ended is kept.
const KEPT: Duration = Duration::from_secs(7 * 24 * 3600);

/// Where a file's text of some time can be had.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum Version {
    Absent,
    /// As in this commit, which may not have it.
    Committed(String),
    /// The name of a copy beside the record.
    Copied(String),
    /// Too large, unreadable, or no regular file.
    Unknown,
}

/// By path from the top of the work tree.
pub type Versions = BTreeMap<PathBuf, Version>;

#[derive(Default, Serialize, Deserialize)]
pub struct Record {
    pub top: PathBuf,
    /// `None` until the tree has been looked at.
    head: Option<String>,
    /// The files that differed from `head` at the last look, with their inode, size and change time.
    uncommitted: BTreeMap<PathBuf, (Option<[i64; 4]>, Version)>,
    /// Each changed file as it was when the turn began.
    pub at_start: Versions,
    /// The same as of the last report.
    pub at_last_report: Versions,
}

pub struct Turn<'a> {
    folder: PathBuf,
    pub record: Record,
    budget: &'a Budget,
    /// Hosts run hooks in parallel.
    _lock: File,
}

/// Holds one folder for each work tree in which the session's current turn has used a tool.
pub fn session_folder(home: &Path, session: &str) -> PathBuf {
    home.join("hooks").join(Digest::of(session).short())
}

pub fn tree_folder(session_folder: &Path, top: &Path) -> PathBuf {
    session_folder.join(Digest::of(top.as_os_str().as_encoded_bytes()).short())
}

pub fn has_begun(folder: &Path) -> bool {
    folder.join(RECORD).exists()
}

pub fn forget_abandoned(home: &Path) {
    for entry in home.join("hooks").read_dir().into_iter().flatten().flatten() {
        let modified = entry.metadata().and_then(|it| it.modified());
        if modified.is_ok_and(|it| it.elapsed().is_ok_and(|age| age > KEPT)) {
            let _ = fs::remove_dir_all(entry.path());
        }
    }
}

impl<'a> Turn<'a> {
    pub fn open(folder: PathBuf, budget: &'a Budget) -> io::Result<Self> {
        DirBuilder::new().recursive(true).mode(0o700).create(&folder)?;
        let lock = File::open(&folder)?;
        while let Err(TryLockError::WouldBlock) = lock.try_lock() {
            budget.sleep(Duration::from_millis(5)).map_err(io::Error::other)?;
        }
        let stored = fs::read(folder.join(RECORD)).unwrap_or_default();
        let record = serde_json::from_slice(&stored).unwrap_or_default();
        Ok(Self { folder, record, budget, _lock: lock })
    }

    pub fn save(&self) -> io::Result<()> {
        fs::write(self.folder.join(RECORD), serde_json::to_vec(&self.record)?)
    }

    /// Notes what has changed since the last look, and says whether anything has. What a new commit
    /// or branch alone changes is not the agent's writing, and does not count.
    pub fn look(&mut self) -> io::Result<bool> {
        let (head, paths) = self.status()?;
        let (mut now, mut changed, mut is_stale) = (BTreeMap::new(), Versions::new(), false);
        let mut last = std::mem::take(&mut self.record.uncommitted);
        for path in paths {
            self.budget.check().map_err(io::Error::other)?;
            let file = self.record.top.join(&path);
            let found = file.symlink_metadata().ok();
            let stamp = found.as_ref().map(|it| {
                [it.ino().cast_signed(), it.len().cast_signed(), it.ctime(), it.ctime_nsec()]
            });
            let (known, was) = last.remove(&path).unzip();
            is_stale |= known != Some(stamp);
            let version = match (found, &was) {
                (_, Some(was)) if known == Some(stamp) => was.clone(),
                (None, _) => Version::Absent,
                (Some(it), _) if !it.is_file() || it.len() > MOST_BYTES => Version::Unknown,
                (Some(_), _) => self.copy(&file).unwrap_or(Version::Unknown),
            };
            let was = was.or_else(|| self.record.head.clone().map(Version::Committed));
            changed.extend(was.filter(|it| *it != version).map(|it| (path.clone(), it)));
            now.insert(path, (stamp, version));
        }
        changed.extend(last.into_iter().map(|(path, (_, version))| (path, version)));
        is_stale |= self.record.head.as_ref() != Some(&head) || !changed.is_empty();
        (self.record.head, self.record.uncommitted) = (Some(head), now);
        for (path, version) in &changed {
            for versions in [&mut self.record.at_start, &mut self.record.at_last_report] {
                versions.entry(path.clone()).or_insert(version.clone());
            }
        }
        if is_stale {
            self.save()?;
        }
        Ok(!changed.is_empty())
    }

    fn copy(&self, file: &Path) -> io::Result<Version> {
        let bytes = fs::read(file)?;
        let name = Digest::of(&bytes).to_string();
        fs::write(self.folder.join(&name), bytes).map(|()| Version::Copied(name))
    }

    /// The commit, and the files that differ from it.
    fn status(&self) -> io::Result<(String, Vec<PathBuf>)> {
        let flags = ["--porcelain=v2", "-z", "--branch", "--no-ahead-behind", "--no-renames"];
        let listed =
            self.git(&[&["status", "-uall", "--ignore-submodules"], &flags[..]].concat())?;
        let listed = listed.ok_or_else(|| io::Error::other("git could not list the changes"))?;
        let (mut head, mut paths) = (String::new(), Vec::new());
        for entry in listed.split(|it| *it == 0).filter_map(|it| str::from_utf8(it).ok()) {
            head.extend(entry.strip_prefix("# branch.oid "));
            let fields_before_the_path = match entry.as_bytes().first() {
                Some(b'?') => 1,
                Some(b'1') => 8,
                Some(b'u') => 10,
                _ => continue,
            };
            let path = entry.splitn(fields_before_the_path + 1, ' ').last().map(PathBuf::from);
            paths.extend(path.filter(|it| is_reviewed(it)));
        }
        paths.sort();
        paths.dedup();
        if paths.len() > MOST_UNCOMMITTED {
            return Err(io::Error::other(format!("over {MOST_UNCOMMITTED} files are uncommitted")));
        }
        Ok((head, paths))
    }

    /// The absolute path and the old text, if any, of each file that is text and differs now.
    pub fn texts(&self, versions: &Versions) -> io::Result<Vec<(PathBuf, Option<String>)>> {
        let mut texts = Vec::new();
        for (path, version) in versions {
            let old = match version {
                _ if matches!(self.record.uncommitted.get(path), Some((_, Version::Unknown))) => {
                    continue;
                }
                Version::Unknown => continue,
                Version::Absent => None,
                Version::Copied(name) => Some(fs::read(self.folder.join(name))?),
                Version::Committed(commit) => {
                    self.git(&["cat-file", "--filters", &format!("{commit}:{}", path.display())])?
                }
            };
            let path = self.record.top.join(path);
            if old != fs::read(&path).ok() {
                texts.extend(old.map(String::from_utf8).transpose().ok().map(|old| (path, old)));
            }
        }
        Ok(texts)
    }

    /// Its output, or `None` if it fails.
    fn git(&self, arguments: &[&str]) -> io::Result<Option<Vec<u8>>> {
        let output =
            work_tree::git(&self.record.top, arguments, self.budget).map_err(io::Error::other)?;
        Ok(output.status.success().then_some(output.stdout))
    }
}
