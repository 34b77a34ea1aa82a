//! The shared planners, each taken through the pipeline in the toy language.

use serde_json::{Value, json};

use crate::ErrorKind::*;
use crate::api::report::{Report, Status};
use crate::api::request::Risk::WireFormat;
use crate::tests::Project;

const TWO: &str = "def f():\n    return 1\n\n\ndef g():\n    return f()\n";

/// The report, and `a.py` afterwards. A refusal must leave it as it was.
fn run(text: &str, request: Value) -> (Report, String) {
    let project = Project::of(text);
    let (report, now) = (project.run(request), project.read("a.py"));
    assert!(report.error.is_none() || now == text);
    (report, now)
}

#[track_caller]
fn result(text: &str, request: Value) -> String {
    let (report, now) = run(text, request);
    report.assert_done();
    now
}

mod rename {
    use super::*;

    fn to(symbol: &str, new_name: &str) -> Value {
        json!({"op": "rename", "symbol": symbol, "new_name": new_name})
    }

    #[test]
    fn it_reaches_other_files_and_spares_namesakes() {
        let user = "from a import f\ndef k(f): return f\nf()\n";
        let project = Project::new(&[("a.py", TWO), ("b.py", user)]);
        project.run(to("f@a.py", "h")).assert_done();
        assert_eq!(project.read("a.py"), TWO.replace("f()", "h()"));
        assert_eq!(project.read("b.py"), "from a import h\ndef k(f): return f\nh()\n");
    }

    #[test]
    fn the_report_gives_the_declaration_by_its_new_name() {
        let symbols = run(TWO, to("f", "h")).0.symbols.unwrap();
        assert_eq!(Vec::from_iter(symbols.iter().map(|it| (&*it.name, it.site.line))), [("h", 1)]);
    }

    #[test]
    fn the_same_name_changes_nothing() {
        assert_eq!(run(TWO, to("f", "f")).0.status, Status::Unchanged);
    }

    #[test]
    fn the_new_name_must_be_an_identifier() {
        run(TWO, to("f", "a b")).0.assert_refused(Input, 1, "no identifier");
    }

    #[test]
    fn a_misspelt_symbol_is_not_found_and_the_closest_is_listed() {
        let report = run("def total(): pass\n", to("totla", "h")).0;
        assert_eq!(report.assert_refused(NotFound, 2, "`totla`"), ["a.py:1"]);
    }

    #[test]
    fn a_name_that_shows_outside_needs_permission() {
        let mut project = Project::of("def main(): pass\n");
        project.run(to("main", "h")).assert_refused(Risk(WireFormat), 5, "entry point");
        project.options.allow.push(WireFormat);
        assert_eq!(project.run(to("main", "h")).assert_done().warned(), ["wire-format"]);
    }
}

mod delete {
    use super::*;

    #[test]
    fn a_use_inside_the_declaration_does_not_count() {
        let now =
            result("x = 1\ndef f():\n    return f()\n", json!({"op": "delete", "symbol": "f"}));
        assert_eq!(now.trim_end(), "x = 1");
    }

    #[test]
    fn known_uses_are_refused_before_unresolved_ones() {
        let report = run(&format!("{TWO}x.f()\n"), json!({"op": "delete", "symbol": "f"})).0;
        assert_eq!(report.assert_refused(InUse, 5, "`f` has 1 use"), ["a.py:6"]);
    }

    #[test]
    fn an_unresolved_occurrence_needs_a_decision() {
        let delete = |unresolved: Value| {
            let request = json!({"op": "delete", "symbol": "f", "unresolved": unresolved});
            run("def f(): pass\nx.f()\n", request).0
        };
        delete(Value::Null).assert_refused(Unresolved, 5, "1 occurrence");
        delete(json!("edit")).assert_refused(InUse, 5, "1 use");
        assert_eq!(delete(json!("keep")).status, Status::Applied);
    }

    #[test]
    fn two_declarations_of_the_name_are_ambiguous() {
        let project = Project::new(&[("a.py", TWO), ("b.py", TWO)]);
        let report = project.run(json!({"op": "delete", "symbol": "g"}));
        assert_eq!(report.assert_refused(Ambiguous, 3, "2 things"), ["a.py:5", "b.py:5"]);
    }
}

mod edit {
    use super::*;

    fn edit(old: &str, new: &str) -> Value {
        json!({"op": "edit", "path": "a.py", "old": old, "new": new})
    }

    #[test]
    fn it_keeps_the_line_endings_of_the_file() {
        assert_eq!(result("x = 1\r\ny = 2\r\n", edit("1\ny", "3\nz")), "x = 3\r\nz = 2\r\n");
    }

    #[test]
    fn several_matches_are_ambiguous_unless_all_are_meant() {
        let (text, mut request) = ("x = 1\ny = 1\n", edit("1", "2"));
        let sites = run(text, request.clone()).0.assert_refused(Ambiguous, 3, "a.py");
        assert_eq!(sites, ["a.py:1", "a.py:2"]);
        request["replace_all"] = json!(true);
        assert_eq!(result(text, request), "x = 2\ny = 2\n");
    }

    #[test]
    fn a_near_match_is_shown_and_not_taken() {
        let report = run(TWO, edit("return  f()", "return 2")).0;
        assert_eq!(report.assert_refused(NotFound, 2, "a.py"), ["a.py:6"]);
    }

    #[test]
    fn empty_old_text_is_bad_input() {
        run(TWO, edit("", "x")).0.assert_refused(Input, 1, "a.py");
    }
}

mod write {
    use super::*;

    #[test]
    fn it_creates_the_folders() {
        let project = Project::of(TWO);
        project.run(json!({"op": "write", "path": "p/q/b.py", "text": "x = 1\n"})).assert_done();
        assert_eq!(project.read("p/q/b.py"), "x = 1\n");
    }

    #[test]
    fn create_refuses_a_file_that_exists() {
        let request = json!({"op": "write", "path": "a.py", "text": "", "create": true});
        run(TWO, request).0.assert_refused(Conflict, 5, "already exists");
    }

    #[test]
    fn a_hash_holds_until_the_file_changes() {
        let project = Project::of(TWO);
        let hash = project.run(json!({"op": "read", "path": "a.py"})).hash.unwrap();
        let request = json!({"op": "write", "path": "a.py", "text": "x = 1\n", "if_hash": hash});
        project.run(request.clone()).assert_done();
        project.run(request).assert_refused(Stale, 4, "has changed");
    }

    #[test]
    fn a_definition_that_goes_from_the_middle_gets_a_warning() {
        let request = json!({"op": "write", "path": "a.py", "text": "def g():\n    return 1\n"});
        assert_eq!(run(TWO, request).0.assert_done().warned(), ["lost-definitions"]);
    }

    #[test]
    fn a_path_outside_the_root_is_refused() {
        let project = Project::of(TWO);
        let report = project.run(json!({"op": "write", "path": "../b.py", "text": ""}));
        report.assert_refused(OutsideRoot, 5, "b.py");
        assert!(!project.has("../b.py"));
    }
}

mod declaration {
    use super::*;

    const CLASS: &str = "class C:\n    def m(self):\n        pass\n";

    #[test]
    fn replace_indents_the_text_for_its_place() {
        let request =
            json!({"op": "replace", "symbol": "C::m", "text": "def m(self):\n    return 1"});
        assert_eq!(result(CLASS, request), CLASS.replace("pass", "return 1"));
    }

    #[test]
    fn replace_refuses_to_lose_a_decorator() {
        let request = json!({"op": "replace", "symbol": "f", "text": "def f(): return 1"});
        let report = run("@cached\ndef f(): pass\n", request).0;
        report.assert_refused(
            crate::ErrorKind::Risk(crate::api::request::Risk::LostAttributes),
            5,
            "@cached",
        );
    }

    #[test]
    fn insert_puts_text_on_the_side_that_is_asked_for() {
        let expected = TWO.replace("def g", "def h(): pass\n\n\ndef g");
        for (side, symbol) in [("after", "f"), ("before", "g")] {
            let request = json!({"op": "insert", side: symbol, "text": "def h(): pass"});
            assert_eq!(result(TWO, request), expected);
        }
    }

    #[test]
    fn insert_into_ends_the_body() {
        let now = result(CLASS, json!({"op": "insert", "into": "C", "text": "def n(self): pass"}));
        assert_eq!(now, format!("{CLASS}\n    def n(self): pass\n"));
    }

    #[test]
    fn insert_warns_of_a_second_declaration() {
        let report = run(TWO, json!({"op": "insert", "after": "g", "text": "def f(): pass"})).0;
        assert_eq!(report.assert_done().warned(), ["duplicate"]);
    }

    #[test]
    fn insert_needs_exactly_one_place() {
        let request = json!({"op": "insert", "before": "f", "after": "f", "text": "x = 1"});
        run(TWO, request).0.assert_refused(Usage, 1, "one place");
    }
}

mod files {
    use super::*;

    fn project() -> Project {
        Project::new(&[("d/a.txt", "a"), ("d/e/b.txt", "b"), ("c.txt", "c")])
    }

    #[test]
    fn a_folder_moves_with_all_that_it_holds() {
        let project = project();
        project.batch(&[json!({"op": "move_file", "path": "d", "to": "n"})]).assert_done();
        assert_eq!([project.read("n/a.txt"), project.read("n/e/b.txt")], ["a", "b"]);
        assert!(!project.has("d/a.txt"));
    }

    #[test]
    fn a_move_takes_a_path_only_once_it_is_free() {
        let (project, step) =
            (project(), json!({"op": "move_file", "path": "c.txt", "to": "d/a.txt"}));
        project.batch(std::slice::from_ref(&step)).assert_refused(
            Conflict,
            5,
            "d/a.txt already exists",
        );
        project.batch(&[json!({"op": "remove_file", "path": "d/a.txt"}), step]).assert_done();
        assert_eq!(project.read("d/a.txt"), "c");
    }

    #[test]
    fn the_root_cannot_be_removed() {
        let report = project().batch(&[json!({"op": "remove_file", "path": "."})]);
        report.assert_refused(Input, 1, "the root itself");
    }
}
