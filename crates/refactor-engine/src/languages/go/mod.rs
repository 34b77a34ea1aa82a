//! What is particular to Go.

mod effects;
mod exports;
mod extract;
mod idiom;
mod modules;
mod published;
mod signature;

use refactor_text::{Position, TextRange, TextSize};

use super::generic::relocate::ModuleSystem;
use super::generic::{Specifics, Uses};
use crate::api::Result;
use crate::operations::code::Idiom;
use crate::operations::signature::Grammar;
use crate::semantics::{CallEffect, Session};
use crate::workspace::{Source, View};

pub(super) struct Go;

impl Specifics for Go {
    fn signatures(&self) -> Option<&'static dyn Grammar> {
        Some(&signature::Signatures)
    }

    fn idiom(&self) -> Option<&'static dyn Idiom> {
        Some(&Go)
    }

    fn imports_folders(&self) -> bool {
        true
    }

    fn opaque_imports(&self, source: &Source) -> Result<Vec<(TextRange, TextSize)>> {
        modules::import_paths(source)
    }

    fn modules(&self) -> Option<&'static dyn ModuleSystem> {
        Some(&modules::Modules)
    }

    fn library_call(&self, name: &str, source: &Source, at: Position) -> CallEffect {
        effects::library_call(name, source, at)
    }

    fn hovered_type(&self, hover: &str) -> Option<String> {
        effects::hovered_type(hover)
    }

    fn require_renamable(&self, uses: &Uses, new_name: &str) -> Result<()> {
        exports::require_visible(uses, new_name)
    }

    fn is_apart(
        &self,
        session: &Session,
        view: &View,
        declarer: &Source,
        user: &Source,
    ) -> Result<bool> {
        published::uses_a_published_copy(session, view, declarer, user)
    }
}
