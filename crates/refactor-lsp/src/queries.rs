//! The queries that a [`Server`] answers: references, definitions, rename and diagnostics.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use lsp_server::ErrorCode;
use refactor_process::Budget;
use serde_json::{Value, json};

use crate::profile::Diagnostics;
use crate::{At, Diagnostic, Location, LspError, Server, WorkspaceChange, wire};

impl Server {
    /// The uses of the symbol at `at`, without its declaration. `None` if the server sees no symbol there.
    pub fn references(
        &mut self,
        at: &At,
        budget: &Budget,
    ) -> Result<Option<Vec<Location>>, LspError> {
        let mut params = wire::at(at);
        params["context"] = json!({ "includeDeclaration": false });
        let decode =
            |answer: Value| (!answer.is_null()).then(|| wire::locations(answer)).transpose();
        Ok(self.ask_each("textDocument/references", &[params], decode, budget)?.pop().flatten())
    }

    pub fn definitions(
        &mut self,
        positions: &[At],
        budget: &Budget,
    ) -> Result<Vec<Vec<Location>>, LspError> {
        self.ask_at("textDocument/definition", positions, wire::locations, budget)
    }

    /// Like [`definitions`](Self::definitions), but an item of a trait's impl leads to the trait's item.
    pub fn declarations(
        &mut self,
        positions: &[At],
        budget: &Budget,
    ) -> Result<Vec<Vec<Location>>, LspError> {
        self.ask_at("textDocument/declaration", positions, wire::locations, budget)
    }

    /// For a method: those of the interfaces that it satisfies, or of the types that satisfy it.
    pub fn implementations(
        &mut self,
        positions: &[At],
        budget: &Budget,
    ) -> Result<Vec<Vec<Location>>, LspError> {
        self.ask_at("textDocument/implementation", positions, wire::locations, budget)
    }

    /// The type and the docs of the symbol at each place, as plain text or Markdown.
    pub fn hovers(
        &mut self,
        positions: &[At],
        budget: &Budget,
    ) -> Result<Vec<Option<String>>, LspError> {
        self.ask_at("textDocument/hover", positions, wire::hover, budget)
    }

    /// Whether the definition of each place is only a guess from its spelling.
    pub fn guesses(&mut self, positions: &[At], budget: &Budget) -> Result<Vec<bool>, LspError> {
        let is_empty = |answer: Value| Ok(answer.as_array().is_some_and(Vec::is_empty));
        match self.profile.methods.symbol_info.clone() {
            Some(method) => self.ask_at(&method, positions, is_empty, budget),
            None => Ok(vec![false; positions.len()]),
        }
    }

    /// The full expansion of the macro call at each place, unformatted.
    pub fn expand_macros(
        &mut self,
        positions: &[At],
        budget: &Budget,
    ) -> Result<Vec<Option<String>>, LspError> {
        match self.profile.methods.expand_macro.clone() {
            Some(method) => self.ask_at(&method, positions, wire::expansion, budget),
            None => Ok(vec![None; positions.len()]),
        }
    }

    /// The inner error is the server's reason for declining.
    pub fn rename(
        &mut self,
        at: &At,
        new_name: &str,
        budget: &Budget,
    ) -> Result<Result<WorkspaceChange, String>, LspError> {
        const METHOD: &str = "textDocument/rename";
        const FAULTS: [i32; 2] =
            [ErrorCode::InternalError as i32, ErrorCode::MethodNotFound as i32];
        let mut params = wire::at(at);
        params["newName"] = new_name.into();
        match self.ask(METHOD, &[params], budget)?.pop().unwrap_or(Ok(Value::Null)) {
            Ok(edit) => {
                wire::workspace_change(edit).map(Ok).map_err(|reason| self.unusable(METHOD, reason))
            }
            Err(error)
                if FAULTS.contains(&error.code)
                    && !self.profile.errors_on_empty_result()
                    && !self.profile.is_unknown_file(&error.message) =>
            {
                Err(self.failed(METHOD, error))
            }
            Err(declined) => Ok(Err(declined.message)),
        }
    }

    /// What the server finds in each file. A file that it does not have, or gives no report on, is an error.
    pub fn diagnostics(
        &mut self,
        paths: &[PathBuf],
        budget: &Budget,
    ) -> Result<Vec<Vec<Diagnostic>>, LspError> {
        let reports = match self.diagnostics {
            Diagnostics::Push => return self.published_diagnostics(paths, budget),
            Diagnostics::Tsserver => return self.tsserver_diagnostics(paths, budget),
            Diagnostics::Pull | Diagnostics::Offered => self.pull_diagnostics(paths, budget)?,
        };
        let (Some(canary), Some(first)) = (self.profile.canary.clone(), paths.first()) else {
            return Ok(reports);
        };
        for path in paths {
            if !self.has_diagnosed {
                self.pull_with_appended(path, &canary.text, budget)?;
            }
        }
        if self.has_diagnosed {
            Ok(reports)
        } else {
            Err(LspError::Unchecked {
                server: self.profile.program.clone(),
                path: first.clone(),
                remedy: canary.remedy,
            })
        }
    }

    /// Sends any request, after syncing the documents and waiting for the server to load.
    pub fn request(
        &mut self,
        method: &str,
        params: Value,
        budget: &Budget,
    ) -> Result<Value, LspError> {
        self.ask(method, &[params], budget)?
            .pop()
            .unwrap_or(Ok(Value::Null))
            .map_err(|error| self.failed(method, error))
    }

    fn pull_diagnostics(
        &mut self,
        paths: &[PathBuf],
        budget: &Budget,
    ) -> Result<Vec<Vec<Diagnostic>>, LspError> {
        const METHOD: &str = "textDocument/diagnostic";
        let params: Vec<_> = paths.iter().map(|path| wire::document(path)).collect();
        let answers = self.ask(METHOD, &params, budget)?;
        let decode = |answer: Result<_, _>| {
            let report = answer.map_err(|error| self.failed(METHOD, error))?;
            wire::diagnostics(report).map_err(|reason| self.unusable(METHOD, reason))
        };
        let reports = answers.into_iter().map(decode).collect::<Result<Vec<_>, _>>()?;
        self.has_diagnosed |= reports.iter().any(|report| !report.is_empty());
        Ok(reports)
    }

    fn pull_with_appended(
        &mut self,
        path: &Path,
        ending: &str,
        budget: &Budget,
    ) -> Result<(), LspError> {
        let original = match self.documents.get(&self.loaded(path)) {
            Some(text) => text.clone(),
            None => match std::fs::read_to_string(path) {
                Ok(text) => Some(Arc::from(text)),
                Err(error) => {
                    return Err(LspError::Io { action: format!("read {}", path.display()), error });
                }
            },
        };
        self.set_text(
            path,
            Some([original.as_deref().unwrap_or_default(), ending].concat().into()),
        );
        let pulled = self.pull_diagnostics(&[path.to_owned()], budget);
        self.set_text(path, original);
        pulled.map(drop)
    }

    fn ask_at<T>(
        &mut self,
        method: &str,
        positions: &[At],
        decode: fn(Value) -> Result<T, String>,
        budget: &Budget,
    ) -> Result<Vec<T>, LspError> {
        self.ask_each(method, &positions.iter().map(wire::at).collect::<Vec<_>>(), decode, budget)
    }

    /// A file that the server does not have reads as `null`.
    fn ask_each<T>(
        &mut self,
        method: &str,
        params: &[Value],
        decode: fn(Value) -> Result<T, String>,
        budget: &Budget,
    ) -> Result<Vec<T>, LspError> {
        let answers = self.ask(method, params, budget)?;
        let decoded = answers.into_iter().map(|answer| {
            let value = match answer {
                Ok(value) => value,
                Err(error)
                    if self.profile.is_unknown_file(&error.message)
                        || self.profile.errors_on_empty_result() =>
                {
                    Value::Null
                }
                Err(error) => return Err(self.failed(method, error)),
            };
            decode(value).map_err(|reason| self.unusable(method, reason))
        });
        decoded.collect()
    }
}
