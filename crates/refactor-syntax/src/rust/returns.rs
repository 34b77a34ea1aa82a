//! How a function gives its result, and what the code around a call can do with one.

use ra_ap_syntax::SyntaxKind::*;
use ra_ap_syntax::SyntaxNode;
use ra_ap_syntax::ast::{self, AstNode};
use refactor_text::{TextRange, TextSize};

use super::file::RustFile;

/// A type that `?` takes apart.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Carrier {
    Option,
    Result,
}

impl Carrier {
    /// By the last name of the type's path. An alias counts if it ends in `Result`.
    pub fn of(written: &str) -> Option<Self> {
        match written.split('<').next()?.rsplit("::").next()?.trim() {
            "Option" => Some(Self::Option),
            name => name.ends_with("Result").then_some(Self::Result),
        }
    }

    pub fn variant(self) -> &'static str {
        match self {
            Self::Option => "Some",
            Self::Result => "Ok",
        }
    }
}

#[derive(Debug, Clone, Default)]
pub struct Returns {
    /// The expressions whose values it returns.
    pub values: Vec<TextRange>,
    /// Each `return` without a value.
    pub bare: Vec<TextRange>,
    /// For a function without a result that can reach the end of its body.
    pub end: Option<End>,
    /// Its first `?`.
    pub first_try: Option<TextSize>,
    /// Where `async` would go.
    pub keyword: TextSize,
}

#[derive(Debug, Clone, Copy)]
pub struct End {
    /// After all that is in the body.
    pub offset: TextSize,
    /// A last expression that needs a `;` before another can follow.
    pub unended: Option<TextRange>,
}

/// The innermost function, closure or `async` block around some code.
#[derive(Debug, Clone, Copy, Default)]
pub struct Surroundings {
    pub is_a_function: bool,
    pub is_async: bool,
    pub carrier: Option<Carrier>,
}

impl RustFile {
    /// For the function that is declared at `offset`.
    pub fn returns_at(&self, offset: TextSize) -> Option<Returns> {
        let (node, layer) = self.declaring_node(self.token_at(offset)?)?;
        let function = ast::Fn::cast(node.clone())?;
        let mut keywords = node.children_with_tokens();
        let keyword = keywords.find(|it| matches!(it.kind(), UNSAFE_KW | ABI | FN_KW))?;
        let mut found =
            Returns { keyword: layer.in_file(keyword.text_range())?.start(), ..Returns::default() };
        let Some(body) = function.body() else { return Some(found) };
        let (own, open) =
            (layer.range(&node)?, self.token_at(layer.range(body.syntax())?.start())?);
        let mut values = Vec::new();
        for token in open.inside().filter(|it| matches!(it.kind(), RETURN_KW | QUESTION)) {
            let around = self.ancestors(token);
            let (Some((inner, range, layer)), Some(scope)) =
                (around.first(), around.iter().find(|it| is_a_scope(&it.0)))
            else {
                continue;
            };
            match ast::Expr::cast(inner.clone()).filter(|_| scope.1 == own) {
                Some(ast::Expr::TryExpr(_)) => {
                    found.first_try = found.first_try.or(Some(token.start()))
                }
                Some(ast::Expr::ReturnExpr(it)) => match it.expr() {
                    Some(value) => {
                        values.extend(tails(value).into_iter().map(|it| (it, layer.clone())))
                    }
                    None => found.bare.push(*range),
                },
                _ => {}
            }
        }
        let list = body.stmt_list()?;
        if function.ret_type().and_then(|it| it.ty()).is_some_and(|it| it.syntax().text() != "()") {
            values.extend(tails(body.into()).into_iter().map(|it| (it, layer.clone())));
        } else if !diverges(&body.into()) {
            let inside = TextRange::new(open.start(), open.tree_end().start());
            let unended = list.tail_expr().filter(|it| !it.is_block_like());
            found.end = Some(End {
                offset: inside.start() + TextSize::of(self.text()[inside].trim_end()),
                unended: unended.and_then(|it| self.written_range(it.syntax(), &layer)),
            });
        }
        let ranges = values.iter().map(|(it, layer)| self.written_range(it.syntax(), layer));
        Some(Returns { values: ranges.collect::<Option<_>>()?, ..found })
    }

    pub fn surroundings(&self, offset: TextSize) -> Surroundings {
        let around = self.token_at(offset).map(|it| self.ancestors(it)).unwrap_or_default();
        let Some((scope, ..)) = around.into_iter().find(|it| is_a_scope(&it.0)) else {
            return Surroundings::default();
        };
        let written = scope.children().find_map(ast::RetType::cast).and_then(|it| it.ty());
        // Without a type, what it ends with tells.
        let inferred = || {
            let body = match ast::Expr::cast(scope.clone())? {
                ast::Expr::ClosureExpr(it) => it.body()?,
                ast::Expr::BlockExpr(it) => it.tail_expr()?,
                _ => return None,
            };
            tails(body).iter().find_map(|it| match it.to_string().split(['(', ':']).next()? {
                "Ok" | "Err" => Some(Carrier::Result),
                "Some" | "None" => Some(Carrier::Option),
                _ => None,
            })
        };
        Surroundings {
            is_a_function: scope.kind() == FN,
            is_async: scope.children_with_tokens().any(|it| it.kind() == ASYNC_KW),
            carrier: written.map_or_else(inferred, |it| Carrier::of(&it.to_string())),
        }
    }
}

/// Whether `return`, `?` and `await` in it are its own.
fn is_a_scope(node: &SyntaxNode) -> bool {
    match node.kind() {
        BLOCK_EXPR => node
            .children_with_tokens()
            .any(|it| matches!(it.kind(), ASYNC_KW | CONST_KW | TRY_KW | GEN_KW)),
        kind => matches!(kind, FN | CLOSURE_EXPR | CONST | STATIC | MACRO_RULES),
    }
}

/// The expressions, one for each way through `value`, that give its value.
fn tails(value: ast::Expr) -> Vec<ast::Expr> {
    match branches(&value) {
        _ if diverges(&value) => Vec::new(),
        Some(inner) => inner.into_iter().flat_map(tails).collect(),
        None => vec![value],
    }
}

fn branches(value: &ast::Expr) -> Option<Vec<ast::Expr>> {
    Some(match value {
        ast::Expr::BlockExpr(it) if it.label().is_none() && !is_a_scope(it.syntax()) => {
            Vec::from_iter(it.tail_expr())
        }
        ast::Expr::IfExpr(it) => {
            let other = match it.else_branch()? {
                ast::ElseBranch::Block(it) => it.into(),
                ast::ElseBranch::IfExpr(it) => it.into(),
            };
            vec![it.then_branch()?.into(), other]
        }
        ast::Expr::MatchExpr(it) => {
            it.match_arm_list()?.arms().filter_map(|it| it.expr()).collect()
        }
        _ => return None,
    })
}

fn diverges(value: &ast::Expr) -> bool {
    match value {
        ast::Expr::ReturnExpr(_) | ast::Expr::BreakExpr(_) | ast::Expr::ContinueExpr(_) => true,
        ast::Expr::LoopExpr(it) => {
            let is_a_loop =
                |it: &SyntaxNode| matches!(it.kind(), LOOP_EXPR | WHILE_EXPR | FOR_EXPR);
            let leaves = |own: ast::BreakExpr| {
                own.lifetime().is_some()
                    || own.syntax().ancestors().find(is_a_loop).as_ref() == Some(it.syntax())
            };
            !it.syntax().descendants().filter_map(ast::BreakExpr::cast).any(leaves)
        }
        ast::Expr::MacroExpr(it) => {
            let name = it.macro_call().and_then(|it| it.path()?.segment()).map(|it| it.to_string());
            name.is_some_and(|it| ["panic", "unreachable", "todo", "unimplemented"].contains(&&*it))
        }
        ast::Expr::BlockExpr(it) if branches(value).is_some() => {
            let last = || match it.statements().last()? {
                ast::Stmt::ExprStmt(it) => it.expr(),
                _ => None,
            };
            it.tail_expr().or_else(last).is_some_and(|it| diverges(&it))
        }
        _ => branches(value).is_some_and(|all| all.iter().all(diverges)),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn at(text: &str, word: &str) -> TextSize {
        refactor_text::whole_words(text, word).next().unwrap().start()
    }

    #[test]
    fn only_the_functions_own_results_count() {
        let text = "fn f() -> u8 { let g = || { return 1; h()? }; m!(return 2); \
                    match a { 0 => { b(); 3 } 1 => todo!(), 2 => loop {}, _ => if c { 4 } else { return 5 } } }";
        let found = RustFile::fixture(text).returns_at(at(text, "f")).unwrap();
        assert_eq!(
            found.values.iter().map(|it| &text[*it]).collect::<Vec<_>>(),
            ["2", "5", "3", "4"]
        );
        assert!(found.first_try.is_none() && found.end.is_none());
    }

    #[test]
    fn a_function_without_a_result_has_an_end_unless_it_diverges() {
        let end = |text: &str| RustFile::fixture(text).returns_at(at(text, "f")).unwrap().end;
        assert!(end("fn f() { g() }").unwrap().unended.is_some());
        assert!(end("fn f() { loop { break } }").unwrap().unended.is_none());
        assert!(end("fn f() { g(); panic!(); }").is_none());
    }

    #[test]
    fn a_closure_has_surroundings_of_its_own() {
        let text = "async fn w() -> io::Result<()> { m!(a()); || b(); || { c(); Some(1) }; async { d() } }";
        let of = |word| {
            let Surroundings { is_async, carrier, .. } =
                RustFile::fixture(text).surroundings(at(text, word));
            (is_async, carrier)
        };
        let expected = [
            (true, Some(Carrier::Result)),
            (false, None),
            (false, Some(Carrier::Option)),
            (true, None),
        ];
        assert_eq!(["a", "b", "c", "d"].map(of), expected);
    }
}
