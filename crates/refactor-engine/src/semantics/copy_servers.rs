//! Servers for views that hold a new file. ty and tsserver look for a module on disk, whatever text
//! they have been sent, and the user's tree must stay untouched. So a second server runs in a copy
//! of the tree, in which such files can be made. It takes all later questions of the session, and is
//! kept for the next one that needs it.

use std::cell::RefMut;
use std::collections::BTreeSet;
use std::fs::{self, File};
use std::path::{Path, PathBuf};

use refactor_shadow::KeptTree;

use super::language::Language;
use super::packages::link_packages;
use super::running::Running;
use super::servers::{CopyServer, modified};
use super::session::Session;
use crate::api::{Error, Result};
use crate::workspace::View;

/// Empty files in the copy. They last for one question, since the next view may lack them.
#[derive(Default)]
pub(super) struct EmptyFiles(Vec<PathBuf>);

impl Drop for EmptyFiles {
    fn drop(&mut self) {
        self.0.iter().for_each(|it| _ = fs::remove_file(it));
    }
}

impl Session<'_> {
    /// The server in the copy, once this session has turned to it.
    pub(super) fn copy_server(&self, language: &dyn Language) -> Option<RefMut<'_, Running>> {
        Some(RefMut::map(self.copy_in_use(language)?, |it| &mut it.running))
    }

    fn copy_in_use(&self, language: &dyn Language) -> Option<RefMut<'_, CopyServer>> {
        let name = &language.profile().name;
        self.in_copies.borrow().contains(name).then(|| self.cache.servers.copy(name))?
    }

    /// Makes sure that the language's server finds the view's new files.
    pub(super) fn make_new_files(
        &self,
        language: &dyn Language,
        view: &View,
    ) -> Result<EmptyFiles> {
        let is_new = |path: &&PathBuf| {
            language.finds_modules_on_disk()
                && language.owns(path)
                && !path.exists()
                && self.files().is_inside(path)
        };
        let proposed = view.overlay().iter().filter(|it| it.1.is_some()).map(|it| it.0);
        let (new, mut made) = (Vec::from_iter(proposed.filter(is_new)), EmptyFiles::default());
        if new.is_empty() {
            return Ok(made);
        }
        if self.copy_in_use(language).is_none() {
            self.turn_to_copy(language)?;
        }
        let Some(mut copy) = self.copy_in_use(language) else { return Ok(made) };
        let CopyServer { running, kept: KeptTree { tree, .. }, .. } = &mut *copy;
        for file in new.iter().map(|it| tree.path_of(it)) {
            let missing = Vec::from_iter(file.ancestors().skip(1).take_while(|it| !it.exists()));
            // A link among the installed packages leads back to the real tree.
            let existing = file.ancestors().nth(missing.len() + 1);
            if existing.is_none_or(|it| it.canonicalize().ok().as_deref() != Some(it)) {
                continue;
            }
            for folder in missing.into_iter().rev() {
                fs::create_dir(folder).map_err(|cause| Error::io("create", folder, &cause))?;
                running.add_folder(tree.real(folder).unwrap_or_default());
            }
            // Where it cannot be made, the server reports the module as missing.
            made.0.extend(File::create_new(&file).is_ok().then_some(file));
        }
        Ok(made)
    }

    fn turn_to_copy(&self, language: &dyn Language) -> Result<()> {
        let (name, budget) = (&language.profile().name, self.task.budget);
        let _step = budget.step("update the server's copy");
        // First, since a change of the setting ends both servers.
        drop(self.running(language)?);
        // A changed project may have other packages to link.
        let earlier = self.cache.servers.set_copy(name, None).filter(|it| {
            !it.running.is_outdated()
                && it.installed.iter().all(|(folder, at)| modified(folder) == *at)
        });
        let mut original = self.running(language)?;
        let copy = match earlier {
            Some(mut copy) => {
                copy.kept.update(original.environment(), budget)?;
                copy.running.open(&original.given_files(self.files(), budget)?);
                copy
            }
            None => self.start_in_copy(&mut original)?,
        };
        drop(original);
        self.cache.servers.set_copy(name, Some(copy));
        self.in_copies.borrow_mut().push(name.clone());
        Ok(())
    }

    fn start_in_copy(&self, original: &mut Running) -> Result<CopyServer> {
        let (root, budget) = (&self.files().root, self.task.budget);
        let (mut kept, mut environment) =
            (self.task.state.claim_copy()?, original.environment().clone());
        kept.update(&environment, budget)?;
        let projects = original.project_files.keys().filter_map(|it| it.parent());
        let mut installed = Vec::new();
        for project in BTreeSet::from_iter(projects.chain([root.as_path()])) {
            let names = original.profile.checker.iter().flat_map(|it| &it.installed);
            installed
                .extend(names.map(|it| project.join(it)).map(|it| (it.clone(), modified(&it))));
            link_packages(&mut kept.tree, &original.profile, (root, project), &mut environment)?;
        }
        let top = kept.tree.path_of(Path::new("/"));
        Ok(CopyServer {
            running: original.in_copy(self.files(), (&top, environment), budget)?,
            kept,
            installed,
        })
    }
}
