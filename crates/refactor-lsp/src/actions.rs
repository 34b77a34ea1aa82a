//! A server's code actions.

use std::path::Path;

use refactor_process::Budget;
use serde_json::{Value, json};

use crate::profile::Diagnostics;
use crate::{Diagnostic, LspError, Server, Span, WorkspaceChange, wire};

#[derive(Debug, Clone)]
pub struct CodeAction {
    pub title: String,
    pub kind: Option<String>,
    /// As the server sent it, since it must get it back unchanged.
    raw: Value,
}

impl CodeAction {
    /// The stable name of rust-analyzer's assist, such as `inline_call`.
    pub fn id(&self) -> Option<&str> {
        self.raw["data"]["id"].as_str()?.split(':').next()
    }
}

impl Server {
    /// The actions on offer for `span`, less those that the server marks as disabled.
    pub fn code_actions(
        &mut self,
        path: &Path,
        span: Span,
        budget: &Budget,
    ) -> Result<Vec<CodeAction>, LspError> {
        const METHOD: &str = "textDocument/codeAction";
        let mut params = wire::document(path);
        params["range"] = wire::range(span);
        let problems = self.diagnostics_in(path, span, budget)?;
        params["context"] = json!({ "diagnostics": problems, "triggerKind": 1 });
        let listed = match self.request(METHOD, params, budget)? {
            Value::Null => Vec::new(),
            Value::Array(listed) => listed,
            _ => return Err(self.unusable(METHOD, "it is not a list".into())),
        };
        let action = |raw: Value| {
            let text = |field: &str| raw[field].as_str().map(str::to_owned);
            let title = text("title")
                .ok_or_else(|| self.unusable(METHOD, "an action has no title".into()))?;
            Ok(CodeAction { title, kind: text("kind"), raw })
        };
        listed.into_iter().filter(|it| it["disabled"].is_null()).map(action).collect()
    }

    /// The diagnostics that touch `span`, as LSP JSON. Most servers offer fixes only for those
    /// sent.
    fn diagnostics_in(
        &mut self,
        path: &Path,
        span: Span,
        budget: &Budget,
    ) -> Result<Vec<Value>, LspError> {
        if self.profile.methods.status.is_some() {
            return Ok(Vec::new());
        }
        let paths = [path.to_owned()];
        let items = match self.diagnostics {
            Diagnostics::Pull | Diagnostics::Offered => {
                let report =
                    self.ask("textDocument/diagnostic", &[wire::document(path)], budget)?.pop();
                report.and_then(Result::ok).map(|it| it["items"].clone())
            }
            Diagnostics::Push => {
                self.published_diagnostics(&paths, budget)?;
                self.published(path).map(|it| it.items)
            }
            Diagnostics::Tsserver => {
                let item = |it: Diagnostic| {
                    let code =
                        it.code.and_then(|it| it.trim_start_matches("TS").parse::<u32>().ok());
                    json!({ "range": wire::range(it.span), "message": it.message, "code": code })
                };
                Some(
                    self.tsserver_diagnostics(&paths, budget)?
                        .into_iter()
                        .flatten()
                        .map(item)
                        .collect(),
                )
            }
        };
        let touches = |item: &Value| {
            let at = |end: &str| ["line", "character"].map(|it| item["range"][end][it].as_u64());
            let [start, end] =
                [span.start, span.end].map(|it| [it.line, it.column].map(|it| Some(u64::from(it))));
            at("start") <= end && start <= at("end")
        };
        let items = items.as_ref().and_then(Value::as_array).into_iter().flatten();
        Ok(items.filter(|it| touches(it)).cloned().collect())
    }

    /// What an action changes. `None` if it is a command for an editor, with no edit.
    pub fn action_change(
        &mut self,
        action: &CodeAction,
        budget: &Budget,
    ) -> Result<Option<WorkspaceChange>, LspError> {
        const METHOD: &str = "codeAction/resolve";
        let mut raw = action.raw.clone();
        if raw["edit"].is_null() && !raw["data"].is_null() {
            raw = self.request(METHOD, raw, budget)?;
        }
        let edit = raw.get_mut("edit").map(Value::take).filter(|edit| !edit.is_null());
        let edit = match edit {
            None if raw["command"].is_object() => self.edit_of(&raw["command"], budget)?,
            None => self.edit_of(&raw, budget)?,
            edit => edit,
        };
        edit.map(wire::workspace_change).transpose().map_err(|reason| self.unusable(METHOD, reason))
    }

    /// The edit that a command would make. An unknown command is never run: it could write files.
    fn edit_of(&mut self, command: &Value, budget: &Budget) -> Result<Option<Value>, LspError> {
        const METHOD: &str = "workspace/executeCommand";
        let (name, arguments) =
            (command["command"].as_str().unwrap_or_default(), &command["arguments"]);
        if name == "_typescript.applyRefactoring" {
            // That command creates files by itself, so the compiler behind it is asked instead.
            let arguments = json!(["getEditsForRefactor", arguments[0]]);
            let params = json!({ "command": "typescript.tsserverRequest", "arguments": arguments });
            return Ok(tsserver_edit(&self.request(METHOD, params, budget)?["body"]["edits"]));
        }
        if !self.profile.editing_commands.iter().any(|it| it == name) {
            return Ok(None);
        }
        self.capture_edits(true);
        let answer =
            self.request(METHOD, json!({ "command": name, "arguments": arguments }), budget);
        match &mut self.capture_edits(false)[..] {
            // The command may fail because its edit was declined.
            [edit] => Ok(Some(edit.take())),
            _ => answer.map(|_| None),
        }
    }
}

/// The TypeScript compiler's edits, in the protocol's form.
fn tsserver_edit(files: &Value) -> Option<Value> {
    let position = |at: &Value| {
        let from_zero = |field: &str| at[field].as_u64().map(|it| it.saturating_sub(1));
        json!({ "line": from_zero("line"), "character": from_zero("offset") })
    };
    let edit = |it: &Value| {
        let range = json!({ "start": position(&it["start"]), "end": position(&it["end"]) });
        json!({ "range": range, "newText": it["newText"] })
    };
    let mut changes = Vec::new();
    for file in files.as_array()? {
        let path = Path::new(file["fileName"].as_str()?);
        let uri = crate::uri::from_path(path);
        if !path.exists() {
            changes.push(json!({ "kind": "create", "uri": uri }));
        }
        let edits: Vec<_> = file["textChanges"].as_array()?.iter().map(edit).collect();
        changes.push(json!({ "textDocument": { "uri": uri }, "edits": edits }));
    }
    Some(json!({ "documentChanges": changes }))
}
