//! The project's chores: `cargo xtask TASK`. One file per task.

mod bare_server;
mod bench;
mod cargo;
mod corpus;
mod crates;
mod demo;
mod dist;
mod fuzz;
mod install_check;
#[cfg(test)]
mod layers;
mod python_sdk;
mod servers;
mod setup;
mod soak;
mod test;

use std::ffi::OsString;

use clap::Parser;

#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
enum Task {
    /// Install rust-analyzer and the standard library's source, if they are missing
    Setup,
    /// Run a verified rename and a refused one on a copy of a small crate
    Demo {
        /// The binary to show [default: a debug build]
        #[arg(long, value_name = "PATH")]
        binary: Option<std::path::PathBuf>,
    },
    /// Refactor published crates at random, and have cargo judge the results
    Soak(soak::Options),
    /// Run the parse gate over folders of real code, and list what it rejects
    Corpus {
        #[arg(required = true)]
        folders: Vec<std::path::PathBuf>,
    },
    /// Install by path, from git and from the packages, and run the demo with each binary
    InstallCheck {
        #[arg(default_values = ["path", "git", "package"])]
        ways: Vec<install_check::Method>,
    },
    /// Pack an archive and a Python wheel under target/dist, and run the demo from each
    Dist {
        /// The binary to pack [default: a release build]
        #[arg(long, value_name = "PATH")]
        binary: Option<std::path::PathBuf>,
    },
    /// Give the project's own parsers mutated input
    Fuzz(fuzz::Options),
    /// Measure refactor side by side with the bare server, cargo and sed
    Bench(bench::Options),
    /// Run every test, the live ones included
    Test {
        /// Fail if the Python MCP SDK cannot be installed, instead of saying that its test did not run
        #[arg(long)]
        require_python: bool,
        /// Also install the servers for Python, TypeScript, Go and C, and run their tests
        #[arg(long)]
        all_servers: bool,
        /// Passed on to `cargo test`, such as a part of the tests' names
        #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
        arguments: Vec<OsString>,
    },
}

fn main() -> anyhow::Result<()> {
    match Task::parse() {
        Task::Setup => setup::run().map(drop),
        Task::Corpus { folders } => corpus::run(&folders),
        Task::Demo { binary: None } => demo::run(),
        Task::Demo { binary: Some(path) } => demo::run_with(path.canonicalize()?),
        Task::Soak(options) => soak::run(&options),
        Task::InstallCheck { ways } => install_check::run(&ways),
        Task::Test { arguments, require_python, all_servers } => {
            test::run(&arguments, require_python)?;
            if all_servers { servers::test() } else { Ok(()) }
        }
        Task::Dist { binary } => dist::run(binary),
        Task::Fuzz(options) => fuzz::run(options),
        Task::Bench(options) => bench::run(&options),
    }
}
