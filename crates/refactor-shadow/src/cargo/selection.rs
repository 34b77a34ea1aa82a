//! Which members a change can affect.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use cargo_metadata::DependencyKind;

use super::workspace::{Member, Workspace};
use crate::mirror::{Mirror, mentions};
use crate::paths::{is_manifest, is_rust, is_setting, parent};

/// Members, by their index in the workspace.
pub type Members = BTreeSet<usize>;

pub struct Selection {
    /// Those that may compile a changed file.
    pub owners: Members,
    /// The owners and all that depend on them.
    pub affected: Members,
    /// The changed files, also under the names that links give them, and the files that name them.
    pub files: BTreeSet<PathBuf>,
}

impl Selection {
    pub fn new(workspace: &Workspace, mirror: &Mirror, changed: &[PathBuf]) -> Self {
        let files = with_includers(mirror, changed);
        let members = || workspace.members.iter().enumerate();
        let mut owners = Members::new();
        let mut everything =
            changed.is_empty() || changed.iter().any(|file| configures_the_build(file, workspace));
        for file in &files {
            let package = mirror.manifest_of(file).map(|manifest| parent(manifest));
            match package.and_then(|dir| workspace.member_at(dir)) {
                Some(owner) => drop(owners.insert(owner)),
                // Anything may use a file of no package, or a dependency that is not a member.
                None => {
                    everything |= package.is_none_or(|dir| {
                        dir == parent(&workspace.manifest) || mirror.dependency_dirs.contains(dir)
                    });
                }
            }
            let is_near = |member: &Member| {
                let mut targets =
                    member.targets.iter().filter(|(_, target)| !target.is_custom_build());
                targets.any(|(first, _)| file.starts_with(parent(first)))
            };
            owners.extend(members().filter(|(_, member)| is_near(member)).map(|(index, _)| index));
        }
        let mut affected =
            if everything { members().map(|(index, _)| index).collect() } else { owners.clone() };
        grow(&mut affected, workspace, |known, other| other.uses.contains(&known.dir));
        Self { owners, affected, files }
    }
}

fn configures_the_build(file: &Path, workspace: &Workspace) -> bool {
    let is_ours = || {
        parent(&workspace.manifest) == parent(file) || workspace.member_at(parent(file)).is_some()
    };
    is_setting(file) || ((is_manifest(file) || file.ends_with("Cargo.lock")) && is_ours())
}

fn with_includers(mirror: &Mirror, changed: &[PathBuf]) -> BTreeSet<PathBuf> {
    let mut reaches: Vec<(&Path, PathBuf)> =
        mirror.links.iter().map(|(link, to)| (link.as_path(), to.clone())).collect();
    for (file, mention) in &mirror.mentions {
        if mention == mentions::ANYWHERE {
            reaches.push((file, "/".into()));
            continue;
        }
        // A path is relative to the file or its package, or to a folder named after an inline module.
        let package = mirror.manifest_of(file).map(|manifest| parent(manifest).to_owned());
        let bases = [
            parent(file).to_owned(),
            file.with_extension(""),
            file.with_extension("").join("inline"),
        ];
        for base in bases.iter().chain(&package) {
            let named = path_clean::clean(base.join(mention.trim_start_matches('/')));
            // A module brings the modules beside it.
            reaches.push((file, if is_rust(&named) { parent(&named).to_owned() } else { named }));
        }
    }
    let mut files: BTreeSet<_> = changed.iter().cloned().collect();
    loop {
        let holds_a_file = |dir: &PathBuf| {
            files.range::<PathBuf, _>(dir..).next().is_some_and(|file| file.starts_with(dir))
        };
        let more: Vec<_> = reaches.extract_if(.., |(_, reached)| holds_a_file(reached)).collect();
        if more.is_empty() {
            return files;
        }
        files.extend(more.into_iter().map(|(file, _)| file.to_owned()));
    }
}

fn grow(set: &mut Members, workspace: &Workspace, joins: impl Fn(&Member, &Member) -> bool) {
    let mut pending: Vec<_> = set.iter().copied().collect();
    while let Some(known) = pending.pop() {
        for (index, other) in workspace.members.iter().enumerate() {
            if !set.contains(&index) && joins(&workspace.members[known], other) {
                set.insert(index);
                pending.push(index);
            }
        }
    }
}

/// `chosen`, and the members that may turn on features in what it builds. Cargo unifies features
/// over the packages that it is given, so without them it would rebuild dependencies in another
/// form than the user's build has, and might judge differently.
pub fn with_feature_enablers(chosen: &Members, workspace: &Workspace) -> Members {
    let mut built = chosen.clone();
    grow(&mut built, workspace, |known, other| known.uses.contains(&other.dir));
    let built_members = || built.iter().map(|&index| &workspace.members[index]);
    let made: BTreeSet<_> =
        chosen.iter().flat_map(|&index| requests(&workspace.members[index], workspace)).collect();
    let builds_foreign =
        built_members().flat_map(|member| requests(member, workspace)).any(|(on, _)| on.is_none());
    let gives = |member: &Member| {
        let matters = |on: Option<usize>| on.map_or(builds_foreign, |index| built.contains(&index));
        requests(member, workspace).any(|request| matters(request.0) && !made.contains(&request))
    };
    (0..workspace.members.len())
        .filter(|index| chosen.contains(index) || gives(&workspace.members[*index]))
        .collect()
}

/// What a member asks of each dependency that can have features, with the member it asks, if any.
fn requests<'a>(
    member: &'a Member,
    workspace: &'a Workspace,
) -> impl Iterator<Item = (Option<usize>, String)> + 'a {
    member.package.dependencies.iter().filter_map(move |used| {
        let on = used.path.as_ref().and_then(|_| workspace.member_named(&used.name));
        let alias = used.rename.as_ref().unwrap_or(&used.name);
        let names_it = |value: &&String| {
            value.split_once('/').is_some_and(|(name, _)| name.trim_end_matches('?') == alias)
        };
        let forwarded: Vec<_> =
            member.package.features.values().flatten().filter(names_it).collect();
        let asks_nothing = used.features.is_empty() && forwarded.is_empty();
        let how = (
            used.uses_default_features,
            used.optional,
            used.kind == DependencyKind::Build,
            &used.target,
        );
        let request =
            format!("{} {} {:?} {forwarded:?} {how:?}", used.name, used.req, used.features);
        (on.is_none() || !asks_nothing).then_some((on, request))
    })
}
