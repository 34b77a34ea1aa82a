//! A client for one language server: its process, documents, readiness and requests.
//!
//! A [`Server`] answers a query only from the text it was last given, and never while it is loading.
//! Whatever is particular to one server is data in its [`Profile`].
//!
//! Internal to `refactor`: this interface may change in any release.

mod actions;
mod connection;
mod copied_tree;
mod diagnostics;
mod documents;
mod error;
mod frame;
mod handshake;
mod installation;
mod log;
mod profile;
mod project_tools;
mod queries;
pub mod relay;
mod response_cache;
mod server;
mod session;
mod status;
mod types;
mod uri;
mod wire;

pub use actions::CodeAction;
pub use error::LspError;
pub use installation::Installation;
pub use profile::overrides::Overrides;
pub use profile::{Profile, Relay};
pub use project_tools::{Checker, Driver, Formatter, Imports, Tests};
pub use server::{CacheKey, Server};
pub use status::{Monitor, ServerStatus};
pub use types::{At, Diagnostic, Location, Severity, Span, Step, WorkspaceChange};
