//! The crate's entry point: one root's shadow copy.

use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard};

use refactor_process::{Budget, work_tree};

use crate::folder::{self, Folder, Sibling};
use crate::mirror::{FolderCache, Mirror};
use crate::{Job, ShadowError, ShadowTree, TestOutput, Verdict, cargo, check};

/// The shadow of one root: a copy of its sources, and a build of its own.
pub struct Shadow {
    dir: PathBuf,
    root: PathBuf,
    cache: Mutex<FolderCache>,
    dir_of: Option<Box<DirOf>>,
}

/// Gives the folder of the shadow of any root.
type DirOf = dyn Fn(&Path) -> PathBuf + Send + Sync;

impl Shadow {
    /// `dir` belongs to this shadow alone. Nothing is read or written before the first check.
    pub fn new(dir: &Path, root: &Path) -> Self {
        Self { dir: dir.to_owned(), root: root.to_owned(), cache: Mutex::default(), dir_of: None }
    }

    /// One whose first build starts from that of another work tree. `dir_of` gives each root's folder.
    pub fn among(dir_of: impl Fn(&Path) -> PathBuf + Send + Sync + 'static, root: &Path) -> Self {
        let alone = Self::new(&dir_of(root), root);
        Self { dir_of: Some(Box::new(dir_of)), ..alone }
    }

    /// What cargo says of the real tree with the job's overlay on top. Checks take turns, also
    /// across processes. One that is stopped leaves the shadow usable.
    pub fn check(&self, job: &Job, budget: &Budget) -> Result<Verdict, ShadowError> {
        budget.check()?;
        let (root, folder, mut cache) = self.lock(budget)?;
        check::verdict(&folder, &mut cache, &root, job, budget)
    }

    /// Runs the tests of the packages that the job's changed files can affect.
    pub fn test(&self, job: &Job, budget: &Budget) -> Result<Vec<TestOutput>, ShadowError> {
        let (root, folder, mut cache) = self.lock(budget)?;
        let patches = cargo::Config::read(&root, job.environment).patches();
        let mirror = Mirror::update(&folder, &mut cache, &root, job, &patches, budget)?;
        cargo::run_tests(&folder, &root, job, budget, &mirror)
    }

    /// Updates the copy with the job's overlay, and runs `work` on it.
    pub fn with_copy<T>(
        &self,
        job: &Job,
        budget: &Budget,
        work: impl FnOnce(&mut ShadowTree) -> T,
    ) -> Result<T, ShadowError> {
        let (root, folder, mut cache) = self.lock(budget)?;
        let mut tree = ShadowTree::new(folder, &root);
        tree.update(&mut cache, job, budget)?;
        Ok(work(&mut tree))
    }

    /// Waits for exclusive use of the shadow, and also returns the canonical root.
    fn lock(
        &self,
        budget: &Budget,
    ) -> Result<(PathBuf, Folder, MutexGuard<'_, FolderCache>), ShadowError> {
        let root =
            self.root.canonicalize().map_err(|error| ShadowError::copy(&self.root, error))?;
        let mut folder = Folder::lock(&self.dir, &root, budget)?;
        if let Some(dir_of) = &self.dir_of {
            let sibling = |root: PathBuf| Sibling { dir: dir_of(&root), root };
            folder.siblings = work_tree::siblings(&root).into_iter().map(sibling).collect();
        }
        let cache = budget.lock(&self.cache, |broken| *broken = FolderCache::default())?;
        Ok((root, folder, cache))
    }

    /// The bytes in the shadow's files, or `None` if there is no shadow.
    pub fn size(&self) -> Option<u64> {
        folder::size(&self.dir)
    }

    /// Removes those shadows whose root has vanished or that have not been used for 14 days.
    /// One that is in use stays, as does a folder that is not a shadow.
    pub fn prune(dirs: impl IntoIterator<Item = PathBuf>) {
        for dir in dirs {
            // What cannot be removed now is tried again the next time.
            let _ = folder::remove_if_abandoned(&dir);
        }
    }

    /// Prunes, or with `all` removes every shadow that is not in use. Returns the bytes freed.
    pub fn clean(dirs: impl IntoIterator<Item = PathBuf>, all: bool) -> u64 {
        let remove = if all { folder::remove_if_unused } else { folder::remove_if_abandoned };
        let freed = dirs.into_iter().filter_map(|dir| {
            let before = folder::size(&dir)?;
            let _ = remove(&dir);
            before.checked_sub(folder::size(&dir).unwrap_or(0))
        });
        freed.sum()
    }
}
