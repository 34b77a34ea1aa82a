//! A symbol that is renamed or moved: its occurrences must still mean it, and no other token may.
//!
//! ```text
//! let label = |n| ..;  format_cents(1)    renamed to `label`, the call would mean the closure
//! ```

use std::collections::{BTreeMap, BTreeSet};

use refactor_syntax::NameRole;

use super::Comparison;
use crate::api::request::Risk;
use crate::api::{Error, ErrorKind, Result, count};
use crate::semantics::{
    Binding, ChangedSymbol, Clash, Language, Ledger, Outcome, Problem, Verdict,
};
use crate::workspace::{Destinations, Location, Origin, Plan, Relation};

/// The name that the plan gives the ledger's symbol, if it renames it.
pub(in crate::checks) fn new_name(plan: &Plan, ledger: &Ledger) -> Option<String> {
    let anchor = Destinations::of(plan)
        .by(Relation::Renamed, &ledger.occurrences[ledger.anchor].location())?;
    let change = plan.change_to(&anchor.path)?;
    let name = &change.after.as_ref()?.text[change.origins.at(anchor.offset)?.range];
    Some(name.trim_start_matches("r#").to_owned())
}

impl Comparison<'_> {
    /// `None` if the plan leaves the declaration as it is, or removes it.
    pub(super) fn changed_symbol<'l>(&self, ledger: &'l Ledger) -> Option<ChangedSymbol<'l>> {
        let declared = ledger.occurrences[ledger.anchor].location();
        let (relation, name) = match new_name(self.proposed.plan, ledger) {
            Some(name) => (Relation::Renamed, name),
            None => (Relation::Moved, ledger.name.clone()),
        };
        let anchor = self.destinations.by(relation, &declared)?;
        let mut symbol = ChangedSymbol { ledger, name, anchor, expected: Default::default() };
        let occurrences = self.occurrences(&symbol).into_iter();
        symbol.expected =
            occurrences.filter(|(_, id)| ledger.verdicts[*id].is_ours()).map(|it| it.0).collect();
        Some(symbol)
    }

    /// A token counts as renamed only if a settled ledger has it as the symbol. Otherwise a planner
    /// could keep any change from the checks by calling it a rename.
    pub(super) fn require_accounted_for(&self, symbols: &[ChangedSymbol]) -> Result<Outcome> {
        let ours = symbols.iter().flat_map(|it| it.ledger.ours());
        let known: BTreeSet<_> = ours.map(|(_, it)| it.location()).collect();
        for span in self.proposed.plan.changes.iter().flat_map(|it| it.origins.spans()) {
            if let Origin::From(Relation::Renamed, from) = &span.origin
                && !known.contains(from)
            {
                let source = self.session.files().require(self.proposed.before, &from.path)?;
                let message = format!(
                    "the name at {} would change, but nothing shows what it means",
                    source.place(from.offset)
                );
                return self.session.task.risk(
                    Risk::Unverified,
                    message,
                    "rename it by itself",
                    vec![source.site(from.offset)],
                );
            }
        }
        Ok(Outcome::Passed)
    }

    /// The ledger's occurrences that have the symbol's name afterwards, by their places then.
    fn occurrences(&self, symbol: &ChangedSymbol) -> BTreeMap<Location, usize> {
        let mut found = BTreeMap::new();
        for (id, occurrence) in
            symbol.ledger.occurrences.iter().enumerate().filter(|it| it.1.is_code)
        {
            let places = self.destinations.all(&occurrence.location()).into_iter();
            let named = places
                .filter(|(relation, _)| (*relation == Relation::Renamed) == symbol.is_renamed());
            found.extend(named.map(|(_, location)| (location, id)));
        }
        found
    }

    pub(super) fn check_symbol(&self, symbol: &ChangedSymbol) -> Result<Outcome> {
        let (session, ledger) = (self.session, symbol.ledger);
        let language =
            session.language_of(&symbol.anchor.path).unwrap_or(session.default_language());
        let bindings = language.bindings(session, self.proposed, symbol)?;
        let (occurrences, mut clashes) = (self.occurrences(symbol), bindings.clashes);
        for (location, binding) in bindings.tokens {
            let id = occurrences.get(&location).copied();
            let was = id.map(|id| (&ledger.occurrences[id], &ledger.verdicts[id]));
            // A move leaves a token alone that the caller had to decide: it may serve a twin too.
            let must_hold = was.is_some_and(|(it, verdict)| match symbol.is_renamed() {
                true => it.is_resolved && verdict.is_ours(),
                false => {
                    it.is_resolved && *verdict == Verdict::This && !it.is_optional && !it.is_decided
                }
            });
            let was_another = match was {
                Some((it, verdict)) => *verdict == Verdict::Other && !it.is_optional,
                // An alias that keeps the old name has to spell the new one.
                None => {
                    symbol.is_renamed()
                        && !self.is_respelled(&location)
                        && !self.is_new_keyword(language, &location)?
                }
            };
            let (problem, rival) = match binding {
                Binding::This if was_another => (Problem::Captured, None),
                Binding::Other(rival) if must_hold => (Problem::LosesSymbol, rival),
                Binding::Nothing if must_hold && !self.is_half_blind => (Problem::Unresolved, None),
                _ => continue,
            };
            clashes.push(Clash { location, name: symbol.name.clone(), problem, rival });
        }
        if let Some(clash) = clashes.into_iter().min_by_key(|it| it.problem) {
            return Err(self.symbol_conflict(language, symbol, clash)?);
        }
        let risk = bindings.risk.map(|it| session.task.refuse_unless_allowed(it)).transpose()?;
        Ok(risk.unwrap_or(Outcome::Passed).and(match bindings.unknown {
            0 => Outcome::Passed,
            unknown => Outcome::partial(format!(
                "the server resolves nothing at {} of `{}`",
                count(unknown, "occurrence"),
                symbol.name
            )),
        }))
    }

    /// A keyword that the plan writes for an argument meant nothing before, so nothing captures it.
    fn is_new_keyword(&self, language: &dyn Language, location: &Location) -> Result<bool> {
        let change = self.proposed.plan.change_to(&location.path);
        let span = change.and_then(|it| it.origins.at(location.offset));
        let written = span.filter(|it| it.origin == Origin::Written);
        let Some((source, span)) = change.and_then(|it| it.after.as_ref()).zip(written) else {
            return Ok(false);
        };
        let names = language.names_in(self.session, self.proposed.after, source, &[span.range])?;
        Ok(names.into_iter().flatten().next().is_some_and(|it| it.role == NameRole::Member))
    }

    fn is_respelled(&self, location: &Location) -> bool {
        let change = self.proposed.plan.change_to(&location.path);
        change
            .and_then(|it| it.origins.at(location.offset))
            .is_some_and(|it| it.origin == Origin::Respelled)
    }

    fn symbol_conflict(
        &self,
        language: &dyn Language,
        symbol: &ChangedSymbol,
        mut clash: Clash,
    ) -> Result<Error> {
        if clash.problem == Problem::Captured {
            let source = self.session.files().require(self.proposed.after, &clash.location.path)?;
            let (source, offset) = self.proposed.plan.origin(&source, clash.location.offset);
            let meant =
                language.resolve(self.session, self.proposed.before, &[source.location(offset)])?;
            clash.rival = meant.into_iter().flatten().next();
        }
        if !symbol.is_renamed() {
            return self.conflict(&clash);
        }
        let (old, new, site) = (&symbol.ledger.name, &symbol.name, self.site(&clash.location)?);
        let message = format!(
            "with `{old}` named `{new}`, the name at {}:{} {}",
            site.path, site.line, clash.problem
        );
        let sites = self.sites(site, &clash);
        let hint = match sites.len() {
            1 => "choose another name".to_owned(),
            _ => format!("choose another name, or rename the other `{new}` first"),
        };
        let declaration = self.site(&symbol.anchor)?.noted("the declaration");
        let declaration = Some(declaration).filter(|_| clash.location != symbol.anchor);
        Ok(Error::new(ErrorKind::Conflict, message, hint).at(declaration.into_iter().chain(sites)))
    }
}
