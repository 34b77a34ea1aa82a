//! What each host needs in which file.

use std::path::{Path, PathBuf};

use refactor_process::Environment;
use refactor_text::{BOM, Digest, line_ending};
use serde_json::json;

use super::json::{self, Entry};
use crate::hosts::host::{Host, Moment};

const SKILL: &str = include_str!("../../../SKILL.md");
/// Above the hooks' own limits, so that the host never has to end one.
const HOOK_SECONDS: u64 = 20;
/// The host waits longer than the server works, so no write lands after the host has given up.
const CODEX_SERVER: &str = r#"[mcp_servers.refactor]
command = "refactor"
args = ["mcp", "--text-only", "--timeout", "600"]
tool_timeout_sec = 660
env_vars = ["CARGO_HOME", "RUSTUP_HOME", "RUSTFLAGS", "XDG_STATE_HOME", "REFACTOR_HOME"]
"#;

#[derive(Clone, Copy)]
pub enum Scope<'a> {
    /// The top of the project.
    Project(&'a Path),
    /// The user's home folder.
    User(&'a Path),
}

pub struct Part {
    pub what: &'static str,
    pub path: PathBuf,
    content: Content,
}

enum Content {
    Json(Vec<Entry>),
    CodexServer,
    Skill,
}

pub fn of(host: Host, scope: Scope, environment: &Environment) -> [Part; 3] {
    let (Scope::Project(base) | Scope::User(base)) = scope;
    let is_user = matches!(scope, Scope::User(_));
    let moved = |variable| environment.get(variable).filter(|_| is_user).map(PathBuf::from);
    let server = |extra: &[&str]| {
        let arguments = [&["mcp", "--text-only"], extra].concat();
        json!({"command": "refactor", "args": arguments})
    };
    let in_json = |value| Content::Json(vec![Entry::Server(value)]);
    let (hooks, servers, content, skills) = match host {
        Host::ClaudeCode => {
            let moved = moved("CLAUDE_CONFIG_DIR");
            let servers = if is_user { ".claude.json" } else { ".mcp.json" };
            let servers = moved.as_deref().unwrap_or(base).join(servers);
            let own = moved.unwrap_or(base.join(".claude"));
            (own.join("settings.json"), servers, in_json(server(&[])), own)
        }
        Host::Codex => {
            let own = moved("CODEX_HOME").unwrap_or(base.join(".codex"));
            (
                own.join("hooks.json"),
                own.join("config.toml"),
                Content::CodexServer,
                base.join(".agents"),
            )
        }
        Host::Gemini => {
            let own = moved("GEMINI_CLI_HOME").as_deref().unwrap_or(base).join(".gemini");
            let mut server = server(&[]);
            server["timeout"] = 660_000.into();
            (own.join("settings.json"), own.join("settings.json"), in_json(server), own)
        }
        Host::Cursor => {
            let (own, server) = (base.join(".cursor"), server(&["-C", "${workspaceFolder}"]));
            (own.join("hooks.json"), own.join("mcp.json"), in_json(server), own)
        }
    };
    [
        Part { what: "hooks", path: hooks, content: Content::Json(hook_entries(host)) },
        Part { what: "MCP server", path: servers, content },
        Part {
            what: "skill",
            path: skills.join("skills/refactor/SKILL.md"),
            content: Content::Skill,
        },
    ]
}

fn hook_entries(host: Host) -> Vec<Entry> {
    let command = format!("refactor hook {}", host.name());
    let timeout = if host == Host::Gemini { HOOK_SECONDS * 1000 } else { HOOK_SECONDS };
    let entry = |&(event, moment)| {
        let mut value = match host {
            Host::Cursor => json!({"command": command, "timeout": timeout}),
            _ => json!({"hooks": [{"type": "command", "command": command, "timeout": timeout}]}),
        };
        if moment != Moment::Stop {
            value["matcher"] = host.matcher().into();
        }
        Entry::Hook { event, command: command.clone(), value }
    };
    let version = (host == Host::Cursor).then_some(Entry::Version);
    version.into_iter().chain(host.events().iter().map(entry)).collect()
}

impl Part {
    /// The file's text with this part in it. An error says what is wrong with the file.
    pub fn added_to(&self, text: &str) -> Result<String, String> {
        after_bom(text, |text| match &self.content {
            Content::Json(entries) => json::add(text, entries),
            Content::Skill if text.is_empty() || is_untouched_skill(text) => Ok(signed(SKILL)),
            Content::Skill => Ok(text.to_owned()),
            Content::CodexServer => {
                let parse =
                    |text: &str| text.parse::<toml::Table>().map_err(|it| it.message().to_owned());
                if parse(text)?.get("mcp_servers").is_some_and(|it| it.get("refactor").is_some()) {
                    return Ok(text.to_owned());
                }
                let gap = if text.is_empty() { "" } else { "\n" };
                let text = text.to_owned()
                    + &[gap, CODEX_SERVER].concat().replace('\n', line_ending(text));
                parse(&text).map(|_| text)
            }
        })
    }

    /// The same without it. An empty text stands for no file.
    pub fn removed_from(&self, text: &str) -> Result<String, String> {
        after_bom(text, |text| match &self.content {
            Content::Json(entries) => json::remove(text, entries),
            Content::Skill => Ok(if is_untouched_skill(text) { "" } else { text }.to_owned()),
            Content::CodexServer => {
                let ending = line_ending(text);
                let Some((before, after)) = text.split_once(&CODEX_SERVER.replace('\n', ending))
                else {
                    return Ok(text.to_owned());
                };
                // Keys that the user has added to the table would pass to the one above it.
                let keys = |text: &str| {
                    let all: toml::Table = text.parse().ok()?;
                    all.get("mcp_servers")?.get("refactor").cloned()
                };
                if keys(text) != keys(CODEX_SERVER) {
                    return Ok(text.to_owned());
                }
                Ok([before.strip_suffix(ending).unwrap_or(before), after].concat())
            }
        })
    }

    pub fn is_in(&self, text: &str) -> bool {
        match self.content {
            Content::Skill => !text.is_empty(),
            _ => self.added_to(text).is_ok_and(|it| it == text),
        }
    }
}

fn after_bom(
    text: &str,
    change: impl Fn(&str) -> Result<String, String>,
) -> Result<String, String> {
    let body = text.strip_prefix(BOM).unwrap_or(text);
    Ok(text[..text.len() - body.len()].to_owned() + &change(body)?)
}

const SIGNATURE: &str = "\n<!-- `refactor setup` replaces this file until you edit it. ";

/// The digest tells the skill of any release from one that the user has edited.
fn signed(skill: &str) -> String {
    format!("{skill}{SIGNATURE}{} -->\n", Digest::of(skill).short())
}

fn is_untouched_skill(text: &str) -> bool {
    text.rsplit_once(SIGNATURE).is_some_and(|(skill, _)| signed(skill) == text)
}

#[cfg(test)]
mod tests {
    use clap::ValueEnum;

    use super::*;

    fn parts(host: Host) -> [Part; 3] {
        of(host, Scope::Project("/p".as_ref()), &Environment::default())
    }

    #[test]
    fn each_part_is_added_once_and_leaves_no_trace() {
        let json = "\u{feff}{\r\n\t// mine\r\n\t\"z\": 1,\r\n\t\"version\": 1,\r\n\t\"hooks\": {\r\n\t\t\"Stop\": [\r\n\t\t\t{ \"command\": \"x\" }\r\n\t\t]\r\n\t}\r\n}\r\n";
        for part in Host::value_variants().iter().flat_map(|it| parts(*it)) {
            let own = match part.content {
                Content::Json(_) => json,
                Content::CodexServer => "# mine\nmodel = \"x\"",
                Content::Skill => "",
            };
            for before in ["", own] {
                let after = part.added_to(before).unwrap();
                assert!(!part.is_in(before) && part.is_in(&after), "{after}");
                assert_eq!(part.added_to(&after).unwrap(), after);
                assert_eq!(part.removed_from(&after).unwrap(), before);
                assert_eq!(part.removed_from(before).unwrap(), before);
            }
        }
    }

    #[test]
    fn a_variable_moves_only_the_users_settings() {
        let environment = Environment::from_iter([("GEMINI_CLI_HOME".into(), "/g".into())]);
        let hooks = |scope| of(Host::Gemini, scope, &environment)[0].path.clone();
        assert_eq!(hooks(Scope::User("/u".as_ref())), Path::new("/g/.gemini/settings.json"));
        assert_eq!(hooks(Scope::Project("/p".as_ref())), Path::new("/p/.gemini/settings.json"));
    }

    #[test]
    fn what_the_user_has_edited_stays() {
        let ([_, codex, skill], [_, server, _]) = (parts(Host::Codex), parts(Host::ClaudeCode));
        for (part, edited) in [
            (&skill, skill.added_to("").unwrap().replacen("# refactor", "# ours", 1)),
            (&codex, codex.added_to("").unwrap() + "enabled = false\n"),
            (&server, server.added_to("").unwrap().replace("--text-only", "--exec")),
        ] {
            assert_eq!(part.added_to(&edited).unwrap(), edited);
            assert_eq!(part.removed_from(&edited).unwrap(), edited);
        }
    }
}
