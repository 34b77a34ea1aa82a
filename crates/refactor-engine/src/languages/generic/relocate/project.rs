//! A language's module system, and the modules of one view as that system reads them.

use std::cell::RefCell;
use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use refactor_text::{Edit, TextRange};

use super::cache::ModuleCache;
use super::module::{Entry, Import, Module, Place, Use, Wanted, What};
use crate::api::Result;
use crate::semantics::{Language, Session};
use crate::workspace::{Source, View};

/// How many files of a folder are read to learn how imports are written there.
const MOST_EXAMPLES: usize = 20;

/// What an import does.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Linking {
    /// Python: it runs where it stands, copies values, and others can import them from there.
    Copies,
    /// ECMAScript: it runs before the module's body, and its names follow the exporter's variables.
    Live,
    /// Go: it names a package, through which each use goes. No cycle is allowed.
    Qualified,
}

/// An import whose style a new one should have.
#[derive(Clone)]
pub(crate) struct Example {
    pub specifier: String,
    pub key: PathBuf,
}

/// How one language reads and writes imports. A *key* is the path that stands for a module.
pub(crate) trait ModuleSystem: Sync {
    fn linking(&self) -> Linking;

    fn read(&self, project: &Project, source: &Arc<Source>) -> Result<Module>;

    fn key(&self, file: &Path) -> PathBuf;

    /// The files of a module.
    fn files(&self, project: &Project, key: &Path) -> Vec<PathBuf>;

    /// `None` for what is not in the workspace.
    fn resolve(&self, project: &Project, from: &Path, specifier: &str) -> Option<PathBuf>;

    /// The specifier by which the file `from` reaches a module.
    fn spell(
        &self,
        project: &Project,
        from: &Path,
        key: &Path,
        like: Option<&Example>,
    ) -> Result<String>;

    /// An import of the module itself, and the name that it binds unless it has an alias.
    fn import_module(
        &self,
        project: &Project,
        from: &Path,
        key: &Path,
        like: Option<&Example>,
    ) -> Result<(Wanted, String)>;

    /// `near` is the import that the new one takes the place of, if any.
    fn add(
        &self,
        project: &Project,
        module: &Module,
        wanted: &Wanted,
        near: Option<&Import>,
    ) -> Vec<Edit>;

    /// The standard library's import of `name`.
    fn standard(&self, _name: &str) -> Option<Wanted> {
        None
    }

    /// Whether an import leaves the file the kind of file that it is.
    fn takes_imports(&self, _module: &Module) -> bool {
        true
    }

    /// Edits that a file needs once its imports have changed.
    fn tidy(&self, _module: &Module) -> Vec<Edit> {
        Vec::new()
    }

    /// What a file needs to count as a module still, when only `rest` is left of it.
    fn stay_a_module(&self, _old: &Module, _rest: &Module) -> Option<Edit> {
        None
    }

    /// What a new file starts with, when it gets code from `origin`.
    fn new_file(&self, project: &Project, path: &Path, origin: &Module) -> Result<String>;

    /// Refuses two files between which no code can move.
    fn require_alike(&self, _from: &Module, _to: &Module) -> Result<()> {
        Ok(())
    }

    /// Empty files that must exist for a new file to be importable as `origin` is.
    fn markers(&self, _project: &Project, _path: &Path, _origin: &Path) -> Vec<PathBuf> {
        Vec::new()
    }

    /// Edits by which a file whose folder moves says where it belongs now.
    fn adopt(&self, _module: &Module, _path: &Path) -> Result<Vec<Edit>> {
        Ok(Vec::new())
    }

    /// A deprecated declaration of `old` that stands for the expression `new`.
    fn forward(&self, module: &Module, old: &str, new: &str) -> Result<String>;

    /// Names whose value depends on the file that they are written in.
    fn file_bound_names(&self) -> &'static [&'static str] {
        &[]
    }
}

pub(crate) struct Project<'a> {
    pub session: &'a Session<'a>,
    pub view: View,
    pub system: &'static dyn ModuleSystem,
    pub language: &'a dyn Language,
    /// The language's files.
    pub paths: BTreeSet<PathBuf>,
    cache: &'a ModuleCache,
    modules: RefCell<HashMap<PathBuf, Arc<Module>>>,
    resolved: RefCell<HashMap<(PathBuf, String), Option<PathBuf>>>,
}

impl<'a> Project<'a> {
    pub fn new(
        session: &'a Session<'a>,
        view: &View,
        language: &'a dyn Language,
        system: &'static dyn ModuleSystem,
        cache: &'a ModuleCache,
    ) -> Result<Self> {
        let files = session.files();
        let paths = files.paths(view, |it| language.owns(it) && !files.is_ignored(it))?;
        let (modules, resolved) = Default::default();
        let (view, paths) = (view.clone(), BTreeSet::from_iter(paths));
        Ok(Self { session, view, system, language, paths, cache, modules, resolved })
    }

    pub fn in_view(&self, view: &View) -> Result<Self> {
        Self::new(self.session, view, self.language, self.system, self.cache)
    }

    pub fn root(&self) -> &Path {
        &self.session.files().root
    }

    /// Any file, if it can be read.
    pub fn file(&self, path: &Path) -> Option<Arc<Source>> {
        self.session.files().get(&self.view, path).ok().flatten()
    }

    /// The language's files in a folder, at any depth.
    pub fn under<'p>(&'p self, folder: &'p Path) -> impl Iterator<Item = &'p PathBuf> {
        let from = self.paths.range(folder.to_owned()..);
        from.take_while(move |it| it.starts_with(folder)).filter(move |it| *it != folder)
    }

    pub fn module(&self, path: &Path) -> Result<Arc<Module>> {
        if let Some(known) = self.modules.borrow().get(path) {
            return Ok(known.clone());
        }
        self.session.task.budget.check()?;
        let source = self.session.files().require(&self.view, path)?;
        let module = self.read(&source)?;
        self.modules.borrow_mut().insert(path.to_owned(), module.clone());
        Ok(module)
    }

    /// Any version of a file.
    pub fn read(&self, source: &Arc<Source>) -> Result<Arc<Module>> {
        let module = self.cache.get(source, || self.system.read(self, source))?;
        // The name that a Go import binds is written in another file. A use shows that it still holds.
        let is_used =
            |entry: &Entry| entry.is_aliased || module.uses.iter().any(|it| it.name == entry.local);
        match self.system.linking() != Linking::Qualified
            || module.entries().all(|it| is_used(it.1))
        {
            true => Ok(module.clone()),
            false => self.system.read(self, source).map(Arc::new),
        }
    }

    /// The files that make up the module `key`.
    pub fn parts(&self, key: &Path) -> Result<Vec<Arc<Module>>> {
        let read = self.system.files(self, key).into_iter().map(|it| self.module(&it));
        read.filter(|it| it.as_ref().map_or(true, |it| it.key == key)).collect()
    }

    /// The files that hold any of the words.
    pub fn holding<'w>(
        &self,
        words: impl IntoIterator<Item = &'w str>,
    ) -> Result<BTreeSet<PathBuf>> {
        let mut paths = BTreeSet::new();
        for word in words {
            let found = self.language.search(self.session, &self.view, word)?;
            paths.extend(found.iter().map(|it| it.path.clone()));
        }
        Ok(paths)
    }

    pub fn resolve(&self, from: &Path, specifier: &str) -> Option<PathBuf> {
        let question = (from.parent()?.to_owned(), specifier.to_owned());
        if let Some(known) = self.resolved.borrow().get(&question) {
            return known.clone();
        }
        let key = self.system.resolve(self, from, specifier);
        self.resolved.borrow_mut().insert(question, key.clone());
        key
    }

    pub fn target(&self, module: &Module, import: &Import) -> Option<PathBuf> {
        self.resolve(&module.source.path, &import.specifier)
    }

    /// What the entry at `range` imports, as `package:name`, if that is not in the workspace.
    pub fn foreign_import(&self, module: &Module, range: TextRange) -> Option<String> {
        let (import, entry) = module.entries().find(|it| it.1.range.contains_range(range))?;
        if import.specifier.starts_with(['.', '/']) || self.target(module, import).is_some() {
            return None;
        }
        Some(match &entry.what {
            What::Name(name) => format!("{}:{name}", import.specifier),
            _ if self.binds_the_root(entry) => entry.local.clone(),
            _ => import.specifier.clone(),
        })
    }

    /// The module that is the member `name` of the package `key`, unless the package binds that name
    /// to something else.
    pub fn submodule(&self, key: &Path, name: &str) -> Option<PathBuf> {
        let inner = key.join(name);
        let exists =
            !self.system.files(self, &inner).is_empty() || self.under(&inner).next().is_some();
        if self.system.linking() != Linking::Copies || !exists {
            return None;
        }
        let hides = |package: &Arc<Module>| {
            let is_another = |(import, _)| self.target(package, import).as_deref() != Some(key);
            package.item(name).is_some() || package.imported(name).is_some_and(is_another)
        };
        (!self.parts(key).ok()?.iter().any(hides)).then_some(inner)
    }

    /// Whether the entry is Python's `import a.b`, which binds `a`.
    pub fn binds_the_root(&self, entry: &Entry) -> bool {
        self.system.linking() == Linking::Copies && entry.what == What::Module && !entry.is_aliased
    }

    /// The module that an entry's local name stands for, if it stands for one.
    pub fn bound(&self, module: &Module, import: &Import, entry: &Entry) -> Option<PathBuf> {
        match &entry.what {
            _ if self.binds_the_root(entry) => self.resolve(&module.source.path, &entry.local),
            What::Module => self.target(module, import),
            What::Name(name) => self.submodule(&self.target(module, import)?, name),
            What::Star => None,
        }
    }

    /// The module that a use leads to, and how many of its members that takes.
    pub fn qualifier(&self, module: &Module, used: &Use) -> Option<(PathBuf, usize)> {
        let (import, entry) = module.provider(used)?;
        let (mut key, mut depth) = (self.bound(module, import, entry)?, 0);
        while let Some(inner) = used.members.get(depth).and_then(|it| self.submodule(&key, &it.0)) {
            (key, depth) = (inner, depth + 1);
        }
        Some((key, depth))
    }

    /// An import of the workspace's own code in one of `modules`, or else in a file beside the first.
    pub fn example(&self, modules: &[&Module]) -> Option<Example> {
        let of = |module: &Module| {
            let top = module.imports.iter().filter(|it| it.place == Place::Top);
            let own = top.filter_map(|it| {
                let key = self.target(module, it)?;
                let is_code = !self.system.files(self, &key).is_empty();
                is_code.then(|| Example { specifier: it.specifier.clone(), key })
            });
            own.min_by_key(|it| !it.specifier.starts_with('.'))
        };
        modules.iter().find_map(|it| of(it)).or_else(|| {
            let folder = modules.first()?.source.path.parent()?;
            self.under(folder).take(MOST_EXAMPLES).find_map(|it| of(&*self.module(it).ok()?))
        })
    }
}
