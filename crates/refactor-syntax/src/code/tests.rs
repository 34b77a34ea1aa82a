use refactor_text::{range_of, whole_words};

use super::*;
use crate::Language::{Go, Python, Rust, TypeScript};

fn parsed(language: Language, text: &str) -> Parsed {
    Parsed::of(language, &text.into()).unwrap().unwrap()
}

fn last<'t>(file: &'t Parsed, word: &str) -> Node<'t> {
    file.node(whole_words(&file.text, word).last().unwrap())
}

/// For each `x`, which variable it is, and the first letter of what is done with it.
fn uses(language: Language, text: &str) -> String {
    let file = parsed(language, text);
    let locals = file.locals(last(&file, "x"));
    let own: Vec<_> = locals.variables.iter().filter(|it| it.name == "x").collect();
    let show = |name: &Name| {
        let declared = name.variable.map(|it| locals.variables[it].declared);
        let index = own.iter().position(|it| Some(it.declared) == declared);
        format!(
            "{}{:.1}",
            index.map_or("-".into(), |it| it.to_string()),
            format!("{:?}", name.access)
        )
    };
    let names = locals.names.iter().filter(|it| &text[it.range] == "x");
    names.map(show).collect::<Vec<_>>().join(" ")
}

#[test]
fn each_name_finds_its_variable() {
    for (language, text, expected) in [
        (Rust, "fn f(x: u8) { let x = x + 1; g(|x| x); p.x; x += 1; }", "0W 1W 0R 2W 2R 1U"),
        (Rust, "fn f() { if let Some(x) = x { P { x } } else { x } }", "0W -R 0R -R"),
        (
            Rust,
            "fn f(x: u8) { println!(\"{x} {{x}}\", vec![x; 2]); m!(\"{x}\", x = 1) }",
            "0W 0R 0R",
        ),
        (Python, "def f(x):\n  x = [x for x in y]\n  g(x=x)\n  x += 1\n", "0W 0W 1R 1W 0R 0U"),
        (Python, "def f():\n  global x\n  x = 1\n", "-R -W"),
        (
            TypeScript,
            "function f(x) { { let x; x = {x}; } for (const {x} of y) x; x++ }",
            "0W 1N 1W 1R 2W 2R 0U",
        ),
        (
            Go,
            "package a\nfunc f(x int) { y, x := g(x); if x := x; y { x++ }; x = 1 }",
            "0W 0W 0R 1W 0R 1U 0W",
        ),
    ] {
        assert_eq!(uses(language, text), expected, "{text}");
    }
}

#[test]
fn a_variable_is_assigned_only_if_it_is_on_every_path() {
    for (before, expected) in [
        ("x = 1", true),
        ("if a:\n  x = 1", false),
        ("if a:\n  x = 1\n else:\n  return", true),
        ("for x in a:\n  pass", false),
        ("with a as x:\n  pass", true),
        ("try:\n  x = a()\n except E:\n  pass", false),
        ("x: int", false),
    ] {
        let file = parsed(Python, &format!("def f(a):\n {before}\n g(x)\n"));
        let (at, locals) = (last(&file, "x"), file.locals(last(&file, "x")));
        let variable = locals.at(tree::range(at)).unwrap().variable.unwrap();
        assert_eq!(locals.is_assigned_before(variable, at, 0.into()), expected, "{before}");
    }
}

#[test]
fn brackets_are_added_where_they_are_needed_and_nowhere_else() {
    let cases = [
        (
            Rust,
            "a + b",
            &["x * 2", "2 - x", "x.f()", "-x", "x as u8", "m!(x * 2)"][..],
            &["x + 2", "g(x)", "x < 2", "v[x]"][..],
        ),
        (Rust, "a && b", &["!x", "x == c"], &["c && x", "x || c", "if x {}"]),
        (Rust, "a == b", &["x == c"], &["x && c"]),
        (Rust, "a as u8", &["x < 2"], &["x + 2", "2 < x"]),
        (Rust, "P { a }", &["if x == c {}", "match x {}"], &["if g(x) {}", "x.a"]),
        (Rust, "match a {}", &["x + 1", "x.f()"], &["g(x)", "c = x", "x"]),
        (
            Python,
            "a if b else c",
            &["x + 1", "x if d else e", "[i for i in x]"],
            &["d if e else x", "g(x)"],
        ),
        (Python, "-a", &["x ** 2", "x.b"], &["2 ** x", "x * 2"]),
        (Python, "a, b", &["g(x)", "x[0]"], &["return x", "c = x"]),
        (Python, "1", &["x.real"], &["x + 1"]),
        (TypeScript, "a ?? b", &["x || c", "c && x"], &["x ?? c", "x ? c : d"]),
        (TypeScript, "{ a }", &["x.a", "g(() => x)"], &["g(x)", "c = x.a"]),
        (TypeScript, "a?.b", &["c = x.d"], &["c = x?.d"]),
        (TypeScript, "await a", &["c = x.d"], &["c = x + 1"]),
        (Go, "a | b", &["c = x * 2"], &["c = x + 2", "c = x == 2"]),
        (Go, "P{a}", &["if x == c {}"], &["if g(x) {}"]),
    ];
    for (language, value, bracketed, bare) in cases {
        let (before, after) = match language {
            Rust => ("fn f() { ", "; }"),
            Go => ("package a\nfunc f() { ", " }"),
            _ => ("", "\n"),
        };
        let start = before.len() + "c = ".len();
        let home = parsed(language, &format!("{before}c = {value}{after}"));
        let shape = home.shape(home.node(range_of(start..start + value.len())));
        for place in bracketed.iter().chain(bare) {
            let file = parsed(language, &format!("{before}{place}{after}"));
            let needs = file.needs_brackets(shape, last(&file, "x"));
            assert_eq!(needs, bracketed.contains(place), "{value} in {place}");
        }
    }
}

#[test]
fn an_anchor_knows_what_may_be_skipped() {
    for (body, statement, is_guarded) in [
        ("a(); let b = g(x) && c;", "let b = g(x) && c;", false),
        ("if c && x {}", "if c && x {}", true),
        ("while x {}", "while x {}", true),
        ("for a in x {}", "for a in x {}", false),
        ("g(|| x + 1);", "x + 1", false),
        ("assert!(c, \"{}\", x);", "assert!(c, \"{}\", x);", true),
    ] {
        let file = parsed(Rust, &format!("fn f() {{ {body} }}"));
        let anchor = file.anchor(last(&file, "x")).unwrap();
        assert_eq!((file.text(anchor.statement), anchor.is_guarded), (statement, is_guarded));
    }
}
