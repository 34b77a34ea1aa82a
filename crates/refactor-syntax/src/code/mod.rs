//! What `extract` and `inline` must know of the code inside a function: its variables, its
//! statements, and where an expression needs brackets. Rust, Python, TypeScript and Go.

mod assignments;
mod functions;
mod locals;
mod macros;
mod precedence;
mod statements;
#[cfg(test)]
mod tests;

use std::sync::Arc;

pub use crate::format_strings::placeholders;
pub use assignments::Assignment;
pub use functions::{Argument, Call, Function, Parameter};
pub use locals::{Access, Form, Locals, Name, Variable};
pub use precedence::{Shape, without_brackets};
use refactor_text::TextRange;
pub use statements::{
    Anchor, Conditional, always_leaves, ends_its_function, exit, exits, function_around, is_block,
    is_call, is_function, is_loop, own_nodes, returned, statements,
};

use crate::flow::Family;
use crate::tree::{self, Node, Tree, children};
use crate::{Language, PastLimit};

/// A file with its tree. A Rust macro whose arguments are expressions stands there as a call.
pub struct Parsed {
    pub family: Family,
    pub language: Language,
    text: Arc<str>,
    tree: Tree,
}

impl Parsed {
    /// `None` for any other language.
    pub fn of(language: Language, text: &Arc<str>) -> Result<Option<Self>, PastLimit> {
        let family = Family::of(language).filter(|it| !matches!(it, Family::C | Family::Cpp));
        let Some((family, mut tree)) = family.zip(tree::parse(language, text)?) else {
            return Ok(None);
        };
        if let Some(calls) = macros::as_calls(text, &tree) {
            tree = tree::parse(language, &calls)?.unwrap_or(tree);
        }
        Ok(Some(Self { family, language, text: text.clone(), tree }))
    }

    pub fn root(&self) -> Node<'_> {
        self.tree.root_node()
    }

    /// The innermost named node around `range`.
    pub fn node(&self, range: TextRange) -> Node<'_> {
        let found =
            self.root().named_descendant_for_byte_range(range.start().into(), range.end().into());
        found.unwrap_or(self.root())
    }

    pub fn text(&self, node: Node) -> &str {
        self.text.get(node.start_byte()..node.end_byte().min(self.text.len())).unwrap_or_default()
    }

    /// What ends a simple statement in this file.
    pub fn terminator(&self) -> &'static str {
        let is_simple = |it: &Node| {
            matches!(it.kind(), "lexical_declaration" | "expression_statement" | "return_statement")
        };
        let has_semicolons =
            || descendants(self.root()).find(is_simple).is_none_or(|it| has(it, ";"));
        match self.family {
            Family::Rust => ";",
            Family::Script if has_semicolons() => ";",
            _ => "",
        }
    }

    /// One level of indentation, as the first indented block has it.
    pub fn indentation_unit(&self) -> &str {
        let width = |it: Node| refactor_text::indentation(&self.text, tree::range(it).start());
        let step = |block: Node| {
            let outer = width(block.parent()?);
            width(*statements(block).first()?).strip_prefix(outer).filter(|it| !it.is_empty())
        };
        let found = descendants(self.root()).filter(|it| is_block(*it)).find_map(step);
        found.unwrap_or(match self.family {
            Family::Go => "\t",
            Family::Script => "  ",
            _ => "    ",
        })
    }

    /// Whether a line break at `offset` is part of a string's value.
    pub fn is_in_a_string(&self, offset: usize) -> bool {
        let node = self.root().descendant_for_byte_range(offset, offset + 1);
        let around = node.into_iter().flat_map(|it| [it].into_iter().chain(tree::ancestors(it)));
        let mut inside = around.take_while(|it| it.kind() != "template_substitution");
        inside.any(|it| {
            matches!(it.kind(), "string" | "template_string")
                || it.kind().ends_with("string_literal")
        })
    }
}

pub fn field<'t>(node: Node<'t>, name: &str) -> Option<Node<'t>> {
    node.child_by_field_name(name)
}

/// Whether `node` is one of these fields of its parent.
pub fn is_field(node: Node, names: &[&str]) -> bool {
    node.parent().is_some_and(|parent| {
        names
            .iter()
            .any(|it| parent.children_by_field_name(it, &mut parent.walk()).any(|it| it == node))
    })
}

/// Whether it has a child or a token of this kind.
pub fn has(node: Node, kind: &str) -> bool {
    node.children(&mut node.walk()).any(|it| it.kind() == kind)
}

/// The node and all named ones in it, in order.
pub fn descendants(node: Node<'_>) -> impl Iterator<Item = Node<'_>> {
    let mut open = vec![node];
    std::iter::from_fn(move || {
        let next = open.pop()?;
        open.extend(children(next).into_iter().rev());
        Some(next)
    })
}

/// The `a` and the `b` of `a.b`.
pub fn member(node: Node<'_>) -> Option<(Node<'_>, Node<'_>)> {
    let (base, name) = match node.kind() {
        "field_expression" => ("value", "field"),
        "attribute" => ("object", "attribute"),
        "member_expression" => ("object", "property"),
        "selector_expression" => ("operand", "field"),
        _ => return None,
    };
    field(node, base).zip(field(node, name))
}

/// The member or element that is taken of `node`: `a.b` or `a[i]` for `a`.
pub fn projection(node: Node<'_>) -> Option<Node<'_>> {
    let parent = node.parent()?;
    let is_indexed = matches!(
        parent.kind(),
        "index_expression" | "subscript" | "subscript_expression" | "slice_expression"
    );
    ((is_indexed || member(parent).is_some()) && parent.named_child(0) == Some(node))
        .then_some(parent)
}

/// The operator and the operand of `*a`, `&a`, `!a` or `-a`. Rust's `&mut` is `&`.
pub fn prefixed(node: Node<'_>) -> Option<(&str, Node<'_>)> {
    let is_prefixed = matches!(
        node.kind(),
        "unary_expression" | "unary_operator" | "reference_expression" | "not_operator"
    );
    Some((node.child(0).filter(|_| is_prefixed)?.kind(), children(node).pop()?))
}

pub fn is_number(node: Node) -> bool {
    matches!(
        node.kind(),
        "integer_literal" | "float_literal" | "int_literal" | "integer" | "float" | "number"
    )
}

/// Whether it is made of literals and operators alone, and is no new object.
pub fn is_constant(node: Node) -> bool {
    descendants(node).all(|it| {
        let kind = it.kind();
        is_number(it)
            || kind.contains("string")
            || kind.starts_with("unary_")
            || kind.starts_with("binary_")
            || matches!(kind, "true" | "false" | "none" | "null" | "nil" | "undefined")
            || matches!(kind, "boolean_literal" | "char_literal" | "rune_literal")
            || matches!(kind, "escape_sequence" | "parenthesized_expression" | "unit_expression")
    })
}

/// Whether it is a name, or members and borrows of one: `a`, `&a.b.c`, `a::B`.
pub fn is_path(node: Node) -> bool {
    match (member(node), prefixed(node)) {
        (Some((base, _)), _) | (_, Some(("&" | "*", base))) => is_path(base),
        _ => matches!(node.kind(), "identifier" | "self" | "this" | "scoped_identifier"),
    }
}

pub fn is_expression(node: Node) -> bool {
    let kind = node.kind();
    let is_a_name = matches!(kind, "identifier" | "self" | "this" | "scoped_identifier");
    let is_declared = is_field(node, &["name", "pattern", "attribute", "type", "return_type"]);
    !is_declared
        && (is_a_name
            || is_number(node)
            || kind.ends_with("_expression")
            || kind.ends_with("_literal")
            || kind.ends_with("_operator")
            || kind.ends_with("_comprehension")
            || matches!(kind, "call" | "attribute" | "subscript" | "lambda" | "await" | "string")
            || matches!(kind, "list" | "tuple" | "set" | "dictionary" | "concatenated_string")
            || matches!(kind, "object" | "array" | "template_string" | "regex" | "arrow_function")
            || matches!(kind, "true" | "false" | "none" | "null" | "nil" | "macro_invocation")
            || matches!(kind, "unsafe_block" | "async_block" | "expression_list")
            || matches!(kind, "jsx_element" | "jsx_self_closing_element"))
}
