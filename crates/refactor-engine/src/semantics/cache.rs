//! What stays warm between requests, and keeping it in step with the disk.

use std::cell::RefCell;
use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use refactor_disk::{ChangeKind, Tracker};
use refactor_lsp::{Monitor, Profile, Scene, Server};
use refactor_process::{Budget, Environment};
use refactor_syntax::rust::ModuleFacts;
use refactor_text::Digest;

use crate::api::Result;
use crate::languages::rust::{ModuleTree, Project};
use crate::workspace::{DiskChange, Files, View};

pub(crate) type Monitors = Arc<Mutex<Vec<Monitor>>>;

/// The files of a view that say other things about modules than those on disk.
type Departures = Vec<(PathBuf, Option<Arc<ModuleFacts>>)>;

type KnownTree = (Departures, Arc<ModuleTree>);

pub(crate) struct Running {
    pub server: Server,
    pub profile: Profile,
    environment: Environment,
    /// The files that the server was last shown proposed text for.
    overlaid: BTreeSet<PathBuf>,
    /// Sources whose changes nothing would tell it of. It is sent them with every query.
    unlisted: BTreeSet<PathBuf>,
    /// What the files that make the project held, so that touching one reloads nothing.
    project_files: HashMap<PathBuf, Digest>,
}

pub(crate) struct Workspace {
    pub files: Files,
    /// One for each language that has been needed.
    pub running: RefCell<Vec<Running>>,
    pub project: RefCell<Option<Arc<Project>>>,
    /// The environment in which the project last failed to load, until it loads.
    failed_in: RefCell<Option<Environment>>,
    /// The module trees of the disk, and of the last view that had another.
    pub modules: RefCell<[Option<KnownTree>; 2]>,
    /// Path dependencies outside the root, which the server reads too.
    neighbours: RefCell<HashMap<PathBuf, Files>>,
    monitors: Monitors,
    resident: bool,
}

impl Workspace {
    pub fn new(root: &Path, resident: bool, monitors: Monitors) -> Self {
        let tracker = if resident { Tracker::watching(root) } else { Tracker::new(root) };
        monitors.lock().unwrap_or_else(PoisonError::into_inner).clear();
        let (running, project, failed_in, modules, neighbours) = Default::default();
        Self {
            files: Files::new(root, tracker),
            running,
            project,
            failed_in,
            modules,
            neighbours,
            monitors,
            resident,
        }
    }

    /// Tells the server of everything that anyone has changed.
    pub fn sync(&self, budget: &Budget) -> Result<()> {
        let mut changes = self.files.refresh(budget)?;
        for neighbour in self.neighbours.borrow().values() {
            changes.extend(neighbour.refresh(budget).unwrap_or_default());
        }
        if !changes.is_empty() {
            self.forget_answers();
        }
        for running in self.running.borrow_mut().iter_mut() {
            if changes.iter().filter(|change| running.note(&self.files, change)).count() > 0 {
                running.server.reload();
            }
        }
        if changes.iter().any(|change| self.may_change_modules(change)) {
            self.modules.take();
        }
        let project = self.project.borrow().clone();
        let outdated = match &project {
            Some(project) => changes.iter().any(|change| project.may_depend_on(change)),
            None => changes.iter().any(Project::may_be_mended_by),
        };
        let environment = project.map(|it| it.environment.clone());
        let environment = environment.or_else(|| self.failed_in.borrow().clone());
        if let Some(environment) = environment.filter(|_| outdated) {
            // A broken manifest is reported when the project is next needed.
            let _ = self.load_project(&environment, budget);
        }
        Ok(())
    }

    /// Asks cargo for the project, and keeps the server and the watched folders in step with it.
    pub fn load_project(&self, environment: &Environment, budget: &Budget) -> Result<Arc<Project>> {
        self.modules.take();
        let before = self.project.take();
        let had_failed = self.failed_in.replace(Some(environment.clone())).is_some();
        let project = Arc::new(Project::load(&self.files, environment, budget)?);
        if self.resident {
            self.watch_neighbours(project.outside_dependencies(&self.files), budget);
        }
        // While there was no project, targets may have come and gone unnoticed.
        if had_failed || before.is_some_and(|before| !project.has_targets_of(&before)) {
            self.reload_server();
        }
        self.failed_in.take();
        self.project.replace(Some(project.clone()));
        Ok(project)
    }

    pub fn modules(&self, project: Arc<Project>, view: &View) -> Arc<ModuleTree> {
        let (files, disk) = (&self.files, View::default());
        let rust = view.overlay().keys().filter(|it| it.extension().is_some_and(|it| it == "rs"));
        let departures: Departures = rust
            .map(|path| (path.clone(), files.module_facts(view, path)))
            .filter(|(path, facts)| facts.is_none() || *facts != files.module_facts(&disk, path))
            .collect();
        let view = if departures.is_empty() { &disk } else { view };
        let known = &mut self.modules.borrow_mut()[usize::from(!departures.is_empty())];
        known.take_if(|(other, _)| *other != departures);
        let build = || (departures, Arc::new(ModuleTree::build(project, files, view)));
        known.get_or_insert_with(build).1.clone()
    }

    /// Takes back any overlay, sets the server to work on the disk's text, and frees memory.
    pub fn rest(&self, budget: &Budget) {
        for running in self.running.borrow_mut().iter_mut() {
            running.show(&self.files, &View::default());
            let _ = running.server.flush(budget);
        }
        self.modules.borrow_mut()[1] = None;
        self.files.trim();
    }

    /// Makes the next request ask the server itself, whatever it has answered before.
    pub fn forget_answers(&self) {
        self.running.borrow_mut().iter_mut().for_each(|running| running.server.forget_answers());
    }

    fn reload_server(&self) {
        let mut running = self.running.borrow_mut();
        running.iter_mut().filter(|it| it.is_rust()).for_each(|it| it.server.reload());
    }

    /// What the files that make the project held at the last sync, if a server depends on them.
    pub fn project_files(&self) -> Option<HashMap<PathBuf, Digest>> {
        self.running.borrow().iter().find(|it| it.is_rust()).map(|it| it.project_files.clone())
    }

    fn may_change_modules(&self, change: &DiskChange) -> bool {
        let same_facts = || {
            Some(
                self.files.module_facts(&View::default(), &change.path)?
                    == *change.had_facts.as_ref()?,
            )
        };
        change.path.extension().is_some_and(|it| it == "rs") && same_facts() != Some(true)
    }

    fn watch_neighbours(&self, folders: BTreeSet<PathBuf>, budget: &Budget) {
        for folder in folders {
            self.neighbours.borrow_mut().entry(folder).or_insert_with_key(|folder| {
                let files = Files::new(folder, Tracker::watching(folder));
                let _ = files.refresh(budget);
                files
            });
        }
    }

    /// Makes sure that the server, if one is needed, is the one for this profile and environment.
    pub fn use_server(
        &self,
        profile: Profile,
        environment: &Environment,
        state_dir: &Path,
    ) -> Result<()> {
        let relevant = profile.build_environment(environment);
        let mut running = self.running.borrow_mut();
        if running.iter().any(|it| it.profile == profile && it.environment == relevant) {
            return Ok(());
        }
        running.retain(|it| it.profile.name != profile.name);
        let project_files =
            self.files.paths(&View::default(), |path| profile.is_project_file(path))?;
        let project_files = project_files
            .into_iter()
            .filter_map(|path| Some((path.clone(), digest(&path)?)))
            .collect();
        let mut server =
            Server::new(profile.clone(), &self.files.root, state_dir, environment.clone());
        let markers = self.files.paths(&View::default(), |path| {
            profile.is_root_marker(path) && !self.files.is_ignored(path)
        })?;
        server.folders = markers.iter().filter_map(|it| Some(it.parent()?.to_owned())).collect();
        server.folders.dedup();
        if server.folders.contains(&self.files.root) {
            server.folders.clear();
        }
        running.push(Running {
            server,
            profile,
            environment: relevant,
            overlaid: BTreeSet::new(),
            unlisted: BTreeSet::new(),
            project_files,
        });
        *self.monitors.lock().unwrap_or_else(PoisonError::into_inner) =
            running.iter().map(|it| it.server.monitor()).collect();
        Ok(())
    }
}

fn digest(path: &Path) -> Option<Digest> {
    std::fs::read(path).ok().map(Digest::of)
}

impl Running {
    pub fn is_rust(&self) -> bool {
        self.profile.name == "rust"
    }

    pub fn set_unlisted(&mut self, unlisted: &BTreeSet<PathBuf>) {
        // The stand-in for a target's missing root counts only if the server has it while it loads.
        if unlisted.difference(&self.unlisted).any(|path| !path.exists()) {
            self.server.reload();
        }
        self.unlisted.clone_from(unlisted);
    }

    /// Has the server hold these files' saved text. Some servers search no others.
    pub fn open(&mut self, files: &Files, paths: &[PathBuf]) {
        self.server.release_all_but(paths);
        for path in paths {
            self.push(files, &View::default(), path);
        }
    }

    /// Passes one change on, and says whether the project must be loaded again.
    fn note(&mut self, files: &Files, change: &DiskChange) -> bool {
        if self.profile.reads(&change.path) {
            let gone = change.kind == ChangeKind::Deleted;
            let source = files
                .get(&View::default(), &files.real(&change.path))
                .ok()
                .flatten()
                .filter(|_| !gone);
            self.server.set_text(&change.path, source.map(|source| source.text.clone()));
        }
        self.profile.is_project_file(&change.path)
            && match digest(&change.path) {
                Some(now) => self.project_files.insert(change.path.clone(), now) != Some(now),
                None => self.project_files.remove(&change.path).is_some(),
            }
    }

    /// Makes the server see `view`, and takes back whatever it was shown before. Every query starts
    /// here, so none can see another's overlay.
    pub fn show(&mut self, files: &Files, view: &View) {
        let overlaid: BTreeSet<_> = view
            .overlay()
            .keys()
            .filter(|path| self.profile.reads(path))
            .chain(&self.unlisted)
            .cloned()
            .collect();
        for path in std::mem::take(&mut self.overlaid).difference(&overlaid) {
            self.push(files, view, path);
        }
        let texts: Vec<_> = overlaid
            .iter()
            .map(|it| (it, self.push(files, view, it).map(|text| Digest::of(&*text))))
            .collect();
        let (texts, is_proposed) = (Digest::of(format!("{texts:?}")), !view.overlay().is_empty());
        self.server.set_scene(Scene { texts, is_proposed });
        self.overlaid = overlaid;
    }

    /// Sends a file again that the server has said something untrue about.
    pub fn resend(&mut self, files: &Files, path: &Path) {
        self.server.forget_answers();
        self.push(files, &View::default(), path);
    }

    fn push(&mut self, files: &Files, view: &View, path: &Path) -> Option<Arc<str>> {
        let text = files.get(view, path).ok().flatten().map(|source| source.text.clone());
        // While the root of any target is missing, the server checks no file at all.
        let text = text.or_else(|| self.unlisted.contains(path).then(|| "".into()));
        for alias in files.aliases(path) {
            self.server.set_text(&alias, text.clone());
        }
        text
    }
}

#[cfg(test)]
mod tests {
    use std::fs;
    use std::time::Duration;

    use super::*;

    /// A loaded crate, with two others beside its root.
    struct Crates {
        folder: tempfile::TempDir,
        workspace: Workspace,
        budget: Budget,
    }

    impl Crates {
        fn new() -> Self {
            let folder = tempfile::tempdir().unwrap();
            let root = folder.path().canonicalize().unwrap().join("own");
            let workspace = Workspace::new(&root, true, Monitors::default());
            let crates = Self { folder, workspace, budget: Budget::new(Duration::MAX) };
            for name in ["own", "direct", "patched"] {
                crates.write_crate(name, "");
            }
            crates.workspace.load_project(&Environment::current(), &crates.budget).unwrap();
            crates
        }

        fn write(&self, path: &str, text: &str) {
            let path = self.folder.path().join(path);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, text).unwrap();
            self.workspace.sync(&self.budget).unwrap();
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
        let neighbours = crates.workspace.neighbours.borrow();
        let watched = |name| neighbours.keys().any(|folder| folder.ends_with(name));
        assert!(watched("direct") && watched("patched"));
    }

    #[test]
    fn a_target_that_follows_a_mended_manifest_is_seen() {
        let crates = Crates::new();
        crates.write_crate("own", "[broken");
        assert!(crates.workspace.project.borrow().is_none());
        crates.write_crate("own", "");
        crates.write("own/examples/show.rs", "");
        let project = crates.workspace.project.borrow().clone().unwrap();
        assert!(project.is_target(&crates.workspace.files.root.join("examples/show.rs")));
    }
}
