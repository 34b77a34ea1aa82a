//! The client's buffers, and the files that the proxy itself has opened on the server.

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use refactor_disk::ChangeKind;
use refactor_lsp::relay::{path_of, uri_of};
use refactor_text::{BOM, Encoding, LineMap, Position, PositionError, TextSize};
use serde_json::{Value, json};

use super::message::{items, notification};

const MAX_FILE_BYTES: u64 = 64 << 20;

pub struct Buffer {
    pub uri: String,
    pub version: Value,
    pub text: Arc<str>,
    language: Value,
}

/// A counter that goes up with every change to any text.
#[derive(Debug, Clone, Copy, Default, PartialEq, PartialOrd)]
pub struct Revision(u64);

/// Notifications for the server, in order.
type Notifications = Vec<Vec<u8>>;

pub struct Documents {
    pub encoding: Encoding,
    /// Whether a byte order mark is part of a text to this client. Editors hide it.
    pub shows_bom: bool,
    pub buffers: BTreeMap<PathBuf, Buffer>,
    /// The files that the proxy has open, and when it last sent each.
    proxy_opened: BTreeMap<PathBuf, Instant>,
    changed: HashMap<PathBuf, Revision>,
    now: Revision,
}

impl Default for Documents {
    fn default() -> Self {
        let (buffers, proxy_opened, changed, now) = Default::default();
        Self { encoding: Encoding::Utf16, shows_bom: true, buffers, proxy_opened, changed, now }
    }
}

/// One key for all spellings of a file's URI. Any other URI is its own key, which is not absolute.
pub fn key(uri: &Value) -> PathBuf {
    let uri = uri.as_str().unwrap_or_default();
    path_of(uri).unwrap_or_else(|_| format!("uri {uri}").into())
}

/// The document that a message's parameters are about.
pub fn document_of(params: &Value) -> PathBuf {
    key(&params["textDocument"]["uri"])
}

pub fn saved_text(path: &Path) -> Option<Arc<str>> {
    path.metadata()
        .ok()
        .filter(|it| path.is_absolute() && it.is_file() && it.len() <= MAX_FILE_BYTES)?;
    std::fs::read_to_string(path).ok().map(Arc::from)
}

pub fn position(value: &Value) -> Option<Position> {
    let number = |name| value[name].as_u64().map(|it| u32::try_from(it).unwrap_or(u32::MAX));
    Some(Position { line: number("line")?, column: number("character")? })
}

/// A client's position, which the protocol moves back to the nearest one that exists.
pub fn clamped(text: &str, lines: &LineMap, at: Position, encoding: Encoding) -> TextSize {
    match lines.offset(text, at, encoding) {
        Ok(offset) => offset,
        Err(PositionError::InsideCharacter) => {
            clamped(text, lines, Position { column: at.column - 1, ..at }, encoding)
        }
        Err(_) => lines.line(text, at.line).map_or(TextSize::of(text), |line| line.end()),
    }
}

pub fn file_event(path: &Path, kind: ChangeKind) -> Vec<u8> {
    let kind = match kind {
        ChangeKind::Created => 1,
        ChangeKind::Modified => 2,
        ChangeKind::Deleted => 3,
    };
    let changes = json!([{ "uri": uri_of(path), "type": kind }]);
    notification("workspace/didChangeWatchedFiles", json!({ "changes": changes }))
}

impl Documents {
    pub fn now(&self) -> Revision {
        self.now
    }

    pub fn has_changed(&self, path: &Path, since: Revision) -> bool {
        self.changed.get(path).is_some_and(|&at| at > since)
    }

    pub fn is_proxy_opened(&self, path: &Path) -> bool {
        self.proxy_opened.contains_key(path)
    }

    pub fn has_proxy_opened(&self) -> bool {
        !self.proxy_opened.is_empty()
    }

    /// The text that the client has, or would get by opening the file.
    pub fn text(&self, path: &Path) -> Option<Arc<str>> {
        self.buffers.get(path).map(|buffer| buffer.text.clone()).or_else(|| saved_text(path))
    }

    /// Takes note of the client's `didOpen`, and gives what must come before it.
    pub fn open(&mut self, params: &Value) -> Notifications {
        let (path, document) = (document_of(params), &params["textDocument"]);
        let (Some(uri), Some(text)) = (document["uri"].as_str(), document["text"].as_str()) else {
            return Notifications::new();
        };
        let known = self.text(&path);
        if known.as_ref().is_some_and(|known| known.starts_with(BOM)) {
            self.shows_bom = text.starts_with(BOM);
        }
        if known.as_deref() != Some(text) {
            self.note_change(&path);
        }
        let (version, language) = (document["version"].clone(), document["languageId"].clone());
        self.buffers
            .insert(path.clone(), Buffer { uri: uri.into(), version, text: text.into(), language });
        self.close_proxy_opened(&path).into_iter().collect()
    }

    /// Follows the client's `didChange`.
    pub fn change(&mut self, params: &Value) {
        let path = document_of(params);
        let Some(buffer) = self.buffers.get_mut(&path) else { return };
        for change in items(&params["contentChanges"]) {
            let (Some(new), old) = (change["text"].as_str(), &*buffer.text) else { continue };
            buffer.text = match ["start", "end"].map(|side| position(&change["range"][side])) {
                [Some(start), Some(end)] => {
                    let lines = LineMap::new(old);
                    let [start, end] =
                        [start, end].map(|at| usize::from(clamped(old, &lines, at, self.encoding)));
                    [&old[..start], new, &old[end.max(start)..]].concat().into()
                }
                _ => new.into(),
            };
        }
        buffer.version = params["textDocument"]["version"].clone();
        self.note_change(&path);
    }

    /// Follows the client's `didClose`. Returns whether the disk has something else than the buffer had.
    pub fn close(&mut self, path: &Path) -> bool {
        self.buffers.remove(path).is_some_and(|buffer| saved_text(path) != Some(buffer.text))
    }

    /// Makes the server see a file that the client has not open as it is on disk. The text is sent,
    /// because a server that is only told of a change reads it some time later.
    pub fn show_saved(&mut self, path: &Path, language: &str) -> Notifications {
        self.note_change(path);
        let Some(text) = saved_text(path) else {
            let kind = if path.exists() { ChangeKind::Modified } else { ChangeKind::Deleted };
            return self
                .close_proxy_opened(path)
                .into_iter()
                .chain([file_event(path, kind)])
                .collect();
        };
        let (uri, version) = (uri_of(path), self.now.0 % (1 << 31));
        vec![match self.proxy_opened.insert(path.to_owned(), Instant::now()) {
            Some(_) => notification(
                "textDocument/didChange",
                json!({ "textDocument": { "uri": uri, "version": version }, "contentChanges": [{ "text": text }] }),
            ),
            None => {
                did_open(&Buffer { uri, version: version.into(), text, language: language.into() })
            }
        }]
    }

    /// Closes the files that have not changed for `rest`, since each open file costs the server
    /// work.
    pub fn release(&mut self, rest: Duration) -> Notifications {
        let rested = self.proxy_opened.extract_if(.., |_, sent| sent.elapsed() >= rest);
        rested
            .flat_map(|(path, _)| [did_close(&path), file_event(&path, ChangeKind::Modified)])
            .collect()
    }

    /// For a server that is gone. The next reads the disk itself.
    pub fn forget_proxy_opened(&mut self) {
        self.proxy_opened.clear();
    }

    pub fn replay(&self) -> Notifications {
        self.buffers.values().map(did_open).collect()
    }

    pub fn note_change(&mut self, path: &Path) {
        self.now.0 += 1;
        self.changed.insert(path.to_owned(), self.now);
    }

    fn close_proxy_opened(&mut self, path: &Path) -> Option<Vec<u8>> {
        self.proxy_opened.remove(path).map(|_| did_close(path))
    }
}

fn did_open(Buffer { uri, version, text, language }: &Buffer) -> Vec<u8> {
    let document = json!({ "uri": uri, "languageId": language, "version": version, "text": text });
    notification("textDocument/didOpen", json!({ "textDocument": document }))
}

fn did_close(path: &Path) -> Vec<u8> {
    notification("textDocument/didClose", json!({ "textDocument": { "uri": uri_of(path) } }))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn changes_apply_one_after_another_in_the_agreed_encoding() {
        for (encoding, crab) in [(Encoding::Utf8, 4), (Encoding::Utf16, 2), (Encoding::Chars, 1)] {
            let mut documents = Documents { encoding, ..Documents::default() };
            let document = json!({ "uri": "untitled:a", "version": 2, "text": "🦀a\r\nb" });
            documents.open(&json!({ "textDocument": document }));
            let change = |[a, b, c, d]: [u32; 4], text| {
                let range = json!({ "start": { "line": a, "character": b }, "end": { "line": c, "character": d } });
                json!({ "range": range, "text": text })
            };
            let changes = [
                change([0, crab, 0, 99], "x\n"),
                change([2, 0, 9, 0], "y"),
                change([0, crab - 1, 0, 0], "z"),
            ];
            documents.change(&json!({ "textDocument": document, "contentChanges": changes }));
            assert_eq!(documents.text(&key(&document["uri"])).as_deref(), Some("z🦀x\n\r\ny"));
        }
    }

    #[test]
    fn a_file_is_closed_once_it_has_been_at_rest() {
        let (file, mut documents) = (tempfile::NamedTempFile::new().unwrap(), Documents::default());
        documents.show_saved(file.path(), "rust");
        assert!(documents.release(Duration::MAX).is_empty());
        assert_eq!(documents.release(Duration::ZERO)[0], did_close(file.path()));
        assert!(!documents.has_proxy_opened());
    }
}
