//! The settings in cargo's configuration that point into the real tree.
//!
//! They are read here because `cargo-config2` does not read `[patch]`.

use std::collections::{BTreeMap, BTreeSet};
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
    lock_file: Option<PathBuf>,
    files: BTreeSet<PathBuf>,
}

impl Config {
    /// What cargo reads when it is started in `cwd`.
    pub fn read(cwd: &Path, environment: &Environment) -> Self {
        let mut config = Self::default();
        let named = environment.get("CARGO_RESOLVER_LOCKFILE_PATH");
        config.lock_file = named.map(|it| path_clean::clean(cwd.join(it)));
        for dir in cwd.ancestors().map(|dir| dir.join(".cargo")).chain(cargo_home(environment)) {
            let mut files = ["config", "config.toml"].into_iter().map(|name| dir.join(name));
            files.find(|it| it.is_file()).into_iter().for_each(|it| config.load(it));
        }
        config
    }

    /// A file wins over those that it includes, and a later include over an earlier one.
    fn load(&mut self, file: PathBuf) {
        let table = fs::read_to_string(&file).ok().and_then(|text| text.parse::<Table>().ok());
        let is_new = self.files.insert(file.canonicalize().unwrap_or_else(|_| file.clone()));
        let Some(table) = table.filter(|_| is_new) else { return };
        self.add(parent(parent(&file)), &table);
        for include in table.get("include").and_then(Value::as_array).into_iter().flatten().rev() {
            if let Some(path) = include.get("path").unwrap_or(include).as_str() {
                self.load(path_clean::clean(parent(&file).join(path)));
            }
        }
    }

    /// Whether cargo reads this file, or would if it existed.
    pub fn reads(&self, path: &Path) -> bool {
        self.files.contains(path) || self.lock_file.as_deref() == Some(path)
    }

    /// The value for `--config` that keeps cargo from writing a lock file that is kept elsewhere.
    pub fn lock_file_override(&self, path_map: &PathMap) -> Option<String> {
        let copy = path_map.copy_of(self.lock_file.as_ref()?);
        Some(format!("resolver.lockfile-path={}", Value::from(copy.to_string_lossy().as_ref())))
    }

    /// Earlier files win.
    fn add(&mut self, base: &Path, table: &Table) {
        let quote = |key: &str| Value::from(key).to_string();
        let path_at =
            |entry: &Value, key| Some(path_clean::clean(base.join(entry.get(key)?.as_str()?)));
        let lock_file = table.get("resolver").and_then(|it| path_at(it, "lockfile-path"));
        self.lock_file = self.lock_file.take().or(lock_file);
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn included_files_count_and_their_includer_wins() {
        let scratch = tempfile::tempdir().unwrap();
        let root = scratch.path().canonicalize().unwrap();
        let lock = |name| format!("resolver.lockfile-path = '{name}/Cargo.lock'\n");
        fs::create_dir(root.join(".cargo")).unwrap();
        let top = lock("own") + "include = [{ path = 'more.toml' }]";
        let more = lock("other") + "include = ['config.toml']\npatch.crates-io.a.path = 'a'";
        fs::write(root.join(".cargo/config.toml"), top).unwrap();
        fs::write(root.join(".cargo/more.toml"), more).unwrap();
        let config = Config::read(&root, &Environment::default());
        assert_eq!(config.patches(), [root.join("a")]);
        assert_eq!(config.lock_file, Some(root.join("own/Cargo.lock")));
        assert!(config.reads(&root.join(".cargo/more.toml")));
    }
}
