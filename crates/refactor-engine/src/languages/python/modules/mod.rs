//! Python's modules, for `move`: where they are, and how imports of them are written.

mod paths;
mod read;
mod write;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use refactor_text::Edit;

pub(super) use self::read::submodule_imports;
use crate::api::Result;
use crate::languages::generic::relocate::reading::licence;
use crate::languages::generic::relocate::{
    Example, Import, Linking, Module, ModuleSystem, Project, Wanted, What,
};
use crate::workspace::Source;

pub(super) struct Modules;

impl ModuleSystem for Modules {
    fn linking(&self) -> Linking {
        Linking::Copies
    }

    fn read(&self, _: &Project, source: &Arc<Source>) -> Result<Module> {
        read::module(source, self.key(&source.path))
    }

    fn key(&self, file: &Path) -> PathBuf {
        let bare = file.with_extension("");
        bare.parent().filter(|_| bare.ends_with("__init__")).unwrap_or(&bare).to_owned()
    }

    fn files(&self, project: &Project, key: &Path) -> Vec<PathBuf> {
        paths::files(project, key)
    }

    fn resolve(&self, project: &Project, from: &Path, specifier: &str) -> Option<PathBuf> {
        paths::resolve(project, from, specifier)
    }

    fn spell(
        &self,
        project: &Project,
        from: &Path,
        key: &Path,
        like: Option<&Example>,
    ) -> Result<String> {
        paths::spell(project, from, key, like)
    }

    fn import_module(
        &self,
        project: &Project,
        from: &Path,
        key: &Path,
        like: Option<&Example>,
    ) -> Result<(Wanted, String)> {
        let path = paths::spell(project, from, key, like)?;
        let name = key.file_name().unwrap_or_default().to_string_lossy().into_owned();
        let wanted = match path.strip_suffix(&name) {
            Some("") => Wanted::new(path, What::Module),
            Some(lead) if lead.bytes().all(|it| it == b'.') => {
                Wanted::new(lead.into(), What::Name(name.clone()))
            }
            Some(lead) => Wanted::new(lead.trim_end_matches('.').into(), What::Name(name.clone())),
            None => return self.import_module(project, from, key, None),
        };
        Ok((wanted, name))
    }

    fn add(
        &self,
        project: &Project,
        module: &Module,
        wanted: &Wanted,
        near: Option<&Import>,
    ) -> Vec<Edit> {
        write::add(project, module, wanted, near)
    }

    fn standard(&self, name: &str) -> Option<Wanted> {
        write::standard(name)
    }

    fn new_file(&self, _: &Project, _: &Path, origin: &Module) -> Result<String> {
        licence(&origin.source)
    }

    fn markers(&self, project: &Project, path: &Path, _: &Path) -> Vec<PathBuf> {
        let is_new = |it: &&Path| *it != project.root() && project.under(it).next().is_none();
        let new: Vec<_> = path.ancestors().skip(1).take_while(is_new).collect();
        let is_in_a_package =
            new.last().and_then(|it| it.parent()).is_some_and(|it| paths::is_package(project, it));
        new.iter()
            .filter(|_| is_in_a_package)
            .map(|it| it.join("__init__.py"))
            .filter(|it| it != path)
            .collect()
    }

    fn forward(&self, _: &Module, old: &str, new: &str) -> Result<String> {
        Ok(format!("# Deprecated: use `{new}`.\n{old} = {new}\n"))
    }

    fn file_bound_names(&self) -> &'static [&'static str] {
        &["__file__", "__package__", "globals"]
    }
}
