//! What changed on disk, and writes that happen whole or not at all.
//!
//! A [`Tracker`] reports changes made by anyone. A [`Store`] commits a [`Transaction`] under a
//! [`Lock`], recovers from an interrupted one, and keeps the history for undo. `docs/commands.md`
//! gives the formats.
//!
//! Internal to `refactor`: this interface may change in any release.

mod attributes;
mod commit;
mod error;
#[cfg(test)]
mod fault;
mod lock;
mod steps;
mod store;
mod sys;
#[cfg(test)]
mod tests;
mod tracker;
mod transaction;

pub use error::{DiskError, DiskErrorKind};
pub use lock::Lock;
pub use store::Store;
pub use tracker::{ChangeKind, FileInfo, FolderWatch, Tracker, TreeChange, WatchId};
pub use transaction::{
    Committed, FileChange, FileState, Found, HalfDone, LogEntry, Recovered, Settled, Transaction,
};
