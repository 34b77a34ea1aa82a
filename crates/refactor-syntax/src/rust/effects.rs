//! What evaluating an argument may do, as far as its syntax shows.

use ra_ap_syntax::SyntaxKind::*;
use ra_ap_syntax::ast::{self, AstNode, BinaryOp, HasName};
use ra_ap_syntax::{SyntaxNode, WalkEvent};
use refactor_text::TextRange;

use super::file::RustFile;
use super::macro_trees::{Layer, fragment_kinds};

/// Functions of the standard library that change nothing, and borrow their receiver.
const INSPECTIONS: &str = "len is_empty clone to_string to_owned to_vec to_path_buf is_some is_none \
    is_ok is_err contains starts_with ends_with abs min max pow new default from capacity \
    len_utf8 saturating_add saturating_sub wrapping_add wrapping_sub to_lowercase to_uppercase";
/// The same, for those whose result keeps borrowing it.
const VIEWS: &str = "as_str as_bytes as_ref as_slice as_path as_deref as_ptr iter chars bytes trim";
/// The same, for those that consume it.
const CONVERSIONS: &str = "into cloned copied";
const PURE_MACROS: &str =
    "vec format format_args concat stringify matches cfg line file column env";

/// A macro's name ends with its `!`.
pub(crate) fn presumes_pure(name: &str) -> bool {
    match name.strip_suffix('!') {
        Some(name) => is_among(PURE_MACROS, name),
        None => [INSPECTIONS, VIEWS, CONVERSIONS].iter().any(|words| is_among(words, name)),
    }
}

fn is_among(words: &str, word: &str) -> bool {
    words.split_whitespace().any(|it| it == word)
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Effect {
    /// It depends on nothing but the variables that it names.
    #[default]
    None,
    /// It changes nothing, but may read what any call could change.
    Observes,
    Acts,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Access {
    Borrows,
    /// By value: a move, a copy, or a `&mut` passed on.
    Takes,
    Mutates,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Form {
    /// A variable, or a field of one.
    Place,
    Literal,
    Closure,
    /// The parameter's type may coerce one of its parts.
    Guided,
    /// A macro's `$name`, which could be any of the others.
    Metavariable,
    #[default]
    Other,
}

#[derive(Debug, Clone, Default)]
pub struct Argument {
    pub effect: Effect,
    /// The calls that `effect` takes to have none, each by its name.
    pub calls: Vec<(String, TextRange)>,
    /// Variables, each followed by the fields that are selected from it.
    pub places: Vec<(Vec<String>, Access)>,
    pub form: Form,
    /// Whether a struct literal in it would be cut short after `match`.
    pub has_bare_struct: bool,
    /// Its text, with metavariables turned into names.
    pub(super) parsed: String,
}

impl RustFile {
    pub(super) fn argument(&self, node: &SyntaxNode, layer: &Layer) -> Argument {
        let parsed = node.text().to_string();
        let mut argument = Argument {
            form: form(node),
            has_bare_struct: has_bare_struct(node),
            parsed,
            ..Argument::default()
        };
        self.examine(node, layer, false, &mut argument);
        let range = self.written_range(node, layer);
        let first = range.and_then(|range| self.token_at(range.start()));
        let tokens = std::iter::successors(first, |token| token.next())
            .take_while(|token| range.is_some_and(|range| token.start() < range.end()));
        for dollar in tokens.filter(|token| token.kind() == DOLLAR) {
            let kind = dollar.next().and_then(|it| fragment_kinds(it).get(it.text()).copied());
            let is_any_code = matches!(kind, Some("expr" | "expr_2021" | "tt" | "block" | "stmt"));
            if is_any_code && argument.form != Form::Closure {
                argument.effect = Effect::Acts;
                if argument.form == Form::Place {
                    argument.form = Form::Metavariable;
                }
            }
        }
        if argument.form != Form::Place {
            self.follow_borrows(node, layer, &mut argument);
        }
        argument
    }

    fn examine(&self, root: &SyntaxNode, layer: &Layer, is_deferred: bool, found: &mut Argument) {
        let mut closures = usize::from(is_deferred);
        for event in root.preorder() {
            let node = match event {
                WalkEvent::Enter(node) => node,
                WalkEvent::Leave(node) => {
                    closures -= usize::from(node.kind() == CLOSURE_EXPR);
                    continue;
                }
            };
            closures += usize::from(node.kind() == CLOSURE_EXPR);
            found.places.extend(place(&node));
            let mut effect = own_effect(&node);
            if let Some(name) = callee_name(&node).filter(|_| closures == 0) {
                let (text, at) = (name.text().to_string(), layer.range(name.syntax()));
                match at {
                    _ if matches!(&*text, "Some" | "Ok" | "Err" | "Self") => effect = Effect::None,
                    // Named like a constructor. Foreign functions are often named so too.
                    Some(at) if text.starts_with(char::is_uppercase) && !is_unsafe(&node) => {
                        effect = Effect::None;
                        found.calls.push((text, at));
                    }
                    Some(at) if !drains_an_iterator(&node, &text) => {
                        effect = Effect::Observes;
                        found.calls.push((text, at));
                    }
                    _ => {}
                }
            }
            if let Some(call) = ast::MacroCall::cast(node) {
                effect =
                    self.examine_macro(&call, layer, closures > 0, found).unwrap_or(Effect::Acts);
            }
            if closures == 0 {
                found.effect = found.effect.max(effect);
            }
        }
    }

    fn examine_macro(
        &self,
        call: &ast::MacroCall,
        layer: &Layer,
        is_deferred: bool,
        found: &mut Argument,
    ) -> Option<Effect> {
        let open = self.token_at(layer.range(call.token_tree()?.syntax())?.start())?;
        let name = call.path()?.segment()?.name_ref()?.text().to_string();
        let is_pure = is_among(PURE_MACROS, &name);
        for token in open.inside() {
            let text = token.string().unwrap_or(token.text());
            let words = text.split(|c| !refactor_text::is_word_char(c));
            let access = if is_pure { Access::Borrows } else { Access::Mutates };
            let variables = words.filter(|word| word.starts_with(char::is_lowercase));
            found.places.extend(variables.map(|word| (vec![word.to_owned()], access)));
        }
        let inner = Some(self.layer_of(open)).filter(|inner| inner.clean && is_pure)?;
        let at = layer.range(call.path()?.segment()?.syntax())?;
        found.calls.extend((!is_deferred).then(|| (format!("{name}!"), at)));
        let is_written = |node: &SyntaxNode| inner.range(node).is_some();
        let outermost = |node: &SyntaxNode| {
            is_written(node) && node.parent().is_some_and(|parent| !is_written(&parent))
        };
        for node in inner.root.descendants().filter(outermost) {
            self.examine(&node, &inner, is_deferred, found);
        }
        Some(if name.starts_with("format") { Effect::Observes } else { Effect::None })
    }

    /// After `let r = &mut x`, a use of `r` is a use of `x`.
    fn follow_borrows(&self, node: &SyntaxNode, layer: &Layer, found: &mut Argument) {
        let Some(token) = layer.range(node).and_then(|it| self.token_at(it.start())) else {
            return;
        };
        for (outer, _, layer) in self.ancestors(token) {
            for (pattern, value) in bindings(&outer).into_iter().rev() {
                if layer.range(value.syntax()).is_none_or(|it| token.start() < it.end()) {
                    continue;
                }
                let bound = pattern.syntax().descendants().filter_map(ast::IdentPat::cast);
                let bound: Vec<_> =
                    bound.filter_map(|it| Some(it.name()?.text().to_string())).collect();
                if found.places.iter().any(|(path, _)| bound.contains(&path[0]))
                    && may_borrow(&value)
                {
                    found.places.extend(value.syntax().descendants().filter_map(|it| place(&it)));
                }
            }
        }
    }
}

/// The patterns that a block, an `if`, a loop or a `match` binds, each with the value that it matches.
fn bindings(node: &SyntaxNode) -> Vec<(ast::Pat, ast::Expr)> {
    let own = |it: SyntaxNode| {
        Some((it.children().find_map(ast::Pat::cast)?, it.children().find_map(ast::Expr::cast)?))
    };
    match node.kind() {
        STMT_LIST => node.children().filter(|it| it.kind() == LET_STMT).filter_map(own).collect(),
        IF_EXPR | WHILE_EXPR => {
            let condition = node.children().find(|it| ast::Expr::can_cast(it.kind()));
            condition
                .iter()
                .flat_map(SyntaxNode::descendants)
                .filter(|it| it.kind() == LET_EXPR)
                .filter_map(own)
                .collect()
        }
        FOR_EXPR => Vec::from_iter(own(node.clone())),
        MATCH_ARM => {
            let value = node.ancestors().find_map(ast::MatchExpr::cast).and_then(|it| it.expr());
            Vec::from_iter(node.children().find_map(ast::Pat::cast).zip(value))
        }
        _ => Vec::new(),
    }
}

fn may_borrow(value: &ast::Expr) -> bool {
    value.syntax().descendants().any(|node| match node.kind() {
        REF_EXPR | CLOSURE_EXPR | CALL_EXPR => true,
        METHOD_CALL_EXPR => callee_name(&node).is_none_or(|it| !is_among(INSPECTIONS, it.text())),
        _ => false,
    })
}

fn is_unsafe(node: &SyntaxNode) -> bool {
    node.ancestors().any(|it| it.children_with_tokens().any(|child| child.kind() == UNSAFE_KW))
}

fn has_bare_struct(node: &SyntaxNode) -> bool {
    let encloses = |it: SyntaxNode| {
        matches!(
            it.kind(),
            ARG_LIST | PAREN_EXPR | TUPLE_EXPR | ARRAY_EXPR | STMT_LIST | MATCH_ARM_LIST
        )
    };
    let mut literals = node.descendants().filter(|it| it.kind() == RECORD_EXPR);
    literals.any(|it| {
        !it.ancestors().take_while(|outer| Some(outer) != node.parent().as_ref()).any(encloses)
    })
}

/// What a node does, apart from its operands.
fn own_effect(node: &SyntaxNode) -> Effect {
    match node.kind() {
        BIN_EXPR => match ast::BinExpr::cast(node.clone()).and_then(|it| it.op_kind()) {
            Some(BinaryOp::Assignment { .. }) => Effect::Acts,
            _ => Effect::None,
        },
        CALL_EXPR | METHOD_CALL_EXPR | TRY_EXPR | AWAIT_EXPR | RETURN_EXPR | BREAK_EXPR
        | CONTINUE_EXPR | YIELD_EXPR | BECOME_EXPR | LOOP_EXPR | WHILE_EXPR | FOR_EXPR
        | ASM_EXPR => Effect::Acts,
        // There it may be a raw pointer that is read, or a `static mut`.
        PREFIX_EXPR if node.text().char_at(0.into()) == Some('*') && is_unsafe(node) => {
            Effect::Observes
        }
        PATH_EXPR
            if node.last_token().is_some_and(|it| !it.text().contains(char::is_lowercase))
                && is_unsafe(node) =>
        {
            Effect::Observes
        }
        _ => Effect::None,
    }
}

fn callee_name(call: &SyntaxNode) -> Option<ast::NameRef> {
    match ast::Expr::cast(call.clone())? {
        ast::Expr::MethodCallExpr(call) => call.name_ref(),
        ast::Expr::CallExpr(call) => match call.expr()? {
            ast::Expr::PathExpr(path) => path.path()?.segment()?.name_ref(),
            _ => None,
        },
        _ => None,
    }
}

/// `a.max(b)` is presumed to have no effects, and `rest.max()` must not pass for it.
fn drains_an_iterator(call: &SyntaxNode, name: &str) -> bool {
    matches!(name, "min" | "max") && call.last_child().is_some_and(|it| it.first_child().is_none())
}

/// The place that starts at `node`, if that is a variable, and what is done with it.
fn place(node: &SyntaxNode) -> Option<(Vec<String>, Access)> {
    let name = ast::PathExpr::cast(node.clone())?.path()?.as_single_name_ref()?.text().to_string();
    let mut path = vec![Some(name).filter(|it| !it.starts_with(char::is_uppercase))?];
    let (mut is_exact, mut inner) = (true, node.clone());
    for parent in node.ancestors().skip(1) {
        let is_first = parent.first_child().as_ref() == Some(&inner);
        let access = match ast::Expr::cast(parent.clone()) {
            Some(ast::Expr::FieldExpr(field)) => {
                path.extend(field.name_ref().filter(|_| is_exact).map(|it| it.text().to_string()));
                None
            }
            Some(ast::Expr::IndexExpr(_) | ast::Expr::PrefixExpr(_)) if is_first => {
                is_exact = false;
                None
            }
            Some(ast::Expr::ParenExpr(_)) => None,
            Some(ast::Expr::RefExpr(it)) if it.mut_token().is_some() => Some(Access::Mutates),
            Some(ast::Expr::MethodCallExpr(call)) => Some(match call.name_ref()?.text() {
                name if is_among(INSPECTIONS, name) || is_among(VIEWS, name) => Access::Borrows,
                name if is_among(CONVERSIONS, name) => Access::Takes,
                _ => Access::Mutates,
            }),
            Some(ast::Expr::CallExpr(_)) => Some(Access::Mutates),
            _ if is_first && own_effect(&parent) == Effect::Acts => Some(Access::Mutates),
            Some(ast::Expr::RefExpr(_) | ast::Expr::CastExpr(_) | ast::Expr::IndexExpr(_)) => {
                Some(Access::Borrows)
            }
            _ => Some(if is_exact { Access::Takes } else { Access::Borrows }),
        };
        if let Some(access) = access {
            return Some((path, access));
        }
        inner = parent;
    }
    None
}

fn form(node: &SyntaxNode) -> Form {
    let only_has = |kinds: &[_]| {
        node.descendants()
            .filter(|it| ast::Expr::can_cast(it.kind()))
            .all(|it| kinds.contains(&it.kind()))
    };
    let passes_on_its_type = |node: &SyntaxNode| match node.kind() {
        CALL_EXPR => callee_name(node)
            .is_some_and(|it| it.text().starts_with(char::is_uppercase) || it.text() == "new"),
        kind => matches!(kind, IF_EXPR | MATCH_EXPR | BLOCK_EXPR | TUPLE_EXPR | ARRAY_EXPR),
    };
    let outermost = node.descendants().find(|it| !matches!(it.kind(), REF_EXPR | PAREN_EXPR));
    let may_coerce = |it: SyntaxNode| matches!(it.kind(), REF_EXPR | CLOSURE_EXPR);
    match outermost {
        _ if only_has(&[PATH_EXPR, FIELD_EXPR]) => Form::Place,
        _ if only_has(&[LITERAL, PREFIX_EXPR]) => Form::Literal,
        Some(it) if it.kind() == CLOSURE_EXPR => Form::Closure,
        Some(it) if passes_on_its_type(&it) && it.descendants().any(may_coerce) => Form::Guided,
        _ => Form::Other,
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;
    use crate::rust::Use;

    fn argument(before: &str, text: &str) -> Argument {
        let code = format!("fn w() {{ {before} f({text}) }}");
        let offset = refactor_text::whole_words(&code, "f").next().unwrap().start();
        let Use::Call(mut call) = RustFile::fixture(&code).use_at(offset) else { panic!() };
        call.arguments.remove(0)
    }

    #[test]
    fn only_what_may_act_is_said_to() {
        let all = |texts: &[&str], effect| {
            texts.iter().for_each(|text| assert_eq!(argument("", text).effect, effect, "{text}"))
        };
        all(&["1", "&a.b[i] + 1", "Some(P { x })", "|| v.pop()", "vec![1; n]"], Effect::None);
        all(
            &["v.len()", "String::from(\"a\")", "format!(\"{a}\")", "unsafe { *p }"],
            Effect::Observes,
        );
        all(&["a?", "{ n += 1; n }", "m!()", "(g)()", "rest.max()"], Effect::Acts);
        let calls = argument("", "vec![g(), v.pop()]").calls;
        assert_eq!(
            calls.iter().map(|it| &*it.0).collect::<BTreeSet<_>>(),
            ["g", "pop", "vec!"].into()
        );
    }

    #[test]
    fn a_borrow_leads_back_to_what_it_borrows() {
        let places = argument("let r = &mut s.n; let k = t.len();", "g(r, k)").places;
        assert!(places.contains(&(vec!["s".into(), "n".into()], Access::Mutates)));
        assert!(places.iter().all(|(path, _)| path[0] != "t"));
    }
}
