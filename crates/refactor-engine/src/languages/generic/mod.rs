//! Languages other than Rust. Their servers differ only in their profiles, and their syntax is the
//! syntax crate's business, so nothing here names one.

mod analyzer;
mod bindings;
pub(crate) mod compile;
mod compile_commands;
mod delete;
mod dependents;
mod exposure;
mod ledger;
mod links;
mod messages;
mod rename;
mod tokens;
mod verdicts;

use std::path::Path;
use std::sync::Arc;

pub(crate) use analyzer::{check as check_with_server, diagnostics};
pub(crate) use bindings::Renamed;
pub(crate) use delete::plan as delete;
pub(crate) use ledger::Ledger;
use refactor_lsp::Profile;
use refactor_syntax::Mention;
pub(crate) use rename::plan as rename;

use crate::api::{Error, ErrorKind, Result};
use crate::semantics::{Candidate, Session, ambiguous, locate};
use crate::workspace::{Source, View};

/// What `symbol` names, if that is in a language other than Rust.
pub(crate) fn candidates(
    session: &Session,
    view: &View,
    symbol: &str,
) -> Result<Option<Vec<Candidate>>> {
    start_early(session, view, symbol)?;
    let found = match locate(session, view, symbol) {
        Ok(found) => found,
        Err(error) if error.kind == ErrorKind::NotFound => {
            return in_unparsed_languages(session, view, symbol);
        }
        Err(error) => return Err(error),
    };
    let profile = |it: &Candidate| {
        it.source.edition.is_none().then(|| session.task.settings.profile_for(&it.source.path))
    };
    let profiles: Vec<_> =
        found.iter().map(|it| profile(it).map(|it| it.map(|it| it.name))).collect();
    match &profiles[0] {
        first if profiles.iter().any(|it| it != first) => Err(ambiguous(symbol, &found)),
        None => Ok(None),
        Some(_) => Ok(Some(found)),
    }
}

/// A name that only Rust can have lets that server load while its files are searched.
fn start_early(session: &Session, view: &View, symbol: &str) -> Result<()> {
    let (files, others) = (session.files(), refactor_syntax::Language::OTHER_CODE_EXTENSIONS);
    let name = symbol.rsplit(|it| !refactor_text::is_word_char(it)).next().unwrap_or_default();
    let is_first = session.workspace.running.borrow().is_empty() && !symbol.contains('@');
    if is_first
        && files.root.join("Cargo.toml").is_file()
        && session.task.settings.own_profiles().next().is_none()
        && files.containing(view, others, name)?.is_empty()
    {
        // If it cannot start, that is reported when it is needed.
        let _ = session.start_server();
    }
    Ok(())
}

/// Without a parser no declaration is known, so every word of that name is a candidate.
fn in_unparsed_languages(
    session: &Session,
    view: &View,
    symbol: &str,
) -> Result<Option<Vec<Candidate>>> {
    for profile in session
        .task
        .settings
        .own_profiles()
        .filter(|_| symbol.chars().all(refactor_text::is_word_char))
    {
        let mut found = Vec::new();
        for source in
            holders(session, view, &profile, symbol)?.into_iter().filter(|it| it.language.is_none())
        {
            found.extend(words(&source, symbol)?);
        }
        if !found.is_empty() {
            return Ok(Some(found));
        }
    }
    Ok(None)
}

/// The tokens of one file that could be a name.
pub(crate) fn words(source: &Arc<Source>, name: &str) -> Result<Vec<Candidate>> {
    let declarations = source.declarations()?;
    let candidate = |it: Mention| {
        let declaration =
            declarations.iter().find(|own| own.name_range.contains_range(it.range)).cloned();
        Candidate { source: source.clone(), range: it.range, declaration }
    };
    let is_code = |it: &Mention| it.usage.is_code();
    Ok(mentions(source, name)?.into_iter().filter(is_code).map(candidate).collect())
}

fn mentions(source: &Source, name: &str) -> Result<Vec<Mention>> {
    Mention::all(source.language, &source.text, name).map_err(|it| source.past_limit(it))
}

fn holds(source: &Source, word: &str) -> bool {
    refactor_text::whole_words(&source.text, word).next().is_some()
}

/// The profile's files that hold `name` as a word.
fn holders(
    session: &Session,
    view: &View,
    profile: &Profile,
    name: &str,
) -> Result<Vec<Arc<Source>>> {
    sources(session, view, |path| profile.language_id(path).is_some(), |it| holds(it, name))
}

/// In order. Ignored files are build output, and left out.
fn sources(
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

/// The servers of the files that a plan changes.
pub(crate) fn profiles_of(session: &Session, plan: &crate::workspace::Plan) -> Vec<Profile> {
    let sources = plan.changes.iter().flat_map(|it| it.before.iter().chain(&it.after));
    let mut profiles: Vec<_> =
        sources.filter_map(|it| session.task.settings.profile_for(&it.path)).collect();
    profiles.sort_by(|a, b| a.name.cmp(&b.name));
    profiles.dedup();
    profiles
}

pub(crate) fn profile_of(session: &Session, source: &Source) -> Result<Profile> {
    session.task.settings.profile_for(&source.path).ok_or_else(|| {
        let message = format!("no language server is set up for {}", source.name);
        Error::new(
            ErrorKind::Unsupported,
            message,
            "use `refactor edit`, or add a server for it under [servers] in refactor.toml",
        )
    })
}

/// For the operations that exist for Rust alone.
pub(crate) fn require_rust(
    session: &Session,
    view: &View,
    symbol: &str,
    command: &str,
) -> Result<()> {
    let Some(found) = candidates(session, view, symbol)? else { return Ok(()) };
    let message =
        format!("`{command}` works on Rust alone, and `{symbol}` is in {}", found[0].source.name);
    let hint = "find its uses with `refactor refs`, then change them with `refactor batch`";
    Err(Error::new(ErrorKind::Unsupported, message, hint).at([found[0].site()]))
}
