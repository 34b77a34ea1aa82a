//! The files that a checker reads though they are not source code: JSON modules, and what Go embeds
//! or assembles.

use std::path::{Path, PathBuf};

use refactor_lsp::{Driver, Profile};

use super::super::search;
use crate::api::Result;
use crate::semantics::Session;
use crate::workspace::{Source, View};

/// Each of `inputs` with each source file that may include it. The checker then tells which do.
pub(in crate::languages::generic) fn includers(
    session: &Session,
    profile: &Profile,
    inputs: &[&Path],
) -> Result<Vec<(PathBuf, PathBuf)>> {
    let driver = profile.checker.as_ref().map(|it| it.driver);
    let is_near = |input: &Path, source: &Path| match driver {
        Some(Driver::Tsc) => input.extension().is_some_and(|it| it == "json"),
        // A pattern cannot lead out of its package's folder.
        Some(Driver::Go) => source.parent().is_some_and(|it| input.starts_with(it)),
        _ => false,
    };
    let names = |input: &Path, source: &Source| match driver {
        Some(Driver::Go) if input.extension().is_some_and(|it| it == "s") => true,
        Some(Driver::Go) => source.text.contains("//go:embed"),
        _ => input.file_name().is_some_and(|it| source.text.contains(&*it.to_string_lossy())),
    };
    if inputs.is_empty() || !matches!(driver, Some(Driver::Tsc | Driver::Go)) {
        return Ok(Vec::new());
    }
    let is_read = |path: &Path| {
        profile.language_id(path).is_some() && inputs.iter().any(|it| is_near(it, path))
    };
    let mut found = Vec::new();
    for source in search::sources(session, &View::default(), is_read, |_| true)? {
        let own = inputs.iter().filter(|it| is_near(it, &source.path) && names(it, &source));
        found.extend(own.map(|it| (it.to_path_buf(), source.path.clone())));
    }
    Ok(found)
}
