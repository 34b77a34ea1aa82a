//! A rename is planned and checked by the engine, on the client's buffers, with a server of its own.
//! The checks show that server proposed text, which no other request may see.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use refactor_engine::editor::{CursorRename, FileEdit, name_at};
use refactor_engine::report::{Report, Site, Warning, WarningKind};
use refactor_engine::{Engine, Error, ErrorKind};
use refactor_process::Budget;
use refactor_text::{Encoding, LineMap};
use serde_json::{Value, json};

use super::Proxy;
use super::documents::{clamped, document_of, key, position};
use super::from_client::ClientMessage;
use super::message::{self, CONTENT_MODIFIED, Failure, INVALID_PARAMS, Message, items};
use super::rename_edit::Move;
use crate::render::{self, Colour};
use crate::workspace::Workspace;

pub const RENAME: &str = "textDocument/rename";
/// An editor shows a refusal in a small box.
const MAX_SITES: usize = 10;
/// How long an engine, with its server's memory, is kept after its last rename.
const IDLE_LIMIT: Duration = Duration::from_secs(15 * 60);

#[derive(Default)]
pub struct Renames {
    /// By root, each with the time of its last use.
    engines: HashMap<PathBuf, (Arc<Engine>, Instant)>,
    /// The moves of the last rename that the client has not announced yet.
    moves: Vec<Move>,
}

impl Renames {
    pub fn retire_idle_engines(&mut self) {
        self.engines.retain(|_, (_, used)| used.elapsed() < IDLE_LIMIT);
    }

    /// Whether a `willRenameFiles` announces only moves whose text edits the client already has.
    pub fn covers(&mut self, params: &Value) -> bool {
        let moves =
            items(&params["files"]).iter().map(|it| (key(&it["oldUri"]), key(&it["newUri"])));
        let moves: Vec<_> = moves.collect();
        let is_covered = !moves.is_empty() && moves.iter().all(|it| self.moves.contains(it));
        self.moves.retain(|it| !moves.contains(it));
        is_covered
    }
}

/// The references request that the client's server gets in place of a rename, under the same id.
pub fn references_query(rename: &Message) -> Vec<u8> {
    let asked = rename.params();
    let params = json!({
        "textDocument": asked["textDocument"],
        "position": asked["position"],
        "context": { "includeDeclaration": false },
    });
    message::request(&rename.id, "textDocument/references", params)
}

impl Proxy {
    fn engine_for(&mut self, path: &Path) -> Result<Arc<Engine>, Error> {
        let workspace = self.roots.workspace_of(path).ok_or_else(|| {
            let message = format!("{} is outside the workspace", path.display());
            Error::new(ErrorKind::OutsideRoot, message, "open that file's own workspace")
        })?;
        let new = || (Arc::new(Engine::resident(&workspace.root, &workspace.home)), Instant::now());
        let (engine, used) = self.renames.engines.entry(workspace.root.clone()).or_insert_with(new);
        *used = Instant::now();
        Ok(engine.clone())
    }

    /// The engine's server loads while the user types the new name.
    pub(super) fn prepare_rename(&mut self, params: &Value) {
        let path = document_of(params);
        let Ok(engine) = self.engine_for(&path) else { return };
        let (environment, budget) =
            (self.environment.clone(), Budget::new(self.options.time_limit()));
        std::thread::spawn(move || engine.prepare_rename(&path, &environment, &budget));
    }

    /// Gives the text that the request is about. A retry on any other could rename another symbol.
    pub(super) fn accept_rename(&mut self, request: &Message) -> Result<Arc<str>, Failure> {
        let params = request.params();
        let (rename, text) = self.cursor_rename(&params)?;
        self.engine_for(&rename.path)?;
        self.prepare_rename(&params);
        Ok(text)
    }

    /// Hands the request to the engine, given the answer to its [`references_query`]. Other messages go on meanwhile.
    pub(super) fn start_rename(&mut self, mut request: ClientMessage, references_query: &Message) {
        self.sync_with_disk();
        if request.is_cancelled || self.documents.now() != request.sent {
            return self.retry(request, Failure::outdated());
        }
        let prepared = self.cursor_rename(&request.message.params()).and_then(|(rename, text)| {
            if request.text != Some(text) {
                return Err(Failure::outdated());
            }
            Ok((self.engine_for(&rename.path)?, rename))
        });
        let (engine, rename) = match prepared {
            Ok(prepared) => prepared,
            Err(failure) => return self.reply(&request, Err(failure)),
        };
        let beyond = self.uses_beyond_workspace(&rename, references_query);
        let budget = request.rename.insert(Budget::new(self.options.time_limit())).clone();
        let (handle, id) = (self.handle.clone(), request.message.id.clone());
        let (options, environment) = (self.options.clone(), self.environment.clone());
        self.pending.insert(id.clone(), request);
        std::thread::spawn(move || {
            // The engine's own refusal comes first: it knows of a symbol that a dependency declares.
            let proposal = engine.propose_rename(&rename, &options, &environment, &budget);
            let proposal = proposal.and_then(|proposal| beyond.map_or(Ok(proposal), Err));
            handle.with(|proxy| {
                // A cancelled request has had its answer, and its id may be in use again.
                if !budget.is_cancelled()
                    && let Some(request) = proxy.pending.remove(&id)
                {
                    proxy.end_rename(request, proposal);
                }
            });
        });
    }

    /// The engine sees one workspace, and the client's server every project that the client has loaded.
    fn uses_beyond_workspace(
        &self,
        rename: &CursorRename,
        references_query: &Message,
    ) -> Option<Error> {
        let Workspace { root, home } = self.roots.workspace_of(&rename.path)?;

        let document = self.documents.text(&rename.path)?;
        let (_, name) = name_at(&rename.path, &document, rename.offset.into());
        let home = home.canonicalize().unwrap_or_else(|_| home.clone());
        let site = |found: &Value| {
            let (path, at) = (key(&found["uri"]), position(&found["range"]["start"])?);
            let real = path.ancestors().find_map(|it| it.canonicalize().ok())?;
            // What build scripts generate lies in the state folder, and belongs to the workspace.
            if real.starts_with(root) || real.starts_with(&home) {
                return None;
            }
            let text = self.documents.text(&path)?;
            let lines = LineMap::new(&text);
            let offset = clamped(&text, &lines, at, self.documents.encoding);
            // Asked at an alias, a server lists the uses of what it stands for too.
            if name_at(&path, &text, offset.into()).1 != name {
                return None;
            }
            let at = lines.position(&text, offset, Encoding::Chars);
            let path = path.display().to_string();
            Some(Site { path, line: at.line + 1, column: at.column + 1, ..Site::default() })
        };
        let references_query = references_query.whole();
        let found = items(&references_query["result"]).iter().filter_map(site);
        let sites: Vec<_> = found.take(MAX_SITES).collect();
        let message = format!("the symbol is also used outside its workspace {}", root.display());
        let hint = "open one folder that holds all of these projects, and rename there";
        (!sites.is_empty()).then(|| Error::new(ErrorKind::OutsideRoot, message, hint).at(sites))
    }

    fn cursor_rename(&self, params: &Value) -> Result<(CursorRename, Arc<str>), Failure> {
        let invalid = |text: &str| Failure(INVALID_PARAMS, text.into());
        let (path, at) = (document_of(params), position(&params["position"]));
        let (at, new_name) = at
            .zip(params["newName"].as_str())
            .ok_or_else(|| invalid("a rename needs a position and a new name"))?;
        let text = self
            .documents
            .text(&path)
            .ok_or_else(|| invalid("the document is neither open nor a text file"))?;
        let buffers = self.documents.buffers.iter().filter(|(path, _)| path.is_absolute());
        let rename = CursorRename {
            offset: clamped(&text, &LineMap::new(&text), at, self.documents.encoding),
            path,
            new_name: new_name.into(),
            buffers: buffers.map(|(path, buffer)| (path.clone(), buffer.text.clone())).collect(),
        };
        Ok((rename, text))
    }

    fn end_rename(
        &mut self,
        request: ClientMessage,
        proposal: Result<(Vec<FileEdit>, Vec<Warning>), Error>,
    ) {
        self.sync_with_disk();
        if !self.unsent_changes().is_empty() {
            return self.reply(&request, Err(Failure::outdated()));
        }
        // A change to any file may have added a use.
        if self.documents.now() != request.sent {
            return self.retry(request, Failure::outdated());
        }
        let edit = proposal
            .map_err(Failure::from)
            .and_then(|(files, warnings)| Ok((self.workspace_edit(&files)?, warnings)));
        match edit {
            Ok(((edit, moves), warnings)) => {
                self.renames.moves = moves;
                for warning in warnings {
                    let show =
                        if matches!(warning.kind, WarningKind::Mention | WarningKind::OldErrors) {
                            message::log
                        } else {
                            message::warning
                        };
                    let report = Report { warnings: vec![warning], ..Report::new() };
                    self.client.send(&show(render::text(&report, Colour::Off).remarks.trim_end()));
                }
                self.reply(&request, Ok(edit));
            }
            Err(failure @ Failure(CONTENT_MODIFIED, _)) => self.retry(request, failure),
            Err(failure) => self.reply(&request, Err(failure)),
        }
    }
}
