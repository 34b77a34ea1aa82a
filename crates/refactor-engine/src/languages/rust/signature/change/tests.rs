use std::path::Path;

use refactor_syntax::Dialect;
use serde_json::{Value, json};

use super::*;
use crate::api::ErrorKind;
use crate::languages::rust::RustSource;
use crate::workspace::Source;

fn change(mut flags: Value) -> Result<Change> {
    let text = "fn f(a: u8, b: u8, (c, d): (u8, u8)) {}";
    let source = Source::new(Path::new("/r"), "/r/a.rs".into(), text.into(), Dialect::default());
    let function = source.rust()?.function_at(3.into()).unwrap();
    flags["symbol"] = json!("f");
    against(parse(&serde_json::from_value(flags).unwrap())?, "f", &[(0, function)])
}

fn slots(flags: Value) -> Vec<String> {
    let show =
        |it: &Slot| format!("{}{}", it.name, it.origin.map_or("+".into(), |at| format!("@{at}")));
    change(flags).unwrap().slots.iter().map(show).collect()
}

#[track_caller]
fn assert_refused(flags: Value, kind: ErrorKind, code: u8, words: &str) {
    let error = change(flags).err().unwrap();
    assert_eq!((error.kind, error.kind.exit_code()), (kind, code), "{error}");
    assert!(error.to_string().contains(words), "{error}");
}

#[test]
fn the_order_uses_the_names_after_the_other_flags() {
    let flags = json!({"add": "n: u8 = 1", "remove": "a", "rename": "b=z", "order": "n,3,z"});
    assert_eq!(slots(flags), ["n+", "3@2", "z@1"]);
}

#[test]
fn two_parameters_can_swap_their_names() {
    assert_eq!(slots(json!({"rename": ["a=b", "b=a"]})), ["b@0", "a@1", "3@2"]);
}

#[test]
fn a_position_selects_a_pattern_but_cannot_rename_it() {
    assert_eq!(slots(json!({"remove": "3"})), ["a@0", "b@1"]);
    assert_refused(json!({"rename": "3=z"}), ErrorKind::Input, 1, "is a pattern");
}

#[test]
fn no_flag_is_a_usage_error() {
    assert_refused(json!({}), ErrorKind::Usage, 1, "no change");
}

#[test]
fn an_unknown_parameter_is_not_found() {
    assert_refused(json!({"remove": "z"}), ErrorKind::NotFound, 2, "no parameter `z`");
    assert_refused(json!({"remove": "4"}), ErrorKind::NotFound, 2, "no parameter `4`");
}

#[test]
fn a_parameter_is_changed_only_once() {
    assert_refused(json!({"remove": "a", "rename": "a=z"}), ErrorKind::Input, 1, "twice");
    assert_refused(json!({"retype": ["a: u16", "a: u32"]}), ErrorKind::Input, 1, "twice");
}

#[test]
fn the_order_lists_each_parameter_once() {
    assert_refused(json!({"order": "b,a"}), ErrorKind::Input, 1, "leaves out `3`");
    assert_refused(json!({"order": "a,a,b,3"}), ErrorKind::Input, 1, "`a` twice");
}

#[test]
fn a_new_parameter_has_no_old_argument() {
    assert_refused(json!({"add": "n: u8 = $"}), ErrorKind::Input, 1, "has none");
}

#[test]
fn the_value_of_one_call_must_single_out_a_parameter() {
    let flags = |value: &str| json!({"add": ["m: u8 = 1", "n: u8 = 1"], "value": value});
    assert_refused(flags("ab12=2"), ErrorKind::Input, 1, "does not single out");
    assert_eq!(change(flags("ab12:n=2")).unwrap().values[0].slot, 4);
}

#[test]
fn a_new_name_alone_leaves_the_calls_and_the_type() {
    assert!(!change(json!({"rename": "a=z"})).unwrap().alters_the_type());
    assert!(change(json!({"order": "b,a,3"})).unwrap().alters_calls());
}

#[test]
fn only_a_primitive_with_a_constant_is_added_without_the_compiler() {
    let needs = |added: &str| change(json!({"add": added})).unwrap().needs_the_compiler();
    assert_eq!(["n: u8 = 1", "n: u8 = limit", "n: Depth = 1"].map(needs), [false, true, true]);
}

#[test]
fn fuzz_parameter_specs() {
    let examples = [
        "mut e: Vec<(u8, &'a str)> = vec![(1, \"=\")]",
        "a=e",
        "b: u16 = $.into()",
        "1a2b3c4d:e=0",
        "b",
    ];
    refactor_fuzz::text(&examples, |text| {
        for flag in ["add", "remove", "rename", "retype", "value", "order"] {
            assert!(change(json!({flag: [text]})).err().is_none_or(|it| !it.message.is_empty()));
        }
    });
}

#[test]
fn flags_for_other_languages_are_refused() {
    for flags in [json!({"default": "a=1"}), json!({"keep_default": "x"})] {
        assert_refused(flags, ErrorKind::Unsupported, 5, "Rust");
    }
}
