//! What has changed on disk that a server must hear of.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use refactor_disk::ChangeKind;
use refactor_lsp::Profile;
use refactor_process::{Budget, Environment};
use refactor_text::{Digest, whole_words};

use crate::api::Result;
use crate::languages::REGISTRY;
use crate::semantics::{Cache, Language, Lifetime};
use crate::workspace::{DiskChange, View};

/// A root, and the path dependencies outside it.
pub struct Watch {
    cache: Cache,
    profile: Profile,
    /// So that touching a manifest reloads nothing.
    project_files: HashMap<PathBuf, Digest>,
}

/// By absolute path.
#[derive(Default)]
pub struct Changes {
    pub sources: Vec<(PathBuf, ChangeKind)>,
    pub project_files: Vec<(PathBuf, ChangeKind)>,
    /// Whether the project must be loaded again.
    pub reload: bool,
}

impl Watch {
    pub fn new(
        root: &Path,
        profile: Profile,
        environment: Environment,
        budget: &Budget,
    ) -> Result<Self> {
        let cache = Cache::new(root, Lifetime::Resident, REGISTRY, Default::default());
        cache.changes(budget)?;
        let paths = cache.files.paths(&View::default(), |path| profile.is_project_file(path))?;
        let mut watch = Self { cache, profile, project_files: HashMap::new() };
        paths.iter().for_each(|path| _ = watch.has_new_bytes(path));
        watch.languages().for_each(|it| it.load(&watch.cache, &environment, budget));
        Ok(watch)
    }

    /// Those whose files the server reads.
    fn languages(&self) -> impl Iterator<Item = &dyn Language> {
        let is_served = |it: &&dyn Language| {
            it.profile().extensions().any(|own| self.profile.extensions().any(|it| it == own))
        };
        self.cache.languages().iter().map(|it| &**it).filter(is_served)
    }

    /// Adds what has changed since the last call.
    pub fn refresh(&mut self, changes: &mut Changes, budget: &Budget) -> Result<()> {
        let found = self.cache.changes(budget)?;
        for DiskChange { path, kind, .. } in &found {
            if self.profile.language_id(path).is_some() {
                changes.sources.push((path.clone(), *kind));
            }
            if self.profile.is_project_file(path) && self.has_new_bytes(path) {
                changes.project_files.push((path.clone(), *kind));
                changes.reload = true;
            }
        }
        for language in self.languages().filter(|_| !found.is_empty()) {
            changes.reload |= language.notice(&self.cache, &found, budget);
        }
        Ok(())
    }

    /// The source files that hold `word`, less those that git ignores.
    pub fn files_containing(&self, word: &str) -> Vec<PathBuf> {
        let holds = |path: &Path| {
            self.profile.language_id(path).is_some()
                && !self.cache.files.is_ignored(path)
                && path.is_file()
                && std::fs::read_to_string(path)
                    .is_ok_and(|it| whole_words(&it, word).next().is_some())
        };
        self.cache.files.paths(&View::default(), holds).unwrap_or_default()
    }

    fn has_new_bytes(&mut self, path: &Path) -> bool {
        match std::fs::read(path).map(Digest::of) {
            Ok(now) => self.project_files.insert(path.to_owned(), now) != Some(now),
            Err(_) => {
                self.project_files.remove(path);
                true
            }
        }
    }
}
