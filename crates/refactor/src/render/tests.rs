use serde_json::{Value, json};

use super::*;

fn rendered(report: Value, colour: Colour) -> Text {
    text(&serde_json::from_value(report).unwrap(), colour)
}

fn call_at(line: u32) -> Value {
    json!({"path": "src/a.rs", "line": line, "column": 5, "text": "f();", "id": "ab12"})
}

#[test]
fn an_applied_change_shows_files_checks_and_handles() {
    let report = json!({
        "status": "applied", "id": "9c41d0e2", "summary": "rename `a` to `b`", "diff": "unseen",
        "files": [{"path": "src/lib.rs", "change": "modified", "edits": 1},
                  {"path": "src/b.rs", "change": "moved", "from": "src/a.rs", "edits": 2}],
        "checks": [{"name": "positions", "result": "passed"},
                   {"name": "syntax", "result": "passed"},
                   {"name": "analyzer", "result": "partial", "detail": "x.rs is in no crate"},
                   {"name": "compile", "result": "skipped", "detail": "not asked for"}],
        "symbols": [{"path": "src/lib.rs", "line": 1, "column": 5, "text": "mod b;", "name": "b",
                     "kind": "mod", "qualified": "crate::b", "handle": "@3fa91c07"}]});
    let expected = "\
applied 9c41d0e2: rename `a` to `b`
  src/lib.rs (1 edit)
  src/b.rs (moved from src/a.rs, 2 edits)
checks: positions, syntax passed; analyzer partial; compile skipped
  analyzer: x.rs is in no crate
src/lib.rs:1:5: mod crate::b @3fa91c07
";
    assert_eq!(rendered(report, Colour::Off).result, expected);
}

#[test]
fn a_diff_is_exact_unless_it_is_coloured() {
    let diff = "--- a/x\n+++ b/x\n@@ -1 +1 @@\n-\x1b[1m\r\n+new\r\n";
    let report = json!({"status": "planned", "id": "0badf00d", "diff": diff});
    let plain = rendered(report.clone(), Colour::Off).result;
    assert!(plain.starts_with(diff) && plain.ends_with("refactor apply 0badf00d\n"), "{plain}");
    let coloured = rendered(report, Colour::On).result;
    assert!(coloured.contains("\x1b[32m+new") && coloured.contains("\x1b[1m+++"), "{coloured}");
}

#[test]
fn a_refusal_gives_sites_a_hint_and_the_promise() {
    let site = json!({"path": "a.rs", "line": 2, "column": 3, "text": "f!()",
                      "note": "in a macro", "id": "ab12"});
    let error = json!({"kind": "unresolved", "message": "why", "hint": "how", "sites": [site]});
    let text = rendered(json!({"status": "refused", "error": error}), Colour::Off);
    let expected = "\
refused (unresolved): why
  a.rs:2:3: f!()  [in a macro]  [id ab12]
hint: how
nothing was written
";
    assert_eq!((&*text.result, &*text.remarks), ("", expected));
}

#[test]
fn a_failed_recovery_promises_nothing() {
    let error = json!({"kind": "recovery", "message": "why", "hint": "how", "sites": []});
    let text = rendered(json!({"status": "failed", "error": error}), Colour::Off);
    assert_eq!(text.remarks, "failed (recovery): why\nhint: how\n");
}

#[test]
fn a_long_warning_is_cut_with_a_count() {
    let sites: Vec<_> = (1..=12).map(call_at).collect();
    let warning = json!({"kind": "mention", "message": "in comments", "sites": sites});
    let remarks = rendered(json!({"warnings": [warning]}), Colour::Off).remarks;
    assert!(remarks.ends_with("5:5: f();  [id ab12]\n  and 7 more; --json lists them all\n"));
}

#[test]
fn unresolved_references_are_marked_with_their_id() {
    let mut hidden = call_at(2);
    hidden["unresolved"] = json!(true);
    let report = json!({"summary": "unseen", "references": [call_at(1), hidden]});
    let expected = "src/a.rs:1:5: f();\nsrc/a.rs:2:5: f();  [id ab12]  [unresolved]\n";
    assert_eq!(rendered(report, Colour::Off).result, expected);
}
