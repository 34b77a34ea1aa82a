//! Each language's facts, and the planners that are its own.

pub(crate) mod generic;
pub(crate) mod rust;
