//! A renamed module takes its files along, and the paths that lead to them follow.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use refactor_syntax::Kind;
use refactor_text::{Edit, TextRange};

use crate::api::report::Site;
use crate::api::{Error, ErrorKind, Result};
use crate::languages::rust::uses::{Entry, Uses};
use crate::languages::rust::{RustSession, RustSource};
use crate::workspace::{Draft, View};

/// Adds the moves to `draft`, and gives the places of the path strings that it rewrote.
pub(super) fn follow(
    session: &RustSession,
    view: &View,
    ledger: &Uses,
    new_name: &str,
    draft: &mut Draft,
) -> Result<Vec<Site>> {
    let files = session.files();
    let mut renamed = BTreeMap::new();
    for (entry, _) in ledger
        .declarations()
        .filter(|(entry, it)| it.kind == Kind::Module && entry.program().is_none())
    {
        for folder in default_folders(ledger, entry)? {
            renamed.insert(
                folder.with_extension("rs"),
                folder.with_file_name(format!("{new_name}.rs")),
            );
            renamed.insert(folder.clone(), folder.with_file_name(new_name));
        }
    }
    let owns_file = |path: &Path| {
        ledger
            .modules
            .placements(&files.real(path))
            .iter()
            .any(|it| it.module.last().is_some_and(|last| last == ledger.name()))
    };
    renamed.retain(|from, _| from.extension().is_none() || owns_file(from));
    // Cargo finds a target by its place, so a crate's root is never part of a module that moves.
    let destination = |path: &Path| {
        let (from, to) = renamed
            .iter()
            .find(|(from, _)| path.starts_with(from) && !ledger.modules.project.is_target(path))?;
        Some(to.join(path.strip_prefix(from).ok()?).components().collect::<PathBuf>())
    };
    let moved = if renamed.is_empty() {
        Vec::new()
    } else {
        files.paths(view, |path| destination(path).is_some())?
    };
    for path in &moved {
        let mut source = files.require(view, &files.real(path))?;
        if source.path != *path {
            if !path.is_symlink()
                || ledger.ours().any(|(_, entry)| entry.source.path == source.path)
            {
                let message = format!(
                    "{} is reached through a symlink, and would have to be both moved and followed",
                    files.name(path)
                );
                return Err(Error::new(
                    ErrorKind::Unsupported,
                    message,
                    "give the module a #[path] first, so that its files stay where they are",
                ));
            }
            source = files.source(path.clone(), source.bytes().to_vec());
        }
        draft.move_file(&source, destination(path).unwrap_or_default());
    }
    // `a.rs` beside `a/mod.rs` is an error, whichever of them the module would move to.
    for to in renamed
        .values()
        .filter(|to| to.extension().is_none() && moved.iter().any(|it| owns_file(it)))
    {
        crate::workspace::require_free(session.files(), view, &to.with_extension("rs"))?;
        crate::workspace::require_free(session.files(), view, &to.join("mod.rs"))?;
    }
    let mut rewritten = Vec::new();
    for entry in ledger
        .entries
        .iter()
        .filter(|entry| entry.is_prose() && entry.source.is_rust() && !moved.is_empty())
    {
        if leads_to(ledger, entry, |path| {
            renamed.contains_key(path) && moved.iter().any(|it| it.starts_with(path))
        })? {
            draft.edit(&entry.source, Edit::replace(entry.range, new_name));
            rewritten.push(entry.site());
        }
    }
    Ok(rewritten)
}

/// The folder that the module's name stands for, wherever its parent is mounted, unless a `#[path]` overrides it.
fn default_folders(ledger: &Uses, entry: &Entry) -> Result<Vec<PathBuf>> {
    let inside = entry.tree()?.inline_modules_at(entry.offset_in_tree());
    let declarations =
        entry.source.syntax.module_facts().modules.iter().filter(|it| {
            it.name == entry.name && it.inside.iter().map(|(name, _)| name).eq(&inside)
        });
    let by_name = declarations.filter(|it| {
        it.paths.iter().all(|(condition, _)| *condition != refactor_syntax::rust::Cfg::TRUE)
    });
    let has_file_children = |name: &str| {
        entry
            .source
            .syntax
            .module_facts()
            .modules
            .iter()
            .any(|it| !it.is_inline && it.inside.iter().any(|(outer, _)| outer == name))
    };
    let folders =
        by_name.filter(|it| !it.is_inline || has_file_children(&it.name)).flat_map(|declaration| {
            ledger.modules.placements(&entry.owner).iter().map(|parent| {
                let below =
                    declaration.inside.iter().map(|(_, folder)| folder).chain([&declaration.name]);
                path_clean::clean(
                    below.fold(parent.children.clone(), |path, folder| path.join(folder)),
                )
            })
        });
    Ok(folders.collect())
}

/// Whether the word is the segment of a `#[path]` or an `include!` that names something that moves.
fn leads_to(ledger: &Uses, word: &Entry, is_renamed: impl Fn(&Path) -> bool) -> Result<bool> {
    let Some(string) = word.source.rust()?.file_path_at(word.range.start()) else {
        return Ok(false);
    };
    let rest = &word.source.text[TextRange::new(word.range.end(), string.end())];
    let segment_end =
        word.range.end() + refactor_text::size_of(rest.find('/').unwrap_or(rest.len()));
    let path =
        word.source.text[TextRange::new(string.start(), segment_end)].trim_start_matches('/');
    let bases = [
        ledger.modules.served(&word.source.path).parent().map(Path::to_owned),
        ledger.modules.package(&word.source.path).map(|it| it.folder.clone()),
    ];
    Ok(bases.into_iter().flatten().any(|base| is_renamed(&path_clean::clean(base.join(path)))))
}
