//! What calls do, and what dropping does, as far as definitions and types show it.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use refactor_syntax::Kind as Declared;
use refactor_syntax::flow::{CallForm, Exit, Family, Holds, Pattern};
use refactor_text::{TextRange, is_word_char, whole_words};

use super::Context;
use super::files::{Routine, Spot};
use super::trace::{CallSite, Kind, Knowledge, Release, Unit};
use crate::api::Result;
use crate::semantics::{CallEffect, Effect, Found};
use crate::workspace::{Location, Source, View};

/// How many calls deep a function is followed to show that it has no effects.
const MOST_DEPTH: usize = 3;

/// How many calls of one function are looked up. The rest may do anything.
const MOST_CALLS: usize = 400;

pub(super) type Effects = HashMap<String, CallEffect>;

impl Context<'_> {
    pub fn definitions(&self, view: &View, spots: &[&Spot]) -> Result<Vec<Vec<Found>>> {
        let places: Vec<Location> = spots.iter().map(|it| it.location()).collect();
        if places.is_empty() {
            Ok(Vec::new())
        } else {
            self.language.resolve(self.session, view, &places)
        }
    }

    /// The same, but a member of a trait gives way to the workspace's impl that the call runs.
    fn callees(&self, view: &View, spots: &[&Spot]) -> Result<Vec<Vec<Found>>> {
        let mut found = self.definitions(view, spots)?;
        let has_traits = |at: &usize| spots[*at].file.flow.family == Family::Rust;
        let open: Vec<_> = (0..spots.len()).filter(has_traits).collect();
        let question = |at: &usize| {
            self.language.question(
                self.session,
                view,
                &spots[*at].file.source,
                spots[*at].range.start(),
            )
        };
        let questions = open.iter().map(question).collect::<Result<Vec<_>>>()?;
        let is_a_function = |it: &Found| matches!(it, Found::Inside(source, range) if !matches!(self.routine(source, *range), Ok(None)));
        for (at, mut own) in open.into_iter().zip(self.session.definitions(view, &questions)?) {
            own.retain(is_a_function);
            if !own.is_empty() {
                found[at] = own;
            }
        }
        Ok(found)
    }

    /// The function of the workspace whose name is at `range`.
    pub fn routine(&self, source: &Arc<Source>, range: TextRange) -> Result<Option<Routine>> {
        let is_it = |it: &Routine| it.function().name_range.contains(range.start());
        Ok(self.files.get(source)?.and_then(|file| Routine::all(&file).find(is_it)))
    }

    /// The closure that the variable at `range` is declared with.
    pub fn closure(&self, source: &Arc<Source>, range: TextRange) -> Result<Option<Routine>> {
        let Some(file) = self.files.get(source)? else { return Ok(None) };
        let index = file.flow.functions.iter().position(|it| it.name_range == range);
        Ok(index.map(|index| Routine { file, index }))
    }

    /// By name: the worst that any of these calls may do.
    pub fn effects(&self, view: &View, calls: &[&CallSite], depth: usize) -> Result<Effects> {
        let (asked, rest) = calls.split_at(calls.len().min(MOST_CALLS));
        let mut effects: Effects =
            rest.iter().map(|it| (it.name.clone(), CallEffect::UNKNOWN)).collect();
        // A keyword, or an expression that gives a function, has no definition.
        let (named, unnamed): (Vec<&CallSite>, Vec<_>) = asked
            .iter()
            .partition(|it| !it.name.is_empty() && it.at.text().chars().all(is_word_char));
        effects.extend(unnamed.iter().map(|it| (it.name.clone(), CallEffect::UNKNOWN)));
        let found = self.callees(view, &named.iter().map(|it| &it.at).collect::<Vec<_>>())?;
        for (call, found) in named.iter().zip(found) {
            self.session.task.budget.check()?;
            let all = found.iter().map(|it| self.effect_of(view, call, it, depth));
            let mut effect = all
                .collect::<Result<Vec<_>>>()?
                .into_iter()
                .reduce(CallEffect::or)
                .unwrap_or(CallEffect::UNKNOWN);
            let family = call.at.file.flow.family;
            // It need not have the call's name: the server follows `into` to the `from` behind it.
            let is_own = |it: &Found| {
                matches!(it, Found::Inside(source, range) if source.text[*range] == *call.at.text()
                    || !matches!(self.routine(source, *range), Ok(None)))
            };
            let is_a_constructor = found.is_empty()
                && family.has_ownership()
                && call.name.starts_with(char::is_uppercase);
            if !found.iter().any(is_own) && (family.presumes_pure(&call.name) || is_a_constructor) {
                effect.effect = effect.effect.min(Effect::Presumed);
            }
            effects.entry(call.name.clone()).and_modify(|it| *it = it.or(effect)).or_insert(effect);
        }
        Ok(effects)
    }

    fn effect_of(
        &self,
        view: &View,
        call: &CallSite,
        found: &Found,
        depth: usize,
    ) -> Result<CallEffect> {
        let (source, range) = match found {
            Found::Inside(source, range) => (source, *range),
            Found::Outside(path, at) => {
                let Ok(Some(source)) = self.session.files().get(view, path) else {
                    return Ok(CallEffect::UNKNOWN);
                };
                return Ok(self.language.library_call(&call.name, &source, *at));
            }
        };
        let declarations = source.declarations()?;
        let declared = declarations.iter().find(|it| it.name_range.contains(range.start()));
        if let Some(routine) = self.routine(source, range)? {
            // Any impl may override a trait's default.
            let is_open =
                declared.and_then(|it| it.parent()).is_some_and(|it| it.kind == Declared::Trait);
            return self.body_effect(view, &routine, if is_open { MOST_DEPTH } else { depth });
        }
        let Some(declared) = declared else { return Ok(CallEffect::UNKNOWN) };
        let family = call.at.file.flow.family;
        Ok(match declared.kind {
            _ if call.form == CallForm::Macro => {
                let body = &source.text[declared.body.unwrap_or(declared.range)];
                let returns = whole_words(body, "return").next().map(|_| Exit::Return);
                CallEffect {
                    exit: returns.or(body.contains('?').then_some(Exit::Try)),
                    ..CallEffect::UNKNOWN
                }
            }
            Declared::Struct
            | Declared::Variant
            | Declared::Type
            | Declared::Class
            | Declared::Enum => {
                let mut effect = CallEffect::PURE;
                let file = self.files.get(source)?;
                let members =
                    file.iter().flat_map(Routine::all).filter(|it| it.function().is_implicit);
                for member in members.filter(|it| it.function().owner == declared.name) {
                    effect = effect.or(self.body_effect(view, &member, depth)?);
                }
                // To make a value is to drop it later.
                let made = declared.parent().filter(|_| declared.kind == Declared::Variant);
                let made = made.map_or(&declared.name, |it| &it.name);
                if family == Family::Rust && self.drop_effect(made)? == Effect::Possible {
                    effect.effect = Effect::Possible;
                }
                // A base class or a field may have a constructor too.
                let has_constructors = !matches!(family, Family::Rust | Family::Go);
                CallEffect {
                    effect: effect.effect.max(if has_constructors {
                        Effect::Presumed
                    } else {
                        Effect::None
                    }),
                    allocates: has_constructors,
                    ..effect
                }
            }
            Declared::Method => {
                CallEffect { changes_receiver: family == Family::Cpp, ..CallEffect::UNKNOWN }
            }
            _ => CallEffect::UNKNOWN,
        })
    }

    pub fn body_effect(&self, view: &View, routine: &Routine, depth: usize) -> Result<CallEffect> {
        let (function, family) = (routine.function(), routine.file.flow.family);
        let is_lent = |holds| holds == Holds::Pointer;
        let changes_receiver =
            function.receiver.as_ref().map_or(family == Family::Cpp, |it| is_lent(it.holds));
        let unknown = CallEffect { changes_receiver, ..CallEffect::UNKNOWN };
        if function.body.is_none() || depth >= MOST_DEPTH {
            return Ok(unknown);
        }
        let key = routine.spot().location();
        if let Some(known) =
            self.bodies.borrow().get(&key).filter(|it| Arc::ptr_eq(&it.0, &routine.file.source))
        {
            return Ok(known.1);
        }
        let mut parameters = function.parameters.iter().flat_map(Pattern::variables);
        let writes_through = parameters.any(|it| it.holds == Holds::Reference);
        let effect = match self.unit_effect(view, &Unit::Function(routine.clone()), depth + 1)?.0 {
            _ if writes_through => Effect::Possible,
            // Another class may override it.
            Effect::None
                if !function.owner.is_empty() && !matches!(family, Family::Rust | Family::Go) =>
            {
                Effect::Presumed
            }
            effect => effect,
        };
        let effect = if effect == Effect::Possible {
            unknown
        } else {
            let allocates = self.allocates(view, routine, depth + 1)?;
            CallEffect { effect, is_constant: false, allocates, ..CallEffect::PURE }
        };
        self.bodies.borrow_mut().insert(key, (routine.file.source.clone(), effect));
        Ok(effect)
    }

    /// Whether its result may be a new object.
    fn allocates(&self, view: &View, routine: &Routine, depth: usize) -> Result<bool> {
        if routine.file.flow.family.has_ownership() {
            return Ok(false);
        }
        let trace = Unit::Function(routine.clone()).trace(&Knowledge::default());
        Ok(trace.events.iter().any(|it| it.kind == Kind::Allocation)
            || trace.control.contains_key("closure")
            || self
                .effects(view, &Vec::from_iter(&trace.calls), depth)?
                .values()
                .any(|it| it.allocates))
    }

    /// What running the code may do, and the first place that does it. Closures are only made.
    pub fn unit_effect(&self, view: &View, unit: &Unit, depth: usize) -> Result<(Effect, Spot)> {
        let trace = unit.trace(&Knowledge::default());
        let events = || trace.events.iter().filter(|it| depth > 0 || it.closure().is_none());
        let shows = |kind| {
            matches!(
                kind,
                Kind::Store
                    | Kind::Exit {
                        exit: Exit::Throw | Exit::Await | Exit::Yield | Exit::Defer,
                        ..
                    }
            )
        };
        if let Some(event) = events().find(|it| shows(it.kind)) {
            return Ok((Effect::Possible, event.at.clone()));
        }
        let calls: Vec<_> =
            trace.calls.iter().filter(|it| depth > 0 || !it.is_in_a_closure).collect();
        let effects = self.effects(view, &calls, depth)?;
        let worst = calls
            .iter()
            .rev()
            .map(|it| (effects[&it.name].effect, it.at.clone()))
            .max_by_key(|it| it.0);
        Ok(worst.unwrap_or((
            if trace.is_cut_short { Effect::Possible } else { Effect::None },
            unit.spot(),
        )))
    }

    pub fn view_of(&self, spot: &Spot) -> &View {
        let is_it =
            |it: &Arc<Source>| it.path == spot.file.source.path && it.text == spot.file.source.text;
        let is_new = self.proposed.plan.changes.iter().flat_map(|it| &it.after).any(is_it);
        if is_new { self.proposed.after } else { self.proposed.before }
    }

    pub fn types(&self, spots: &[&Spot]) -> Result<Vec<Option<String>>> {
        let Some(first) = spots.first() else { return Ok(Vec::new()) };
        let places: Vec<_> = spots.iter().map(|it| it.location()).collect();
        self.language.types(self.session, self.view_of(first), &places)
    }

    /// What the end of a variable may do.
    pub fn release_effect(&self, release: &Release) -> Result<Effect> {
        let asked = self.types(&[&release.variable])?.pop().flatten();
        let Some(written) = asked.or(release.written_type.as_ref().map(|it| it.text().into()))
        else {
            return Ok(Effect::Presumed);
        };
        Ok(match self.drop_effect(&written)? {
            // An object that nothing reads is there for its constructor and destructor.
            Effect::Presumed if !release.is_read => Effect::Possible,
            effect => effect,
        })
    }

    /// By the result that the called function is declared with.
    pub fn result_acts_when_dropped(&self, call: &Spot) -> Result<bool> {
        let hovers =
            self.session.hovers_at(self.language, self.view_of(call), &[call.location()])?;
        let hover = hovers.into_iter().flatten().next().unwrap_or_default();
        let result = hover.lines().find_map(|it| it.rsplit_once(" -> ")).map(|it| it.1);
        result.map_or(Ok(false), |it| Ok(self.drop_effect(it)? == Effect::Possible))
    }

    pub fn drop_effect(&self, written: &str) -> Result<Effect> {
        let view = self.proposed.before;
        if let Some(effect) = self.language.drop_effect(self.session, view, written)? {
            return Ok(effect);
        }
        let is_class = |it: &&str| {
            it.starts_with(char::is_uppercase) || written.contains("::") && !it.is_empty()
        };
        let names: BTreeSet<_> = written.split(|it| !is_word_char(it)).filter(is_class).collect();
        for name in &names {
            if self
                .language
                .search(self.session, view, name)?
                .iter()
                .any(|it| it.text.contains(&format!("~{name}")))
            {
                return Ok(Effect::Possible);
            }
        }
        Ok(if names.is_empty() { Effect::None } else { Effect::Presumed })
    }
}
