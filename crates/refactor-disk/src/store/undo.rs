//! Lists the history, and builds the transaction that undoes a change.

use std::collections::HashSet;
use std::path::PathBuf;

use super::{Header, Store};
use crate::error::Context;
use crate::{DiskError, DiskErrorKind, FileChange, LogEntry, Transaction, sys};

impl Store {
    /// The past changes, newest first.
    pub fn log(&self) -> Result<Vec<LogEntry>, DiskError> {
        let history = self.history();
        let (mut log, mut taken_back) = (Vec::new(), HashSet::new());
        for header in history.headers()? {
            let (_, Header { id, summary, author, time, files, undoes }) = header?;
            let undone = taken_back.contains(&id);
            // An undo that was itself undone no longer counts.
            if !undone {
                taken_back.extend(undoes.clone());
            }
            log.push(LogEntry { id, summary, author, time, files, undoes, undone });
        }
        Ok(log)
    }

    /// The transaction that takes back change `id`, which is a redo if that change is an undo.
    /// With no `id`, it takes back the newest change that is neither undone nor an undo, among
    /// those of `author` if one is given.
    ///
    /// Commit it with its `undoes` intact: that is how deleted files get their attributes back.
    pub fn inverse(
        &self,
        id: Option<&str>,
        author: Option<&str>,
    ) -> Result<Transaction, DiskError> {
        let is_wanted = |entry: &LogEntry| match id {
            Some(id) => entry.id.eq_ignore_ascii_case(id),
            None => {
                let is_theirs = author.is_none() || entry.author.as_deref() == author;
                is_theirs && !entry.undone && entry.undoes.is_none()
            }
        };
        let not_found = || {
            let message = match (id, author) {
                (Some(id), _) => format!("the history has no change {id}"),
                (None, Some(author)) => format!("there is no change by {author} to undo"),
                (None, None) => "there is no change to undo".to_owned(),
            };
            DiskError::new(DiskErrorKind::NotFound, message, Vec::new())
        };
        let entry = self.log()?.into_iter().find(is_wanted).ok_or_else(not_found)?;
        if entry.undone {
            let message = format!("change {} is already undone", entry.id);
            return Err(DiskError::new(DiskErrorKind::Stale, message, entry.files));
        }
        let record = self.history().find(&entry.id)?.ok_or_else(not_found)?;
        let turn = |FileChange { before, after }| FileChange { before: after, after: before };
        let files: Vec<_> = record.changes.into_iter().map(turn).collect();
        let changed = self.changed_among(&files)?;
        if !changed.is_empty() {
            let since = format!("change {} ({})", entry.id, entry.summary);
            return Err(DiskError::stale(changed, since));
        }
        Ok(Transaction {
            summary: format!("undo {}: {}", entry.id, entry.summary),
            author: author.map(str::to_owned),
            undoes: Some(entry.id),
            files,
        })
    }

    /// The paths that are not as `files` expect to find them.
    fn changed_among(&self, files: &[FileChange]) -> Result<Vec<PathBuf>, DiskError> {
        let mut changed = Vec::new();
        let mut occupied = HashSet::new();
        for before in files.iter().flat_map(|file| &file.before) {
            occupied.insert(&before.path);
            let full_path = self.root.join(&before.path);
            if !sys::holds(&full_path, &before.bytes).context("read", &before.path)? {
                changed.push(before.path.clone());
            }
        }
        for after in files.iter().flat_map(|file| &file.after) {
            if !occupied.contains(&after.path)
                && sys::lstat(&self.root.join(&after.path)).context("read", &after.path)?.is_some()
            {
                changed.push(after.path.clone());
            }
        }
        changed.sort();
        Ok(changed)
    }
}
