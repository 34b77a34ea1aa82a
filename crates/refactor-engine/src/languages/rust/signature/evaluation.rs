//! Keeping what each call evaluates, and the order in which it does.

use std::collections::HashMap;

use refactor_syntax::rust::{
    Access, Argument, Call, Effect, Form, Fragment, Parameter, Passing, Use,
};

use super::Job;
use crate::api::report::Site;
use crate::api::request::Risk;
use crate::api::{Result, count};
use crate::checks::effect_of_calls;
use crate::semantics;

/// For each call that needs them, by entry: the arguments to evaluate into variables first.
pub(super) type Temporaries = HashMap<usize, Vec<usize>>;

/// An argument whose behaviour cannot be kept, and what would become of it.
struct Obstacle {
    at: usize,
    problem: &'static str,
}

/// The arguments to evaluate into variables first.
type Arrangement = Result<Vec<usize>, Obstacle>;

/// An argument, and how its parameter takes it.
struct Passed<'a> {
    argument: &'a Argument,
    effect: Effect,
    passing: Passing,
    /// `None` for `self`, and for what `...` takes.
    parameter: Option<&'a Parameter>,
}

impl Passed<'_> {
    /// Whether passing it shows that `place` is `Copy`, or is only read.
    fn only_copies(&self, place: &[String]) -> bool {
        self.argument.form == Form::Place
            && matches!(self.passing, Passing::Copied | Passing::Shared)
            && self.argument.places.iter().any(|(own, _)| own == place)
    }

    /// Whether a variable can hold it with no change to its type or to what it moves.
    fn fits_a_variable(&self) -> bool {
        !self.parameter.is_some_and(|it| it.guides_coercion)
            && match self.argument.form {
                Form::Place => matches!(self.passing, Passing::Copied | Passing::Owned),
                Form::Metavariable => {
                    self.passing != Passing::Mutable
                        && !self.parameter.is_some_and(|it| it.takes_a_closure)
                }
                Form::Other => true,
                Form::Literal | Form::Closure | Form::Guided => false,
            }
    }

    /// Whether it matters that `self` is evaluated before `later`.
    fn must_precede(&self, later: &Self) -> bool {
        if self.effect.max(later.effect) == Effect::Acts
            && self.effect.min(later.effect) > Effect::None
        {
            return true;
        }
        let clash = |(first, does): &(Vec<String>, Access),
                     (second, then): &(Vec<String>, Access)| {
            let is_copy = |place: &[String]| {
                self.only_copies(place)
                    || later.only_copies(place)
                    || self.effect < Effect::Acts && *does == Access::Takes && first == place
            };
            let writes = |place: &[String], access| {
                access == Access::Mutates || access == Access::Takes && !is_copy(place)
            };
            (first.starts_with(second) || second.starts_with(first))
                && (writes(second, *then) || self.effect == Effect::Acts && writes(first, *does))
        };
        self.argument
            .places
            .iter()
            .any(|first| later.argument.places.iter().any(|second| clash(first, second)))
    }
}

/// What to hoist so that evaluating the arguments in `sequence` behaves as the old order did.
fn arrange(
    passed: &[Passed],
    sequence: &[usize],
    can_hoist: impl Fn(usize) -> bool,
) -> Arrangement {
    let acts = |at: usize| passed[at].effect == Effect::Acts;
    if let Some(at) = (0..passed.len()).find(|at| !sequence.contains(at) && acts(*at)) {
        return Err(Obstacle { at, problem: "would no longer be evaluated" });
    }
    let misplaced = |hoisted: &[usize]| {
        let rest = sequence.iter().filter(|it| !hoisted.contains(it));
        let order: Vec<_> = hoisted.iter().chain(rest).copied().collect();
        let flipped = order.iter().enumerate().flat_map(|(position, &later)| {
            order[position + 1..].iter().map(move |&earlier| (earlier, later))
        });
        let mut harmful = flipped.filter(|&(earlier, later)| {
            earlier == later && acts(earlier)
                || earlier < later && passed[earlier].must_precede(&passed[later])
        });
        harmful.next().map(|(earlier, _)| earlier)
    };
    let Some(first) = misplaced(&[]) else { return Ok(Vec::new()) };
    let reordered = |at| Obstacle { at, problem: "would not be evaluated once and in its turn" };
    // One that stayed in the call would lose its own temporaries early, at the end of the arm.
    let computes = |at: &usize| {
        matches!(passed[*at].argument.form, Form::Other | Form::Metavariable)
            && passed[*at].effect > Effect::None
            && passed[*at].fits_a_variable()
            && sequence.contains(at)
    };
    let mut hoisted: Vec<_> = (0..passed.len()).filter(computes).collect();
    while let Some(at) = misplaced(&hoisted) {
        if !passed[at].fits_a_variable() || hoisted.contains(&at) {
            return Err(reordered(at));
        }
        hoisted.push(at);
        hoisted.sort();
    }
    if hoisted.iter().all(|at| can_hoist(*at)) { Ok(hoisted) } else { Err(reordered(first)) }
}

impl Job<'_> {
    /// Refuses calls whose effects cannot be kept.
    pub(super) fn temporaries(&self) -> Result<Temporaries> {
        let (mut temporaries, mut sites) = (Temporaries::new(), Vec::new());
        let guards = self.guards()?;
        for (id, usage) in &self.uses {
            let (Use::Call(call), entry) = (usage, self.entry(*id)) else { continue };
            let file = entry.tree()?;
            let text = |at: usize| &file.text()[call.list.entry(at)];
            let removed_guards = self
                .change
                .removed
                .iter()
                .filter(|it| guards.contains(it) && !self.change.is_bundled(**it));
            let mut arguments = removed_guards.map(|index| self.first_argument(call) + index);
            let arrangement = match arguments.find(|at| text(*at) != "None") {
                Some(at) => Err(Obstacle { at, problem: "would no longer be dropped by the call" }),
                None => self.arrangement(*id, call)?,
            };
            match arrangement {
                Ok(hoisted) => temporaries.extend((!hoisted.is_empty()).then_some((*id, hoisted))),
                Err(_) if entry.is_optional() => {}
                Err(Obstacle { at, problem }) => {
                    let start = text(at).lines().next().unwrap_or_default();
                    sites.push(entry.site().noted(format!("`{start:.60}` {problem}")));
                }
            }
        }
        self.allow_effects(sites, &guards)?;
        Ok(temporaries)
    }

    fn allow_effects(&self, sites: Vec<Site>, guards: &[usize]) -> Result<()> {
        let (task, name) = (self.session.task, self.ledger.name());
        if let Some(first) = sites.first() {
            let message = format!(
                "arguments that may have effects would be dropped or reordered in {} of `{name}`, the first at {}:{}",
                count(sites.len(), "call"),
                first.path,
                first.line
            );
            task.risk(
                Risk::SideEffects,
                message,
                "first evaluate the receiver and the arguments in statements before the call",
                sites,
            )?;
        }
        // Parameters are dropped from the last to the first, and fields the other way round.
        let is_regrouped = guards.iter().any(|it| self.change.is_bundled(*it))
            && guards.iter().any(|it| *it != guards[0]);
        if is_regrouped || !self.change.kept().filter(|it| guards.contains(it)).is_sorted() {
            let message = format!(
                "`{name}` would drop its parameters in another order, and their types act when dropped"
            );
            let site = self.entry(self.declarations[0].0).site();
            task.risk(Risk::SideEffects, message, "keep those in their order", vec![site])?;
        }
        Ok(())
    }

    /// Asks the server which calls are harmless only if that makes a difference.
    fn arrangement(&self, id: usize, call: &Call) -> Result<Arrangement> {
        match self.arrange_with(id, call, |it| Ok(it.calls.is_empty()))? {
            Ok(hoisted) if hoisted.is_empty() => Ok(Ok(hoisted)),
            _ => self.arrange_with(id, call, |it| self.is_harmless(id, it)),
        }
    }

    fn arrange_with(
        &self,
        id: usize,
        call: &Call,
        is_harmless: impl Fn(&Argument) -> Result<bool>,
    ) -> Result<Arrangement> {
        let (function, first) = (self.named(), self.first_argument(call));
        let pass = |argument, index: Option<usize>| -> Result<_> {
            let parameter = index.and_then(|it| function.parameters.get(it));
            let passing =
                if index.is_some() { parameter.map(|it| it.passing) } else { function.receiver };
            let effect = if is_harmless(argument)? { argument.effect } else { Effect::Acts };
            Ok(Passed { argument, effect, passing: passing.unwrap_or(Passing::Mutable), parameter })
        };
        let passed =
            call.arguments.iter().enumerate().map(|(at, it)| pass(it, at.checked_sub(first)));
        let passed = passed.collect::<Result<Vec<_>>>()?;
        // A place that the method borrows is only looked at once the arguments are there.
        let is_evaluated =
            |it: &&Argument| it.form != Form::Place || function.receiver == Some(Passing::Owned);
        let receiver =
            call.receiver.as_ref().filter(is_evaluated).map(|it| pass(it, None)).transpose()?;
        // Only the analyzer could tell that an unknown macro does not take a `match` in the call's place.
        let entry = self.entry(id);
        let can_wrap = call.whole.is_some_and(|it| {
            !it.is_macro_argument || entry.has_plain_role() || self.is_live(entry)
        });
        let can_hoist = |at: usize| {
            can_wrap
                && at < first + function.parameters.len()
                && receiver.as_ref().is_none_or(|it| !it.must_precede(&passed[at]))
        };
        Ok(arrange(&passed, &self.sequence(id, call), can_hoist))
    }

    /// The old arguments as the new call evaluates them. One that may be skipped or repeated is listed twice.
    fn sequence(&self, id: usize, call: &Call) -> Vec<usize> {
        let first = self.first_argument(call);
        let times = |value: &Fragment| {
            value.holes().map(|hole| 1 + usize::from(value.deferral(hole).is_some())).sum()
        };
        let kept = self.change.slots.iter().enumerate().map(|(index, slot)| {
            let mut fields: Vec<_> = slot.fields.iter().map(|it| first + it).collect();
            fields.sort();
            slot.origin
                .map_or(fields, |it| vec![first + it; self.value(id, index).map_or(1, times)])
        });
        let extra = first + self.named().parameters.len()..call.arguments.len();
        (0..first).chain(kept.flatten()).chain(extra).collect()
    }

    /// Whether the `behaviour` check finds no effects in the argument's calls.
    fn is_harmless(&self, id: usize, argument: &Argument) -> Result<bool> {
        let entry = self.entry(id);
        let calls =
            argument.calls.iter().map(|(name, at)| Some((name.clone(), entry.in_source(*at)?)));
        let Some(calls) = calls.collect::<Option<Vec<_>>>() else { return Ok(false) };
        Ok(calls.is_empty()
            || match effect_of_calls(self.session, self.view, &entry.source, calls)? {
                semantics::Effect::None => true,
                semantics::Effect::Presumed => self.is_live(entry),
                semantics::Effect::Possible => false,
            })
    }

    /// The parameters that own something whose drop shows, if the change could move that drop.
    fn guards(&self) -> Result<Vec<usize>> {
        let mut guards = Vec::new();
        if !self.change.removed.is_empty() || !self.change.kept().is_sorted() {
            let parameters =
                self.declarations.iter().flat_map(|(_, it)| it.parameters.iter().enumerate());
            for (index, parameter) in parameters {
                guards.extend(self.acts_when_dropped(&parameter.owned_types)?.then_some(index));
            }
        }
        Ok(guards)
    }

    fn acts_when_dropped(&self, types: &[String]) -> Result<bool> {
        Ok(self.session.drop_effect(self.view, types.to_vec())? == semantics::Effect::Possible)
    }
}
