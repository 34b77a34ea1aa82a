//! The `analyzer` check: the language server must report no error that it did not report before.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::Arc;

use super::{Intent, bindings, dependents, diagnostics};
use crate::api::request::{Level, Risk};
use crate::api::{ErrorKind, Result, count, text};
use crate::semantics::{Diagnose, Diagnostics, Finding, Language, Outcome, Proposed, Session};
use crate::workspace::{Plan, Source, View};

pub(super) fn check(session: &Session, proposed: Proposed, intent: Intent) -> Result<Outcome> {
    let mut outcome = None::<Outcome>;
    for language in session.languages_of(proposed.plan) {
        let own = Analysis { session, language, proposed, intent }.check()?;
        outcome = Some(match (outcome, own) {
            (None, own) => own,
            // One language's pass must not hide that another was not checked.
            (Some(Outcome::Skipped(why)), other) | (Some(other), Outcome::Skipped(why)) => {
                other.and(Outcome::Partial(why))
            }
            (Some(earlier), own) => earlier.and(own),
        });
    }
    Ok(outcome.unwrap_or(Outcome::Skipped("no language server covers the changed files".into())))
}

struct Analysis<'a> {
    session: &'a Session<'a>,
    language: &'a dyn Language,
    proposed: Proposed<'a>,
    intent: Intent,
}

/// One run of the server on both sides of the plan.
struct Compared {
    new: Vec<Finding>,
    old: Vec<Finding>,
    unreached: Vec<String>,
}

impl Analysis<'_> {
    fn check(&self) -> Result<Outcome> {
        let Self { session, language, proposed, intent } = *self;
        let plan = proposed.plan;
        if let Some(reason) = language.blind_spot(proposed.after) {
            return Ok(Outcome::partial(reason));
        }
        if let Some(outcome) = self.without_a_server()? {
            return Ok(outcome);
        }
        let (names, mut paths) =
            (dependents::names(session, language, proposed, intent)?, BTreeSet::new());
        for name in &names {
            paths.extend(
                language.search(session, proposed.after, name)?.iter().map(|it| it.path.clone()),
            );
        }
        let changed = plan
            .changes
            .iter()
            .flat_map(|it| &it.after)
            .filter(|it| session.is_in(language, &it.path));
        paths
            .extend(changed.clone().map(|it| it.path.clone()).chain(plan.affected.iter().cloned()));
        let usual =
            |view: &View, sources: &[Arc<Source>]| language.diagnostics(session, view, sources);
        let Compared { mut new, mut old, mut unreached } = self.compare(&paths, &usual)?;
        // The server's errors include false ones, so only those beside the change are worth a word.
        old.retain(|it| is_beside_an_edit(plan, it));

        // What a rename does to inactive code, the `bindings` check has shown already.
        let is_renaming = intent == Intent::Refactor && plan.is_renaming();
        let others = language.configurations(session, proposed, &names)?;
        for other in others.iter().filter(|_| !is_renaming) {
            let paths = other.paths.iter().chain(&plan.affected).cloned().collect();
            let Compared { new: mut fresh, unreached: missed, .. } =
                self.compare(&paths, &other.diagnose)?;
            unreached.extend(missed);
            fresh.retain(|it| new.iter().all(|seen| seen.site() != it.site()));
            new.extend(fresh);
        }
        if new.is_empty() {
            new = bindings::lost_names(session, language, proposed, intent, &names)?;
        }
        let outcome =
            diagnostics::judge(session.task, Risk::NewErrors, "the analyzer", (new, old))?;
        let inactive = others.iter().map(|it| it.conditions).sum();
        Ok(outcome.and(self.reach(changed.collect(), unreached, is_renaming)?).and(
            match is_renaming && inactive > 0 {
                true => Outcome::partial(format!(
                    "code under {} is covered by the bindings check only",
                    count(inactive, "inactive cfg")
                )),
                false => Outcome::Passed,
            },
        ))
    }

    fn without_a_server(&self) -> Result<Option<Outcome>> {
        let (task, started) = (
            self.session.task,
            (!self.language.is_required()).then(|| self.session.start_server(self.language)),
        );
        match started {
            Some(Err(missing)) if missing.kind != ErrorKind::Server => Err(missing),
            Some(Err(missing)) if task.call.options.verify.is_none() => {
                Ok(Some(Outcome::skipped(text![missing.message, "; ", missing.hint])))
            }
            Some(Err(missing)) => {
                task.risk(Risk::Unverified, missing.message, missing.hint, Vec::new()).map(Some)
            }
            _ => Ok(None),
        }
    }

    /// The files before the plan are asked about only if they have errors after it.
    fn compare(&self, paths: &BTreeSet<PathBuf>, diagnose: &Diagnose) -> Result<Compared> {
        let Proposed { before, after, plan } = self.proposed;
        let Diagnostics { findings, unreached } = diagnose(after, &self.built(after, paths)?)?;
        let errors = diagnostics::errors(findings);
        if errors.is_empty() {
            return Ok(Compared { new: Vec::new(), old: Vec::new(), unreached });
        }
        let original = |it: &Arc<Source>| match plan.change_to(&it.path) {
            Some(change) => Some(change.before.as_ref()?.path.clone()),
            None => Some(it.path.clone()),
        };
        let originals = errors.iter().filter_map(|it| original(it.source.as_ref()?));
        let originals =
            originals.chain(plan.relocations().into_iter().map(|(from, _)| from.to_owned()));
        let known = diagnose(before, &self.built(before, &originals.collect())?)?.findings;
        let (new, old) = diagnostics::split(plan, diagnostics::errors(known), errors);
        Ok(Compared { new, old, unreached })
    }

    fn built(&self, view: &View, paths: &BTreeSet<PathBuf>) -> Result<Vec<Arc<Source>>> {
        let mut found = Vec::new();
        for path in paths.iter().filter(|it| {
            self.session
                .language_of(it)
                .unwrap_or(self.session.default_language())
                .is(self.language)
        }) {
            if let Some(source) = self.session.files().get(view, path)?
                && self.language.is_built(self.session, view, &source)?
            {
                found.push(source);
            }
        }
        Ok(found)
    }

    /// Says which changed files were not checked.
    fn reach(
        &self,
        changed: Vec<&Arc<Source>>,
        unreached: Vec<String>,
        is_renaming: bool,
    ) -> Result<Outcome> {
        let (task, mut unbuilt) = (self.session.task, Vec::new());
        for source in &changed {
            if !self.language.is_built(self.session, self.proposed.after, source)? {
                unbuilt.push(source.name.as_str());
            }
        }
        let names = unbuilt.join(", ");
        // The compiler, if it is asked, finds a new target by itself or says that it has not.
        let is_last_word = task.call.options.verify == Some(Level::Analyzer) && !is_renaming;
        Ok(match () {
            () if unbuilt.is_empty() && unreached.is_empty() => Outcome::Passed,
            () if unbuilt.is_empty() => {
                Outcome::partial(format!("not built here: {}", unreached.join(", ")))
            }
            () if unbuilt.len() == changed.len() && is_last_word => {
                let message = format!(
                    "the analyzer cannot check {names}: no crate of the workspace declares it"
                );
                task.risk(
                    Risk::Unverified,
                    message,
                    text!["declare it with `mod` first, or use ", Level::Syntax],
                    Vec::new(),
                )?
            }
            () => Outcome::partial(format!("not in any crate: {names}")),
        })
    }
}

fn is_beside_an_edit(plan: &Plan, error: &Finding) -> bool {
    let Some((source, change)) =
        error.source.as_ref().and_then(|source| Some((source, plan.change_to(&source.path)?)))
    else {
        return false;
    };
    let line = |offset| source.lines().line_of(offset);
    change.edits.results().iter().any(|result| line(result.start()) == line(error.range.start()))
}
