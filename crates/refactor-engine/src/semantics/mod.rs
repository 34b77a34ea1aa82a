//! What names mean: the contract of a language, and the servers that answer for it.

mod cache;
mod queries;
mod session;
mod symbol;

pub(crate) mod handles;

pub(crate) use cache::{Monitors, Running, Workspace};
pub(crate) use queries::{Finding, Found, Proposal, Question};
pub(crate) use session::{Outcome, SERVER_TROUBLE, Session, Task};
pub(crate) use symbol::{Candidate, ambiguous, locate, locate_one, qualified};
