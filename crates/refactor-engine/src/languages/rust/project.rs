//! The workspace's packages, and the configuration that the server sees them in.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, OnceLock};

use cargo_metadata::{DependencyKind, Metadata};
use refactor_disk::ChangeKind;
use refactor_lsp::Profile;
use refactor_process::{Budget, Environment, run};
use refactor_syntax::rust::Atom;

use super::foreign::ForeignLibrary;
use super::loaded_features::{self, Breadth, Choice, Features};
use super::{paths, tool};
use crate::api::{Error, ErrorKind, Result};
use crate::workspace::{DiskChange, Files, NameFilter, View, real_path};

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum TargetKind {
    Library,
    ProcMacro,
    Binary,
    /// A test, an example or a benchmark: it sees the library and the dev-dependencies.
    Development,
    BuildScript,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct Target {
    /// As code spells it.
    pub name: String,
    pub kind: TargetKind,
    pub root: PathBuf,
    /// Features without which cargo never builds it, those of its dependencies included.
    pub requires: Vec<Atom>,
}

#[derive(Debug)]
pub(crate) struct Package {
    pub name: String,
    pub folder: PathBuf,
    pub targets: Vec<Target>,
    /// The crates that it may name, optional ones and those of other platforms included.
    pub dependencies: BTreeSet<String>,
    /// The folders of those that are given by a path.
    dependency_folders: BTreeSet<PathBuf>,
    /// Whether a build script or a proc macro of the workspace uses its library.
    pub runs_while_building: bool,
    pub optional_dependencies: BTreeSet<String>,
    /// Those of them that its manifest renames, each with its package's name.
    pub renamed: BTreeMap<String, String>,
}

impl Package {
    pub fn library(&self) -> Option<&Target> {
        self.targets.iter().find(|target| target.kind <= TargetKind::ProcMacro)
    }

    /// Features of different packages are different atoms.
    pub fn feature(&self, name: &str) -> Atom {
        loaded_features::atom(&self.name, name)
    }
}

pub(crate) struct Project {
    pub packages: Vec<Package>,
    pub features: Features,
    pub breadth: Breadth,
    /// The atoms that hold for the server, features aside.
    host: BTreeSet<Atom>,
    path_dependencies: Vec<PathBuf>,
    pub(super) manifests: Vec<PathBuf>,
    pub environment: Environment,
    /// Whether each name that has been searched for is an identifier in one of the libraries.
    pub(super) foreign_names: Mutex<BTreeMap<String, bool>>,
    /// For each folder of a library that never changes, a filter for each of its files.
    pub(super) foreign_filters: Mutex<BTreeMap<PathBuf, Vec<(PathBuf, NameFilter)>>>,
    pub(super) foreign_libraries: OnceLock<Option<Vec<ForeignLibrary>>>,
}

impl Project {
    pub fn load(
        files: &Files,
        (profile, breadth): (&Profile, Breadth),
        environment: &Environment,
        budget: &Budget,
    ) -> Result<Self> {
        let (manifests, mut packages) = (top_manifests(files)?, Vec::new());
        for manifest in &manifests {
            packages.extend(metadata(manifest, &["--no-deps"], environment, budget)?.packages);
        }
        let host = host_atoms(&files.root, environment, budget)?;
        let choice =
            Choice { root: &files.root, profile, breadth, is_one_workspace: manifests.len() == 1 };
        let run_while_building = run_while_building(&packages);
        let features = Features::of(&packages, &host, &choice);
        let dependencies = packages.iter().flat_map(|package| &package.dependencies);
        let patches = manifests.iter().filter_map(|it| it.parent()).flat_map(paths::patches);
        Ok(Self {
            path_dependencies: dependencies
                .filter_map(|it| Some(it.path.clone()?.into()))
                .chain(patches)
                .collect(),
            packages: packages.iter().map(|it| package(it, &run_while_building)).collect(),
            features,
            breadth,
            host,
            manifests,
            environment: environment.clone(),
            foreign_names: Mutex::default(),
            foreign_filters: Mutex::default(),
            foreign_libraries: OnceLock::new(),
        })
    }

    pub fn is_for(&self, environment: &Environment) -> bool {
        let profile = Profile::built_in_rust();
        *environment == self.environment
            || profile.build_environment(environment)
                == profile.build_environment(&self.environment)
    }

    fn targets(&self) -> impl Iterator<Item = &Target> {
        self.packages.iter().flat_map(|package| &package.targets)
    }

    pub fn has_targets_of(&self, other: &Self) -> bool {
        self.targets().eq(other.targets())
    }

    pub fn is_target(&self, path: &Path) -> bool {
        self.targets().any(|target| target.root == path)
    }

    /// Whether cargo might describe the workspace differently after `change`.
    pub fn may_depend_on(&self, change: &DiskChange) -> bool {
        let path = &change.path;
        let found_by_cargo = || {
            let named = |names: &[&str], path: Option<&Path>| {
                names.iter().any(|name| path.is_some_and(|it| it.ends_with(name)))
            };
            named(&["main.rs", "lib.rs", "build.rs"], Some(path))
                || named(&["bin", "tests", "examples", "benches"], path.parent())
        };
        Profile::built_in_rust().is_project_file(path)
            || comes_or_goes(change) && (found_by_cargo() || self.is_target(path))
    }

    /// Whether a project that cargo could not read may be readable after `change`.
    pub fn may_be_mended_by(change: &DiskChange) -> bool {
        Profile::built_in_rust().is_project_file(&change.path) || comes_or_goes(change)
    }

    /// Whether `path`, a manifest or the like, is read when one of the packages is built.
    pub fn is_configured_by(&self, path: &Path) -> bool {
        let folder = path.ancestors().skip(1).find(|folder| !folder.ends_with(".cargo"));
        let folders = self.packages.iter().map(|it| &it.folder).chain(&self.path_dependencies);
        folder.is_some_and(|folder| folders.into_iter().any(|it| it.starts_with(folder)))
    }

    /// Whether the server has other features than a plain `cargo check`.
    pub fn departs_from_default(&self) -> bool {
        self.features.loaded != self.features.by_default
    }

    /// The folders of path dependencies outside the root, and of theirs.
    pub fn outside_dependencies(&self, files: &Files) -> BTreeSet<PathBuf> {
        let (mut found, mut pending) = (BTreeSet::new(), self.path_dependencies.clone());
        while let Some(folder) = pending.pop() {
            if !files.is_inside(&real_path(&folder)) && found.insert(folder.clone()) {
                pending.extend(paths::dependencies(&folder));
            }
        }
        found
    }

    /// The package whose folder holds `path` most closely.
    pub fn package_of(&self, path: &Path) -> Option<usize> {
        let holders = self
            .packages
            .iter()
            .enumerate()
            .filter(|(_, package)| path.starts_with(&package.folder));
        holders.max_by_key(|(_, package)| package.folder.as_os_str().len()).map(|(index, _)| index)
    }

    pub fn has_proc_macro(&self) -> bool {
        self.targets().any(|target| target.kind == TargetKind::ProcMacro)
    }

    /// Whether `user` gets this very package under its name, and no published version of it.
    pub fn uses_member(&self, user: usize, used: usize) -> bool {
        user == used || self.packages[user].dependency_folders.contains(&self.packages[used].folder)
    }

    pub fn is_library_name(&self, name: &str) -> bool {
        self.packages.iter().filter_map(Package::library).any(|library| library.name == name)
    }

    /// An atom's value for the server, unless a build script could have set it.
    pub fn usual(&self, atom: &Atom) -> Option<bool> {
        self.value(atom, &self.features.loaded)
    }

    /// The same for a plain `cargo check`.
    pub fn by_default(&self, atom: &Atom) -> Option<bool> {
        self.value(atom, &self.features.by_default)
    }

    fn value(&self, atom: &Atom, features: &BTreeSet<Atom>) -> Option<bool> {
        const SET_BY_TOOLS: [&str; 8] =
            ["feature", "panic", "doc", "doctest", "miri", "docsrs", "clippy", "rustfmt"];
        let is_known = atom.key.starts_with("target_") || SET_BY_TOOLS.contains(&atom.key.as_str());
        let has_build_script =
            || self.targets().any(|target| target.kind == TargetKind::BuildScript);
        Some(self.host.contains(atom) || features.contains(atom))
            .filter(|&on| on || is_known || !has_build_script())
    }
}

fn comes_or_goes(change: &DiskChange) -> bool {
    change.kind != ChangeKind::Modified && change.path.extension().is_some_and(|it| it == "rs")
}

/// The root's manifest, or else the outermost ones below it.
fn top_manifests(files: &Files) -> Result<Vec<PathBuf>> {
    let own = files.root.join("Cargo.toml");
    if own.is_file() {
        return Ok(vec![own]);
    }
    let all = files.paths(&View::default(), |path| path.ends_with("Cargo.toml"))?;
    let is_nested = |path: &Path| {
        path.ancestors().skip(2).any(|folder| all.contains(&folder.join("Cargo.toml")))
    };
    Ok(all.iter().filter(|path| !is_nested(path) && !files.is_ignored(path)).cloned().collect())
}

pub(super) fn metadata(
    manifest: &Path,
    flags: &[&str],
    environment: &Environment,
    budget: &Budget,
) -> Result<Metadata> {
    let mut command = tool("cargo", manifest.parent().unwrap_or(manifest), environment);
    let output = run(command.args(["metadata", "--format-version", "1"]).args(flags), b"", budget)?;
    serde_json::from_slice(&output.stdout).map_err(|_| {
        let message = format!(
            "cargo cannot read the workspace: {}",
            String::from_utf8_lossy(&output.stderr).trim()
        );
        Error::new(
            ErrorKind::Input,
            message,
            "correct the manifest, so that `cargo metadata` works",
        )
    })
}

fn host_atoms(root: &Path, environment: &Environment, budget: &Budget) -> Result<BTreeSet<Atom>> {
    let flags = environment.get("RUSTFLAGS").unwrap_or_default().split_whitespace();
    let output =
        run(tool("rustc", root, environment).args(["--print", "cfg"]).args(flags), b"", budget)?;
    let printed = String::from_utf8_lossy(&output.stdout);
    let lines = printed.lines().chain(["test", "debug_assertions", "rust_analyzer"]);
    let atom = |line: &str| {
        line.split_once('=').map_or_else(
            || Atom::new(line, None),
            |(key, value)| Atom::new(key, Some(value.trim_matches('"'))),
        )
    };
    Ok(lines.map(atom).collect())
}

/// The names of the packages that build scripts and proc macros depend on.
fn run_while_building(packages: &[cargo_metadata::Package]) -> BTreeSet<String> {
    let mut found = BTreeSet::new();
    loop {
        let known = found.len();
        for package in packages {
            let runs = found.contains(package.name.as_str())
                || package.targets.iter().any(|it| it.is_proc_macro());
            let is_run = |it: &&cargo_metadata::Dependency| {
                it.kind == DependencyKind::Build || runs && it.kind == DependencyKind::Normal
            };
            let local = package.dependencies.iter().filter(|it| it.path.is_some());
            found.extend(local.filter(is_run).map(|it| it.name.clone()));
        }
        if found.len() == known {
            return found;
        }
    }
}

fn package(package: &cargo_metadata::Package, run_while_building: &BTreeSet<String>) -> Package {
    let requires = |target: &cargo_metadata::Target| {
        let is_development = target.is_test() || target.is_example() || target.is_bench();
        let is_used = |it: &&cargo_metadata::Dependency| match it.kind {
            _ if it.target.is_some() => false,
            DependencyKind::Build => target.is_custom_build(),
            DependencyKind::Development => is_development,
            _ => !target.is_custom_build(),
        };
        let own =
            target.required_features.iter().map(|it| loaded_features::atom(&package.name, it));
        own.chain(package.dependencies.iter().filter(is_used).flat_map(loaded_features::required))
            .collect()
    };
    let target = |target: &cargo_metadata::Target| Target {
        requires: requires(target),
        name: target.name.replace('-', "_"),
        root: path_clean::clean(target.src_path.as_std_path()),
        kind: match () {
            () if target.is_proc_macro() => TargetKind::ProcMacro,
            () if target.is_bin() => TargetKind::Binary,
            () if target.is_custom_build() => TargetKind::BuildScript,
            () if target.is_test() || target.is_example() || target.is_bench() => {
                TargetKind::Development
            }
            () => TargetKind::Library,
        },
    };
    let mut targets: Vec<_> = package.targets.iter().map(target).collect();
    targets.sort_by_key(|target| target.kind);
    let spelled =
        |it: &cargo_metadata::Dependency| it.rename.as_ref().unwrap_or(&it.name).replace('-', "_");
    Package {
        name: package.name.to_string(),
        folder: package.manifest_path.parent().unwrap_or(&package.manifest_path).into(),
        targets,
        runs_while_building: run_while_building.contains(package.name.as_str()),
        renamed: package
            .dependencies
            .iter()
            .filter_map(|it| Some((it.rename.as_ref()?.replace('-', "_"), it.name.clone())))
            .collect(),
        dependencies: package.dependencies.iter().map(spelled).collect(),
        dependency_folders: package
            .dependencies
            .iter()
            .filter_map(|it| Some(it.path.clone()?.into()))
            .collect(),
        optional_dependencies: (package.dependencies.iter().filter(|it| it.optional))
            .map(spelled)
            .collect(),
    }
}
