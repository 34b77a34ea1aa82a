//! Errors that rustc's parser reports and rust-analyzer's lets pass.

use ra_ap_syntax::ast::{self, AstNode, AstToken, BinaryOp};
use ra_ap_syntax::{NodeOrToken, SyntaxKind, SyntaxNode, SyntaxToken, T};

use crate::SyntaxError;

pub(super) fn errors(root: &SyntaxNode) -> Vec<SyntaxError> {
    let judge = |element: NodeOrToken<SyntaxNode, SyntaxToken>| {
        let range = element.text_range();
        let message = match element {
            NodeOrToken::Node(node) => chained_comparison(&ast::BinExpr::cast(node)?),
            NodeOrToken::Token(token) => misplaced_doc(&ast::Comment::cast(token)?),
        };
        Some(SyntaxError { range, message: message?.into() })
    };
    root.descendants_with_tokens().filter_map(judge).collect()
}

fn chained_comparison(outer: &ast::BinExpr) -> Option<&'static str> {
    let compares = |it: &ast::BinExpr| matches!(it.op_kind(), Some(BinaryOp::CmpOp(_)));
    let mut operands = outer.syntax().children().filter_map(ast::BinExpr::cast);
    (compares(outer) && operands.any(|it| compares(&it)))
        .then_some("comparison operators cannot be chained")
}

fn misplaced_doc(comment: &ast::Comment) -> Option<&'static str> {
    let token = comment.syntax();
    if !comment.is_doc() || token.parent()?.kind() == SyntaxKind::TOKEN_TREE {
        return None;
    }
    // A doc comment ends the search, so that a long one is not walked once for each of its lines.
    let neighbour = |step: fn(&SyntaxToken) -> Option<SyntaxToken>| {
        let is_doc =
            |it: &SyntaxToken| ast::Comment::cast(it.clone()).is_some_and(|it| it.is_doc());
        std::iter::successors(step(token), step).find(|it| !it.kind().is_trivia() || is_doc(it))
    };
    if comment.is_outer() {
        let next = neighbour(SyntaxToken::next_token);
        return next
            .is_none_or(|it| matches!(it.kind(), T!['}'] | T![')'] | T![']']))
            .then_some("this doc comment documents nothing");
    }
    let previous = neighbour(SyntaxToken::prev_token)?;
    let mut attributes = previous.parent_ancestors().filter_map(ast::Attr::cast);
    let is_in_place =
        matches!(previous.kind(), T!['{'] | SyntaxKind::SHEBANG | SyntaxKind::FRONTMATTER)
            || ast::Comment::cast(previous.clone()).is_some_and(|it| it.is_inner())
            || attributes.next().is_some_and(|it| it.excl_token().is_some());
    (!is_in_place).then_some("an inner doc comment must come before the items")
}
