//! The proxy in front of the servers that only `--all-servers` installs.

use serde_json::{Value, json};

use super::editor::Editor;
use crate::project::Project;

pub fn trials() -> Vec<libtest_mimic::Trial> {
    let all = crate::trials![clangd_searches_closed_files, a_search_of_basedpyright_is_no_loading];
    all.into_iter().map(|it| it.with_ignored_flag(true)).collect()
}

fn clangd_searches_closed_files() {
    let project = Project::with_callers(0);
    project.write("lib.h", "int weigh(void);\n");
    project.write("use.c", "#include \"lib.h\"\nint use(void) { return weigh(); }\n");
    let text = "#include \"lib.h\"\nint weigh(void) { return 1; }\n";
    assert_eq!(users(&project, "c", "lib.c", text), ["use.c"]);
}

fn a_search_of_basedpyright_is_no_loading() {
    let project = Project::with_callers(0);
    let settings = "[servers.python]\ncommand = ['basedpyright-langserver', '--stdio']\n";
    project.write("refactor.toml", settings);
    project.write("use.py", "import lib\nlib.weigh()\n");
    assert_eq!(users(&project, "python", "lib.py", "\ndef weigh(): pass\n"), ["use.py"]);
}

/// The other files that use the name at the fifth column of the second line.
fn users(project: &Project, language: &str, file: &str, text: &str) -> Vec<String> {
    project.write(file, text);
    let flags = ["--language", language];
    let mut editor = Editor::start_with(&flags, project, project.root.clone(), json!({}));
    editor.response();
    editor.notify("initialized", json!({}));
    let document =
        json!({ "uri": editor.uri(file), "languageId": language, "version": 1, "text": text });
    editor.notify("textDocument/didOpen", json!({ "textDocument": document }));
    let mut at = editor.at(file, 1, 4);
    at["context"] = json!({ "includeDeclaration": false });
    let answer = editor.ask("textDocument/references", at);
    let name = |it: &Value| it["uri"].as_str().unwrap().rsplit('/').next().unwrap().to_owned();
    let found = answer["result"].as_array().unwrap_or_else(|| panic!("{answer}"));
    found.iter().map(name).filter(|it| it != file).collect()
}
