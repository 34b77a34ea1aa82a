//! The steps that every write takes: plan, check, commit.

use std::path::PathBuf;

use refactor_disk::Lock;
use serde::{Deserialize, Serialize};

use super::dispatch::{self, level};
use super::recovery::recover;
use super::review;
use crate::api::report::{FileReport, Status, Symbol, WarningKind};
use crate::api::request::{Call, Level, Options, Request, Risk};
use crate::api::{Error, ErrorKind, Result, Text, text};
use crate::checks::{self, CheckedPlan, Intent, Proposal, ReadSet};
use crate::operations::{action, check, explain, find, history, read, refs, rewrite};
use crate::semantics::{State, Task};
use crate::workspace::{Plan, Settings, View};

/// What a dry run keeps. `apply` plans the request again and writes only if that gives the same
/// bytes, so no change to the workspace that matters can be missed, and none that does not can block.
#[derive(Serialize, Deserialize)]
struct StoredPlan {
    version: u32,
    request: Request,
    options: Options,
    /// Relative to the root.
    folder: PathBuf,
    digest: String,
}

impl StoredPlan {
    const VERSION: u32 = 2;

    fn load(state: &State, id: &str) -> Result<Self> {
        let hint =
            text!["run the command with ", Flag::DryRun, " again, and apply the id that it prints"];
        let body = state.store.load_plan(&id.to_lowercase())?;
        let body = body.ok_or_else(|| {
            Error::new(
                ErrorKind::NotFound,
                format!("there is no plan `{id}` in this workspace"),
                &hint,
            )
        })?;
        let stored = serde_json::from_slice::<Self>(&body)
            .ok()
            .filter(|stored| stored.version <= Self::VERSION);
        stored.ok_or_else(|| {
            Error::new(
                ErrorKind::Input,
                format!("plan `{id}` was stored by a newer refactor"),
                &hint,
            )
        })
    }

    /// The stored request, with whatever stricter or laxer options `call` adds.
    fn call(mut self, state: &State, call: &Call) -> Call {
        if self.version == 1 {
            self.options.no_format = true;
            // These were warnings, which its dry run showed.
            self.options.allow.extend([Risk::LostDefinitions, Risk::LostAttributes]);
        }
        let verify = self.options.verify.max(call.options.verify);
        let options = Options {
            verify,
            allow: [self.options.allow, call.options.allow.clone()].concat(),
            format: self.options.format,
            no_format: self.options.no_format,
            ..call.options.clone()
        };
        Call {
            request: self.request,
            options,
            folder: state.root.join(self.folder),
            ..call.clone()
        }
    }
}

pub(crate) fn needs_server(state: &State, call: &Call, settings: &Settings) -> bool {
    match &call.request {
        Request::Apply(apply) => StoredPlan::load(state, &apply.id)
            .is_ok_and(|it| needs_server(state, &it.call(state, call), settings)),
        Request::Review(request) => review::needs_server(request, settings),
        request => {
            dispatch::asks_the_server(request)
                || dispatch::is_verified(request) && level(call, settings) > Some(Level::Syntax)
        }
    }
}

pub(super) fn run(task: &Task) -> Result<()> {
    match &task.call.request {
        Request::Refs(request) => refs::run(&task.session()?, request),
        Request::Explain(request) => explain::run(&task.session()?, request),
        Request::Review(request) => review::run(task, request),
        Request::Find(request) => find::find(&task.session()?, request),
        Request::Outline(request) => find::outline(&task.session()?, request),
        Request::Read(request) => read::run(&task.session()?, request),
        Request::Action(request) if request.title.is_none() => {
            action::list(&task.session()?, request)
        }
        Request::Rewrite(request) if request.template.is_none() => {
            rewrite::list(&task.session()?, request)
        }
        Request::Check(_) if task.call.options.verify == Some(Level::Tests) => {
            let message = text![Level::Tests, " compares the tests before and after a change"];
            Err(Error::new(ErrorKind::Usage, message, text!["use ", Level::Compile]))
        }
        Request::Check(request) => check::run(task, request, task.level),
        Request::Log(_) => history::log(task),
        Request::Apply(request) => apply(task, &request.id),
        _ => write(task, |_| Ok(())),
    }
}

fn apply(task: &Task, id: &str) -> Result<()> {
    let stored = StoredPlan::load(task.state, id)?;
    let digest = stored.digest.clone();
    let call = stored.call(task.state, task.call);
    let mut replay = Task::new(task.state, &call, task.budget, task.settings.clone());
    (replay.report, replay.level) = (task.report.clone(), level(&call, &task.settings));
    let stale = |cause: Text| {
        let message =
            text![format!("the workspace has changed since plan `{id}` was made: "), cause];
        Error::new(ErrorKind::Stale, message, "run the command again")
    };
    let is_the_same = |plan: &Plan| {
        if plan.digest().to_string() == digest {
            Ok(())
        } else {
            Err(stale("the same request now gives another change".into()))
        }
    };
    let result = write(&replay, is_the_same);
    task.must_restart.set(replay.must_restart.get());
    task.report.replace(replay.report.into_inner());
    let asks_for_more = task.call.options.verify.is_some();
    result.map_err(|error| match error.kind {
        ErrorKind::Risk(_) if asks_for_more => error,
        kind if matches!(kind.exit_code(), 2 | 3 | 5) => stale(error.message).at(error.sites),
        _ => error,
    })
}

fn write(task: &Task, accept: impl Fn(&Plan) -> Result<()>) -> Result<()> {
    let lock = Lock::acquire(&task.state.root, task.budget)?;
    task.report.borrow_mut().warnings.extend(recover(task.state, &lock)?);
    let (session, disk) = (task.session()?, View::default());
    let mut proposal = session.with_resync(|| {
        let _step = task.budget.step("plan");
        dispatch::propose(&session, &disk, &task.call.request)
    })?;
    if is_formatted(task, &proposal) {
        let _step = task.budget.step("format");
        proposal.format(&session, &disk)?;
    }
    let plan = proposal.finished();
    task.report.borrow_mut().summary = Some(plan.summary.clone());
    accept(plan)?;
    if plan.changes.is_empty() {
        task.report.borrow_mut().status = Status::Unchanged;
        return Ok(());
    }
    let read_set = ReadSet::of(&session, &proposal)?;
    let level = dispatch::planned_level(&session, plan);
    let checked = checks::run(session, &disk, proposal, level)?;
    task.require_same_project()?;
    // First, so that nothing is left to go wrong once the files are written.
    let description = describe(checked.plan());
    let (status, id) = match task.call.options.dry_run {
        true => (Status::Planned, keep(task, checked.plan())?),
        false => (Status::Applied, commit(task, &lock, &checked, read_set)?),
    };
    let mut report = task.report.borrow_mut();
    (report.status, report.id) = (status, Some(id));
    (report.files, report.diff, report.symbols) = description;
    Ok(())
}

/// Text that the caller supplies is formatted only on demand, and an undo restores exact bytes.
fn is_formatted(task: &Task, proposal: &Proposal) -> bool {
    let options = &task.call.options;
    let by_default = proposal.intent() == Intent::Refactor && task.settings.format != Some(false);
    (options.format || by_default) && !options.no_format && proposal.plan().undoes.is_none()
}

fn keep(task: &Task, plan: &Plan) -> Result<String> {
    let Call { request, options, folder, .. } = task.call.clone();
    let folder = folder.strip_prefix(&task.state.root).unwrap_or(&folder).to_owned();
    let stored = StoredPlan {
        version: StoredPlan::VERSION,
        request,
        options,
        folder,
        digest: plan.digest().to_string(),
    };
    let body = serde_json::to_vec(&stored).map_err(|cause| {
        Error::new(
            ErrorKind::Input,
            format!("could not store the plan: {cause}"),
            "use UTF-8 paths",
        )
    })?;
    let id = plan.digest().short();
    task.state.store.save_plan(&id, &body)?;
    Ok(id)
}

fn commit(task: &Task, lock: &Lock, checked: &CheckedPlan, read_set: ReadSet) -> Result<String> {
    let _step = task.budget.step("write");
    // Held so that no query reads a tree that is half written.
    let session = task.session()?;
    read_set.confirm(&session)?;
    let transaction = checked.plan().transaction(&task.state.root, task.call.author.clone());
    let committed = task.state.store.commit(lock, &transaction, task.budget)?;
    committed
        .warnings
        .into_iter()
        .for_each(|message| task.warn(WarningKind::Metadata, message, Vec::new()));
    Ok(committed.id)
}

/// The files, the diff and the changed declarations.
fn describe(plan: &Plan) -> (Vec<FileReport>, Option<String>, Option<Vec<Symbol>>) {
    let mut symbols = Vec::new();
    for locations in plan.declared.chunk_by(|a, b| a.path == b.path) {
        let Some(source) = plan.change_to(&locations[0].path).and_then(|it| it.after.as_ref())
        else {
            continue;
        };
        let declarations = source.declarations().unwrap_or_default();
        let at = |location: &crate::workspace::Location| {
            declarations.iter().find(|it| {
                it.name_range.contains(location.offset) || it.name_range.start() == location.offset
            })
        };
        symbols.extend(locations.iter().filter_map(at).map(|it| source.symbol(it)));
    }
    (plan.file_reports(), Some(plan.diff()), Some(symbols).filter(|symbols| !symbols.is_empty()))
}
