//! What a killed commit has left in the tree, and whether anyone has worked on it since.

use super::Tree;
use crate::store::{Evidence, Record};
use crate::{DiskError, Found};

pub(super) struct Survey {
    /// For each step.
    pub found: Vec<Found>,
    /// Whether each path has its old content, or the very file that the commit put there.
    is_as_left: bool,
    /// Whether the commit is known to have stopped before it changed any path.
    never_began: bool,
    pub has_new_head: bool,
    pub has_staged_files: bool,
}

#[derive(PartialEq, Eq)]
pub(super) enum Verdict {
    /// No path has any of the change.
    Absent,
    RollBack,
    /// Someone has finished it, or has committed it whole.
    Complete,
    HalfDone,
}

impl Survey {
    pub fn of(
        tree: &Tree,
        record: &Record,
        evidence: Option<&Evidence>,
    ) -> Result<Self, DiskError> {
        let (id, steps) = (&record.header.id, &record.steps.files);
        let mut stamps = evidence.iter().flat_map(|it| it.staged.iter().flatten());
        let mut removals = evidence.map_or(0, |it| it.removals);
        let (mut found, mut is_as_left) = (Vec::new(), true);
        let (mut some_staged, mut all_staged) = (false, true);
        let mut has_written = false;
        for (index, step) in steps.iter().enumerate() {
            let temporary = step.temporary(id, index);
            let is_staged = step.new.is_some() && tree.holds(&temporary, step.new.as_ref())?;
            some_staged |= is_staged;
            all_staged &= is_staged || step.new.is_none();
            let may_be_ours = match (evidence, &step.new) {
                // Steps run in order, so none from the first staged file on was carried out.
                (None, _) => !some_staged,
                (Some(_), None) => {
                    let left = removals.saturating_sub(1);
                    std::mem::replace(&mut removals, left) > 0
                }
                (Some(_), Some(_)) => {
                    let now = tree.stamp(&step.path)?;
                    stamps.next().is_some_and(|staged| Some(*staged) == now)
                }
            };
            found.push(if tree.holds(&step.path, step.old.as_ref())? {
                Found::Old
            } else if tree.holds(&step.path, step.new.as_ref())? {
                is_as_left &= may_be_ours;
                has_written |= may_be_ours;
                Found::New
            } else {
                is_as_left = false;
                Found::Other
            });
        }
        let never_began = !has_written
            && evidence.is_some_and(|it| it.staged.is_none() || all_staged && it.removals == 0);
        let has_new_head = evidence.is_some_and(|it| it.head != tree.head());
        Ok(Self { found, is_as_left, never_began, has_new_head, has_staged_files: some_staged })
    }

    /// Whether the commit began, and all that has happened since is its own rollback.
    pub fn is_undisturbed(&self) -> bool {
        !self.never_began && self.is_as_left && !self.has_new_head
    }

    pub fn verdict(&self) -> Verdict {
        let all_are = |wanted| self.found.iter().all(|it| *it == wanted);
        if self.never_began || all_are(Found::Old) {
            Verdict::Absent
        } else if self.is_undisturbed() {
            Verdict::RollBack
        } else if all_are(Found::New) {
            Verdict::Complete
        } else {
            Verdict::HalfDone
        }
    }
}
