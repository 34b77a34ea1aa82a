//! The server that a tree uses for each language: its own, or another work tree's.

use std::cell::{Cell, RefCell, RefMut};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::SystemTime;

use refactor_lsp::{Monitor, Profile, Server};
use refactor_process::{Budget, Environment};
use refactor_shadow::KeptTree;

use super::language::Language;
use super::pool::{Host, Offer, Terms, User};
use super::running::{Running, digest};
use super::session::Session;
use crate::api::Result;
use crate::workspace::{DiskChange, Files, View};

/// Each server's state, for `status`, which must not wait for a request.
pub(crate) type Monitors = Arc<Mutex<Vec<Monitor>>>;

/// Why a tree stops using a shared server.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Departure {
    /// Its project has changed, or the process is gone. Another shared server may do.
    Outdated,
    /// It needs a server of its own.
    Unfit,
}

/// What a server was started in. A change calls for a new one.
#[derive(PartialEq)]
struct Setting {
    profile: Profile,
    environment: Environment,
    /// When each folder of installed packages had last changed.
    packages: Vec<(PathBuf, SystemTime)>,
}

struct Entry {
    running: Running,
    setting: Setting,
    search_path: Vec<PathBuf>,
    /// Whether it had loaded everything when it last answered.
    is_well: bool,
    copy: Option<CopyServer>,
}

/// A second server, for views that hold a new file.
pub(super) struct CopyServer {
    /// Before the tree, so that it ends before that is let go.
    pub running: Running,
    pub kept: KeptTree,
    /// The folders of packages that were linked into it, each with its last change.
    pub installed: Vec<(PathBuf, Option<SystemTime>)>,
}

impl Entry {
    fn all(&mut self) -> impl Iterator<Item = &mut Running> {
        std::iter::once(&mut self.running).chain(self.copy.as_mut().map(|it| &mut it.running))
    }
}

/// One for each language that has been needed.
pub(crate) struct Servers {
    entries: RefCell<Vec<Entry>>,
    monitors: Monitors,
    /// The last one since this tree was last at rest.
    departure: Cell<Option<Departure>>,
}

impl Servers {
    pub fn new(monitors: Monitors) -> Self {
        monitors.lock().unwrap_or_else(PoisonError::into_inner).clear();
        Self { entries: RefCell::default(), monitors, departure: Cell::default() }
    }

    pub fn is_empty(&self) -> bool {
        self.entries.borrow().is_empty()
    }

    fn entry(&self, name: &str) -> Option<RefMut<'_, Entry>> {
        RefMut::filter_map(self.entries.borrow_mut(), |all| {
            all.iter_mut().find(|it| it.running.profile.name == name)
        })
        .ok()
    }

    pub fn get(&self, name: &str) -> Option<RefMut<'_, Running>> {
        Some(RefMut::map(self.entry(name)?, |it| &mut it.running))
    }

    pub(super) fn copy(&self, name: &str) -> Option<RefMut<'_, CopyServer>> {
        RefMut::filter_map(self.entry(name)?, |it| it.copy.as_mut()).ok()
    }

    /// Gives the one that it had.
    pub(super) fn set_copy(&self, name: &str, copy: Option<CopyServer>) -> Option<CopyServer> {
        let earlier = std::mem::replace(&mut self.entry(name)?.copy, copy);
        self.list_monitors();
        earlier
    }

    pub fn reload(&self, name: &str) {
        self.entry(name).iter_mut().flat_map(|it| it.all()).for_each(Running::reload);
    }

    pub(super) fn set_well(&self, name: &str, is_well: bool) {
        self.entry(name).iter_mut().for_each(|it| it.is_well = is_well);
    }

    fn each(&self, action: impl FnMut(&mut Running)) {
        self.entries.borrow_mut().iter_mut().flat_map(Entry::all).for_each(action);
    }

    /// Passes on what has changed on disk.
    pub fn notify(&self, changes: &[DiskChange]) {
        self.each(|running| {
            running.forget_answers();
            changes.iter().for_each(|change| running.note(change));
        });
    }

    /// Takes back any overlay, and sets the servers to work on the disk's text. One in a copy is
    /// told nothing until that copy is updated.
    pub fn rest(&self, files: &Files, budget: &Budget) {
        self.departure.take();
        self.entries.borrow_mut().iter_mut().for_each(|it| it.running.rest(files, budget));
    }

    /// Makes the next request ask the servers themselves, whatever they have answered before.
    pub fn forget_answers(&self) {
        self.each(Running::forget_answers);
    }

    /// Sends a file again that a server has said something untrue about.
    pub fn resend(&self, files: &Files, path: &Path) {
        self.forget_answers();
        self.each(|running| files.aliases(path).into_iter().for_each(|it| running.send(it)));
    }

    pub(super) fn end_turns(&self) {
        self.each(|running| running.host.end_turn(running.user));
    }

    /// Keeps any further tree from using these servers.
    pub fn withdraw(&self) {
        self.each(|running| running.host.set_offer(None));
    }

    pub(super) fn leave(&self, name: &str, why: Departure) {
        self.end_turns();
        self.replace(name, None);
        // A second one means that it would only go round in circles.
        self.departure.set(Some(self.departure.get().map_or(why, |_| Departure::Unfit)));
    }

    fn replace(&self, name: &str, entry: Option<Entry>) {
        self.entries.borrow_mut().retain(|it| it.running.profile.name != name);
        self.entries.borrow_mut().extend(entry);
        self.list_monitors();
    }

    fn list_monitors(&self) {
        let mut all = Vec::new();
        self.each(|running| all.push(running.host.monitor.clone()));
        *self.monitors.lock().unwrap_or_else(PoisonError::into_inner) = all;
    }
}

impl Session<'_> {
    /// Makes sure that the language's server is one for this project, profile and environment.
    pub(super) fn ensure_server(&self, language: &dyn Language) -> Result<()> {
        let (files, servers) = (self.files(), &self.cache.servers);
        let (profile, environment) = (language.server_profile(self), &self.task.call.environment);
        let stamp = |folder: PathBuf| modified(&folder).map(|at| (folder, at));
        let folders = profile.package_folders(&files.root, environment);
        let packages = folders.into_iter().filter_map(stamp).collect();
        let relevant = profile.build_environment(&self.environment_for(&profile)?);
        let setting = Setting { environment: relevant, packages, profile };
        let (name, search_path) = (&language.profile().name, environment.search_path());
        // Another `PATH` may hold whatever a server that is in trouble has missed.
        let fits = |it: &RefMut<Entry>| {
            it.setting == setting && (it.is_well || it.search_path == search_path)
        };
        let kept = servers.entry(name).filter(fits).map(|it| {
            let Running { host, is_guest, .. } = &it.running;
            (!it.running.is_shared() && !is_guest && host.offer().is_none()).then(|| host.clone())
        });
        match kept {
            Some(Some(reloaded)) => self.offer(&reloaded, self.terms(language, &setting)),
            Some(None) => Ok(()),
            None => {
                servers.replace(name, None);
                let running = self.find_server(language, &setting)?;
                let entry = Entry { running, setting, search_path, is_well: false, copy: None };
                servers.replace(name, Some(entry));
                Ok(())
            }
        }
    }

    fn terms(&self, language: &dyn Language, setting: &Setting) -> Option<Terms> {
        let Setting { profile, environment, .. } = setting;
        let layout = language.layout(self)?;
        Some(Terms { profile: profile.clone(), environment: environment.clone(), layout })
    }

    fn sources_of(&self, profile: &Profile) -> Result<Vec<PathBuf>> {
        let paths = self.files().paths(&View::default(), |it| profile.reads(it))?;
        Ok(paths
            .iter()
            .flat_map(|it| it.strip_prefix(&self.files().root))
            .map(Into::into)
            .collect())
    }

    fn offer(&self, host: &Host, terms: Option<Terms>) -> Result<()> {
        let Some(terms) = terms else { return Ok(()) };
        host.set_offer(Some(Offer { sources: self.sources_of(&terms.profile)?, terms }));
        Ok(())
    }

    fn find_server(&self, language: &dyn Language, setting: &Setting) -> Result<Running> {
        let (files, pool, profile) = (self.files(), &self.task.state.pool, &setting.profile);
        let project_files = files.paths(&View::default(), |path| profile.is_project_file(path))?;
        let project_files = project_files.into_iter().filter_map(|it| Some((digest(&it)?, it)));
        let project_files = project_files.map(|(digest, path)| (path, digest)).collect();
        let (terms, user) = (self.terms(language, setting), User::new());
        let may_share = self.cache.servers.departure.get() != Some(Departure::Unfit);
        let mut tried = Vec::new();
        let host = loop {
            let choosing = pool.choose(self.task.budget)?;
            let is_offered = |host: &Arc<Host>| {
                host.offer().is_some_and(|it| may_share && Some(&it.terms) == terms.as_ref())
                    && !tried.contains(&Arc::as_ptr(host))
            };
            let Some(host) = pool.hosts().into_iter().find(is_offered) else {
                let host = self.new_host(profile)?;
                self.offer(&host, terms)?;
                break host;
            };
            drop(choosing);
            let differing = self.join(&host, user, language);
            host.end_turn(user);
            if let Some(differing) = differing? {
                let mut running = Running::new(profile.clone(), (host, user), true, project_files);
                differing.into_iter().for_each(|it| running.send(it));
                return Ok(running);
            }
            tried.push(Arc::as_ptr(&host));
        };
        Ok(Running::new(profile.clone(), (host, user), false, project_files))
    }

    /// The sources in which this tree differs from what the server has read. `None` if the server
    /// cannot answer for it.
    fn join(
        &self,
        host: &Host,
        user: User,
        language: &dyn Language,
    ) -> Result<Option<Vec<PathBuf>>> {
        let (root, budget) = (&self.files().root, self.task.budget);
        let _step = budget.step("join another work tree's server");
        let has_read = |relative: &PathBuf| host.has_read(relative, &root.join(relative));
        let inputs = language.build_inputs(self)?;
        let inputs: Vec<PathBuf> =
            inputs.iter().flat_map(|it| it.strip_prefix(root)).map(Into::into).collect();
        let Some(offer) = host.offer().filter(|_| inputs.iter().all(has_read)) else {
            return Ok(None);
        };
        let Some(mut loaded) = host.take_turn(user, budget)? else { return Ok(None) };
        loaded.server.set_shared(true);
        // It reads the disk until it has loaded, so only then is it known what it has read.
        let is_loaded = loaded.server.wait_until_loaded(budget).is_ok();
        budget.check()?;
        let is_still_offered = host.offer().is_some_and(|it| Arc::ptr_eq(&it, &offer));
        if !(is_loaded && is_still_offered && inputs.iter().all(has_read)) {
            return Ok(None);
        }
        host.add_build_inputs(inputs);
        let mut sources = self.sources_of(language.profile())?;
        sources.extend(offer.sources.iter().cloned());
        sources.sort();
        sources.dedup();
        Ok(Some(sources.iter().filter(|it| !has_read(it)).map(|it| root.join(it)).collect()))
    }

    /// The caller's environment, in which the language's tools find the project's own packages.
    pub fn environment_for(&self, profile: &Profile) -> Result<Environment> {
        let files = self.files();
        if !profile.has_package_markers() {
            return Ok(self.task.call.environment.clone());
        }
        let markers = files.paths(&View::default(), |path| {
            profile.marks_a_package(path) && !files.is_ignored(path)
        })?;
        Ok(profile.with_packages(&self.task.call.environment, &markers))
    }

    fn new_host(&self, profile: &Profile) -> Result<Arc<Host>> {
        let (files, state) = (self.files(), self.task.state);
        let environment = self.environment_for(profile)?;
        let folder = state.pool.free_folder(&state.state_dir()?, &profile.name);
        let mut server = Server::new(profile.clone(), &files.root, &folder, environment);
        let markers = files.paths(&View::default(), |path| {
            profile.is_root_marker(path) && !files.is_ignored(path)
        })?;
        server.folders = markers.iter().filter_map(|it| Some(it.parent()?.to_owned())).collect();
        server.folders.dedup();
        if server.folders.contains(&files.root) {
            server.folders.clear();
        }
        Ok(state.pool.add(server, &files.root, folder))
    }
}

pub(super) fn modified(folder: &Path) -> Option<SystemTime> {
    folder.metadata().ok()?.modified().ok()
}
