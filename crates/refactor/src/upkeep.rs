//! `trust` and `clean`, which change the state folder and never the tree.

use refactor_engine::report::Report;
use refactor_engine::request::Options;
use refactor_engine::{Error, ErrorKind, Flag, Text};
use refactor_process::Environment;

use crate::workspace::Workspace;

pub fn trust(Workspace { root, home }: &Workspace, options: &Options) -> Result<Report, Error> {
    require_real_run(options)?;
    let commands = refactor_engine::trust(root, home)?;
    Ok(saying(match commands.is_empty() {
        true => "refactor.toml has no commands to trust".to_owned(),
        false => format!("trusted, until they change:\n  {}", commands.join("\n  ")),
    }))
}

pub fn clean(environment: &Environment, all: bool, options: &Options) -> Result<Report, Error> {
    require_real_run(options)?;
    let freed = refactor_engine::clean(&refactor_engine::home(environment)?, all);
    Ok(saying(format!("freed {:.1} MB", freed as f64 / 1e6)))
}

fn require_real_run(options: &Options) -> Result<(), Error> {
    if options.dry_run {
        let hint = Text::from("leave out ") + Flag::DryRun;
        return Err(Error::new(ErrorKind::Usage, "this command has no dry run", hint));
    }
    Ok(())
}

fn saying(summary: String) -> Report {
    Report { summary: Some(summary), ..Report::new() }
}
