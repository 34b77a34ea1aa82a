//! The checker itself, on small crates.

use std::path::Path;

use super::imports::{self, Import};
use super::modules::Modules;
use super::rules;

fn load(files: &[(&str, &str)]) -> anyhow::Result<Vec<Import>> {
    let read = |file: &Path| files.iter().find(|it| file == Path::new(it.0)).map(|it| it.1.into());
    Ok(imports::all(&Modules::load(&read)?))
}

/// Whether `a`, with this body, imports `b`.
fn closes_a_loop(root: &str, a: &str) -> bool {
    let source = format!("{root} mod a {{ {a} }} mod b {{ use crate::a::A; pub struct B; }}");
    !rules::loops(&load(&[("lib.rs", &source)]).unwrap()).is_empty()
}

fn violations(source: &str) -> Vec<String> {
    rules::layer_violations(&load(&[("lib.rs", source)]).unwrap())
}

#[test]
fn a_loop_of_three_is_reported_by_file_and_line() {
    let files = [
        ("main.rs", "mod a; mod b; mod c; mod outside;"),
        ("a.rs", "mod inner;"),
        ("a/inner.rs", "\nuse crate::b::{B, Other};"),
        ("b/mod.rs", "use crate::c;"),
        ("c.rs", "use crate::a::A;"),
        ("outside.rs", "use crate::a::A;"),
    ];
    let expected = [
        "a/inner.rs:2: `a::inner` imports `b`, which closes a loop",
        "b/mod.rs:1: `b` imports `c`, which closes a loop",
        "c.rs:1: `c` imports `a`, which closes a loop",
    ];
    assert_eq!(rules::loops(&load(&files).unwrap()), expected);
}

#[test]
fn every_spelling_of_an_import_counts() {
    for a in [
        "use crate::{b::{self}};",
        "use crate::b::*;",
        "use super::b::B as Other;",
        "mod inner { fn f(_: Vec<super::super::b::B>) {} }",
        "fn f() { use crate::b::B; }",
        "fn f() { assert!(g(crate::b::B)); }",
        "use crate as root; fn f() { root::b::g() }",
        "use crate::*; fn f() { b::g() }",
        "#[cfg(not(test))] use crate::b;",
    ] {
        assert!(closes_a_loop("", a), "{a}");
    }
}

#[test]
fn the_crate_root_hides_no_import() {
    for root in [
        "pub use b::B;",
        "pub use self::b::*;",
        "use b::B as C; use C as B;",
        "type B = Vec<b::B>;",
    ] {
        assert!(closes_a_loop(root, "use crate::B;"), "{root}");
    }
}

#[test]
fn what_only_looks_like_an_import_does_not_count() {
    for a in [
        "/// [`crate::b`]\nconst TEXT: &str = \"crate::b::B\";",
        "#[cfg(test)] mod tests { use crate::b::B; }",
        "#[cfg(test)] use crate::b::B;",
        "mod b {} use b::B;",
        "use other::b; fn f() { b::g() }",
        "use crate::Plain;",
    ] {
        assert!(!closes_a_loop("pub use b::*; struct Plain;", a), "{a}");
    }
}

#[test]
fn globs_that_lead_to_each_other_end() {
    let source = "mod a { pub use crate::b::*; use std::fmt; } mod b { pub use crate::a::*; }";
    assert_eq!(rules::loops(&load(&[("lib.rs", source)]).unwrap()).len(), 2);
}

#[test]
fn code_that_cannot_be_read_is_an_error() {
    for source in ["mod missing;", "fn (", "#[path = \"b.rs\"] mod a;"] {
        assert!(load(&[("lib.rs", source), ("a.rs", "")]).is_err(), "{source}");
    }
}

#[test]
fn a_layer_imports_only_earlier_ones() {
    assert_eq!(
        violations("mod api { use crate::checks::C; } mod checks { use crate::api::A; }"),
        ["lib.rs:1: `api` imports `checks`, which is in a later layer"]
    );
}

#[test]
fn a_module_outside_the_layers_is_reported() {
    assert_eq!(
        violations("mod api { use crate::util::f; } mod util {}"),
        ["lib.rs:1: `api` imports `util`, but every module must be in a layer"]
    );
}

#[test]
fn a_language_imports_itself_and_shared_code_but_no_other_language() {
    let source = "mod languages {
        mod shared {}
        mod rust { mod cfg { use super::R; use crate::languages::shared::S; } }
        mod go { use super::rust::R; }
    }";
    assert_eq!(
        violations(source),
        ["lib.rs:4: `languages::go` imports `languages::rust`, which is another language"]
    );
}

#[test]
fn an_import_through_a_re_export_counts_as_one_of_the_original() {
    let source = "mod languages { mod rust {} pub use rust::Rust; }
        mod operations { use crate::languages::Rust; }
        mod pipeline { use crate::languages::rust::Rust; }";
    let expected = "lib.rs:2: `operations` imports `languages::rust`, which is in a later layer";
    assert!(violations(source).iter().any(|it| it == expected));
}
