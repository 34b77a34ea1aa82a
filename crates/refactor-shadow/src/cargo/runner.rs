//! How cargo is started.

use std::path::{Path, PathBuf};
use std::process::{Command, Output};

use refactor_process::{Budget, RunError};
use refactor_text::Digest;

use super::Config;
use crate::Job;
use crate::error::{Cause, Result};
use crate::folder::Folder;
use crate::paths::{PathMap, is_setting, parent};

const CHECK: &str = "check";
const DOC_TESTS: &str = "doc-tests";

fn name_for(what: &str, manifest: &Path) -> String {
    format!("{what}-{}", Digest::of(manifest.as_os_str().as_encoded_bytes()).short())
}

/// Runs cargo on the copy of one manifest.
pub struct Runner<'a> {
    pub folder: &'a Folder,
    pub root: &'a Path,
    pub job: &'a Job<'a>,
    pub budget: &'a Budget,
    pub path_map: PathMap,
    /// The manifest's real path.
    pub manifest: PathBuf,
    cwd: PathBuf,
    pub config: Config,
}

impl<'a> Runner<'a> {
    pub fn new(
        folder: &'a Folder,
        root: &'a Path,
        job: &'a Job<'a>,
        budget: &'a Budget,
        manifest: &Path,
    ) -> Self {
        let path_map = PathMap::new(folder.dir());
        let dir = if root.starts_with(parent(manifest)) { root } else { parent(manifest) };
        // From the real folder, cargo and rustup find just the settings that the user's own build
        // does, overrides by path included. Proposed settings exist only in the copy.
        let config = Config::read(dir, job.environment);
        let is_proposed =
            job.overlay.iter().any(|(path, _)| is_setting(path) || config.reads(path));
        let stays_real = dir.is_dir() && !is_proposed;
        let cwd = if stays_real { dir.to_owned() } else { path_map.copy_of(dir) };
        Self { folder, root, job, budget, path_map, manifest: manifest.to_owned(), cwd, config }
    }

    /// The workspace's folder in the copy, which rustc's paths are relative to.
    pub fn dir(&self) -> PathBuf {
        self.path_map.copy_of(parent(&self.manifest))
    }

    /// A file name in the shadow's folder that is unique to this manifest.
    pub fn name_for(&self, what: &str) -> String {
        name_for(what, &self.manifest)
    }

    /// The counterparts of one of this manifest's target folders in the other work trees' shadows.
    pub fn sibling_targets(&self, target: &Path) -> Vec<PathBuf> {
        let what = if target == self.check_target() { CHECK } else { DOC_TESTS };
        let Ok(below) = self.manifest.strip_prefix(self.root) else { return Vec::new() };
        let targets =
            self.folder.siblings.iter().map(|it| it.dir.join(name_for(what, &it.root.join(below))));
        targets.filter(|it| it.is_dir()).collect()
    }

    pub fn sibling_lock_files(&self) -> Vec<PathBuf> {
        let below = self.manifest.strip_prefix(self.root).unwrap_or(&self.manifest);
        let siblings = self.folder.siblings.iter();
        siblings.map(|it| it.root.join(below).with_file_name("Cargo.lock")).collect()
    }

    pub fn check_target(&self) -> PathBuf {
        self.folder.path(self.name_for(CHECK))
    }

    pub fn doc_test_target(&self) -> PathBuf {
        self.folder.path(self.name_for(DOC_TESTS))
    }

    pub fn program(&self, program: &str) -> Command {
        let mut command = self.job.environment.command(program);
        // The second keeps `git status` in a build script from refreshing a linked work tree's index.
        command.current_dir(&self.cwd).env("PWD", self.dir()).env("GIT_OPTIONAL_LOCKS", "0");
        command
    }

    /// `cargo metadata` for the manifest at `manifest_path`. Without dependencies it writes nothing.
    pub fn metadata(&self, manifest_path: &Path) -> Result<Output> {
        let mut command = self.program("cargo");
        command
            .args([
                "metadata",
                "--no-deps",
                "--format-version=1",
                "--color=never",
                "--manifest-path",
            ])
            .arg(manifest_path);
        self.run(&mut command)
    }

    /// A cargo command that builds in `target` and nowhere else, whatever `args` and the settings say.
    pub fn build(&self, args: &[String], target: &Path) -> Command {
        let mut command = self.program("cargo");
        command.args(args).args(["--message-format=json", "--color=never", "--manifest-path"]);
        command.arg(self.path_map.copy_of(&self.manifest)).arg("--target-dir").arg(target);
        command.env("CARGO_TARGET_DIR", target).env("CARGO_BUILD_BUILD_DIR", target);
        let build_dir =
            format!("build.build-dir={}", toml::Value::from(target.to_string_lossy().as_ref()));
        let mut settings = vec![build_dir];
        if !self.cwd.starts_with(self.folder.dir()) {
            settings.extend(self.config.overrides(&self.path_map));
        }
        settings.extend(self.config.lock_file_override(&self.path_map));
        command.args(settings.iter().flat_map(|setting| ["--config", setting]));
        command
    }

    pub fn run(&self, command: &mut Command) -> Result<Output> {
        match refactor_process::run(command, b"", self.budget) {
            Ok(output) if output.status.code().is_some() => Ok(output),
            Ok(output) => Err(Cause::Cargo(format!("it was ended by {}", output.status)).into()),
            Err(RunError::Stopped(stopped)) => Err(stopped.into()),
            Err(RunError::Io(error)) => Err(Cause::Spawn(error).into()),
        }
    }

    /// `text` with real paths in place of the copy's.
    pub fn with_real_paths(&self, text: &str) -> String {
        let real_target = self.manifest.with_file_name("target");
        let mut text = self.path_map.with_real_paths(text, &self.cwd);
        for target in [self.check_target(), self.doc_test_target()] {
            text = text.replace(&*target.to_string_lossy(), &real_target.to_string_lossy());
        }
        text.replace(&*self.folder.dir().to_string_lossy(), "<shadow>")
    }

    /// A real path as the user sees it.
    pub fn shown(&self, real: &Path) -> String {
        real.strip_prefix(self.root).unwrap_or(real).display().to_string()
    }

    /// The command line for `args`, to be typed in the root.
    pub fn command_line(&self, args: &[String]) -> String {
        let manifest_path = ["--manifest-path".to_owned(), self.shown(&self.manifest)];
        let manifest_path = manifest_path.iter().filter(|_| parent(&self.manifest) != self.root);
        let words = args.iter().chain(manifest_path).map(String::as_str);
        // Only a NUL makes this fail, and cargo cannot be started with one either.
        format!("cargo {}", shlex::try_join(words).unwrap_or_default())
    }
}
