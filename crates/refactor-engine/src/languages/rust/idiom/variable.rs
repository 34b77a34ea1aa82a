//! Whether a new variable holds its expression's value, or borrows it.

use refactor_syntax::code::{
    Access, field, has, is_constant, is_field, member, prefixed, projection, without_brackets,
};
use refactor_syntax::tree::{Node, range};

use super::{RustIdiom, numbers, type_of};
use crate::api::Result;
use crate::operations::code::{Context, Extracted, File, Snippet, Value};

pub(super) fn extracted<'t>(
    context: &Context,
    file: &'t File,
    node: Node<'t>,
    name: &str,
) -> Result<Extracted<'t>> {
    let plain = |node| file.plain_variable(&RustIdiom, node, name);
    let with = |head: String, value: Snippet| Extracted {
        node,
        declaration: Snippet::from(head) + value,
        usage: Value::name(name),
    };
    let (value, bare) = (file.value(node, &[]), without_brackets(node));
    if !name.contains(char::is_lowercase)
        && name.len() > 1
        && let Some(written) = type_of(context, file, node)?
    {
        return Ok(with(format!("const {name}: {written} = "), value.text));
    }
    let is_a_place = bare.named_child(0).and_then(projection) == Some(bare)
        || prefixed(bare).is_some_and(|it| it.0 == "*")
        || matches!(bare.kind(), "identifier" | "self");
    let borrow = node.parent().filter(|it| it.kind() == "reference_expression");
    if let Some(borrow) = borrow.filter(|_| is_a_place) {
        return Ok(plain(borrow));
    }
    let is_changed = is_changed(context, file, node)?;
    if is_constant(bare) || !is_a_place && !is_changed {
        return Ok(plain(node));
    }
    let written = type_of(context, file, node)?.unwrap_or_default();
    if !is_a_place {
        return Ok(if written.starts_with('&') {
            plain(node)
        } else {
            with(format!("let mut {name} = "), value.text)
        });
    }
    let is_copied = numbers::is_numeric(&written)
        || matches!(&*written, "bool" | "char")
        || written.starts_with('&') && !written.starts_with("&mut");
    let compares = node
        .parent()
        .and_then(|it| field(it, "operator"))
        .is_some_and(|it| ["==", "!=", "<", ">", "<=", ">="].contains(&it.kind()));
    let is_lent = projection(node).is_some() && !is_consumed(context, file, node)?
        || file.macro_around(node).and_then(|it| file.format_string(it)).is_some();
    Ok(match () {
        () if is_changed => with(format!("let {name} = &mut "), value.tight()),
        () if is_copied => plain(node),
        () if is_lent => with(format!("let {name} = &"), value.tight()),
        () if compares
            || is_field(node, &["value"])
                && node.parent().is_some_and(|it| {
                    matches!(it.kind(), "match_expression" | "let_condition")
                }) =>
        {
            Extracted {
                usage: Value::name(name).behind("*"),
                ..with(format!("let {name} = &"), value.tight())
            }
        }
        () => plain(node),
    })
}

/// What the server shows of the method that is called on `node`, or on a part of it.
fn method(context: &Context, file: &File, node: Node) -> Result<String> {
    let whole = std::iter::successors(Some(node), |it| projection(*it)).last().unwrap_or(node);
    let is_called = is_field(whole, &["function"]);
    member(whole)
        .filter(|_| is_called)
        .map_or(Ok(String::new()), |it| context.hover(file, range(it.1).start()))
}

fn is_changed(context: &Context, file: &File, node: Node) -> Result<bool> {
    let whole = std::iter::successors(Some(node), |it| projection(*it)).last().unwrap_or(node);
    let is_lent = whole
        .parent()
        .is_some_and(|it| it.kind() == "reference_expression" && has(it, "mutable_specifier"));
    Ok(is_lent
        || file.access(whole) != Access::Read
        || receiver(&method(context, file, node)?).contains("mut self")
            && receiver(&method(context, file, node)?).starts_with('&'))
}

fn is_consumed(context: &Context, file: &File, node: Node) -> Result<bool> {
    Ok(matches!(receiver(&method(context, file, node)?), "self" | "mut self"))
}

/// The first parameter in a method's hover.
fn receiver(hover: &str) -> &str {
    let signature =
        hover.split_once("fn ").and_then(|it| it.1.split_once('(')).map_or("", |it| it.1);
    signature.split([',', ')']).next().unwrap_or_default().trim()
}
