//! Requests, reports and errors, as data. Nothing here knows how a request is carried out.

mod error;
mod message;
pub mod report;
pub mod request;
mod site;
mod wording;

pub(crate) use error::server_hint;
pub use error::{Error, ErrorKind, Result};
pub(crate) use message::text;
pub use message::{Command, Flag, Part, Text};
pub(crate) use wording::{count, quoted};
