//! Where a workspace begins, and where its state is kept.

use std::path::{Component, Path, PathBuf};

use refactor_process::Environment;

use crate::api::{Error, ErrorKind, Result};

/// The enclosing Cargo workspace, else the enclosing git work tree, else the folder itself.
pub fn find_root(folder: &Path) -> Result<PathBuf> {
    let folder =
        folder.canonicalize().map_err(|cause| Error::io("open the folder", folder, &cause))?;
    if !folder.is_dir() {
        return Err(Error::new(
            ErrorKind::Usage,
            format!("{} is not a folder", folder.display()),
            "give -C a folder",
        ));
    }
    let work_tree = folder.ancestors().find(|it| it.join(".git").exists());
    let mut inside =
        folder.ancestors().take_while(|it| work_tree.is_none_or(|top| it.starts_with(top)));
    let Some(package) = inside.find(|it| it.join("Cargo.toml").is_file()) else {
        return Ok(work_tree.unwrap_or(&folder).to_owned());
    };
    let named = manifest(package).and_then(|it| {
        Some(normalize(&package.join(it.get("package")?.get("workspace")?.as_str()?)))
    });
    let named = named
        .and_then(|it| it.canonicalize().ok())
        .filter(|it| work_tree.is_none_or(|top| it.starts_with(top)));
    let workspace = std::iter::once(package).chain(inside).find(|it| is_workspace_of(it, package));
    Ok(named.unwrap_or_else(|| workspace.unwrap_or(package).to_owned()))
}

pub(crate) fn manifest(folder: &Path) -> Option<toml::Table> {
    std::fs::read_to_string(folder.join("Cargo.toml")).ok()?.parse().ok()
}

fn is_workspace_of(folder: &Path, package: &Path) -> bool {
    let Ok(text) = std::fs::read_to_string(folder.join("Cargo.toml")) else { return false };
    // The root must not move while its manifest is broken and being mended.
    let Ok(manifest) = text.parse::<toml::Table>() else { return text.contains("[workspace") };
    let Some(workspace) = manifest.get("workspace") else { return false };
    let lists = |key: &str| {
        let mut entries = workspace.get(key).and_then(toml::Value::as_array).into_iter().flatten();
        entries.any(|entry| {
            entry.as_str().is_some_and(|entry| package.starts_with(folder.join(entry)))
        })
    };
    folder == package || lists("members") || !lists("exclude")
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

/// Resolves `.` and `..` without looking at the disk.
pub(crate) fn normalize(path: &Path) -> PathBuf {
    let mut normal = PathBuf::new();
    for component in path.components() {
        match component {
            Component::CurDir => {}
            Component::ParentDir => drop(normal.pop()),
            _ => normal.push(component),
        }
    }
    normal
}

/// Resolves symlinks as far as the path exists, a link to a missing file included.
pub(crate) fn real_path(path: &Path) -> PathBuf {
    const MAX_LINKS: usize = 40;
    let mut path = path.to_owned();
    for _ in 0..MAX_LINKS {
        let Some((mut real, rest)) = path
            .ancestors()
            .find_map(|it| Some((it.canonicalize().ok()?, path.strip_prefix(it).ok()?)))
        else {
            break;
        };
        let mut rest = rest.components();
        let Some(first) = rest.next() else { return real };
        match real.join(first).read_link() {
            Ok(target) => path = real.join(target).join(rest).components().collect(),
            Err(_) => {
                real.extend(std::iter::once(first).chain(rest));
                return normalize(&real);
            }
        }
    }
    normalize(&path)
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
    fn a_link_to_a_missing_file_leads_to_where_that_file_would_be() {
        let folder = tempfile::tempdir().unwrap();
        let top = folder.path().canonicalize().unwrap();
        std::os::unix::fs::symlink("gone/a", top.join("link")).unwrap();
        assert_eq!(real_path(&top.join("link")), top.join("gone/a"));
    }
}
