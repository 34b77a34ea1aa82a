//! Which names each module provides, and by which imports, read from syntax alone. Unlike the
//! server's, this picture covers every `cfg` at once and tells the route as well as the end.

mod certainty;
mod globs;
mod macros;
mod module;
mod routes;

use std::cell::{OnceCell, RefCell};
use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::sync::Arc;

pub(crate) use certainty::Start;
pub(crate) use module::{Module, ModulePath, Reach, spelled};
use refactor_syntax::Kind;
use refactor_syntax::rust::{Atom, Cfg, Occurrence};
use refactor_text::TextSize;
pub(crate) use routes::{Provider, Route};

use super::{ModuleTree, Target, TargetKind};
use crate::api::Result;
use crate::languages::rust::RustSession;
use crate::workspace::{Source, View};

pub(crate) struct Scopes<'a> {
    pub session: &'a RustSession<'a>,
    pub view: &'a View,
    pub modules: Arc<ModuleTree>,
    by_file: RefCell<HashMap<PathBuf, Vec<Rc<Module>>>>,
    by_path: RefCell<HashMap<ModulePath, Option<Rc<Module>>>>,
    macros: OnceCell<macros::Definitions>,
}

impl<'a> Scopes<'a> {
    pub fn new(session: &'a RustSession<'a>, view: &'a View) -> Result<Self> {
        Ok(Self {
            session,
            view,
            modules: session.modules(view)?,
            by_file: RefCell::default(),
            by_path: RefCell::default(),
            macros: OnceCell::new(),
        })
    }

    /// The file's module and the inline ones in it, outermost first.
    pub fn in_file(&self, path: &Path) -> Vec<Rc<Module>> {
        let read = || {
            let source = self.session.files().get(self.view, path).ok()??;
            let base = ModulePath::of(self.modules.placements(path).first()?);
            Some(Module::all_in(&source, &base).into_iter().map(Rc::new).collect())
        };
        let mut known = self.by_file.borrow_mut();
        known.entry(path.to_owned()).or_insert_with(|| read().unwrap_or_default()).clone()
    }

    pub fn at(&self, source: &Source, offset: TextSize) -> Option<Rc<Module>> {
        self.in_file(&source.path).into_iter().rfind(|it| it.body.contains_inclusive(offset))
    }

    fn files_where(&self, fits: impl Fn(&ModulePath) -> bool) -> BTreeSet<PathBuf> {
        self.modules
            .all()
            .filter(|(_, it)| fits(&ModulePath::of(it)))
            .map(|(path, _)| path.clone())
            .collect()
    }

    pub fn files_within(&self, module: &ModulePath) -> BTreeSet<PathBuf> {
        self.files_where(|it| module.contains(it))
    }

    /// The module and every one inside it.
    pub fn within(&self, module: &ModulePath) -> Vec<Rc<Module>> {
        let files = self.files_where(|it| module.contains(it) || it.contains(module));
        files
            .iter()
            .flat_map(|it| self.in_file(it))
            .filter(|it| module.contains(&it.path))
            .collect()
    }

    /// Every module with this path. There are several if `cfg` chooses among them, or one includes another.
    pub fn all(&self, path: &ModulePath) -> Vec<Rc<Module>> {
        let files = self.files_where(|it| it.contains(path));
        // A file that several crates share is read as part of the first.
        files
            .iter()
            .flat_map(|it| self.in_file(it))
            .filter(|it| it.path.names == path.names)
            .collect()
    }

    /// The roots of the crates that the file is compiled into.
    pub fn crates_of(&self, file: &Path) -> BTreeSet<ModulePath> {
        self.modules.placements(file).iter().map(|it| ModulePath::of(it).first(0)).collect()
    }

    pub fn module(&self, path: &ModulePath) -> Option<Rc<Module>> {
        let known = self.by_path.borrow().get(path).cloned();
        known.unwrap_or_else(|| {
            let found = self.all(path).into_iter().next();
            self.by_path.borrow_mut().insert(path.clone(), found.clone());
            found
        })
    }

    /// How far a name declared in `home` with this visibility reaches.
    pub fn reach(&self, home: &ModulePath, visibility: &str) -> Reach {
        let inner = visibility.trim_start_matches("pub").trim().trim_matches(['(', ')']).trim();
        let step = |path: ModulePath, segment: &str| match segment.trim() {
            "" | "self" => path,
            "crate" => path.first(0),
            "super" => path.parent().unwrap_or(path),
            name => path.child(name),
        };
        (visibility != "pub")
            .then(|| inner.trim_start_matches("in ").split("::").fold(home.clone(), step))
    }

    pub fn target(&self, module: &ModulePath) -> &Target {
        &self.modules.project.packages[module.package].targets[module.target]
    }

    /// Whether other crates can name the module by its own path.
    pub fn is_public(&self, path: &ModulePath) -> bool {
        path.names.iter().enumerate().all(|(depth, name)| {
            self.module(&path.first(depth)).is_some_and(|parent| {
                parent.declared(name, Kind::Module).any(|it| parent.visibility(it) == "pub")
            })
        })
    }

    /// The condition of a module, its parents' included.
    pub fn whole_condition(&self, module: &Module) -> Cfg {
        self.modules.condition(&module.source.path, &module.condition)
    }

    /// A condition as an attribute in `package` would state it, with that of any macro spelled out.
    pub fn stated(&self, package: usize, qualified: &Cfg) -> Cfg {
        let own = format!("{}/", self.modules.project.packages[package].name);
        qualified.map(&|leaf| match leaf {
            Cfg::Atom(atom)
                if let Some(name) = atom.feature().and_then(|it| it.strip_prefix(&own)) =>
            {
                Cfg::Atom(Atom::new("feature", Some(name)))
            }
            _ => leaf.clone(),
        })
    }

    /// What must hold, besides the module's own condition, for any of these places in it to be compiled.
    pub fn any_beyond<'c>(
        &self,
        module: &Module,
        places: impl IntoIterator<Item = &'c Cfg>,
    ) -> Cfg {
        let package = module.path.package;
        let stated = |it: &Cfg| self.stated(package, &self.modules.qualify(package, it));
        Cfg::any_of(places.into_iter().map(stated).collect()).beyond(&stated(&module.condition))
    }

    /// The condition of a place in `module`, with the `test` that a `#[test]` around it implies.
    pub fn condition_of(&self, module: &Module, place: &Occurrence) -> Cfg {
        let is_only_tested = module.file.is_in_test(place.range.start())
            && self.target(&module.path).kind != TargetKind::Development
            && !self.whole_condition(module).entails(&Cfg::test());
        place.condition.clone().and(if is_only_tested { Cfg::test() } else { Cfg::TRUE })
    }

    /// The root of the workspace's library that code in the package `user` calls `name`.
    pub fn library(&self, user: usize, name: &str) -> Option<ModulePath> {
        let packages = &self.modules.project.packages;
        let renamed = packages[user].renamed.get(name);
        packages.iter().enumerate().find_map(|(package, it)| {
            let library = it.library()?;
            let target = it.targets.iter().position(|it| it == library)?;
            let is_meant = renamed.map_or(library.name == name, |meant| *meant == it.name);
            is_meant.then(|| ModulePath { package, target, names: Vec::new() })
        })
    }

    /// What code in the package `user` calls the crate of `module`.
    pub fn crate_name(&self, user: usize, module: &ModulePath) -> &str {
        let packages = &self.modules.project.packages;
        let renamed =
            packages[user].renamed.iter().find(|(_, it)| **it == packages[module.package].name);
        renamed.map_or(&self.target(module).name, |(name, _)| name)
    }
}
