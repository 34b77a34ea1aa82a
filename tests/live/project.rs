//! A scratch project with a state folder of its own, and so its own daemon.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Component, Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::LazyLock;

use refactor_text::Digest;
use rustix::process::Pid;
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::processes::{Finished, Running, pid_in};
use crate::scripted::{self, Cues};
use crate::tree::Tree;

pub const MANIFEST: &str =
    "[package]\nname = \"sample\"\nversion = \"0.1.0\"\nedition = \"2021\"\n";

/// The program under test: this build's, or the one at the absolute path in `LIVE_BINARY`.
pub fn binary() -> &'static str {
    static GIVEN: LazyLock<Option<String>> = LazyLock::new(|| std::env::var("LIVE_BINARY").ok());
    GIVEN.as_deref().unwrap_or(env!("CARGO_BIN_EXE_refactor"))
}

pub struct Project {
    pub root: PathBuf,
    /// Holds the root and whatever a test puts beside it. All of it is compared.
    pub world: PathBuf,
    pub environment: BTreeMap<String, OsString>,
    /// Folders to make writable again at the end.
    sealed: Vec<PathBuf>,
    scratch: TempDir,
}

impl Project {
    pub fn empty(name: &str) -> Self {
        let scratch = tempfile::Builder::new().prefix("live").tempdir().unwrap();
        let world = scratch.path().canonicalize().unwrap().join("world");
        let root = world.join(name);
        fs::create_dir_all(&root).unwrap();
        let environment = BTreeMap::from([
            ("REFACTOR_HOME".into(), scratch.path().join("home").into()),
            // In case the test itself is killed.
            ("REFACTOR_IDLE_SECONDS".into(), "600".into()),
        ]);
        let project = Self { root, world, environment, sealed: Vec::new(), scratch };
        project.tool(&["git", "init", "--quiet"]).exited(0);
        project
    }

    /// A crate in which `weigh` is called from `callers` other files.
    pub fn with_callers(callers: usize) -> Self {
        let project = Self::empty("project");
        let modules: String = (0..callers).map(|n| format!("pub mod m{n};\n")).collect();
        project.write("Cargo.toml", MANIFEST);
        project.write("src/lib.rs", format!("{modules}pub fn weigh() {{}}\n"));
        for n in 0..callers {
            project.write(&format!("src/m{n}.rs"), "pub fn call() {\n    crate::weigh();\n}\n");
        }
        project.lock_dependencies();
        project
    }

    pub fn lock_dependencies(&self) {
        self.tool(&["cargo", "generate-lockfile", "--offline"]).exited(0);
    }

    /// A place for a test's own files, outside everything that is compared.
    pub fn aside(&self, name: &str) -> PathBuf {
        self.scratch.path().join(name)
    }

    pub fn home(&self) -> PathBuf {
        self.environment["REFACTOR_HOME"].clone().into()
    }

    /// The absolute form, with `..` folded away.
    pub fn path(&self, relative: &str) -> PathBuf {
        let mut path = self.root.clone();
        for part in Path::new(relative).components() {
            if part == Component::ParentDir {
                path.pop();
            } else {
                path.push(part);
            }
        }
        path
    }

    pub fn write(&self, relative: &str, bytes: impl AsRef<[u8]>) {
        let path = self.path(relative);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, bytes).unwrap();
    }

    pub fn tree(&self) -> Tree {
        Tree::read(&self.world)
    }

    #[track_caller]
    pub fn assert_tree(&self, expected: &Tree) {
        let differences = expected.differences(&self.tree());
        assert!(differences.is_empty(), "{differences}");
    }

    /// Configures a scripted server in place of rust-analyzer, from the next daemon on.
    pub fn use_server(&self, behaviour: &str, encoding: &str) -> Cues {
        self.run(&["stop"]).exited(0);
        let cues = self.cues();
        cues.clear();
        let program = std::env::current_exe().unwrap();
        let command = json!([program, scripted::FLAG, behaviour, encoding, cues.0]);
        self.write("refactor.toml", format!("[servers.rust]\ncommand = {command}\n"));
        cues
    }

    /// Puts stored state where the first release looks for this root's. The daemon goes on running.
    pub fn use_state(&self, stored: &Path) {
        let hash = Digest::of(self.root.as_os_str().as_encoded_bytes()).to_string();
        let folder = self.home().join(&hash[..16]);
        for replaced in ["history", "plans"] {
            let _ = fs::remove_dir_all(folder.join(replaced));
        }
        for path in Tree::read(stored).0.keys() {
            let copy = folder.join(path.strip_prefix(stored).unwrap());
            fs::create_dir_all(copy.parent().unwrap()).unwrap();
            fs::copy(path, copy).unwrap();
        }
    }

    pub fn cues(&self) -> Cues {
        Cues(self.aside("cues"))
    }

    /// Makes a folder unwritable for every `refactor` started from now on, even as root.
    pub fn seal(&mut self, folder: &str) {
        self.run(&["stop"]).exited(0);
        fs::set_permissions(self.path(folder), fs::Permissions::from_mode(0o555)).unwrap();
        self.sealed.push(self.path(folder));
    }

    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        const NOT_INHERITED: [&str; 5] =
            ["REFACTOR_", "GIT_", "CARGO_TARGET_DIR", "CARGO_PKG_", "CARGO_MANIFEST_"];
        let mut command = Command::new(program);
        for (name, _) in std::env::vars_os() {
            if NOT_INHERITED.iter().any(|prefix| name.to_string_lossy().starts_with(prefix)) {
                command.env_remove(name);
            }
        }
        command.envs(&self.environment).current_dir(&self.root);
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    /// Runs some other program in the root.
    pub fn tool(&self, words: &[impl AsRef<OsStr>]) -> Finished {
        let mut command = self.command(&words[0]);
        command.args(&words[1..]).env("CARGO_TARGET_DIR", self.aside("target"));
        command.env("SCRATCH", self.scratch.path());
        Running::start(&mut command, b"").finish()
    }

    pub fn start(&self, arguments: &[impl AsRef<OsStr>], input: &[u8]) -> Running {
        let mut command = self.command(binary());
        command.args(arguments);
        // Privileges belong to a thread, so this one's loss affects no other test.
        let start = || {
            if !self.sealed.is_empty() {
                make_children_obey_permissions();
            }
            Running::start(&mut command, input)
        };
        std::thread::scope(|scope| scope.spawn(start).join().unwrap())
    }

    pub fn run(&self, arguments: &[&str]) -> Finished {
        self.start(arguments, b"").finish()
    }

    pub fn status(&self) -> Value {
        self.run(&["status", "--json"]).exited(0).json()
    }

    /// Makes sure that a daemon with a loaded server runs, in a project made by `with_callers`.
    pub fn warm_daemon(&self) -> Pid {
        self.run(&["refs", "weigh"]).exited(0);
        pid_in(&self.status()["pid"])
    }
}

impl Drop for Project {
    fn drop(&mut self) {
        let _ = self.command(binary()).arg("stop").output();
        for folder in &self.sealed {
            let _ = fs::set_permissions(folder, fs::Permissions::from_mode(0o755));
        }
    }
}

fn make_children_obey_permissions() {
    #[cfg(target_os = "linux")]
    if rustix::process::geteuid().is_root() {
        use rustix::thread::{CapabilitySet, remove_capability_from_bounding_set};
        remove_capability_from_bounding_set(CapabilitySet::DAC_OVERRIDE).unwrap();
    }
}
