//! `move`: what the caller names, and which language plans it.

use std::path::Path;

use super::files;
use crate::api::request::Move;
use crate::api::{Error, ErrorKind, Result, text};
use crate::semantics::{Moved, Session, locate_in_language};
use crate::workspace::{Plan, View};

pub(crate) fn plan(session: &Session, view: &View, request: &Move) -> Result<Plan> {
    let usage = |message: &str| {
        let hint =
            text!["give symbols or one path with ", Flag::To, ", or one file with ", Flag::Into];
        Err(Error::new(ErrorKind::Usage, message, hint))
    };
    if request.to.is_some() == request.into.is_some() {
        return usage("a move needs one destination");
    }
    if let [given] = &request.symbol[..]
        && let Some(plan) = plan_path(session, view, request, given)?
    {
        return Ok(plan);
    }
    if request.into.is_some() {
        let message = format!("there is no source file `{}`", request.symbol.join(" "));
        return Err(Error::new(
            ErrorKind::NotFound,
            message,
            text!["name one file, or use ", Flag::To],
        ));
    }
    let located = request.symbol.iter().map(|it| locate_in_language(session, view, it));
    let (languages, found): (Vec<_>, Vec<_>) =
        located.collect::<Result<Vec<_>>>()?.into_iter().unzip();
    match languages.first() {
        Some(first) if languages.iter().all(|it| it.is(*first)) => {
            first.plan_move(session, view, request, Moved::Symbols(found))
        }
        Some(_) => usage("the symbols of one move must be in one language"),
        None => usage("there is nothing to move"),
    }
}

/// `None` unless `given` is a file or a folder with source code. A declaration wins over a folder of
/// its name if the destination is a file, or a Rust module.
fn plan_path(session: &Session, view: &View, request: &Move, given: &str) -> Result<Option<Plan>> {
    let path = session.path(Path::new(given));
    let inside = session
        .files()
        .paths(view, |it| it.starts_with(&path) && !session.files().is_ignored(it))?;
    let mut languages: Vec<_> =
        session.languages().filter(|own| inside.iter().any(|it| own.owns(it))).collect();
    languages.sort_by_key(|own| std::cmp::Reverse(inside.iter().filter(|it| own.owns(it)).count()));
    let Some(language) = languages.first() else { return Ok(None) };
    let is_to_a_file = session.language_of(Path::new(request.destination())).is_some();
    let is_bare = !inside.contains(&path) && !given.contains('/');
    if is_bare && (is_to_a_file || language.is(session.default_language())) {
        return Ok(None);
    }
    if let Some(other) = languages.get(1) {
        let (first, second) = (&language.profile().name, &other.profile().name);
        let message = format!(
            "{given} holds {second} files too, and only the imports of {first} would follow"
        );
        let advice = "move the files of each language on their own";
        session.task.risk(crate::api::request::Risk::Unverified, message, advice, Vec::new())?;
    }
    let path = session.files().confined(&files::unlinked(session, Path::new(given))?)?;
    language.plan_move(session, view, request, Moved::Path(path)).map(Some)
}
