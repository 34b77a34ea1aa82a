//! Settles a commit that was killed. It takes back only what that commit can be shown to have
//! written, and only if nobody has worked on those files since.

use refactor_text::Digest;

use super::Tree;
use super::rollback::Rollback;
use super::survey::{Survey, Verdict};
use crate::error::Context;
use crate::steps::Node;
use crate::store::{Pending, Record};
use crate::{DiskError, DiskErrorKind, HalfDone, Lock, Recovered, Settled, Store};

impl Store {
    /// Whether a commit is under way or was interrupted. Under the lock, it is the latter.
    pub fn needs_recovery(&self) -> bool {
        self.with_journal().is_some()
    }

    /// `None` means that there is nothing to tell: no commit in this folder was interrupted, or it
    /// was a one-file change that had already happened and now has its place in the history.
    pub fn recover(&self, _lock: &Lock) -> Result<Option<Recovered>, DiskError> {
        let mut recovered = None;
        // A folder may have left a journal under an earlier name, and found another's under this one.
        while let Some(store) = self.with_journal().filter(|_| recovered.is_none()) {
            recovered = store.settle()?;
        }
        self.unlink_from(&self.root_identity());
        Ok(recovered)
    }

    fn settle(&self) -> Result<Option<Recovered>, DiskError> {
        let history = self.history();
        let (record, size) = match history.pending().map_err(unrecovered)? {
            Pending::Nothing => return Ok(None),
            Pending::Damaged => return Err(self.set_damaged_journal_aside()),
            Pending::Complete { record, size } => (record, size),
        };
        let tree = Tree::open(self.root()).map_err(unrecovered)?;
        if self.publish_if_done(&tree, &record, size).map_err(unrecovered)? {
            return Ok(None);
        }
        let evidence = history.evidence(&record.header.id).map_err(unrecovered)?;
        let survey = Survey::of(&tree, &record, evidence.as_ref()).map_err(unrecovered)?;
        // One rename cannot be half done.
        let verdict = record.steps.single().map_or(survey.verdict(), |_| Verdict::Absent);
        if let Some(evidence) = evidence.filter(|it| it.root != self.root_identity())
            && verdict == Verdict::Absent
            && !survey.has_staged_files
        {
            let moved = self.set_journal_aside_for(&evidence.root);
            return moved.context("move", &history.journal()).map(|()| None).map_err(unrecovered);
        }
        let (rollback, settled) = match verdict {
            Verdict::RollBack => {
                let rollback = Rollback::run(&tree, &record, record.steps.files.len());
                let restored = rollback.restored.clone();
                (rollback, Settled::TakenBack(restored))
            }
            // An earlier rollback may have restored the files, but not the folders' attributes.
            Verdict::Absent if survey.is_undisturbed() => {
                (Rollback::run(&tree, &record, 0), Settled::Absent)
            }
            Verdict::Absent => (Rollback::tidy(&tree, &record), Settled::Absent),
            Verdict::Complete => (Rollback::tidy(&tree, &record), Settled::Complete),
            Verdict::HalfDone => {
                let half_done = self.keep_both_sides(&record, survey).map_err(unrecovered)?;
                (Rollback::tidy(&tree, &record), Settled::HalfDone(half_done))
            }
        };
        let summary = record.header.summary.clone();
        let headline = format!("an interrupted change ({summary}) could not be undone in full");
        self.finish_rollback(&record, &rollback, &headline)?;
        Ok(Some(Recovered { summary, settled }))
    }

    /// Saves what the user needs to go either way, since the journal is about to be dropped.
    fn keep_both_sides(&self, record: &Record, survey: Survey) -> Result<HalfDone, DiskError> {
        let (old, new) = (&record.header.id, &format!("{}-new", record.header.id));
        for step in &record.steps.files {
            for (name, node) in [(old, &step.old), (new, &step.new)] {
                if let Some(Node::File { bytes, .. }) = node {
                    self.save_unrestored(name, &step.path, bytes)?;
                }
            }
        }
        let paths = record.steps.files.iter().map(|step| step.path.clone());
        Ok(HalfDone {
            files: paths.zip(survey.found).collect(),
            has_new_head: survey.has_new_head,
            old: self.kept(old),
            new: self.kept(new),
        })
    }

    /// A commit of one rename is not synced, so after a power cut its journal can reappear even
    /// though the caller was told of success. That change must not be rolled back.
    fn publish_if_done(&self, tree: &Tree, record: &Record, size: u64) -> Result<bool, DiskError> {
        let Some(step) = record.steps.single() else { return Ok(false) };
        if !tree.holds(&step.path, step.new.as_ref())? {
            return Ok(false);
        }
        let temporary = step.temporary(&record.header.id, 0);
        crate::sys::remove_file(&tree.at(&temporary)).context("remove", &temporary)?;
        let history = self.history();
        let totals = history.totals()?;
        history.publish(&totals)?;
        history.finish_publish(totals, size, record)?;
        Ok(true)
    }

    fn set_damaged_journal_aside(&self) -> DiskError {
        let history = self.history();
        let journal = history.journal();
        let kept = std::fs::read(&journal).context("read", &journal).and_then(|bytes| {
            let kept =
                self.save_unrestored(&Digest::of(&bytes).short(), "journal".as_ref(), &bytes)?;
            history.remove_journal().map(|()| kept)
        });
        let full_path = kept.unwrap_or(journal);
        let message = format!(
            "a change was interrupted and its journal is damaged, so its outcome is unknown: \
             check the files last edited; what remains of the journal is in {}",
            full_path.display()
        );
        DiskError::new(DiskErrorKind::Recovery, message, Vec::new())
    }
}

fn unrecovered(cause: DiskError) -> DiskError {
    let message = format!("an interrupted change could not be recovered: {cause}");
    DiskError::new(DiskErrorKind::Recovery, message, cause.paths())
}
