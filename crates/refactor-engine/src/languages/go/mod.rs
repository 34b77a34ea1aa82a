//! What is particular to Go.

mod effects;
mod modules;
mod signature;

use refactor_text::{Position, TextRange, TextSize};

use super::generic::Specifics;
use super::generic::relocate::ModuleSystem;
use crate::api::Result;
use crate::operations::signature::Grammar;
use crate::semantics::{CallEffect, OnDisk};
use crate::workspace::Source;

pub(super) struct Go;

impl Specifics for Go {
    fn signatures(&self) -> Option<&'static dyn Grammar> {
        Some(&signature::Signatures)
    }

    fn needs_on_disk(&self) -> OnDisk {
        OnDisk::Folders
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
}
