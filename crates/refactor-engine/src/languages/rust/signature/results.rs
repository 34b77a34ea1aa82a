//! `--wrap` and `--async`: what the function returns, and what its calls do with that.
//!
//! ```text
//! fn width() -> usize { 1 }         fn width() -> Option<usize> { Some(1) }
//! width() + 1                  ->   width()? + 1
//! ```

use std::collections::BTreeSet;

use refactor_syntax::rust::{Carrier, End, Operand, Returns, Surroundings, Use};
use refactor_text::{Edit, Piece, Rewrite, TextRange, TextSize, indentation, line_ending};

use super::writer::Writer;
use super::{Declared, Job, unsupported};
use crate::api::{Result, text};
use crate::languages::rust::uses::Entry;
use crate::operations::signature::{parenthesized, unfit_callers};
use crate::workspace::Location;

/// The calls of wrapped functions that are what a wrapped function returns, by their ends. They
/// need neither `?` nor `Ok`.
pub(super) type TailCalls = BTreeSet<Location>;

fn end_of(entry: &Entry, range: TextRange) -> Option<Location> {
    Some(entry.source.location(entry.in_source(range)?.end()))
}

pub(super) fn tail_calls(jobs: &[Job]) -> Result<TailCalls> {
    let (mut returned, mut calls) = (BTreeSet::new(), BTreeSet::new());
    for job in jobs.iter().filter(|it| it.change.wrap.is_some()) {
        for declared in &job.declarations {
            let values = job.returns(declared)?.values.into_iter();
            returned.extend(values.map(|it| (end_of(job.entry(declared.0), it), it.len())));
        }
        for (id, usage) in &job.uses {
            let whole = if let Use::Call(call) = usage { call.whole } else { None };
            calls.extend(whole.map(|it| (end_of(job.entry(*id), it.range), it.range.len())));
        }
    }
    Ok(returned.intersection(&calls).filter_map(|it| it.0.clone()).collect())
}

impl Job<'_> {
    fn carrier(&self) -> Option<Carrier> {
        Carrier::of(&self.change.wrap.as_ref()?.text)
    }

    fn returns(&self, (id, _): &Declared) -> Result<Returns> {
        let entry = self.entry(*id);
        let hint = text!["change it with ", Command::Edit];
        let unread = || unsupported(entry, "has a body that a macro hides", hint);
        entry.tree()?.returns_at(entry.offset_in_tree()).ok_or_else(unread)
    }

    pub(super) fn write_results(&self, writer: &mut Writer) -> Result<()> {
        for declared @ (id, function) in
            self.declarations.iter().filter(|_| self.change.alters_results())
        {
            let (entry, returns) = (self.entry(*id), self.returns(declared)?);
            if self.change.is_async {
                if function.is_async {
                    return Err(unsupported(
                        entry,
                        "is `async` already",
                        text!["leave out ", Flag::Async],
                    ));
                }
                writer.add(*id, Edit::insert(returns.keyword, "async ").into())?;
            }
            let (Some(wrapper), Some(carrier)) = (&self.change.wrap, self.carrier()) else {
                continue;
            };
            if returns.first_try.is_some() {
                let hint = text![
                    "change its errors with ",
                    Flag::Returns,
                    ", or write those as `match` first"
                ];
                return Err(unsupported(
                    entry,
                    "has a `?`, which would return from the wrapper instead",
                    hint,
                ));
            }
            let old = || vec![function.return_type.map_or("()".into(), Piece::Source)];
            let arrow = if function.return_type.is_some() { "" } else { " -> " };
            let pieces = [vec![arrow.into()], writer.value(*id, wrapper, |_| old())].concat();
            let range = function.return_type.unwrap_or(TextRange::empty(function.list.range.end()));
            writer.add(*id, Rewrite { range, pieces })?;
            let variant = carrier.variant();
            for range in returns.values {
                if end_of(entry, range).is_none_or(|it| !writer.tail_calls.contains(&it)) {
                    let pieces =
                        vec![Piece::Text(format!("{variant}(")), Piece::Source(range), ")".into()];
                    writer.add(*id, Rewrite { range, pieces })?;
                }
            }
            for range in returns.bare {
                writer.add(*id, Edit::replace(range, format!("return {variant}(())")).into())?;
            }
            if let Some((End { offset, unended }, body)) = returns.end.zip(function.body) {
                if let Some(range) = unended {
                    writer.add(
                        *id,
                        Rewrite { range, pieces: vec![Piece::Source(range), ";".into()] },
                    )?;
                }
                writer.add(
                    *id,
                    last_line(entry.tree()?.text(), body, offset, &format!("{variant}(())")).into(),
                )?;
            }
        }
        Ok(())
    }

    /// What the code around a use will be able to do.
    fn surroundings(&self, id: usize) -> Result<Surroundings> {
        let entry = self.entry(id);
        let now = entry.tree()?.surroundings(entry.offset_in_tree());
        let changes = self.is_recursive(id) || self.is_on_a_path(id);
        Ok(match changes && now.is_a_function {
            true => Surroundings {
                is_async: now.is_async || self.change.is_async,
                carrier: self.carrier().or(now.carrier),
                ..now
            },
            false => now,
        })
    }

    /// Whether the use can await the call, and then whether it can pass a failure on.
    fn abilities(&self, id: usize, usage: &Use) -> Result<(bool, bool)> {
        let around =
            if let Use::Call(_) = usage { self.surroundings(id)? } else { Surroundings::default() };
        Ok((
            !self.change.is_async || around.is_async,
            self.carrier().is_none_or(|it| around.carrier == Some(it)),
        ))
    }

    pub(super) fn require_fit_callers(&self) -> Result<()> {
        let (mut unfit, mut operator) = (Vec::new(), "use `?`");
        for (id, usage) in self.uses.iter().filter(|_| self.change.at_calls.is_none()) {
            let (can_await, can_try) = self.abilities(*id, usage)?;
            operator = if can_await { operator } else { "await" };
            unfit.extend((!can_await || !can_try).then(|| self.entry(*id).site()));
        }
        if unfit.is_empty() {
            Ok(())
        } else {
            Err(unfit_callers(self.ledger.name(), operator, unfit))
        }
    }

    /// `call`, with what gets the old result out of it. `place` is `None` in a new closure.
    pub(super) fn unwrapped(
        &self,
        writer: &mut Writer,
        id: usize,
        mut call: Vec<Piece>,
        place: Option<Operand>,
    ) -> Result<Vec<Piece>> {
        let (entry, usage) = (self.entry(id), self.uses.iter().find(|it| it.0 == id));
        let Some((_, usage)) = usage.filter(|_| self.change.alters_results()) else {
            return Ok(call);
        };
        let (can_await, can_try) = self.abilities(id, usage)?;
        if self.change.is_async && can_await {
            // A future cannot hold itself.
            if self.is_recursive(id) || self.paths.recursive.contains(&entry.location()) {
                call = [vec!["Box::pin(".into()], call, vec![")".into()]].concat();
            }
            call.push(".await".into());
        }
        let is_returned = place
            .and_then(|it| end_of(entry, it.range))
            .is_some_and(|it| writer.tail_calls.contains(&it));
        let tries = self.change.wrap.is_some() && can_try && !is_returned;
        if let Some(value) = self.change.at_calls.as_ref().filter(|_| !can_await || !can_try) {
            let is_an_operand = tries || place.is_some_and(|it| !it.is_delimited);
            call = parenthesized(
                writer.value(id, value, |_| call.clone()),
                is_an_operand && !value.is_term(),
            );
        }
        call.extend(tries.then(|| "?".into()));
        Ok(call)
    }
}

/// Puts `value` at `end`, where the code of `body` ends.
fn last_line(text: &str, body: TextRange, end: TextSize, value: &str) -> Edit {
    let (newline, outer) = (line_ending(text), indentation(text, body.end() - TextSize::of('}')));
    let is_empty = end == body.start() + TextSize::of('{');
    match text[body].contains('\n') {
        true if is_empty => Edit::insert(end, format!("{newline}{outer}    {value}")),
        true => {
            let first =
                text[body].lines().skip(1).find(|it| !it.trim().is_empty()).unwrap_or_default();
            Edit::insert(end, format!("{newline}{}{value}", indentation(first, 0.into())))
        }
        false => Edit::insert(end, format!(" {value}{}", if is_empty { " " } else { "" })),
    }
}
