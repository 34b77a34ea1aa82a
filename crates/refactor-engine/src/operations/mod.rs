//! The operations that all languages share, one file each. One that writes only makes a plan.

pub(crate) mod action;
mod callers;
pub(crate) mod check;
pub(crate) mod code;
pub(crate) mod declaration;
pub(crate) mod delete;
pub(crate) mod edit;
pub(crate) mod explain;
pub(crate) mod extract;
pub(crate) mod files;
pub(crate) mod find;
pub(crate) mod history;
pub(crate) mod imports;
pub(crate) mod inline;
pub(crate) mod mentions;
pub(crate) mod patch;
pub(crate) mod placement;
pub(crate) mod read;
mod redirect;
pub(crate) mod refs;
pub(crate) mod relocate;
pub(crate) mod rename;
pub(crate) mod rewrite;
pub(crate) mod signature;
#[cfg(test)]
mod tests;
pub(crate) mod unfinished;
pub(crate) mod write;
