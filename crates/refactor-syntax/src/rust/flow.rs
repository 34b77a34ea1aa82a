//! When an expression is evaluated, and whether it could be evaluated somewhere else instead.

use ra_ap_syntax::SyntaxKind::*;
use ra_ap_syntax::SyntaxNode;
use ra_ap_syntax::ast::{self, AstNode, BinaryOp, HasName};
use refactor_text::{TextRange, TextSize};

use super::effects::{Access, Argument, Effect, Form};
use super::file::RustFile;
use super::macro_trees::Layer;
use super::removal::is_integer;

type Node = (SyntaxNode, TextRange, Layer);

/// How evaluation gets from the start of a statement to an expression in it, or in a later one.
#[derive(Default)]
struct Route {
    may_repeat: bool,
    may_skip: bool,
    /// What may be evaluated on the way.
    earlier: Vec<Argument>,
}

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

    /// What goes wrong if the value of the variable `declared` is written at `place` instead.
    /// `is_copied` says that it is also evaluated elsewhere.
    pub fn inlining_hazard(
        &self,
        declared: TextSize,
        place: TextSize,
        is_copied: bool,
    ) -> Option<&'static str> {
        let (statement, layer) = self.let_at(declared)?;
        let (node, whole) = (statement.initializer()?, layer.range(statement.syntax())?);
        if statement.ty().is_some() && !states_its_type(&node) {
            return Some("would lose the type that its `let` gives it");
        }
        let value = self.argument(node.syntax(), &layer);
        let around = self.ancestors(self.token_at(place)?);
        let route = self.route(&around, whole.end(), |(_, it, _)| it.contains_range(whole));
        if value.effect == Effect::Acts && (is_copied || route.may_repeat || route.may_skip) {
            return Some("may have effects, and would not be evaluated exactly once");
        }
        reordering_hazard(node.syntax(), &value, &route)
    }

    /// What goes wrong if the expression around `range` is evaluated before its statement.
    pub fn extraction_hazard(&self, range: TextRange) -> Option<&'static str> {
        let mut around = self.ancestors(self.token_from(range.start())?);
        let is_it = |(node, own, _): &Node| {
            ast::Expr::can_cast(node.kind())
                && self.token_from(own.end()).is_none_or(|next| range.end() <= next.start())
        };
        around.drain(..around.iter().position(is_it)?);
        let (node, own, layer) = around.first()?;
        let value = self.argument(node, layer);
        // The server gives an arm or a closure a block of its own.
        let in_guard = around.iter().find(|it| it.0.kind() == MATCH_GUARD).map(|it| it.1);
        let is_anchor = |(node, range, _): &Node| match node.kind() {
            MATCH_ARM => in_guard.is_none_or(|guard| !range.contains_range(guard)),
            kind => matches!(kind, STMT_LIST | CLOSURE_EXPR) && range != own,
        };
        let statement = around.iter().take_while(|it| !is_anchor(it)).last()?;
        let route = self.route(&around, statement.1.start(), is_anchor);
        if value.effect == Effect::Acts && route.may_repeat {
            return Some("may have effects, and would be evaluated only once");
        }
        if route.may_skip && (value.effect == Effect::Acts || node.descendants().any(may_panic)) {
            return Some("would be evaluated even where it is now skipped");
        }
        reordering_hazard(node, &value, &route)
    }

    /// `around` starts at the expression. Nothing before `from` counts.
    fn route(&self, around: &[Node], from: TextSize, is_end: impl Fn(&Node) -> bool) -> Route {
        let mut route = Route::default();
        for [(child, _, layer), outer] in around.array_windows() {
            let siblings = std::iter::successors(child.prev_sibling(), SyntaxNode::prev_sibling);
            let passed = siblings.filter(|it| layer.range(it).is_some_and(|it| from <= it.start()));
            route.earlier.extend(passed.map(|it| self.argument(&it, layer)));
            if is_end(outer) {
                break;
            }
            let (parent, _, layer) = outer;
            let is_first = parent.children().find(|it| ast::Expr::can_cast(it.kind()));
            let is_first = is_first.as_ref() == Some(child);
            let repeats = match parent.kind() {
                FOR_EXPR => !is_first,
                kind => matches!(kind, WHILE_EXPR | LOOP_EXPR) || is_deferred(parent),
            };
            if repeats {
                route.may_repeat = true;
                route.earlier.push(self.argument(parent, layer));
            }
            route.may_skip |= matches!(parent.kind(), MATCH_ARM | LET_ELSE)
                || !is_first && (parent.kind() == IF_EXPR || is_lazy(parent));
        }
        route
    }

    /// The first `return` or `?` in `range` that leaves the function around `range`.
    pub fn early_exit_in(&self, range: TextRange) -> Option<TextSize> {
        let mut exits =
            self.tokens_in(range).filter(|it| matches!(it.kind(), RETURN_KW | QUESTION));
        let exit = exits.find(|token| {
            let around = self.ancestors(*token);
            let mut inner = around.iter().filter(|it| range.contains_range(it.1));
            (token.kind() == RETURN_KW || around.first().is_some_and(|it| it.0.kind() == TRY_EXPR))
                && !inner.any(|(node, ..)| node.kind() == FN || is_deferred(node))
        });
        exit.map(|it| it.start())
    }

    /// Whether the function around the expression at `range` ends with it.
    pub fn is_last_in_function(&self, range: TextRange) -> bool {
        let Some((node, _)) = self.expression_at(range) else { return false };
        for child in node.ancestors() {
            let Some(parent) = child.parent() else { break };
            let is_last = match parent.kind() {
                FN | RETURN_EXPR => return true,
                STMT_LIST => child.next_sibling().is_none(),
                EXPR_STMT => {
                    let function = parent.ancestors().find_map(ast::Fn::cast);
                    function.is_some_and(|it| it.ret_type().is_none())
                }
                IF_EXPR | MATCH_EXPR | MATCH_ARM => child.prev_sibling().is_some(),
                BLOCK_EXPR => !is_deferred(&parent),
                kind => matches!(kind, MATCH_ARM_LIST | PAREN_EXPR),
            };
            if !is_last {
                break;
            }
        }
        false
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

fn reordering_hazard(node: &SyntaxNode, value: &Argument, route: &Route) -> Option<&'static str> {
    if value.effect == Effect::Acts && route.earlier.iter().any(|it| it.effect == Effect::Acts) {
        return Some("may have effects, and would change places with other code that may");
    }
    // Only a value that is more than read can be moved away, or changed through a reference.
    let looks_inside = node.descendants().any(|it| {
        matches!(it.kind(), FIELD_EXPR | INDEX_EXPR | METHOD_CALL_EXPR | REF_EXPR | MACRO_EXPR)
            || matches!(it.kind(), CALL_EXPR)
            || it.kind() == PREFIX_EXPR && it.first_token().is_some_and(|it| it.kind() == STAR)
    });
    let clashes = |(own, does): &(Vec<String>, Access), other: &Argument| {
        let changes = |access| match (binding(node, &own[0]), access) {
            (Binding::Shared, _) | (_, Access::Borrows) => false,
            (Binding::Mutable, Access::Mutates) => true,
            _ => looks_inside,
        };
        let mut shared =
            other.places.iter().filter(|(it, _)| it.starts_with(own) || own.starts_with(it));
        shared.any(|(_, access)| {
            other.form != Form::Place && changes(*access)
                || *does == Access::Mutates && changes(*does)
        })
    };
    let is_disturbed = |place| route.earlier.iter().any(|other| clashes(place, other));
    let problem = "would change places with code that may change or move what it uses";
    value.places.iter().any(is_disturbed).then_some(problem)
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Binding {
    /// A parameter that is a `&` reference.
    Shared,
    Fixed,
    Mutable,
}

/// The most permissive declaration of a variable with this name in the function around `node`.
fn binding(node: &SyntaxNode, name: &str) -> Binding {
    let function = node.ancestors().filter(|it| it.kind() == FN).last();
    let declared = |it: SyntaxNode| {
        let has = |node: &SyntaxNode, kind| node.children_with_tokens().any(|it| it.kind() == kind);
        let own = it.children().find(|it| it.kind() == NAME).filter(|own| own.text() == name);
        own.filter(|_| matches!(it.kind(), IDENT_PAT | SELF_PARAM))?;
        let written = it.parent().and_then(ast::Param::cast).and_then(|it| it.ty());
        let reference = written.map_or(it.clone(), |it| it.syntax().clone());
        Some(match has(&reference, AMP) && !has(&reference, MUT_KW) {
            _ if has(&it, MUT_KW) => Binding::Mutable,
            true => Binding::Shared,
            false => Binding::Fixed,
        })
    };
    let all = function.iter().flat_map(SyntaxNode::descendants).filter_map(declared);
    all.max().unwrap_or(Binding::Mutable)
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

fn is_deferred(node: &SyntaxNode) -> bool {
    node.kind() == CLOSURE_EXPR
        || ast::BlockExpr::cast(node.clone()).is_some_and(|it| it.async_token().is_some())
}

fn operator(node: &SyntaxNode) -> Option<BinaryOp> {
    ast::BinExpr::cast(node.clone())?.op_kind()
}

fn is_lazy(node: &SyntaxNode) -> bool {
    matches!(operator(node), Some(BinaryOp::LogicOp(_)))
}

/// `n > 0 && n - 1 < m` guards against a panic too.
fn may_panic(node: SyntaxNode) -> bool {
    use ast::ArithOp::{Div, Rem, Sub};
    node.kind() == INDEX_EXPR || matches!(operator(&node), Some(BinaryOp::ArithOp(Div | Rem | Sub)))
}

#[cfg(test)]
mod tests {
    use refactor_text::{size_of, whole_words};

    use super::*;

    fn function(body: &str) -> (RustFile, String) {
        let text = format!("fn w(shared: &S, v: &mut V, mut m: u8, k: u8) {{ {body} }}");
        (RustFile::fixture(&text), text)
    }

    #[test]
    fn a_value_is_inlined_only_where_it_would_be_the_same() {
        let is_safe = |body: &str| {
            let (file, text) = function(body);
            let places: Vec<_> = whole_words(&text, "n").map(TextRange::start).collect();
            file.inlining_hazard(places[0], places[1], places.len() > 2).is_none()
        };
        for body in [
            "let n = f(); g(1, n)",
            "let n = v.len(); v.push(n)",
            "let n = k + 1; g(k); println!(\"{k}\"); for _ in 0..2 { h(n, n) }",
            "let n = shared.a; shared.b(); n",
            "let n = f(); if n { g() }",
            "let n: u8 = 1u8; n",
        ] {
            assert!(is_safe(body), "{body}");
        }
        for body in [
            "let n = f(); (n, n)",
            "let n = f(); g(); n",
            "let n = f(); if k > 0 { n }",
            "let n = f(); || n",
            "let n = m + 1; m += 1; n",
            "let n = m; loop { g(n); m += 1 }",
            "let n = v.len(); v.clear(); n",
            "let n = v.pop(); let _ = v.len(); n",
            "let n: u8 = 1; n",
        ] {
            assert!(!is_safe(body), "{body}");
        }
    }

    #[test]
    fn an_expression_is_extracted_only_where_it_would_be_the_same() {
        let is_safe = |(body, part): (&str, &str)| {
            let (file, text) = function(body);
            let range = TextRange::at(size_of(text.rfind(part).unwrap()), TextSize::of(part));
            file.extraction_hazard(range).is_none()
        };
        for case in [
            ("g(); h(f(), g())", "f()"),
            ("while m < k * 2 { m += 1 }", "k * 2"),
            ("match g() { 1 => h(f()), _ => {} }", "f()"),
            ("g().map(|x| h(f()))", "f()"),
        ] {
            assert!(is_safe(case), "{case:?}");
        }
        for case in [
            ("h(g(), f())", "f()"),
            ("while m * 2 < k { m += 1 }", "m * 2"),
            ("assert!(k < 1 || v[k] > 0)", "v[k]"),
            ("if k > 0 {} else if f() {}", "f()"),
            ("match k { 1 if f() => {} _ => {} }", "f()"),
        ] {
            assert!(!is_safe(case), "{case:?}");
        }
    }
}
