//! What becomes of each use: a call gets new arguments, and a value a wrapper.
//!
//! ```text
//! sub(9, 2)           ->   sub(2, 9)
//! map(sub, xs, ys)    ->   map(lambda a, b: sub(b, a), xs, ys)
//! ```

use refactor_syntax::lists::ListEntry;
use refactor_text::{Piece, Rewrite, TextRange, whole_words};

use super::arguments::{Arrangement, Binding, Content, Passed, bind};
use super::grammar::Fragment;
use super::job::{Declared, Job};
use super::places::Place;
use super::rewrites::{joined, parenthesized};
use super::syntax::{Call, Form, Given, Receiver, Use, Value};
use super::writer::Writer;
use crate::api::Result;

/// A call, matched to the declaration that it fits.
pub(super) struct Matched<'a> {
    pub call: Call,
    pub declared: &'a Declared,
    pub binding: Binding,
    skipped: usize,
    passed: Vec<Passed>,
    is_unchanged: bool,
}

pub(super) enum Treatment<'a> {
    Leave,
    Rewrite(Box<Matched<'a>>),
    Wrap(Value),
    Unclear(&'static str),
}

/// What the planner writes for a place.
enum Supply<'a> {
    Value(&'a Fragment),
    /// An override, or a function on a call path, hands its own new parameter on.
    Forwarded(&'a str),
    /// The default that the call relied on, which is being changed.
    OldDefault(TextRange),
    Bundle,
}

impl Job<'_> {
    pub fn treatment(&self, id: usize) -> Result<Treatment<'_>> {
        let rules = self.reader.grammar.rules();
        let breaks = self.breaks_calls();
        let adds = self.change.added().next().is_some();
        if let Some(reason) = self.hides_its_calls(id)? {
            return Ok(Treatment::Unclear(reason));
        }
        Ok(match self.reader.usage(&self.uses, id)? {
            Use::Call(call) if breaks || adds => self.matched(id, call).map_or_else(
                |reason| {
                    if breaks || reason != UNFIT {
                        Treatment::Unclear(reason)
                    } else {
                        Treatment::Leave
                    }
                },
                |it| Treatment::Rewrite(Box::new(it)),
            ),
            // Where a call may pass more than is declared, a new parameter would start to take that.
            Use::Value(value) if breaks || adds && rules.omitted.is_some() => {
                self.wrapped(id, value)
            }
            Use::Unclear(reason) if breaks => Treatment::Unclear(reason),
            Use::Alias(_) | Use::Exported | Use::Base(_)
                if breaks && self.occurrence(id).is_decided =>
            {
                Treatment::Unclear(
                    "it gives the function another name, whose uses were not looked for",
                )
            }
            _ => Treatment::Leave,
        })
    }

    fn passes_receiver(&self, id: usize, receiver: Receiver, declared: &Declared) -> bool {
        let is_type = |name: TextRange| {
            self.types.contains(&self.occurrence(id).source.location(name.start()))
        };
        match receiver {
            Receiver::Bound => false,
            Receiver::Passed => true,
            Receiver::IfType(name) => declared.function.has_receiver && is_type(name),
            Receiver::IfAny => declared.function.has_receiver,
        }
    }

    /// Whether a token that may be the function is right as it stands, whatever it is.
    pub fn is_indifferent(&self, id: usize) -> Result<bool> {
        let token = self.occurrence(id);
        let file = self.reader.file(&token.source)?;
        if file.is_some_and(|it| self.reader.grammar.is_data(&it, it.node(token.range))) {
            return Ok(true);
        }
        let is_unchanged = match self.treatment(id)? {
            Treatment::Leave => !self.breaks_calls(),
            Treatment::Rewrite(matched) => matched.is_unchanged,
            Treatment::Wrap(_) | Treatment::Unclear(_) => false,
        };
        let Use::Call(call) = self.reader.usage(&self.uses, id)? else { return Ok(is_unchanged) };
        let is_strict = self.reader.grammar.rules().rejects_unfit_calls;
        let is_unchanged =
            (is_unchanged || is_strict && !self.breaks_calls()) && !self.change.is_async;
        // A call that would fail if it reached the function is another one's.
        let may_fit = |it: &Declared| {
            let fits =
                |skipped| bind(&it.function.parameters, &call.arguments, skipped, false).is_some();
            !it.function.decorators.is_empty() || fits(call.leading) || fits(call.leading + 1)
        };
        let is_plain = call
            .arguments
            .iter()
            .all(|it| matches!(it.given, Given::Positional | Given::Keyword(_)));
        Ok(is_unchanged || is_strict && is_plain && !self.declarations.iter().any(may_fit))
    }

    fn matched(&self, id: usize, call: Call) -> Result<Matched<'_>, &'static str> {
        // Its spread holds what its own callers pass, and so the new arguments too.
        let lacks = |it: &Declared| self.change.added().any(|(slot, _)| !it.has_slot(slot));
        let spreads =
            call.arguments.iter().any(|it| matches!(it.given, Given::Spread | Given::Keywords));
        if spreads && self.breaks_calls() && self.around(id).is_some_and(lacks) {
            return Err("it hands on whatever an override is given");
        }
        let fit = |may_omit| {
            self.declarations.iter().find_map(|declared| {
                let skipped =
                    call.leading + usize::from(self.passes_receiver(id, call.receiver, declared));
                Some((
                    declared,
                    skipped,
                    bind(&declared.function.parameters, &call.arguments, skipped, may_omit)?,
                ))
            })
        };
        let (declared, skipped, binding) =
            fit(false).or_else(|| fit(call.may_omit)).ok_or(UNFIT)?;
        let (parameters, places) = (&declared.function.parameters[..], &declared.places[..]);
        let mut has_value = Vec::new();
        for place in places {
            let is_given = place.old.is_some_and(|it| !binding.of[it].is_empty());
            has_value.push(match self.supply(id, call.is_super, declared, place, is_given) {
                Some(Supply::OldDefault(it))
                    if self.reader.grammar.rules().form(declared.file.node(it))
                        != Form::Literal =>
                {
                    return Err("it relies on the old default, which is no literal");
                }
                // One that has no value is refused later, with all its calls.
                supply => supply.is_some() || place.old.is_none() && !place.is_optional,
            });
        }
        let can_omit = self.reader.grammar.rules().omitted.is_some();
        let (arguments, has_any_value) = (&call.arguments[..], has_value.contains(&true));
        let passed =
            Arrangement { parameters, places, arguments, binding: &binding, has_value, can_omit }
                .arguments()?;
        // The text would not show such a swap, so no check would see it.
        let olds = passed
            .iter()
            .filter_map(|it| if let Content::Old(at) = it.content { Some(at) } else { None });
        let olds: Vec<_> = olds.filter(|at| arguments[*at].form == Form::Calls).collect();
        let text = |at: usize| &self.occurrence(id).source.text[arguments[at].value];
        if !olds.is_sorted() && olds.iter().all(|at| text(*at) == text(olds[0])) {
            return Err("two of its arguments are the same call, and would swap their results");
        }
        let stays = |(it, at): (&Passed, usize)| {
            it.content == Content::Old(at)
                && it.is_keyword
                    == matches!(arguments[at].given, Given::Keyword(_) | Given::Keywords)
        };
        let is_unchanged = !has_any_value
            && skipped + passed.len() == arguments.len()
            && passed.iter().zip(skipped..).all(stays);
        Ok(Matched { call, declared, binding, skipped, passed, is_unchanged })
    }

    fn wrapped(&self, id: usize, value: Value) -> Treatment<'_> {
        let parameters = &self.named().function.parameters;
        match () {
            () if parameters.iter().any(|it| !it.passing.has_position() || it.is_optional) => {
                Treatment::Unclear(
                    "it is used as a value, and not every call passes the same arguments",
                )
            }
            () if self.passes_receiver(id, value.receiver, self.named()) => {
                Treatment::Unclear("it is used as a value that takes its receiver as an argument")
            }
            () if value.is_replaceable
                && (!self.named().function.has_receiver
                    || self.reader.grammar.rules().has_keywords)
                || self.occurrence(id).is_decided =>
            {
                Treatment::Wrap(value)
            }
            () => {
                Treatment::Unclear("it is used as a value, and a wrapper may not do in its place")
            }
        }
    }

    pub fn own_value(&self, id: usize, slot: usize) -> Option<&Fragment> {
        self.change.own_value(|| self.occurrence(id).site_with_id().id.unwrap_or_default(), slot)
    }

    /// `is_given` tells whether the call had an argument for the place.
    fn supply<'s>(
        &'s self,
        id: usize,
        is_super: bool,
        declared: &Declared,
        place: &'s Place,
        is_given: bool,
    ) -> Option<Supply<'s>> {
        let (index, slot) = (place.slot?, self.slot(place)?);
        let (own, keeps_default) =
            (self.own_value(id, index), slot.default.is_some() && self.keeps_default(id));
        let has_it = |it: &Declared| it.has_slot(index);
        match (slot.origin, place.old) {
            (Some(_), None) => None,
            (_, Some(_)) if is_given => own.or(slot.value.as_ref()).map(Supply::Value),
            (_, Some(old)) => {
                let default = declared.function.parameters[old].default;
                let is_other = |it: &TextRange| {
                    slot.default.as_ref().is_some_and(|new| new.text != declared.text(*it))
                };
                default.filter(|it| is_other(it) && !keeps_default).map(Supply::OldDefault)
            }
            _ if !slot.fields.is_empty() => Some(Supply::Bundle),
            _ if own.is_some() => own.map(Supply::Value),
            _ if self.paths.inner.contains(&self.occurrence(id).location()) => {
                Some(Supply::Forwarded(&slot.name))
            }
            _ if is_super && self.around(id).is_some_and(has_it) => {
                Some(Supply::Forwarded(&slot.name))
            }
            _ => slot.value.as_ref().filter(|_| !keeps_default).map(Supply::Value),
        }
    }

    /// Whether the use gets the value for all calls in `slot`, another one, or none.
    pub fn gets_common_value(&self, id: usize, treatment: &Treatment, slot: usize) -> Option<bool> {
        let (declared, is_super) = match treatment {
            Treatment::Rewrite(it) => (it.declared, it.call.is_super),
            _ => (self.named(), false),
        };
        let Some(place) = declared.places.iter().find(|it| it.slot == Some(slot)) else {
            return Some(false);
        };
        let supply = self.supply(id, is_super, declared, place, false)?;
        Some(matches!(supply, Supply::Value(_)) && self.own_value(id, slot).is_none())
    }

    pub fn write_call(&self, writer: &mut Writer, id: usize, matched: &Matched) -> Result<()> {
        let Matched { call, declared, binding, skipped, passed, .. } = matched;
        let source = &self.occurrence(id).source;
        let value = |at: usize| {
            parenthesized(vec![Piece::Source(call.arguments[at].value)], call.arguments[at].is_bare)
        };
        let old = |at: usize| Old {
            pieces: value(at),
            text: source.text[call.arguments[at].value].to_owned(),
            is_operand: matches!(call.arguments[at].form, Form::Path) || call.arguments[at].is_bare,
            order: at,
        };
        let of_parameter = |index: usize| binding.of[index].first().map(|at| old(*at));
        let mut entries: Vec<_> = (0..*skipped).map(ListEntry::Kept).collect();
        for Passed { content, place, is_keyword } in passed {
            let place = place.map(|it| &declared.places[it]);
            let given = if let Content::Old(at) = content { Some(*at) } else { None };
            let supply = place.and_then(|it| {
                Some((it, self.supply(id, call.is_super, declared, it, given.is_some())?))
            });
            let new = supply
                .map(|it| self.supplied(writer, id, declared, it, given.map(old), &of_parameter))
                .transpose()?;
            let keyword =
                place.filter(|_| *is_keyword).map(|it| Piece::Text(format!("{}=", it.name)));
            let Some(at) = given else {
                let omitted =
                    || vec![self.reader.grammar.rules().omitted.unwrap_or_default().into()];
                entries.push(ListEntry::New(
                    keyword.into_iter().chain(new.unwrap_or_else(omitted)).collect(),
                ));
                continue;
            };
            let argument = &call.arguments[at];
            let was_keyword = matches!(argument.given, Given::Keyword(_) | Given::Keywords);
            let keyword = match was_keyword && *is_keyword {
                true => Some(Piece::Source(TextRange::new(
                    call.list.entry(at).start(),
                    argument.value.start(),
                ))),
                false => keyword,
            };
            entries.push(match new {
                None if was_keyword == *is_keyword && (!argument.is_bare || passed.len() == 1) => {
                    ListEntry::Kept(at)
                }
                new => ListEntry::Replaced(
                    at,
                    keyword.into_iter().chain(new.unwrap_or_else(|| value(at))).collect(),
                ),
            });
        }
        writer.list(source, &call.list, entries);
        Ok(())
    }

    pub fn write_wrapper(&self, writer: &mut Writer, id: usize, value: &Value) -> Result<()> {
        let (declared, source) = (self.named(), &self.occurrence(id).source);
        let supplies: Vec<_> = declared
            .places
            .iter()
            .map(|it| (it, self.supply(id, false, declared, it, it.old.is_some())))
            .collect();
        let values = supplies.iter().filter_map(|it| {
            if let Some(Supply::Value(it)) = it.1 { Some(it.text.clone()) } else { None }
        });
        let mut taken: Vec<_> = values.chain([source.text[value.range].to_owned()]).collect();
        let mut fields = Vec::new();
        for (index, parameter) in declared.function.parameters.iter().enumerate() {
            let renamed =
                declared.places.iter().find(|it| it.old == Some(index) && parameter.name.is_some());
            let name =
                renamed.map(|it| &it.name).or(parameter.name.as_ref()).filter(|it| *it != "_");
            let mut name = name.cloned().unwrap_or_else(|| "value".into());
            while taken.iter().any(|it| whole_words(it, &name).next().is_some()) {
                name.push('_');
            }
            taken.push(name.clone());
            fields.push(self.field(declared, parameter, name));
        }
        let old = |order: usize| {
            let text = fields[order].name.clone();
            Some(Old { pieces: vec![text.as_str().into()], text, is_operand: true, order })
        };
        let (mut arguments, mut is_keyword) = (Vec::new(), false);
        for (place, supply) in supplies {
            let given = place.old.and_then(old);
            let pieces = match supply {
                Some(supply) => {
                    Some(self.supplied(writer, id, declared, (place, supply), given, &old)?)
                }
                None => given.map(|it| it.pieces),
            };
            is_keyword |= place.passing.has_keyword() && place.old.is_none() && place.is_optional
                || place.passing == super::syntax::Passing::Keyword;
            let keyword = is_keyword.then(|| Piece::Text(format!("{}=", place.name)));
            arguments.push(pieces.map(|it| keyword.into_iter().chain(it).collect::<Vec<_>>()));
        }
        let omitted = self.reader.grammar.rules().omitted.map(|it| vec![Piece::from(it)]);
        let count = arguments.iter().rposition(Option::is_some).map_or(0, |it| it + 1);
        let arguments = arguments.into_iter().take(count).filter_map(|it| it.or(omitted.clone()));
        let returns = self.change.returns.as_ref().map(|it| it.text.as_str());
        let returns = returns.or(declared.function.returns.map(|it| declared.text(it)));
        let [before, after] =
            self.reader.grammar.wrapper(&fields, returns.filter(|it| !it.is_empty()));
        let call = [
            vec![Piece::Text(before), Piece::Source(value.range)],
            parenthesized(joined(arguments), true),
            vec![Piece::Text(after)],
        ];
        writer.add(
            source,
            Rewrite {
                range: value.range,
                pieces: parenthesized(call.concat(), !value.is_delimited),
            },
        );
        Ok(())
    }

    /// `given` is the place's old argument, and `of_parameter` gives that of any parameter.
    fn supplied(
        &self,
        writer: &mut Writer,
        id: usize,
        declared: &Declared,
        (place, supply): (&Place, Supply),
        given: Option<Old>,
        of_parameter: &dyn Fn(usize) -> Option<Old>,
    ) -> Result<Vec<Piece>> {
        let source = &self.occurrence(id).source;
        match (supply, self.slot(place)) {
            (Supply::Value(value), _) => writer.fragment_with(source, value, |hole| {
                let old = given.iter().map(|it| {
                    parenthesized(it.pieces.clone(), !it.is_operand && !value.is_delimited(hole))
                });
                old.flatten().collect()
            }),
            (Supply::Forwarded(name), _) => Ok(vec![name.into()]),
            (Supply::OldDefault(default), _) => Ok(vec![declared.text(default).into()]),
            (Supply::Bundle, None) => Ok(Vec::new()),
            (Supply::Bundle, Some(slot)) => {
                let given = |index: &usize| {
                    Some((
                        self.field_name(slot, *index),
                        of_parameter(declared.counterparts[*index]?)?,
                    ))
                };
                let mut fields: Vec<_> = slot.fields.iter().filter_map(given).collect();
                fields.sort_by_key(|it| it.1.order);
                // In the function's own body, that variable is itself becoming a field.
                let can_shorten =
                    self.reader.grammar.rules().has_shorthand && self.around(id).is_none();
                let field = |(name, old): (String, Old)| {
                    let value = Some(old.pieces).filter(|_| !can_shorten || old.text != name);
                    (name, value)
                };
                let written_type =
                    slot.written_type.as_ref().map(|it| writer.fragment(source, it)).transpose()?;
                Ok(self.reader.grammar.record(
                    written_type.unwrap_or_default(),
                    fields.into_iter().map(field).collect(),
                ))
            }
        }
    }
}

const UNFIT: &str = "its arguments do not fit the parameters";

/// An old argument, or the variable that stands for it in a wrapper.
struct Old {
    pieces: Vec<Piece>,
    text: String,
    is_operand: bool,
    /// When it was evaluated.
    order: usize,
}
