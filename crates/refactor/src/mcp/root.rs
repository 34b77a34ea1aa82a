//! The `root` argument. A host grants one repository, so a call may not reach any other.

use std::path::{Path, PathBuf};

use refactor_engine::{Error, ErrorKind, find_root};
use refactor_process::{Budget, RunError, work_tree};

/// The folder in which a call acts, for a server that was started in `home`.
pub fn select(home: &Path, root: Option<&Path>, budget: &Budget) -> Result<PathBuf, Error> {
    let Some(root) = root else { return Ok(home.to_owned()) };
    let folder = crate::workspace::working_folder(Some(&home.join(root)))?;
    let allowed = match work_tree::top(home) {
        Some(own) if work_tree::top(&folder) == Some(own) => return Ok(folder),
        Some(own) => work_trees(own, budget)?,
        None => {
            let own = find_root(home)?;
            if folder.starts_with(&own) {
                return Ok(folder);
            }
            vec![own]
        }
    };
    if work_tree::top(&folder).is_some_and(|top| allowed.iter().any(|it| it == top)) {
        return Ok(folder);
    }
    let message = format!("{} is in no work tree of this server's repository", folder.display());
    let allowed: Vec<_> = allowed.iter().map(|path| path.display().to_string()).collect();
    let hint = format!("leave `root` out, or give a folder in {}", allowed.join(" or "));
    Err(Error::new(ErrorKind::OutsideRoot, message, hint))
}

/// As our own repository lists them: what another folder's `.git` file claims is not enough.
fn work_trees(own: &Path, budget: &Budget) -> Result<Vec<PathBuf>, Error> {
    let why = match work_tree::git(own, &["worktree", "list", "--porcelain"], budget) {
        Ok(output) if output.status.success() => {
            let lines = output.stdout.split(|byte| *byte == b'\n');
            let paths = lines.filter_map(|line| line.strip_prefix(b"worktree "));
            let real = |path| work_tree::path(path).canonicalize().ok();
            return Ok(paths.filter_map(real).collect());
        }
        Ok(output) => String::from_utf8_lossy(&output.stderr).trim().to_owned(),
        Err(RunError::Io(cause)) => cause.to_string(),
        Err(RunError::Stopped(stopped)) => return Err(stopped.into()),
    };
    let message = format!("git could not list this repository's work trees: {why}");
    Err(Error::new(ErrorKind::Io, message, "leave `root` out"))
}
