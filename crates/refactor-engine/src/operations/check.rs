//! `check`: the errors and warnings of the tree as it is.

use std::path::PathBuf;
use std::sync::Arc;

use crate::api::report::{CheckName, Diagnostic, Severity};
use crate::api::request::{Check, Level, Risk};
use crate::api::{Error, ErrorKind, Result, count};
use crate::checks::{Compilation, syntax_errors};
use crate::languages::generic as languages;
use crate::languages::rust::EXTENSIONS;
use crate::pipeline::run as road;
use crate::semantics::{Finding, Outcome, Task};
use crate::workspace::{Source, View};

pub(super) fn run(task: &Task, request: &Check) -> Result<()> {
    let (session, view) = (task.session()?, View::default());
    let level = road::level(task.call, &task.settings);
    let sources: Vec<_> = match &request.paths[..] {
        [] => {
            let (files, profiles) =
                (session.files(), Vec::from_iter(task.settings.other_profiles()));
            let is_served = |path: &std::path::Path| {
                profiles.iter().any(|it| it.language_id(path).is_some()) && !files.is_ignored(path)
            };
            let others = files
                .paths(&view, is_served)?
                .into_iter()
                .filter_map(|it| files.get(&view, &files.real(&it)).ok()?);
            files.containing(&view, EXTENSIONS, "")?.into_iter().chain(others).collect()
        }
        paths => paths.iter().map(|path| session.open(&view, path)).collect::<Result<_>>()?,
    };
    let modules = sources
        .iter()
        .any(|it| it.edition.is_some())
        .then(|| session.modules(&view))
        .transpose()?;
    let is_placed = |path: &PathBuf| {
        modules.as_ref().is_some_and(|modules| !modules.placements(path).is_empty())
    };
    let sources: Vec<_> = sources
        .into_iter()
        .filter(|it| !request.paths.is_empty() || it.edition.is_none() || is_placed(&it.path))
        .collect();
    let mut found = Vec::<Finding>::new();
    let mut stage = |name, needed, run: &mut dyn FnMut() -> Result<(Vec<Finding>, Vec<String>)>| {
        task.check(name, || {
            if level < Some(needed) {
                return Ok(Outcome::Skipped("not asked for".into()));
            }
            let (findings, missed) = run()?;
            let has_errors = findings.iter().any(|it| it.severity == Severity::Error);
            // A later judge speaks with more authority about the same place.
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
                false => Outcome::Partial(format!("not reached: {}", missed.join(", "))),
            })
        })
    };
    stage(CheckName::Syntax, Level::Syntax, &mut || syntax_errors(&session, &sources))?;
    stage(CheckName::Analyzer, Level::Analyzer, &mut || {
        let (placed, mut missed): (Vec<_>, Vec<_>) =
            sources.iter().partition(|it| is_placed(&it.path));
        let served: Vec<_> = placed
            .into_iter()
            .filter_map(|it| Some((it.clone(), modules.as_ref()?.served(&it.path))))
            .collect();
        let mut findings = session.diagnostics(&view, &served)?;
        for profile in task.settings.other_profiles() {
            let is_served = |it: &&Arc<Source>| profile.language_id(&it.path).is_some();
            let own: Vec<_> = missed.iter().copied().filter(is_served).cloned().collect();
            // A stray script must not make a server a requirement for checking the rest.
            let is_optional = request.paths.is_empty() && own.len() < sources.len();
            if own.is_empty() || is_optional && session.start_server_for(&profile).is_err() {
                continue;
            }
            let checked = languages::diagnostics(&session, &view, &profile, &own)?;
            findings.extend(checked.findings);
            missed.retain(|it| !is_served(it) || checked.unreached.contains(&it.name));
        }
        Ok((findings, missed.iter().map(|it| it.name.clone()).collect()))
    })?;
    drop(session);
    let named = if request.paths.is_empty() { &[] } else { &sources[..] };
    stage(CheckName::Compile, Level::Compile, &mut || {
        let others = languages::compile::run_all(task, &view, &sources)?;
        let is_for_cargo = sources.iter().any(|it| task.settings.profile_for(&it.path).is_none())
            || sources.is_empty();
        let (mut findings, verdict) = match is_for_cargo {
            true => Compilation::of_files(named, modules.as_deref()).run(task, &view)?,
            false => Default::default(),
        };
        findings.extend(others.findings);
        findings.retain(|it| {
            let is_named = |source: &Arc<Source>| named.iter().any(|it| it.path == source.path);
            named.is_empty() || it.source.as_ref().is_none_or(is_named)
        });
        Ok((
            findings,
            verdict
                .unreached
                .iter()
                .map(|it| {
                    format!(
                        "{} ({})",
                        it.path.strip_prefix(&task.engine.root).unwrap_or(&it.path).display(),
                        it.reason
                    )
                })
                .chain(others.unreached)
                .collect(),
        ))
    })?;
    report(task, found)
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
