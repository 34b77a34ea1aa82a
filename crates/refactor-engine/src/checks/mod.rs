//! The checks that turn a plan into one that may be committed. They are the same for every
//! operation and every language, and only the pipeline runs them.

mod analyzer;
mod background;
mod behaviour;
mod bindings;
mod compile;
mod dependents;
mod diagnostics;
mod format;
mod headers;
mod losses;
mod neighbours;
mod proposal;
mod read_set;
mod syntax;
mod test_runs;
#[cfg(test)]
mod tests;
mod warnings;

pub(crate) use behaviour::effect_of_calls;
pub(crate) use proposal::{Intent, Proposal, Steps, TextGuard};
pub(crate) use read_set::ReadSet;
pub(crate) use syntax::errors as syntax_errors;

use self::compile::Compilation;
use crate::api::Result;
use crate::api::report::CheckName;
use crate::api::request::Level;
use crate::semantics::{Outcome, Proposed, Session};
use crate::workspace::{Plan, View};

/// A plan that has passed every check asked for. Only this module can make one.
pub(crate) struct CheckedPlan(Plan);

impl CheckedPlan {
    pub fn plan(&self) -> &Plan {
        &self.0
    }
}

/// Checks a plan that was made from `view`. `bindings` and `behaviour` run at every level. The compiler sees only
/// the disk.
pub(crate) fn run(
    session: Session,
    view: &View,
    proposal: Proposal,
    level: Option<Level>,
) -> Result<CheckedPlan> {
    let (task, plan) = (session.task, proposal.plan());
    let after = plan.applied_to(view);
    let proposed = Proposed { before: view, after: &after, plan };
    let written = proposal.finished().applied_to(view);
    let finished = Proposed { before: view, after: &written, plan: proposal.finished() };
    let at_level = |name, needed, check: &mut dyn FnMut() -> Result<Outcome>| {
        task.check(name, || match level >= Some(needed) {
            true => check(),
            false => Ok(Outcome::Skipped("not asked for".into())),
        })
    };
    at_level(CheckName::Syntax, Level::Syntax, &mut || syntax::check(&session, finished.plan))?;
    proposal.check_text(task)?;
    let runners =
        (level >= Some(Level::Tests)).then(|| test_runs::runners(&session, plan)).transpose()?;
    if level.is_some() {
        headers::check(task, plan, proposal.intent())?;
    }
    let compilation = match level >= Some(Level::Compile) {
        true => Compilation::of(&session, finished)?,
        false => Compilation::none(finished),
    };
    std::thread::scope(|scope| {
        let mut started = compilation.start(scope, task);
        proposal.check_meaning(&session, view)?;
        at_level(CheckName::Analyzer, Level::Analyzer, &mut || {
            analyzer::check(&session, proposed, proposal.intent())
        })?;
        // Queries go on while the compiler runs.
        drop(session);
        at_level(CheckName::Compile, Level::Compile, &mut || {
            compilation.check(task, started.take())
        })
    })?;
    drop(compilation);
    if let Some(runners) = runners {
        task.check(CheckName::Tests, || {
            test_runs::check(task, &runners, finished, proposal.intent())
        })?;
    }
    task.budget.check()?;
    Ok(CheckedPlan(proposal.into_plan()))
}
