//! The function's uses, and the rewriting of those that are calls.

use refactor_syntax::lists::ListEntry;
use refactor_syntax::rust::{Call, Fragment, Function, Operand, Place, Role, Use, spell};
use refactor_text::{Piece, Rewrite, TextRange, whole_words};

use super::change::Change;
use super::closures::doubt;
use super::evaluation::Temporaries;
use super::writer::Writer;
use super::{Job, unsupported};
use crate::api::{Error, ErrorKind, Result};
use crate::languages::rust::uses::{Entry, Uses};
use crate::operations::signature::{by_hand, joined, no_value, parenthesized};
use crate::semantics::Verdict;

/// `None` for an occurrence that the change leaves as it is.
fn usage(entry: &Entry, function: &Function, change: &Change) -> Result<Option<Use>> {
    let only_names = entry.declaration.is_some()
        || matches!(entry.occurrence.role, Role::Import { .. } | Role::Alias)
        || entry.occurrence.place == Place::DocLink;
    let alters_calls = change.alters_calls() || change.alters_results();
    if only_names || !change.alters_parameters() && !alters_calls {
        return Ok(None);
    }
    let fits = |call: &Call| {
        let expected =
            function.parameters.len() + if call.is_method { 0 } else { function.receivers() };
        call.arguments.len() == expected || function.is_variadic && call.arguments.len() > expected
    };
    Ok(match entry.tree()?.use_at(entry.offset_in_tree()) {
        // A call coerces its arguments to their new types; so does the one in a closure.
        Use::Value(value) => Some(Use::Value(value))
            .filter(|_| alters_calls || doubt(entry, &value, function).is_none()),
        _ if !alters_calls => None,
        Use::Call(call) if call.whole.is_none() && change.alters_results() => {
            Some(Use::Unclear("a macro's own syntax hides where the call starts"))
        }
        Use::Call(call) if !fits(&call) => {
            Some(Use::Unclear("its arguments are not one for each parameter"))
        }
        usage => Some(usage),
    })
}

/// Makes each use that cannot be rewritten with certainty unresolved, and returns their ids.
pub(super) fn mark_unclear(
    ledger: &mut Uses,
    function: &Function,
    change: &Change,
) -> Result<Vec<String>> {
    let mut unclear = Vec::new();
    for id in ledger.ours().map(|(id, _)| id).collect::<Vec<_>>() {
        let entry = &ledger.entries[id];
        let reason = match usage(entry, function, change)? {
            Some(Use::Unclear(reason)) => Some(reason),
            Some(Use::Value(value)) => doubt(entry, &value, function),
            Some(Use::Call(_)) | None => None,
        };
        match reason {
            Some(_) if entry.is_optional() => ledger.verdicts[id] = Verdict::Prose,
            Some(reason) => {
                unclear.push(entry.id());
                ledger.verdicts[id] = Verdict::Unresolved(reason.into());
            }
            None => {}
        }
    }
    Ok(unclear)
}

pub(super) fn read(
    ledger: &Uses,
    function: &Function,
    change: &Change,
) -> Result<Vec<(usize, Use)>> {
    let mut found = Vec::new();
    for (id, entry) in ledger.ours() {
        match usage(entry, function, change)? {
            Some(Use::Unclear(reason)) => {
                return Err(unsupported(
                    entry,
                    &format!("cannot be rewritten: {reason}"),
                    by_hand(),
                ));
            }
            usage => found.extend(usage.map(|usage| (id, usage))),
        }
    }
    Ok(found)
}

impl Job<'_> {
    /// Where the argument for the first parameter is: `Type::f(x, ..)` passes `self` before it.
    pub(super) fn first_argument(&self, call: &Call) -> usize {
        if call.is_method { 0 } else { self.named().receivers() }
    }

    pub(super) fn require_values(&self) -> Result<()> {
        for (index, slot) in self.change.added().filter(|it| it.1.is_added()) {
            let lacking = self.uses.iter().filter(|(id, _)| self.value(*id, index).is_none());
            let lacking: Vec<_> = lacking.map(|(id, _)| self.entry(*id).site_with_id()).collect();
            if !lacking.is_empty() {
                return Err(no_value(&slot.name, lacking));
            }
        }
        Ok(())
    }

    pub(super) fn write_uses(&self, writer: &mut Writer, temporaries: &Temporaries) -> Result<()> {
        for (id, usage) in &self.uses {
            let rewrite = match usage {
                Use::Call(call) => {
                    self.call(writer, *id, call, temporaries.get(id).map_or(&[], Vec::as_slice))?
                }
                Use::Value(value) => self.closure(writer, *id, value)?,
                Use::Unclear(_) => continue,
            };
            writer.add(*id, rewrite)?;
        }
        Ok(())
    }

    fn call(
        &self,
        writer: &mut Writer,
        id: usize,
        call: &Call,
        hoisted: &[usize],
    ) -> Result<Rewrite> {
        let first = self.first_argument(call);
        let whole = call.whole.filter(|_| !hoisted.is_empty());
        let names =
            whole.map_or(Ok(Vec::new()), |whole| self.fresh_names(id, whole.range, first))?;
        let temporary = |at: usize| {
            names.get(at).filter(|_| hoisted.contains(&at)).map(|it| vec![Piece::from(it.as_str())])
        };
        let passed =
            |at: usize| temporary(at).map_or(ListEntry::Kept(at), |it| ListEntry::Replaced(at, it));
        let mut entries: Vec<_> = (0..first).map(passed).collect();
        for (index, slot) in self.change.slots.iter().enumerate() {
            entries.extend(match (slot.origin.map(|it| first + it), self.value(id, index)) {
                (Some(at), None) => Some(passed(at)),
                (Some(at), Some(value)) => {
                    self.require_uncaptured(id, call.list.entry(at), value)?;
                    let old = |hole| {
                        let is_torn = || value.needs_parentheses(hole, &call.arguments[at]);
                        temporary(at).unwrap_or_else(|| {
                            parenthesized(vec![Piece::Source(call.list.entry(at))], is_torn())
                        })
                    };
                    Some(ListEntry::Replaced(at, writer.value(id, value, old)))
                }
                (None, _) if !slot.is_added() => {
                    let text = self.entry(id).tree()?.text().clone();
                    let argument = |index: usize| {
                        let range = call.list.entry(first + index);
                        let old = (vec![Piece::Source(range)], text[range].to_owned());
                        temporary(first + index)
                            .map_or(old, |it| (it, names[first + index].clone()))
                    };
                    Some(ListEntry::New(self.bundled(writer, id, slot, argument)))
                }
                (None, value) => {
                    value.map(|it| ListEntry::New(writer.value(id, it, |_| Vec::new())))
                }
            });
        }
        entries.extend((first + self.named().parameters.len()..call.arguments.len()).map(passed));
        let list = call.list.rewrite(entries);
        let Some(place) = call.whole.filter(|_| whole.is_some() || self.change.alters_results())
        else {
            return Ok(list);
        };
        let callee = Piece::Source(TextRange::new(place.range.start(), list.range.start()));
        let arguments =
            if self.change.alters_calls() { list.pieces } else { vec![Piece::Source(list.range)] };
        let pieces = self.unwrapped(writer, id, [vec![callee], arguments].concat(), Some(place))?;
        Ok(match whole {
            Some(whole) => after_temporaries(call, whole, pieces, hoisted, &names),
            None => Rewrite { range: place.range, pieces },
        })
    }

    /// An old argument must not come to mean a variable that the value declares around `$`.
    fn require_uncaptured(&self, id: usize, argument: TextRange, value: &Fragment) -> Result<()> {
        let (entry, file) = (self.entry(id), self.entry(id).tree()?);
        let mut declared = value.holes().filter_map(|hole| value.deferral(hole)).flatten();
        let Some(name) =
            declared.find(|it| whole_words(&file.text()[argument], it).next().is_some())
        else {
            return Ok(());
        };
        let place = entry.source.place(entry.range.start());
        let message = format!(
            "the `{name}` in `{}` would capture the `{name}` in the argument of `{}` at {place}",
            value.text, entry.name
        );
        Err(Error::new(ErrorKind::Conflict, message, "use another name in the value")
            .at([entry.site()]))
    }

    /// A variable for `self`, if `first` is 1, and for each old parameter. None is in use in `range` or in a value.
    pub(super) fn fresh_names(
        &self,
        id: usize,
        range: TextRange,
        first: usize,
    ) -> Result<Vec<String>> {
        let file = self.entry(id).tree()?;
        let values = (0..self.change.slots.len()).filter_map(|slot| self.value(id, slot));
        let mut taken: Vec<_> = values.map(|it| it.text.clone()).collect();
        taken.push(file.text()[range].to_owned());
        let renamed =
            self.change.slots.iter().filter(|it| it.former_name.is_some() && self.is_recursive(id));
        taken.extend(renamed.map(|it| it.name.clone()));
        let parameters =
            self.named().parameters.iter().map(|it| it.name.as_deref().unwrap_or("arg"));
        let wishes = ["this"][..first].iter().copied().chain(parameters);
        let fresh = wishes.map(|wish| {
            let plain = Some(wish.trim_start_matches(['_', '$']))
                .filter(|it| spell(it, file.edition()).is_ok_and(|spelled| spelled == *it));
            let mut name = plain.unwrap_or("arg").to_owned();
            while taken.iter().any(|text| whole_words(text, &name).next().is_some()) {
                name += if name.ends_with("_arg") { "_" } else { "_arg" };
            }
            taken.push(name.clone());
            name
        });
        Ok(fresh.collect())
    }
}

/// The `new` call, inside a `match` that evaluates the `hoisted` arguments first.
/// Unlike `let`, that keeps their own temporaries alive through the call.
fn after_temporaries(
    call: &Call,
    whole: Operand,
    new: Vec<Piece>,
    hoisted: &[usize],
    names: &[String],
) -> Rewrite {
    let is_tuple = hoisted.len() > 1;
    let values = hoisted.iter().map(|at| vec![Piece::Source(call.list.entry(*at))]);
    let has_struct = hoisted.iter().any(|at| call.arguments[*at].has_bare_struct);
    let patterns = hoisted.iter().map(|at| vec![names[*at].as_str().into()]);
    let pieces = [
        vec!["match ".into()],
        parenthesized(joined(values), is_tuple || has_struct),
        vec![" { ".into()],
        parenthesized(joined(patterns), is_tuple),
        vec![" => ".into()],
        new,
        vec![" }".into()],
    ];
    Rewrite { range: whole.range, pieces: parenthesized(pieces.concat(), !whole.is_delimited) }
}
