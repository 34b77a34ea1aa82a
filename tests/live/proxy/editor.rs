//! A running proxy, from the editor's side.

use std::ops::{Deref, DerefMut};
use std::path::PathBuf;
use std::process::{Child, Stdio};

use serde_json::{Value, json};
use tower_lsp::lsp_types::Url;

use super::peer::{Peer, Stage};
use crate::processes::eventually;
use crate::project::{Project, binary};

pub struct Editor {
    peer: Peer,
    pub process: Child,
    root: PathBuf,
}

impl Editor {
    /// Sends `initialize`, and does not wait for its answer.
    pub fn start(project: &Project, root: PathBuf, capabilities: Value) -> Self {
        Self::start_with(&[], project, root, capabilities)
    }

    pub fn start_with(
        flags: &[&str],
        project: &Project,
        root: PathBuf,
        capabilities: Value,
    ) -> Self {
        let mut command = project.command(binary());
        let mut process =
            command.arg("lsp").args(flags).arg("--stdio").stderr(Stdio::null()).spawn().unwrap();
        let peer = Peer::new(process.stdout.take().unwrap(), process.stdin.take().unwrap());
        let mut editor = Self { peer, process, root };
        let options = json!({ "checkOnSave": false, "cachePriming": { "enable": false } });
        let params = json!({ "rootUri": editor.uri(""), "capabilities": capabilities, "initializationOptions": options });
        editor.request(0, "initialize", params);
        editor
    }

    /// A session with a puppet that has not said yet that it is ready.
    pub fn with_puppet(project: &Project, capabilities: Value) -> (Self, Peer, Stage) {
        let stage = Stage::of(project);
        let mut editor = Self::start(project, project.root.clone(), capabilities);
        let mut server = stage.server();
        let asked = server.serve("initialize", json!({ "capabilities": {} }));
        assert_eq!(
            asked["params"]["capabilities"]["experimental"]["serverStatusNotification"],
            true
        );
        editor.response();
        editor.notify("initialized", json!({}));
        server.expect("initialized");
        server.status(false);
        (editor, server, stage)
    }

    pub fn uri(&self, path: &str) -> Value {
        json!(Url::from_file_path(self.root.join(path)).unwrap())
    }

    pub fn at(&self, path: &str, line: u32, character: u32) -> Value {
        json!({ "textDocument": { "uri": self.uri(path) }, "position": { "line": line, "character": character } })
    }

    pub fn hover(&mut self, id: impl Into<Value>) {
        let at = self.at("src/lib.rs", 0, 0);
        self.request(id, "textDocument/hover", at);
    }

    pub fn open(&mut self, path: &str, text: &str) {
        let document =
            json!({ "uri": self.uri(path), "languageId": "rust", "version": 1, "text": text });
        self.notify("textDocument/didOpen", json!({ "textDocument": document }));
    }

    /// Types `text` at the start of the document.
    pub fn prepend(&mut self, path: &str, version: u32, text: &str) {
        let document = json!({ "uri": self.uri(path), "version": version });
        let changes = json!([{ "range": range(0, 0, 0), "text": text }]);
        self.notify(
            "textDocument/didChange",
            json!({ "textDocument": document, "contentChanges": changes }),
        );
    }

    pub fn close_document(&mut self, path: &str) {
        let params = json!({ "textDocument": { "uri": self.uri(path) } });
        self.notify("textDocument/didClose", params);
    }

    pub fn ask(&mut self, method: &str, params: Value) -> Value {
        self.request(1, method, params);
        self.response()
    }

    pub fn exit_code(&mut self) -> Option<i32> {
        eventually("the proxy ends", || self.process.try_wait().unwrap().is_some());
        self.process.wait().unwrap().code()
    }
}

pub fn range(line: u32, start: u32, end: u32) -> Value {
    json!({ "start": { "line": line, "character": start }, "end": { "line": line, "character": end } })
}

#[track_caller]
pub fn assert_fails(response: &Value, code: i64, fragment: &str) {
    let error = &response["error"];
    assert!(error["code"] == code && error["message"].to_string().contains(fragment), "{response}");
}

impl Deref for Editor {
    type Target = Peer;
    fn deref(&self) -> &Peer {
        &self.peer
    }
}

impl DerefMut for Editor {
    fn deref_mut(&mut self) -> &mut Peer {
        &mut self.peer
    }
}

impl Drop for Editor {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}
