//! From a handle to its declaration, in the bytes as they are now.

use std::sync::Arc;

use refactor_text::Handle;

use super::locate::{Candidate, ambiguous};
use super::{Tier, sources};
use crate::api::{Error, ErrorKind, Result, text};
use crate::semantics::{Session, handles};
use crate::workspace::{Source, View, qualified};

pub(super) fn by_handle(session: &Session, view: &View, handle: Handle) -> Result<Vec<Candidate>> {
    let files = session.files();
    let remembered = handles::recall(&session.task.state.store, handle);
    // A handle covers its file's name, so no other file can hold it.
    let searched = match &remembered {
        Some(known) => Vec::from_iter(files.get(view, &files.root.join(&known.path))?),
        None => [sources(session, view, Tier::Code, "")?, sources(session, view, Tier::Data, "")?]
            .concat(),
    };
    let declared = |source: &Arc<Source>| {
        let declarations = source.declarations().unwrap_or_default();
        declarations.into_iter().map(|it| Candidate::declared(source, it)).collect::<Vec<_>>()
    };
    let mut found = Vec::new();
    for source in &searched {
        session.task.budget.check()?;
        found.extend(declared(source).into_iter().filter(|it| it.handle() == Some(handle)));
    }
    if found.len() > 1 {
        return Err(ambiguous(&handle.to_string(), &found));
    }
    // Which of several identical declarations was meant is unknown, so the last one left is a guess.
    let Some(known) = remembered.filter(|it| found.is_empty() || it.is_shared) else {
        let message =
            format!("no declaration has the handle {handle}: its text has changed, or it is gone");
        let hint = text![
            Command::Find.on("NAME"),
            " and ",
            Command::Outline.on("FILE"),
            " print today's handles"
        ];
        return if found.is_empty() {
            Err(Error::new(ErrorKind::Stale, message, hint))
        } else {
            Ok(found)
        };
    };
    let is_it =
        |it: &Candidate| it.declaration.as_ref().is_some_and(|it| qualified(it) == known.qualified);
    let mut successors: Vec<_> = searched.iter().flat_map(declared).filter(is_it).collect();
    if successors.is_empty() {
        let last = known.qualified.rsplit([':', ' ']).next().unwrap_or_default();
        successors.extend(
            sources(session, view, Tier::Code, last)?.iter().flat_map(declared).filter(is_it),
        );
    }
    let (what, place) = (&known.qualified, known.path.display());
    let (problem, hint) = match &successors[..] {
        [] => (
            format!("`{what}` is no longer in {place}"),
            text![Command::Outline.on("FILE"), " shows what is there now"],
        ),
        _ if known.is_shared => (
            format!("it stood for several identical declarations of `{what}`, and one has changed"),
            "read them, then name one as shown".into(),
        ),
        [only] if let Some(now) = only.handle() => (
            format!("`{what}` has changed since, and is {now} now"),
            text![Command::Read, " shows it as it is; then use the new handle"],
        ),
        _ => (
            format!("`{what}` has changed since, and several declarations have that name"),
            "read them, then name one as shown".into(),
        ),
    };
    Err(Error::new(ErrorKind::Stale, format!("the handle {handle} is stale: {problem}"), hint)
        .at(successors.iter().map(Candidate::site)))
}
