//! Where each parameter stands afterwards, in each declaration, and how calls may pass it.

use super::asked::{Asked, input};
use super::change::Change;
use super::grammar::{Fragment, Rules};
use super::syntax::{Function, Parameter, Passing};
use crate::api::{Result, text};

/// One parameter of one declaration, after the change.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(super) struct Place {
    pub name: String,
    /// `None` for one that only this declaration has.
    pub slot: Option<usize>,
    /// Its index in this declaration before.
    pub old: Option<usize>,
    pub passing: Passing,
    pub is_optional: bool,
    /// Whether every declaration calls it so, and a keyword therefore reaches any of them.
    pub has_one_name: bool,
}

/// What `--order` says besides the order of the slots.
#[derive(Default)]
pub(super) struct Order {
    is_given: bool,
    lacks_rest: bool,
    /// How many names stand before a `/`, and before a `*`.
    slash: Option<usize>,
    star: Option<usize>,
}

impl Order {
    /// Takes the markers out of the asked order, and adds the variadic parameters that it leaves out.
    pub fn take(asked: &mut Asked<Fragment>, function: &Function, rules: &Rules) -> Self {
        let mut order = Self { is_given: !asked.order.is_empty(), ..Self::default() };
        for name in std::mem::take(&mut asked.order) {
            match name.as_str() {
                "/" if rules.has_keywords => order.slash = Some(asked.order.len()),
                "*" if rules.has_keywords => order.star = Some(asked.order.len()),
                name => asked.order.push(name.trim_start_matches(['*', '.']).to_owned()),
            }
        }
        for parameter in function.parameters.iter().filter(|it| it.passing.is_variadic()) {
            let Some(name) = parameter.name.as_ref().filter(|_| order.is_given) else { continue };
            let name = asked.rename.iter().find(|it| it.0 == *name).map_or(name, |it| &it.1);
            if !asked.order.contains(name) && asked.remove.iter().all(|it| it.0 != *name) {
                order.lacks_rest |= parameter.passing == Passing::Rest;
                asked.order.push(name.clone());
            }
        }
        order
    }

    fn has_markers(&self) -> bool {
        self.slash.or(self.star).is_some()
    }

    fn marked(&self, at: usize) -> Passing {
        match () {
            () if self.slash.is_some_and(|it| at < it) => Passing::Positional,
            () if self.star.is_some_and(|it| it <= at) => Passing::Keyword,
            () => Passing::Either,
        }
    }
}

/// For each parameter of `named`, the same one of `own`.
pub(super) fn counterparts(named: &Function, own: &Function, rules: &Rules) -> Vec<Option<usize>> {
    let by_name = |list: &[Parameter], wanted: &Parameter| {
        let is_it = |it: &Parameter| it.name == wanted.name && !it.passing.is_variadic();
        list.iter().position(is_it).filter(|_| rules.has_keywords)
    };
    let find = |(index, wanted): (usize, &Parameter)| {
        if wanted.passing.is_variadic() {
            return own.parameters.iter().position(|it| it.passing == wanted.passing);
        }
        let in_place = own.parameters.get(index).filter(|it| {
            it.passing.has_position()
                && wanted.passing.has_position()
                && by_name(&named.parameters, it).is_none()
        });
        by_name(&own.parameters, wanted).or(in_place.map(|_| index))
    };
    named.parameters.iter().enumerate().map(find).collect()
}

/// The places of the declaration that the caller named.
pub(super) fn of_named(
    function: &Function,
    change: &Change<Fragment>,
    order: &Order,
    rules: &Rules,
) -> Result<Vec<Place>> {
    let plain = if rules.has_keywords { Passing::Either } else { Passing::Positional };
    let mut places = Vec::<Place>::new();
    for (index, slot) in change.slots.iter().enumerate() {
        let old = slot.origin.map(|it| &function.parameters[it]);
        let is_past_positions = |it: &Place| matches!(it.passing, Passing::Rest | Passing::Keyword);
        let first_field = slot.fields.iter().map(|it| function.parameters[*it].passing).min();
        let passing = match old.map(|it| it.passing).or(first_field) {
            Some(passing) if passing.is_variadic() => passing,
            _ if order.has_markers() => order.marked(index),
            Some(passing) => passing,
            None if rules.has_keywords && places.iter().any(is_past_positions) => Passing::Keyword,
            None => plain,
        };
        let is_optional = slot.default.is_some() || old.is_some_and(|it| it.is_optional);
        let name = slot.name.clone();
        let place = Place {
            name,
            slot: Some(index),
            old: slot.origin,
            passing,
            is_optional,
            has_one_name: true,
        };
        let must_follow = |it: &Place| {
            it.passing > passing || passing.has_position() && it.is_optional && !is_optional
        };
        let is_free = match order.is_given {
            true => order.lacks_rest && passing == Passing::Rest,
            false => old.is_none(),
        };
        let at = places.iter().position(must_follow).filter(|_| is_free);
        places.insert(at.unwrap_or(places.len()), place);
    }
    // A new one before a `/` has no keyword either.
    let last = places.iter().rposition(|it| it.passing == Passing::Positional).unwrap_or_default();
    for place in places[..last].iter_mut().filter(|it| it.old.is_none()) {
        place.passing = Passing::Positional;
    }
    require_valid(&places, rules).map(|()| places)
}

fn require_valid(places: &[Place], rules: &Rules) -> Result<()> {
    for (first, second) in places.iter().zip(places.iter().skip(1)) {
        let lacks_default = rules.has_keywords
            && second.passing.has_position()
            && first.is_optional
            && !second.is_optional;
        let problem = match () {
            () if second.passing < first.passing => "calls pass them in different ways",
            () if lacks_default => "only the first would have a default",
            () => continue,
        };
        let message = format!("`{}` cannot stand before `{}`: {problem}", first.name, second.name);
        return Err(input(message, text!["give another ", Flag::Order, ", or a ", Flag::Default]));
    }
    Ok(())
}

/// The places of another declaration, which may have fewer parameters, more, or other names.
pub(super) fn of_other(
    own: &Function,
    counterparts: &[Option<usize>],
    named: &[Place],
    change: &Change<Fragment>,
    order: &Order,
    rules: &Rules,
) -> Vec<Place> {
    let kept = |index: usize| {
        let Parameter { name, passing, is_optional, .. } = &own.parameters[index];
        let (name, passing, is_optional) =
            (name.clone().unwrap_or_default(), *passing, *is_optional);
        Place { name, slot: None, old: Some(index), passing, is_optional, has_one_name: true }
    };
    let is_lacking = |it: &Place| it.old.is_some_and(|it| counterparts[it].is_none());
    let is_own = |it: &Place| it.passing.has_position() && it.old.is_some() && !is_lacking(it);
    let end_of_own = named.iter().rposition(is_own).map_or(0, |it| it + 1);
    // What follows its last parameter it ignores, or takes through a variadic one.
    let cut = (end_of_own..named.len())
        .find(|at| is_lacking(&named[*at]) && !named[*at].passing.is_variadic());
    let collects = own.parameters.iter().any(|it| it.passing == Passing::Keywords);
    let mut places = Vec::new();
    for (at, place) in named.iter().enumerate() {
        let is_cut = cut.is_some_and(|it| it <= at) && (collects || !rules.has_keywords);
        match (place.old.map(|it| counterparts[it]), place.slot.map(|it| &change.slots[it])) {
            (Some(Some(index)), Some(slot)) => {
                let old = kept(index);
                let is_renamed = slot.former_name.as_ref() == Some(&old.name);
                places.push(Place {
                    name: if is_renamed { slot.name.clone() } else { old.name.clone() },
                    slot: place.slot,
                    passing: if order.has_markers() { place.passing } else { old.passing },
                    is_optional: old.is_optional || slot.default.is_some(),
                    ..old
                });
            }
            (Some(_), _) if at < end_of_own => {
                places.push(Place { name: format!("_{}", place.name), old: None, ..place.clone() });
            }
            (None, _) if !is_cut => places.push(place.clone()),
            _ => {}
        }
    }
    places.extend(
        (0..own.parameters.len()).filter(|it| !counterparts.contains(&Some(*it))).map(kept),
    );
    places.sort_by_key(|it| {
        (it.passing, rules.has_keywords && it.passing.has_position() && it.is_optional)
    });
    places
}
