//! The paths in a manifest. They are needed before cargo can run, so cargo cannot be asked.

use std::collections::BTreeMap;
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
    /// The entries that it takes from its workspace, among them the names of dependencies.
    pub inherited: Vec<String>,
    /// The path dependencies that it offers its members, by name.
    pub shared: BTreeMap<String, String>,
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
        let (mut paths, mut inherited) = (Vec::new(), Vec::new());
        collect_paths(&table, &mut paths);
        collect_inherited(&table, &mut inherited);
        let shared = field("workspace", "dependencies").and_then(Value::as_table).into_iter();
        let shared = shared
            .flatten()
            .filter_map(|(name, it)| Some((name.clone(), it.get("path")?.as_str()?.to_owned())));
        Self {
            paths,
            inherited,
            shared: shared.collect(),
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

fn collect_inherited(table: &Table, names: &mut Vec<String>) {
    for (name, inner) in table.iter().filter_map(|(name, it)| Some((name, it.as_table()?))) {
        match inner.get("workspace").and_then(Value::as_bool) {
            Some(true) => names.push(name.clone()),
            _ => collect_inherited(inner, names),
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
