use proptest::prelude::*;
use refactor_text::{DiffSide, unified_diff};
use serde_json::json;

use super::parse::Role;
use crate::ErrorKind::{self, *};
use crate::api::report::Report;
use crate::api::request::Risk::Syntax;
use crate::tests::Project;
use crate::workspace::Source;

const TWINS: &str = "def f():\n    return 0\n\n\ndef g():\n    return 0\n";
const HEAD: &str = "--- a/a.py\n+++ b/a.py\n";

fn patch(project: &Project, text: &str) -> Report {
    project.run(json!({"op": "patch", "text": text}))
}

fn envelope(body: &str) -> String {
    format!("*** Begin Patch\n{body}*** End Patch\n")
}

fn update(hunks: &str) -> String {
    envelope(&format!("*** Update File: a.py\n{hunks}"))
}

#[track_caller]
fn patched(before: &str, text: &str) -> String {
    let project = Project::of(before);
    patch(&project, text).assert_done();
    project.read("a.py")
}

#[track_caller]
fn refused(before: &str, text: &str, kind: ErrorKind, code: u8, words: &str) {
    let project = Project::of(before);
    patch(&project, text).assert_refused(kind, code, words);
    assert_eq!(project.read("a.py"), before);
}

#[test]
fn wrong_numbers_fences_and_bare_blank_lines_do_no_harm() {
    let hunk = "@@ -70,1 +3,9 @@\n\ndef g():\n-    return 0\n+    return 2\n\n";
    let text = format!("Here it is:\n```diff\n{HEAD}{hunk}```\nThat is all.\n");
    assert_eq!(patched(TWINS, &text), "def f():\n    return 0\n\n\ndef g():\n    return 2\n");
}

#[test]
fn of_two_places_only_an_anchor_or_the_exact_line_picks_one() {
    let lines = "-    return 0\n+    return 1\n";
    let (first, second) =
        (TWINS.replacen('0', "1", 1), TWINS.replace("g():\n    return 0", "g():\n    return 1"));
    assert_eq!(patched(TWINS, &update(&format!("@@ def f():\n{lines}"))), first);
    assert_eq!(patched(TWINS, &update(&format!("@@ def g\n{lines}"))), second);
    assert_eq!(patched(TWINS, &update(&format!("{lines}*** End of File\n"))), second);
    assert_eq!(patched(TWINS, &format!("{HEAD}@@ -6 +6 @@\n{lines}")), second);
    refused(TWINS, &format!("{HEAD}@@ -5 +5 @@\n{lines}"), Ambiguous, 3, "fits 2 places");
    refused(TWINS, &update(&format!("@@\n{lines}")), Ambiguous, 3, "fits 2 places");
    let twice = "def f():\n    x()\n    x()\n";
    refused(twice, &update("@@ def f():\n-    x()\n+    y()\n"), Ambiguous, 3, "fits 2 places");
}

#[test]
fn what_cannot_be_placed_or_is_not_whole_is_refused() {
    refused(TWINS, &format!("{HEAD}@@ -2,0 +3 @@\n+x = 1\n"), Ambiguous, 3, "quotes no line");
    refused(TWINS, &update("-return 0\n+return 1\n"), NotFound, 2, "whole lines");
    refused(TWINS, &update("@@ def g():\n-def f():\n+def h():\n"), NotFound, 2, "not after");
    refused(TWINS, &update("-def f():\n+def f()\n"), Risk(Syntax), 5, "a.py:1");
    refused(TWINS, &update("-def f():\n+def h():\n@@\n-def f():\n"), Conflict, 5, "overlap");
    refused(TWINS, "*** Begin Patch\n*** Delete File: a.py\n", Input, 1, "cut off");
    refused(TWINS, HEAD, Input, 1, "no hunk");
    refused(TWINS, "hello\n", Input, 1, "names no file");
    refused(TWINS, &envelope("*** Add File: a.py\n+x = 1\n"), Conflict, 5, "already exists");
    refused(TWINS, &envelope("*** Add File: b.py\nx = 1\n"), Input, 1, "has no `+`");
    refused(TWINS, &envelope("*** Add File: ../b.py\n+x = 1\n"), OutsideRoot, 5, "outside");
    refused(TWINS, "--- a/a.py\n+++ /dev/null\n@@\n-def f():\n", NotFound, 2, "more lines");
    refused(TWINS, "diff --git a/x b/x\nGIT binary patch\n", Unsupported, 5, "binary");
}

#[test]
fn a_file_keeps_its_bom_line_endings_and_last_line() {
    let text = update("-a = 1\n+a = 2\n b = 1\n+c = 1\n");
    assert_eq!(patched("\u{feff}a = 1\r\nb = 1", &text), "\u{feff}a = 2\r\nb = 1\r\nc = 1");
}

#[test]
fn files_are_added_moved_and_deleted_together_or_not_at_all() {
    let project = Project::new(&[("a.py", TWINS), ("old one.txt", "x\n"), ("gone.txt", "y\n")]);
    let text = "diff --git a/old one.txt b/new.txt\nrename from old one.txt\nrename to new.txt\n\
        diff --git a/gone.txt b/gone.txt\ndeleted file mode 100644\n--- a/gone.txt\n+++ /dev/null\n@@ -1 +0,0 @@\n-y\n\
        --- /dev/null\n+++ \"b/caf\\303\\251.txt\"\n@@ -0,0 +1 @@\n+z\n";
    let failing = format!("{text}{HEAD}@@\n-def k():\n");
    patch(&project, &failing).assert_refused(NotFound, 2, "a.py");
    assert!(project.has("gone.txt") && !project.has("new.txt"));
    project.batch(&[json!({"op": "patch", "text": text})]).assert_done();
    assert_eq!([project.read("new.txt"), project.read("café.txt")], ["x\n", "z\n"]);
    assert!(!project.has("gone.txt") && !project.has("old one.txt"));
}

#[test]
fn fuzz_patches() {
    let hunk = "@@ -5,2 +5,2 @@ def g():\n def g():\n-    return 0\n+    return 1\n";
    let examples = [
        format!("```diff\n{HEAD}{hunk}\\ No newline at end of file\n```\n"),
        format!("{HEAD}@@ -2 +2 @@\n-    return 0\n+    return 2\n@@ -6 +6,0 @@\n-    return 0\n"),
        format!("diff --git \"a/\\303\\251\" b/b c\nrename from a\nrename to b c\n{HEAD}{hunk}"),
        update("*** Move to: b.py\n@@ def f\n@@ return\n-    return 0\n+\n*** End of File\n"),
        envelope("*** Add File: c.py\n+x = 1\n*** Delete File: a.py\n"),
    ];
    let file =
        |text: &str| Source::new("/".as_ref(), "/a.py".into(), text.into(), Default::default());
    let files = [TWINS, "\u{feff}def g():\r\n    return 0", ""].map(file);
    refactor_fuzz::text(&examples.each_ref().map(String::as_str), |text| {
        let Ok(sections) = super::parse::parse(text) else { return };
        assert!(!sections.is_empty());
        for (section, file) in
            sections.iter().flat_map(|it| files.iter().map(move |file| (it, file)))
        {
            let Ok(result) = super::hunks::apply(file, &section.hunks) else { continue };
            // A line that the patch does not remove stays.
            let lines = Vec::from_iter(section.hunks.iter().flat_map(|it| &it.lines));
            let removed = lines.iter().filter(|it| it.0 == Role::Removed).count();
            let kept = result.matches("return 0").count();
            assert!(kept + removed >= file.text.matches("return 0").count(), "{result:?}");
        }
    });
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 64,
        rng_seed: proptest::test_runner::RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn a_true_diff_gives_its_new_side(old in "([ab+-]{0,2}\n){1,24}a?", new in "([ab+-]{0,2}\n){1,24}b?") {
        prop_assume!(old != new);
        let side = |text| Some(DiffSide { path: "a.txt", text });
        let project = Project::new(&[("a.txt", &old)]);
        patch(&project, &unified_diff(side(&old), side(&new))).assert_done();
        prop_assert_eq!(project.read("a.txt"), new);
    }
}
