use refactor_process::Stopped;

use super::*;

/// A machine that has only what a test puts under its folder.
struct Machine {
    folder: tempfile::TempDir,
    profile: Profile,
    environment: Environment,
}

impl Machine {
    fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let mut profile = Profile::rust();
        profile.fallback_folders = vec!["$HOME/fallback/bin".into()];
        let mut environment = Environment::default();
        environment.set("HOME", folder.path().to_string_lossy());
        environment.set("PATH", folder.path().join("bin").to_string_lossy());
        Self { folder, profile, environment }
    }

    fn path(&self, path: &str) -> PathBuf {
        self.folder.path().join(path)
    }

    /// A child writes the file: a descriptor of ours could leak into another test's fork, and keep it busy.
    fn program(&self, path: &str, script: &str) {
        let mut write = Command::new("/bin/sh");
        write
            .args(["-c", r#"mkdir -p "${0%/*}" && cat >"$0" && chmod +x "$0""#])
            .arg(self.path(path));
        assert!(
            run(&mut write, format!("#!/bin/sh\n{script}\n").as_bytes(), &budget())
                .unwrap()
                .status
                .success()
        );
    }

    fn library(&self, prefix: &str) -> PathBuf {
        let library = self.path(prefix).join("lib/rustlib/src/rust/library");
        std::fs::create_dir_all(library.join("core/src")).unwrap();
        std::fs::write(library.join("core/src/lib.rs"), "").unwrap();
        library
    }

    fn find(&self) -> Result<Installation, LspError> {
        Installation::find(&self.profile, self.folder.path(), &self.environment, &budget())
    }
}

fn budget() -> Budget {
    Budget::new(Duration::MAX)
}

#[test]
fn a_stub_is_passed_over_and_each_missing_part_names_its_remedy() {
    let machine = Machine::new();
    machine.program("bin/rust-analyzer", "echo 'unknown binary' >&2; exit 1");
    let error = machine.find().unwrap_err();
    assert!(error.to_string().contains("does not work: unknown binary"), "{error}");
    assert!(error.remedy().unwrap().contains("rustup component add rust-analyzer"));

    machine.program("fallback/bin/rust-analyzer", "echo rust-analyzer 7");
    assert!(
        machine.find().unwrap_err().remedy().unwrap().contains("rustup component add rust-src")
    );

    let library = machine.library("fallback");
    let found = machine.find().unwrap();
    assert_eq!(found.command, [machine.path("fallback/bin/rust-analyzer").to_string_lossy()]);
    assert_eq!((found.version.as_str(), found.library_source), ("rust-analyzer 7", Some(library)));
}

#[test]
fn the_server_is_handed_the_best_valid_library() {
    let mut machine = Machine::new();
    machine.program("bin/rust-analyzer", "echo 1");
    machine.program("bin/rustc", r#"echo "$HOME/toolchain""#);
    let [_, toolchain, own] = [".", "toolchain", "own"].map(|prefix| machine.library(prefix));
    for (named, expected) in [(machine.path("nothing"), toolchain), (own.clone(), own)] {
        machine.environment.set("RUST_SRC_PATH", named.to_string_lossy());
        assert_eq!(machine.find().unwrap().environment.get("RUST_SRC_PATH"), expected.to_str());
    }
}

#[test]
fn a_configured_program_is_taken_from_the_root_and_never_replaced() {
    let mut machine = Machine::new();
    machine.program("bin/rust-analyzer", "echo 1");
    machine.library(".");
    for missing in [vec![], vec!["tools/server".into()]] {
        machine.profile.command = Some(missing);
        assert!(machine.find().unwrap_err().remedy().unwrap().contains("[servers.rust]"));
    }
    machine.program("tools/server", "exit 2");
    assert_eq!(machine.find().unwrap().command, [machine.path("tools/server").to_string_lossy()]);
}

#[test]
fn a_spent_budget_is_not_a_missing_server() {
    let machine = Machine::new();
    let found = Installation::find(
        &machine.profile,
        machine.folder.path(),
        &machine.environment,
        &Budget::new(Duration::ZERO),
    );
    assert_eq!(found.unwrap_err().stopped(), Some(Stopped::TimedOut));
}

#[test]
fn a_program_that_git_tracks_is_never_run() {
    let mut machine = Machine::new();
    (machine.profile.library, machine.profile.local_folders) = (None, vec!["local".into()]);
    let git = |arguments: &[&str]| {
        let mut git = Command::new("git");
        let ran = run(git.args(arguments).current_dir(machine.folder.path()), b"", &budget());
        assert!(ran.unwrap().status.success());
    };
    git(&["init"]);
    for folder in ["local", "bin", "fallback/bin"] {
        machine.program(&format!("{folder}/rust-analyzer"), &format!("echo {folder}"));
    }
    machine.program("local/helper", "");
    assert_eq!(machine.find().unwrap().version, "local");
    for (tracked, found) in [("local/helper", "bin"), ("bin", "fallback/bin")] {
        git(&["add", tracked]);
        assert_eq!(machine.find().unwrap().version, found);
    }
}
