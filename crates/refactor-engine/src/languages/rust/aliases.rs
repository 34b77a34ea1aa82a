//! `rename --keep-exports`: a deprecated alias wherever other crates could name the item, or a
//! wrapper for a type's own function.

use refactor_syntax::Kind;
use refactor_syntax::code::{Parsed, field, has};
use refactor_syntax::tree::{self, Node};
use refactor_text::{Edit, indentation, line_ending, size_of};

use super::uses::Uses;
use super::{RustSession, Scopes};
use crate::api::Result;
use crate::semantics::{KeptExports, Occurrence};
use crate::workspace::View;

pub(super) fn keep(
    session: &RustSession,
    view: &View,
    uses: &Uses,
    new: &str,
) -> Result<KeptExports> {
    use Kind::*;
    let anchor = &uses.ledger.occurrences[uses.ledger.anchor];
    let can_be_imported = anchor.declaration.as_ref().is_some_and(|it| {
        matches!(
            it.kind,
            Function | Struct | Enum | Union | Trait | Type | Constant | Static | Module
        ) && it.parent().is_none_or(|it| it.kind == Module)
    });
    if !can_be_imported {
        let declared = uses.ledger.ours().map(|it| it.1).filter(|it| it.declaration.is_some());
        let wrappers = declared.map(|it| Some((it.source.clone(), wrapper(it, new)?)));
        let additions = wrappers.collect::<Option<Vec<_>>>().filter(|it| !it.is_empty());
        let additions = additions.ok_or_else(KeptExports::unsupported)?;
        return Ok(KeptExports { additions, ..KeptExports::default() });
    }
    let aliases = uses.ledger.ours().filter_map(|(_, it)| Some((it, alias(it, new)?)));
    let (declared, mut exported): (Vec<_>, Vec<_>) =
        aliases.partition(|it| it.0.declaration.is_some());
    // An alias that no other crate can reach is an unused import.
    let scopes = Scopes::new(session, view)?;
    let is_reachable = scopes.in_file(&anchor.source.path).into_iter().any(|module| {
        module.items.iter().any(|it| it.name_range == anchor.range)
            && scopes.is_public(&module.path)
    });
    if is_reachable || exported.is_empty() {
        exported.extend(declared);
    }
    let additions = exported.into_iter().map(|(it, edit)| (it.source.clone(), edit)).collect();
    Ok(KeptExports { additions, ..KeptExports::default() })
}

/// The alias to put below a `pub` item or a `pub use` that gives the occurrence's name, under its `cfg`s.
fn alias(occurrence: &Occurrence, new: &str) -> Option<Edit> {
    let (text, range) = (&*occurrence.source.text, occurrence.range);
    let tree = tree::parse(occurrence.source.language?, text).ok()??;
    let name =
        tree.root_node().descendant_for_byte_range(range.start().into(), range.end().into())?;
    let ends_a_path =
        |it: &Node| it.kind() == "scoped_identifier" && it.end_byte() == name.end_byte();
    let holder = tree::ancestors(name).find(|it| !ends_a_path(it))?;
    let item = match holder.kind() {
        _ if occurrence.declaration.is_some() => holder,
        "use_declaration" | "use_list" => std::iter::successors(Some(holder), Node::parent)
            .find(|it| it.kind() == "use_declaration")?,
        _ => return None,
    };
    deprecated(text, item, new, [format!("pub use self::{new} as {};", &text[range])])
}

/// A function with the old name that calls the new one. `None` in a trait or its impls.
fn wrapper(occurrence: &Occurrence, new: &str) -> Option<Edit> {
    let file = Parsed::of(occurrence.source.language?, &occurrence.source.text).ok()??;
    let (text, item) = (&*occurrence.source.text, file.node(occurrence.range).parent()?);
    let function = file.function(item).filter(|_| item.kind() == "function_item")?;
    let is_a_name = |it: Node| it.kind() == "identifier";
    let names =
        function.parameters.iter().map(|it| is_a_name(it.pattern).then(|| file.text(it.pattern)));
    let arguments = names.collect::<Option<Vec<_>>>()?.join(", ");
    let generics = field(item, "type_parameters").map(tree::children).unwrap_or_default();
    let generics = generics.into_iter().filter_map(|it| field(it, "name"));
    let generics: Vec<_> =
        generics.filter(|it| it.kind() != "lifetime").map(|it| file.text(it)).collect();
    let generics =
        if generics.is_empty() { String::new() } else { format!("::<{}>", generics.join(", ")) };
    let base = if function.receiver.is_some() { "self." } else { "Self::" };
    let ending = if function.is_async { ".await" } else { "" };
    let mut call = format!("{base}{new}{generics}({arguments}){ending}");
    if tree::children(item).iter().any(|it| has(*it, "unsafe")) {
        call = format!("unsafe {{ {call} }}");
    }
    // It only hands its parameters on, so a `mut` on one would be a warning.
    let parameters = tree::children(field(item, "parameters")?).into_iter();
    let marks =
        parameters.filter_map(|it| it.child(0)).filter(|it| it.kind() == "mutable_specifier");
    let (mut header, mut done) = (String::new(), item.start_byte());
    for mark in marks {
        header += &text[done..mark.start_byte()];
        done = mark.next_sibling()?.start_byte();
    }
    header += &text[done..function.body.start_byte()];
    let lines = [header + "{", format!("{}{call}", file.indentation_unit()), "}".into()];
    deprecated(text, item, new, lines)
}

/// These lines below `item`, under its `cfg`s, if it is `pub`.
fn deprecated(
    text: &str,
    item: Node,
    new: &str,
    lines: impl IntoIterator<Item = String>,
) -> Option<Edit> {
    item.child(0).filter(|it| &text[it.byte_range()] == "pub")?;
    let above = std::iter::successors(item.prev_named_sibling(), Node::prev_named_sibling);
    let attributes = above.take_while(|it| it.kind() == "attribute_item" || it.is_extra());
    let conditions =
        attributes.map(|it| &text[it.byte_range()]).filter(|it| it.starts_with("#[cfg("));
    let own = [format!("#[deprecated(note = \"use `{new}`\")]")].into_iter().chain(lines);
    let (ending, indent) = (line_ending(text), indentation(text, size_of(item.start_byte())));
    let lines = conditions.map(str::to_owned).chain(own).map(|it| format!("{ending}{indent}{it}"));
    Some(Edit::insert(size_of(item.end_byte()), format!("{ending}{}", lines.collect::<String>())))
}
