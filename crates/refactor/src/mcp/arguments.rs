//! Reads a call's arguments. A mistake is a tool error that names the argument, so a model can mend it.

use std::path::PathBuf;
use std::sync::LazyLock;

use clap::Subcommand;
use refactor_engine::request::{Options, Request};
use refactor_engine::{Error, ErrorKind};
use rmcp::model::{JsonObject, Tool};
use serde::Deserialize;
use serde_json::Value;

use super::tools::{self, ExtraTool, elements};

static OPTIONS: LazyLock<JsonObject> = LazyLock::new(tools::options);

#[derive(Debug)]
pub struct ToolCall {
    pub job: Job,
    pub options: Options,
    pub root: Option<PathBuf>,
}

#[derive(Debug)]
pub enum Job {
    Request(Box<Request>),
    ExtraTool(ExtraTool),
}

pub fn parse(tool: &Tool, mut given: JsonObject, defaults: &Options) -> Result<ToolCall, Error> {
    let usage = |message: String| Error::new(ErrorKind::Usage, message, synopsis(tool));
    let (mut own, mut shared) = (JsonObject::new(), JsonObject::new());
    drop_nulls(&mut given);
    for (name, value) in given {
        let value = match OPTIONS.get(&name).or(tool.input_schema["properties"].get(&name)) {
            Some(schema) => coerce(&name, value, schema).map_err(usage)?,
            // It may be another name for an argument, which only the request's type knows.
            None => value,
        };
        if OPTIONS.contains_key(&name) { &mut shared } else { &mut own }.insert(name, value);
    }
    if own.insert("op".into(), tool.name.as_ref().into()).is_some() {
        return Err(usage("unknown argument `op`".into()));
    }
    let root = shared.remove("root").and_then(|root| root.as_str().map(PathBuf::from));
    let unreadable = |cause: serde_json::Error| {
        let cause = cause.to_string().replacen("field", "argument", 1);
        // The hint has the whole list; serde's would lack the options.
        usage(cause.split_once("`, ").map_or(cause.clone(), |(what, _)| format!("{what}`")))
    };
    let job = if Request::has_subcommand(&tool.name) {
        Request::deserialize(Value::from(own)).map(|request| Job::Request(Box::new(request)))
    } else {
        ExtraTool::deserialize(Value::from(own)).map(Job::ExtraTool)
    };
    let options = Options::deserialize(Value::from(shared)).map_err(unreadable)?;
    if options.timeout.is_some_and(|seconds| seconds < 0.0) {
        return Err(usage("`timeout` cannot be negative".into()));
    }
    Ok(ToolCall { job: job.map_err(unreadable)?, options: or_defaults(options, defaults), root })
}

/// Some models send null for each argument that they leave out, in the steps of a batch too.
fn drop_nulls(arguments: &mut JsonObject) {
    arguments.retain(|_, value| !value.is_null());
    let steps = arguments.get_mut("steps").and_then(Value::as_array_mut).into_iter().flatten();
    steps.filter_map(Value::as_object_mut).for_each(drop_nulls);
}

fn or_defaults(options: Options, defaults: &Options) -> Options {
    Options {
        dry_run: options.dry_run || defaults.dry_run,
        verify: options.verify.or(defaults.verify),
        allow: [options.allow, defaults.allow.clone()].concat(),
        timeout: options.timeout.or(defaults.timeout),
        format: options.format || defaults.format && !options.no_format,
        no_format: options.no_format || defaults.no_format && !options.format,
        timings: defaults.timings,
    }
}

/// The value, if it has the schema's type. One string stands for a list of one, as one flag does.
fn coerce(name: &str, value: Value, schema: &Value) -> Result<Value, String> {
    let is_repeatable = schema["items"]["type"] == "string" && name != "command";
    let value = if is_repeatable && value.is_string() { vec![value].into() } else { value };
    if fits(&value, schema) { Ok(value) } else { Err(format!("`{name}` must be {}", kind(schema))) }
}

fn fits(value: &Value, schema: &Value) -> bool {
    match value {
        Value::Array(items) => {
            schema["type"] == "array" && items.iter().all(|item| fits(item, &schema["items"]))
        }
        _ if schema["enum"].is_array() => elements(&schema["enum"]).any(|choice| choice == value),
        Value::String(_) => schema["type"] == "string",
        Value::Bool(_) => schema["type"] == "boolean",
        Value::Number(_) => schema["type"] == "number" || schema["type"] == "integer",
        Value::Object(_) => schema["type"] == "object",
        Value::Null => false,
    }
}

fn kind(schema: &Value) -> String {
    let choices: Vec<_> = elements(&schema["enum"]).map(Value::to_string).collect();
    match schema["type"].as_str().unwrap_or_default() {
        _ if !choices.is_empty() => format!("one of {}", choices.join(", ")),
        "array" => format!("a list, each item {}", kind(&schema["items"])),
        "boolean" => "true or false".into(),
        vowel @ ("object" | "integer") => format!("an {vowel}"),
        other => format!("a {other}"),
    }
}

/// "`rename` takes symbol, new_name; optional: allow, dry_run"
fn synopsis(tool: &Tool) -> String {
    let required = tool.input_schema.get("required").into_iter().flat_map(elements);
    let required: Vec<_> = required.filter_map(Value::as_str).collect();
    let all = tool.input_schema["properties"].as_object().into_iter().flat_map(JsonObject::keys);
    let optional: Vec<_> = all.map(String::as_str).filter(|it| !required.contains(it)).collect();
    let parts = [("needs", required), ("may have", optional)].into_iter();
    let parts = parts.filter(|(_, names)| !names.is_empty());
    let parts: Vec<_> = parts.map(|(verb, names)| format!("{verb} {}", names.join(", "))).collect();
    format!("`{}` {}", tool.name, parts.join(", and "))
}

#[cfg(test)]
mod tests {
    use refactor_engine::request::{Level, Risk};
    use serde_json::json;

    use super::*;

    fn parsed(name: &str, given: Value, defaults: &Options) -> Result<ToolCall, Error> {
        let tool = tools::list(true).into_iter().find(|tool| tool.name == name).unwrap();
        parse(&tool, given.as_object().unwrap().clone(), defaults)
    }

    #[test]
    fn a_mistake_names_its_argument() {
        for (tool, given, message) in [
            ("rename", json!({"symbol": "a"}), "missing argument `new_name`"),
            ("refs", json!({"symbol": 3}), "`symbol` must be a string"),
            ("refs", json!({"symbol": "a", "force": true}), "unknown argument `force`"),
            ("delete", json!({"symbol": "a", "dryRun": true}), "unknown argument `dryRun`"),
            ("status", json!({"all": true}), "unknown argument `all`"),
            ("log", json!({"op": "undo"}), "unknown argument `op`"),
            ("undo", json!({"dry_run": "yes"}), "`dry_run` must be true or false"),
            ("undo", json!({"timeout": -1}), "`timeout` cannot be negative"),
            (
                "log",
                json!({"verify": "all"}),
                r#"`verify` must be one of "syntax", "analyzer", "compile", "tests""#,
            ),
            ("exec", json!({"command": "ls -l"}), "`command` must be a list, each item a string"),
        ] {
            let error = parsed(tool, given, &Options::default()).unwrap_err();
            assert_eq!((error.kind, &*error.to_string()), (ErrorKind::Usage, message));
            assert!(error.hint.to_string().starts_with(&format!("`{tool}` ")), "{}", error.hint);
        }
    }

    #[test]
    fn nulls_single_values_and_other_names_are_understood() {
        let given = json!({"path": "a.rs", "allow": "syntax", "root": null, "dry_run": null});
        let ToolCall { job, options, root } = parsed("check", given, &Options::default()).unwrap();
        assert!(format!("{job:?}").contains(r#"paths: ["a.rs"]"#), "{job:?}");
        assert_eq!((options.allow, root), (vec![Risk::Syntax], None));
        let steps = json!({"steps": [{"op": "write", "path": "a", "text": "", "exact": null}]});
        let job = parsed("batch", steps, &Options::default()).unwrap().job;
        assert!(!format!("{job:?}").contains("Null"), "{job:?}");
    }

    #[test]
    fn a_call_overrides_the_servers_level_but_not_its_dry_run() {
        let defaults =
            Options { dry_run: true, verify: Some(Level::Compile), ..Options::default() };
        let options = |given| parsed("undo", given, &defaults).unwrap().options;
        assert_eq!(options(json!({})).verify, Some(Level::Compile));
        let own = options(json!({"verify": "syntax", "dry_run": false}));
        assert_eq!((own.verify, own.dry_run), (Some(Level::Syntax), true));
    }
}
