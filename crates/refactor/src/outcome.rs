//! Reports what a request really did, even if the engine panicked or the daemon died.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::time::Duration;

use refactor_disk::{LogEntry, Store};
use refactor_engine::report::{Report, WarningKind};
use refactor_engine::request::Call;
use refactor_engine::{Command, Engine, Error, ErrorKind, Text};
use refactor_process::{Budget, RequestId};

use crate::utc;
use crate::workspace::Workspace;

/// Recovery has its own time, because the request's may be spent or cancelled.
const RECOVERY_LIMIT: Duration = Duration::from_secs(30);

pub fn failed(error: Error) -> Report {
    Report::new().with_error(error)
}

/// Makes a write past `ulimit -f` an error that a commit can undo, instead of a fatal signal.
pub fn survive_file_size_limit() -> std::io::Result<()> {
    signal_hook::flag::register(signal_hook::consts::SIGXFSZ, Arc::default()).map(drop)
}

/// `Engine::run`, with a panic turned into a report.
pub fn run(engine: &Engine, workspace: &Workspace, call: &Call, budget: &Budget) -> Report {
    let attempt = Attempt::begin(call, budget);
    catch_unwind(AssertUnwindSafe(|| engine.run(call, budget))).unwrap_or_else(|panic| {
        let text = panic.downcast_ref::<String>().map(String::as_str);
        let text = text.or(panic.downcast_ref::<&str>().copied()).unwrap_or("no message");
        let message = format!("refactor hit a bug of its own ({text})");
        let hint = "run `refactor stop` and try again; please report it if it stays";
        attempt.lost(workspace, Error::new(ErrorKind::Server, message, hint))
    })
}

/// What is needed to tell afterwards whether a request can have written anything.
pub struct Attempt {
    began: u64,
    request: RequestId,
    dry_run: bool,
}

impl Attempt {
    pub fn begin(call: &Call, budget: &Budget) -> Self {
        Self { began: utc::now(), request: budget.request(), dry_run: call.options.dry_run }
    }

    /// The report of a request that has ended without one. A half-written change is rolled back
    /// first, so only a change in the history can still be this request's.
    pub fn lost(&self, workspace: &Workspace, cause: Error) -> Report {
        let Workspace { root, home } = workspace;
        let unknown = |why: String, hint: Text| {
            Error::new(ErrorKind::Recovery, format!("{cause}, and {why}"), hint)
        };
        let warnings = match Engine::new(root, home).recover(&Budget::new(RECOVERY_LIMIT)) {
            Ok(warnings) => warnings,
            Err(error) => {
                let why = format!("the files could not be put back: {error}");
                return failed(unknown(why, error.hint).at(error.sites));
            }
        };
        if let Some(left) = warnings.iter().find(|it| it.kind == WarningKind::HalfDone)
            && !self.dry_run
        {
            let error = unknown(left.message.to_string(), "settle those files first".into());
            return failed(error.at(left.sites.clone()));
        }
        let history = Store::new(home, root).log();
        let error = match history.as_deref().map(|history| self.candidates(history)) {
            Ok(changes) if changes.is_empty() => cause,
            Ok(changes) => unknown(
                format!("completed this request first: {changes} was written whole"),
                Text::from("do not repeat it; ") + Command::Log + " lists its files",
            ),
            Err(error) => unknown(
                format!("its outcome is unknown, because the history is unreadable: {error}"),
                "look at the files: the change is in all of them or in none".into(),
            ),
        };
        Report { warnings, ..failed(error) }
    }

    /// Names the changes that could be this request's; empty if there is none.
    fn candidates(&self, history: &[LogEntry]) -> String {
        let could_be_ours = |change: &&LogEntry| {
            !self.dry_run && change.time >= self.began && change.is_from(self.request)
        };
        let name = |change: &LogEntry| format!("change {} ({})", change.id, change.summary);
        history.iter().filter(could_be_ours).map(name).collect::<Vec<_>>().join(" and ")
    }
}

#[cfg(test)]
mod tests {
    use refactor_disk::{FileChange, FileState, Lock, Transaction};
    use refactor_engine::request::{Request, Undo};

    use super::*;

    #[test]
    fn a_panic_exits_6_only_after_the_requests_own_commit() {
        let folder = tempfile::tempdir().unwrap();
        let (root, home) = (folder.path().join("root"), folder.path().join("home"));
        std::fs::create_dir(&root).unwrap();
        let ample = || Budget::new(Duration::from_secs(60));
        let call = Call {
            request: Request::Undo(Undo { id: None }),
            options: Default::default(),
            folder: root.clone(),
            author: None,
            environment: refactor_process::Environment::current(),
        };
        let (engine, workspace) = (Engine::new(&root, &home), Workspace { root, home });
        // The engine reports that it waits for the lock, which lets the test act on its thread.
        for (path, is_own, exit_code) in [("other", false, 1), ("own", true, 6)] {
            let lock = Lock::acquire(&workspace.root, &ample()).unwrap();
            let store = Store::new(&workspace.home, &workspace.root);
            let own = ample();
            let writer = if is_own { own.clone() } else { ample() };
            let budget = own.with_progress(move |_| {
                let after = Some(FileState { path: path.into(), bytes: b"1"[..].into() });
                let files = vec![FileChange { before: None, after }];
                let transaction = Transaction { files, ..Default::default() };
                store.commit(&lock, &transaction, &writer).unwrap();
                panic!("a bug");
            });
            assert_eq!(run(&engine, &workspace, &call, &budget).exit_code(), exit_code);
        }
    }
}
