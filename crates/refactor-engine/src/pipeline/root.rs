//! Where a workspace begins, and where its state is kept.

use std::fs::DirBuilder;
use std::io::ErrorKind::{PermissionDenied, ReadOnlyFilesystem};
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};

use refactor_process::{Environment, work_tree};

use crate::api::{Error, ErrorKind, Result, text};
use crate::languages;

const MANIFESTS: [&str; 7] = [
    "go.mod",
    "package.json",
    "tsconfig.json",
    "jsconfig.json",
    "pyproject.toml",
    "setup.py",
    "compile_commands.json",
];
/// These stand at the top of a workspace, above its members' manifests.
const WORKSPACE_FILES: [&str; 6] =
    ["go.work", "pnpm-workspace.yaml", "package-lock.json", "yarn.lock", "bun.lock", "uv.lock"];

/// The enclosing Cargo workspace, else the enclosing git work tree, else the enclosing project of
/// another language, else the folder itself.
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
    let work_tree = work_tree::top(&folder);
    Ok(languages::project_root(&folder, work_tree).unwrap_or_else(|| {
        work_tree.or_else(|| marked_project(&folder)).unwrap_or(&folder).to_owned()
    }))
}

/// The nearest folder with a manifest, or a workspace of several such above it. A stray manifest in
/// the home folder or the temporary one makes no project.
fn marked_project(folder: &Path) -> Option<&Path> {
    let shared = [std::env::home_dir(), Some(std::env::temp_dir()), Some("/".into())];
    let shared: Vec<_> = shared.iter().flatten().flat_map(|it| it.canonicalize()).collect();
    let above = || folder.ancestors().take_while(|it| shared.iter().all(|shared| shared != it));
    let nearest =
        |names: &[&str]| above().find(|it| names.iter().any(|name| it.join(name).is_file()));
    nearest(&WORKSPACE_FILES).or_else(|| nearest(&MANIFESTS))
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
        .or_else(|| Some(state()?.join("refactor")))
        .map(|home| match environment.get("REFACTOR_HOME") {
            None if is_read_only(&home) => temporary_home().unwrap_or(home),
            _ => home,
        });
    let home = home.ok_or_else(|| {
        Error::new(ErrorKind::Io, "there is no home folder to keep state in", "set REFACTOR_HOME")
    })?;
    std::path::absolute(&home).map_err(|cause| Error::io("find", &home, &cause))
}

/// Gives the tools a cache under `home` if the user's is read-only. Go cannot work without one.
pub fn ensure_writable_cache(environment: &mut Environment, home: &Path) {
    let usual = || Some(Path::new(environment.get("HOME")?).join(".cache"));
    let cache = environment.get("XDG_CACHE_HOME").map(PathBuf::from).or_else(usual);
    if cache.is_some_and(|it| is_read_only(&it)) {
        environment.set("XDG_CACHE_HOME", home.join("cache").to_string_lossy());
    }
}

/// Found by trying, since a sandbox does not show in a folder's mode.
fn is_read_only(folder: &Path) -> bool {
    let tried = folder.ancestors().find(|it| it.exists()).map(tempfile::tempfile_in);
    tried
        .and_then(|it| it.err())
        .is_some_and(|it| matches!(it.kind(), PermissionDenied | ReadOnlyFilesystem))
}

/// A folder that only this user can open.
fn temporary_home() -> Option<PathBuf> {
    let user = tempfile::tempfile().ok()?.metadata().ok()?.uid();
    let home = std::env::temp_dir().join(format!("refactor-state-{user}"));
    DirBuilder::new().recursive(true).mode(0o700).create(&home).ok()?;
    let found = home.symlink_metadata().ok()?;
    (found.is_dir() && found.uid() == user && found.mode() & 0o077 == 0).then_some(home)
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

    #[test]
    fn without_git_a_manifest_marks_the_root() {
        let folder = tempfile::tempdir().unwrap();
        let top = folder.path().canonicalize().unwrap();
        for path in ["web/tsconfig.json", "web/src/a.ts", "go/go.work", "go/a/go.mod", "plain/a"] {
            std::fs::create_dir_all(top.join(path).parent().unwrap()).unwrap();
            std::fs::write(top.join(path), "").unwrap();
        }
        for (from, root) in [("web/src", "web"), ("go/a", "go"), ("plain", "plain")] {
            assert_eq!(find_root(&top.join(from)), Ok(top.join(root)));
        }
    }
}
