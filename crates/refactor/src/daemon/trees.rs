//! The work trees that one daemon serves. Each has an engine, and so a lock and a history, of its own.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use refactor_engine::{Engine, Error, Pool};
use tokio::sync::watch;

use super::required::RequiredPath;
use crate::workspace::Workspace;

/// A request holds its tree, which lives until the last one has ended.
pub struct Tree {
    pub engine: Engine,
    pub workspace: Workspace,
    /// Cancels its requests.
    pub stopping: watch::Sender<bool>,
    required: [RequiredPath; 2],
    last_used: Mutex<Instant>,
}

impl Tree {
    pub fn touch(&self) {
        *self.last_used.lock().unwrap_or_else(PoisonError::into_inner) = Instant::now();
    }

    fn last_used(&self) -> Instant {
        *self.last_used.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn processes(&self) -> BTreeSet<u32> {
        self.engine.servers().iter().filter_map(|it| it.pid).collect()
    }
}

fn is_idle(tree: &Arc<Tree>) -> bool {
    Arc::strong_count(tree) == 1
}

pub struct Trees {
    home: PathBuf,
    pool: Arc<Pool>,
    /// The bytes that all servers together may hold before idle ones are ended.
    memory_budget: u64,
    open: Mutex<Vec<Arc<Tree>>>,
}

impl Trees {
    pub fn new(home: &Path, memory_budget: u64) -> Self {
        Self { home: home.to_owned(), pool: Arc::default(), memory_budget, open: Mutex::default() }
    }

    fn all(&self) -> MutexGuard<'_, Vec<Arc<Tree>>> {
        self.open.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn is_empty(&self) -> bool {
        self.all().is_empty()
    }

    pub fn has_other_than(&self, root: &Path) -> bool {
        self.all().iter().any(|it| it.workspace.root != root)
    }

    pub fn find(&self, root: &Path) -> Option<Arc<Tree>> {
        self.all().iter().find(|it| it.workspace.root == root).cloned()
    }

    pub fn open(&self, root: &Path) -> Result<Arc<Tree>, Error> {
        if let Some(tree) = self.find(root) {
            return Ok(tree);
        }
        let pinned = RequiredPath::new(root)?;
        let engine = Engine::in_pool(root, &self.home, self.pool.clone());
        let tree = Arc::new(Tree {
            required: [pinned, RequiredPath::new(&engine.state_dir()?)?],
            engine,
            workspace: Workspace { root: root.to_owned(), home: self.home.clone() },
            stopping: watch::Sender::new(false),
            last_used: Mutex::new(Instant::now()),
        });
        self.all().push(tree.clone());
        Ok(tree)
    }

    pub fn release(&self, root: &Path, why: &str) {
        self.release_if(why, |it| it.workspace.root == root);
    }

    fn release_if(&self, why: &str, is_due: impl Fn(&Arc<Tree>) -> bool) {
        let released: Vec<_> = self.all().extract_if(.., |it| is_due(it)).collect();
        for tree in released {
            tracing::info!("releasing {}: {why}", tree.workspace.root.display());
            tree.stopping.send_replace(true);
        }
    }

    pub fn release_removed(&self) {
        let why = "it or its state was removed or replaced";
        self.release_if(why, |it| !it.required.iter().all(RequiredPath::is_unchanged));
    }

    /// The tree that was used last stays, and ends with the daemon.
    pub fn release_idle(&self, limit: Duration) {
        let latest = self.all().iter().map(|it| it.last_used()).max();
        let is_due = |it: &Arc<Tree>| {
            is_idle(it) && Some(it.last_used()) < latest && it.last_used().elapsed() >= limit
        };
        self.release_if("idle", is_due);
    }

    /// Releases idle trees, the longest unused first, until the servers fit the budget. One whose
    /// servers are all in use, or are those of the tree that was used last, would free nothing.
    pub fn keep_within_budget(&self) {
        loop {
            let all = self.all();
            let latest = all.iter().map(|it| it.last_used()).max();
            let (idle, kept): (Vec<_>, Vec<_>) =
                all.iter().partition(|it| is_idle(it) && Some(it.last_used()) < latest);
            let needed: BTreeSet<_> = kept.iter().flat_map(|it| it.processes()).collect();
            let spare = idle.iter().filter(|it| !it.processes().is_subset(&needed));
            let Some(oldest) = spare.min_by_key(|it| it.last_used()) else { return };
            let root = oldest.workspace.root.clone();
            let processes: BTreeSet<_> = all.iter().flat_map(|it| it.processes()).collect();
            drop(all);
            let bytes: u64 = processes.into_iter().map(refactor_process::resident_bytes).sum();
            if bytes <= self.memory_budget {
                return;
            }
            self.release_if("over the memory budget", |it| {
                it.workspace.root == root && is_idle(it)
            });
        }
    }
}
