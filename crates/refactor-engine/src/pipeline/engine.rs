//! The entry point that every front end calls.

use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

use refactor_disk::{Lock, Store};
use refactor_process::Budget;
use refactor_shadow::Shadow;

use super::run as road;
use crate::api::report::{Report, ServerReport, Warning};
use crate::api::request::Call;
use crate::api::{Error, ErrorKind, Result};
use crate::operations;
use crate::semantics::{Monitors, Task, Workspace, handles};
use crate::workspace::Settings;

/// One workspace. Requests may run at once: writes take turns, and queries wait only for the server.
pub struct Engine {
    pub(crate) root: PathBuf,
    pub(crate) store: Store,
    pub(crate) shadow: Shadow,
    workspace: Mutex<Workspace>,
    monitors: Monitors,
    resident: bool,
}

impl Engine {
    /// For a single request. It looks at no more of the tree than that request needs.
    pub fn new(root: &Path, home: &Path) -> Self {
        Self::with_tracker(root, home, false)
    }

    /// For a process that serves many requests.
    pub fn resident(root: &Path, home: &Path) -> Self {
        let engine = Self::with_tracker(root, home, true);
        let workspaces = engine.store.dir().parent().and_then(|all| all.read_dir().ok());
        let shadows: Vec<_> = workspaces
            .into_iter()
            .flatten()
            .flatten()
            .map(|entry| entry.path().join("shadow"))
            .collect();
        std::thread::spawn(move || Shadow::prune(shadows));
        engine
    }

    fn with_tracker(root: &Path, home: &Path, resident: bool) -> Self {
        let (store, monitors) = (Store::new(home, root), Monitors::default());
        let shadow = Shadow::new(&store.dir().join("shadow"), root);
        let workspace = Mutex::new(Workspace::new(root, resident, monitors.clone()));
        Self { root: root.to_owned(), store, shadow, workspace, monitors, resident }
    }

    /// Whether the request should go to the daemon.
    pub fn needs_server(&self, call: &Call) -> bool {
        road::needs_server(self, call, &Settings::load(&self.root).unwrap_or_default())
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
        let mut task = Task {
            engine: self,
            call,
            budget,
            settings: Settings::default(),
            report: Report::new().into(),
        };
        let result = self.recover(budget).and_then(|warnings| {
            task.report.get_mut().warnings = warnings;
            match Settings::load(&self.root) {
                Ok(settings) => task.settings = settings,
                // Otherwise a broken settings file could not be mended, or the breaking undone.
                Err(error) if operations::can_mend_settings(call) => {
                    task.warn("settings", error.message, Vec::new())
                }
                Err(error) => return Err(error),
            }
            operations::run(&task)
        });
        // The hint is to try again, which must not meet the same answer from memory.
        if result.as_ref().is_err_and(|it| matches!(it.kind, ErrorKind::Server | ErrorKind::Stale))
        {
            self.workspace(budget).iter().for_each(|workspace| workspace.forget_answers());
        }
        let report = task.report.into_inner();
        if let Some(symbols) = &report.symbols {
            let _ = handles::remember(&self.store, symbols);
        }
        match result {
            Ok(()) => report,
            Err(error) => report.with_error(error),
        }
    }

    /// Puts back what a killed commit left half written.
    pub fn recover(&self, budget: &Budget) -> Result<Vec<Warning>> {
        if !self.store.needs_recovery() {
            return Ok(Vec::new());
        }
        self.recover_under(&Lock::acquire(&self.root, budget)?)
    }

    pub(crate) fn recover_under(&self, lock: &Lock) -> Result<Vec<Warning>> {
        let recovered = self.store.recover(lock)?.map(|it| {
            let message = format!(
                "an interrupted change ({}) was taken back; {} files were restored",
                it.summary,
                it.restored.len()
            );
            Warning { kind: "recovered".into(), message, sites: Vec::new() }
        });
        Ok(recovered.into_iter().collect())
    }

    /// Tells a running server what has changed on disk, and takes back any overlay, so that the
    /// next request finds less to wait for. That request would do both itself.
    pub fn announce(&self, budget: &Budget) {
        let _ = on_parser_stack(|| {
            let Ok(workspace) = self.workspace.try_lock() else { return };
            if let Err(error) = workspace.sync(budget) {
                tracing::warn!("could not look for changes: {error}");
            }
            workspace.rest(budget);
        });
    }

    pub fn servers(&self) -> Vec<ServerReport> {
        let monitors = self.monitors.lock().unwrap_or_else(PoisonError::into_inner);
        monitors
            .iter()
            .map(|it| it.status())
            .map(|it| ServerReport { name: it.name, pid: it.pid, state: it.state.into() })
            .collect()
    }

    pub fn shadow_bytes(&self) -> Option<u64> {
        self.shadow.size()
    }

    pub fn state_dir(&self) -> Result<PathBuf> {
        Ok(self.store.ensure_dir()?.to_owned())
    }

    pub(crate) fn is_resident(&self) -> bool {
        self.resident
    }

    pub(crate) fn workspace(&self, budget: &Budget) -> Result<MutexGuard<'_, Workspace>> {
        Ok(budget.lock(&self.workspace, |broken| {
            *broken = Workspace::new(&self.root, self.resident, self.monitors.clone())
        })?)
    }
}

pub(crate) fn on_parser_stack<T: Send>(
    work: impl FnOnce() -> T + Send,
) -> Result<std::thread::Result<T>> {
    std::thread::scope(|scope| {
        let builder = std::thread::Builder::new().stack_size(refactor_syntax::STACK_BYTES);
        let thread = builder.spawn_scoped(scope, work).map_err(|cause| {
            let message = format!("could not start a thread: {cause}");
            Error::new(ErrorKind::Io, message, "raise the limit on virtual memory")
        })?;
        Ok(thread.join())
    })
}
