//! Plans, checks and commits changes. Each folder is a layer, and imports only those above it here.
//!
//! | layer | job |
//! |---|---|
//! | `api` | requests, reports and errors, as data |
//! | `workspace` | sources, views, the file index, and a plan with its origin map |
//! | `semantics` | what a language must tell, the ledger of occurrences, the servers |
//! | `checks` | what must hold for any plan, in any language |
//! | `operations` | the planners and queries that all languages share |
//! | `languages` | each language's facts, and the planners that are its own |
//! | `pipeline` | a request from start to end: plan, check, commit |
//!
//! Internal to `refactor`: this interface may change in any release.

mod api;
mod checks;
mod languages;
mod operations;
mod pipeline;
mod semantics;
#[cfg(test)]
mod tests;
mod workspace;

pub use api::{Command, Error, ErrorKind, Flag, Part, Text, report, request};
pub use pipeline::{
    Engine, clean, doctor, editor, ensure_writable_cache, find_root, home, is_reviewed,
};
pub use semantics::Pool;
pub use workspace::settings::trust;
