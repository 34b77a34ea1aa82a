//! What is particular to Go.

mod signature;

use super::generic::Specifics;
use crate::operations::signature::Grammar;

pub(super) struct Go;

impl Specifics for Go {
    fn signatures(&self) -> Option<&'static dyn Grammar> {
        Some(&signature::Signatures)
    }
}
