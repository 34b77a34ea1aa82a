//! Paths that the daemon, or one of its trees, cannot do without.

use std::fs::{File, Metadata};
use std::path::{Path, PathBuf};

use refactor_engine::Error;

use super::address::is_at;

/// A file or folder whose removal or replacement is noticed.
pub struct RequiredPath {
    pub path: PathBuf,
    identity: Metadata,
    /// While it is open, a replacement cannot be given the same inode number.
    _pin: Option<File>,
}

impl RequiredPath {
    pub fn new(path: &Path) -> Result<Self, Error> {
        // A socket cannot be opened; its listener pins it.
        let pin = File::open(path).ok();
        let identity = pin.as_ref().map_or_else(|| path.metadata(), File::metadata);
        let identity = identity.map_err(|cause| Error::io("inspect", path, &cause))?;
        Ok(Self { path: path.into(), identity, _pin: pin })
    }

    pub fn is_unchanged(&self) -> bool {
        is_at(&self.path, &self.identity)
    }
}
