//! Every manifest and lock file under the root, as a view has them.

use std::path::Path;

use super::lock::Lock;
use super::manifest::{Dependency, Document, Manifest};
use crate::api::{Error, ErrorKind, Result};
use crate::languages::rust::RustSession;
use crate::workspace::{Draft, View, real_path};

pub(crate) struct Workspace<'a> {
    pub session: &'a RustSession<'a>,
    pub view: &'a View,
    /// Those of packages that are no members too, such as fuzz targets.
    pub manifests: Vec<Manifest>,
    pub(super) locks: Vec<Lock>,
}

impl<'a> Workspace<'a> {
    pub fn read(session: &'a RustSession<'a>, view: &'a View) -> Result<Self> {
        let (files, mut manifests, mut locks) = (session.files(), Vec::new(), Vec::new());
        let is_wanted =
            |it: &Path| it.ends_with("Cargo.toml") && !files.is_ignored(it) && files.is_inside(it);
        for path in files.paths(view, is_wanted)? {
            // One that does not parse is a template or a test's input: cargo has read the others.
            manifests.extend(Document::parse(files.require(view, &path)?).map(Manifest));
            let lock = files.get(view, &path.with_extension("lock"))?;
            locks.extend(lock.and_then(Document::parse).map(Lock));
        }
        Ok(Self { session, view, manifests, locks })
    }

    pub fn save(&self, draft: &mut Draft) {
        let all = self.manifests.iter().map(|it| &it.0).chain(self.locks.iter().map(|it| &it.0));
        all.for_each(|it| draft.edit_all(&it.source, it.edits()));
    }

    pub fn in_folder(&self, folder: &Path) -> Option<usize> {
        let folder = real_path(folder);
        self.manifests.iter().position(|it| it.folder() == folder)
    }

    /// The manifest of the package with this name. A member of the workspace wins.
    pub(super) fn named(&self, name: &str) -> Result<usize> {
        let modules = self.session.modules(self.view)?;
        let is_a_member = |it: &Manifest| {
            modules.project.packages.iter().any(|own| real_path(&own.folder) == it.folder())
        };
        let all = || self.manifests.iter().enumerate();
        let is_it = |it: &Manifest| {
            it.name().is_some_and(|it| it.replace('_', "-") == name.replace('_', "-"))
        };
        let found = all().filter(|it| is_it(it.1)).min_by_key(|it| !is_a_member(it.1));
        found.map(|it| it.0).ok_or_else(|| {
            let names: Vec<_> = all().filter_map(|it| it.1.name()).take(20).collect();
            let hint = format!("name one of the workspace's: {}", names.join(", "));
            Error::new(ErrorKind::NotFound, format!("there is no package `{name}`"), hint)
        })
    }

    /// The entry of `[workspace.dependencies]` that the package in this manifest can inherit.
    pub fn inheritable(&self, user: usize, key: &str) -> Option<(usize, Dependency)> {
        let mut around =
            self.manifests[user].folder().ancestors().filter_map(|it| self.in_folder(it));
        let root = around.find(|it| self.manifests[*it].get(&["workspace"]).is_some())?;
        let is_it = |it: &Dependency| it.section[0] == "workspace" && it.key == key;
        Some((root, self.manifests[root].dependencies().into_iter().find(is_it)?))
    }

    /// The entry that says where a dependency comes from, with its manifest.
    pub fn defining(&self, user: usize, dependency: &Dependency) -> (usize, Dependency) {
        let inherited = dependency.is("workspace").then(|| self.inheritable(user, &dependency.key));
        inherited.flatten().unwrap_or_else(|| (user, dependency.clone()))
    }

    /// The manifest that a dependency leads to, by its path or by a `[patch]`.
    pub fn target(&self, user: usize, dependency: &Dependency) -> Option<usize> {
        let (holder, entry) = self.defining(user, dependency);
        let name = |it: &Dependency| it.text("package").unwrap_or(&it.key).to_owned();
        let patched = || {
            let around =
                self.manifests[user].folder().ancestors().filter_map(|it| self.in_folder(it));
            around.map(|it| &self.manifests[it]).find_map(|root| {
                let is_it = |it: &Dependency| it.section[0] == "patch" && name(it) == name(&entry);
                root.path_of(&root.dependencies().into_iter().find(is_it)?)
            })
        };
        self.in_folder(&self.manifests[holder].path_of(&entry).or_else(patched)?)
    }

    /// Each entry that leads to the package, with its manifest.
    pub(super) fn dependents(&self, package: usize) -> Vec<(usize, Dependency)> {
        let all = self.manifests.iter().enumerate();
        let entries =
            all.flat_map(|(user, it)| it.dependencies().into_iter().map(move |it| (user, it)));
        entries.filter(|(user, it)| self.target(*user, it) == Some(package)).collect()
    }

    /// Whether `user` cannot be built without `package`.
    pub fn depends_on(&self, user: usize, package: usize) -> bool {
        let (mut reached, mut done) = (vec![user], 0);
        while let Some(&next) = reached.get(done) {
            done += 1;
            for dependency in self.manifests[next].dependencies() {
                let is_needed = dependency.kind().is_some_and(|it| it != "dev-dependencies");
                let target = self.target(next, &dependency).filter(|_| is_needed);
                reached.extend(target.filter(|it| !reached.contains(it)));
            }
        }
        reached.contains(&package)
    }

    /// Records in the lock files that `user` now depends on `name`, in the version that `like` has.
    pub fn lock_dependency(&mut self, user: usize, name: &str, like: usize) {
        let [user, like] = [user, like].map(|it| self.manifests[it].name().unwrap_or_default());
        self.locks.iter_mut().for_each(|it| it.add_dependency(user, name, like));
    }
}
