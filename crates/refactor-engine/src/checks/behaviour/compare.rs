//! The rules: what must be alike in the traces of some code before and after.
//!
//! A change that only moves code is held to all of them. One that also rewrites operators or
//! control flow may be right in ways that are not seen here, so a difference in its values or
//! conditions is a doubt and no fault.

use std::collections::{BTreeSet, HashMap};

use refactor_syntax::flow::{CallForm, Exit};

use super::files::Spot;
use super::trace::{Event, Guard, GuardKind, Kind, Release, Temporary, Trace};

pub(super) enum Verdict {
    Same,
    Doubt(Spot, &'static str),
    Fault(Spot, &'static str),
}

impl Verdict {
    pub fn is_same(&self) -> bool {
        matches!(self, Self::Same)
    }

    /// The worse of the two, or the first if they are alike.
    pub fn and(self, other: Self) -> Self {
        match (&self, &other) {
            (Self::Same, _) | (Self::Doubt(..), Self::Fault(..)) => other,
            _ => self,
        }
    }
}

pub(super) const REWRITTEN: &str = "is rewritten, not just moved";

/// What the origin map says of the two sides.
pub(super) trait Origins {
    /// Whether the new text is the old text's.
    fn is_from(&self, new: &Spot, old: &Spot) -> bool;

    fn survives(&self, old: &Spot) -> bool;
}

pub(super) struct Comparison<'a> {
    pub before: &'a Trace,
    pub after: &'a Trace,
    pub origins: &'a dyn Origins,
    /// The function, for what concerns no one event.
    pub whole: &'a Spot,
    /// Whether some of the new text is a copy, so that operations may rightly be more.
    pub has_copies: bool,
    pub changes_signatures: bool,
    pub changes_own_signature: bool,
}

type Pair<'a> = (&'a Event, &'a Event);

fn by_id(trace: &Trace, is_wanted: impl Fn(&Event) -> bool) -> HashMap<u64, Vec<(usize, &Event)>> {
    let mut all = HashMap::<_, Vec<_>>::new();
    for (index, event) in trace.events.iter().enumerate().filter(|it| is_wanted(it.1)) {
        all.entry(event.id).or_default().push((index, event));
    }
    all
}

fn is_call(event: &Event) -> bool {
    matches!(event.kind, Kind::Call(_))
}

impl<'a> Comparison<'a> {
    pub fn verdict(&self) -> Verdict {
        if self.before.is_cut_short || self.after.is_cut_short {
            return Verdict::Doubt(
                self.whole.clone(),
                "has loops that are nested too deep to follow",
            );
        }
        let is_paired = |it: &Event| {
            it.acts()
                || it.kind == Kind::Result
                || it.kind == Kind::Query && self.changes_signatures
        };
        let mut partners = by_id(self.after, is_paired);
        partners.values_mut().for_each(|it| it.reverse());
        let (mut pairs, mut dropped) = (Vec::new(), Vec::new());
        for old in self.before.events.iter().filter(|it| is_paired(it)) {
            match partners.get_mut(&old.id).and_then(Vec::pop) {
                Some((index, new)) => pairs.push((index, (old, new))),
                None => dropped.extend(old.acts().then_some(old)),
            }
        }
        let mut added: Vec<_> = partners.into_values().flatten().filter(|it| it.1.acts()).collect();
        added.sort_by_key(|it| it.0);
        let added: Vec<_> = added.into_iter().map(|it| it.1).collect();
        let is_motion = self.is_motion()
            && added.iter().all(|it| pairs.iter().any(|(_, (old, _))| old.id == it.id));
        let judged = self
            .conditions(&pairs)
            .and(self.values(&pairs))
            .and(self.hoisting())
            .and(self.sinking());
        let judged = match judged {
            _ if is_motion => judged,
            _ if let Some(new) = added.iter().find(|it| is_call(it)) => {
                Verdict::Doubt(new.at.clone(), "is a new call, which may have effects")
            }
            _ => Verdict::Doubt(self.whole.clone(), REWRITTEN),
        };
        let counted = self.repeated(&added, &pairs).and(self.dropped(&dropped, &added));
        let converted = self.before.conversion.clone().map_or(Verdict::Same, |at| {
            Verdict::Doubt(
                at,
                "has errors of its own type, and they would be converted in one step",
            )
        });
        self.exits()
            .and(self.patterns())
            .and(counted)
            .and(self.order(&pairs, is_motion))
            .and(judged)
            .and(converted)
    }

    fn is_motion(&self) -> bool {
        let (old, new) = (self.before, self.after);
        fn is_kept<K: Ord>(
            old: &std::collections::BTreeMap<K, usize>,
            new: &std::collections::BTreeMap<K, usize>,
            may_grow: bool,
        ) -> bool {
            old.keys().eq(new.keys())
                && old.values().zip(new.values()).all(|(a, b)| a == b || may_grow && a < b)
        }
        !self.changes_own_signature
            && is_kept(&old.control, &new.control, self.has_copies)
            && (self.changes_signatures
                || old.leaves == new.leaves && is_kept(&old.operations, &new.operations, false)
                // An inlined body may use an argument twice, or not at all.
                || self.has_copies
                    && new.leaves.is_subset(&old.leaves)
                    && new.operations.keys().all(|it| old.operations.contains_key(it)))
    }

    /// A pattern that tests a value does not become a variable, which takes any.
    fn patterns(&self) -> Verdict {
        let (old, new) = (&self.before.arms, &self.after.arms);
        let count = |arms: &[(Spot, bool)]| arms.iter().filter(|it| it.1).count();
        let widened = old.iter().zip(new).find(|(was, is)| !was.1 && is.1);
        match widened.filter(|_| old.len() == new.len() && count(old) < count(new)) {
            Some((was, _)) => Verdict::Fault(was.0.clone(), "would match every value"),
            None => Verdict::Same,
        }
    }

    /// A `return` leaves the same function, and a `defer` waits for the same one.
    fn exits(&self) -> Verdict {
        const LEAVES_THE_CALLER: &str = "would leave its caller, or wait for it, instead";
        let returns = |trace: &'a Trace, is_inner| {
            let kind = Kind::Exit { exit: Exit::Return, is_inner };
            trace.events.iter().filter(move |it| it.kind == kind)
        };
        let inner = |trace: &'a Trace| returns(trace, true).count() + trace.inner_results;
        if inner(self.after) < inner(self.before)
            && returns(self.after, false).count() > returns(self.before, false).count()
            && self.after.control.get("closure") <= self.before.control.get("closure")
        {
            let at = returns(self.before, true).next().map_or(self.whole, |it| &it.at);
            return Verdict::Fault(at.clone(), LEAVES_THE_CALLER);
        }
        let is_exit = |it: &Event| matches!(it.kind, Kind::Exit { .. });
        let after = by_id(self.after, is_exit);
        let mut all: Vec<_> = by_id(self.before, is_exit).into_iter().collect();
        all.sort_by_key(|it| it.1[0].0);
        for (id, old) in all {
            let Some(new) = after.get(&id).filter(|it| it.len() == old.len()) else { continue };
            if let Some(((_, old), _)) = old.iter().zip(new).find(|(a, b)| a.1.kind != b.1.kind) {
                let problem = match old.kind {
                    Kind::Exit { is_inner: true, .. } => LEAVES_THE_CALLER,
                    _ => "would end with the new function, and not with the one that it is in now",
                };
                return Verdict::Fault(old.at.clone(), problem);
            }
        }
        Verdict::Same
    }

    fn repeated(&self, added: &[&Event], pairs: &[(usize, Pair)]) -> Verdict {
        for new in added {
            let first = pairs.iter().find(|(_, (old, _))| old.id == new.id);
            match first {
                Some((_, (old, first))) if is_call(new) && !first.excludes(new) => {
                    return Verdict::Fault(
                        old.at.clone(),
                        "may have effects, and would be evaluated more than once",
                    );
                }
                Some(_) => return Verdict::Doubt(self.whole.clone(), REWRITTEN),
                None => {}
            }
        }
        let is_allocation = |it: &Event| it.kind == Kind::Allocation;
        let (old, new) = (by_id(self.before, is_allocation), by_id(self.after, is_allocation));
        let is_repeated = |it: &&Event| {
            is_allocation(it) && new.get(&it.id).is_some_and(|new| new.len() > old[&it.id].len())
        };
        match self.before.events.iter().find(is_repeated).filter(|_| self.has_copies) {
            Some(old) => {
                Verdict::Fault(old.at.clone(), "would make several objects in place of one")
            }
            None => Verdict::Same,
        }
    }

    fn dropped(&self, dropped: &[&Event], added: &[&Event]) -> Verdict {
        let (old, new) = (self.before, self.after);
        let is_replaced = !self.changes_signatures
            && (!added.is_empty()
                || new.operations.iter().any(|(key, count)| old.operations.get(key) < Some(count))
                || new.control.iter().any(|(key, count)| old.control.get(key) < Some(count)));
        let has_fewer_closures = new.control.get("closure") < old.control.get("closure");
        let verdict = |event: &&Event| {
            let at = event.at.clone();
            match event.kind {
                Kind::Exit { .. } => Verdict::Doubt(self.whole.clone(), REWRITTEN),
                _ if has_fewer_closures && event.closure().is_some() => Verdict::Same,
                // Its expansion may have taken its place.
                Kind::Call(CallForm::Macro) if !self.changes_signatures => {
                    Verdict::Doubt(at, REWRITTEN)
                }
                Kind::Call(_) if !self.changes_signatures && self.origins.survives(&at) => {
                    Verdict::Fault(at, "may have effects, and would be evaluated at another time")
                }
                _ if is_replaced => Verdict::Doubt(at, "is replaced by other code"),
                _ => Verdict::Fault(at, "may have effects, and would no longer be evaluated"),
            }
        };
        dropped.iter().map(verdict).fold(Verdict::Same, Verdict::and)
    }

    fn order(&self, pairs: &[(usize, Pair)], is_motion: bool) -> Verdict {
        let counts = |it: &&(usize, Pair)| is_call(it.1.0) || is_motion && it.1.0.acts();
        let pairs: Vec<_> = pairs.iter().filter(counts).collect();
        let mut latest = 0;
        for (at, (index, (old, new))) in pairs.iter().enumerate() {
            let is_overtaken = |(other, (earlier, later)): &&&(usize, Pair)| {
                other > index
                    && earlier.closure() == old.closure()
                    && later.closure() == new.closure()
                    && !earlier.excludes(old)
                    && !later.excludes(new)
            };
            if *index < latest
                && let Some((_, (earlier, _))) = pairs[..at].iter().find(is_overtaken)
            {
                let problem = "may have effects, and would change places with other code that may";
                return Verdict::Fault(
                    if is_call(earlier) { earlier } else { old }.at.clone(),
                    problem,
                );
            }
            latest = latest.max(*index);
        }
        Verdict::Same
    }

    fn conditions(&self, pairs: &[(usize, Pair)]) -> Verdict {
        let acting = || pairs.iter().map(|it| it.1).filter(|it| it.0.acts());
        let kinds = |it: &'_ Event| it.conditions().map(|it| it.0).collect::<Vec<_>>();
        if let Some((old, _)) = acting().find(|(old, new)| kinds(old) != kinds(new)) {
            return Verdict::Fault(
                old.at.clone(),
                "may have effects, and would not be evaluated as often as it is now",
            );
        }
        match acting().find(|(old, new)| !old.conditions().eq(new.conditions())) {
            Some((old, _)) => {
                Verdict::Fault(old.at.clone(), "would run under a condition that has another value")
            }
            None => Verdict::Same,
        }
    }

    fn values(&self, pairs: &[(usize, Pair)]) -> Verdict {
        const CHANGED: &str = "would get another value: an assignment is lost or goes to a copy, \
                               or something is read across a change to it";
        let mut verdict = Verdict::Same;
        for (_, (old, new)) in pairs {
            let may_be_rearranged =
                self.changes_signatures && matches!(old.kind, Kind::Call(_) | Kind::Query);
            if !may_be_rearranged && old.operands.len() != new.operands.len() {
                verdict = verdict.and(Verdict::Doubt(old.at.clone(), REWRITTEN));
                continue;
            }
            for (index, (value, spot)) in old.operands.iter().enumerate() {
                let now = match may_be_rearranged {
                    // A format string stands for each variable that it names.
                    true => {
                        let same =
                            new.operands.iter().filter(|it| self.origins.is_from(&it.1, spot));
                        same.max_by_key(|it| it.0 == *value)
                    }
                    false => new.operands.get(index),
                };
                match now {
                    Some((now, _)) if now == value => {}
                    Some(_) if self.changes_signatures && !may_be_rearranged => {
                        verdict = verdict.and(Verdict::Doubt(spot.clone(), REWRITTEN));
                    }
                    Some(_) => return Verdict::Fault(spot.clone(), CHANGED),
                    None => {}
                }
            }
        }
        verdict
    }

    /// What may fail stays behind the tests that it was behind.
    fn hoisting(&self) -> Verdict {
        let may_fail = |it: &Event| matches!(it.kind, Kind::Failure | Kind::Access | Kind::Query);
        let before = by_id(self.before, may_fail);
        let mut verdict = Verdict::Same;
        for new in self.after.events.iter().filter(|it| may_fail(it)) {
            let Some(olds) = before.get(&new.id) else { continue };
            let lost = |old: &Event| {
                let tests = old
                    .guards
                    .iter()
                    .filter(|it| matches!(it.kind, GuardKind::Branch | GuardKind::Closure));
                let lost = tests.filter(|it| new.guards.iter().all(|kept| kept.test != it.test));
                lost.map(|it| it.inputs)
                    .chain((new.exits < old.exits).then_some(u64::MAX))
                    .reduce(|a, b| a | b)
            };
            let Some(lost) = olds.iter().map(|it| lost(it.1)).collect::<Option<Vec<_>>>() else {
                continue;
            };
            let at = olds[0].1.at.clone();
            verdict = verdict.and(
                match new.kind == Kind::Failure || lost.iter().all(|it| it & new.inputs != 0) {
                    true => Verdict::Fault(
                        at,
                        "may fail, and would be evaluated even where it is now skipped",
                    ),
                    false => Verdict::Doubt(at, "would be evaluated even where it is now skipped"),
                },
            );
        }
        verdict
    }

    /// What may fail gets no handler, and no test that could skip it.
    fn sinking(&self) -> Verdict {
        let may_fail = |it: &Event| matches!(it.kind, Kind::Failure | Kind::Access);
        let (before, after) = (by_id(self.before, may_fail), by_id(self.after, may_fail));
        let mut verdict = Verdict::Same;
        for old in self.before.events.iter().filter(|it| may_fail(it) && before[&it.id].len() == 1)
        {
            let Some(news) = after.get(&old.id) else { continue };
            let gains = |new: &Event, counts: fn(&Guard) -> bool| {
                new.guards.iter().filter(|it| counts(it)).count()
                    > old.guards.iter().filter(|it| counts(it)).count()
            };
            if news.iter().all(|it| gains(it.1, |it| it.catches)) {
                let judge = if old.kind == Kind::Failure { Verdict::Fault } else { Verdict::Doubt };
                verdict =
                    verdict.and(judge(old.at.clone(), "may fail, and a handler would catch that"));
            } else if old.kind == Kind::Failure
                && news.iter().all(|it| gains(it.1, |it| it.kind == GuardKind::Branch))
            {
                verdict = verdict.and(Verdict::Doubt(
                    old.at.clone(),
                    "may fail, and would no longer always be evaluated",
                ));
            }
        }
        verdict
    }

    /// The calls whose results would be held during other calls than they are now. Those that they
    /// are arguments of do not count.
    pub fn moved_temporaries(&self) -> Vec<&'a Spot> {
        let (old, new) = (by_id(self.before, is_call), by_id(self.after, is_call));
        let during = |trace: &Trace, own: &Temporary| -> BTreeSet<u64> {
            let events = trace.events[own.events.clone()].iter();
            let others = events.filter(|it| {
                old.contains_key(&it.id)
                    && new.contains_key(&it.id)
                    && !it.at.range.contains_range(own.at.range)
            });
            others.map(|it| it.id).collect()
        };
        let is_moved = |own: &&Temporary| {
            let mut same = self.after.temporaries.iter().filter(|it| it.maker == own.maker);
            same.next().is_some_and(|it| {
                let (was, is) = (during(self.before, own), during(self.after, it));
                let around = |trace: &Trace, own: &Temporary, id: &u64| {
                    trace.events[own.events.clone()].iter().any(|it| it.id == *id)
                };
                was.iter().any(|id| !around(self.after, it, id))
                    || is.iter().any(|id| !around(self.before, own, id))
            })
        };
        self.before.temporaries.iter().filter(is_moved).map(|it| &it.at).collect()
    }

    /// The variables whose values would be dropped at another point, if dropping them shows.
    pub fn moved_drops(&self) -> Vec<&'a Release> {
        let common = by_id(self.before, is_call);
        let last = |trace: &'a Trace| {
            let mut calls = vec![0];
            for event in &trace.events {
                calls.push(
                    calls[calls.len() - 1]
                        + usize::from(is_call(event) && common.contains_key(&event.id)),
                );
            }
            let drops =
                trace.drops.iter().map(|it| (it.maker, (calls.get(it.position).copied(), it)));
            drops.collect::<HashMap<_, _>>()
        };
        let (old, new) = (last(self.before), last(self.after));
        let mut moved = Vec::new();
        for (own, other) in [(&old, &new), (&new, &old)] {
            for (maker, (position, release)) in own.iter().filter(|it| it.1.0.is_some()) {
                let differs = match other.get(maker) {
                    Some((theirs, _)) => {
                        std::ptr::eq(own, &old) && theirs.is_some() && theirs != position
                    }
                    None => !self.changes_signatures,
                };
                moved.extend(differs.then_some(*release));
            }
        }
        moved.sort_by_key(|it| it.variable.location());
        moved
    }
}
