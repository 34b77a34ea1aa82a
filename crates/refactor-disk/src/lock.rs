//! The lock that lets one process at a time write in a tree.

use std::fs::{File, TryLockError};
use std::path::Path;
use std::time::Duration;

use refactor_process::Budget;

use crate::error::{Context, DiskError};

/// The right to write in a tree: `flock` on the root folder itself, so that it holds across builds
/// and state folders, and ends with its process.
///
/// A root inside another shares files with it, so the folders above are locked too, but shared:
/// that keeps out their writers and lets a sibling's through.
#[derive(Debug)]
pub struct Lock(Vec<File>);

impl Lock {
    const PAUSE: Duration = Duration::from_millis(2);
    /// A shorter wait is not worth a message.
    const QUIET_ATTEMPTS: u64 = 50;

    pub fn acquire(root: &Path, budget: &Budget) -> Result<Lock, DiskError> {
        let own = File::open(root).context("open", root)?;
        let real = root.canonicalize().context("open", root)?;
        let mut lock = Lock(Vec::new());
        // Outermost first, so that no two writers wait for each other.
        for folder in enclosing(&real).into_iter().rev() {
            // A folder that cannot be opened or locked cannot be another command's root.
            let Ok(folder) = File::open(folder) else { continue };
            if Self::wait(|| folder.try_lock_shared(), budget)?.is_ok() {
                lock.0.push(folder);
            }
        }
        Self::wait(|| own.try_lock(), budget)?.context("lock", root)?;
        lock.0.push(own);
        Ok(lock)
    }

    /// The outer error is the end of the budget, the inner one a failure of `flock`.
    fn wait(
        try_lock: impl Fn() -> Result<(), TryLockError>,
        budget: &Budget,
    ) -> Result<std::io::Result<()>, DiskError> {
        let mut attempts = 0;
        loop {
            match try_lock() {
                Ok(()) => return Ok(Ok(())),
                Err(TryLockError::Error(cause)) => return Ok(Err(cause)),
                Err(TryLockError::WouldBlock) => attempts += 1,
            }
            if attempts == Self::QUIET_ATTEMPTS {
                budget.progress(&format!("{} refactor command in this workspace", Budget::QUEUED));
            }
            budget.sleep(Self::PAUSE).map_err(|stopped| {
                let message = format!("{stopped} while another command held the workspace's lock");
                DiskError::new(crate::DiskErrorKind::Stopped(stopped), message, Vec::new())
            })?;
        }
    }
}

/// The folders above `root`, up to its git work tree. No root writes inside a nested work tree.
fn enclosing(root: &Path) -> Vec<&Path> {
    let within = root.ancestors().take_while(|folder| !folder.join(".git").exists());
    within.filter_map(Path::parent).collect()
}

impl Drop for Lock {
    fn drop(&mut self) {
        // Closing is not enough: a child between fork and exec shares the descriptor.
        for folder in &self.0 {
            let _ = folder.unlock();
        }
    }
}
