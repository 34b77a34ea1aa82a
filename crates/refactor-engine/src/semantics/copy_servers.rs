//! Servers for views that hold a new file. ty and tsserver look for a module on disk, whatever text
//! they have been sent, and the user's tree must stay untouched. So a second server is started in a
//! copy of the tree, in which such files can be made. It takes all later questions of the session.

use std::cell::RefMut;
use std::collections::BTreeSet;
use std::fs::{self, File};
use std::path::{Path, PathBuf};

use refactor_shadow::{Job, ShadowTree};

use super::language::Language;
use super::packages::link_packages;
use super::running::Running;
use super::session::Session;
use crate::api::{Error, Result};
use crate::workspace::View;

pub(super) struct CopyServers {
    /// Before the tree, so that they end before it is let go.
    running: Vec<Running>,
    tree: ShadowTree,
}

/// Empty files in the copy. They last for one question, since the next view may lack them.
#[derive(Default)]
pub(super) struct EmptyFiles(Vec<PathBuf>);

impl Drop for EmptyFiles {
    fn drop(&mut self) {
        self.0.iter().for_each(|it| _ = fs::remove_file(it));
    }
}

impl Session<'_> {
    pub(super) fn copy_server(&self, language: &dyn Language) -> Option<RefMut<'_, Running>> {
        let is_own = |it: &&mut Running| it.profile.name == language.profile().name;
        RefMut::filter_map(self.copy_servers.borrow_mut(), |all| {
            all.as_mut()?.running.iter_mut().find(is_own)
        })
        .ok()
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
        if self.copy_server(language).is_none() {
            self.add_copy_server(language)?;
        }
        let mut all = self.copy_servers.borrow_mut();
        let Some(CopyServers { running, tree }) = &mut *all else { return Ok(made) };
        for file in new.iter().map(|it| tree.path_of(it)) {
            let missing = Vec::from_iter(file.ancestors().skip(1).take_while(|it| !it.exists()));
            // A link among the installed packages leads back to the real tree.
            let existing = file.ancestors().nth(missing.len() + 1);
            if existing.is_none_or(|it| it.canonicalize().ok().as_deref() != Some(it)) {
                continue;
            }
            for folder in missing.into_iter().rev() {
                fs::create_dir(folder).map_err(|cause| Error::io("create", folder, &cause))?;
                let real = tree.real(folder).unwrap_or_default();
                running.iter_mut().for_each(|it| it.add_folder(real.clone()));
            }
            // Where it cannot be made, the server reports the module as missing.
            made.0.extend(File::create_new(&file).is_ok().then_some(file));
        }
        Ok(made)
    }

    fn add_copy_server(&self, language: &dyn Language) -> Result<()> {
        let (task, root, mut original) = (self.task, &self.files().root, self.running(language)?);
        let mut environment = original.environment().clone();
        let mut all = match self.copy_servers.take() {
            Some(all) => all,
            None => {
                let job = Job::unchanged(&environment);
                let tree = task.state.servers_shadow().copy(&job, task.budget)?;
                CopyServers { running: Vec::new(), tree }
            }
        };
        let projects = original.project_files.keys().filter_map(|it| it.parent());
        for project in BTreeSet::from_iter(projects.chain([root.as_path()])) {
            link_packages(&mut all.tree, &original.profile, (root, project), &mut environment)?;
        }
        let top = all.tree.path_of(Path::new("/"));
        all.running.push(original.in_copy(self.files(), (&top, environment), task.budget)?);
        self.copy_servers.replace(Some(all));
        Ok(())
    }
}
