//! A copy of the tree that outlasts a request, for a server that runs in it.

use std::path::Path;

use refactor_process::{Budget, Environment};

use crate::folder::Folder;
use crate::mirror::FolderCache;
use crate::{Job, ShadowError, ShadowTree};

pub struct KeptTree {
    pub tree: ShadowTree,
    cache: FolderCache,
}

impl KeptTree {
    /// `None` if `dir` is taken, which it may stay for hours. Nothing is copied yet.
    pub fn claim(dir: &Path, root: &Path) -> Result<Option<Self>, ShadowError> {
        let root = root.canonicalize().map_err(|error| ShadowError::copy(root, error))?;
        let kept =
            |folder| Self { tree: ShadowTree::new(folder, &root), cache: FolderCache::default() };
        Ok(Folder::claim(dir, &root)?.map(kept))
    }

    /// Makes the copy equal to the real tree. The packages that were linked into it stay.
    pub fn update(
        &mut self,
        environment: &Environment,
        budget: &Budget,
    ) -> Result<(), ShadowError> {
        self.tree.update(&mut self.cache, &Job::unchanged(environment), budget)
    }
}

#[cfg(test)]
mod tests {
    use std::fs;
    use std::time::Duration;

    use super::*;

    #[test]
    fn an_update_follows_the_sources_and_spares_the_linked_packages() {
        let scratch = tempfile::tempdir().unwrap();
        let top = scratch.path().canonicalize().unwrap();
        let (dir, root) = (top.join("copy"), top.join("project"));
        let installed = [root.join("node_modules"), root.join("plain"), top.join("outside/venv")];
        installed.iter().for_each(|it| fs::create_dir_all(it.join("package")).unwrap());
        let (environment, budget) = (Environment::current(), Budget::new(Duration::MAX));
        let mut kept = KeptTree::claim(&dir, &root).unwrap().unwrap();
        kept.update(&environment, &budget).unwrap();
        installed.iter().for_each(|it| kept.tree.link_packages(it).unwrap());

        fs::write(root.join("new.ts"), "").unwrap();
        kept.update(&environment, &budget).unwrap();
        assert!(kept.tree.path_of(&root.join("new.ts")).is_file());
        let is_linked =
            |it: &std::path::PathBuf| kept.tree.path_of(&it.join("package")).is_symlink();
        assert_eq!(installed.each_ref().map(is_linked), [true; 3]);
        assert!(KeptTree::claim(&dir, &root).unwrap().is_none());
    }
}
