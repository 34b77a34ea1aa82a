//! Rolls back a commit from wherever it stopped. It looks at each path's current content, so it can
//! be interrupted and run again.

use std::path::{Path, PathBuf};

use super::Tree;
use crate::error::Context;
use crate::steps::{Step, Steps};
use crate::store::Record;
use crate::{DiskError, sys};

#[derive(Default)]
pub(super) struct Rollback<'a> {
    pub restored: Vec<PathBuf>,
    /// The steps that were not rolled back, each with a reason that can follow its path in a
    /// sentence.
    pub left: Vec<(&'a Step, &'static str)>,
    pub errors: Vec<DiskError>,
    pub warnings: Vec<String>,
}

impl<'a> Rollback<'a> {
    /// Rolls back the first `begun` steps. It goes on after an error, to restore all that it can.
    pub fn run(tree: &Tree, record: &'a Record, begun: usize) -> Self {
        let (id, steps) = (&record.header.id, &record.steps);
        let mut rollback = Self::without_temporaries(tree, record);
        for folder in &steps.emptied {
            rollback.attempt(tree, &folder.path, |warnings| tree.make(folder, warnings));
        }
        for (index, step) in steps.files.iter().enumerate().take(begun).rev() {
            let temporary = step.temporary(id, index);
            if let Err(error) = rollback.restore(tree, step, &temporary) {
                rollback.errors.push(error);
                rollback.left.push((step, "was not restored"));
                rollback.discard(tree, &temporary);
            }
        }
        rollback.finish(tree, steps)
    }

    /// Removes only the staged files, and the folders that were made for them and are empty.
    pub fn tidy(tree: &Tree, record: &'a Record) -> Self {
        Self::without_temporaries(tree, record).finish(tree, &record.steps)
    }

    fn without_temporaries(tree: &Tree, record: &Record) -> Self {
        let mut rollback = Self::default();
        for (index, step) in record.steps.files.iter().enumerate() {
            rollback.discard(tree, &step.temporary(&record.header.id, index));
        }
        rollback
    }

    fn finish(mut self, tree: &Tree, steps: &Steps) -> Self {
        for folder in steps.made.iter().rev() {
            self.attempt(tree, &folder.path, |_| tree.remove_if_empty(folder));
        }
        self.errors.extend(tree.sync(steps).err());
        self.restored.sort();
        self
    }

    pub fn summary(&self) -> String {
        match self.restored.len() {
            1 => "1 file was restored".to_owned(),
            count => format!("{count} files were restored"),
        }
    }

    fn restore(&mut self, tree: &Tree, step: &'a Step, temporary: &Path) -> Result<(), DiskError> {
        let (old, new) = (step.old.as_ref(), step.new.as_ref());
        if tree.holds(&step.path, old)? {
            return Ok(());
        }
        let mut ours = tree.holds(&step.path, new)?;
        if ours && let Some(node) = old {
            let folder = step.path.parent().unwrap_or(&step.path);
            std::fs::create_dir_all(tree.at(folder)).context("create the folder", folder)?;
            tree.stage(node, temporary, &step.path, &mut self.warnings)?;
            // Staging waits for the disk, which is time enough for an editor to save.
            ours = tree.holds(&step.path, new)?;
        }
        if ours {
            tree.replace(&step.path, new, old, temporary)?;
            self.restored.push(step.path.clone());
        } else {
            self.left.push((step, "was changed by something else and is left as it is"));
            self.discard(tree, temporary);
        }
        Ok(())
    }

    fn discard(&mut self, tree: &Tree, temporary: &Path) {
        let remove = || sys::remove_file(&tree.at(temporary)).context("remove", temporary);
        self.attempt(tree, temporary, |_| remove());
    }

    /// Does `work` on `path`, unless a symlink now leads that path somewhere else.
    fn attempt(
        &mut self,
        tree: &Tree,
        path: &Path,
        work: impl FnOnce(&mut Vec<String>) -> Result<(), DiskError>,
    ) {
        let outcome = match tree.is_direct(path) {
            Ok(true) => work(&mut self.warnings),
            other => other.map(drop),
        };
        self.errors.extend(outcome.err());
    }
}
