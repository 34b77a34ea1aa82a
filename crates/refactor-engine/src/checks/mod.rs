//! The checks that turn a plan into one that may be committed.

mod ambiguity;
mod analyzer;
mod background;
mod bindings;
mod compile;
mod dependents;
mod duplicates;
pub(crate) mod findings;
mod reach;
mod read_set;
mod stranded;
mod syntax;

pub(crate) use bindings::{Bound, Promise};
pub(crate) use compile::Compilation;
pub(crate) use dependents::changed_names;
pub(crate) use read_set::ReadSet;
pub(crate) use syntax::errors as syntax_errors;

use crate::api::Result;
use crate::api::report::CheckName;
use crate::api::request::Level;
use crate::languages::generic as languages;
use crate::semantics::{Outcome, Session};
use crate::workspace::{Plan, View};

/// A plan that has passed every check asked for. Only this module can make one.
pub(crate) struct CheckedPlan(Plan);

impl CheckedPlan {
    pub fn plan(&self) -> &Plan {
        &self.0
    }
}

pub(crate) fn run(session: Session, plan: Plan, level: Option<Level>) -> Result<CheckedPlan> {
    run_on(session, &View::default(), plan, level)
}

/// For a plan that was made from `view`. The compiler sees only the disk.
pub(crate) fn run_on(
    session: Session,
    view: &View,
    plan: Plan,
    level: Option<Level>,
) -> Result<CheckedPlan> {
    let task = session.task;
    let at_level = |name, needed, check: &mut dyn FnMut() -> Result<Outcome>| {
        task.check(name, || {
            if level >= Some(needed) {
                check()
            } else {
                Ok(Outcome::Skipped("not asked for".into()))
            }
        })
    };
    at_level(CheckName::Syntax, Level::Syntax, &mut || syntax::check(&session, &plan))?;
    let others = match level >= Some(Level::Analyzer) {
        true => languages::profiles_of(&session, &plan),
        false => Vec::new(),
    };
    let mut touched = plan.changes.iter().flat_map(|it| it.before.iter().chain(&it.after));
    let is_for_cargo = touched.any(|it| it.edition.is_some() || it.path.ends_with("Cargo.toml"))
        || others.is_empty();
    let compilation = (level >= Some(Level::Compile) && is_for_cargo)
        .then(|| Compilation::of(&session, &plan))
        .transpose()?;
    std::thread::scope(|scope| {
        let mut started = compilation.as_ref().and_then(|it| it.start(scope, task, &plan));
        keep_promises(&session, view, &plan)?;
        at_level(CheckName::Analyzer, Level::Analyzer, &mut || {
            analyzer::check(&session, view, &plan)
        })?;
        for profile in &others {
            task.check(CheckName::Analyzer, || {
                languages::check_with_server(&session, view, &plan, profile)
            })?;
        }
        // Queries go on while the compiler runs.
        drop(session);
        at_level(CheckName::Compile, Level::Compile, &mut || {
            compilation
                .as_ref()
                .map_or(Ok(Outcome::Passed), |it| it.check(task, &plan, started.take()))
        })
    })?;
    for profile in &others {
        at_level(CheckName::Compile, Level::Compile, &mut || {
            languages::compile::check(task, &View::default(), &plan, profile)
        })?;
    }
    task.budget.check()?;
    Ok(CheckedPlan(plan))
}

/// Checks that names mean what `plan` promises, once it is applied to `view`. This holds at every level.
pub(crate) fn keep_promises(session: &Session, view: &View, plan: &Plan) -> Result<()> {
    for renamed in &plan.renamed {
        session.task.check(CheckName::Bindings, || renamed.check(session, view, plan))?;
    }
    plan.promises.iter().try_for_each(|promise| {
        session.task.check(CheckName::Bindings, || bindings::check(session, view, plan, promise))
    })
}
