//! Errors of the tracker, the store and the commit.

use std::fmt::Display;
use std::path::{Path, PathBuf};

use refactor_process::Stopped;

/// What went wrong, as far as a caller acts on it. After every kind but `Recovery`, the tree is as
/// it was.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum DiskErrorKind {
    Io,
    /// A file does not hold the bytes that the change expects.
    Stale,
    /// A file would have been created or moved over another.
    Exists,
    OutsideRoot,
    /// The history holds no such change.
    NotFound,
    /// A write could not be undone, or its outcome is unknown.
    Recovery,
    Stopped(Stopped),
}

/// A failure. It prints as a whole message fit for users.
#[derive(Debug, Clone, thiserror::Error)]
#[error("{message}")]
pub struct DiskError {
    kind: DiskErrorKind,
    message: String,
    paths: Vec<PathBuf>,
}

impl DiskError {
    pub fn kind(&self) -> DiskErrorKind {
        self.kind
    }

    /// The files concerned. Those in the tree are relative to the root.
    pub fn paths(&self) -> Vec<PathBuf> {
        self.paths.clone()
    }

    pub(crate) fn new(kind: DiskErrorKind, message: String, paths: Vec<PathBuf>) -> Self {
        Self { kind, message, paths }
    }

    /// "`path` `predicate`".
    pub(crate) fn about(kind: DiskErrorKind, path: &Path, predicate: impl Display) -> Self {
        Self::new(kind, format!("{} {predicate}", path.display()), vec![path.to_owned()])
    }

    pub(crate) fn io(verb: &str, path: &Path, cause: impl Display) -> Self {
        let message = format!("could not {verb} {}: {cause}", path.display());
        Self::new(DiskErrorKind::Io, message, vec![path.to_owned()])
    }

    pub(crate) fn stale(paths: Vec<PathBuf>, since: impl Display) -> Self {
        let have = if paths.len() == 1 { "has" } else { "have" };
        let names: Vec<_> = paths.iter().map(|path| path.display().to_string()).collect();
        let message = format!("{} {have} changed since {since}", names.join(", "));
        Self::new(DiskErrorKind::Stale, message, paths)
    }

    pub(crate) fn exists(path: &Path) -> Self {
        Self::about(DiskErrorKind::Exists, path, "already exists")
    }
}

impl From<Stopped> for DiskError {
    fn from(stopped: Stopped) -> Self {
        Self::new(DiskErrorKind::Stopped(stopped), stopped.to_string(), Vec::new())
    }
}

/// Names the operation and the path in a bare I/O error.
pub(crate) trait Context<T> {
    fn context(self, verb: &str, path: &Path) -> Result<T, DiskError>;
}

impl<T> Context<T> for std::io::Result<T> {
    fn context(self, verb: &str, path: &Path) -> Result<T, DiskError> {
        self.map_err(|cause| DiskError::io(verb, path, cause))
    }
}
