//! What names mean: the contract of a language, the ledger, and the servers that are asked.
//! Nothing here knows any one language.

mod cache;
mod copy_servers;
mod diagnostics;
mod effects;
pub(crate) mod handles;
mod language;
mod ledger;
mod names;
mod operation_facts;
mod packages;
mod pool;
mod queries;
mod running;
mod servers;
mod session;
mod state;
mod symbol;
mod task;
mod test_runner;
mod unread;

pub(crate) use cache::{Cache, Lifetime, Registry};
pub(crate) use diagnostics::{
    Compiled, Compiler, Configuration, Diagnose, Diagnostics, Finding, Scope,
};
pub(crate) use effects::{CallEffect, Effect, header_at};
pub(crate) use language::{Aliases, Language, Moved, only_by_action, unsupported};
pub(crate) use ledger::{Ledger, Occurrence, Verdict, site_id};
pub(crate) use names::{Binding, Bindings, ChangedSymbol, Clash, Name, Problem, Proposed, Support};
pub(crate) use operation_facts::{
    ActionReview, Deletion, Exposure, KeptExports, Loading, MissingName, Planned, Respelling,
    Symbol,
};
pub(crate) use packages::link_packages;
pub use pool::Pool;
pub(crate) use queries::{Found, Proposal, Question};
pub(crate) use session::Session;
pub(crate) use state::State;
pub(crate) use symbol::{
    Candidate, SymbolPath, ambiguous, locate, locate_in_language, locate_one, mentioned,
};
pub(crate) use task::{Outcome, Task};
pub(crate) use test_runner::{TestCommand, TestRunner};
