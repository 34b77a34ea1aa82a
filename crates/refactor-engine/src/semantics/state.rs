//! What the engine keeps for one root.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard};

use refactor_disk::Store;
use refactor_process::Budget;
use refactor_shadow::Shadow;

use super::cache::{Cache, Lifetime, Registry};
use super::pool::{Attempts, Pool};
use super::servers::Monitors;
use crate::api::Result;
use crate::workspace::Settings;

/// The folders, in a root's state, of the compilers' copy of the tree and of the servers'.
const SHADOWS: [&str; 2] = ["shadow", "server-copy"];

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
        let shadow =
            Shadow::among(move |root| Store::new(&home, root).dir().join(SHADOWS[0]), root);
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

    /// The compiler may be at work in the other one.
    pub fn servers_shadow(&self) -> Shadow {
        Shadow::new(&self.store.dir().join(SHADOWS[1]), &self.root)
    }

    pub fn shadows_in(state_dir: PathBuf) -> [PathBuf; 2] {
        SHADOWS.map(|it| state_dir.join(it))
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
