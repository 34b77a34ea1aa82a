//! A request from start to end: plan, check, commit.

mod batch;
mod dispatch;
mod doctor;
pub mod editor;
mod engine;
mod recovery;
mod review;
mod root;
mod run;
mod stack;

pub use doctor::doctor;
pub use engine::{Engine, clean};
pub use review::is_reviewed;
pub use root::{ensure_writable_cache, find_root, home};
