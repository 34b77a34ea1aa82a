//! Compares one function, or one file's top level, before and after. The server is asked only
//! where the two differ while every call is taken to have effects.

use std::collections::{BTreeMap, HashMap};

use refactor_syntax::flow::{CallForm, Pattern};
use refactor_text::{TextRange, TextSize, whole_words};

use super::Context;
use super::compare::{Comparison, Origins, Verdict};
use super::files::{Routine, Spot};
use super::trace::{CallSite, Kind, Knowledge, Trace, Unit};
use super::units::Units;
use crate::api::Result;
use crate::semantics::{Effect, Found};
use crate::workspace::{Location, Origin, Relation};

/// How many numbers and variables of one function have their types compared.
const MOST_TYPES: usize = 300;

impl Origins for Context<'_> {
    fn is_from(&self, new: &Spot, old: &Spot) -> bool {
        let last = |it: &Spot| {
            it.file
                .source
                .location(it.range.end().checked_sub(TextSize::new(1)).unwrap_or_default())
        };
        self.origin(&new.location()) == Some(old.location())
            && self.origin(&last(new)) == Some(last(old))
    }

    fn survives(&self, old: &Spot) -> bool {
        let places = self.destinations.all(&old.location());
        places.iter().any(|it| it.0 == Relation::Moved) && old.range.len() > TextSize::new(0) && {
            let last = old.file.source.location(old.range.end() - TextSize::new(1));
            self.destinations.by(Relation::Moved, &last).is_some()
        }
    }
}

struct Pair<'a> {
    context: &'a Context<'a>,
    old: &'a Unit,
    new: &'a Unit,
    before: Knowledge,
    after: Knowledge,
    changes_own_signature: bool,
}

/// The verdict, and the traces that it is about.
type Judged = (Verdict, Trace, Trace);

pub(super) fn check(context: &Context, units: &Units, old: &Unit, new: &Unit) -> Result<Verdict> {
    let is_own = |it: &(Routine, Routine)| it.0.spot().location() == old.spot().location();
    let (before, after) = (units.known_before.clone(), units.known_after.clone());
    // A renamed type or member looks like another, so no more is asked than of a new signature.
    let is_respelled = !before.old_names.is_empty() && units.signatures.is_empty();
    let changes_own_signature =
        is_respelled || matches!(old, Unit::Function(_)) && units.signatures.iter().any(is_own);
    let mut pair = Pair { context, old, new, before, after, changes_own_signature };
    pair.find_inlined()?;
    if let Some(at) = pair.before.inlined.values().find_map(|it| copied_type_parameter(context, it))
    {
        return Ok(Verdict::Fault(
            at,
            "is a type parameter, and would stand for another type in the caller",
        ));
    }
    let (verdict, before, after) = pair.judge()?;
    if matches!(verdict, Verdict::Fault(..)) {
        return Ok(verdict);
    }
    let mut verdict = verdict;
    let whole = old.spot();
    for release in pair.comparison(&before, &after, &whole).moved_drops() {
        let at = release.variable.clone();
        verdict = verdict.and(match context.release_effect(release)? {
            Effect::None => Verdict::Same,
            Effect::Presumed => Verdict::Doubt(at, "would be dropped at another time"),
            Effect::Possible => Verdict::Fault(
                at,
                "may be dropped sooner or later than it is now, and acts when it is",
            ),
        });
    }
    for call in pair.comparison(&before, &after, &whole).moved_temporaries() {
        if context.result_acts_when_dropped(call)? {
            let problem =
                "gives a value that acts when it is dropped, and would be held for another time";
            return Ok(Verdict::Fault(call.clone(), problem));
        }
    }
    // A signature changes types on purpose, but not by losing what settled a type parameter.
    let loses_a_type = |(old, new): &(Routine, Routine)| {
        old.function().is_generic
            && new.function().parameters.len() < old.function().parameters.len()
            && before.calls.iter().any(|it| it.name == old.function().name)
    };
    if units.signatures.is_empty() || units.signatures.iter().any(loses_a_type) {
        verdict = verdict.and(pair.inferred_types(&before, &after)?);
    }
    let infers = old.file().flow.family.has_ownership();
    for (old, new) in units.signatures.iter().filter(|it| infers && loses_a_type(it)) {
        verdict = verdict.and(untyped_number(context, (old, new), &after)?);
    }
    Ok(verdict)
}

/// A type parameter that an inlined body takes along as it is spelled.
fn copied_type_parameter(context: &Context, routine: &Routine) -> Option<Spot> {
    let (function, source) = (routine.function(), &routine.file.source);
    let body = function.body.as_ref()?.parts.last()?.range;
    let text = &source.text[body];
    let mut uses = function.type_parameters.iter().flat_map(|name| whole_words(text, name));
    let is_carried = |it: &TextRange| {
        let places = context.destinations.all(&source.location(it.start() + body.start()));
        places.iter().any(|it| it.0 != Relation::Kept)
    };
    uses.find(is_carried).map(|it| Spot::new(&routine.file, it + body.start()))
}

/// In a macro's arguments the server gives no number's type. There, a number must not be left to
/// settle a type parameter that it shared with a removed argument.
fn untyped_number(
    context: &Context,
    (old, new): (&Routine, &Routine),
    after: &Trace,
) -> Result<Verdict> {
    let types = |routine: &Routine| -> Vec<String> {
        let parameters = routine.function().parameters.iter().flat_map(Pattern::variables);
        let written = parameters.filter_map(|it| it.written_type);
        written.map(|it| Spot::new(&routine.file, it).text().to_owned()).collect()
    };
    let (was, is) = (types(old), types(new));
    let count = |all: &[String], one: &String| all.iter().filter(|it| *it == one).count();
    let names: Vec<_> = after.calls.iter().filter(|it| it.name == new.function().name).collect();
    for event in after.events.iter().filter(|it| matches!(it.kind, Kind::Call(_) | Kind::Query)) {
        let is_its_own = |it: &&CallSite| {
            event.at.range.contains_range(it.at.range)
                && !event
                    .operands
                    .iter()
                    .any(|(_, of)| of.range != it.at.range && of.range.contains_range(it.at.range))
        };
        let Some(call) = names.iter().copied().find(is_its_own) else { continue };
        let arguments = event.operands.iter().filter(|it| it.1.range.start() > call.at.range.end());
        for ((_, argument), written) in arguments.zip(&is) {
            let is_shared = written.starts_with(char::is_uppercase)
                && count(&was, written) > count(&is, written);
            if is_shared
                && argument.text().parse::<f64>().is_ok()
                && context.types(&[argument])? == [None]
            {
                return Ok(Verdict::Fault(
                    argument.clone(),
                    "would be left to settle a type parameter by itself",
                ));
            }
        }
    }
    Ok(Verdict::Same)
}

impl Pair<'_> {
    /// A call that is gone stands for its function's body.
    fn find_inlined(&mut self) -> Result<()> {
        if self.before.changes_signatures {
            return Ok(());
        }
        let (context, trace) = (self.context, self.old.trace(&self.before));
        let now = self.new.trace(&self.after).calls;
        let count =
            |calls: &[CallSite], name: &str| calls.iter().filter(|it| it.name == name).count();
        let is_gone = |it: &&CallSite| {
            it.form != CallForm::Macro
                && !it.name.is_empty()
                && (count(&now, &it.name) != count(&trace.calls, &it.name) || self.has_copies())
                && context.destinations.all(&it.at.location()).is_empty()
        };
        let gone: Vec<_> = trace.calls.iter().filter(is_gone).map(|it| &it.at).collect();
        for (call, found) in gone.iter().zip(context.definitions(context.proposed.before, &gone)?) {
            if let [Found::Inside(source, range)] = &found[..] {
                let routine = context.routine(source, *range)?.or(context.closure(source, *range)?);
                self.before.inlined.extend(routine.map(|it| (call.location(), it)));
            }
        }
        Ok(())
    }

    fn has_copies(&self) -> bool {
        let change = self.context.proposed.plan.change_to(&self.new.file().source.path);
        let spans = change.into_iter().flat_map(|it| it.origins.spans());
        spans.into_iter().any(|it| matches!(it.origin, Origin::From(Relation::Copied, _)))
    }

    fn comparison<'t>(
        &'t self,
        before: &'t Trace,
        after: &'t Trace,
        whole: &'t Spot,
    ) -> Comparison<'t> {
        Comparison {
            before,
            after,
            whole,
            origins: self.context,
            has_copies: self.has_copies(),
            changes_signatures: self.before.changes_signatures,
            changes_own_signature: self.changes_own_signature,
        }
    }

    fn compare(&self) -> Judged {
        let (before, after) = (self.old.trace(&self.before), self.new.trace(&self.after));
        let verdict = self.comparison(&before, &after, &self.old.spot()).verdict();
        (verdict, before, after)
    }

    fn judge(&mut self) -> Result<Judged> {
        let (old, new) = (self.old.trace(&self.before), self.new.trace(&self.after));
        // Only a macro's definition shows whether it leaves its function.
        let may_hide_an_exit =
            old.calls.iter().chain(&new.calls).any(|it| it.form == CallForm::Macro && it.is_inner);
        let by_origin = partners(&old.calls, &new.calls, |it| self.context.origin(it));
        // Matching trees may mistake one of two like calls for the other. Between equal traces that is no matter.
        let by_order =
            (!self.before.changes_signatures).then(|| partners(&old.calls, &new.calls, |_| None));
        let pairings: Vec<_> =
            by_order.filter(|it| *it != by_origin).into_iter().chain([by_origin]).collect();
        if !may_hide_an_exit && let judged @ (Verdict::Same, ..) = self.best_of(&pairings) {
            return Ok(judged);
        }
        self.learn(&old, &new)?;
        let judged = self.best_of(&pairings);
        if judged.0.is_same()
            || self.before.effects.values().all(|it| it.effect != Effect::Presumed)
        {
            return Ok(judged);
        }
        (self.before.trusts_presumptions, self.after.trusts_presumptions) = (true, true);
        let (verdict, before, after) = self.best_of(&pairings);
        let verdict = match (verdict, judged.0) {
            (Verdict::Same, Verdict::Doubt(at, _) | Verdict::Fault(at, _)) => Verdict::Doubt(
                at,
                "is as before if the calls in and around it have no effects, which is likely but not shown",
            ),
            (verdict, _) => verdict,
        };
        Ok((verdict, before, after))
    }

    /// The first that shows no difference, or else the last.
    fn best_of(&mut self, pairings: &[HashMap<Location, Location>]) -> Judged {
        let mut judged = (Verdict::Same, Trace::default(), Trace::default());
        for partners in pairings {
            self.after.partners = Some(partners.clone());
            judged = self.compare();
            if judged.0.is_same() {
                break;
            }
        }
        judged
    }

    fn learn(&mut self, old: &Trace, new: &Trace) -> Result<()> {
        let context = self.context;
        let mut effects =
            context.effects(context.proposed.before, &old.calls.iter().collect::<Vec<_>>(), 0)?;
        let pointers = |trace: &Trace| -> Result<_> {
            let copies: Vec<_> =
                trace.copies.iter().filter(|it| it.file.flow.family.shares_variables()).collect();
            let is_pointer = |it: &String| {
                ["*", "[]", "map[", "chan "].iter().any(|start| it.starts_with(start))
            };
            let typed = copies.iter().zip(context.types(&copies)?);
            Ok(typed
                .filter(|it| it.1.as_ref().is_some_and(is_pointer))
                .map(|it| it.0.location())
                .collect())
        };
        self.before.pointers = pointers(old)?;
        let added: Vec<_> = new.calls.iter().filter(|it| !effects.contains_key(&it.name)).collect();
        effects.extend(context.effects(context.proposed.after, &added, 0)?);
        self.after.pointers = pointers(new)?;
        (self.before.effects, self.after.effects) = (effects.clone(), effects);
        Ok(())
    }

    /// A number, or a variable without a written type, keeps its type.
    fn inferred_types(&self, before: &Trace, after: &Trace) -> Result<Verdict> {
        if !self.old.file().flow.family.has_ownership() {
            return Ok(Verdict::Same);
        }
        let typed = |own: &'_ Trace,
                     other: &Trace|
         -> Result<BTreeMap<String, (Spot, Vec<String>)>> {
            let is_common =
                |it: &&Spot| other.inferred.iter().any(|theirs| theirs.text() == it.text());
            let mut spots: Vec<_> =
                own.inferred.iter().filter(is_common).take(MOST_TYPES).collect();
            spots.sort_by_key(|it| it.location());
            spots.dedup_by_key(|it| it.location());
            let mut all = BTreeMap::new();
            for of_file in spots.chunk_by(|a, b| a.file.source.path == b.file.source.path) {
                for (spot, written) in of_file.iter().zip(self.context.types(of_file)?) {
                    // What stands behind these may rightly show once a call is inlined.
                    let is_plain = |it: &String| {
                        !it.contains('&') && !it.contains("impl ") && !it.contains("dyn ")
                    };
                    let entry =
                        all.entry(spot.text().to_owned()).or_insert(((*spot).clone(), Vec::new()));
                    entry.1.extend(written.filter(is_plain));
                }
            }
            Ok(all)
        };
        let (old, new) = (typed(before, after)?, typed(after, before)?);
        let has_more = |own: &[String], other: &[String]| {
            let count = |all: &[String], one: &String| all.iter().filter(|it| *it == one).count();
            own.iter().any(|it| count(own, it) > count(other, it))
        };
        let changed = old.into_iter().find(|(text, (_, was))| {
            new.get(text).is_some_and(|(_, is)| has_more(was, is) && has_more(is, was))
        });
        Ok(changed.map_or(Verdict::Same, |(_, (spot, _))| {
            Verdict::Fault(spot, "would be inferred to have another type")
        }))
    }
}

/// For each new call, the old one that it is. Those without an origin are paired by name, in order.
pub(super) fn partners(
    old: &[CallSite],
    new: &[CallSite],
    origin: impl Fn(&Location) -> Option<Location>,
) -> HashMap<Location, Location> {
    let names: HashMap<_, _> = old.iter().map(|it| (it.at.location(), &it.name)).collect();
    let traced = |call: &CallSite| {
        let from = origin(&call.at.location()).filter(|it| names.get(it) == Some(&&call.name))?;
        Some((call.at.location(), from))
    };
    let mut pairs: HashMap<_, _> = new.iter().filter_map(traced).collect();
    let taken: std::collections::HashSet<_> = pairs.values().cloned().collect();
    let mut free = HashMap::<_, Vec<_>>::new();
    for call in old.iter().rev().filter(|it| !taken.contains(&it.at.location())) {
        free.entry(&call.name).or_default().push(call.at.location());
    }
    for call in new {
        if !pairs.contains_key(&call.at.location()) {
            pairs.extend(
                free.get_mut(&call.name).and_then(Vec::pop).map(|it| (call.at.location(), it)),
            );
        }
    }
    pairs
}
