//! What every request answers with. Its JSON form is public and only ever gains fields.

pub use refactor_process::Timing;
use serde::{Deserialize, Serialize};

pub use super::site::Site;
use super::{Error, Text};
use crate::api::request::{Gutter, Risk};

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Status {
    Applied,
    Planned,
    Unchanged,
    #[default]
    Ok,
    Refused,
    Failed,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Report {
    pub version: u32,
    pub status: Status,
    /// The change's id once applied, the plan's after a dry run.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub id: Option<String>,
    /// What was asked, in a line: "rename `render` to `paint`".
    #[serde(skip_serializing_if = "Option::is_none")]
    pub summary: Option<String>,
    pub files: Vec<FileReport>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub diff: Option<String>,
    pub checks: Vec<CheckReport>,
    pub warnings: Vec<Warning>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<Error>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub references: Option<Vec<Reference>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub callers: Option<Vec<Caller>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub explanation: Option<Explanation>,
    /// Whether the text gives the ids of resolved references too. JSON always does.
    #[serde(skip)]
    pub shows_ids: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub symbols: Option<Vec<Symbol>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub diagnostics: Option<Vec<Diagnostic>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub changes: Option<Vec<Change>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub actions: Option<Vec<Action>>,
    /// The lines that `read` was asked for, exactly as the file has them.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub text: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub first_line: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub gutter: Option<Gutter>,
    /// Of the whole file that was read.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub hash: Option<String>,
    /// The daemon's process.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pid: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub servers: Option<Vec<ServerReport>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub shadow_bytes: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tools: Option<Vec<Tool>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub timings: Option<Vec<Timing>>,
}

impl Report {
    pub const VERSION: u32 = 1;

    pub fn new() -> Self {
        Self { version: Self::VERSION, ..Self::default() }
    }

    /// The report, ended by `error`. Its checks and warnings stay.
    pub fn with_error(self, error: Error) -> Self {
        let status = if (2..=5).contains(&error.kind.exit_code()) {
            Status::Refused
        } else {
            Status::Failed
        };
        Self { status, id: None, files: Vec::new(), diff: None, error: Some(error), ..self }
    }

    /// Every text that may name a command or a flag.
    pub fn texts_mut(&mut self) -> impl Iterator<Item = &mut Text> {
        let error = self.error.iter_mut().flat_map(|it| [&mut it.message, &mut it.hint]);
        let warnings = self.warnings.iter_mut().map(|it| &mut it.message);
        error.chain(warnings).chain(self.checks.iter_mut().filter_map(|it| it.detail.as_mut()))
    }

    pub fn exit_code(&self) -> u8 {
        self.error.as_ref().map_or(0, |error| error.kind.exit_code())
    }
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Reference {
    #[serde(flatten)]
    pub site: Site,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub unresolved: bool,
}

/// A function's first use of the symbol, or of the nearest caller above it that is one level less deep.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Caller {
    #[serde(flatten)]
    pub site: Site,
    /// From 1.
    pub depth: usize,
    /// `None` for a use outside any function.
    pub function: Option<String>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub test: bool,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub unresolved: bool,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Explanation {
    /// One in a dependency has an absolute path and no text.
    pub declarations: Vec<Site>,
    /// The signature or type, and the docs.
    pub description: String,
    pub implementations: Vec<Site>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Symbol {
    #[serde(flatten)]
    pub site: Site,
    pub name: String,
    pub kind: String,
    /// The name with its enclosing items, in a form that commands accept.
    pub qualified: String,
    pub handle: String,
    /// Another declaration has the same handle.
    #[serde(skip)]
    pub is_shared: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Severity {
    Error,
    Warning,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Diagnostic {
    #[serde(flatten)]
    pub site: Site,
    pub severity: Severity,
    pub code: Option<String>,
    pub message: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum FileChangeKind {
    Modified,
    Created,
    Deleted,
    Moved,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct FileReport {
    pub path: String,
    pub change: FileChangeKind,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub from: Option<String>,
    pub edits: usize,
}

/// The checks, in the order that reports list them.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum CheckName {
    Positions,
    Coverage,
    Syntax,
    Bindings,
    Behaviour,
    Analyzer,
    Compile,
    Tests,
}

/// The name that JSON uses.
impl std::fmt::Display for CheckName {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.serialize(f)
    }
}

/// Ordered from best to worst.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum CheckResult {
    Skipped,
    Passed,
    Partial,
    Failed,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct CheckReport {
    pub name: CheckName,
    pub result: CheckResult,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub ms: Option<u64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub detail: Option<Text>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Warning {
    pub kind: WarningKind,
    pub message: Text,
    pub sites: Vec<Site>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum WarningKind {
    Compile,
    Conventions,
    Dependents,
    Duplicate,
    Encoding,
    Extern,
    Format,
    Generated,
    HalfDone,
    HiddenErrors,
    Late,
    Link,
    LostAttributes,
    LostDefinitions,
    Mention,
    Metadata,
    NewWarnings,
    OldErrors,
    Public,
    Recovered,
    Recursion,
    Server,
    Settings,
    Unparsed,
    Unread,
    Unresolved,
    Untrusted,
    /// A refusal that the caller has overruled.
    #[serde(untagged)]
    Risk(Risk),
}

/// The name that JSON uses.
impl std::fmt::Display for WarningKind {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.serialize(f)
    }
}

/// A code action that the server offers.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Action {
    pub title: String,
    pub kind: Option<String>,
}

/// One entry of the history.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Change {
    pub id: String,
    pub summary: String,
    pub author: Option<String>,
    /// Seconds since the Unix epoch.
    pub time: u64,
    pub files: Vec<String>,
    pub undoes: Option<String>,
    pub undone: bool,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct ServerReport {
    pub name: String,
    pub pid: Option<u32>,
    pub state: String,
}

/// One line of `doctor`: either where the tool was found, or how to get it.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Tool {
    pub name: String,
    pub found: Option<String>,
    pub remedy: Option<String>,
}

impl Tool {
    pub(crate) fn found(name: impl Into<String>, found: String) -> Self {
        Self { name: name.into(), found: Some(found), remedy: None }
    }

    pub(crate) fn missing(name: impl Into<String>, remedy: impl Into<String>) -> Self {
        Self { name: name.into(), found: None, remedy: Some(remedy.into()) }
    }
}
