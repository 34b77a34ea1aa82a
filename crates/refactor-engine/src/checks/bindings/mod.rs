//! The `bindings` check: after a refactoring, every name means what it did.
//!
//! The origin map says which names are at risk, and the language says what each means.
//!
//! | the plan | what must hold | where |
//! |---|---|---|
//! | renames or moves a symbol | its occurrences, and no others, are one symbol | `symbols` |
//! | moves or copies a name | it resolves to the same declaration | `names` |
//! | adds or removes a declaration or an import | so do the namesakes that stay | `names` |
//! | writes a name | it resolves | `names` |
//! | removes a declaration | no use is left behind, once the whole change is made | `lost` |
//!
//! Nothing else can change its meaning, so nothing else is asked.

mod at_risk;
mod changes;
mod lost;
mod names;
mod symbols;
#[cfg(test)]
mod tests;

pub(super) use lost::find as lost_names;
pub(super) use symbols::new_name;

use self::changes::Changes;
use crate::api::report::Site;
use crate::api::{Error, ErrorKind, Result};
use crate::semantics::{Clash, Found, Ledger, Outcome, Problem, Proposed, Session};
use crate::workspace::{Destinations, Location, Origin};

/// One plan under the check.
struct Comparison<'a> {
    session: &'a Session<'a>,
    proposed: Proposed<'a>,
    destinations: Destinations<'a>,
    /// Whether the server may fail to resolve what is right, as a crate that a proposed manifest adds.
    is_half_blind: bool,
}

/// `ledgers` are those that the planner settled.
pub(super) fn check(session: &Session, proposed: Proposed, ledgers: &[Ledger]) -> Result<Outcome> {
    let is_half_blind = session.languages().any(|it| it.blind_spot(proposed.after).is_some());
    let destinations = Destinations::of(proposed.plan);
    let comparison = Comparison { session, proposed, destinations, is_half_blind };
    let symbols: Vec<_> = ledgers.iter().filter_map(|it| comparison.changed_symbol(it)).collect();
    let mut outcome = comparison.require_accounted_for(&symbols)?;
    if let Some(first) = proposed.plan.sources().next().filter(|_| is_half_blind) {
        let doubt = "the server cannot see all of the result, so only the compiler can resolve it";
        let task = session.task;
        // Unless a level is asked for, such a plan is compiled.
        match task.asked_level() {
            Some(_) => task.require_compiler(doubt.into(), first.site(0.into()))?,
            None => task.rely_on_compiler(),
        }
        outcome = outcome.and(Outcome::partial(doubt));
    }
    for language in session.languages_of(proposed.plan) {
        let changes = Changes::of(session, language, proposed, &comparison.destinations)?;
        outcome = outcome.and(comparison.check_names(language, &changes, &symbols)?);
        if let Some(clash) = language.clashes(session, proposed, &changes.arrivals)?.first() {
            return Err(comparison.conflict(clash)?);
        }
    }
    for symbol in &symbols {
        outcome = outcome.and(comparison.check_symbol(symbol)?);
    }
    Ok(proposed.plan.doubts.iter().cloned().map(Outcome::partial).fold(outcome, Outcome::and))
}

impl Comparison<'_> {
    /// Where a place of the new text is in the files as they are.
    fn site(&self, location: &Location) -> Result<Site> {
        let Proposed { before, after, plan } = self.proposed;
        let source = self.session.files().require(after, &location.path)?;
        let span = plan.change_to(&location.path).and_then(|it| it.origins.at(location.offset));
        let (source, offset) = match span.map(|it| it.origin) {
            Some(Origin::From(_, from)) => {
                (self.session.files().require(before, &from.path)?, from.offset)
            }
            _ => plan.origin(&source, location.offset),
        };
        Ok(source.site(offset))
    }

    /// The same for a declaration that was found on either side.
    fn site_of(&self, found: &Found) -> Option<Site> {
        match found {
            Found::Inside(source, range) => {
                let proposed =
                    self.proposed.plan.change_to(&source.path).and_then(|it| it.after.as_ref());
                match proposed.is_some_and(|it| it.text == source.text) {
                    true => self.site(&source.location(range.start())).ok(),
                    false => Some(source.site(range.start())),
                }
            }
            Found::Outside(path, at) => {
                let source = self.session.files().get(self.proposed.after, path).ok()??;
                Some(source.site(source.lines().line(&source.text, at.line)?.start()))
            }
        }
    }

    fn conflict(&self, clash: &Clash) -> Result<Error> {
        let (site, name, problem) = (self.site(&clash.location)?, &clash.name, clash.problem);
        let message =
            format!("after the change, `{name}` at {}:{} {problem}", site.path, site.line);
        let source = self.session.files().require(self.proposed.after, &clash.location.path)?;
        let rest = source.text.get(usize::from(clash.location.offset) + name.len()..);
        let hint = if problem == Problem::AnotherMacro || rest.is_some_and(|it| it.starts_with('!'))
        {
            "a macro is known only below its definition: choose a new module or a later one"
                .to_owned()
        } else {
            format!(
                "write that name with its full path first, or rename one of the things called `{name}`"
            )
        };
        Ok(Error::new(ErrorKind::Conflict, message, hint).at(self.sites(site, clash)))
    }

    fn sites(&self, site: Site, clash: &Clash) -> Vec<Site> {
        let rival = clash.rival.as_ref().and_then(|it| self.site_of(it)).filter(|it| *it != site);
        let rival = rival.map(|it| it.noted(format!("the other `{}`", clash.name)));
        [site.noted(clash.problem.to_string())].into_iter().chain(rival).collect()
    }
}
