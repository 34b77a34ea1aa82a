//! `refactor.toml`.

use std::collections::BTreeMap;
use std::path::Path;

use ignore::gitignore::GitignoreBuilder;
use refactor_disk::Store;
use refactor_lsp::{Overrides, Profile};
use refactor_process::work_tree;
use serde::Deserialize;

use super::commands::Commands;
use crate::api::report::{Warning, WarningKind};
use crate::api::request::Level;
use crate::api::{Error, ErrorKind, Result, Text, text};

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
    /// What was left out of the fields above for want of trust.
    #[serde(skip)]
    untrusted: Commands,
    #[serde(skip)]
    untrusted_checkers: BTreeMap<String, Vec<String>>,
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
pub fn profile(root: &Path, home: &Path, name: &str) -> Result<(Profile, Option<Warning>)> {
    let settings = Settings::load(root, &Store::new(home, root))?;
    let Some(profile) = settings.profile(name) else {
        settings.require_trusted(&format!("servers.{name}.command"))?;
        let hint =
            "choose rust, python, typescript, go or c, or add it under [servers] in refactor.toml";
        return Err(Error::new(
            ErrorKind::Usage,
            format!("there is no server named `{name}`"),
            hint,
        ));
    };
    Ok((profile, settings.untrusted_warning()))
}

/// Lets the commands that the settings hold now run from now on, and lists them.
pub fn trust(root: &Path, home: &Path) -> Result<Vec<String>> {
    let (_, commands, _) = Settings::read(root)?;
    Store::new(home, root).trust(commands.digest())?;
    Ok(commands.lines())
}

fn how_to_trust() -> Text {
    text!["read them, and run `refactor trust` in a terminal if they may run"]
}

impl Settings {
    /// Without the commands that came with the repository, unless the user has trusted them.
    pub fn load(root: &Path, store: &Store) -> Result<Self> {
        let (whole, commands, rest) = Self::read(root)?;
        if commands.is_empty()
            || store.trusts(commands.digest())
            || !work_tree::may_be_tracked(&root.join(FILE_NAME))
        {
            return Ok(whole);
        }
        let inert: Self = rest.try_into().map_err(|cause| invalid(cause.to_string()))?;
        Ok(Self { untrusted: commands, untrusted_checkers: whole.checkers, ..inert })
    }

    /// All of the file, its commands, and the rest.
    fn read(root: &Path) -> Result<(Self, Commands, toml::Table)> {
        let text = match std::fs::read_to_string(root.join(FILE_NAME)) {
            Ok(text) => text,
            Err(cause) if cause.kind() == std::io::ErrorKind::NotFound => String::new(),
            Err(cause) => return Err(Error::io("read", Path::new(FILE_NAME), &cause)),
        };
        let whole = Self::parse(&text)?;
        let mut rest = toml::from_str(&text).map_err(|cause| invalid(cause.to_string()))?;
        Ok((whole, Commands::take_from(&mut rest), rest))
    }

    pub fn untrusted_warning(&self) -> Option<Warning> {
        let keys = self.untrusted.keys().collect::<Vec<_>>().join(", ");
        let cause =
            format!("the commands in {FILE_NAME} ({keys}) are not trusted, so none is run; ");
        let warning =
            |message| Warning { kind: WarningKind::Untrusted, message, sites: Vec::new() };
        (!self.untrusted.is_empty()).then(|| warning(text![cause, how_to_trust()]))
    }

    /// For a request that cannot go on without the entry with this dotted key, if there is one.
    pub fn require_trusted(&self, key: &str) -> Result<()> {
        if self.untrusted.keys().all(|it| it != key) {
            return Ok(());
        }
        let message = format!("this needs `{key}` in {FILE_NAME}, whose commands are not trusted");
        Err(Error::new(ErrorKind::Untrusted, message, how_to_trust()))
    }

    pub fn has_untrusted_checker(&self, name: &str) -> Result<bool> {
        Ok(best_match(&self.untrusted_checkers, name)?.is_some())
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
