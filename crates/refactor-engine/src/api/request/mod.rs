//! What a caller can ask for. The command line, `batch` steps and stored plans all use these types,
//! so each operation has one set of names. Their doc comments are the help text.

mod command_line;
mod restructure;
mod rewrite;
mod text;

use std::path::PathBuf;
use std::time::Duration;

use clap::{Args, Subcommand, ValueEnum};
use refactor_process::Environment;
pub use restructure::{Action, Batch, Delete, Extract, Inline, Move};
pub(crate) use restructure::{FileStep, Step};
pub use rewrite::Rewrite;
use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize};
pub use text::{Edit, Gutter, Insert, Patch, Read, Replace, Write};

/// One request, with everything about its caller that can change the result.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Call {
    pub request: Request,
    pub options: Options,
    /// The absolute folder that the request's paths are relative to.
    pub folder: PathBuf,
    pub author: Option<String>,
    pub environment: Environment,
}

/// How far a change is checked. Each level includes those before it.
#[derive(
    Debug,
    Clone,
    Copy,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    ValueEnum,
    Serialize,
    Deserialize,
    JsonSchema,
)]
#[serde(rename_all = "kebab-case")]
pub enum Level {
    /// Every changed file still parses
    Syntax,
    /// The language server reports no new error
    Analyzer,
    /// The compiler reports no new error
    Compile,
    /// No test newly fails or vanishes
    Tests,
}

/// A refusal that the caller may overrule, by name.
#[derive(Debug, Clone, Copy, PartialEq, Eq, ValueEnum, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Risk {
    Syntax,
    NewErrors,
    Unverified,
    WireFormat,
    SideEffects,
    LostDefinitions,
    LostAttributes,
    Tests,
}

#[derive(Debug, Clone, Default, Args, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Options {
    /// Run every check, print the diff and a plan id, write nothing
    #[arg(short = 'n', long, global = true)]
    pub dry_run: bool,
    /// How far to check [default: compile; analyzer for rename, replace and insert; syntax for edit and write]
    #[arg(long, global = true, value_name = "LEVEL")]
    pub verify: Option<Level>,
    /// Accept one risk that a refusal named; repeatable
    #[arg(long, global = true, value_name = "RISK")]
    pub allow: Vec<Risk>,
    /// Give up, writing nothing, after this long [default: 600]
    #[arg(long, global = true, value_name = "SECONDS", value_parser = seconds)]
    pub timeout: Option<f64>,
    /// Format the text that you supply, too
    #[arg(long, global = true)]
    pub format: bool,
    /// Do not run the project's formatter
    #[arg(long, global = true)]
    pub no_format: bool,
    /// Say where the time went, and how much the server was asked
    #[arg(long, global = true)]
    pub timings: bool,
}

impl Options {
    const DEFAULT_TIMEOUT: Duration = Duration::from_secs(600);

    pub fn time_limit(&self) -> Duration {
        let given =
            |seconds: f64| Duration::try_from_secs_f64(seconds.max(0.0)).unwrap_or(Duration::MAX);
        self.timeout.map_or(Self::DEFAULT_TIMEOUT, given)
    }
}

fn seconds(text: &str) -> Result<f64, &'static str> {
    let valid = |seconds: &f64| seconds.is_finite() && *seconds >= 0.0;
    text.parse().ok().filter(valid).ok_or("expected a number of seconds, such as 30 or 0.5")
}

#[derive(Debug, Clone, Subcommand, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "op", rename_all = "snake_case")]
pub enum Request {
    /// Rename a symbol everywhere; a module takes its files along
    #[command(after_help = "Example:\n  refactor rename Report::render paint --verify compile")]
    Rename(Rename),
    /// Change a function's parameters or return type, and every call
    #[command(
        after_help = "Example:\n  refactor signature render --add 'depth: u8 = 2' --retype 'name: &str = &$'"
    )]
    Signature(Box<Signature>),
    /// Move declarations or a path, or merge a file; imports follow
    #[command(after_help = "Example:\n  refactor move parse_header --to crate::header")]
    Move(Move),
    /// Delete declarations that nothing uses, and the imports that only they needed
    #[command(after_help = "Example:\n  refactor delete Report::legacy_total")]
    Delete(Delete),
    /// Replace code by its syntax, or list the matches; $A is one node, $$$A several
    #[command(
        after_help = "Example:\n  refactor rewrite 'Size::new($N).unwrap()' 'Size::of($N)' src"
    )]
    Rewrite(Rewrite),
    /// Make statements or an expression a function, or an expression a variable
    #[command(
        after_help = "Example:\n  refactor extract src/lib.rs --at 'let mut sum' --until 'sum /= 2;' --function mean"
    )]
    Extract(Extract),
    /// Replace each use of a function, variable or constant by its code, and remove it; named at a use, only that
    #[command(after_help = "Example:\n  refactor inline Name::is_blank")]
    Inline(Inline),
    /// List the language server's code actions at a place, or apply one
    #[command(
        after_help = "Example:\n  refactor action src/lib.rs --at 'price * count' 'Extract into variable'"
    )]
    Action(Action),
    /// Replace a declaration, with its docs and attributes, by new text
    #[command(after_help = "Example:\n  echo 'fn render() {}' | refactor replace @3fa91c07")]
    Replace(Replace),
    /// Put text before, after or into a declaration
    #[command(
        after_help = "Example:\n  echo 'fn paint(&self) {}' | refactor insert --into 'impl Report'"
    )]
    Insert(Insert),
    /// Replace literal text that occurs exactly once in a file
    #[command(
        after_help = "Example:\n  refactor edit src/lib.rs <<'END'\n<<<<<<< OLD\nthe text to find\n=======\nthe text to put there\n>>>>>>> NEW\nEND"
    )]
    Edit(Edit),
    /// Write a whole file, creating its folders
    #[command(
        after_help = "Example:\n  echo 'debug = true' | refactor write config/local.toml --create"
    )]
    Write(Write),
    /// Apply a unified diff or a *** Begin Patch envelope; hunks are placed by their text
    #[command(after_help = "Example:\n  refactor patch < fix.diff")]
    Patch(Patch),
    /// Run several writing operations in order, as one change that is verified once
    #[command(after_help = r#"Example:
  echo '[{"op":"rename","symbol":"a","new_name":"b"},{"op":"remove_file","path":"old.txt"}]' | refactor batch"#)]
    Batch(Batch),
    /// Write exactly what a dry run showed
    #[command(after_help = "Example:\n  refactor apply 9c41d0e2")]
    Apply(Apply),
    /// Take back your newest change, or the one named
    #[command(after_help = "Example:\n  refactor undo 9c41d0e2")]
    Undo(Undo),
    /// List every occurrence of a symbol
    #[command(after_help = "Example:\n  refactor refs render@src/report.rs")]
    Refs(Refs),
    /// Show a symbol's declaration, type, docs and implementations
    #[command(after_help = "Example:\n  refactor explain total@src/report.rs:12")]
    Explain(Explain),
    /// List the declarations of a name, with their handles
    #[command(after_help = "Example:\n  refactor find render")]
    Find(Find),
    /// List a file's declarations, with their handles
    #[command(after_help = "Example:\n  refactor outline src/lib.rs")]
    Outline(Outline),
    /// Show a file's lines, or a declaration's
    #[command(after_help = "Example:\n  refactor read src/lib.rs:10-40")]
    Read(Read),
    /// Report the errors and warnings of the tree as it is
    #[command(after_help = "Example:\n  refactor check src/lib.rs --verify compile")]
    Check(Check),
    /// List past changes, newest first
    #[command(after_help = "Example:\n  refactor log")]
    Log(Log),
    /// What a hook asks. It is neither a command nor a tool.
    #[command(skip)]
    #[schemars(skip)]
    Review(Review),
}

impl Request {
    /// Whether the command line takes this request's text from stdin.
    pub fn reads_stdin(&self) -> bool {
        matches!(
            self,
            Self::Edit(_)
                | Self::Write(_)
                | Self::Replace(_)
                | Self::Insert(_)
                | Self::Batch(_)
                | Self::Patch(_)
        )
    }

    /// Whether it can be a step of a batch.
    fn is_step(&self) -> bool {
        match self {
            Self::Rename(_) | Self::Signature(_) | Self::Move(_) | Self::Delete(_) => true,
            Self::Replace(_) | Self::Insert(_) | Self::Edit(_) | Self::Write(_) => true,
            Self::Patch(_) | Self::Extract(_) | Self::Inline(_) => true,
            Self::Rewrite(rewrite) => rewrite.template.is_some(),
            Self::Action(action) => action.title.is_some(),
            _ => false,
        }
    }

    /// The request with that text filled in.
    pub fn with_stdin(mut self, stdin: String) -> Result<Self, crate::api::Error> {
        if matches!(self, Self::Edit(_) | Self::Patch(_)) {
            text::require_line_feeds(&stdin)?;
        }
        match &mut self {
            Self::Edit(edit) => edit.read_block(&stdin)?,
            Self::Batch(batch) => batch.read_steps(&stdin)?,
            Self::Write(Write { text, .. })
            | Self::Patch(Patch { text })
            | Self::Replace(Replace { text, .. })
            | Self::Insert(Insert { text, .. }) => *text = stdin,
            _ => {}
        }
        Ok(self)
    }
}

#[derive(Debug, Clone, Args, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Rename {
    /// name, Type::name, name@FILE[:LINE[:COLUMN]] or @handle
    pub symbol: String,
    pub new_name: String,
    #[arg(long, help = "Also in comments and docs")]
    #[serde(default)]
    pub mentions: bool,
    #[arg(long, help = "Keep exporting the old name")]
    #[serde(default)]
    pub keep_exports: bool,
    #[command(flatten)]
    #[serde(flatten)]
    pub decisions: Decisions,
}

#[derive(Debug, Clone, Args, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Signature {
    /// name, Type::name, name@FILE[:LINE[:COLUMN]] or @handle
    pub symbol: String,
    /// Append a parameter; the value goes to every call
    #[arg(long, value_name = "'NAME: TYPE = VALUE'")]
    #[serde(default, deserialize_with = "one_or_many")]
    pub add: Vec<String>,
    /// Remove a parameter; the body gets EXPR for it
    #[arg(long, value_name = "'NAME[ = EXPR]'")]
    #[serde(default, deserialize_with = "one_or_many")]
    pub remove: Vec<String>,
    /// All names after the change, without self
    #[arg(long, value_name = "A,B,C")]
    #[serde(default, deserialize_with = "one_or_many")]
    pub order: Vec<String>,
    /// Rename a parameter
    #[arg(long, value_name = "OLD=NEW")]
    #[serde(default, deserialize_with = "one_or_many")]
    pub rename: Vec<String>,
    /// Change a parameter's type; $ in the optional value is each call's old argument
    #[arg(long, value_name = "'NAME: TYPE = VALUE'")]
    #[serde(default, deserialize_with = "one_or_many")]
    pub retype: Vec<String>,
    /// The new return type
    #[arg(long, value_name = "TYPE", allow_hyphen_values = true)]
    pub returns: Option<String>,
    /// A parameter's default
    #[arg(long, value_name = "NAME=EXPR")]
    #[serde(default, deserialize_with = "one_or_many")]
    pub default: Vec<String>,
    /// Files whose calls take the default
    #[arg(long, value_name = "GLOB")]
    #[serde(default, deserialize_with = "one_or_many")]
    pub keep_default: Vec<String>,
    /// Make parameters one object
    #[arg(long, value_name = "'NAME: TYPE = A, B'")]
    #[serde(default, deserialize_with = "one_or_many")]
    pub bundle: Vec<String>,
    /// Change the functions on the call paths from this one too
    #[arg(long, value_name = "SYMBOL")]
    #[serde(default, deserialize_with = "one_or_many")]
    pub from: Vec<String>,
    /// Rust: wrap the return type, as in Result<$, E>; calls get ?
    #[arg(long, value_name = "TYPE", conflicts_with = "returns")]
    pub wrap: Option<String>,
    #[arg(long, help = "Make the function async, and await its calls")]
    #[serde(default)]
    pub r#async: bool,
    /// For calls that cannot use ? or await; $ is the call
    #[arg(long, value_name = "EXPR")]
    pub at_calls: Option<String>,
    /// One call's own value; SITE is FILE:LINE or its id
    #[arg(long, value_name = "SITE[:NAME]=EXPR")]
    #[serde(default, deserialize_with = "one_or_many")]
    pub value: Vec<String>,
    #[command(flatten)]
    #[serde(flatten)]
    pub decisions: Decisions,
}

/// A repeatable flag, which JSON may give as one string.
fn one_or_many<'de, D: Deserializer<'de>, T: From<String>>(
    deserializer: D,
) -> Result<Vec<T>, D::Error> {
    #[derive(Deserialize)]
    #[serde(untagged, expecting = "expected a string or a list of strings")]
    enum Given {
        One(String),
        Many(Vec<String>),
    }
    Ok(match Option::deserialize(deserializer)? {
        Some(Given::One(one)) => vec![one.into()],
        Some(Given::Many(many)) => many.into_iter().map(T::from).collect(),
        None => Vec::new(),
    })
}

/// The caller's answers about occurrences that could not be resolved.
#[derive(Debug, Clone, Default, Args, Serialize, Deserialize, JsonSchema)]
pub struct Decisions {
    /// Treat this unresolved site as the symbol; repeatable
    #[arg(long, value_name = "ID")]
    #[serde(default, deserialize_with = "one_or_many")]
    pub edit_site: Vec<String>,
    /// What to do with the other unresolved sites
    #[arg(long)]
    pub unresolved: Option<Unresolved>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, ValueEnum, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Unresolved {
    Keep,
    Edit,
}

#[derive(Debug, Clone, Args, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Apply {
    /// The plan id that the dry run printed
    #[arg(value_name = "PLAN_ID")]
    pub id: String,
}

#[derive(Debug, Clone, Args, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Undo {
    /// A change's id, as log prints it
    pub id: Option<String>,
}

#[derive(Debug, Clone, Args, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Refs {
    /// name, Type::name, name@FILE[:LINE[:COLUMN]] or @handle
    pub symbol: String,
    /// Print every site's id, not only those of unresolved ones
    #[arg(long)]
    #[serde(default)]
    pub ids: bool,
    /// List the functions that use it instead, and theirs, this many levels deep
    #[arg(long, value_name = "DEPTH", value_parser = clap::value_parser!(u8).range(1..))]
    pub callers: Option<u8>,
}

#[derive(Debug, Clone, Args, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Explain {
    /// name, Type::name, name@FILE[:LINE[:COLUMN]] or @handle
    pub symbol: String,
}

/// A change that another program makes.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Review {
    /// It is about to do what this text edit would.
    Proposed { request: Box<Request> },
    /// It has changed these files. Each has its absolute path, and its old text if it existed.
    Made { before: Vec<(PathBuf, Option<String>)> },
}

#[derive(Debug, Clone, Args, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Find {
    /// name or Type::name
    #[arg(value_name = "NAME")]
    #[serde(alias = "name")]
    pub symbol: String,
}

#[derive(Debug, Clone, Args, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Outline {
    #[arg(value_name = "FILE")]
    pub path: PathBuf,
}

#[derive(Debug, Clone, Args, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Check {
    /// Files to check [default: all]
    #[arg(value_name = "FILE")]
    #[serde(default, alias = "path", deserialize_with = "one_or_many")]
    pub paths: Vec<PathBuf>,
}

#[derive(Debug, Clone, Args, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Log {}
