//! Reads source text through syntax trees. Nothing here touches a file or a server.
//!
//! Internal to `refactor`: this interface may change in any release.

pub mod code;
mod cursor;
mod data;
mod declaration;
mod detect;
pub mod flow;
mod format_strings;
mod grammars;
mod hcl;
mod language;
mod lexer;
pub mod lists;
pub mod matching;
mod mentions;
mod nesting;
mod new_errors;
mod normalized;
mod outline;
mod parse;
pub mod patterns;
mod python;
mod recent;
mod repair;
pub mod rust;
mod script;
mod sql;
mod style;
mod syntax;
mod template;
pub mod tree;

pub use cursor::name_at;
pub use data::Document;
pub use declaration::{Container, Declaration, Kind, Namespace};
pub use language::{Language, Reading};
pub use mentions::{
    Hazard, IdleImport, Indirect, Inheritance, Mention, Owner, Probe, Probes, Removal, Role, Sort,
    Usage,
};
pub use new_errors::{Verdict, judge};
use refactor_text::TextRange;
pub use syntax::{Dialect, Syntax};
pub use template::is_among_templates;
pub use tree::names::NameRole;

/// The stack that the parsers need for input at the nesting limits. It is reserved, not used.
pub const STACK_BYTES: usize = 1 << 30;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct SyntaxError {
    pub range: TextRange,
    pub message: String,
}

impl SyntaxError {
    fn at(range: std::ops::Range<usize>, message: impl ToString) -> Self {
        Self { range: refactor_text::range_of(range), message: message.to_string() }
    }
}

/// Input that no parser is given, or that one gave up on.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
pub enum PastLimit {
    #[error(transparent)]
    Deep(#[from] TooDeep),
    #[error("it is larger than the limit of {} MiB", .0 >> 20)]
    Large(usize),
    #[error("it has more than the limit of {0} lines and punctuation marks")]
    Dense(usize),
    #[error("the parser needs more than its limit of {0} seconds")]
    Slow(u64),
}

/// Input that is too deep to be parsed safely.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
#[error("it nests {what} more than {limit} deep")]
pub struct TooDeep {
    pub what: &'static str,
    pub limit: usize,
}

#[cfg(test)]
fn seeded() -> proptest::test_runner::Config {
    let rng_seed = proptest::test_runner::RngSeed::Fixed(1);
    proptest::test_runner::Config { rng_seed, failure_persistence: None, ..Default::default() }
}
