//! Statements that give one variable a value, and the paths on which a variable gets one.

use refactor_text::{TextRange, TextSize};

use super::{
    Access, Conditional, Locals, Parsed, always_leaves, field, has, is_block, is_field,
    is_function, is_loop, statements,
};
use crate::flow::Family;
use crate::tree::{Node, ancestors, children, range};

/// `let target: T = value`, `target := value` or `target = value`.
#[derive(Clone, Copy)]
pub struct Assignment<'t> {
    /// The whole statement, or its part in a list of several declarations.
    pub node: Node<'t>,
    pub target: Node<'t>,
    pub written_type: Option<Node<'t>>,
    pub value: Node<'t>,
    pub declares: bool,
    pub is_mutable: bool,
}

/// Without TypeScript's colon.
pub(super) fn written_type<'t>(node: Node<'t>, name: &str) -> Option<Node<'t>> {
    let written = field(node, name)?;
    if written.kind() == "type_annotation" { written.named_child(0) } else { Some(written) }
}

impl Parsed {
    /// The assignment whose whole target or whole value is `part`.
    pub fn assignment<'t>(&self, part: Node<'t>) -> Option<Assignment<'t>> {
        let single = |it: Node<'t>| match children(it)[..] {
            [only] if it.kind() == "expression_list" => only,
            _ => it,
        };
        let own = ancestors(part).find(|it| single(*it) != part)?;
        let (target, value) = match own.kind() {
            "let_declaration" if field(own, "alternative").is_none() => ("pattern", "value"),
            "variable_declarator" | "const_item" | "static_item" | "public_field_definition" => {
                ("name", "value")
            }
            "var_spec" | "const_spec" if !has(own, ",") => ("name", "value"),
            "assignment" | "assignment_expression" | "short_var_declaration" => ("left", "right"),
            "assignment_statement" if has(own, "=") => ("left", "right"),
            _ => return None,
        };
        let (target, value) = (single(field(own, target)?), single(field(own, value)?));
        let is_its_holder = |it: &Node| {
            children(*it).len() == 1
                && matches!(
                    it.kind(),
                    "expression_statement"
                        | "lexical_declaration"
                        | "variable_declaration"
                        | "var_declaration"
                        | "const_declaration"
                        | "var_spec_list"
                )
        };
        let is_plain = |it: Node| !matches!(it.kind(), "assignment" | "assignment_expression");
        let node = ancestors(own).take_while(is_its_holder).last().unwrap_or(own);
        let is_mutable = has(own, "mutable_specifier")
            || self.family == Family::Script && !own.parent().is_some_and(|it| has(it, "const"));
        ((part == target || part == value) && is_plain(value) && is_plain(own.parent()?)).then(
            || Assignment {
                node,
                target,
                written_type: written_type(own, "type"),
                value,
                declares: !matches!(own.kind(), "assignment_expression" | "assignment_statement"),
                is_mutable,
            },
        )
    }
}

impl Locals {
    /// Whether every path from `since` to `at` gives the variable a value.
    pub fn is_assigned_before(&self, variable: usize, at: Node, since: TextSize) -> bool {
        let writes = self.writes(variable, since);
        [at].into_iter().chain(ancestors(at)).any(|node| match node.parent() {
            Some(parent) if is_block(parent) => {
                let earlier = statements(parent).into_iter();
                let mut earlier = earlier.take_while(|it| it.end_byte() <= node.start_byte());
                earlier.any(|it| range(it).start() >= since && always_assigns(it, &writes))
            }
            Some(parent) if is_block(node) || is_field(node, &["body", "alternative"]) => {
                let mut header = children(parent).into_iter().take_while(|it| *it != node);
                header.any(|it| !is_field(it, &["alternative"]) && holds_directly(it, &writes))
            }
            _ => false,
        })
    }

    /// Whether every path through these statements gives the variable a value, or leaves.
    pub fn is_assigned_by(&self, variable: usize, statements: &[Node]) -> bool {
        let writes = self.writes(variable, 0.into());
        statements.iter().any(|it| always_assigns(*it, &writes))
    }

    fn writes(&self, variable: usize, since: TextSize) -> Vec<TextRange> {
        let all = self.of(variable).filter(|it| it.access == Access::Write);
        all.map(|it| it.range).filter(|it| it.start() >= since).collect()
    }
}

/// Whether one of `writes` is in it, and in no block of it.
fn holds_directly(node: Node, writes: &[TextRange]) -> bool {
    let is_inside = writes.iter().any(|it| range(node).contains_range(*it));
    is_inside
        && !is_block(node)
        && (node.named_child_count() == 0
            || children(node).into_iter().any(|it| holds_directly(it, writes)))
}

fn always_assigns(node: Node, writes: &[TextRange]) -> bool {
    let assigns = |it: Node| always_assigns(it, writes);
    match Conditional::of(node) {
        _ if always_leaves(node) => true,
        Some(it) => {
            holds_directly(it.branches[0].0, writes)
                || it.otherwise.is_some() && it.blocks().all(assigns)
        }
        None if is_block(node) => statements(node).into_iter().any(assigns),
        None if is_loop(node) => false,
        None if is_function(node) => field(node, "name").is_some_and(assigns),
        None if node.kind() == "with_statement" => children(node).into_iter().any(assigns),
        None if node.kind() == "try_statement" => {
            let parts = children(node).into_iter();
            let parts = parts.filter(|it| !matches!(it.kind(), "finally_clause" | "else_clause"));
            let block = |it| if is_block(it) { Some(it) } else { children(it).pop() };
            parts.filter_map(block).all(assigns)
        }
        None => !node.kind().contains("switch") && holds_directly(node, writes),
    }
}
