//! The `refactor` command: the command line, the daemon, the MCP server and the LSP proxy. The
//! engine does the work.

mod cli;
mod client;
mod commands;
mod daemon;
mod exec;
mod hosts;
mod mcp;
mod outcome;
mod proxy;
mod render;
mod stdin;
mod terminal;
mod upkeep;
mod utc;
mod workspace;

use std::ffi::OsString;
use std::process::ExitCode;
use std::time::Instant;

fn main() -> ExitCode {
    let started = Instant::now();
    let arguments: Vec<OsString> = proxy::with_implied_command(std::env::args_os().collect());
    if let [_, command, root, home] = &arguments[..]
        && command == daemon::COMMAND
    {
        return daemon::main(root.as_ref(), home.as_ref());
    }
    match cli::parse(&arguments) {
        Ok(cli) => commands::run(cli, started),
        Err(error) => cli::explain(&error, &arguments),
    }
}
