use refactor_shadow::FeatureSet;

use crate::project::{MOVED, Project, manifest};

/// Members under `crates/`, each as its name, the rest of its manifest, and its library.
fn workspace(members: &[(&str, &str, &str)]) -> Project {
    let project = Project::new(&[(
        "Cargo.toml",
        "[workspace]\nresolver = '2'\nmembers = ['crates/*']\nexclude = ['fuzz']\n",
    )]);
    for (name, more, library) in members {
        project.write(&format!("crates/{name}/Cargo.toml"), &manifest(name, more));
        project.write(&format!("crates/{name}/src/lib.rs"), library);
    }
    project
}

fn features(package: &str, names: &[&str], no_default: bool) -> FeatureSet {
    FeatureSet {
        enable: names.iter().map(|&name| (package.into(), name.into())).collect(),
        no_default,
    }
}

#[test]
fn dependents_are_checked_and_strangers_are_not() {
    let project = workspace(&[
        ("a", "", "pub fn f() {}"),
        ("b", "[dev-dependencies]\na.path = '../a'", ""),
        ("c", "", MOVED),
    ]);
    project.write("crates/b/tests/t.rs", "#[test] fn t() { a::f() }");
    let verdict = project.expect(&[("crates/a/src/lib.rs", "")], &["crates/b/tests/t.rs E0425"]);
    assert_eq!(verdict.commands, ["cargo check -p a -p b --all-targets --keep-going"]);
    project.expect(&[("crates/a/Cargo.toml", &manifest("a", ""))], &["crates/c/src/lib.rs E0382"]);
    project.expect(&[("data.txt", "")], &["crates/c/src/lib.rs E0382"]);
    let removed = [("crates/c/Cargo.toml", None), ("crates/c/src/lib.rs", None)];
    assert_eq!(project.check(&removed, &removed.map(|(path, _)| path)).diagnostics, []);
}

#[test]
fn packages_that_include_a_file_are_checked() {
    let by_path = "#[path = \"../../a/src/x.rs\"] mod x; pub use x::f;";
    let project = workspace(&[
        ("a", "", "pub mod x;"),
        ("b", "", by_path),
        ("c", "", "mod y; pub use y::f;"),
        ("d", "", MOVED),
    ]);
    project.write("crates/a/src/x.rs", "pub fn f() {}");
    std::os::unix::fs::symlink("../../a/src/x.rs", project.root.join("crates/c/src/y.rs")).unwrap();
    project.expect(
        &[("crates/a/src/x.rs", "")],
        &["crates/b/src/lib.rs E0432", "crates/c/src/lib.rs E0432"],
    );
}

#[test]
fn features_are_unified_as_in_the_whole_workspace() {
    let project = workspace(&[
        ("base", "[features]\nx = []", "#[cfg(feature = \"x\")] pub fn f() {}"),
        ("giver", "[dependencies]\nbase = { path = '../base', features = ['x'] }", ""),
        ("taker", "[dependencies]\nbase.path = '../base'", ""),
    ]);
    project.expect(&[("crates/taker/src/lib.rs", "pub use base::f;")], &[]);
}

#[test]
fn each_feature_set_is_checked_even_against_a_dependents_defaults() {
    let library = "#[cfg(feature = \"x\")] pub mod x; #[cfg(not(feature = \"std\"))] pub mod bare;";
    let mut project = workspace(&[
        ("a", "[features]\ndefault = ['std']\nstd = []\nx = []", library),
        ("b", "[dependencies]\na.path = '../a'", ""),
    ]);
    project.feature_sets =
        vec![features("a", &["x", "undeclared"], false), features("a", &[], true)];
    let files = [("crates/a/src/bare.rs", MOVED), ("crates/a/src/x.rs", MOVED)];
    project.expect(&files, &["crates/a/src/bare.rs E0382", "crates/a/src/x.rs E0382"]);
}

#[test]
fn the_old_resolver_gets_the_top_packages_features() {
    let top = manifest("demo", "[features]\nx = []\n[workspace]\nmembers = ['b']")
        .replace("2021", "2018");
    let mut project = Project::new(&[
        ("Cargo.toml", &top),
        ("src/lib.rs", "#[cfg(feature = \"x\")] pub mod x;"),
        ("b/Cargo.toml", &manifest("b", "")),
        ("b/src/lib.rs", ""),
    ]);
    project.feature_sets = vec![features("demo", &["x"], false)];
    project.expect(&[("src/x.rs", MOVED)], &["src/x.rs E0382"]);
}

#[test]
fn required_features_are_added_unless_the_user_chose() {
    let gated = "[features]\ncli = []\n[[bin]]\nname = 'tool'\npath = 'src/main.rs'\nrequired-features = ['cli']";
    let mut project = Project::new(&[
        ("Cargo.toml", &manifest("demo", gated)),
        ("src/lib.rs", "pub mod shared;"),
        ("src/shared.rs", ""),
        ("src/main.rs", "pub mod cli; fn main() {}"),
    ]);
    assert_eq!(project.expect(&[("src/shared.rs", " ")], &[]).commands.len(), 1);
    project.expect(&[("src/cli.rs", MOVED)], &["src/cli.rs E0382"]);
    project.args = Some(vec!["--lib".into()]);
    let verdict = project.expect(&[("src/cli.rs", MOVED)], &["src/cli.rs unreached"]);
    assert_eq!(verdict.commands, ["cargo check --workspace --lib --keep-going"]);
}

#[test]
fn an_excluded_workspace_is_checked_by_itself() {
    let project = workspace(&[("a", "", "")]);
    project.write("fuzz/Cargo.toml", &manifest("fuzz", "[workspace]"));
    let verdict = project.expect(&[("fuzz/src/lib.rs", MOVED)], &["fuzz/src/lib.rs E0382"]);
    assert!(verdict.diagnostics[0].rendered.contains("--> fuzz/src/lib.rs:1"));
    assert_eq!(
        verdict.commands,
        ["cargo check --all-targets --keep-going --manifest-path fuzz/Cargo.toml"]
    );
}

#[test]
fn dependents_in_a_nested_or_a_sibling_workspace_are_checked() {
    let project = workspace(&[("a", "", "pub fn f() {}"), ("b", "", "")]);
    project.run("git", &["init", "--quiet", ".."]);
    for (folder, used) in [("fuzz", "../crates/a"), ("../beside", "../my project/crates/a")] {
        let rest = format!("[workspace]\n[dependencies]\na.path = '{used}'");
        project.write(&format!("{folder}/Cargo.toml"), &manifest("user", &rest));
        project.write(&format!("{folder}/src/lib.rs"), "pub use a::f;");
    }
    let beside = project.root.with_file_name("beside/src/lib.rs");
    let errors = [&format!("{} E0432", beside.display()), "fuzz/src/lib.rs E0432"];
    project.expect(&[("crates/a/src/lib.rs", "")], &errors);
    assert_eq!(project.expect(&[("crates/b/src/lib.rs", " ")], &[]).commands.len(), 1);

    let rest = "[workspace]\n[dependencies]\na.path = '../crates/a'\nlost.path = 'lost'";
    project.write("fuzz/Cargo.toml", &manifest("user", rest));
    let verdict = project.expect(&[("crates/a/src/lib.rs", "pub fn f() { }")], &[]);
    assert!(verdict.gaps[0].starts_with("fuzz/Cargo.toml was not checked"), "{verdict:#?}");
}
