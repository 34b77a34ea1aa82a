//! A session, with what Rust keeps between requests.

use std::path::PathBuf;
use std::sync::Arc;

use super::cache::Targets;
use super::loaded_features::Breadth;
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

    pub fn project(&self) -> Result<Arc<Project>> {
        let environment = &self.task.call.environment;
        let breadth = Breadth::IN_ORDER[self.attempt(self.rust)];
        self.rust.cache.breadth.set(breadth);
        let is_current = |it: &Arc<Project>| it.breadth == breadth && it.is_for(environment);
        if let Some(project) = self.rust.cache.project().filter(is_current) {
            return Ok(project);
        }
        let _step = self.task.budget.step("read the manifests");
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
