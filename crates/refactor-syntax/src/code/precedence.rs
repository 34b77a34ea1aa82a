//! Whether an expression needs brackets in the place of another.

use refactor_text::TextRange;

use super::{Parsed, field, has, is_field, is_number, member, prefixed, projection};
use crate::flow::Family;
use crate::tree::{Node, ancestors, children};

// How tightly each binds. The other operators are in `Parsed::binding`.
const LIST: u8 = 0;
const ASSIGNMENT: u8 = 1;
const CHOICE: u8 = 2;
const OR: u8 = 3;
const AND: u8 = 4;
const COMPARISON: u8 = 9;
const CAST: u8 = 16;
const PREFIX: u8 = 17;
const PRIMARY: u8 = 20;

/// What decides where an expression can stand without brackets.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Shape {
    binding: u8,
    /// Its own operator, or the one that it starts with.
    operator: &'static str,
    /// It starts with what a statement would take for its own: `{`, `match`, `function`.
    starts_a_statement: bool,
    /// It has a struct's literal outside all brackets, whose brace would start the body of an `if`.
    has_bare_braces: bool,
    /// It has a line break outside all brackets, which would end a statement in Python.
    has_bare_break: bool,
    is_number: bool,
    ends_with_a_type: bool,
    /// Rust's `a.b`, which would be a method if it were called.
    is_a_field: bool,
    /// It has a call outside all brackets, whose arguments a `new` before it would take.
    has_bare_call: bool,
}

impl Shape {
    /// A name, a call, or anything in brackets.
    pub const PRIMARY: Self = Self {
        binding: PRIMARY,
        operator: "",
        starts_a_statement: false,
        has_bare_braces: false,
        has_bare_break: false,
        is_number: false,
        ends_with_a_type: false,
        is_a_field: false,
        has_bare_call: false,
    };
    pub const PREFIXED: Self = Self { binding: PREFIX, ..Self::PRIMARY };
    /// `a ? b : c`
    pub const CHOICE: Self = Self { binding: CHOICE, ..Self::PRIMARY };
    /// A Rust block, `if` or `match`.
    pub const BLOCK: Self = Self { binding: CAST, starts_a_statement: true, ..Self::PRIMARY };

    /// Whether it can follow a prefix operator as it is.
    pub fn is_tight(self) -> bool {
        self.binding >= PREFIX
    }

    /// Whether it needs brackets as a part of `a ? b : c`.
    pub fn is_a_choice(self) -> bool {
        self.binding <= CHOICE
    }

    /// Whether it needs brackets even as the value of a variable.
    pub fn is_loose(self, family: Family) -> bool {
        self.has_bare_break && family == Family::Python
            || self.binding == LIST && (family == Family::Script || self.operator == ":=")
    }
}

/// The expression inside any brackets.
pub fn without_brackets(node: Node<'_>) -> Node<'_> {
    match children(node)[..] {
        [inner] if node.kind() == "parenthesized_expression" && node.child_count() == 3 => {
            without_brackets(inner)
        }
        _ => node,
    }
}

/// The nodes in it that no bracket of its own encloses.
fn unbracketed(node: Node<'_>) -> Vec<Node<'_>> {
    let mut found = vec![node];
    for child in node.children(&mut node.walk()) {
        if matches!(child.kind(), "(" | "[" | "{" | "string_start") {
            break;
        }
        found.extend(unbracketed(child));
    }
    found
}

const OPERATORS: [&str; 9] = ["&&", "||", "??", "and", "or", "-", "+", ":=", "?."];

impl Parsed {
    pub fn shape(&self, node: Node) -> Shape {
        let bare = unbracketed(node);
        let mut first = bare.iter().take_while(|it| it.start_byte() == node.start_byte());
        let is_broken = |it: &Node| {
            it.prev_sibling().is_some_and(|before| {
                it.start_byte() > node.start_byte()
                    && before.end_position().row < it.start_position().row
            })
        };
        let operator = match () {
            () if node.kind() == "named_expression" => ":=",
            () if bare.iter().any(|it| it.kind() == "optional_chain")
                && self.binding(node) == PRIMARY =>
            {
                "?."
            }
            () => operator(node),
        };
        Shape {
            binding: self.binding(node),
            operator: OPERATORS.into_iter().find(|it| *it == operator).unwrap_or_default(),
            starts_a_statement: first.any(|it| {
                matches!(it.kind(), "object" | "function_expression" | "class")
                    || self.family == Family::Rust && is_block_like(*it)
            }),
            has_bare_braces: bare.iter().any(|it| match it.kind() {
                "composite_literal" => field(*it, "type").is_some_and(|it| {
                    !matches!(it.kind(), "slice_type" | "map_type" | "array_type")
                }),
                kind => kind == "struct_expression",
            }),
            has_bare_break: bare.iter().any(is_broken),
            is_number: is_number(node),
            is_a_field: node.kind() == "field_expression",
            has_bare_call: bare.iter().any(|it| it.kind() == "call_expression"),
            ends_with_a_type: bare
                .iter()
                .any(|it| it.kind() == "type_cast_expression" && it.end_byte() == node.end_byte()),
        }
    }

    /// Whether a `?.` in it may skip code that follows it.
    pub fn cuts_a_chain(&self, node: Node) -> bool {
        self.shape(node).operator == "?." && is_continued(node)
    }

    /// For a test of equality, its operator, and the one that gives the opposite.
    pub fn opposite(&self, test: Node) -> Option<(TextRange, &'static str)> {
        let pairs = [("==", "!="), ("===", "!=="), ("is", "is not"), ("in", "not in")];
        let own = field(test, "operator").or(field(test, "operators"))?;
        let pairs = &pairs[..if self.family == Family::Python { 4 } else { 2 }];
        let mut both = pairs.iter().flat_map(|&(a, b)| [(a, b), (b, a)]);
        let opposite = both.find(|it| it.0 == own.kind() && children(test).len() == 2)?.1;
        Some((crate::tree::range(own), opposite))
    }

    fn binding(&self, node: Node) -> u8 {
        let (go, script) = (self.family == Family::Go, self.family == Family::Script);
        match node.kind() {
            "expression_list" | "sequence_expression" | "named_expression" | "yield" => LIST,
            "closure_expression" | "lambda" | "arrow_function" | "yield_expression" => ASSIGNMENT,
            "return_expression" | "break_expression" | "compound_assignment_expr" => ASSIGNMENT,
            "assignment_expression" | "augmented_assignment_expression" => ASSIGNMENT,
            "conditional_expression" | "ternary_expression" | "range_expression" => CHOICE,
            "not_operator" => AND + 1,
            "comparison_operator" | "as_expression" | "satisfies_expression" => COMPARISON,
            "type_cast_expression" => CAST,
            "await" => PRIMARY - 1,
            "await_expression" | "update_expression" | "type_assertion" if script => PREFIX,
            "new_expression" if field(node, "arguments").is_none() => PREFIX,
            _ if prefixed(node).is_some() => PREFIX,
            _ if self.family == Family::Rust && is_block_like(node) => CAST,
            "binary_expression" | "binary_operator" | "boolean_operator" => match operator(node) {
                "||" | "or" | "??" => OR,
                "&&" | "and" => AND,
                "|" | "^" if go => 14,
                "&" | "&^" | "<<" | ">>" if go => 15,
                "|" if script => 5,
                "^" if script => 6,
                "&" if script => 7,
                "==" | "!=" | "===" | "!==" if script => COMPARISON - 1,
                "|" => 10,
                "^" => 11,
                "&" => 12,
                "<<" | ">>" | ">>>" => 13,
                "+" | "-" => 14,
                "*" | "/" | "%" | "//" | "@" => 15,
                "**" if script => CAST,
                "**" => PREFIX + 1,
                _ => COMPARISON,
            },
            _ => PRIMARY,
        }
    }

    /// Whether an expression of this shape needs brackets where `place` stands.
    pub fn needs_brackets(&self, shape: Shape, place: Node) -> bool {
        let Some(parent) = place.parent() else { return false };
        // What is in brackets already, or stands further to the right, is safe from these.
        let is_open = |it: &Node| unbracketed(*it).contains(&place);
        let open = || ancestors(place).take_while(is_open).take_while(|it| !super::is_block(*it));
        let mut leading = [place]
            .into_iter()
            .chain(ancestors(place).take_while(|it| it.start_byte() == place.start_byte()));
        let is_a_header = |it: Node| {
            super::is_loop(it)
                || matches!(it.kind(), "if_expression" | "if_statement" | "match_expression")
                || it.kind().ends_with("switch_statement")
        };
        let starts_a_statement = |it: Node| match self.family {
            Family::Rust => {
                it != place
                    && it.parent().is_some_and(|it| {
                        matches!(it.kind(), "block" | "expression_statement" | "match_arm")
                    })
                    && it.kind() != "expression_statement"
            }
            _ => it.kind() == "expression_statement" || is_field(it, &["body"]),
        };
        let (own, outer) = (shape.operator, operator(parent));
        shape.binding < self.required(shape, place, parent)
            || shape.has_bare_braces && open().any(is_a_header)
            || shape.has_bare_break
                && self.family == Family::Python
                && open().any(|it| it.parent().is_some_and(super::is_block))
            || shape.starts_a_statement && leading.any(starts_a_statement)
            || shape.is_number && member(parent).is_some() && self.family != Family::Rust
            || shape.is_a_field && is_field(place, &["function"])
            || shape.has_bare_call && is_field(place, &["constructor"])
            || shape.ends_with_a_type && matches!(outer, "<" | "<<") && is_field(place, &["left"])
            || own == "?." && is_continued(place)
            || (own == "??") != (outer == "??")
                && [own, outer].iter().all(|it| OPERATORS[..3].contains(it))
            || own == outer && matches!(own, "-" | "+") && prefixed(parent).is_some()
    }

    /// How tightly an operand must bind.
    fn required(&self, shape: Shape, place: Node, parent: Node) -> u8 {
        let (binding, is_first) = (self.binding(parent), parent.child(0) == Some(place));
        let is_applied = is_field(place, &["function", "constructor"])
            || is_first
                && matches!(
                    parent.kind(),
                    "try_expression"
                        | "await_expression"
                        | "non_null_expression"
                        | "type_assertion_expression"
                );
        match parent.kind() {
            _ if is_applied || projection(place).is_some() => PRIMARY,
            "parenthesized_expression" => LIST,
            "expression_list" if self.family == Family::Go => LIST,
            "return_statement" | "assignment" | "expression_statement"
                if !shape.is_loose(self.family) =>
            {
                LIST
            }
            "conditional_expression" | "ternary_expression" => {
                let is_last = children(parent).last() == Some(&place);
                if is_last { ASSIGNMENT } else { OR }
            }
            "for_in_clause" | "if_clause" | "range_expression" => OR,
            "list_splat" | "dictionary_splat" => COMPARISON + 1,
            "interpolation" => CHOICE,
            "let_condition" => AND + 1,
            "let_chain" => AND,
            "await" => PRIMARY,
            _ if self.family == Family::Rust && is_block_like(parent) => ASSIGNMENT,
            _ if binding <= ASSIGNMENT || binding == PRIMARY => ASSIGNMENT,
            _ if operator(parent) == "**" => {
                if is_first {
                    PREFIX + 2
                } else {
                    binding.min(PREFIX)
                }
            }
            // `a && (b && c)` is `a && b && c`.
            _ if binding <= AND && shape.operator == operator(parent) => binding,
            _ if prefixed(parent).is_some() || binding == PREFIX => binding,
            _ if binding == COMPARISON || binding == COMPARISON - 1 => COMPARISON + 1,
            _ => binding + u8::from(!is_first),
        }
    }
}

/// Whether a member, an element or a call follows, with no `?.` of its own.
fn is_continued(node: Node) -> bool {
    (projection(node).is_some() || is_field(node, &["function"]))
        && node.parent().is_some_and(|it| !has(it, "optional_chain") && !has(it, "?."))
}

fn operator(node: Node<'_>) -> &str {
    field(node, "operator")
        .map(|it| it.kind())
        .or(prefixed(node).map(|it| it.0))
        .unwrap_or_default()
}

fn is_block_like(node: Node) -> bool {
    matches!(node.kind(), "block" | "unsafe_block" | "if_expression" | "match_expression")
        || super::is_loop(node)
}
