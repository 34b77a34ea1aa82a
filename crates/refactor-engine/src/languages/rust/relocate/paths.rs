//! The paths and links in the moved text that start from where it stands.

use std::collections::BTreeSet;

use refactor_syntax::rust::Import;
use refactor_text::{Edit, TextRange, TextSize};

use super::{Changes, Job};
use crate::api::Result;
use crate::languages::rust::imports::{bare_links, pointed_link};
use crate::languages::rust::{Module, ModulePath, RustSource};

fn is_keyword(segment: &str) -> bool {
    matches!(segment, "self" | "super")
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
                if self.lost_target(&module, offset, &path.segments).is_some()
                    && !changes.rewrites(source, path.range)
                {
                    let home = self.home(&module, offset);
                    let spelled = self.scopes.spell(&module, &path.segments, false, &home);
                    self.open_path(&spelled, &home, changes);
                    changes.edit(source, Edit::replace(path.range, spelled.join("::")));
                }
            }
            for module in self.scopes.in_file(&source.path) {
                self.rewrite_relative_links(&module, range, changes);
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
            .filter(|it| *it != self.item.name && !imported.contains(*it))
            .filter(is_mentioned)
            .collect::<BTreeSet<_>>()
        {
            let path_in =
                |module| scopes.spell(module, &[name.to_owned()], false, &to.path).join("::");
            let path = path_in(from);
            if path == name || to.existing().is_some_and(|there| path_in(there) == path) {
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
