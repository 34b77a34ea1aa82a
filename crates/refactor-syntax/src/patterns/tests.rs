use refactor_text::compose;

use super::*;
use crate::Language::*;

fn rewritten(language: Language, pattern: &str, template: &str, text: &str) -> String {
    let parsed = Pattern::parse(language, pattern);
    let both = parsed.and_then(|it| Ok((Template::parse(&it, template)?, it)));
    let (template, pattern) = match both {
        Ok(both) => both,
        Err(error) => return error.to_string(),
    };
    match pattern.search(text, Some(&template)).unwrap().replace(&template) {
        Ok(it) => compose(text, it.rewrites).unwrap().edits.apply(text),
        Err(ReplaceError::Misfits(_)) => "misfit".into(),
        Err(ReplaceError::Copies(_)) => "copies".into(),
        Err(ReplaceError::Limit(limit)) => limit.to_string(),
    }
}

/// Each case has a pattern, a template, and the text for the `@` of `around`, before and after.
#[track_caller]
fn check(language: Language, around: &str, cases: &[[&str; 4]]) {
    let mut wrong = Vec::new();
    for [pattern, template, before, after] in cases {
        let found = rewritten(language, pattern, template, &around.replace('@', before));
        let is_right = found == around.replace('@', after) || found == *after;
        wrong.extend((!is_right).then(|| format!("{pattern} on {before}: {found}")));
    }
    assert!(wrong.is_empty(), "{wrong:#?}");
}

#[test]
fn parentheses_come_only_where_precedence_needs_them() {
    let rust = [
        ["double($N)", "$N * 2", "10 / double(1 + 1)", "10 / ((1 + 1) * 2)"],
        ["double($N)", "$N * 2", "x + double(1 + 1)", "x + (1 + 1) * 2"],
        ["double($N)", "$N * 2", "g(double(a.b), double(-c))", "g(a.b * 2, -c * 2)"],
        ["id($A)", "$A", "id(a + b).c() + id(d)", "(a + b).c() + d"],
        ["$A.pow(2)", "square($A)", "(a + b).pow(2)", "square(a + b)"],
        ["$A * 2", "double($A)", "(a * 2).b()", "double(a).b()"],
        ["same($A, $B)", "$A == $B", "!same(a < b, c)", "!((a < b) == c)"],
        ["apply($F)", "$F()", "apply(a.b)", "(a.b)()"],
        ["low($A)", "$A < 3", "low(a as u8)", "(a as u8) < 3"],
        ["make($A)", "P { a: $A }", "if make(1) == p {}", "if (P { a: 1 }) == p {}"],
    ];
    check(Rust, "fn f() { @ }\n", &rust);
    let python = [
        ["double($N)", "$N * 2", "double(a if b else c) ** 2", "((a if b else c) * 2) ** 2"],
        ["same($A, $B)", "$A == $B", "same(a < b, not c)", "(a < b) == (not c)"],
        ["real($A)", "$A.real", "real(1)", "(1).real"],
        ["id($A)", "$A", "id(a +\n b)", "(a +\n b)"],
    ];
    check(Python, "x = @\n", &python);
    let script = [
        ["or($A, $B)", "$A ?? $B", "or(a || b, c)", "(a || b) ?? c"],
        ["id($A)", "$A", "() => id({ a: 1 })", "() => ({ a: 1 })"],
        ["neg($A)", "-$A", "neg(-a)", "-(-a)"],
        ["len($A)", "$A.length", "len(a?.items)", "(a?.items).length"],
        ["$A.size", "$A.length", "a?.items.size", "a?.items.length"],
    ];
    check(TypeScript, "x = @;\n", &script);
}

#[test]
fn every_language_with_a_grammar_has_patterns() {
    let case = [["twice($A)", "$A + $A", "2 * twice(a)", "2 * (a + a)"]];
    check(Go, "package p\nfunc f() int { return @ }\n", &case);
    check(C, "int f() { return @; }\n", &case);
    check(Cpp, "int f() { return @; }\n", &case);
    check(Java, "class A { int f() { return @; } }\n", &case);
    check(JavaScript, "f(<a b={@} />)\n", &case);
    check(
        Shell,
        "@\n",
        &[[
            "egrep $$$A",
            "grep -E $$$A $HOME",
            "a | egrep -v \"$b\" c",
            "a | grep -E -v \"$b\" c $HOME",
        ]],
    );
    check(Json, "@", &[["1", "2", "1", "JSON has no patterns"]]);
}

#[test]
fn matches_inside_holes_are_replaced_too() {
    let deep = format!("{}1{}", "s(".repeat(12), ")".repeat(12));
    let cases = [
        ["$A.f()", "g($A)", "a.f().f()", "g(g(a))"],
        ["f(f($A))", "g($A)", "f(f(f(a)))", "g(f(a))"],
        ["s($A)", "$A * $A", "s(s(a))", "a * a * (a * a)"],
        ["first($A, $_)", "$A", "first(a, first(b, c))", "a"],
        ["s($A)", "$A * $A", &deep, "copies"],
    ];
    check(Rust, "fn f() { @ }\n", &cases);
}

#[test]
fn a_match_has_the_patterns_tokens_and_no_others() {
    let rust = [
        ["if $C { $A }", "when($C, $A)", "if a { b } else { c }", "if a { b } else { c }"],
        ["&$A", "$A", "g(&mut a)", "g(&mut a)"],
        ["$A + $A", "2 * $A", "(a.b + a . b, a + b)", "(2 * a.b, a + b)"],
        ["[$$$A; 3]", "three($$$A)", "[1, 3]", "[1, 3]"],
        ["g($A)", "h($A)", "\"g(1)\" /* g(2) */", "\"g(1)\" /* g(2) */"],
    ];
    check(Rust, "fn f() { @ }\n", &rust);
    let python = [
        ["f(\"a\\n\")", "g()", "f(\"b\\n\")", "f(\"b\\n\")"],
        ["def f(): $$$B", "def g(): $$$B", "async def f(): pass", "async def f(): pass"],
        ["if $C:\n    $$$B", "$$$B", "if a:\n    b\nelse:\n    c", "if a:\n    b\nelse:\n    c"],
    ];
    check(Python, "@\n", &python);
}

#[test]
fn a_list_may_be_empty_or_have_a_last_element() {
    let cases = [
        ["f($$$A)", "g(0, $$$A)", "f(); f(1, 2)", "g(0); g(0, 1, 2)"],
        ["f($$$A)", "g($$$A, 0)", "f(); f(1,)", "g(0); g(1, 0)"],
        ["f($A, $$$B)", "$A.f($$$B)", "f(a); f(a, b, c)", "a.f(); a.f(b, c)"],
        ["f($$$A, $B)", "f($B, $$$A)", "f(); f(1); f(1, 2, 3)", "f(); f(1); f(3, 1, 2)"],
    ];
    check(Rust, "fn f() { @ }\n", &cases);
}

#[test]
fn macros_are_searched_as_far_as_they_are_rust() {
    let cases = [
        [
            "d($N)",
            "$N * 2",
            "m!(\"{}\", 1 / d(a), vec![d(1); d(2)])",
            "m!(\"{}\", 1 / (a * 2), vec![1 * 2; 2 * 2])",
        ],
        [
            "d($N)",
            "e($N)",
            "json!({ \"a\": d(1), \"b\": [d(2)] })",
            "json!({ \"a\": e(1), \"b\": [e(2)] })",
        ],
        [
            "d($N)",
            "e($N)",
            "info!(a = %d(1), \"b\"); stringify!(d(1))",
            "info!(a = %e(1), \"b\"); stringify!(d(1))",
        ],
        [
            "d($N)",
            "e($N)",
            "macro_rules! m { ($($a:expr),*) => { $(d($a);)* } }",
            "macro_rules! m { ($($a:expr),*) => { $(e($a);)* } }",
        ],
        [
            "assert!($A == $B)",
            "assert_eq!($A, $B)",
            "assert!(a + 1 == b(2));",
            "assert_eq!(a + 1, b(2));",
        ],
    ];
    check(Rust, "fn f() { @ }\n", &cases);
}

#[test]
fn types_and_bindings_match_where_the_template_can_stand() {
    let text = "let E::A(a): L<u8> = E::A(1); matches!(a, E::A(_))";
    let cases = [
        ["L<$T>", "Vec<$T>", text, "let E::A(a): Vec<u8> = E::A(1); matches!(a, E::A(_))"],
        ["E::A($X)", "E::B($X)", text, "let E::B(a): L<u8> = E::B(1); matches!(a, E::B(_))"],
        ["E::A($X)", "E::a($X)", text, "let E::A(a): L<u8> = E::a(1); matches!(a, E::A(_))"],
    ];
    check(Rust, "fn f() { @ }\n", &cases);
    check(Python, "@\n", &[["List[$T]", "list[$T]", "a: List[List[int]]", "a: list[list[int]]"]]);
    check(TypeScript, "@\n", &[["Array<$T>", "$T[]", "let a: Array<b | c>", "let a: (b | c)[]"]]);
}

#[test]
fn layout_and_comments_stay() {
    let rust = [
        [
            "$X.a($$$B)",
            "$X.b($$$B)",
            "x\n  // why\n  .a(\n  1, // one\n  2,\n)",
            "x\n  // why\n  .b(\n  1, // one\n  2,\n)",
        ],
        ["$X.a().b()", "c($X)", "let y = x.a() // why\n  .b();", "// why\n  let y = c(x);"],
    ];
    check(Rust, "fn f() {\n  @\n}\n", &rust);
    let python = [[
        "with a($X):\n    $$$B",
        "if $X:\n    with b():\n        $$$B",
        "    with a(1):\r\n        c()\r\n        d('''\r\n        ''')",
        "    if 1:\r\n        with b():\r\n            c()\r\n            d('''\r\n        ''')",
    ]];
    check(Python, "def f():\r\n@\r\n", &python);
}

#[test]
fn statements_keep_their_ends_and_their_blocks() {
    let script = [
        ["var $A = $B", "let $A = $B", "var a = 1;\nvar b = 2", "let a = 1;\nlet b = 2"],
        ["log($$$)", "", "a();\nlog(1);\nif (b) log(2);\nc();", "a();\nif (b) {}\nc();"],
        ["f($A);", "g($A); h();", "f(1);", "g(1); h();"],
        ["f($A);", "g($A); h();", "if (a) f(1);", "misfit"],
    ];
    check(TypeScript, "@\n", &script);
    let python = [
        ["log($$$)", "", "if a:\n    log(1)\n    log(2)\nlog(3)\nb", "if a:\n    pass\nb"],
        ["check($A, $B)", "assert $A == $B", "check(a, b or c)", "assert a == (b or c)"],
        ["double($N)", "$N * 2", "g(double(n=1))", "misfit"],
    ];
    check(Python, "@\n", &python);
    check(
        Rust,
        "fn f() { @ }",
        &[["let $A = g()", "let $A = h()", "let a = g();", "let a = h();"]],
    );
}

#[test]
fn bad_patterns_and_templates_say_why() {
    let cases = [
        ["f(", "g()", "", "it does not parse as Rust"],
        ["$A", "g()", "", "it would match everything"],
        ["a(); b();", "g()", "", "it is not one expression, statement, type or declaration"],
        ["f($A)", "g($B)", "", "the pattern has no `$B`"],
        ["f($A)", "g($A", "", "it does not parse as Rust"],
    ];
    check(Rust, "@", &cases);
}

#[test]
fn text_that_only_looks_like_a_match_is_pointed_out() {
    let text = "/// f(1)\nfn g() { m!(x y f(2)); f(3); \"f(4)\"; /* f */ }";
    let pattern = Pattern::parse(Rust, "f($A)").unwrap();
    let found = pattern.search(text, None).unwrap().lookalikes();
    let found: Vec<_> = found.into_iter().map(|it| &text[it.into()..][..4]).collect();
    assert_eq!(found, ["f(1)", "f(2)", "f(4)"]);
}

/// The input is a pattern, a template and a text, with `|` between them.
#[test]
fn fuzz_patterns() {
    let examples = [
        "f($A, $$$B)|$A.g($$$B) * 2|fn w() { m!(f(f(1), /* c */ 2), a => f(3)); }",
        "if $C:\n  $$$B|while $C:\n    $$$B|def w():\n  if a:\n    b\n    c # d\n",
        "$A + $A|\"$A\" + $A|x = (a + a).b; y = [é + é, , 1]\n",
        "log($$$);||if (a) log(1); else { log(); }",
    ];
    let mut languages = [Rust, Python, TypeScript, Go, Shell].into_iter().cycle();
    refactor_fuzz::text(&examples, |input| {
        let mut parts = input.splitn(3, '|');
        let [pattern, template, text] = [(); 3].map(|()| parts.next().unwrap_or_default());
        let language = languages.next().unwrap();
        rewritten(language, pattern, template, text);
        if let Ok(parsed) = Pattern::parse(language, pattern) {
            parsed.search(text, None).unwrap().lookalikes();
        }
    });
}
