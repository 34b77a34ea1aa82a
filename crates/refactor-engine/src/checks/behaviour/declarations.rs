//! Declarations that matter though no code that stays names them.

use std::rc::Rc;

use refactor_syntax::flow::{Family, Op};
use refactor_syntax::{Declaration, Kind};
use refactor_text::TextRange;

use super::Context;
use super::compare::Verdict;
use super::files::{File, Routine, Spot};
use super::trace::Unit;
use super::units::Units;
use crate::api::Result;
use crate::semantics::Effect;

pub(super) fn check(context: &Context, units: &Units) -> Result<Verdict> {
    let mut verdict = Verdict::Same;
    for routine in units.removed_functions.iter().filter(|it| it.function().is_implicit) {
        let owner = routine
            .function()
            .owner
            .rsplit("for ")
            .next()
            .and_then(|it| it.split(' ').next())
            .unwrap_or_default();
        let declares = |file: &File| {
            file.source
                .declarations()
                .is_ok_and(|all| all.iter().any(|it| it.name == owner && it.kind != Kind::Impl))
        };
        let goes_too = declares(&routine.file)
            && !units.files.iter().flat_map(|it| &it.new).any(|it| declares(it));
        if !goes_too
            && context.body_effect(context.proposed.before, routine, 0)?.effect == Effect::Possible
        {
            verdict = verdict.and(Verdict::Fault(
                routine.spot(),
                "runs without being named, and may have effects",
            ));
        }
    }
    for routine in units.added_functions.iter().filter(|it| it.function().is_implicit) {
        verdict =
            verdict.and(Verdict::Doubt(routine.spot(), "is new, and runs without being named"));
    }
    for sides in &units.files {
        if let Some((old, new)) = sides.old.as_ref().zip(sides.new.as_ref()) {
            verdict = verdict.and(initializers(context, old, new)?);
        }
        if let (Some(old), Some(new)) = (&sides.old, &sides.new)
            && old.flow.family.has_destructors()
        {
            for (field, written) in removed_fields(context, old, new)? {
                if context.drop_effect(&old.source.text[written])? == Effect::Possible {
                    let at = Spot::new(old, field.name_range);
                    verdict = verdict
                        .and(Verdict::Fault(at, "acts when it is dropped, and would be gone"));
                }
            }
        }
    }
    Ok(units.signatures.iter().map(|it| parameters(context, it)).fold(verdict, Verdict::and))
}

/// A field's initializer runs with each object of a class that stays.
fn initializers(context: &Context, old: &Rc<File>, new: &File) -> Result<Verdict> {
    for code in old.flow.top_level.iter().filter(|_| old.flow.family == Family::Script) {
        let Op::Function(index) = code.op else { continue };
        let routine = Routine { file: old.clone(), index };
        let (function, at) = (routine.function(), Spot::new(old, code.range));
        if function.name.is_empty()
            && context.destinations.all(&at.location()).is_empty()
            && new.source.declarations()?.iter().any(|it| it.name == function.owner)
            && context.unit_effect(context.proposed.before, &Unit::Function(routine.clone()), 0)?.0
                == Effect::Possible
        {
            return Ok(Verdict::Fault(
                at,
                "may have effects, and would no longer run when an object is made",
            ));
        }
    }
    Ok(Verdict::Same)
}

/// With the text that holds the type of each. The fields of a type that goes do not count.
fn removed_fields(
    context: &Context,
    old: &File,
    new: &File,
) -> Result<Vec<(Declaration, TextRange)>> {
    let is_gone = |it: &Declaration| {
        context.destinations.all(&old.source.location(it.name_range.start())).is_empty()
    };
    let (mut fields, now) = (old.source.declarations()?, new.source.declarations()?);
    let count = |all: &[Declaration]| all.iter().filter(|it| it.kind == Kind::Field).count();
    let has_fewer = count(&now) < count(&fields);
    let owner_stays = |it: &Declaration| {
        it.parent().is_some_and(|owner| now.iter().any(|it| it.name == owner.name))
    };
    fields.retain(|it| has_fewer && it.kind == Kind::Field && is_gone(it) && owner_stays(it));
    let typed = |it: Declaration| {
        let written = match old.source.text[it.name_range.end().into()..].starts_with(':') {
            true => TextRange::new(
                it.name_range.end() + refactor_text::TextSize::new(1),
                it.range.end(),
            ),
            false => TextRange::new(it.range.start(), it.name_range.start()),
        };
        (it, written)
    };
    Ok(fields.into_iter().map(typed).collect())
}

/// Only a planner that has found every call may change what the calls must pass.
fn parameters(context: &Context, (old, new): &(Routine, Routine)) -> Verdict {
    let (was, is) = (old.parameter_names(), new.parameter_names());
    let places = is.iter().filter_map(|name| was.iter().position(|it| it == name));
    match places.is_sorted() {
        _ if context.knows_the_uses => Verdict::Same,
        true => Verdict::Doubt(
            old.spot(),
            "gets another signature, and its callers were not looked for",
        ),
        false => Verdict::Fault(
            old.spot(),
            "would take its parameters in another order, and its callers were not looked for",
        ),
    }
}
