//! `log` and `undo`.

use refactor_disk::FileState;

use crate::api::request::Undo;
use crate::api::{Result, report};
use crate::semantics::{Session, Task};
use crate::workspace::{Change, Plan};

pub(crate) fn log(task: &Task) -> Result<()> {
    let changes = task.state.store.log()?.into_iter().map(|entry| report::Change {
        files: entry.files.iter().map(|path| path.display().to_string()).collect(),
        id: entry.id,
        summary: entry.summary,
        author: entry.author,
        time: entry.time,
        undoes: entry.undoes,
        undone: entry.undone,
    });
    task.report.borrow_mut().changes = Some(changes.collect());
    Ok(())
}

pub(crate) fn plan_undo(session: &Session, request: &Undo) -> Result<Plan> {
    let (task, files) = (session.task, session.files());
    let id = request.id.as_deref().map(str::to_lowercase);
    let inverse = task.state.store.inverse(id.as_deref(), task.call.author.as_deref())?;
    let source = |state: Option<FileState>| {
        state.map(|state| files.source(files.root.join(state.path), state.bytes.to_vec()))
    };
    let changes = inverse
        .files
        .into_iter()
        .map(|file| Change::between(source(file.before), source(file.after)));
    Ok(Plan { undoes: inverse.undoes, ..Plan::new(inverse.summary, changes) })
}
