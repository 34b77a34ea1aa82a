//! The input of a check.

use std::path::PathBuf;
use std::sync::Arc;

use refactor_process::Environment;

/// What to check. Every path is absolute and in the user's real tree.
#[derive(Clone, Copy)]
pub struct Job<'a> {
    /// Proposed bytes; `None` deletes. Symlinks are resolved, but a created or deleted path may be one.
    pub overlay: &'a [(PathBuf, Option<Arc<[u8]>>)],
    /// Selects the packages that compile these files, and their dependents. Empty selects all.
    pub changed: &'a [PathBuf],
    /// Each is checked by itself. Empty means the default features.
    pub feature_sets: &'a [FeatureSet],
    /// The user's own arguments for `cargo check`, which replace the choice of features and targets.
    pub args: Option<&'a [String]>,
    /// Files whose doc tests are compiled. They are never run.
    pub doc_tests: &'a [PathBuf],
    pub conditions: &'a [Condition],
    pub environment: &'a Environment,
}

impl<'a> Job<'a> {
    /// The tree as it is.
    pub fn unchanged(environment: &'a Environment) -> Self {
        let (overlay, changed, feature_sets, args, doc_tests, conditions) = Default::default();
        Self { overlay, changed, feature_sets, args, doc_tests, conditions, environment }
    }
}

/// A `cfg` under which changed code stands. That code is checked only if it holds in some run.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Condition {
    pub path: PathBuf,
    /// As between the parentheses of `cfg(..)`.
    pub cfg: String,
    /// It is the file's own `#![cfg]`.
    pub covers_file: bool,
}

/// One choice of features.
#[derive(Debug, Clone, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct FeatureSet {
    /// Pairs of package and feature. One that the workspace does not declare is left out.
    pub enable: Vec<(String, String)>,
    pub no_default: bool,
}
