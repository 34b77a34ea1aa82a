//! The files of a language, and the words in them.

use std::path::Path;
use std::sync::Arc;

use refactor_lsp::Profile;
use refactor_syntax::Mention;

use crate::api::Result;
use crate::semantics::Session;
use crate::workspace::{Source, View};

pub(super) fn mentions(source: &Source, name: &str) -> Result<Vec<Mention>> {
    Mention::all(source.language, &source.text, name).map_err(|it| source.past_limit(it))
}

pub(super) fn holds(source: &Source, word: &str) -> bool {
    word.is_empty() || refactor_text::whole_words(&source.text, word).next().is_some()
}

/// The profile's files that hold `name` as a word.
pub(super) fn holders(
    session: &Session,
    view: &View,
    profile: &Profile,
    name: &str,
) -> Result<Vec<Arc<Source>>> {
    sources(session, view, |path| profile.language_id(path).is_some(), |it| holds(it, name))
}

/// In order. Ignored files are build output, and left out.
pub(super) fn sources(
    session: &Session,
    view: &View,
    is_read: impl Fn(&Path) -> bool,
    is_wanted: impl Fn(&Source) -> bool,
) -> Result<Vec<Arc<Source>>> {
    let files = session.files();
    let paths = files.paths(view, |path| is_read(path) && !files.is_ignored(path))?;
    let mut found = Vec::<Arc<Source>>::new();
    for path in paths
        .iter()
        .map(|it| if view.overlay().contains_key(it) { it.clone() } else { files.real(it) })
    {
        session.task.budget.check()?;
        found.extend(files.get(view, &path)?.filter(|it| is_wanted(it)));
    }
    found.sort_by(|a, b| a.path.cmp(&b.path));
    found.dedup_by(|a, b| a.path == b.path);
    Ok(found)
}
