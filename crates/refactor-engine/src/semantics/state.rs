//! What the engine keeps for one root.

use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard};

use refactor_disk::Store;
use refactor_process::Budget;
use refactor_shadow::Shadow;

use super::cache::{Cache, Lifetime, Registry};
use super::servers::Monitors;
use crate::api::Result;
use crate::workspace::Settings;

pub(crate) struct State {
    pub root: PathBuf,
    pub store: Store,
    pub shadow: Shadow,
    pub monitors: Monitors,
    lifetime: Lifetime,
    registry: Registry,
    cache: Mutex<Cache>,
}

impl State {
    pub fn new(root: &Path, home: &Path, lifetime: Lifetime, registry: Registry) -> Self {
        let (store, monitors) = (Store::new(home, root), Monitors::default());
        let shadow = Shadow::new(&store.dir().join("shadow"), root);
        let cache = Mutex::new(Cache::new(root, lifetime, registry, monitors.clone()));
        Self { root: root.to_owned(), store, shadow, monitors, lifetime, registry, cache }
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
