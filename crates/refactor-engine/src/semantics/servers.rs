//! The running language servers, and the texts that each has been shown.

use std::cell::{RefCell, RefMut};
use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::SystemTime;

use refactor_disk::ChangeKind;
use refactor_lsp::{CacheKey, Monitor, Profile, Server};
use refactor_process::{Budget, Environment};
use refactor_text::Digest;

use crate::api::Result;
use crate::workspace::{DiskChange, Files, View};

/// Each server's state, for `status`, which must not wait for a request.
pub(crate) type Monitors = Arc<Mutex<Vec<Monitor>>>;

pub(crate) struct Running {
    pub server: Server,
    pub profile: Profile,
    environment: Environment,
    search_path: Vec<PathBuf>,
    /// When each folder of installed packages had last changed.
    packages: Vec<(PathBuf, SystemTime)>,
    /// The files that the server was last shown proposed text for.
    overlaid: BTreeSet<PathBuf>,
    /// Sources whose changes nothing would tell it of. It is sent them with every query.
    unlisted: BTreeSet<PathBuf>,
    /// What the files that make the project held, so that touching one reloads nothing.
    pub project_files: HashMap<PathBuf, Digest>,
}

/// One for each language that has been needed.
pub(crate) struct Servers {
    running: RefCell<Vec<Running>>,
    monitors: Monitors,
}

impl Servers {
    pub fn new(monitors: Monitors) -> Self {
        monitors.lock().unwrap_or_else(PoisonError::into_inner).clear();
        Self { running: RefCell::default(), monitors }
    }

    pub fn is_empty(&self) -> bool {
        self.running.borrow().is_empty()
    }

    pub fn get(&self, name: &str) -> Option<RefMut<'_, Running>> {
        RefMut::filter_map(self.running.borrow_mut(), |all| {
            all.iter_mut().find(|it| it.profile.name == name)
        })
        .ok()
    }

    fn each(&self, action: impl FnMut(&mut Running)) {
        self.running.borrow_mut().iter_mut().for_each(action);
    }

    /// Passes on what has changed on disk.
    pub fn notify(&self, files: &Files, changes: &[DiskChange]) {
        self.each(|running| {
            running.server.forget_answers();
            if changes.iter().filter(|change| running.note(files, change)).count() > 0 {
                running.server.reload();
            }
        });
    }

    /// Takes back any overlay, and sets the servers to work on the disk's text.
    pub fn rest(&self, files: &Files, budget: &Budget) {
        self.each(|running| {
            running.show(files, &View::default());
            let _ = running.server.flush(budget);
        });
    }

    /// Makes the next request ask the servers themselves, whatever they have answered before.
    pub fn forget_answers(&self) {
        self.each(|running| running.server.forget_answers());
    }

    /// Sends a file again that a server has said something untrue about.
    pub fn resend(&self, files: &Files, path: &Path) {
        self.forget_answers();
        self.each(|running| _ = running.push(files, &View::default(), path));
    }

    /// Makes sure that the server, if one is needed, is the one for this profile and environment.
    pub fn ensure(
        &self,
        files: &Files,
        profile: Profile,
        environment: &Environment,
        state_dir: &Path,
    ) -> Result<()> {
        let relevant = profile.build_environment(environment);
        let mut running = self.running.borrow_mut();
        let stamp =
            |folder: PathBuf| folder.metadata().ok()?.modified().ok().map(|at| (folder, at));
        let folders = profile.package_folders(&files.root, environment);
        let packages: Vec<_> = folders.into_iter().filter_map(stamp).collect();
        let search_path = environment.search_path();
        let fits = |it: &Running| {
            // Another `PATH` may hold whatever a server that is in trouble has missed.
            let is_well =
                it.server.installation().is_some() && it.server.health_warning().is_none();
            (&it.profile, &it.environment, &it.packages) == (&profile, &relevant, &packages)
                && (is_well || it.search_path == search_path)
        };
        if running.iter().any(fits) {
            return Ok(());
        }
        running.retain(|it| it.profile.name != profile.name);
        let project_files = files.paths(&View::default(), |path| profile.is_project_file(path))?;
        let project_files = project_files
            .into_iter()
            .filter_map(|path| Some((path.clone(), digest(&path)?)))
            .collect();
        let sources = files.paths(&View::default(), |path| {
            profile.marks_a_package(path) && !files.is_ignored(path)
        })?;
        let environment = profile.with_packages(environment, &sources);
        let mut server = Server::new(profile.clone(), &files.root, state_dir, environment);
        let markers = files.paths(&View::default(), |path| {
            profile.is_root_marker(path) && !files.is_ignored(path)
        })?;
        server.folders = markers.iter().filter_map(|it| Some(it.parent()?.to_owned())).collect();
        server.folders.dedup();
        if server.folders.contains(&files.root) {
            server.folders.clear();
        }
        running.push(Running {
            server,
            profile,
            environment: relevant,
            search_path,
            packages,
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
    /// For a second server, which has been given the same documents.
    pub fn with_server(&self, server: Server) -> Self {
        let (environment, search_path, packages, project_files) = Default::default();
        let (profile, overlaid, unlisted) =
            (self.profile.clone(), self.overlaid.clone(), self.unlisted.clone());
        Self {
            server,
            profile,
            environment,
            search_path,
            packages,
            overlaid,
            unlisted,
            project_files,
        }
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
        self.server.set_cache_key(CacheKey { texts, is_proposed });
        self.overlaid = overlaid;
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
