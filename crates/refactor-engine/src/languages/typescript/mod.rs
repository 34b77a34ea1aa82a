//! What is particular to TypeScript and JavaScript.

mod optional;

use super::generic::Specifics;
use crate::api::{Error, Result};
use crate::semantics::{ChangedSymbol, Language, Proposed, Session};

pub(super) struct TypeScript;

impl Specifics for TypeScript {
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
