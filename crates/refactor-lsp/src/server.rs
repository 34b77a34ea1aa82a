//! Starts a server, keeps its documents in sync, and restarts it when it is lost.

mod caching;
mod sharing;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use refactor_process::{Budget, Environment};
use refactor_text::Encoding;
use serde_json::{Value, json};

pub use self::caching::CacheKey;
use crate::connection::{Answer, Connection};
use crate::copied_tree::CopiedTree;
use crate::documents::Documents;
use crate::profile::Diagnostics;
use crate::session::{Backoff, HangLimits, Session};
use crate::{Installation, LspError, Monitor, Profile, handshake, uri};

/// One language server for one root. Dropping it ends the process and its descendants.
pub struct Server {
    pub(crate) profile: Profile,
    pub(crate) documents: Documents,
    /// Whether this process has ever reported a diagnostic, which shows that it checks files.
    pub(crate) has_diagnosed: bool,
    /// How this process gives diagnostics.
    pub(crate) diagnostics: Diagnostics,
    root: PathBuf,
    /// The work tree that it answers for, if that is not `root`.
    spoken_root: Option<PathBuf>,
    is_shared: bool,
    /// Projects below the root.
    pub folders: Vec<PathBuf>,
    state_dir: PathBuf,
    environment: Environment,
    monitor: Monitor,
    hang_limits: HangLimits,
    installation: Option<Installation>,
    encoding: Encoding,
    session: Option<Session>,
    project_changed: bool,
    edited_since_rebuild: bool,
    cache_key: Option<CacheKey>,
    copy: Option<CopiedTree>,
}

impl Server {
    /// Starts no process yet. The log and all build output go under `state_dir`.
    pub fn new(profile: Profile, root: &Path, state_dir: &Path, environment: Environment) -> Self {
        Self {
            monitor: Monitor::new(profile.name.clone()),
            profile,
            documents: Documents::default(),
            has_diagnosed: false,
            diagnostics: Diagnostics::Pull,
            folders: Vec::new(),
            root: root.to_owned(),
            spoken_root: None,
            is_shared: false,
            state_dir: state_dir.to_owned(),
            environment,
            hang_limits: HangLimits::default(),
            installation: None,
            encoding: Encoding::Utf16,
            session: None,
            project_changed: false,
            edited_since_rebuild: false,
            cache_key: None,
            copy: None,
        }
    }

    /// Another server with the same documents, which reads the copy of each path below `top`. It
    /// takes and gives real paths.
    pub fn in_copy(&self, top: &Path, environment: Environment) -> Self {
        let state_dir = self.state_dir.join("copy");
        Self {
            documents: self.documents.clone(),
            folders: self.folders.clone(),
            copy: Some(CopiedTree { top: top.to_owned(), root: self.root.clone() }),
            ..Self::new(self.profile.clone(), &self.root, &state_dir, environment)
        }
    }

    pub fn environment(&self) -> &Environment {
        &self.environment
    }

    /// Whether U+2028 and U+2029 end a line for it, as they do not in the protocol. Valid after
    /// [`start`](Self::start).
    pub fn counts_separators(&self) -> bool {
        self.diagnostics == Diagnostics::Tsserver
    }

    /// Makes sure that a live process is initialized. It does not wait for the project to load.
    pub fn start(&mut self, budget: &Budget) -> Result<(), LspError> {
        let session = self.take_session(budget)?;
        self.session = Some(session);
        Ok(())
    }

    pub fn wait_until_loaded(&mut self, budget: &Budget) -> Result<(), LspError> {
        let mut session = self.take_session(budget)?;
        let waited = session.wait_until_ready(budget).map(drop);
        if !matches!(waited, Err(LspError::Lost { .. })) {
            self.session = Some(session);
        }
        waited
    }

    /// Ends the process now. The next query starts another, and gives it the documents.
    pub fn restart(&mut self) {
        self.session = None;
    }

    /// Marks the project as changed: a manifest, the toolchain, or the set of targets.
    ///
    /// The next query gets a new process. A reload in place keeps the old project when the new one is
    /// broken, and the old output of build scripts when the package graph is the same.
    pub fn reload(&mut self) {
        self.project_changed = true;
    }

    pub fn monitor(&self) -> Monitor {
        self.monitor.clone()
    }

    /// What was started last.
    pub fn installation(&self) -> Option<&Installation> {
        self.installation.as_ref()
    }

    /// What columns count. Valid after [`start`](Self::start).
    pub fn encoding(&self) -> Encoding {
        self.encoding
    }

    /// The file that its stderr goes to.
    pub fn log(&self) -> PathBuf {
        self.state_dir.join(format!("{}.log", self.profile.name))
    }

    /// What the server says it failed to load. Its answers may then be incomplete.
    pub fn health_warning(&self) -> Option<String> {
        let process_state = self.session.as_ref()?.connection.process_state.lock();
        self.profile.failures_in(process_state.health_message.as_ref()?)
    }

    /// Records what the server must see for `path`, whatever is on disk. `None` is no file; while one
    /// is still on disk, the server sees it empty.
    pub fn set_text(&mut self, path: &Path, text: Option<Arc<str>>) {
        self.cache_key = None;
        self.documents.set(&self.loaded(path), text);
    }

    /// Tells it of a folder that has just been made. ty caches what each folder holds.
    pub fn add_folder(&mut self, path: &Path) {
        self.documents.add_folder(path);
    }

    /// Whether the server takes `path` from [`set_text`](Self::set_text) and not from the disk.
    pub fn is_open(&self, path: &Path) -> bool {
        matches!(self.documents.get(&self.loaded(path)), Some(Some(_)))
    }

    /// Closes the saved files not in `kept`, if this server rechecks every open file on a change.
    pub fn release_all_but(&mut self, kept: &[PathBuf]) {
        if self.profile.reopens {
            self.documents.release_all_but(kept);
        }
    }

    /// Sends the pending changes, then waits briefly for notifications.
    pub(crate) fn listen(&mut self, budget: &Budget) -> Result<(), LspError> {
        let mut session = self.take_session(budget)?;
        self.send_changes(&session, budget);
        let waited = session.wait_until_ready(budget).and_then(|_| session.idle(budget));
        self.session = Some(session);
        waited
    }

    pub(crate) fn published(&self, path: &Path) -> Option<crate::status::Published> {
        self.session.as_ref()?.connection.process_state.lock().published.get(path).cloned()
    }

    /// Starts or stops capturing `workspace/applyEdit` requests, and returns those captured so far.
    pub(crate) fn capture_edits(&self, is_on: bool) -> Vec<Value> {
        let Some(session) = &self.session else { return Vec::new() };
        let offered = &mut session.connection.process_state.lock().captured_edits;
        std::mem::replace(offered, is_on.then(Vec::new)).unwrap_or_default()
    }

    /// Sends the pending changes and starts any reload, without waiting. It does not start a
    /// stopped server, which gets everything when it next starts.
    pub fn flush(&mut self, budget: &Budget) -> Result<(), LspError> {
        if self.session.is_some() {
            let mut session = self.take_session(budget)?;
            let changed = self.documents.unsent();
            self.send_changes(&session, budget);
            self.warm_up(&mut session, &changed);
            self.session = Some(session);
        }
        Ok(())
    }

    /// One answer for each of `params`, from the recorded documents. A lost process is replaced once.
    pub(crate) fn ask(
        &mut self,
        method: &str,
        params: &[Value],
        budget: &Budget,
    ) -> Result<Vec<Answer>, LspError> {
        if params.is_empty() {
            return Ok(Vec::new());
        }
        if self.spoken_root.is_some() {
            let mut params = params.to_vec();
            params.iter_mut().for_each(|it| self.translate_question(it));
            let mut answers = self.attempt(method, &params, budget)?;
            answers.iter_mut().flatten().for_each(|it| self.translate_answer(it));
            return Ok(answers);
        }
        match self.attempt(method, params, budget) {
            Err(LspError::Lost { server, reason, .. }) if !self.is_shared => {
                budget.progress(&format!("{server} {reason}; starting it again"));
                self.attempt(method, params, budget)
            }
            answers => answers,
        }
    }

    fn attempt(
        &mut self,
        method: &str,
        params: &[Value],
        budget: &Budget,
    ) -> Result<Vec<Answer>, LspError> {
        let mut session = self.take_session(budget)?;
        let answers = self.ask_cached(&mut session, method, params, budget);
        if !matches!(answers, Err(LspError::Lost { .. })) {
            self.session = Some(session);
        }
        answers
    }

    fn ask_synchronized(
        &mut self,
        session: &mut Session,
        method: &str,
        params: &[Value],
        budget: &Budget,
    ) -> Result<Vec<Answer>, LspError> {
        self.synchronize(session, budget)?;
        self.rebuild_if_stale(session, budget)?;
        let answers = session.ask(method, params, budget)?;
        // The server may notice that its build is stale only while it answers.
        if self.rebuild_if_stale(session, budget)? {
            session.ask(method, params, budget)
        } else {
            Ok(answers)
        }
    }

    /// Sends the changes, and waits until the server shows that it has every new file and no deleted
    /// one. New text for an open file needs no proof: the protocol orders it before later requests.
    fn synchronize(&mut self, session: &mut Session, budget: &Budget) -> Result<(), LspError> {
        let mut backoff = Backoff::default();
        loop {
            self.send_changes(session, budget);
            let paths = self.documents.unconfirmed();
            let Some(method) =
                self.profile.methods.file_text.as_ref().filter(|_| !paths.is_empty())
            else {
                return Ok(());
            };
            session.pause(&mut backoff, budget)?;
            let params: Vec<_> =
                paths.iter().map(|path| json!({ "uri": uri::from_path(path) })).collect();
            for (path, answer) in paths.iter().zip(session.ask(method, &params, budget)?) {
                match answer {
                    Ok(_) => self.documents.observe(path, true),
                    Err(error) if self.profile.is_unknown_file(&error.message) => {
                        self.documents.observe(path, false)
                    }
                    // A wrapper may lack the method. Then only the order of messages can be relied
                    // on.
                    Err(error) if error.code == lsp_server::ErrorCode::MethodNotFound as i32 => {
                        return Ok(());
                    }
                    Err(error) => return Err(self.failed(method, error)),
                }
            }
        }
    }

    fn send_changes(&mut self, session: &Session, budget: &Budget) {
        let changes = self.documents.take_changes(&self.profile);
        // Each makes the server analyse the code again, which the next question waits for.
        let _step = (!changes.is_empty()).then(|| budget.step("send changed texts"));
        for (method, params) in changes {
            session.connection.notify(method, params);
            self.edited_since_rebuild = true;
        }
    }

    /// Has compiled macros rebuilt after their source changed. A build reads the disk, so this waits
    /// until no overlay is in place.
    fn rebuild_if_stale(
        &mut self,
        session: &mut Session,
        budget: &Budget,
    ) -> Result<bool, LspError> {
        let Some(rebuild) = self.profile.rebuild.as_ref().filter(|_| self.edited_since_rebuild)
        else {
            return Ok(false);
        };
        let noticed = session
            .connection
            .process_state
            .lock()
            .health_message
            .as_ref()
            .is_some_and(|text| text.contains(&rebuild.notice));
        if !noticed || self.is_shared || !self.documents.has_no_overlay() {
            return Ok(false);
        }
        self.edited_since_rebuild = false;
        session.command(&rebuild.method, budget)?;
        Ok(true)
    }

    /// The current session if it is fit for use, or a new one. The caller puts it back.
    fn take_session(&mut self, budget: &Budget) -> Result<Session, LspError> {
        if let Some(mut session) = self.session.take().filter(|_| !self.project_changed) {
            match session.check_alive(budget) {
                Ok(()) => return Ok(session),
                Err(LspError::Lost { .. }) => {}
                Err(error) => {
                    self.session = Some(session);
                    return Err(error);
                }
            }
        }
        self.launch(budget)
    }

    fn launch(&mut self, budget: &Budget) -> Result<Session, LspError> {
        let Self { profile, root, state_dir, .. } = &*self;
        if self.is_shared && self.installation.is_some() {
            let (server, reason) = (profile.program.clone(), "has ended".to_owned());
            return Err(LspError::Lost {
                server,
                reason,
                log_tail: String::new(),
                log: self.log(),
            });
        }
        let _step = budget.step("start the server");
        // Found anew each time, since a changed toolchain is one reason to be here.
        let installation = Installation::find(profile, root, &self.environment, budget)?;
        std::fs::create_dir_all(state_dir).map_err(|error| LspError::Io {
            action: format!("create {}", state_dir.display()),
            error,
        })?;
        let log = self.log();
        let mut command = installation.server_command(profile, root, state_dir);
        if let Some(copy) = &self.copy {
            command.current_dir(copy.copy_of(root));
        }
        let connection =
            Connection::spawn(&mut command, profile, log, self.copy.clone()).map_err(|error| {
                LspError::Io { action: format!("run `{}`", installation.command.join(" ")), error }
            })?;
        self.monitor.watch(connection.process_state.clone());

        let mut session = Session::new(connection, profile.program.clone(), self.hang_limits);
        let answer = session
            .initialize(handshake::initialize_params(profile, root, &self.folders), budget)?;
        let result = answer.map_err(|error| self.failed("initialize", error))?;
        self.encoding = handshake::negotiated_encoding(&result)
            .map_err(|reason| self.unusable("initialize", reason))?;
        let offers =
            |pointer| result["capabilities"].pointer(pointer).is_some_and(|it| !it.is_null());
        self.diagnostics = match self.profile.diagnostics {
            Diagnostics::Tsserver
                if offers("/executeCommandProvider") && !offers("/diagnosticProvider") =>
            {
                Diagnostics::Tsserver
            }
            Diagnostics::Offered | Diagnostics::Tsserver if offers("/diagnosticProvider") => {
                Diagnostics::Pull
            }
            Diagnostics::Pull => Diagnostics::Pull,
            _ => Diagnostics::Push,
        };
        session.connection.notify("initialized", json!({}));

        self.installation = Some(installation);
        (self.project_changed, self.has_diagnosed) = (false, false);
        self.documents.replay();
        self.send_changes(&session, budget);
        Ok(session)
    }

    pub(crate) fn failed(&self, method: &str, error: lsp_server::ResponseError) -> LspError {
        LspError::Failed {
            server: self.profile.program.clone(),
            method: method.into(),
            message: error.message,
        }
    }

    pub(crate) fn unusable(&self, method: &str, reason: String) -> LspError {
        LspError::Unusable { server: self.profile.program.clone(), method: method.into(), reason }
    }
}

#[cfg(test)]
mod tests;
