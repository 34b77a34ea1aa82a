//! `move`.
//!
//! ```text
//! mod a { use std::fs; fn size() { fs::.. } fn f() { size() } }
//! mod b {}
//!
//! mod a { use crate::b::size; fn f() { size() } }
//! mod b { use std::fs; pub(crate) fn size() { fs::.. } }
//! ```
//!
//! | step | reads | where |
//! |---|---|---|
//! | what moves, and where to | the request | `selection`, `destination`, `files`, `merge` |
//! | the uses of each item follow it | an `Item`, with its ledger | `users`, `calls`, `exports`, `stand_ins` |
//! | the moved text keeps its meaning | a `Job`, one for each module that text leaves | `names`, `paths`, `members`, `crates` |
//! | all of that is carried out | the `Changes` that those have gathered | `transfer`, `dependencies` |

mod calls;
mod changes;
mod clipboard;
mod crates;
mod dependencies;
mod destination;
mod expansions;
mod exports;
mod files;
mod job;
mod limits;
mod members;
mod merge;
mod methods;
mod names;
mod owner;
mod paths;
mod privacy;
mod selection;
mod stand_ins;
mod steps;
mod supply;
mod surroundings;
mod traits;
mod transfer;
mod users;
mod visibility;

use changes::Changes;
pub(super) use files::halfway;
use job::{Item, Job};
use refactor_text::TextSize;

use crate::api::request::{Level, Move};
use crate::api::{Error, ErrorKind, Result, Text, text};
use crate::languages::rust::{RustSession, Scopes};
use crate::operations::relocate::{Anchor, one_declaration};
use crate::semantics::Moved;
use crate::workspace::{Plan, Source, View};
use destination::Destination;
use selection::Named;

pub(crate) fn plan(
    session: &RustSession,
    view: &View,
    request: &Move,
    moved: &Moved,
) -> Result<Plan> {
    let scopes = Scopes::new(session, view)?;
    let symbols = match moved {
        Moved::Path(path) if request.into.is_some() => return merge::plan(&scopes, request, path),
        Moved::Path(path) => return files::plan(&scopes, request, path),
        Moved::Symbols(symbols) => symbols,
    };
    let mut named = Vec::new();
    for (given, found) in request.symbol.iter().zip(symbols) {
        let (source, item) = one_declaration(session, view, given, found)?;
        session.files().confined(&source.path)?;
        named.push(Named::new(&scopes, &source, item)?);
    }
    let to = match Anchor::of(session, view, request)? {
        Some(anchor) => Destination::beside(&scopes, &anchor)?,
        None if request.destination().starts_with("impl ") => {
            Destination::in_impl(&scopes, request.destination(), &named[0])?
        }
        None => Destination::parse(&scopes, &named[0].from, request.destination())?,
    };
    steps::plan(&scopes, request, named, to)
}

fn by_hand() -> Text {
    text!["move it with ", Command::Batch, " and edit steps, and ", Level::Compile]
}

fn unsupported(source: &Source, offset: TextSize, message: String) -> Error {
    Error::new(ErrorKind::Unsupported, message, by_hand()).at([source.site(offset)])
}
