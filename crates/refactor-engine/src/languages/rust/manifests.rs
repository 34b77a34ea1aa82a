//! What manifests say before cargo is asked: where the workspace begins, and each file's edition.

use std::cell::RefCell;
use std::collections::HashMap;
use std::path::{Path, PathBuf};

use refactor_syntax::Dialect;
use refactor_syntax::rust::Edition;

use super::source::is_rust;
use crate::workspace::Dialects;

/// The Cargo workspace around `folder`. It never lies outside the work tree.
pub(crate) fn workspace_root(folder: &Path, work_tree: Option<&Path>) -> Option<PathBuf> {
    let mut inside =
        folder.ancestors().take_while(|it| work_tree.is_none_or(|top| it.starts_with(top)));
    let package = inside.find(|it| it.join("Cargo.toml").is_file())?;
    let named = manifest(package).and_then(|it| {
        Some(path_clean::clean(package.join(it.get("package")?.get("workspace")?.as_str()?)))
    });
    let named = named
        .and_then(|it| it.canonicalize().ok())
        .filter(|it| work_tree.is_none_or(|top| it.starts_with(top)));
    let workspace = std::iter::once(package).chain(inside).find(|it| is_workspace_of(it, package));
    Some(named.unwrap_or_else(|| workspace.unwrap_or(package).to_owned()))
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

/// By folder.
#[derive(Default)]
pub(crate) struct Editions(RefCell<HashMap<PathBuf, Edition>>);

impl Dialects for Editions {
    fn of(&self, root: &Path, path: &Path) -> Dialect {
        Dialect {
            edition: is_rust(path).then(|| self.edition(root, path.parent().unwrap_or(path))),
        }
    }

    fn forget_if_changed(&self, changed: &Path) -> bool {
        changed.ends_with("Cargo.toml") && !self.0.take().is_empty()
    }
}

impl Editions {
    fn edition(&self, root: &Path, folder: &Path) -> Edition {
        if let Some(known) = self.0.borrow().get(folder) {
            return *known;
        }
        let edition =
            match (manifest(folder).and_then(|it| it.get("package").cloned()), folder.parent()) {
                (Some(package), _) => {
                    package.get("edition").map_or(Edition::Edition2015, |written| {
                        let inherited = || {
                            folder.ancestors().find_map(|it| {
                                manifest(it)?
                                    .get("workspace")?
                                    .get("package")?
                                    .get("edition")
                                    .cloned()
                            })
                        };
                        let written =
                            Some(written.clone()).filter(toml::Value::is_str).or_else(inherited);
                        written.and_then(|it| it.as_str()?.parse().ok()).unwrap_or(Edition::CURRENT)
                    })
                }
                (None, Some(parent)) if folder != root => self.edition(root, parent),
                // Outside any package: the newest edition that still takes `gen` for a name.
                (None, _) => Edition::Edition2021,
            };
        self.0.borrow_mut().insert(folder.to_owned(), edition);
        edition
    }
}
