//! What turning a function into a method, or back, must know: `self`, `Self`, and what stands
//! before a call's dot.

use ra_ap_syntax::SyntaxKind::*;
use ra_ap_syntax::ast::{self, AstNode};
use refactor_text::{TextRange, TextSize, whole_words};

use super::file::RustFile;
use super::macro_trees::Layer;
use super::tokens::Token;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum SelfUse {
    Value,
    Type,
    /// `Self::new`, where generic arguments need a `::` before them.
    Prefix,
    /// `Self { .. }`, `Self(..)`, or a unit struct's value.
    Constructor,
}

/// The expression that a method is called on.
#[derive(Debug, Clone, Copy)]
pub struct Receiver {
    pub range: TextRange,
    /// The same without its parentheses.
    pub bare: TextRange,
    /// The variable, field or function whose declaration tells its type.
    pub typed_by: Option<TextSize>,
}

impl RustFile {
    /// The `self` and `Self` in `range`, a part of one member of an impl, that mean that impl's.
    pub fn self_uses(&self, range: TextRange) -> Vec<(TextRange, SelfUse)> {
        let mut found = Vec::new();
        let is_candidate = |it: &Token| {
            matches!(it.kind(), SELF_KW | SELF_TYPE_KW)
                || it.kind() == STRING && it.text().contains("{self")
        };
        for token in self.tokens_in(range).filter(is_candidate) {
            let around = self.ancestors(token);
            let mut inner = around.iter().filter(|it| range.contains_range(it.1)).map(|it| &it.0);
            if inner.any(|it| matches!(it.kind(), IMPL | TRAIT | STRUCT | ENUM | USE | VISIBILITY))
            {
                continue;
            }
            let continues = token.before_pair(COLON, COLON).is_some();
            let mut users = around.iter().map(|it| it.0.kind());
            let user = users.find(|it| !matches!(it, NAME_REF | PATH_SEGMENT | PATH));
            match token.kind() {
                SELF_KW if continues => {}
                SELF_KW => found.push((token.range(), SelfUse::Value)),
                SELF_TYPE_KW if user == Some(PATH_TYPE) => {
                    found.push((token.range(), SelfUse::Type))
                }
                SELF_TYPE_KW if continues => found.push((token.range(), SelfUse::Prefix)),
                SELF_TYPE_KW => found.push((token.range(), SelfUse::Constructor)),
                _ if self.is_in_format_string(token.start()) => {
                    let text = token.text();
                    let is_captured = |it: &TextRange| {
                        let before = &text[..it.start().into()];
                        (before.len() - before.trim_end_matches('{').len()) % 2 == 1
                            && text[it.end().into()..].starts_with(['}', ':'])
                    };
                    let captured = whole_words(text, "self").filter(is_captured);
                    found.extend(captured.map(|it| (it + token.start(), SelfUse::Value)));
                }
                _ => {}
            }
        }
        found
    }

    /// The `self` or `&'a mut self` of the method declared at `offset`, and the type written for it.
    pub fn self_parameter(&self, offset: TextSize) -> Option<(TextRange, Option<TextRange>)> {
        let (node, layer) = self.declaring_node(self.token_at(offset)?)?;
        let own = ast::Fn::cast(node)?.param_list()?.self_param()?;
        Some((layer.range(own.syntax())?, own.ty().and_then(|it| layer.range(it.syntax()))))
    }

    /// Of the call whose method is named at `offset`.
    pub fn receiver_at(&self, offset: TextSize) -> Option<Receiver> {
        let mut around = self.ancestors(self.token_at(offset)?).into_iter();
        let (call, layer) = around.find_map(|it| Some((ast::MethodCallExpr::cast(it.0)?, it.2)))?;
        let whole = call.receiver()?;
        let bare = match &whole {
            ast::Expr::ParenExpr(inner) => inner.expr()?,
            plain => plain.clone(),
        };
        let last_name = |it: ast::PathExpr| it.path()?.segment()?.name_ref();
        let name = match bare.clone() {
            ast::Expr::PathExpr(it) => last_name(it),
            ast::Expr::FieldExpr(it) => it.name_ref(),
            ast::Expr::MethodCallExpr(it) => it.name_ref(),
            ast::Expr::CallExpr(it) => {
                ast::PathExpr::cast(it.expr()?.syntax().clone()).and_then(last_name)
            }
            _ => None,
        };
        Some(Receiver {
            range: self.written_range(whole.syntax(), &layer)?,
            bare: self.written_range(bare.syntax(), &layer)?,
            typed_by: name.and_then(|it| Some(layer.range(it.syntax())?.start())),
        })
    }

    /// The expression at `range` without a borrow around it, which a method call takes by itself.
    pub fn unborrowed(&self, range: TextRange) -> TextRange {
        let inner = self.expression_filling(range).and_then(|(whole, layer)| {
            let borrow = ast::RefExpr::cast(whole.syntax().clone())?;
            self.written_range(borrow.expr()?.syntax(), &layer)
                .filter(|_| borrow.raw_token().is_none())
        });
        inner.unwrap_or(range)
    }

    /// Whether a dot may follow the expression at `range` without parentheses.
    pub fn takes_a_dot(&self, range: TextRange) -> bool {
        self.expression_filling(range).is_some_and(|(it, _)| {
            let kind = it.syntax().kind();
            matches!(kind, PATH_EXPR | FIELD_EXPR | INDEX_EXPR | CALL_EXPR | METHOD_CALL_EXPR)
                || matches!(kind, PAREN_EXPR | TRY_EXPR | AWAIT_EXPR | MACRO_EXPR)
        })
    }

    fn expression_filling(&self, range: TextRange) -> Option<(ast::Expr, Layer)> {
        let around = self.ancestors(self.token_at(range.start())?).into_iter();
        around.filter(|it| it.1 == range).find_map(|it| Some((ast::Expr::cast(it.0)?, it.2)))
    }

    /// Where the path starts that ends in the name at `offset`, with any generic arguments in it.
    pub fn whole_path_start(&self, offset: TextSize) -> Option<TextSize> {
        let mut around = self.ancestors(self.token_at(offset)?).into_iter();
        let (path, _, layer) = around.find(|it| it.0.kind() == PATH)?;
        Some(self.written_range(&path, &layer)?.start()).filter(|it| *it <= offset)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_impls_own_self_counts() {
        let text = "impl S { fn f(&self) -> Self { impl T for U { fn g(self) -> Self {} } \
                    self::h(self, Self::N); println!(\"{self:?} {{self}}\"); Self { a: 1 } } }";
        let file = RustFile::fixture(text);
        let method = file.declarations().into_iter().find(|it| it.name == "f").unwrap();
        let kinds: Vec<_> = file.self_uses(method.range).into_iter().map(|it| it.1).collect();
        use SelfUse::*;
        assert_eq!(kinds, [Value, Type, Value, Prefix, Value, Constructor]);
    }

    #[test]
    fn a_receiver_is_typed_by_its_last_name() {
        let text = "fn w() { m!((a.b().c).f(1)) }";
        let name = whole_words(text, "f").next().unwrap();
        let found = RustFile::fixture(text).receiver_at(name.start()).unwrap();
        assert_eq!((&text[found.range], &text[found.bare]), ("(a.b().c)", "a.b().c"));
        assert!(text[found.typed_by.unwrap().into()..].starts_with("c)"));
    }
}
