//! Files that are checked again before the commit, besides those that the plan changes.
//!
//! Editors ignore the lock, and the checks can take minutes. A call that is written meanwhile in
//! another file would be left with the old name.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::sync::Arc;

use refactor_text::Digest;

use super::proposal::{Proposal, Search};
use crate::api::{Error, ErrorKind, Result};
use crate::semantics::Session;
use crate::workspace::View;

#[derive(Default)]
pub(crate) struct ReadSet {
    searches: BTreeSet<Search>,
    /// The text of each file that a search finds.
    found: BTreeMap<PathBuf, Arc<str>>,
    /// By language.
    manifests: BTreeMap<String, BTreeMap<PathBuf, Digest>>,
}

impl ReadSet {
    /// Empty, at no cost, for a plan that depends on no name or was made without a daemon.
    pub fn of(session: &Session, proposal: &Proposal) -> Result<Self> {
        match session.task.state.is_resident() {
            true => Self::read(session, proposal.searches().clone()),
            false => Ok(Self::default()),
        }
    }

    fn read(session: &Session, searches: BTreeSet<Search>) -> Result<Self> {
        let mut set = Self::default();
        for (name, word) in &searches {
            let Some(language) = session.languages().find(|it| it.profile().name == *name) else {
                continue;
            };
            let found = language.search(session, &View::default(), word)?;
            set.found.extend(found.iter().map(|it| (it.path.clone(), it.text.clone())));
            set.manifests.extend(language.manifests(session).map(|it| (name.clone(), it)));
        }
        Ok(Self { searches, ..set })
    }

    /// Refuses if a plan made in `session`, a later one, could be different.
    pub fn confirm(&self, session: &Session) -> Result<()> {
        let now = Self::read(session, self.searches.clone())?;
        let mut changed = differing(&self.found, &now.found);
        for (language, then) in &self.manifests {
            changed.extend(
                now.manifests.get(language).map(|now| differing(then, now)).unwrap_or_default(),
            );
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
}

fn differing<'a, T: PartialEq>(
    a: &'a BTreeMap<PathBuf, T>,
    b: &'a BTreeMap<PathBuf, T>,
) -> BTreeSet<&'a PathBuf> {
    a.keys().chain(b.keys()).filter(|path| a.get(*path) != b.get(*path)).collect()
}
