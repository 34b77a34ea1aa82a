//! What callers give to a commit, and what they get back.

use std::path::PathBuf;
use std::sync::Arc;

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

/// An interrupted transaction that was rolled back.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Recovered {
    pub summary: String,
    pub restored: Vec<PathBuf>,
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
