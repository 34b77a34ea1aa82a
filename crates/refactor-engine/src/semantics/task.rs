//! One request, and the report that it builds up.

use std::cell::{Cell, RefCell};
use std::time::Instant;

use refactor_process::Budget;

use super::state::State;
use crate::api::report::{CheckName, CheckReport, CheckResult, Report, Site, Warning, WarningKind};
use crate::api::request::{Call, Level, Risk};
use crate::api::{Error, ErrorKind, Result, Text, text};
use crate::workspace::Settings;

/// What a request has whether or not it holds the workspace.
pub(crate) struct Task<'a> {
    pub state: &'a State,
    pub call: &'a Call,
    pub budget: &'a Budget,
    pub settings: Settings,
    pub report: RefCell<Report>,
    /// The change is checked at least this far. The pipeline sets it before anything is planned.
    pub level: Option<Level>,
    /// A planner has left a question to the compiler.
    relies_on_compiler: Cell<bool>,
    /// The project is loaded differently now, so what the request has learned so far is void.
    pub must_restart: Cell<bool>,
}

/// How a check ended, short of refusing.
pub(crate) enum Outcome {
    Passed,
    Partial(Text),
    Skipped(Text),
    /// It failed, and the caller accepts that.
    Allowed(Text),
}

impl Outcome {
    pub fn partial(detail: impl Into<Text>) -> Self {
        Self::Partial(detail.into())
    }

    pub fn skipped(detail: impl Into<Text>) -> Self {
        Self::Skipped(detail.into())
    }

    /// The worse of the two, or the first if they are alike.
    pub fn and(self, other: Self) -> Self {
        let rank = |it: &Self| match it {
            Self::Skipped(_) => 0,
            Self::Passed => 1,
            Self::Partial(_) => 2,
            Self::Allowed(_) => 3,
        };
        if rank(&other) > rank(&self) { other } else { self }
    }
}

impl<'a> Task<'a> {
    pub fn new(state: &'a State, call: &'a Call, budget: &'a Budget, settings: Settings) -> Self {
        let (level, report) = (call.options.verify.or(settings.verify), Report::new().into());
        let (relies_on_compiler, must_restart) = Default::default();
        Self { state, call, budget, settings, report, level, relies_on_compiler, must_restart }
    }

    /// The level that the caller or the settings ask for, if they do.
    pub fn asked_level(&self) -> Option<Level> {
        self.call.options.verify.or(self.settings.verify)
    }

    /// Refuses what only the compiler can judge, unless it is going to.
    pub fn require_compiler(&self, message: String, site: Site) -> Result<()> {
        if self.level < Some(Level::Compile) {
            self.risk(Risk::Unverified, message, text!["use ", Level::Compile], vec![site])?;
        }
        self.rely_on_compiler();
        Ok(())
    }

    /// From now on the compiler must see all of the change.
    pub fn rely_on_compiler(&self) {
        self.relies_on_compiler.set(true);
    }

    /// Whether the compiler must see all of the change. If it runs by default, or on the way to the
    /// tests, the other checks stand in for it where it has nothing to say.
    pub fn needs_whole_compilation(&self) -> bool {
        self.asked_level() == Some(Level::Compile) || self.relies_on_compiler.get()
    }

    /// How the check has gone so far, if it has run.
    pub fn result_of(&self, name: CheckName) -> Option<CheckResult> {
        self.report.borrow().checks.iter().find(|it| it.name == name).map(|it| it.result)
    }

    pub fn warn(&self, kind: WarningKind, message: impl Into<Text>, sites: Vec<Site>) {
        let warning = Warning { kind, message: message.into(), sites };
        let warnings = &mut self.report.borrow_mut().warnings;
        if !warnings.iter().any(|known| known.message == warning.message) {
            warnings.push(warning);
        }
    }

    /// Refuses with `refusal`, unless it is a risk that the caller has allowed.
    pub fn risk(
        &self,
        risk: Risk,
        message: impl Into<Text>,
        advice: impl Into<Text>,
        sites: Vec<Site>,
    ) -> Result<Outcome> {
        let (kind, message) = (ErrorKind::Risk(risk), message.into());
        if !self.call.options.allow.contains(&risk) {
            return Err(
                Error::new(kind, message, text![advice, ", or accept it with ", risk]).at(sites)
            );
        }
        self.warn(WarningKind::Risk(risk), message.clone(), sites);
        Ok(if risk == Risk::Unverified {
            Outcome::Partial(message)
        } else {
            Outcome::Allowed(text!["allowed by ", risk])
        })
    }

    /// The same for a refusal that is made already. Its hint is the advice.
    pub fn refuse_unless_allowed(&self, refusal: Error) -> Result<Outcome> {
        match refusal.kind {
            ErrorKind::Risk(risk) => self.risk(risk, refusal.message, refusal.hint, refusal.sites),
            _ => Err(refusal),
        }
    }

    /// Ends a request that has to start again.
    pub fn require_same_project(&self) -> Result<()> {
        if self.must_restart.get() { Err(self.restart()) } else { Ok(()) }
    }

    /// Has the request start again once this error has ended it.
    pub fn restart(&self) -> Error {
        self.must_restart.set(true);
        Error::new(ErrorKind::Server, "the language server had to be replaced", "run it again")
    }

    /// Refuses to go on with a server that did not load the project: it would miss uses.
    pub fn require_loaded_project(&self) -> Result<()> {
        let is_it = |it: &&Warning| it.kind == WarningKind::Server;
        let trouble = self.report.borrow().warnings.iter().find(is_it).map(|it| it.message.clone());
        let advice = text!["remove the cause; if it stays, run ", Command::Stop];
        trouble.map_or(Ok(()), |it| self.risk(Risk::Unverified, it, advice, Vec::new()).map(drop))
    }

    /// What the server failed to load, if `check` rests on its knowing everything.
    fn server_trouble(&self, check: CheckName) -> Option<Text> {
        let rests_on_it =
            matches!(check, CheckName::Coverage | CheckName::Bindings | CheckName::Analyzer);
        let warned = self.report.borrow().warnings.iter().any(|it| it.kind == WarningKind::Server);
        (rests_on_it && warned).then(|| "the language server did not load everything".into())
    }

    /// Runs a check and records how it went. One that runs several times reads as its worst run.
    pub fn check(&self, name: CheckName, run: impl FnOnce() -> Result<Outcome>) -> Result<()> {
        let (start, _step) = (Instant::now(), self.budget.step(&format!("check {name}")));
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
