use std::borrow::Cow;
use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use ra_ap_parser::{LexedStr, Step, TopEntryPoint};
use ra_ap_syntax::{Edition, GreenNode, SourceFile, SyntaxNode};
use refactor_text::{BOM, TextRange, TextSize};

use super::macro_trees::{Reparsed, STATEMENTS};
use super::rustc_errors;
use super::tokens::{Token, Tokens};
use crate::{SyntaxError, TooDeep};

/// The parser frees its trees on a thread with a small stack, which a deeper tree would overflow.
const DEEPEST_FREED: usize = 4_000;
/// Building a tree takes time that grows with the square of its depth.
const DEEPEST_BUILT: usize = 10_000;

/// One parsed Rust text. All ranges count bytes of the text as given, BOM and CRLF included.
pub struct RustFile {
    text: Arc<str>,
    /// The text as rustc reads it, byte for byte in the same places.
    pub(super) normalized: String,
    pub(super) edition: Edition,
    pub(super) tokens: Tokens,
    tree: GreenNode,
    /// How much of the tree is a wrapper that precedes the text.
    pub(super) prefix: TextSize,
    /// By the index of a group's opening delimiter.
    pub(super) reparsed: Mutex<HashMap<usize, Reparsed>>,
}

impl RustFile {
    pub fn parse(text: Arc<str>, edition: Edition) -> Result<Self, TooDeep> {
        Self::wrapped(text, edition, ("", ""))
    }

    /// Parses the inside of a block, as rustdoc does an example.
    pub fn parse_statements(text: Arc<str>, edition: Edition) -> Result<Self, TooDeep> {
        Self::wrapped(text, edition, STATEMENTS)
    }

    fn wrapped(
        text: Arc<str>,
        edition: Edition,
        (before, after): (&str, &str),
    ) -> Result<Self, TooDeep> {
        let normalized = normalize(&text);
        let tokens = Tokens::new(&normalized, edition)?;
        let whole = match before {
            "" => Cow::from(&normalized),
            _ => format!("{before}{normalized}\n{after}").into(),
        };
        require_shallow(&whole, edition, &tokens)?;
        let (tree, _) = parse_tree(&whole, edition, &tokens, false);
        let prefix = TextSize::of(before);
        Ok(Self { text, normalized, edition, tokens, tree, prefix, reparsed: Mutex::default() })
    }

    pub fn errors(text: &str, edition: Edition) -> Result<Vec<SyntaxError>, TooDeep> {
        let normalized = normalize(text);
        let tokens = Tokens::new(&normalized, edition)?;
        require_shallow(&normalized, edition, &tokens)?;
        let (tree, mut errors) = parse_tree(&normalized, edition, &tokens, true);
        errors.extend(rustc_errors::errors(&SyntaxNode::new_root(tree)));
        errors.sort_by_key(|it| it.range.start());
        // A table that `include!` reads is an expression.
        if tokens.all(&normalized).next().is_some_and(|it| matches!(it.text(), "[" | "&")) {
            let whole = format!("{}{normalized}\n{}", STATEMENTS.0, STATEMENTS.1);
            require_shallow(&whole, edition, &tokens)?;
            if parse_tree(&whole, edition, &tokens, true).1.is_empty() {
                errors.clear();
            }
        }
        Ok(errors)
    }

    /// Whether `text` uses `name` as an identifier, outside comments and strings.
    pub fn has_identifier(text: &str, name: &str) -> bool {
        Tokens::new(text, Edition::CURRENT)
            .map_or(true, |tokens| tokens.all(text).any(|token| token.name() == name))
    }

    /// Every string literal.
    pub fn strings(&self) -> Vec<TextRange> {
        let is_string = |it: &Token| it.text().contains('"') && it.kind().is_literal();
        self.all_tokens().filter(is_string).map(Token::range).collect()
    }

    /// The end of the last token that is not a comment.
    pub fn code_end(&self) -> TextSize {
        self.all_tokens().last().map_or(0.into(), |it| it.range().end())
    }

    pub fn text(&self) -> &Arc<str> {
        &self.text
    }

    pub fn edition(&self) -> Edition {
        self.edition
    }

    pub(super) fn root(&self) -> SyntaxNode {
        SyntaxNode::new_root(self.tree.clone())
    }

    pub(super) fn all_tokens(&self) -> impl Iterator<Item = Token<'_>> {
        self.tokens.all(&self.text)
    }

    pub(super) fn token_from(&self, offset: TextSize) -> Option<Token<'_>> {
        self.tokens.from(&self.text, offset)
    }

    pub(super) fn token_at(&self, offset: TextSize) -> Option<Token<'_>> {
        self.token_from(offset).filter(|token| token.range().contains(offset))
    }
}

fn normalize(text: &str) -> String {
    let mut normalized = text.replace("\r\n", "\n ");
    if normalized.starts_with(BOM) {
        normalized.replace_range(..BOM.len(), &" ".repeat(BOM.len()));
    }
    normalized
}

/// If the tokens alone do not bound the depth, the parser's steps give it without building a tree.
fn require_shallow(text: &str, edition: Edition, tokens: &Tokens) -> Result<(), TooDeep> {
    if tokens.depth <= DEEPEST_BUILT {
        return Ok(());
    }
    let steps = TopEntryPoint::SourceFile.parse(&LexedStr::new(edition, text).to_input(edition));
    let within_limit = steps.iter().try_fold(0_usize, |depth, step| match step {
        Step::Enter { .. } => Some(depth + 1).filter(|it| *it <= DEEPEST_BUILT),
        Step::Exit => Some(depth.saturating_sub(1)),
        _ => Some(depth),
    });
    within_limit.map(drop).ok_or(TooDeep { what: "expressions", limit: DEEPEST_BUILT })
}

pub(super) fn parse_tree(
    text: &str,
    edition: Edition,
    tokens: &Tokens,
    with_errors: bool,
) -> (GreenNode, Vec<SyntaxError>) {
    let parse = SourceFile::parse(text, edition);
    let errors = if with_errors { parse.errors() } else { Vec::new() };
    let errors =
        errors.iter().map(|error| SyntaxError { range: error.range(), message: error.to_string() });
    let result = (parse.syntax_node().green().to_owned(), errors.collect());
    if tokens.depth > DEEPEST_FREED {
        std::mem::forget(parse);
    }
    result
}

#[cfg(test)]
impl RustFile {
    pub(super) fn fixture(text: &str) -> Self {
        Self::parse(text.into(), Edition::Edition2021).unwrap()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_deep_tree_is_refused_and_a_long_flat_one_is_not() {
        let errors = |text: String| RustFile::errors(&text, Edition::CURRENT).map(|it| it.len());
        let sum = "1+".repeat(DEEPEST_BUILT);
        assert!(errors(format!("const A: u8 = {sum}1;")).is_err());
        assert_eq!(errors(format!("m!({sum}1);")), Ok(0));
    }

    #[test]
    fn a_bom_and_crlf_are_no_errors_and_move_no_offset() {
        let text = "\u{feff}/// Doc.\r\nconst S: &str = \"a\\\r\n b\r\n\";\r\nfn f() { let x = ; }";
        let errors = RustFile::errors(text, Edition::Edition2021).unwrap();
        assert!(text[errors[0].range.start().into()..].ends_with("; }"));
    }
}
