//! The compiler's verdict on proposed files, from `cargo check` in a persistent shadow copy.
//!
//! `mirror` keeps the copy of the sources, `cargo` runs cargo in it and reads the answers, and
//! `check` joins the two. `docs/checks.md` describes the behaviour.
//!
//! Internal to `refactor`: this interface may change in any release.

mod cargo;
mod check;
mod dependents;
mod error;
mod folder;
mod job;
mod kept;
mod mirror;
mod paths;
mod shadow;
mod tree;
mod verdict;

pub use dependents::outside_dependents;
pub use error::ShadowError;
pub use job::{Condition, FeatureSet, Job};
pub use kept::KeptTree;
pub use shadow::Shadow;
pub use tree::ShadowTree;
pub use verdict::{CompilerDiagnostic, TestOutput, Unreached, Verdict};
