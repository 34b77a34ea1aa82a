//! What is particular to TypeScript and JavaScript.

mod idiom;
mod modules;
mod optional;
mod signature;

use super::generic::Specifics;
use super::generic::relocate::ModuleSystem;
use crate::api::{Error, Result};
use crate::operations::code::Idiom;
use crate::operations::signature::Grammar;
use crate::semantics::{ChangedSymbol, Language, Proposed, Session};

pub(super) struct TypeScript;

impl Specifics for TypeScript {
    fn signatures(&self) -> Option<&'static dyn Grammar> {
        Some(&signature::Signatures)
    }

    fn idiom(&self) -> Option<&'static dyn Idiom> {
        Some(&TypeScript)
    }

    fn finds_modules_on_disk(&self) -> bool {
        true
    }

    fn is_structural(&self) -> bool {
        true
    }

    fn modules(&self) -> Option<&'static dyn ModuleSystem> {
        Some(&modules::Modules)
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
