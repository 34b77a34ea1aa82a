//! Finds the folder, the root and the state folder that a command works with.

use std::path::{Path, PathBuf};

use refactor_engine::Error;
use refactor_process::Environment;

/// A tree, and the folder that holds the state of all trees. Both paths are absolute.
#[derive(Debug, Clone)]
pub struct Workspace {
    pub root: PathBuf,
    pub home: PathBuf,
}

impl Workspace {
    pub fn around(folder: &Path, environment: &Environment) -> Result<Self, Error> {
        let root = refactor_engine::find_root(folder)?;
        Ok(Self { root, home: refactor_engine::home(environment)? })
    }
}

/// The canonical form of `given`, or of the current folder.
pub fn working_folder(given: Option<&Path>) -> Result<PathBuf, Error> {
    let folder = given.unwrap_or(Path::new("."));
    // The trailing dot makes a file an error.
    let found = folder.join(".").metadata().and_then(|_| folder.canonicalize());
    found.map_err(|cause| Error::io("work in", folder, &cause))
}
