//! Caches responses and warms the server up, so that queries after an overlay stay fast.

use std::path::PathBuf;

use refactor_process::Budget;
use refactor_text::{Digest, Position};
use serde_json::Value;

use super::Server;
use crate::connection::Answer;
use crate::response_cache::ResponseCache;
use crate::session::Session;
use crate::{At, LspError, wire};

const REFERENCES: &str = "textDocument/references";
const DEFINITION: &str = "textDocument/definition";
/// Their answers depend on the texts alone. A code action's depends on a document's version too.
const CACHEABLE: [&str; 5] = [
    REFERENCES,
    DEFINITION,
    "textDocument/declaration",
    "textDocument/diagnostic",
    "textDocument/rename",
];
const MAX_FILES_WARMED: usize = 8;

/// Identifies the texts that the server has been given. It is part of each cache key.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct CacheKey {
    /// A digest of the texts that differ from the disk.
    pub texts: Digest,
    pub is_proposed: bool,
}

impl Server {
    /// Identifies the current texts until the next [`set_text`](Self::set_text), and turns caching
    /// on. The caller must then call [`forget_answers`](Self::forget_answers) after every change on
    /// disk.
    pub fn set_cache_key(&mut self, cache_key: CacheKey) {
        // A server that does not say when it is loading may answer better the second time.
        self.cache_key = self.profile.methods.status.is_some().then_some(cache_key);
    }

    pub fn forget_answers(&mut self) {
        if let Some(session) = &mut self.session {
            session.response_cache = ResponseCache::default();
        }
    }

    pub(super) fn ask_cached(
        &mut self,
        session: &mut Session,
        method: &str,
        params: &[Value],
        budget: &Budget,
    ) -> Result<Vec<Answer>, LspError> {
        let Some(key) = self.key(method, params) else {
            return self.ask_synchronized(session, method, params, budget);
        };
        if method == REFERENCES && self.sees_saved_files() {
            session.response_cache.last_references = params.last().cloned();
        }
        if session.response_cache.contains(key) {
            let epoch = session.current_epoch(budget)?;
            if let Some(answers) = session.response_cache.get(key, epoch) {
                return Ok(answers);
            }
        }
        // If the status changes meanwhile, this epoch is never current again.
        let epoch = session.wait_until_ready(budget)?;
        let answers = self.ask_synchronized(session, method, params, budget)?;
        session.response_cache.insert(key, epoch, &answers);
        Ok(answers)
    }

    pub(super) fn key(&self, method: &str, params: &[Value]) -> Option<Digest> {
        let is_expansion = self.profile.methods.expand_macro.as_deref() == Some(method);
        let cache_key = self.cache_key.filter(|_| CACHEABLE.contains(&method) || is_expansion)?;
        ResponseCache::key(cache_key.texts, method, params)
    }

    fn sees_saved_files(&self) -> bool {
        self.cache_key.is_some_and(|cache_key| !cache_key.is_proposed)
    }

    /// Makes the server redo name resolution around the `changed` files in the background. The
    /// answers are discarded, and the next change cancels the work.
    pub(super) fn warm_up(&self, session: &mut Session, changed: &[PathBuf]) {
        let is_ready = session.connection.process_state.lock().ready;
        if changed.is_empty() || !is_ready || !self.sees_saved_files() {
            return;
        }
        if let Some(search) = session.response_cache.last_references.clone() {
            session.connection.request(REFERENCES, search);
        }
        for path in changed.iter().take(MAX_FILES_WARMED) {
            let start = At { path: path.clone(), position: Position { line: 0, column: 0 } };
            session.connection.request(DEFINITION, wire::at(&start));
        }
    }
}
