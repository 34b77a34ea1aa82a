//! Checks that the server's edits apply to the text that the client has.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use refactor_text::{
    Edit, EditSet, Encoding, LineMap, Position, PositionError, TextRange, TextSize,
};
use serde_json::{Value, json};

use super::Proxy;
use super::documents::{Documents, Revision, clamped, document_of, key, position};
use super::from_client::ClientMessage;
use super::message::{self, CONTENT_MODIFIED, Failure, Message, REQUEST_FAILED, items};

impl Proxy {
    /// Passes on an answer that holds edits, without those that do not fit.
    pub(super) fn pass_edits(&mut self, request: ClientMessage, answer: &Message) {
        self.sync_with_disk();
        let original = answer.whole()["result"].take();
        let mut result = original.clone();
        let checked = match (&*request.message.method, &mut result) {
            ("workspace/willRenameFiles", edit) => self.check_edit(edit, request.sent),
            (_, Value::Array(actions)) => self.check_actions(actions, request.sent),
            (_, action) => {
                action.get_mut("edit").map_or(Ok(()), |it| self.check_edit(it, request.sent))
            }
        };
        match checked {
            Ok(()) if result == original => self.client.send(&answer.body),
            Ok(()) => self.client.send(&answer.with("result", result)),
            Err(failure @ Failure(CONTENT_MODIFIED, _)) if self.unsent_changes().is_empty() => {
                self.retry(request, failure)
            }
            Err(failure) => self.reply(&request, Err(failure)),
        }
    }

    /// One bad action does not cost the client the others.
    fn check_actions(&self, actions: &mut Vec<Value>, since: Revision) -> Result<(), Failure> {
        for mut action in std::mem::take(actions) {
            match action.get_mut("edit").map_or(Ok(()), |edit| self.check_edit(edit, since)) {
                Ok(()) => actions.push(action),
                Err(failure @ Failure(CONTENT_MODIFIED, _)) => return Err(failure),
                Err(Failure(_, reason))
                    if self.client_has("/textDocument/codeAction/disabledSupport") =>
                {
                    actions.push(
                        json!({ "title": action["title"], "disabled": { "reason": reason } }),
                    );
                }
                Err(Failure(_, reason)) => {
                    self.client.send(&message::log(&format!(
                        "the action {} is left out: {reason}",
                        action["title"]
                    )));
                }
            }
        }
        Ok(())
    }

    /// Checks a `workspace/applyEdit`. The error is the server's answer.
    pub(super) fn check_pushed_edit(&mut self, request: &mut Message) -> Result<(), Value> {
        self.sync_with_disk();
        let commands =
            self.pending.values().filter(|it| it.message.method == "workspace/executeCommand");
        let since =
            commands.max_by_key(|it| it.received).map_or(self.documents.now(), |it| it.sent);
        let original = request.params();
        let mut params = original.clone();
        if let Some(Err(Failure(_, reason))) =
            params.get_mut("edit").map(|edit| self.check_edit(edit, since))
        {
            self.client.send(&message::warning(&format!("an edit was not applied: {reason}")));
            return Err(json!({ "applied": false, "failureReason": reason }));
        }
        if params != original {
            request.body = request.with("params", params);
        }
        Ok(())
    }

    /// The documents that the client has changed in messages that are still queued.
    pub(super) fn unsent_changes(&self) -> HashSet<PathBuf> {
        let changes = self.queue.iter().filter(|it| it.message.method == "textDocument/didChange");
        changes.map(|it| document_of(&it.message.params())).collect()
    }

    fn check_edit(&self, edit: &mut Value, since: Revision) -> Result<(), Failure> {
        let unsent = self.unsent_changes();
        let mut simulation = EditSimulation {
            documents: &self.documents,
            is_outdated: &|path| unsent.contains(path) || self.documents.has_changed(path, since),
            is_inside: &|path| self.roots.workspace_of(path).is_some(),
            steps: Vec::new(),
        };
        simulation.run(edit)
    }
}

enum Step {
    Write(PathBuf, Arc<str>),
    Move(PathBuf, PathBuf),
    Delete(PathBuf),
}

/// Applies a workspace edit in memory, since each step's positions refer to the result of the last.
struct EditSimulation<'a> {
    documents: &'a Documents,
    is_outdated: &'a dyn Fn(&Path) -> bool,
    is_inside: &'a dyn Fn(&Path) -> bool,
    steps: Vec<Step>,
}

fn invalid_edit(path: &Path, problem: &str) -> Failure {
    Failure(REQUEST_FAILED, format!("the server's edit does not fit {}: {problem}", path.display()))
}

impl EditSimulation<'_> {
    /// Also gives each document the version that the client knows it by.
    fn run(&mut self, edit: &mut Value) -> Result<(), Failure> {
        for (uri, edits) in edit["changes"].as_object().into_iter().flatten() {
            self.edit(self.path(&uri.as_str().into())?, edits)?;
        }
        // The two forms are alternatives, and which one the client takes is up to it.
        self.steps.clear();
        let changes = edit.get_mut("documentChanges").and_then(Value::as_array_mut);
        changes.into_iter().flatten().try_for_each(|change| self.step(change))
    }

    fn step(&mut self, change: &mut Value) -> Result<(), Failure> {
        let asks = |option: &str| change["options"][option] == true;
        let step = match change["kind"].as_str() {
            Some(kind @ ("create" | "rename")) => {
                let to = self.path(&change[if kind == "create" { "uri" } else { "newUri" }])?;
                if self.exists(&to) && !asks("overwrite") {
                    return if asks("ignoreIfExists") {
                        Ok(())
                    } else {
                        Err(invalid_edit(&to, "it already exists"))
                    };
                }
                match kind {
                    "create" => Step::Write(to, "".into()),
                    _ => Step::Move(self.existing(&change["oldUri"])?, to),
                }
            }
            Some("delete") if asks("ignoreIfNotExists") => Step::Delete(self.path(&change["uri"])?),
            Some("delete") => Step::Delete(self.existing(&change["uri"])?),
            _ => {
                let path = self.path(&change["textDocument"]["uri"])?;
                let known = self.documents.buffers.get(&path).map(|buffer| &buffer.version);
                if let Some(version) =
                    change.pointer_mut("/textDocument/version").filter(|it| !it.is_null())
                {
                    match known {
                        Some(known) if known != version => {
                            return Err(invalid_edit(
                                &path,
                                &format!("it is for version {version}, not {known}"),
                            ));
                        }
                        Some(_) => {}
                        None => *version = Value::Null,
                    }
                }
                return self.edit(path, &change["edits"]);
            }
        };
        self.steps.push(step);
        Ok(())
    }

    fn path(&self, uri: &Value) -> Result<PathBuf, Failure> {
        let path = key(uri);
        if (self.is_outdated)(&path) {
            Err(Failure::outdated())
        } else if self.documents.buffers.contains_key(&path) || (self.is_inside)(&path) {
            Ok(path)
        } else {
            Err(invalid_edit(&path, "it is outside the workspace"))
        }
    }

    fn existing(&self, uri: &Value) -> Result<PathBuf, Failure> {
        let path = self.path(uri)?;
        if self.exists(&path) { Ok(path) } else { Err(invalid_edit(&path, "it does not exist")) }
    }

    fn exists(&self, path: &Path) -> bool {
        match self.trace(path) {
            Ok(written) => written.is_some(),
            Err(origin) => origin.exists() || self.documents.buffers.contains_key(&origin),
        }
    }

    /// What the steps so far have left at `path`, or else where that was before them.
    fn trace(&self, path: &Path) -> Result<Option<Arc<str>>, PathBuf> {
        let mut path = path.to_owned();
        for step in self.steps.iter().rev() {
            match step {
                Step::Write(written, text) if *written == path => return Ok(Some(text.clone())),
                Step::Move(from, to) if let Ok(rest) = path.strip_prefix(to) => {
                    path = from.components().chain(rest.components()).collect();
                }
                Step::Move(gone, _) | Step::Delete(gone) if path.starts_with(gone) => {
                    return Ok(None);
                }
                _ => {}
            }
        }
        Err(path)
    }

    fn edit(&mut self, path: PathBuf, edits: &Value) -> Result<(), Failure> {
        let text = self.trace(&path).unwrap_or_else(|origin| self.documents.text(&origin));
        let text = text.ok_or_else(|| invalid_edit(&path, "there is no such text file"))?;
        let edits = parse_edits(&text, edits, self.documents.encoding)
            .map_err(|problem| invalid_edit(&path, &problem))?;
        self.steps.push(Step::Write(path, edits.apply(&text).into()));
        Ok(())
    }
}

fn parse_edits(text: &str, edits: &Value, encoding: Encoding) -> Result<EditSet, String> {
    let lines = LineMap::new(text);
    // Servers end an edit of a whole file here even if its last line has no ending.
    let after_all = Position { line: lines.line_of(TextSize::of(text)) + 1, column: 0 };
    let offset = |at: &Value| match position(at).ok_or("an edit has no range")? {
        at if at == after_all => Ok(TextSize::of(text)),
        // The protocol reads a column past the end of a line as its end.
        at if lines.offset(text, at, encoding) == Err(PositionError::PastLineEnd) => {
            Ok(clamped(text, &lines, at, encoding))
        }
        at => lines.offset(text, at, encoding).map_err(|problem| {
            format!(
                "line {}, column {} is {problem}",
                at.line.saturating_add(1),
                at.column.saturating_add(1)
            )
        }),
    };
    let edit = |edit: &Value| {
        let (start, end) = (offset(&edit["range"]["start"])?, offset(&edit["range"]["end"])?);
        let new = edit["newText"]
            .as_str()
            .or(edit["snippet"]["value"].as_str())
            .ok_or("an edit has no text")?;
        let range = (start <= end)
            .then(|| TextRange::new(start, end))
            .ok_or("a range ends before it starts")?;
        Ok(Edit::replace(range, new))
    };
    let edits = items(edits).iter().map(edit).collect::<Result<Vec<_>, String>>()?;
    EditSet::new(edits)
        .map_err(|overlap| format!("{overlap} in line {}", lines.line_of(overlap.0.start()) + 1))
}

#[cfg(test)]
mod tests {
    use refactor_lsp::relay::uri_of;

    use super::*;

    #[test]
    fn each_step_is_held_against_the_result_of_those_before_it() {
        let folder = tempfile::tempdir().unwrap();
        std::fs::create_dir(folder.path().join("d")).unwrap();
        std::fs::write(folder.path().join("d/a"), "🦀b\r\n").unwrap();
        let uri = |name| uri_of(&folder.path().join(name));
        let edit = |name, spans: &[[u32; 2]]| {
            let at = |column| json!({ "line": 0, "character": column });
            let one = |[a, b]: &[u32; 2]| json!({ "range": { "start": at(*a), "end": at(*b) }, "newText": "xyz" });
            json!({ "textDocument": { "uri": uri(name) }, "edits": Vec::from_iter(spans.iter().map(one)) })
        };
        let moved = json!({ "kind": "rename", "oldUri": uri("d"), "newUri": uri("e") });
        let create = |name| json!({ "kind": "create", "uri": uri(name) });
        for (changes, problem) in [
            (json!([edit("d/a", &[[2, 3]]), moved, edit("e/a", &[[4, 5]])]), ""),
            (json!([create("n"), edit("n", &[[0, 0]])]), ""),
            (json!([moved, edit("d/a", &[[0, 0]])]), "no such text file"),
            (json!([moved, moved]), "already exists"),
            (json!([create("d/a")]), "already exists"),
            (json!([{ "kind": "delete", "uri": uri("n") }]), "does not exist"),
            (json!([edit("d/a", &[[1, 2]])]), "middle of a character"),
            (json!([edit("d/a", &[[2, u32::MAX]])]), ""),
            (json!([edit("d/a", &[[3, 2]])]), "ends before it starts"),
            (json!([edit("d/a", &[[0, 3], [2, 3]])]), "overlap"),
            (json!([edit("old", &[])]), "the text changed"),
            (json!([create("far")]), "outside the workspace"),
            (json!([7]), "no such text file"),
        ] {
            let mut simulation = EditSimulation {
                documents: &Documents::default(),
                is_outdated: &|path| path.ends_with("old"),
                is_inside: &|path| !path.ends_with("far"),
                steps: Vec::new(),
            };
            let said = simulation
                .run(&mut json!({ "documentChanges": changes }))
                .err()
                .map(|it| it.1)
                .unwrap_or_default();
            assert!(
                said.contains(problem) && said.is_empty() == problem.is_empty(),
                "{changes}: {said}"
            );
        }
    }
}
