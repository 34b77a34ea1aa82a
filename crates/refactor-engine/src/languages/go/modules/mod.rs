//! Go's packages, for `move`: where they are, and how imports of them are written.

mod read;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use refactor_text::{Edit, TextRange};

pub(super) use self::read::import_paths;
use crate::api::{Error, ErrorKind, Result};
use crate::languages::generic::relocate::layout::{add_sorted, insert_lines, whole_lines};
use crate::languages::generic::relocate::reading::licence;
use crate::languages::generic::relocate::{
    Example, Import, Linking, Module, ModuleSystem, Project, Wanted, What,
};
use crate::workspace::Source;

/// The standard packages that are imported without an example in the workspace.
const STANDARD_LIBRARY: &str = "bufio bytes context database/sql encoding/json errors fmt io io/fs log \
    log/slog maps math net net/http net/url os path/filepath regexp slices sort strconv strings sync \
    testing time";

pub(super) struct Modules;

impl ModuleSystem for Modules {
    fn linking(&self) -> Linking {
        Linking::Qualified
    }

    fn read(&self, project: &Project, source: &Arc<Source>) -> Result<Module> {
        read::module(source, |path| declared_name(project, &project.resolve(&source.path, path)?))
    }

    fn key(&self, file: &Path) -> PathBuf {
        file.parent().unwrap_or(file).to_owned()
    }

    fn files(&self, project: &Project, key: &Path) -> Vec<PathBuf> {
        project.under(key).filter(|it| it.parent() == Some(key)).cloned().collect()
    }

    fn resolve(&self, project: &Project, from: &Path, specifier: &str) -> Option<PathBuf> {
        let (folder, path) = go_module(project, from)?;
        Some(folder.iter().chain(Path::new(specifier).strip_prefix(path).ok()?).collect())
    }

    fn spell(
        &self,
        project: &Project,
        _: &Path,
        key: &Path,
        _: Option<&Example>,
    ) -> Result<String> {
        let Some((folder, path)) = go_module(project, key) else {
            let message = format!("{} is in no Go module", project.session.files().name(key));
            return Err(Error::new(ErrorKind::Input, message, "choose a folder below a go.mod"));
        };
        Ok(key
            .strip_prefix(folder)
            .into_iter()
            .flatten()
            .fold(path, |path, it| format!("{path}/{}", it.display())))
    }

    fn import_module(
        &self,
        project: &Project,
        from: &Path,
        key: &Path,
        _: Option<&Example>,
    ) -> Result<(Wanted, String)> {
        let name = declared_name(project, key).unwrap_or_else(|| folder_name(key));
        Ok((Wanted::new(self.spell(project, from, key, None)?, What::Module), name))
    }

    fn add(
        &self,
        project: &Project,
        module: &Module,
        wanted: &Wanted,
        _: Option<&Import>,
    ) -> Vec<Edit> {
        let text = &*module.source.text;
        let name = wanted.alias.as_ref().map_or(String::new(), |it| format!("{it} "));
        let spec = format!("{name}\"{}\"", wanted.specifier);
        let order = |path: &str| {
            let is_own = project.resolve(&module.source.path, path).is_some();
            let is_hosted = path.split('/').next().is_some_and(|it| it.contains('.'));
            (u8::from(is_own || is_hosted), path.to_owned())
        };
        let in_block = |it: &&Import| it.enclosing.is_some_and(|outer| text[outer].ends_with(')'));
        let peers: Vec<_> =
            module.imports.iter().filter(in_block).map(|it| (it, order(&it.specifier))).collect();
        let single = module.imports.iter().rfind(|it| it.specifier != "C");
        vec![match single.and_then(|it| Some((it, it.enclosing?))) {
            _ if !peers.is_empty() => {
                add_sorted(module, &peers, (&spec, order(&wanted.specifier)), 1)
            }
            Some((only, declaration)) => {
                let mut both = [
                    (order(&only.specifier), &text[only.range]),
                    (order(&wanted.specifier), &*spec),
                ];
                both.sort();
                let gap = if both[0].0.0 == both[1].0.0 { "" } else { "\n" };
                Edit::replace(
                    declaration,
                    format!("import (\n\t{}\n{gap}\t{}\n)", both[0].1, both[1].1),
                )
            }
            None => insert_lines(text, module.header, &format!("import {spec}\n"), (1, 1)).0,
        }]
    }

    fn standard(&self, name: &str) -> Option<Wanted> {
        let path = STANDARD_LIBRARY.split(' ').find(|it| it.rsplit('/').next() == Some(name))?;
        Some(Wanted::new(path.into(), What::Module))
    }

    /// gofmt sorts each run of imports.
    fn tidy(&self, module: &Module) -> Vec<Edit> {
        let text = &*module.source.text;
        let lines = |it: &Import| whole_lines(text, it.range);
        let runs = module
            .imports
            .chunk_by(|a, b| a.enclosing == b.enclosing && lines(a).end() == lines(b).start());
        let unsorted = runs.filter(|run| !run.is_sorted_by_key(|it| &it.specifier));
        let sort = |run: &[Import]| {
            let mut sorted: Vec<_> = run.iter().collect();
            sorted.sort_by_key(|it| &it.specifier);
            let all = run.iter().map(lines).reduce(TextRange::cover).unwrap_or_default();
            Edit::replace(all, sorted.into_iter().map(|it| &text[lines(it)]).collect::<String>())
        };
        unsorted.map(sort).collect()
    }

    fn new_file(&self, project: &Project, path: &Path, origin: &Module) -> Result<String> {
        let key = self.key(path);
        let own = read::package(&origin.source)?.filter(|_| key == self.key(&origin.source.path));
        let own = own.map(|it| origin.source.text[it].to_owned());
        let name =
            own.or_else(|| declared_name(project, &key)).unwrap_or_else(|| folder_name(&key));
        let above = [
            licence(&origin.source)?,
            constraint(origin).map_or(String::new(), |it| format!("{it}\n")),
        ];
        let above: String =
            above.iter().filter(|it| !it.is_empty()).map(|it| format!("{it}\n")).collect();
        Ok(format!("{above}package {name}\n"))
    }

    fn require_alike(&self, from: &Module, to: &Module) -> Result<()> {
        let is_a_test = |it: &Module| it.source.name.ends_with("_test.go");
        let uses_c = from
            .imports
            .iter()
            .any(|it| it.specifier == "C" || it.entries.iter().any(|it| it.local == "."));
        let (kind, problem) = match () {
            () if constraint(from) != constraint(to) => {
                (ErrorKind::Conflict, "are built under different constraints")
            }
            () if is_a_test(to) && !is_a_test(from) => (ErrorKind::Conflict, "are not both tests"),
            () if uses_c => {
                (ErrorKind::Unsupported, "cannot share the names of cgo or of a dot import")
            }
            () => return Ok(()),
        };
        let message = format!("{} and {} {problem}", from.source.name, to.source.name);
        Err(Error::new(kind, message, "choose another file, or move it by hand"))
    }

    /// A package that is named after its folder goes on being so.
    fn adopt(&self, module: &Module, path: &Path) -> Result<Vec<Edit>> {
        let (old, new) =
            (folder_name(&self.key(&module.source.path)), folder_name(&self.key(path)));
        let text = &*module.source.text;
        let Some(name) = read::package(&module.source)?
            .filter(|it| text[*it].trim_end_matches("_test") == old && old != "main")
        else {
            return Ok(Vec::new());
        };
        let lead = |it: &TextRange| {
            it.start() < name.start() && text[..it.start().into()].ends_with("// Package ")
        };
        let words = refactor_text::whole_words(text, &old).filter(lead);
        let own = TextRange::at(name.start(), refactor_text::size_of(old.len()));
        Ok(words.chain([own]).map(|it| Edit::replace(it, &new)).collect())
    }

    fn forward(&self, module: &Module, old: &str, new: &str) -> Result<String> {
        let declaration = read::forward(&module.source, old, new)?.ok_or_else(|| {
            let message =
                format!("`{old}` is a variable or is generic, so no alias can stand for it");
            Error::new(
                ErrorKind::Unsupported,
                message,
                "rename it, then write what forwards by hand",
            )
        })?;
        Ok(format!("// Deprecated: Use [{new}].\n{declaration}\n"))
    }
}

/// The folder of the nearest `go.mod`, and its module's path.
fn go_module<'a>(project: &Project, path: &'a Path) -> Option<(&'a Path, String)> {
    let mut folders = path.ancestors().filter(|it| it.extension().is_none_or(|it| it != "go"));
    folders.find_map(|folder| {
        let manifest = project.file(&folder.join("go.mod"))?;
        let mut paths = manifest
            .text
            .lines()
            .filter_map(|it| it.trim().strip_prefix("module")?.split_whitespace().next());
        Some((folder, paths.next()?.trim_matches('"').to_owned()))
    })
}

fn declared_name(project: &Project, key: &Path) -> Option<String> {
    let files = Modules.files(project, key);
    let source =
        project.file(files.iter().find(|it| !it.to_string_lossy().ends_with("_test.go"))?)?;
    Some(source.text[read::package(&source).ok()??].to_owned())
}

fn folder_name(key: &Path) -> String {
    key.file_name().unwrap_or_default().to_string_lossy().replace(['-', '.'], "")
}

fn constraint(module: &Module) -> Option<&str> {
    module.source.text[..module.header.into()].lines().find(|it| it.starts_with("//go:build "))
}
