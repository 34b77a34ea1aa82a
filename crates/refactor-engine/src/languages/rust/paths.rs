//! The folders that manifests point to, where `cargo metadata --no-deps` does not tell.

use crate::languages::rust::manifests::manifest;
use std::path::{Path, PathBuf};

use toml::{Table, Value};

/// What `[patch]` and `[replace]` put in place of published crates, for the workspace in `folder`.
pub(super) fn patches(folder: &Path) -> Vec<PathBuf> {
    let config =
        |it: &Path| std::fs::read_to_string(it.join(".cargo/config.toml")).ok()?.parse().ok();
    let configs = folder.ancestors().filter_map(|it| Some((it, config(it)?)));
    let mut found = Vec::new();
    for (base, file) in manifest(folder).map(|it| (folder, it)).into_iter().chain(configs) {
        let lists = entries(file.get("patch")).map(|(_, list)| list).chain(file.get("replace"));
        let patches = lists.flat_map(|list| entries(Some(list)));
        found.extend(patches.filter_map(|(_, patch)| path_of(base, patch)));
    }
    found
}

/// The path dependencies of the library in `folder`, on any platform.
pub(super) fn dependencies(folder: &Path) -> Vec<PathBuf> {
    let own = manifest(folder).unwrap_or_default();
    let platforms = entries(own.get("target")).filter_map(|(_, it)| it.as_table());
    let lists = std::iter::once(&own)
        .chain(platforms)
        .flat_map(|it| [it.get("dependencies"), it.get("build-dependencies")]);
    let inherited = |name: &str| {
        let workspace = |it| Some((it, manifest(it)?.remove("workspace")?));
        let (base, workspace) = folder.ancestors().find_map(workspace)?;
        path_of(base, workspace.get("dependencies")?.get(name)?)
    };
    let folder_of = |(name, dependency): (&String, &Value)| match dependency.get("workspace") {
        Some(_) => inherited(name),
        None => path_of(folder, dependency),
    };
    lists.flat_map(entries).filter_map(folder_of).collect()
}

fn entries(table: Option<&Value>) -> impl Iterator<Item = (&String, &Value)> {
    table.and_then(Value::as_table).into_iter().flat_map(Table::iter)
}

fn path_of(base: &Path, dependency: &Value) -> Option<PathBuf> {
    Some(path_clean::clean(base.join(dependency.get("path")?.as_str()?)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_way_to_point_at_a_folder_is_read() {
        let folder = tempfile::tempdir().unwrap();
        let top = folder.path();
        let library = "dependencies = { a.path = '../a', b.workspace = true, serde = '1' }\n\
                       target.'cfg(unix)'.build-dependencies.c.path = '../c'";
        for (path, text) in [
            ("Cargo.toml", "workspace.dependencies.b.path = 'b'\nreplace.'d:1.0.0'.path = 'd'"),
            (".cargo/config.toml", "patch.crates-io.e.path = 'e'"),
            ("library/Cargo.toml", library),
        ] {
            std::fs::create_dir_all(top.join(path).parent().unwrap()).unwrap();
            std::fs::write(top.join(path), text).unwrap();
        }
        assert_eq!(dependencies(&top.join("library")), ["a", "b", "c"].map(|it| top.join(it)));
        assert!(patches(top).starts_with(&["d", "e"].map(|it| top.join(it))));
    }
}
