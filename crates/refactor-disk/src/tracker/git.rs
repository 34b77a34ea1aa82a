//! The files that are not checked out, which only git knows of.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use refactor_process::{Budget, work_tree};

/// The files that a sparse checkout leaves out, and that may hold `word`. `None` if git cannot say.
pub(super) fn left_out(root: &Path, word: &str, budget: &Budget) -> Option<Vec<PathBuf>> {
    let listed = work_tree::git(root, &["ls-files", "-z", "-t"], budget);
    let listed = listed.ok().filter(|it| it.status.success())?;
    let skipped = work_tree::entries(&listed).filter_map(|entry| entry.strip_prefix(b"S "));
    let mut absent: Vec<_> = skipped
        .map(work_tree::path)
        .filter(|it| root.join(it).symlink_metadata().is_err())
        .collect();
    // In a partial clone the texts are missing too. Then any of the files may hold the word.
    if !absent.is_empty()
        && let Some(holders) = work_tree::holders(root, word, &["--cached"], budget)
    {
        let holders = BTreeSet::from_iter(holders);
        absent.retain(|it| holders.contains(it));
    }
    Some(absent)
}
