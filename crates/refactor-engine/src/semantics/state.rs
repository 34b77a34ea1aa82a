//! What the engine keeps for one root.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard};

use refactor_disk::Store;
use refactor_process::Budget;
use refactor_shadow::{KeptTree, Shadow};

use super::cache::{Cache, Lifetime, Registry};
use super::pool::{Attempts, Pool};
use super::servers::Monitors;
use crate::api::Result;
use crate::workspace::Settings;

/// The folder, in a root's state, of the compilers' copy of the tree.
const SHADOW: &str = "shadow";
/// Each server that runs in a copy has a folder of this name, with a number.
const SERVER_COPY: &str = "server-copy";

pub(crate) struct State {
    pub root: PathBuf,
    pub store: Store,
    pub shadow: Shadow,
    pub monitors: Monitors,
    pub pool: Arc<Pool>,
    pub attempts: Arc<Attempts>,
    lifetime: Lifetime,
    registry: Registry,
    cache: Mutex<Cache>,
}

impl State {
    pub fn new(root: &Path, home: &Path, lifetime: Lifetime, registry: Registry) -> Self {
        let (store, monitors) = (Store::new(home, root), Monitors::default());
        let home = home.to_owned();
        let shadow = Shadow::among(move |root| Store::new(&home, root).dir().join(SHADOW), root);
        let cache = Mutex::new(Cache::new(root, lifetime, registry, monitors.clone()));
        Self {
            root: root.to_owned(),
            store,
            shadow,
            monitors,
            pool: Arc::default(),
            attempts: Arc::default(),
            lifetime,
            registry,
            cache,
        }
    }

    /// The first folder for a server's copy that no other server has, in any process.
    pub fn claim_copy(&self) -> Result<KeptTree> {
        let mut number = 0;
        loop {
            number += 1;
            let dir = self.store.dir().join(format!("{SERVER_COPY}-{number}"));
            if let Some(kept) = KeptTree::claim(&dir, &self.root)? {
                return Ok(kept);
            }
        }
    }

    pub fn shadows_in(state_dir: &Path) -> impl Iterator<Item = PathBuf> + use<> {
        let entries = state_dir.read_dir().into_iter().flatten().flatten();
        let is_one = |name: &str| name == SHADOW || name.starts_with(SERVER_COPY);
        entries.filter(move |it| it.file_name().to_str().is_some_and(is_one)).map(|it| it.path())
    }

    pub fn state_dir(&self) -> Result<PathBuf> {
        Ok(self.store.ensure_dir()?.to_owned())
    }

    pub fn settings(&self) -> Result<Settings> {
        Settings::load(&self.root, &self.store)
    }

    pub fn is_resident(&self) -> bool {
        self.lifetime == Lifetime::Resident
    }

    /// Waits for the cache. One that a panic has left behind is made anew.
    pub fn cache(&self, budget: &Budget) -> Result<MutexGuard<'_, Cache>> {
        Ok(budget.lock(&self.cache, |broken| {
            *broken = Cache::new(&self.root, self.lifetime, self.registry, self.monitors.clone())
        })?)
    }

    pub fn idle_cache(&self) -> Option<MutexGuard<'_, Cache>> {
        self.cache.try_lock().ok()
    }
}
