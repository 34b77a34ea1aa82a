//! A function's parameters, and a call's arguments.

use super::assignments::written_type;
use super::{Parsed, field, has, is_field, is_function, member};
use crate::flow::Family;
use crate::tree::{Node, ancestors, children};

#[derive(Clone, Copy)]
pub struct Parameter<'t> {
    pub node: Node<'t>,
    /// Its name or pattern, or else the whole of it.
    pub pattern: Node<'t>,
    pub written_type: Option<Node<'t>>,
    pub default: Option<Node<'t>>,
    pub is_variadic: bool,
}

pub struct Function<'t> {
    pub node: Node<'t>,
    /// `self`, `cls`, or Go's receiver.
    pub receiver: Option<Parameter<'t>>,
    pub parameters: Vec<Parameter<'t>>,
    /// A block or an expression.
    pub body: Node<'t>,
    pub result: Option<Node<'t>>,
    pub is_async: bool,
    /// The class or `impl` that it is a member of.
    pub owner: Option<Node<'t>>,
    pub decorators: Vec<Node<'t>>,
}

#[derive(Clone, Copy)]
pub struct Argument<'t> {
    pub keyword: Option<Node<'t>>,
    pub value: Node<'t>,
    pub is_spread: bool,
}

pub struct Call<'t> {
    pub node: Node<'t>,
    /// What stands before the dot: a receiver, a class or a module.
    pub base: Option<Node<'t>>,
    pub arguments: Vec<Argument<'t>>,
}

impl Parsed {
    /// `None` unless `node` is a function with a body.
    pub fn function<'t>(&self, node: Node<'t>) -> Option<Function<'t>> {
        let body = field(node, "body").filter(|_| is_function(node))?;
        let list = field(node, "parameters").map(children);
        let list = list.unwrap_or_else(|| Vec::from_iter(field(node, "parameter")));
        let mut parameters: Vec<_> = list.into_iter().flat_map(parameters).collect();
        let decorated = node.parent().filter(|it| it.kind() == "decorated_definition");
        let mut decorators = children(decorated.unwrap_or(node));
        decorators.extend(node.prev_named_sibling().filter(|_| self.family == Family::Script));
        decorators.retain(|it| it.kind() == "decorator");
        let owner = ancestors(decorated.unwrap_or(node)).nth(1).filter(|it| {
            matches!(it.kind(), "impl_item" | "trait_item") || it.kind().contains("class")
        });
        let is_static = decorators.iter().any(|it| self.text(*it) == "@staticmethod");
        let takes_a_receiver = parameters.first().is_some_and(|it| match self.family {
            Family::Python => owner.is_some() && !is_static && !it.is_variadic,
            _ => matches!(it.pattern.kind(), "self" | "this"),
        });
        let receiver = match field(node, "receiver") {
            Some(list) => children(list).into_iter().flat_map(self::parameters).next(),
            None => takes_a_receiver.then(|| parameters.remove(0)),
        };
        let modifiers = children(node).into_iter().find(|it| it.kind() == "function_modifiers");
        Some(Function {
            node,
            receiver,
            parameters,
            body,
            result: written_type(node, "return_type").or(field(node, "result")),
            is_async: has(modifiers.unwrap_or(node), "async"),
            owner,
            decorators,
        })
    }

    /// The types of Go's results, one for each.
    pub fn results<'t>(&self, function: &Function<'t>) -> Vec<Parameter<'t>> {
        match function.result {
            Some(list) if list.kind() == "parameter_list" => {
                children(list).into_iter().flat_map(parameters).collect()
            }
            result => Vec::from_iter(result.map(|node| Parameter {
                node,
                pattern: node,
                written_type: Some(node),
                default: None,
                is_variadic: false,
            })),
        }
    }

    /// `name` with the path or the object that leads to it: `a::b::name`, `a.name`.
    pub fn qualified<'t>(&self, name: Node<'t>) -> Node<'t> {
        let ends_it = |it: &Node| {
            member(*it).is_some_and(|it| it.1 == name)
                || it.kind() == "scoped_identifier" && is_field(name, &["name"])
        };
        name.parent().filter(ends_it).unwrap_or(name)
    }

    /// The call of the function that `name` names.
    pub fn call<'t>(&self, name: Node<'t>) -> Option<Call<'t>> {
        let path = self.qualified(name);
        let callee = path.parent().filter(|it| it.kind() == "generic_function").unwrap_or(path);
        let node = callee.parent().filter(|_| is_field(callee, &["function"]))?;
        let list = field(node, "arguments").filter(|it| it.kind() != "template_string")?;
        let argument = |it: Node<'t>| Argument {
            keyword: field(it, "name").filter(|_| it.kind() == "keyword_argument"),
            value: field(it, "value").filter(|_| it.kind() == "keyword_argument").unwrap_or(it),
            is_spread: ["splat", "spread", "variadic"].iter().any(|word| it.kind().contains(word)),
        };
        let given = if list.kind() == "generator_expression" { vec![list] } else { children(list) };
        let arguments = given.into_iter().map(argument).collect();
        Some(Call { node, base: member(path).map(|it| it.0), arguments })
    }
}

impl Parsed {
    /// The `x` of Rust's `Ok(x)` or `Some(x)`.
    pub fn success<'t>(&self, value: Node<'t>) -> Option<Node<'t>> {
        let wraps = matches!(self.text(field(value, "function")?), "Ok" | "Some");
        children(field(value, "arguments").filter(|_| wraps)?).pop()
    }

    /// Whether it is Rust's `Err(..)` or `None`.
    pub fn is_failure(&self, value: Node) -> bool {
        let head = field(value, "function").unwrap_or(value);
        self.family == Family::Rust && matches!(self.text(head), "Err" | "None")
    }
}

/// Go's `a, b int` has two.
fn parameters(node: Node<'_>) -> Vec<Parameter<'_>> {
    let mut names: Vec<_> = ["pattern", "name"]
        .iter()
        .flat_map(|it| Vec::from_iter(node.children_by_field_name(it, &mut node.walk())))
        .filter(Node::is_named)
        .collect();
    match node.kind() {
        "attribute_item" | "keyword_separator" | "positional_separator" => return Vec::new(),
        "self_parameter" => names.extend(children(node).pop()),
        "typed_parameter" => names.extend(node.named_child(0)),
        _ if names.is_empty() => names.push(node),
        _ => {}
    }
    let is_variadic =
        |it: Node| ["splat", "rest_", "variadic"].iter().any(|word| it.kind().contains(word));
    let parameter = |pattern| Parameter {
        node,
        pattern,
        written_type: written_type(node, "type"),
        default: field(node, "value"),
        is_variadic: is_variadic(node) || is_variadic(pattern),
    };
    names.into_iter().map(parameter).collect()
}
