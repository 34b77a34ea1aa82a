//! The entries of `refactor.toml` that make a program run, and so need trust.

use std::collections::BTreeMap;

use refactor_lsp::Profile;
use refactor_text::Digest;
use toml::{Table, Value};

/// Every key that is not listed here counts as a command, so that a new one is safe by default.
const INERT: &[&str] = &["version", "verify", "format", "schemas"];
/// A server's `settings` are missing, since most servers take commands there.
const INERT_IN_SERVER: &[&str] =
    &["extensions", "language_id", "root_markers", "loading", "diagnostics"];

/// By dotted key.
#[derive(Debug, Clone, Default)]
pub(crate) struct Commands(BTreeMap<String, Value>);

impl Commands {
    /// Moves the commands out of `settings`. What remains is valid if the whole was.
    pub fn take_from(settings: &mut Table) -> Self {
        let mut taken = Self::default();
        for (key, mut value) in std::mem::take(settings) {
            match (key.as_str(), &mut value) {
                ("servers", Value::Table(servers)) => taken.take_from_servers(servers),
                ("compile", Value::Table(compile)) => {
                    taken.take("compile", compile, |key, it| key != "args" || runs_programs(it));
                }
                // Every edit would run the repository's test script.
                ("verify", Value::String(level)) if level == "tests" => {
                    taken.0.insert(key, value);
                    continue;
                }
                (key, _) if INERT.contains(&key) => {}
                (_, Value::Table(table)) if table.is_empty() => {}
                _ => {
                    taken.0.insert(key, value);
                    continue;
                }
            }
            settings.insert(key, value);
        }
        taken
    }

    fn take_from_servers(&mut self, servers: &mut Table) {
        for (name, server) in servers.iter_mut() {
            if let Value::Table(server) = server {
                self.take(&format!("servers.{name}"), server, |key, _| {
                    !INERT_IN_SERVER.contains(&key)
                });
            }
        }
        // The user's own servers are nothing without their commands.
        servers.retain(|name, _| Profile::built_in().iter().any(|it| it.name == *name));
    }

    fn take(&mut self, prefix: &str, table: &mut Table, is_command: impl Fn(&str, &Value) -> bool) {
        table.retain(|key, value| {
            let goes = is_command(key, value);
            self.0.extend(goes.then(|| (format!("{prefix}.{key}"), value.clone())));
            !goes
        });
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn keys(&self) -> impl Iterator<Item = &str> {
        self.0.keys().map(String::as_str)
    }

    /// `key = value` for each.
    pub fn lines(&self) -> Vec<String> {
        self.0.iter().map(|(key, value)| format!("{key} = {}", serde_json::json!(value))).collect()
    }

    pub fn digest(&self) -> Digest {
        Digest::of(self.lines().join("\n"))
    }
}

/// Whether cargo's arguments could name a compiler, a wrapper, a linker or a toolchain.
fn runs_programs(arguments: &Value) -> bool {
    arguments.as_array().into_iter().flatten().filter_map(Value::as_str).any(|it| {
        let is_short = it.starts_with('-') && !it.starts_with("--");
        it.starts_with("--config") || it.starts_with('+') || is_short && it.contains(['Z', 'C'])
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn split(text: &str) -> (Commands, Table) {
        let mut table = text.parse().unwrap();
        (Commands::take_from(&mut table), table)
    }

    #[test]
    fn only_what_is_known_to_run_nothing_stays() {
        let (commands, rest) = split(
            "verify = 'compile'\ncheckers.'*.rb' = ['ruby']\nunheard.of = ['x']\n\
             compile.args = ['--config=build.rustc=\"x\"']\n\
             servers.rust = { command = ['x'], settings.a = 1, loading = [] }\n\
             servers.zig = { command = ['zls'], extensions = ['zig'] }",
        );
        assert_eq!(
            commands.keys().collect::<Vec<_>>().join(" "),
            "checkers compile.args servers.rust.command servers.rust.settings servers.zig.command unheard"
        );
        let inert = "verify = 'compile'\ncompile = {}\nservers.rust.loading = []";
        assert_eq!(rest, inert.parse().unwrap());
        assert!(!split("verify = 'tests'").0.is_empty());
        assert!(split("compile.args = ['--features', 'Zip', '-p', 'a']").0.is_empty());
    }

    #[test]
    fn the_digest_follows_the_commands_alone() {
        let digest = |text| split(text).0.digest();
        let first = digest("checkers.a = ['x']");
        assert_eq!(first, digest("verify = 'syntax' # new\n[checkers]\na = [\"x\"]"));
        assert_ne!(first, digest("checkers.a = ['x', 'y']"));
        assert_ne!(first, digest("checkers.b = ['x']"));
    }

    #[test]
    fn fuzz_settings() {
        let examples = [
            "verify = 'syntax'\n[servers.z]\ncommand = ['z']\nextensions = ['z']\n",
            "compile.args = ['-Zx']\ncheckers.a = ['b']",
        ];
        refactor_fuzz::text(&examples, |text| {
            let Ok(mut table) = text.parse() else { return };
            Commands::take_from(&mut table);
            assert!(Commands::take_from(&mut table).is_empty(), "a command was left behind");
        });
    }
}
