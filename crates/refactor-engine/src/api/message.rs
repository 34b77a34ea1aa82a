//! The text of a message, a hint or a detail. Commands and flags in it are data, since a caller at
//! the command line and a caller of MCP tools write them differently.

use std::fmt::{self, Display};

use clap::ValueEnum;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::request::{Level, Risk, Unresolved};

/// Joins strings, commands, flags and other texts. `Command` and `Flag` need no import.
///
/// `text!["use ", Command::Edit, ", or add ", Level::Compile]`
macro_rules! text {
    ($($part:expr),+ $(,)?) => {{
        #[allow(unused_imports)]
        use $crate::api::{Command, Flag};
        $crate::api::Text::default() $(+ $part)+
    }};
}
pub(crate) use text;

/// It displays, and serializes, as the command line words it.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Text(pub Vec<Part>);

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum Part {
    Plain(String),
    Command {
        command: Command,
        operand: Option<String>,
        flag: Vec<Part>,
    },
    Flag(Flag),
    /// A flag with one of its fixed values.
    Choice(Flag, String),
    /// For advice that differs by more than the spelling of a name.
    Either {
        command_line: Vec<Part>,
        mcp: Vec<Part>,
    },
    /// The command line of the request that is being planned. The pipeline fills it in.
    Request,
}

/// The commands that texts name. Add one when a text needs it; a test checks that it exists.
#[derive(Debug, Clone, Copy, PartialEq, Eq, ValueEnum, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Command {
    Rename,
    Signature,
    Move,
    Delete,
    Extract,
    Inline,
    Action,
    Replace,
    Insert,
    Edit,
    Write,
    Batch,
    Apply,
    Undo,
    Refs,
    Find,
    Outline,
    Read,
    Check,
    Log,
    Doctor,
    Stop,
}

/// The flags that texts name, by the name of their field. A test checks that each exists.
#[derive(Debug, Clone, Copy, PartialEq, Eq, ValueEnum, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Flag {
    Root,
    DryRun,
    Verify,
    Allow,
    Timeout,
    EditSite,
    Unresolved,
    Add,
    Remove,
    Order,
    Rename,
    Retype,
    Returns,
    Default,
    KeepDefault,
    Bundle,
    Value,
    Language,
    From,
    Wrap,
    Async,
    AtCalls,
    Use,
    Callers,
    To,
    At,
    Until,
    Function,
    Variable,
    Before,
    After,
    Into,
    KeepExports,
    Mentions,
    Ids,
    Exact,
    Create,
    IfHash,
    ReplaceAll,
}

fn name_of(variant: &impl ValueEnum) -> String {
    variant.to_possible_value().map(|it| it.get_name().to_owned()).unwrap_or_default()
}

impl Command {
    pub fn name(self) -> String {
        name_of(&self)
    }

    /// `refactor outline FILE`
    pub fn on(self, operand: impl Into<String>) -> Text {
        Part::Command { command: self, operand: Some(operand.into()), flag: Vec::new() }.into()
    }

    /// `refactor refs --ids`
    pub fn with(self, flag: impl Into<Text>) -> Text {
        Part::Command { command: self, operand: None, flag: flag.into().0 }.into()
    }
}

impl Flag {
    /// `edit-site`
    pub fn long(self) -> String {
        name_of(&self)
    }

    /// `edit_site`
    pub fn field(self) -> String {
        fmt::from_fn(|f| self.serialize(f)).to_string()
    }
}

impl Text {
    pub fn either(command_line: impl Into<Self>, mcp: impl Into<Self>) -> Self {
        Part::Either { command_line: command_line.into().0, mcp: mcp.into().0 }.into()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Puts `line` in place of each [`Part::Request`].
    pub(crate) fn fill_request(&mut self, line: &dyn Fn() -> String) {
        fn fill(parts: &mut [Part], line: &dyn Fn() -> String) {
            for part in parts {
                match part {
                    Part::Request => *part = Part::Plain(line()),
                    Part::Either { command_line, .. } => fill(command_line, line),
                    _ => {}
                }
            }
        }
        fill(&mut self.0, line);
    }
}

impl Display for Text {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.iter().try_for_each(|part| part.fmt(f))
    }
}

impl Display for Part {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Plain(text) => f.write_str(text),
            Self::Command { command, operand, flag } => {
                write!(f, "`refactor {}", command.name())?;
                operand.iter().try_for_each(|it| write!(f, " {it}"))?;
                flag.iter().try_for_each(|it| write!(f, " {it}"))?;
                f.write_str("`")
            }
            Self::Flag(Flag::Root) => f.write_str("-C"),
            Self::Flag(flag) => write!(f, "--{}", flag.long()),
            Self::Choice(flag, value) => write!(f, "--{} {value}", flag.long()),
            Self::Either { command_line, .. } => command_line.iter().try_for_each(|it| it.fmt(f)),
            Self::Request => f.write_str("the same command"),
        }
    }
}

impl Serialize for Text {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for Text {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        String::deserialize(deserializer).map(Self::from)
    }
}

impl<T: Into<Text>> std::ops::Add<T> for Text {
    type Output = Self;

    fn add(mut self, more: T) -> Self {
        self.0.extend(more.into().0);
        self
    }
}

impl From<Part> for Text {
    fn from(part: Part) -> Self {
        Self(vec![part])
    }
}

impl From<String> for Text {
    fn from(text: String) -> Self {
        if text.is_empty() { Self::default() } else { Part::Plain(text).into() }
    }
}

impl From<&str> for Text {
    fn from(text: &str) -> Self {
        text.to_owned().into()
    }
}

impl From<&String> for Text {
    fn from(text: &String) -> Self {
        text.clone().into()
    }
}

impl From<&Text> for Text {
    fn from(text: &Text) -> Self {
        text.clone()
    }
}

impl From<Command> for Text {
    fn from(command: Command) -> Self {
        command.with(Self::default())
    }
}

impl From<Flag> for Text {
    fn from(flag: Flag) -> Self {
        Part::Flag(flag).into()
    }
}

/// `--verify compile`
impl From<Level> for Text {
    fn from(level: Level) -> Self {
        Part::Choice(Flag::Verify, name_of(&level)).into()
    }
}

/// `--allow new-errors`
impl From<Risk> for Text {
    fn from(risk: Risk) -> Self {
        Part::Choice(Flag::Allow, name_of(&risk)).into()
    }
}

/// `--unresolved keep`
impl From<Unresolved> for Text {
    fn from(choice: Unresolved) -> Self {
        Part::Choice(Flag::Unresolved, name_of(&choice)).into()
    }
}
