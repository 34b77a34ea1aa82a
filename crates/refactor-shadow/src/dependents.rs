//! The packages that depend on others by path, whatever workspace each is in. Cargo knows only
//! the members of one.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use refactor_process::{Budget, work_tree};

use crate::mirror::Manifest;
use crate::paths::parent;

/// Manifests as they are on disk, by folder.
pub(crate) struct Packages(BTreeMap<PathBuf, Manifest>);

impl Packages {
    pub fn read<'a>(manifests: impl IntoIterator<Item = &'a PathBuf>) -> Self {
        let read = |path: &PathBuf| {
            Some((parent(path).to_owned(), Manifest::parse(&std::fs::read(path).ok()?)))
        };
        Self(manifests.into_iter().filter_map(read).collect())
    }

    /// The folders of those that depend on a chosen one, directly or not.
    pub fn dependents(&self, is_chosen: impl Fn(&Path) -> bool) -> BTreeSet<&Path> {
        let mut users = BTreeMap::<_, Vec<_>>::new();
        for (dir, manifest) in &self.0 {
            let shared = self.workspace_of(dir).into_iter().flat_map(|(top, workspace)| {
                manifest.inherited.iter().filter_map(|it| Some(top.join(workspace.shared.get(it)?)))
            });
            for used in manifest.paths.iter().map(|it| dir.join(it)).chain(shared) {
                users.entry(path_clean::clean(used)).or_default().push(dir.as_path());
            }
        }
        let mut due: Vec<_> = self.0.keys().map(PathBuf::as_path).collect();
        due.retain(|it| is_chosen(it));
        let mut found = BTreeSet::new();
        while let Some(dir) = due.pop() {
            due.extend(users.get(dir).into_iter().flatten().filter(|it| found.insert(**it)));
        }
        found
    }

    fn workspace_of(&self, dir: &Path) -> Option<(&PathBuf, &Manifest)> {
        dir.ancestors().filter_map(|it| self.0.get_key_value(it)).find(|it| it.1.is_workspace)
    }
}

/// The folders of the other workspaces in the root's git work tree that depend on a package in the
/// root. `None` if git cannot say.
pub fn outside_dependents(root: &Path, budget: &Budget) -> Option<Vec<PathBuf>> {
    let Some(top) = work_tree::top(root).filter(|it| *it != root) else { return Some(Vec::new()) };
    let listed = work_tree::files(top, &[":(glob)**/Cargo.toml"], budget)?;
    let packages = Packages::read(&Vec::from_iter(listed.iter().map(|it| top.join(it))));
    let dependents = packages.dependents(|it| it.starts_with(root));
    let outside = dependents.into_iter().filter(|it| !it.starts_with(root));
    let tops = outside.map(|dir| packages.workspace_of(dir).map_or(dir, |it| it.0).to_owned());
    Some(BTreeSet::from_iter(tops).into_iter().collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn dependents_are_found_through_others_and_through_the_workspace() {
        let manifests = [
            ("/w", "workspace.dependencies = { a.path = 'a', c.path = 'c' }"),
            ("/w/a", ""),
            ("/w/b", "dependencies.a.workspace = true"),
            ("/w/c", "package.edition.workspace = true"),
            ("/w/fuzz", "[workspace]\n[target.'cfg(unix)'.dev-dependencies]\nb.path = '../b'"),
            ("/w/tool", "[workspace]\n[dependencies]\nc.path = '../c'"),
        ];
        let parse = |(dir, text): (&str, &str)| (dir.into(), Manifest::parse(text.as_bytes()));
        let packages = Packages(manifests.map(parse).into());
        let found = packages.dependents(|it| it == "/w/a");
        assert_eq!(found, ["/w", "/w/b", "/w/fuzz"].map(Path::new).into());
    }
}
