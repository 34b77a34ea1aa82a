//! What is particular to TypeScript and JavaScript.

mod optional;
mod signature;

use super::generic::Specifics;
use crate::api::{Error, Result};
use crate::operations::signature::Grammar;
use crate::semantics::{ChangedSymbol, Language, Proposed, Session};

pub(super) struct TypeScript;

impl Specifics for TypeScript {
    fn signatures(&self) -> Option<&'static dyn Grammar> {
        Some(&signature::Signatures)
    }

    fn rename_risk(
        &self,
        session: &Session,
        language: &dyn Language,
        proposed: Proposed,
        symbol: &ChangedSymbol,
    ) -> Result<Option<Error>> {
        optional::lost_match(session, language, proposed, symbol)
    }
}
