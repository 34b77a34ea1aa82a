//! Bounded waits, and child processes that never outlive their parent.
//!
//! Internal to `refactor`: this interface may change in any release.

mod budget;
mod environment;
mod group;
mod memory;
mod timings;
pub mod work_tree;

pub use budget::{Budget, RequestId, Stopped};
pub use environment::Environment;
pub use group::{Group, RunError, run, run_with_limit};
pub use memory::{release_freed_memory, resident_bytes};
pub use timings::{Step, Timing};
