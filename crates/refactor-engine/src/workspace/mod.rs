//! Files as they are and as they would be. Nothing here knows a language's rules, or a server.

mod changes;
mod commands;
mod destinations;
mod draft;
mod files;
mod name_filter;
mod origins;
mod paths;
mod plan;
mod saved_as;
mod sequence;
pub(crate) mod settings;
mod source;
#[cfg(test)]
mod tests;

pub(crate) use destinations::Destinations;
pub(crate) use draft::{Draft, overlapping, require_free};
pub(crate) use files::{Dialects, DiskChange, Files, MAX_FILE_BYTES, View, has_extension};
pub(crate) use name_filter::{NameFilter, Needle};
pub(crate) use origins::{Origin, Origins, Relation, Span};
pub(crate) use paths::real_path;
pub(crate) use plan::{Change, Plan, Substitution};
pub(crate) use sequence::Sequence;
pub(crate) use settings::Settings;
pub(crate) use source::{Location, Source, qualified};
