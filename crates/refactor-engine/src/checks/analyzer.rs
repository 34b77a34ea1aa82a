//! The language server must report no error that it did not report before.

use std::collections::BTreeSet;
use std::path::PathBuf;

use super::{dependents, findings, reach, stranded};
use crate::api::request::{Level, Risk};
use crate::api::{Result, count};
use crate::languages::rust::uses::{Overlay, Splice};
use crate::languages::rust::{CfgOverrides, EXTENSIONS};
use crate::semantics::{Finding, Outcome, Session};
use crate::workspace::{Plan, View};

pub(super) fn check(session: &Session, view: &View, plan: &Plan) -> Result<Outcome> {
    let is_rust = |path: &PathBuf| path.extension().is_some_and(|it| it == "rs");
    let mut touched = plan
        .changes
        .iter()
        .flat_map(|change| change.before.iter().chain(&change.after))
        .map(|source| &source.path);
    if !touched.any(is_rust) {
        return Ok(Outcome::Skipped("no language server covers the changed files".into()));
    }
    let mut paths =
        plan.changes.iter().flat_map(|change| change.before.iter().chain(&change.after));
    if paths.any(|source| source.path.ends_with("Cargo.toml")) {
        return Ok(Outcome::Partial(
            "it cannot see a manifest before that is written: use --verify compile".into(),
        ));
    }
    let (before, after) = (view.clone(), plan.applied_to(view));
    let modules = session.modules(&after)?;
    let project = &modules.project;
    let changed = reach::changed_conditions(plan, &modules)?;
    let (changed, unplaced): (Vec<_>, Vec<_>) =
        changed.into_iter().partition(|(source, _)| !modules.placements(&source.path).is_empty());
    let users = match plan.only_renames {
        true => Vec::new(),
        false => dependents::conditions(session, plan, &after)?,
    };
    let hidden: BTreeSet<_> = changed
        .iter()
        .chain(&users)
        .flat_map(|(_, conditions)| conditions)
        .filter(|it| !CfgOverrides::default().holds(project, it))
        .collect();
    // What a rename does to hidden code, the bindings check has already shown.
    let probed = if plan.only_renames {
        Vec::new()
    } else {
        CfgOverrides::covering(project, hidden.iter().copied())
    };
    let affected = match plan.only_renames {
        true => plan.affected.iter().cloned().collect(),
        false => dependents::of(session, plan, &after, EXTENSIONS)?,
    };
    let (mut new, mut old) = (Vec::<Finding>::new(), Vec::new());
    for (index, configuration) in [CfgOverrides::default()].iter().chain(&probed).enumerate() {
        let is_due = |conditions: &BTreeSet<_>| {
            index == 0
                || conditions
                    .iter()
                    .any(|it| hidden.contains(it) && configuration.holds(project, it))
        };
        let due = changed
            .iter()
            .chain(&users)
            .filter(|(_, conditions)| is_due(conditions))
            .map(|(source, _)| source.path.clone());
        let unconditional = affected.iter().filter(|it| index == 0 || plan.affected.contains(it));
        let paths: BTreeSet<_> = due.chain(unconditional.cloned()).collect();
        let errors_after = errors(session, &after, configuration, &paths)?;
        if errors_after.is_empty() {
            continue;
        }
        let origin = |path: &PathBuf| {
            plan.change_to(path)
                .map_or(Some(path.clone()), |change| Some(change.before.as_ref()?.path.clone()))
        };
        let with_errors =
            errors_after.iter().filter_map(|error| origin(&error.source.as_ref()?.path));
        let with_errors =
            with_errors.chain(plan.relocations.iter().map(|(from, _)| from.clone())).collect();
        let (fresh, known) = findings::split(
            plan,
            errors(session, &before, configuration, &with_errors)?,
            errors_after,
        );
        new.extend(
            fresh
                .into_iter()
                .filter(|it| !new.iter().any(|seen| seen.site() == it.site()))
                .collect::<Vec<_>>(),
        );
        // The server's errors include false ones, so only those beside the change are worth a word.
        old.extend(known.into_iter().filter(|it| index == 0 && is_beside_an_edit(plan, it)));
    }
    if new.is_empty() && !plan.only_renames {
        new = stranded::find(session, view, plan, &after)?;
    }
    let outcome = findings::judge(session.task, Risk::NewErrors, "the analyzer", (new, old))?;
    let names =
        unplaced.iter().map(|(source, _)| source.name.as_str()).collect::<Vec<_>>().join(", ");
    match outcome {
        Outcome::Passed
            if !unplaced.is_empty()
                && changed.is_empty()
                // The compiler, if it is asked, finds a new target by itself or says that it has not.
                && session.task.call.options.verify == Some(Level::Analyzer)
                && !plan.only_renames =>
        {
            let message =
                format!("the analyzer cannot check {names}: no crate of the workspace declares it");
            session.task.risk(
                Risk::Unverified,
                message,
                "declare it with `mod` first, or use --verify syntax",
                Vec::new(),
            )
        }
        Outcome::Passed if !unplaced.is_empty() => {
            Ok(Outcome::Partial(format!("not in any crate: {names}")))
        }
        Outcome::Passed if plan.only_renames && !hidden.is_empty() => {
            Ok(Outcome::Partial(format!(
                "code under {} is covered by the bindings check only",
                count(hidden.len(), "inactive cfg")
            )))
        }
        outcome => Ok(outcome),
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

/// The errors in `paths`, as the server sees `view` in `configuration`, placed in the view's own text.
fn errors(
    session: &Session,
    view: &View,
    configuration: &CfgOverrides,
    paths: &BTreeSet<PathBuf>,
) -> Result<Vec<Finding>> {
    let (files, modules) = (session.files(), session.modules(view)?);
    let edits = configuration.edits(&modules, files, view)?.into_iter();
    let splices = edits.map(|(source, edits)| {
        (source.path.clone(), edits.into_iter().map(Splice::from).collect())
    });
    let overlay = Overlay::plain(view, &[]).spliced(files, splices.collect());
    let placed = paths.iter().filter(|path| !modules.placements(path).is_empty());
    let shown: Vec<_> = placed
        .filter_map(|path| Some((overlay.source(files, path)?, modules.served(path))))
        .collect();
    let found = findings::errors(session.diagnostics(&overlay.view, &shown)?)
        .into_iter()
        .filter_map(|finding| {
            let location =
                overlay.origin(&finding.source.as_ref()?.location(finding.range.start()))?;
            let range = refactor_text::TextRange::at(location.offset, finding.range.len());
            Some(Finding { source: files.get(view, &location.path).ok()?, range, ..finding })
        });
    Ok(found.collect())
}
