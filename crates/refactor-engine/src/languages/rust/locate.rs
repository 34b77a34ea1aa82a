//! Following a caller's path, such as `crate::report::Report::render`, to its declaration.

use std::sync::Arc;

use refactor_syntax::Declaration;
use refactor_syntax::rust::{Place, Role};

use super::ModuleTree;
use crate::api::Result;
use crate::languages::rust::{RustSession, RustSource};
use crate::semantics::{Candidate, SymbolPath};
use crate::workspace::{Source, View};

pub(super) fn tokens(source: &Arc<Source>, name: &str) -> Result<Vec<Candidate>> {
    let file = source.rust()?;
    let tokens = file
        .occurrences(name)
        .into_iter()
        .filter(|it| it.place != Place::Prose && it.role != Role::Word);
    let candidate = |range: refactor_text::TextRange| Candidate {
        source: source.clone(),
        range,
        declaration: file.declaration_at(range.start()),
    };
    Ok(tokens.map(|it| candidate(it.range)).collect())
}

fn fits_in_tree(
    name: &SymbolPath,
    declaration: &Declaration,
    source: &Source,
    modules: &ModuleTree,
) -> bool {
    let placements = modules.placements(&source.path).iter();
    let mut paths = placements.flat_map(|placement| {
        ["crate", &modules.target(placement).name].map(|root| {
            std::iter::once(root)
                .chain(placement.module.iter().map(String::as_str))
                .collect::<Vec<_>>()
        })
    });
    name.fits(declaration, &[]) || paths.any(|module| name.fits(declaration, &module))
}

pub(super) fn in_crates(
    session: &RustSession,
    view: &View,
    name: &SymbolPath,
    named: &[Candidate],
) -> Result<Vec<Candidate>> {
    let modules = session.modules(view)?;
    let fitting = |name: &SymbolPath| {
        let fits = |it: &&Candidate| {
            it.declaration
                .as_ref()
                .is_some_and(|declaration| fits_in_tree(name, declaration, &it.source, &modules))
        };
        named.iter().filter(fits).cloned().collect::<Vec<_>>()
    };
    let mut found = fitting(name);
    // A method's impl need not be in its type's module, and an item may be named by a re-export.
    for skipped in 1..=name.path.len() {
        let next = name.path.get(skipped).unwrap_or(&name.last);
        if found.is_empty() && offers(session, view, &modules, &name.path[..skipped], next)? {
            found = fitting(&SymbolPath {
                path: name.path[skipped..].to_vec(),
                last: name.last.clone(),
                ..SymbolPath::default()
            });
        }
    }
    // Files that are in no crate count only when nothing else fits.
    let is_placed = |it: &Candidate| !modules.placements(&it.source.path).is_empty();
    if found.iter().any(is_placed) {
        found.retain(is_placed);
    }
    Ok(found)
}

/// Whether the module that `path` names declares or may import `item`.
fn offers(
    session: &RustSession,
    view: &View,
    modules: &ModuleTree,
    path: &[String],
    item: &str,
) -> Result<bool> {
    for (file, placement) in modules.all() {
        let is_named = path.split_first().is_some_and(|(root, rest)| {
            (root == "crate" || *root == modules.target(placement).name) && placement.module == rest
        });
        if is_named || placement.module.ends_with(path) {
            let file = session.files().require(view, file)?.rust()?;
            if file.has_glob_import()
                || file.occurrences(item).iter().any(|it| it.scope == Some(0.into()))
            {
                return Ok(true);
            }
        }
    }
    Ok(false)
}
