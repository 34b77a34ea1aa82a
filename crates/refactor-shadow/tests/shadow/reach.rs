use refactor_shadow::{Condition, FeatureSet};

use crate::project::{MOVED, Project, manifest};

#[test]
fn files_that_no_module_includes_are_unreached() {
    let project = Project::new(&[("src/lib.rs", "#[cfg(windows)] mod w;")]);
    project.expect(
        &[("src/orphan.rs", MOVED), ("src/w.rs", MOVED), ("notes.md", "")],
        &["src/orphan.rs unreached", "src/w.rs unreached"],
    );
}

#[test]
fn dep_info_of_an_earlier_run_does_not_count() {
    let project = Project::new(&[("src/lib.rs", ""), ("src/main.rs", "fn main() {}")]);
    project.expect(&[("src/main.rs", "fn main() { }")], &[]);
    project.write("src/lib.rs", MOVED);
    let verdict = project.expect(
        &[("src/main.rs", "fn main() { nope }")],
        &["src/lib.rs E0382", "src/main.rs unreached"],
    );
    assert!(verdict.unreached[0].reason.contains("src/lib.rs"));
}

#[test]
fn a_unit_with_errors_counts_unless_they_stopped_it() {
    let project = Project::new(&[("src/lib.rs", ""), ("src/a.rs", "")]);
    for (library, summary) in [
        ("use nope::x;", &["src/lib.rs E0432"][..]),
        ("trait A: B {} trait B: A {}", &["src/lib.rs E0391", "src/a.rs unreached"]),
        ("fn f( {", &["src/lib.rs -", "src/a.rs unreached"]),
    ] {
        project.write("src/lib.rs", &format!("pub mod a; {library}"));
        let mut found = project.summary(&project.propose(&[("src/a.rs", "pub fn a() {}")]));
        found.dedup();
        assert_eq!(found, summary);
    }
    project.write("src/lib.rs", "pub mod a;");
    project.expect(&[("src/a.rs", "struct 1;")], &["src/a.rs -", "src/a.rs unreached"]);
}

#[test]
fn a_file_that_turns_itself_off_is_unreached() {
    let mut project = Project::new(&[
        ("Cargo.toml", &manifest("demo", "[features]\nx = []\n")),
        (".cargo/config.toml", "build.rustflags = ['--cfg', 'mine']"),
        ("src/lib.rs", ""),
    ]);
    let files = [
        ("tests/feature.rs", "#![cfg(feature = \"x\")]"),
        ("tests/on.rs", "#![cfg(all(unix, test, mine))]"),
        ("tests/platform.rs", "#![cfg(windows)]"),
    ];
    let condition = |(path, text): (&str, &str)| Condition {
        path: project.root.join(path),
        cfg: text["#![cfg(".len()..text.len() - ")]".len()].into(),
        covers_file: true,
    };
    project.conditions = files.map(condition).into();
    project.expect(&files, &["tests/feature.rs unreached", "tests/platform.rs unreached"]);
    project.feature_sets =
        vec![FeatureSet { enable: vec![("demo".into(), "x".into())], no_default: false }];
    project.expect(&files, &["tests/platform.rs unreached"]);
}

#[test]
fn what_an_old_error_hides_is_listed() {
    let mut project = Project::new(&[("src/lib.rs", ""), ("src/main.rs", "fn main() {}")]);
    project.doc_tests = vec![project.root.join("src/lib.rs")];
    let verdict = project.expect(&[("src/lib.rs", "use nope::*;")], &["src/lib.rs E0432"]);
    assert_eq!(verdict.unbuilt, [project.root.join("src/main.rs")]);
    assert!(matches!(&verdict.gaps[..], [a, b] if a.contains("::*") && b.contains("doc tests")));
}

#[test]
fn build_scripts_and_procedural_macros_are_reached() {
    let project = Project::new(&[
        ("Cargo.toml", &manifest("demo", "[workspace]\n[dependencies]\nmy-macros.path = 'm'\n")),
        ("m/Cargo.toml", &manifest("my-macros", "[lib]\nproc-macro = true\n")),
    ]);
    project.expect(&[("build.rs", "fn main() {}"), ("m/src/lib.rs", ""), ("src/lib.rs", "")], &[]);
    project.expect(
        &[
            ("build.rs", &format!("fn main() {{}} {MOVED}")),
            ("m/src/lib.rs", ""),
            ("src/lib.rs", ""),
        ],
        &["build.rs E0382", "src/lib.rs unreached"],
    );
}

#[test]
fn a_root_without_cargo_runs_nothing() {
    let project = Project::new(&[]);
    std::fs::remove_file(project.root.join("Cargo.toml")).unwrap();
    let verdict = project.expect(&[("a.rs", "")], &["a.rs unreached"]);
    assert!(
        verdict.commands.is_empty() && verdict.unreached[0].reason.contains("no Cargo package")
    );
}
