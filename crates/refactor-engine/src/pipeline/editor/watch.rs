//! What has changed on disk that a server must hear of.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use refactor_disk::{ChangeKind, Tracker};
use refactor_lsp::Profile;
use refactor_process::{Budget, Environment};
use refactor_text::{Digest, whole_words};

use crate::api::Result;
use crate::languages::rust::Project;
use crate::workspace::{DiskChange, Files, View};

/// A root, and the path dependencies outside it.
pub struct Watch {
    files: Files,
    neighbours: HashMap<PathBuf, Files>,
    profile: Profile,
    environment: Environment,
    project: Option<Project>,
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
        let files = scanned(root, budget)?;
        let paths = files.paths(&View::default(), |path| profile.is_project_file(path))?;
        let (neighbours, project, project_files) = Default::default();
        let mut watch = Self { files, neighbours, profile, environment, project, project_files };
        paths.iter().for_each(|path| _ = watch.has_new_bytes(path));
        watch.load_project(budget);
        Ok(watch)
    }

    /// Adds what has changed since the last call.
    pub fn refresh(&mut self, changes: &mut Changes, budget: &Budget) -> Result<()> {
        let mut found = self.files.refresh(budget)?;
        for neighbour in self.neighbours.values() {
            found.extend(neighbour.refresh(budget).unwrap_or_default());
        }
        for DiskChange { path, kind, .. } in &found {
            if self.profile.language_id(path).is_some() {
                changes.sources.push((path.clone(), *kind));
            }
            if self.profile.is_project_file(path) && self.has_new_bytes(path) {
                changes.project_files.push((path.clone(), *kind));
                changes.reload = true;
            }
        }
        let matters = |change| match &self.project {
            Some(project) => project.may_depend_on(change),
            None => Project::may_be_mended_by(change),
        };
        if found.iter().any(matters) {
            changes.reload |= self.load_project(budget);
        }
        Ok(())
    }

    /// The source files that hold `word`, less those that git ignores.
    pub fn holders(&self, word: &str) -> Vec<PathBuf> {
        let holds = |path: &Path| {
            self.profile.language_id(path).is_some()
                && !self.files.is_ignored(path)
                && path.is_file()
                && std::fs::read_to_string(path)
                    .is_ok_and(|it| whole_words(&it, word).next().is_some())
        };
        self.files.paths(&View::default(), holds).unwrap_or_default()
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

    /// Returns whether the set of targets has changed. The server reports a broken manifest itself.
    fn load_project(&mut self, budget: &Budget) -> bool {
        if self.profile.language_id("lib.rs".as_ref()).is_none() {
            return false;
        }
        let before = self.project.take();
        let Ok(project) = Project::load(&self.files, &self.environment, budget) else {
            return false;
        };
        for folder in project.outside_dependencies(&self.files) {
            if !self.neighbours.contains_key(&folder)
                && let Ok(files) = scanned(&folder, budget)
            {
                self.neighbours.insert(folder, files);
            }
        }
        let project = self.project.insert(project);
        before.is_none_or(|before| !project.has_targets_of(&before))
    }
}

fn scanned(root: &Path, budget: &Budget) -> Result<Files> {
    let files = Files::new(root, Tracker::watching(root));
    files.refresh(budget).and(Ok(files))
}
