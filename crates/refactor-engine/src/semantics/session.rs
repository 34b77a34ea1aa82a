//! A request's hold on the files, the languages and their servers.

use std::cell::RefCell;
use std::path::{Path, PathBuf};
use std::sync::{Arc, MutexGuard};

use refactor_disk::{ChangeKind, Tracker};

use super::cache::Cache;
use super::language::Language;
use super::ledger::Ledger;
use super::task::Task;
use crate::api::report::WarningKind;
use crate::api::{Error, ErrorKind, Result, text};
use crate::workspace::{DiskChange, Files, Plan, Source, View, real_path};

pub(crate) struct Session<'a> {
    pub task: &'a Task<'a>,
    pub cache: MutexGuard<'a, Cache>,
    /// The servers that are known to fit this request's settings and environment.
    pub(super) ready_servers: RefCell<Vec<String>>,
    /// The ledgers that planners have settled. The checks learn from them what a plan depends on.
    pub(super) ledgers: RefCell<Vec<Ledger>>,
    /// The servers whose questions go to the one in a copy of the tree.
    pub(super) in_copies: RefCell<Vec<String>>,
    /// Files about which the server has said something untrue.
    doubted: RefCell<Vec<PathBuf>>,
}

impl<'a> Task<'a> {
    /// Waits for the cache and brings it up to date.
    pub fn session(&'a self) -> Result<Session<'a>> {
        let _step = self.budget.step("look for changes");
        let mut cache = self.state.cache(self.budget)?;
        cache.configure(&self.settings);
        if self.state.is_resident() {
            cache.sync(self.budget)?;
        } else {
            cache.files.scan_on_demand(self.budget);
        }
        for link in cache.files.unfollowed_links().iter().filter(|it| !cache.files.is_ignored(it)) {
            let (link, most) = (cache.files.name(link), Tracker::MOST_BEHIND_LINK);
            let message = format!(
                "{link} leads to over {most} files outside the root; they are not searched"
            );
            self.warn(WarningKind::Link, message, Vec::new());
        }
        let (ready_servers, ledgers, in_copies, doubted) = Default::default();
        Ok(Session { task: self, cache, ready_servers, ledgers, in_copies, doubted })
    }
}

impl Drop for Session<'_> {
    fn drop(&mut self) {
        self.cache.servers.end_turns();
    }
}

impl Session<'_> {
    pub fn files(&self) -> &Files {
        &self.cache.files
    }

    /// The real path of one that the caller gave.
    pub fn path(&self, given: &Path) -> PathBuf {
        real_path(&self.task.call.folder.join(given))
    }

    pub fn open(&self, view: &View, given: &Path) -> Result<Arc<Source>> {
        self.files().require(view, &self.path(given))
    }

    pub fn languages(&self) -> impl DoubleEndedIterator<Item = &dyn Language> {
        self.cache.languages().iter().map(|it| &**it)
    }

    /// It takes the files that no language owns, since it may include a file of any name.
    pub fn default_language(&self) -> &dyn Language {
        &*self.cache.languages()[0]
    }

    pub fn language_of(&self, path: &Path) -> Option<&dyn Language> {
        self.languages().find(|it| it.owns(path))
    }

    pub fn require_language(&self, source: &Source) -> Result<&dyn Language> {
        self.language_of(&source.path).ok_or_else(|| {
            let message = format!("no language server is set up for {}", source.name);
            let hint = text![
                "use ",
                Command::Edit,
                ", or add a server for it under [servers] in refactor.toml"
            ];
            Error::new(ErrorKind::Unsupported, message, hint)
        })
    }

    /// Whether the file is that language's, and not an earlier one's.
    pub fn is_in(&self, language: &dyn Language, path: &Path) -> bool {
        self.language_of(path).is_some_and(|it| it.is(language))
    }

    /// The languages of the files that a plan changes.
    pub fn languages_of(&self, plan: &Plan) -> Vec<&dyn Language> {
        self.languages().filter(|own| plan.sources().any(|it| self.is_in(*own, &it.path))).collect()
    }

    /// The ledgers that have been settled since the last call.
    pub fn take_ledgers(&self) -> Vec<Ledger> {
        self.ledgers.take()
    }

    /// The number of the way in which the language's project is to be loaded. The first is 0.
    pub fn attempt(&self, language: &dyn Language) -> usize {
        self.task.state.pool.attempt(&self.task.state.attempts, &language.profile().name)
    }

    pub fn doubt(&self, path: &Path) {
        self.doubted.borrow_mut().push(path.to_owned());
    }

    /// Runs `work`. If it fails because the server and a file disagree, sends that file again and
    /// asks once more.
    pub fn with_resync<T>(&self, work: impl Fn() -> Result<T>) -> Result<T> {
        let report = self.task.report.borrow().clone();
        let first = work();
        let doubted = self.doubted.take();
        if first.is_ok() || doubted.is_empty() {
            return first;
        }
        self.task.report.replace(report);
        self.ledgers.take();
        self.in_copies.take().iter().for_each(|it| _ = self.cache.servers.set_copy(it, None));
        self.ready_servers.take();
        self.cache.sync(self.task.budget)?;
        for path in doubted {
            self.files().forget(&path);
            self.cache.servers.resend(self.files(), &path);
            self.cache.notify_languages(
                &[DiskChange { path, kind: ChangeKind::Modified }],
                self.task.budget,
            );
        }
        work()
    }
}
