//! What the client sends. It reaches the server in order, and a request waits for a fresh server.

use std::sync::Arc;
use std::time::Instant;

use refactor_process::Budget;
use serde_json::Value;

use super::Proxy;
use super::documents::{Revision, document_of};
use super::message::{
    self, CANCEL, CANCELLED, Failure, INVALID_REQUEST, Message, NOT_INITIALIZED, PARSE_ERROR,
    REQUEST_FAILED,
};
use super::rename::{RENAME, references_query};
use super::roots::folders_in;
use crate::terminal;

/// How many times a request is tried before the client gets the server's error.
const MAX_ATTEMPTS: u32 = 8;
const CONFIGURATION: &str = "workspace/didChangeConfiguration";

/// A message from the client that is queued or unanswered.
pub struct ClientMessage {
    pub message: Message,
    pub received: Instant,
    /// The state of the texts when it was last passed on.
    pub sent: Revision,
    /// The server's count of loads at that time, unless it was loading.
    pub loads: Option<u64>,
    pub crashes: u32,
    /// Set while the engine, and not the server, has it.
    pub rename: Option<Budget>,
    /// The text that a rename's position counts in.
    pub text: Option<Arc<str>>,
    pub is_cancelled: bool,
    has_preopened: bool,
    attempts: u32,
}

impl Proxy {
    pub(super) fn on_client_message(&mut self, body: Vec<u8>) {
        let message = match Message::parse(body) {
            Ok(message) => message,
            Err(Failure(code, what)) => {
                let failure = Failure(code, format!("the client sent {what}"));
                return self.client.send(&message::response(&Value::Null, Err(failure)));
            }
        };
        match &*message.method {
            // A loading server may be waiting for this very answer.
            "" => return self.on_client_response(&message),
            CANCEL if self.cancel(&message) => return,
            "shutdown" | "exit" => _ = self.session.leaving.get_or_insert_with(Instant::now),
            _ => {}
        }
        if message.method == "exit" {
            self.session.left.get_or_insert_with(Instant::now);
        }
        self.queue.push_back(ClientMessage {
            message,
            received: Instant::now(),
            sent: Revision::default(),
            loads: None,
            crashes: 0,
            rename: None,
            text: None,
            has_preopened: false,
            attempts: 0,
            is_cancelled: false,
        });
    }

    /// After a bad header there is no telling where the next frame starts.
    pub(super) fn on_client_closed(&mut self, fault: Option<String>) {
        if let Some(fault) = fault {
            let text = format!("the client sent {fault}, so the session ends");
            terminal::remark(&format!("refactor: {text}\n"));
            self.client.send(&message::response(&Value::Null, Err(Failure(PARSE_ERROR, text))));
            self.session.is_broken = true;
        }
        self.session.leaving.get_or_insert_with(Instant::now);
        self.session.left.get_or_insert_with(Instant::now);
    }

    /// Returns whether the cancellation named a request that is known here.
    fn cancel(&mut self, cancellation: &Message) -> bool {
        let id = &cancellation.params()["id"];
        let place =
            self.queue.iter().position(|it| it.message.is_request() && it.message.id == *id);
        let withdrawn = match (place, self.pending.get_mut(id)) {
            (Some(place), _) => self.queue.remove(place),
            (None, Some(ClientMessage { rename: Some(budget), .. })) => {
                budget.cancel();
                self.pending.remove(id)
            }
            (None, Some(request)) => {
                request.is_cancelled = true;
                self.tell_server(&cancellation.body);
                None
            }
            (None, None) => return false,
        };
        if let Some(request) = withdrawn {
            self.reply(&request, Err(Failure::cancelled()));
        }
        true
    }

    /// Passes on as much of the queue as may go now.
    pub(super) fn advance(&mut self) {
        while let Some(next) = self.queue.pop_front() {
            let held = if next.message.is_request() {
                self.pass_request(next)
            } else {
                self.pass_notification(next)
            };
            if let Some(held) = held {
                // Behind any request that has just come back from a server that was ended.
                let place = self.queue.partition_point(|it| it.received < held.received);
                return self.queue.insert(place, held);
            }
        }
    }

    fn is_starting(&self) -> bool {
        self.server.as_ref().is_some_and(|server| !server.is_initialized)
    }

    /// Gives the request back if it has to wait.
    fn pass_request(&mut self, mut request: ClientMessage) -> Option<ClientMessage> {
        let refusal = |code, text: &str| Err(Failure(code, text.into()));
        let is_rename = request.message.method == RENAME;
        let answer = match &*request.message.method {
            _ if self.pending.contains_key(&request.message.id) => {
                refusal(INVALID_REQUEST, "another request with this id is still unanswered")
            }
            _ if self.is_starting() => return self.hold(request),
            "initialize" if !self.session.has_begun => match self.begin(&request.message) {
                Ok(body) => return self.send(request, Some(body)),
                Err(error) => Err(error.into()),
            },
            _ if !self.session.has_begun => {
                refusal(NOT_INITIALIZED, "`initialize` must come first")
            }
            _ if self.session.is_shut_down => refusal(INVALID_REQUEST, "the server is shut down"),
            "shutdown" => {
                self.session.is_shut_down = true;
                if self.server.is_some() {
                    return self.send(request, None);
                }
                Ok(Value::Null)
            }
            RENAME if request.text.is_none() => match self.accept_rename(&request.message) {
                Ok(text) => {
                    request.text = Some(text);
                    return self.pass_request(request);
                }
                Err(failure) => Err(failure),
            },
            "workspace/willRenameFiles" if self.renames.covers(&request.message.params()) => {
                Ok(Value::Null)
            }
            _ if self.server.is_none() => match self.replace_server() {
                Ok(()) => return self.hold(request),
                Err(error) => Err(error.into()),
            },
            _ if self.is_synchronized(is_rename) => {
                let is_first = !std::mem::replace(&mut request.has_preopened, true);
                if is_first && self.open_matching_files(&request.message) {
                    return self.hold(request);
                }
                let rewritten = is_rename.then(|| references_query(&request.message));
                return self.send(request, rewritten);
            }
            _ => return self.hold(request),
        };
        self.reply(&request, answer);
        None
    }

    fn hold(&mut self, request: ClientMessage) -> Option<ClientMessage> {
        let failure = if self.session.is_past_grace() {
            if request.message.method == "shutdown" {
                (self.server, self.session.is_shut_down) = (None, true);
                self.reply(&request, Ok(Value::Null));
                return None;
            }
            Failure(CANCELLED, "the session ended while the server was loading".into())
        } else if request.received.elapsed() > self.options.time_limit() {
            let program = self.profile.program();
            Failure(
                REQUEST_FAILED,
                format!("{program} is still loading; ask again, or raise --timeout"),
            )
        } else {
            return Some(request);
        };
        self.reply(&request, Err(failure));
        None
    }

    fn send(
        &mut self,
        mut request: ClientMessage,
        rewritten: Option<Vec<u8>>,
    ) -> Option<ClientMessage> {
        self.tell_server(rewritten.as_ref().unwrap_or(&request.message.body));
        if request.message.method == "textDocument/prepareRename" {
            self.prepare_rename(&request.message.params());
        }
        let readiness = self.server.as_ref().map(|server| &server.readiness);
        request.loads = readiness.filter(|it| it.is_ready()).map(|it| it.loads);
        (request.sent, request.attempts) = (self.documents.now(), request.attempts + 1);
        self.pending.insert(request.message.id.clone(), request);
        None
    }

    /// Queues a request whose answer was no good, or else fails it.
    pub(super) fn retry(&mut self, mut request: ClientMessage, otherwise: Failure) {
        let document = document_of(&request.message.params());
        let failure = if request.is_cancelled {
            Failure::cancelled()
        } else if self.documents.buffers.contains_key(&document)
            && self.documents.has_changed(&document, request.sent)
        {
            // Its positions are those of an older text.
            Failure::outdated()
        } else if request.attempts >= MAX_ATTEMPTS || self.session.is_shut_down {
            otherwise
        } else {
            request.rename = None;
            let place = self.queue.partition_point(|it| it.received < request.received);
            return self.queue.insert(place, request);
        };
        self.reply(&request, Err(failure));
    }

    pub(super) fn reply(&self, request: &ClientMessage, answer: Result<Value, Failure>) {
        self.client.send(&message::response(&request.message.id, answer));
    }

    fn pass_notification(&mut self, waiting: ClientMessage) -> Option<ClientMessage> {
        if self.is_starting() && !self.session.is_past_grace() {
            return Some(waiting);
        }
        let ClientMessage { message, .. } = waiting;
        match &*message.method {
            "textDocument/didOpen" => {
                self.documents.open(&message.params()).iter().for_each(|it| self.tell_server(it))
            }
            "textDocument/didChange" | "textDocument/didClose" => {
                return self.pass_change(&message);
            }
            "exit" => self.session.has_exited = true,
            _ => {}
        }
        self.tell_server(&message.body);
        match &*message.method {
            CONFIGURATION => {
                self.session.settings.retain(|it| it.method != CONFIGURATION);
                self.session.settings.push(message);
            }
            "workspace/didChangeWorkspaceFolders" => {
                let event = &message.params()["event"];
                folders_in(&event["removed"]).iter().for_each(|folder| self.roots.remove(folder));
                folders_in(&event["added"]).into_iter().for_each(|folder| self.add_root(folder));
                self.session.settings.push(message);
            }
            _ => {}
        }
        None
    }

    fn pass_change(&mut self, message: &Message) -> Option<ClientMessage> {
        let params = message.params();
        let path = document_of(&params);
        // The client never opened it, so the server's copy is the proxy's.
        if self.documents.is_proxy_opened(&path) {
            return None;
        }
        self.tell_server(&message.body);
        if message.method == "textDocument/didChange" {
            self.documents.change(&params);
        } else if self.documents.close(&path) && path.is_absolute() {
            self.show_saved(&path);
        }
        None
    }
}
