//! Matches a call's arguments to parameters, and orders them for the new ones.

use super::places::Place;
use super::syntax::{Argument, Form, Given, Parameter, Passing};

/// Which arguments each parameter gets, by their indexes.
pub(super) struct Binding {
    pub of: Vec<Vec<usize>>,
    /// The parameter at which a spread starts to fill positions. It has all that follow.
    spread: Option<usize>,
    /// `**options`, and the keywords that no parameter is named for.
    loose: Vec<usize>,
    /// The first `**options`.
    keywords: Option<usize>,
}

/// `None` if the call does not fit. The first `skipped` arguments are for no parameter, as the receiver is.
pub(super) fn bind(
    parameters: &[Parameter],
    arguments: &[Argument],
    skipped: usize,
    may_omit: bool,
) -> Option<Binding> {
    if arguments.get(..skipped)?.iter().any(|it| it.given != Given::Positional) {
        return None;
    }
    let find = |passing| parameters.iter().position(|it| it.passing == passing);
    let mut positions = (0..parameters.len()).filter(|it| parameters[*it].passing.has_position());
    let (mut of, mut loose) = (vec![Vec::new(); parameters.len()], Vec::new());
    let (mut spread, mut keywords) = (None, None);
    for (at, argument) in arguments.iter().enumerate().skip(skipped) {
        match &argument.given {
            Given::Positional | Given::Spread => {
                let index = spread.or_else(|| positions.next()).or(find(Passing::Rest))?;
                if argument.given == Given::Spread && parameters[index].passing.has_position() {
                    spread = Some(index);
                }
                of[index].push(at);
            }
            Given::Keyword(name) => {
                let is_it =
                    |it: &Parameter| it.passing.has_keyword() && it.name.as_ref() == Some(name);
                match parameters.iter().position(is_it) {
                    Some(index) if of[index].is_empty() => of[index].push(at),
                    Some(_) => return None,
                    None => loose.push(find(Passing::Keywords).map(|_| at)?),
                }
            }
            Given::Keywords => {
                loose.push(at);
                keywords.get_or_insert(at);
            }
        }
    }
    let binding = Binding { of, spread, loose, keywords };
    let is_served = |(index, it): (usize, &Parameter)| {
        it.is_optional
            || it.passing.is_variadic()
            || !binding.of[index].is_empty()
            || binding.may_fill(index, it)
    };
    (may_omit || parameters.iter().enumerate().all(is_served)).then_some(binding)
}

impl Binding {
    /// Whether a spread may have a value for the parameter.
    pub fn may_fill(&self, index: usize, parameter: &Parameter) -> bool {
        let is_open = self.of[index].is_empty();
        self.spread == Some(index)
            || is_open
                && self.spread.is_some_and(|it| it < index)
                && parameter.passing <= Passing::Rest
            || is_open && self.keywords.is_some() && parameter.passing.has_keyword()
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Content {
    Old(usize),
    /// The planner has a value for the place.
    New,
    /// It holds the position of one that is left out.
    Omitted,
}

/// One argument of the new call.
#[derive(Debug, PartialEq, Eq)]
pub(super) struct Passed {
    pub content: Content,
    pub place: Option<usize>,
    pub is_keyword: bool,
}

pub(super) struct Arrangement<'a> {
    pub parameters: &'a [Parameter],
    pub places: &'a [Place],
    pub arguments: &'a [Argument],
    pub binding: &'a Binding,
    /// For each place, whether the planner has a value for it.
    pub has_value: Vec<bool>,
    /// Whether a position can be held for an argument that is left out.
    pub can_omit: bool,
}

const SHIFTED: &str = "a spread passes its arguments, and their positions would shift";

impl Arrangement<'_> {
    /// The new arguments after the receiver, or why there are none that are sure to be right.
    pub fn arguments(&self) -> Result<Vec<Passed>, &'static str> {
        self.require_spreads_intact()?;
        let contents: Vec<_> = (0..self.places.len()).map(|at| self.contents(at)).collect();
        let needs_position = |at: &usize| {
            let Place { old, passing, has_one_name, .. } = &self.places[*at];
            let was_positional = contents[*at].iter().any(|it| !self.was_keyword(*it));
            !contents[*at].is_empty()
                && (!passing.has_keyword()
                    || old.is_some() && *old == self.binding.spread
                    || *passing == Passing::Either && was_positional && !has_one_name)
        };
        let positional = (0..self.places.len()).rfind(needs_position).map_or(0, |it| it + 1);
        let (mut passed, mut keywords, mut is_keyword) = (Vec::new(), Vec::new(), false);
        for (at, place) in self.places.iter().enumerate() {
            let with = |content, is_keyword| Passed { content, place: Some(at), is_keyword };
            let is_after_spread = self.places[..at]
                .iter()
                .any(|it| it.old.is_some() && it.old == self.binding.spread);
            match (&contents[at][..], at < positional) {
                (_, true) if is_after_spread => return Err(SHIFTED),
                ([], true) if self.can_omit => passed.push(with(Content::Omitted, false)),
                ([], true) => {
                    return Err("it leaves out an argument that would stand before others");
                }
                (all, true) => passed.extend(all.iter().map(|it| with(*it, false))),
                ([], false) => is_keyword = true,
                ([content, ..], false) => {
                    is_keyword |= is_after_spread
                        || place.passing == Passing::Keyword
                        || self.was_keyword(*content)
                        || *content == Content::New && place.is_optional
                        || self.overtakes(*content, &contents[at + 1..]);
                    if is_keyword { &mut keywords } else { &mut passed }
                        .push(with(*content, is_keyword));
                }
            }
        }
        let loose = self.binding.loose.iter().map(|it| Content::Old(*it));
        keywords.extend(loose.map(|content| Passed { content, place: None, is_keyword: true }));
        // Keywords keep the order in which they were evaluated, and new ones go before `**options`.
        let end = self.binding.keywords.unwrap_or(self.arguments.len());
        keywords
            .sort_by_key(|it| if let Content::Old(at) = it.content { (at, 1) } else { (end, 0) });
        Ok(passed.into_iter().chain(keywords).collect())
    }

    fn contents(&self, at: usize) -> Vec<Content> {
        match self.places[at].old.map_or(&[][..], |it| &self.binding.of[it]) {
            [] => Vec::from_iter(self.has_value[at].then_some(Content::New)),
            old => old.iter().map(|it| Content::Old(*it)).collect(),
        }
    }

    fn was_keyword(&self, content: Content) -> bool {
        matches!(content, Content::Old(at) if matches!(self.arguments[at].given, Given::Keyword(_)))
    }

    /// Whether it would be evaluated before an argument that came first, and that could show.
    fn overtakes(&self, content: Content, later: &[Vec<Content>]) -> bool {
        let Content::Old(own) = content else { return false };
        later.iter().flatten().any(|it| {
            let Content::Old(other) = *it else { return false };
            let forms = [own, other].map(|it| self.arguments[it].form);
            other < own && forms.contains(&Form::Calls) && !forms.contains(&Form::Literal)
        })
    }

    fn require_spreads_intact(&self) -> Result<(), &'static str> {
        let Self { parameters, places, binding, .. } = *self;
        let place_of = |index| places.iter().position(|it| it.old == Some(index));
        for (index, parameter) in
            parameters.iter().enumerate().filter(|it| binding.may_fill(it.0, it.1))
        {
            let is_same = |at: &usize| {
                let is_named_so = binding.keywords.is_none()
                    || parameter.name.as_ref() == Some(&places[*at].name);
                places[*at].passing == parameter.passing && !self.has_value[*at] && is_named_so
            };
            let at = place_of(index)
                .filter(is_same)
                .ok_or("a spread may pass a parameter that changes")?;
            if let Some(first) =
                binding.spread.filter(|it| *it < index && parameter.passing <= Passing::Rest)
                && place_of(first).map(|it| it + index - first) != Some(at)
            {
                return Err(SHIFTED);
            }
        }
        let collects = |list: &mut dyn Iterator<Item = Passing>| {
            list.filter(|it| *it == Passing::Keywords).count()
        };
        let is_dropped = collects(&mut parameters.iter().map(|it| it.passing))
            > collects(&mut places.iter().map(|it| it.passing));
        if is_dropped && !binding.loose.is_empty() {
            return Err("it passes keywords that nothing would take");
        }
        let is_taken = |at: &usize| {
            let is_it = |it: &Place| self.arguments[*at].given == Given::Keyword(it.name.clone());
            places.iter().any(|it| it.passing.has_keyword() && is_it(it))
        };
        match binding.loose.iter().any(is_taken) {
            true => Err("one of its keywords would go to the new parameter of that name"),
            false => Ok(()),
        }
    }
}

#[cfg(test)]
mod tests;
