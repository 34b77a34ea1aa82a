//! From the name that a caller gave to the places that it could mean.

mod handle;
mod locate;
mod spec;

use std::sync::Arc;

pub(crate) use locate::{
    Candidate, ambiguous, by_file_name, locate, locate_in_language, locate_one, mentioned,
};
use refactor_syntax::Language;
pub(crate) use spec::SymbolPath;

use super::Session;
use crate::api::Result;
use crate::workspace::{Source, View};

/// A bare name means a key of a data file only if no code declares it.
#[derive(Clone, Copy)]
enum Tier {
    Code,
    Data,
}

/// The files that hold `word`. Whether ignored ones count is the default language's to say for its own.
fn sources(session: &Session, view: &View, tier: Tier, word: &str) -> Result<Vec<Arc<Source>>> {
    let (mut found, others) = match tier {
        Tier::Code => (
            session.default_language().search(session, view, word)?,
            Language::OTHER_CODE_EXTENSIONS,
        ),
        Tier::Data => (Vec::new(), Language::DATA_EXTENSIONS),
    };
    let files = session.files();
    found.extend(
        files
            .readable_containing(view, others, word)?
            .into_iter()
            .filter(|it| !files.is_ignored(&it.path)),
    );
    Ok(found)
}
