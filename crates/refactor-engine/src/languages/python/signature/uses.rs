//! What is done with a function or a class where its name stands.

use refactor_syntax::tree::Node;

use super::{RULES, last_name};
use crate::operations::signature::{
    Argument, Call, File, Form, Given, Receiver, Use, Value, ancestors, children, field, holder,
    range,
};

/// They call a function by position, and neither keep nor compare it.
const CONSUMERS: &[&str] =
    &["map", "filter", "sorted", "sort", "min", "max", "reduce", "starmap", "groupby"];
/// Each calls the function at this position with all the arguments after it, and keeps none.
const FORWARDERS: &[(&str, usize)] = &[
    ("self.assertRaises", 1),
    ("self.assertWarns", 1),
    ("self.assertRaisesRegex", 2),
    ("self.assertWarnsRegex", 2),
    ("self.addCleanup", 0),
    ("pytest.raises", 1),
    ("pytest.warns", 1),
    ("asyncio.to_thread", 0),
];
/// They take a class without making an instance.
const INSPECTORS: &[&str] = &[
    "isinstance",
    "issubclass",
    "cast",
    "super",
    "TypeVar",
    "raises",
    "assertRaises",
    "assertIsInstance",
    "suppress",
];
const HARMLESS_ATTRIBUTES: &[&str] =
    &["__name__", "__qualname__", "__doc__", "__module__", "cache_clear", "cache_info"];

/// The whole of `a.b.name` or `(name)`.
fn expression(name: Node<'_>) -> Node<'_> {
    let path = holder(name, "attribute", "attribute").unwrap_or(name);
    ancestors(path).take_while(|it| it.kind() == "parenthesized_expression").last().unwrap_or(path)
}

/// The name of the function that `argument` is passed to.
fn consumer<'f>(file: &'f File, argument: Node) -> Option<&'f str> {
    let list = ancestors(argument).find(|it| !matches!(it.kind(), "keyword_argument" | "tuple"))?;
    Some(file.text(last_name(holder(list, "call", "arguments")?)))
}

/// The call that a forwarder makes of `function`.
fn forwarded(file: &File, function: Node, receiver: Receiver) -> Option<Use> {
    let call = holder(function.parent()?, "call", "arguments")?;
    let callee = file.text(field(call, "function")?);
    let position = FORWARDERS.iter().find(|it| it.0 == callee)?.1;
    let Use::Call(call) = read_call(file, call, receiver, false) else { return None };
    (call.arguments.get(position)?.value == range(function))
        .then(|| Use::Call(Call { leading: position + 1, ..call }))
}

/// An import, a declaration or prose.
fn only_named(name: Node) -> Option<Use> {
    let parent = name.parent()?;
    let import = parent.parent().filter(|_| parent.kind() == "dotted_name");
    let is_declared = matches!(parent.kind(), "function_definition" | "class_definition")
        && field(parent, "name") == Some(name);
    match import.and_then(|it| field(it, "alias")) {
        Some(alias) => Some(Use::Alias(range(alias))),
        None if matches!(name.kind(), "identifier" | "call")
            && !is_declared
            && !matches!(parent.kind(), "dotted_name" | "aliased_import") =>
        {
            None
        }
        None => Some(Use::Name),
    }
}

pub(super) fn of_function(file: &File, name: Node) -> Use {
    if let Some(usage) = only_named(name) {
        return usage;
    }
    let whole = expression(name);
    let owner = holder(name, "attribute", "attribute").and_then(|it| field(it, "object"));
    let is_super =
        owner.is_some_and(|it| it.kind() == "call" && file.text(last_name(it)) == "super");
    let receiver = match owner
        .map(|it| field(it, "value").filter(|_| it.kind() == "subscript").unwrap_or(it))
    {
        None => Receiver::IfAny,
        Some(it)
            if matches!(
                (it.kind(), file.text(last_name(it))),
                ("call", "type") | (_, "cls" | "__class__")
            ) =>
        {
            Receiver::IfAny
        }
        Some(it) if matches!(it.kind(), "identifier" | "attribute") && file.text(it) != "self" => {
            Receiver::IfType(range(last_name(it)))
        }
        Some(_) => Receiver::Bound,
    };
    if let Some(call) = holder(whole, "call", "function") {
        return read_call(file, call, receiver, is_super);
    }
    if let Some(call) = forwarded(file, whole, receiver) {
        return call;
    }
    if let Some(member) = holder(whole, "attribute", "object") {
        return match HARMLESS_ATTRIBUTES.contains(&file.text(last_name(member))) {
            true => Use::Name,
            false => Use::Unclear("an attribute of it is used"),
        };
    }
    match whole.parent().map_or("", |it| it.kind()) {
        "decorator" => Use::Unclear("it is used as a decorator"),
        _ if holder(whole, "assignment", "left").is_some() => {
            Use::Unclear("something else is assigned to it")
        }
        parent => Use::Value(Value {
            range: range(whole),
            receiver,
            is_replaceable: RULES.form(whole) == Form::Path
                && consumer(file, whole).is_some_and(|it| CONSUMERS.contains(&it)),
            is_delimited: matches!(
                parent,
                "argument_list"
                    | "keyword_argument"
                    | "list"
                    | "tuple"
                    | "pair"
                    | "assignment"
                    | "return_statement"
            ),
        }),
    }
}

/// A keyword, or what is indexed or asked for an attribute that no function and no mock of one has.
pub(super) fn is_data(file: &File, name: Node) -> bool {
    const OF_FUNCTIONS: &[&str] =
        &["__", "assert_", "call", "mock_", "side_effect", "return_value"];
    let whole = expression(name);
    let member = holder(whole, "attribute", "object").map(|it| file.text(last_name(it)));
    let is_a_member = holder(name, "attribute", "attribute").is_some();
    holder(name, "keyword_argument", "name").is_some()
        || holder(whole, "subscript", "value")
            .is_some_and(|it| holder(it, "call", "function").is_none())
        || is_a_member
            && member.is_some_and(|it| !OF_FUNCTIONS.iter().any(|lead| it.starts_with(lead)))
}

pub(super) fn of_class(file: &File, name: Node) -> Use {
    if let Some(usage) = only_named(name) {
        return usage;
    }
    let plain = expression(name);
    let whole = holder(plain, "subscript", "value").unwrap_or(plain);
    if let Some(call) = holder(whole, "call", "function") {
        return read_call(file, call, Receiver::Bound, false);
    }
    if let Some(call) = forwarded(file, whole, Receiver::Bound) {
        return call;
    }
    if let Some(member) = holder(whole, "attribute", "object") {
        return match (file.text(last_name(member)), holder(member, "call", "function")) {
            ("__init__", Some(call)) => read_call(file, call, Receiver::Passed, false),
            ("__init__", None) => Use::Unclear("its constructor is used as a value"),
            _ => Use::Name,
        };
    }
    if let Some(class) =
        whole.parent().and_then(|it| holder(it, "class_definition", "superclasses"))
    {
        let is_first = whole.prev_named_sibling().is_none();
        let is_plain = class.parent().is_none_or(|it| it.kind() != "decorated_definition");
        return match field(class, "name").filter(|_| is_first && is_plain) {
            Some(name) => Use::Base(range(name)),
            None => {
                Use::Unclear("another base or a decorator may give this subclass its constructor")
            }
        };
    }
    let is_part =
        |it: &Node| matches!(it.kind(), "tuple" | "binary_operator" | "as_pattern" | "list");
    let context = ancestors(whole).find(|it| !is_part(it));
    let is_inspected = context.is_some_and(|it| match it.kind() {
        // `Optional[C]`, where `table[C]` would be a value.
        "subscript" => field(it, "value")
            .is_some_and(|it| file.text(last_name(it)).starts_with(char::is_uppercase)),
        kind => matches!(kind, "except_clause" | "comparison_operator"),
    });
    let is_a_type = is_inspected
        || ancestors(whole).any(|it| it.kind() == "type")
        || consumer(file, whole).is_some_and(|it| INSPECTORS.contains(&it));
    if is_a_type {
        Use::Name
    } else {
        Use::Unclear("the class is used as a value, and may be called there")
    }
}

fn read_call(file: &File, call: Node, receiver: Receiver, is_super: bool) -> Use {
    let read = |list: Node| {
        if list.kind() == "generator_expression" {
            let parts = children(list);
            let value = range(*parts.first()?).cover(range(*parts.last()?));
            let argument =
                Argument { given: Given::Positional, value, form: RULES.form(list), is_bare: true };
            return Some((file.list(list, &[value])?, vec![argument]));
        }
        let argument = |node: Node| {
            let (given, value) = match node.kind() {
                "keyword_argument" => (
                    Given::Keyword(file.text(field(node, "name")?).to_owned()),
                    field(node, "value")?,
                ),
                "list_splat" | "parenthesized_list_splat" => (Given::Spread, node),
                "dictionary_splat" => (Given::Keywords, node),
                _ => (Given::Positional, node),
            };
            Some(Argument {
                given,
                value: range(value),
                form: RULES.form(value),
                is_bare: value.kind() == "named_expression",
            })
        };
        let entries = children(list);
        let ranges: Vec<_> = entries.iter().copied().map(range).collect();
        Some((file.list(list, &ranges)?, entries.into_iter().map(argument).collect::<Option<_>>()?))
    };
    match field(call, "arguments").and_then(read) {
        Some((list, arguments)) => {
            Use::Call(Call { list, arguments, leading: 0, receiver, is_super, may_omit: false })
        }
        None => Use::Unclear("its arguments could not be read"),
    }
}
