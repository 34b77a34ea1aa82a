//! What a language's server and compiler report, in the terms that the checks compare.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::Arc;

use refactor_process::Budget;
use refactor_text::TextRange;

use crate::api::Result;
use crate::api::report::{Severity, Site};
use crate::workspace::{Plan, Source, View};

/// An error or a warning, from a parser, a server or a compiler.
#[derive(Clone)]
pub(crate) struct Finding {
    pub source: Option<Arc<Source>>,
    pub range: TextRange,
    pub severity: Severity,
    pub code: Option<String>,
    pub message: String,
}

impl Finding {
    pub fn site(&self) -> Site {
        self.source.as_ref().map_or_else(Site::default, |source| source.site(self.range.start()))
    }

    pub fn noted_site(&self) -> Site {
        self.site().noted(
            self.code
                .as_ref()
                .map_or_else(|| self.message.clone(), |code| format!("{code}: {}", self.message)),
        )
    }
}

#[derive(Default)]
pub(crate) struct Diagnostics {
    pub findings: Vec<Finding>,
    /// The files that were asked about and not checked.
    pub unreached: Vec<String>,
}

pub(crate) type Diagnose<'a> = dyn Fn(&View, &[Arc<Source>]) -> Result<Diagnostics> + 'a;

/// A way to build the project other than the server's own, such as with another feature.
pub(crate) struct Configuration<'a> {
    /// The files whose code at risk is compiled in it.
    pub paths: BTreeSet<PathBuf>,
    /// How many of the inactive conditions it meets.
    pub conditions: usize,
    pub diagnose: Box<Diagnose<'a>>,
}

/// What a compiler is to check.
#[derive(Clone, Copy)]
pub(crate) enum Scope<'a> {
    Plan(&'a Plan),
    Files(&'a [Arc<Source>]),
    /// These are the language's files.
    Workspace(&'a [Arc<Source>]),
}

#[derive(Default)]
pub(crate) struct Compiled {
    pub findings: Vec<Finding>,
    /// Changed files that the compiler never checked, each with the reason.
    pub unreached: Vec<String>,
    /// Targets that an error kept from being built.
    pub unbuilt: Vec<String>,
    /// What else was left out, in words.
    pub gaps: Vec<String>,
    /// Nothing builds from the changed files.
    pub is_idle: bool,
    /// The project has a compiler, and it is not installed.
    pub is_missing: bool,
}

/// A language's compiler or type checker, set up for one scope. It works on a copy of the tree, and
/// needs no session, so that it can run beside the server's checks.
pub(crate) trait Compiler: Sync {
    fn run(&self, view: &View, budget: &Budget) -> Result<Compiled>;

    /// Why it cannot run at all.
    fn obstacle(&self) -> Option<String> {
        None
    }

    /// Whether the error was surely there before `plan`, which spares a second run.
    fn is_surely_old(&self, _plan: &Plan, _error: &Finding) -> bool {
        false
    }

    /// Why its silence proves nothing, given the errors that were there before.
    fn doubt(&self, old: &[Finding]) -> Option<String>;
}
