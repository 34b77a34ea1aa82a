//! An inlined value loses the type that was written beside it. Where that type was all that settled
//! its own, the value states it: `3_u8`, `collect::<Vec<_>>()`.

use refactor_syntax::code::{
    descendants, field, is_constant, is_field, is_number, member, projection, without_brackets,
};
use refactor_syntax::tree::{Node, ancestors, children, range};
use refactor_text::TextRange;

use crate::api::Result;
use crate::operations::code::{Context, File, Rewriting, Snippet, Value};
use crate::workspace::{Origin, Plan};

pub(super) fn is_numeric(written: &str) -> bool {
    let size = written.strip_prefix(['u', 'i', 'f']);
    size.is_some_and(|it| matches!(it, "8" | "16" | "32" | "64" | "128" | "size"))
}

pub(super) fn typed(
    value: Value,
    (file, node): (&File, Node),
    (home, written): (&File, Node),
) -> Value {
    let (node, name) = (without_brackets(node), home.text(written));
    let has_suffix = |it: Node| {
        file.text(it).contains(['u', 'i'])
            || file.text(it).ends_with("f32")
            || file.text(it).ends_with("f64")
    };
    let number = descendants(node).find(|it| is_number(*it)).filter(|it| !has_suffix(*it));
    if let Some(number) = number.filter(|_| is_numeric(name) && is_constant(node)) {
        let gap = if file.text(number).ends_with('.') { "0_" } else { "_" };
        let suffix = (TextRange::empty(range(number).end()), format!("{gap}{name}").into());
        return Value::new(file.copy(range(node), &[suffix]), value.shape);
    }
    let method = field(node, "function").and_then(member).map(|it| file.text(it.1));
    let is_open = matches!(method, Some("collect" | "sum" | "product")) && !name.contains("impl ");
    match value.text.clone().without_suffix("()").filter(|_| is_open) {
        Some(head) => Value::name(head + "::<" + home.copy(range(written), &[]) + ">()"),
        None => value,
    }
}

/// The suffixes that the plan has written, and without which the numbers have the same types.
pub(super) fn needless_suffixes(context: &Context, plan: &Plan) -> Result<Rewriting> {
    let mut needless = Rewriting::default();
    for (change, source) in plan.changes.iter().filter_map(|it| Some((it, it.after.as_ref()?))) {
        let file = File::of(source)?;
        let suffix = |number: Node| {
            let last = change.origins.within(range(number)).last()?;
            let is_ours = last.origin == Origin::Written && last.range != range(number);
            Some(last.range).filter(|it| is_ours && source.text[*it].starts_with('_'))
        };
        let numbers = descendants(file.root()).filter(|it| is_number(*it));
        // A method needs the type of its receiver to be known at once.
        let is_a_receiver = |it: Node| operations(it).any(|it| projection(it).is_some());
        let numbers: Vec<_> = numbers
            .filter_map(|it| Some((it, suffix(it)?)))
            .filter(|it| !is_a_receiver(it.0))
            .collect();
        if numbers.is_empty() {
            continue;
        }
        let bare =
            Rewriting::of(&file, numbers.iter().map(|it| (it.1, Snippet::default())).collect())
                .finish(context)?;
        let places: Vec<_> = numbers
            .iter()
            .filter_map(|it| bare.map(&source.location(range(it.0).start())))
            .collect();
        let types =
            context.language.types(context.session, &bare.applied_to(context.view), &places)?;
        for ((number, suffix), found) in numbers.into_iter().zip(types) {
            let wanted = &source.text[suffix][1..];
            let is_same = found.filter(|it| is_numeric(it)).map_or_else(
                || matches!(wanted, "i32" | "f64") || has_a_typed_partner(number),
                |it| it == wanted,
            );
            needless.add(&file, is_same.then(|| (suffix, Snippet::default())));
        }
    }
    Ok(needless)
}

/// The number, and the operations that it is an operand of.
fn operations(number: Node<'_>) -> impl Iterator<Item = Node<'_>> {
    let is_one = |it: &Node| {
        matches!(it.kind(), "binary_expression" | "unary_expression" | "parenthesized_expression")
    };
    [number].into_iter().chain(ancestors(number).take_while(is_one))
}

/// For a macro's arguments, where the server gives no number's type.
fn has_a_typed_partner(number: Node) -> bool {
    operations(number).take_while(|it| is_constant(*it)).any(|own| {
        let Some(parent) = own.parent().filter(|it| it.kind() == "binary_expression") else {
            return false;
        };
        let is_shift = field(parent, "operator").is_some_and(|it| matches!(it.kind(), "<<" | ">>"));
        if is_shift {
            is_field(own, &["right"])
        } else {
            children(parent).into_iter().any(|it| !is_constant(it))
        }
    })
}
