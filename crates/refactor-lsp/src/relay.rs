//! What the proxy needs to run a server for another client, whose settings then apply.

use std::path::Path;
use std::process::Command;

use refactor_process::{Budget, Environment};

pub use crate::frame::{encode as encode_frame, read as read_frame};
pub use crate::uri::{from_path as uri_of, to_path as path_of};
use crate::{Installation, LspError, Profile};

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
