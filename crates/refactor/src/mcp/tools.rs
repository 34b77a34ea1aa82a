//! The tool list, generated from `Request`. It is kept short, since every conversation includes it.
//!
//! `stop` is no tool, since it would cancel other callers' requests.

use clap::Subcommand;
use refactor_engine::request::{Options, Request};
use rmcp::model::{JsonObject, Tool, ToolAnnotations};
use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use serde::Deserialize;
use serde_json::{Value, json};

/// The tools that have no `Request`.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(tag = "op", rename_all = "snake_case", deny_unknown_fields)]
pub enum ExtraTool {
    /// Get the next part of a reply that was cut
    More { id: String },
    /// Show the daemon and its language servers
    Status {},
    /// Show what is installed, and how to get what is not
    Doctor {},
    /// Run a command, then list the files it changed; they are neither checked nor undoable
    Exec {
        /// The program and its arguments; no shell reads them
        command: Vec<String>,
    },
}

/// A tool that is not named here counts as destructive, which is the safe guess for a new one.
pub fn is_read_only(tool: &str) -> bool {
    matches!(tool, "refs" | "explain" | "find" | "outline" | "read" | "check" | "log")
        || matches!(tool, "more" | "status" | "doctor")
}

/// The options worth listing. Every tool accepts them all, as every command does.
fn options_of(tool: &str) -> &'static [&'static str] {
    match tool {
        "check" => &["verify", "timeout"],
        "refs" | "exec" => &["timeout"],
        _ if is_read_only(tool) => &[],
        "rename" | "signature" | "move" | "delete" | "extract" | "inline" | "rewrite"
        | "action" => &["dry_run", "verify", "allow", "timeout", "no_format"],
        "apply" | "undo" => &["dry_run", "verify", "allow", "timeout"],
        "batch" => &["dry_run", "verify", "allow", "timeout", "format", "no_format"],
        _ => &["dry_run", "verify", "allow", "timeout", "format"],
    }
}

pub fn list(exec: bool) -> Vec<Tool> {
    let grammar = Request::augment_subcommands(clap::Command::new("refactor"));
    let (requests, extras) = (schema_of::<Request>(), schema_of::<ExtraTool>());
    let variants = [&requests, &extras].into_iter().flat_map(|schema| elements(&schema["oneOf"]));
    let options = options();
    let tools = variants.map(|variant| tool(variant, &options, &grammar));
    tools.filter(|tool| exec || tool.name != "exec").collect()
}

/// The arguments that every tool takes, by name. The server's instructions describe them.
pub fn options() -> JsonObject {
    let schema = schema_of::<Options>();
    let fields = schema["properties"].as_object().into_iter().flatten();
    let mut options: JsonObject = fields.map(|(name, it)| (name.clone(), bare(it))).collect();
    options.insert("root".into(), json!({"type": "string"}));
    options
}

fn tool(variant: &Value, options: &JsonObject, grammar: &clap::Command) -> Tool {
    let name = variant["properties"]["op"]["const"].as_str().unwrap_or_default();
    let mut properties = JsonObject::new();
    for (field, schema) in variant["properties"].as_object().into_iter().flatten() {
        let mut property = bare(schema);
        if let Some(help) =
            schema["description"].as_str().filter(|it| !is_said_elsewhere(field, it))
        {
            let form = grammar.find_subcommand(name).and_then(|command| form_of(command, field));
            property["description"] = (form.unwrap_or_default() + &plain(help)).into();
        }
        properties.insert(field.clone(), property);
    }
    properties.remove("op");
    for &option in options_of(name).iter().chain((name != "more").then_some(&"root")) {
        properties.insert(option.into(), options[option].clone());
    }
    // A refusal names the value to give, and a wrong one is answered with all of them.
    if let Some(allow) = properties.get_mut("allow") {
        allow["items"] = json!({"type": "string"});
    }
    let mut schema = JsonObject::new();
    schema.insert("type".into(), "object".into());
    schema.insert("properties".into(), properties.into());
    let required: Vec<_> = elements(&variant["required"]).filter(|it| *it != "op").collect();
    if !required.is_empty() {
        schema.insert("required".into(), json!(required));
    }
    // Without a hint, the protocol takes a tool for one that writes and may destroy.
    let hints = ToolAnnotations::new().open_world(name == "exec");
    let hints = match name {
        "insert" => hints.destructive(false),
        _ if is_read_only(name) => hints.read_only(true),
        _ => hints,
    };
    let description = plain(variant["description"].as_str().unwrap_or_default());
    Tool::new(name.to_owned(), description, schema).with_annotations(hints)
}

/// The instructions give the forms of a symbol, and a refusal explains the arguments that answer it.
fn is_said_elsewhere(field: &str, help: &str) -> bool {
    matches!(field, "edit_site" | "unresolved")
        || help.starts_with("name, ") && help.ends_with("@handle")
}

/// A value's own syntax, such as `OLD=NEW`, which `--help` shows beside the flag.
fn form_of(command: &clap::Command, field: &str) -> Option<String> {
    let argument = command.get_arguments().find(|argument| argument.get_id() == field)?;
    let form = argument.get_value_names()?.first()?.trim_matches('\'');
    form.contains('=').then(|| format!("{form}. "))
}

fn plain(help: &str) -> String {
    help.trim_end_matches("; repeatable").replace('\n', " ")
}

/// Only the type, in the subset of JSON Schema that every host reads: no unions, no references.
fn bare(schema: &Value) -> Value {
    let alternatives = || elements(&schema["anyOf"]).chain(elements(&schema["oneOf"]));
    let choices = choices(schema);
    if !choices.is_empty() {
        return json!({"type": "string", "enum": choices});
    }
    let mut kinds = elements(&schema["type"]).chain([&schema["type"]]).filter_map(Value::as_str);
    match kinds.find(|kind| *kind != "null") {
        Some("array") => json!({"type": "array", "items": bare(&schema["items"])}),
        Some(kind) => json!({"type": kind}),
        None => alternatives().next().map_or(json!({"type": "object"}), bare),
    }
}

fn choices(schema: &Value) -> Vec<&str> {
    let own = elements(&schema["enum"]).chain([&schema["const"]]).filter_map(Value::as_str);
    let alternatives = elements(&schema["anyOf"]).chain(elements(&schema["oneOf"]));
    own.chain(alternatives.flat_map(choices)).collect()
}

pub fn elements(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

fn schema_of<T: JsonSchema>() -> Value {
    let settings = SchemaSettings::draft2020_12().with(|it| it.inline_subschemas = true);
    settings.into_generator().into_root_schema_for::<T>().to_value()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_list_fits_its_limit() {
        let size = serde_json::to_string(&list(true)).unwrap().len();
        assert!(size <= 15_900, "{size} bytes leave too little of 16,000 for the envelope");
    }

    #[test]
    fn every_command_is_a_tool_with_its_flags_in_snake_case() {
        let tools = list(false);
        for command in Request::augment_subcommands(clap::Command::new("x")).get_subcommands() {
            let tool = tools.iter().find(|tool| tool.name == command.get_name()).unwrap();
            assert_eq!(tool.description, command.get_about().map(|it| it.to_string().into()));
            for argument in command.get_arguments() {
                let flag = argument.get_long().map(|long| long.replace('-', "_"));
                let name = flag.unwrap_or(argument.get_id().to_string());
                assert!(tool.input_schema["properties"][&name]["type"].is_string(), "{name}");
            }
        }
    }

    #[test]
    fn text_from_stdin_and_the_options_are_arguments() {
        let tools = list(false);
        let edit = &tools.iter().find(|tool| tool.name == "edit").unwrap().input_schema;
        assert_eq!(edit["required"], json!(["path", "old", "new"]));
        let verify = json!({"type": "string", "enum": ["syntax", "analyzer", "compile", "tests"]});
        assert_eq!(edit["properties"]["verify"], verify);
        assert_eq!(options()["allow"]["items"]["enum"][1], "new-errors");
    }
}
