//! Files as they are and as they would be. Nothing here knows a language's rules, or a server.

mod files;
mod name_filter;
mod paths;
mod plan;
mod sequence;
pub(crate) mod settings;
mod source;

pub(crate) use files::{DiskChange, Extensions, Files, MAX_FILE_BYTES, View};
pub(crate) use name_filter::Needle;
pub use paths::{find_root, home};
pub(crate) use paths::{manifest, normalize, real_path};
pub(crate) use plan::{Change, Draft, Plan, overlapping, require_free};
pub(crate) use sequence::Sequence;
pub(crate) use settings::Settings;
pub(crate) use source::{Location, Source};
