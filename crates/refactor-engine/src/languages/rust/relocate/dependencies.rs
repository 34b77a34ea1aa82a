//! The dependencies that a move to another crate calls for, read off its result: each crate that new
//! text names, and that its own crate cannot.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use refactor_syntax::rust::{Cfg, Role, Word};
use toml_edit::{InlineTable, Item, Value};

use super::by_hand;
use super::selection::Relocation;
use crate::api::report::Site;
use crate::api::{Error, ErrorKind, Result};
use crate::languages::rust::cargo::{Dependency, Workspace};
use crate::languages::rust::{ModulePath, RustSource, Scopes, TargetKind};
use crate::workspace::{Change, Draft, Plan, Relation, Source};

/// One crate's need of another.
struct Need {
    /// The root of the one that names it.
    user: ModulePath,
    /// As code spells it.
    name: String,
    /// The root of the other, if the move is from there or to there.
    provider: Option<ModulePath>,
    /// The package that the text comes from.
    origin: usize,
    /// The table that must list it.
    kind: &'static str,
    /// Whether the code that needs it is under a `cfg`.
    is_gated: bool,
    site: Site,
}

/// `left_behind` is what the moved text still needs of its old crate.
pub(super) fn plan(
    before: &Scopes,
    all: &Relocation,
    moving: &Plan,
    left_behind: &BTreeSet<String>,
) -> Result<Plan> {
    let (session, view) = (before.session, moving.applied_to(before.view));
    let (scopes, mut needs) = (Scopes::new(session, &view)?, BTreeMap::new());
    for change in &moving.changes {
        let Some(source) = change.after.as_ref().filter(|it| it.is_rust()) else { continue };
        for need in needs_of(&scopes, all, change, source)? {
            // The users' needs come first, so that a cycle is laid at the moved text's door.
            let order = (need.user.common(&all.to.path).is_some(), need.kind, need.is_gated);
            needs.entry((order, need.user.clone(), need.name.clone())).or_insert(need);
        }
    }
    let (mut workspace, mut draft) = (Workspace::read(session, &view)?, Draft::default());
    for need in needs.values() {
        let along = Some(left_behind).filter(|_| need.user.common(&all.to.path).is_some());
        provide(&scopes, &mut workspace, need, along)?;
    }
    workspace.save(&mut draft);
    draft.finish(session.files(), &view, String::new())
}

fn needs_of(
    scopes: &Scopes,
    all: &Relocation,
    change: &Change,
    source: &Arc<Source>,
) -> Result<Vec<Need>> {
    let Some(user) = scopes.at(source, 0.into()).map(|it| it.path.first(0)) else {
        return Ok(Vec::new());
    };
    let (file, to, mut crates) = (source.rust()?, all.to.path.first(0), Vec::new());
    for from in all.groups.iter().map(|it| it.from.path.first(0)).filter(|it| *it != to) {
        let provider = if user == to { &from } else { &to };
        crates.push((
            scopes.crate_name(user.package, provider),
            Some(provider.clone()),
            from.package,
        ));
        let theirs = scopes.modules.project.packages[from.package].dependencies.iter();
        crates.extend(theirs.filter(|_| user == to).map(|it| (&**it, None, from.package)));
    }
    let is_new = |it: &Word| {
        change.moves_the_file()
            || change.origins.at(it.start()).is_none_or(|it| it.relation() != Some(Relation::Kept))
    };
    let mut needs = Vec::new();
    for (name, provider, origin) in crates.into_iter().filter(|it| source.text.contains(it.0)) {
        for word in file.words_named(name, source.whole()).into_iter().filter(is_new) {
            let Some(module) = scopes.at(source, word.start()) else { continue };
            let is_local = scopes
                .lookup(&module, name)
                .is_some_and(|route| route.providers.iter().any(|it| scopes.can_start_a_path(it)));
            let starts_a_path = word.occurrence.qualifier.is_empty()
                && matches!(word.occurrence.role, Role::Prefix | Role::Import { .. });
            let condition = scopes
                .modules
                .condition(&source.path, &scopes.condition_of(&module, &word.occurrence));
            let kind = match scopes.target(&user).kind {
                TargetKind::BuildScript => "build-dependencies",
                TargetKind::Development => "dev-dependencies",
                _ if condition.entails(&Cfg::test()) => "dev-dependencies",
                _ => "dependencies",
            };
            if starts_a_path && (!is_local || word.occurrence.role != Role::Prefix) {
                let (user, provider, site) =
                    (user.clone(), provider.clone(), source.site(word.start()));
                let is_gated = !Cfg::test().entails(&condition);
                needs.push(Need {
                    user,
                    name: name.to_owned(),
                    provider,
                    origin,
                    kind,
                    is_gated,
                    site,
                });
            }
        }
    }
    Ok(needs)
}

/// `along` is what could move too, so that the need would not arise.
fn provide(
    scopes: &Scopes,
    workspace: &mut Workspace,
    need: &Need,
    along: Option<&BTreeSet<String>>,
) -> Result<()> {
    let packages = &scopes.modules.project.packages;
    let manifest_of = |package: usize| {
        let name = &packages[package].name;
        workspace.in_folder(&packages[package].folder).ok_or_else(|| {
            Error::new(
                ErrorKind::Unsupported,
                format!("the manifest of `{name}` cannot be changed"),
                by_hand(),
            )
        })
    };
    let (user, origin) = (manifest_of(need.user.package)?, manifest_of(need.origin)?);
    let refuse = |problem: String| {
        let hint = match along.filter(|it| !it.is_empty()) {
            Some(names) => {
                format!("move these along: {}", Vec::from_iter(names.iter().cloned()).join(" "))
            }
            None => "move its users along, or choose a crate that they can depend on".to_owned(),
        };
        let message = format!("{problem} (places are in the proposed text)");
        Err(Error::new(ErrorKind::Conflict, message, hint).at([need.site.clone()]))
    };
    let own_name = &scopes.target(&need.user).name;
    match &need.provider {
        Some(root) if scopes.target(root).kind != TargetKind::Library => {
            let other = scopes.session.files().name(&scopes.target(root).root);
            return refuse(format!(
                "`{own_name}` would need the crate of {other}, which is no library"
            ));
        }
        Some(root) if root.package == need.user.package => return Ok(()),
        _ => {}
    }
    let listed = |manifest: usize, workspace: &Workspace| {
        let mut all = workspace.manifests[manifest].dependencies();
        all.retain(|it| it.kind().is_some() && it.key.replace('-', "_") == need.name);
        all.sort_by_key(Dependency::kind);
        all
    };
    let serves = |it: &Dependency| {
        it.kind().is_some_and(|it| {
            it == need.kind || it == "dependencies" && need.kind == "dev-dependencies"
        })
    };
    let model = listed(origin, workspace).into_iter().next().filter(|_| origin != user);
    let provider = match (&need.provider, &model) {
        (Some(root), _) => Some(manifest_of(root.package)?),
        (None, model) => model.as_ref().and_then(|it| workspace.target(origin, it)),
    };
    let known = listed(user, workspace).into_iter().filter(serves);
    if let Some(known) = known.min_by_key(Dependency::is_conditional) {
        if known.is_conditional() && !need.is_gated {
            let message = format!(
                "`{own_name}` would always need `{}`, which it has only on some platforms or with a feature",
                known.key
            );
            let hint = "first make that dependency unconditional, or choose another crate";
            return Err(Error::new(ErrorKind::Conflict, message, hint).at([need.site.clone()]));
        }
        let mut missing = model
            .as_ref()
            .filter(|_| need.provider.is_none())
            .map(Dependency::features)
            .unwrap_or_default();
        missing.retain(|it| !known.features().contains(it));
        workspace.manifests[user].add_features(&known, &missing);
        return Ok(());
    }
    if provider.is_some_and(|it| need.kind != "dev-dependencies" && workspace.depends_on(it, user))
    {
        return refuse(format!(
            "`{own_name}` and `{}` would depend on each other, in a cycle",
            need.name
        ));
    }
    let (key, entry, package) = match (&model, provider) {
        (Some(model), _) if model.is_conditional() && need.provider.is_none() => {
            let message = format!(
                "the moved text needs `{}`, which is a dependency only on some platforms or with a feature",
                model.key
            );
            let hint =
                format!("first add it to the manifest of `{own_name}`, under the same condition");
            return Err(Error::new(ErrorKind::Conflict, message, hint).at([need.site.clone()]));
        }
        (Some(model), _) if need.provider.is_none() => {
            let defining = workspace.defining(origin, model).1;
            let package = defining.text("package").unwrap_or(&model.key).to_owned();
            (model.key.clone(), copied(workspace, origin, user, model), package)
        }
        (_, Some(provider)) => {
            let name = workspace.manifests[provider].name().unwrap_or_default().to_owned();
            (name.clone(), on_a_member(workspace, user, provider, &name), name)
        }
        _ => return Ok(()),
    };
    workspace.manifests[user].add_dependency(need.kind, &key, entry);
    workspace.lock_dependency(user, &package, origin);
    Ok(())
}

/// The path from one manifest's folder to `folder`, as manifests write it.
fn path_from(workspace: &Workspace, user: usize, folder: &std::path::Path) -> Value {
    let path = pathdiff::diff_paths(folder, workspace.manifests[user].folder());
    let path = path.unwrap_or_else(|| folder.to_owned()).to_string_lossy().into_owned();
    if path.is_empty() { ".".into() } else { path.into() }
}

/// `origin`'s entry, for the manifest of `user`.
fn copied(workspace: &Workspace, origin: usize, user: usize, model: &Dependency) -> Value {
    let is_dotted = model.entry.as_table_like().is_some_and(|it| it.is_dotted());
    let mut entry = model.entry.clone().into_value().unwrap_or_else(|_| "*".into());
    entry.decor_mut().clear();
    if let Some(table) = entry.as_inline_table_mut() {
        if let Some(folder) = workspace.manifests[origin].path_of(model) {
            table.insert("path", path_from(workspace, user, &folder));
        }
        table.fmt();
        table.set_dotted(is_dotted);
    }
    entry
}

/// An entry for a package of the workspace, in the manner of the manifest's others.
fn on_a_member(workspace: &Workspace, user: usize, provider: usize, name: &str) -> Value {
    let (others, mut table) = (workspace.manifests[user].dependencies(), InlineTable::new());
    if workspace.inheritable(user, name).is_some() {
        let is_dotted = |it: &Dependency| it.entry.as_table_like().is_some_and(|it| it.is_dotted());
        table.insert("workspace", true.into());
        table.set_dotted(others.iter().any(is_dotted));
        return table.into();
    }
    // Without a version, a package that is published could not be any more.
    let is_versioned =
        others.iter().any(|it| it.field("path").is_some() && it.field("version").is_some());
    let version = workspace.manifests[provider].get(&["package", "version"]).and_then(Item::as_str);
    if let Some(version) = version.filter(|_| is_versioned) {
        table.insert("version", version.into());
    }
    table.insert("path", path_from(workspace, user, workspace.manifests[provider].folder()));
    table.into()
}
