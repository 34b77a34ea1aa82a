//! `cargo check` under each set of features that built before.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::checkout::Checkout;

/// Lints that a correct deletion of a caller may trigger.
const EXCUSED_LINTS: [&str; 2] = ["dead_code", "unused_macros"];

/// The compiler's messages, by lint.
type Warnings = BTreeMap<String, BTreeSet<String>>;

type FeatureTable = BTreeMap<String, Vec<String>>;

#[derive(Clone, Serialize, Deserialize)]
pub struct Build {
    pub flags: Vec<String>,
    /// With those that they turn on.
    pub features: BTreeSet<String>,
    pub targets: BTreeSet<Target>,
    /// How many warnings each lint gave.
    #[serde(default)]
    warnings: BTreeMap<String, usize>,
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Target {
    /// `lib`, `bin`, `test`, `bench` or `example`.
    pub kind: String,
    name: String,
    pub with_tests: bool,
}

impl Target {
    fn of(message: &Value) -> Option<Self> {
        // The crate is the only package that is not from a registry.
        message["package_id"].as_str().filter(|id| id.starts_with("path+"))?;
        let kind = match message["target"]["kind"][0].as_str()? {
            "custom-build" => return None,
            kind @ ("bin" | "test" | "bench" | "example") => kind,
            _ => "lib",
        };
        let name = message["target"]["name"].as_str()?.to_owned();
        Some(Self { kind: kind.to_owned(), name, with_tests: message["profile"]["test"] == true })
    }

    pub fn flag(&self) -> String {
        if self.kind == "lib" { "--lib".into() } else { format!("--{}={}", self.kind, self.name) }
    }
}

/// Default, none and all; single features stand in for whichever of the last two does not build.
pub fn survey(checkout: &Checkout) -> Result<Vec<Build>> {
    let metadata = checkout.cargo(&["metadata", "--format-version=1", "--no-deps"], &[])?;
    let parsed: Value = serde_json::from_str(&metadata.stdout).context(metadata.stderr)?;
    let table: FeatureTable = serde_json::from_value(parsed["packages"][0]["features"].clone())?;
    let mut tried = BTreeMap::new();
    let mut builds = Vec::new();
    let mut builds_with = |flags: &[&str], named: &[&str]| -> Result<bool> {
        let features = enabled(&table, named);
        if let Some(verdict) = tried.get(&features) {
            return Ok(*verdict);
        }
        let flags: Vec<_> = flags.iter().map(|flag| flag.to_string()).collect();
        let (targets, _, warnings) =
            check(checkout, &[&flags[..], &["--all-targets".into()]].concat(), None)?;
        let verdict = targets.iter().any(|it| ["lib", "bin"].contains(&&*it.kind));
        tried.insert(features.clone(), verdict);
        if verdict {
            let warnings = warnings.into_iter().map(|(lint, all)| (lint, all.len())).collect();
            builds.push(Build { flags, features, targets, warnings });
        }
        Ok(verdict)
    };
    let all: Vec<_> = table.keys().map(String::as_str).collect();
    builds_with(&[], &["default"])?;
    if !builds_with(&["--all-features"], &all)? {
        for feature in &all {
            builds_with(&["--features", feature], &["default", feature])?;
        }
    }
    if !builds_with(&["--no-default-features"], &[])? {
        let default = enabled(&table, &["default"]);
        for feature in all.iter().filter(|it| !enabled(&table, &[it]).is_superset(&default)) {
            builds_with(&["--no-default-features", "--features", feature], &[feature])?;
        }
    }
    ensure!(!builds.is_empty(), "it does not build as published, in {}", checkout.root.display());
    Ok(builds)
}

impl Build {
    /// The compiler's output, if a target that built before no longer does, or a lint warns more often.
    pub fn failure(&self, checkout: &Checkout) -> Result<Option<String>> {
        // Naming the targets saves failing the others again, but unit tests cannot be named.
        let has_unit_tests =
            self.targets.iter().any(|it| it.with_tests && ["lib", "bin"].contains(&&*it.kind));
        let mut flags = self.flags.clone();
        if has_unit_tests {
            flags.push("--all-targets".into());
        } else {
            flags.extend(self.targets.iter().map(Target::flag));
        }
        let (built, errors, mut warnings) = check(checkout, &flags, Some(&self.targets))?;
        let command = format!("cargo check {}", flags.join(" "));
        if !built.is_superset(&self.targets) {
            return Ok(Some(format!("{command}\n{errors}")));
        }
        warnings.retain(|lint, all| all.len() > self.warnings.get(lint).copied().unwrap_or(0));
        let new: String = warnings.into_values().flatten().collect();
        Ok((!new.is_empty()).then(|| format!("{command}\n{new}")))
    }
}

/// The targets that built, the errors in those that were `expected` to, and the warnings.
fn check(
    checkout: &Checkout,
    flags: &[String],
    expected: Option<&BTreeSet<Target>>,
) -> Result<(BTreeSet<Target>, String, Warnings)> {
    let finished = checkout.cargo(&["check", "--keep-going", "--message-format=json"], flags)?;
    ensure!(finished.code.is_some(), "cargo check was killed: {}", finished.stderr);
    let (mut built, mut errors, mut warnings) = (BTreeSet::new(), String::new(), Warnings::new());
    for message in finished.stdout.lines().filter_map(|it| serde_json::from_str::<Value>(it).ok()) {
        let Some(target) = Target::of(&message) else { continue };
        let rendered = message["message"]["rendered"].as_str().unwrap_or_default();
        if message["reason"] == "compiler-artifact" {
            built.insert(target);
        } else if message["message"]["level"] == "warning" {
            if let Some(lint) =
                message["message"]["code"]["code"].as_str().filter(|it| !EXCUSED_LINTS.contains(it))
            {
                // Only a lint's first warning has notes, and which is first differs between targets.
                let heading: String =
                    rendered.split_inclusive('\n').take(2).map(str::trim_start).collect();
                warnings.entry(lint.to_owned()).or_default().insert(heading);
            }
        } else if expected.into_iter().flatten().any(|it| it.flag() == target.flag()) {
            // The library is compiled twice, with and without its tests.
            if !errors.contains(rendered) {
                errors += rendered;
            }
        }
    }
    Ok((built, errors + &finished.stderr, warnings))
}

fn enabled(table: &FeatureTable, named: &[&str]) -> BTreeSet<String> {
    let mut features = BTreeSet::new();
    let mut pending = named.to_vec();
    while let Some(feature) = pending.pop() {
        if let Some(implied) = table.get(feature)
            && features.insert(feature.to_owned())
        {
            pending.extend(implied.iter().filter_map(|it| it.split('/').next()));
        }
    }
    features.remove("default");
    features
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn features_turn_on_others() {
        let table = r#"{"default": ["a"], "a": ["b/x", "c?/y", "dep:d"], "b": ["a"], "c": []}"#;
        let features = enabled(&serde_json::from_str(table).unwrap(), &["default"]);
        assert_eq!(Vec::from_iter(features), ["a", "b"]);
    }
}
