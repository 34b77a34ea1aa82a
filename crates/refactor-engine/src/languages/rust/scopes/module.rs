//! One module: its path, its items and its imports.

use std::sync::Arc;

use refactor_syntax::rust::{Cfg, Edition, Import, Role, RustFile};
use refactor_syntax::{Declaration, Kind};
use refactor_text::{TextRange, TextSize};

use crate::languages::rust::{Placement, RustSource};
use crate::workspace::{Location, Source};

/// A name as code must write it.
pub(crate) fn spelled(name: &str) -> String {
    refactor_syntax::rust::spell(name, Edition::Edition2021).unwrap_or_else(|_| name.to_owned())
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct ModulePath {
    pub package: usize,
    pub target: usize,
    pub names: Vec<String>,
}

/// The module outside which a name cannot be used. `None` if it is public.
pub(crate) type Reach = Option<ModulePath>;

impl ModulePath {
    pub fn of(placement: &Placement) -> Self {
        Self {
            package: placement.package,
            target: placement.target,
            names: placement.module.clone(),
        }
    }

    pub fn first(&self, count: usize) -> Self {
        Self { names: self.names[..count].to_vec(), ..*self }
    }

    pub fn parent(&self) -> Option<Self> {
        Some(self.first(self.names.len().checked_sub(1)?))
    }

    pub fn child(&self, name: &str) -> Self {
        Self {
            names: [&self.names[..], &[name.trim_start_matches("r#").to_owned()]].concat(),
            ..*self
        }
    }

    pub fn contains(&self, other: &Self) -> bool {
        self.common(other).as_ref() == Some(self)
    }

    /// The innermost module that holds both, if they are in one crate.
    pub fn common(&self, other: &Self) -> Reach {
        let shared = self.names.iter().zip(&other.names).take_while(|(a, b)| a == b).count();
        ((self.package, self.target) == (other.package, other.target)).then(|| self.first(shared))
    }

    pub fn segments(&self, root: &str) -> Vec<String> {
        [root.to_owned()].into_iter().chain(self.names.iter().map(|it| spelled(it))).collect()
    }
}

impl std::fmt::Display for ModulePath {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.segments("crate").join("::"))
    }
}

pub(crate) struct Module {
    pub path: ModulePath,
    pub source: Arc<Source>,
    pub file: Arc<RustFile>,
    /// `None` for a whole file.
    pub declaration: Option<Declaration>,
    pub body: TextRange,
    /// In terms of its file.
    pub condition: Cfg,
    /// Impls included.
    pub items: Vec<Declaration>,
    pub imports: Vec<Import>,
}

impl Module {
    /// The module of a file whose path is `base`, and the inline ones in it, outermost first.
    pub(super) fn all_in(source: &Arc<Source>, base: &ModulePath) -> Vec<Self> {
        let Ok(file) = source.rust() else { return Vec::new() };
        // An impl is its own last container.
        let depth = |it: &Declaration| {
            it.containers.len().saturating_sub(usize::from(it.kind == Kind::Impl))
        };
        let (mut declarations, mut imports) = (file.declarations(), file.imports());
        declarations
            .retain(|it| it.containers[..depth(it)].iter().all(|it| it.kind == Kind::Module));
        imports.retain(|it| !it.is_in_block);
        let module = |declaration: Option<&Declaration>| {
            let whole = TextRange::up_to(TextSize::of(&*source.text));
            let body = declaration.and_then(|it| it.body).unwrap_or(whole);
            let names = declaration
                .into_iter()
                .flat_map(|it| it.containers.iter().map(|it| &it.name).chain([&it.name]));
            let path = names.fold(base.clone(), |path, name| path.child(name));
            let own_depth = path.names.len() - base.names.len();
            let is_own_item =
                |it: &&Declaration| body.contains_range(it.range) && depth(it) == own_depth;
            let is_own_import =
                |it: &&Import| body.contains_range(it.leaf) && it.scope.contains_range(body);
            Self {
                condition: declaration.map_or_else(
                    || file.file_condition(),
                    |it| file.condition_at(it.name_range.start()),
                ),
                items: declarations.iter().filter(is_own_item).cloned().collect(),
                imports: imports.iter().filter(is_own_import).cloned().collect(),
                declaration: declaration.cloned(),
                source: source.clone(),
                file: file.clone(),
                path,
                body,
            }
        };
        let inline = declarations.iter().filter(|it| it.kind == Kind::Module && it.body.is_some());
        [None].into_iter().chain(inline.map(Some)).map(module).collect()
    }

    pub fn is(&self, other: &Self) -> bool {
        self.source.path == other.source.path && self.body == other.body
    }

    pub fn globs(&self) -> impl Iterator<Item = &Import> {
        self.imports.iter().filter(|it| it.is_glob)
    }

    pub fn declared(&self, name: &str, kind: Kind) -> impl Iterator<Item = &Declaration> {
        self.items.iter().filter(move |it| it.kind == kind && it.name == name)
    }

    /// Whether the item is written directly in it, and not in a macro or an `extern` block.
    pub fn spells_out(&self, item: &Declaration) -> bool {
        let offset = item.name_range.start();
        self.file.is_plain_at(offset) && self.file.is_module_level(offset)
    }

    pub fn impls_of(&self, name: &str) -> impl Iterator<Item = &Declaration> {
        self.items.iter().filter(move |it| {
            it.kind == Kind::Impl && it.parent().is_some_and(|it| it.name == name)
        })
    }

    /// Its own `extern crate`s of this name. Those of the root are known everywhere, and do not count.
    pub fn extern_crates(&self, name: &str) -> Vec<Location> {
        let own = self.file.extern_crates_named(self.body, name).into_iter();
        own.filter(|_| !self.path.names.is_empty()).map(|it| self.source.location(it)).collect()
    }

    /// Where an import names what it imports.
    pub fn imported_at(&self, import: &Import) -> Location {
        let named = self
            .file
            .words_in(import.leaf)
            .into_iter()
            .rfind(|it| it.occurrence.role != Role::Alias);
        self.source.location(named.map_or(import.leaf.start(), |it| it.start()))
    }

    /// Whether `offset` is in it, and not in a module inside it.
    pub fn holds(&self, offset: TextSize) -> bool {
        let mut inner =
            self.items.iter().filter(|it| it.kind == Kind::Module).filter_map(|it| it.body);
        self.body.contains_inclusive(offset) && !inner.any(|it| it.contains(offset))
    }

    /// A place that is in it whatever is edited there.
    pub fn anchor(&self) -> Location {
        self.source
            .location(self.body.start() - TextSize::from(u32::from(self.declaration.is_some())))
    }

    pub fn visibility(&self, item: &Declaration) -> &str {
        self.file.visibility_range(item.name_range.start()).map_or("", |it| &self.source.text[it])
    }

    pub fn exports_anything(&self) -> bool {
        self.items.iter().any(|it| self.visibility(it) == "pub")
            || self.imports.iter().any(|it| it.visibility == "pub")
            || self.file.calls_item_macros(self.body)
    }
}
