//! Writes a commit's files, once its journal is on disk.

use refactor_process::{Budget, Stopped};

use super::tree::{Staging, Tree};
use crate::store::{EvidenceLog, Record};
use crate::{DiskError, DiskErrorKind};

/// Each staged file keeps a descriptor open until it is synced.
const STAGED_AT_ONCE: usize = 32;

#[derive(Default)]
pub(super) struct Progress {
    /// How many steps may have changed their path. A rollback leaves the later ones alone.
    pub begun: usize,
    pub warnings: Vec<String>,
}

pub(super) fn apply(
    tree: &Tree,
    record: &Record,
    evidence: Option<&EvidenceLog>,
    budget: &Budget,
    progress: &mut Progress,
) -> Result<(), DiskError> {
    let (id, steps) = (&record.header.id, &record.steps);
    let check_cancelled = || if budget.is_cancelled() { Err(Stopped::Cancelled) } else { Ok(()) };

    // Everything that needs space happens before the first file is replaced.
    for folder in &steps.made {
        tree.make(folder, &mut progress.warnings)?;
    }
    for group in Vec::from_iter(steps.files.iter().enumerate()).chunks(STAGED_AT_ONCE) {
        let mut begun = Vec::new();
        for (index, step) in group {
            check_cancelled()?;
            if let Some(node) = &step.new {
                let temporary = step.temporary(id, *index);
                begun.push(tree.begin_staging(
                    node,
                    &temporary,
                    &step.path,
                    &mut progress.warnings,
                )?);
            }
        }
        if begun.len() > 1 {
            begun.iter().for_each(Staging::start_flushing);
        }
        begun.into_iter().try_for_each(Staging::finish)?;
    }
    if let Some(evidence) = evidence {
        let mut stamps = Vec::new();
        for (index, step) in steps.files.iter().enumerate().filter(|(_, it)| it.new.is_some()) {
            let gone = || DiskError::io("write", &step.path, "its staged file was removed");
            stamps.push(tree.stamp(&step.temporary(id, index))?.ok_or_else(gone)?);
        }
        evidence.note_staged(&stamps)?;
    }

    for (index, step) in steps.files.iter().enumerate() {
        check_cancelled()?;
        let (old, new) = (step.old.as_ref(), step.new.as_ref());
        if let Some(evidence) = evidence.filter(|_| new.is_none()) {
            evidence.note_removal()?;
        }
        // Editors ignore the lock, so check again just before replacing. POSIX has no rename that
        // compares contents, so a save between here and the rename is lost.
        if !tree.holds(&step.path, old)? {
            return Err(match old {
                Some(_) => DiskError::stale(vec![step.path.clone()], "being read"),
                None => DiskError::exists(&step.path),
            });
        }
        let replaced = tree.replace(&step.path, old, new, &step.temporary(id, index));
        // On a network file system, a rename can fail and yet have happened.
        let refused = replaced.as_ref().is_err_and(|error| error.kind() == DiskErrorKind::Exists);
        progress.begun += usize::from(!refused);
        replaced?;
    }

    for folder in steps.emptied.iter().rev() {
        tree.remove_if_empty(folder)?;
    }
    tree.sync(steps)
}
