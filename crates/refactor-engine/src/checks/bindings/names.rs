//! Single names: each that is carried elsewhere, or that stays beside a namesake which comes or
//! goes, is resolved before and after the change.
//!
//! ```text
//! let outer = b + 1; let b = 7; outer + b    with `outer` inlined, its `b` would be the 7
//! ```

use std::collections::BTreeMap;

use refactor_syntax::code::{Parsed, member};
use refactor_syntax::flow::Family;
use refactor_syntax::tree;
use refactor_syntax::{Kind, NameRole};
use refactor_text::TextRange;

use super::Comparison;
use super::at_risk::{AtRisk, Pair};
use super::changes::Changes;
use crate::api::request::Risk;
use crate::api::{Result, count};
use crate::semantics::{ChangedSymbol, Clash, Found, Language, Name, Outcome, Problem, Support};
use crate::workspace::{Location, Relation, Source, View};

/// What each token refers to.
type Meanings = BTreeMap<Location, Vec<Found>>;

impl Comparison<'_> {
    /// `symbols` have a check of their own.
    pub(super) fn check_names(
        &self,
        language: &dyn Language,
        changes: &Changes,
        symbols: &[ChangedSymbol],
    ) -> Result<Outcome> {
        let mut at_risk = self.at_risk(language, changes, symbols)?;
        let (before, after) = self.ask(language, &mut at_risk)?;
        self.require_same(language, &at_risk.pairs, &before, &after)?;
        for name in &at_risk.patterns {
            self.require_no_pattern(name, &after)?;
        }
        for name in &at_risk.redeclared {
            self.require_still_used(name, &before[&name.location()], &at_risk.successors, &after)?;
        }
        at_risk.written.retain(|it| after[&it.location()].is_empty() && !self.is_half_blind);
        let is_unknown = |it: &&Pair| {
            it.is_carried
                && !it.name.provides()
                && it.name.support != Support::Unreliable
                && before[&it.before].is_empty()
        };
        Ok(self.require_resolved(&at_risk.written)?.and(
            match at_risk.pairs.iter().filter(is_unknown).count() {
                _ if !changes.unread.is_empty() => {
                    Outcome::partial(format!("no parser for {}", changes.unread.join(", ")))
                }
                0 => Outcome::Passed,
                unknown => Outcome::partial(format!(
                    "the server resolves nothing at {} in the moved text",
                    count(unknown, "name")
                )),
            },
        ))
    }

    /// What the names mean before and after. Each change of view costs the server work, so all
    /// questions about one go together. The namesakes that turn out to matter join `pairs`.
    fn ask(&self, language: &dyn Language, at_risk: &mut AtRisk) -> Result<(Meanings, Meanings)> {
        let (old, new) = (self.proposed.before, self.proposed.after);
        let AtRisk { pairs, near_departures, near_arrivals, .. } = at_risk;
        let asked =
            pairs.iter().chain(near_departures.iter().map(|it| &it.1)).map(|it| it.before.clone());
        let mut before = self.resolve(
            language,
            old,
            asked.chain(at_risk.redeclared.iter().map(|it| it.location())),
        )?;
        near_departures
            .retain(|(provider, pair)| before[&pair.before].iter().any(|it| is_at(it, provider)));
        pairs.extend(near_departures.drain(..).map(|it| it.1));

        let known = pairs.iter().filter(|it| !before[&it.before].is_empty());
        let asked = known.chain(near_arrivals.iter().map(|it| &it.1)).map(|it| it.after.clone());
        let names = at_risk.written.iter().chain(&at_risk.patterns).chain(&at_risk.successors);
        let after = self.resolve(language, new, asked.chain(names.map(|it| it.location())))?;
        near_arrivals.retain(|(provider, pair)| {
            after[&pair.after].is_empty() || after[&pair.after].iter().any(|it| is_at(it, provider))
        });

        let asked = near_arrivals.iter().map(|it| it.1.before.clone());
        before.extend(self.resolve(language, old, asked.filter(|it| !before.contains_key(it)))?);
        pairs.extend(near_arrivals.drain(..).map(|it| it.1));
        Ok((before, after))
    }

    /// A language chooses a configuration to suit all the tokens that it is asked about, so the two
    /// sides may have seen different `cfg` twins. Those that differ are asked again, by themselves.
    fn require_same(
        &self,
        language: &dyn Language,
        pairs: &[Pair],
        before: &Meanings,
        after: &Meanings,
    ) -> Result<()> {
        let mut differing = Vec::new();
        for pair in pairs {
            differing.extend(self.problem(language, pair, before, after)?.map(|_| pair));
        }
        let after = self.resolve(
            language,
            self.proposed.after,
            differing.iter().map(|it| it.after.clone()),
        )?;
        let mut again = self.resolve(
            language,
            self.proposed.before,
            differing.iter().map(|it| it.before.clone()),
        )?;
        // Silence the second time does not take back an answer.
        again
            .iter_mut()
            .filter(|it| it.1.is_empty())
            .for_each(|(at, found)| found.clone_from(&before[at]));
        for pair in differing {
            if let Some(problem) = self.problem(language, pair, &again, &after)? {
                let (name, rival) =
                    (pair.name.text().to_owned(), after[&pair.after].first().cloned());
                return Err(self.conflict(&Clash {
                    location: pair.after.clone(),
                    name,
                    problem,
                    rival,
                })?);
            }
        }
        Ok(())
    }

    fn resolve(
        &self,
        language: &dyn Language,
        view: &View,
        tokens: impl Iterator<Item = Location>,
    ) -> Result<Meanings> {
        let mut tokens: Vec<_> = tokens.collect();
        tokens.sort();
        tokens.dedup();
        let found = if tokens.is_empty() {
            Vec::new()
        } else {
            language.resolve(self.session, view, &tokens)?
        };
        Ok(tokens.into_iter().zip(found).collect())
    }

    fn problem(
        &self,
        language: &dyn Language,
        pair: &Pair,
        before: &Meanings,
        after: &Meanings,
    ) -> Result<Option<Problem>> {
        let Some(before) = before.get(&pair.before).filter(|it| !it.is_empty()) else {
            return Ok(None);
        };
        let after = &after[&pair.after];
        if before.iter().any(|was| after.iter().any(|now| self.is_same(was, now))) {
            return Ok(None);
        }
        let is_removed =
            |it: &Found| start(it).is_some_and(|it| self.destinations.all(&it).is_empty());
        Ok(match after.first() {
            // A later step may declare it again, so this waits for the end.
            None if !pair.is_carried && before.iter().any(is_removed) => None,
            _ if self.is_looked_up_on_a_value(pair)? => None,
            None => (!self.is_half_blind).then_some(Problem::Unresolved),
            Some(Found::Outside(now, _)) if matches!(&before[0], Found::Outside(was, _) if language.are_equivalent(pair.name.text(), was, now)) => {
                None
            }
            Some(now) if self.is_passed_in(language, pair, &before[0], now)? => None,
            Some(_) => Some(Problem::MeansAnother),
        })
    }

    /// Whether it is a member of a variable, in a language that looks members up as the program runs.
    /// The value then decides what it means, whatever type the server takes that to have.
    fn is_looked_up_on_a_value(&self, pair: &Pair) -> Result<bool> {
        let source = self.session.files().require(self.proposed.before, &pair.before.path)?;
        let is_dynamic =
            |it: &refactor_syntax::Language| Family::of(*it).is_some_and(|it| !it.copies_objects());
        let language = source.language.filter(is_dynamic);
        let Some(language) = language.filter(|_| pair.name.role == NameRole::Member) else {
            return Ok(false);
        };
        let Some(file) = Parsed::of(language, &source.text).map_err(|it| source.past_limit(it))?
        else {
            return Ok(false);
        };
        let name = file.node(TextRange::at(pair.before.offset, pair.name.range.len()));
        let base = name.parent().and_then(member).map(|it| it.0);
        let Some(root) = std::iter::successors(base, |it| it.named_child(0)).last() else {
            return Ok(false);
        };
        let locals = file.locals(root);
        let variable = locals.at(tree::range(root)).and_then(|it| it.variable);
        let declared = variable.map(|it| file.node(locals.variables[it].declared));
        Ok(pair.is_carried
            && declared
                .is_some_and(|it| !tree::ancestors(it).any(|it| it.kind().starts_with("import_"))))
    }

    /// Whether `now` is what has become of the declaration `was`.
    fn is_same(&self, was: &Found, now: &Found) -> bool {
        match (was, now) {
            (Found::Outside(old, from), Found::Outside(new, to)) => (old, from) == (new, to),
            (Found::Inside(old, from), Found::Inside(new, to)) => {
                let was = old.location(from.start());
                let in_place = self.proposed.plan.map(&was);
                // A module is found as the start of its file.
                let is_file = from.start() == 0.into() && to.start() == 0.into();
                let places = self.destinations.all(&was).into_iter().map(|it| it.1);
                // One that is merged into another becomes that one.
                let is_merged =
                    || self.proposed.plan.relocations().contains(&(&old.path, &new.path));
                is_file && in_place.as_ref().map_or_else(is_merged, |it| it.path == new.path)
                    || places.chain(in_place).any(|it| is_at(now, &it))
            }
            _ => false,
        }
    }

    /// Where a variable and its use end up in different functions, another variable must take its
    /// place: a parameter, an argument or a result.
    fn is_passed_in(
        &self,
        language: &dyn Language,
        pair: &Pair,
        was: &Found,
        now: &Found,
    ) -> Result<bool> {
        let (files, after) = (self.session.files(), self.proposed.after);
        let Some(declared) = start(was) else { return Ok(false) };
        // A script's top-level code has its variables too.
        let is_copied = self.destinations.by(Relation::Copied, &pair.before).is_some();
        let old = files.require(self.proposed.before, &pair.before.path)?;
        let is_top_level = !is_copied && function_at(&old, &pair.before)?.is_none();
        if !self.is_variable(language, self.proposed.before, was, is_top_level)?
            || !self.is_variable(language, after, now, is_top_level)?
        {
            return Ok(false);
        }
        let function = |at: &Location| {
            Ok((at.path.clone(), function_at(&*files.require(after, &at.path)?, at)?))
        };
        let own: Result<_> = function(&pair.after);
        let mut places = self.destinations.all(&declared);
        places.retain(|it| it.0 != Relation::Copied);
        Ok((pair.is_carried || !places.is_empty())
            && places.iter().all(|it| function(&it.1) != own))
    }

    fn is_variable(
        &self,
        language: &dyn Language,
        view: &View,
        found: &Found,
        is_top_level: bool,
    ) -> Result<bool> {
        let Found::Inside(source, range) = found else { return Ok(false) };
        let names = language.names_in(self.session, view, source, &[*range])?.unwrap_or_default();
        let is_an_item = |it: &refactor_syntax::Declaration| {
            it.name_range == *range && !matches!(it.kind, Kind::Variable | Kind::Constant)
        };
        Ok(match names.first().map(|it| it.role) {
            Some(NameRole::Declaration) if is_top_level => {
                source.language.is_some_and(|it| it.nests_by_indentation())
                    && !source.declarations()?.iter().any(is_an_item)
            }
            role => matches!(role, Some(NameRole::Local | NameRole::Shorthand)),
        })
    }

    /// A new variable with the name of a constant is a pattern that matches that constant.
    fn require_no_pattern(&self, name: &Name, after: &Meanings) -> Result<()> {
        let location = name.location();
        let Some(rival) = after[&location].iter().find(|it| !is_at(it, &location)).cloned() else {
            return Ok(());
        };
        let clash = Clash {
            location,
            name: name.text().into(),
            problem: Problem::BecomesPattern,
            rival: Some(rival),
        };
        Err(self.conflict(&clash)?)
    }

    /// The origin map cannot tell which of several like tokens took the place of one that is gone.
    /// So if the plan declares its name anew, one of them must still mean what it did.
    fn require_still_used(
        &self,
        dropped: &Name,
        meant: &[Found],
        rewritten: &[&Name],
        after: &Meanings,
    ) -> Result<()> {
        let stays = |it: &&Found| {
            start(it).is_some_and(|it| self.destinations.by(Relation::Kept, &it).is_some())
        };
        let Some(was) = meant.iter().find(stays) else { return Ok(()) };
        let alike: Vec<_> = rewritten.iter().filter(|it| it.text() == dropped.text()).collect();
        if alike.is_empty()
            || alike.iter().any(|it| after[&it.location()].iter().any(|now| self.is_same(was, now)))
        {
            return Ok(());
        }
        let location = self.proposed.plan.map(&dropped.location()).unwrap_or(alike[0].location());
        Err(self.conflict(&Clash {
            location,
            name: dropped.text().into(),
            problem: Problem::MeansAnother,
            rival: None,
        })?)
    }

    fn require_resolved(&self, missing: &[&Name]) -> Result<Outcome> {
        let Some(first) = missing.first() else { return Ok(Outcome::Passed) };
        let message = format!(
            "`{}` would not resolve at {}",
            first.text(),
            first.source.place(first.range.start())
        );
        let sites = missing.iter().map(|it| it.source.site(it.range.start())).collect();
        let advice = "declare or import it first (places are in the proposed text)";
        self.session.task.risk(Risk::NewErrors, message, advice, sites)
    }
}

fn start(found: &Found) -> Option<Location> {
    match found {
        Found::Inside(source, range) => Some(source.location(range.start())),
        Found::Outside(..) => None,
    }
}

fn is_at(found: &Found, location: &Location) -> bool {
    matches!(found, Found::Inside(source, range) if source.path == location.path && range.contains_inclusive(location.offset))
}

/// The innermost function around a place.
fn function_at(source: &Source, at: &Location) -> Result<Option<TextRange>> {
    let functions = source
        .declarations()?
        .into_iter()
        .filter(|it| matches!(it.kind, Kind::Function | Kind::Method));
    Ok(functions.map(|it| it.range).filter(|it| it.contains(at.offset)).min_by_key(|it| it.len()))
}
