//! A rename that goes through the pipeline as far as the checks, and is then handed over.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use refactor_process::{Budget, Environment};
use refactor_syntax::name_at;
use refactor_text::{EditSet, TextSize, size_of};

use crate::api::report::Warning;
use crate::api::request::{Call, Decisions, Level, Log, Options, Rename, Request};
use crate::api::{Error, ErrorKind, Result, text};
use crate::checks;
use crate::pipeline::stack::on_parser_stack;
use crate::pipeline::{Engine, dispatch};
use crate::semantics::{Session, Task};
use crate::workspace::{Change, View};

/// A rename of the name at a cursor. Paths are absolute.
pub struct CursorRename {
    pub path: PathBuf,
    pub offset: TextSize,
    pub new_name: String,
    /// The texts that stand in for files.
    pub buffers: Vec<(PathBuf, Arc<str>)>,
}

/// What a rename does to one file, which is named by its real path.
pub struct FileEdit {
    pub path: PathBuf,
    /// The text that the edits count in.
    pub before: Arc<str>,
    pub edits: EditSet,
    pub moved_to: Option<PathBuf>,
}

impl Engine {
    /// Plans and checks a rename, and writes nothing. The compiler is never asked: it reads the disk.
    pub fn propose_rename(
        &self,
        rename: &CursorRename,
        options: &Options,
        environment: &Environment,
        budget: &Budget,
    ) -> Result<(Vec<FileEdit>, Vec<Warning>)> {
        self.in_session(options, environment, budget, |session| {
            let (task, view) = (session.task, view_of(&session, &rename.buffers));
            let request = request(&session, &view, rename)?;
            let level = dispatch::level(
                &Call { request: request.clone(), ..task.call.clone() },
                &task.settings,
            );
            let proposal = session.with_resync(|| dispatch::propose(&session, &view, &request))?;
            let checked = checks::run(session, &view, proposal, level.min(Some(Level::Analyzer)))?;
            let files = checked.plan().changes.iter().map(file_edit).collect::<Result<_>>()?;
            Ok((files, task.report.take().warnings))
        })
    }

    /// Lets the server for `path` load ahead of a rename, which reports any failure itself.
    pub fn prepare_rename(&self, path: &Path, environment: &Environment, budget: &Budget) {
        let _ = self.in_session(&Options::default(), environment, budget, |session| {
            session.language_of(path).map_or(Ok(()), |it| session.start_server(it))
        });
    }

    fn in_session<T: Send>(
        &self,
        options: &Options,
        environment: &Environment,
        budget: &Budget,
        work: impl FnOnce(Session) -> Result<T> + Send,
    ) -> Result<T> {
        let call = &Call {
            // The real request can be made only once the files are at hand.
            request: Request::Log(Log {}),
            options: options.clone(),
            folder: self.state.root.clone(),
            author: None,
            environment: environment.clone(),
        };
        let ended = on_parser_stack(|| {
            let settings = self.state.settings()?;
            let task = Task::new(&self.state, call, budget, settings);
            task.report.borrow_mut().warnings = self.recover(budget)?;
            work(task.session()?)
        });
        ended?.unwrap_or_else(|_| {
            let hint = "try again; please report it if it stays";
            Err(Error::new(ErrorKind::Server, "refactor hit a bug of its own", hint))
        })
    }
}

fn view_of(session: &Session, buffers: &[(PathBuf, Arc<str>)]) -> View {
    let (files, mut view) = (session.files(), View::default());
    for (path, text) in buffers {
        let path = session.path(path);
        let saved = files.get(&View::default(), &path).ok().flatten();
        if files.is_inside(&path) && saved.is_none_or(|saved| saved.text != *text) {
            view.set(path.clone(), Some(files.source(path, text.as_bytes())));
        }
    }
    view
}

fn request(session: &Session, view: &View, rename: &CursorRename) -> Result<Request> {
    let source =
        session.files().require(view, &session.files().confined(&session.path(&rename.path))?)?;
    let (start, name) = name_at(&source.path, &source.text, rename.offset.into());
    let site = source.site(size_of(start));
    if name.is_empty() {
        let hint = "put the cursor on the name";
        return Err(Error::new(ErrorKind::NotFound, "there is no name here", hint).at([site]));
    }
    // An editor offers a lifetime's name for editing without its tick.
    let tick = if name.starts_with('\'') && !rename.new_name.starts_with('\'') { "'" } else { "" };
    Ok(Request::Rename(Rename {
        symbol: format!("{name}@{}:{}:{}", site.path, site.line, site.column),
        new_name: format!("{tick}{}", rename.new_name),
        mentions: false,
        keep_exports: false,
        decisions: Decisions::default(),
    }))
}

fn file_edit(change: &Change) -> Result<FileEdit> {
    let (Some(before), Some(after)) = (&change.before, &change.after) else {
        let message = "this rename would create or delete a file";
        return Err(Error::new(ErrorKind::Unsupported, message, text!["use ", Command::Rename]));
    };
    Ok(FileEdit {
        path: before.path.clone(),
        before: before.text.clone(),
        edits: change.edits.clone(),
        moved_to: (after.path != before.path).then(|| after.path.clone()),
    })
}
