//! `rename package:NAME`. The package's folder stays where it is.

use refactor_syntax::rust::{Edition, Import, Role, spell};
use refactor_text::{Edit, TextRange, whole_words};
use toml_edit::{Item, Table};

use super::manifest::respell;
use super::rename_feature::{self, is_implicit, respell_entries};
use super::{Dependency, Workspace};
use crate::api::{Error, ErrorKind, Result};
use crate::languages::rust::uses::{Entry, collect};
use crate::languages::rust::{Provider, Scopes};
use crate::workspace::Draft;

/// What code calls a package's library, unless a manifest says otherwise.
fn crate_name(package: &str) -> String {
    package.replace('-', "_")
}

/// Gives the package's old name.
pub(super) fn plan(
    workspace: &mut Workspace,
    given: &str,
    new: &str,
    draft: &mut Draft,
) -> Result<String> {
    let package = workspace.named(given)?;
    let old = workspace.manifests[package].name().unwrap_or(given).to_owned();
    if old == new {
        return Ok(old);
    }
    let dependents = workspace.dependents(package);
    // The others name the package by a key of their own, which stays.
    let is_by_name = |(user, it): &&(usize, Dependency)| {
        workspace.defining(*user, it).1.field("package").is_none()
    };
    let by_name: Vec<_> = dependents.iter().filter(is_by_name).cloned().collect();
    require_free(workspace, package, &by_name, new)?;

    let library = workspace.manifests[package].get(&["lib", "name"]).and_then(Item::as_str);
    if library.is_none_or(|it| it == crate_name(&old)) && crate_name(&old) != crate_name(new) {
        rename_in_code(workspace, package, (&crate_name(&old), &crate_name(new)), draft)?;
    }
    rename_program(workspace, package, (&old, new), draft)?;
    for (user, dependency) in &by_name {
        if dependency.is("optional") && is_implicit(&workspace.manifests[*user], &old) {
            rename_feature::follow(workspace, *user, (&old, new), draft)?;
        }
    }
    let plain = |it: &str| (it == old).then(|| new.to_owned());
    for (user, dependency) in &dependents {
        respell(workspace.manifests[*user].field_mut(dependency, "package"), &plain);
    }
    for (user, dependency) in &by_name {
        let manifest = &mut workspace.manifests[*user];
        manifest.rename_key(&dependency.section, &old, new);
        respell_entries(manifest, &|entry| {
            let (start, rest) = entry.split_once(&old)?;
            let is_it = matches!((start, rest), ("dep:", ""))
                || start.is_empty() && rest.starts_with(['/', '?']);
            is_it.then(|| format!("{start}{new}{rest}"))
        });
    }
    for manifest in &mut workspace.manifests {
        for profile in manifest.keys(&["profile"]) {
            manifest.rename_key(&["profile", &profile, "package"], &old, new);
        }
    }
    let own = &mut workspace.manifests[package];
    respell(own.get_mut(&["package", "name"]), &plain);
    respell(own.get_mut(&["lib", "name"]), &|it| (it == crate_name(&old)).then(|| crate_name(new)));
    workspace.locks.iter_mut().for_each(|it| it.rename(&old, new));
    Ok(old)
}

fn require_free(
    workspace: &Workspace,
    package: usize,
    users: &[(usize, Dependency)],
    new: &str,
) -> Result<()> {
    let (name, is_standard) = (crate_name(new), ["std", "core", "alloc", "test", "proc_macro"]);
    if spell(&name, Edition::CURRENT).ok().as_ref() != Some(&name)
        || name.starts_with('\'')
        || is_standard.contains(&&*name)
    {
        let hint = "give the new name alone, in letters, digits, `-` and `_`, and no keyword";
        return Err(Error::new(ErrorKind::Input, format!("`{new}` cannot name a package"), hint));
    }
    let is_taken = |(index, manifest): &(usize, &super::Manifest)| {
        let is_user = *index == package || users.iter().any(|it| it.0 == *index);
        let is_rival = |it: &Dependency| {
            crate_name(&it.key) == name && workspace.target(*index, it) != Some(package)
        };
        *index != package && manifest.name().is_some_and(|it| crate_name(it) == name)
            || is_user && manifest.dependencies().iter().any(is_rival)
    };
    let in_a_manifest = workspace.manifests.iter().enumerate().find(is_taken).map(|it| &it.1.0);
    let in_a_lock = || workspace.locks.iter().find(|it| it.has(new)).map(|it| &it.0);
    in_a_manifest.or_else(in_a_lock).map_or(Ok(()), |document| {
        let message = format!("{} already has a package `{new}`", document.source.name);
        Err(Error::new(ErrorKind::Conflict, message, "choose another name"))
    })
}

/// The program in `src/main.rs` has its package's name, unless a `[[bin]]` gives it one.
fn rename_program(
    workspace: &mut Workspace,
    package: usize,
    (old, new): (&str, &str),
    draft: &mut Draft,
) -> Result<()> {
    let (session, view, own) =
        (workspace.session, workspace.view, &mut workspace.manifests[package]);
    let listed = own.get_mut(&["bin"]).and_then(Item::as_array_of_tables_mut);
    let is_it = |it: &&mut Table| it.get("name").and_then(Item::as_str) == Some(old);
    let program = listed.and_then(|it| it.iter_mut().find(is_it));
    match program {
        Some(program) if program.contains_key("path") => return Ok(()),
        // Cargo finds its file only as long as it has the package's name.
        Some(program) => respell(program.get_mut("name"), &|_| Some(new.to_owned())),
        None => {}
    }
    respell(own.get_mut(&["package", "default-run"]), &|it| (it == old).then(|| new.to_owned()));
    let variable = format!("CARGO_BIN_EXE_{old}");
    for source in session.modules(view)?.containing(session.files(), view, &variable)? {
        let ends_the_string = |it: &TextRange| source.text[it.end().into()..].starts_with('"');
        for word in whole_words(&source.text, &variable).filter(ends_the_string) {
            draft.edit(&source, Edit::replace(word, format!("CARGO_BIN_EXE_{new}")));
        }
    }
    Ok(())
}

fn rename_in_code(
    workspace: &Workspace,
    package: usize,
    (old, new): (&str, &str),
    draft: &mut Draft,
) -> Result<()> {
    let (session, view) = (workspace.session, workspace.view);
    let scopes = Scopes::new(session, view)?;
    // Where a dependency has this key, and is another package or is renamed to it.
    let keeps_the_name = |user: usize| {
        workspace.manifests[user].dependencies().iter().any(|it| {
            it.kind().is_some()
                && crate_name(&it.key) == old
                && (workspace.target(user, it) != Some(package)
                    || workspace.defining(user, it).1.field("package").is_some())
        })
    };
    let keeping: Vec<_> = (0..workspace.manifests.len()).map(keeps_the_name).collect();
    for entry in collect(session, view, &scopes.modules, old)? {
        let user = entry.owner.ancestors().find_map(|it| workspace.in_folder(it));
        if entry.is_prose()
            || user.is_some_and(|it| keeping[it])
            || !names_the_crate(&scopes, &entry)?
        {
            continue;
        }
        if is_hidden(&scopes, &entry, new)? {
            let place = entry.source.place(entry.range.start());
            let message = format!("at {place}, `{new}` already means something else");
            return Err(
                Error::new(ErrorKind::Conflict, message, "choose another name").at([entry.site()])
            );
        }
        draft.edit(&entry.source, Edit::replace(entry.range, new));
    }
    Ok(())
}

/// Whether a token with the crate's name stands where only a crate, or what hides one, can.
fn names_the_crate(scopes: &Scopes, entry: &Entry) -> Result<bool> {
    let (file, offset) = (entry.tree()?, entry.offset_in_tree());
    let (before, qualifier) =
        (file.text()[..offset.into()].trim_end(), &entry.occurrence.qualifier);
    let is_alone = matches!(entry.occurrence.role, Role::Import { .. })
        || entry.is_optional() && entry.program().is_none();
    if before.ends_with("extern crate") {
        return Ok(true);
    } else if entry.occurrence.role != Role::Prefix && !is_alone {
        return Ok(false);
    } else if qualifier.is_empty() {
        return Ok(before.ends_with("::") || !is_hidden(scopes, entry, &entry.name)?);
    }
    // `extern crate name;` and `use name;` give the crate a path in their module.
    let module = scopes.at(&entry.source, entry.range.start());
    let holder = module.and_then(|it| scopes.module_named(&it, qualifier, true));
    Ok(holder.is_some_and(|holder| {
        holder.imports.iter().any(|it| is_the_crate_itself(it, &entry.name))
            || holder.source.text[holder.body].contains(&format!("extern crate {};", entry.name))
    }))
}

fn is_the_crate_itself(import: &Import, name: &str) -> bool {
    import.alias.is_none()
        && !import.is_glob
        && import.path.iter().filter(|it| !it.is_empty()).eq([name])
}

/// Whether a path that starts with `name`, at the entry's place, starts with an item or an import.
fn is_hidden(scopes: &Scopes, entry: &Entry, name: &str) -> Result<bool> {
    let (file, offset) = (entry.tree()?, entry.offset_in_tree());
    let is_local = |it: &Import| {
        (it.is_in_block || entry.program().is_some())
            && it.scope.contains(offset)
            && it.name() == Some(name)
            && it.path.iter().find(|it| !it.is_empty()).is_some_and(|root| root != name)
    };
    let hides = |provider: &Provider| match provider {
        Provider::Import(_, import) if is_the_crate_itself(import, name) => false,
        _ => scopes.can_start_a_path(provider),
    };
    let module =
        scopes.at(&entry.source, entry.range.start()).filter(|_| entry.program().is_none());
    let route = module.and_then(|it| scopes.lookup(&it, name));
    Ok(file.imports().iter().any(is_local)
        || route.is_some_and(|it| it.providers.iter().any(hides)))
}
