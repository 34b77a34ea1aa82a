//! From a syntax tree to [`Code`]: names, operators and calls.

use refactor_text::{TextRange, range_of};

use super::{CallForm, Callee, Code, Exit, Family, Flow, Op};
use crate::tree::{Node, Tree};

pub(super) struct Lowering<'a> {
    pub text: &'a str,
    /// Added to each offset, for a macro's arguments that are parsed by themselves.
    pub shift: isize,
    pub flow: &'a mut Flow,
    /// How many functions are around.
    pub depth: usize,
    pub owner: String,
}

pub(super) fn file(family: Family, text: &str, tree: &Tree) -> Flow {
    let (top_level, functions, imports, inner_imports, constants, unread) = Default::default();
    let mut flow = Flow { family, top_level, functions, imports, inner_imports, constants, unread };
    let mut lowering = Lowering { text, shift: 0, flow: &mut flow, depth: 0, owner: String::new() };
    let mut due = lowering.all(children(tree.root_node()));
    due.reverse();
    while let Some(code) = due.pop() {
        match code.op {
            Op::Sequence => due.extend(code.parts.into_iter().rev()),
            _ => flow.top_level.push(code),
        }
    }
    flow
}

pub(super) fn children(node: Node) -> Vec<Node> {
    node.named_children(&mut node.walk()).filter(|it| !it.is_extra() || it.is_error()).collect()
}

pub(super) fn fields<'t>(node: Node<'t>, name: &str) -> Vec<Node<'t>> {
    node.children_by_field_name(name, &mut node.walk()).filter(Node::is_named).collect()
}

pub(super) fn field<'t>(node: Node<'t>, names: &[&str]) -> Option<Node<'t>> {
    names.iter().find_map(|it| node.child_by_field_name(it))
}

pub(super) fn has(node: Node, kind: &str) -> bool {
    node.children(&mut node.walk()).any(|it| it.kind() == kind)
}

fn is_path(kind: &str) -> bool {
    matches!(kind, "scoped_identifier" | "scoped_type_identifier" | "qualified_identifier")
        || matches!(kind, "qualified_type" | "nested_type_identifier")
}

fn is_type(kind: &str) -> bool {
    kind.ends_with("type")
        || kind.ends_with("type_identifier")
        || matches!(kind, "type_arguments" | "type_descriptor" | "template_argument_list")
}

fn is_member(kind: &str) -> bool {
    matches!(kind, "field_expression" | "member_expression" | "selector_expression" | "attribute")
}

impl<'a> Lowering<'a> {
    pub fn family(&self) -> Family {
        self.flow.family
    }

    pub fn range(&self, node: Node) -> TextRange {
        let at = |it: usize| it.min(self.text.len()).saturating_add_signed(self.shift);
        range_of(at(node.start_byte())..at(node.end_byte()))
    }

    pub fn text(&self, node: Node) -> &'a str {
        self.text.get(node.start_byte()..node.end_byte().min(self.text.len())).unwrap_or_default()
    }

    /// Its tokens, without layout and qualifiers.
    pub fn label(&self, node: Node) -> String {
        if let Some(name) = field(node, &["name"]).filter(|_| is_path(node.kind())) {
            return self.label(name);
        }
        if node.child_count() == 0 || node.kind().contains("string") {
            return self.text(node).to_owned();
        }
        let mut cursor = node.walk();
        // A parameter's own `mut` is nothing to its callers.
        let is_private = |it: &Node| {
            it.kind() == "mutable_specifier"
                && node.kind().ends_with("parameter")
                && !has(node, "&")
        };
        let parts = node
            .children(&mut cursor)
            .filter(|it| !it.is_extra() && it.kind() != "," && !is_private(it));
        parts.map(|it| self.label(it)).collect::<Vec<_>>().join(" ")
    }

    pub fn make(&self, op: Op, node: Node, parts: Vec<Code>) -> Code {
        Code { op, range: self.range(node), parts }
    }

    pub fn nothing(&self, node: Node) -> Code {
        self.make(Op::Sequence, node, Vec::new())
    }

    pub fn all(&mut self, nodes: Vec<Node>) -> Vec<Code> {
        nodes.into_iter().map(|it| self.code(it)).collect()
    }

    pub fn over(&mut self, op: Op, node: Node, parts: Vec<Node>) -> Code {
        let parts = self.all(parts);
        self.make(op, node, parts)
    }

    /// The first of these fields that `node` has.
    pub fn part(&mut self, node: Node, names: &[&str]) -> Code {
        match field(node, names) {
            Some(it) => self.code(it),
            None => self.nothing(node),
        }
    }

    pub fn code(&mut self, node: Node) -> Code {
        if node.is_error() {
            self.flow.unread.push(self.range(node));
        }
        let known = self.declaration(node).or_else(|| self.control(node));
        known.or_else(|| self.expression(node)).unwrap_or_else(|| self.operator(node))
    }

    fn expression(&mut self, node: Node) -> Option<Code> {
        let (kind, inner, family) = (node.kind(), children(node), self.family());
        let leaf = |op| Some(self.make(op, node, Vec::new()));
        Some(match kind {
            "identifier" | "self" | "this" => return leaf(Op::Name(self.text(node).into())),
            "scoped_identifier" | "qualified_identifier" => {
                return leaf(Op::Path(self.label(node)));
            }
            "integer_literal" | "float_literal" if family == Family::Rust => {
                let text = self.text(node);
                let suffix =
                    if text.starts_with("0x") { &['u', 'i'][..] } else { &['u', 'i', 'f'] };
                return leaf(Op::Literal(text.split(suffix).next()?.trim_end_matches('_').into()));
            }
            "unit_expression" => self.nothing(node),
            "string_start" | "string_end" => {
                return leaf(Op::Literal(self.text(node).replace('\'', "\"")));
            }
            _ if is_type(kind) => return leaf(Op::Literal(self.label(node))),
            "parenthesized_expression"
            | "condition_clause"
            | "expression_list"
            | "literal_element"
            | "non_null_expression"
            | "pattern_list"
            | "initializer_list"
                if inner.len() == 1 =>
            {
                self.code(inner[0])
            }
            "keyword_argument" => self.part(node, &["value"]),
            "expression_list" | "tuple_expression" | "tuple" | "pattern_list" | "tuple_pattern"
            | "array_pattern" | "list_pattern" => self.tuple(node),
            "object_pattern" => self.record(node),
            "object" | "array" | "list" | "dictionary" | "set" | "composite_literal" => {
                let made = match kind {
                    "object" => self.record(node),
                    "array" | "list" => self.tuple(node),
                    _ => self.operator(node),
                };
                self.make(Op::Allocate, node, vec![made])
            }
            "shorthand_field_initializer" => {
                self.over(Op::Operator(format!("{}:", self.text(*inner.first()?))), node, inner)
            }
            "field_initializer" if family == Family::Rust => {
                let label = format!("{}:", self.text(field(node, &["field"])?));
                self.over(Op::Operator(label), node, fields(node, "value"))
            }
            _ if is_member(kind) => {
                let name = self.label(field(node, &["field", "property", "attribute"])?);
                let base = self.base(node);
                self.optional(node, base, |this, base| {
                    this.make(Op::Member(name), node, vec![base])
                })
            }
            "index_expression" | "subscript_expression" | "subscript" | "slice_expression" => {
                let base = self.code(*inner.first()?);
                self.optional(node, base, |this, base| {
                    let indexes = inner[1..].iter().filter(|it| it.kind() != "optional_chain");
                    let parts = [vec![base], this.all(indexes.copied().collect())].concat();
                    this.make(Op::Index, node, parts)
                })
            }
            // With one of these flags it remembers where it stopped.
            "regex"
                if field(node, &["flags"]).is_some_and(|it| self.text(it).contains(['g', 'y'])) =>
            {
                let pattern = self.make(Op::Literal(self.text(node).into()), node, Vec::new());
                self.make(Op::Allocate, node, vec![pattern])
            }
            "reference_expression" => {
                let is_mutable = has(node, "mutable_specifier");
                self.over(Op::Borrow { is_mutable }, node, fields(node, "value"))
            }
            "unary_expression" | "pointer_expression" if inner.len() == 1 => {
                match node.child(0)?.kind() {
                    "*" => self.over(Op::Dereference, node, inner),
                    "&" => self.over(Op::Borrow { is_mutable: true }, node, inner),
                    keyword @ ("<-" | "delete") => self.action(node, keyword),
                    _ => return None,
                }
            }
            "send_statement" | "delete_statement" | "delete_expression" | "assert_statement"
            | "gnu_asm_expression" => self.action(node, kind.split('_').next()?),
            "assignment_expression"
            | "compound_assignment_expr"
            | "assignment_statement"
            | "augmented_assignment_expression"
            | "augmented_assignment"
            | "assignment"
            | "named_expression" => self.assignment(node)?,
            "update_expression" | "inc_statement" | "dec_statement" => {
                let target = self.code(*inner.first()?);
                let place = if node.child(0)?.is_named() { "after" } else { "before" };
                let operator = format!("{} {place}", if has(node, "++") { "++" } else { "--" });
                self.make(Op::Assign(Some(operator)), node, vec![target, self.nothing(node)])
            }
            "call_expression" | "call" | "new_expression" => self.call(node)?,
            "decorator" => {
                let applied = *inner.first()?;
                match applied.kind() {
                    "call" | "call_expression" => self.code(applied),
                    _ if matches!(self.text(applied), "classmethod" | "staticmethod") => {
                        self.nothing(node)
                    }
                    _ => self.call_of(node, applied, Vec::new()),
                }
            }
            "macro_invocation" => self.macro_call(node)?,
            "try_expression" => self.over(Op::Exit(Exit::Try), node, inner),
            _ if inner.is_empty() || kind.ends_with("string_literal") => {
                return leaf(Op::Literal(self.label(node)));
            }
            _ => return None,
        })
    }

    /// Any construct, as a function of its parts.
    pub fn operator(&mut self, node: Node) -> Code {
        let mut cursor = node.walk();
        let tokens = node.children(&mut cursor).filter(|it| !it.is_named() && it.kind() != ",");
        let label = tokens.map(|it| it.kind()).collect::<Vec<_>>().join(" ");
        let may_fail = match &*label {
            "/" | "%" | "//" => self.family() != Family::Script,
            "-" => self.family() == Family::Rust && node.named_child_count() == 2,
            _ => node.kind() == "type_assertion_expression",
        };
        let label = if label.is_empty() { node.kind().into() } else { label };
        self.over(
            if may_fail { Op::Fallible(label) } else { Op::Operator(label) },
            node,
            children(node),
        )
    }

    fn tuple(&mut self, node: Node) -> Code {
        let inner = children(node);
        self.over(Op::Tuple((0..inner.len()).map(|it| it.to_string()).collect()), node, inner)
    }

    fn record(&mut self, node: Node) -> Code {
        let (mut keys, mut parts) = (Vec::new(), Vec::new());
        for entry in children(node) {
            let key = field(entry, &["key"]).filter(|it| it.kind() != "computed_property_name");
            let (key, part) = match key {
                Some(key) => (self.text(key), self.part(entry, &["value"])),
                None if entry.kind().starts_with("shorthand_property") => (
                    self.text(entry),
                    self.make(Op::Name(self.text(entry).into()), entry, Vec::new()),
                ),
                None => ("", self.code(entry)),
            };
            keys.push(key.to_owned());
            parts.push(part);
        }
        self.make(Op::Tuple(keys), node, parts)
    }

    /// What stands before a member's dot.
    fn base(&mut self, member: Node) -> Code {
        let base = self.part(member, &["value", "object", "operand", "argument"]);
        if has(member, "->") { self.make(Op::Dereference, member, vec![base]) } else { base }
    }

    /// In `a?.b(c)`, all after `a` may be skipped.
    fn optional(
        &mut self,
        member: Node,
        mut base: Code,
        rest: impl FnOnce(&mut Self, Code) -> Code,
    ) -> Code {
        let is_closed = |it: Node| it.kind() == "parenthesized_expression";
        if !has(member, "optional_chain") {
            if !matches!(base.op, Op::Branch("?."))
                || is_closed(member)
                || member.named_child(0).is_some_and(is_closed)
            {
                return rest(self, base);
            }
            let inner = base.parts.remove(1);
            let whole = rest(self, inner);
            base.range = whole.range;
            base.parts.insert(1, whole);
            return base;
        }
        let rest = rest(self, self.make(Op::Subject, member, Vec::new()));
        let range = rest.range;
        Code { op: Op::Branch("?."), range, parts: vec![base, rest, self.nothing(member)] }
    }

    fn assignment(&mut self, node: Node) -> Option<Code> {
        let Some(value) = field(node, &["right", "value"]) else { return Some(self.nothing(node)) };
        let operator = field(node, &["operator"]).map(|it| self.text(it).trim_end_matches('='));
        let operator = operator.filter(|it| !it.is_empty()).map(str::to_owned);
        let is_lazy = matches!(operator.as_deref(), Some("&&" | "||" | "??"));
        let (target, mut value) = (self.code(field(node, &["left", "name"])?), self.code(value));
        if is_lazy {
            value =
                self.make(Op::Branch("||"), node, vec![target.clone(), value, self.nothing(node)]);
        }
        Some(self.make(Op::Assign(operator), node, vec![target, value]))
    }

    /// A keyword that acts as a call does.
    fn action(&mut self, node: Node, keyword: &str) -> Code {
        let (name, range) = (keyword.to_owned(), self.range(node));
        let callee = Callee {
            name,
            range,
            form: CallForm::Macro,
            is_positional: false,
            keywords: Vec::new(),
        };
        let parts = [vec![self.nothing(node)], self.all(children(node))].concat();
        self.make(Op::Call(callee), node, parts)
    }

    fn call(&mut self, node: Node) -> Option<Code> {
        let arguments = field(node, &["arguments"]).map(|it| match it.kind() {
            "template_string" | "generator_expression" => vec![it],
            _ => children(it),
        });
        let function = field(node, &["function", "constructor", "type"])?;
        // Go's `float64(3)` is a number.
        let name = self.text(function).trim_end_matches(|it: char| it.is_ascii_digit());
        if let Some(&[only]) = arguments.as_deref()
            && self.family() == Family::Go
            && matches!(name, "int" | "uint" | "float" | "byte" | "rune")
            && matches!(only.kind(), "int_literal" | "float_literal" | "rune_literal")
        {
            return Some(self.code(only));
        }
        let call = self.call_of(node, function, arguments.unwrap_or_default());
        // Like a `defer`, it belongs to the function that it stands in.
        if self.family() == Family::Go && self.text(function) == "recover" {
            let mark = self.make(Op::Exit(Exit::Defer), node, Vec::new());
            return Some(self.make(Op::Sequence, node, vec![mark, call]));
        }
        Some(call)
    }

    pub fn call_of(&mut self, node: Node, mut function: Node, arguments: Vec<Node>) -> Code {
        while matches!(function.kind(), "generic_function" | "template_function" | "template_type")
            && let Some(inner) = field(function, &["function", "name"])
        {
            function = inner;
        }
        let member = field(function, &["field", "property", "attribute"]);
        let member = member.filter(|_| is_member(function.kind()));
        let mut name = member.unwrap_or(function);
        while let Some(last) = field(name, &["name"]).filter(|_| !is_member(name.kind())) {
            name = last;
        }
        let is_special =
            |it: &Node| ["splat", "spread", "variadic"].iter().any(|word| it.kind().contains(word));
        let callee = Callee {
            name: if name.child_count() == 0 { self.text(name).into() } else { String::new() },
            range: self.range(name),
            form: if member.is_some() { CallForm::Method } else { CallForm::Function },
            is_positional: !arguments.iter().any(is_special),
            keywords: arguments
                .iter()
                .map(|it| {
                    field(*it, &["name"])
                        .filter(|_| it.kind() == "keyword_argument")
                        .map(|it| self.text(it).into())
                })
                .collect(),
        };
        let first = if member.is_some() { self.base(function) } else { self.code(function) };
        self.optional(function, first, |this, first| {
            let parts = std::iter::once(first).chain(this.all(arguments)).collect();
            this.make(Op::Call(callee), node, parts)
        })
    }
}
