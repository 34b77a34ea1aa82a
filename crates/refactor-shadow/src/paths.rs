//! Real paths and their copies. The copy of `/a/b` is `<tree>/a/b`, so relative paths keep working.

use std::path::{Path, PathBuf};

use refactor_process::Environment;

#[derive(Debug, Clone)]
pub struct PathMap {
    tree: PathBuf,
}

impl PathMap {
    pub fn new(shadow_dir: &Path) -> Self {
        Self { tree: shadow_dir.join("tree") }
    }

    pub fn copy_of(&self, real: &Path) -> PathBuf {
        self.tree.join(real.strip_prefix("/").unwrap_or(real))
    }

    /// The real path of one in the copy, links not followed.
    pub fn real(&self, copy: &Path) -> Option<PathBuf> {
        Some(Path::new("/").join(path_clean::clean(copy).strip_prefix(&self.tree).ok()?))
    }

    /// The real file behind a path that a tool gave, links followed.
    pub fn resolve(&self, copy: &Path) -> Option<PathBuf> {
        self.real(copy.canonicalize().as_deref().unwrap_or(copy))
    }

    /// `text` with real paths for those of the copy. Cargo also spells them relative to `cwd`.
    pub fn with_real_paths(&self, text: &str, cwd: &Path) -> String {
        let mut text = text.to_owned();
        if !cwd.starts_with(&self.tree)
            && let Some(relative) = pathdiff::diff_paths(&self.tree, cwd)
        {
            text = text.replace(&format!("--> {}/", relative.display()), "--> /");
        }
        text.replace(&*self.tree.to_string_lossy(), "")
    }
}

pub fn is_rust(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension == "rs")
}

pub fn is_manifest(path: &Path) -> bool {
    path.ends_with("Cargo.toml")
}

/// The files that cargo and rustup look for in the current folder and in those above it.
pub const SETTINGS: [&str; 4] =
    [".cargo/config", ".cargo/config.toml", "rust-toolchain", "rust-toolchain.toml"];

pub fn is_setting(path: &Path) -> bool {
    SETTINGS.iter().any(|name| path.ends_with(name))
}

pub fn cargo_home(environment: &Environment) -> Option<PathBuf> {
    let default = || Some(Path::new(environment.get("HOME")?).join(".cargo"));
    environment.get("CARGO_HOME").map(PathBuf::from).or_else(default)
}

pub fn parent(path: &Path) -> &Path {
    path.parent().unwrap_or(path)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn paths_go_there_and_back() {
        let path_map = PathMap::new(Path::new("/state"));
        let copy = path_map.copy_of(Path::new("/w/src"));
        assert_eq!(path_map.real(&copy.join("../a.rs")), Some("/w/a.rs".into()));
        assert_eq!(path_map.real(&copy.join("../../../a.rs")), None);
    }

    #[test]
    fn both_spellings_of_the_copy_are_scrubbed() {
        let path_map = PathMap::new(Path::new("/h/state"));
        let text = " --> ../state/tree/h/w/Cargo.toml:1:2 in `/h/state/tree/h/w`";
        assert_eq!(
            path_map.with_real_paths(text, Path::new("/h/w")),
            " --> /h/w/Cargo.toml:1:2 in `/h/w`"
        );
    }
}
