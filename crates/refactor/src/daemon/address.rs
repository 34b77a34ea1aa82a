//! Where a workspace's daemon listens, and the lock that makes it the only one there. The work trees
//! of a repository have one address.

use std::collections::BTreeSet;
use std::fs::{self, DirBuilder, File, Metadata, TryLockError};
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use refactor_engine::{Error, ErrorKind};
use refactor_process::work_tree;
use refactor_text::Digest;
use rustix::fs::{Mode, RawMode};
use rustix::process::{Resource, getrlimit, umask};

use crate::workspace::Workspace;

/// The longest path that a socket can have on both Linux and macOS.
const MAX_SOCKET_PATH_BYTES: usize = 103;
/// The default on macOS, which is the lowest in use.
const AMPLE_OPEN_FILES: u64 = 256;
/// `/<workspace>-<build>.sock`
const SOCKET_NAME_LENGTH: usize = 1 + 16 + 1 + 8 + 5;

/// It can only be read by setting it, so that is done once, and to the strictest value.
static UMASK: LazyLock<RawMode> = LazyLock::new(|| {
    let own = umask(Mode::RWXG | Mode::RWXO);
    umask(own);
    own.bits()
});

#[derive(Debug, Clone)]
pub struct Address {
    pub socket: PathBuf,
    /// Locked for as long as the daemon lives.
    pub lock: PathBuf,
}

impl Address {
    /// This build's address, with its folder made.
    pub fn create(workspace: &Workspace) -> Result<Self, Error> {
        create_private(&workspace.home)?;
        let base = AddressBase::of(&workspace.home, &work_tree::identity(&workspace.root))
            .map_err(|e| Error::io("open", &workspace.home, &e))?;
        create_private(&base.folder)?;
        require_private(&base.folder)?;
        Ok(base.address(&build_identity()?))
    }

    /// This build's address, unless no daemon can be there. Creates nothing.
    pub fn existing(workspace: &Workspace) -> Result<Option<Self>, Error> {
        let Some(base) =
            AddressBase::existing(&workspace.home, &work_tree::identity(&workspace.root))?
        else {
            return Ok(None);
        };
        Ok(Some(base.address(&build_identity()?)))
    }

    /// The address of every build that may have a daemon for the workspace.
    pub fn of_all_builds(workspace: &Workspace) -> Result<Vec<Self>, Error> {
        let Workspace { root, home } = workspace;
        // Older builds have a daemon for each work tree.
        let keys = BTreeSet::from([work_tree::identity(root), root.clone()]);
        let each = keys.iter().map(|key| Self::all_at(home, key));
        Ok(each.collect::<Result<Vec<_>, _>>()?.concat())
    }

    fn all_at(home: &Path, key: &Path) -> Result<Vec<Self>, Error> {
        let Some(base) = AddressBase::existing(home, key)? else { return Ok(Vec::new()) };
        let entries = fs::read_dir(&base.folder);
        let entries = entries.map_err(|cause| Error::io("list", &base.folder, &cause))?;
        let address = |entry: fs::DirEntry| {
            let name = entry.file_name().into_string().ok()?;
            Some(base.address(name.strip_prefix(&base.prefix)?.strip_suffix(".lock")?))
        };
        Ok(entries.flatten().filter_map(address).collect())
    }

    /// Takes the lock, unless a daemon lives or is being started here.
    pub fn try_lock(&self) -> Result<Option<File>, Error> {
        let failed = |cause| Error::io("lock", &self.lock, &cause);
        let file = File::options().create(true).append(true).mode(0o600).open(&self.lock);
        let file = file.map_err(failed)?;
        match file.try_lock() {
            // A daemon removes the file as it ends, and a lock on a removed file excludes nobody.
            Ok(()) => Ok(is_at(&self.lock, &file.metadata().map_err(failed)?).then_some(file)),
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(cause)) => Err(failed(cause)),
        }
    }

    /// Removes both files, if `lock_file` is still the lock of this address.
    pub fn remove_files(&self, lock_file: &File) {
        if lock_file.metadata().is_ok_and(|held| is_at(&self.lock, &held)) {
            let _ = fs::remove_file(&self.socket);
            let _ = fs::remove_file(&self.lock);
        }
    }
}

/// Whether `path` still has the device and inode of `file`.
pub fn is_at(path: &Path, file: &Metadata) -> bool {
    path.metadata().is_ok_and(|there| (there.dev(), there.ino()) == (file.dev(), file.ino()))
}

/// This program's file, even after an upgrade has removed it from its folder.
pub fn own_executable() -> PathBuf {
    let named = std::env::current_exe().ok().filter(|path| path.exists());
    named.unwrap_or_else(|| "/proc/self/exe".into())
}

/// Taken from the executable's metadata, because hashing its content would slow every command.
/// A daemon keeps the limits and the umask that it was started with, so a caller with others gets its own.
fn build_identity() -> Result<String, Error> {
    let path = own_executable();
    let file = path.metadata().map_err(|cause| Error::io("inspect", &path, &cause))?;
    let limits = [Resource::Fsize, Resource::As, Resource::Data, Resource::Cpu]
        .map(|it| getrlimit(it).current);
    // Hosts raise this one as they please, so only a low one counts.
    let files = getrlimit(Resource::Nofile).current.filter(|it| *it < AMPLE_OPEN_FILES);
    let facts = (
        env!("CARGO_PKG_VERSION"),
        file.ino(),
        file.len(),
        file.modified().ok(),
        limits,
        files,
        *UMASK,
    );
    Ok(Digest::of(format!("{facts:?}")).short())
}

/// What the addresses of all builds have in common.
struct AddressBase {
    folder: PathBuf,
    prefix: String,
}

impl AddressBase {
    fn of(home: &Path, key: &Path) -> io::Result<Self> {
        let home = home.canonicalize()?;
        let key = Digest::of_parts([&home, key].map(|p| p.as_os_str().as_bytes()));
        let mut folder = home.join("run");
        if folder.as_os_str().len() + SOCKET_NAME_LENGTH > MAX_SOCKET_PATH_BYTES {
            // Not TMPDIR, which may be long too, and differs between callers.
            folder = format!("/tmp/refactor-{}", rustix::process::geteuid().as_raw()).into();
        }
        Ok(Self { folder, prefix: format!("{:.16}-", key.to_string()) })
    }

    fn existing(home: &Path, key: &Path) -> Result<Option<Self>, Error> {
        let base = Self::of(home, key).ok().filter(|base| base.folder.exists());
        base.map(|base| require_private(&base.folder).map(|()| base)).transpose()
    }

    fn address(&self, build: &str) -> Address {
        let file = |extension| self.folder.join(format!("{}{build}.{extension}", self.prefix));
        Address { socket: file("sock"), lock: file("lock") }
    }
}

fn create_private(folder: &Path) -> Result<(), Error> {
    let created = DirBuilder::new().recursive(true).mode(0o700).create(folder);
    created.map_err(|cause| Error::io("create", folder, &cause))
}

/// Requests carry the caller's environment, so nobody else may listen in this folder or call there.
fn require_private(folder: &Path) -> Result<(), Error> {
    let found = folder.symlink_metadata().map_err(|cause| Error::io("inspect", folder, &cause))?;
    let ours = found.uid() == rustix::process::geteuid().as_raw();
    if found.is_dir() && ours && found.mode() & 0o077 == 0 {
        return Ok(());
    }
    let message = format!("{} is not a folder that only you can open", folder.display());
    Err(Error::new(ErrorKind::Io, message, "remove it, or set REFACTOR_HOME to another short path"))
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::PermissionsExt;

    use super::*;

    fn workspace(scratch: &tempfile::TempDir, root: &str) -> Workspace {
        Workspace { root: root.into(), home: scratch.path().join("home") }
    }

    #[test]
    fn a_workspace_lists_only_its_own_addresses() {
        let scratch = tempfile::tempdir_in("/tmp").unwrap();
        let (ours, theirs) = (workspace(&scratch, "/a"), workspace(&scratch, "/b"));
        let address = Address::create(&ours).unwrap();
        let lock_file = address.try_lock().unwrap().unwrap();
        assert!(address.try_lock().unwrap().is_none());
        assert_eq!(Address::of_all_builds(&ours).unwrap()[0].socket, address.socket);
        assert!(Address::of_all_builds(&theirs).unwrap().is_empty());
        address.remove_files(&lock_file);
        assert!(Address::of_all_builds(&ours).unwrap().is_empty());
    }

    #[test]
    fn a_folder_that_others_can_open_is_not_used() {
        let scratch = tempfile::tempdir_in("/tmp").unwrap();
        let workspace = workspace(&scratch, "/a");
        let folder = workspace.home.join("run");
        fs::create_dir_all(&folder).unwrap();
        fs::set_permissions(&folder, fs::Permissions::from_mode(0o755)).unwrap();
        assert!(Address::create(&workspace).is_err() && Address::existing(&workspace).is_err());
    }
}
