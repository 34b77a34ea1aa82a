//! What only git can say about a work tree: which files count, and which are not checked out.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};

use refactor_process::{Budget, work_tree};

/// The files that are tracked, or untracked and not ignored. `None` if git cannot say.
pub(super) fn unignored(root: &Path, budget: &Budget) -> Option<BTreeSet<PathBuf>> {
    let output =
        run(root, &["ls-files", "-z", "--cached", "--others", "--exclude-standard"], budget)?;
    output.status.success().then(|| entries(&output).map(path).collect())
}

/// The files that a sparse checkout leaves out, and that may hold `word`. `None` if git cannot say.
pub(super) fn left_out(root: &Path, word: &str, budget: &Budget) -> Option<Vec<PathBuf>> {
    let listed = run(root, &["ls-files", "-z", "-t"], budget).filter(|it| it.status.success())?;
    let skipped = entries(&listed).filter_map(|entry| entry.strip_prefix(b"S ")).map(path);
    let mut absent: Vec<_> =
        skipped.filter(|it| root.join(it).symlink_metadata().is_err()).collect();
    if absent.is_empty() {
        return Some(absent);
    }
    let search = ["grep", "--cached", "--no-color", "-z", "-l", "-w", "-F", "-e", word];
    // In a partial clone the texts are missing too. Then any of the files may hold the word.
    let found = run(root, &search, budget)
        .filter(|it| matches!(it.status.code(), Some(0 | 1)) && it.stderr.is_empty());
    if let Some(found) = found {
        let holders: BTreeSet<_> = entries(&found).map(path).collect();
        absent.retain(|it| holders.contains(it));
    }
    Some(absent)
}

fn run(root: &Path, arguments: &[&str], budget: &Budget) -> Option<Output> {
    let mut git = Command::new("git");
    work_tree::confine(&mut git, root).env("GIT_NO_LAZY_FETCH", "1").env("GIT_OPTIONAL_LOCKS", "0");
    git.args(["-c", "grep.fullName=false"]).args(arguments);
    refactor_process::run(&mut git, b"", budget).ok()
}

fn entries(output: &Output) -> impl Iterator<Item = &[u8]> {
    output.stdout.split(|byte| *byte == 0).filter(|entry| !entry.is_empty())
}

fn path(bytes: &[u8]) -> PathBuf {
    OsStr::from_bytes(bytes).into()
}
