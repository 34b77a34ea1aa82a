//! Statements, and the order and the conditions in which their parts run.

use super::{Parsed, field, has, is_field};
use crate::flow::{Exit, Family};
use crate::tree::{Node, ancestors, children};

/// Whether its children are statements.
pub fn is_block(node: Node) -> bool {
    matches!(node.kind(), "block" | "statement_block" | "statement_list" | "module" | "program")
        || matches!(node.kind(), "switch_case" | "switch_default")
}

pub fn is_function(node: Node) -> bool {
    let kind = node.kind();
    matches!(kind, "function_item" | "closure_expression" | "function_definition" | "lambda")
        || matches!(kind, "function_declaration" | "function_expression" | "arrow_function")
        || matches!(kind, "generator_function" | "generator_function_declaration")
        || matches!(kind, "method_definition" | "method_declaration" | "func_literal")
}

pub fn is_loop(node: Node) -> bool {
    let kind = node.kind();
    matches!(kind, "for_expression" | "while_expression" | "loop_expression")
        || matches!(kind, "for_statement" | "for_in_statement" | "while_statement" | "do_statement")
}

/// Whether evaluating it runs other code.
pub fn is_call(node: Node) -> bool {
    matches!(node.kind(), "call" | "call_expression" | "new_expression" | "macro_invocation")
        || matches!(node.kind(), "await" | "await_expression" | "try_expression")
        || node.kind() == "unary_expression" && has(node, "<-")
}

/// How it leaves or suspends its function, if it does.
pub fn exit(node: Node) -> Option<Exit> {
    Some(match node.kind() {
        "try_expression" => Exit::Try,
        "await" | "await_expression" => Exit::Await,
        "yield" | "yield_expression" => Exit::Yield,
        "defer_statement" => Exit::Defer,
        "return_statement" | "return_expression" => Exit::Return,
        "for_statement" | "with_statement" | "for_in_clause" if has(node, "async") => Exit::Await,
        "for_in_statement" if has(node, "await") => Exit::Await,
        _ => return None,
    })
}

/// Those of one kind that belong to the function which `nodes` are in.
pub fn exits<'t>(nodes: &[Node<'t>], kind: Exit) -> Vec<Node<'t>> {
    nodes.iter().flat_map(|it| own_nodes(*it)).filter(|it| exit(*it) == Some(kind)).collect()
}

pub fn function_around(node: Node<'_>) -> Option<Node<'_>> {
    ancestors(node).find(|it| is_function(*it))
}

/// The node and those in it, in order, without what is inside functions.
pub fn own_nodes(node: Node<'_>) -> impl Iterator<Item = Node<'_>> {
    let mut open = vec![node];
    std::iter::from_fn(move || {
        let next = open.pop()?;
        if !is_function(next) && next.kind() != "async_block" {
            open.extend(children(next).into_iter().rev());
        }
        Some(next)
    })
}

/// Those of a block. Anything else is its own only statement.
pub fn statements(block: Node<'_>) -> Vec<Node<'_>> {
    if !is_block(block) {
        return vec![block];
    }
    let own = children(block).into_iter().filter(|it| {
        !matches!(it.kind(), "label" | "empty_statement") && Some(*it) != field(block, "value")
    });
    own.flat_map(|it| if it.kind() == "statement_list" { statements(it) } else { vec![it] })
        .collect()
}

/// The expression, if the statement is no more than that.
fn unwrapped(statement: Node<'_>) -> Node<'_> {
    match children(statement)[..] {
        [only] if statement.kind() == "expression_statement" => only,
        _ => statement,
    }
}

/// For a `return`, its value if it has one.
pub fn returned(statement: Node<'_>) -> Option<Option<Node<'_>>> {
    let node = unwrapped(statement);
    let value = || match children(node).pop()? {
        list if list.kind() == "expression_list" && list.named_child_count() == 1 => {
            list.named_child(0)
        }
        value => Some(value),
    };
    matches!(node.kind(), "return_statement" | "return_expression").then(value)
}

/// An `if`, with all its `else if`s.
pub struct Conditional<'t> {
    /// Each condition, with its block.
    pub branches: Vec<(Node<'t>, Node<'t>)>,
    pub otherwise: Option<Node<'t>>,
}

impl<'t> Conditional<'t> {
    pub fn of(statement: Node<'t>) -> Option<Self> {
        let node = unwrapped(statement);
        if !matches!(node.kind(), "if_statement" | "if_expression" | "elif_clause") {
            return None;
        }
        let first = (field(node, "condition")?, field(node, "consequence")?);
        let mut all = Self { branches: vec![first], otherwise: None };
        for clause in node.children_by_field_name("alternative", &mut node.walk()) {
            let is_a_clause = clause.kind() == "else_clause";
            let other = if is_a_clause { children(clause).pop()? } else { clause };
            match Self::of(other) {
                Some(Self { branches, otherwise }) => {
                    all.branches.extend(branches);
                    all.otherwise = otherwise;
                }
                None => all.otherwise = Some(other),
            }
        }
        Some(all)
    }

    pub fn blocks(&self) -> impl Iterator<Item = Node<'t>> {
        self.branches.iter().map(|it| it.1).chain(self.otherwise)
    }
}

/// Whether what follows it is never reached from it.
pub fn always_leaves(statement: Node) -> bool {
    let node = unwrapped(statement);
    let kind = node.kind().split('_').next().unwrap_or_default();
    let clauses =
        |kind: &'static str| children(node).into_iter().filter(move |it| it.kind() == kind);
    match Conditional::of(node) {
        Some(it) => it.otherwise.is_some() && it.blocks().all(always_leaves),
        None if is_block(node) => statements(node).into_iter().any(always_leaves),
        None if matches!(node.kind(), "with_statement" | "try_statement") => {
            let handlers = clauses("except_clause").chain(clauses("catch_clause"));
            let handlers = handlers.filter_map(|it| children(it).pop());
            field(node, "body").into_iter().chain(handlers).all(always_leaves)
        }
        None => matches!(kind, "return" | "raise" | "throw" | "break" | "continue"),
    }
}

/// Whether nothing of its function runs after it.
pub fn ends_its_function(node: Node) -> bool {
    let Some(parent) = node.parent() else { return false };
    match parent.kind() {
        _ if is_function(parent) => is_field(node, &["body"]),
        "switch_case" | "switch_default" => false,
        "statement_list" => statements(parent).last() == Some(&node) && ends_its_function(parent),
        _ if is_block(parent) => {
            children(parent).last() == Some(&node) && ends_its_function(parent)
        }
        "expression_statement" | "else_clause" | "match_block" => ends_its_function(parent),
        "if_statement" | "if_expression" | "elif_clause" => {
            is_field(node, &["consequence", "alternative"]) && ends_its_function(parent)
        }
        "match_arm" => is_field(node, &["value"]) && ends_its_function(parent),
        "match_expression" => is_field(node, &["body"]) && ends_its_function(parent),
        _ => false,
    }
}

/// Where a statement can be put so that it runs just before some expression.
#[derive(Clone, Copy)]
pub struct Anchor<'t> {
    pub statement: Node<'t>,
    /// It is the body of a closure, an arm or an `if`, and has no braces.
    pub needs_block: bool,
    /// The expression is not evaluated exactly once each time that the statement is.
    pub is_guarded: bool,
}

impl Parsed {
    /// `None` outside all blocks, as in a Rust constant.
    pub fn anchor<'t>(&self, node: Node<'t>) -> Option<Anchor<'t>> {
        let (mut statement, mut is_guarded) = (node, false);
        loop {
            let parent = statement.parent()?;
            if is_block(parent) && !is_field(statement, &["value"]) {
                return Some(Anchor { statement, needs_block: false, is_guarded });
            }
            let is_a_body = match parent.kind() {
                "match_arm" => is_field(statement, &["value"]),
                "closure_expression" | "arrow_function" => is_field(statement, &["body"]),
                _ if self.family != Family::Script => false,
                "else_clause" => statement.kind() != "if_statement",
                "if_statement" => is_field(statement, &["consequence"]),
                _ => is_loop(parent) && is_field(statement, &["body"]),
            };
            if is_a_body {
                return Some(Anchor { statement, needs_block: true, is_guarded });
            }
            is_guarded |= self.is_guarded(statement);
            statement = parent;
        }
    }

    /// Whether its parent may skip it, repeat it, or put it off.
    pub fn is_guarded(&self, node: Node) -> bool {
        let Some(parent) = node.parent() else { return false };
        let is_first = children(parent).first() == Some(&node);
        let operator = field(parent, "operator").map_or("", |it| it.kind());
        match parent.kind() {
            _ if matches!(operator, "&&" | "||" | "??" | "and" | "or" | "&&=" | "||=" | "??=") => {
                !is_first
            }
            "conditional_expression" => children(parent).get(1) != Some(&node),
            "if_statement" | "if_expression" | "ternary_expression" => {
                is_field(node, &["consequence", "alternative"])
                    || !is_first && field(parent, "initializer").is_some()
            }
            "for_clause" => !is_field(node, &["initializer"]),
            _ if is_loop(parent) => {
                !is_field(node, &["right", "value", "initializer"])
                    && !matches!(node.kind(), "range_clause" | "for_clause")
            }
            "let_chain" | "assert_statement" => !is_first,
            "let_declaration" => is_field(node, &["alternative"]),
            "call_expression" | "subscript_expression" if self.family == Family::Script => {
                !is_first && super::descendants(parent).any(|it| it.kind() == "optional_chain")
            }
            "arguments" => parent.parent().and_then(|it| self.macro_name(it)).is_some_and(|name| {
                let index = children(parent).iter().position(|it| *it == node);
                crate::flow::may_skip(name, index.unwrap_or_default())
            }),
            "generator_expression" | "match_arm" | "case_clause" | "class_body" => true,
            "async_block" | "try_statement" | "with_statement" if is_block(node) => true,
            "go_statement" | "defer_statement" | "switch_body" | "except_clause" => true,
            "catch_clause" => true,
            kind => {
                is_function(parent) || kind.ends_with("_comprehension") || kind.ends_with("_case")
            }
        }
    }

    /// The statement, if `node` is evaluated there and its value is not used.
    pub fn as_statement<'t>(&self, node: Node<'t>) -> Option<Node<'t>> {
        let parent = node.parent()?;
        match parent.kind() {
            "expression_statement" if self.family == Family::Rust && !has(parent, ";") => None,
            "expression_statement" => Some(parent),
            _ => (self.family == Family::Python && is_block(parent)).then_some(node),
        }
    }

    /// The expression that ends a Rust block, if this last statement is one.
    pub fn tail<'t>(&self, last: Node<'t>) -> Option<Node<'t>> {
        let value = unwrapped(last);
        let is_a_value = super::is_expression(value) || is_block(value);
        (self.family == Family::Rust && is_a_value && !(value != last && has(last, ";")))
            .then_some(value)
    }

    /// A `break` or `continue` among `nodes` whose loop is not.
    pub fn stray_jump<'t>(&self, nodes: &[Node<'t>]) -> Option<Node<'t>> {
        let start = nodes.first()?.start_byte();
        nodes.iter().flat_map(|it| own_nodes(*it)).find(|jump| {
            let keyword = jump.kind().split('_').next().unwrap_or_default();
            let is_a_label =
                |it: &Node| it.kind().contains("label") || it.kind() == "statement_identifier";
            let label = |it: Node| it.named_child(0).filter(is_a_label).map(|it| self.text(it));
            let is_its_target = |it: Node| match label(*jump) {
                Some(name) => label(it) == Some(name),
                None => {
                    let is_a_switch =
                        it.kind().ends_with("switch_statement") || it.kind() == "select_statement";
                    is_loop(it) || keyword == "break" && is_a_switch
                }
            };
            matches!(keyword, "break" | "continue" | "goto")
                && !ancestors(*jump).take_while(|it| it.start_byte() >= start).any(is_its_target)
        })
    }
}
