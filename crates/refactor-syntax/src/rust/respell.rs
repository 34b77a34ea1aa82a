//! Renames that need more than replacing one token.

use std::iter::successors;

use ra_ap_syntax::SyntaxKind::*;
use ra_ap_syntax::ast::{self, AstNode, HasVisibility};
use refactor_text::{TextRange, TextSize};

use super::file::RustFile;
use super::tokens::Token;

/// The end of a `use` path.
pub struct ImportShape {
    /// From the name to the end of its alias.
    pub range: TextRange,
    /// Whether it is a whole entry of a `{}` list.
    pub is_list_entry: bool,
    pub is_reexport: bool,
}

impl RustFile {
    pub fn import_at(&self, offset: TextSize) -> Option<ImportShape> {
        let token = self.token_at(offset)?;
        let ancestors = self.ancestors(token);
        let (tree, range, _) = ancestors.iter().find(|(node, ..)| node.kind() == USE_TREE)?;
        let item = ancestors.iter().find_map(|(node, ..)| ast::Use::cast(node.clone()))?;
        Some(ImportShape {
            range: TextRange::new(token.start(), range.end()),
            is_list_entry: range.start() == token.start() && tree.parent()?.kind() == USE_TREE_LIST,
            is_reexport: item.visibility().is_some(),
        })
    }

    /// The whole of `field: ref value` and its `ref `, if the name at `offset` is one side and `other`
    /// is the other.
    pub fn field_pair_at(&self, offset: TextSize, other: &str) -> Option<(TextRange, &str)> {
        let token = self.token_at(offset)?;
        let is_plain = |it: &Token| !matches!(it.kind(), REF_KW | MUT_KW);
        let (colon, partner) = match token.next_if(COLON) {
            Some(colon) => (colon, successors(colon.next(), |it| it.next()).find(is_plain)?),
            None => {
                let before = successors(token.previous(), |it| it.previous()).find(is_plain);
                before.filter(|it| it.kind() == COLON).and_then(|it| Some((it, it.previous()?)))?
            }
        };
        let modifiers = TextRange::new(colon.next()?.start(), token.start().max(partner.start()));
        let pair = token.range().cover(partner.range());
        let is_pair = |(node, range, layer): &(
            ra_ap_syntax::SyntaxNode,
            TextRange,
            super::macro_trees::Layer,
        )| {
            matches!(node.kind(), RECORD_EXPR_FIELD | RECORD_PAT_FIELD)
                && *range == pair
                && layer.clean
        };
        let is_plain = partner.text() == other && !self.text()[pair].contains('/');
        (is_plain && self.layers(token).len() == 1 && self.ancestors(token).iter().any(is_pair))
            .then(|| (pair, &self.text()[modifiers]))
    }
}
