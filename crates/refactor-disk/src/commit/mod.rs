//! The commit: write the journal, stage, replace, publish. Also rollback and crash recovery.
//!
//! The journal is synced before any file is staged, and staged files and their evidence before any
//! is replaced. Folders are synced last, then the journal is published. A change of one path needs
//! no evidence, and skips the journal's two syncs.

mod apply;
mod folders;
mod prepare;
mod recovery;
mod rollback;
mod survey;
mod tree;

use std::time::{SystemTime, UNIX_EPOCH};

use refactor_process::{Budget, RequestId};

use self::rollback::Rollback;
use self::tree::Tree;
use crate::steps::{Node, Steps};
use crate::store::{Header, Record};
use crate::transaction::id_prefix;
use crate::{Committed, DiskError, DiskErrorKind, FileChange, Lock, Store, Transaction};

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
        let id = change_id(budget.request(), totals.next);
        let record = record_of(transaction, prepared.changes, prepared.steps, id);
        budget.check()?;

        let root = self.root_identity();
        let evidence = match record.steps.single() {
            Some(_) => None,
            None => Some(history.begin_evidence(&record.header.id, &root, tree.head())?),
        };
        if evidence.is_some() {
            self.link_from(&root);
        }
        let size = history.begin(&record)?;
        let mut progress = apply::Progress::default();
        let written = apply::apply(&tree, &record, evidence.as_ref(), budget, &mut progress)
            .and_then(|()| history.publish(&totals));
        if let Err(cause) = written {
            let rollback = Rollback::run(&tree, &record, progress.begun);
            let mut notes = Vec::new();
            for (path, warning) in prepared.broken_links {
                notes.extend(rollback.restored.contains(&path).then_some(warning));
            }
            let error = self.failure(cause, &record, rollback, notes);
            if !history.journal().exists() {
                self.unlink_from(&root);
            }
            return Err(error);
        }
        self.unlink_from(&root);

        let mut warnings: Vec<_> = prepared.broken_links.into_values().collect();
        warnings.extend(progress.warnings);
        if let Err(error) = history.finish_publish(totals, size, &record) {
            warnings.push(format!("the change was written, but the history is untidy: {error}"));
        }
        Ok(Committed { id: record.header.id, warnings })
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
}

/// The sequence makes ids unique within a history, and the request across histories.
fn change_id(request: RequestId, sequence: u64) -> String {
    format!("{}{:03x}", id_prefix(request), sequence % 0x1000)
}

fn record_of(
    transaction: &Transaction,
    changes: Vec<FileChange>,
    steps: Steps,
    id: String,
) -> Record {
    let now = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default();
    let named = changes.iter().filter_map(|file| file.after.as_ref().or(file.before.as_ref()));
    let header = Header {
        id,
        summary: transaction.summary.clone(),
        author: transaction.author.clone(),
        time: now.as_secs(),
        files: named.map(|state| state.path.clone()).collect(),
        undoes: transaction.undoes.clone(),
    };
    Record { header, changes, steps }
}
