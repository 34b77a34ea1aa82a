use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use refactor_process::{Budget, Stopped};
use refactor_shadow::Shadow;

use crate::project::{MOVED, Project, manifest};

/// A project whose registry is a folder, with a crate that has a build script and a build dependency.
fn with_third_party() -> Project {
    let project = Project::new(&[
        ("Cargo.toml", &manifest("demo", "[dependencies]\nthird = '0.1'\n")),
        (
            ".cargo/config.toml",
            "source.crates-io.replace-with = 'v'\nsource.v.directory = 'vendor'\nbuild.build-dir = '../build'",
        ),
        ("src/lib.rs", "//! ```\n//! let _ = demo::G;\n//! ```\npub use third::G;"),
        ("vendor/helper/Cargo.toml", &manifest("helper", "")),
        ("vendor/helper/src/lib.rs", "pub const TEXT: &str = \"pub const G: u8 = 1;\";"),
        ("vendor/third/Cargo.toml", &manifest("third", "[build-dependencies]\nhelper = '0.1'")),
        (
            "vendor/third/build.rs",
            "fn main() { std::fs::write(std::env::var(\"OUT_DIR\").unwrap() + \"/g.rs\", helper::TEXT).unwrap() }",
        ),
        ("vendor/third/src/lib.rs", "include!(concat!(env!(\"OUT_DIR\"), \"/g.rs\"));"),
    ]);
    for name in ["helper", "third"] {
        project.write(&format!("vendor/{name}/.cargo-checksum.json"), "{\"files\":{}}");
    }
    project
}

fn files_under(dir: &Path) -> Vec<PathBuf> {
    let paths = std::fs::read_dir(dir).unwrap().map(|entry| entry.unwrap().path());
    paths.flat_map(|path| if path.is_dir() { files_under(&path) } else { vec![path] }).collect()
}

#[test]
fn a_warm_build_spares_third_party_crates_and_stays_warm() {
    let mut project = with_third_party();
    let compiled = project.log_rustc();
    project.environment.set("CARGO_TARGET_DIR", project.root.join("../target").to_str().unwrap());
    project.run("cargo", &["check"]);
    project.run("cargo", &["build"]);
    assert!(compiled().contains(&"third".to_owned()));

    project.expect(&[("src/lib.rs", MOVED)], &["src/lib.rs E0382"]);
    assert_eq!(compiled(), ["demo"]);
    let libraries = files_under(&project.root.join("../../state"));
    let libraries: Vec<_> =
        libraries.iter().filter(|path| path.extension().is_some_and(|end| end == "rlib")).collect();
    assert!(
        matches!(libraries[..], [helper] if helper.metadata().unwrap().nlink() == 1),
        "{libraries:?}"
    );

    project.doc_tests = vec![project.root.join("src/lib.rs")];
    assert_eq!(project.check(&[], &["src/lib.rs"]).commands.len(), 2);
    assert_eq!(compiled(), ["demo"]);
    project.run("cargo", &["check"]);
    assert!(compiled().is_empty());
}

#[test]
fn a_new_work_tree_starts_with_the_dependencies_of_another() {
    let mut project = Project::new(&[
        ("src/lib.rs", "pub use third::G;"),
        ("../third/Cargo.toml", &manifest("third", "")),
        ("../third/src/lib.rs", "pub const G: u8 = 1;"),
    ]);
    let code = project.root.parent().unwrap().to_owned();
    let state = code.with_file_name("state");
    project.environment.set("CARGO_HOME", code.with_file_name("cargo").to_str().unwrap());
    let dependency = format!("[dependencies]\nthird.git = 'file://{}/third'\n", code.display());
    project.write("Cargo.toml", &manifest("demo", &dependency));
    let commit =
        "-c user.name=a -c user.email=a@example.invalid -c commit.gpgsign=false commit -m a";
    for folder in ["../third", "."] {
        if folder == "." {
            project.run("cargo", &["generate-lockfile"]);
        }
        for line in ["init", "add .", commit] {
            project.run("git", &Vec::from_iter(["-C", folder].into_iter().chain(line.split(' '))));
        }
    }
    project.run("git", &["worktree", "add", "../second"]);
    let compiled = project.log_rustc();
    for (name, expected) in [("my project", &["demo", "third"][..]), ("second", &["demo"])] {
        let state = state.clone();
        project.root = code.join(name);
        project.shadow =
            Shadow::among(move |it| state.join(it.file_name().unwrap()), &project.root);
        project.check(&[], &["src/lib.rs"]);
        assert_eq!(compiled(), expected);
    }
}

#[test]
fn a_local_build_script_never_comes_from_the_users_build() {
    let project = with_third_party();
    project.write("schema", "");
    project.write("src/lib.rs", "include!(concat!(env!(\"OUT_DIR\"), \"/s.rs\"));");
    let script = r#"fn main() {
        let schema = concat!(env!("CARGO_MANIFEST_DIR"), "/schema");
        println!("cargo:rerun-if-changed={schema}");
        std::fs::copy(schema, std::env::var("OUT_DIR").unwrap() + "/s.rs").unwrap();
    }"#;
    project.write("build.rs", script);
    project.run("cargo", &["check"]);
    project.expect(&[("schema", MOVED)], &["- E0382"]);
}

#[test]
fn a_committed_overlay_is_not_built_again() {
    let mut project = Project::new(&[("src/lib.rs", "")]);
    let compiled = project.log_rustc();
    project.expect(&[("src/lib.rs", "pub fn f() {}")], &[]);
    assert_eq!(compiled(), ["demo"]);
    project.write("src/lib.rs", "pub fn f() {}");
    assert_eq!(project.check(&[], &["src/lib.rs"]).unreached, []);
    assert!(compiled().is_empty());
}

#[test]
fn an_interrupted_check_leaves_the_shadow_usable() {
    let mut project = Project::new(&[("src/lib.rs", "")]);
    let started = project.root.join("../../started");
    project.environment.set("STARTED", started.to_str().unwrap());
    let script = "fn main() { std::fs::write(env!(\"STARTED\"), \"\").unwrap(); loop { std::thread::park() } }";
    let budget = Budget::new(Duration::from_secs(600));
    let result = std::thread::scope(|scope| {
        let check = scope.spawn(|| project.try_check(&[("build.rs", Some(script))], &[], &budget));
        while !started.exists() && !check.is_finished() {
            budget.sleep(Budget::TICK).unwrap();
        }
        budget.cancel();
        check.join().unwrap()
    });
    assert_eq!(result.unwrap_err().stopped(), Some(Stopped::Cancelled));
    project.expect(&[("src/lib.rs", MOVED)], &["src/lib.rs E0382"]);
}

#[test]
fn a_missing_cargo_is_named() {
    let mut project = Project::new(&[("src/lib.rs", "")]);
    project.environment.set("PATH", project.root.to_str().unwrap());
    let error = project.try_check(&[], &[], &Budget::new(Duration::from_secs(600))).unwrap_err();
    assert!(
        error.stopped().is_none() && error.to_string().contains("could not run cargo"),
        "{error}"
    );
}

#[test]
fn a_shadow_has_a_size_until_its_root_vanishes() {
    let project = Project::new(&[("src/lib.rs", "")]);
    let prune = || Shadow::prune([project.root.parent().unwrap().with_file_name("state/shadow")]);
    assert_eq!(project.shadow.size(), None);
    project.check(&[], &[]);
    prune();
    assert!(project.shadow.size() > Some(0));
    std::fs::remove_dir_all(&project.root).unwrap();
    prune();
    assert_eq!(project.shadow.size(), None);
}
