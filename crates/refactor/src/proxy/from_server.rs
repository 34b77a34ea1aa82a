//! What the server sends. It reaches the client in order, unless it is stale or the proxy's own.

use std::collections::{HashMap, HashSet};

use serde_json::{Value, json};

use super::Proxy;
use super::documents::key;
use super::from_client::ClientMessage;
use super::lifecycle::Purpose;
use super::message::{self, CANCEL, CONTENT_MODIFIED, Failure, Message, SERVER_CANCELLED, items};
use super::rename::RENAME;

const DIAGNOSTICS: &str = "textDocument/publishDiagnostics";

/// What servers have set up in the client: requests, progress, diagnostics and registrations. It
/// outlives the server's process.
#[derive(Default)]
pub struct ClientState {
    /// The server's id for each request that the client has yet to answer. Null if that server is gone.
    requests: HashMap<Value, Value>,
    last_alias: u64,
    /// Progress that the client shows, and progress that only the proxy asked for.
    shown_tasks: HashSet<Value>,
    hidden_tasks: HashSet<Value>,
    /// The URIs that have diagnostics.
    diagnosed: HashSet<Value>,
    registrations: HashSet<Value>,
    /// Those of earlier processes, which the next need not make again.
    inherited: HashSet<Value>,
}

impl Proxy {
    pub(super) fn on_server_message(&mut self, body: Vec<u8>) {
        match Message::parse(body) {
            Err(Failure(_, what)) => self.lose_server(Some(what)),
            Ok(message) if message.method.is_empty() => self.on_server_response(message),
            Ok(message) if message.is_request() => self.on_server_request(message),
            Ok(message) => self.on_server_notification(message),
        }
    }

    fn on_server_response(&mut self, answer: Message) {
        let Some(server) = &mut self.server else { return };
        match server.purpose_of(&answer.id) {
            Some(Purpose::Initialize) => self.note_initialized(&answer),
            Some(Purpose::Wait) => {}
            Some(Purpose::DoWithoutStatus) => server.readiness.expects_status = false,
            Some(Purpose::ConfirmDeletion(path)) => self.confirm_deletion(&path, &answer),
            None if answer.id.is_null() => self.client.send(&answer.body),
            None => {
                if let Some(request) = self.pending.remove(&answer.id) {
                    self.pass_answer(request, answer);
                }
            }
        }
    }

    fn pass_answer(&mut self, request: ClientMessage, answer: Message) {
        let loads = self.server.as_ref().map(|server| server.readiness.loads);
        let has_loaded = request.loads.is_some() && request.loads != loads;
        let code = answer.error["code"].as_i64();
        let gave_up = matches!(code, Some(CONTENT_MODIFIED | SERVER_CANCELLED));
        if request.message.is_read_only() && (has_loaded || gave_up) {
            let said = answer.error["message"].as_str().filter(|_| gave_up);
            let failure = code
                .zip(said)
                .map_or_else(Failure::outdated, |(code, said)| Failure(code, said.into()));
            return self.retry(request, failure);
        }
        match &*request.message.method {
            RENAME => return self.start_rename(request, &answer),
            "initialize" if !self.session.has_begun => self.note_initialized(&answer),
            "textDocument/codeAction" | "codeAction/resolve" | "workspace/willRenameFiles"
                if answer.error.is_null() =>
            {
                return self.pass_edits(request, &answer);
            }
            _ => {}
        }
        self.client.send(&answer.body);
    }

    fn on_server_request(&mut self, mut request: Message) {
        let own_answer = match &*request.method {
            "workspace/applyEdit" => self.check_pushed_edit(&mut request).err(),
            "window/workDoneProgress/create"
                if self.profile.relay.status_capability.is_none()
                    && !self.client_has("/window/workDoneProgress") =>
            {
                self.client_state.hidden_tasks.insert(request.params()["token"].clone());
                Some(Value::Null)
            }
            "client/registerCapability" => {
                let params = request.params();
                let made = items(&params["registrations"]);
                self.client_state.registrations.extend(made.iter().cloned());
                let is_known = !made.is_empty()
                    && made.iter().all(|it| self.client_state.inherited.remove(it));
                is_known.then_some(Value::Null)
            }
            "client/unregisterCapability" => {
                let params = request.params();
                // The protocol's own spelling.
                let is_kept = |it: &Value| {
                    items(&params["unregisterations"]).iter().all(|gone| gone["id"] != it["id"])
                };
                self.client_state.registrations.retain(is_kept);
                self.client_state.inherited.retain(is_kept);
                None
            }
            _ => None,
        };
        if let Some(answer) = own_answer {
            return self.tell_server(&message::response(&request.id, Ok(answer)));
        }
        // A new process counts from the start again, while the client may still owe the last one.
        let mut alias = request.id.clone();
        while self.client_state.requests.contains_key(&alias) {
            self.client_state.last_alias += 1;
            alias = json!(format!("refactor/{}", self.client_state.last_alias));
        }
        if alias != request.id {
            request.body = request.with("id", alias.clone());
        }
        self.client_state.requests.insert(alias, request.id);
        self.client.send(&request.body);
    }

    pub(super) fn on_client_response(&mut self, answer: &Message) {
        match self.client_state.requests.remove(&answer.id) {
            None | Some(Value::Null) => {}
            Some(id) if id == answer.id => self.tell_server(&answer.body),
            Some(id) => self.tell_server(&answer.with("id", id)),
        }
    }

    fn on_server_notification(&mut self, mut message: Message) {
        let (follows_status, client_state) = (self.follows_status(), &mut self.client_state);
        let Some(server) = &mut self.server else { return };
        match &*message.method {
            method if Some(method) == self.profile.status_method() => {
                let status = message.params();
                let is_new = status["message"] != server.readiness.message();
                server.readiness.note_status(status.clone());
                server.is_replacement &= !server.readiness.is_ready();
                if !follows_status {
                    // Without the proxy, the server would have shown this client its troubles itself.
                    let trouble =
                        status["message"].as_str().filter(|_| is_new && status["health"] != "ok");
                    let show =
                        if status["health"] == "error" { message::warning } else { message::log };
                    return trouble.into_iter().for_each(|text| self.client.send(&show(text)));
                }
            }
            "$/progress" => {
                let params = message.params();
                let (token, value) = (&params["token"], &params["value"]);
                let is_hidden = client_state.hidden_tasks.contains(token);
                if value["kind"] == "begin" {
                    let is_work =
                        self.profile.relay.request_tasks.iter().any(|it| value["title"] == **it);
                    server.readiness.note_task(token, !is_work);
                    client_state.shown_tasks.extend((!is_hidden).then(|| token.clone()));
                } else if value["kind"] == "end" {
                    server.readiness.note_task(token, false);
                    client_state.shown_tasks.remove(token);
                    client_state.hidden_tasks.remove(token);
                }
                if is_hidden {
                    return;
                }
            }
            DIAGNOSTICS => {
                let mut params = message.params();
                match items(&params["diagnostics"]) {
                    [] => client_state.diagnosed.remove(&params["uri"]),
                    _ => client_state.diagnosed.insert(params["uri"].clone()),
                };
                // The version of a file that the proxy has opened means nothing to the client.
                if self.documents.is_proxy_opened(&key(&params["uri"]))
                    && params.as_object_mut().and_then(|it| it.remove("version")).is_some()
                {
                    message.body = message.with("params", params);
                }
            }
            CANCEL => {
                let id = &message.params()["id"];
                if let Some((alias, _)) =
                    client_state.requests.iter().find(|(alias, it)| *it == id && *alias != id)
                {
                    message.body = message.with("params", json!({ "id": alias }));
                }
            }
            _ => {}
        }
        self.client.send(&message.body);
    }

    /// Ends the old server's progress and clears its diagnostics, which the next knows nothing of.
    pub(super) fn reset_client_state(&mut self) {
        let client_state = &mut self.client_state;
        client_state.requests.values_mut().for_each(|id| *id = Value::Null);
        client_state.inherited.clone_from(&client_state.registrations);
        client_state.hidden_tasks.clear();
        if self.session.is_shut_down {
            return;
        }
        for token in client_state.shown_tasks.drain() {
            self.client.send(&message::notification(
                "$/progress",
                json!({ "token": token, "value": { "kind": "end" } }),
            ));
        }
        for uri in client_state.diagnosed.drain() {
            self.client.send(&message::notification(
                DIAGNOSTICS,
                json!({ "uri": uri, "diagnostics": [] }),
            ));
        }
    }
}
