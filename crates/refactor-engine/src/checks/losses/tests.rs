use std::path::Path;

use serde_json::json;

use super::*;
use crate::tests::Project;

const CUT: &[&str] = &["lost-definitions"];
const BARE: &[&str] = &["lost-attributes"];
const WHOLE: &[&str] = &[];

#[track_caller]
fn assert_judged(name: &str, before: &str, after: &str, expected: &[&str]) {
    let source = |text: &str| {
        Source::new(Path::new("/r"), Path::new("/r").join(name), text.into(), Default::default())
    };
    let found = losses(&source(before), &source(after));
    assert_eq!(Vec::from_iter(found.iter().map(|it| it.kind.to_string())), expected, "{after}");
}

#[test]
fn a_text_that_ends_early_is_cut_off() {
    let rust = "fn a() {}\n// Second.\nfn b() {}\nfn c() {}\n";
    assert_judged("a.rs", rust, "fn a() {}\n", CUT);
    assert_judged("a.rs", rust, "fn a() { 1; }\n// Sec", CUT);
    assert_judged("a.txt", "words\n", " \n", CUT);
    assert_judged("a.py", "def a(): pass\na()\ndef b(): pass\n", "def a(): pass\na()\n", CUT);
    let class = "class A:\n    def b(self): pass\n";
    assert_judged("a.py", &format!("{class}    def c(self): pass\n"), class, CUT);
    assert_judged("a.yaml", "a: 1\nb: 2\n", "a: 1\n", CUT);
}

#[test]
fn a_text_that_goes_on_or_is_closed_is_whole() {
    let rust = "fn a() {}\nfn b() {}\nfn c() {}\n";
    assert_judged("a.rs", rust, "fn a() {}\nfn c() {}\n", WHOLE);
    assert_judged("a.rs", rust, "fn a() {}\nfn d() {}\n", WHOLE);
    assert_judged("a.rs", rust, "fn a() {}\npub use other::{b, c};\n", WHOLE);
    assert_judged("a.rs", "struct A { b: u8, c: u8 }\n", "struct A { b: u8 }\n", WHOLE);
    assert_judged("a.py", "def a(): pass\ndef b(): pass\na()\n", "def a(): pass\na()\n", WHOLE);
    assert_judged("a.json", r#"{"a": 1, "b": 2}"#, r#"{"a": 1}"#, WHOLE);
}

#[test]
fn a_comment_may_not_stand_for_code() {
    let body = |text: &str| format!("function f() {{\n  one();\n{text}\n}}\n");
    let before = body("  two();\n  three();");
    for comment in
        ["// ... rest unchanged", "/* … */", "// existing code here", "// rest of the code"]
    {
        assert_judged("a.ts", &before, &body(comment), CUT);
    }
    assert_judged("a.ts", &before, &body("  // ... the rest\n  two();\n  three();"), WHOLE);
    assert_judged("a.ts", &before, &body("  log('// ... rest unchanged');"), WHOLE);
    assert_judged("a.ts", &before, &body("  // The other case cannot happen."), WHOLE);
    assert_judged("a.ts", &body("  // And so on."), &body("  // ... the rest"), WHOLE);
    assert_judged("a.md", "a\nb\nc\nd\n", "a\n<!-- ... rest unchanged ... -->\n", CUT);
}

#[test]
fn a_declaration_keeps_its_attributes() {
    let point = "/// Doc.\n#[derive(Clone, Copy)]\n#[repr(C)]\nstruct P;\n";
    assert_judged("a.rs", point, "/// Doc.\n#[derive(Clone, Copy)]\nstruct P;\n", BARE);
    assert_judged("a.rs", point, "struct Q;\n", BARE);
    assert_judged("a.rs", point, "#[repr(u8)]\n#[derive(Clone)]\nstruct P;\n", WHOLE);
    assert_judged("a.py", "@cache\ndef f(): pass\n", "def f(): pass\n", BARE);
    assert_judged("a.ts", "class A {\n  @Input() b = 1;\n}\n", "class A {\n  b = 1;\n}\n", BARE);
    assert_judged("a.ts", "class A {\n  @On() b() {}\n}\n", "class A {\n  b() {}\n}\n", BARE);
    assert_judged(
        "a.go",
        "package a\n\n//go:embed a\nvar b string\n",
        "package a\n\nvar b string\n",
        BARE,
    );
    assert_judged("a.cpp", "[[nodiscard]] int f();\n", "int f();\n", BARE);
}

#[test]
fn write_and_replace_refuse_until_allowed() {
    let class = "class A:\n    def b(self): pass\n";
    let mut project = Project::of(&format!("{class}    def c(self): pass\n\n\nx = 1\n"));
    let kind = ErrorKind::Risk(Risk::LostDefinitions);
    let replace = json!({"op": "replace", "symbol": "A", "text": class});
    assert_eq!(project.run(replace.clone()).assert_refused(kind, 5, "cut off"), ["a.py:3"]);
    let write = json!({"op": "write", "path": "a.py", "text": class});
    project.batch(&[write]).assert_refused(kind, 5, "cut off");
    project.options.allow.push(Risk::LostDefinitions);
    project.run(replace).assert_done();
}
