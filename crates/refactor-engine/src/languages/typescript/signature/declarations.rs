//! Reads functions, methods, signatures and classes.

use refactor_syntax::tree::Node;
use refactor_text::{TextRange, range_of};

use crate::operations::signature::{
    Class, File, Function, Parameter, Passing, ancestors, children, descendants, field, holder,
    range,
};

const CLASSES: [&str; 3] = ["class_declaration", "abstract_class_declaration", "class"];

fn has_parameters(node: &Node) -> bool {
    node.kind() != "catch_clause"
        && field(*node, "parameters").or(field(*node, "parameter")).is_some()
}

/// The node with the parameters: the declaration itself, its value or its type.
pub(super) fn declared(name: Node<'_>) -> Option<Node<'_>> {
    let target = holder(name, "member_expression", "property").unwrap_or(name);
    let owner = target.parent()?;
    let named = ["name", "key"].iter().any(|it| field(owner, it) == Some(target));
    if !named && holder(target, "assignment_expression", "left").is_none() {
        return None;
    }
    let written_type = field(owner, "type").and_then(|it| it.named_child(0));
    [Some(owner), field(owner, "value"), field(owner, "right"), written_type]
        .into_iter()
        .flatten()
        .find(has_parameters)
}

fn parameter(file: &File, entry: usize, node: Node) -> Option<Parameter> {
    let pattern = field(node, "pattern").unwrap_or(node);
    let is_rest = pattern.kind() == "rest_pattern";
    let binding = if is_rest { pattern.named_child(0)? } else { pattern };
    let is_marked = node.kind() == "optional_parameter";
    let end = if is_marked { pattern.next_sibling()? } else { pattern };
    let default = field(node, "value").map(range);
    Some(Parameter {
        name: (binding.kind() == "identifier").then(|| file.text(binding).to_owned()),
        binding: range(binding),
        head: range_of(node.start_byte()..end.end_byte()),
        entry,
        written_type: field(node, "type").and_then(|it| it.named_child(0)).map(range),
        default,
        is_optional: is_marked || default.is_some(),
        passing: if is_rest { Passing::Rest } else { Passing::Positional },
    })
}

pub(super) fn function(file: &File, name: Node) -> Option<Function> {
    let node = declared(name)?;
    let (list, entries) = match field(node, "parameters") {
        Some(list) => (list, children(list)),
        None => field(node, "parameter").map(|it| (it, vec![it]))?,
    };
    let is_this = |it: &Node| field(*it, "pattern").is_some_and(|it| it.kind() == "this");
    let leading = usize::from(entries.first().is_some_and(is_this));
    let parameters =
        entries.iter().enumerate().skip(leading).map(|(at, it)| parameter(file, at, *it));
    let body = field(node, "body");
    let returns = field(node, "return_type")
        .and_then(|it| if node.kind() == "function_type" { Some(it) } else { it.named_child(0) });
    let reads_arguments = |it: Node| it.kind() == "identifier" && file.text(it) == "arguments";
    let is_accessor = name.prev_sibling().is_some_and(|it| matches!(it.kind(), "get" | "set"));
    let decorators = std::iter::successors(node.prev_named_sibling(), Node::prev_named_sibling)
        .take_while(|it| it.kind() == "decorator");
    let last_name = |decorator: Node| {
        let callee = decorator.named_child(0).map(|it| field(it, "function").unwrap_or(it))?;
        Some(range(field(callee, "property").unwrap_or(callee)))
    };
    Some(Function {
        list: file.list(list, &entries.iter().copied().map(range).collect::<Vec<_>>())?,
        parameters: parameters.collect::<Option<_>>()?,
        leading,
        has_receiver: false,
        returns: returns.map(range),
        body: body.map(range),
        first_statement: body
            .filter(|it| it.kind() == "statement_block")
            .and_then(|it| it.named_child(0))
            .map(range),
        docs: docs(file, name),
        decorators: decorators.filter_map(last_name).collect(),
        obstacle: match () {
            () if is_accessor => Some("is an accessor, which the language calls by itself"),
            () => body
                .is_some_and(|it| descendants(it).any(reads_arguments))
                .then_some("reads its parameters through `arguments`"),
        },
    })
}

fn docs(file: &File, name: Node) -> Option<TextRange> {
    let is_list = |it: &Node| {
        matches!(it.kind(), "program" | "statement_block" | "object" | "object_type")
            || it.kind().ends_with("_body")
    };
    let item = ancestors(name).take_while(|it| !is_list(it)).last()?;
    let comment = std::iter::successors(item.prev_sibling(), Node::prev_sibling)
        .find(|it| it.kind() != "decorator")?;
    file.text(comment).starts_with("/**").then(|| range(comment))
}

fn class_of(node: Node<'_>) -> Option<Node<'_>> {
    ancestors(node).find(|it| CLASSES.contains(&it.kind()))
}

pub(super) fn class(file: &File, name: Node) -> Option<Class> {
    let class = class_of(name)
        .filter(|it| field(*it, "name") == Some(name) || file.text(name) == "constructor")?;
    let (mut constructor, mut own_calls, mut base_calls) = (None, Vec::new(), Vec::new());
    for node in descendants(field(class, "body")?) {
        let is_in =
            |kind, name| holder(node, kind, name).is_some() && class_of(node) == Some(class);
        match file.text(node) {
            "constructor" if is_in("method_definition", "name") => constructor = Some(range(node)),
            "this" if is_in("new_expression", "constructor") => own_calls.push(range(node)),
            "this.constructor" if is_in("new_expression", "constructor") => {
                own_calls.push(range(node))
            }
            "super" if is_in("call_expression", "function") => base_calls.push(range(node)),
            _ => {}
        }
    }
    Some(Class { name: range(field(class, "name")?), constructor, own_calls, base_calls })
}
