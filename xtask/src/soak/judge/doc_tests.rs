//! The doc tests that a change can affect. Each costs a run of the compiler, so only those run.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::builds::Build;
use super::checkout::{Checkout, tests_with};
use crate::soak::picks::Pick;
use crate::soak::text::has_word;

/// A change that is tried alone is likely broken, and these few are likely to show it.
const FIRST_SAMPLE: usize = 3;

/// The doc tests under one set of features.
#[derive(Serialize, Deserialize)]
pub struct Suite {
    pub flags: Vec<String>,
    /// Keys of the tests that failed before, or that an earlier suite runs.
    skipped: BTreeSet<String>,
    /// A moved test has a new key, but usually its old text.
    failed_texts: BTreeSet<String>,
    texts: BTreeSet<String>,
}

struct DocTest {
    /// `src/lib.rs - Bag::len (line 12)`
    name: String,
    /// `Bag::len #0`, which edits above the test leave alone.
    key: String,
    text: String,
}

/// Gives each test to the build with the most features in which it passes, and to a further one
/// for each other state of the features that its text names.
pub fn survey(checkout: &Checkout, builds: &[Build]) -> Result<Vec<Suite>> {
    let mut builds: Vec<_> = builds.iter().collect();
    builds.sort_by_key(|build| std::cmp::Reverse(build.features.len()));
    let (mut covered, mut suites) = (BTreeSet::new(), Vec::new());
    for build in builds {
        let Ok(tests) = list(checkout, &build.flags)? else { continue };
        let variant = |test: &DocTest| {
            let is_named = |feature: &&String| test.text.contains(&format!("= \"{feature}\""));
            (test.name.clone(), build.features.iter().filter(is_named).collect::<Vec<_>>())
        };
        let open: Vec<_> = tests.iter().filter(|it| !covered.contains(&variant(it))).collect();
        if open.is_empty() {
            continue;
        }
        let output = run(checkout, &build.flags, &open, &tests)?;
        let (passed, failed): (Vec<_>, Vec<_>) =
            open.iter().partition(|test| ended("ok", test, &output));
        // An ignored test is ignored under the other features too.
        let settled = open.iter().filter(|test| !ended("FAILED", test, &output));
        covered.extend(settled.map(|test| variant(test)));
        if !passed.is_empty() {
            let skipped =
                tests.iter().filter(|it| !passed.iter().any(|p: &&DocTest| p.name == it.name));
            suites.push(Suite {
                flags: build.flags.clone(),
                skipped: skipped.map(|test| test.key.clone()).collect(),
                failed_texts: failed.iter().map(|test| test.text.clone()).collect(),
                texts: tests.iter().map(|test| test.text.clone()).collect(),
            });
        }
    }
    Ok(suites)
}

impl Suite {
    pub fn failure(&self, checkout: &Checkout, picks: &[&Pick]) -> Result<Option<String>> {
        let command = format!("cargo test --doc {}", self.flags.join(" "));
        let tests = match list(checkout, &self.flags)? {
            Ok(tests) => tests,
            Err(errors) => return Ok(Some(format!("{command}\n{errors}"))),
        };
        let affected: Vec<_> = tests.iter().filter(|test| self.must_run(test, picks)).collect();
        let is_sampled = picks.len() == 1 && affected.len() > 3 * FIRST_SAMPLE;
        let (sample, rest) = affected.split_at(if is_sampled { FIRST_SAMPLE } else { 0 });
        for batch in [sample, rest].into_iter().filter(|batch| !batch.is_empty()) {
            let output = run(checkout, &self.flags, batch, &tests)?;
            if !batch.iter().all(|it| ended("ok", it, &output) || ended("ignored", it, &output)) {
                return Ok(Some(format!("{command}\n{output}")));
            }
        }
        Ok(None)
    }

    fn must_run(&self, test: &DocTest, picks: &[&Pick]) -> bool {
        let old_key = picks.iter().fold(test.key.clone(), |key, pick| match pick.new_name() {
            Some(new_name) => key.replace(new_name, &pick.symbol.name),
            None => key,
        });
        let is_excused = self.skipped.contains(&old_key) || self.failed_texts.contains(&test.text);
        let is_edited = !self.texts.contains(&test.text);
        !is_excused && (is_edited || picks.iter().any(|it| has_word(&test.text, &it.symbol.name)))
    }
}

/// The inner error is cargo's output when the library does not build.
fn list(checkout: &Checkout, flags: &[String]) -> Result<Result<Vec<DocTest>, String>> {
    let finished =
        checkout.cargo(&["test", "--doc"], &[flags, &["--".into(), "--list".into()]].concat())?;
    if finished.code != Some(0) {
        return Ok(Err(finished.stderr));
    }
    let names = finished.stdout.lines().filter_map(|line| line.strip_suffix(": test"));
    let mut places: Vec<_> = names.filter_map(|name| Some((place_of(name)?, name))).collect();
    places.sort();
    let mut seen = BTreeMap::new();
    let tests = places.into_iter().map(|((file, line, item), name)| {
        let ordinal = seen.entry(item).and_modify(|count| *count += 1).or_insert(0);
        let source = std::fs::read_to_string(checkout.root.join(file)).unwrap_or_default();
        // Where the example cannot be told from its file, any mention in the file counts.
        let text = example_at(&source, line).unwrap_or(source);
        DocTest { name: name.to_owned(), key: format!("{item} #{ordinal}"), text }
    });
    Ok(Ok(tests.collect()))
}

fn place_of(name: &str) -> Option<(&str, usize, &str)> {
    let (file, rest) = name.split_once(" - ")?;
    let (item, line) = rest.rsplit_once("(line ")?;
    Some((file, line.split(')').next()?.parse().ok()?, item.trim()))
}

fn example_at(source: &str, line: usize) -> Option<String> {
    let is_fence = |line: &str| line.contains("```") || line.contains("~~~");
    let mut lines = source.lines().skip(line.checked_sub(1)?);
    lines.next().filter(|first| is_fence(first))?;
    let body: Vec<_> = lines.take_while(|line| !is_fence(line)).map(str::trim).collect();
    Some(body.join("\n"))
}

fn run(
    checkout: &Checkout,
    flags: &[String],
    wanted: &[&DocTest],
    all: &[DocTest],
) -> Result<String> {
    let filters = wanted.iter().map(|test| narrowest_filter(test, all).to_owned());
    let arguments: Vec<_> = flags.iter().cloned().chain(["--".into()]).chain(filters).collect();
    let finished = checkout.cargo(&["test", "--doc"], &arguments)?;
    Ok(finished.stdout + &finished.stderr)
}

/// Rustdoc splits a filter at spaces, so one word of the name has to do.
fn narrowest_filter<'a>(test: &'a DocTest, all: &[DocTest]) -> &'a str {
    let words = test.name.split_whitespace().filter(|word| !word.starts_with('-'));
    words.min_by_key(|word| all.iter().filter(|it| it.name.contains(word)).count()).unwrap_or("")
}

/// The harness may add a remark, such as ` - compile fail`, to the name.
fn ended(verdict: &str, test: &DocTest, output: &str) -> bool {
    tests_with(verdict, output).any(|name| name.starts_with(&test.name))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_listed_name_leads_to_the_example() {
        assert_eq!(
            place_of("src/a.rs - Bag<T>::len (line 2)"),
            Some(("src/a.rs", 2, "Bag<T>::len"))
        );
        assert_eq!(place_of("src/lib.rs - (line 7)"), Some(("src/lib.rs", 7, "")));
        let source = "/// prose\n/// ```\n/// f();\n/// ```\nfn g() {}";
        assert_eq!(example_at(source, 2).as_deref(), Some("/// f();"));
        assert_eq!(example_at(source, 1), None);
    }
}
