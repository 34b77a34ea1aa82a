//! What the server sends. It reaches the client in order, unless it is stale or the proxy's own.

use std::collections::{HashMap, HashSet};

use serde_json::{Value, json};

use super::Proxy;
use super::documents::key;
use super::from_client::Waiting;
use super::lifetime::Purpose;
use super::message::{self, CANCEL, CONTENT_MODIFIED, Failure, Message, SERVER_CANCELLED, items};
use super::rename::RENAME;

const DIAGNOSTICS: &str = "textDocument/publishDiagnostics";

/// What a server has left with the client, which outlives its process.
#[derive(Default)]
pub struct Traces {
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
    pub(super) fn server_said(&mut self, body: Vec<u8>) {
        match Message::parse(body) {
            Err(Failure(_, what)) => self.lose_server(Some(what)),
            Ok(message) if message.method.is_empty() => self.server_answered(message),
            Ok(message) if message.is_request() => self.server_asked(message),
            Ok(message) => self.server_notified(message),
        }
    }

    fn server_answered(&mut self, answer: Message) {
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

    fn pass_answer(&mut self, request: Waiting, answer: Message) {
        let loads = self.server.as_ref().map(|server| server.readiness.loads);
        let has_loaded = request.loads.is_some() && request.loads != loads;
        let code = answer.error["code"].as_i64();
        let gave_up = matches!(code, Some(CONTENT_MODIFIED | SERVER_CANCELLED));
        if request.message.only_asks() && (has_loaded || gave_up) {
            let said = answer.error["message"].as_str().filter(|_| gave_up);
            let failure = code
                .zip(said)
                .map_or_else(Failure::outdated, |(code, said)| Failure(code, said.into()));
            return self.ask_again(request, failure);
        }
        match &*request.message.method {
            RENAME => return self.start_rename(request, &answer),
            "initialize" if !self.life.has_begun => self.note_initialized(&answer),
            "textDocument/codeAction" | "codeAction/resolve" | "workspace/willRenameFiles"
                if answer.error.is_null() =>
            {
                return self.pass_edits(request, &answer);
            }
            _ => {}
        }
        self.client.send(&answer.body);
    }

    fn server_asked(&mut self, mut request: Message) {
        let own_answer = match &*request.method {
            "workspace/applyEdit" => self.check_pushed_edit(&mut request).err(),
            "window/workDoneProgress/create"
                if self.profile.relay.status_capability.is_none()
                    && !self.client_has("/window/workDoneProgress") =>
            {
                self.traces.hidden_tasks.insert(request.params()["token"].clone());
                Some(Value::Null)
            }
            "client/registerCapability" => {
                let params = request.params();
                let made = items(&params["registrations"]);
                self.traces.registrations.extend(made.iter().cloned());
                let is_known =
                    !made.is_empty() && made.iter().all(|it| self.traces.inherited.remove(it));
                is_known.then_some(Value::Null)
            }
            "client/unregisterCapability" => {
                let params = request.params();
                // The protocol's own spelling.
                let is_kept = |it: &Value| {
                    items(&params["unregisterations"]).iter().all(|gone| gone["id"] != it["id"])
                };
                self.traces.registrations.retain(is_kept);
                self.traces.inherited.retain(is_kept);
                None
            }
            _ => None,
        };
        if let Some(answer) = own_answer {
            return self.tell_server(&message::response(&request.id, Ok(answer)));
        }
        // A new process counts from the start again, while the client may still owe the last one.
        let mut alias = request.id.clone();
        while self.traces.requests.contains_key(&alias) {
            self.traces.last_alias += 1;
            alias = json!(format!("refactor/{}", self.traces.last_alias));
        }
        if alias != request.id {
            request.body = request.with("id", alias.clone());
        }
        self.traces.requests.insert(alias, request.id);
        self.client.send(&request.body);
    }

    pub(super) fn client_answered(&mut self, answer: &Message) {
        match self.traces.requests.remove(&answer.id) {
            None | Some(Value::Null) => {}
            Some(id) if id == answer.id => self.tell_server(&answer.body),
            Some(id) => self.tell_server(&answer.with("id", id)),
        }
    }

    fn server_notified(&mut self, mut message: Message) {
        let (follows_status, traces) = (self.follows_status(), &mut self.traces);
        let Some(server) = &mut self.server else { return };
        match &*message.method {
            method if Some(method) == self.profile.status_method() => {
                let status = message.params();
                let is_news = status["message"] != server.readiness.message();
                server.readiness.note_status(status.clone());
                server.is_replacement &= !server.readiness.is_ready();
                if !follows_status {
                    // Without the proxy, the server would have shown this client its troubles itself.
                    let trouble =
                        status["message"].as_str().filter(|_| is_news && status["health"] != "ok");
                    let show =
                        if status["health"] == "error" { message::warning } else { message::log };
                    return trouble.into_iter().for_each(|text| self.client.send(&show(text)));
                }
            }
            "$/progress" => {
                let params = message.params();
                let (token, value) = (&params["token"], &params["value"]);
                let is_hidden = traces.hidden_tasks.contains(token);
                if value["kind"] == "begin" {
                    let is_work =
                        self.profile.relay.request_tasks.iter().any(|it| value["title"] == **it);
                    server.readiness.note_task(token, !is_work);
                    traces.shown_tasks.extend((!is_hidden).then(|| token.clone()));
                } else if value["kind"] == "end" {
                    server.readiness.note_task(token, false);
                    traces.shown_tasks.remove(token);
                    traces.hidden_tasks.remove(token);
                }
                if is_hidden {
                    return;
                }
            }
            DIAGNOSTICS => {
                let mut params = message.params();
                match items(&params["diagnostics"]) {
                    [] => traces.diagnosed.remove(&params["uri"]),
                    _ => traces.diagnosed.insert(params["uri"].clone()),
                };
                // The version of a file that the proxy has opened means nothing to the client.
                if self.documents.is_lent(&key(&params["uri"]))
                    && params.as_object_mut().and_then(|it| it.remove("version")).is_some()
                {
                    message.body = message.with("params", params);
                }
            }
            CANCEL => {
                let id = &message.params()["id"];
                if let Some((alias, _)) =
                    traces.requests.iter().find(|(alias, it)| *it == id && *alias != id)
                {
                    message.body = message.with("params", json!({ "id": alias }));
                }
            }
            _ => {}
        }
        self.client.send(&message.body);
    }

    /// Takes back from the client what the next process would not know to take back.
    pub(super) fn clear_traces(&mut self) {
        let traces = &mut self.traces;
        traces.requests.values_mut().for_each(|id| *id = Value::Null);
        traces.inherited.clone_from(&traces.registrations);
        traces.hidden_tasks.clear();
        if self.life.is_shut_down {
            return;
        }
        for token in traces.shown_tasks.drain() {
            self.client.send(&message::notification(
                "$/progress",
                json!({ "token": token, "value": { "kind": "end" } }),
            ));
        }
        for uri in traces.diagnosed.drain() {
            self.client.send(&message::notification(
                DIAGNOSTICS,
                json!({ "uri": uri, "diagnostics": [] }),
            ));
        }
    }
}
