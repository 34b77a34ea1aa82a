//! The `tests` check: no test fails that did not fail before, and every test that passed still runs.

mod results;

use refactor_shadow::TestOutput;

use self::results::{Names, Results};
use super::Intent;
use crate::api::report::WarningKind;
use crate::api::request::{Level, Risk};
use crate::api::{Error, ErrorKind, Result, count, text};
use crate::semantics::{Outcome, Proposed, Session, Task, TestCommand, TestRunner};
use crate::workspace::Plan;

const MOST_NAMED: usize = 20;
/// How much of a runner's output a refusal shows.
const SHOWN_LINES: usize = 30;
const LONGEST_LINE: usize = 200;

pub(super) type Runners<'t> = Vec<Box<dyn TestRunner + 't>>;

/// A file of no language may be read by the tests of any.
pub(super) fn runners<'t>(session: &Session<'t>, plan: &Plan) -> Result<Runners<'t>> {
    session.task.settings.require_trusted("tests")?;
    if let Some(command) = &session.task.settings.tests.command {
        return Ok(vec![Box::new(TestCommand::in_root(session.task, command, plan))]);
    }
    let mut runners = Runners::new();
    for language in session.languages() {
        let owners = || plan.sources().map(|it| session.language_of(&it.path));
        if owners().any(|owner| owner.is_none_or(|it| it.is(language))) {
            match language.test_runner(session, plan)? {
                Some(runner) => runners.push(runner),
                None if owners().flatten().any(|it| it.is(language)) => return Ok(Vec::new()),
                None => {}
            }
        }
    }
    Ok(runners)
}

pub(super) fn check(
    task: &Task,
    runners: &Runners,
    proposed: Proposed,
    intent: Intent,
) -> Result<Outcome> {
    if runners.is_empty() {
        let advice = text!["set [tests] command in refactor.toml, or use ", Level::Compile];
        return task.risk(
            Risk::Unverified,
            "no test runner is known for the change",
            advice,
            Vec::new(),
        );
    }
    let mut outcome = None::<Outcome>;
    for runner in runners {
        let judged = runner.run(proposed.before, task.budget).and_then(|before| {
            let after = runner.run(proposed.after, task.budget)?;
            compare(task, &before, &after, runner.names_tests(), intent)
        });
        let own = judged.or_else(|refusal| task.refuse_unless_allowed(refusal))?;
        outcome = Some(outcome.into_iter().fold(own, |own, earlier| earlier.and(own)));
    }
    Ok(outcome.unwrap_or(Outcome::Passed))
}

/// The names that `these` has more often than `those`, once for each time.
fn surplus<'a>(these: &'a Names, those: &Names) -> Vec<&'a str> {
    let more = |(name, times): (&'a String, &usize)| {
        let times = times.saturating_sub(those.get(name).copied().unwrap_or(0));
        std::iter::repeat_n(name.as_str(), times.min(u16::MAX.into()))
    };
    these.iter().flat_map(more).collect()
}

fn compare(
    task: &Task,
    before: &[TestOutput],
    after: &[TestOutput],
    names_tests: bool,
    intent: Intent,
) -> Result<Outcome> {
    let (was, now) = (Results::of(before), Results::of(after));
    let (mut failing, mut gone) =
        (surplus(&now.failed, &was.failed), surplus(&was.passed, &now.passed));
    // A refactoring renames and moves tests. Then as many turn up under other names.
    if intent == Intent::Refactor && !failing.iter().any(|it| gone.contains(it)) {
        if gone.len() <= surplus(&now.passed, &was.passed).len() {
            gone.clear();
        }
        if failing.len() <= surplus(&was.failed, &now.failed).len() {
            failing.clear();
        }
    }
    let failures = |outputs: &[TestOutput]| outputs.iter().filter(|it| !it.has_passed).count();
    let failure = after.iter().find(|it| !it.has_passed);
    let refusal = |risk, message: String, hint: &str| {
        let message = message + &failure.map(excerpt).unwrap_or_default();
        Err(Error::new(ErrorKind::Risk(risk), message, hint))
    };
    let hint = "correct the change, or the tests with it in one batch";
    match failure {
        _ if !failing.is_empty() => refusal(
            Risk::Tests,
            format!("{} would fail: {}", count(failing.len(), "test"), some_of(&failing)),
            hint,
        ),
        _ if !gone.is_empty() => {
            let message = format!(
                "{} would no longer run: {}",
                count(gone.len(), "passing test"),
                some_of(&gone)
            );
            refusal(Risk::Tests, message, hint)
        }
        Some(it) if failures(after) > failures(before) => {
            refusal(Risk::Tests, format!("`{}` would fail, and passed before", it.command), hint)
        }
        Some(it) if now.passed.is_empty() => {
            let message = format!("`{}` passes no test, before or after the change", it.command);
            refusal(
                Risk::Unverified,
                message,
                "make it work, or set [tests] command in refactor.toml",
            )
        }
        Some(it) if now.failed.is_empty() => {
            Ok(Outcome::partial(format!("`{}` failed before too, outside any test", it.command)))
        }
        Some(_) => {
            let old: Vec<_> = now.failed.keys().map(String::as_str).collect();
            let message =
                format!("{} failed before too: {}", count(old.len(), "test"), some_of(&old));
            task.warn(WarningKind::OldErrors, message, Vec::new());
            Ok(Outcome::Passed)
        }
        None if names_tests && now.passed.is_empty() => {
            Ok(Outcome::skipped("there is no test to run"))
        }
        None => Ok(Outcome::Passed),
    }
}

fn some_of(names: &[&str]) -> String {
    let mut shown: Vec<_> = names.iter().take(MOST_NAMED).map(|it| shortened(it)).collect();
    shown.dedup();
    shown.join(", ") + if names.len() > MOST_NAMED { ", …" } else { "" }
}

fn shortened(line: &str) -> String {
    line.chars().take(LONGEST_LINE).collect()
}

/// The end of the output, without the lines about tests that passed.
fn excerpt(output: &TestOutput) -> String {
    let is_shown = |it: &&str| !it.trim().is_empty() && !results::tells_of_a_pass(it);
    let lines: Vec<_> = output.text.lines().rev().filter(is_shown).take(SHOWN_LINES).collect();
    lines.into_iter().rev().map(|it| format!("\n  {}", shortened(it))).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::api::report::{CheckName, CheckResult, Report};
    use crate::tests::Project;

    /// A run fails if its text has a line that starts with `not`.
    fn compared(before: &str, after: &str, intent: Intent) -> Report {
        let output = |text: &str| {
            let has_passed = !text.lines().any(|it| it.starts_with("not"));
            [TestOutput { command: "runner".into(), text: text.into(), has_passed }]
        };
        Project::of("").in_task(|task| {
            task.check(CheckName::Tests, || {
                compare(task, &output(before), &output(after), true, intent)
            })
        })
    }

    #[test]
    fn only_what_got_worse_refuses() {
        let (kind, before) = (ErrorKind::Risk(Risk::Tests), "ok 1 a\nok 2 b\nnot ok 3 c");
        let edited = |after| compared(before, after, Intent::Edit);
        assert_eq!(edited(before).result(CheckName::Tests), CheckResult::Passed);
        edited("ok 1 a\nnot ok 2 b\nok 3 c").assert_refused(kind, 5, "1 test would fail: b");
        edited("ok 1 a\nok 2 d\nnot ok 3 c").assert_refused(kind, 5, "no longer run: b");
        compared("ok 1 a", "ok 1 a\nnot linked", Intent::Edit).assert_refused(
            kind,
            5,
            "passed before",
        );
    }

    #[test]
    fn a_refactoring_may_rename_tests_but_not_lose_or_break_them() {
        let (kind, before) = (ErrorKind::Risk(Risk::Tests), "ok 1 a\nnot ok 2 b");
        compared(before, "ok 1 c\nnot ok 2 d", Intent::Refactor).assert_done();
        compared(before, "not ok 2 b", Intent::Refactor).assert_refused(
            kind,
            5,
            "no longer run: a",
        );
        compared(before, "not ok 1 a\nok 2 b", Intent::Refactor).assert_refused(kind, 5, "fail: a");
    }

    #[test]
    fn a_run_that_shows_nothing_never_passes() {
        let twice = |text| compared(text, text, Intent::Edit);
        twice("not found").assert_refused(ErrorKind::Risk(Risk::Unverified), 5, "passes no test");
        assert_eq!(twice("ok 1 a\nnot linked").result(CheckName::Tests), CheckResult::Partial);
        assert_eq!(twice("").result(CheckName::Tests), CheckResult::Skipped);
    }
}
