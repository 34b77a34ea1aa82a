//! After a rename, the renamed tokens, and no others, must be one symbol.

use refactor_syntax::Usage;
use refactor_text::{TextRange, TextSize};

use super::ledger::Ledger;
use super::tokens::{Target, Token};
use crate::api::{Error, ErrorKind, Result};
use crate::semantics::{Candidate, Outcome, Session};
use crate::workspace::{Location, Plan, View};

/// What a rename promises. Places are those afterwards.
#[derive(Clone)]
pub(crate) struct Renamed {
    pub(super) old: String,
    pub(super) new: String,
    pub(super) anchor: Location,
    /// Each with whether the server resolved it before.
    pub(super) tokens: Vec<(Location, bool)>,
}

impl Renamed {
    pub fn check(&self, session: &Session, view: &View, plan: &Plan) -> Result<Outcome> {
        let after = plan.applied_to(view);
        let source = session.files().require(&after, &self.anchor.path)?;
        let range = TextRange::at(self.anchor.offset, TextSize::of(&self.new));
        let mut ledger =
            Ledger::gather(session, &after, &Candidate { source, range, declaration: None })?;
        let was_resolved = |token: &Token| {
            self.tokens.iter().find(|(location, _)| *location == token.location()).map(|it| it.1)
        };
        // To come to satisfy one more interface is what many a rename is for.
        let is_renamed: Vec<_> =
            ledger.tokens.iter().map(|it| was_resolved(it).is_some()).collect();
        for (id, token) in ledger.tokens.iter_mut().enumerate() {
            let is_old =
                |it: &Target| it.token().is_some_and(|it| is_renamed[it] && is_renamed[id]);
            token.implements.retain(is_old);
        }
        ledger.judge();
        let site = |token: &Token| {
            let (source, offset) = plan.origin(&token.source, token.range.start());
            source.site(offset)
        };
        let conflict = |token: &Token, problem: &str| {
            let rivals = token.targets.iter().filter_map(|it| Some(&ledger.tokens[it.token()?]));
            let rival = rivals
                .filter(|it| was_resolved(it).is_none() && it.location() != token.location())
                .map(|it| site(it).noted(format!("the other `{}`", self.new)));
            let (own, declaration) =
                (site(token), site(&ledger.tokens[ledger.anchor]).noted("the declaration"));
            let message = format!(
                "with `{}` named `{}`, the name at {}:{} {problem}",
                self.old, self.new, own.path, own.line
            );
            let hint = format!("choose another name, or rename the other `{}` first", self.new);
            Error::new(ErrorKind::Conflict, message, hint)
                .at([declaration, own.noted(problem)].into_iter().chain(rival.take(1)))
        };
        for (token, verdict) in
            ledger.tokens.iter().zip(&ledger.verdicts).filter(|(it, _)| it.usage != Usage::Prose)
        {
            match (was_resolved(token), verdict.is_ours()) {
                (None, true) if token.declaration.is_some() => {
                    return Err(conflict(token, "would be declared twice, or overridden"));
                }
                (None, true) => return Err(conflict(token, "would come to mean this symbol")),
                (Some(true), _) if token.targets.is_empty() || token.is_guessed => {
                    return Err(conflict(token, "would no longer resolve"));
                }
                (Some(true), false) => {
                    return Err(conflict(token, "would no longer mean this symbol"));
                }
                _ => {}
            }
        }
        match ledger.origin {
            Some(Target::Outside(..)) => Err(conflict(
                &ledger.tokens[ledger.anchor],
                "would override a member from outside the root",
            )),
            _ => Ok(Outcome::Passed),
        }
    }
}
