//! The road that every write takes: plan, check, commit.

use std::path::PathBuf;

use refactor_disk::Lock;
use serde::{Deserialize, Serialize};

use crate::api::report::{FileReport, Status, Symbol};
use crate::api::request::{Call, Level, Options, Request};
use crate::api::{Error, ErrorKind, Result};
use crate::checks::{self, CheckedPlan, ReadSet};
use crate::operations;
use crate::pipeline::Engine;
use crate::semantics::Task;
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
    const VERSION: u32 = 1;

    fn load(engine: &Engine, id: &str) -> Result<Self> {
        let hint = "run the command with --dry-run again, and apply the id that it prints";
        let body = engine.store.load_plan(&id.to_lowercase())?;
        let body = body.ok_or_else(|| {
            Error::new(
                ErrorKind::NotFound,
                format!("there is no plan `{id}` in this workspace"),
                hint,
            )
        })?;
        let stored = serde_json::from_slice::<Self>(&body)
            .ok()
            .filter(|stored| stored.version <= Self::VERSION);
        stored.ok_or_else(|| {
            Error::new(
                ErrorKind::Input,
                format!("plan `{id}` was stored by a newer refactor"),
                hint,
            )
        })
    }

    /// The stored request, with whatever stricter or laxer options `call` adds.
    fn call(self, engine: &Engine, call: &Call) -> Call {
        let verify = self.options.verify.max(call.options.verify);
        let options = Options {
            verify,
            allow: [self.options.allow, call.options.allow.clone()].concat(),
            ..call.options.clone()
        };
        Call {
            request: self.request,
            options,
            folder: engine.root.join(self.folder),
            ..call.clone()
        }
    }
}

/// The level that a request is checked at. An undo restores bytes, so it is checked only on demand.
pub(crate) fn level(call: &Call, settings: &Settings) -> Option<Level> {
    let usual = operations::default_level(&call.request);
    call.options.verify.or(usual.and(settings.verify)).or(usual)
}

pub(crate) fn needs_server(engine: &Engine, call: &Call, settings: &Settings) -> bool {
    match &call.request {
        Request::Apply(apply) => StoredPlan::load(engine, &apply.id)
            .is_ok_and(|it| needs_server(engine, &it.call(engine, call), settings)),
        request => {
            operations::asks_the_server(request)
                || operations::is_verified(request) && level(call, settings) > Some(Level::Syntax)
        }
    }
}

pub(crate) fn write(task: &Task) -> Result<()> {
    travel(task, |_| Ok(()))
}

pub(crate) fn apply(task: &Task, id: &str) -> Result<()> {
    let stored = StoredPlan::load(task.engine, id)?;
    let digest = stored.digest.clone();
    let call = stored.call(task.engine, task.call);
    let replay =
        Task { call: &call, settings: task.settings.clone(), report: task.report.clone(), ..*task };
    let stale = |cause: &str| {
        let message = format!("the workspace has changed since plan `{id}` was made: {cause}");
        Error::new(ErrorKind::Stale, message, "run the command again")
    };
    let is_the_same = |plan: &Plan| {
        if plan.digest().to_string() == digest {
            Ok(())
        } else {
            Err(stale("the same request now gives another change"))
        }
    };
    let result = travel(&replay, is_the_same);
    task.report.replace(replay.report.into_inner());
    let asks_for_more = task.call.options.verify.is_some();
    result.map_err(|error| match error.kind {
        ErrorKind::Risk(_) if asks_for_more => error,
        kind if matches!(kind.exit_code(), 2 | 3 | 5) => stale(&error.message).at(error.sites),
        _ => error,
    })
}

fn travel(task: &Task, accept: impl Fn(&Plan) -> Result<()>) -> Result<()> {
    let lock = Lock::acquire(&task.engine.root, task.budget)?;
    task.report.borrow_mut().warnings.extend(task.engine.recover_under(&lock)?);
    let (session, disk) = (task.session()?, View::default());
    let plan = session.with_resync(|| operations::plan(&session, &disk, &task.call.request))?;
    task.report.borrow_mut().summary = Some(plan.summary.clone());
    accept(&plan)?;
    if plan.changes.is_empty() {
        task.report.borrow_mut().status = Status::Unchanged;
        return Ok(());
    }
    let read_set = ReadSet::of(&session, &plan)?;
    let checked = checks::run(session, plan, level(task.call, &task.settings))?;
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

fn keep(task: &Task, plan: &Plan) -> Result<String> {
    let Call { request, options, folder, .. } = task.call.clone();
    let folder = folder.strip_prefix(&task.engine.root).unwrap_or(&folder).to_owned();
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
    task.engine.store.save_plan(&id, &body)?;
    Ok(id)
}

fn commit(
    task: &Task,
    lock: &Lock,
    checked: &CheckedPlan,
    read_set: Option<ReadSet>,
) -> Result<String> {
    // Held so that no query reads a tree that is half written.
    let session = task.session()?;
    read_set.map_or(Ok(()), |read_set| read_set.confirm(&session))?;
    let transaction = checked.plan().transaction(&task.engine.root, task.call.author.clone());
    let committed = task.engine.store.commit(lock, &transaction, task.budget)?;
    committed.warnings.into_iter().for_each(|message| task.warn("metadata", message, Vec::new()));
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
