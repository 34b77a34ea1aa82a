//! `move`: what the caller names, and which language plans it.

use std::path::Path;
use std::sync::Arc;

use refactor_syntax::Declaration;
use serde_json::json;

use super::files;
use crate::api::request::{Batch, Move, Request};
use crate::api::{Error, ErrorKind, Result, text};
use crate::semantics::{
    Candidate, Moved, Planned, Session, locate, locate_in_language, locate_one,
};
use crate::workspace::{Source, View};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Side {
    Before,
    After,
}

/// The declaration that `--before` or `--after` names.
#[derive(Clone)]
pub(crate) struct Anchor {
    pub side: Side,
    pub source: Arc<Source>,
    pub declaration: Declaration,
}

impl Anchor {
    pub fn of(session: &Session, view: &View, request: &Move) -> Result<Option<Self>> {
        let (side, symbol) = match (&request.before, &request.after) {
            (Some(symbol), _) => (Side::Before, symbol),
            (_, Some(symbol)) => (Side::After, symbol),
            _ => return Ok(None),
        };
        let mut found = locate(session, view, symbol)?;
        if side == Side::After {
            found.reverse();
        }
        let (source, declaration) = one_declaration(session, view, symbol, &found)?;
        session.files().confined(&source.path)?;
        Ok(Some(Self { side, source, declaration }))
    }

    pub fn moves_too(&self) -> Error {
        let message =
            format!("`{}` moves too, so it is no place to move to", self.declaration.name);
        Error::new(ErrorKind::Usage, message, "name a declaration that stays")
            .at([self.source.site(self.declaration.name_range.start())])
    }
}

/// The first of `found`, if they are one symbol's overloads or `cfg` twins.
pub(crate) fn one_declaration(
    session: &Session,
    view: &View,
    symbol: &str,
    found: &[Candidate],
) -> Result<(Arc<Source>, Declaration)> {
    let Some((source, first)) =
        found.first().and_then(|it| Some((&it.source, it.declaration.as_ref()?)))
    else {
        return locate_one(session, view, symbol);
    };
    let is_alike = |other: &Candidate| {
        other.source.path == source.path
            && other.declaration.as_ref().is_some_and(|it| {
                it.containers == first.containers && it.kind.namespace() == first.kind.namespace()
            })
    };
    let has_a_name = !first.kind.is_local() && first.kind != refactor_syntax::Kind::Impl;
    match has_a_name && found.iter().all(is_alike) {
        true => Ok((source.clone(), first.clone())),
        false => locate_one(session, view, symbol),
    }
}

pub(crate) fn plan(session: &Session, view: &View, request: &Move) -> Result<Planned> {
    let usage = |message: &str| {
        let symbols =
            text!["give symbols with ", Flag::To, ", ", Flag::Before, " or ", Flag::After];
        let hint = text![symbols, ", one path with ", Flag::To, ", or one file with ", Flag::Into];
        Err(Error::new(ErrorKind::Usage, message, hint))
    };
    let Move { to, into, before, after, .. } = request;
    if [to, into, before, after].into_iter().flatten().count() != 1 {
        return usage("a move needs one destination");
    }
    if let ([given], None, None) = (&request.symbol[..], before, after)
        && let Some(planned) = plan_path(session, view, request, given)?
    {
        return Ok(planned);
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
            if let Some(planned) = first.plan_membership(session, view, request, &found)? {
                return Ok(planned);
            }
            first.plan_move(session, view, request, Moved::Symbols(found)).map(Planned::Plan)
        }
        Some(_) => usage("the symbols of one move must be in one language"),
        None => usage("there is nothing to move"),
    }
}

/// `None` unless `given` is a file or a folder with source code. A declaration wins over a folder of
/// its name if the destination is a file, or a Rust module.
fn plan_path(
    session: &Session,
    view: &View,
    request: &Move,
    given: &str,
) -> Result<Option<Planned>> {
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
    if let Some(to) = &request.to
        && let Some(halfway) = language.halfway(session, view, &path, to)?
    {
        let unresolved = request.decisions.unresolved;
        let step = |from: &Path, to: &Path| json!({"op": "move", "symbol": from.to_string_lossy(), "to": to.to_string_lossy(), "unresolved": unresolved, "keep_exports": request.keep_exports});
        let steps = vec![step(&path, &halfway), step(&halfway, Path::new(to))];
        return Ok(Some(Planned::Instead(Request::Batch(Batch { steps }))));
    }
    language.plan_move(session, view, request, Moved::Path(path)).map(|it| Some(Planned::Plan(it)))
}
