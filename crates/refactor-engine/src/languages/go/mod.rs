//! What is particular to Go.

use super::generic::Specifics;

pub(super) struct Go;

impl Specifics for Go {}
