//! The entry point that every front end calls.

use std::path::{Path, PathBuf};
use std::sync::{Arc, PoisonError};

use refactor_disk::Lock;
use refactor_process::{Budget, release_freed_memory};
use refactor_shadow::Shadow;

use super::stack::on_parser_stack;
use super::{dispatch, recovery, run};
use crate::api::report::{Report, ServerReport, Warning, WarningKind};
use crate::api::request::{Call, Request};
use crate::api::{ErrorKind, Result};
use crate::languages::REGISTRY;
use crate::semantics::{Lifetime, Pool, State, Task, handles};
use crate::workspace::Settings;

/// One workspace. Requests may run at once: writes take turns, and queries wait only for the server.
pub struct Engine {
    pub(super) state: State,
}

impl Engine {
    /// For a single request. It looks at no more of the tree than that request needs.
    pub fn new(root: &Path, home: &Path) -> Self {
        Self { state: State::new(root, home, Lifetime::OneRequest, REGISTRY) }
    }

    /// For a process that serves many requests.
    pub fn resident(root: &Path, home: &Path) -> Self {
        Self::in_pool(root, home, Arc::default())
    }

    /// The same, for one of several work trees that share their servers.
    pub fn in_pool(root: &Path, home: &Path, pool: Arc<Pool>) -> Self {
        let mut state = State::new(root, home, Lifetime::Resident, REGISTRY);
        state.pool = pool;
        let shadows = shadows(home);
        std::thread::spawn(move || Shadow::prune(shadows));
        Self { state }
    }

    #[cfg(test)]
    pub(crate) fn of(state: State) -> Self {
        Self { state }
    }

    /// Whether the request should go to the daemon.
    pub fn needs_server(&self, call: &Call) -> bool {
        run::needs_server(&self.state, call, &self.state.settings().unwrap_or_default())
    }

    /// # Panics
    ///
    /// A bug's panic is passed on: a report would claim to know whether anything was written, and
    /// only recovery and the history can tell. The next request starts from a fresh workspace.
    pub fn run(&self, call: &Call, budget: &Budget) -> Report {
        match on_parser_stack(|| self.run_here(call, budget)) {
            Ok(ended) => ended.unwrap_or_else(|panic| std::panic::resume_unwind(panic)),
            Err(error) => Report::new().with_error(error),
        }
    }

    fn run_here(&self, call: &Call, budget: &Budget) -> Report {
        let mut task = Task::new(&self.state, call, budget, Settings::default());
        let result = self.recover(budget).and_then(|warnings| {
            task.report.get_mut().warnings = warnings;
            match self.state.settings() {
                Ok(settings) => {
                    let runs_nothing = matches!(call.request, Request::Read(_) | Request::Log(_));
                    let warning = settings.untrusted_warning().filter(|_| !runs_nothing);
                    task.report.get_mut().warnings.extend(warning);
                    task.settings = settings;
                }
                // Otherwise a broken settings file could not be mended, or the breaking undone.
                Err(error) if dispatch::can_mend_settings(call) => {
                    task.warn(WarningKind::Settings, error.message, Vec::new())
                }
                Err(error) => return Err(error),
            }
            task.level = dispatch::level(call, &task.settings);
            run::run(&task).and_then(|()| task.require_same_project())
        });
        if task.must_restart.get() && budget.check().is_ok() {
            let mut report = self.run_here(call, budget);
            // Recovery tells only once what it did.
            let told = task.report.into_inner().warnings.into_iter();
            let told =
                told.filter(|it| matches!(it.kind, WarningKind::Recovered | WarningKind::HalfDone));
            report.warnings.splice(..0, told);
            return report;
        }
        // The hint is to try again, which must not meet the same answer from memory.
        if result.as_ref().is_err_and(|it| matches!(it.kind, ErrorKind::Server | ErrorKind::Stale))
        {
            self.state.cache(budget).iter().for_each(|cache| cache.servers.forget_answers());
        }
        let mut report = task.report.into_inner();
        report.timings = call.options.timings.then(|| budget.timings());
        if let Some(symbols) = &report.symbols {
            let _ = handles::remember(&self.state.store, symbols);
        }
        match result {
            Ok(()) => report,
            Err(error) => report.with_error(error),
        }
    }

    /// Puts back what a killed commit left half written.
    pub fn recover(&self, budget: &Budget) -> Result<Vec<Warning>> {
        if !self.state.store.needs_recovery() {
            return Ok(Vec::new());
        }
        recovery::recover(&self.state, &Lock::acquire(&self.state.root, budget)?)
    }

    /// Tells a running server what has changed on disk, and takes back any overlay, so that the
    /// next request finds less to wait for. That request would do both itself.
    pub fn sync_servers(&self, budget: &Budget) {
        let _ = on_parser_stack(|| {
            let Some(cache) = self.state.idle_cache() else { return };
            if let Err(error) = cache.sync(budget) {
                tracing::warn!("could not look for changes: {error}");
            }
            cache.rest(budget);
        });
        release_freed_memory();
    }

    /// Keeps further work trees from using its servers. Those that do already go on.
    pub fn withdraw_servers(&self, budget: &Budget) {
        self.state.cache(budget).iter().for_each(|cache| cache.servers.withdraw());
    }

    pub fn servers(&self) -> Vec<ServerReport> {
        let monitors = self.state.monitors.lock().unwrap_or_else(PoisonError::into_inner);
        monitors
            .iter()
            .map(|it| it.status())
            .map(|it| ServerReport { name: it.name, pid: it.pid, state: it.state.into() })
            .collect()
    }

    pub fn shadow_bytes(&self) -> Option<u64> {
        let all = State::shadows_in(self.state.store.dir());
        all.filter_map(|it| Shadow::new(&it, &self.state.root).size()).reduce(|a, b| a + b)
    }

    pub fn state_dir(&self) -> Result<PathBuf> {
        self.state.state_dir()
    }
}

/// Frees the shadows of vanished and idle workspaces, or of `all`. Returns the bytes freed.
pub fn clean(home: &Path, all: bool) -> u64 {
    Shadow::clean(shadows(home), all)
}

fn shadows(home: &Path) -> Vec<PathBuf> {
    let roots = home.read_dir().into_iter().flatten().flatten();
    roots.flat_map(|it| State::shadows_in(&it.path())).collect()
}
