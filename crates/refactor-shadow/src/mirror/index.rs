//! The saved record of which copies are up to date.

use std::collections::{HashMap, HashSet};

use serde::{Deserialize, Serialize};

/// Keyed by stamps rather than paths, so an entry can become useless but never wrong. An old or
/// missing index costs only time.
#[derive(Default, PartialEq, Serialize, Deserialize)]
pub struct Index {
    /// Pairs of a real file's stamp and its copy's, hashed, whose contents were equal.
    pub equal: HashSet<u64>,
    /// For those of the pairs that have any, the paths that the file mentions.
    pub mentions: HashMap<u64, Vec<String>>,
    /// The stamps of the copies as the update left them. Any other copy was written by a build.
    pub ours: HashSet<u64>,
}

impl Index {
    /// Returns whether anything was added.
    pub fn merge(&mut self, other: Self) -> bool {
        let size = |index: &Self| index.equal.len() + index.ours.len();
        let before = size(self);
        self.equal.extend(other.equal);
        self.mentions.extend(other.mentions);
        self.ours.extend(other.ours);
        size(self) > before
    }
}
