//! Crashes, bad frames, the end of a session, and the command line.

use rustix::process::Pid;
use serde_json::{Value, json};

use super::editor::{Editor, assert_fails};
use super::peer::{Peer, Stage};
use crate::processes::{descendants, eventually, is_alive};
use crate::project::{Project, binary};

pub fn trials() -> Vec<libtest_mimic::Trial> {
    crate::trials![
        a_crashed_server_is_replaced_and_told_everything,
        a_request_that_kills_two_servers_fails,
        bad_frames_get_an_error,
        no_ending_leaves_a_process_behind,
        the_command_line_is_the_servers,
    ]
}

fn successor(stage: &Stage) -> Peer {
    let mut server = stage.server();
    server.serve("initialize", json!({ "capabilities": {} }));
    server.expect("initialized");
    server
}

fn a_crashed_server_is_replaced_and_told_everything() {
    const REGISTER: &str = "client/registerCapability";
    let project = Project::with_callers(1);
    let (mut editor, mut server, stage) = Editor::with_puppet(&project, json!({}));
    let (registration, uri) =
        (json!({ "registrations": [{ "id": "a" }] }), editor.uri("src/m0.rs"));
    server.status(true);
    server.request(0, REGISTER, registration.clone());
    server.notify("$/progress", json!({ "token": "t", "value": { "kind": "begin" } }));
    server.notify("textDocument/publishDiagnostics", json!({ "uri": uri, "diagnostics": [{}] }));
    let [unanswered, ..] = [editor.next(), editor.next(), editor.next()];
    editor.notify("workspace/didChangeConfiguration", json!({ "settings": 7 }));
    editor.open("src/lib.rs", "b\r\n");
    editor.prepend("src/lib.rs", 2, "a");
    editor.hover(1);
    editor.request(2, "workspace/executeCommand", json!({}));
    while server.next()["id"] != 2 {}
    drop(server);

    assert_eq!(editor.expect("$/progress")["params"]["value"]["kind"], "end");
    assert_eq!(
        editor.expect("textDocument/publishDiagnostics")["params"]["diagnostics"],
        json!([])
    );
    assert_fails(&editor.next(), -32803, "stopped unexpectedly");
    editor.expect("window/showMessage");
    let mut server = successor(&stage);
    assert_eq!(server.expect("workspace/didChangeConfiguration")["params"]["settings"], 7);
    let document = &server.expect("textDocument/didOpen")["params"]["textDocument"];
    assert_eq!((&document["text"], &document["version"]), (&json!("ab\r\n"), &json!(2)));
    server.request(9, REGISTER, registration);
    assert_eq!(server.next()["id"], 9);
    server.request(0, "odd/ask", Value::Null);
    editor.answer(&unanswered, json!("for the dead one"));
    editor.serve("odd/ask", json!("for the new one"));
    assert_eq!(server.next(), json!({ "jsonrpc": "2.0", "id": 0, "result": "for the new one" }));
    server.status(true);
    server.serve("textDocument/hover", json!("again"));
    assert_eq!(editor.next()["result"], "again");
}

fn a_request_that_kills_two_servers_fails() {
    let project = Project::with_callers(1);
    let (mut editor, mut server, stage) = Editor::with_puppet(&project, json!({}));
    editor.hover(1);
    server.status(true);
    server.expect("textDocument/hover");
    server.send_text("no JSON");
    let mut server = successor(&stage);
    server.status(true);
    server.expect("textDocument/hover");
    server.write("Content-Length: 99999999999\r\n\r\n");
    assert_fails(&editor.response(), -32803, "over the limit of 256 MiB");

    editor.hover(2);
    drop(stage.server());
    drop(stage.server());
    assert_fails(&editor.response(), -32803, "stopped unexpectedly");
}

fn bad_frames_get_an_error() {
    let project = Project::with_callers(1);
    let (mut editor, mut server, _stage) = Editor::with_puppet(&project, json!({}));
    for (body, code) in
        [("{", -32700), ("[]", -32600), (r#"{"id":1,"method":"textDocument/rename"}"#, -32602)]
    {
        editor.send_text(body);
        assert_fails(&editor.next(), code, "");
    }
    for method in ["textDocument/didOpen", "textDocument/didChange", "textDocument/didClose"] {
        editor.notify(method, json!([7]));
        server.expect(method);
    }
    editor.write("Content-Length: 99999999999\r\n\r\n");
    assert_fails(&editor.next(), -32700, "over the limit of 256 MiB");
    assert_eq!(editor.exit_code(), Some(1));

    let early = r#"{"id":1,"method":"shutdown"}"#;
    let input = format!("Content-Length: {}\r\n\r\n{early}hello\n", early.len());
    let ended =
        project.start(&["lsp"], input.as_bytes()).finish().exited(1).said("in place of a header");
    assert!(ended.stdout.contains("-32002"), "{ended}");
}

fn no_ending_leaves_a_process_behind() {
    for (ending, code) in
        [("shutdown", Some(0)), ("exit", Some(1)), ("close", Some(1)), ("kill", None)]
    {
        let project = Project::with_callers(0);
        let (mut editor, mut server, _stage) = Editor::with_puppet(&project, json!({}));
        let children = descendants(Pid::from_child(&editor.process));
        assert!(!children.is_empty());
        if ending == "shutdown" {
            editor.request(1, "shutdown", Value::Null);
            server.serve("shutdown", Value::Null);
            editor.response();
        }
        match ending {
            "close" => editor.close(),
            "kill" => editor.process.kill().unwrap(),
            _ => {
                editor.notify("exit", Value::Null);
                server.expect("exit");
            }
        }
        assert_eq!(editor.exit_code(), code, "{ending}");
        eventually("the server is gone", || !children.iter().any(|it| is_alive(*it)));
    }
}

fn the_command_line_is_the_servers() {
    let mut project = Project::with_callers(0);
    // A link under the server's name, ahead of the real one, must not find itself.
    let link = project.aside("rust-analyzer");
    std::os::unix::fs::symlink(binary(), &link).unwrap();
    let path = format!("{}:{}", project.aside("").display(), std::env::var("PATH").unwrap());
    project.environment.insert("PATH".into(), path.into());
    let version = project.tool(&[link.to_str().unwrap(), "--version"]).exited(0);
    assert!(version.stdout.starts_with("rust-analyzer "), "{version}");

    let stage = Stage::of(&project);
    assert_eq!(project.run(&["lsp", "--version"]).exited(0).stdout, "puppet 1.0.0\n");
    project
        .run(&["lsp", "--language", "cobol", "--version"])
        .refused("usage", 1)
        .said("no server named");
    let mut command = project.command(binary());
    let mut proxy = command.args(["lsp", "--stdio", "--log-file", "a b", "-v"]).spawn().unwrap();
    let mut editor = Peer::new(proxy.stdout.take().unwrap(), proxy.stdin.take().unwrap());
    editor.request(1, "initialize", json!({}));
    stage.server().expect("initialize");
    assert_fails(&editor.response(), -32803, "stopped unexpectedly");
    editor.close();
    let said = String::from_utf8(proxy.wait_with_output().unwrap().stderr).unwrap();
    assert!(said.contains(r#"puppet arguments: ["--log-file", "a b", "-v"]"#), "{said}");
}
