//! What passes between an editor and a healthy server.

use serde_json::{Value, json};

use super::editor::{Editor, assert_fails, range};
use crate::project::Project;

const HOVER: &str = "textDocument/hover";
const PROBE: &str = "$/refactor/alive";

pub fn trials() -> Vec<libtest_mimic::Trial> {
    crate::trials![
        unknown_messages_keep_their_bytes_and_their_order,
        a_loading_server_is_neither_asked_nor_believed,
        a_client_that_follows_the_status_is_not_held,
        the_disk_is_pushed_and_open_buffers_win,
        a_changed_project_is_loaded_again_before_the_next_request,
        edits_that_do_not_fit_never_reach_the_client,
        a_rename_waits_for_the_server_and_holds_to_its_text,
    ]
}

fn unknown_messages_keep_their_bytes_and_their_order() {
    let project = Project::with_callers(1);
    let (mut editor, mut server, _stage) = Editor::with_puppet(&project, json!({}));
    server.status(true);
    let own_id = format!("refactor/{}/1", editor.process.id());
    let messages = |id: &str| {
        [
            format!(
                r#"{{"x":1e999, "id":"{id}","method":"odd/ask","params":[123456789012345678901234]}}"#
            ),
            format!(r#"{{"method":"odd/tell","params":"{}"}}"#, "é".repeat(200_000)),
            r#"{"id":1,"method":"odd/ask"}"#.to_owned(),
            r#"{"method":"$/progress","params":{"token":1,"value":[]}}"#.to_owned(),
        ]
    };
    let answers =
        [r#"{"id":1,"error":{"code":7,"message":"m","data":1.0}}"#, r#"{"result":0,"id":"ID"}"#];
    let exchange = |from: &mut super::peer::Peer, to: &mut super::peer::Peer| {
        messages(&own_id).iter().for_each(|it| from.send_text(it));
        messages(&own_id).iter().for_each(|it| assert_eq!(to.next_text(), *it));
        from.notify("$/cancelRequest", json!({ "id": 1 }));
        assert_eq!(to.expect("$/cancelRequest")["params"]["id"], 1);
        for answer in answers.map(|it| it.replace("ID", &own_id)) {
            to.send_text(&answer);
            assert_eq!(from.next_text(), answer);
        }
    };
    exchange(&mut editor, &mut server);
    exchange(&mut server, &mut editor);
}

fn a_loading_server_is_neither_asked_nor_believed() {
    let project = Project::with_callers(1);
    let (mut editor, mut server, _stage) = Editor::with_puppet(&project, json!({}));
    editor.hover("withdrawn");
    editor.hover("kept");
    editor.notify("odd/later", json!({}));
    editor.notify("$/cancelRequest", json!({ "id": "withdrawn" }));
    assert_fails(&editor.next(), -32800, "cancelled");
    // The answer overtakes what is held, since the server may need it to finish loading.
    server.request(5, "workspace/configuration", json!({}));
    editor.serve("workspace/configuration", json!([]));
    assert_eq!(server.next()["id"], 5);

    server.status(true);
    let request = server.expect(HOVER);
    server.expect("odd/later");
    server.status(false);
    server.answer(&request, Value::Null);
    server.status(true);
    server.expect(HOVER);
    server
        .send(json!({ "id": "kept", "error": { "code": -32801, "message": "content modified" } }));
    server.serve(HOVER, json!("true"));
    assert_eq!(editor.next(), json!({ "jsonrpc": "2.0", "id": "kept", "result": "true" }));

    // A position in a text that has changed since cannot be asked about again.
    editor.open("src/lib.rs", "");
    editor.hover(1);
    editor.prepend("src/lib.rs", 2, "\n");
    let [_, request, _] =
        ["textDocument/didOpen", HOVER, "textDocument/didChange"].map(|it| server.expect(it));
    server.status(false);
    server.answer(&request, Value::Null);
    assert_fails(&editor.next(), -32801, "ask again");

    editor.hover(2);
    editor.request(3, "shutdown", Value::Null);
    assert_fails(&editor.next(), -32800, "was loading");
    server.serve("shutdown", Value::Null);
    assert_eq!(editor.next()["id"], 3);
}

fn a_client_that_follows_the_status_is_not_held() {
    let project = Project::with_callers(1);
    let capabilities = json!({ "experimental": { "serverStatusNotification": true } });
    let (mut editor, mut server, _stage) = Editor::with_puppet(&project, capabilities);
    editor.expect("experimental/serverStatus");
    editor.hover(1);
    server.serve(HOVER, json!("early"));
    assert_eq!(editor.next()["result"], "early");
}

fn the_disk_is_pushed_and_open_buffers_win() {
    let project = Project::with_callers(2);
    let (mut editor, mut server, _stage) = Editor::with_puppet(&project, json!({}));
    server.status(true);
    // Makes a request, and gives what the server got before it.
    let mut before_request = |editor: &mut Editor| {
        editor.hover(1);
        let (mut told, mut has_deleted_file) = (Vec::new(), true);
        loop {
            let message = server.next();
            let (method, params) = (message["method"].as_str().unwrap(), &message["params"]);
            match method {
                HOVER => {
                    server.answer(&message, Value::Null);
                    editor.response();
                    return told.join(", ");
                }
                PROBE => server.answer(&message, Value::Null),
                "rust-analyzer/viewFileText" => server
                    .answer(&message, json!(std::mem::take(&mut has_deleted_file).then_some(""))),
                _ => {
                    let texts =
                        [&params["textDocument"]["text"], &params["contentChanges"][0]["text"]];
                    let text = texts.iter().find_map(|it| it.as_str()).unwrap_or_default();
                    told.push(
                        format!("{} {text}", method.rsplit('/').next().unwrap()).trim().to_owned(),
                    );
                }
            }
        }
    };
    assert_eq!(before_request(&mut editor), "");
    project.write("src/m0.rs", "one");
    project.write("notes.txt", "no source");
    assert_eq!(before_request(&mut editor), "didOpen one");
    project.write("src/m0.rs", "two");
    editor.prepend("src/m0.rs", 7, "never opened");
    editor.close_document("src/m0.rs");
    assert_eq!(before_request(&mut editor), "didChange two");
    editor.open("src/m0.rs", "mine");
    assert_eq!(before_request(&mut editor), "didClose, didOpen mine");
    project.write("src/m0.rs", "three");
    assert_eq!(before_request(&mut editor), "");
    editor.close_document("src/m0.rs");
    assert_eq!(before_request(&mut editor), "didClose, didOpen three");
    project.write("src/new.rs", "new");
    assert_eq!(before_request(&mut editor), "didOpen new");
    std::fs::remove_file(project.path("src/new.rs")).unwrap();
    assert_eq!(
        before_request(&mut editor),
        "didClose, didChangeWatchedFiles, didChangeWatchedFiles"
    );
}

fn a_changed_project_is_loaded_again_before_the_next_request() {
    let project = Project::with_callers(1);
    let (mut editor, mut server, _stage) = Editor::with_puppet(&project, json!({}));
    let manifest = format!("{}[features]\nnew = []\n", crate::project::MANIFEST);
    server.status(true);
    for (path, text, news) in [
        ("Cargo.toml", &*manifest, "workspace/didChangeWatchedFiles"),
        ("tests/new.rs", "", "textDocument/didOpen"),
    ] {
        project.write(path, text);
        editor.hover(1);
        server.expect(news);
        server.serve("rust-analyzer/reloadWorkspace", Value::Null);
        server.status(false);
        server.serve(PROBE, Value::Null);
        server.request(5, "odd/ask", Value::Null);
        editor.serve("odd/ask", Value::Null);
        assert_eq!(server.next()["id"], 5);
        server.status(true);
        server.serve(HOVER, Value::Null);
        editor.response();
    }
    project.write("Cargo.toml", manifest);
    editor.hover(1);
    server.expect(HOVER);
}

fn edits_that_do_not_fit_never_reach_the_client() {
    const ACTIONS: &str = "textDocument/codeAction";
    let project = Project::with_callers(1);
    let (mut editor, mut server, _stage) = Editor::with_puppet(&project, json!({}));
    server.status(true);
    editor.open("src/lib.rs", "a\n");
    editor.prepend("src/lib.rs", 2, "🦀");
    let _ = [server.next(), server.next()];
    let [open, closed, outside] = ["src/lib.rs", "src/m0.rs", "../far.rs"].map(|it| editor.uri(it));
    project.write("../far.rs", "text");
    let edit = |uri: &Value, version: Option<u32>, start, end| {
        let edits = json!([{ "range": range(0, start, end), "newText": "x" }]);
        let change = json!({ "textDocument": { "uri": uri, "version": version }, "edits": edits });
        json!({ "title": "t", "edit": { "documentChanges": [change] } })
    };
    let good = edit(&open, Some(2), 2, 3);
    let bad = [edit(&open, Some(1), 2, 3), edit(&open, None, 1, 3), edit(&outside, None, 0, 0)];
    for bad in &bad {
        editor.request(1, "codeAction/resolve", json!({}));
        server.serve("codeAction/resolve", bad.clone());
        assert_fails(&editor.response(), -32803, "does not fit");
        server.request(1, "workspace/applyEdit", bad.clone());
        assert_eq!(server.next()["result"]["applied"], false);
        editor.expect("window/showMessage");
    }
    server.request(1, "workspace/applyEdit", good.clone());
    assert_eq!(editor.serve("workspace/applyEdit", json!({ "applied": true }))["params"], good);
    assert_eq!(server.next()["result"]["applied"], true);

    // The file changes while the server works, and is then open there under a version of the proxy's.
    let at = editor.at("src/lib.rs", 0, 0);
    editor.request(1, ACTIONS, at);
    let request = server.expect(ACTIONS);
    project.write("src/m0.rs", "changed");
    server.answer(&request, json!([edit(&closed, None, 0, 3)]));
    let version =
        server.expect("textDocument/didOpen")["params"]["textDocument"]["version"].as_u64();
    server.serve(ACTIONS, json!([bad[1], good, edit(&closed, version.map(|it| it as u32), 0, 7)]));
    assert_eq!(editor.response()["result"], json!([good, edit(&closed, None, 0, 7)]));
}

fn a_rename_waits_for_the_server_and_holds_to_its_text() {
    const SURVEY: &str = "textDocument/references";
    let project = Project::with_callers(1);
    let capabilities = json!({ "experimental": { "serverStatusNotification": true } });
    let (mut editor, mut server, _stage) = Editor::with_puppet(&project, capabilities);
    editor.expect("experimental/serverStatus");
    let mut at = editor.at("src/m0.rs", 1, 8);
    at["newName"] = "other".into();
    editor.request(1, "textDocument/rename", at.clone());
    // Once this answer is through, the proxy has seen the rename and held it.
    server.request(5, "odd/ask", Value::Null);
    editor.serve("odd/ask", Value::Null);
    assert_eq!(server.next()["id"], 5);
    project.write("src/m0.rs", "\npub fn another() {}\n");
    server.status(true);
    server.expect("textDocument/didOpen");
    server.serve(SURVEY, json!([]));
    assert_fails(&editor.response(), -32801, "ask again");

    editor.request(2, "textDocument/rename", at);
    let survey = server.expect(SURVEY);
    editor.notify("$/cancelRequest", json!({ "id": 2 }));
    server.expect("$/cancelRequest");
    server.answer(&survey, json!([]));
    assert_fails(&editor.response(), -32800, "cancelled");
}
