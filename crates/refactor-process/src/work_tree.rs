//! What git says about the work tree around a folder.

use std::path::Path;
use std::process::Command;
use std::time::Duration;

use crate::{Budget, run};

const ANSWER_LIMIT: Duration = Duration::from_secs(20);

/// The top of the work tree that holds `path`.
pub fn top(path: &Path) -> Option<&Path> {
    path.ancestors().find(|it| it.join(".git").exists())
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

/// Makes `git` answer for the repository around `folder`, without running its file monitor.
/// Call it before adding the subcommand.
pub fn confine<'a>(git: &'a mut Command, folder: &Path) -> &'a mut Command {
    // Inside a git hook these may name another repository or index.
    for name in ["GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE"] {
        git.env_remove(name);
    }
    git.args(["-c", "core.fsmonitor=false"]).current_dir(folder)
}

fn lists(folder: &Path, pathspec: &str) -> bool {
    top(folder).is_some()
        && ask(folder, &["ls-files", "--", pathspec]).is_none_or(|listed| !listed.is_empty())
}

fn ask(folder: &Path, arguments: &[&str]) -> Option<Vec<u8>> {
    let mut git = Command::new("git");
    confine(&mut git, folder).env_remove("GIT_LITERAL_PATHSPECS").args(arguments);
    let output = run(&mut git, b"", &Budget::new(ANSWER_LIMIT)).ok()?;
    output.status.success().then_some(output.stdout)
}

#[cfg(test)]
mod tests {
    use super::*;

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
