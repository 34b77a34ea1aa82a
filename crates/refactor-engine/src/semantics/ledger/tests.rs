use serde_json::{Value, json};

use crate::ErrorKind::{Stale, Unresolved};
use crate::api::report::CheckName::Coverage;
use crate::api::report::CheckResult::Partial;
use crate::api::report::Report;
use crate::tests::Project;

/// The toy language cannot resolve a member.
const TEXT: &str = "def f(): pass\nx.f()\ny.f()\n";

fn rename(project: &Project, sites: &[&str], others: Value) -> Report {
    project.run(json!({
        "op": "rename", "symbol": "f", "new_name": "g", "edit_site": sites, "unresolved": others
    }))
}

fn first_id(project: &Project) -> String {
    rename(project, &[], Value::Null).error.unwrap().sites[0].id.clone().unwrap()
}

#[test]
fn undecided_occurrences_are_refused_and_listed() {
    let report = rename(&Project::of(TEXT), &[], Value::Null);
    assert_eq!(report.assert_refused(Unresolved, 5, "2 occurrences"), ["a.py:2", "a.py:3"]);
}

#[test]
fn keeping_them_is_partial_and_warns() {
    let project = Project::of(TEXT);
    let report = rename(&project, &[], json!("keep"));
    assert_eq!(report.result(Coverage), Partial);
    assert_eq!(report.warned(), ["unresolved", "compile"]);
    assert_eq!(project.read("a.py"), "def g(): pass\nx.f()\ny.f()\n");
}

#[test]
fn editing_them_is_partial() {
    let project = Project::of(TEXT);
    assert_eq!(rename(&project, &[], json!("edit")).result(Coverage), Partial);
    assert_eq!(project.read("a.py"), "def g(): pass\nx.g()\ny.g()\n");
}

#[test]
fn a_named_site_is_edited_though_the_rest_are_kept() {
    let project = Project::of(TEXT);
    rename(&project, &[&first_id(&project)], json!("keep")).assert_done();
    assert_eq!(project.read("a.py"), "def g(): pass\nx.g()\ny.f()\n");
}

#[test]
fn naming_one_site_leaves_the_others_undecided() {
    let project = Project::of(TEXT);
    let report = rename(&project, &[&first_id(&project)], Value::Null);
    assert_eq!(report.assert_refused(Unresolved, 5, "1 occurrence"), ["a.py:3"]);
}

#[test]
fn an_id_ends_when_its_file_changes() {
    let project = Project::of(TEXT);
    let id = first_id(&project);
    project.write("a.py", &TEXT.replace('y', "z"));
    rename(&project, &[&id], json!("keep")).assert_refused(Stale, 4, &id);
}
