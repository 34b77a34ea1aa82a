//! What is known of a symbol from its declaration, and which tokens that already rules out.

use std::path::PathBuf;

use refactor_syntax::Kind;
use refactor_syntax::rust::{Role, Visibility};
use refactor_text::TextRange;

use super::entries::{Entry, Setting};
use crate::api::Result;
use crate::languages::rust::{ModuleTree, Placement};

pub(crate) struct Subject {
    /// `None` for an alias, and for what a macro or another crate declares.
    pub kind: Option<Kind>,
    pub is_associated: bool,
    pub owning_trait: Option<String>,
    pub visibility: Visibility,
    pub(super) arity: Option<usize>,
    /// Where its file is mounted, with the inline modules around it.
    pub(super) homes: Vec<Placement>,
    /// For a local: the item, or the example, that holds it.
    scope: Option<(PathBuf, TextRange)>,
}

impl Subject {
    pub fn of(anchor: &Entry, modules: &ModuleTree) -> Result<Self> {
        let (file, offset) = (anchor.tree()?, anchor.offset_in_tree());
        let declaration = anchor.declaration.as_ref().filter(|_| anchor.has_plain_role());
        let kind = declaration.map(|it| it.kind);
        let scope = match anchor.program().and_then(|program| program.example.as_ref()) {
            Some(example) if declaration.is_some() && !anchor.implements_trait() => example.range(),
            _ => {
                kind.filter(|kind| kind.is_local()).and_then(|kind| file.local_scope(offset, kind))
            }
        };
        let mut homes = modules.placements(&anchor.owner).to_vec();
        homes.iter_mut().for_each(|home| home.module.extend(file.inline_modules_at(offset)));
        // Its file moves with the name, so every crate that mounts the file is concerned.
        let is_shared_module = kind == Some(Kind::Module)
            && modules.files_of(&anchor.source, offset, &anchor.name).iter().any(|file| {
                modules
                    .all()
                    .any(|(_, other)| other.served == file.served && !other.same_crate(file))
            });
        Ok(Self {
            kind: kind.or(anchor
                .declaration
                .as_ref()
                .map(|it| it.kind)
                .filter(|kind| !kind.is_local())),
            is_associated: declaration.is_some_and(|it| it.is_associated()),
            owning_trait: anchor
                .declaration
                .as_ref()
                .and_then(|it| it.owning_trait())
                .map(str::to_owned),
            visibility: if kind == Some(Kind::Macro) || is_shared_module {
                Visibility::Public
            } else {
                file.visibility_at(offset)
            },
            arity: file.arity_at(offset),
            homes,
            scope: scope.map(|range| (anchor.source.path.clone(), range)),
        })
    }

    /// Whether the entry is where the symbol's name could be in scope at all.
    pub fn reaches(&self, entry: &Entry) -> bool {
        self.scope.as_ref().is_none_or(|(path, range)| {
            entry.source.path == *path && range.contains_range(entry.range)
        })
    }

    /// False when syntax alone shows that the entry is not this symbol.
    pub fn admits(&self, entry: &Entry, modules: &ModuleTree) -> bool {
        let occurrence = &entry.occurrence;
        let fits_role = match self.kind {
            Some(kind) if entry.has_plain_role() => {
                occurrence.role.admits(kind, self.is_associated, !occurrence.qualifier.is_empty())
            }
            _ => occurrence.role != Role::Word,
        };
        fits_role
            && self.reaches(entry)
            && (self.visibility == Visibility::Public || self.is_in_same_crate(entry, modules))
    }

    /// Whether the symbol is private to a module that the entry is not in.
    pub fn is_private_from(&self, entry: &Entry, modules: &ModuleTree) -> bool {
        let placements = modules.placements(&entry.owner);
        let is_known = self.visibility == Visibility::Module
            && entry.is_compiled_in_place()
            && !entry.in_macro_body()
            && !placements.is_empty()
            && !self.homes.is_empty();
        let Some(Ok(file)) = is_known.then(|| entry.tree()) else { return false };
        let inline = file.inline_modules_at(entry.offset_in_tree());
        let sees = |home: &Placement| {
            placements.iter().any(|it| [&it.module[..], &inline].concat().starts_with(&home.module))
        };
        !self.homes.iter().any(sees)
    }

    fn is_in_same_crate(&self, entry: &Entry, modules: &ModuleTree) -> bool {
        let placements = modules.placements(&entry.owner);
        match entry.setting {
            _ if self.homes.is_empty() || entry.in_macro_body() => true,
            Setting::Example(_) => self.scope.is_some() || entry.is_optional(),
            _ => {
                placements.is_empty()
                    || placements.iter().any(|it| self.homes.iter().any(|home| home.same_crate(it)))
            }
        }
    }
}
