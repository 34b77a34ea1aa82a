//! An MCP host of bare JSON lines. Anything else on the server's stdout fails the test.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, Stdio};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};

use rustix::process::Pid;
use serde_json::{Value, json};

use crate::processes::HANG;
use crate::project::{Project, binary};

pub struct Host {
    child: Child,
    lines: Receiver<String>,
    /// Messages that have arrived and were not asked for yet.
    unclaimed: Vec<Value>,
    requests: u64,
}

pub fn text_of(result: &Value) -> &str {
    result["content"][0]["text"].as_str().unwrap_or_else(|| panic!("no text in {result}"))
}

impl Host {
    pub fn start(project: &Project, flags: &[&str]) -> Self {
        let mut command = project.command(binary());
        let mut child = command.arg("mcp").args(flags).stderr(Stdio::inherit()).spawn().unwrap();
        let stdout = BufReader::new(child.stdout.take().unwrap());
        let (sender, lines) = mpsc::channel();
        std::thread::spawn(move || stdout.lines().try_for_each(|line| sender.send(line.unwrap())));
        Self { child, lines, unclaimed: Vec::new(), requests: 0 }
    }

    pub fn connect(project: &Project, flags: &[&str]) -> Self {
        let mut host = Self::start(project, flags);
        host.initialize("2025-11-25");
        host
    }

    pub fn initialize(&mut self, version: &str) -> Value {
        let client = json!({"name": "test", "version": "0"});
        let hello = json!({"protocolVersion": version, "capabilities": {}, "clientInfo": client});
        let result = self.ask("initialize", hello)["result"].take();
        self.notify("notifications/initialized", json!({}));
        result
    }

    pub fn pid(&self) -> Pid {
        Pid::from_child(&self.child)
    }

    pub fn send_line(&mut self, line: impl std::fmt::Display) {
        self.child.stdin.as_ref().unwrap().write_all(format!("{line}\n").as_bytes()).unwrap();
    }

    pub fn notify(&mut self, method: &str, params: Value) {
        self.send_line(json!({"jsonrpc": "2.0", "method": method, "params": params}));
    }

    pub fn request(&mut self, method: &str, params: Value) -> u64 {
        self.requests += 1;
        let id = self.requests;
        self.send_line(json!({"jsonrpc": "2.0", "id": id, "method": method, "params": params}));
        id
    }

    pub fn response(&mut self, id: u64) -> Value {
        loop {
            if let Some(index) = self.unclaimed.iter().position(|message| message["id"] == id) {
                return self.unclaimed.remove(index);
            }
            assert!(self.receive(), "the server ended without answering request {id}");
        }
    }

    pub fn wait_until_told(&mut self, fragment: &str) {
        let tells = |it: &Value| it["params"]["message"].to_string().contains(fragment);
        while !self.unclaimed.iter().any(tells) {
            assert!(self.receive(), "no progress message has `{fragment}`");
        }
    }

    pub fn ask(&mut self, method: &str, params: Value) -> Value {
        let id = self.request(method, params);
        self.response(id)
    }

    pub fn call(&mut self, tool: &str, arguments: Value) -> Value {
        self.ask("tools/call", json!({"name": tool, "arguments": arguments}))["result"].take()
    }

    #[track_caller]
    pub fn done(&mut self, tool: &str, arguments: Value) -> Value {
        let result = self.call(tool, arguments);
        assert_eq!(result["isError"], false, "{result}");
        result
    }

    /// The kind of the tool error that the call must end in.
    #[track_caller]
    pub fn refused(&mut self, tool: &str, arguments: Value) -> Value {
        let mut result = self.call(tool, arguments);
        assert_eq!(result["isError"], true, "{result}");
        result["structuredContent"]["error"]["kind"].take()
    }

    pub fn hang_up(&mut self) {
        self.child.stdin = None;
    }

    /// Hangs up, expects a clean exit, and gives the messages that nobody asked for.
    pub fn finish(mut self) -> Vec<Value> {
        self.hang_up();
        while self.receive() {}
        assert!(self.child.wait().unwrap().success());
        std::mem::take(&mut self.unclaimed)
    }

    fn receive(&mut self) -> bool {
        let line = match self.lines.recv_timeout(HANG) {
            Ok(line) => line,
            Err(RecvTimeoutError::Disconnected) => return false,
            Err(RecvTimeoutError::Timeout) => panic!("the server hangs"),
        };
        let message: Value = serde_json::from_str(&line).unwrap_or_default();
        assert_eq!(message["jsonrpc"], "2.0", "not a protocol message: {line}");
        self.unclaimed.push(message);
        true
    }
}

impl Drop for Host {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
