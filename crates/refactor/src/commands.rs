//! Runs one parsed command line and prints its report.

use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::Instant;

use clap::CommandFactory;
use refactor_engine::request::{Call, Request};
use refactor_engine::{Error, ErrorKind};
use refactor_process::{Budget, Environment};
use signal_hook::consts::{SIGINT, SIGTERM};

use crate::cli::{Cli, Command, Flags};
use crate::client::Client;
use crate::terminal::{self, Spinner};
use crate::workspace::{Workspace, working_folder};
use crate::{exec, hosts, mcp, outcome, stdin, upkeep};

pub fn run(Cli { command, flags }: Cli, started: Instant) -> ExitCode {
    let spinner = Spinner::default();
    let limit = flags.options.time_limit().saturating_sub(started.elapsed());
    let budget = spinner.showing_progress_of(Budget::new(limit));
    let environment = Environment::current();
    let folder = working_folder(flags.folder.as_deref());
    let client = |folder: &Path| Workspace::around(folder, &environment).map(Client::new);

    let report = match command {
        Command::Completions { shell } => return completions(shell),
        Command::Hook { host } => {
            return hosts::hook::run(host, flags.folder.as_deref(), &flags.options);
        }
        Command::Setup(arguments) => folder.and_then(|folder| {
            hosts::setup::run(arguments, &folder, flags.options.dry_run, &environment)
        }),
        Command::Lsp(arguments) => match folder {
            Ok(folder) => return crate::proxy::main(arguments, flags.options, folder, environment),
            Err(error) => Err(error),
        },
        Command::Exec { command } => {
            let ran = folder
                .and_then(|folder| exec::run(&client(&folder)?, &folder, &command, &flags.options));
            return ran.unwrap_or_else(|error| terminal::show(&outcome::failed(error), false));
        }
        Command::Mcp(settings) => {
            let served = folder.and_then(|folder| mcp::run(folder, settings, flags.options));
            return served.unwrap_or_else(|error| terminal::show(&outcome::failed(error), false));
        }
        Command::Request(request) => folder.and_then(|folder| {
            let request = *request;
            let client = client(&folder)?;
            let call = call(request, &flags, folder, environment.clone(), &budget)?;
            // Not before now: while stdin is being read, Ctrl-C should simply end the process.
            cancel_on_signals(&budget)?;
            Ok(client.call(call, &budget))
        }),
        Command::Status => folder.and_then(|folder| client(&folder)?.status(&budget)),
        Command::Stop => folder.and_then(|folder| client(&folder)?.stop(&budget)),
        Command::Trust => folder.and_then(|folder| {
            upkeep::trust(&Workspace::around(&folder, &environment)?, &flags.options)
        }),
        Command::Clean { all } => upkeep::clean(&environment, all, &flags.options),
        Command::Doctor => folder.and_then(|folder| {
            let mut report = client(&folder)?.doctor(&environment, &budget);
            if let Some(tools) = &mut report.tools {
                tools.extend(hosts::setup::connections(&folder, &environment));
            }
            Ok(report)
        }),
    };
    spinner.clear();
    terminal::show(&report.unwrap_or_else(outcome::failed), flags.json)
}

fn call(
    mut request: Request,
    flags: &Flags,
    folder: PathBuf,
    environment: Environment,
    budget: &Budget,
) -> Result<Call, Error> {
    if request.reads_stdin() {
        request = request.with_stdin(stdin::read(budget)?)?;
    }
    let author = environment.get("REFACTOR_AUTHOR").map(str::to_owned);
    Ok(Call { request, options: flags.options.clone(), folder, author, environment })
}

fn cancel_on_signals(budget: &Budget) -> Result<(), Error> {
    let cancel = |signal| signal_hook::flag::register(signal, budget.cancel_flag());
    let handled = cancel(SIGINT).and(cancel(SIGTERM)).and(outcome::survive_file_size_limit());
    handled.map_err(|cause| {
        Error::new(ErrorKind::Io, format!("could not handle signals: {cause}"), "run it again")
    })
}

fn completions(shell: clap_complete::Shell) -> ExitCode {
    // Through a buffer, because the generator panics on a closed pipe.
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), "refactor", &mut script);
    ExitCode::from(u8::from(!terminal::print(&script)))
}
