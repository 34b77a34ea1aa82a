//! Keeping an overlay's cost away from the queries that follow it.

use std::path::PathBuf;

use refactor_process::Budget;
use refactor_text::{Digest, Position};
use serde_json::Value;

use super::Server;
use crate::connection::Answer;
use crate::recollection::Recollection;
use crate::session::Session;
use crate::{At, LspError, wire};

const REFERENCES: &str = "textDocument/references";
const DEFINITION: &str = "textDocument/definition";
/// Their answers depend on the texts alone. A code action's depends on a document's version too.
const REPEATABLE: [&str; 5] = [
    REFERENCES,
    DEFINITION,
    "textDocument/declaration",
    "textDocument/diagnostic",
    "textDocument/rename",
];
const MOST_FILES_WARMED: usize = 8;

/// What the server has been told to see.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Scene {
    /// Of the texts that the caller does not take from its own record of the disk.
    pub texts: Digest,
    pub is_proposed: bool,
}

impl Server {
    /// Names what the recorded texts amount to, until the next [`set_text`](Self::set_text).
    /// Answers in a named scene are remembered, so the caller owes a
    /// [`forget_answers`](Self::forget_answers) for every change on disk.
    pub fn set_scene(&mut self, scene: Scene) {
        // A server that does not say when it is loading may answer better the second time.
        self.scene = self.profile.methods.status.is_some().then_some(scene);
    }

    pub fn forget_answers(&mut self) {
        if let Some(session) = &mut self.session {
            session.recollection = Recollection::default();
        }
    }

    pub(super) fn recall_or_ask(
        &mut self,
        session: &mut Session,
        method: &str,
        params: &[Value],
        budget: &Budget,
    ) -> Result<Vec<Answer>, LspError> {
        let Some(key) = self.key(method, params) else {
            return self.ask_in_step(session, method, params, budget);
        };
        if method == REFERENCES && self.shows_the_disk() {
            session.recollection.last_search = params.last().cloned();
        }
        if session.recollection.holds(key) {
            let epoch = session.current_epoch(budget)?;
            if let Some(answers) = session.recollection.recall(key, epoch) {
                return Ok(answers);
            }
        }
        // If the status changes meanwhile, this epoch is never current again.
        let epoch = session.wait_until_ready(budget)?;
        let answers = self.ask_in_step(session, method, params, budget)?;
        session.recollection.keep(key, epoch, &answers);
        Ok(answers)
    }

    pub(super) fn key(&self, method: &str, params: &[Value]) -> Option<Digest> {
        let is_expansion = self.profile.methods.expand_macro.as_deref() == Some(method);
        let scene = self.scene.filter(|_| REPEATABLE.contains(&method) || is_expansion)?;
        Recollection::key(scene.texts, method, params)
    }

    fn shows_the_disk(&self) -> bool {
        self.scene.is_some_and(|scene| !scene.is_proposed)
    }

    /// Has the server resolve names again around the `changed` files, before anyone waits for that.
    /// The answers are dropped, and the server gives the work up at the next change.
    pub(super) fn warm_up(&self, session: &mut Session, changed: &[PathBuf]) {
        let is_ready = session.connection.activity.lock().ready;
        if changed.is_empty() || !is_ready || !self.shows_the_disk() {
            return;
        }
        if let Some(search) = session.recollection.last_search.clone() {
            session.connection.request(REFERENCES, search);
        }
        for path in changed.iter().take(MOST_FILES_WARMED) {
            let start = At { path: path.clone(), position: Position { line: 0, column: 0 } };
            session.connection.request(DEFINITION, wire::at(&start));
        }
    }
}
