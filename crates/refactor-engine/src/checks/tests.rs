use serde_json::{Value, json};

use super::{Intent, Proposal, ReadSet, dependents};
use crate::ErrorKind::{Conflict, Risk, Stale};
use crate::api::report::CheckName::{Analyzer, Bindings, Compile};
use crate::api::report::CheckResult::{Failed, Passed, Skipped};
use crate::api::report::Report;
use crate::api::request::Level;
use crate::api::request::Risk::{NewErrors, Syntax, Unverified};
use crate::operations::rename;
use crate::semantics::Proposed;
use crate::tests::{Project, plan};
use crate::workspace::View;

const LIBRARY: &str = "def f(p):\n    return 1\n";
const USER: &str = "from a import f\ndef g(q):\n    return f(q)\n";

fn project() -> Project {
    let mut project = Project::new(&[("a.py", LIBRARY), ("b.py", USER), ("c.py", "x = 1\n")]);
    project.options.verify = Some(Level::Analyzer);
    project
}

fn edit(path: &str, old: &str, new: &str) -> Value {
    json!({"op": "edit", "path": path, "old": old, "new": new})
}

fn rename(symbol: &str, new_name: &str) -> Value {
    json!({"op": "rename", "symbol": symbol, "new_name": new_name})
}

#[test]
fn a_new_syntax_error_is_refused() {
    let project = project();
    project.run(edit("a.py", "(p)", "(p")).assert_refused(Risk(Syntax), 5, "");
    assert_eq!(project.read("a.py"), LIBRARY);
}

#[test]
fn a_level_that_is_not_asked_for_is_skipped() {
    let report = Project::of(LIBRARY).run(edit("a.py", "1", "2"));
    assert_eq!((report.result(Analyzer), report.result(Compile)), (Skipped, Skipped));
}

#[test]
fn a_missing_compiler_is_refused() {
    let mut project = project();
    project.options.verify = Some(Level::Compile);
    project.run(edit("a.py", "1", "2")).assert_refused(Risk(Unverified), 5, "no compiler");
}

#[test]
fn an_error_in_an_unchanged_dependent_is_found() {
    let report = project().run(edit("a.py", "(p)", "(p, r)"));
    assert_eq!(report.assert_refused(Risk(NewErrors), 5, "1 new error"), ["b.py:3"]);
}

#[test]
fn an_allowed_error_is_written_and_reads_as_failed() {
    let mut project = project();
    project.options.allow.push(NewErrors);
    assert_eq!(project.run(edit("a.py", "(p)", "()")).result(Analyzer), Failed);
    assert_eq!(project.read("a.py"), "def f():\n    return 1\n");
}

#[test]
fn an_old_error_does_not_block_an_edit() {
    let project = project();
    project.write("b.py", &USER.replace("f(q)", "f()"));
    assert_eq!(project.run(edit("b.py", "def", "y = 1\ndef")).result(Analyzer), Passed);
}

#[test]
fn a_removed_file_may_not_leave_its_users_behind() {
    let report = project().batch(&[json!({"op": "remove_file", "path": "a.py"})]);
    assert_eq!(report.assert_refused(Risk(NewErrors), 5, "2 new errors"), ["b.py:1", "b.py:3"]);
}

#[test]
fn only_the_end_of_a_batch_must_be_free_of_errors() {
    let steps = [edit("a.py", "(p)", "(p, r)"), edit("b.py", "f(q)", "f(q, q)")];
    assert_eq!(project().batch(&steps).result(Analyzer), Passed);
}

#[test]
fn a_step_sees_the_steps_before_it() {
    let project = project();
    let steps = [edit("b.py", "f(q)", "f(f(q))"), rename("f", "h"), rename("h", "k")];
    assert_eq!(project.batch(&steps).result(Bindings), Passed);
    assert_eq!(project.read("b.py"), "from a import k\ndef g(q):\n    return k(k(q))\n");
}

#[test]
fn a_refactoring_keeps_its_promise_at_its_own_step() {
    let project = project();
    let report =
        project.batch(&[edit("c.py", "1", "2"), rename("f", "q"), edit("b.py", "g(q)", "g()")]);
    report.assert_refused(Conflict, 5, "step 2 of 3");
    assert_eq!(project.read("c.py"), "x = 1\n");
}

#[test]
fn a_later_edit_may_change_what_a_renamed_name_means() {
    let steps = [rename("f", "h"), edit("b.py", "g(q)", "g(q, h)")];
    assert_eq!(project().batch(&steps).result(Bindings), Passed);
}

/// Plans to rename `f` to `h`, and writes a file before the commit.
fn confirmed_after(name: &str, text: &str) -> Report {
    let project = project();
    project.in_task(|task| {
        let session = task.session()?;
        let request = serde_json::from_value(json!({"symbol": "f", "new_name": "h"})).unwrap();
        let plan = rename::plan(&session, &View::default(), &request)?;
        let read_set = ReadSet::of(&session, &Proposal::new(&session, plan, Intent::Refactor))?;
        drop(session);
        project.write(name, text);
        read_set.confirm(&task.session()?)
    })
}

#[test]
fn a_use_of_the_old_name_that_is_written_meanwhile_is_stale() {
    confirmed_after("d.py", "from a import f\n").assert_refused(Stale, 4, "d.py changed");
}

#[test]
fn a_use_of_the_new_name_that_is_written_meanwhile_is_stale() {
    confirmed_after("c.py", "h = 12\n").assert_refused(Stale, 4, "c.py changed");
}

#[test]
fn a_file_without_either_name_may_change_meanwhile() {
    confirmed_after("c.py", "x = 12\n").assert_done();
}

fn names_at_risk(old: &str, new: &str, intent: Intent) -> Vec<String> {
    let mut names = Vec::new();
    let report = project().in_task(|task| {
        let (session, before) = (task.session()?, &View::default());
        let plan = &plan(&session, &[("a.py", old, new)], &[]);
        let proposed = Proposed { before, after: &plan.applied_to(before), plan };
        names.extend(dependents::names(
            &session,
            session.languages().last().unwrap(),
            proposed,
            intent,
        )?);
        Ok(())
    });
    report.assert_done();
    names
}

#[test]
fn a_changed_head_puts_the_users_at_risk() {
    assert_eq!(names_at_risk("(p)", "()", Intent::Edit), ["f"]);
    assert_eq!(names_at_risk("(p)", "()", Intent::Refactor), ["f"]);
}

#[test]
fn a_changed_body_or_a_new_declaration_puts_no_user_at_risk() {
    assert_eq!(names_at_risk("1", "2", Intent::Edit), [""; 0]);
    assert_eq!(names_at_risk("1\n", "1\ndef h(): pass\n", Intent::Edit), [""; 0]);
}

#[test]
fn a_refactoring_may_reach_a_generated_file_but_not_begin_in_one() {
    let generated = |text| format!("# Code generated by a tool. DO NOT EDIT.\n{text}");
    let project = project();
    project.write("b.py", &generated(USER));
    let report = project.run(rename("f@a.py", "h"));
    assert_eq!((report.error, report.warnings[0].kind.to_string()), (None, "generated".into()));
    project.run(rename("g", "k")).assert_refused(crate::ErrorKind::OutsideRoot, 5, "generated");
}

#[test]
fn only_ascii_is_written_into_a_file_of_another_encoding() {
    let project = Project::of("# coding: latin-1\nx = 'a'\n");
    project.run(edit("a.py", "'a'", "'é'")).assert_refused(Risk(Syntax), 5, "latin-1");
    assert_eq!(project.run(edit("a.py", "'a'", "'b'")).error, None);
}

#[test]
fn a_caller_that_is_not_checked_out_refuses_a_rename() {
    let project = project();
    project.write("far/d.py", USER);
    for line in ["init -q", "add .", "commit -qm first", "sparse-checkout set near"] {
        let mut git = std::process::Command::new("git");
        git.args(["-c", "user.name=test", "-c", "user.email=test@example.com"])
            .args(line.split(' '));
        assert!(git.current_dir(project.root()).output().unwrap().status.success());
    }
    project.run(rename("f@a.py", "h")).assert_refused(Risk(Unverified), 5, "far/d.py");
}
