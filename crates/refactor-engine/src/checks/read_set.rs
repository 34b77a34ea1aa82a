//! What a plan rests on besides the files that it changes.
//!
//! Editors ignore the lock, and the checks can take minutes. A call that is written meanwhile in
//! another file would be left with the old name.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use refactor_text::Digest;

use crate::api::{Error, ErrorKind, Result};
use crate::languages::rust::{EXTENSIONS, Project};
use crate::semantics::Session;
use crate::workspace::{Needle, Plan, View};

pub(crate) struct ReadSet {
    names: BTreeSet<String>,
    /// The text of each source file that holds one of the names.
    holders: BTreeMap<PathBuf, Arc<str>>,
    project: Option<Arc<Project>>,
    project_files: Option<HashMap<PathBuf, Digest>>,
}

impl ReadSet {
    /// `None`, at no cost, for a plan that depends on no name or was made without a daemon.
    pub fn of(session: &Session, plan: &Plan) -> Result<Option<Self>> {
        let promised = plan.promises.iter().flat_map(|it| it.former_name.iter().chain([&it.name]));
        let names: BTreeSet<_> = promised.chain(&plan.names).cloned().collect();
        let applies = session.task.engine.is_resident() && !names.is_empty();
        applies.then(|| Self::for_names(session, names)).transpose()
    }

    fn for_names(session: &Session, names: BTreeSet<String>) -> Result<Self> {
        let mut holders = BTreeMap::new();
        for name in &names {
            let holding =
                session.files().containing(&View::default(), EXTENSIONS, Needle::Word(name))?;
            holders.extend(holding.iter().map(|it| (it.path.clone(), it.text.clone())));
        }
        let project = session.workspace.project.borrow().clone();
        Ok(Self { names, holders, project, project_files: session.workspace.project_files() })
    }

    /// Refuses if a plan made in `session`, a later one, could be different.
    pub fn confirm(&self, session: &Session) -> Result<()> {
        let now = Self::for_names(session, self.names.clone())?;
        let holders = self.holders.keys().chain(now.holders.keys());
        let mut changed: BTreeSet<_> =
            holders.filter(|path| self.holders.get(*path) != now.holders.get(*path)).collect();
        if let (Some(then), Some(since)) = (&self.project_files, &now.project_files) {
            let paths = then.keys().chain(since.keys());
            let differing = paths.filter(|path| then.get(*path) != since.get(*path));
            changed.extend(differing.filter(|path| self.heeds(path) || now.heeds(path)));
        }
        if changed.is_empty() {
            return Ok(());
        }
        let names: Vec<_> = changed.iter().map(|path| session.files().name(path)).collect();
        let message = format!(
            "{} changed while the change was being checked, so it may no longer be whole",
            names.join(", ")
        );
        Err(Error::new(ErrorKind::Stale, message, "run the command again"))
    }

    /// The lock file is left out: any cargo command may rewrite it, the server's own included.
    fn heeds(&self, project_file: &Path) -> bool {
        !project_file.ends_with("Cargo.lock")
            && self.project.as_ref().is_some_and(|it| it.is_configured_by(project_file))
    }
}
