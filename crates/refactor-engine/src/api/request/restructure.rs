//! The requests that rearrange code.

use std::path::PathBuf;

use clap::Args;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Decisions, Request, one_or_many};
use crate::api::{Error, ErrorKind, Result, text};

/// The most steps that one batch may have.
const MAX_STEPS: usize = 1000;

#[derive(Debug, Clone, Args, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[command(group = clap::ArgGroup::new("place").required(true))]
pub struct Move {
    /// Symbols, or one path
    #[arg(required = true)]
    #[serde(deserialize_with = "one_or_many")]
    pub symbol: Vec<String>,
    /// A file, folder or module, new or not, a class or 'impl T'
    #[arg(long, value_name = "DESTINATION", group = "place")]
    pub to: Option<String>,
    #[arg(long, value_name = "FILE", group = "place", help = "Merge the file into this one")]
    pub into: Option<String>,
    /// In place of `to`: right before this symbol
    #[arg(long, value_name = "SYMBOL", group = "place")]
    pub before: Option<String>,
    #[arg(long, value_name = "SYMBOL", group = "place", help = "Or right after this one")]
    pub after: Option<String>,
    #[arg(long, help = "Re-export from the old place")]
    #[serde(default)]
    pub keep_exports: bool,
    #[command(flatten)]
    #[serde(flatten)]
    pub decisions: Decisions,
}

impl Move {
    pub(crate) fn destination(&self) -> &str {
        self.to.as_deref().or(self.into.as_deref()).unwrap_or_default()
    }
}

#[derive(Debug, Clone, Args, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Delete {
    /// name, Type::name, name@FILE[:LINE[:COLUMN]] or @handle
    #[arg(required = true)]
    #[serde(deserialize_with = "one_or_many")]
    pub symbol: Vec<String>,
    /// First point every use at this symbol
    #[arg(long, value_name = "OTHER")]
    pub r#use: Option<String>,
    #[command(flatten)]
    #[serde(flatten)]
    pub decisions: Decisions,
}

#[derive(Debug, Clone, Args, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Extract {
    #[arg(value_name = "FILE")]
    pub path: PathBuf,
    /// Text that occurs once in the file
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    pub at: String,
    /// Select on to the end of the next such text
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    pub until: Option<String>,
    /// Its name
    #[arg(long, value_name = "NAME", required_unless_present = "variable")]
    pub function: Option<String>,
    /// Its name
    #[arg(long, value_name = "NAME", conflicts_with = "function")]
    pub variable: Option<String>,
}

#[derive(Debug, Clone, Args, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Inline {
    /// name, Type::name, name@FILE[:LINE[:COLUMN]] or @handle
    pub symbol: String,
    #[command(flatten)]
    #[serde(flatten)]
    pub decisions: Decisions,
}

#[derive(Debug, Clone, Args, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Action {
    #[arg(value_name = "FILE")]
    pub path: PathBuf,
    /// Text that occurs once in the file: the selection, and a cursor at its start
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    pub at: String,
    /// The action to apply [default: list them]
    pub title: Option<String>,
}

#[derive(Debug, Clone, Args, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Batch {
    /// Each is {"op": a writing command, ...its arguments}, {"op":"remove_file","path"} or {"op":"move_file","path","to"}
    #[arg(skip)]
    pub steps: Vec<Value>,
}

pub(crate) enum Step {
    Request(Box<Request>),
    File(FileStep),
}

#[derive(Deserialize)]
#[serde(tag = "op", rename_all = "snake_case", deny_unknown_fields)]
pub(crate) enum FileStep {
    RemoveFile {
        path: PathBuf,
    },
    MoveFile {
        #[serde(alias = "from")]
        path: PathBuf,
        #[serde(alias = "new_path")]
        to: PathBuf,
    },
}

const FORM: &str = r#"give a JSON array such as [{"op":"rename","symbol":"a","new_name":"b"}]; `op` is rename, signature, move, delete, extract, inline, rewrite, replace, insert, action, edit, write, patch, remove_file or move_file"#;

impl Batch {
    pub(super) fn read_steps(&mut self, input: &str) -> Result<()> {
        self.steps = serde_json::from_str(input.trim_start_matches(refactor_text::BOM)).map_err(
            |cause| {
                Error::new(ErrorKind::Input, format!("stdin is not a list of steps: {cause}"), FORM)
            },
        )?;
        Ok(())
    }

    pub(crate) fn parsed(&self) -> Result<Vec<Step>> {
        if self.steps.len() > MAX_STEPS {
            return Err(Error::new(
                ErrorKind::Input,
                format!("a batch has at most {MAX_STEPS} steps"),
                "split it",
            ));
        }
        let parse = |(index, step)| parse_step(step).map_err(|error| self.in_step(index, error));
        self.steps.iter().enumerate().map(parse).collect()
    }

    /// `error`, saying which step it is about.
    pub(crate) fn in_step(&self, index: usize, error: Error) -> Error {
        let op = self.steps[index]["op"].as_str().map(|op| format!(", {op}")).unwrap_or_default();
        let message = format!("step {} of {} (index {index}{op}): ", index + 1, self.steps.len(),);
        Error { message: text![message, error.message], ..error }
    }
}

fn parse_step(step: &Value) -> Result<Step> {
    if let Some(option) =
        ["dry_run", "verify", "allow", "timeout"].into_iter().find(|it| !step[it].is_null())
    {
        return Err(Error::new(
            ErrorKind::Input,
            format!("`{option}` belongs to the whole batch"),
            "give it beside the steps",
        ));
    }
    let parsed = match step["op"].as_str() {
        Some("remove_file" | "move_file") => FileStep::deserialize(step).map(Step::File),
        _ => Box::deserialize(step).map(Step::Request),
    };
    match parsed.map_err(|cause| Error::new(ErrorKind::Input, cause.to_string(), FORM))? {
        Step::Request(request) if !request.is_step() => {
            Err(Error::new(ErrorKind::Input, "it cannot be a step", FORM))
        }
        step => Ok(step),
    }
}
