//! The command line, which is also the server's.

use std::ffi::OsString;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Command, ExitCode};
use std::time::Duration;

use refactor_engine::{Error, ErrorKind};
use refactor_lsp::{Installation, Profile};
use refactor_process::{Budget, Environment};

use crate::terminal;
use crate::workspace::Workspace;

/// Set wherever `refactor` runs what it takes for a real server.
const WANTS_SERVER: &str = "REFACTOR_WANTS_SERVER";
const SEARCH_LIMIT: Duration = Duration::from_secs(60);

#[derive(Debug, clap::Args)]
pub struct Arguments {
    /// The server to stand in for, by its name under [servers] in refactor.toml
    #[arg(long, value_name = "NAME", default_value = "rust")]
    language: String,
    /// Passed on to the server; --version prints the server's
    #[arg(trailing_var_arg = true, allow_hyphen_values = true, value_name = "ARGUMENT")]
    passed: Vec<String>,
}

/// Under the server's name, as through a symlink, the program is `refactor lsp`.
pub fn with_implied_command(mut arguments: Vec<OsString>) -> Vec<OsString> {
    if arguments.first().is_some_and(|program| Path::new(program).ends_with("rust-analyzer")) {
        arguments.insert(1, "lsp".into());
    }
    arguments
}

/// A proxy that is installed under the server's name fails the search's probe, and is passed over.
pub(super) fn prevent_nesting(environment: &mut Environment) -> Result<(), Error> {
    if environment.get(WANTS_SERVER).is_some() {
        let message = "`refactor lsp` was started where a real language server is wanted";
        return Err(Error::new(
            ErrorKind::Usage,
            message,
            "name the server itself in refactor.toml",
        ));
    }
    environment.set(WANTS_SERVER, "1");
    Ok(())
}

impl Arguments {
    pub(super) fn profile(&self, Workspace { root, home }: &Workspace) -> Result<Profile, Error> {
        let (profile, untrusted) = refactor_engine::editor::profile(root, home, &self.language)?;
        if let Some(warning) = untrusted {
            terminal::remark(&format!("warning ({}): {}\n", warning.kind, warning.message));
        }
        Ok(profile)
    }

    pub(super) fn server_command(
        &self,
        profile: &Profile,
        workspace: &Workspace,
        environment: &Environment,
    ) -> Result<(Command, Installation), Error> {
        // Shared with the server that checks renames, which then finds the build scripts built.
        let store = refactor_disk::Store::new(&workspace.home, &workspace.root);
        let (state, budget) = (store.ensure_dir()?.join("server"), Budget::new(SEARCH_LIMIT));
        let (mut command, installation) =
            profile.relayed_command(&workspace.root, &state, environment, &budget)?;
        command.args(self.meant_for(profile));
        Ok((command, installation))
    }

    fn meant_for(&self, profile: &Profile) -> impl Iterator<Item = &String> {
        self.passed
            .iter()
            .filter(|it| *it != "--stdio" && !profile.relay.idle_arguments.contains(it))
    }

    /// Does what the arguments ask for, if that is not a session: the version, or a subcommand.
    pub(super) fn answer_query(
        &self,
        folder: &Path,
        environment: &Environment,
    ) -> Result<Option<ExitCode>, Error> {
        if self.passed.is_empty() {
            return Ok(None);
        }
        let workspace = Workspace::around(folder, environment)?;
        let profile = self.profile(&workspace)?;
        let wants_version = self.passed.iter().any(|it| it == "--version" || it == "-V");
        let is_query = self.meant_for(&profile).next().is_some_and(|first| !first.starts_with('-'))
            || self.passed.iter().any(|it| profile.relay.query_arguments.contains(it));
        if !wants_version && !is_query {
            return Ok(None);
        }
        let (mut command, installation) = self.server_command(&profile, &workspace, environment)?;
        if wants_version {
            let printed = terminal::print(format!("{}\n", installation.version).as_bytes());
            return Ok(Some(ExitCode::from(u8::from(!printed))));
        }
        let cause = command.current_dir(folder).exec();
        Err(Error::io("run", command.get_program().as_ref(), &cause))
    }
}
