//! Reads a host's event, and words the answer as that host expects it.

use std::path::PathBuf;

use refactor_engine::request::Request;
use serde_json::{Value, json};

use crate::hosts::host::{Host, Moment};

pub struct Event {
    host: Host,
    name: &'static str,
    pub moment: Moment,
    pub session: String,
    pub folder: Option<PathBuf>,
    /// The file that the tool names.
    pub file: Option<PathBuf>,
    /// The request that has the same result as the tool.
    pub edit: Option<Request>,
    /// The agent stops for the second time, or because it was interrupted.
    pub must_stop: bool,
}

impl Event {
    /// `None` for an event that is not this host's, or is of no interest.
    pub fn parse(host: Host, text: &str) -> Option<Self> {
        let message: Value =
            serde_json::from_str(text.trim_start_matches(refactor_text::BOM)).ok()?;
        let &(name, moment) = host.events().iter().find(|it| message["hook_event_name"] == it.0)?;
        let first = |pointers: &[&str]| {
            pointers.iter().find_map(|it| message.pointer(it)?.as_str().filter(|it| !it.is_empty()))
        };
        Some(Self {
            host,
            name,
            moment,
            session: first(&["/session_id", "/conversation_id"]).unwrap_or_default().to_owned(),
            folder: first(&["/cwd", "/workspace_roots/0"]).map(PathBuf::from),
            file: first(&["/tool_input/file_path"]).map(PathBuf::from),
            edit: edit(first(&["/tool_name"]).unwrap_or_default(), &message["tool_input"]),
            must_stop: message["stop_hook_active"] == true
                || message["loop_count"].as_u64() > Some(0)
                || first(&["/status"]).is_some_and(|it| it != "completed"),
        })
    }

    /// Before a tool this denies it, after one it informs, and at a stop it has the agent go on.
    pub fn answer(&self, text: &str) -> Value {
        let name = self.name;
        match (self.host, self.moment) {
            (Host::Cursor, Moment::BeforeTool) => {
                json!({"permission": "deny", "agent_message": text, "user_message": text})
            }
            (Host::Cursor, Moment::AfterTool) => json!({"additional_context": text}),
            (Host::Cursor, Moment::Stop) => json!({"followup_message": text}),
            (Host::Gemini, Moment::BeforeTool | Moment::Stop) => {
                json!({"decision": "deny", "reason": text})
            }
            (_, Moment::BeforeTool) => json!({"hookSpecificOutput": {
                "hookEventName": name, "permissionDecision": "deny", "permissionDecisionReason": text,
            }}),
            (_, Moment::AfterTool) => {
                json!({"hookSpecificOutput": {"hookEventName": name, "additionalContext": text}})
            }
            (_, Moment::Stop) => json!({"decision": "block", "reason": text}),
        }
    }
}

fn edit(tool: &str, input: &Value) -> Option<Request> {
    let path = &input["file_path"];
    let write = |text: &Value| json!({"op": "write", "path": path, "text": text});
    let replace = |edit: &Value| match (&edit["old_string"], &edit["new_string"]) {
        (old, new) if old == "" => {
            json!({"op": "write", "path": path, "text": new, "create": true})
        }
        (old, new) => {
            let all = edit["replace_all"] == true || edit["allow_multiple"] == true;
            json!({"op": "edit", "path": path, "old": old, "new": new, "replace_all": all})
        }
    };
    let command = input["command"].as_str().unwrap_or_default();
    let request = match tool {
        "Write" | "write_file" => write(&input["content"]),
        "Edit" | "replace" => replace(input),
        "MultiEdit" => {
            json!({"op": "batch", "steps": Vec::from_iter(input["edits"].as_array()?.iter().map(replace))})
        }
        // With a quoted delimiter, the shell passes the text on as it is.
        _ if tool == "apply_patch" || command.starts_with("apply_patch <<'") => {
            json!({"op": "patch", "text": command})
        }
        _ => return None,
    };
    serde_json::from_value(request).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_event_of_another_host_is_ignored_and_odd_input_is_no_edit() {
        let event = |host, name| {
            let input = json!({"file_path": 3, "content": "x"});
            let message =
                json!({"hook_event_name": name, "tool_name": "Write", "tool_input": input});
            Event::parse(host, &message.to_string())
        };
        assert!(event(Host::ClaudeCode, "preToolUse").is_none());
        assert!(event(Host::Cursor, "preToolUse").unwrap().edit.is_none());
    }

    #[test]
    fn a_stop_is_not_held_up_twice_or_after_an_interruption() {
        for (host, message, must_stop) in [
            (Host::Codex, r#"{"hook_event_name": "Stop", "stop_hook_active": false}"#, false),
            (Host::Codex, r#"{"hook_event_name": "Stop", "stop_hook_active": true}"#, true),
            (
                Host::Cursor,
                r#"{"hook_event_name": "stop", "status": "completed", "loop_count": 0}"#,
                false,
            ),
            (Host::Cursor, r#"{"hook_event_name": "stop", "status": "aborted"}"#, true),
        ] {
            assert_eq!(Event::parse(host, message).unwrap().must_stop, must_stop, "{message}");
        }
    }
}
