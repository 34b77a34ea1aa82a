//! Reads `def` and `class`.

use refactor_syntax::tree::Node;

use super::last_name;
use crate::operations::signature::{
    Class, File, Function, Parameter, Passing, ancestors, children, descendants, field, holder,
    range,
};

/// The standard library's decorators after which a call has the same arguments.
const TRANSPARENT: &[&str] = &[
    "staticmethod",
    "classmethod",
    "abstractmethod",
    "overload",
    "override",
    "final",
    "cache",
    "lru_cache",
    "contextmanager",
    "asynccontextmanager",
    "deprecated",
    "no_type_check",
];
const ACCESSORS: &[&str] = &["property", "cached_property", "getter", "setter", "deleter"];

pub(super) fn decorators(definition: Node<'_>) -> Vec<Node<'_>> {
    let all =
        holder(definition, "decorated_definition", "definition").map(children).unwrap_or_default();
    all.into_iter()
        .filter(|it| it.kind() == "decorator")
        .filter_map(|it| it.named_child(0))
        .map(last_name)
        .collect()
}

fn class_of(definition: Node<'_>) -> Option<Node<'_>> {
    let scope = ancestors(definition)
        .find(|it| matches!(it.kind(), "class_definition" | "function_definition"));
    scope.filter(|it| it.kind() == "class_definition")
}

pub(super) fn docstring(body: Node<'_>) -> Option<Node<'_>> {
    let first = children(body).into_iter().next()?;
    let inner =
        first.named_child(0).filter(|_| first.kind() == "expression_statement").unwrap_or(first);
    (inner.kind() == "string").then_some(first)
}

pub(super) fn function(file: &File, name: Node) -> Option<Function> {
    let definition = holder(name, "function_definition", "name")?;
    let (list, body) = (field(definition, "parameters")?, field(definition, "body")?);
    let (entries, decorators) = (children(list), decorators(definition));
    let has = |names: &[&str]| decorators.iter().any(|it| names.contains(&file.text(*it)));
    let (mut parameters, mut passing) = (Vec::<Parameter>::new(), Passing::Either);
    for (entry, node) in entries.iter().copied().enumerate() {
        let typed = node.named_child(0).filter(|_| node.kind() == "typed_parameter");
        let head = field(node, "name").or(typed).unwrap_or(node);
        let (own, binding) = match head.kind() {
            "positional_separator" => {
                parameters.iter_mut().for_each(|it| it.passing = Passing::Positional);
                continue;
            }
            "keyword_separator" => {
                passing = Passing::Keyword;
                continue;
            }
            "list_splat_pattern" => {
                passing = Passing::Keyword;
                (Passing::Rest, head.named_child(0)?)
            }
            "dictionary_splat_pattern" => (Passing::Keywords, head.named_child(0)?),
            _ => (passing, head),
        };
        let default = field(node, "value").map(range);
        parameters.push(Parameter {
            name: Some(file.text(binding).to_owned()),
            binding: range(binding),
            head: range(head),
            entry,
            written_type: field(node, "type").map(range),
            default,
            is_optional: default.is_some(),
            passing: own,
        });
    }
    let is_bound = class_of(definition).is_some() && !has(&["staticmethod"]);
    let leading =
        usize::from(is_bound && parameters.first().is_some_and(|it| it.passing.has_position()));
    parameters.drain(..leading);
    let docs = docstring(body);
    let lists_variables =
        |it: Node| it.kind() == "call" && matches!(file.text(it), "locals()" | "vars()");
    Some(Function {
        list: file.list(list, &entries.iter().copied().map(range).collect::<Vec<_>>())?,
        parameters,
        leading,
        has_receiver: is_bound && !has(&["classmethod"]),
        returns: field(definition, "return_type").map(range),
        body: Some(range(body)),
        first_statement: children(body).get(usize::from(docs.is_some())).copied().map(range),
        docs: docs.map(range),
        decorators: decorators
            .iter()
            .filter(|it| !TRANSPARENT.contains(&file.text(**it)))
            .copied()
            .map(range)
            .collect(),
        obstacle: match () {
            () if has(ACCESSORS) => Some("is a property, which the language calls by itself"),
            () => descendants(body)
                .any(lists_variables)
                .then_some("reads its parameters through `locals()`"),
        },
    })
}

pub(super) fn class(file: &File, name: Node) -> Option<Class> {
    let of_constructor =
        holder(name, "function_definition", "name").filter(|_| file.text(name) == "__init__");
    let class = holder(name, "class_definition", "name").or_else(|| class_of(of_constructor?))?;
    let (mut constructor, mut own_calls, mut base_calls) = (None, Vec::new(), Vec::new());
    for node in descendants(field(class, "body")?) {
        let is_own = || ancestors(node).find(|it| it.kind() == "class_definition") == Some(class);
        let Some(part) = field(node, "function").or(field(node, "name")) else { continue };
        match (node.kind(), file.text(part)) {
            ("function_definition", "__init__") if is_own() => constructor = Some(range(part)),
            ("call", "cls" | "self.__class__") if is_own() => {
                own_calls.push(range(last_name(part)))
            }
            ("call", "type(self)") if is_own() => own_calls.push(range(part)),
            ("call", text)
                if text.starts_with("super(") && text.ends_with(".__init__") && is_own() =>
            {
                base_calls.push(range(last_name(part)));
            }
            _ => {}
        }
    }
    Some(Class { name: range(field(class, "name")?), constructor, own_calls, base_calls })
}

/// Whether each call that the decorator makes of a parameter is `f(*args, **kwargs)`, in a wrapper
/// that does nothing else with the two.
pub(super) fn forwards(file: &File, name: Node) -> bool {
    let Some(decorator) = holder(name, "function_definition", "name") else { return false };
    let lists = descendants(decorator).filter(|it| it.kind() == "parameters");
    let parameters: Vec<_> =
        lists.flat_map(children).map(|it| file.text(it.named_child(0).unwrap_or(it))).collect();
    let is_forwarding = |call: Node| {
        let wrapper = ancestors(call).find(|it| it.kind() == "function_definition")?;
        let taken = children(field(wrapper, "parameters")?).into_iter();
        let taken = taken.map(|it| {
            file.text(it.named_child(0).filter(|_| it.kind() == "typed_parameter").unwrap_or(it))
        });
        let given: Vec<_> =
            children(field(call, "arguments")?).into_iter().map(|it| file.text(it)).collect();
        let [rest, keywords] = given.strip_prefix(&["self"]).unwrap_or(&given) else { return None };
        let names = [rest.strip_prefix('*')?, keywords.strip_prefix("**")?];
        let mut uses = descendants(field(wrapper, "body")?)
            .filter(|it| it.kind() == "identifier" && names.contains(&file.text(*it)));
        let is_handed_on =
            |it: Node| ancestors(it).nth(2).is_some_and(|it| file.text(it) == file.text(call));
        (taken.eq(given.iter().copied()) && uses.all(is_handed_on)).then_some(())
    };
    let calls_a_parameter =
        |it: &Node| field(*it, "function").is_some_and(|it| parameters.contains(&file.text(it)));
    let calls: Vec<_> = descendants(decorator).filter(calls_a_parameter).collect();
    !calls.is_empty() && calls.into_iter().all(|it| is_forwarding(it).is_some())
}
