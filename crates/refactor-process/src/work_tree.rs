//! What git says about the work tree around a folder.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};
use std::time::Duration;

use crate::{Budget, RunError, run};

const ANSWER_LIMIT: Duration = Duration::from_secs(20);
/// Inside a git hook the first five may name another repository. The others change what a pattern means.
const IGNORED_VARIABLES: [&str; 9] = [
    "GIT_DIR",
    "GIT_WORK_TREE",
    "GIT_INDEX_FILE",
    "GIT_COMMON_DIR",
    "GIT_OBJECT_DIRECTORY",
    "GIT_LITERAL_PATHSPECS",
    "GIT_GLOB_PATHSPECS",
    "GIT_NOGLOB_PATHSPECS",
    "GIT_ICASE_PATHSPECS",
];

/// The top of the work tree that holds `path`.
pub fn top(path: &Path) -> Option<&Path> {
    path.ancestors().find(|it| it.join(".git").exists())
}

/// The git folder that all work trees of a repository share. It is read from git's files, since
/// every command needs it and starting git would take longer than many do.
fn common_folder(top: &Path) -> Option<PathBuf> {
    let own = top.join(".git");
    if own.is_dir() {
        return Some(own);
    }
    let own = top.join(read_path(&own)?.strip_prefix("gitdir: ")?);
    read_path(&own.join("commondir")).map_or(own.clone(), |it| own.join(it)).canonicalize().ok()
}

fn read_path(file: &Path) -> Option<String> {
    Some(std::fs::read_to_string(file).ok()?.trim_end_matches(['\r', '\n']).to_owned())
}

/// A path that is the same for `folder` and for its counterparts in the repository's other work
/// trees. In the main work tree, and outside any, it is `folder` itself.
pub fn identity(folder: &Path) -> PathBuf {
    let shared = || {
        let top = top(folder)?;
        let common = common_folder(top)?;
        let main = common.parent().filter(|_| common.ends_with(".git")).unwrap_or(&common);
        Some(main.iter().chain(folder.strip_prefix(top).ok()?).collect())
    };
    shared().unwrap_or_else(|| folder.to_owned())
}

/// The counterparts of `folder` in the repository's other work trees.
pub fn siblings(folder: &Path) -> Vec<PathBuf> {
    let Some((top, common)) = top(folder).and_then(|top| Some((top, common_folder(top)?))) else {
        return Vec::new();
    };
    let linked = common.join("worktrees").read_dir().into_iter().flatten().flatten();
    let linked =
        linked.filter_map(|it| Some(it.path().join(read_path(&it.path().join("gitdir"))?)));
    let marks = common.ends_with(".git").then(|| common.clone()).into_iter().chain(linked);
    let below = folder.strip_prefix(top).unwrap_or(folder);
    let folders = marks.filter_map(|it| it.parent()?.join(below).canonicalize().ok());
    folders.filter(|it| it != folder).collect()
}

/// The commit that is checked out, if git knows of one.
pub fn head(folder: &Path) -> Option<Vec<u8>> {
    top(folder)?;
    ask(folder, &["rev-parse", "--verify", "--quiet", "HEAD"])
}

/// Whether git tracks `path`, what it links to, or anything in it. True also if git cannot say.
pub fn may_be_tracked(path: &Path) -> bool {
    let Ok(real) = path.canonicalize() else { return false };
    if real.is_dir() {
        return lists(&real, ".");
    }
    let is_listed = |file: &Path| match (file.parent(), file.file_name()) {
        // Where the file system ignores case, the index may spell the name differently.
        (Some(folder), Some(name)) => lists(folder, &format!(":(literal,icase){}", name.display())),
        _ => false,
    };
    is_listed(&real) || real != path && is_listed(path)
}

/// The checked-in submodules at or below `folder`, and theirs. `None` if git cannot say.
pub fn submodules(folder: &Path, budget: &Budget) -> Option<Vec<PathBuf>> {
    let (mut found, mut due) = (Vec::new(), Vec::from_iter(top(folder).map(Path::to_owned)));
    while let Some(top) = due.pop() {
        if !top.join(".gitmodules").is_file() {
            continue;
        }
        let query = ["config", "-z", "--file", ".gitmodules", "--get-regexp", r"\.path$"];
        let output = search(&top, &query, budget)?;
        let values = entries(&output).filter_map(|it| it.splitn(2, |it| *it == b'\n').nth(1));
        for module in values.flat_map(|it| top.join(path(it)).canonicalize()) {
            if module != top && module.starts_with(&top) && module.starts_with(folder) {
                due.extend(module.join(".git").exists().then(|| module.clone()));
                found.push(module);
            }
        }
    }
    Some(found)
}

/// The files below `folder` that match one of `patterns` and that git does not ignore.
pub fn files(folder: &Path, patterns: &[&str], budget: &Budget) -> Option<Vec<PathBuf>> {
    let list = ["ls-files", "-z", "--cached", "--others", "--exclude-standard", "--"];
    let output = git(folder, &[&list, patterns].concat(), budget).ok()?;
    output.status.success().then(|| entries(&output).map(path).collect())
}

/// The files below `folder` that hold `word`. `more` are further arguments of `git grep`.
pub fn holders(folder: &Path, word: &str, more: &[&str], budget: &Budget) -> Option<Vec<PathBuf>> {
    let grep = ["-c", "grep.fullName=false", "-c", "submodule.recurse=false", "grep", "--no-color"];
    let grep = [&grep[..], &["-z", "-l", "-w", "-F", "-e", word], more].concat();
    Some(entries(&search(folder, &grep, budget)?).map(path).collect())
}

/// The one place where git is started. It answers for the repository around `folder`, runs no file
/// monitor, fetches nothing, and takes no lock that would make the user's own git commands fail.
pub fn git(folder: &Path, arguments: &[&str], budget: &Budget) -> Result<Output, RunError> {
    let mut git = Command::new("git");
    for name in IGNORED_VARIABLES {
        git.env_remove(name);
    }
    git.env("GIT_NO_LAZY_FETCH", "1").env("GIT_OPTIONAL_LOCKS", "0").current_dir(folder);
    run(git.args(["-c", "core.fsmonitor=false"]).args(arguments), b"", budget)
}

/// The parts of the output of a command that was given `-z`.
pub fn entries(output: &Output) -> impl Iterator<Item = &[u8]> {
    output.stdout.split(|byte| *byte == 0).filter(|entry| !entry.is_empty())
}

pub fn path(bytes: &[u8]) -> PathBuf {
    OsStr::from_bytes(bytes).into()
}

/// For a command that exits 1 if it finds nothing, and only complains of what it cannot read.
fn search(folder: &Path, arguments: &[&str], budget: &Budget) -> Option<Output> {
    let output = git(folder, arguments, budget).ok()?;
    (matches!(output.status.code(), Some(0 | 1)) && output.stderr.is_empty()).then_some(output)
}

fn lists(folder: &Path, pathspec: &str) -> bool {
    top(folder).is_some()
        && ask(folder, &["ls-files", "--", pathspec]).is_none_or(|listed| !listed.is_empty())
}

fn ask(folder: &Path, arguments: &[&str]) -> Option<Vec<u8>> {
    let output = git(folder, arguments, &Budget::new(ANSWER_LIMIT)).ok()?;
    output.status.success().then_some(output.stdout)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn work_trees_of_one_repository_know_each_other() {
        let scratch = tempfile::tempdir().unwrap();
        let [main, linked] =
            ["main", "linked"].map(|it| scratch.path().canonicalize().unwrap().join(it));
        std::fs::create_dir_all(main.join("inner")).unwrap();
        std::fs::write(main.join("inner/a"), "").unwrap();
        let commit =
            "-c user.name=a -c user.email=a@example.invalid -c commit.gpgsign=false commit -m a";
        for line in ["init", "add .", commit, "worktree add ../linked"] {
            ask(&main, &Vec::from_iter(line.split(' '))).unwrap();
        }
        let [main, linked] = [main, linked].map(|it| it.join("inner"));
        assert_eq!([identity(&main), identity(&linked)], [main.clone(), main.clone()]);
        assert_eq!([siblings(&main), siblings(&linked)], [[linked], [main]]);
    }

    #[test]
    fn a_link_or_a_folder_counts_as_tracked_with_what_it_leads_to() {
        let scratch = tempfile::tempdir().unwrap();
        let root = scratch.path().canonicalize().unwrap();
        for path in ["kept/tool", "loose/tool"] {
            std::fs::create_dir_all(root.join(path).parent().unwrap()).unwrap();
            std::fs::write(root.join(path), "").unwrap();
        }
        std::os::unix::fs::symlink("kept", root.join("link")).unwrap();
        let paths = ["kept", "kept/tool", "link", "link/tool", "loose", "loose/tool", "missing"];
        let tracked = || paths.map(|it| may_be_tracked(&root.join(it)));
        assert_eq!(tracked(), [false; 7]);
        ask(&root, &["init"]).and(ask(&root, &["add", "kept"])).unwrap();
        assert_eq!(tracked(), [true, true, true, true, false, false, false]);
        std::fs::write(root.join(".git/index"), "damaged").unwrap();
        assert!(may_be_tracked(&root.join("loose/tool")));
    }
}
