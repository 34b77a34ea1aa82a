//! Tracks the texts that the server should have and has been sent, and builds the notifications
//! that bring it up to date.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use lsp_types::FileChangeType;
use serde_json::{Value, json};

use crate::{Profile, uri};

#[derive(Clone, Default)]
pub(crate) struct Documents {
    wanted: BTreeMap<PathBuf, Option<Arc<str>>>,
    /// What this process has been sent: a document's text, or `None` for a deleted file.
    sent: BTreeMap<PathBuf, Option<Arc<str>>>,
    /// Where `sent` may differ from `wanted`.
    dirty: BTreeSet<PathBuf>,
    /// Opened or deleted files that the server has not confirmed yet.
    unconfirmed: BTreeSet<PathBuf>,
    /// Open files that are to be closed, and opened again if they are still wanted.
    closing: BTreeSet<PathBuf>,
    /// Folders that the server has yet to hear of.
    new_folders: Vec<PathBuf>,
    versions: BTreeMap<PathBuf, i32>,
    last_version: i32,
}

impl Documents {
    pub fn set(&mut self, path: &Path, text: Option<Arc<str>>) {
        self.wanted.insert(path.to_owned(), text);
        self.dirty.insert(path.to_owned());
    }

    pub fn add_folder(&mut self, path: &Path) {
        self.new_folders.push(path.to_owned());
    }

    /// `None` for a path that was never set.
    pub fn get(&self, path: &Path) -> Option<&Option<Arc<str>>> {
        self.wanted.get(path)
    }

    pub fn all(&self) -> impl Iterator<Item = (&PathBuf, &Option<Arc<str>>)> {
        self.wanted.iter()
    }

    pub fn version(&self, path: &Path) -> Option<i32> {
        self.versions.get(path).copied()
    }

    pub fn reopen(&mut self, paths: &[PathBuf]) {
        self.closing.extend(paths.iter().cloned());
    }

    /// Closes every document that equals its file on disk, except those in `kept`.
    pub fn release_all_but(&mut self, kept: &[PathBuf]) {
        let is_saved = |path: &PathBuf, text: &mut Option<Arc<str>>| {
            !kept.contains(path)
                && text
                    .as_ref()
                    .is_some_and(|it| std::fs::read(path).is_ok_and(|disk| disk == it.as_bytes()))
        };
        self.closing.extend(self.wanted.extract_if(.., is_saved).map(|(path, _)| path));
        self.dirty.retain(|path| self.wanted.contains_key(path));
    }

    fn take_closings(&mut self, profile: &Profile) -> Vec<(&'static str, Value)> {
        let is_change = |path: &PathBuf| {
            let saved = || std::fs::read_to_string(path).ok().map(Arc::from);
            self.wanted
                .get(path)
                .is_some_and(|text| *text != self.sent.get(path).cloned().unwrap_or_else(saved))
        };
        if profile.reopens && self.dirty.iter().any(is_change) {
            self.closing.extend(self.sent.keys().cloned());
        }
        // A server may count the old text's lines in two ways, and replace only a part of it.
        let has_odd_line_ends = |path: &&PathBuf| {
            let sent = self.sent.get(*path).and_then(Option::as_ref);
            sent.is_some_and(|it| it.contains('\u{2028}') || it.contains('\u{2029}'))
                && is_change(path)
        };
        self.closing.extend(self.dirty.iter().filter(has_odd_line_ends).cloned());
        let mut notifications = Vec::new();
        for path in std::mem::take(&mut self.closing) {
            if self.sent.remove(&path).flatten().is_some() {
                notifications.push((
                    "textDocument/didClose",
                    json!({ "textDocument": { "uri": uri::from_path(&path) } }),
                ));
            }
            self.dirty.extend(self.wanted.contains_key(&path).then_some(path));
        }
        notifications
    }

    /// Starts over for a new process, which reads from the disk what it is not told.
    pub fn replay(&mut self) {
        self.wanted.retain(|path, text| text.is_some() || path.is_file());
        self.sent.clear();
        self.unconfirmed.clear();
        self.dirty = self.wanted.keys().cloned().collect();
    }

    /// The files whose text the server has yet to be sent.
    pub fn unsent(&self) -> Vec<PathBuf> {
        let is_due = |path: &&PathBuf| {
            self.wanted
                .get(*path)
                .is_some_and(|it| it.is_some() && self.sent.get(*path) != Some(it))
        };
        self.dirty.iter().filter(is_due).cloned().collect()
    }

    /// The notifications that bring the server up to date. They count as sent.
    pub fn take_changes(&mut self, profile: &Profile) -> Vec<(&'static str, Value)> {
        let (mut notifications, mut deletions) = (self.take_closings(profile), Vec::new());
        for folder in self.new_folders.drain(..) {
            let change = json!({ "uri": uri::from_path(&folder), "type": FileChangeType::CREATED });
            notifications.push(("workspace/didChangeWatchedFiles", json!({ "changes": [change] })));
        }
        let mut dirty = Vec::from_iter(std::mem::take(&mut self.dirty));
        // A header must be there before the files that are read with it.
        dirty.sort_by_key(|path| {
            let is_header =
                path.extension().is_some_and(|it| it.as_encoded_bytes().starts_with(b"h"));
            !is_header && profile.foreign_lead(path).is_none()
        });
        for path in dirty {
            let mut text = self.wanted.get(&path).cloned().flatten();
            if text.is_none() && path.is_file() {
                // A server reads a closed file from the disk, so it is shown empty until it is really gone.
                text = Some("".into());
                self.dirty.insert(path.clone());
            }
            let before = self.sent.insert(path.clone(), text.clone());
            if before.as_ref() == Some(&text) {
                continue;
            }
            self.last_version = self.last_version.wrapping_add(1);
            self.versions.insert(path.clone(), self.last_version);
            let (uri, version, was_open) =
                (uri::from_path(&path), self.last_version, before.flatten().is_some());
            let blanked = |text: Arc<str>| match text.strip_prefix(refactor_text::BOM) {
                Some(rest) if profile.rejects_bom => format!("   {rest}").into(),
                _ => text,
            };
            match text.map(blanked) {
                Some(text) if was_open => {
                    let document = json!({ "uri": uri, "version": version });
                    let params =
                        json!({ "textDocument": document, "contentChanges": [{ "text": text }] });
                    notifications.push(("textDocument/didChange", params));
                    continue;
                }
                Some(text) => {
                    let language = profile.language_id(&path).unwrap_or("plaintext");
                    let document = json!({ "uri": uri, "languageId": language, "version": version, "text": text });
                    notifications
                        .push(("textDocument/didOpen", json!({ "textDocument": document })));
                }
                None => {
                    if was_open {
                        notifications.push((
                            "textDocument/didClose",
                            json!({ "textDocument": { "uri": uri } }),
                        ));
                    }
                    deletions.push(json!({ "uri": uri, "type": FileChangeType::DELETED }));
                }
            }
            self.unconfirmed.insert(path);
        }
        if !deletions.is_empty() {
            notifications
                .push(("workspace/didChangeWatchedFiles", json!({ "changes": deletions })));
        }
        notifications
    }

    pub fn unconfirmed(&self) -> Vec<PathBuf> {
        self.unconfirmed.iter().cloned().collect()
    }

    /// Records whether the server has `path`. If it still has a deleted file, the deletion is
    /// resent.
    pub fn observe(&mut self, path: &Path, present: bool) {
        if present == matches!(self.sent.get(path), Some(Some(_))) {
            self.unconfirmed.remove(path);
        } else if present {
            // The file may have been back on disk at the moment when the server looked.
            self.sent.remove(path);
            self.dirty.insert(path.to_owned());
        }
    }

    /// Whether no overlay is in place.
    pub fn has_no_overlay(&self) -> bool {
        self.wanted.iter().all(|(path, text)| {
            std::fs::read(path).ok().as_deref() == text.as_deref().map(str::as_bytes)
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn sent(documents: &mut Documents) -> Vec<&'static str> {
        let changes = documents.take_changes(&Profile::rust());
        changes.iter().filter_map(|(method, _)| method.rsplit('/').next()).collect()
    }

    #[test]
    fn only_real_differences_are_sent() {
        let folder = tempfile::tempdir().unwrap();
        let (path, mut documents) = (folder.path().join("a.rs"), Documents::default());
        let mut after = |texts: &[Option<&str>]| {
            texts.iter().for_each(|text| documents.set(&path, text.map(Arc::from)));
            sent(&mut documents)
        };
        assert_eq!(after(&[Some("a")]), ["didOpen"]);
        assert_eq!(after(&[Some("b"), None, Some("a")]), [""; 0]);
        assert_eq!(after(&[Some("b")]), ["didChange"]);
        assert_eq!(after(&[None]), ["didClose", "didChangeWatchedFiles"]);
        assert_eq!(after(&[None]), [""; 0]);
    }

    #[test]
    fn a_removed_file_is_shown_empty_until_it_leaves_the_disk() {
        let file = tempfile::NamedTempFile::new().unwrap();
        let mut documents = Documents::default();
        documents.set(file.path(), None);
        assert_eq!(sent(&mut documents), ["didOpen"]);
        drop(file);
        assert_eq!(sent(&mut documents), ["didClose", "didChangeWatchedFiles"]);
    }

    #[test]
    fn a_deletion_is_repeated_until_the_server_shows_it() {
        let folder = tempfile::tempdir().unwrap();
        let (path, mut documents) = (folder.path().join("a.rs"), Documents::default());
        documents.set(&path, None);
        for present in [true, false] {
            assert_eq!(sent(&mut documents), ["didChangeWatchedFiles"]);
            assert_eq!(documents.unconfirmed().len(), 1);
            documents.observe(&path, present);
        }
        assert_eq!((sent(&mut documents), documents.unconfirmed()), (vec![], vec![]));
    }

    #[test]
    fn a_byte_order_mark_is_blanked_and_a_line_separator_reopens() {
        let (path, mut documents) = (Path::new("/nowhere/a.rs"), Documents::default());
        documents.set(path, Some("\u{feff}a\u{2028}".into()));
        let opened = documents.take_changes(&Profile::rust());
        assert_eq!(opened[0].1["textDocument"]["text"], "   a\u{2028}");
        documents.set(path, Some("b".into()));
        assert_eq!(sent(&mut documents), ["didClose", "didOpen"]);
    }
}
