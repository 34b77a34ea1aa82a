//! Each rule of the table in `mod.rs`, passing and refusing.

use serde_json::json;

use crate::ErrorKind::{Conflict, Risk};
use crate::api::report::CheckName::{Analyzer, Bindings};
use crate::api::report::CheckResult::{Partial, Passed};
use crate::api::report::Report;
use crate::api::request::Risk::{NewErrors, Unverified};
use crate::checks::{self, Intent, Proposal};
use crate::operations::rename;
use crate::tests::{Project, Replacement, plan};
use crate::workspace::Relation::{Copied, Moved};
use crate::workspace::View;

fn renamed(text: &str, symbol: &str, new_name: &str) -> Report {
    Project::of(text).run(json!({"op": "rename", "symbol": symbol, "new_name": new_name}))
}

fn edited(text: &str, old: &str, new: &str) -> Report {
    Project::of(text).refactor(&[("a.py", old, new)], &[])
}

const CALLER: &str = "def f(): pass\ndef g(p):\n    return f()\n";

#[test]
fn a_rename_to_a_name_from_another_scope_passes() {
    let report = renamed("def f(): pass\ndef g(p): pass\nf()\n", "f", "p");
    assert_eq!(report.result(Bindings), Passed);
}

#[test]
fn a_renamed_use_may_not_be_shadowed() {
    let report = renamed(CALLER, "f", "p");
    let sites = report.assert_refused(Conflict, 5, "would no longer mean this symbol");
    assert_eq!(sites, ["a.py:1", "a.py:3", "a.py:2"]);
}

#[test]
fn a_renamed_symbol_may_not_capture_another_name() {
    let report = renamed(CALLER, "p@a.py:2", "f");
    let sites = report.assert_refused(Conflict, 5, "would come to mean this symbol");
    assert_eq!(sites, ["a.py:2", "a.py:3", "a.py:1"]);
}

#[test]
fn a_rename_that_no_ledger_accounts_for_is_unverified() {
    let report = Project::of(CALLER).in_task(|task| {
        let (session, disk) = (task.session()?, View::default());
        let request = json!({"symbol": "f", "new_name": "p"});
        let plan = rename::plan(&session, &disk, &serde_json::from_value(request).unwrap())?;
        session.take_ledgers();
        let proposal = Proposal::new(&session, plan, Intent::Refactor);
        checks::run(session, &disk, proposal, None).map(drop)
    });
    report.assert_refused(Risk(Unverified), 5, "nothing shows what it means");
}

/// Moves `f` to `b.py`, with its ledger settled.
fn moved(import: &str) -> Report {
    let files =
        [("a.py", "def f(): pass\nf()\n"), ("b.py", "x = 1\n"), ("c.py", "def f(): pass\n")];
    Project::new(&files).in_task(|task| {
        let (session, disk) = (task.session()?, View::default());
        let request = json!({"symbol": "f@a.py", "new_name": "g"});
        // Only for the ledger that it settles.
        rename::plan(&session, &disk, &serde_json::from_value(request).unwrap())?;
        let edits: [Replacement; 2] =
            [("a.py", "def f(): pass\n", import), ("b.py", "1\n", "1\ndef f(): pass\n")];
        let plan = plan(&session, &edits, &[(Moved, "def f(): pass")]);
        let proposal = Proposal::new(&session, plan, Intent::Refactor);
        checks::run(session, &disk, proposal, None).map(drop)
    })
}

#[test]
fn a_moved_symbol_that_its_users_import_passes() {
    assert_eq!(moved("from b import f\n").result(Bindings), Passed);
}

#[test]
fn a_moved_symbol_may_not_leave_a_user_behind() {
    assert_eq!(moved("").assert_refused(Conflict, 5, "would no longer resolve"), ["a.py:2"]);
}

#[test]
fn a_moved_symbol_may_not_lose_a_user_to_a_namesake() {
    let report = moved("from c import f\n");
    assert_eq!(report.assert_refused(Conflict, 5, "no longer mean this"), ["a.py:2", "c.py:1"]);
}

/// Puts the body of `f` in place of the `0` in `g`.
fn inlined(head: &str, parameter: &str) -> Report {
    let text = format!("{head}\ndef f():\n    return k + 1\ndef g({parameter}):\n    return 0\n");
    Project::of(&text).refactor(&[("a.py", "0", "k + 1")], &[(Copied, "k + 1")])
}

#[test]
fn a_copied_name_that_means_the_same_passes() {
    assert_eq!(inlined("k = 7", "p").result(Bindings), Passed);
}

#[test]
fn a_copied_name_may_not_be_shadowed() {
    let report = inlined("k = 7", "k");
    assert_eq!(
        report.assert_refused(Conflict, 5, "would mean something else"),
        ["a.py:3", "a.py:4"]
    );
}

#[test]
fn a_copied_name_that_never_resolved_is_partial() {
    assert_eq!(inlined("", "p").result(Bindings), Partial);
}

#[test]
fn a_moved_name_must_still_resolve() {
    let project = Project::new(&[("a.py", "k = 7\ny = k\n"), ("b.py", "x = 1\n")]);
    let edits = [("a.py", "y = k\n", ""), ("b.py", "1\n", "1\ny = k\n")];
    let report = project.refactor(&edits, &[(Moved, "y = k")]);
    assert_eq!(report.assert_refused(Conflict, 5, "would no longer resolve"), ["a.py:2"]);
}

#[test]
fn a_parameter_may_stand_in_for_a_variable_of_another_function() {
    let project = Project::of("def f(p):\n    return p + 1\n# end\n");
    let edits = [("a.py", "p + 1", "g(p)"), ("a.py", "# end\n", "def g(p):\n    return p + 1\n")];
    assert_eq!(project.refactor(&edits, &[(Moved, "p + 1")]).result(Bindings), Passed);
}

const READER: &str = "k = 7\ndef f():\n    return k\ndef g():\n    pass\n";

#[test]
fn a_new_declaration_that_no_namesake_sees_passes() {
    assert_eq!(edited(READER, "g():\n", "g():\n    k = 1\n").result(Bindings), Passed);
}

#[test]
fn a_new_declaration_may_not_capture_a_namesake() {
    let report = edited(READER, "f():\n", "f():\n    k = 1\n");
    assert_eq!(
        report.assert_refused(Conflict, 5, "would mean something else"),
        ["a.py:3", "a.py:3"]
    );
}

#[test]
fn a_clash_that_the_language_finds_is_refused() {
    edited(READER, "7\n", "7\ng = 1\n").assert_refused(Conflict, 5, "would be declared twice");
}

#[test]
fn a_removed_declaration_may_not_uncover_another() {
    let report = edited("k = 7\ndef f():\n    k = 1\n    return k\n", "    k = 1\n", "");
    assert_eq!(
        report.assert_refused(Conflict, 5, "would mean something else"),
        ["a.py:4", "a.py:1"]
    );
}

fn with_imports(text: &str, old: &str, new: &str) -> Report {
    let project = Project::new(&[("a.py", text), ("b.py", "k = 1\n")]);
    project.refactor(&[("a.py", old, new)], &[])
}

#[test]
fn an_unused_import_may_go() {
    let report = with_imports("from b import k\nx = 1\n", "from b import k\n", "");
    assert_eq!(report.result(Bindings), Passed);
}

#[test]
fn a_used_import_may_not_go() {
    let report = with_imports("from b import k\nx = k\n", "from b import k\n", "");
    assert_eq!(report.assert_refused(Conflict, 5, "would no longer resolve"), ["a.py:2"]);
}

#[test]
fn a_new_import_may_not_capture_a_namesake() {
    let report = with_imports(READER, "f():\n", "f():\n    from b import k\n");
    assert_eq!(
        report.assert_refused(Conflict, 5, "would mean something else"),
        ["a.py:3", "b.py:1"]
    );
}

#[test]
fn a_written_name_that_resolves_passes() {
    assert_eq!(edited(READER, "pass", "return k").result(Bindings), Passed);
}

#[test]
fn a_written_name_must_resolve() {
    let report = edited(READER, "pass", "return q");
    assert_eq!(report.assert_refused(Risk(NewErrors), 5, "`q` would not resolve"), ["a.py:5"]);
}

#[test]
fn a_rewritten_name_may_not_be_captured_by_a_new_variable() {
    let report = edited(READER, "return k", "k = 1\n    return (k)");
    report.assert_refused(Conflict, 5, "`k` at a.py:3 would mean something else");
}

#[test]
fn an_unused_declaration_may_go() {
    let report = edited(READER, "def g():\n    pass\n", "");
    assert_eq!((report.result(Bindings), report.result(Analyzer)), (Passed, Passed));
}

#[test]
fn a_removed_declaration_may_not_leave_a_use_behind() {
    let report = edited(CALLER, "def f(): pass\n", "");
    assert_eq!(report.assert_refused(Risk(NewErrors), 5, "1 new error"), ["a.py:2"]);
}
