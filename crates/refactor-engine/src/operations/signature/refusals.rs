//! The refusals that `signature` has in every language.

use crate::api::report::Site;
use crate::api::request::Unresolved;
use crate::api::{Error, ErrorKind, Flag, Text, count, text};

pub(crate) fn by_hand() -> Text {
    text![
        "add ",
        Unresolved::Keep,
        ", and change what is listed yourself, with edit steps in the same ",
        Command::Batch
    ]
}

/// The ledger asks whether a site is this symbol, which is not in doubt for the `unclear` ones.
pub(crate) fn explain_unclear(mut error: Error, unclear: &[String], name: &str) -> Error {
    let is_unclear = |site: &Site| site.id.as_ref().is_some_and(|id| unclear.contains(id));
    if error.kind == ErrorKind::Unresolved && error.sites.iter().all(is_unclear) {
        error.message = format!(
            "{} of `{name}` cannot be rewritten with certainty",
            count(error.sites.len(), "use")
        )
        .into();
        error.hint =
            text![by_hand(), "; ", Flag::EditSite, " ID wraps a value in a closure all the same"];
    }
    error
}

pub(crate) fn unsupported_flag(flag: Flag, language: &str) -> Error {
    let message = text![flag, format!(" does not work in {language}")];
    let hint = text!["leave it out, and make that part of the change with ", Command::Edit];
    Error::new(ErrorKind::Unsupported, message, hint)
}

/// `uses` are those of a removed parameter, and there is at least one.
pub(crate) fn in_use(function: &str, name: &str, uses: Vec<Site>, hint: impl Into<Text>) -> Error {
    let Site { path, line, .. } = &uses[0];
    let message = format!("`{function}` uses its parameter `{name}`, first at {path}:{line}");
    Error::new(ErrorKind::InUse, message, hint).at(uses)
}

pub(crate) fn name_taken(function: &str, name: &str, site: Site) -> Error {
    let Site { path, line, .. } = &site;
    let message = format!("`{function}` at {path}:{line} would have two parameters named `{name}`");
    let hint = text!["choose another name, or add ", Flag::Rename, format!(" {name}=NEW")];
    Error::new(ErrorKind::Conflict, message, hint).at([site])
}

/// `calls` stand where `operator` cannot, and there is at least one.
pub(crate) fn unfit_callers(function: &str, operator: &str, calls: Vec<Site>) -> Error {
    let Site { path, line, .. } = &calls[0];
    let uses = count(calls.len(), "use");
    let message = format!(
        "the code around {uses} of `{function}` cannot {operator}, the first at {path}:{line}"
    );
    let hint = text![
        "change the callers too with ",
        Flag::From,
        " CALLER, or say what to write there with ",
        Flag::AtCalls,
        ", in which `$` is the call"
    ];
    Error::new(ErrorKind::Conflict, message, hint).at(calls)
}
