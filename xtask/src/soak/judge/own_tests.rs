//! The crate's own tests. Swapped arguments of one type compile, so only these can tell.

use std::collections::BTreeMap;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::builds::{Build, Target};
use super::checkout::{Checkout, tests_with};

#[derive(Serialize, Deserialize)]
pub struct OwnTests {
    flags: Vec<String>,
    /// Counted, since several test programs may use one name.
    passed: BTreeMap<String, usize>,
}

impl OwnTests {
    /// Under the build with the most test programs, and then the most features.
    pub fn survey(checkout: &Checkout, builds: &[Build]) -> Result<Option<Self>> {
        let programs = |build: &Build| -> Vec<String> {
            let is_test =
                |it: &&Target| it.with_tests && ["lib", "bin", "test"].contains(&&*it.kind);
            build.targets.iter().filter(is_test).map(Target::flag).collect()
        };
        let best = builds.iter().max_by_key(|build| (programs(build).len(), build.features.len()));
        let Some(build) = best.filter(|build| !programs(build).is_empty()) else { return Ok(None) };
        let flags = [build.flags.clone(), programs(build)].concat();
        let (passed, _) = run(checkout, &flags)?;
        Ok((!passed.is_empty()).then_some(Self { flags, passed }))
    }

    pub fn failure(&self, checkout: &Checkout) -> Result<Option<String>> {
        let (passed, output) = run(checkout, &self.flags)?;
        let lost = self.passed.iter().find(|(name, count)| passed.get(*name) < Some(count));
        let flags = self.flags.join(" ");
        Ok(lost.map(|(name, _)| format!("cargo test {flags}\n{name} no longer passes\n{output}")))
    }
}

fn run(checkout: &Checkout, flags: &[String]) -> Result<(BTreeMap<String, usize>, String)> {
    let finished = checkout.cargo(&["test", "--no-fail-fast"], flags)?;
    let mut passed = BTreeMap::new();
    for name in tests_with("ok", &finished.stdout) {
        *passed.entry(name.to_owned()).or_default() += 1;
    }
    let lines = finished.stdout.lines().filter(|line| !line.ends_with(" ... ok"));
    Ok((passed, lines.collect::<Vec<_>>().join("\n") + &finished.stderr))
}
