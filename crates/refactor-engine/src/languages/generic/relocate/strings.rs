//! Module paths that are written as text: patch targets, entry points, settings and docs.

use std::path::Path;
use std::sync::Arc;

use refactor_text::{Edit, TextRange, TextSize, is_word_char, whole_words};

use super::needs::{Cut, Supplied};
use super::project::{Linking, Project};
use super::users::Users;
use crate::api::report::WarningKind;
use crate::api::request::Risk;
use crate::api::{Result, count};
use crate::operations::mentions::is_history;
use crate::workspace::{Location, Source, has_extension};

const SETTINGS_AND_DOCS: &[&str] =
    &["toml", "cfg", "ini", "yaml", "yml", "json", "md", "rst", "txt", "in", "sh", "mk"];
const BUILD_FILES: &[&str] = &["Makefile", "Dockerfile", "Procfile", "justfile", ".coveragerc"];

/// Follows the moved declarations of a Python module. Gives the places of the names that it followed.
pub(super) fn follow_names(
    users: &mut Users,
    cut: &Cut,
    supplied: &Supplied,
) -> Result<Vec<Location>> {
    let project = users.before;
    let mut followed = if cut.is_merge { follow_paths(users)? } else { Vec::new() };
    if project.system.linking() != Linking::Copies || cut.is_merge {
        return Ok(followed);
    }
    let (Some(old), Some(new)) =
        (dotted(project, &cut.source.key), dotted(users.after, &cut.destination.key))
    else {
        return Ok(followed);
    };
    for (source, at) in places(project, &old)? {
        let Some((name, start)) = member(&source.text, at) else { continue };
        let rest = &source.text[usize::from(start) + name.len()..];
        let is_imported_alone =
            source.text[at.end().into()..].starts_with(' ') && rest.starts_with(['\r', '\n']);
        let is_a_target = project.paths.contains(&source.path)
            && source.text[at.end().into()..].starts_with('.')
            && source.text[..at.start().into()].ends_with(['"', '\''])
            && rest.starts_with(['"', '\'']);
        let is_used = |moving| cut.uses(name, moving).next().is_some();
        let follows = match cut.moved(name).is_some() {
            _ if source.text[at.end().into()..].starts_with(' ') && !is_imported_alone => false,
            // To patch a name is to change it for the code that looks it up in that module.
            is_moved if is_a_target => {
                let leaves = is_used(true) || is_moved && users.qualified.contains(name);
                let stays = is_used(false) || !is_moved && users.qualified.contains(name);
                if leaves && stays {
                    let message = format!(
                        "a patch of `{old}.{name}` would no longer reach all the code that uses `{name}`"
                    );
                    let advice =
                        format!("move all that use `{name}` together, or patch it in both modules");
                    project.session.task.risk(
                        Risk::SideEffects,
                        message,
                        advice,
                        vec![source.site(start)],
                    )?;
                }
                !stays && (leaves || is_moved)
            }
            // As in `m.os.getcwd`, where the import goes along.
            is_moved => {
                is_moved || cut.source.imported(name).is_some() && is_used(true) && !is_used(false)
            }
        };
        if follows {
            users.changes.of(&source.path).edits.push(Edit::replace(at, &new));
        }
        followed.extend(
            (follows || supplied.still_exported.contains(name)).then(|| source.location(start)),
        );
    }
    Ok(followed)
}

/// Follows a module or a file that moves whole. Gives the places of the names after the paths.
pub(super) fn follow_paths(users: &mut Users) -> Result<Vec<Location>> {
    let (project, routes, mut followed) = (users.before, users.routes, Vec::new());
    let name = |path: &Path| project.session.files().name(path);
    for (old, new) in routes.paths.iter().map(|it| (name(&it.0), name(&it.1))) {
        for (source, at) in places(project, &old)? {
            let is_a_path = old.contains('/') || source.text[at.end().into()..].starts_with('/');
            if is_a_path && !project.paths.contains(&source.path) {
                users.changes.of(&source.path).edits.push(Edit::replace(at, &new));
            }
        }
    }
    let moved = routes.modules.as_ref().filter(|_| project.system.linking() == Linking::Copies);
    let Some((key, new_key)) = moved else { return Ok(followed) };
    let (Some(old), Some(new)) = (dotted(project, key), dotted(users.after, new_key)) else {
        return Ok(followed);
    };
    let (parts, mut left) = (project.parts(key)?, Vec::new());
    for (source, at) in places(project, &old)? {
        let (member, lead) = (member(&source.text, at), &source.text[..at.start().into()]);
        let is_its =
            |name| parts.iter().any(|it| it.binds(name)) || project.submodule(key, name).is_some();
        let is_loaded = ["import_module(", "__import__(", "importorskip(", "automodule::", " -m"]
            .iter()
            .any(|it| lead.trim_end_matches(['"', '\'', ' ']).ends_with(it));
        // A module cannot be called, so that is a function of the same name.
        let is_a_path = old.contains('.') && !source.text[at.end().into()..].starts_with('(');
        // A table of contents names the page about the module, which stays.
        let page = source.path.extension().map(|it| format!("{old}.{}", it.display()));
        let is_a_page = lead.trim_end_matches(' ').ends_with('\n')
            && page.is_some_and(|it| project.file(&source.path.with_file_name(it)).is_some());
        if is_a_page && member.is_none() {
            continue;
        }
        if is_a_path || is_loaded || member.is_some_and(|it| is_its(it.0)) {
            users.changes.of(&source.path).edits.push(Edit::replace(at, &new));
            followed.extend(member.map(|it| source.location(it.1)));
        } else if lead.ends_with(['"', '\'', '`'])
            && !source.text[at.end().into()..].starts_with('/')
        {
            left.push(source.site(at.start()));
        }
    }
    // A package lists a submodule by its last name.
    if let (Some(package), Some(last)) =
        (key.parent().filter(|it| Some(*it) == new_key.parent()), new.rsplit('.').next())
    {
        for part in project.parts(package)?.iter().filter(|_| routes.transfer.is_none()) {
            let listed = part.lists.iter().flat_map(|it| &it.names);
            for (name, quoted) in
                listed.filter(|it| project.submodule(package, &it.0).as_ref() == Some(key))
            {
                users.changes.edit(
                    part,
                    Edit::replace(*quoted, part.source.text[*quoted].replace(name, last)),
                );
            }
        }
    }
    if !left.is_empty() {
        let message = format!(
            "{} of `{old}` in strings or docs left unchanged",
            count(left.len(), "mention")
        );
        project.session.task.warn(WarningKind::Mention, message, left);
    }
    Ok(followed)
}

fn dotted(project: &Project, key: &Path) -> Option<String> {
    project.system.spell(project, &project.root().join("_"), key, None).ok()
}

/// The name that follows a module's path, as in `m.name`, `m:name` and `m import name`.
fn member(text: &str, path: TextRange) -> Option<(&str, TextSize)> {
    let after = &text[path.end().into()..];
    let rest = [".", ":", " import "].iter().find_map(|it| after.strip_prefix(it))?;
    let name = rest.split(|it| !is_word_char(it)).next().filter(|it| !it.is_empty())?;
    Some((name, TextSize::of(text) - TextSize::of(rest)))
}

/// Where `path` starts a path in a string, a comment, a file of settings or a page of docs.
fn places(project: &Project, path: &str) -> Result<Vec<(Arc<Source>, TextRange)>> {
    let files = project.session.files();
    let is_text = |it: &Path| {
        has_extension(it, SETTINGS_AND_DOCS) || BUILD_FILES.iter().any(|name| it.ends_with(name))
    };
    let is_read = |it: &Path| {
        (is_text(it) || project.paths.contains(it))
            && !files.is_ignored(it)
            && !is_history(it)
            && !it.parent().is_some_and(|it| has_extension(it, &["egg-info"]))
    };
    let mut found = Vec::new();
    for file in files
        .paths(&project.view, is_read)?
        .iter()
        .filter(|it| files.real(it) == **it || !it.exists())
    {
        let Some(source) = project.file(file).filter(|it| it.is_utf8()) else { continue };
        for at in whole_words(&source.text, path) {
            let (lead, rest) = (&source.text[..at.start().into()], &source.text[at.end().into()..]);
            let lead = lead.strip_suffix("./").filter(|_| path.contains('/')).unwrap_or(lead);
            let is_code = project.paths.contains(file)
                && !project.module(file)?.texts.iter().any(|it| it.contains_range(at));
            if !lead.ends_with(['.', '/', '-']) && !rest.starts_with('-') && !is_code {
                found.push((source.clone(), at));
            }
        }
    }
    Ok(found)
}
