//! A request from start to end: plan, check, commit.

mod doctor;
pub mod editor;
mod engine;
pub(crate) mod run;

pub use doctor::doctor;
pub use engine::Engine;
pub(crate) use engine::on_parser_stack;
