//! The Cargo project and its module tree, kept between requests.

use std::cell::{Cell, RefCell};
use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock};

use refactor_lsp::Profile;
use refactor_process::{Budget, Environment};
use refactor_syntax::rust::ModuleFacts;

use super::loaded_features::Breadth;
use super::source::is_rust;
use super::{EXTENSIONS, ModuleTree, Project};
use crate::api::Result;
use crate::semantics::Cache;
use crate::workspace::{DiskChange, Files, Source, View};

/// The files of a view that say other things about modules than those on disk.
type Differences = Vec<(PathBuf, Option<Arc<ModuleFacts>>)>;

#[derive(Default)]
pub(super) struct ProjectCache {
    /// It holds the user's own choice of features, if there is one.
    profile: Profile,
    pub breadth: Cell<Breadth>,
    project: RefCell<Option<Arc<Project>>>,
    /// The environment in which the project last failed to load, until it loads.
    failed_in: RefCell<Option<Environment>>,
    on_disk: RefCell<Option<Arc<ModuleTree>>>,
    /// The tree of the last view that had another than the disk.
    proposed: RefCell<Option<(Differences, Arc<ModuleTree>)>>,
    facts: RefCell<HashMap<PathBuf, Arc<ModuleFacts>>>,
}

/// Whether cargo's targets are still those that the server has loaded.
#[derive(PartialEq, Eq)]
pub(super) enum Targets {
    Same,
    Changed,
}

impl ProjectCache {
    pub fn new(profile: Profile) -> Self {
        Self { profile, ..Self::default() }
    }

    pub fn project(&self) -> Option<Arc<Project>> {
        self.project.borrow().clone()
    }

    /// Asks cargo for the project, and has its path dependencies watched.
    pub fn load(
        &self,
        cache: &Cache,
        environment: &Environment,
        budget: &Budget,
    ) -> Result<(Arc<Project>, Targets)> {
        self.forget_modules();
        let before = self.project.take();
        let had_failed = self.failed_in.replace(Some(environment.clone())).is_some();
        let project = Arc::new(Project::load(
            &cache.files,
            (&self.profile, self.breadth.get()),
            environment,
            budget,
        )?);
        cache.watch_outside(project.outside_dependencies(&cache.files), budget);
        self.failed_in.take();
        self.project.replace(Some(project.clone()));
        // While there was no project, targets may have come and gone unnoticed.
        let has_changed =
            had_failed || before.is_some_and(|before| !project.has_targets_of(&before));
        Ok((project, if has_changed { Targets::Changed } else { Targets::Same }))
    }

    pub fn notice(&self, cache: &Cache, changes: &[DiskChange], budget: &Budget) -> Targets {
        // A path dependency is one of the libraries.
        if let Some(project) = self.project() {
            project.foreign_names.lock().iter_mut().for_each(|it| it.clear());
        }
        for DiskChange { path, .. } in changes {
            let known = self.facts.borrow_mut().remove(path);
            if path.ends_with("Cargo.toml") {
                self.facts.take();
            } else if is_rust(path)
                && known.is_none_or(|it| {
                    Some(it) != self.module_facts(&cache.files, &View::default(), path)
                })
            {
                self.forget_modules();
            }
        }
        let project = self.project();
        let is_outdated = match &project {
            Some(project) => changes.iter().any(|change| project.may_depend_on(change)),
            None => changes.iter().any(Project::may_be_mended_by),
        };
        let environment =
            project.map(|it| it.environment.clone()).or_else(|| self.failed_in.borrow().clone());
        // A broken manifest is reported when the project is next needed.
        let loaded =
            environment.filter(|_| is_outdated).and_then(|it| self.load(cache, &it, budget).ok());
        loaded.map_or(Targets::Same, |(_, targets)| targets)
    }

    pub fn modules(&self, project: Arc<Project>, files: &Files, view: &View) -> Arc<ModuleTree> {
        let disk = View::default();
        let differences: Differences = (view.overlay().keys().filter(|it| is_rust(it)))
            .map(|path| (path.clone(), self.module_facts(files, view, path)))
            .filter(|(path, facts)| {
                facts.is_none() || *facts != self.module_facts(files, &disk, path)
            })
            .collect();
        let build = |view| {
            Arc::new(ModuleTree::build(project, files, view, &|path| {
                self.module_facts(files, view, path)
            }))
        };
        if differences.is_empty() {
            return self.on_disk.borrow_mut().get_or_insert_with(|| build(&disk)).clone();
        }
        let mut known = self.proposed.borrow_mut();
        known.take_if(|(other, _)| *other != differences);
        known.get_or_insert_with(|| (differences, build(view))).1.clone()
    }

    pub fn unlisted_files(&self) -> Option<BTreeSet<PathBuf>> {
        self.on_disk.borrow().as_ref().map(|it| it.unlisted.clone())
    }

    /// False while the tree is unknown: no question is asked before it is known.
    pub fn looks_for(&self, path: &Path) -> bool {
        self.on_disk.borrow().as_ref().is_some_and(|it| it.absent.contains(path))
    }

    pub fn forget_proposed_modules(&self) {
        self.proposed.take();
    }

    fn forget_modules(&self) {
        self.on_disk.take();
        self.proposed.take();
    }

    /// `None` for a file that is missing or cannot be read.
    fn module_facts(&self, files: &Files, view: &View, path: &Path) -> Option<Arc<ModuleFacts>> {
        if let Some(proposed) = view.overlay().get(path) {
            return proposed.as_deref().map(facts_of);
        }
        if let Some(known) = self.facts.borrow().get(path) {
            return Some(known.clone());
        }
        let facts = facts_of(&*files.read_and_index(path, EXTENSIONS)?);
        // Only a tracked file's change would be noticed.
        if files.is_tracked(path) {
            self.facts.borrow_mut().insert(path.to_owned(), facts.clone());
        }
        Some(facts)
    }
}

/// Most files have none, and share one value.
fn facts_of(source: &Source) -> Arc<ModuleFacts> {
    static NONE: LazyLock<Arc<ModuleFacts>> = LazyLock::new(Arc::default);
    match source.syntax.module_facts() {
        facts if *facts == **NONE => NONE.clone(),
        facts => Arc::new(facts.clone()),
    }
}

#[cfg(test)]
mod tests {
    use std::fs;
    use std::time::Duration;

    use super::*;
    use crate::languages::REGISTRY;
    use crate::semantics::Lifetime;

    /// A loaded crate, with two others beside its root.
    struct Crates {
        folder: tempfile::TempDir,
        cache: Cache,
        project: ProjectCache,
        budget: Budget,
    }

    impl Crates {
        fn new() -> Self {
            let folder = tempfile::tempdir().unwrap();
            let root = folder.path().canonicalize().unwrap().join("own");
            let cache = Cache::new(&root, Lifetime::Resident, REGISTRY, Default::default());
            let crates = Self {
                folder,
                cache,
                project: ProjectCache::default(),
                budget: Budget::new(Duration::MAX),
            };
            for name in ["own", "direct", "patched"] {
                crates.write_crate(name, "");
            }
            crates.project.load(&crates.cache, &Environment::current(), &crates.budget).unwrap();
            crates
        }

        fn write(&self, path: &str, text: &str) {
            let path = self.folder.path().join(path);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, text).unwrap();
            self.project.notice(
                &self.cache,
                &self.cache.changes(&self.budget).unwrap(),
                &self.budget,
            );
        }

        fn write_crate(&self, name: &str, rest: &str) {
            self.write(&format!("{name}/src/lib.rs"), "");
            let manifest = format!("[workspace]\n[package]\nname = '{name}'\n{rest}");
            self.write(&format!("{name}/Cargo.toml"), &manifest);
        }
    }

    #[test]
    fn dependencies_and_patches_that_are_added_later_are_watched() {
        let crates = Crates::new();
        let added = "[dependencies]\ndirect.path = '../direct'\n\
                     [patch.crates-io]\npatched.path = '../patched'";
        crates.write_crate("own", added);
        let neighbours = crates.cache.outside.borrow();
        let watched = |name| neighbours.keys().any(|folder| folder.ends_with(name));
        assert!(watched("direct") && watched("patched"));
    }

    #[test]
    fn a_target_that_follows_a_mended_manifest_is_seen() {
        let crates = Crates::new();
        crates.write_crate("own", "[broken");
        assert!(crates.project.project.borrow().is_none());
        crates.write_crate("own", "");
        crates.write("own/examples/show.rs", "");
        let project = crates.project.project.borrow().clone().unwrap();
        assert!(project.is_target(&crates.cache.files.root.join("examples/show.rs")));
    }
}
