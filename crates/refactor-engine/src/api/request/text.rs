//! The requests that work on text. What the command line reads from stdin is a field in JSON.

use std::path::PathBuf;

use clap::{ArgGroup, Args, ValueEnum};
use refactor_text::{Block, BlockError};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::api::{Error, ErrorKind, Result, text};

#[derive(Debug, Clone, Args, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Edit {
    #[arg(value_name = "FILE")]
    pub path: PathBuf,
    /// The text to find, literally
    #[arg(skip)]
    pub old: String,
    #[arg(skip)]
    pub new: String,
    /// Replace every match
    #[arg(long)]
    #[serde(default)]
    pub replace_all: bool,
    /// Do not keep the file's BOM, line endings and final newline
    #[arg(long)]
    #[serde(default)]
    pub exact: bool,
}

/// Otherwise a block or a patch would be refused for lacking lines that the caller can see.
pub(super) fn require_line_feeds(input: &str) -> Result<()> {
    if input.contains('\r') && !input.trim_end().contains('\n') {
        let message = "the lines of stdin end in a carriage return alone";
        return Err(Error::new(ErrorKind::Input, message, "end them in LF or CRLF"));
    }
    Ok(())
}

impl Edit {
    pub(super) fn read_block(&mut self, input: &str) -> Result<()> {
        let Block { old, new } = Block::parse(input, self.exact).map_err(|error| {
            let hint = match error {
                BlockError::Repeated(_) | BlockError::Trailing(_) => {
                    text!["if the text holds a marker, make all three markers longer; for several edits, use ", Command::Batch]
                }
                _ => "stdin must hold the line `<<<<<<< OLD`, the old text, `=======`, the new text, and `>>>>>>> NEW`".into(),
            };
            Error::new(ErrorKind::Input, error.to_string(), hint)
        })?;
        (self.old, self.new) = (old, new);
        Ok(())
    }
}

#[derive(Debug, Clone, Args, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Write {
    #[arg(value_name = "FILE")]
    pub path: PathBuf,
    #[arg(skip)]
    pub text: String,
    /// Refuse if the file exists
    #[arg(long)]
    #[serde(default)]
    pub create: bool,
    /// Refuse unless the file still has the hash that read gave
    #[arg(long, value_name = "HASH")]
    pub if_hash: Option<String>,
    /// Do not keep the file's BOM, line endings and final newline
    #[arg(long)]
    #[serde(default)]
    pub exact: bool,
}

#[derive(Debug, Clone, Args, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Patch {
    #[arg(skip)]
    #[serde(alias = "patch", alias = "diff")]
    pub text: String,
}

#[derive(Debug, Clone, Args, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Replace {
    /// name, Type::name, name@FILE[:LINE[:COLUMN]] or @handle
    pub symbol: String,
    #[arg(skip)]
    pub text: String,
}

#[derive(Debug, Clone, Args, Serialize, Deserialize, JsonSchema)]
#[command(group = ArgGroup::new("place").required(true).args(["before", "after", "into"]))]
#[serde(deny_unknown_fields)]
pub struct Insert {
    /// The declaration that the text goes before
    #[arg(long, value_name = "SYMBOL")]
    pub before: Option<String>,
    /// The declaration that the text goes after
    #[arg(long, value_name = "SYMBOL")]
    pub after: Option<String>,
    /// The declaration whose body the text ends
    #[arg(long, value_name = "SYMBOL")]
    pub into: Option<String>,
    #[arg(skip)]
    pub text: String,
}

#[derive(Debug, Clone, Args, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Read {
    /// FILE, FILE:FROM-TO or a symbol
    #[arg(value_name = "FILE_OR_SYMBOL")]
    #[serde(alias = "symbol")]
    pub path: String,
    /// How to show line numbers [default: compact]
    #[arg(long)]
    pub gutter: Option<Gutter>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, ValueEnum, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Gutter {
    Compact,
    Padded,
}

#[cfg(test)]
mod tests {
    #[test]
    fn lines_that_end_in_a_lone_carriage_return_are_named_as_the_cause() {
        let patch = super::super::Request::Patch(super::Patch { text: String::new() });
        let read = |text: &str| patch.clone().with_stdin(text.into());
        assert!(read("--- a\r+++ a\r").unwrap_err().to_string().contains("carriage return"));
        assert!(read("--- a\r\n+++ a\r\n").is_ok());
    }

    #[test]
    fn fuzz_edit_blocks() {
        let examples = [
            "<<<<<<< OLD\na\n=======\nb\n>>>>>>> NEW\n",
            "\u{feff}<<<<<<<< OLD\r\n=======\r\n========\r\n>>>>>>>> NEW",
        ];
        refactor_fuzz::text(&examples, |input| {
            let _ = refactor_text::Block::parse(input, false);
            if let Ok(block) = refactor_text::Block::parse(input, true) {
                assert!(input.contains(&block.old) && input.contains(&block.new));
            }
        });
    }
}
