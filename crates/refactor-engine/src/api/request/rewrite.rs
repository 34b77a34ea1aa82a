//! Search and replace by syntax.

use std::path::PathBuf;

use clap::Args;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Decisions, one_or_many};

#[derive(Debug, Clone, Args, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Rewrite {
    #[arg(help = "Code, with $A for one node and $$$A for several")]
    pub pattern: String,
    #[arg(help = "What to put in its place [default: list the matches]")]
    pub template: Option<String>,
    #[arg(value_name = "PATH", help = "Files and folders [default: the workspace]")]
    #[serde(default, alias = "path", deserialize_with = "one_or_many")]
    pub paths: Vec<PathBuf>,
    /// Keep the matches where that name means this symbol
    #[arg(long, value_name = "SYMBOL")]
    pub only: Option<String>,
    #[arg(long, value_name = "NAME", help = "The language, where the paths hold several")]
    pub language: Option<String>,
    #[command(flatten)]
    #[serde(flatten)]
    pub decisions: Decisions,
}
