//! From the name that a caller gave to the places that it could mean.

mod handle;
mod locate;
mod spec;

use std::sync::Arc;

pub(crate) use locate::{Candidate, ambiguous, locate, locate_one};
use refactor_syntax::{Container, Declaration, Kind, Language};

use crate::api::Result;
use crate::languages::rust::EXTENSIONS;
use crate::semantics::Session;
use crate::workspace::{Needle, Source, View};

/// A bare name means a key of a data file only if no code declares it.
#[derive(Clone, Copy)]
enum Tier {
    Code,
    Data,
}

/// The files that hold `word`. Ignored ones count only for Rust, where the module tree tells which matter.
fn sources(session: &Session, view: &View, tier: Tier, word: &str) -> Result<Vec<Arc<Source>>> {
    let files = session.files();
    let needle = if word.is_empty() { Needle::Text("") } else { Needle::Word(word) };
    let (mut found, others) = match tier {
        Tier::Code => {
            (files.containing(view, EXTENSIONS, needle)?, Language::OTHER_CODE_EXTENSIONS)
        }
        Tier::Data => (Vec::new(), Language::DATA_EXTENSIONS),
    };
    found.extend(
        files.containing(view, others, word)?.into_iter().filter(|it| !files.is_ignored(&it.path)),
    );
    Ok(found)
}

/// The declaration's name with its enclosing items in its file, as a caller may write it.
pub(crate) fn qualified(declaration: &Declaration) -> String {
    match declaration.parent() {
        _ if declaration.kind == Kind::Impl => declaration.name.clone(),
        Some(Container { name, implements: Some(implemented), .. }) => {
            format!("<{name} as {implemented}>::{}", declaration.name)
        }
        _ => declaration
            .containers
            .iter()
            .map(|it| it.name.as_str())
            .chain([declaration.name.as_str()])
            .collect::<Vec<_>>()
            .join("::"),
    }
}
