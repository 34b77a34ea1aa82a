//! One request's hold on the workspace, and the report that it builds up.

use std::cell::RefCell;
use std::path::{Path, PathBuf};
use std::sync::{Arc, MutexGuard};
use std::time::Instant;

use refactor_disk::Tracker;
use refactor_process::Budget;

use crate::api::report::{CheckName, CheckReport, CheckResult, Report, Site, Warning};
use crate::api::request::{Call, Risk};
use crate::api::{Error, ErrorKind, Result};
use crate::languages::rust::{ModuleTree, Project};
use crate::pipeline::Engine;
use crate::semantics::Workspace;
use crate::workspace::{Files, Settings, Source, View, real_path};

/// The kind of the warning that the server did not load everything.
pub(crate) const SERVER_TROUBLE: &str = "server";

/// What a request has whether or not it holds the workspace.
pub(crate) struct Task<'a> {
    pub engine: &'a Engine,
    pub call: &'a Call,
    pub budget: &'a Budget,
    pub settings: Settings,
    pub report: RefCell<Report>,
}

/// How a check ended, short of refusing.
pub(crate) enum Outcome {
    Passed,
    Partial(String),
    Skipped(String),
    /// It failed, and the caller accepts that.
    Allowed(String),
}

impl<'a> Task<'a> {
    /// Waits for the workspace and brings it up to date.
    pub fn session(&'a self) -> Result<Session<'a>> {
        let session = Session {
            task: self,
            workspace: self.engine.workspace(self.budget)?,
            ready_servers: RefCell::default(),
            doubted: RefCell::default(),
        };
        if self.engine.is_resident() {
            session.workspace.sync(self.budget)?;
        } else {
            session.files().scan_on_demand(self.budget);
        }
        for link in session.files().unfollowed_links() {
            if !session.files().is_ignored(&link) {
                let (link, most) = (session.files().name(&link), Tracker::MOST_BEHIND_LINK);
                let message = format!(
                    "{link} leads to over {most} files outside the root; they are not searched"
                );
                self.warn("link", message, Vec::new());
            }
        }
        Ok(session)
    }

    pub fn warn(&self, kind: &str, message: impl Into<String>, sites: Vec<Site>) {
        let warning = Warning { kind: kind.into(), message: message.into(), sites };
        let warnings = &mut self.report.borrow_mut().warnings;
        if !warnings.iter().any(|known| known.message == warning.message) {
            warnings.push(warning);
        }
    }

    /// Refuses with `refusal`, unless it is a risk that the caller has allowed.
    pub fn risk(
        &self,
        risk: Risk,
        message: String,
        advice: &str,
        sites: Vec<Site>,
    ) -> Result<Outcome> {
        let kind = ErrorKind::Risk(risk);
        if !self.call.options.allow.contains(&risk) {
            return Err(Error::new(
                kind,
                message,
                format!("{advice}, or accept it with --allow {kind}"),
            )
            .at(sites));
        }
        self.warn(&kind.to_string(), message.clone(), sites);
        Ok(if risk == Risk::Unverified {
            Outcome::Partial(message)
        } else {
            Outcome::Allowed(format!("allowed by --allow {kind}"))
        })
    }

    /// What the server failed to load, if `check` rests on its knowing everything.
    fn server_trouble(&self, check: CheckName) -> Option<String> {
        let rests_on_it =
            matches!(check, CheckName::Coverage | CheckName::Bindings | CheckName::Analyzer);
        let warned = self.report.borrow().warnings.iter().any(|it| it.kind == SERVER_TROUBLE);
        (rests_on_it && warned).then(|| "the language server did not load everything".into())
    }

    /// Runs a check and records how it went. One that runs several times reads as its worst run.
    pub fn check(&self, name: CheckName, run: impl FnOnce() -> Result<Outcome>) -> Result<()> {
        let start = Instant::now();
        let outcome = run().map(|outcome| match outcome {
            Outcome::Passed if let Some(trouble) = self.server_trouble(name) => {
                Outcome::Partial(trouble)
            }
            outcome => outcome,
        });
        let (result, detail) = match &outcome {
            Ok(Outcome::Passed) => (CheckResult::Passed, None),
            Ok(Outcome::Partial(detail)) => (CheckResult::Partial, Some(detail.clone())),
            Ok(Outcome::Skipped(detail)) => (CheckResult::Skipped, Some(detail.clone())),
            Ok(Outcome::Allowed(detail)) => (CheckResult::Failed, Some(detail.clone())),
            Err(error) if error.kind.exit_code() == 1 => {
                (CheckResult::Partial, Some("it could not finish".into()))
            }
            Err(_) => (CheckResult::Failed, None),
        };
        let ms = (result != CheckResult::Skipped).then(|| start.elapsed().as_millis() as u64);
        let checks = &mut self.report.borrow_mut().checks;
        match checks.iter_mut().find(|check| check.name == name) {
            Some(known) => {
                known.ms = known.ms.into_iter().chain(ms).reduce(|a, b| a + b);
                if result > known.result {
                    (known.result, known.detail) = (result, detail);
                }
            }
            None => checks.push(CheckReport { name, result, ms, detail }),
        }
        checks.sort_by_key(|check| check.name);
        outcome.map(drop)
    }
}

pub(crate) struct Session<'a> {
    pub task: &'a Task<'a>,
    pub workspace: MutexGuard<'a, Workspace>,
    /// The servers that are known to fit this request's settings and environment.
    pub(crate) ready_servers: RefCell<Vec<String>>,
    /// Files about which the server has said something untrue.
    doubted: RefCell<Vec<PathBuf>>,
}

impl Session<'_> {
    pub fn files(&self) -> &Files {
        &self.workspace.files
    }

    /// The real path of one that the caller gave.
    pub fn path(&self, given: &Path) -> PathBuf {
        real_path(&self.task.call.folder.join(given))
    }

    pub fn open(&self, view: &View, given: &Path) -> Result<Arc<Source>> {
        self.files().require(view, &self.path(given))
    }

    pub fn project(&self) -> Result<Arc<Project>> {
        let environment = &self.task.call.environment;
        if let Some(project) =
            self.workspace.project.borrow().as_ref().filter(|it| it.is_for(environment))
        {
            return Ok(project.clone());
        }
        self.workspace.load_project(environment, self.task.budget)
    }

    pub fn modules(&self, view: &View) -> Result<Arc<ModuleTree>> {
        Ok(self.workspace.modules(self.project()?, view))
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
        self.workspace.sync(self.task.budget)?;
        for path in doubted {
            self.files().forget(&path);
            self.workspace
                .running
                .borrow_mut()
                .iter_mut()
                .for_each(|running| running.resend(self.files(), &path));
        }
        work()
    }
}
