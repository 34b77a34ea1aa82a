//! `rename --keep-exports`: a deprecated alias wherever other crates could name the item.

use refactor_syntax::Kind;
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
        return Err(KeptExports::unsupported());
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
    item.child(0).filter(|it| &text[it.byte_range()] == "pub")?;
    let above = std::iter::successors(item.prev_named_sibling(), Node::prev_named_sibling);
    let attributes = above.take_while(|it| it.kind() == "attribute_item" || it.is_extra());
    let conditions =
        attributes.map(|it| &text[it.byte_range()]).filter(|it| it.starts_with("#[cfg("));
    let own = [
        format!("#[deprecated(note = \"use `{new}`\")]"),
        format!("pub use self::{new} as {};", &text[range]),
    ];
    let (ending, indent) = (line_ending(text), indentation(text, size_of(item.start_byte())));
    let lines = conditions.map(str::to_owned).chain(own).map(|it| format!("{ending}{indent}{it}"));
    Some(Edit::insert(size_of(item.end_byte()), format!("{ending}{}", lines.collect::<String>())))
}
