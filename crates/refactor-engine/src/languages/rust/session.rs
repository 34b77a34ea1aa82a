//! A session, with what Rust keeps between requests.

use std::path::PathBuf;
use std::sync::Arc;

use super::cache::Targets;
use super::{ModuleTree, Project, Rust};
use crate::api::Result;
use crate::semantics::Session;
use crate::workspace::View;

#[derive(Clone, Copy)]
pub(crate) struct RustSession<'a> {
    session: &'a Session<'a>,
    rust: &'a Rust,
}

impl<'a> std::ops::Deref for RustSession<'a> {
    type Target = Session<'a>;

    fn deref(&self) -> &Session<'a> {
        self.session
    }
}

impl<'a> RustSession<'a> {
    pub(super) fn new(rust: &'a Rust, session: &'a Session<'a>) -> Self {
        Self { session, rust }
    }

    pub fn start_server(&self) -> Result<()> {
        self.session.start_server(self.rust)
    }

    pub fn standard_library(&self) -> Result<Option<PathBuf>> {
        self.session.standard_library(self.rust)
    }

    fn project(&self) -> Result<Arc<Project>> {
        let environment = &self.task.call.environment;
        if let Some(project) = self.rust.cache.project().filter(|it| it.is_for(environment)) {
            return Ok(project);
        }
        let (project, targets) =
            self.rust.cache.load(&self.cache, environment, self.task.budget)?;
        if targets == Targets::Changed {
            self.cache.reload(self.rust);
        }
        Ok(project)
    }

    pub fn modules(&self, view: &View) -> Result<Arc<ModuleTree>> {
        Ok(self.rust.cache.modules(self.project()?, self.files(), view))
    }
}
