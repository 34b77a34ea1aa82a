use refactor_process::Budget;

use super::*;
use crate::ErrorKind;
use crate::api::report::CheckName::Compile;
use crate::api::report::CheckResult::{Partial, Passed, Skipped};
use crate::api::report::{Report, Severity};
use crate::semantics::Finding;
use crate::tests::{Project, plan};
use crate::workspace::View;

/// Gives set answers before and after the change.
#[derive(Clone, Copy)]
struct Scripted {
    before: fn() -> Compiled,
    after: fn() -> Compiled,
    doubts_old_errors: bool,
}

const CLEAN: Scripted =
    Scripted { before: Compiled::default, after: Compiled::default, doubts_old_errors: false };

impl Compiler for Scripted {
    fn run(&self, view: &View, _: &Budget) -> Result<Compiled> {
        Ok(if view.overlay().is_empty() { (self.before)() } else { (self.after)() })
    }

    fn doubt(&self, old: &[Finding]) -> Option<String> {
        (self.doubts_old_errors && !old.is_empty()).then(|| "old errors may hide new ones".into())
    }
}

fn reporting(severity: Severity) -> Compiled {
    let (range, message) = (Default::default(), "wrong".into());
    let findings = vec![Finding { source: None, range, severity, code: None, message }];
    Compiled { findings, ..Compiled::default() }
}

fn broken() -> Compiled {
    reporting(Severity::Error)
}

fn checked(compilers: &[Scripted], allow: &[Risk]) -> Report {
    checked_at(Some(Level::Compile), compilers, allow)
}

fn checked_at(level: Option<Level>, compilers: &[Scripted], allow: &[Risk]) -> Report {
    let mut project = Project::of("x = 1\n");
    project.options.allow = allow.to_vec();
    project.options.verify = level;
    project.in_task(|task| {
        let (before, plan) =
            (&View::default(), &plan(&task.session()?, &[("a.py", "1", "2")], &[]));
        let proposed = Proposed { before, after: &plan.applied_to(before), plan };
        let compilers = compilers.iter().map(|it| Box::new(*it) as _).collect();
        task.check(Compile, || Compilation { proposed, compilers }.check(task, None))
    })
}

fn ending(after: fn() -> Compiled) -> Report {
    checked(&[Scripted { after, ..CLEAN }], &[])
}

#[test]
fn a_clean_result_passes_without_a_run_on_the_old_text() {
    let compiler = Scripted { before: || unreachable!(), ..CLEAN };
    assert_eq!(checked(&[compiler], &[]).result(Compile), Passed);
}

#[test]
fn a_warning_passes() {
    assert_eq!(ending(|| reporting(Severity::Warning)).result(Compile), Passed);
}

#[test]
fn a_new_error_of_any_compiler_is_refused() {
    let report = checked(&[CLEAN, Scripted { after: broken, ..CLEAN }], &[]);
    report.assert_refused(ErrorKind::Risk(Risk::NewErrors), 5, "1 new error");
}

#[test]
fn an_old_error_is_a_warning() {
    let report = checked(&[Scripted { before: broken, after: broken, ..CLEAN }], &[]);
    assert_eq!(report.result(Compile), Passed);
    assert_eq!(report.warned(), ["old-errors"]);
}

#[test]
fn an_old_error_that_may_hide_others_is_unverified() {
    let report =
        checked(&[Scripted { before: broken, after: broken, doubts_old_errors: true }], &[]);
    report.assert_refused(ErrorKind::Risk(Risk::Unverified), 5, "may hide");
}

#[test]
fn an_error_where_the_compiler_did_not_get_before_may_be_older() {
    let before = || Compiled { unbuilt: vec!["tests".into()], ..Compiled::default() };
    let report = checked(&[Scripted { before, after: broken, ..CLEAN }], &[]);
    report.assert_refused(ErrorKind::Risk(Risk::NewErrors), 5, "1 new error");
    assert_eq!(report.warned(), ["hidden-errors"]);
}

#[test]
fn a_file_that_was_never_checked_is_unverified_even_if_errors_are_allowed() {
    let after = || Compiled { unreached: vec!["a.py".into()], ..broken() };
    let report = checked(&[Scripted { after, ..CLEAN }], &[Risk::NewErrors]);
    report.assert_refused(ErrorKind::Risk(Risk::Unverified), 5, "never checked a.py");
}

#[test]
fn an_unbuilt_target_or_a_gap_is_partial() {
    let unbuilt = ending(|| Compiled { unbuilt: vec!["tests".into()], ..Compiled::default() });
    let gap = ending(|| Compiled { gaps: vec!["a feature".into()], ..Compiled::default() });
    assert_eq!((unbuilt.result(Compile), gap.result(Compile)), (Partial, Partial));
}

#[test]
fn a_change_that_nothing_builds_from_is_skipped() {
    assert_eq!(
        ending(|| Compiled { is_idle: true, ..Compiled::default() }).result(Compile),
        Skipped
    );
}

#[test]
fn by_default_only_a_compiler_that_could_not_run_refuses() {
    fn unreached() -> Compiled {
        Compiled { unreached: vec!["a.py".into()], ..Compiled::default() }
    }
    let by_default = |compiler| checked_at(None, &[compiler], &[]);
    assert_eq!(by_default(Scripted { after: unreached, ..CLEAN }).result(Compile), Partial);
    let missing = Scripted { after: || Compiled { is_missing: true, ..unreached() }, ..CLEAN };
    let after = || Compiled { findings: broken().findings, ..unreached() };
    for compiler in [missing, Scripted { before: broken, after, ..CLEAN }] {
        by_default(compiler).assert_refused(ErrorKind::Risk(Risk::Unverified), 5, "never checked");
    }
}
