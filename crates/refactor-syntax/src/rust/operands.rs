//! What must be known of an expression to write another in its place.

use ra_ap_syntax::SyntaxKind::*;
use ra_ap_syntax::SyntaxNode;
use ra_ap_syntax::ast::{self, AstNode, HasName};
use refactor_text::{TextRange, TextSize};

use super::file::RustFile;
use super::macro_trees::Layer;
use super::removal::is_integer;

impl RustFile {
    /// The value of the `let` that declares the variable at `offset`.
    pub fn initializer_at(&self, offset: TextSize) -> Option<TextRange> {
        let (statement, layer) = self.let_at(offset)?;
        layer.range(statement.initializer()?.syntax())
    }

    fn let_at(&self, offset: TextSize) -> Option<(ast::LetStmt, Layer)> {
        let (pattern, layer) = self.declaring_node(self.token_at(offset)?)?;
        Some((ast::LetStmt::cast(pattern.parent()?)?, layer))
    }

    fn expression_at(&self, range: TextRange) -> Option<(SyntaxNode, Layer)> {
        let layer = self.root_layer();
        let is_it = |it: &(SyntaxNode, _)| it.1 == range && ast::Expr::can_cast(it.0.kind());
        let (node, _) = layer.ancestors(range.start()).find(is_it)?;
        Some((node, layer))
    }

    /// Whether the expression at `range` is an operand, where `a + b` would need parentheses.
    pub fn is_operand(&self, range: TextRange) -> bool {
        let operand = self.expression_at(range).and_then(|(it, layer)| self.operand(&it, &layer));
        operand.is_some_and(|it| !it.is_delimited)
    }

    /// Whether `range` is a bare number, which by itself would not have the primitive type `wanted`.
    pub fn needs_suffix(&self, range: TextRange, wanted: &str) -> bool {
        let Some(value) = self.expression_at(range).and_then(|it| ast::Literal::cast(it.0)) else {
            return false;
        };
        let fits = match value.kind() {
            ast::LiteralKind::IntNumber(_) => is_integer(wanted) && wanted != "i32",
            ast::LiteralKind::FloatNumber(_) => {
                wanted == "f32" && !self.text()[range].ends_with('.')
            }
            _ => false,
        };
        fits && !states_its_type(&value.into())
    }

    /// Whether the block at `range` holds just one expression, which no operator could split.
    pub fn holds_one_term(&self, range: TextRange) -> bool {
        let list = self.expression_at(range).and_then(|(block, _)| block.last_child());
        list.and_then(|it| it.first_child()).is_some_and(|it| {
            matches!(it.kind(), LITERAL | PATH_EXPR | FIELD_EXPR | INDEX_EXPR | MACRO_EXPR)
                || matches!(it.kind(), CALL_EXPR | METHOD_CALL_EXPR | PAREN_EXPR | TUPLE_EXPR)
        })
    }

    /// The function that has the parameter at `offset`, by where it is named, and the parameter's name.
    pub fn parameter_at(&self, offset: TextSize) -> Option<(TextRange, String)> {
        let layer = self.root_layer();
        let parameter = layer.ancestors(offset).find_map(|(node, _)| ast::Param::cast(node))?;
        let function = ast::Fn::cast(parameter.syntax().parent()?.parent()?)?;
        let name = ast::IdentPat::cast(parameter.pat()?.syntax().clone())?.name()?;
        Some((layer.range(function.name()?.syntax())?, name.to_string()))
    }
}

/// Whether it has the same type without an annotation to guide it.
fn states_its_type(value: &ast::Expr) -> bool {
    match value {
        ast::Expr::Literal(it) => match it.kind() {
            ast::LiteralKind::IntNumber(number) => number.suffix().is_some(),
            ast::LiteralKind::FloatNumber(number) => number.suffix().is_some(),
            _ => true,
        },
        value => matches!(value, ast::Expr::CastExpr(_) | ast::Expr::FieldExpr(_)),
    }
}
