//! Updates single files in the copy. A file is written only when its content differs, and then
//! always gets a new mtime, since that is all that cargo looks at.

use std::fs::{self, File, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::time::{SystemTime, UNIX_EPOCH};

use refactor_process::Budget;

use super::index::Index;
use super::listing::{Kind, LARGE_FILE, Stat, hash};
use super::{manifest, mentions};
use crate::error::{Result, ShadowError};
use crate::folder::{self, Folder, entries};
use crate::paths::{PathMap, is_manifest, is_rust};

const INDEX: &str = "index.json";
/// A file changed this recently could change again without a new stamp.
const RECENT_SECONDS: i64 = 2;

/// Marker files, so that they survive an interrupted update. Each asks for new mtimes after a
/// change that cargo cannot see.
const RENEW_BUILD_SCRIPTS: &str = "renew-build-scripts";
const RENEW_SOURCES: &str = "renew-sources";

/// What package selection and the metadata cache need to know about a set of files.
#[derive(Default)]
pub struct SourceSummary {
    pub mentions: Vec<(PathBuf, String)>,
    /// A hash of the Rust files' paths, in any order.
    pub rust_files: u64,
}

impl SourceSummary {
    pub fn add(&mut self, other: &Self) {
        self.mentions.extend_from_slice(&other.mentions);
        self.rust_files = self.rust_files.wrapping_add(other.rust_files);
    }
}

pub struct Copier<'a> {
    folder: &'a Folder,
    path_map: PathMap,
    known: Index,
    updated: Index,
    stable_before: i64,
    pub unread_manifests: Vec<PathBuf>,
    pub summary: SourceSummary,
}

impl<'a> Copier<'a> {
    pub fn new(folder: &'a Folder, known: Option<Index>, budget: &Budget) -> Result<Self> {
        folder.tick(budget)?;
        let now = SystemTime::now()
            .duration_since(UNIX_EPOCH)
            .unwrap_or_default()
            .as_secs()
            .cast_signed();
        Ok(Self {
            folder,
            path_map: PathMap::new(folder.dir()),
            known: known.or_else(|| folder.load(INDEX)).unwrap_or_default(),
            updated: Index::default(),
            stable_before: now - RECENT_SECONDS,
            unread_manifests: Vec::new(),
            summary: SourceSummary::default(),
        })
    }

    pub fn file(&mut self, path: &Path, real: Stat, copy: Option<Stat>) -> Result<()> {
        if let Some(copy) = copy
            && let pair = hash((real.stamp, copy.stamp))
            && self.known.equal.contains(&pair)
        {
            let mentions = self.known.mentions.get(&pair).cloned().unwrap_or_default();
            self.record(path, Some(real), copy, mentions);
            return Ok(());
        }
        if real.len > LARGE_FILE && !is_rust(path) {
            return self.large_file(path, real).map_err(|error| ShadowError::copy(path, error));
        }
        match fs::read(path) {
            Ok(bytes) => self.write(path, bytes, real.executable, Some(real), copy),
            // Cargo could not read it in place either.
            Err(error)
                if matches!(
                    error.kind(),
                    io::ErrorKind::NotFound | io::ErrorKind::PermissionDenied
                ) =>
            {
                self.remove_copy(path, copy)
            }
            Err(error) => Err(ShadowError::copy(path, error)),
        }
    }

    fn large_file(&mut self, path: &Path, real: Stat) -> io::Result<()> {
        let copy_path = self.path_map.copy_of(path);
        folder::remove(&copy_path)?;
        reflink_copy::reflink_or_copy(path, &copy_path)?;
        folder::touch(&copy_path)?;
        self.record(path, Some(real), fs::metadata(&copy_path)?.into(), Vec::new());
        Ok(())
    }

    pub fn proposed(&mut self, path: &Path, bytes: &[u8], copy: Option<Stat>) -> Result<()> {
        let executable = fs::metadata(path).is_ok_and(|real| Stat::from(real).executable);
        self.write(path, bytes.to_vec(), executable, None, copy)
    }

    fn write(
        &mut self,
        path: &Path,
        bytes: Vec<u8>,
        executable: bool,
        real: Option<Stat>,
        copy: Option<Stat>,
    ) -> Result<()> {
        let bytes =
            if is_manifest(path) { manifest::relocate(bytes, &self.path_map) } else { bytes };
        let (copy_path, fail) =
            (self.path_map.copy_of(path), |error| ShadowError::copy(path, error));
        let looks_equal = |copy: &Stat| {
            (copy.kind, copy.len, copy.executable) == (Kind::File, bytes.len() as u64, executable)
        };
        let copy = match copy
            .filter(looks_equal)
            .filter(|_| fs::read(&copy_path).is_ok_and(|held| held == bytes))
        {
            Some(equal) => equal,
            None => {
                self.remove_copy(path, copy)?;
                create(&copy_path, &bytes, executable).map_err(fail)?
            }
        };
        let mentions = if is_rust(path) { mentions::in_source(path, &bytes) } else { Vec::new() };
        self.record(path, real, copy, mentions);
        Ok(())
    }

    fn record(&mut self, path: &Path, real: Option<Stat>, copy: Stat, mentions: Vec<String>) {
        self.updated.ours.insert(copy.stamp);
        self.summary
            .mentions
            .extend(mentions.iter().map(|mention| (path.to_owned(), mention.clone())));
        if let Some(real) = real.filter(|real| real.changed_at < self.stable_before) {
            let pair = hash((real.stamp, copy.stamp));
            self.updated.equal.insert(pair);
            if !mentions.is_empty() {
                self.updated.mentions.insert(pair, mentions);
            }
        }
        if is_rust(path) {
            self.summary.rust_files = self.summary.rust_files.wrapping_add(hash(path.as_os_str()));
        } else if is_manifest(path) {
            self.unread_manifests.push(path.to_owned());
        }
    }

    pub fn folder(&mut self, path: &Path, copy: Option<Stat>) -> Result<()> {
        if copy.is_none_or(|copy| copy.kind != Kind::Folder) {
            self.remove_copy(path, copy)?;
            fs::create_dir(self.path_map.copy_of(path))
                .map_err(|error| ShadowError::copy(path, error))?;
        }
        Ok(())
    }

    /// Links to the copy of `target`, so that no write through the link reaches the real tree.
    pub fn link(&mut self, path: &Path, target: &Path, copy: Option<Stat>) -> Result<()> {
        let (copy_path, target) = (self.path_map.copy_of(path), self.path_map.copy_of(target));
        if !fs::read_link(&copy_path).is_ok_and(|held| held == target) {
            if copy.is_some() {
                // The file behind the link is older than the last build.
                self.request_renewal(RENEW_SOURCES)?;
            }
            self.remove_copy(path, copy)?;
            symlink(target, copy_path).map_err(|error| ShadowError::copy(path, error))?;
        }
        Ok(())
    }

    pub fn remove_copy(&mut self, path: &Path, copy: Option<Stat>) -> Result<()> {
        let Some(copy) = copy else { return Ok(()) };
        let copy_path = self.path_map.copy_of(path);
        if copy.kind == Kind::Link {
            // Cargo remembers the file that a link led to, not the link.
            self.request_renewal(RENEW_SOURCES)?;
        } else if !path.ends_with("Cargo.lock")
            && !path.iter().any(|part| part == ".git")
            && self.was_built(&copy_path, copy)
        {
            // A build script wrote this beside the sources, and must write it again.
            self.request_renewal(RENEW_BUILD_SCRIPTS)?;
        }
        folder::remove(&copy_path).map_err(|error| ShadowError::copy(path, error))
    }

    fn was_built(&self, copy_path: &Path, copy: Stat) -> bool {
        match copy.kind {
            Kind::File => !self.known.ours.contains(&copy.stamp),
            Kind::Folder => entries(copy_path).any(|entry| {
                entry.metadata().is_ok_and(|found| self.was_built(&entry.path(), found.into()))
            }),
            Kind::Link | Kind::Special => false,
        }
    }

    fn request_renewal(&self, renewal: &str) -> Result<()> {
        fs::write(self.folder.path(renewal), "").map_err(ShadowError::state)
    }

    /// Unless `saw_all` files, what is known of the others stays in the index.
    pub fn finish(
        mut self,
        build_scripts: impl Iterator<Item = PathBuf>,
        saw_all: bool,
    ) -> Result<(Index, SourceSummary)> {
        let mut renewed = Vec::new();
        if self.folder.path(RENEW_BUILD_SCRIPTS).exists() {
            renewed.extend(build_scripts.map(|script| self.path_map.copy_of(&script)));
        }
        if self.folder.path(RENEW_SOURCES).exists() {
            rust_files_under(&self.path_map.copy_of(Path::new("/")), &mut renewed);
        }
        for copy_path in renewed.iter().filter_map(|copy_path| copy_path.canonicalize().ok()) {
            folder::touch(&copy_path).map_err(ShadowError::state)?;
            self.updated.ours.extend(Stat::of(&copy_path).map(|copy| copy.stamp));
        }
        for renewal in [RENEW_BUILD_SCRIPTS, RENEW_SOURCES] {
            folder::remove(&self.folder.path(renewal)).map_err(ShadowError::state)?;
        }
        let has_changed = match saw_all {
            true => std::mem::replace(&mut self.known, self.updated) != self.known,
            false => self.known.merge(self.updated),
        };
        if has_changed {
            self.folder.save(INDEX, &self.known)?;
        }
        Ok((self.known, self.summary))
    }
}

fn create(copy_path: &Path, bytes: &[u8], executable: bool) -> io::Result<Stat> {
    let mut file = File::create_new(copy_path)?;
    file.write_all(bytes)?;
    if executable {
        file.set_permissions(Permissions::from_mode(0o755))?;
    }
    Ok(file.metadata()?.into())
}

fn rust_files_under(dir: &Path, found: &mut Vec<PathBuf>) {
    for entry in entries(dir) {
        match entry.file_type() {
            Ok(kind) if kind.is_dir() => rust_files_under(&entry.path(), found),
            Ok(kind) if kind.is_file() && is_rust(&entry.path()) => found.push(entry.path()),
            _ => {}
        }
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    /// Copies `file` as if it had last changed `age` seconds ago, and gives the index afterwards.
    fn copy(folder: &Folder, file: &Path, age: i64) -> Index {
        let mut copier = Copier::new(folder, None, &Budget::new(Duration::from_secs(60))).unwrap();
        let (real, copy_path) = (Stat::of(file).unwrap(), copier.path_map.copy_of(file));
        copier.stable_before = real.changed_at + age - RECENT_SECONDS;
        fs::create_dir_all(copy_path.parent().unwrap()).unwrap();
        copier.file(file, real, Stat::of(&copy_path)).unwrap();
        let (index, summary) = copier.finish(std::iter::empty(), true).unwrap();
        assert_eq!(fs::read(&copy_path).unwrap(), fs::read(file).unwrap());
        assert_eq!(summary.mentions.len(), 1);
        index
    }

    #[test]
    fn a_stamp_is_trusted_only_while_it_is_settled_and_unchanged() {
        let scratch = tempfile::tempdir().unwrap();
        let file = scratch.path().join("a.rs");
        let folder =
            Folder::lock(&scratch.path().join("shadow"), &file, &Budget::new(Duration::MAX))
                .unwrap();
        fs::write(&file, "\"../a\"").unwrap();
        assert!(copy(&folder, &file, 0).equal.is_empty());
        let trusted = copy(&folder, &file, 60).equal;
        assert_eq!((trusted.len(), &copy(&folder, &file, 60).equal), (1, &trusted));

        let mtime = fs::metadata(&file).unwrap().modified().unwrap();
        fs::write(&file, "\"../b\"").unwrap();
        File::open(&file).unwrap().set_modified(mtime).unwrap();
        assert_ne!(copy(&folder, &file, 60).equal, trusted);
    }
}
