//! What is done with a function or a class where its name stands.

use refactor_syntax::tree::Node;

use super::declarations::declared;
use super::{RULES, has_types};
use crate::operations::signature::{
    Argument, Call, File, Form, Given, Receiver, Use, Value, ancestors, children, field, holder,
    range,
};

/// The methods of arrays and promises, which neither compare a function nor hand it on.
const CONSUMERS: &[&str] = &[
    "map",
    "flatMap",
    "filter",
    "forEach",
    "reduce",
    "reduceRight",
    "sort",
    "toSorted",
    "find",
    "findIndex",
    "some",
    "every",
    "then",
    "catch",
];

/// The whole of `a.name`, `a["name"]`, `(name)` or `name!`.
fn expression(name: Node<'_>) -> Node<'_> {
    let indexed = name.parent().and_then(|it| holder(it, "subscript_expression", "index"));
    let path = holder(name, "member_expression", "property")
        .or(indexed.filter(|_| name.kind() == "string_fragment"))
        .unwrap_or(name);
    let wraps = |it: &Node| matches!(it.kind(), "parenthesized_expression" | "non_null_expression");
    ancestors(path).take_while(wraps).last().unwrap_or(path)
}

fn is_exported(file: &File, value: Node) -> bool {
    let target = holder(value, "assignment_expression", "right").and_then(|it| field(it, "left"));
    value.parent().is_some_and(|it| it.kind() == "export_statement")
        || target.is_some_and(|it| file.text(it) == "module.exports")
}

/// An import, an export, a declaration, a type or prose.
fn only_named(file: &File, name: Node) -> Option<Use> {
    let (parent, whole) = (name.parent()?, expression(name));
    let is_default = |it: Node| it.prev_sibling().is_some_and(|it| it.kind() == "default");
    let target = holder(whole, "assignment_expression", "right").and_then(|it| field(it, "left"));
    let export = target.filter(|it| {
        field(*it, "object").is_some_and(|it| matches!(file.text(it), "exports" | "module.exports"))
    });
    let member = holder(whole, "pair", "value")
        .filter(|it| it.parent().is_some_and(|it| is_exported(file, it)));
    if let Some(alias) =
        export.and_then(|it| field(it, "property")).or(member.and_then(|it| field(it, "key")))
    {
        return Some(Use::Alias(range(alias)));
    }
    Some(match (parent.kind(), name.kind()) {
        ("import_specifier" | "export_specifier", _) => {
            match field(parent, "alias").filter(|it| *it != name) {
                Some(alias) if file.text(alias) == "default" => Use::Exported,
                Some(alias) => Use::Alias(range(alias)),
                None => Use::Name,
            }
        }
        ("import_clause" | "import_require_clause", _) => Use::Name,
        (_, "shorthand_property_identifier_pattern") => Use::Alias(range(name)),
        ("pair_pattern", _) => {
            match field(parent, "value").filter(|it| it.kind() == "identifier") {
                Some(alias) => Use::Alias(range(alias)),
                None => Use::Unclear("it is taken apart"),
            }
        }
        (_, "shorthand_property_identifier") if is_exported(file, parent) => Use::Exported,
        (_, "shorthand_property_identifier") => Use::Unclear("it is stored in an object"),
        _ if is_exported(file, whole) => Use::Exported,
        ("variable_declarator", _) if field(parent, "name") == Some(name) => Use::Name,
        (kind, _)
            if field(parent, "name") == Some(name)
                && (kind.contains("class") || declared(name).is_some()) =>
        {
            if is_default(parent) {
                Use::Exported
            } else {
                Use::Name
            }
        }
        _ if declared(name).is_some()
            || holder(whole, "assignment_expression", "left")
                .is_some_and(|it| file.text(it).contains("exports.")) =>
        {
            Use::Name
        }
        (_, "type_identifier" | "comment") => Use::Name,
        (_, "string_fragment") if whole == name => Use::Name,
        _ if whole.parent().is_some_and(|it| it.kind() == "type_query") => Use::Name,
        _ => return None,
    })
}

/// `f` in `f.bind(it)`, which takes the same arguments.
fn bound<'t>(file: &File, call: Node<'t>) -> Option<Node<'t>> {
    let member = field(call, "function").filter(|_| call.kind() == "call_expression")?;
    let takes_one =
        matches!(children(field(call, "arguments")?)[..], [it] if it.kind() != "spread_element");
    field(member, "object").filter(|_| {
        takes_one && field(member, "property").is_some_and(|it| file.text(it) == "bind")
    })
}

/// `const other = f` and `const other = f.bind(it)` give it a second name. `it.f = it.f.bind(it)` gives none.
fn renamed(file: &File, name: Node) -> Option<Use> {
    let whole = expression(name);
    let value =
        ancestors(whole).nth(1).filter(|it| bound(file, *it) == Some(whole)).unwrap_or(whole);
    if let Some(assignment) = value.parent().filter(|it| it.kind() == "assignment_expression") {
        let (left, right) = (field(assignment, "left")?, bound(file, field(assignment, "right")?)?);
        return (file.text(left) == file.text(right)).then_some(Use::Name);
    }
    let declarator = holder(value, "variable_declarator", "value")?;
    let is_constant = field(declarator.parent()?, "kind").is_some_and(|it| it.kind() == "const");
    let alias = field(declarator, "name").filter(|it| it.kind() == "identifier")?;
    (is_constant && field(declarator, "type").is_none()).then(|| Use::Alias(range(alias)))
}

pub(super) fn of_function(file: &File, name: Node) -> Use {
    if let Some(usage) = only_named(file, name).or_else(|| renamed(file, name)) {
        return usage;
    }
    let whole = expression(name);
    let is_super =
        name.kind() == "super" || field(whole, "object").is_some_and(|it| it.kind() == "super");
    if let Some(call) = holder(whole, "call_expression", "function").or(holder(
        whole,
        "new_expression",
        "constructor",
    )) {
        return read_call(file, call, Receiver::Bound, is_super);
    }
    if let Some(member) = holder(whole, "member_expression", "object") {
        return match (
            field(member, "property").map(|it| file.text(it)),
            holder(member, "call_expression", "function"),
        ) {
            (Some("call"), Some(call)) => read_call(file, call, Receiver::Passed, false),
            (Some("name"), _) => Use::Name,
            _ => {
                Use::Unclear("it is called through a property of its own, or has one that is used")
            }
        };
    }
    let Some(parent) = whole.parent() else { return Use::Name };
    let is_first = |name| field(parent, name) == Some(whole);
    let consumer = holder(parent, "call_expression", "arguments")
        .and_then(|it| field(field(it, "function")?, "property"));
    match parent.kind() {
        // Only whether it is there is asked.
        "if_statement" | "unary_expression" => Use::Name,
        "ternary_expression" if is_first("condition") => Use::Name,
        "binary_expression"
            if is_first("left")
                && field(parent, "operator").is_some_and(|it| it.kind() == "&&") =>
        {
            Use::Name
        }
        kind if kind.starts_with("jsx_") && kind != "jsx_expression" => {
            Use::Unclear("it is used as a component")
        }
        "decorator" => Use::Unclear("it is used as a decorator"),
        _ if is_first("left") || is_first("key") || is_first("name") => {
            Use::Unclear("it is given a function that is declared elsewhere")
        }
        kind => Use::Value(Value {
            range: range(whole),
            receiver: Receiver::Bound,
            is_replaceable: RULES.form(whole) == Form::Path
                && consumer.is_some_and(|it| CONSUMERS.contains(&file.text(it))),
            is_delimited: matches!(
                kind,
                "arguments"
                    | "array"
                    | "pair"
                    | "variable_declarator"
                    | "return_statement"
                    | "jsx_expression"
            ),
        }),
    }
}

pub(super) fn of_class(file: &File, name: Node) -> Use {
    if let Some(usage) = only_named(file, name) {
        return usage;
    }
    let whole = expression(name);
    let Some(parent) = whole.parent() else { return Use::Name };
    let subclass = ancestors(parent).nth(1).and_then(|it| field(it, "name"));
    match (parent.kind(), subclass) {
        ("new_expression", _) => read_call(file, parent, Receiver::Bound, false),
        ("extends_clause", Some(name)) => Use::Base(range(name)),
        ("member_expression", _) => Use::Name,
        ("binary_expression", _)
            if field(parent, "operator").is_some_and(|it| it.kind() == "instanceof") =>
        {
            Use::Name
        }
        _ => Use::Unclear("the class is used as a value, and may be called there"),
    }
}

fn read_call(file: &File, call: Node, receiver: Receiver, is_super: bool) -> Use {
    let read = |list: Node| {
        let entries = children(list);
        let argument = |node: &Node| {
            let given =
                if node.kind() == "spread_element" { Given::Spread } else { Given::Positional };
            Argument { given, value: range(*node), form: RULES.form(*node), is_bare: false }
        };
        let list = file.list(list, &entries.iter().copied().map(range).collect::<Vec<_>>())?;
        let arguments = entries.iter().map(argument).collect();
        Some(Use::Call(Call {
            list,
            arguments,
            leading: 0,
            receiver,
            is_super,
            may_omit: !has_types(file),
        }))
    };
    let list = field(call, "arguments").filter(|it| it.kind() == "arguments");
    list.and_then(read).unwrap_or(Use::Unclear("it is called without a list of arguments"))
}
