//! A checked rename as a workspace edit, in the forms that the client understands.

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};

use refactor_engine::editor::FileEdit;
use refactor_engine::{Error, ErrorKind};
use refactor_lsp::relay::uri_of;
use refactor_text::{BOM, Edit, EditSet, Encoding, LineMap, TextRange, TextSize};
use serde_json::{Value, json};

use super::Proxy;
use super::documents::saved_text;
use super::message::{Failure, items};

/// From where to where.
pub type Move = (PathBuf, PathBuf);

impl Proxy {
    /// Text edits come first, under the files' old names, except in a folder that moves.
    pub(super) fn workspace_edit(&self, files: &[FileEdit]) -> Result<(Value, Vec<Move>), Failure> {
        let buffers = self.documents.buffers.keys();
        let opened_as: HashMap<_, _> =
            buffers.filter_map(|path| Some((path.canonicalize().ok()?, path))).collect();
        let client_path =
            |(from, to): Move| (self.roots.client_path(&from), self.roots.client_path(&to));
        let moves: Vec<_> = gathered_moves(files).into_iter().map(client_path).collect();
        let (mut changes, mut afterwards, mut by_uri) = (Vec::new(), Vec::new(), BTreeMap::new());
        for file in files.iter().filter(|file| !file.edits.edits().is_empty()) {
            let path = opened_as
                .get(&file.path)
                .map_or_else(|| self.roots.client_path(&file.path), |it| it.to_path_buf());
            if self.documents.text(&path).as_ref() != Some(&file.before) {
                return Err(Failure::outdated());
            }
            let (uri, version, edits) = match self.documents.buffers.get(&path) {
                Some(buffer) => {
                    (buffer.uri.clone(), buffer.version.clone(), file.edits.edits().to_vec())
                }
                None => (
                    uri_of(&path),
                    Value::Null,
                    with_or_without_bom(file, self.documents.shows_bom),
                ),
            };
            let edits = text_edits(&file.before, &edits, self.documents.encoding);
            let change = |uri, version| json!({ "textDocument": { "uri": uri, "version": version }, "edits": edits });
            // Helix leaves a buffer at its old path when its folder moves, and then cannot save it.
            match in_moved_folder(&path, &moves) {
                Some(moved) if saved_text(&path).as_ref() == Some(&file.before) => {
                    afterwards.push(change(uri_of(&moved), Value::Null))
                }
                _ => changes.push(change(uri.clone(), version)),
            }
            by_uri.insert(uri, edits);
        }
        let operations = &self.capabilities["workspace"]["workspaceEdit"]["resourceOperations"];
        if let Some((from, _)) =
            moves.first().filter(|_| !items(operations).contains(&json!("rename")))
        {
            let message = format!(
                "{} has to move, and this client takes no edit that renames a file",
                from.display()
            );
            return Err(Error::new(
                ErrorKind::Unsupported,
                message,
                "save, then use `refactor rename`",
            )
            .into());
        }
        if moves.is_empty() && !self.client_has("/workspace/workspaceEdit/documentChanges") {
            return Ok((json!({ "changes": by_uri }), moves));
        }
        let renaming = |(from, to): &Move| json!({ "kind": "rename", "oldUri": uri_of(from), "newUri": uri_of(to) });
        changes.extend(moves.iter().map(renaming).chain(afterwards));
        Ok((json!({ "documentChanges": changes }), moves))
    }
}

/// Where `path` is after the moves, if one of them takes a folder above it.
fn in_moved_folder(path: &Path, moves: &[Move]) -> Option<PathBuf> {
    let mut folders = moves.iter().filter(|(from, _)| from != path);
    folders.find_map(|(from, to)| Some(to.join(path.strip_prefix(from).ok()?)))
}

fn text_edits(text: &str, edits: &[Edit], encoding: Encoding) -> Vec<Value> {
    let lines = LineMap::new(text);
    let position = |offset| {
        let at = lines.position(text, offset, encoding);
        json!({ "line": at.line, "character": at.column })
    };
    let range = |range: TextRange| json!({ "start": position(range.start()), "end": position(range.end()) });
    edits.iter().map(|edit| json!({ "range": range(edit.range), "newText": edit.new })).collect()
}

/// Whether the client will count the byte order mark of a file that it has not open is a guess.
/// So the first line is replaced whole, and a wrong guess cannot misplace an edit.
fn with_or_without_bom(file: &FileEdit, shows_bom: bool) -> Vec<Edit> {
    let (text, edits) = (&*file.before, file.edits.edits());
    let line_end = text.find('\n').map_or(TextSize::of(text), |at| TextSize::of(&text[..=at]));
    let (first, rest) = edits.split_at(edits.partition_point(|edit| edit.range.start() < line_end));
    let (Some(last), Ok(first), true) =
        (first.last(), EditSet::new(first.to_vec()), text.starts_with(BOM))
    else {
        return edits.to_vec();
    };
    let whole = TextRange::up_to(line_end.max(last.range.end()));
    let new = first.apply(&text[whole]);
    let new = if shows_bom { &new } else { new.trim_start_matches(BOM) };
    [&[Edit::replace(whole, new)], rest].concat()
}

/// A folder whose files all move is moved whole: not every client makes or removes folders.
fn gathered_moves(files: &[FileEdit]) -> Vec<Move> {
    let moves: BTreeMap<_, _> =
        files.iter().filter_map(|it| Some((&*it.path, it.moved_to.as_deref()?))).collect();
    let mut gathered: Vec<Move> = Vec::new();
    for (&from, &to) in &moves {
        if !gathered.iter().any(|(folder, _)| from.starts_with(folder)) {
            let renamed =
                from.ancestors().zip(to.ancestors()).find(|(a, b)| a.file_name() != b.file_name());
            let (from, to) = renamed
                .filter(|(a, b)| !b.exists() && moves_whole(a, b, &moves))
                .unwrap_or((from, to));
            gathered.push((from.into(), to.into()));
        }
    }
    gathered
}

fn moves_whole(from: &Path, to: &Path, moves: &BTreeMap<&Path, &Path>) -> bool {
    let follows = |name: std::ffi::OsString| moves_whole(&from.join(&name), &to.join(&name), moves);
    moves.get(from) == Some(&to)
        || !from.is_symlink()
            && from
                .read_dir()
                .is_ok_and(|mut all| all.all(|it| it.is_ok_and(|it| follows(it.file_name()))))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_first_line_behind_a_byte_order_mark_is_replaced_whole() {
        let edit = |at: u32| Edit::replace(TextRange::at(at.into(), 1.into()), "x");
        let edits = EditSet::new([edit(4), edit(7)]).unwrap();
        let file = FileEdit {
            path: PathBuf::new(),
            before: "\u{feff}ab\r\nb".into(),
            edits,
            moved_to: None,
        };
        for (shows_bom, line) in [(true, "\u{feff}ax\r\n"), (false, "ax\r\n")] {
            assert_eq!(
                with_or_without_bom(&file, shows_bom),
                [Edit::replace(TextRange::up_to(7.into()), line), edit(7)]
            );
        }
    }

    #[test]
    fn a_folder_moves_whole_unless_something_stays_in_it() {
        let folder = tempfile::tempdir().unwrap();
        let pair = |(from, to): (&str, &str)| (folder.path().join(from), folder.path().join(to));
        let moves = [("a/b/c.rs", "z/b/c.rs"), ("a/d.rs", "z/d.rs"), ("a.rs", "z.rs")].map(pair);
        let files = moves.clone().map(|(path, to)| {
            std::fs::create_dir_all(path.parent().unwrap())
                .and_then(|()| std::fs::write(&path, ""))
                .unwrap();
            FileEdit { path, before: "".into(), edits: EditSet::default(), moved_to: Some(to) }
        });
        assert_eq!(gathered_moves(&files), [("a", "z"), ("a.rs", "z.rs")].map(pair));
        std::fs::write(folder.path().join("a/main.rs"), "").unwrap();
        assert_eq!(gathered_moves(&files), moves);
    }
}
