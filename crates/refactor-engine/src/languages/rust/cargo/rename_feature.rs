//! `rename feature:PACKAGE/NAME`.

use std::sync::Arc;

use refactor_syntax::rust::{Docs, RustFile};
use refactor_text::{Edit, TextRange, whole_words};
use toml_edit::Item;

use super::manifest::respell;
use super::{Manifest, Workspace};
use crate::api::{Error, ErrorKind, Result, text};
use crate::languages::rust::RustSource;
use crate::workspace::{Draft, Source};

/// Gives the feature's old name.
pub(super) fn plan(
    workspace: &mut Workspace,
    given: &str,
    new: &str,
    draft: &mut Draft,
) -> Result<String> {
    let Some((package, old)) = given.split_once('/') else {
        let message = format!("`feature:{given}` names no package");
        return Err(Error::new(ErrorKind::Usage, message, "write feature:PACKAGE/NAME"));
    };
    let package = workspace.named(package)?;
    require_renamable(&workspace.manifests[package], old, new)?;
    if old != new {
        workspace.manifests[package].rename_key(&["features"], old, new);
        follow(workspace, package, (old, new), draft)?;
    }
    Ok(old.to_owned())
}

fn require_renamable(manifest: &Manifest, old: &str, new: &str) -> Result<()> {
    let refuse = |kind, message: String, hint: &str| {
        Err(Error::new(kind, message, hint).at([manifest.0.source.site(0.into())]))
    };
    let (features, name) = (manifest.keys(&["features"]), manifest.name().unwrap_or_default());
    let is_declared = |feature: &str| features.iter().any(|it| it == feature);
    let is_optional =
        |key: &str| manifest.dependencies().iter().any(|it| it.key == key && it.is("optional"));
    let is_legal = new.starts_with(|c: char| c.is_alphanumeric() || c == '_')
        && new.chars().all(|c| c.is_alphanumeric() || "_-+.".contains(c));
    match () {
        () if !is_declared(old) && is_implicit(manifest, old) => refuse(
            ErrorKind::Unsupported,
            format!("`{old}` is a feature only as an optional dependency of `{name}`"),
            &format!("first declare it under [features], as {old} = [\"dep:{old}\"]"),
        ),
        () if !is_declared(old) => refuse(
            ErrorKind::NotFound,
            format!("`{name}` has no feature `{old}`"),
            &format!("name one of its features: {}", features.join(", ")),
        ),
        () if old == new => Ok(()),
        () if !is_legal => refuse(
            ErrorKind::Input,
            format!("`{new}` cannot name a feature"),
            "give the new name alone, in letters, digits and any of _-+.",
        ),
        () if [old, new].contains(&"default") => refuse(
            ErrorKind::Conflict,
            "the feature `default` is on by its name, so a rename would change the build".into(),
            "change the list of default features with an edit",
        ),
        () if is_declared(new) || is_implicit(manifest, new) => refuse(
            ErrorKind::Conflict,
            format!("`{name}` already has a feature `{new}`"),
            "choose another name",
        ),
        // `serde/std` turns on a feature `serde` too, if there is one.
        () if let Some(key) = [old, new].into_iter().find(|key| {
            is_optional(key)
                && entries(manifest).iter().any(|it| it.starts_with(&format!("{key}/")))
        }) =>
        {
            refuse(
                ErrorKind::Conflict,
                format!("an entry `{key}/..` turns on the feature `{key}` by its name"),
                &format!("first write those entries as `{key}?/..`"),
            )
        }
        () => Ok(()),
    }
}

/// All that the package's features turn on.
fn entries(manifest: &Manifest) -> Vec<&str> {
    let lists = manifest.get(&["features"]).and_then(Item::as_table_like).into_iter();
    let lists = lists.flat_map(|it| it.iter()).filter_map(|(_, it)| it.as_array());
    lists.flatten().filter_map(|it| it.as_str()).collect()
}

/// Whether cargo makes a feature of the optional dependency with this key.
pub(super) fn is_implicit(manifest: &Manifest, key: &str) -> bool {
    manifest.dependencies().iter().any(|it| it.key == key && it.is("optional"))
        && !entries(manifest).contains(&&*format!("dep:{key}"))
}

/// Changes each entry that names a feature: in `[features]`, `required-features` and the metadata.
pub(super) fn respell_entries(manifest: &mut Manifest, new: &dyn Fn(&str) -> Option<String>) {
    for feature in manifest.keys(&["features"]) {
        respell(manifest.get_mut(&["features", &feature]), new);
    }
    for kind in ["bin", "test", "example", "bench"] {
        let targets = manifest.get_mut(&[kind]).and_then(Item::as_array_of_tables_mut);
        for target in targets.into_iter().flat_map(|it| it.iter_mut()) {
            respell(target.get_mut("required-features"), new);
        }
    }
    let mut pending = Vec::from_iter(manifest.get_mut(&["package", "metadata"]));
    while let Some(holder) = pending.pop() {
        for (key, item) in holder.as_table_like_mut().into_iter().flat_map(|it| it.iter_mut()) {
            if key.get() == "features" { respell(Some(item), new) } else { pending.push(item) }
        }
    }
}

/// Changes all that names the feature, but its declaration.
pub(super) fn follow(
    workspace: &mut Workspace,
    package: usize,
    (old, new): (&str, &str),
    draft: &mut Draft,
) -> Result<()> {
    let plain = |it: &str| (it == old).then(|| new.to_owned());
    respell_entries(&mut workspace.manifests[package], &plain);
    for (user, dependency) in workspace.dependents(package) {
        let manifest = &mut workspace.manifests[user];
        respell(manifest.field_mut(&dependency, "features"), &plain);
        respell_entries(manifest, &|entry| {
            let (key, feature) = entry.split_once('/')?;
            let is_it = key.trim_end_matches('?') == dependency.key && feature == old;
            (is_it && dependency.kind().is_some()).then(|| format!("{key}/{new}"))
        });
    }
    let (session, view) = (workspace.session, workspace.view);
    let modules = session.modules(view)?;
    let variable = |it: &str| format!("CARGO_FEATURE_{}", it.to_uppercase().replace('-', "_"));
    for source in modules.containing(session.files(), view, &variable(old))? {
        if belongs_to(workspace, package, &source)? {
            let words = whole_words(&source.text, &variable(old)).collect::<Vec<_>>();
            words.into_iter().for_each(|it| draft.edit(&source, Edit::replace(it, variable(new))));
        }
    }
    let quoted = format!("\"{old}\"");
    let mut sources = modules.containing(session.files(), view, &quoted)?;
    sources.extend(modules.containing(session.files(), view, "include_str")?);
    for source in sources {
        let mut places = conditions(workspace, &source, &quoted)?;
        places.retain(|(holder, range)| holder.text[*range] == *old);
        if !places.is_empty() && belongs_to(workspace, package, &source)? {
            places
                .iter()
                .for_each(|(holder, range)| draft.edit(holder, Edit::replace(*range, new)));
        }
    }
    Ok(())
}

/// Whether the file is compiled with the package's features. It may not be with another's too.
fn belongs_to(workspace: &Workspace, package: usize, source: &Source) -> Result<bool> {
    let modules = workspace.session.modules(workspace.view)?;
    let folders = modules.placements(&source.path).iter();
    let mut owners: Vec<_> = folders
        .filter_map(|it| workspace.in_folder(&modules.project.packages[it.package].folder))
        .collect();
    if owners.is_empty() && !workspace.session.files().is_ignored(&source.path) {
        owners.extend(source.path.ancestors().find_map(|it| workspace.in_folder(it)));
    }
    if owners.contains(&package) && owners.iter().any(|it| *it != package) {
        let message = format!("{} is compiled with the features of several packages", source.name);
        let hint = text!["rename it in each with ", Command::Batch, " and edit steps"];
        return Err(Error::new(ErrorKind::Unsupported, message, hint).at([source.site(0.into())]));
    }
    Ok(owners.contains(&package))
}

/// The features named in the file's code, and in those of its doc tests that hold `quoted`.
fn conditions(
    workspace: &Workspace,
    source: &Arc<Source>,
    quoted: &str,
) -> Result<Vec<(Arc<Source>, TextRange)>> {
    let (file, files) = (source.rust()?, workspace.session.files());
    let mut found: Vec<_> =
        file.feature_names().into_iter().map(|it| (source.clone(), it)).collect();
    let mut read = |holder: &Arc<Source>, docs: &Docs| {
        for example in docs.examples.iter().filter(|it| it.code().contains(quoted)) {
            let code = RustFile::parse_statements(example.code().into(), file.edition());
            let names = code.iter().flat_map(RustFile::feature_names);
            found.extend(names.filter_map(|it| Some((holder.clone(), example.in_file(it)?))));
        }
    };
    file.docs_with("feature").iter().for_each(|docs| read(source, docs));
    for included in file.included_docs() {
        let path = files.real(&path_clean::clean(source.path.with_file_name(&included.path)));
        if let Ok(Some(holder)) = files.get(workspace.view, &path) {
            read(&holder, &Docs::included(&holder.text, &included));
        }
    }
    Ok(found)
}
