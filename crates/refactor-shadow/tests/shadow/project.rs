use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use refactor_process::{Budget, Environment};
use refactor_shadow::{FeatureSet, Job, Shadow, ShadowError, Verdict};

/// An error that only borrow checking finds.
pub const MOVED: &str = "pub fn moved() { let s = String::new(); drop(s); drop(s); }\n";

pub fn manifest(name: &str, more: &str) -> String {
    format!("[package]\nname = \"{name}\"\nversion = \"0.1.0\"\nedition = \"2021\"\n{more}")
}

/// Paths are relative to the root, which has a space in its name.
pub struct Project {
    pub root: PathBuf,
    pub shadow: Shadow,
    pub environment: Environment,
    pub feature_sets: Vec<FeatureSet>,
    pub args: Option<Vec<String>>,
    pub conditions: Vec<refactor_shadow::Condition>,
    pub doc_tests: Vec<PathBuf>,
    _scratch: tempfile::TempDir,
}

impl Project {
    /// A package `demo`, unless `files` has another top manifest.
    pub fn new(files: &[(&str, &str)]) -> Self {
        let scratch = tempfile::tempdir().unwrap();
        let top = scratch.path().canonicalize().unwrap();
        let is_kept = |name: &str| {
            name == "CARGO_HOME" || !(name.starts_with("CARGO") || name.ends_with("FLAGS"))
        };
        let current = Environment::current();
        let kept = current
            .iter()
            .filter(|(name, _)| is_kept(name))
            .map(|(name, value)| (name.into(), value.into()));
        let root = top.join("code/my project");
        let project = Self {
            shadow: Shadow::new(&top.join("state/shadow"), &root),
            root,
            environment: kept.collect(),
            feature_sets: Vec::new(),
            args: None,
            conditions: Vec::new(),
            doc_tests: Vec::new(),
            _scratch: scratch,
        };
        project.write("Cargo.toml", &manifest("demo", ""));
        for (path, text) in files {
            project.write(path, text);
        }
        project
    }

    pub fn write(&self, path: &str, text: &str) {
        let path = self.root.join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }

    pub fn run(&self, program: &str, args: &[&str]) {
        let output =
            self.environment.command(program).args(args).current_dir(&self.root).output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    }

    /// Gives a function that lists the crates compiled since it was last called.
    pub fn log_rustc(&mut self) -> impl Fn() -> Vec<String> + use<> {
        let (wrapper, log) = (self.root.join("../../wrapper"), self.root.join("../../log"));
        fs::write(
            &wrapper,
            "#!/bin/sh\necho \"$CARGO_CRATE_NAME\" >> \"$RUSTC_LOG_FILE\"\nexec \"$@\"\n",
        )
        .unwrap();
        fs::set_permissions(&wrapper, fs::Permissions::from_mode(0o755)).unwrap();
        self.environment.set("RUSTC_WRAPPER", wrapper.to_str().unwrap());
        self.environment.set("RUSTC_LOG_FILE", log.to_str().unwrap());
        move || {
            let text = fs::read_to_string(&log).unwrap_or_default();
            fs::write(&log, "").unwrap();
            let names: std::collections::BTreeSet<_> =
                text.split_whitespace().map(str::to_owned).collect();
            names.into_iter().collect()
        }
    }

    pub fn propose(&self, files: &[(&str, &str)]) -> Verdict {
        let overlay: Vec<_> = files.iter().map(|&(path, text)| (path, Some(text))).collect();
        self.check(&overlay, &files.iter().map(|&(path, _)| path).collect::<Vec<_>>())
    }

    /// Also asserts what holds for every check: no trace in the user's files, none of the shadow in the verdict.
    pub fn check(&self, overlay: &[(&str, Option<&str>)], changed: &[&str]) -> Verdict {
        let before = snapshot(self.root.parent().unwrap());
        let verdict =
            self.try_check(overlay, changed, &Budget::new(Duration::from_secs(600))).unwrap();
        assert!(before == snapshot(self.root.parent().unwrap()), "the user's files changed");
        assert!(!format!("{verdict:?}").contains("shadow"), "{verdict:#?}");
        verdict
    }

    pub fn try_check(
        &self,
        overlay: &[(&str, Option<&str>)],
        changed: &[&str],
        budget: &Budget,
    ) -> Result<Verdict, ShadowError> {
        let bytes = |text: &str| Arc::from(text.as_bytes());
        let job = Job {
            overlay: &overlay
                .iter()
                .map(|(path, text)| (self.root.join(path), text.map(bytes)))
                .collect::<Vec<_>>(),
            changed: &changed.iter().map(|path| self.root.join(path)).collect::<Vec<_>>(),
            feature_sets: &self.feature_sets,
            args: self.args.as_deref(),
            doc_tests: &self.doc_tests,
            conditions: &self.conditions,
            environment: &self.environment,
        };
        self.shadow.check(&job, budget)
    }

    /// Each error as `path code`, then each unreached file as `path unreached`.
    pub fn summary(&self, verdict: &Verdict) -> Vec<String> {
        let shown =
            |path: &Path| path.strip_prefix(&self.root).unwrap_or(path).display().to_string();
        let errors = verdict.diagnostics.iter().filter(|found| found.is_error).map(|error| {
            format!(
                "{} {}",
                error.path.as_deref().map_or("-".into(), shown),
                error.code.as_deref().unwrap_or("-")
            )
        });
        errors
            .chain(verdict.unreached.iter().map(|file| format!("{} unreached", shown(&file.path))))
            .collect()
    }

    #[track_caller]
    pub fn expect(&self, files: &[(&str, &str)], summary: &[&str]) -> Verdict {
        let verdict = self.propose(files);
        assert_eq!(self.summary(&verdict), summary, "{verdict:#?}");
        verdict
    }
}

fn snapshot(dir: &Path) -> BTreeMap<PathBuf, SystemTime> {
    let mut found = BTreeMap::new();
    for entry in fs::read_dir(dir).unwrap().map(Result::unwrap) {
        found.insert(entry.path(), entry.metadata().unwrap().modified().unwrap());
        if entry.file_type().unwrap().is_dir() {
            found.extend(snapshot(&entry.path()));
        }
    }
    found
}
