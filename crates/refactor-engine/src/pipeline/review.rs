//! Checks a change that another program makes. Nothing is written or stored.

use std::path::{Path, PathBuf};

use super::dispatch;
use crate::api::Result;
use crate::api::request::{Level, Review};
use crate::checks::{self, Intent, Proposal, TextGuard};
use crate::operations::unfinished;
use crate::semantics::{Session, Task};
use crate::workspace::{Change, Plan, Settings, View};

/// Whether a change to the file could bring an error that a review finds.
pub fn is_reviewed(path: &Path) -> bool {
    refactor_syntax::Language::of_path(path).is_some()
}

pub(super) fn needs_server(review: &Review, settings: &Settings) -> bool {
    let Review::Made { before } = review else { return false };
    let mut profiles = settings.profiles();
    profiles.any(|it| before.iter().any(|(path, _)| it.language_id(path).is_some()))
}

pub(super) fn run(task: &Task, review: &Review) -> Result<()> {
    let session = task.session()?;
    match review {
        Review::Proposed { request } => {
            let proposal = dispatch::propose(&session, &View::default(), request)?;
            let proposal = proposal.guarded(Some(TextGuard::Elisions));
            checks::run(session, &View::default(), proposal, Some(Level::Syntax)).map(drop)
        }
        Review::Made { before } => {
            let (view, plan) = made(&session, before)?;
            let proposal = Proposal::new(&session, plan.clone(), Intent::Edit);
            checks::run(session, &view, proposal, Some(Level::Analyzer))?;
            unfinished::advise(task, &plan);
            Ok(())
        }
    }
}

/// The tree as it was, and the plan that leads from there to the disk.
fn made(session: &Session, before: &[(PathBuf, Option<String>)]) -> Result<(View, Plan)> {
    let (files, mut view, mut changes) = (session.files(), View::default(), Vec::new());
    for (path, text) in before {
        let path = files.confined(path)?;
        let old = text.clone().map(|text| files.source(path.clone(), text));
        changes.push(Change::between(old.clone(), files.get(&View::default(), &path)?));
        view.set(path, old);
    }
    // A file that was only moved takes its old errors along.
    while let Some((gone, new)) = moved(&changes) {
        changes[new] = Change::between(changes[gone].before.clone(), changes[new].after.clone());
        changes.remove(gone);
    }
    Ok((view, Plan::new(String::new(), changes)))
}

/// The indices of a removed file and of a new one with the same text.
fn moved(changes: &[Change]) -> Option<(usize, usize)> {
    changes.iter().enumerate().find_map(|(index, gone)| {
        let old = gone.before.as_ref().filter(|_| gone.after.is_none())?;
        let is_it = |it: &Change| {
            it.before.is_none() && it.after.as_ref().is_some_and(|it| it.text == old.text)
        };
        Some((index, changes.iter().position(is_it)?))
    })
}
