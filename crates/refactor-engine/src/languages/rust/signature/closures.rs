//! Where the function is a value, a closure of its old shape takes its place.

use refactor_syntax::rust::{Function, Operand, Passing, Role};
use refactor_text::{Piece, Rewrite};

use super::Job;
use super::writer::Writer;
use crate::api::Result;
use crate::languages::rust::uses::Entry;
use crate::operations::signature::{joined, parenthesized};

/// Why a closure might not mean what the value did.
pub(super) fn doubt(entry: &Entry, value: &Operand, function: &Function) -> Option<&'static str> {
    let borrows = function.parameters.iter().any(|it| it.elides_its_lifetime)
        || function.receiver.and_then(reference).is_some();
    if value.is_macro_argument && !entry.has_plain_role() {
        Some("a macro is given its name, and may not take a closure instead")
    } else if value.is_address {
        Some("its address is taken, so its callers are unknown")
    } else if function.has_abi {
        Some("it is a value with a foreign ABI, which a closure does not have")
    } else if function.is_unsafe {
        Some(
            "it is an unsafe function used as a value, and a closure around it would be safe to call",
        )
    } else if function.is_async && borrows {
        Some(
            "its future borrows an argument, which the future of a closure cannot do for every lifetime",
        )
    } else {
        None
    }
}

impl Job<'_> {
    pub(super) fn closure(
        &self,
        writer: &mut Writer,
        id: usize,
        value: &Operand,
    ) -> Result<Rewrite> {
        let (entry, function) = (self.entry(id), self.named());
        let names = self.fresh_names(id, value.range, function.receivers())?;
        let (receiver, names) = names.split_at(function.receivers());
        let mut arguments: Vec<_> = receiver.iter().map(|it| vec![it.as_str().into()]).collect();
        for (index, slot) in self.change.slots.iter().enumerate() {
            let old = || Vec::from_iter(slot.origin.map(|at| Piece::from(names[at].as_str())));
            if !slot.fields.is_empty() {
                let argument = |at: usize| (vec![names[at].as_str().into()], names[at].clone());
                arguments.push(self.bundled(writer, id, slot, argument));
                continue;
            }
            let given = self.value(id, index);
            arguments.push(given.map_or_else(old, |it| writer.value(id, it, |_| old())));
        }
        // With no expected type, a bare parameter would get one lifetime for all of its calls.
        let says_reference =
            !value.is_argument && !function.may_return_a_borrow && !function.is_async;
        let receiver = receiver.iter().zip(function.receiver).map(|(name, passing)| {
            format!("{name}{}", reference(passing).filter(|_| says_reference).unwrap_or_default())
        });
        let others = names
            .iter()
            .enumerate()
            .map(|(at, name)| self.closure_parameter(id, at, name, says_reference));
        let parameters = receiver.chain(others).collect::<Vec<_>>().join(", ");
        let mut body =
            [vec![Piece::Source(value.range)], parenthesized(joined(arguments), true)].concat();
        body = self.unwrapped(writer, id, body, None)?;
        if function.is_unsafe {
            body = [vec!["unsafe { ".into()], body, vec![" }".into()]].concat();
        }
        let closure = [vec![Piece::Text(format!("|{parameters}| "))], body].concat();
        let mut pieces = parenthesized(closure, !value.is_delimited);
        if matches!(entry.occurrence.role, Role::Shorthand { .. }) {
            pieces.insert(0, Piece::Text(format!("{}: ", &entry.source.text[entry.range])));
        }
        Ok(Rewrite { range: value.range, pieces })
    }

    /// One old parameter, with as much of its type as the call inside no longer implies.
    fn closure_parameter(&self, id: usize, at: usize, name: &str, says_reference: bool) -> String {
        let parameter = &self.named().parameters[at];
        let slot = self.change.slots.iter().position(|it| it.origin == Some(at));
        let value = slot.and_then(|slot| self.value(id, slot));
        let is_used = slot.is_some() && value.is_none_or(|it| it.holes().next().is_some())
            || self.change.is_bundled(at);
        let name = if is_used { name } else { "_" };
        let is_passed_on = slot.is_some() && value.is_none() || self.change.is_bundled(at);
        match reference(parameter.passing) {
            Some(reference) if says_reference && parameter.elides_its_lifetime => {
                format!("{name}{reference}")
            }
            None if !is_passed_on && let Some(old) = self.primitive_type(at) => {
                format!("{name}: {old}")
            }
            _ => name.to_owned(),
        }
    }

    /// A parameter's old type, if it is one word that means the same everywhere.
    fn primitive_type(&self, index: usize) -> Option<String> {
        let (id, function) = &self.declarations[0];
        let parameter =
            Some(&function.parameters[index]).filter(|it| it.passing == Passing::Copied)?;
        let text = self.entry(*id).tree().ok()?.text()[parameter.type_range].to_owned();
        text.chars().all(char::is_alphanumeric).then_some(text)
    }
}

fn reference(passing: Passing) -> Option<&'static str> {
    match passing {
        Passing::Shared => Some(": &_"),
        Passing::Mutable => Some(": &mut _"),
        Passing::Copied | Passing::Owned => None,
    }
}
