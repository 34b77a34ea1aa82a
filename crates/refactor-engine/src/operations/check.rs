//! `check`: the errors and warnings of the tree as it is.

use std::collections::BTreeSet;
use std::sync::Arc;

use crate::api::report::{CheckName, Diagnostic, Severity};
use crate::api::request::{Check, Level, Risk};
use crate::api::{Error, ErrorKind, Result, count};
use crate::checks::syntax_errors;
use crate::semantics::{Finding, Language, Outcome, Scope, Session, Task};
use crate::workspace::{Source, View};

pub(crate) fn run(task: &Task, request: &Check, level: Option<Level>) -> Result<()> {
    let (session, view) = (task.session()?, View::default());
    let sources: Vec<_> = match &request.paths[..] {
        [] => built_sources(&session)?,
        paths => paths.iter().map(|path| session.open(&view, path)).collect::<Result<_>>()?,
    };
    let own = |language: &dyn Language| -> Vec<_> {
        sources.iter().filter(|it| session.is_in(language, &it.path)).cloned().collect()
    };
    let mut found = Vec::<Finding>::new();
    let mut stage = |name, needed, run: &mut dyn FnMut() -> Result<(Vec<Finding>, Vec<String>)>| {
        task.check(name, || {
            if level < Some(needed) {
                return Ok(Outcome::Skipped("not asked for".into()));
            }
            let (findings, missed) = run()?;
            let has_errors = findings.iter().any(|it| it.severity == Severity::Error);
            // The compiler speaks with more authority about the same place.
            found.retain(|earlier| {
                name != CheckName::Compile
                    || !missed.is_empty() && !findings.iter().any(|it| it.site() == earlier.site())
            });
            found.extend(
                findings
                    .into_iter()
                    .filter(|it| {
                        !found.iter().any(|earlier| {
                            earlier.site() == it.site() && earlier.severity == it.severity
                        })
                    })
                    .collect::<Vec<_>>(),
            );
            Ok(match missed.is_empty() {
                _ if has_errors => Outcome::Allowed("there are errors".into()),
                true => Outcome::Passed,
                false => Outcome::partial(format!("not reached: {}", missed.join(", "))),
            })
        })
    };
    stage(CheckName::Syntax, Level::Syntax, &mut || syntax_errors(&session, &sources))?;
    stage(CheckName::Analyzer, Level::Analyzer, &mut || {
        let (mut findings, mut missed) =
            (Vec::new(), Vec::from_iter(sources.iter().map(|it| it.name.clone())));
        for language in session.languages() {
            let own = own(language);
            // A stray script must not make a server a requirement for checking the rest.
            let is_optional =
                !language.is_required() && request.paths.is_empty() && own.len() < sources.len();
            if own.is_empty() || is_optional && session.start_server(language).is_err() {
                continue;
            }
            let checked = language.diagnostics(&session, &view, &own)?;
            let mut others = language.default_build(&session, &own)?;
            let known: BTreeSet<_> = checked.findings.iter().map(Finding::site).collect();
            others.retain(|it| it.severity == Severity::Error && !known.contains(&it.site()));
            findings.extend(checked.findings.into_iter().chain(others));
            missed.retain(|name| {
                own.iter().all(|it| it.name != *name) || checked.unreached.contains(name)
            });
        }
        Ok((findings, missed))
    })?;
    let mut compilers = Vec::new();
    for language in session.languages().filter(|_| level >= Some(Level::Compile)) {
        let is_default = language.is(session.default_language());
        let takes = |it: &&Arc<Source>| {
            session.language_of(&it.path).map_or(is_default, |it| it.is(language))
        };
        let own: Vec<_> = sources.iter().filter(takes).cloned().collect();
        if !own.is_empty() || is_default && sources.is_empty() {
            let scope =
                if request.paths.is_empty() { Scope::Workspace(&own) } else { Scope::Files(&own) };
            compilers.push(language.compiler(&session, scope)?);
        }
    }
    drop(session);
    stage(CheckName::Compile, Level::Compile, &mut || {
        let (mut findings, mut unreached) = (Vec::new(), Vec::new());
        for compiler in &compilers {
            let compiled = compiler.run(&view, task.budget)?;
            findings.extend(compiled.findings);
            unreached.extend(compiled.unreached);
        }
        let is_named = |source: &Arc<Source>| sources.iter().any(|it| it.path == source.path);
        findings.retain(|it| request.paths.is_empty() || it.source.as_ref().is_none_or(is_named));
        Ok((findings, unreached))
    })?;
    report(task, found)
}

fn built_sources(session: &Session) -> Result<Vec<Arc<Source>>> {
    let (view, mut found) = (View::default(), Vec::new());
    for language in session.languages() {
        for source in language.search(session, &view, "")? {
            if session.is_in(language, &source.path)
                && language.is_built(session, &view, &source)?
            {
                found.push(source);
            }
        }
    }
    Ok(found)
}

fn report(task: &Task, found: Vec<Finding>) -> Result<()> {
    let mut diagnostics: Vec<_> = found
        .into_iter()
        .map(|it| Diagnostic {
            site: it.site(),
            severity: it.severity,
            code: it.code,
            message: it.message,
        })
        .collect();
    diagnostics.sort_by(|a, b| a.site.cmp(&b.site));
    let errors = diagnostics.iter().filter(|it| it.severity == Severity::Error).count();
    task.report.borrow_mut().diagnostics = Some(diagnostics);
    match errors {
        0 => Ok(()),
        _ => Err(Error::new(
            ErrorKind::Risk(Risk::NewErrors),
            format!("the tree has {}", count(errors, "error")),
            "correct them, then check again",
        )),
    }
}
