//! The parsers as the gate uses them: what they accept, what is new, and their limits.

use std::path::Path;

use refactor_syntax::{Language, PastLimit, STACK_BYTES, Verdict, judge};

fn language(name: &str) -> Language {
    Language::of_path(Path::new(name)).unwrap()
}

fn verdict(name: &str, before: Option<&str>, after: &str) -> Verdict {
    judge(language(name), &|text| language(name).read(text, None), before, after).unwrap()
}

/// The line of the first new error, from 1.
fn refused_at(name: &str, before: Option<&str>, after: &str) -> Option<usize> {
    let first = verdict(name, before, after).new.into_iter().next()?;
    Some(after[..first.range.start().into()].matches('\n').count() + 1)
}

fn as_windows_saves(text: &str) -> String {
    format!("\u{feff}{}", text.replace('\n', "\r\n"))
}

#[test]
fn valid_text_passes() {
    for (name, text) in [
        (
            "a.rs",
            "#![a]\n//! b\nm! { /// c\n}\nmod d { /*! e */\n//! f\nconst G: bool = (1 < 2) == true; }",
        ),
        ("a.rs", "// For include.\n&[1, 2]\n"),
        ("a.py", "match x:\n    case [1, *_]: print(f'{x!r:>{2}}', \\\n 1)\n"),
        ("a.js", "#!/usr/bin/env node\nif (a) return <p>don't {/[(]/}</p>\n"),
        ("a.mjs", "await (x)\nfor await (const a of b) {}\n"),
        ("a.js", "// @flow\nfunction f(a: ?number) {}\n"),
        ("a.ts", "const a = <number>b;\n"),
        ("a.d.ts", "export const a: number;\n"),
        ("a.json", "[1e999, \"\\ud800\"]"),
        ("tsconfig.app.json", "// c\n{\"a\": [1,],}\n"),
        ("a.jsonl", "1\n\n{}\n"),
        ("a.yaml", "a: !Sub [é]\n1: &x {}\n'1': *x\n---\na: ${{ b }}\n"),
        ("a.yaml", "- a: [\n  b, # c\n  {d: é\n},\n]\n  e: 'f\ng\n\nh'\n  i: \"j\nk\""),
        ("a.go", "package a\nvar p = new(1 + 2)"),
        (
            "a.c",
            "API int f(void) {\n#if A\n if (a) {\n#else\n if (b) {\n#endif\n  each(a, b)\n   g();\n }\n}\n",
        ),
        ("a.h", "struct A { EXPORT A& operator=(A); using B::operator=; };\nauto s = R\"(\")\";\n"),
        ("a.h", "enum E {\n  B = 4,\n  MARK(B)\n};\n"),
        ("a.sh", "cat <<E\n(\nE\necho a \\\n b\n"),
        ("a.sh", "f() { if a; then :; elif b; then c; else d; fi; for e; do ${g}; done; }\n"),
        ("a.js", "/[(]]{/.test(/(?<a>\\p{L})\\k<a>/u)\n"),
        ("a.sql", "SELECT `a` FROM t;\nDO $$ BEGIN END $$;\nREINDEX SYSTEM x;\n"),
    ] {
        for text in [text.into(), as_windows_saves(text)] {
            assert_eq!(verdict(name, None, &text).new, [], "{name}: {text}");
        }
    }
}

#[test]
fn a_mistake_is_refused_at_its_line() {
    for (name, text) in [
        ("a.rs", "fn a() {}\n/// b\n"),
        ("a.rs", "struct A { b: u8,\n/** c */ }\n"),
        ("a.rs", "use a;\n//! b\nuse c;\n"),
        ("a.rs", "fn a() {\n 1 < 2 == true; }\n"),
        ("a.py", "é = 1\ndef f(x) -> int\n    return x\n"),
        ("a.js", "é;\nlet a: number;\n"),
        ("a.json", "{\n\"é\": 1,}"),
        ("a.json", "{\n// c\n}"),
        ("a.jsonc", "{\n\"a\": 1 \"b\": 2}"),
        ("a.jsonl", "1\n{\n2\n"),
        ("a.yaml", "é: ééé\né: 2\n"),
        ("a.yaml", "a: 1\nb: *nowhere\n"),
        ("a.yaml", "a:\n  b: \"c\n  d: 1\n  e: \"f\"\n"),
        ("a.yaml", "a: [b\nc: 1\nd: 2\n"),
        ("a.toml", "a = 1\na = 2\n"),
        ("a.go", "package a\nfunc f() { x := }\n"),
        ("a.c", "\nint f(void) { return 1;\n"),
        ("a.c", "int f(void) {\n  int a = ;\n}\n"),
        ("a.c", "int f(void) {\n  g(1)\n  return 1;\n}\n"),
        ("a.cpp", "int f() {\n  return a\n}\n"),
        ("A.java", "class A {\n  int a = 1\n}\n"),
        ("a.js", "a;\nlet b = /(/;\n"),
        ("a.sh", "echo\nfi\n"),
        ("a.sh", "echo\nif a; then\n  # b\nfi\n"),
        ("a.sh", "if a; then b\nelse\nfi\n"),
        ("a.sh", "echo\nwhile a; do\ndone\n"),
        ("a.sh", "echo\nf() {\n}\n"),
        ("a.tf", "a = 1\nb = = 2\n"),
        ("a.sql", "SELECT 1;\nSELECT (1;\n"),
        ("a.sql", "SELECT 1;\nSELEC a FROM t;\n"),
        ("a.sql", "SELECT 1;\nSELECT a FROM t WHERE;\n"),
    ] {
        for text in [text.into(), as_windows_saves(text)] {
            assert_eq!(refused_at(name, None, &text), Some(2), "{name}: {text}");
        }
    }
}

/// Each text has three lines that can be broken, at `1`, `2` and `3`.
#[test]
fn errors_are_mended_in_any_order_and_none_can_be_added() {
    for (name, text, mistake) in [
        ("a.json", "{\n\"a\": 1,\n\"b\": 2,\n\"c\": 3,\n\"d\": 0\n}\n", " 0"),
        ("a.yaml", "a: 1\nz: 0\nb: 2\ny: 0\nc: 3\n", ": 0"),
        ("a.toml", "a = 1\nb = 2\nc = 3\n", " 0"),
        ("a.ts", "let a = 1;\nlet b = 2;\nlet c = 3;\n", " +"),
        ("a.py", "a = 1\nb = 2\nc = 3\n", " +"),
        ("a.tf", "a = 1\nb = 2\nc = 3\n", " 0"),
        ("a.rs", "const A: i32 = 1;\nconst B: u8 = 2;\nconst C: u8 = 3;\n", " +"),
    ] {
        let broken = |places: u8| {
            (0..3).filter(|bit| places >> bit & 1 == 1).fold(text.to_owned(), |text, bit| {
                text.replace(&format!(" {}", bit + 1), &format!(" {}{mistake}", bit + 1))
            })
        };
        for (places, bit) in (0..8).flat_map(|places| [1, 2, 4].map(|bit| (places, bit))) {
            let (before, after) = (broken(places), broken(places ^ bit));
            let refused = refused_at(name, Some(&before), &after).is_some();
            assert_eq!(refused, places & bit == 0, "{name}:\n{before}to\n{after}");
        }
    }
}

#[test]
fn a_valid_edit_of_a_broken_file_passes_and_a_swap_of_errors_does_not() {
    let before = "{\n\"a\": 1\n\"b\": [2],\n\"c\": 3\n}\n";
    let edited = verdict("a.json", Some(before), &before.replace("[2]", "[2, {}]"));
    assert_eq!((edited.new.len(), edited.old.len()), (0, 1));
    let swapped = before.replace("1\n", "1,\n").replace("[2]", "[2");
    assert!(refused_at("a.json", Some(before), &swapped).is_some());
}

#[test]
fn an_edit_behind_more_errors_than_can_be_repaired_is_a_doubt() {
    let members: String = (10..22).map(|it| format!("\"k{it}\": {it}\n")).collect();
    let before = format!("{{\"first\": 0,\n{members}}}");
    let doubts =
        |old, new| verdict("a.json", Some(&before), &before.replace(old, new)).doubts.len();
    assert_eq!((doubts(": 0", ": 1"), doubts(": 21", ": [[")), (0, 1));
}

#[test]
fn languages_are_told_by_name_and_shebang_and_templates_have_none() {
    for (name, text, expected) in [
        ("run", "#!/usr/bin/env -S python3.12 -u\n", Some(Language::Python)),
        ("a.sh", "#!/bin/zsh\n", None),
        ("templates/a.yaml", "a: '{{ b }}'\n", Some(Language::Yaml)),
        (".vscode/tasks.json", "", Some(Language::JsonWithComments)),
        ("a.yaml", "{{- if .Values.a }}\na: 1\n{{- end }}\n", None),
        ("a.yaml", "a: {{ b }}\n", None),
        ("a.yaml", "a: \"{{ b }}\"\nc: [\n", Some(Language::Yaml)),
        ("a.yaml", "a: ${{ b }}\n c: 1\n", Some(Language::Yaml)),
        ("a.json", "{\"a\": {% if b %}1{% endif %}}", None),
        ("a.json", "{{\"a\": 1}}", Some(Language::Json)),
        ("{{cookiecutter.a}}/a.py", "import {{ cookiecutter.a }}\n", None),
    ] {
        assert_eq!(Language::of(Path::new(name), text), expected, "{name}: {text}");
    }
}

#[test]
fn input_past_a_limit_is_refused() {
    let cases = || {
        for (name, lead, unit) in [
            ("a.py", "", "("),
            ("a.py", "", "-"),
            ("a.py", "", "lambda a, b:"),
            ("a.sql", "", "select 1, 2 union "),
            ("a.ts", "", "(')',"),
            ("a.ts", "", "a=>"),
            ("a.ts", "", "a<a,"),
            ("a.js", "", "`${"),
            ("a.js", "", "if(a);else "),
            ("a.json", "", "["),
            ("a.yaml", "", "["),
            ("a.yaml", "", "- "),
            ("a.tf", "a = ", "\"${"),
            ("a.sql", "", "("),
        ] {
            let read = language(name).errors(&(lead.to_owned() + &unit.repeat(100_000)));
            assert!(matches!(read, Err(PastLimit::Deep(_))), "{name}: {unit}");
        }
        for (name, text) in [("a.py", "!-".repeat(600)), ("a.js", format!("/{}/", "(".repeat(600)))]
        {
            assert!(matches!(language(name).errors(&text), Err(PastLimit::Deep(_))), "{name}");
        }
        let nested = format!("int a = {}1{};", "(".repeat(60_000), ")".repeat(60_000));
        assert!(matches!(Language::Java.errors(&nested), Err(PastLimit::Deep(_))));
        assert!(matches!(Language::Json.errors(&" ".repeat(33 << 20)), Err(PastLimit::Large(_))));
    };
    std::thread::Builder::new().stack_size(STACK_BYTES).spawn(cases).unwrap().join().unwrap();
}

#[test]
fn aliases_are_expanded_for_a_schema_only_and_only_so_far() {
    let level = |n: usize| format!("a{n}: &a{n} [{}]\n", format!("*a{},", n - 1).repeat(9));
    let bomb = "a0: &a0 x\n".to_owned() + &(1..12).map(level).collect::<String>();
    assert_eq!(Language::Yaml.errors(&bomb), Ok(Vec::new()));
    assert!(matches!(Language::Yaml.documents(&bomb), Err(PastLimit::Large(_))));
    let merged =
        Language::Yaml.documents("a: &a {x: 1, y: '2'}\nb:\n  x: 0x10\n  <<: *a\n").unwrap();
    assert_eq!(merged[0].value["b"].to_string(), r#"{"x":16,"y":"2"}"#);
}

#[test]
fn a_dense_file_gets_no_tree_but_json_is_still_judged() {
    let list = format!("[{}1]", "1,".repeat(3_000_000));
    assert!(matches!(Language::Yaml.errors(&list), Err(PastLimit::Dense(_))));
    assert!(matches!(Language::Json.declarations(&list), Err(PastLimit::Dense(_))));
    assert_eq!(Language::Json.errors(&list), Ok(Vec::new()));
}
