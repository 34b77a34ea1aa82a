//! Which files git ignores. The patterns are matched here, which needs neither a repository nor a
//! process. Where they exclude a file, git has the last word: a tracked file is never ignored.

use std::collections::{BTreeSet, HashMap};
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, OnceLock, PoisonError};
use std::time::Duration;

use ignore::gitignore::{Gitignore, GitignoreBuilder, gitconfig_excludes_path};
use refactor_process::{Budget, work_tree};

const LISTING_LIMIT: Duration = Duration::from_secs(60);

#[derive(Default)]
pub(super) struct IgnoreRules {
    /// The rules from outside the root's own folders, strongest first.
    outer: OnceLock<Vec<Gitignore>>,
    /// The `.gitignore` of each folder at or under the root, by absolute path.
    inner: Mutex<HashMap<PathBuf, Gitignore>>,
    unignored: OnceLock<Option<BTreeSet<PathBuf>>>,
}

impl IgnoreRules {
    pub fn exclude(&self, root: &Path, path: &Path) -> bool {
        let git_counts_it = || {
            let list = || {
                work_tree::files(root, &[], &Budget::new(LISTING_LIMIT)).map(BTreeSet::from_iter)
            };
            let Some(files) = self.unignored.get_or_init(list) else { return false };
            // A folder counts if a file in it does.
            files.range(path.to_owned()..).next().is_some_and(|it| it.starts_with(path))
        };
        self.match_patterns(root, path) && !git_counts_it()
    }

    fn match_patterns(&self, root: &Path, path: &Path) -> bool {
        let outer = self.outer.get_or_init(|| outer_rules(root));
        let mut inner = self.inner.lock().unwrap_or_else(PoisonError::into_inner);
        let mut full_path = root.to_owned();
        let mut parts = path.components().peekable();
        // From the top down, since nothing under an excluded folder can be included again.
        while let Some(part) = parts.next() {
            if !inner.contains_key(&full_path) {
                inner.insert(full_path.clone(), read(&full_path, &full_path.join(".gitignore")));
            }
            full_path.push(part);
            let is_folder =
                parts.peek().is_some() || path.as_os_str().as_encoded_bytes().ends_with(b"/");
            let nearest_first =
                full_path.ancestors().skip(1).filter_map(|folder| inner.get(folder));
            let mut verdicts =
                nearest_first.chain(outer).map(|rules| rules.matched(&full_path, is_folder));
            if verdicts
                .find(|verdict| !verdict.is_none())
                .is_some_and(|verdict| verdict.is_ignore())
            {
                return true;
            }
        }
        false
    }
}

fn outer_rules(root: &Path) -> Vec<Gitignore> {
    let Some(top) = work_tree::top(root) else {
        return Vec::new();
    };
    let above = root.ancestors().skip(1).take_while(|folder| folder.starts_with(top));
    let mut rules: Vec<_> = above.map(|folder| read(folder, &folder.join(".gitignore"))).collect();
    rules.push(read(top, &repository(top).join("info/exclude")));
    rules.extend(gitconfig_excludes_path().map(|file| read(top, &file)));
    rules
}

/// Whether the work tree is, or once was, a sparse checkout.
pub(super) fn may_be_sparse(root: &Path) -> bool {
    work_tree::top(root).is_some_and(|top| git_folder(top).join("info/sparse-checkout").exists())
}

/// In a linked work tree, `.git` is a file that leads to it.
fn git_folder(top: &Path) -> PathBuf {
    let folder = top.join(".git");
    text_of(&folder).strip_prefix("gitdir: ").map_or(folder, |own| top.join(own.trim_end()))
}

/// The folder that all work trees share.
fn repository(top: &Path) -> PathBuf {
    let folder = git_folder(top);
    folder.join(text_of(&folder.join("commondir")).trim_end())
}

fn read(base: &Path, file: &Path) -> Gitignore {
    let mut builder = GitignoreBuilder::new(base);
    for line in text_of(file).trim_start_matches(refactor_text::BOM).lines() {
        // Git passes over a malformed pattern too.
        let _ = builder.add_line(None, line);
    }
    builder.build().unwrap_or_else(|_| Gitignore::empty())
}

/// Empty for anything but a readable regular file.
fn text_of(file: &Path) -> String {
    let bytes = file.is_file().then(|| fs::read(file).ok()).flatten();
    String::from_utf8_lossy(&bytes.unwrap_or_default()).into_owned()
}
