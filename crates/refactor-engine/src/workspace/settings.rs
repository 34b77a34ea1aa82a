//! `refactor.toml`.

use std::collections::BTreeMap;
use std::path::Path;

use ignore::gitignore::GitignoreBuilder;
use refactor_lsp::{Overrides, Profile};
use serde::Deserialize;

use crate::api::request::Level;
use crate::api::{Error, ErrorKind, Result};

pub(crate) const FILE_NAME: &str = "refactor.toml";
const VERSION: u32 = 1;

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Settings {
    version: Option<u32>,
    pub verify: Option<Level>,
    pub servers: BTreeMap<String, Overrides>,
    pub compile: CompileSettings,
    pub tests: TestSettings,
    pub format: Option<bool>,
    /// By pattern: a program that formats its stdin, and its arguments.
    formatters: BTreeMap<String, Vec<String>>,
    /// By pattern: a program and its arguments.
    checkers: BTreeMap<String, Vec<String>>,
    /// By pattern: the path of a schema.
    schemas: BTreeMap<String, String>,
}

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct CompileSettings {
    pub args: Option<Vec<String>>,
}

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct TestSettings {
    pub command: Option<Vec<String>>,
}

/// The server of this name, as the workspace's settings have it.
pub fn profile(root: &Path, name: &str) -> Result<Profile> {
    Settings::load(root)?.profile(name).ok_or_else(|| {
        let hint =
            "choose rust, python, typescript, go or c, or add it under [servers] in refactor.toml";
        Error::new(ErrorKind::Usage, format!("there is no server named `{name}`"), hint)
    })
}

impl Settings {
    pub fn load(root: &Path) -> Result<Self> {
        match std::fs::read_to_string(root.join(FILE_NAME)) {
            Ok(text) => Self::parse(&text),
            Err(cause) if cause.kind() == std::io::ErrorKind::NotFound => Ok(Self::default()),
            Err(cause) => Err(Error::io("read", Path::new(FILE_NAME), &cause)),
        }
    }

    pub fn parse(text: &str) -> Result<Self> {
        let settings: Self = toml::from_str(text).map_err(|cause| invalid(cause.to_string()))?;
        if let Some((pattern, _)) = settings.checkers.iter().find(|(_, it)| it.is_empty()) {
            return Err(invalid(format!("the checker for {pattern} names no program")));
        }
        if let Some((pattern, _)) = settings.formatters.iter().find(|(_, it)| it.is_empty()) {
            return Err(invalid(format!("the formatter for {pattern} names no program")));
        }
        if settings.tests.command.as_ref().is_some_and(Vec::is_empty) {
            return Err(invalid("[tests] command names no program".into()));
        }
        if let Some(name) = settings.servers.keys().find(|name| settings.profile(name).is_none()) {
            return Err(invalid(format!("[servers.{name}] needs `command` and `extensions`")));
        }
        match settings.version {
            Some(version) if version > VERSION => {
                Err(invalid(format!("version {version} needs a newer refactor")))
            }
            _ => Ok(settings),
        }
    }

    /// The command that checks the syntax of the file with this root-relative name.
    pub fn checker(&self, name: &str) -> Result<Option<&[String]>> {
        Ok(best_match(&self.checkers, name)?.map(Vec::as_slice))
    }

    /// The command that formats the file with this root-relative name.
    pub fn formatter(&self, name: &str) -> Result<Option<&[String]>> {
        Ok(best_match(&self.formatters, name)?.map(Vec::as_slice))
    }

    /// The root-relative path of the schema for the file with this root-relative name.
    pub fn schema(&self, name: &str) -> Result<Option<&str>> {
        Ok(best_match(&self.schemas, name)?.map(String::as_str))
    }

    pub fn profile(&self, name: &str) -> Option<Profile> {
        Profile::customised(name, self.servers.get(name).unwrap_or(&Overrides::default()))
    }

    /// Every server, the user's own first.
    pub fn profiles(&self) -> impl Iterator<Item = Profile> {
        let built_in = || Profile::built_in().iter().map(|it| &it.name);
        let own = self.servers.keys().filter(move |name| built_in().all(|it| it != *name));
        own.chain(built_in()).filter_map(|name| self.profile(name))
    }
}

fn invalid(cause: String) -> Error {
    Error::new(ErrorKind::Input, format!("{FILE_NAME}: {}", cause.trim_end()), "correct that file")
}

/// Patterns are those of `.gitignore`. The longest that matches wins.
fn best_match<'a, T>(by_pattern: &'a BTreeMap<String, T>, name: &str) -> Result<Option<&'a T>> {
    let mut patterns: Vec<_> = by_pattern.iter().collect();
    patterns.sort_by_key(|(pattern, _)| std::cmp::Reverse(pattern.len()));
    for (pattern, value) in patterns {
        let matcher = GitignoreBuilder::new("")
            .add_line(None, pattern.trim_start_matches("./"))
            .and_then(|it| it.build());
        let matcher = matcher.map_err(|cause| invalid(cause.to_string()))?;
        if matcher.matched_path_or_any_parents(name.trim_start_matches('/'), false).is_ignore() {
            return Ok(Some(value));
        }
    }
    Ok(None)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_misspelt_key_and_a_newer_version_are_errors() {
        assert_eq!(
            Settings::parse("\u{feff}verify = 'compile'\r\n").unwrap().verify,
            Some(Level::Compile)
        );
        assert!(Settings::parse("verfy = 'compile'").unwrap_err().to_string().contains("verfy"));
        assert!(Settings::parse("version = 2").unwrap_err().to_string().contains("newer"));
    }
}
