//! Requests, reports and errors, as data. Nothing here knows how a request is carried out.

mod error;
pub mod report;
pub mod request;
mod site;
mod wording;

pub use error::{Error, ErrorKind, Result};
pub(crate) use wording::{count, quoted};
