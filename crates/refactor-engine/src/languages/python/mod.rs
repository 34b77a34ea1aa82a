//! What is particular to Python.

mod effects;
mod idiom;
mod modules;
mod signature;

use refactor_syntax::Kind;
use refactor_text::{Position, TextRange, TextSize};

use super::generic::relocate::ModuleSystem;
use super::generic::{Specifics, Token, Uses};
use crate::api::{Error, ErrorKind, Result};
use crate::operations::code::Idiom;
use crate::operations::signature::Grammar;
use crate::semantics::CallEffect;
use crate::workspace::Source;

pub(super) struct Python;

impl Specifics for Python {
    fn signatures(&self) -> Option<&'static dyn Grammar> {
        Some(&signature::Signatures)
    }

    fn opaque_imports(&self, source: &Source) -> Result<Vec<(TextRange, TextSize)>> {
        modules::submodule_imports(source)
    }

    fn idiom(&self) -> Option<&'static dyn Idiom> {
        Some(&Python)
    }

    fn library_call(&self, name: &str, source: &Source, _: Position) -> CallEffect {
        effects::library_call(name, source)
    }

    fn finds_modules_on_disk(&self) -> bool {
        true
    }

    fn modules(&self) -> Option<&'static dyn ModuleSystem> {
        Some(&modules::Modules)
    }

    fn require_renamable(&self, uses: &Uses, new_name: &str) -> Result<()> {
        require_one_class(uses, new_name)
    }
}

/// A name that each class mangles in its own way is one name only inside one class.
fn require_one_class(ledger: &Uses, new: &str) -> Result<()> {
    let language = ledger.tokens[ledger.start].source.language;
    if !language.is_some_and(|it| it.mangles(new)) {
        return Ok(());
    }
    let class = |token: &Token| {
        let around = token.declaration.as_ref().or(token.within.as_ref())?;
        let class = around.containers.iter().rfind(|it| it.kind == Kind::Class)?;
        Some((token.source.path.clone(), class.name.clone()))
    };
    let own = class(&ledger.tokens[ledger.start]);
    let Some(stray) = ledger.ours().find(|it| it.usage.is_code() && class(it) != own) else {
        return Ok(());
    };
    let message = format!(
        "`{new}` is private to the class that it is written in, so the name at {} would be another",
        stray.source.place(stray.range.start())
    );
    Err(Error::new(ErrorKind::Conflict, message, "start the name with one underscore")
        .at([stray.source.site(stray.range.start())]))
}
