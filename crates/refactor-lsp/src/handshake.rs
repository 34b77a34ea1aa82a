//! What this client says about itself, and how it answers a server's own requests.

use std::path::{Path, PathBuf};

use lsp_server::{ErrorCode, Request, Response};
use refactor_text::Encoding;
use serde_json::{Value, json};

use crate::{Profile, uri};

/// Left out on purpose: snippets, location links, and `willRename`, which makes rust-analyzer drop
/// the text edits of a rename that moves files.
pub(crate) fn initialize_params(profile: &Profile, root: &Path, folders: &[PathBuf]) -> Value {
    let folder = |path: &PathBuf| json!({ "uri": uri::from_path(path), "name": path.file_name().unwrap_or_default().to_string_lossy() });
    let folders: Vec<_> = [root.to_owned()].iter().chain(folders).map(folder).collect();
    let root = uri::from_path(root);
    // TypeScript 7 refuses a null.
    let table = |value: &Value| if value.is_null() { json!({}) } else { value.clone() };
    json!({
        "processId": std::process::id(),
        "clientInfo": { "name": "refactor", "version": env!("CARGO_PKG_VERSION") },
        "rootUri": root,
        "workspaceFolders": folders,
        "initializationOptions": table(&profile.settings),
        "capabilities": {
            "general": { "positionEncodings": ["utf-8", "utf-16"] },
            "window": { "workDoneProgress": true },
            "workspace": {
                "configuration": profile.is_configured,
                // Without this, a server watches the files itself.
                "didChangeWatchedFiles": { "dynamicRegistration": true },
                "workspaceEdit": { "documentChanges": true, "resourceOperations": ["create", "rename", "delete"] },
            },
            "textDocument": {
                // With this, a server computes diagnostics only when asked.
                "diagnostic": {},
                "publishDiagnostics": { "versionSupport": true },
                "codeAction": {
                    "codeActionLiteralSupport": { "codeActionKind": { "valueSet": ["", "quickfix", "refactor", "source"] } },
                    "dataSupport": true,
                    "resolveSupport": { "properties": ["edit"] },
                },
            },
            "experimental": table(&profile.experimental_capabilities),
        },
    })
}

pub(crate) fn negotiated_encoding(result: &Value) -> Result<Encoding, String> {
    let capabilities = result["capabilities"].as_object().ok_or("it has no capabilities")?;
    match capabilities.get("positionEncoding").and_then(Value::as_str) {
        Some("utf-8") => Ok(Encoding::Utf8),
        Some("utf-16") | None => Ok(Encoding::Utf16),
        Some(other) => Err(format!("the position encoding `{other}` was not offered")),
    }
}

pub(crate) fn answer(request: Request, settings: &Value) -> Response {
    let result = match request.method.as_str() {
        "workspace/configuration" => {
            let items = request.params["items"].as_array().into_iter().flatten();
            items
                .map(|it| section(settings, it["section"].as_str().unwrap_or_default()).clone())
                .collect()
        }
        "workspace/applyEdit" => {
            json!({ "applied": false, "failureReason": "this client takes no edit it did not ask for" })
        }
        "client/registerCapability"
        | "client/unregisterCapability"
        | "window/workDoneProgress/create"
        | "window/showMessageRequest" => Value::Null,
        method if method.ends_with("/refresh") => Value::Null,
        method => {
            return Response::new_err(
                request.id,
                ErrorCode::MethodNotFound as i32,
                format!("unknown: {method}"),
            );
        }
    };
    Response::new_ok(request.id, result)
}

/// Settings that lack the section are taken to be its content, as `gopls` asks for `gopls`.
fn section<'a>(settings: &'a Value, name: &str) -> &'a Value {
    let nested = || name.split('.').try_fold(settings, |table, key| table.get(key));
    settings.get(name).or_else(nested).unwrap_or(settings)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_an_offered_encoding_is_accepted() {
        let chosen = |name: Value| {
            negotiated_encoding(&json!({ "capabilities": { "positionEncoding": name } })).ok()
        };
        assert_eq!(
            [json!("utf-8"), Value::Null, json!("utf-32")].map(chosen),
            [Some(Encoding::Utf8), Some(Encoding::Utf16), None]
        );
        assert!(negotiated_encoding(&Value::Null).is_err());
    }

    #[test]
    fn every_request_gets_an_answer_and_no_edit_is_applied() {
        let ask = |method: &str| {
            answer(Request::new(1.into(), method.into(), json!({ "items": [{}, {}] })), &json!(7))
                .response_result
        };
        assert_eq!(ask("workspace/configuration").unwrap(), json!([7, 7]));
        assert_eq!(ask("workspace/applyEdit").unwrap()["applied"], false);
        assert_eq!(ask("other").unwrap_err().code, ErrorCode::MethodNotFound as i32);
    }

    #[test]
    fn a_section_is_looked_up_by_its_dotted_name() {
        let settings = json!({ "a": { "b": 1 }, "c.d": 2 });
        let found = ["a.b", "c.d", "own"].map(|name| section(&settings, name).clone());
        assert_eq!(found, [json!(1), json!(2), settings.clone()]);
    }
}
