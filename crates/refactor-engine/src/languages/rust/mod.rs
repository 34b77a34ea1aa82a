//! What the engine knows of a Cargo workspace: its packages, modules and configurations.

mod cfg_overrides;
pub(crate) mod delete;
mod foreign;
mod importable;
mod imports;
mod meanings;
mod module_files;
mod modules;
mod paths;
pub(crate) mod prelude;
mod project;
pub(crate) mod relocate;
pub(crate) mod rename;
mod scopes;
pub(crate) mod signature;
pub(crate) mod uses;

use std::path::Path;
use std::process::Command;

pub(crate) use cfg_overrides::CfgOverrides;
pub(crate) use importable::{Importable, Meaning};
pub(crate) use meanings::{TraitInScope, Traits};
pub(crate) use modules::{ModuleTree, Placement};
pub(crate) use project::{Project, Target, TargetKind};
use refactor_process::Environment;
pub(crate) use scopes::{Module, ModulePath, Provider, Reach, Route, Scopes, spelled};

pub(crate) const EXTENSIONS: &[&str] = &["rs"];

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
