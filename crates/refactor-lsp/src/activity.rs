//! What a server has said about itself. The reader thread keeps it current, even between queries.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Instant;

use serde_json::Value;

#[derive(Debug, Default)]
pub(crate) struct Activity {
    /// `None` once the process is gone.
    pub pid: Option<u32>,
    pub ready: bool,
    /// Counts changes of status. An answer is good only if this did not move while it was made.
    pub epoch: u64,
    /// What the last status found wrong.
    pub complaint: Option<String>,
    /// Since when a sign of life has been due. Any message is one.
    pub probed_at: Option<Instant>,
    /// The last report that was pushed for each open file.
    pub published: HashMap<PathBuf, Published>,
    /// While a command runs whose edits are wanted: those that the server has sent.
    pub offered_edits: Option<Vec<Value>>,
    /// The token and title of each task under way, oldest first.
    tasks: Vec<(Value, String)>,
}

#[derive(Debug, Clone)]
pub(crate) struct Published {
    pub version: Option<i32>,
    pub items: Value,
    pub at: Instant,
}

impl Activity {
    /// Bounds the memory that tasks which never end can take.
    const MOST_TASKS: usize = 32;

    pub fn note_status(&mut self, status: &Value) {
        let ready = status["quiescent"] == true;
        let complaint = status["health"]
            .as_str()
            .filter(|&health| health != "ok")
            .map(|health| status["message"].as_str().unwrap_or(health).to_owned());
        if (ready, &complaint) != (self.ready, &self.complaint) {
            (self.ready, self.complaint) = (ready, complaint);
            self.epoch += 1;
        }
    }

    pub fn note_progress(&mut self, progress: &Value) {
        let (token, value) = (&progress["token"], &progress["value"]);
        if value["kind"] != "report" {
            self.tasks.retain(|(other, _)| other != token);
        }
        if let Some(title) = value["title"].as_str().filter(|_| value["kind"] == "begin") {
            self.tasks.drain(..self.tasks.len().saturating_sub(Self::MOST_TASKS));
            self.tasks.push((token.clone(), title.to_owned()));
        }
    }

    /// For a server with no status: it is ready while no task has one of these titles.
    pub fn note_readiness(&mut self, loading: &[String]) {
        let ready =
            !self.tasks.iter().any(|(_, title)| loading.iter().any(|it| title.starts_with(it)));
        self.epoch += u64::from(std::mem::replace(&mut self.ready, ready) != ready);
    }

    pub fn note_diagnostics(&mut self, mut params: Value) {
        if let Some(path) = params["uri"].as_str().and_then(|uri| crate::uri::to_path(uri).ok()) {
            let version = params["version"].as_i64().and_then(|it| it.try_into().ok());
            self.published.insert(
                path,
                Published { version, items: params["diagnostics"].take(), at: Instant::now() },
            );
        }
    }

    pub fn current_task(&self) -> Option<&str> {
        self.tasks.last().map(|(_, title)| title.as_str())
    }
}

/// A value behind a lock that is never held across a wait.
#[derive(Debug, Default)]
pub(crate) struct Shared<T>(Arc<Mutex<T>>);

impl<T> Shared<T> {
    pub fn lock(&self) -> MutexGuard<'_, T> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl<T> Clone for Shared<T> {
    fn clone(&self) -> Self {
        Self(Arc::clone(&self.0))
    }
}

/// A view of a [`Server`](crate::Server) that works while the server is busy, and across restarts.
#[derive(Debug, Clone)]
pub struct Monitor {
    name: String,
    /// Each process has its own, so that a dying one cannot speak for its successor.
    watched: Shared<Shared<Activity>>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct ServerStatus {
    pub name: String,
    pub pid: Option<u32>,
    /// `stopped`, `loading` or `ready`.
    pub state: &'static str,
}

impl Monitor {
    pub(crate) fn new(name: String) -> Self {
        Self { name, watched: Shared::default() }
    }

    pub(crate) fn watch(&self, activity: Shared<Activity>) {
        *self.watched.lock() = activity;
    }

    pub fn status(&self) -> ServerStatus {
        let watched = self.watched.lock();
        let activity = watched.lock();
        let state = match (activity.pid, activity.ready) {
            (None, _) => "stopped",
            (Some(_), false) => "loading",
            (Some(_), true) => "ready",
        };
        ServerStatus { name: self.name.clone(), pid: activity.pid, state }
    }
}
