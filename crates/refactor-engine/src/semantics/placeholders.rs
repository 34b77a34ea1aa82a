//! Empty folders and files at the paths that a view proposes. ty and tsserver look for a module on
//! disk, whatever text they have been sent.

use std::fs::File;
use std::path::{Path, PathBuf};

/// Each is removed again on drop, unless someone has put something in it.
#[derive(Default)]
pub(super) struct Placeholders(Vec<PathBuf>);

// Where one cannot be made, the server reports the module as missing.
impl Placeholders {
    /// Gives those that it has made, the outermost first.
    pub fn make_folders_for(&mut self, file: &Path) -> &[PathBuf] {
        let known = self.0.len();
        let missing: Vec<_> = file.ancestors().skip(1).take_while(|it| !it.exists()).collect();
        let made = missing.into_iter().rev().filter(|it| std::fs::create_dir(it).is_ok());
        self.0.extend(made.map(Path::to_owned));
        &self.0[known..]
    }

    pub fn make_file(&mut self, file: &Path) {
        self.0.extend(File::create_new(file).is_ok().then(|| file.to_owned()));
    }
}

impl Drop for Placeholders {
    fn drop(&mut self) {
        for path in self.0.iter().rev() {
            _ = match path.symlink_metadata() {
                Ok(it) if it.is_file() && it.len() == 0 => std::fs::remove_file(path),
                _ => std::fs::remove_dir(path),
            };
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_is_still_empty_is_removed() {
        let top = tempfile::tempdir().unwrap();
        let [idle, used] = ["a/b/idle.py", "c/used.py"].map(|it| top.path().join(it));
        let mut placeholders = Placeholders::default();
        for file in [&idle, &used] {
            placeholders.make_folders_for(file);
            placeholders.make_file(file);
        }
        assert!(idle.exists());
        std::fs::write(&used, "x = 1").unwrap();
        drop(placeholders);
        assert!(!top.path().join("a").exists() && used.exists());
    }
}
