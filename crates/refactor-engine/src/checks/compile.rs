//! The `compile` check: the compiler must report no error that it did not report before, and must
//! really see the change.

use std::collections::BTreeSet;
use std::path::Path;
use std::thread::Scope as Threads;

use super::background::Background;
use super::{diagnostics, warnings};
use crate::api::report::{Severity, WarningKind};
use crate::api::request::{Level, Risk};
use crate::api::{Result, text};
use crate::semantics::{Compiled, Compiler, Outcome, Proposed, Scope, Session, Task};

const MOST_NAMED: usize = 5;

/// The compilers that a plan concerns.
pub(super) struct Compilation<'a> {
    proposed: Proposed<'a>,
    compilers: Vec<Box<dyn Compiler + 'a>>,
}

pub(super) type Started = Background<Result<Compiled>>;

impl<'a> Compilation<'a> {
    pub fn none(proposed: Proposed<'a>) -> Self {
        Self { proposed, compilers: Vec::new() }
    }

    pub fn of<'t: 'a>(session: &Session<'t>, proposed: Proposed<'a>) -> Result<Self> {
        let plan = proposed.plan;
        let paths = BTreeSet::from_iter(plan.sources().map(|it| it.path.as_path()));
        let is_input = |path: &&Path| !session.languages().any(|it| it.is_compiled_from(path));
        let inputs: Vec<_> = paths.iter().copied().filter(is_input).collect();
        let mut languages = Vec::new();
        for own in session.languages() {
            if paths.iter().any(|it| own.is_compiled_from(it))
                || own.may_include(session, &inputs)?
            {
                languages.push(own);
            }
        }
        if languages.is_empty() {
            languages.push(session.default_language());
        }
        let mut compilation = Self::none(proposed);
        for language in languages {
            compilation.compilers.push(language.compiler(session, Scope::Plan(plan))?);
        }
        Ok(compilation)
    }

    /// Sets the first compiler to work while the server's checks run. The others wait for it, since
    /// all share one copy of the tree.
    pub fn start<'s>(&'s self, threads: &'s Threads<'s, '_>, task: &Task) -> Option<Started> {
        let (compiler, after) =
            (self.compilers.first().filter(|it| it.obstacle().is_none())?, self.proposed.after);
        Background::start(threads, task.budget, move |budget| {
            let _step = budget.step("compile, beside the server's checks");
            compiler.run(after, budget)
        })
    }

    pub fn check(&self, task: &Task, mut started: Option<Started>) -> Result<Outcome> {
        let mut outcomes =
            self.compilers.iter().map(|it| self.check_one(task, &**it, started.take()));
        let first = outcomes.next().unwrap_or(Ok(Outcome::Passed))?;
        outcomes.try_fold(first, |worst, next| Ok(worst.and(next?)))
    }

    fn check_one(
        &self,
        task: &Task,
        compiler: &dyn Compiler,
        started: Option<Started>,
    ) -> Result<Outcome> {
        let Proposed { before, after, plan } = self.proposed;
        if let Some(obstacle) = compiler.obstacle() {
            if !task.needs_whole_compilation() {
                task.warn(WarningKind::Compile, format!("not compiled: {obstacle}"), Vec::new());
                return Ok(match self.compilers.iter().all(|it| it.obstacle().is_some()) {
                    true => Outcome::skipped(obstacle),
                    false => Outcome::partial(obstacle),
                });
            }
            return task.risk(
                Risk::Unverified,
                obstacle,
                text!["use a lower ", Flag::Verify, " level, or ", Flag::Root],
                Vec::new(),
            );
        }
        let mut now = match started.map(|it| it.finish(task.budget)).transpose()?.flatten() {
            Some(compiled) => compiled?,
            None => compiler.run(after, task.budget)?,
        };
        let by_severity = |compiled: &mut Compiled| -> (Vec<_>, Vec<_>) {
            compiled.findings.drain(..).partition(|it| it.severity == Severity::Error)
        };
        let (errors, warned) = by_severity(&mut now);
        let (surely_old, errors): (Vec<_>, Vec<_>) =
            errors.into_iter().partition(|it| compiler.is_surely_old(plan, it));
        let is_compared = !errors.is_empty() || warnings::may_be_new(plan, &warned);
        let mut was =
            if is_compared { compiler.run(before, task.budget)? } else { Compiled::default() };
        let (old_errors, old_warnings) = by_severity(&mut was);
        let had_errors = old_errors.len();
        let (new, mut old) = diagnostics::split(plan, old_errors, errors);
        old.extend(surely_old);
        // An error that is now mended may have hidden old warnings.
        if is_compared && new.is_empty() && had_errors <= old.len() {
            warnings::show_new(task, plan, old_warnings, warned);
        }
        was.unbuilt.retain(|it| !now.unbuilt.contains(it));
        if !new.is_empty() && !was.unbuilt.is_empty() {
            let message = format!(
                "errors in {} may be older than the change: the compiler did not get that far before",
                some_of(&was.unbuilt)
            );
            task.warn(WarningKind::HiddenErrors, message, Vec::new());
        }
        let doubt = compiler.doubt(&old);
        let written = plan.changes.iter().filter(|it| it.after.is_some()).count();
        let has_failed = now.is_missing
            || doubt.is_some() && old.iter().any(|it| it.source.is_none())
            || !old.is_empty() && now.unreached.len() >= written;
        let outcome = diagnostics::judge(task, Risk::NewErrors, "the compiler", (new, old))?;
        // Judged whether or not new errors were allowed: they can hide the files after them.
        let reach = reach(task, now, doubt, has_failed)?;
        Ok(if matches!(outcome, Outcome::Passed) { reach } else { outcome })
    }
}

/// Whether the compiler saw all of the change. If it `has_failed`, it could not run on any of it.
fn reach(
    task: &Task,
    compiled: Compiled,
    doubt: Option<String>,
    has_failed: bool,
) -> Result<Outcome> {
    let Compiled { unreached, unbuilt, mut gaps, is_idle, .. } = compiled;
    if !unbuilt.is_empty() {
        gaps.insert(0, format!("errors kept the compiler from {}", some_of(&unbuilt)));
    }
    let unreached = (!unreached.is_empty())
        .then(|| format!("the compiler never checked {}", unreached.join(", ")));
    Ok(match doubt.or(unreached) {
        Some(message) if !has_failed && !task.needs_whole_compilation() => {
            Outcome::partial(message)
        }
        Some(message) => {
            task.risk(Risk::Unverified, message, text!["use ", Level::Analyzer], Vec::new())?
        }
        None if is_idle => Outcome::Skipped("no package builds from the changed files".into()),
        None if !gaps.is_empty() => Outcome::partial(some_of(&gaps)),
        None => Outcome::Passed,
    })
}

fn some_of(names: &[String]) -> String {
    let (shown, rest) = names.split_at(names.len().min(MOST_NAMED));
    let more = if rest.is_empty() { String::new() } else { format!(" and {} more", rest.len()) };
    shown.join(", ") + &more
}

#[cfg(test)]
mod tests;
