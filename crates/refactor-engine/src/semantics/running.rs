//! One tree's use of a server: what the server has yet to be told, and the texts that it is shown.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::{Path, PathBuf};
use std::sync::{Arc, MutexGuard};

use refactor_disk::ChangeKind;
use refactor_lsp::{CacheKey, Profile, Server};
use refactor_process::{Budget, Environment, Stopped};
use refactor_text::Digest;

use super::pool::{Host, Loaded, User};
use crate::workspace::{DiskChange, Files, View};

pub(crate) struct Running {
    pub profile: Profile,
    pub(super) host: Arc<Host>,
    pub(super) user: User,
    /// Whether the server has loaded another tree.
    pub(super) is_guest: bool,
    /// What the files that make the project held, so that touching one reloads nothing.
    pub project_files: HashMap<PathBuf, Digest>,
    /// See [`Server::counts_separators`]. It is known once the server has answered.
    pub(super) counts_separators: bool,
    /// The files that the server was last shown proposed text for.
    overlaid: BTreeSet<PathBuf>,
    /// Sources whose changes nothing would tell it of. It is sent them with every query.
    unlisted: BTreeSet<PathBuf>,
    /// Whether this request has compared the data files of the build.
    has_compared_data: bool,
    untold: Untold,
}

/// It is told at the next turn, since another tree may be using the server now.
#[derive(Default)]
struct Untold {
    changes: BTreeMap<PathBuf, ChangeKind>,
    /// The saved files to hold open.
    opened: Option<Vec<PathBuf>>,
    new_folders: BTreeSet<PathBuf>,
    forgets_answers: bool,
    reloads: bool,
}

pub(super) fn digest(path: &Path) -> Option<Digest> {
    std::fs::read(path).ok().map(Digest::of)
}

impl Running {
    pub(super) fn new(
        profile: Profile,
        (host, user): (Arc<Host>, User),
        is_guest: bool,
        project_files: HashMap<PathBuf, Digest>,
    ) -> Self {
        let (overlaid, unlisted, untold) = Default::default();
        Self {
            profile,
            host,
            user,
            is_guest,
            project_files,
            counts_separators: false,
            overlaid,
            unlisted,
            has_compared_data: false,
            untold,
        }
    }

    pub(super) fn is_shared(&self) -> bool {
        self.is_guest || Arc::strong_count(&self.host) > 1
    }

    /// The same, for a caller that holds a second handle on the host.
    pub(super) fn is_shared_beyond(&self, handle: &Arc<Host>) -> bool {
        self.is_guest || Arc::strong_count(handle) > 2
    }

    pub fn reload(&mut self) {
        self.untold.reloads = true;
    }

    pub(super) fn add_folder(&mut self, path: PathBuf) {
        self.untold.new_folders.insert(path);
    }

    /// The environment that the server was started in.
    pub(super) fn environment(&self) -> &Environment {
        &self.host.environment
    }

    /// A second server with the same documents. See [`Server::in_copy`].
    pub(super) fn in_copy(
        &mut self,
        files: &Files,
        (top, environment): (&Path, Environment),
        budget: &Budget,
    ) -> Result<Self, Stopped> {
        let server = self.caught_up(files, budget, |it| it.in_copy(top, environment))?;
        let host = Host::new(server, &files.root, top.to_owned()).into();
        let own =
            Self::new(self.profile.clone(), (host, self.user), false, self.project_files.clone());
        Ok(Self { overlaid: self.overlaid.clone(), unlisted: self.unlisted.clone(), ..own })
    }

    /// See [`Server::given_files`].
    pub(super) fn given_files(
        &mut self,
        files: &Files,
        budget: &Budget,
    ) -> Result<Vec<PathBuf>, Stopped> {
        self.caught_up(files, budget, Server::given_files)
    }

    fn caught_up<T>(
        &mut self,
        files: &Files,
        budget: &Budget,
        read: impl FnOnce(&Server) -> T,
    ) -> Result<T, Stopped> {
        let host = self.host.clone();
        let mut loaded = host.take_turn(self.user, budget)?.ok_or(Stopped::TimedOut)?;
        self.catch_up(&mut loaded, files, self.is_shared_beyond(&host));
        Ok(read(&loaded.server))
    }

    /// Whether the project has changed since the server loaded it.
    pub(super) fn is_outdated(&self) -> bool {
        self.untold.reloads
    }

    pub(super) fn forget_answers(&mut self) {
        self.untold.forgets_answers = true;
    }

    /// Has the file's saved text sent.
    pub(super) fn send(&mut self, path: PathBuf) {
        self.untold.changes.entry(path).or_insert(ChangeKind::Modified);
    }

    pub(super) fn set_unlisted(&mut self, unlisted: &BTreeSet<PathBuf>) {
        // The stand-in for a target's missing root counts only if the server has it while it loads.
        if unlisted.difference(&self.unlisted).any(|path| !path.exists()) {
            self.reload();
        }
        self.unlisted.clone_from(unlisted);
    }

    /// Has the server hold these files' saved text. Some servers search no others.
    pub(super) fn open(&mut self, paths: &[PathBuf]) {
        let earlier = self.untold.opened.replace(paths.to_vec());
        earlier.into_iter().flatten().for_each(|it| self.send(it));
    }

    pub(super) fn note(&mut self, change: &DiskChange) {
        if self.profile.reads(&change.path) {
            self.untold.changes.insert(change.path.clone(), change.kind);
            let started = self
                .host
                .monitor
                .started()
                .filter(|_| change.kind == ChangeKind::Created && !self.is_guest);
            let is_new = |folder: &&Path| {
                let made = folder.metadata().and_then(|it| it.created().or(it.modified()));
                *folder != self.host.root
                    && made.ok().zip(started).is_some_and(|(made, started)| made >= started)
            };
            let folders: Vec<_> =
                change.path.ancestors().skip(1).take_while(is_new).map(Path::to_owned).collect();
            self.untold.new_folders.extend(folders);
        }
        self.untold.reloads |= self.profile.is_project_file(&change.path)
            && match digest(&change.path) {
                Some(now) => self.project_files.insert(change.path.clone(), now) != Some(now),
                None => self.project_files.remove(&change.path).is_some(),
            };
    }

    /// Macros read data files from the loaded tree whenever they expand, and no text can stand in.
    pub(super) fn compare_data(&mut self, files: &Files) {
        if self.is_guest && !std::mem::replace(&mut self.has_compared_data, true) {
            let mut data = self.host.build_inputs();
            data.retain(|it| !self.profile.reads(it) && !self.profile.is_project_file(it));
            self.untold.reloads |=
                !data.iter().all(|it| self.host.has_read(it, &files.root.join(it)));
        }
    }

    /// Whether the server would have to load or build something anew, which a shared one never does.
    pub(super) fn has_outgrown_it(&self, files: &Files) -> bool {
        let mut changed = self.untold.changes.keys().flat_map(|it| it.strip_prefix(&files.root));
        self.untold.reloads || changed.any(|it| self.host.is_built_from(it))
    }

    /// Tells the server all that it has missed of this tree.
    pub(super) fn catch_up(&mut self, loaded: &mut Loaded, files: &Files, is_shared: bool) {
        let server = &mut loaded.server;
        server.set_shared(is_shared);
        if loaded.shown.replace(self.user) != Some(self.user) {
            server.speak_for(&files.root);
            server.given_files().into_iter().for_each(|it| self.send(it));
            self.forget_answers();
        }
        let Untold { changes, opened, new_folders, forgets_answers, reloads } =
            std::mem::take(&mut self.untold);
        if forgets_answers {
            server.forget_answers();
        }
        for (path, kind) in changes {
            let source = files.get(&View::default(), &files.real(&path)).ok().flatten();
            let source = source.filter(|_| kind != ChangeKind::Deleted);
            server.set_text(&path, source.map(|source| source.text.clone()));
        }
        new_folders.iter().for_each(|it| server.add_folder(it));
        if let Some(paths) = opened {
            server.release_all_but(&paths);
            paths.iter().for_each(|it| _ = self.push(server, files, &View::default(), it));
        }
        if reloads {
            self.host.set_offer(None);
            server.reload();
        }
    }

    /// Takes back any overlay, and sets the server to work on the disk's text, unless another tree
    /// has had it since or this one is about to leave it.
    pub(super) fn rest(&mut self, files: &Files, budget: &Budget) {
        self.has_compared_data = false;
        let host = self.host.clone();
        let (turn, is_shared) = (host.try_turn(self.user), self.is_shared_beyond(&host));
        let is_own = |it: &MutexGuard<Loaded>| {
            !is_shared || it.shown == Some(self.user) && !self.has_outgrown_it(files)
        };
        if let Some(mut loaded) = turn.filter(is_own) {
            self.catch_up(&mut loaded, files, is_shared);
            self.show(&mut loaded.server, files, &View::default());
            let _ = loaded.server.flush(budget);
        }
        host.end_turn(self.user);
    }

    /// Makes the server see `view`, and takes back whatever it was shown before. Every query starts
    /// here, so none can see another's overlay.
    pub(super) fn show(&mut self, server: &mut Server, files: &Files, view: &View) {
        let overlaid: BTreeSet<_> = view
            .overlay()
            .keys()
            .filter(|path| self.profile.reads(path))
            .chain(&self.unlisted)
            .cloned()
            .collect();
        for path in std::mem::take(&mut self.overlaid).difference(&overlaid) {
            self.push(server, files, view, path);
        }
        let texts: Vec<_> = overlaid
            .iter()
            .map(|it| (it, self.push(server, files, view, it).map(|text| Digest::of(&*text))))
            .collect();
        let (texts, is_proposed) = (Digest::of(format!("{texts:?}")), !view.overlay().is_empty());
        server.set_cache_key(CacheKey { texts, is_proposed });
        self.overlaid = overlaid;
    }

    fn push(
        &self,
        server: &mut Server,
        files: &Files,
        view: &View,
        path: &Path,
    ) -> Option<Arc<str>> {
        let text = files.get(view, path).ok().flatten().map(|source| source.text.clone());
        // While the root of any target is missing, the server checks no file at all.
        let text = text.or_else(|| self.unlisted.contains(path).then(|| "".into()));
        for alias in files.aliases(path) {
            server.set_text(&alias, text.clone());
        }
        text
    }
}
