//! Seeds the shadow's target folder from another work tree's shadow or from the user's own, so that
//! no third-party crate is built twice.
//!
//! Local packages are never copied. Their artifacts may hold paths of the real tree, or come from
//! another checkout that shares the target folder, and cargo would take them for fresh.

use std::collections::{BTreeSet, HashMap};
use std::fs::{self, File, TryLockError};
use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

use refactor_process::Budget;
use serde::Deserialize;
use serde::de::IgnoredAny;

use super::{Runner, dep_info, workspace};
use crate::error::{Result, ShadowError};
use crate::folder::{self, entries};
use crate::paths::parent;

/// How long another work tree's build is waited for.
const SIBLING_WAIT: Duration = Duration::from_secs(5);

/// What the new target folder is for.
#[derive(Clone, Copy, PartialEq)]
pub enum Purpose {
    Check,
    DocTests,
}

/// Creates `target` unless it exists. It is filled only once: units of two builds may differ under
/// one name, and rustc refuses a mixture.
pub fn ensure(runner: &Runner, target: &Path, purpose: Purpose, profile: &str) -> Result<()> {
    if target.exists() {
        return Ok(());
    }
    let partial = runner.folder.path("seeding");
    let names = third_party(&runner.manifest.with_file_name("Cargo.lock"));
    let start = || {
        folder::remove(&partial).and_then(|()| fs::create_dir(&partial)).map_err(ShadowError::state)
    };
    let fill = |from: &Path, names: &BTreeSet<String>, wait: &Budget| {
        let profiles: Vec<_> =
            dep_info::profile_dirs(from).into_iter().filter(|dir| dir.ends_with(profile)).collect();
        let _locks =
            profiles.iter().map(|dir| wait_for_cargo(dir, wait)).collect::<Result<Vec<_>>>()?;
        runner.budget.progress("copying the built dependencies");
        let units: Vec<_> = profiles.iter().flat_map(|dir| units(dir)).collect();
        let units = Vec::from_iter(needed(&units, purpose).filter(|unit| unit.is_among(names)));
        for path in units.iter().flat_map(|unit| &unit.paths) {
            runner.budget.check()?;
            copy(path, &TargetDirs { from, through: &partial, to: target })
                .map_err(|error| ShadowError::copy(path, error))?;
        }
        Result::Ok(units.len())
    };
    let finish = || fs::rename(&partial, target).map_err(ShadowError::state);
    for from in runner.sibling_targets(target) {
        start()?;
        // A library's lock file is often not checked in, and so is missing from a new work tree.
        let theirs = runner.sibling_lock_files().into_iter().flat_map(|it| third_party(&it));
        let names = if names.is_empty() { theirs.collect() } else { names.clone() };
        // One that is busy or is being removed is passed over.
        if fill(&from, &names, &runner.budget.limited_to(SIBLING_WAIT)).is_ok_and(|it| it > 0) {
            return finish();
        }
    }
    start()?;
    if !names.is_empty()
        && let Ok(metadata) =
            workspace::parse(&String::from_utf8_lossy(&runner.metadata(&runner.manifest)?.stdout))
    {
        let from = metadata.build_directory.unwrap_or(metadata.target_directory);
        fill(from.as_std_path(), &names, runner.budget)?;
    }
    finish()
}

fn third_party(lock_file: &Path) -> BTreeSet<String> {
    let lock: toml::Table =
        fs::read_to_string(lock_file).unwrap_or_default().parse().unwrap_or_default();
    let packages = lock.get("package").and_then(toml::Value::as_array).into_iter().flatten();
    let foreign = packages.filter(|package| package.get("source").is_some());
    foreign.filter_map(|package| Some(package.get("name")?.as_str()?.to_owned())).collect()
}

/// Shares cargo's own lock, so that no build changes the folder while it is copied.
fn wait_for_cargo(profile: &Path, budget: &Budget) -> Result<Option<File>> {
    let Ok(lock) = File::open(profile.join(".cargo-lock")) else { return Ok(None) };
    while let Err(TryLockError::WouldBlock) = lock.try_lock_shared() {
        budget.progress("waiting for a running cargo build");
        budget.sleep(Budget::TICK * 10)?;
    }
    Ok(Some(lock))
}

/// The part of cargo's record of a unit that is used here.
#[derive(Deserialize)]
pub struct Fingerprint {
    #[serde(default)]
    pub rustflags: Vec<String>,
    deps: Vec<(IgnoredAny, IgnoredAny, IgnoredAny, u64)>,
    /// How other units' `deps` refer to this one.
    #[serde(skip)]
    id: Option<u64>,
}

impl Fingerprint {
    pub fn read(dir: &Path) -> Option<Self> {
        let json = entries(dir)
            .map(|entry| entry.path())
            .find(|path| path.extension().is_some_and(|end| end == "json"))?;
        let hex = fs::read_to_string(json.with_extension("")).unwrap_or_default();
        let id = u64::from_str_radix(&hex, 16).ok().map(u64::swap_bytes);
        Some(Self { id, ..serde_json::from_slice(&fs::read(json).ok()?).ok()? })
    }
}

struct Unit {
    package: String,
    fingerprint: Option<Fingerprint>,
    /// Its files and folders.
    paths: Vec<PathBuf>,
}

impl Unit {
    fn has(&self, extension: &str) -> bool {
        self.paths.iter().any(|path| path.extension().is_some_and(|found| found == extension))
    }

    /// A member may share its name with a crate from a registry. Only a member's files are relative.
    fn is_among(&self, third_party: &BTreeSet<String>) -> bool {
        let files = self
            .paths
            .iter()
            .flat_map(|path| entries(path).map(|entry| entry.path()).chain([path.clone()]));
        let mut dep_infos = files.filter(|path| path.extension().is_some_and(|end| end == "d"));
        third_party.contains(&self.package)
            && dep_infos
                .all(|path| dep_info::read(&path).first().is_none_or(|first| first.is_absolute()))
    }
}

fn units(profile: &Path) -> Vec<Unit> {
    let mut outputs: HashMap<String, Vec<PathBuf>> = HashMap::new();
    for entry in entries(&profile.join("deps")).chain(entries(&profile.join("build"))) {
        let name = entry.file_name().to_string_lossy().into_owned();
        if let Some(hash) =
            dep_info::unit_hash(&name).filter(|_| !name.ends_with(".o") && !name.ends_with(".dwo"))
        {
            outputs.entry(hash.to_owned()).or_default().push(entry.path());
        }
    }
    let unit = |entry: fs::DirEntry| {
        let name = entry.file_name().into_string().ok()?;
        let (package, hash) = name.rsplit_once('-')?;
        let mut paths = outputs.remove(hash)?;
        paths.push(entry.path());
        Some(Unit {
            package: package.to_owned(),
            fingerprint: Fingerprint::read(&entry.path()),
            paths,
        })
    };
    entries(&profile.join(".fingerprint")).filter_map(unit).collect()
}

/// A check needs compiled libraries, the bulk of a target folder, only for build scripts and
/// procedural macros. Doc tests need nothing else.
fn needed(units: &[Unit], purpose: Purpose) -> impl Iterator<Item = &Unit> {
    let runs_while_building = |unit: &Unit| {
        unit.has("so")
            || unit.has("dylib")
            || unit.paths.iter().any(|path| parent(path).ends_with("build"))
    };
    let is_used = |unit: &Unit| match purpose {
        Purpose::Check => runs_while_building(unit) || (unit.has("rmeta") && !unit.has("rlib")),
        Purpose::DocTests => runs_while_building(unit) || unit.has("rlib"),
    };
    let mut by_id: HashMap<u64, Vec<usize>> = HashMap::new();
    for (index, unit) in units.iter().enumerate() {
        if let Some(id) = unit.fingerprint.as_ref().and_then(|fingerprint| fingerprint.id) {
            by_id.entry(id).or_default().push(index);
        }
    }
    let mut pending: Vec<_> = (0..units.len()).filter(|&index| is_used(&units[index])).collect();
    let mut needed = BTreeSet::new();
    while let Some(index) = pending.pop() {
        if needed.insert(index) {
            let deps = units[index].fingerprint.iter().flat_map(|fingerprint| &fingerprint.deps);
            pending.extend(deps.filter_map(|(.., id)| by_id.get(id)).flatten());
        }
    }
    needed.into_iter().map(|index| &units[index])
}

/// The user's target folder, the one being filled, and the name that it will get.
struct TargetDirs<'a> {
    from: &'a Path,
    through: &'a Path,
    to: &'a Path,
}

fn copy(path: &Path, dirs: &TargetDirs) -> io::Result<()> {
    let destination = dirs.through.join(path.strip_prefix(dirs.from).map_err(io::Error::other)?);
    let found = fs::symlink_metadata(path)?;
    fs::create_dir_all(parent(&destination))?;
    if found.is_symlink() {
        let target = fs::read_link(path)?;
        std::os::unix::fs::symlink(
            target.strip_prefix(dirs.from).map_or(target.clone(), |inner| dirs.to.join(inner)),
            destination,
        )
    } else if found.is_dir() {
        fs::create_dir_all(&destination)?;
        entries(path).try_for_each(|entry| copy(&entry.path(), dirs))?;
        File::open(destination)?.set_modified(found.modified()?)
    } else if found.is_file() {
        reflink_copy::reflink_or_copy(path, &destination)?;
        fs::set_permissions(&destination, found.permissions())?;
        File::open(destination)?.set_modified(found.modified()?)
    } else {
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_member_is_told_from_its_namesake_in_a_registry() {
        let scratch = tempfile::tempdir().unwrap();
        let is_third_party = |first: &str| {
            let dep_info = scratch.path().join("syn.d");
            fs::write(&dep_info, format!("{first}:\n")).unwrap();
            Unit { package: "syn".into(), fingerprint: None, paths: vec![dep_info] }
                .is_among(&["syn".into()].into())
        };
        assert!(is_third_party("/registry/syn/src/lib.rs") && !is_third_party("src/lib.rs"));
    }

    #[test]
    fn a_running_build_is_waited_for() {
        let scratch = tempfile::tempdir().unwrap();
        let lock = File::create(scratch.path().join(".cargo-lock")).unwrap();
        lock.lock().unwrap();
        assert!(
            wait_for_cargo(scratch.path(), &Budget::new(Duration::ZERO))
                .unwrap_err()
                .stopped()
                .is_some()
        );
        lock.unlock().unwrap();
        assert!(wait_for_cargo(scratch.path(), &Budget::new(Duration::ZERO)).unwrap().is_some());
    }

    #[test]
    fn a_link_into_the_users_target_folder_is_turned() {
        let scratch = tempfile::tempdir().unwrap();
        let [from, through, to] = ["from", "through", "to"].map(|name| scratch.path().join(name));
        fs::create_dir(&from).unwrap();
        std::os::unix::fs::symlink(from.join("file"), from.join("link")).unwrap();
        copy(&from.join("link"), &TargetDirs { from: &from, through: &through, to: &to }).unwrap();
        assert_eq!(fs::read_link(through.join("link")).unwrap(), to.join("file"));
    }
}
