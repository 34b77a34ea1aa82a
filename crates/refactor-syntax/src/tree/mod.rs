//! One kind of syntax tree for every programming language. The parse gate has exacter parsers.

pub(crate) mod names;
mod nodes;

pub use names::{is_name, names_in};
pub use nodes::{ancestors, children, range};
pub use tree_sitter::{Node, Tree};

use crate::parse::require_size;
use crate::{Language, PastLimit, grammars};

/// `None` for a language without a grammar. Offsets are those of `text`, but its last line is
/// ended first, so a node that takes in that line break, such as the root, ends one byte past it.
pub fn parse(language: Language, text: &str) -> Result<Option<Tree>, PastLimit> {
    if grammars::grammar(language).is_none() {
        return Ok(None);
    }
    require_size(text)?;
    grammars::parse(language, text).map(Some)
}
