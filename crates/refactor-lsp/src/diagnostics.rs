//! Getting a file's diagnostics from servers that cannot simply be asked for them.

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use refactor_process::Budget;
use refactor_text::Position;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::{Diagnostic, LspError, Server, Severity, Span, wire};

/// A report without a version counts as final once no other has followed for this long.
const QUIET_PERIOD: Duration = Duration::from_millis(500);
/// How long a server may take to publish anything about a file that was just opened.
const PUBLISH_TIMEOUT: Duration = Duration::from_secs(60);

impl Server {
    /// Opens each file anew, and waits for the report on that text.
    pub(crate) fn published_diagnostics(
        &mut self,
        paths: &[PathBuf],
        budget: &Budget,
    ) -> Result<Vec<Vec<Diagnostic>>, LspError> {
        const METHOD: &str = "textDocument/publishDiagnostics";
        self.documents.reopen(paths);
        let (start, mut reports) = (Instant::now(), Vec::new());
        for path in paths {
            let report = loop {
                self.listen(budget)?;
                let version = self.documents.version(path);
                let is_current = |it: &crate::status::Published| match it.version {
                    Some(own) => Some(own) == version,
                    None => it.at > start && it.at.elapsed() > QUIET_PERIOD,
                };
                match self.published(path).filter(is_current) {
                    Some(published) => break json!({ "kind": "full", "items": published.items }),
                    None if start.elapsed() > PUBLISH_TIMEOUT => return Err(self.unchecked(path)),
                    None => {}
                }
            };
            reports
                .push(wire::diagnostics(report).map_err(|reason| self.unusable(METHOD, reason))?);
        }
        Ok(reports)
    }

    fn unchecked(&self, path: &Path) -> LspError {
        let remedy = "use --verify syntax, or --verify compile".into();
        LspError::Unchecked { server: self.profile.program.clone(), path: path.to_owned(), remedy }
    }

    /// Asks the TypeScript compiler behind the server, which answers at once and in full.
    pub(crate) fn tsserver_diagnostics(
        &mut self,
        paths: &[PathBuf],
        budget: &Budget,
    ) -> Result<Vec<Vec<Diagnostic>>, LspError> {
        const METHOD: &str = "workspace/executeCommand";
        const COMMANDS: [&str; 2] = ["syntacticDiagnosticsSync", "semanticDiagnosticsSync"];
        let question = |path: &PathBuf, command: &str| {
            let arguments = json!([command, { "file": crate::uri::from_path(path) }]);
            json!({ "command": "typescript.tsserverRequest", "arguments": arguments })
        };
        let questions = paths.iter().flat_map(|path| COMMANDS.map(|it| question(path, it)));
        let answers = self.ask(METHOD, &Vec::from_iter(questions), budget)?;
        let mut reports = vec![Vec::new(); paths.len()];
        for (index, answer) in answers.into_iter().enumerate() {
            let mut answer = answer.map_err(|error| self.failed(METHOD, error))?;
            let body = answer.get_mut("body").map(Value::take).unwrap_or_default();
            let found =
                tsserver_report(body).map_err(|it| self.unusable(METHOD, it.to_string()))?;
            reports[index / COMMANDS.len()].extend(found);
        }
        Ok(reports)
    }
}

fn tsserver_report(body: Value) -> serde_json::Result<Vec<Diagnostic>> {
    #[derive(Deserialize)]
    struct TsPosition {
        line: u32,
        offset: u32,
    }
    #[derive(Deserialize)]
    struct Item {
        start: TsPosition,
        end: TsPosition,
        text: String,
        code: Option<u32>,
        category: String,
    }
    let position = |at: TsPosition| Position {
        line: at.line.saturating_sub(1),
        column: at.offset.saturating_sub(1),
    };
    let convert = |item: Item| Diagnostic {
        span: Span { start: position(item.start), end: position(item.end) },
        severity: if item.category == "error" { Severity::Error } else { Severity::Warning },
        code: item.code.map(|code| format!("TS{code}")),
        message: item.text,
    };
    Ok(Vec::<Item>::deserialize(body)?.into_iter().map(convert).collect())
}
