//! The rules, on traces for which no server is asked: every call may have effects.

use std::collections::HashMap;
use std::path::Path;
use std::rc::Rc;
use std::sync::Arc;

use super::bodies::partners;
use super::compare::{Comparison, Origins, Verdict};
use super::files::{Files, Routine, Spot};
use super::trace::{Knowledge, Unit};
use crate::workspace::Source;

struct Untraced;

impl Origins for Untraced {
    fn is_from(&self, _: &Spot, _: &Spot) -> bool {
        false
    }

    fn survives(&self, _: &Spot) -> bool {
        false
    }
}

/// The function `f`, traced through `part` if the text has one.
fn side(name: &str, text: &str) -> (Unit, Knowledge) {
    let root = Path::new("/root");
    let source = Source::new(root, root.join(name), text.into(), Default::default());
    let file = Files::default().get(&Arc::new(source)).unwrap().unwrap();
    let named = |name: &str| Routine::all(&file).find(|it| it.function().name == name);
    let own: HashMap<_, _> = named("part").map(|it| ("part".to_owned(), it)).into_iter().collect();
    let known = Knowledge { own_functions: Rc::new(own), ..Knowledge::default() };
    (Unit::Function(named("f").unwrap()), known)
}

fn verdict(name: &str, before: &str, after: &str) -> String {
    let ((old, was), (new, mut is)) = (side(name, before), side(name, after));
    let before = old.trace(&was);
    is.partners = Some(partners(&before.calls, &new.trace(&is).calls, |_| None));
    let comparison = Comparison {
        before: &before,
        after: &new.trace(&is),
        origins: &Untraced,
        whole: &old.spot(),
        has_copies: true,
        changes_signatures: false,
        changes_own_signature: false,
    };
    match comparison.verdict() {
        Verdict::Same => "same".into(),
        Verdict::Doubt(_, problem) => format!("doubt: {problem}"),
        Verdict::Fault(_, problem) => format!("fault: {problem}"),
    }
}

/// Each case has two bodies for the `$` of `around`, and some words of their verdict.
#[track_caller]
fn judge(name: &str, around: &str, cases: &[(&str, &str, &str)]) {
    let mut wrong = Vec::new();
    for (before, after, expected) in cases {
        let found = verdict(name, &around.replace('$', before), &around.replace('$', after));
        wrong.extend((!found.contains(expected)).then(|| format!("{after}: {found}")));
    }
    assert!(wrong.is_empty(), "{wrong:#?}");
}

#[test]
fn a_pattern_does_not_become_a_variable() {
    let after = "match k { v => { let v = 1; a() } _ => b() }";
    judge(
        "a.rs",
        "fn f(k: u8) -> u8 { $ }",
        &[("match k { 1 => a(), _ => b() }", after, "every value")],
    );
}

#[test]
fn an_optional_chain_skips_all_that_follows() {
    let cases = [
        ("return a?.b.c;", "const n = a?.b; return n.c;", "fault"),
        ("return a?.[0].c;", "const n = a?.[0]; return n.c;", "fault"),
        ("return (a?.b).c;", "const n = a?.b; return n.c;", "same"),
    ];
    judge("a.ts", "function f(a) { $ }", &cases);
}

#[test]
fn a_rust_variable_is_inlined_or_extracted() {
    let cases = [
        ("let n = a(); b(1, n)", "b(1, a())", "same"),
        (
            "let n = k + 1; a(k); for _ in 0..2 { b(n, n) } 0",
            "a(k); for _ in 0..2 { b(k + 1, k + 1) } 0",
            "same",
        ),
        ("let n = v.x; v.y = 1; n", "v.y = 1; v.x", "same"),
        ("let n = v.x; v.x = 1; n", "v.x = 1; v.x", "another value"),
        ("let n = a(); b(); n", "b(); a()", "change places"),
        ("let n = a(); if k > 0 { n } else { 0 }", "if k > 0 { a() } else { 0 }", "as often"),
        ("let n = m + 1; m += 1; n", "m += 1; m + 1", "another value"),
        (
            "while m * 2 < k { m += 1 } m",
            "let n = m * 2; while n < k { m += 1 } m",
            "another value",
        ),
        ("k < 1 || v[k] > 0", "let n = v[k]; k < 1 || n > 0", "now skipped"),
        ("a(); k", "k", "no longer be evaluated"),
        ("if k > 0 { a() } else { b() }", "if k <= 0 { b() } else { a() }", "doubt"),
    ];
    judge("a.rs", "fn f(v: &mut V, mut m: u8, k: u8) -> u8 { $ }", &cases);
}

#[test]
fn a_rust_function_is_extracted() {
    let whole = "let mut n = k; n += 1; a(n); }";
    let cases = [
        (whole, "let mut n = k; part(&mut n); a(n); } fn part(n: &mut u8) { *n += 1; }", "same"),
        (
            whole,
            "let n = part(k); a(n); } fn part(k: u8) -> u8 { let mut n = k; n += 1; n }",
            "same",
        ),
        (whole, "let mut n = k; part(n); a(n); } fn part(mut n: u8) { n += 1; }", "another value"),
        (
            "part(k); b(); } fn part(k: u8) { if k > 0 { return; } a(); }",
            "if k > 0 { return; } a(); b(); }",
            "leave its caller",
        ),
        (
            "b(); part(k); } fn part(k: u8) { if k > 0 { return; } a(); }",
            "b(); if k > 0 { return; } a(); }",
            "same",
        ),
    ];
    judge("a.rs", "fn f(k: u8) { $", &cases);
}

#[test]
fn any_call_may_change_a_scripts_objects() {
    let cases = [
        ("const n = p.x; return a(n);", "return a(p.x);", "same"),
        ("const n = p.x; a(); return n;", "a(); return p.x;", "another value"),
        ("const n = []; a(n); b(n);", "a([]); b([]);", "several objects"),
        ("return p && p.x;", "const n = p.x; return p && n;", "fault: may fail"),
        ("a((p) => p + 2);", "const n = p + 2; a((p) => n);", "another value"),
    ];
    judge("a.ts", "function f(p: P) { $ }", &cases);
}

#[test]
fn a_go_function_is_extracted() {
    let whole = "for _, x := range all { n += x; a(n) } }";
    let cases = [
        (
            whole,
            "for _, x := range all { n = part(n, x) } }\nfunc part(n int, x int) int { n += x; a(n); return n }",
            "same",
        ),
        (
            whole,
            "for _, x := range all { part(n, x) } }\nfunc part(n int, x int) { n += x; a(n) }",
            "another value",
        ),
        (
            "defer a(); b() }",
            "part(); b() }\nfunc part() { defer a() }",
            "end with the new function",
        ),
    ];
    judge("a.go", "package a\nfunc f(n int, all []int) { $\n", &cases);
}

#[test]
fn python_and_c_follow_the_same_rules() {
    let python = [
        ("n = a(); return b(n)", "return b(a())", "same"),
        ("n = a(); b(); return n", "b(); return a()", "change places"),
    ];
    judge("a.py", "def f(k): $\n", &python);
    let c = [
        ("return k && a();", "int n = a(); return k && n;", "as often"),
        ("return b(k + 1);", "int n = k + 1; return b(n);", "same"),
    ];
    judge("a.c", "int f(int k) { $ }\n", &c);
}

#[test]
fn a_question_mark_passes_through_an_extracted_function() {
    let whole = "let n = a()?; b(n); Ok(()) }";
    let part = "fn part() -> Result<u8, E> { let n = a()?; Ok(n) }";
    let (passed_on, swallowed) = (
        format!("let n = part()?; b(n); Ok(()) }} {part}"),
        format!("b(part()); Ok(()) }} {part}"),
    );
    let cases = [(whole, &*passed_on, "same"), (whole, &*swallowed, "end with the new function")];
    judge("a.rs", "fn f() -> Result<(), E> { $", &cases);
}

#[test]
fn brackets_in_a_chain_of_conditions_do_not_count() {
    let cases = [
        ("k && (a() && b())", "k && a() && b()", "same"),
        ("k && (a() || b())", "k && a() || b()", "fault"),
    ];
    judge("a.rs", "fn f(k: bool) -> bool { $ }", &cases);
}

#[test]
fn a_macro_reads_its_placeholders_and_may_skip_an_argument() {
    let cases = [
        ("let n = k + 1; println!(\"{n} {}\", k)", "println!(\"{} {}\", k + 1, k)", "same"),
        ("let n = k; k += 1; println!(\"{n}\")", "k += 1; println!(\"{}\", k)", "another value"),
        ("let n = a(); debug_assert!(n)", "debug_assert!(a())", "as often"),
        ("let n = a(); assert!(n)", "assert!(a())", "same"),
    ];
    judge("a.rs", "fn f(mut k: u8) { $ }", &cases);
}

#[test]
fn a_handler_sees_what_was_assigned_before_the_throw() {
    let (part, whole) = ("def part():\n x = a(); b(x); return x\n", "x = a(); b(x)");
    let text = |body: &str, handler: &str| format!("try: {body}\n except E: {handler}\n c(x)\n");
    for (handler, expected) in
        [("d(x)", "another value"), ("pass", "another value"), ("raise", "same")]
    {
        let (before, after) = (text(whole, handler), text("x = part()", handler) + part);
        judge("a.py", "def f():\n x = 0\n $", &[(&before, &after, expected)]);
    }
}

#[test]
fn keywords_and_defaults_reach_their_parameters() {
    let part = "\ndef part(m, n=2): return a(m, n)";
    let sides = ["part(k)", "part(n=2, m=k)", "part(m=2, n=k)"].map(|it| format!("{it}{part}"));
    let cases = [
        ("a(k, 2)", &*sides[0], "same"),
        ("a(k, 2)", &*sides[1], "same"),
        ("a(k, 2)", &*sides[2], "another value"),
    ];
    judge("a.py", "def f(k): return $\n", &cases);
}
