//! Adds entries to a JSON settings file and takes them out, keeping its comments and its order.

use jsonc_parser::ParseOptions;
use jsonc_parser::cst::{CstInputValue, CstNode, CstObject, CstRootNode};
use serde_json::{Value, json};

pub enum Entry {
    /// `{"mcpServers": {"refactor": VALUE}}`
    Server(Value),
    /// An element of the list `hooks.EVENT`, known by the command that it runs.
    Hook { event: &'static str, command: String, value: Value },
    /// `{"version": 1}`, without which Cursor reads no hooks.
    Version,
}

const SERVERS: &str = "mcpServers";
const SERVER: &str = "refactor";
const HOOKS: &str = "hooks";

fn parse(text: &str) -> Result<(CstRootNode, CstObject), String> {
    let text = if text.trim().is_empty() { "{}\n" } else { text };
    let root = CstRootNode::parse(text, &ParseOptions::default()).map_err(|it| it.to_string())?;
    let top = root.object_value().ok_or("it is not an object")?;
    Ok((root, top))
}

/// What is there already stays as it is, even if the user has changed it.
pub fn add(text: &str, entries: &[Entry]) -> Result<String, String> {
    let (root, top) = parse(text)?;
    let object =
        |name| top.object_value_or_create(name).ok_or(format!("`{name}` is not an object"));
    for entry in entries {
        match entry {
            Entry::Version if top.get("version").is_none() => {
                top.append("version", input(&json!(1)));
            }
            Entry::Server(value) if object(SERVERS)?.get(SERVER).is_none() => {
                object(SERVERS)?.append(SERVER, input(value));
            }
            Entry::Hook { event, command, value } => {
                let list = object(HOOKS)?.array_value_or_create(event);
                let list = list.ok_or(format!("`{HOOKS}.{event}` is not a list"))?;
                let mut all = list.elements().into_iter().flat_map(|it| handlers(&it));
                if !all.any(|it| command_of(&it).is_some_and(|it| it.contains(command))) {
                    list.append(input(value));
                }
            }
            Entry::Version | Entry::Server(_) => {}
        }
    }
    Ok(root.to_string())
}

/// Takes out the entries that are still as `add` wrote them, and what held nothing else.
pub fn remove(text: &str, entries: &[Entry]) -> Result<String, String> {
    let (root, top) = parse(text)?;
    for entry in entries.iter().rev() {
        match entry {
            Entry::Server(value) => {
                let server = top.object_value(SERVERS).and_then(|it| it.get(SERVER));
                if let Some(server) =
                    server.filter(|it| it.to_serde_value().as_ref() == Some(value))
                {
                    server.remove();
                    remove_if_empty(&top, SERVERS);
                }
            }
            Entry::Hook { event, command, .. } => {
                let Some(hooks) = top.object_value(HOOKS) else { continue };
                for element in hooks.array_value(event).map(|it| it.elements()).unwrap_or_default()
                {
                    let is_ours = |it: &CstNode| command_of(it).as_ref() == Some(command);
                    let (ours, others): (Vec<_>, Vec<_>) =
                        handlers(&element).into_iter().partition(is_ours);
                    if !ours.is_empty() && others.is_empty() {
                        element.remove();
                        remove_if_empty(&hooks, event);
                        remove_if_empty(&top, HOOKS);
                    } else {
                        ours.into_iter().for_each(CstNode::remove);
                    }
                }
            }
            Entry::Version if top.properties().len() == 1 => {
                top.get("version").into_iter().for_each(|it| it.remove());
            }
            Entry::Version => {}
        }
    }
    let left = root.to_string();
    Ok(match () {
        () if text.trim().is_empty() => text.to_owned(),
        () if left != text && is_empty(&left) => String::new(),
        () => left,
    })
}

/// A comment counts as content.
fn is_empty(container: &str) -> bool {
    container.chars().all(|it| it.is_whitespace() || "{}[]".contains(it))
}

fn remove_if_empty(object: &CstObject, name: &str) {
    let property =
        object.get(name).filter(|it| it.value().is_some_and(|it| is_empty(&it.to_string())));
    property.into_iter().for_each(|it| it.remove());
}

/// A list's element is a group of handlers, or for Cursor a handler itself.
fn handlers(element: &CstNode) -> Vec<CstNode> {
    let group = element.as_object().and_then(|it| it.array_value(HOOKS));
    group.map_or_else(|| vec![element.clone()], |it| it.elements())
}

fn command_of(handler: &CstNode) -> Option<String> {
    Some(handler.to_serde_value()?.get("command")?.as_str()?.to_owned())
}

fn input(value: &Value) -> CstInputValue {
    match value {
        Value::Null => CstInputValue::Null,
        Value::Bool(it) => CstInputValue::Bool(*it),
        Value::Number(it) => CstInputValue::Number(it.to_string()),
        Value::String(it) => CstInputValue::String(it.clone()),
        Value::Array(all) => CstInputValue::Array(all.iter().map(input).collect()),
        Value::Object(all) => {
            CstInputValue::Object(all.iter().map(|(name, it)| (name.clone(), input(it))).collect())
        }
    }
}
