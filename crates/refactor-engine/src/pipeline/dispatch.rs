//! Which planner a request goes to, and what kind of work it is.

use super::batch;
use crate::api::report::{CheckName, CheckResult};
use crate::api::request::{Call, Edit, Level, Request, Step, Write};
use crate::api::{Error, ErrorKind, Result};
use crate::checks::{Intent, Proposal, TextGuard};
use crate::operations::{
    action, declaration, delete, edit, history, patch, relocate, rename, rewrite, write,
};
use crate::semantics::{Planned, Session, locate_in_language};
use crate::workspace::{Plan, Settings, View, settings};

pub(super) fn propose(session: &Session, view: &View, request: &Request) -> Result<Proposal> {
    let plan = match request {
        Request::Rename(request) => rename::plan(session, view, request),
        Request::Signature(request) => {
            let (language, found) = locate_in_language(session, view, &request.symbol)?;
            language.plan_signature(session, view, request, found)
        }
        Request::Move(request) => match relocate::plan(session, view, request) {
            Ok(Planned::Instead(request)) => return propose(session, view, &request),
            Ok(Planned::Plan(plan)) => Ok(plan),
            Err(error) => Err(error),
        },
        Request::Delete(request) => delete::plan(session, view, request),
        Request::Rewrite(request) => rewrite::plan(session, view, request),
        Request::Extract(request) => {
            let source = session.open(view, &request.path)?;
            session.require_language(&source)?.plan_extract(session, view, request, &source)
        }
        Request::Inline(request) => {
            let (language, found) = locate_in_language(session, view, &request.symbol)?;
            language.plan_inline(session, view, request, found)
        }
        Request::Action(request) => {
            match action::plan(
                session,
                view,
                request,
                request.title.as_deref().unwrap_or_default(),
            )? {
                Planned::Plan(plan) => Ok(plan),
                Planned::Instead(request) => return propose(session, view, &request),
            }
        }
        Request::Batch(request) => return batch::propose(session, view, request, propose),
        Request::Replace(request) => declaration::replace(session, view, request),
        Request::Insert(request) => declaration::insert(session, view, request),
        Request::Edit(request) => edit::plan(session, view, request),
        Request::Write(request) => write::plan(session, view, request),
        Request::Patch(request) => patch::plan(session, view, request),
        Request::Undo(request) => history::plan_undo(session, request),
        Request::Apply(_)
        | Request::Refs(_)
        | Request::Explain(_)
        | Request::Review(_)
        | Request::Find(_)
        | Request::Outline(_)
        | Request::Read(_)
        | Request::Check(_)
        | Request::Log(_) => {
            Err(Error::new(ErrorKind::Usage, "that request changes nothing", "run it on its own"))
        }
    };
    let intent = if nature(request) == Nature::Refactors { Intent::Refactor } else { Intent::Edit };
    let plan = plan.map_err(|mut error| {
        error.hint.fill_request(&|| request.command_line());
        error
    })?;
    Ok(Proposal::new(session, plan, intent).guarded(text_guard(request)))
}

fn text_guard(request: &Request) -> Option<TextGuard> {
    match request {
        Request::Write(_) => Some(TextGuard::Files),
        Request::Replace(_) => Some(TextGuard::Declaration),
        Request::Insert(_) | Request::Delete(_) => Some(TextGuard::Neighbours),
        _ => None,
    }
}

/// What kind of work a request is.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Nature {
    /// It reads files, and `--verify` means nothing to it.
    Reads,
    /// The same, with the server.
    Queries,
    /// It restores bytes, and so is checked only on demand.
    Restores,
    /// It changes text, and is checked for syntax unless more is asked.
    Edits,
    /// It needs the server only for its checks.
    Checked,
    /// It needs the server to make its plan.
    Refactors,
}

fn nature(request: &Request) -> Nature {
    match request {
        Request::Find(_) | Request::Outline(_) | Request::Read(_) | Request::Log(_) => {
            Nature::Reads
        }
        Request::Review(_) => Nature::Reads,
        Request::Refs(_) | Request::Explain(_) => Nature::Queries,
        Request::Undo(_) => Nature::Restores,
        Request::Edit(_) | Request::Write(_) | Request::Patch(_) => Nature::Edits,
        Request::Replace(_) | Request::Insert(_) | Request::Check(_) | Request::Apply(_) => {
            Nature::Checked
        }
        Request::Rewrite(it) if it.template.is_none() && it.only.is_none() => Nature::Reads,
        Request::Rewrite(it) if it.template.is_none() => Nature::Queries,
        Request::Rewrite(_) => Nature::Refactors,
        Request::Action(action) if action.title.is_none() => Nature::Queries,
        Request::Rename(_)
        | Request::Signature(_)
        | Request::Move(_)
        | Request::Delete(_)
        | Request::Extract(_)
        | Request::Inline(_)
        | Request::Action(_) => Nature::Refactors,
        Request::Batch(batch) => {
            let refactors =
                |step: &Step| matches!(step, Step::Request(it) if nature(it) == Nature::Refactors);
            if batch.parsed().is_ok_and(|steps| steps.iter().any(refactors)) {
                Nature::Refactors
            } else {
                Nature::Checked
            }
        }
    }
}

/// `None` for a request that is checked only on demand.
fn default_level(request: &Request) -> Option<Level> {
    match nature(request) {
        Nature::Restores => None,
        Nature::Edits => Some(Level::Syntax),
        Nature::Refactors if !only_renames(request) => Some(Level::Compile),
        _ => Some(Level::Analyzer),
    }
}

fn only_renames(request: &Request) -> bool {
    let renames =
        |step: &Step| matches!(step, Step::Request(it) if matches!(**it, Request::Rename(_)));
    match request {
        Request::Batch(batch) => batch.parsed().is_ok_and(|steps| steps.iter().all(renames)),
        request => matches!(request, Request::Rename(_)),
    }
}

/// The level for the plan that has been made. A rename is spared the compiler only if every
/// occurrence was resolved, since the `bindings` check has then seen all that changes. What the
/// server cannot see, such as a proposed manifest, is compiled in its place.
pub(super) fn planned_level(session: &Session, plan: &Plan) -> Option<Level> {
    let (task, after) = (session.task, plan.applied_to(&View::default()));
    let is_open = task.result_of(CheckName::Coverage) > Some(CheckResult::Passed)
        && only_renames(&task.call.request);
    let is_unseen = task.level == Some(Level::Analyzer)
        && session.languages().any(|it| it.blind_spot(&after).is_some());
    match (is_open || is_unseen) && task.asked_level().is_none() {
        true => Some(Level::Compile),
        false => task.level,
    }
}

/// Whether `--verify` means anything to the request.
pub(crate) fn is_verified(request: &Request) -> bool {
    !matches!(nature(request), Nature::Reads | Nature::Queries)
}

/// Whether the request needs a server at any level.
pub(crate) fn asks_the_server(request: &Request) -> bool {
    matches!(nature(request), Nature::Queries | Nature::Refactors)
}

pub(crate) fn can_mend_settings(call: &Call) -> bool {
    match &call.request {
        Request::Edit(Edit { path, .. }) | Request::Write(Write { path, .. }) => {
            path.ends_with(settings::FILE_NAME)
        }
        request => matches!(nature(request), Nature::Reads | Nature::Restores),
    }
}
/// The level that a request is checked at. An undo restores bytes, so it is checked only on demand.
pub(crate) fn level(call: &Call, settings: &Settings) -> Option<Level> {
    let usual = default_level(&call.request);
    call.options.verify.or(usual.and(settings.verify)).or(usual)
}
