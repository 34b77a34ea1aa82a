//! The file operations that a commit and a recovery are made of. Tests can intercept each one.

use std::fs::{self, DirBuilder, File, Metadata, OpenOptions};
use std::io::{self, ErrorKind, Read, Write};
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::path::Path;

use rustix::fs::{CWD, OFlags, RenameFlags};
use rustix::io::Errno;

#[cfg(test)]
pub(crate) use crate::fault::fault_point;

#[cfg(not(test))]
#[inline(always)]
pub(crate) fn fault_point(_operation: &'static str, _path: &Path) -> io::Result<()> {
    Ok(())
}

pub(crate) fn is_absent(error: &io::Error) -> bool {
    matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory)
}

/// Turns "no such file" into `None`.
pub(crate) fn if_present<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(error) if is_absent(&error) => Ok(None),
        other => other.map(Some),
    }
}

pub(crate) fn lstat(path: &Path) -> io::Result<Option<Metadata>> {
    if_present(fs::symlink_metadata(path))
}

/// Like `lstat`, but a name that cannot exist is absent too, so that cleaning up after it succeeds.
pub(crate) fn lookup(path: &Path) -> io::Result<Option<Metadata>> {
    lstat(path).or_else(|error| match error.kind() {
        ErrorKind::InvalidFilename | ErrorKind::InvalidInput => Ok(None),
        _ => Err(error),
    })
}

/// Opens without waiting, should a pipe have taken the file's place.
pub(crate) fn open(path: &Path) -> io::Result<File> {
    OpenOptions::new().read(true).custom_flags(OFlags::NONBLOCK.bits() as i32).open(path)
}

/// Whether `path` leads to a regular file with exactly these bytes.
pub(crate) fn holds(path: &Path, bytes: &[u8]) -> io::Result<bool> {
    fault_point("compare", path)?;
    let fits = |found: Metadata| found.is_file() && found.len() == bytes.len() as u64;
    if !if_present(fs::metadata(path))?.is_some_and(fits) {
        return Ok(false);
    }
    let Some(file) = if_present(open(path))? else { return Ok(false) };
    let mut found = Vec::with_capacity(bytes.len() + 1);
    file.take(bytes.len() as u64 + 1).read_to_end(&mut found)?;
    Ok(found == bytes)
}

/// Writes a file that must not exist yet. The umask applies to `mode`.
pub(crate) fn create(path: &Path, mode: u32, bytes: &[u8]) -> io::Result<File> {
    fault_point("create", path)?;
    let mut file = OpenOptions::new().write(true).create_new(true).mode(mode).open(path)?;
    fault_point("write", path)?;
    file.write_all(bytes)?;
    Ok(file)
}

pub(crate) fn symlink(target: &Path, path: &Path) -> io::Result<()> {
    fault_point("symlink", path)?;
    std::os::unix::fs::symlink(target, path)
}

pub(crate) fn make_folder(path: &Path, mode: u32) -> io::Result<()> {
    fault_point("mkdir", path)?;
    DirBuilder::new().mode(mode).create(path)
}

/// Makes a folder and its missing parents, for their owner only, and durably.
pub(crate) fn ensure_private_folder(path: &Path) -> io::Result<()> {
    if path.is_dir() {
        return Ok(());
    }
    let parent = path.parent().filter(|parent| !parent.as_os_str().is_empty());
    parent.map_or(Ok(()), ensure_private_folder)?;
    match make_folder(path, 0o700) {
        Err(error) if error.kind() == ErrorKind::AlreadyExists && path.is_dir() => Ok(()),
        made => made.and_then(|()| sync_folder(parent.unwrap_or(Path::new(".")))),
    }
}

pub(crate) fn sync_file(file: &File, path: &Path) -> io::Result<()> {
    fault_point("fsync", path)?;
    file.sync_all()
}

/// Only a hint: Linux answers it by starting to write the file out, without waiting.
pub(crate) fn start_flushing(_file: &File) {
    #[cfg(target_os = "linux")]
    let _ = rustix::fs::fadvise(_file, 0, None, rustix::fs::Advice::DontNeed);
}

/// Does nothing for a folder that is gone, or that cannot be synced at all.
pub(crate) fn sync_folder(path: &Path) -> io::Result<()> {
    if lookup(path)?.is_none() {
        return Ok(());
    }
    match fault_point("fsync", path).and_then(|()| File::open(path)?.sync_all()) {
        Err(error) if is_unsupported(&error) => Ok(()),
        Err(error) if error.kind() == ErrorKind::PermissionDenied => Ok(()),
        synced => synced,
    }
}

pub(crate) fn rename(from: &Path, to: &Path) -> io::Result<()> {
    fault_point("rename", to)?;
    fs::rename(from, to)
}

/// Renames, or fails with `AlreadyExists`.
pub(crate) fn rename_new(from: &Path, to: &Path) -> io::Result<()> {
    let rename = || Ok(rustix::fs::renameat_with(CWD, from, CWD, to, RenameFlags::NOREPLACE)?);
    match fault_point("rename-new", to).and_then(|()| rename()) {
        // NFS lacks the flag. Linking refuses an existing name just as atomically.
        Err(error) if is_unsupported(&error) => {
            fs::hard_link(from, to)?;
            remove_file(from)
        }
        renamed => renamed,
    }
}

/// Removes a file if it is there.
pub(crate) fn remove_file(path: &Path) -> io::Result<()> {
    fault_point("unlink", path)?;
    match fs::remove_file(path) {
        // A read-only file system refuses before it looks for the name.
        Err(_) if matches!(lookup(path), Ok(None)) => Ok(()),
        removed => removed,
    }
}

/// Removes a folder if it is there and empty.
pub(crate) fn remove_folder(path: &Path) -> io::Result<()> {
    fault_point("rmdir", path)?;
    match fs::remove_dir(path) {
        Err(error) if error.kind() == ErrorKind::DirectoryNotEmpty => Ok(()),
        Err(_) if lookup(path).is_ok_and(|found| !found.is_some_and(|it| it.is_dir())) => Ok(()),
        removed => removed,
    }
}

pub(crate) fn is_unsupported(error: &io::Error) -> bool {
    let unsupported = [Errno::INVAL, Errno::NOSYS, Errno::NOTSUP, Errno::OPNOTSUPP];
    Errno::from_io_error(error).is_some_and(|errno| unsupported.contains(&errno))
}
