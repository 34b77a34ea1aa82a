//! Finds the journal of a root that was renamed after a kill.
//!
//! A state folder is named after its root's path. So while a commit runs, a link that is named
//! after the root's inode leads to it too.

use std::fs;
use std::io;
use std::os::unix::fs::{MetadataExt, symlink};
use std::path::PathBuf;
use std::time::UNIX_EPOCH;

use super::Store;
use crate::sys;

impl Store {
    /// What the root keeps when it is renamed. Inodes are reused, so the time of birth is part of it.
    pub(crate) fn root_identity(&self) -> String {
        let Ok(root) = fs::metadata(&self.root) else { return String::new() };
        let born = root.created().ok().and_then(|it| it.duration_since(UNIX_EPOCH).ok());
        format!("{:x}-{:x}", root.ino(), born.map_or(root.dev().into(), |it| it.as_nanos()))
    }

    fn link(&self, identity: &str) -> PathBuf {
        self.dir.with_file_name(format!("pending-{identity}"))
    }

    /// A failure is ignored: without the link, the journal is still found under the root's own path.
    pub(crate) fn link_from(&self, identity: &str) {
        self.unlink_from(identity);
        let _ = symlink(self.dir.file_name().unwrap_or_default(), self.link(identity));
    }

    pub(crate) fn unlink_from(&self, identity: &str) {
        let _ = fs::remove_file(self.link(identity));
    }

    /// The store that holds a journal of this root, under this name or an earlier one.
    pub(crate) fn with_journal(&self) -> Option<Store> {
        if self.history().journal().exists() {
            return Some(self.clone());
        }
        let identity = self.root_identity();
        let dir = self.dir.with_file_name(fs::read_link(self.link(&identity)).ok()?.file_name()?);
        let earlier = Store { dir, ..self.clone() };
        earlier.make_private(rustix::process::geteuid().as_raw()).ok()?;
        // The link may be left from a finished commit, and the journal another folder's.
        earlier.history().journal_root().is_some_and(|it| it == identity).then_some(earlier)
    }

    /// Another folder has taken the path of the one that the journal is about. This moves the
    /// journal to where only that one finds it.
    pub(crate) fn set_journal_aside_for(&self, identity: &str) -> io::Result<()> {
        let aside =
            Store { dir: self.dir.with_file_name(format!("moved-{identity}")), ..self.clone() };
        let (from, to) = (self.history(), aside.history());
        sys::ensure_private_folder(to.dir())?;
        fs::copy(from.evidence_path(), to.evidence_path())?;
        aside.link_from(identity);
        sys::rename(&from.journal(), &to.journal())
    }
}
