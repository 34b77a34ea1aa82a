//! Converts between LSP JSON and this crate's types. What is not understood is an error, never
//! skipped. Structures that hold a URI are declared here, for the reason given in [`crate::uri`].

use std::collections::BTreeMap;
use std::path::Path;

use lsp_types::{DiagnosticSeverity, InsertTextFormat, NumberOrString, Range};
use refactor_text::Position;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::uri::{from_path, to_path};
use crate::{At, Diagnostic, Location, Severity, Span, Step, WorkspaceChange};

pub(crate) fn document(path: &Path) -> Value {
    json!({ "textDocument": { "uri": from_path(path) } })
}

pub(crate) fn at(at: &At) -> Value {
    let mut params = document(&at.path);
    params["position"] = json!(lsp_types::Position::new(at.position.line, at.position.column));
    params
}

pub(crate) fn range(span: Span) -> Value {
    let position = |at: Position| lsp_types::Position::new(at.line, at.column);
    json!(Range::new(position(span.start), position(span.end)))
}

pub(crate) fn locations(answer: Value) -> Result<Vec<Location>, String> {
    #[derive(Deserialize)]
    struct LocationOrLink {
        #[serde(alias = "targetUri")]
        uri: String,
        #[serde(alias = "targetSelectionRange")]
        range: Range,
    }
    let found: Vec<LocationOrLink> = match answer {
        Value::Null => Vec::new(),
        Value::Array(_) => decode(answer)?,
        one => vec![decode(one)?],
    };
    found
        .into_iter()
        .map(|found| Ok(Location { path: to_path(&found.uri)?, span: span(found.range) }))
        .collect()
}

pub(crate) fn hover(answer: Value) -> Result<Option<String>, String> {
    use lsp_types::{Hover, HoverContents, MarkedString};
    let text = |part| match part {
        MarkedString::String(text) => text,
        MarkedString::LanguageString(code) => code.value,
    };
    let text = decode::<Option<Hover>>(answer)?.map(|hover| match hover.contents {
        HoverContents::Scalar(part) => text(part),
        HoverContents::Array(parts) => parts.into_iter().map(text).collect::<Vec<_>>().join("\n"),
        HoverContents::Markup(markup) => markup.value,
    });
    Ok(text.filter(|it| !it.trim().is_empty()))
}

pub(crate) fn expansion(answer: Value) -> Result<Option<String>, String> {
    #[derive(Deserialize)]
    struct Expanded {
        expansion: String,
    }
    Ok(decode::<Option<Expanded>>(answer)?.map(|expanded| expanded.expansion))
}

pub(crate) fn diagnostics(report: Value) -> Result<Vec<Diagnostic>, String> {
    #[derive(Deserialize)]
    struct Report {
        items: Vec<Item>,
    }
    #[derive(Deserialize)]
    struct Item {
        range: Range,
        severity: Option<DiagnosticSeverity>,
        code: Option<NumberOrString>,
        message: String,
    }
    // gopls leaves the kind empty.
    if !matches!(report["kind"].as_str(), Some("full" | "")) {
        return Err("it is not a full report".into());
    }
    let convert = |item: Item| Diagnostic {
        span: span(item.range),
        severity: match item.severity {
            Some(DiagnosticSeverity::WARNING) => Severity::Warning,
            Some(DiagnosticSeverity::INFORMATION) => Severity::Information,
            Some(DiagnosticSeverity::HINT) => Severity::Hint,
            _ => Severity::Error,
        },
        code: item.code.map(|code| match code {
            NumberOrString::Number(number) => number.to_string(),
            NumberOrString::String(text) => text,
        }),
        message: item.message,
    };
    Ok(decode::<Report>(report)?.items.into_iter().map(convert).collect())
}

pub(crate) fn workspace_change(edit: Value) -> Result<WorkspaceChange, String> {
    #[derive(Default, Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Edit {
        document_changes: Option<Vec<Value>>,
        changes: Option<BTreeMap<String, Vec<TextEdit>>>,
    }
    let edit = decode::<Option<Edit>>(edit)?.unwrap_or_default();
    let steps: Result<_, _> = match edit.document_changes {
        Some(changes) => changes.into_iter().map(step).collect(),
        None => {
            edit.changes.into_iter().flatten().map(|(uri, edits)| edit_step(&uri, edits)).collect()
        }
    };
    Ok(WorkspaceChange { steps: steps? })
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct TextEdit {
    range: Range,
    new_text: String,
    insert_text_format: Option<InsertTextFormat>,
}

fn step(mut change: Value) -> Result<Step, String> {
    let path = |field: &str| {
        to_path(change[field].as_str().ok_or_else(|| format!("a file operation has no `{field}`"))?)
    };
    match change["kind"].as_str() {
        Some("create") => Ok(Step::Create { path: path("uri")? }),
        Some("rename") => Ok(Step::Move { from: path("oldUri")?, to: path("newUri")? }),
        Some("delete") => Ok(Step::Delete { path: path("uri")? }),
        Some(other) => Err(format!("`{other}` is no file operation")),
        None => {
            let edits = decode(change.get_mut("edits").map(Value::take).unwrap_or_default())?;
            edit_step(change["textDocument"]["uri"].as_str().ok_or("an edit names no file")?, edits)
        }
    }
}

fn edit_step(uri: &str, edits: Vec<TextEdit>) -> Result<Step, String> {
    if edits.iter().any(|edit| edit.insert_text_format == Some(InsertTextFormat::SNIPPET)) {
        return Err("an edit is a snippet, which was not asked for".into());
    }
    let edits = edits.into_iter().map(|edit| (span(edit.range), edit.new_text)).collect();
    Ok(Step::Edit { path: to_path(uri)?, edits })
}

fn span(range: Range) -> Span {
    let position = |at: lsp_types::Position| Position { line: at.line, column: at.character };
    Span { start: position(range.start), end: position(range.end) }
}

fn decode<T: DeserializeOwned>(value: Value) -> Result<T, String> {
    serde_json::from_value(value).map_err(|error| format!("{:.200}", error.to_string()))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn line(line: u32) -> Range {
        Range::new(lsp_types::Position::new(line, 0), lsp_types::Position::new(line, 1))
    }

    #[test]
    fn a_link_and_a_lone_location_both_give_the_name() {
        let expected = Ok(vec![Location { path: "/a".into(), span: span(line(2)) }]);
        let link = json!({ "targetUri": "file:///a", "targetRange": line(1), "targetSelectionRange": line(2) });
        assert_eq!(locations(json!([link])), expected);
        assert_eq!(locations(json!({ "uri": "file:///a", "range": line(2) })), expected);
    }

    #[test]
    fn both_forms_of_an_edit_give_steps_in_order() {
        let edits = json!([{ "range": line(0), "newText": "x" }]);
        let edit = Step::Edit { path: "/a".into(), edits: vec![(span(line(0)), "x".into())] };
        let steps = |edit| workspace_change(edit).unwrap().steps;
        assert_eq!(
            steps(json!({ "changes": { "file:///a": edits } })),
            std::slice::from_ref(&edit)
        );
        let changes = json!([
            { "kind": "create", "uri": "file:///a" },
            { "textDocument": { "uri": "file:///a" }, "edits": edits },
            { "kind": "rename", "oldUri": "file:///a", "newUri": "file:///b" },
            { "kind": "delete", "uri": "file:///b" },
        ]);
        let moved = Step::Move { from: "/a".into(), to: "/b".into() };
        let expected =
            [Step::Create { path: "/a".into() }, edit, moved, Step::Delete { path: "/b".into() }];
        assert_eq!(steps(json!({ "documentChanges": changes })), expected);
        assert_eq!(steps(Value::Null), []);
    }

    #[test]
    fn a_step_that_is_not_understood_fails_the_whole_edit() {
        for change in [
            json!(1),
            json!({ "kind": "copy" }),
            json!({ "kind": "create" }),
            json!({ "edits": [] }),
        ] {
            assert!(workspace_change(json!({ "documentChanges": [change] })).is_err(), "{change}");
        }
    }

    #[test]
    fn only_a_full_report_can_be_clean() {
        assert_eq!(diagnostics(json!({ "kind": "full", "items": [] })), Ok(vec![]));
        for report in [
            Value::Null,
            json!([]),
            json!({ "kind": "full" }),
            json!({ "kind": "unchanged", "items": [] }),
        ] {
            assert!(diagnostics(report.clone()).is_err(), "{report}");
        }
    }

    #[test]
    fn a_diagnostic_without_a_severity_is_an_error() {
        let found = diagnostics(
            json!({ "kind": "full", "items": [{ "range": line(0), "message": "m", "code": 7 }] }),
        );
        let expected = Diagnostic {
            span: span(line(0)),
            severity: Severity::Error,
            code: Some("7".into()),
            message: "m".into(),
        };
        assert_eq!(found, Ok(vec![expected]));
    }
}
