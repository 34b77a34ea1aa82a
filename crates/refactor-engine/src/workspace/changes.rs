//! A list that finds its entries by their old or new path without a search.

use std::collections::HashMap;
use std::ops::{Deref, DerefMut};
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

pub(crate) trait HasPaths {
    /// Before and after.
    fn paths(&self) -> [Option<&Path>; 2];
}

/// The index is built on the first look-up, and dropped whenever the list may change.
#[derive(Clone)]
pub(crate) struct Changes<T> {
    list: Vec<T>,
    index: OnceLock<[HashMap<PathBuf, usize>; 2]>,
}

impl<T: HasPaths> Changes<T> {
    pub fn by_old_path(&self, path: &Path) -> Option<&T> {
        Some(&self.list[*self.index()[0].get(path)?])
    }

    pub fn by_new_path(&self, path: &Path) -> Option<&T> {
        Some(&self.list[*self.index()[1].get(path)?])
    }

    /// The caller must leave the entry's paths as they are.
    pub(super) fn by_new_path_mut(&mut self, path: &Path) -> Option<&mut T> {
        let position = *self.index()[1].get(path)?;
        Some(&mut self.list[position])
    }

    fn index(&self) -> &[HashMap<PathBuf, usize>; 2] {
        self.index.get_or_init(|| {
            [0, 1].map(|side| {
                // Backwards, so that the first entry with a path wins.
                let entries = self.list.iter().enumerate().rev();
                entries.filter_map(|(at, it)| Some((it.paths()[side]?.to_owned(), at))).collect()
            })
        })
    }
}

impl<T> Default for Changes<T> {
    fn default() -> Self {
        Self::from_iter([])
    }
}

impl<T> Deref for Changes<T> {
    type Target = Vec<T>;

    fn deref(&self) -> &Vec<T> {
        &self.list
    }
}

impl<T> DerefMut for Changes<T> {
    fn deref_mut(&mut self) -> &mut Vec<T> {
        self.index.take();
        &mut self.list
    }
}

impl<T> FromIterator<T> for Changes<T> {
    fn from_iter<I: IntoIterator<Item = T>>(entries: I) -> Self {
        Self { list: entries.into_iter().collect(), index: OnceLock::new() }
    }
}

impl<T> IntoIterator for Changes<T> {
    type Item = T;
    type IntoIter = std::vec::IntoIter<T>;

    fn into_iter(self) -> Self::IntoIter {
        self.list.into_iter()
    }
}

impl<'a, T> IntoIterator for &'a Changes<T> {
    type Item = &'a T;
    type IntoIter = std::slice::Iter<'a, T>;

    fn into_iter(self) -> Self::IntoIter {
        self.iter()
    }
}

impl<'a, T> IntoIterator for &'a mut Changes<T> {
    type Item = &'a mut T;
    type IntoIter = std::slice::IterMut<'a, T>;

    fn into_iter(self) -> Self::IntoIter {
        self.iter_mut()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    impl HasPaths for (&str, &str) {
        fn paths(&self) -> [Option<&Path>; 2] {
            [Some(self.0.as_ref()), Some(self.1.as_ref())]
        }
    }

    #[test]
    fn a_look_up_sees_what_was_changed_after_the_last() {
        let mut changes = Changes::from_iter([("a", "b")]);
        assert_eq!(changes.by_old_path("a".as_ref()), Some(&("a", "b")));
        changes.insert(0, ("b", "c"));
        assert_eq!(changes.by_new_path("b".as_ref()), Some(&("a", "b")));
        assert_eq!(changes.by_new_path("a".as_ref()), None);
    }
}
