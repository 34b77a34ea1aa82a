//! Moving a file or a folder, with the imports that lead into it and out of it.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::buffer::Buffer;
use super::changes::Editor;
use super::project::{Linking, Project};
use super::users::{Routes, Users};
use super::{loading, strings};
use crate::api::{Error, ErrorKind, Result, text};
use crate::operations::files::under;
use crate::workspace::{Plan, require_free};

pub(super) fn plan(before: &Project, from: &Path, to: &Path, keeps_exports: bool) -> Result<Plan> {
    let (session, system, files) = (before.session, before.system, before.session.files());
    let summary = format!("move {} to {}", files.name(from), files.name(to));
    if from == to {
        return Ok(Plan::new(summary, []));
    }
    if keeps_exports {
        return Err(cannot_keep_exports());
    }
    let routes = routes(before, from, to)?;
    let (mut view, mut moved) = (before.view.clone(), Vec::new());
    for (old, _) in &routes.paths {
        moved.extend(under(session, &before.view, old)?);
    }
    let mut buffers = std::collections::BTreeMap::new();
    for source in &moved {
        let path = routes.path(&source.path);
        require_free(files, &before.view, &path)?;
        view.set(source.path.clone(), None);
        let edits = match before.paths.contains(&source.path) && source.path.parent() == Some(from)
        {
            true => system.adopt(&*before.module(&source.path)?, &path)?,
            false => Vec::new(),
        };
        let mut buffer = Buffer::of(files, source, path.clone());
        buffer.edit(files, edits)?;
        view.set(path, Some(buffer.now.clone()));
        buffers.insert(source.path.clone(), buffer);
    }
    let mut markers = system.markers(before, to, from);
    markers.retain(|it| !view.overlay().contains_key(it));
    markers.iter().for_each(|it| view.set(it.clone(), Some(files.source(it.clone(), ""))));
    let after = before.in_view(&view)?;

    let mut users = Users::new(before, &after, &routes);
    let own = moved.iter().map(|it| it.path.clone()).filter(|it| before.paths.contains(it));
    let mut readers: BTreeSet<_> = own.clone().collect();
    if let Some((old, _)) = &routes.modules {
        readers.extend(importers(before, old)?);
    }
    for path in &readers {
        users.follow(&*before.module(path)?)?;
    }
    strings::follow_paths(&mut users)?;

    let mut editor = Editor { before, after: &after, buffers };
    markers.iter().try_for_each(|it| editor.buffer(it).map(drop))?;
    editor.edit_in_place(&mut users.changes)?;
    editor.add_the_rest(&users.changes)?;
    let plan = editor.finish(summary, None)?;
    require_loadable(before, &plan, &own.map(|it| system.key(&it)).collect::<Vec<_>>(), &routes)?;
    Ok(plan)
}

fn routes(project: &Project, from: &Path, to: &Path) -> Result<Routes> {
    let (system, files) = (project.system, project.session.files());
    let mut paths = vec![(from.to_owned(), to.to_owned())];
    let is_a_file = project.paths.contains(from);
    let (old, new) = if is_a_file { (system.key(from), system.key(to)) } else { paths[0].clone() };
    if is_a_file && system.linking() == Linking::Copies {
        if old != new && project.under(&old).any(|it| it != from) {
            let message = format!("{} stands for its whole package", files.name(from));
            return Err(Error::new(
                ErrorKind::Unsupported,
                message,
                "move the folder, or its declarations by name",
            ));
        }
        // A stub goes with its module.
        for twin in system.files(project, &old).into_iter().filter(|it| it != from) {
            paths.push((twin.clone(), to.with_extension(twin.extension().unwrap_or_default())));
        }
    }
    if old != new
        && let Some(other) = system.files(project, &new).first()
    {
        let message = format!("{} already exists", files.name(other));
        let hint = text!["choose another name, or merge the two with ", Flag::Into];
        return Err(Error::new(ErrorKind::Conflict, message, hint));
    }
    Ok(Routes { paths, modules: (old != new).then_some((old, new)), transfer: None })
}

/// The files that may import the module `key`, or one inside it.
pub(super) fn importers(project: &Project, key: &Path) -> Result<BTreeSet<PathBuf>> {
    let stem = key.file_name().unwrap_or_default().to_string_lossy();
    match project.system.linking() {
        // An alias or a folder's index leads to a file without spelling its name.
        Linking::Live => Ok(project.paths.clone()),
        Linking::Qualified if key == project.root() => Ok(project.paths.clone()),
        _ => {
            Ok(project.holding([&*stem])?.into_iter().chain(project.under(key).cloned()).collect())
        }
    }
}

/// A Python module that changes its package is loaded after another `__init__`.
fn require_loadable(
    before: &Project,
    plan: &Plan,
    keys: &[PathBuf],
    routes: &Routes,
) -> Result<()> {
    if before.system.linking() != Linking::Copies {
        return Ok(());
    }
    let after = before.in_view(&plan.applied_to(&before.view))?;
    let entries = keys.iter().map(|it| (routes.module(it), Some(it.clone())));
    let loading = loading::compare(before, &after, entries.collect())?;
    let Some(name) = loading.early_reads.keys().next() else { return Ok(()) };
    let message =
        format!("in its new package, an import cycle would read `{name}` before it exists");
    let hint = "choose a package whose `__init__.py` does not lead back to the module";
    Err(Error::new(ErrorKind::Conflict, message, hint).at(loading.sites()))
}

pub(super) fn cannot_keep_exports() -> Error {
    let message = text![Flag::KeepExports, " works for declarations, not for a whole file"];
    Error::new(ErrorKind::Unsupported, message, "move its declarations by name")
}
