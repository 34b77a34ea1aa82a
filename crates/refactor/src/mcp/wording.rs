//! Words the engine's texts for a caller that has tools and arguments, not commands and flags.

use refactor_engine::report::Report;
use refactor_engine::{Command, Flag, Part};

pub fn apply(report: &mut Report) {
    for text in report.texts_mut() {
        *text = worded(&text.0).into();
    }
}

fn worded(parts: &[Part]) -> String {
    parts.iter().map(word).collect()
}

fn word(part: &Part) -> String {
    match part {
        // `stop` is no tool, so it stays a command.
        Part::Plain(_) | Part::Command { command: Command::Stop, .. } => part.to_string(),
        Part::Command { command, operand, flag } => {
            let operand = operand.as_ref().map(|it| format!(" {it}")).unwrap_or_default();
            let with = if flag.is_empty() { "" } else { " with " };
            format!("`{}{operand}`{with}{}", command.name(), worded(flag))
        }
        Part::Flag(flag) => format!("`{}`", flag.field()),
        Part::Choice(Flag::Allow, risk) => format!("allow: [\"{risk}\"]"),
        Part::Choice(flag, value) => format!("{}: \"{value}\"", flag.field()),
        Part::Either { mcp, .. } => worded(mcp),
        Part::Request => "the same call".into(),
    }
}

#[cfg(test)]
mod tests {
    use clap::{CommandFactory, ValueEnum};
    use refactor_engine::Text;
    use refactor_engine::request::{Level, Risk};

    use super::*;

    #[test]
    fn each_caller_reads_its_own_spelling_and_plain_text_stays() {
        for (text, command_line, mcp) in [
            (Text::from(Risk::NewErrors), "--allow new-errors", r#"allow: ["new-errors"]"#),
            (Flag::Root.into(), "-C", "`root`"),
            (Flag::EditSite.into(), "--edit-site", "`edit_site`"),
            (Command::Find.on("é"), "`refactor find é`", "`find é`"),
            (
                Command::Check.with(Level::Compile),
                "`refactor check --verify compile`",
                r#"`check` with verify: "compile""#,
            ),
            (Command::Stop.into(), "`refactor stop`", "`refactor stop`"),
            (Text::either("pipe it", "give it"), "pipe it", "give it"),
            ("--exact".into(), "--exact", "--exact"),
        ] {
            assert_eq!((&*text.to_string(), &*worded(&text.0)), (command_line, mcp));
        }
    }

    #[test]
    fn every_command_and_flag_that_a_text_can_name_exists_for_both_callers() {
        let (cli, tools) = (crate::cli::Cli::command(), crate::mcp::tools::list(false));
        for command in Command::value_variants() {
            let name = command.name();
            assert!(cli.find_subcommand(&name).is_some(), "{name}");
            assert_eq!(tools.iter().any(|it| it.name == name), *command != Command::Stop, "{name}");
        }
        for flag in Flag::value_variants() {
            let (long, field) = (flag.long(), flag.field());
            let mut arguments =
                cli.get_subcommands().chain([&cli]).flat_map(|it| it.get_arguments());
            assert!(arguments.any(|it| it.get_long() == Some(&*long)), "{long}");
            assert!(
                tools.iter().any(|it| it.input_schema["properties"].get(&field).is_some()),
                "{field}"
            );
        }
    }
}
