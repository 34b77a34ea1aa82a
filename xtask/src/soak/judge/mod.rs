//! Decides with cargo alone whether changes broke the crate.

mod builds;
mod checkout;
mod doc_tests;
mod formatting;
mod own_tests;

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use anyhow::{Result, bail};

use super::change::{Change, merge};
use super::groups;
use super::picks::{Action, Operation, Pick};
use super::text::has_word;
use super::tree::Tree;
use builds::Build;
use checkout::Checkout;
use doc_tests::Suite;
use own_tests::OwnTests;

pub struct Case<'a> {
    pub pick: &'a Pick,
    pub change: &'a Change,
    /// A bare server is not asked to format.
    pub is_the_tools: bool,
}

pub struct Failure {
    pub cause: &'static str,
    pub output: String,
}

pub struct Judge<'a> {
    original: &'a Tree,
    checkout: Checkout,
    builds: Vec<Build>,
    suites: Vec<Suite>,
    own_tests: Option<OwnTests>,
    /// The files that rustfmt rejects before any change.
    unformatted: BTreeSet<String>,
}

enum Stage<'a> {
    Check(&'a Build),
    DocTests(&'a Suite),
    OwnTests(&'a OwnTests),
}

impl<'a> Judge<'a> {
    pub fn new(original: &'a Tree, folder: &Path, operation: Operation) -> Result<Self> {
        let checkout = Checkout::new(folder, operation == Operation::Restructure)?;
        original.write(&checkout.root)?;
        let builds = checkout
            .cached(if checkout.lints { "linted-builds" } else { "builds" }, || {
                builds::survey(&checkout)
            })?;
        let suites = checkout.cached("doc-tests", || doc_tests::survey(&checkout, &builds))?;
        let mut own_tests = None;
        if operation == Operation::Signature {
            own_tests = checkout.cached("tests", || OwnTests::survey(&checkout, &builds))?;
            if own_tests.is_none() {
                eprintln!("  none of the crate's own tests passes, so they cannot judge reorders");
            }
        }
        let unformatted = formatting::rejected(&checkout)?;
        checkout.cargo_runs.set(0);
        Ok(Self { original, checkout, builds, suites, own_tests, unformatted })
    }

    pub fn cargo_runs(&self) -> usize {
        self.checkout.cargo_runs.get()
    }

    /// The cases that fail alone, by their place in `cases`.
    pub fn failures(&self, cases: &[Case], alone: bool) -> Result<BTreeMap<usize, Failure>> {
        let mut failures = BTreeMap::new();
        let stages = self.builds.iter().map(Stage::Check);
        let stages = stages.chain(self.suites.iter().map(Stage::DocTests));
        // Stage by stage, so that narrowing a failure down repeats only the stage that failed.
        for stage in stages.chain(self.own_tests.iter().map(Stage::OwnTests)) {
            let is_open = |at: &usize| !failures.contains_key(at) && stage.judges(&cases[*at]);
            let open: Vec<_> = (0..cases.len()).filter(is_open).collect();
            let mut trial = |group: &[usize]| {
                self.trial(&stage, &group.iter().map(|at| &cases[*at]).collect::<Vec<_>>())
            };
            let mut found = Vec::new();
            for group in groups::pack(&open, |a, b| alone || cases[a].interacts_with(&cases[b])) {
                let is_suspect = |at: usize, output: &str| cases[at].is_named_in(output);
                found.extend(groups::culprits(&group, &mut trial, &is_suspect)?);
            }
            // A full disk or a lost dependency must not pass for a broken change.
            if let Some(output) = if found.is_empty() { None } else { trial(&[])? } {
                bail!("the unchanged crate no longer passes:\n{output}");
            }
            let cause = stage.name();
            failures.extend(found.into_iter().map(|(at, output)| (at, Failure { cause, output })));
        }
        // One at a time, since two right layouts of a line do not merge into a third.
        for (at, case) in cases.iter().enumerate().filter(|it| it.1.is_the_tools) {
            merge(self.original, &[case.change]).write(&self.checkout.root)?;
            if let Some(output) =
                formatting::failure(&self.checkout, self.original, &self.unformatted)?
            {
                failures.entry(at).or_insert(Failure { cause: "unformatted", output });
            }
        }
        Ok(failures)
    }

    fn trial(&self, stage: &Stage, cases: &[&Case]) -> Result<Option<String>> {
        let changes: Vec<_> = cases.iter().map(|case| case.change).collect();
        merge(self.original, &changes).write(&self.checkout.root)?;
        match stage {
            Stage::Check(build) => build.failure(&self.checkout),
            Stage::DocTests(suite) => suite
                .failure(&self.checkout, &cases.iter().map(|case| case.pick).collect::<Vec<_>>()),
            Stage::OwnTests(tests) => tests.failure(&self.checkout),
        }
    }
}

impl Stage<'_> {
    fn name(&self) -> &'static str {
        match self {
            Self::Check(_) => "build",
            Self::DocTests(_) => "doc tests",
            Self::OwnTests(_) => "tests",
        }
    }

    fn judges(&self, case: &Case) -> bool {
        let is_reorder = matches!(case.pick.action, Action::Reorder { .. });
        !case.change.is_empty() && (is_reorder || !matches!(self, Self::OwnTests(_)))
    }
}

impl Case<'_> {
    /// Whether merging them could hide a fault, as when one deletes a use that the other missed.
    fn interacts_with(&self, other: &Self) -> bool {
        let (ours, theirs) = (&self.pick.symbol.name, &other.pick.symbol.name);
        let their_modules = other.pick.reshaped_modules();
        ours == theirs
            || self.change.touches_word(theirs)
            || other.change.touches_word(ours)
            || self.pick.reshaped_modules().iter().any(|module| their_modules.contains(module))
            || self.change.overlaps(other.change)
    }

    fn is_named_in(&self, output: &str) -> bool {
        let mut errors = output.lines().filter(|line| line.starts_with("error"));
        errors.any(|error| {
            let mut quoted = error.split('`').skip(1).step_by(2);
            // The first quoted text is what is missing; later ones say where it was looked for.
            quoted.next().is_some_and(|missing| {
                has_word(missing, &self.pick.symbol.name)
                    || self.pick.new_name().is_some_and(|name| has_word(missing, name))
            })
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::soak::picks::choose;

    #[test]
    fn a_missed_use_is_blamed_on_its_own_change() {
        let manifest =
            "[package]\nname = 'sample'\nedition = '2021'\n[features]\nx = []\n[workspace]";
        let source = "/// ```\n/// sample::in_docs( );\n/// ```\npub fn in_docs() {}\n\
            /// ```\n/// sample::sound(); failed_before();\n/// ```\npub fn sound() {}\n\
            pub fn gated() {}\n#[cfg(feature = \"x\")]\nconst _: fn() = gated;\n";
        let tree = |source: &str| Tree::of(&[("Cargo.toml", manifest), ("src/lib.rs", source)]);
        let original = tree(source);
        let picks = choose(&original, Operation::Rename, 1, 3);
        let changes = picks.iter().map(|pick| {
            let [old, new] =
                [&pick.symbol.name, pick.new_name().unwrap()].map(|it| format!("{it}()"));
            Change::between(&original, &tree(&source.replace(&old, &new)))
        });
        let changes: Vec<_> = changes.collect();
        let cases = picks.iter().zip(&changes).map(|(pick, change)| Case {
            pick,
            change,
            is_the_tools: true,
        });
        let folder = tempfile::tempdir().unwrap();
        let judge = Judge::new(&original, folder.path(), Operation::Rename).unwrap();
        let failures = judge.failures(&cases.collect::<Vec<_>>(), false).unwrap();
        let causes = failures.iter().map(|(at, failure)| (&*picks[*at].symbol.name, failure.cause));
        let expected = BTreeMap::from([("gated", "build"), ("in_docs", "doc tests")]);
        assert_eq!(causes.collect::<BTreeMap<_, _>>(), expected);
    }
}
