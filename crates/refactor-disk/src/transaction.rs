//! What callers give to a commit, and what they get back.

use std::path::PathBuf;
use std::sync::Arc;

use refactor_process::RequestId;

/// A file's place, relative to the root, and its bytes.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct FileState {
    pub path: PathBuf,
    pub bytes: Arc<[u8]>,
}

/// One file's change. With no `before` the file is created, with no `after` it is deleted, and with
/// two different paths it is moved.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct FileChange {
    pub before: Option<FileState>,
    pub after: Option<FileState>,
}

/// Changes that are written together or not at all. Their order does not matter.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Transaction {
    pub summary: String,
    pub author: Option<String>,
    /// The id of the change that this one takes back.
    pub undoes: Option<String>,
    pub files: Vec<FileChange>,
}

/// A transaction that was written.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Committed {
    /// 8 hex digits.
    pub id: String,
    /// What could not be kept, such as a hard link or an owner.
    pub warnings: Vec<String>,
}

/// An interrupted transaction, and what became of it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Recovered {
    pub summary: String,
    pub settled: Settled,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Settled {
    /// None of it is in the tree.
    Absent,
    /// These files were restored.
    TakenBack(Vec<PathBuf>),
    /// Someone has since finished it, or committed it to git, so it stays.
    Complete,
    HalfDone(HalfDone),
}

/// A transaction that was left as it is, because taking it back could undo someone's later work.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct HalfDone {
    pub files: Vec<(PathBuf, Found)>,
    /// Whether git has another commit checked out by now.
    pub has_new_head: bool,
    /// The folders that hold copies of the files before and after the transaction.
    pub old: PathBuf,
    pub new: PathBuf,
}

/// Which side of an interrupted transaction a path holds.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Found {
    Old,
    New,
    Other,
}

/// A change in the history.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct LogEntry {
    pub id: String,
    pub summary: String,
    pub author: Option<String>,
    /// Seconds since the Unix epoch.
    pub time: u64,
    /// A moved file is listed under its new path.
    pub files: Vec<PathBuf>,
    pub undoes: Option<String>,
    pub undone: bool,
}

impl LogEntry {
    /// Wrong for about one in a million changes of other requests.
    pub fn is_from(&self, request: RequestId) -> bool {
        self.id.starts_with(&id_prefix(request))
    }
}

pub(crate) fn id_prefix(request: RequestId) -> String {
    format!("{:05x}", request.0 % 0x10_0000)
}
