//! Brings the server up to date with the disk, and knows when it has caught up.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use refactor_disk::ChangeKind;
use refactor_lsp::relay::uri_of;
use serde_json::{Value, json};

use super::Proxy;
use super::documents::file_event;
use super::lifetime::Purpose;
use super::message::{CONTENT_MODIFIED, Message};

/// How long a file stays open on the server after its last change on disk.
const REST: Duration = Duration::from_secs(30);
/// How long a server may go on showing a deleted file before requests go ahead.
const DELETION_LIMIT: Duration = Duration::from_secs(10);
const DELETION_PAUSE: Duration = Duration::from_millis(4);
/// How long a server may take to send its first status before it is asked for a sign of life.
const STATUS_WAIT: Duration = Duration::from_secs(3);

/// What one server process has yet to catch up with.
#[derive(Default)]
pub struct Lag {
    /// Deleted files that it may still have, and since when.
    deleted: HashMap<PathBuf, Instant>,
    last_asked: Option<Instant>,
    /// Whether any loading is the proxy's doing, which even a client that follows the status cannot foresee.
    is_ours: bool,
    /// Whether a source has changed on disk since compiled macros were last rebuilt.
    unbuilt: bool,
}

impl Proxy {
    /// Tells the server of whatever has changed on disk.
    pub(super) fn catch_up(&mut self) {
        let changes = self.roots.changes();
        let mut is_restructured = false;
        for (path, kind) in &changes.sources {
            if !self.documents.buffers.contains_key(path) {
                self.show_saved(path);
                is_restructured |= *kind == ChangeKind::Created;
            }
        }
        let Some(server) = &mut self.server else { return };
        server.lag.unbuilt |= !changes.sources.is_empty();
        if changes.reload {
            let Some(reload) = &self.profile.relay.reload else { return self.restart() };
            changes
                .project_files
                .iter()
                .for_each(|(path, kind)| server.input.send(&file_event(path, *kind)));
            server.ask(reload, Value::Null, Purpose::Wait);
            let is_script = |(path, _): &(PathBuf, _)| self.profile.language_id(path).is_some();
            if let Some(rebuild) = self
                .profile
                .rebuild_method()
                .filter(|_| changes.project_files.iter().any(is_script))
            {
                server.ask(rebuild, Value::Null, Purpose::Wait);
            }
        }
        if (changes.reload || is_restructured) && self.profile.status_method().is_some() {
            server.lag.is_ours |= server.readiness.is_ready();
            server.probe(Purpose::Wait);
        }
    }

    pub(super) fn show_saved(&mut self, path: &Path) {
        let Some(language) = self.profile.language_id(path) else { return };
        let Some(server) = &mut self.server else { return self.documents.note_change(path) };
        self.documents.show_saved(path, language).iter().for_each(|news| server.input.send(news));
        if !path.exists() {
            server.lag.deleted.insert(path.to_owned(), Instant::now());
        }
    }

    /// Takes the next step towards a server whose answer would be fresh, and says if none is left.
    /// An answer `for_proxy` needs a loaded server, whatever the client would put up with.
    pub(super) fn is_in_step(&mut self, for_proxy: bool) -> bool {
        let follows_status = !for_proxy && self.follows_status();
        // Twice, so that a long wait is not spent scanning.
        if !self.may_be_asked(follows_status) {
            return false;
        }
        self.catch_up();
        if !self.may_be_asked(follows_status) {
            return false;
        }
        let Some(server) = &mut self.server else { return false };
        if !server.readiness.is_ready() {
            return true;
        }
        if let Some(rebuild) = self.profile.rebuild_method()
            && self.profile.asks_for_rebuild(server.readiness.message())
            && std::mem::take(&mut server.lag.unbuilt)
        {
            server.ask(rebuild, Value::Null, Purpose::Wait);
            server.probe(Purpose::Wait);
            server.lag.is_ours = true;
            return false;
        }
        let (method, lag) = (self.profile.file_text_method(), &mut server.lag);
        lag.deleted.retain(|path, since| {
            let is_back = self.documents.is_lent(path) || self.documents.buffers.contains_key(path);
            method.is_some() && !is_back && since.elapsed() < DELETION_LIMIT
        });
        lag.is_ours = !lag.deleted.is_empty();
        let Some(method) = method.filter(|_| lag.is_ours) else { return true };
        if lag.last_asked.is_none_or(|at| at.elapsed() >= DELETION_PAUSE) {
            lag.last_asked = Some(Instant::now());
            for path in Vec::from_iter(lag.deleted.keys().cloned()) {
                server.ask(method, json!({ "uri": uri_of(&path) }), Purpose::ConfirmDeletion(path));
            }
        }
        false
    }

    fn may_be_asked(&mut self, follows_status: bool) -> bool {
        let Some(server) = self.server.as_mut().filter(|it| it.is_initialized && !it.owes_proxy())
        else {
            return false;
        };
        if server.readiness.expects_status
            && !follows_status
            && server.started.elapsed() > STATUS_WAIT
        {
            server.probe(Purpose::DoWithoutStatus);
        }
        server.readiness.is_ready()
            || follows_status && !server.lag.is_ours && !server.is_replacement
    }

    pub(super) fn follows_status(&self) -> bool {
        let capability = self.profile.relay.status_capability.as_ref();
        capability.is_some_and(|name| self.capabilities["experimental"][name] == true)
    }

    pub(super) fn confirm_deletion(&mut self, path: &Path, answer: &Message) {
        let Some(server) = &mut self.server else { return };
        if answer.whole()["result"].is_string() {
            // The file may have been back on disk at the moment when the server looked.
            server.input.send(&file_event(path, ChangeKind::Deleted));
        } else if answer.error["code"] != CONTENT_MODIFIED {
            server.lag.deleted.remove(path);
        }
    }

    /// A file that is open on the server hides the disk from it, so it is kept current between requests too.
    pub(super) fn tidy(&mut self) {
        self.renames.retire_idle_engines();
        if self.documents.has_lent() && !self.is_waiting() && self.pending.is_empty() {
            self.catch_up();
            self.documents.release(REST).iter().for_each(|news| self.tell_server(news));
        }
    }
}
