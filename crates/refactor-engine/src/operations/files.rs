//! Removing and moving whole files and folders. Nothing that refers to them is changed.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::api::{Error, ErrorKind, Result};
use crate::semantics::Session;
use crate::workspace::{Change, Draft, Plan, Source, View};

/// The real path, unless it ends in a symlink: then the file behind it would be the one to go.
pub(crate) fn unlinked(session: &Session, given: &Path) -> Result<PathBuf> {
    if session.task.call.folder.join(given).is_symlink() {
        return Err(symlink(given));
    }
    Ok(session.path(given))
}

fn symlink(path: &Path) -> Error {
    let message = format!("{} is a symlink, which cannot be moved or removed here", path.display());
    Error::new(ErrorKind::Unsupported, message, "use `rm` or `mv` for it")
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
    let inside = files.paths(view, |it| it != path && it.starts_with(&path))?;
    if let Some(link) = inside.iter().find(|it| files.real(it) != **it) {
        return Err(symlink(Path::new(&files.name(link))));
    }
    let paths = if inside.is_empty() { vec![path] } else { inside };
    paths.iter().map(|path| files.require(view, path)).collect()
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
