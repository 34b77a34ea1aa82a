//! Syntax trees for the insides of macro calls and macro bodies, which the parser leaves as tokens.
//!
//! A group's text is parsed again inside each wrapper that might fit it. Metavariables are first
//! overwritten with text of the same length, so offsets carry over.

use std::collections::HashMap;

use ra_ap_syntax::SyntaxKind::*;
use ra_ap_syntax::{GreenNode, SyntaxNode, SyntaxToken};
use refactor_text::{TextRange, TextSize};

use super::file::{RustFile, parse_tree};
use super::tokens::{Group, Token};

type Wrapper = (&'static str, &'static str);

const ITEMS: Wrapper = ("", "");
const ARGUMENTS: Wrapper = ("fn w() { w(", ") }");
pub(super) const STATEMENTS: Wrapper = ("fn w() {", "}");
const MEMBERS: Wrapper = ("trait W {", "}");
const ARRAY: Wrapper = ("fn w() { [", "] }");
const ARMS: Wrapper = ("fn w() { match w {", "} }");
const TYPES: Wrapper = ("type W = (", ");");

#[derive(Clone)]
pub(super) struct Reparsed {
    tree: GreenNode,
    prefix: TextSize,
    errors: usize,
}

/// A syntax tree over the whole file or over one group of it.
#[derive(Clone)]
pub(super) struct Layer {
    pub root: SyntaxNode,
    /// The part of the file that the tree covers, and where that starts in the tree.
    covers: TextRange,
    prefix: TextSize,
    pub clean: bool,
}

impl Layer {
    pub fn token(&self, offset: TextSize) -> Option<SyntaxToken> {
        let inside = Some(offset).filter(|&offset| self.covers.contains(offset))?;
        let byte = TextRange::at(inside - self.covers.start() + self.prefix, 1.into());
        // Unlike `token_at_offset`, this searches a node's children by bisection.
        let is_inside = self.root.text_range().contains_range(byte);
        is_inside.then(|| self.root.covering_element(byte))?.into_token()
    }

    /// A range of the tree in the file, unless it reaches into the wrapper.
    pub fn in_file(&self, range: TextRange) -> Option<TextRange> {
        let range = range.checked_sub(self.prefix)? + self.covers.start();
        self.covers.contains_range(range).then_some(range)
    }

    pub fn range(&self, node: &SyntaxNode) -> Option<TextRange> {
        self.in_file(node.text_range())
    }

    /// The nodes around `offset` that lie in the file, innermost first, with their ranges there.
    pub fn ancestors(&self, offset: TextSize) -> impl Iterator<Item = (SyntaxNode, TextRange)> {
        let nodes = self.token(offset).into_iter().flat_map(|token| token.parent_ancestors());
        nodes
            .filter(|node| node.kind() != SOURCE_FILE)
            .filter_map(|node| Some((node.clone(), self.range(&node)?)))
    }
}

impl RustFile {
    pub(super) fn root_layer(&self) -> Layer {
        let covers = TextRange::up_to(TextSize::of(&**self.text()));
        Layer { root: self.root(), covers, prefix: self.prefix, clean: true }
    }

    /// The trees that hold `token`, outermost first: the file's, then one for each macro around it.
    /// Where a macro's text does not parse, the first group inside it that does follows.
    pub(super) fn layers(&self, token: Token) -> Vec<Layer> {
        let mut layers = vec![self.root_layer()];
        let parents: Vec<_> = token.parents().collect();
        for open in parents.into_iter().rev() {
            match open.group() {
                Group::MacroArguments { .. } | Group::Transcriber => {
                    layers.push(self.layer_of(open))
                }
                Group::Plain if layers.last().is_some_and(|layer| !layer.clean) => {
                    layers.extend(Some(self.layer_of(open)).filter(|layer| layer.clean));
                }
                _ => {}
            }
        }
        layers
    }

    /// The nodes around `token` across all its layers, innermost first.
    pub(super) fn ancestors(&self, token: Token) -> Vec<(SyntaxNode, TextRange, Layer)> {
        let mut found: Vec<(SyntaxNode, TextRange, Layer)> = Vec::new();
        for layer in self.layers(token).into_iter().rev() {
            let inner = found.last().map(|(_, range, _)| *range);
            let outer = layer.ancestors(token.start()).filter(|(_, range)| {
                inner.is_none_or(|inner| range.contains_range(inner) && *range != inner)
            });
            found.extend(
                outer.map(|(node, range)| (node, range, layer.clone())).collect::<Vec<_>>(),
            );
        }
        found
    }

    /// The best tree for the group that `open` opens.
    pub(super) fn layer_of(&self, open: Token) -> Layer {
        let covers =
            TextRange::new(open.range().end(), open.tree_end().start().max(open.range().end()));
        let mut cache = self.reparsed.lock().unwrap_or_else(|poisoned| poisoned.into_inner());
        let Reparsed { tree, prefix, errors } =
            cache.entry(open.index).or_insert_with(|| self.reparse(open, covers)).clone();
        Layer { root: SyntaxNode::new_root(tree), covers, prefix, clean: errors == 0 }
    }

    fn reparse(&self, open: Token, covers: TextRange) -> Reparsed {
        let mut text = self.without_metavariables(open, covers);
        let mut wrappers = match (open.group(), open.kind()) {
            (Group::Transcriber, _) | (_, L_CURLY) => {
                vec![ITEMS, STATEMENTS, MEMBERS, ARGUMENTS, ARMS]
            }
            _ => vec![ARGUMENTS, ITEMS, STATEMENTS, ARRAY, TYPES, ARMS],
        };
        if let Group::MacroArguments { name } = open.group()
            && name.name().ends_with("matches")
            && let Some(comma) = open.children().find(|child| child.kind() == COMMA)
        {
            // `matches!(value, pattern)` reads as the head and the one arm of a `match`.
            text.replace_range(std::ops::Range::<usize>::from(comma.range() - covers.start()), "{");
            wrappers.insert(0, ("fn w() { match ", "=> 0 } }"));
        }
        let mut best: Option<Reparsed> = None;
        for (prefix, suffix) in wrappers {
            let (tree, errors) =
                parse_tree(&format!("{prefix}{text}\n{suffix}"), self.edition, &self.tokens, true);
            if best.as_ref().is_none_or(|best| errors.len() < best.errors) {
                best = Some(Reparsed { tree, prefix: TextSize::of(prefix), errors: errors.len() });
            }
            if errors.is_empty() {
                break;
            }
        }
        best.expect("there is always a wrapper")
    }

    /// The text of `covers`, with each `$` construct overwritten by something that parses in its place.
    pub(super) fn without_metavariables(&self, open: Token, covers: TextRange) -> String {
        let mut text = self.normalized[covers].to_owned();
        let fragments = fragment_kinds(open);
        let mut overwrite = |range: TextRange, with: &str| {
            if covers.contains_range(range) {
                let padded = format!(
                    "{with}{}",
                    " ".repeat(usize::from(range.len()).saturating_sub(with.len()))
                );
                text.replace_range(std::ops::Range::<usize>::from(range - covers.start()), &padded);
            }
        };
        for dollar in open.inside().filter(|token| token.kind() == DOLLAR) {
            let Some(next) = dollar.next() else { continue };
            let whole = dollar.range().cover(next.range());
            match (next.kind(), fragments.get(next.text()).copied()) {
                (CRATE_KW, _) => overwrite(dollar.range(), ""),
                (L_PAREN, _) => {
                    overwrite(whole, "");
                    overwrite(next.tree_end().range().cover(repetition_end(next).range()), "");
                }
                (_, Some("vis" | "item" | "stmt")) => overwrite(whole, ""),
                (_, Some("block")) => overwrite(whole, "{}"),
                (_, Some("lifetime")) => overwrite(dollar.range(), "'"),
                _ => overwrite(dollar.range(), "_"),
            }
        }
        text
    }
}

/// The `*`, `+` or `?` that ends the repetition whose group `open` opens.
fn repetition_end(open: Token) -> Token {
    let following = std::iter::successors(open.tree_end().next(), |token| token.next());
    following
        .take(3)
        .find(|token| matches!(token.kind(), STAR | PLUS | QUESTION))
        .unwrap_or(open.tree_end())
}

/// The fragment kind of each metavariable that the rules around `token` declare.
pub(super) fn fragment_kinds<'a>(token: Token<'a>) -> HashMap<&'a str, &'a str> {
    let transcribers = std::iter::once(token).chain(token.parents());
    let transcribers =
        transcribers.filter(|open| open.is_open() && matches!(open.group(), Group::Transcriber));
    let matchers =
        transcribers.filter_map(|open| open.after_pair(EQ, R_ANGLE)?.previous()?.partner());
    let declared = matchers
        .flat_map(Token::inside)
        .filter(|token| token.kind() == DOLLAR)
        .filter_map(|dollar| {
            let name = dollar.next()?;
            Some((name.text(), name.next_if(COLON)?.next()?.text()))
        });
    declared.collect()
}
