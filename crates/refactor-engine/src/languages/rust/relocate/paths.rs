//! The paths and links in the moved text that start from where it stands.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use refactor_syntax::Kind;
use refactor_syntax::rust::{Import, Role, Word};
use refactor_text::{Edit, TextRange, TextSize};

use super::destination::children_of;
use super::{Changes, Job, files};
use crate::api::Result;
use crate::languages::rust::imports::{bare_links, pointed_link};
use crate::languages::rust::{Module, ModulePath, RustSource};

fn is_keyword(segment: &str) -> bool {
    matches!(segment, "self" | "super")
}

/// Whether `name` by itself, at `offset`, would mean the module's item.
fn is_plain_name(module: &Module, offset: TextSize, name: &str) -> bool {
    let file = &module.file;
    let is_declared = |it: &Word| {
        matches!(
            it.occurrence.role,
            Role::Declaration(_) | Role::Import { .. } | Role::Shorthand { .. }
        )
    };
    file.use_tree_at(offset).is_none()
        && file.is_plain_at(offset)
        && file
            .local_scope(offset, Kind::Generic)
            .is_some_and(|it| !file.words_named(name, it).iter().any(is_declared))
}

impl Job<'_> {
    /// Where a path's leading `self` or `super`s lead now, unless they will lead there after the move.
    fn lost_target(
        &self,
        module: &Module,
        offset: TextSize,
        segments: &[String],
    ) -> Option<ModulePath> {
        let steps =
            segments.iter().take_while(|it| is_keyword(it)).filter(|it| *it == "super").count();
        let above = |path: &ModulePath| Some(path.first(path.names.len().checked_sub(steps)?));
        let target = self.renamed(&above(&module.path)?);
        (above(&self.home(module, offset)).as_ref() != Some(&target)).then_some(target)
    }

    pub(super) fn rewrite_relative_paths(&self, changes: &mut Changes) -> Result<()> {
        for (source, range) in self.regions() {
            for mut path in source.rust()?.relative_paths_in(range) {
                let offset = path.range.start();
                let Some(module) = self.scopes.at(source, offset) else { continue };
                // A module that a function declares goes along, and its `super` is the function's module.
                let depth = |at| module.file.inline_modules_at(at).len();
                let own =
                    module.declaration.as_ref().map_or(0, |it| depth(it.name_range.start()) + 1);
                let local = depth(offset).saturating_sub(own);
                if local > 0 {
                    if path.segments.iter().take_while(|it| *it == "super").count() < local {
                        continue;
                    }
                    path.segments.splice(..local, ["self".to_owned()]);
                }
                let is_lost = self.lost_target(&module, offset, &path.segments).is_some()
                    || self.passes_a_dropped_import(&module, &path.segments);
                if is_lost && !changes.rewrites(source, path.range) {
                    let home = self.home(&module, offset);
                    let spelled = self.scopes.spell(&module, &path.segments, false, &home);
                    let spelled = self.arriving(spelled, &home, changes);
                    let is_next_door = spelled.split_last().is_some_and(|(name, parent)| {
                        *parent == home.segments("crate") && is_plain_name(&module, offset, name)
                    });
                    let first = if is_next_door { spelled.len() - 1 } else { 0 };
                    changes.edit(source, Edit::replace(path.range, spelled[first..].join("::")));
                }
            }
            for module in self.scopes.in_file(&source.path) {
                self.rewrite_relative_links(&module, range, changes);
            }
        }
        Ok(())
    }

    /// The private imports of a file that is merged do not go along.
    fn passes_a_dropped_import(&self, module: &Rc<Module>, segments: &[String]) -> bool {
        let Some((name, parent)) = segments.split_last().filter(|_| self.all.merged.is_some())
        else {
            return false;
        };
        self.scopes.resolve(module, parent, false).as_ref() == Some(&self.from.path)
            && self
                .from
                .imports
                .iter()
                .any(|it| it.name() == Some(name) && it.visibility.is_empty())
    }

    /// Relative paths to files must lead where they did.
    pub(super) fn rewrite_file_paths(&self, changes: &mut Changes) -> Result<()> {
        let old = children_of(self.scopes, &self.from);
        let folders: Vec<_> = self
            .moved
            .iter()
            .filter(|it| it.kind == Kind::Module)
            .map(|it| old.join(&it.name))
            .collect();
        let has_files = |folder: &&PathBuf| self.files.iter().any(|it| it.path.starts_with(folder));
        let place = |path: &Path| {
            let goes = self.files.iter().any(|it| it.path == path)
                || folders.iter().filter(has_files).any(|it| path.starts_with(it));
            path.strip_prefix(&old)
                .ok()
                .filter(|_| goes)
                .map_or(path.to_owned(), |it| self.to.folder.join(it))
        };
        for (source, range) in self.regions() {
            let home = if source.path == self.from.source.path {
                self.to.file.clone()
            } else {
                place(&source.path)
            };
            for edit in files::repointed_files(self.scopes, source, range, &home, &place)? {
                changes.edit(source, edit);
            }
        }
        Ok(())
    }

    fn rewrite_relative_links(&self, module: &Module, range: TextRange, changes: &mut Changes) {
        for head in ["self", "super"].into_iter().flat_map(|it| bare_links(module, range, it)) {
            let rest = module.source.text[head.start().into()..].split("::");
            let keywords: Vec<_> =
                rest.take_while(|it| is_keyword(it)).map(str::to_owned).collect();
            let written = TextRange::at(head.start(), TextSize::of(&keywords.join("::")));
            if let Some(target) = self.lost_target(module, head.start(), &keywords)
                && !written.is_empty()
                && !changes.rewrites(&module.source, written)
            {
                changes.edit(&module.source, Edit::replace(written, target.to_string()));
            }
        }
    }

    /// Links in the moved docs that rely on the old module's names.
    pub(super) fn point_links(&self, changes: &mut Changes) {
        let Self { from, to, scopes, .. } = self;
        let arriving = changes.imports.iter().filter(|(anchor, _)| anchor.is_none());
        let imported: BTreeSet<_> = arriving
            .filter_map(|(_, it)| it.path.rsplit([':', ' ']).next().map(str::to_owned))
            .collect();
        let holders = scopes.globbed(from);
        let provided = holders.iter().flat_map(|it| {
            it.items
                .iter()
                .map(|it| it.name.as_str())
                .chain(it.imports.iter().filter_map(Import::name))
        });
        let is_mentioned =
            |name: &&str| self.pieces.iter().any(|it| from.source.text[*it].contains(name));
        for name in provided
            .filter(|name| self.all.items().all(|it| it.1.name != *name))
            .filter(|it| !imported.contains(*it))
            .filter(is_mentioned)
            .collect::<BTreeSet<_>>()
        {
            let path_in =
                |module| scopes.spell(module, &[name.to_owned()], false, &to.path).join("::");
            let path = path_in(from);
            if path == name
                || self.crosses() && path.starts_with("crate")
                || to.existing().is_some_and(|there| path_in(there) == path)
            {
                continue;
            }
            for link in self.pieces.iter().flat_map(|piece| bare_links(from, *piece, name)) {
                if !changes.rewrites(&from.source, link) {
                    changes.edit(&from.source, pointed_link(&from.source.text, link, &path));
                }
            }
        }
    }
}
