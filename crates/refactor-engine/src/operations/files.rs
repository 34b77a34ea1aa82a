//! Removing and moving whole files and folders. Nothing that refers to them is changed.

use std::fs::Metadata;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use refactor_syntax::Language;

use crate::api::{Error, ErrorKind, Result};
use crate::semantics::Session;
use crate::workspace::{Change, Draft, Files, MAX_FILE_BYTES, Plan, Source, View};

/// All of it is held in memory and copied to the history, which keeps no more than this.
const MAX_BYTES: u64 = 256 << 20;
const LARGE_BYTES: u64 = 16 << 10;
const BY_HAND: &str = "use `rm` or `mv` for it";

/// The real path, unless it ends in a symlink: then the file behind it would be the one to go.
pub(crate) fn unlinked(session: &Session, given: &Path) -> Result<PathBuf> {
    if session.task.call.folder.join(given).is_symlink() {
        return Err(symlink(given));
    }
    Ok(session.path(given))
}

fn symlink(path: &Path) -> Error {
    let message = format!("{} is a symlink, which cannot be moved or removed here", path.display());
    Error::new(ErrorKind::Unsupported, message, BY_HAND)
}

/// The file at `path`, or every file in that folder.
pub(crate) fn under(session: &Session, view: &View, path: &Path) -> Result<Vec<Arc<Source>>> {
    let (files, path) = (session.files(), session.files().confined(path)?);
    if path == files.root {
        return Err(Error::new(
            ErrorKind::Input,
            "the root itself cannot be moved or removed",
            "name a file or a folder in it",
        ));
    }
    let is_file = view.overlay().get(&path).map_or_else(|| path.is_file(), Option::is_some);
    let mut inside = match is_file {
        true => Vec::new(),
        false => files.paths(view, |it| it != path && it.starts_with(&path))?,
    };
    if let Some(link) = inside.iter().find(|it| files.real(it) != **it) {
        return Err(symlink(Path::new(&files.name(link))));
    }
    if !is_file && path.is_dir() {
        inside.extend(caches_under(files, view, &path)?);
    }
    let paths = if inside.is_empty() { vec![path.clone()] } else { inside };
    if paths.iter().filter_map(|it| it.metadata().ok()).map(|it| it.len()).sum::<u64>() > MAX_BYTES
    {
        let (name, limit) = (files.name(&path), MAX_BYTES >> 20);
        let message = format!("{name} holds more than {limit} MiB, the limit for one step");
        return Err(Error::new(ErrorKind::Input, message, BY_HAND));
    }
    paths.iter().map(|path| open(session, view, path)).collect()
}

/// Python's bytecode under `folder`, which is not tracked but goes along. Anything else that is not
/// tracked would stay behind, so it is refused.
fn caches_under(files: &Files, view: &View, folder: &Path) -> Result<Vec<PathBuf>> {
    let (mut caches, mut pending) = (Vec::new(), vec![folder.to_owned()]);
    let refusal = |path: &Path, what: &str| {
        let (folder, path) = (files.name(folder), files.name(path));
        let message = format!("{folder} cannot be moved or removed whole: {path} is {what}");
        Error::new(ErrorKind::Unsupported, message, BY_HAND)
    };
    while let Some(next) = pending.pop() {
        let entries = next.read_dir().and_then(Iterator::collect::<io::Result<Vec<_>>>);
        let entries = entries.map_err(|cause| Error::io("list", &next, &cause))?;
        if entries.is_empty() {
            return Err(refusal(&next, "an empty folder"));
        }
        for entry in entries {
            let path = entry.path();
            let kind = entry.file_type().map_err(|cause| Error::io("read", &path, &cause))?;
            if path.ends_with(".git") {
                return Err(refusal(&next, "another repository"));
            } else if kind.is_dir() {
                pending.push(path);
            } else if files.is_tracked(&path) || view.overlay().contains_key(&path) {
                continue;
            } else if kind.is_file() && next.ends_with("__pycache__") {
                caches.push(path);
            } else {
                return Err(refusal(&path, "a dependency, build output or special file"));
            }
        }
    }
    Ok(caches)
}

/// Decoding a binary file would cost several times its size, and no language reads it.
fn open(session: &Session, view: &View, path: &Path) -> Result<Arc<Source>> {
    let files = session.files();
    let is_large =
        |it: Metadata| it.is_file() && (LARGE_BYTES..=MAX_FILE_BYTES).contains(&it.len());
    if !view.overlay().contains_key(path)
        && path.metadata().is_ok_and(is_large)
        && Language::of_path(path).is_none()
        && let Ok(bytes) = std::fs::read(path)
        && bytes.contains(&0)
        && str::from_utf8(&bytes).is_err()
    {
        return Ok(Source::opaque(&files.root, path.to_owned(), bytes.into()).into());
    }
    files.require(view, path)
}

pub(crate) fn remove(session: &Session, view: &View, path: &Path) -> Result<Plan> {
    let changes =
        under(session, view, path)?.into_iter().map(|source| Change::between(Some(source), None));
    Ok(Plan::new(format!("remove {}", session.files().name(path)), changes))
}

pub(crate) fn relocate(session: &Session, view: &View, from: &Path, to: &Path) -> Result<Plan> {
    let mut draft = Draft::default();
    for source in under(session, view, from)? {
        let rest = source.path.strip_prefix(from).unwrap_or(Path::new(""));
        draft.move_file(&source, to.components().chain(rest.components()).collect());
    }
    draft.finish(
        session.files(),
        view,
        format!("move {} to {}", session.files().name(from), session.files().name(to)),
    )
}
