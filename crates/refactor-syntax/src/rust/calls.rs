//! How a function's name is used: called, or passed on as a value.

use ra_ap_syntax::SyntaxKind::*;
use ra_ap_syntax::SyntaxNode;
use ra_ap_syntax::ast::{self, AstNode};
use refactor_text::{TextRange, TextSize};

use super::effects::Argument;
use super::file::RustFile;
use super::functions::PRIMITIVES;
use super::macro_trees::Layer;
use super::tokens::{Group, Token};
use crate::lists::List;

pub enum Use {
    Call(Call),
    Value(Operand),
    /// With the reason.
    Unclear(&'static str),
}

pub struct Call {
    pub list: List,
    pub arguments: Vec<Argument>,
    pub is_method: bool,
    pub receiver: Option<Argument>,
    /// The whole call, unless a macro's own syntax hides where it starts.
    pub whole: Option<Operand>,
}

/// An expression, and what is known of the place where it stands.
#[derive(Debug, Clone, Copy)]
pub struct Operand {
    pub range: TextRange,
    /// Whether any expression could stand there without parentheses.
    pub is_delimited: bool,
    /// Whether it is an argument of a call, whose parameter then says what type it has.
    pub is_argument: bool,
    /// Whether it is a whole argument of a macro, which may take it for a name.
    pub is_macro_argument: bool,
    /// Whether it is cast to a raw pointer or a number.
    pub is_address: bool,
}

impl RustFile {
    /// How the name at `offset` is used, given that it names a function.
    pub fn use_at(&self, offset: TextSize) -> Use {
        const HIDDEN: &str = "a macro's own syntax hides how it is called";
        let Some(name) = self.token_at(offset).filter(|it| it.kind() == IDENT) else {
            return Use::Unclear("it is named in a string, so its calls are generated");
        };
        let layer = self.layers(name).pop().filter(|layer| layer.clean);
        let user = layer.as_ref().and_then(|layer| user_of(layer, offset));
        let found = match (layer, user) {
            (Some(layer), Some(user)) if user.kind() == PATH_EXPR => {
                self.operand(&user, &layer).map(Use::Value)
            }
            (Some(layer), Some(call)) => Some(self.call(&call, &layer)),
            _ => name.next_if(L_PAREN).map(|open| self.call_in_tokens(name, open)),
        };
        found.unwrap_or(Use::Unclear(HIDDEN))
    }

    fn call(&self, call: &SyntaxNode, layer: &Layer) -> Use {
        let receiver = ast::MethodCallExpr::cast(call.clone()).and_then(|it| it.receiver());
        let found = call.children().find(|it| it.kind() == ARG_LIST).and_then(|node| {
            let open = self.token_at(layer.range(&node)?.start())?;
            Some(Call {
                is_method: receiver.is_some(),
                receiver: receiver.map(|it| self.argument(it.syntax(), layer)),
                whole: self.operand(call, layer),
                ..self.arguments(&node, layer, open)?
            })
        });
        found.map_or(Use::Unclear(UNTOLD), Use::Call)
    }

    /// A call in a macro whose text as a whole is not Rust.
    fn call_in_tokens(&self, name: Token, open: Token) -> Use {
        let layer = self.layer_of(open);
        let node = layer.root.descendants().find(|it| it.kind() == ARG_LIST);
        let found = node
            .filter(|node| layer.clean && layer.range(node).is_none())
            .and_then(|node| self.arguments(&node, &layer, open));
        let is_method = name.previous_if(DOT).is_some() && name.after_pair(DOT, DOT).is_none();
        found.map_or(Use::Unclear(UNTOLD), |call| Use::Call(Call { is_method, ..call }))
    }

    fn arguments(&self, node: &SyntaxNode, layer: &Layer, open: Token) -> Option<Call> {
        let list = self.list(node, layer, open)?;
        let arguments = node.children().map(|it| self.argument(&it, layer)).collect();
        Some(Call { list, arguments, is_method: false, receiver: None, whole: None })
    }

    pub(super) fn operand(&self, node: &SyntaxNode, layer: &Layer) -> Option<Operand> {
        let (range, parent) = (self.written_range(node, layer)?, node.parent()?);
        let (first, last) = (self.token_at(range.start())?, self.token_ending(range.end())?);
        let is_delimited = match parent.kind() {
            ARG_LIST | PAREN_EXPR | TUPLE_EXPR | ARRAY_EXPR | RECORD_EXPR_FIELD | EXPR_STMT
            | STMT_LIST | CONST | STATIC | RETURN_EXPR | CLOSURE_EXPR | MATCH_ARM | BREAK_EXPR
            | IF_EXPR | WHILE_EXPR | FOR_EXPR | MATCH_EXPR | MATCH_GUARD | LET_EXPR => true,
            BIN_EXPR => ast::BinExpr::cast(parent.clone()).is_some_and(|it| {
                matches!(it.op_kind(), Some(ast::BinaryOp::Assignment { .. }))
                    && it.rhs().is_some_and(|rhs| rhs.syntax() == node)
            }),
            LET_STMT => !parent.children().any(|it| it.kind() == LET_ELSE),
            _ => false,
        };
        let in_macro =
            first.parent().is_some_and(|it| matches!(it.group(), Group::MacroArguments { .. }));
        let separates = |it: Option<Token>| {
            it.is_some_and(|it| matches!(it.kind(), COMMA | SEMICOLON) || it.partner().is_some())
        };
        let cast = ast::CastExpr::cast(parent.clone()).and_then(|it| it.ty());
        Some(Operand {
            range,
            is_delimited,
            is_argument: parent.kind() == ARG_LIST && layer.range(&parent).is_some(),
            is_macro_argument: in_macro && separates(first.previous()) && separates(last.next()),
            is_address: cast.is_some_and(|it| {
                matches!(it, ast::Type::PtrType(_))
                    || PRIMITIVES.iter().any(|name| it.syntax().text() == *name)
            }),
        })
    }

    /// A node's range in the file, with all of any metavariable at its ends.
    pub(super) fn written_range(&self, node: &SyntaxNode, layer: &Layer) -> Option<TextRange> {
        let range = layer.range(node)?;
        let (first, last) = (self.token_at(range.start())?, self.token_ending(range.end())?);
        Some(first.previous_if(DOLLAR).unwrap_or(first).range().cover(last.range()))
    }

    fn token_ending(&self, end: TextSize) -> Option<Token<'_>> {
        self.token_at(end.checked_sub(1.into())?)
    }
}

const UNTOLD: &str = "its arguments cannot be told apart";

/// The call whose callee ends in the name at `offset`, or else the path expression that does.
fn user_of(layer: &Layer, offset: TextSize) -> Option<SyntaxNode> {
    let owner = layer.token(offset)?.parent().filter(|it| it.kind() == NAME_REF)?.parent()?;
    if owner.kind() == METHOD_CALL_EXPR {
        return Some(owner);
    }
    let path = owner.parent()?.parent().filter(|it| it.kind() == PATH_EXPR)?;
    let user = path.ancestors().skip(1).find(|it| it.kind() != PAREN_EXPR)?;
    Some(if user.kind() == CALL_EXPR { user } else { path })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn described(text: &str) -> String {
        let offset = refactor_text::whole_words(text, "f").next().unwrap().start();
        match RustFile::fixture(text).use_at(offset) {
            Use::Call(call) => {
                call.list.entries().map(|it| &text[it]).collect::<Vec<_>>().join("|")
            }
            Use::Value(value) => format!("value {}", &text[value.range]),
            Use::Unclear(_) => "unclear".into(),
        }
    }

    #[test]
    fn a_call_is_a_node_whose_callee_is_the_name() {
        assert_eq!(described("fn w() { x.f::<A, B>(a < b, c > d).g(1) }"), "a < b|c > d");
        assert_eq!(described("fn w() { (<A as T>::f)(|a, b| a, 2) }"), "|a, b| a|2");
        assert_eq!(described("fn w() { g(m::f::<u8>, 2) }"), "value m::f::<u8>");
        assert_eq!(described("fn w() { json!({ \"a\": f(1, h::<A, B>()) }) }"), "1|h::<A, B>()");
    }

    #[test]
    fn metavariables_are_whole_and_repetitions_unclear() {
        let in_body =
            |body| described(&format!("macro_rules! m {{ ($a:expr, $b:block) => {{ {body} }} }}"));
        assert_eq!(in_body("f($crate::X, $a, $b)"), "$crate::X|$a|$b");
        assert_eq!(in_body("g($crate::f)"), "value $crate::f");
        assert_eq!(in_body("f(1, $($a),*)"), "unclear");
    }
}
