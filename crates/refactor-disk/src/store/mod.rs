//! The private folder that holds one root's state.

mod evidence;
mod format;
mod history;
mod plans;
mod record;
mod renamed;
mod trust;
mod undo;

use std::fs::{self, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};

use refactor_text::Digest;

pub(crate) use self::evidence::{Evidence, EvidenceLog, Stamp};
use self::format::{Format, Unreadable};
pub(crate) use self::history::{History, Limits, Pending};
pub(crate) use self::record::{Header, Record};
use crate::error::Context;
use crate::{DiskError, sys};

const ROOT: Format = Format { name: "root", version: 1 };
/// Makes trackers skip the state folder when it lies inside a root.
const CACHE_TAG: &[u8] = b"Signature: 8a477f597d28d172789f06886806bc55\n";

/// The journal, history and saved plans of one root.
#[derive(Debug, Clone)]
pub struct Store {
    root: PathBuf,
    dir: PathBuf,
    pub(crate) limits: Limits,
}

impl Store {
    /// Touches nothing. `root` should be canonical, since its spelling picks the folder.
    pub fn new(home: &Path, root: &Path) -> Store {
        let root: PathBuf = root.components().collect();
        let mut name = Digest::of(root.as_os_str().as_encoded_bytes()).to_string();
        name.truncate(16);
        Store { dir: home.join(name), root, limits: Limits::DEFAULT }
    }

    /// The state folder, which may not exist yet.
    pub fn dir(&self) -> &Path {
        &self.dir
    }

    /// Creates the state folder, for its owner only, with a record of its root.
    pub fn ensure_dir(&self) -> Result<&Path, DiskError> {
        sys::ensure_private_folder(&self.dir).context("create the state folder", &self.dir)?;
        self.make_private(rustix::process::geteuid().as_raw())?;
        let path = self.dir.join("root");
        match ROOT.load(&path) {
            Ok(Some(_)) => {}
            Ok(None) | Err(Unreadable::Damaged) => {
                let record = ROOT.encode(&[self.root.as_os_str().as_encoded_bytes()]);
                self.write_atomically(&self.dir.join("CACHEDIR.TAG"), CACHE_TAG)?;
                self.write_atomically(&path, &record)?;
            }
            Err(other) => return Err(other.at(&path)),
        }
        Ok(&self.dir)
    }

    /// The folder holds copies of source files, and a journal that recovery obeys.
    pub(crate) fn make_private(&self, user: u32) -> Result<(), DiskError> {
        let verb = "use the state folder";
        let found = fs::metadata(&self.dir).context(verb, &self.dir)?;
        if found.uid() != user {
            return Err(DiskError::io(verb, &self.dir, "it belongs to another user"));
        }
        if found.mode() & 0o077 != 0 {
            fs::set_permissions(&self.dir, Permissions::from_mode(0o700))
                .context(verb, &self.dir)?;
        }
        Ok(())
    }

    pub(crate) fn root(&self) -> &Path {
        &self.root
    }

    pub(crate) fn history(&self) -> History {
        History::new(self.dir.join("history"), self.limits)
    }

    pub(crate) fn kept(&self, id: &str) -> PathBuf {
        self.dir.join("kept").join(id)
    }

    /// Durably saves bytes that a recovery could not restore, and returns their path.
    pub(crate) fn save_unrestored(
        &self,
        id: &str,
        path: &Path,
        bytes: &[u8],
    ) -> Result<PathBuf, DiskError> {
        let full_path = self.kept(id).join(path);
        let folder = full_path.parent().unwrap_or(&self.dir);
        let write = || {
            sys::ensure_private_folder(folder)?;
            sys::remove_file(&full_path)?;
            sys::sync_file(&sys::create(&full_path, 0o600, bytes)?, &full_path)?;
            sys::sync_folder(folder)
        };
        write().context("write", &full_path)?;
        Ok(full_path)
    }

    /// Needs no lock: a reader sees all of the file or none.
    fn write_atomically(&self, path: &Path, bytes: &[u8]) -> Result<(), DiskError> {
        let write = || -> io::Result<()> {
            let mut file = tempfile::NamedTempFile::new_in(path.parent().unwrap_or(&self.dir))?;
            file.write_all(bytes)?;
            // The kernel's own timestamps are too coarse to order plans by.
            file.as_file().set_modified(std::time::SystemTime::now())?;
            file.persist(path).map(drop).map_err(|failure| failure.error)
        };
        write().context("write", path)
    }
}
