//! One file for each operation. One that writes only makes a plan.

mod action;
mod batch;
mod check;
mod declaration;
mod edit;
pub(crate) mod files;
mod find;
mod history;
pub(crate) mod placement;
mod read;
mod refs;
mod write;

use crate::api::request::{Call, Edit, Level, Request, Step, Write};
use crate::api::{Error, ErrorKind, Result};
use crate::languages::generic as languages;
pub(crate) use crate::languages::rust::delete::whole_range;
use crate::languages::rust::{delete, relocate, rename, signature};
use crate::pipeline::run as road;
use crate::semantics::{Session, Task, locate_one};
use crate::workspace::{Plan, View, settings};

pub(crate) fn run(task: &Task) -> Result<()> {
    match &task.call.request {
        Request::Refs(request) => refs::run(&task.session()?, request),
        Request::Find(request) => find::find(&task.session()?, request),
        Request::Outline(request) => find::outline(&task.session()?, request),
        Request::Read(request) => read::run(&task.session()?, request),
        Request::Action(request) if request.title.is_none() => {
            action::list(&task.session()?, request)
        }
        Request::Check(request) => check::run(task, request),
        Request::Log(_) => history::log(task),
        Request::Apply(request) => road::apply(task, &request.id),
        _ => road::write(task),
    }
}

pub(crate) fn plan(session: &Session, view: &View, request: &Request) -> Result<Plan> {
    match request {
        Request::Rename(request) => match languages::candidates(session, view, &request.symbol)? {
            Some(candidates) => languages::rename(session, view, request, &candidates),
            None => rename::plan(session, view, request),
        },
        Request::Signature(request) => {
            languages::require_rust(session, view, &request.symbol, "signature")?;
            signature::plan(session, view, request)
        }
        Request::Move(request) => {
            languages::require_rust(session, view, &request.symbol, "move")?;
            relocate::plan(session, view, request)
        }
        Request::Delete(request) => match locate_one(session, view, &request.symbol)? {
            (source, declaration) if source.edition.is_none() => {
                languages::delete(session, view, request, &source, &declaration)
            }
            _ => delete::plan(session, view, request),
        },
        Request::Action(request) => {
            action::plan(session, view, request, request.title.as_deref().unwrap_or_default())
        }
        Request::Batch(request) => batch::plan(session, view, request),
        Request::Replace(request) => declaration::replace(session, view, request),
        Request::Insert(request) => declaration::insert(session, view, request),
        Request::Edit(request) => edit::plan(session, view, request),
        Request::Write(request) => write::plan(session, view, request),
        Request::Undo(request) => history::plan_undo(session, request),
        Request::Apply(_)
        | Request::Refs(_)
        | Request::Find(_)
        | Request::Outline(_)
        | Request::Read(_)
        | Request::Check(_)
        | Request::Log(_) => {
            Err(Error::new(ErrorKind::Usage, "that request changes nothing", "run it on its own"))
        }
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
        Request::Refs(_) => Nature::Queries,
        Request::Undo(_) => Nature::Restores,
        Request::Edit(_) | Request::Write(_) => Nature::Edits,
        Request::Replace(_) | Request::Insert(_) | Request::Check(_) | Request::Apply(_) => {
            Nature::Checked
        }
        Request::Action(action) if action.title.is_none() => Nature::Queries,
        Request::Rename(_)
        | Request::Signature(_)
        | Request::Move(_)
        | Request::Delete(_)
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
pub(crate) fn default_level(request: &Request) -> Option<Level> {
    match nature(request) {
        Nature::Restores => None,
        Nature::Edits => Some(Level::Syntax),
        _ => Some(Level::Analyzer),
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
