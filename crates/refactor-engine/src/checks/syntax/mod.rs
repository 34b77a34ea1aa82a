//! Every changed file must parse, and fit its schema, as well as it did before.

mod checker;
mod schema;
mod schema_files;
mod shell;

use std::sync::Arc;

use refactor_syntax::{Language, SyntaxError, Verdict, is_among_templates};

use super::diagnostics;
use crate::api::Result;
use crate::api::report::{Severity, WarningKind};
use crate::api::request::Risk;
use crate::semantics::{Finding, Outcome, Session};
use crate::workspace::{Change, Plan, Settings, Source, View, settings};

/// How many reasons the detail of a partial check spells out.
const MOST_GAPS: usize = 5;

/// What the check has found so far.
#[derive(Default)]
struct Survey {
    new: Vec<Finding>,
    old: Vec<Finding>,
    /// Whether anything but a built-in parser has found an error.
    has_other_judges: bool,
    has_checked: bool,
    /// What was not checked, and why.
    gaps: Vec<String>,
}

pub(super) fn check(session: &Session, plan: &Plan) -> Result<Outcome> {
    let (mut survey, proposed) = (Survey::default(), plan.applied_to(&View::default()));
    for Change { before, after, .. } in &plan.changes {
        if let Some(after) = after {
            survey.file(session, &proposed, before.as_deref(), after)?;
        }
    }
    let Survey { new, old, has_other_judges, has_checked, mut gaps } = survey;
    let judge = if has_other_judges { "the syntax check" } else { "the parser" };
    let outcome = diagnostics::judge(session.task, Risk::Syntax, judge, (new, old))?;
    if gaps.len() > MOST_GAPS {
        let more = format!("and {} more", gaps.len() - MOST_GAPS);
        gaps.splice(MOST_GAPS.., [more]);
    }
    Ok(match outcome {
        Outcome::Passed if gaps.is_empty() => Outcome::Passed,
        Outcome::Passed if has_checked => Outcome::partial(gaps.join("; ")),
        Outcome::Passed => Outcome::skipped(gaps.join("; ")),
        allowed => allowed,
    })
}

/// The errors of files as they are, and what could not be checked.
pub(crate) fn errors(
    session: &Session,
    sources: &[Arc<Source>],
) -> Result<(Vec<Finding>, Vec<String>)> {
    let mut survey = Survey::default();
    sources.iter().try_for_each(|source| survey.file(session, &View::default(), None, source))?;
    Ok((survey.new, survey.gaps))
}

/// A data file that was no template does not become one by a change, except among other templates.
fn language_of(before: Option<&Source>, after: &Source) -> Option<Language> {
    let was_plain = |it: &&Source| it.path == after.path && !it.text.trim().is_empty();
    let former = before.filter(was_plain).and_then(|it| it.language);
    after.language.or(former.filter(|it| it.is_data() && !is_among_templates(after.name.as_ref())))
}

/// Settings that cannot be read stop every command.
fn judge_settings(before: Option<&Source>, after: &Source) -> Verdict {
    let errors = Settings::parse(&after.text).err();
    let errors =
        errors.map(|it| SyntaxError { range: Default::default(), message: it.to_string() });
    match before.is_some_and(|it| Settings::parse(&it.text).is_err()) {
        true => Verdict { old: Vec::from_iter(errors), ..Verdict::default() },
        false => Verdict { new: Vec::from_iter(errors), ..Verdict::default() },
    }
}

impl Survey {
    fn file(
        &mut self,
        session: &Session,
        view: &View,
        before: Option<&Source>,
        after: &Arc<Source>,
    ) -> Result<()> {
        let task = session.task;
        task.budget.check()?;
        if task.settings.has_untrusted_checker(&after.name)? {
            self.gaps.push(format!("the checker for {} is not trusted", after.name));
        }
        let verdict = match (task.settings.checker(&after.name)?, language_of(before, after)) {
            (Some(command), language) => {
                let mut verdict = checker::judge(task, command, before, after, &mut self.gaps)?;
                self.has_other_judges |=
                    verdict.as_ref().is_some_and(|it| *it != Verdict::default());
                if let Some(verdict) = verdict.as_mut().filter(|it| !it.old.is_empty()) {
                    self.gaps.push(format!("the checker rejected {} before, too", after.name));
                    if let Some(language) = language.filter(|_| verdict.new.is_empty()) {
                        let parsed = self.parse(session, language, before, after)?;
                        verdict.new = parsed.unwrap_or_default().new;
                    }
                }
                verdict
            }
            (None, Some(language)) => self.parse(session, language, before, after)?,
            (None, None) if Language::of_path(&after.path).is_some() => {
                self.gaps.push(format!("{} is a template, or in another language", after.name));
                None
            }
            (None, None) => {
                self.gaps.push(format!("no parser for {}", after.name));
                None
            }
        };
        let Some(verdict) = verdict else { return Ok(()) };
        let parses = verdict == Verdict::default();
        self.add(after, verdict);
        if parses && after.language.is_some_and(Language::is_data) {
            let verdict = schema::judge(session, view, before, after, &mut self.gaps)?;
            self.has_other_judges |= verdict != Verdict::default();
            self.add(after, verdict);
        }
        if parses && after.name == settings::FILE_NAME {
            let verdict = judge_settings(before, after);
            self.has_other_judges |= verdict != Verdict::default();
            self.add(after, verdict);
        }
        Ok(())
    }

    fn parse(
        &mut self,
        session: &Session,
        language: Language,
        before: Option<&Source>,
        after: &Source,
    ) -> Result<Option<Verdict>> {
        let task = session.task;
        let read = |text: &str| match after.syntax.read(language, text)? {
            reading if language == Language::Shell => Ok(shell::confirm(task, text, reading)),
            reading => Ok(reading),
        };
        let verdict = match refactor_syntax::judge(
            language,
            &read,
            before.map(|it| &*it.text),
            &after.text,
        ) {
            Ok(verdict) => verdict,
            Err(limit) => {
                let refusal = after.past_limit(limit);
                task.risk(Risk::Syntax, refusal.message.clone(), &refusal.hint, Vec::new())?;
                self.gaps.push(refusal.to_string());
                return Ok(None);
            }
        };
        if let Some(first) = verdict.doubts.first().filter(|_| verdict.new.is_empty()) {
            let message = format!(
                "the {} parser cannot tell whether {} is valid",
                language.name(),
                after.place(first.range.start())
            );
            let sites = verdict
                .doubts
                .iter()
                .take(MOST_GAPS)
                .map(|it| after.site(it.range.start()).noted(it.message.clone()));
            task.warn(WarningKind::Unparsed, message.clone(), sites.collect());
            self.gaps.push(message);
        }
        Ok(Some(verdict))
    }

    fn add(&mut self, source: &Arc<Source>, verdict: Verdict) {
        let finding = |error: SyntaxError| Finding {
            source: Some(source.clone()),
            range: error.range,
            severity: Severity::Error,
            code: None,
            message: error.message,
        };
        self.has_checked = true;
        self.new.extend(verdict.new.into_iter().map(finding));
        self.old.extend(verdict.old.into_iter().map(finding));
    }
}
