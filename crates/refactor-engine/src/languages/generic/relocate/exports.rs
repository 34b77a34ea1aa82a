//! `rename --keep-exports`: outside users keep the old name.
//!
//! ```text
//! from .cart import Cart    ->    from .cart import Basket as Cart
//! ```

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use refactor_syntax::Usage;

use super::layout::insert_lines;
use super::module::{Entry, Import, Module, Place, What};
use super::project::{Linking, Project};
use crate::api::{Error, ErrorKind, Result, text};
use crate::languages::generic::uses::Uses;
use crate::semantics::KeptExports;

pub(in crate::languages::generic) fn keep(
    project: &Project,
    uses: &Uses,
    new: &str,
) -> Result<KeptExports> {
    let (old, anchor) = (&uses.name, &uses.occurrences[uses.anchor]);
    let home = project.module(&anchor.source.path)?;
    let is_it = |it: &&super::Item| it.names.iter().any(|it| it.1 == anchor.range);
    if !home.items.iter().any(|it| is_it(&it)) {
        let message = text![
            Flag::KeepExports,
            format!(" needs a top-level declaration, and `{old}` is none")
        ];
        let hint = text!["rename it, then ", Command::Insert, " a member that forwards"];
        return Err(Error::new(ErrorKind::Unsupported, message, hint).at([anchor.site()]));
    }
    let (mut kept, mut barrels) = (KeptExports::default(), BTreeSet::<PathBuf>::new());
    let own: Vec<_> =
        uses.ledger.ours().filter(|it| project.paths.contains(&it.1.source.path)).collect();
    for (id, occurrence) in &own {
        let module = project.module(&occurrence.source.path)?;
        let entry = module.entries().find(|it| {
            it.1.range.start() <= occurrence.range.start()
                && it.1.range.contains_range(occurrence.range)
        });
        if let Some((import, entry)) = entry.filter(|it| passes_on(project, &module, *it, old))
            && project.target(&module, import).as_ref() == Some(&home.key)
        {
            barrels.insert(module.key.clone());
            match entry.is_aliased {
                false => _ = kept.suffixes.insert(*id, format!(" as {old}")),
                true => kept
                    .unchanged
                    .extend((occurrence.range.end() == entry.range.end()).then_some(*id)),
            }
        }
    }
    for (id, occurrence) in &own {
        let module = project.module(&occurrence.source.path)?;
        let is_listed = uses.tokens[*id].usage == Usage::Export && barrels.is_empty();
        let through = route(project, &module, occurrence.range, old);
        if is_listed && module.key == home.key {
            let quote =
                &module.source.text[occurrence.range.end().into()..].chars().next().unwrap_or('"');
            kept.suffixes.insert(*id, format!("{quote}, {quote}{old}"));
        } else if through.is_some_and(|key| comes_from(project, &key, old, &barrels, 0)) {
            kept.unchanged.insert(*id);
        }
    }
    if barrels.is_empty()
        && let Some(last) = home.items.iter().rfind(|it| it.declares(old))
    {
        let is_named_outside = last.is_exported && !last.is_default || home.lists(old);
        if project.system.linking() == Linking::Live && !is_named_outside {
            return Ok(kept);
        }
        let forward = project.system.forward(&home, old, new)?;
        let edit =
            insert_lines(&home.source.text, last.range.end(), &forward, (last.gap, last.gap)).0;
        let new = refactor_text::Conventions::of(&home.source.text).with_line_endings(&edit.new);
        kept.additions.push((home.source.clone(), refactor_text::Edit { new, ..edit }));
    }
    Ok(kept)
}

/// Whether the entry is there to export `name` under that name.
fn passes_on(
    project: &Project,
    module: &Module,
    (import, entry): (&Import, &Entry),
    name: &str,
) -> bool {
    let is_public =
        module.source.path.file_stem().is_some_and(|it| it == "__init__") || entry.is_aliased;
    entry.what == What::Name(name.into())
        && entry.local == name
        && import.place == Place::Top
        && (import.is_reexport
            || module.lists(name)
            || project.system.linking() == Linking::Copies && is_public)
}

/// The module from which a token takes the name.
fn route(
    project: &Project,
    module: &Module,
    at: refactor_text::TextRange,
    name: &str,
) -> Option<PathBuf> {
    if let Some((import, _)) = module.entries().find(|it| it.1.range.contains_range(at)) {
        return project.target(module, import);
    }
    match module.uses.iter().find(|it| it.up_to(it.members.len()).contains_range(at)) {
        Some(used) if used.range != at => Some(project.qualifier(module, used)?.0),
        Some(used)
            if let Some((import, _)) =
                module.provider(used).filter(|it| it.0.place != Place::Top || it.0.is_reexport) =>
        {
            project.target(module, import)
        }
        _ if module.entries().any(|it| it.0.is_reexport && it.1.local == name) => {
            project.target(module, module.imported(name)?.0)
        }
        _ => Some(module.key.clone()),
    }
}

/// Whether the module has the name from one of the `barrels`, or is one.
fn comes_from(
    project: &Project,
    key: &Path,
    name: &str,
    barrels: &BTreeSet<PathBuf>,
    hops: u8,
) -> bool {
    const MOST_HOPS: u8 = 8;
    let leads_there = |module: &Module| {
        let brings = |it: &(&Import, &Entry)| {
            it.1.local == name || it.1.what == What::Star && !module.binds(name)
        };
        let mut targets =
            module.entries().filter(brings).filter_map(|it| project.target(module, it.0));
        targets.any(|it| comes_from(project, &it, name, barrels, hops + 1))
    };
    barrels.contains(key)
        || hops < MOST_HOPS
            && project.parts(key).is_ok_and(|it| it.iter().any(|it| leads_there(it)))
}
