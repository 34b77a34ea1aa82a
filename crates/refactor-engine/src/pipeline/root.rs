//! Where a workspace begins, and where its state is kept.

use std::path::{Path, PathBuf};

use refactor_process::Environment;

use crate::api::{Error, ErrorKind, Result, text};
use crate::languages;

/// The enclosing project, such as a Cargo workspace, else the enclosing git work tree, else the folder itself.
pub fn find_root(folder: &Path) -> Result<PathBuf> {
    let folder =
        folder.canonicalize().map_err(|cause| Error::io("open the folder", folder, &cause))?;
    if !folder.is_dir() {
        return Err(Error::new(
            ErrorKind::Usage,
            format!("{} is not a folder", folder.display()),
            text!["give ", Flag::Root, " a folder"],
        ));
    }
    let work_tree = folder.ancestors().find(|it| it.join(".git").exists());
    Ok(languages::project_root(&folder, work_tree)
        .unwrap_or_else(|| work_tree.unwrap_or(&folder).to_owned()))
}

/// The folder that holds the state of every workspace.
pub fn home(environment: &Environment) -> Result<PathBuf> {
    let usual =
        if cfg!(target_os = "macos") { "Library/Application Support" } else { ".local/state" };
    let user = || environment.get("HOME").map(PathBuf::from).or_else(std::env::home_dir);
    let state = || {
        environment
            .get("XDG_STATE_HOME")
            .map(PathBuf::from)
            .filter(|it| it.is_absolute())
            .or_else(|| Some(user()?.join(usual)))
    };
    let home = environment
        .get("REFACTOR_HOME")
        .map(PathBuf::from)
        .or_else(|| Some(state()?.join("refactor")));
    let home = home.ok_or_else(|| {
        Error::new(ErrorKind::Io, "there is no home folder to keep state in", "set REFACTOR_HOME")
    })?;
    std::path::absolute(&home).map_err(|cause| Error::io("find", &home, &cause))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_root_is_the_workspace_but_never_outside_the_work_tree() {
        let folder = tempfile::tempdir().unwrap();
        let top = folder.path().canonicalize().unwrap();
        for (path, text) in [
            ("Cargo.toml", "[workspace]\nexclude = ['apart']"),
            ("member/Cargo.toml", "[package]"),
            ("apart/Cargo.toml", "[package]"),
            ("tree/.git", ""),
            ("tree/docs/a.md", ""),
        ] {
            std::fs::create_dir_all(top.join(path).parent().unwrap()).unwrap();
            std::fs::write(top.join(path), text).unwrap();
        }
        for (from, root) in [("member", ""), ("apart", "apart"), ("tree/docs", "tree")] {
            assert_eq!(find_root(&top.join(from)), Ok(top.join(root)));
        }
    }
}
