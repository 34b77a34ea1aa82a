//! Which tests passed and which failed, read from what a runner prints.

use std::collections::BTreeMap;

use refactor_shadow::TestOutput;

/// How often each name was printed, since two programs may have tests of one name.
pub(super) type Names = BTreeMap<String, usize>;

/// Stands for each test of a runner that gives only their number.
const UNNAMED: &str = "a test that the runner does not name";

/// What starts a line about one test, and whether that test passed.
const LEADS: [(&str, bool); 14] = [
    // pytest
    ("PASSED ", true),
    ("FAILED ", false),
    ("ERROR ", false),
    // go test
    ("--- PASS: ", true),
    ("--- FAIL: ", false),
    // TAP
    ("ok ", true),
    ("not ok ", false),
    // JavaScript's runners
    ("✔ ", true),
    ("✓ ", true),
    ("✖ ", false),
    ("✕ ", false),
    ("× ", false),
    ("FAIL ", false),
    ("● ", false),
];

#[derive(Debug, Default, PartialEq)]
pub(super) struct Results {
    pub passed: Names,
    pub failed: Names,
}

impl Results {
    pub fn of(outputs: &[TestOutput]) -> Self {
        let mut results = Self::default();
        for output in outputs {
            let text = &output.text;
            // Such a runner names a passing test only if it was slow.
            let total = text.lines().filter_map(passed_total).reduce(usize::saturating_add);
            total
                .into_iter()
                .for_each(|it| *results.passed.entry(UNNAMED.into()).or_default() += it);
            for (name, has_passed) in text.lines().filter_map(read) {
                let names = match has_passed {
                    true if total.is_none() => &mut results.passed,
                    // A test may print anything, but a run that passed has no failures.
                    false if !output.has_passed => &mut results.failed,
                    _ => continue,
                };
                *names.entry(name.to_owned()).or_default() += 1;
            }
        }
        results
    }
}

/// `Tests:  1 failed, 3 passed, 4 total`
fn passed_total(line: &str) -> Option<usize> {
    let (counts, _) = line.trim_start().strip_prefix("Tests")?.split_once(" passed")?;
    counts.rsplit(' ').next()?.parse::<u32>().ok().map(|it| it as usize)
}

pub(super) fn tells_of_a_pass(line: &str) -> bool {
    read(line).is_some_and(|(_, has_passed)| has_passed)
}

fn read(line: &str) -> Option<(&str, bool)> {
    let line = line.trim();
    // libtest and unittest
    if let Some((name, result)) = line.rsplit_once(" ... ") {
        let name = name.strip_prefix("test ").unwrap_or(name);
        let name =
            name.split_once("(line ").map_or(name, |(it, _)| it.trim_end_matches([' ', '-']));
        let has_failed = ["FAIL", "ERROR"].iter().any(|it| result.starts_with(it));
        if result == "ok" || has_failed {
            return Some((name, !has_failed));
        }
    }
    let (lead, rest, has_passed) =
        LEADS.iter().find_map(|(lead, it)| Some((*lead, line.strip_prefix(lead)?, *it)))?;
    let name = match lead {
        "ok " | "not ok " => {
            let (number, name) = rest.split_once(' ')?;
            let is_run = !name.contains("# SKIP") && !name.contains("# TODO");
            (number.parse::<u32>().is_ok() && is_run).then(|| name.trim_start_matches("- "))?
        }
        "PASSED " | "FAILED " | "ERROR " => {
            let id = rest.split_once(" - ").map_or(rest, |it| it.0);
            // A line of a log starts so, too.
            (id.contains(".py") || id.contains("::"))
                .then_some(id)
                .filter(|it| !it.starts_with(' '))?
        }
        _ => without_time(rest.trim_start()),
    };
    (!matches!(name, "failing tests:" | "Console")).then_some((name, has_passed))
}

/// `adds (0.25s)`, `adds 3ms`
fn without_time(name: &str) -> &str {
    let start = if name.ends_with(')') { name.rsplit_once(" (") } else { name.rsplit_once(' ') };
    let is_time = |it: &str| {
        let number =
            it.trim_end_matches(')').strip_suffix('s').map(|it| it.trim_end_matches(['m', ' ']));
        number.is_some_and(|it| it.parse::<f64>().is_ok())
    };
    start.filter(|(_, end)| is_time(end)).map_or(name, |it| it.0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_runners_lines_are_read() {
        for (line, expected) in [
            ("test a::b ... ok", Some(("a::b", true))),
            ("test src/lib.rs - f (line 3) ... FAILED", Some(("src/lib.rs - f", false))),
            ("test a::b ... ignored, slow", None),
            ("FAILED t.py::T::a[1] - assert 1 == 2", Some(("t.py::T::a[1]", false))),
            ("ERROR    root:a.py:3 a message", None),
            ("    --- PASS: TestA/b (0.25s)", Some(("TestA/b", true))),
            ("ok  \texample.org/a\t0.1s", None),
            ("not ok 2 - adds", Some(("adds", false))),
            ("ok 3 - waits # SKIP", None),
            ("  ✔ adds (two) (1.5ms)", Some(("adds (two)", true))),
            ("✖ failing tests:", None),
        ] {
            assert_eq!(read(line), expected, "{line}");
        }
        assert_eq!(passed_total("Tests:  1 failed, 3 passed, 4 total"), Some(3));
    }
}
