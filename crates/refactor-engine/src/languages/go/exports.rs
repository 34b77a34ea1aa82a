//! A name that starts in lower case is known only in its own package.

use refactor_syntax::Usage;

use crate::api::{Error, ErrorKind, Result};
use crate::languages::generic::{Token, Uses};

/// gopls resolves `lib.paint` from another package on some runs, so this is not left to it.
pub(super) fn require_visible(uses: &Uses, new_name: &str) -> Result<()> {
    let is_exported = |name: &str| name.starts_with(char::is_uppercase);
    if !is_exported(&uses.name) || is_exported(new_name) {
        return Ok(());
    }
    let own = &uses.tokens[uses.anchor].source;
    let own_package = own.language.and_then(|it| it.package_name(&own.text));
    let ours: Vec<_> = uses.ours().collect();
    let is_outside = |file: &&[&Token]| {
        let source = &file[0].source;
        source.path.parent() != own.path.parent()
            || source.language.and_then(|it| it.package_name(&source.text)) != own_package
            // An example's name is the exported one.
            || file.iter().any(|it| it.usage == Usage::Derived)
    };
    let outside = ours.chunk_by(|a, b| a.source.path == b.source.path).filter(is_outside);
    let sites: Vec<_> = outside.flatten().map(|it| it.source.site(it.range.start())).collect();
    let Some(first) = sites.first() else { return Ok(()) };
    let message = format!(
        "`{new_name}` would not be exported, and `{}` is used from outside its package at {}:{}",
        uses.name, first.path, first.line
    );
    Err(Error::new(ErrorKind::Conflict, message, "start the name with a capital letter").at(sites))
}
