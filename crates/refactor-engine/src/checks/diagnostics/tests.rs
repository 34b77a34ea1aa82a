use std::sync::Arc;

use refactor_text::range_of;

use super::*;
use crate::tests::{Project, Replacement, plan};
use crate::workspace::{Relation, Source};

/// An error at each `bad`, in the changed files.
fn findings<'a>(sources: impl Iterator<Item = &'a Arc<Source>>, message: &str) -> Vec<Finding> {
    let of = |source: &'a Arc<Source>| {
        source.text.match_indices("bad").map(|(at, _)| Finding {
            source: Some(source.clone()),
            range: range_of(at..at + 3),
            severity: Severity::Error,
            code: Some("E1".into()),
            message: message.into(),
        })
    };
    sources.flat_map(of).collect()
}

/// The places of the new errors. Those before the plan all say "wrong".
fn new_errors(edits: &[Replacement], traces: &[(Relation, &str)], message: &str) -> Vec<String> {
    let mut places = Vec::new();
    Project::new(&[("a.py", "one\nbad\ntwo\n"), ("b.py", "three\n")]).in_task(|task| {
        let plan = plan(&task.session().unwrap(), edits, traces);
        let before = findings(plan.changes.iter().flat_map(|it| &it.before), "wrong");
        let after = findings(plan.changes.iter().flat_map(|it| &it.after), message);
        let sites = split(&plan, before, after).0.into_iter().map(|it| it.site());
        places.extend(sites.map(|it| format!("{}:{}", it.path, it.line)));
        Ok(())
    });
    places
}

#[test]
fn an_error_that_an_edit_shifts_is_old() {
    assert_eq!(new_errors(&[("a.py", "one", "1\n1")], &[], "wrong"), [""; 0]);
}

#[test]
fn another_message_in_the_same_place_is_new() {
    assert_eq!(new_errors(&[("a.py", "one", "1")], &[], "worse"), ["a.py:2"]);
}

#[test]
fn a_rename_may_change_an_old_message() {
    let edits = [("a.py", "two", "one")];
    assert_eq!(new_errors(&edits, &[(Relation::Renamed, "one")], "worse"), [""; 0]);
}

#[test]
fn an_old_error_excuses_only_one() {
    assert_eq!(new_errors(&[("a.py", "two", "bad")], &[], "wrong"), ["a.py:3"]);
}

#[test]
fn an_error_whose_line_moves_in_its_file_is_old() {
    assert_eq!(
        new_errors(&[("a.py", "bad\n", ""), ("a.py", "wo\n", "wo\nbad\n")], &[], "wrong"),
        [""; 0]
    );
}

#[test]
fn an_error_in_another_file_is_old_only_if_its_text_was_moved_there() {
    let edits = [("a.py", "bad\n", ""), ("b.py", "three", "bad")];
    assert_eq!(new_errors(&edits, &[(Relation::Moved, "bad")], "wrong"), [""; 0]);
    assert_eq!(new_errors(&edits, &[], "wrong"), ["b.py:1"]);
}

#[test]
fn an_error_about_a_type_that_the_checker_gave_up_on_counts_only_in_a_changed_file() {
    Project::new(&[("a.py", "one\nbad\n"), ("b.py", "bad\n")]).in_task(|task| {
        let session = task.session().unwrap();
        let plan = plan(&session, &[("a.py", "one", "1")], &[]);
        let after = plan.applied_to(&Default::default());
        let files = session.files();
        let sources =
            ["a.py", "b.py"].map(|it| files.require(&after, &files.root.join(it)).unwrap());
        let unsettled = || findings(sources.iter(), "`tuple[Divergent]` is wrong");
        let other = findings(sources.iter(), "`Divergent` is odd").into_iter();
        let other = other.map(|it| Finding { code: Some("E2".into()), ..it });
        assert_eq!(split(&plan, Vec::new(), unsettled()).0.len(), 2);
        let (new, old) = split(&plan, other.collect(), unsettled());
        assert_eq!(Vec::from_iter(new.iter().map(|it| it.site().path)), ["a.py"]);
        let outcome = judge(task, Risk::NewErrors, "it", (Vec::new(), old))?;
        assert!(!matches!(outcome, Outcome::Passed));
        Ok(())
    });
}

#[test]
fn other_notes_below_the_same_message_are_old() {
    assert_eq!(new_errors(&[("a.py", "one", "1")], &[], "wrong\n\ninfo: more"), [""; 0]);
}
