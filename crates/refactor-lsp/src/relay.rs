//! What is needed to stand between a server and another client, whose settings then apply.

use std::path::Path;
use std::process::Command;

use refactor_process::{Budget, Environment};
use serde::Deserialize;

pub use crate::frame::{encode as encode_frame, read as read_frame};
pub use crate::uri::{from_path as uri_of, to_path as path_of};
use crate::{Installation, LspError, Profile};

/// The part of a [`Profile`] that only a relay reads.
#[derive(Debug, Clone, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Relay {
    /// The request that makes the server read the project again. Without one, it is restarted.
    pub reload: Option<String>,
    /// The experimental capability with which a client asks for the status.
    pub status_capability: Option<String>,
    /// Those of the profile's variables that keep the user's value.
    user_variables: Vec<String>,
    /// The titles of tasks that are the work on a request, and no loading.
    pub request_tasks: Vec<String>,
    /// Whether the server may find references only in the files that are open.
    pub searches_open_files: bool,
    /// Arguments that ask for what the server does anyway.
    pub idle_arguments: Vec<String>,
    /// Flags that make the server print something and end.
    pub query_arguments: Vec<String>,
}

impl Profile {
    /// Finds the server, and gives the command that runs it with the user's tools at hand.
    pub fn relayed_command(
        &self,
        root: &Path,
        state_dir: &Path,
        environment: &Environment,
        budget: &Budget,
    ) -> Result<(Command, Installation), LspError> {
        let mut profile = self.clone();
        profile.variables.retain(|name, _| !self.relay.user_variables.contains(name));
        let installation = Installation::find(&profile, root, environment, budget)?;
        Ok((installation.server_command(&profile, root, state_dir), installation))
    }

    pub fn program(&self) -> &str {
        &self.program
    }

    pub fn status_method(&self) -> Option<&str> {
        self.methods.status.as_deref()
    }

    pub fn file_text_method(&self) -> Option<&str> {
        self.methods.file_text.as_deref()
    }

    pub fn rebuild_method(&self) -> Option<&str> {
        self.rebuild.as_ref().map(|rebuild| rebuild.method.as_str())
    }

    /// Whether a status message says that code which the server has compiled is out of date.
    pub fn asks_for_rebuild(&self, status: &str) -> bool {
        self.rebuild.as_ref().is_some_and(|rebuild| status.contains(&rebuild.notice))
    }
}
