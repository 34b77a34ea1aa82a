//! Finding cargo, rustc and rust-analyzer.

use std::path::Path;
use std::process::Command;

use refactor_lsp::{Installation, Profile};
use refactor_process::{Budget, Environment};

use crate::api::report::Tool;
use crate::api::server_hint;

/// `cargo` or `rustc`, from `PATH` or else from where rustup puts them.
pub(crate) fn tool(name: &str, folder: &Path, environment: &Environment) -> Command {
    let user = environment.get("HOME").map(Into::into).or_else(std::env::home_dir);
    let rustup =
        environment.get("CARGO_HOME").map(Into::into).or(user.map(|home| home.join(".cargo")));
    let folders = environment.search_path().into_iter().chain(rustup.map(|home| home.join("bin")));
    let found = folders.map(|it| it.join(name)).find(|it| it.is_absolute() && it.is_file());
    let mut command = environment.command(found.unwrap_or_else(|| name.into()));
    command.current_dir(folder);
    command
}

/// Rust's lines of `doctor`.
pub(super) fn installed(
    profile: &Profile,
    root: &Path,
    environment: &Environment,
    budget: &Budget,
) -> Vec<(Tool, Option<String>)> {
    let cargo =
        refactor_process::run(tool("cargo", root, environment).arg("--version"), b"", budget);
    let mut tools = vec![match cargo.ok().filter(|output| output.status.success()) {
        Some(output) => {
            (Tool::found("cargo", String::from_utf8_lossy(&output.stdout).trim().to_owned()), None)
        }
        None => (
            Tool::missing("cargo", "install Rust with rustup or your system's packages"),
            Some("cargo cannot be run".into()),
        ),
    }];
    match Installation::find(profile, root, environment, budget) {
        Ok(server) => {
            tools.push((
                Tool::found(
                    "rust-analyzer",
                    format!("{} ({})", server.command.join(" "), server.version),
                ),
                None,
            ));
            tools.extend(server.library_source.map(|path| {
                (Tool::found("standard library source", path.display().to_string()), None)
            }));
        }
        Err(error) => tools.push((
            Tool::missing("rust-analyzer", server_hint(&error).to_string()),
            Some(error.to_string()),
        )),
    }
    tools
}
