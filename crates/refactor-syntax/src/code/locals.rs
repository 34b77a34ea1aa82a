//! The variables of a function, and what each name in it does with one.

use std::collections::HashMap;

use refactor_text::{TextRange, range_of};

use super::{Parsed, descendants, field, has, is_block, is_field, is_function, own_nodes};
use crate::NameRole;
use crate::flow::Family;
use crate::tree::{self, Node, ancestors, children, range};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Access {
    Read,
    Write,
    /// Both, as in `n += 1`.
    Update,
    /// Neither, as in `let n;`.
    None,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Form {
    Plain,
    /// A field's name too, as in `Point { x }`.
    Shorthand,
    /// Inside a Rust format string.
    Placeholder,
    /// Among the arguments of a macro that are no expressions.
    Token,
}

/// An identifier that is looked up in a scope, or declares something there.
#[derive(Debug, Clone, Copy)]
pub struct Name {
    pub range: TextRange,
    /// An index into [`Locals::variables`]. `None` for what is declared further out.
    pub variable: Option<usize>,
    pub access: Access,
    pub form: Form,
    pub declares: bool,
}

impl Name {
    pub fn reads(&self) -> bool {
        matches!(self.access, Access::Read | Access::Update)
    }

    pub fn writes(&self) -> bool {
        matches!(self.access, Access::Write | Access::Update)
    }
}

#[derive(Debug)]
pub struct Variable {
    pub name: String,
    /// Its first declaration.
    pub declared: TextRange,
    pub scope: TextRange,
    /// It belongs to the file.
    pub is_global: bool,
    /// It is a type, or a type parameter.
    pub is_type: bool,
}

#[derive(Default)]
pub struct Locals {
    /// In order.
    pub names: Vec<Name>,
    pub variables: Vec<Variable>,
}

impl Locals {
    pub fn at(&self, range: TextRange) -> Option<&Name> {
        let index = self.names.partition_point(|it| it.range.start() < range.start());
        self.names.get(index).filter(|it| it.range == range)
    }

    pub fn of(&self, variable: usize) -> impl Iterator<Item = &Name> {
        self.names.iter().filter(move |it| it.variable == Some(variable))
    }

    pub fn within(&self, range: TextRange) -> impl Iterator<Item = &Name> {
        self.names.iter().filter(move |it| range.contains_range(it.range))
    }

    /// Whether it gets another value after its first.
    pub fn is_reassigned(&self, variable: usize) -> bool {
        self.of(variable).any(|it| it.writes() && it.range != self.variables[variable].declared)
    }
}

/// The outermost pattern or list of targets that `name` is a part of.
pub(super) fn whole_target(name: Node<'_>) -> Node<'_> {
    let mut at = name;
    while let Some(parent) = at.parent() {
        let kind = parent.kind();
        let is_a_part = kind.ends_with("_pattern")
            && !is_field(at, &["type", "right", "condition", "key"])
            || matches!(kind, "pattern_list" | "expression_list" | "as_pattern_target")
            || matches!(kind, "tuple_expression" | "parenthesized_expression");
        if !is_a_part || kind == "as_pattern" {
            break;
        }
        at = parent;
    }
    at
}

/// What is done with a name, a member or an element.
pub(super) fn access(node: Node) -> Access {
    let target = whole_target(node);
    let Some(parent) = target.parent() else { return Access::Read };
    let is_left = is_field(target, &["left"]);
    match parent.kind() {
        "augmented_assignment" | "augmented_assignment_expression" | "compound_assignment_expr"
            if is_left =>
        {
            Access::Update
        }
        "assignment_statement" if is_left && !has(parent, "=") => Access::Update,
        "update_expression" | "inc_statement" | "dec_statement" | "delete_statement" => {
            Access::Update
        }
        "assignment" if is_left && field(parent, "right").is_none() => Access::None,
        "assignment"
        | "assignment_expression"
        | "assignment_statement"
        | "range_clause"
        | "for_in_statement"
        | "receive_statement"
            if is_left =>
        {
            Access::Write
        }
        _ => Access::Read,
    }
}

impl Parsed {
    /// Those of the outermost function around `node`, or else of the file.
    pub fn locals(&self, node: Node) -> Locals {
        let around = [node].into_iter().chain(ancestors(node)).filter(|it| is_function(*it)).last();
        let around = around.unwrap_or(self.root());
        let (mut locals, mut known) = (Locals::default(), HashMap::new());
        for (at, form, declares) in self.identifiers(around) {
            let (node, name) = (self.node(at), &self.text[at]);
            let scope = declares.then(|| self.scope(node)).flatten().filter(|_| name != "_");
            let variable = scope.map(|(owner, scope)| {
                *known.entry((name, owner.id())).or_insert_with(|| {
                    locals.variables.push(Variable {
                        name: name.to_owned(),
                        declared: at,
                        scope,
                        is_global: owner.parent().is_none(),
                        is_type: node.kind() == "type_identifier",
                    });
                    locals.variables.len() - 1
                })
            });
            let holder = whole_target(node).parent();
            let is_empty = holder.is_some_and(|it| {
                matches!(it.kind(), "let_declaration" | "variable_declarator")
                    && field(it, "value").is_none()
            });
            let access = match access(node) {
                Access::Read if declares && is_empty => Access::None,
                Access::Read if declares => Access::Write,
                access => access,
            };
            locals.names.push(Name {
                range: at,
                variable,
                access,
                form,
                declares: scope.is_some(),
            });
        }
        let mut by_name = HashMap::<_, Vec<_>>::new();
        for (index, variable) in locals.variables.iter().enumerate() {
            by_name.entry(&*variable.name).or_default().push((variable.scope, index));
        }
        for name in locals.names.iter_mut().filter(|it| it.variable.is_none()) {
            let all = by_name.get(&self.text[name.range]).into_iter().flatten();
            let visible = all.filter(|it| it.0.contains_range(name.range));
            name.variable = visible.max_by_key(|it| it.0.start()).map(|it| it.1);
        }
        locals.names.sort_by_key(|it| it.range.start());
        locals
    }

    /// What is done with a member or an element.
    pub fn access(&self, node: Node) -> Access {
        access(node)
    }

    /// Each with whether it stands where a name is declared.
    fn identifiers(&self, around: Node) -> Vec<(TextRange, Form, bool)> {
        if self.family == Family::Rust {
            return descendants(around).flat_map(|it| self.rust_identifiers(it)).collect();
        }
        let names = tree::names::in_tree(self.language, &self.tree, &[range(around)]);
        let read = |(at, role): (TextRange, NameRole)| {
            let node = self.node(at);
            let holder = || whole_target(node).parent().map_or("", |it| it.kind());
            Some(match role {
                _ if matches!(
                    node.kind(),
                    "label_name" | "statement_identifier" | "property_identifier"
                ) =>
                {
                    return None;
                }
                NameRole::Member => return None,
                NameRole::Shorthand => {
                    let declares = node.kind().ends_with("_pattern")
                        && !matches!(holder(), "assignment_expression");
                    (at, Form::Shorthand, declares)
                }
                NameRole::Use => (at, Form::Plain, false),
                _ => (at, Form::Plain, true),
            })
        };
        names.into_iter().flatten().filter_map(read).collect()
    }

    fn rust_identifiers(&self, node: Node) -> Vec<(TextRange, Form, bool)> {
        let is_named_argument =
            |it: Node| it.kind() == "assignment_expression" && self.macro_around(it).is_some();
        if let Some(string) = self.format_string(node) {
            let arguments = string.parent().map(children).unwrap_or_default();
            let named = arguments.into_iter().filter(|it| is_named_argument(*it));
            let named: Vec<_> = named.filter_map(|it| Some(self.text(it.child(0)?))).collect();
            let is_captured = |it: &TextRange| {
                let name = &self.text[*it];
                name.starts_with(|it: char| it.is_alphabetic() || it == '_')
                    && !named.contains(&name)
            };
            let all = super::placeholders(self.text(string), string.start_byte()).into_iter();
            let captured = all.map(|it| it.range).filter(is_captured);
            return captured.map(|it| (it, Form::Placeholder, false)).collect();
        }
        let is_a_name = matches!(node.kind(), "identifier" | "self" | "shorthand_field_identifier");
        let Some(parent) = is_a_name.then(|| node.parent()).flatten() else { return Vec::new() };
        let target = whole_target(node);
        let declares = !self.text(node).starts_with(char::is_uppercase)
            && (is_field(target, &["pattern"])
                || target.parent().is_some_and(|it| {
                    matches!(it.kind(), "closure_parameters" | "self_parameter")
                }));
        let form = match parent.kind() {
            "token_tree"
                if node.prev_sibling().is_some_and(|it| matches!(it.kind(), "." | "::")) =>
            {
                return Vec::new();
            }
            "token_tree" => Form::Token,
            "shorthand_field_initializer" => Form::Shorthand,
            _ if node.kind() == "shorthand_field_identifier" => Form::Shorthand,
            "lifetime" | "label" | "attribute" => return Vec::new(),
            kind if kind.starts_with("scoped_") || kind.starts_with("use_") => return Vec::new(),
            _ if self.macro_name(parent).is_some() => return Vec::new(),
            _ if is_named_argument(parent) && is_field(node, &["left"]) => return Vec::new(),
            _ => Form::Plain,
        };
        vec![(range(node), form, declares)]
    }

    /// What a declared name belongs to, and where it is seen. Namesakes with one owner are one variable.
    fn scope<'t>(&self, name: Node<'t>) -> Option<(Node<'t>, TextRange)> {
        // A function's own name is outside it.
        let is_its_name = is_field(name, &["name"])
            && name.parent().is_some_and(|it| {
                it.kind().ends_with("_definition")
                    || it.kind().ends_with("_declaration") && field(it, "body").is_some()
            });
        let mut outer = ancestors(name).skip(usize::from(is_its_name));
        let from = |start: usize, end: Node| range_of(start.min(end.end_byte())..end.end_byte());
        let owner = match self.family {
            Family::Rust => {
                let holder = whole_target(name).parent()?;
                let scope = match holder.kind() {
                    "let_declaration" => from(holder.end_byte(), holder.parent()?),
                    "let_condition" => {
                        let test = ancestors(holder).find(|it| it.kind() != "let_chain")?;
                        let body = field(test, "consequence").or(field(test, "body"));
                        from(holder.end_byte(), body.or(test.parent())?)
                    }
                    "for_expression" => range(field(holder, "body")?),
                    "match_arm" => range(holder),
                    _ => range(outer.find(|it| is_function(*it))?),
                };
                return Some((holder, scope));
            }
            Family::Python => {
                let is_a_loop_variable = whole_target(name).parent()?.kind() == "for_in_clause";
                let owner = outer.find(|it| match it.kind() {
                    "generator_expression" => is_a_loop_variable,
                    kind if kind.ends_with("_comprehension") => is_a_loop_variable,
                    kind => is_function(*it) || matches!(kind, "module" | "class_definition"),
                })?;
                let lists_it = |it: Node| {
                    matches!(it.kind(), "global_statement" | "nonlocal_statement")
                        && children(it).iter().any(|it| self.text(*it) == self.text(name))
                };
                let is_outer = field(owner, "body").is_some_and(|it| own_nodes(it).any(lists_it));
                Some(owner).filter(|it| !is_outer && it.kind() != "class_definition")?
            }
            _ => {
                let holder = whole_target(name).parent()?;
                let is_hoisted =
                    holder.parent().is_some_and(|it| it.kind() == "variable_declaration");
                let owner = outer.find(|it| match it.kind() {
                    _ if is_function(*it) || it.parent().is_none() => true,
                    _ if is_hoisted => false,
                    "switch_case" | "switch_default" | "statement_list" => false,
                    "switch_body" | "catch_clause" | "for_in_statement" | "for_statement" => true,
                    "if_statement" | "function_type" | "class_body" | "object_type" => true,
                    "class_declaration" | "interface_body" | "field_declaration_list" => true,
                    kind if kind.ends_with("_case") || kind.ends_with("switch_statement") => true,
                    _ => is_block(*it) && !it.parent().is_some_and(is_function),
                })?;
                if matches!(owner.kind(), "class_body" | "object_type" | "interface_body")
                    || owner.kind() == "field_declaration_list"
                {
                    return None;
                }
                if self.family == Family::Go && owner.parent().is_some() {
                    let is_a_guard = holder.kind() == "type_switch_statement";
                    let declaration = field(holder, "value").filter(|_| is_a_guard);
                    return Some((owner, from(declaration.unwrap_or(holder).end_byte(), owner)));
                }
                owner
            }
        };
        Some((owner, range(owner)))
    }
}
