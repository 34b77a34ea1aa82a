//! The other servers' diagnostics, before a change and after it.

use std::collections::BTreeSet;
use std::sync::Arc;

use refactor_lsp::Profile;

use super::compile::Checked;
use crate::api::request::Risk;
use crate::api::{Error, ErrorKind, Result};
use crate::checks::{changed_names, findings};
use crate::semantics::{Outcome, Session};
use crate::workspace::{Plan, Source, View};

pub(crate) fn diagnostics(
    session: &Session,
    view: &View,
    profile: &Profile,
    sources: &[Arc<Source>],
) -> Result<Checked> {
    session.open_in_server(profile, sources)?;
    let files: Vec<_> = sources.iter().map(|it| (it.clone(), it.path.clone())).collect();
    let is_unbuilt = |error: &Error| {
        profile.unbuilt_message.as_ref().is_some_and(|it| error.message.contains(it))
    };
    let mut checked = Checked::default();
    match session.diagnostics(view, &files) {
        Err(error) if is_unbuilt(&error) => {}
        all => return Ok(Checked { findings: all?, ..checked }),
    }
    for file in files {
        match session.diagnostics(view, std::slice::from_ref(&file)) {
            Err(error) if is_unbuilt(&error) => checked.unreached.push(file.0.name.clone()),
            findings => checked.findings.extend(findings?),
        }
    }
    Ok(checked)
}

pub(crate) fn check(
    session: &Session,
    view: &View,
    plan: &Plan,
    profile: &Profile,
) -> Result<Outcome> {
    let task = session.task;
    if let Err(missing) = session.start_server_for(profile) {
        let message = format!("{}; {}", missing.message, missing.hint);
        return match missing.kind {
            ErrorKind::Server if task.call.options.verify.is_none() => {
                Ok(Outcome::Skipped(message))
            }
            ErrorKind::Server => {
                task.risk(Risk::Unverified, missing.message, &missing.hint, Vec::new())
            }
            _ => Err(missing),
        };
    }
    let (files, after) = (session.files(), plan.applied_to(view));
    let is_served = |it: &&Arc<Source>| profile.language_id(&it.path).is_some();
    let mut paths: BTreeSet<_> = plan
        .changes
        .iter()
        .flat_map(|it| &it.after)
        .map(|it| it.path.clone())
        .chain(plan.affected.iter().cloned())
        .collect();
    for change in plan.changes.iter().filter(|_| !plan.only_renames) {
        for name in change
            .before
            .iter()
            .filter(is_served)
            .map(|before| changed_names(change, before))
            .collect::<Result<Vec<_>>>()?
            .concat()
        {
            paths.extend(
                super::holders(session, &after, profile, &name)?.iter().map(|it| it.path.clone()),
            );
        }
    }
    let sources = paths.iter().map(|path| files.get(&after, path)).collect::<Result<Vec<_>>>()?;
    let sources: Vec<_> = sources.iter().flatten().filter(is_served).cloned().collect();
    let Checked { findings, unreached } = diagnostics(session, &after, profile, &sources)?;
    let errors = findings::errors(findings);
    let has_errors = |it: &&Arc<Source>| {
        errors.iter().any(|error| error.source.as_ref().is_some_and(|own| own.path == it.path))
    };
    let original = |it: &Arc<Source>| {
        plan.change_to(&it.path).map_or(Some(it.clone()), |change| change.before.clone())
    };
    let originals: Vec<_> = sources.iter().filter(has_errors).filter_map(original).collect();
    let (new, _) = findings::split(
        plan,
        findings::errors(diagnostics(session, view, profile, &originals)?.findings),
        errors,
    );
    match findings::judge(task, Risk::NewErrors, "the analyzer", (new, Vec::new()))? {
        Outcome::Passed if !unreached.is_empty() => {
            Ok(Outcome::Partial(format!("not built here: {}", unreached.join(", "))))
        }
        outcome => Ok(outcome),
    }
}
