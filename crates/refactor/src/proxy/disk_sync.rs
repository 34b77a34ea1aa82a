//! Brings the server up to date with the disk, and knows when it has caught up.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use refactor_disk::ChangeKind;
use refactor_lsp::relay::uri_of;
use serde_json::{Value, json};

use super::Proxy;
use super::documents::file_event;
use super::lifecycle::Purpose;
use super::message::{CONTENT_MODIFIED, Message};

/// How long a file stays open on the server after its last change on disk.
const KEEP_OPEN: Duration = Duration::from_secs(30);
/// How long a server may go on showing a deleted file before requests go ahead.
const DELETION_LIMIT: Duration = Duration::from_secs(10);
const DELETION_PAUSE: Duration = Duration::from_millis(4);
/// How long a server may take to send its first status before it is asked for a sign of life.
const STATUS_WAIT: Duration = Duration::from_secs(3);

/// Changes on disk that one server process may not have handled yet.
#[derive(Default)]
pub struct PendingSync {
    /// Deleted files that it may still have, and since when.
    deleted: HashMap<PathBuf, Instant>,
    last_asked: Option<Instant>,
    /// Whether the proxy caused the current loading. Even a client that follows the status must
    /// wait then, since it cannot know of it.
    is_ours: bool,
    /// Whether a source has changed on disk since compiled macros were last rebuilt.
    needs_rebuild: bool,
}

impl Proxy {
    /// Tells the server of whatever has changed on disk.
    pub(super) fn sync_with_disk(&mut self) {
        let changes = self.roots.changes();
        let mut is_restructured = false;
        for (path, kind) in &changes.sources {
            if !self.documents.buffers.contains_key(path) {
                self.show_saved(path);
                is_restructured |= *kind == ChangeKind::Created;
            }
        }
        let Some(server) = &mut self.server else { return };
        server.pending_sync.needs_rebuild |= !changes.sources.is_empty();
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
            server.pending_sync.is_ours |= server.readiness.is_ready();
            server.probe(Purpose::Wait);
        }
    }

    pub(super) fn show_saved(&mut self, path: &Path) {
        let Some(language) = self.profile.language_id(path) else { return };
        let Some(server) = &mut self.server else { return self.documents.note_change(path) };
        self.documents.show_saved(path, language).iter().for_each(|body| server.input.send(body));
        if !path.exists() {
            server.pending_sync.deleted.insert(path.to_owned(), Instant::now());
        }
    }

    /// Sends whatever the server still needs, and returns whether it is up to date. A request
    /// `for_proxy` always waits for loading to end, even if the client would not.
    pub(super) fn is_synchronized(&mut self, for_proxy: bool) -> bool {
        let follows_status = !for_proxy && self.follows_status();
        // Twice, so that a long wait is not spent scanning.
        if !self.accepts_requests(follows_status) {
            return false;
        }
        self.sync_with_disk();
        if !self.accepts_requests(follows_status) {
            return false;
        }
        let Some(server) = &mut self.server else { return false };
        if !server.readiness.is_ready() {
            return true;
        }
        if let Some(rebuild) = self.profile.rebuild_method()
            && self.profile.asks_for_rebuild(server.readiness.message())
            && std::mem::take(&mut server.pending_sync.needs_rebuild)
        {
            server.ask(rebuild, Value::Null, Purpose::Wait);
            server.probe(Purpose::Wait);
            server.pending_sync.is_ours = true;
            return false;
        }
        let (method, pending_sync) = (self.profile.file_text_method(), &mut server.pending_sync);
        pending_sync.deleted.retain(|path, since| {
            let is_back =
                self.documents.is_proxy_opened(path) || self.documents.buffers.contains_key(path);
            method.is_some() && !is_back && since.elapsed() < DELETION_LIMIT
        });
        pending_sync.is_ours = !pending_sync.deleted.is_empty();
        let Some(method) = method.filter(|_| pending_sync.is_ours) else { return true };
        if pending_sync.last_asked.is_none_or(|at| at.elapsed() >= DELETION_PAUSE) {
            pending_sync.last_asked = Some(Instant::now());
            for path in Vec::from_iter(pending_sync.deleted.keys().cloned()) {
                server.ask(method, json!({ "uri": uri_of(&path) }), Purpose::ConfirmDeletion(path));
            }
        }
        false
    }

    fn accepts_requests(&mut self, follows_status: bool) -> bool {
        let Some(server) =
            self.server.as_mut().filter(|it| it.is_initialized && !it.has_own_requests())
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
            || follows_status && !server.pending_sync.is_ours && !server.is_replacement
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
            server.pending_sync.deleted.remove(path);
        }
    }

    /// A file that is open on the server hides the disk from it, so it is kept current between requests too.
    pub(super) fn release_idle(&mut self) {
        self.renames.retire_idle_engines();
        if self.documents.has_proxy_opened() && !self.is_waiting() && self.pending.is_empty() {
            self.sync_with_disk();
            self.documents.release(KEEP_OPEN).iter().for_each(|body| self.tell_server(body));
        }
    }
}
