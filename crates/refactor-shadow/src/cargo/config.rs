//! The settings in cargo's configuration that point into the real tree.
//!
//! They are read here because `cargo-config2` does not read `[patch]`.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use refactor_process::Environment;
use toml::{Table, Value};

use crate::paths::{PathMap, cargo_home, parent};

/// Real paths, by the dotted key that holds them.
#[derive(Default)]
pub struct Config {
    patches: BTreeMap<String, PathBuf>,
    relative_variables: BTreeMap<String, PathBuf>,
}

impl Config {
    /// What cargo reads when it is started in `cwd`.
    pub fn read(cwd: &Path, environment: &Environment) -> Self {
        let mut config = Self::default();
        for dir in cwd.ancestors().map(|dir| dir.join(".cargo")).chain(cargo_home(environment)) {
            let text = ["config", "config.toml"]
                .iter()
                .find_map(|name| fs::read_to_string(dir.join(name)).ok());
            if let Some(table) = text.and_then(|text| text.parse().ok()) {
                config.add(parent(&dir), &table);
            }
        }
        config
    }

    /// Earlier files win.
    fn add(&mut self, base: &Path, table: &Table) {
        let quote = |key: &str| Value::from(key).to_string();
        let path_at =
            |entry: &Value, key| Some(path_clean::clean(base.join(entry.get(key)?.as_str()?)));
        for (registry, patches) in fields(table.get("patch")) {
            for (name, patch) in fields(Some(patches)) {
                if let Some(path) = path_at(patch, "path") {
                    self.patches
                        .entry(format!("patch.{}.{}.path", quote(registry), quote(name)))
                        .or_insert(path);
                }
            }
        }
        for (name, variable) in fields(table.get("env")) {
            if let (Some(Value::Boolean(true)), Some(path)) =
                (variable.get("relative"), path_at(variable, "value"))
            {
                self.relative_variables.entry(format!("env.{}.value", quote(name))).or_insert(path);
            }
        }
    }

    pub fn patches(&self) -> Vec<PathBuf> {
        self.patches.values().cloned().collect()
    }

    /// Values for `--config` that turn these paths to their copies, where there are copies.
    pub fn overrides(&self, path_map: &PathMap) -> Vec<String> {
        let all = self.patches.iter().chain(&self.relative_variables);
        all.map(|(key, real)| (key, path_map.copy_of(real), real))
            .filter(|(_, copy, real)| copy.exists() || !real.exists())
            .map(|(key, copy, _)| format!("{key}={}", Value::from(copy.to_string_lossy().as_ref())))
            .collect()
    }
}

fn fields(value: Option<&Value>) -> impl Iterator<Item = (&String, &Value)> {
    value.and_then(Value::as_table).into_iter().flatten()
}
