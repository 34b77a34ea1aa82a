//! Finds inputs that the copy lacks because they are outside the root or in a skipped folder. The
//! errors of a failed build name them, and from then on they are copied too.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::{Mirror, listing};
use crate::error::Result;
use crate::folder::Folder;
use crate::paths::PathMap;

const EXTRA_INPUTS: &str = "adopted.json";
const MAX_EXTRA_ENTRIES: usize = 50_000;

pub fn extra_inputs(folder: &Folder) -> BTreeSet<PathBuf> {
    folder.load(EXTRA_INPUTS).unwrap_or_default()
}

/// Looks in each text for paths, relative to a folder of the copy, that exist only in the real
/// tree. Says whether there are new ones.
pub fn add_missing_inputs(
    folder: &Folder,
    root: &Path,
    mirror: &Mirror,
    error_texts: &[(PathBuf, String)],
) -> Result<bool> {
    let path_map = PathMap::new(folder.dir());
    let named =
        error_texts.iter().flat_map(|(base, text)| words(text).map(move |word| base.join(word)));
    let named: BTreeSet<_> = named.filter_map(|copy| path_map.real(&copy)).collect();
    let is_missing = |real: PathBuf| {
        !mirror.copied_paths.covers(&real)
            && !root.starts_with(&real)
            && !real.starts_with(folder.dir())
            && !listing::is_cache(&real)
            && listing::has_at_most(MAX_EXTRA_ENTRIES, &real)
    };
    let mut extra_inputs = extra_inputs(folder);
    let before = extra_inputs.len();
    extra_inputs.extend(
        named
            .into_iter()
            .filter(|path| path.to_str().is_some() && path.canonicalize().is_ok_and(is_missing)),
    );
    if extra_inputs.len() > before {
        folder.save(EXTRA_INPUTS, &extra_inputs)?;
    }
    Ok(extra_inputs.len() > before)
}

/// Whatever is quoted, and bare words with a slash.
fn words(text: &str) -> impl Iterator<Item = &str> {
    let quoted = ['`', '"', '\'']
        .into_iter()
        .flat_map(|quote| text.lines().flat_map(move |line| line.split(quote).skip(1).step_by(2)));
    let bare = text
        .split(|c: char| c.is_whitespace() || "`\"'=:(),".contains(c))
        .filter(|word| word.contains('/'));
    quoted.chain(bare).filter(|word| !word.is_empty())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn paths_are_found_quoted_or_bare() {
        let found: Vec<_> =
            words("couldn't read `../a b.txt`\ncargo:rerun-if-changed=../c").collect();
        assert!(found.contains(&"../a b.txt") && found.contains(&"../c"), "{found:?}");
    }
}
