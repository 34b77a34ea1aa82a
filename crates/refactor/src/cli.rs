//! The command line's arguments, and its usage errors.

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::ExitCode;

use clap::{Args, FromArgMatches, Parser, Subcommand};
use refactor_engine::report::Report;
use refactor_engine::request::{Options, Request, Risk};
use refactor_engine::{Error, ErrorKind};

use crate::terminal;

const EXAMPLES: &str = "\
Example:
  refactor refs Report::render
  refactor rename Report::render paint --verify compile
  refactor undo

Exit status:
  0 done          1 bad usage or input, or a failure   2 not found   3 ambiguous
  4 out of date   5 refused by a check                 6 the files need attention
After 1 to 5 the tree is byte for byte as it was.";

/// Changes to code that are checked first, then written whole or not at all
#[derive(Debug, Parser)]
#[command(name = "refactor", version, after_help = EXAMPLES)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Command,
    #[command(flatten, next_help_heading = "Options of every command")]
    pub flags: Flags,
}

#[derive(Debug, Args)]
pub struct Flags {
    /// Act as if started in DIR
    #[arg(short = 'C', long = "root", global = true, value_name = "DIR")]
    #[arg(value_hint = clap::ValueHint::DirPath)]
    pub folder: Option<PathBuf>,
    /// Print one JSON object on stdout, for refusals and errors too
    #[arg(long, global = true)]
    pub json: bool,
    #[command(flatten)]
    pub options: Options,
}

#[derive(Debug, Subcommand)]
pub enum Command {
    #[command(flatten)]
    Request(Box<Request>),
    /// Run a command, then list the files it changed and tell the servers
    #[command(after_help = "Example:\n  refactor exec -- cargo fmt")]
    Exec {
        /// The program and its arguments; no shell reads them
        #[arg(required = true, trailing_var_arg = true, value_name = "COMMAND")]
        command: Vec<OsString>,
    },
    /// Stand in for rust-analyzer on stdio: fresh answers, checked edits and renames
    #[command(after_help = "Example:\n  refactor lsp --log-file /tmp/server.log")]
    Lsp(crate::proxy::Arguments),
    /// Show this workspace's daemon and servers, without starting them
    #[command(after_help = "Example:\n  refactor status --json")]
    Status,
    /// End this workspace's daemon and servers, unless other work trees use them
    #[command(after_help = "Example:\n  refactor stop")]
    Stop,
    /// Show what is installed, and how to get what is not
    #[command(after_help = "Example:\n  refactor doctor")]
    Doctor,
    /// Let the commands in this workspace's refactor.toml run, until they change
    #[command(after_help = "Example:\n  refactor trust")]
    Trust,
    /// Free the build copies of workspaces that are gone; history stays
    #[command(after_help = "Example:\n  refactor clean --all")]
    Clean {
        /// Free those of all workspaces, except where a check is running
        #[arg(long)]
        all: bool,
    },
    /// Serve the commands as MCP tools, on stdio
    #[command(after_help = "Example:\n  claude mcp add refactor -- refactor mcp --text-only")]
    Mcp(crate::mcp::Settings),
    /// Add the hooks, the MCP server and the skill to an agent host's settings
    #[command(after_help = "Example:\n  refactor setup claude-code")]
    Setup(crate::hosts::setup::Arguments),
    /// Answer one hook event of an agent host, from stdin; setup registers this
    #[command(after_help = "Example:\n  refactor hook claude-code < event.json")]
    Hook { host: crate::hosts::Host },
    /// Print a shell's completion script
    #[command(after_help = "Example:\n  source <(refactor completions bash)")]
    Completions { shell: clap_complete::Shell },
}

pub fn parse(arguments: &[OsString]) -> Result<Cli, clap::Error> {
    let mut cli = Cli::try_parse_from(arguments)?;
    let allowed = &mut cli.flags.options.allow;
    if !allowed.is_empty() {
        for risk in allowed_before_the_command(arguments)? {
            if !allowed.contains(&risk) {
                allowed.push(risk);
            }
        }
    }
    Ok(cli)
}

/// Clap lets a flag after the command's name replace the same flag before it, even a repeatable one.
fn allowed_before_the_command(arguments: &[OsString]) -> Result<Vec<Risk>, clap::Error> {
    let flags_only = Flags::augment_args(clap::Command::new("refactor"));
    let matches = flags_only.allow_external_subcommands(true).try_get_matches_from(arguments)?;
    Ok(Flags::from_arg_matches(&matches)?.options.allow)
}

/// Prints help, the version or a usage error. Clap's own status, 2, means "not found" here.
pub fn explain(error: &clap::Error, arguments: &[OsString]) -> ExitCode {
    let mut flags = arguments.iter().take_while(|argument| *argument != "--");
    if error.use_stderr() && flags.any(|flag| flag == "--json") {
        return terminal::show(&Report::new().with_error(usage_error(error)), true);
    }
    let _ = error.print();
    ExitCode::from(u8::from(error.use_stderr()))
}

fn usage_error(error: &clap::Error) -> Error {
    let text = error.render().to_string();
    let (cause, advice) = text.split_once("\n\n").unwrap_or((&text, "try '--help'"));
    let one_line = |text: &str| text.split_whitespace().collect::<Vec<_>>().join(" ");
    let advice: Vec<_> = advice.split("\n\n").map(one_line).collect();
    Error::new(ErrorKind::Usage, one_line(cause.trim_start_matches("error:")), advice.join("; "))
}

#[cfg(test)]
mod tests {
    use clap::CommandFactory;

    use super::*;

    fn parsed(line: &str) -> Result<Cli, clap::Error> {
        parse(&line.split(' ').map(OsString::from).collect::<Vec<_>>())
    }

    #[test]
    fn every_command_has_an_example_of_itself() {
        Cli::command().debug_assert();
        for command in Cli::command().get_subcommands() {
            let help = command.get_after_help().map(ToString::to_string).unwrap_or_default();
            let name = command.get_name();
            assert!(help.contains(&format!("refactor {name}")), "{name} has no example");
        }
    }

    #[test]
    fn flags_from_both_sides_of_the_command_are_merged() {
        let line = "refactor --allow syntax -C a -n log --allow new-errors --json";
        let flags = parsed(line).unwrap().flags;
        assert_eq!(flags.options.allow, [Risk::NewErrors, Risk::Syntax]);
        assert_eq!(flags.folder, Some("a".into()));
        assert!(flags.json && flags.options.dry_run);
    }

    #[test]
    fn flags_of_an_executed_command_are_its_own() {
        let cli = parsed("refactor exec grep -n --json x").unwrap();
        assert!(!cli.flags.json && !cli.flags.options.dry_run);
        assert!(matches!(cli.command, Command::Exec { command } if command.len() == 4));
    }

    #[test]
    fn a_usage_error_names_what_is_missing() {
        let error = usage_error(&parsed("refactor rename a").unwrap_err());
        assert!(error.to_string().ends_with("not provided: <NEW_NAME>"), "{}", error.message);
        assert!(error.hint.to_string().starts_with("Usage: refactor rename"), "{}", error.hint);
    }
}
