//! The programs that run coding agents: answering their hooks, and editing their settings.

pub mod hook;
mod host;
pub mod setup;

pub use self::host::Host;
