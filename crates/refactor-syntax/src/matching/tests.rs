use proptest::prelude::*;

use super::Relation::*;
use super::*;
use crate::Language::*;

fn file<'a>(language: Language, before: &'a str, after: &'a str) -> File<'a> {
    File { language: Some(language), before, after, copyable: &[] }
}

fn find(text: &str, part: &str) -> TextRange {
    let at = text.find(part).unwrap();
    range_of(at..at + part.len())
}

/// The matches, once all that is promised of them has been asserted.
fn checked(files: &[File]) -> Vec<Match> {
    let matches = match_trees(files).unwrap();
    let source = |it: &Match| TextRange::at(it.from, it.range.len());
    assert!(matches.is_sorted_by(|a, b| (a.file, a.range.end()) <= (b.file, b.range.start())));
    let kept: Vec<_> = matches.iter().filter(|it| it.relation == Kept).collect();
    assert!(kept.iter().all(|it| it.file == it.from_file));
    assert!(kept.is_sorted_by(|a, b| (a.file, source(a).end()) <= (b.file, b.from)));
    let mut used: Vec<_> = matches.iter().filter(|it| it.relation != Copied).collect();
    used.sort_by_key(|it| (it.from_file, it.from));
    assert!(used.is_sorted_by(|a, b| (a.from_file, source(a).end()) <= (b.from_file, b.from)));
    let tokens = |it: &File, text| Tokens::of(it.language, text).unwrap().list;
    let sides: Vec<_> =
        files.iter().map(|it| [tokens(it, it.before), tokens(it, it.after)]).collect();
    for it in &matches {
        let from = &files[it.from_file];
        assert_eq!(files[it.file].after[it.range], from.before[source(it)]);
        for (tokens, range) in
            [(&sides[it.file][1], it.range), (&sides[it.from_file][0], source(it))]
        {
            let splits =
                |at: usize| tokens.iter().any(|it| it.range.start < at && at < it.range.end);
            assert!(!splits(range.start().into()) && !splits(range.end().into()));
        }
        if it.relation == Copied && from.copyable.is_empty() {
            let overlaps = |kept: &&Match| source(kept).ordering(source(it)).is_eq();
            assert!(!kept.iter().filter(|kept| kept.file == it.from_file).any(overlaps));
        }
    }
    matches
}

/// For each time that `part` stands in the last file, the relation of the match that holds it.
fn relations(files: &[File], part: &str) -> Vec<Option<Relation>> {
    let (matches, last) = (checked(files), files.len() - 1);
    let relation = |(at, _)| {
        let range = range_of(at..at + part.len());
        matches
            .iter()
            .find(|it| it.file == last && it.range.contains_range(range))
            .map(|it| it.relation)
    };
    files[last].after.match_indices(part).map(relation).collect()
}

#[test]
fn extract_function_moves_what_would_be_a_common_suffix() {
    let after = "fn f() { let a = 1; new(a); }\nfn new(a: u8) { g(a + 2); }";
    let files = [file(Rust, "fn f() { let a = 1; g(a + 2); }", after)];
    assert_eq!(relations(&files, "g(a + 2);"), [Some(Moved)]);
    assert_eq!(relations(&files, "fn f() { let a = 1; "), [Some(Kept)]);
    assert_eq!(relations(&files, "new"), [None, None]);
}

#[test]
fn extract_variable_with_a_byte_order_mark_and_crlf() {
    let before = "\u{feff}function f() {\r\n  return g(a * b);\r\n}\r\n";
    let after = "\u{feff}function f() {\r\n  const v = a * b;\r\n  return g(v);\r\n}\r\n";
    let files = [file(TypeScript, before, after)];
    assert_eq!(relations(&files, "a * b"), [Some(Moved)]);
    assert_eq!(relations(&files, "\u{feff}function f() {\r\n"), [Some(Kept)]);
    assert_eq!(relations(&files, "return g("), [Some(Kept)]);
}

#[test]
fn inline_variable_moves_once_and_then_copies() {
    let before = "package p\nfunc f() {\n\tx := a + b\n\tg(x, x)\n}\n";
    let files = [file(Go, before, "package p\nfunc f() {\n\tg(a + b, a + b)\n}\n")];
    assert_eq!(relations(&files, "a + b"), [Some(Moved), Some(Copied)]);
}

#[test]
fn inline_variable_into_a_macro_matches_name_by_name() {
    let before = "fn f() { let x = aa + bb; say!(\"{}\", x); }";
    let files = [file(Rust, before, "fn f() { say!(\"{}\", aa + bb); }")];
    assert_eq!([relations(&files, "aa"), relations(&files, "bb")], [[Some(Moved)]; 2]);
}

#[test]
fn inline_call_copies_only_what_is_copyable() {
    let before = "fn g() -> u8 { K * 2 }\nfn f() { h(g()); }";
    let plain = file(Rust, before, "fn g() -> u8 { K * 2 }\nfn f() { h(K * 2); }");
    assert_eq!(relations(&[plain], "K"), [Some(Kept), None]);
    let files = [File { copyable: &[find(before, "{ K * 2 }")], ..plain }];
    assert_eq!(relations(&files, "K * 2"), [Some(Kept), Some(Copied)]);
}

#[test]
fn inline_into_callers_in_another_file() {
    let callers = file(Rust, "fn f() { h(g()); i(g()); }", "fn f() { h(K * 2); i(K * 2); }");
    let files = [file(Rust, "fn g() -> u8 { K * 2 }", ""), callers];
    assert_eq!(relations(&files, "K * 2"), [Some(Moved), Some(Copied)]);
}

#[test]
fn extract_module_to_file_matches_across_indentation() {
    let parent = file(Rust, "mod m {\n    fn f() {\n        g(1);\n    }\n}\n", "mod m;\n");
    let files = [parent, file(Rust, "", "fn f() {\n    g(1);\n}\n")];
    assert_eq!([relations(&files, "fn f() {"), relations(&files, "g(1);")], [[Some(Moved)]; 2]);
}

#[test]
fn swapped_operands_keep_the_larger() {
    let files = [file(Rust, "fn f() { g(1, 2) == zz; }", "fn f() { zz == g(1, 2); }")];
    assert_eq!(relations(&files, "g(1, 2)"), [Some(Kept)]);
    assert_eq!(relations(&files, "zz"), [Some(Moved)]);
}

#[test]
fn invert_if_moves_the_names_of_both_branches() {
    let after = "fn f() { if !c { b(2) } else { a(1) } }";
    let files = [file(Rust, "fn f() { if c { a(1) } else { b(2) } }", after)];
    // The last bracket is in the common suffix, so the calls match token by token.
    assert_eq!(["a", "1", "b", "2"].map(|it| relations(&files, it)), [[Some(Moved)]; 4]);
}

#[test]
fn indentation_alone_moves_python_out_of_a_function() {
    let files = [file(Python, "def f():\n  a()\n  b()\n", "def f():\n  a()\nb()\n")];
    assert_eq!(relations(&files, "b()"), [Some(Moved)]);
}

#[test]
fn without_a_grammar_only_the_ends_match() {
    let files = [file(Toml, "a = [one, mid, two]", "a = [once, mid, too]")];
    let texts: Vec<_> = checked(&files).iter().map(|it| &files[0].after[it.range]).collect();
    assert_eq!(texts, ["a = [", "]"]);
}

#[test]
fn deep_nesting_needs_no_stack() {
    let nested = |name| format!("x = {}{name}{}", "(".repeat(20_000), ")".repeat(20_000));
    assert_eq!(relations(&[file(Python, &nested("a"), &nested("b"))], "b"), [None]);
}

fn source() -> impl Strategy<Value = String> {
    let parts = vec![
        "fn f() {",
        "def g():\n ",
        "}",
        "{",
        "let x = a + b;",
        "g(a, x);",
        "a + b",
        "x",
        " ",
        "\n",
        "\r\n",
        "// é\n",
        "\"s\\n\"",
        "m!(a + b);",
        "if a { x } else { b }",
    ];
    prop::collection::vec(prop::sample::select(parts), 0..10).prop_map(|it| it.concat())
}

proptest! {
    #![proptest_config(crate::seeded())]

    #[test]
    fn matches_keep_their_promises(
        language in prop::sample::select(vec![Rust, Python, TypeScript, Go, C, Toml]),
        [a, b, c, d] in [source(), source(), source(), source()],
    ) {
        let (before, after) = (format!("{a}{b}{c}"), format!("{a}{c}{d}{b}"));
        let copyable = [range_of(0..d.len())];
        let unchanged = File { copyable: &copyable, ..file(language, &d, &d) };
        let matches = checked(&[unchanged, file(language, &before, &after), file(language, &c, &b)]);
        let whole = matches.iter().filter(|it| it.file == 0).map(|it| (it.range, it.relation));
        prop_assert!(d.is_empty() || whole.eq([(copyable[0], Kept)]));
    }
}
