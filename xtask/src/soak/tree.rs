//! An in-memory snapshot of a folder's files.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;
use std::rc::Rc;

use anyhow::{Context, Result};

/// Keyed by the path from the root, with slashes.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Tree(pub BTreeMap<String, Rc<[u8]>>);

impl Tree {
    pub fn read(root: &Path) -> Result<Self> {
        let mut tree = Self::default();
        tree.add_folder(root, "").with_context(|| format!("reading {}", root.display()))?;
        Ok(tree)
    }

    fn add_folder(&mut self, folder: &Path, prefix: &str) -> Result<()> {
        for entry in fs::read_dir(folder)? {
            let entry = entry?;
            let path = format!("{prefix}{}", entry.file_name().display());
            if !entry.file_type()?.is_dir() {
                self.0.insert(path, fs::read(entry.path())?.into());
            } else if path != ".git" {
                self.add_folder(&entry.path(), &format!("{path}/"))?;
            }
        }
        Ok(())
    }

    /// Makes the folder equal to this tree. Exactly the files that differ get a new modification
    /// time, so cargo rebuilds what changed, a revert included, and nothing else.
    pub fn write(&self, root: &Path) -> Result<()> {
        fs::create_dir_all(root)?;
        let present = Self::read(root)?;
        for path in present.0.keys().filter(|path| !self.0.contains_key(*path)) {
            let file = root.join(path);
            fs::remove_file(&file)?;
            let mut folders = file.ancestors().skip(1).take_while(|folder| *folder != root);
            // Stops at the first folder that still holds something.
            let _ = folders.try_for_each(fs::remove_dir);
        }
        for (path, bytes) in &self.0 {
            if present.0.get(path) != Some(bytes) {
                let file = root.join(path);
                fs::create_dir_all(file.parent().unwrap_or(root))?;
                fs::write(&file, bytes).with_context(|| format!("writing {}", file.display()))?;
            }
        }
        Ok(())
    }

    pub fn text(&self, path: &str) -> Option<&str> {
        std::str::from_utf8(self.0.get(path)?).ok()
    }

    pub fn rust_files(&self) -> impl Iterator<Item = (&str, &str)> {
        let paths = self.0.keys().filter(|path| path.ends_with(".rs"));
        paths.filter_map(|path| Some((path.as_str(), self.text(path)?)))
    }

    /// A unified diff that leads from this tree to `after`.
    pub fn diff(&self, after: &Self) -> String {
        let created = after.0.keys().filter(|path| !self.0.contains_key(*path));
        let changed = self.0.keys().chain(created).filter(|it| self.0.get(*it) != after.0.get(*it));
        let file_diff = |path: &String| {
            let side = |tree: &Self, prefix: &str| match tree.0.get(path) {
                Some(bytes) => (format!("{prefix}/{path}"), String::from_utf8_lossy(bytes).into()),
                None => ("/dev/null".to_owned(), String::new()),
            };
            let ((old_name, old), (new_name, new)) = (side(self, "a"), side(after, "b"));
            let diff = similar::TextDiff::from_lines(&old, &new);
            diff.unified_diff().header(&old_name, &new_name).to_string()
        };
        changed.map(file_diff).collect()
    }

    #[cfg(test)]
    pub fn of(files: &[(&str, &str)]) -> Self {
        Self(files.iter().map(|(path, text)| (path.to_string(), text.as_bytes().into())).collect())
    }
}
