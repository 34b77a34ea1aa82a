//! The paths in a manifest. They are needed before cargo can run, so cargo cannot be asked.

use std::path::{Path, PathBuf};

use toml::{Table, Value};

use crate::paths::PathMap;

#[derive(Default)]
pub struct Manifest {
    /// Path dependencies, patches and targets, as written.
    pub paths: Vec<String>,
    /// The members' folders up to any glob, and `package.workspace`.
    pub workspace_dirs: Vec<PathBuf>,
    pub is_workspace: bool,
    pub build_script: Option<String>,
}

impl Manifest {
    /// A manifest that does not parse has no paths; cargo will say what is wrong with it.
    pub fn parse(bytes: &[u8]) -> Self {
        let Ok(table) = String::from_utf8_lossy(bytes).parse::<Table>() else {
            return Self::default();
        };
        let field =
            |section: &str, key: &str| table.get(section).and_then(|section| section.get(key));
        let members = field("workspace", "members").and_then(Value::as_array).into_iter().flatten();
        let before_glob = |pattern| {
            Path::new(pattern)
                .iter()
                .take_while(|part| !part.to_string_lossy().contains(['*', '?', '[']))
                .collect()
        };
        let mut paths = Vec::new();
        collect_paths(&table, &mut paths);
        Self {
            paths,
            workspace_dirs: members
                .chain(field("package", "workspace"))
                .filter_map(Value::as_str)
                .map(before_glob)
                .collect(),
            is_workspace: table.contains_key("workspace"),
            build_script: field("package", "build").and_then(Value::as_str).map(str::to_owned),
        }
    }
}

fn collect_paths(table: &Table, paths: &mut Vec<String>) {
    for (key, value) in table {
        match value {
            Value::String(path) if key == "path" => paths.push(path.clone()),
            Value::Table(inner) if key != "metadata" || inner.contains_key("path") => {
                collect_paths(inner, paths)
            }
            Value::Array(items) => {
                items.iter().filter_map(Value::as_table).for_each(|item| collect_paths(item, paths))
            }
            _ => {}
        }
    }
}

/// The manifest for the copy: an absolute path would lead cargo back to the real tree.
pub fn relocate(bytes: Vec<u8>, path_map: &PathMap) -> Vec<u8> {
    let Ok(text) = std::str::from_utf8(&bytes) else { return bytes };
    if !text.contains("\"/") && !text.contains("'/") {
        return bytes;
    }
    let mut text = text.to_owned();
    for path in Manifest::parse(&bytes).paths.iter().filter(|path| path.starts_with('/')) {
        let copy =
            Value::from(path_map.copy_of(Path::new(path)).to_string_lossy().as_ref()).to_string();
        text = text.replace(&format!("\"{path}\""), &copy).replace(&format!("'{path}'"), &copy);
    }
    text.into_bytes()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn paths_are_found_in_every_table() {
        let manifest = Manifest::parse(
            b"[workspace]\nmembers = ['../more/*/x']\n[workspace.metadata.tool]\npath = 'no'\n\
              [[bin]]\npath = 'a.rs'\n[patch.crates-io]\nb.path = '../b'\n\
              [target.'cfg(unix)'.dependencies]\nc = { path = '../c' }\n",
        );
        assert_eq!(manifest.paths, ["a.rs", "../b", "../c"]);
        assert_eq!(manifest.workspace_dirs, [Path::new("../more")]);
    }
}
