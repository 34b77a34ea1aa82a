//! The proxy in front of rust-analyzer, for a bare client and for Neovim.

use serde_json::{Value, json};
use tower_lsp::lsp_types::Url;

use super::editor::{Editor, assert_fails, range};
use crate::project::{MANIFEST, Project, binary};

pub fn trials() -> Vec<libtest_mimic::Trial> {
    crate::trials![answers_are_fresh_and_renames_are_checked, neovim_renames_through_the_proxy]
}

fn answers_are_fresh_and_renames_are_checked() {
    let project = Project::with_callers(2);
    let link = project.aside("link");
    std::os::unix::fs::symlink(&project.root, &link).unwrap();
    let mut editor = Editor::start(
        &project,
        link.clone(),
        json!({ "general": { "positionEncodings": ["utf-8"] } }),
    );
    editor.response();
    editor.notify("initialized", json!({}));
    let uses = |editor: &mut Editor| {
        let mut at = editor.at("src/lib.rs", 2, 8);
        at["context"] = json!({ "includeDeclaration": false });
        let answer = editor.ask("textDocument/references", at);
        let place = |it: &Value| {
            let file = it["uri"].as_str().unwrap().rsplit('/').next().unwrap();
            format!("{file}:{}", it["range"]["start"]["line"])
        };
        let mut places: Vec<_> =
            answer["result"].as_array().expect("a list").iter().map(place).collect();
        places.sort();
        places.join(" ")
    };
    let call = "pub fn call() { crate::weigh() }\n";
    assert_eq!(uses(&mut editor), "m0.rs:1 m1.rs:1");
    for line in 2..7 {
        project.write("src/m0.rs", "\n".repeat(line) + call);
        assert_eq!(uses(&mut editor), format!("m0.rs:{line} m1.rs:1"));
    }
    std::fs::remove_file(project.path("src/m1.rs")).unwrap();
    assert_eq!(uses(&mut editor), "m0.rs:6");
    project.write("src/m1.rs", call);
    project.write("tests/t.rs", "fn t() { sample::weigh() }\n");
    assert_eq!(uses(&mut editor), "m0.rs:6 m1.rs:0 t.rs:0");
    project.write("Cargo.toml", format!("{MANIFEST}autotests = false\n"));
    assert_eq!(uses(&mut editor), "m0.rs:6 m1.rs:0");
    std::fs::remove_file(project.path("tests/t.rs")).unwrap();

    let mut formatting = editor.at("src/m1.rs", 0, 0);
    formatting["options"] = json!({ "tabSize": 4, "insertSpaces": true });
    assert!(editor.ask("textDocument/formatting", formatting)["result"][0].is_object());

    // The server alone would miss the macro's body, and accept the capture.
    let tree = project.tree();
    editor.open("src/m0.rs", "macro_rules! m { () => { crate::weigh() } }\r\n");
    editor.prepend(
        "src/m0.rs",
        2,
        "use crate::weigh; fn f(taken: fn()) { weigh(); m!() }\r\n/*🦀*/",
    );
    let rename = |editor: &mut Editor, line, column, name: &str| {
        let mut at = editor.at("src/lib.rs", line, column);
        at["newName"] = name.into();
        editor.ask("textDocument/rename", at)
    };
    let at = |line, start| json!({ "range": range(line, start, start + 5), "newText": "heft" });
    let key = |path| editor.uri(path).as_str().unwrap().to_owned();
    let expected = json!({ "changes": {
        key("src/lib.rs"): [at(2, 7)],
        key("src/m0.rs"): [at(0, 11), at(0, 38), at(1, 40)],
        key("src/m1.rs"): [at(0, 23)],
    } });
    let renamed = rename(&mut editor, 2, 12, "heft");
    assert_eq!(renamed["result"], expected, "{renamed}");
    assert_fails(&rename(&mut editor, 2, 7, "taken"), -32803, "src/m0.rs:1");
    assert_fails(&rename(&mut editor, 1, 8, "moved"), -32803, "takes no edit that renames a file");
    project.assert_tree(&tree);

    // The server's references for an alias include the standard library's uses of the original.
    editor.prepend("src/m0.rs", 3, "pub use core::ops::RangeToInclusive as Upto;\n");
    let mut alias = editor.at("src/m0.rs", 0, 40);
    alias["newName"] = "Until".into();
    let renamed = editor.ask("textDocument/rename", alias);
    assert!(renamed["result"]["changes"].is_object(), "{renamed}");

    // A second folder uses the function, which the workspace of the first knows nothing of.
    let dependency = format!("[dependencies]\nsample = {{ path = {} }}\n", json!(link));
    project.write("../user/Cargo.toml", MANIFEST.replace("sample", "user") + &dependency);
    project.write("../user/src/lib.rs", "pub fn f() { sample::weigh() }\n");
    let added = json!([{ "uri": Url::from_file_path(project.path("../user").canonicalize().unwrap()).unwrap(), "name": "user" }]);
    let event = json!({ "event": { "added": added, "removed": [] } });
    editor.notify("workspace/didChangeWorkspaceFolders", event);
    assert_fails(&rename(&mut editor, 2, 7, "heft"), -32803, "user/src/lib.rs:1:22");
}

fn neovim_renames_through_the_proxy() {
    let project = Project::empty("project");
    let files = |function: &str, module: &str, unsaved: &str| {
        let library = format!(
            "pub mod {module};\n/// See [`{function}`].\npub fn {function}() {{}}\n{unsaved}pub mod tree;\n"
        );
        let inner = format!("\u{feff}pub fn call() {{ /* 🦀 */ crate::{function}() }}\r\n");
        project.write("src/lib.rs", library);
        project.write("src/tree/mod.rs", "pub mod leaf;\n");
        project.write("src/tree/leaf.rs", "pub use crate::tree::leaf as me;\n");
        project.write(&format!("src/{module}.rs"), inner);
    };
    project.write("Cargo.toml", MANIFEST);
    files("heft", "scales", "pub fn typed() { heft(); scales::call() }\n");
    project.lock_dependencies();
    let expected = project.tree();
    std::fs::remove_dir_all(project.path("src")).unwrap();
    files("weigh", "parts", "");

    let script = project.aside("neovim.lua");
    std::fs::write(&script, include_str!("neovim.lua")).unwrap();
    let (program, run) =
        (format!("let g:refactor = {:?}", binary()), format!("luafile {}", script.display()));
    let cache = format!("XDG_CACHE_HOME={}", project.aside("cache").display());
    let state = format!("XDG_STATE_HOME={}", project.aside("state").display());
    let neovim =
        ["nvim", "--headless", "--clean", "-n", "--cmd", &program, "src/lib.rs", "-c", &run];
    project.tool(&[&["env", &cache, &state][..], &neovim].concat()).exited(0);
    project.assert_tree(&expected);
}
