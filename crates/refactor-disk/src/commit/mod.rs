//! The commit: write the journal, stage, replace, publish. Also rollback and crash recovery.
//!
//! The journal is synced before any file is staged, and staged files before any is replaced. Folders
//! are synced last, then the journal is published. A change of one path skips the journal's two syncs.

mod apply;
mod folders;
mod prepare;
mod rollback;
mod tree;

use std::time::{SystemTime, UNIX_EPOCH};

use refactor_process::Budget;
use refactor_text::Digest;

use self::rollback::Rollback;
use self::tree::Tree;
use crate::error::Context;
use crate::steps::{Node, Steps};
use crate::store::{Header, Pending, Record};
use crate::{Committed, DiskError, DiskErrorKind, FileChange, Lock, Recovered, Store, Transaction};

impl Store {
    /// Writes all of `transaction` or none of it, and appends it to the history.
    ///
    /// The deadline counts only until the journal is written. Cancellation counts until the last
    /// file is replaced.
    pub fn commit(
        &self,
        _lock: &Lock,
        transaction: &Transaction,
        budget: &Budget,
    ) -> Result<Committed, DiskError> {
        budget.check()?;
        if self.needs_recovery() {
            let message = "an earlier change was interrupted, and must be recovered first";
            return Err(DiskError::new(DiskErrorKind::Recovery, message.to_owned(), Vec::new()));
        }
        let tree = Tree::open(self.root())?;
        let history = self.history();
        let undone = transaction.undoes.as_deref().map(|id| history.find(id)).transpose()?;
        let prepared = prepare::prepare(&tree, &transaction.files, undone.flatten().as_ref())?;
        self.ensure_dir()?;
        let totals = history.totals()?;
        let record = record_of(transaction, prepared.changes, prepared.steps, totals.next);
        budget.check()?;

        let size = history.begin(&record)?;
        let mut progress = apply::Progress::default();
        let written = apply::apply(&tree, &record, budget, &mut progress)
            .and_then(|()| history.publish(&totals));
        if let Err(cause) = written {
            let rollback = Rollback::run(&tree, &record, progress.begun);
            let mut notes = Vec::new();
            for (path, warning) in prepared.broken_links {
                notes.extend(rollback.restored.contains(&path).then_some(warning));
            }
            return Err(self.failure(cause, &record, rollback, notes));
        }

        let mut warnings: Vec<_> = prepared.broken_links.into_values().collect();
        warnings.extend(progress.warnings);
        if let Err(error) = history.finish_publish(totals, size, &record) {
            warnings.push(format!("the change was written, but the history is untidy: {error}"));
        }
        Ok(Committed { id: record.header.id, warnings })
    }

    /// Whether a commit is under way or was interrupted. Under the lock, it is the latter.
    pub fn needs_recovery(&self) -> bool {
        self.history().journal().exists()
    }

    /// Rolls back an interrupted commit. `None` means that there was none, or that it was a
    /// one-file change that had already happened and now has its place in the history.
    pub fn recover(&self, _lock: &Lock) -> Result<Option<Recovered>, DiskError> {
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
        let rollback = Rollback::run(&tree, &record, record.steps.files.len());
        let summary = record.header.summary.clone();
        let headline = format!("an interrupted change ({summary}) could not be undone in full");
        self.finish_rollback(&record, &rollback, &headline)?;
        Ok(Some(Recovered { summary, restored: rollback.restored }))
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

    /// The error for a commit that `cause` stopped.
    fn failure(
        &self,
        cause: DiskError,
        record: &Record,
        rollback: Rollback,
        notes: Vec<String>,
    ) -> DiskError {
        let headline = format!("the edit failed partway ({cause}) and could not be undone in full");
        if let Err(error) = self.finish_rollback(record, &rollback, &headline) {
            return error;
        }
        if rollback.restored.is_empty() {
            return cause;
        }
        let mut clauses = vec![cause.to_string(), rollback.summary()];
        clauses.extend(notes.into_iter().chain(rollback.warnings));
        let message = format!("the edit failed partway and was undone: {}", clauses.join("; "));
        DiskError::new(cause.kind(), message, cause.paths())
    }

    /// Removes the journal after a full rollback, or else reports what was not restored. The
    /// journal stays if another attempt could restore more.
    fn finish_rollback(
        &self,
        record: &Record,
        done: &Rollback,
        headline: &str,
    ) -> Result<(), DiskError> {
        let history = self.history();
        let mut clauses = vec![done.summary()];
        let mut retry = !done.errors.is_empty();
        clauses.extend(done.errors.iter().map(DiskError::to_string));
        for (step, why) in &done.left {
            let old = match &step.old {
                None => "it did not exist before".to_owned(),
                Some(Node::Link(target)) => format!("it was a link to {}", target.display()),
                Some(Node::File { bytes, .. }) => {
                    let kept = self.save_unrestored(&record.header.id, &step.path, bytes);
                    retry |= kept.is_err();
                    let full_path = kept.unwrap_or_else(|_| history.journal());
                    format!("its old bytes are in {}", full_path.display())
                }
            };
            clauses.push(format!("{} {why}, and {old}", step.path.display()));
        }
        if !retry && let Err(error) = history.remove_journal() {
            clauses.push(error.to_string());
            retry = true;
        }
        if retry {
            clauses.push("the next command will try again".to_owned());
        } else if done.left.is_empty() {
            return Ok(());
        }
        let paths = done.left.iter().map(|(step, _)| step.path.clone()).collect();
        let message = format!("{headline}: {}", clauses.join("; "));
        Err(DiskError::new(DiskErrorKind::Recovery, message, paths))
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

fn record_of(
    transaction: &Transaction,
    changes: Vec<FileChange>,
    steps: Steps,
    sequence: u64,
) -> Record {
    let now = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default();
    let salt = Digest::of(format!("{now:?} {}", std::process::id())).short();
    let named = changes.iter().filter_map(|file| file.after.as_ref().or(file.before.as_ref()));
    let header = Header {
        // The sequence makes ids unique within a history, and the salt across histories.
        id: format!("{}{:03x}", &salt[..5], sequence % 0x1000),
        summary: transaction.summary.clone(),
        author: transaction.author.clone(),
        time: now.as_secs(),
        files: named.map(|state| state.path.clone()).collect(),
        undoes: transaction.undoes.clone(),
    };
    Record { header, changes, steps }
}
