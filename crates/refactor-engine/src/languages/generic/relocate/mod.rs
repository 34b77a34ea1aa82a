//! `move`, for every language that has a `ModuleSystem`.
//!
//! ```text
//! a.py: import math; def tax(): math..; def total(): tax()      main.py: from a import tax
//!
//! a.py: from b import tax; def total(): tax()                   main.py: from b import tax
//! b.py: import math; def tax(): math..
//! ```
//!
//! `users` points importers at the new place, `needs` supplies both sides of a cut with their names,
//! and `changes` carries that out. `declarations` and `files` are the two kinds of move.

mod buffer;
mod cache;
mod carried;
mod changes;
mod declarations;
mod exports;
mod files;
mod imports;
pub(crate) mod layout;
mod loading;
mod module;
mod needs;
mod project;
pub(crate) mod reading;
mod reorder;
mod strings;
mod users;

use std::path::{Path, PathBuf};

pub(super) use cache::ModuleCache;
pub(super) use carried::with_imports;
pub(super) use exports::keep as keep_exports;
pub(super) use imports::mend as mend_imports;
pub(super) use loading::of_plan as loading_of;
pub(crate) use module::{Entry, ExportList, Import, Item, Module, Place, Use, Wanted, What};
pub(crate) use project::{Example, Linking, ModuleSystem, Project};

use self::declarations::Selection;
use crate::api::request::{Move, Rename};
use crate::api::{Error, ErrorKind, Result, text};
use crate::operations::relocate::Anchor;
use crate::semantics::{Candidate, Moved, ambiguous};
use crate::workspace::Plan;

pub(super) fn plan(project: &Project, request: &Move, moved: Moved) -> Result<Plan> {
    let given = request.destination();
    match moved {
        Moved::Symbols(symbols) => {
            let found = symbols.iter().zip(&request.symbol).map(|(it, given)| declared(given, it));
            let found = found.collect::<Result<Vec<_>>>()?;
            let from = &found[0].source.path;
            if let Some(stray) = found.iter().find(|it| it.source.path != *from) {
                let hint = text!["move those of each file in a step of one ", Command::Batch];
                let message = "the declarations of one move must be in one file";
                return Err(Error::new(ErrorKind::Unsupported, message, hint)
                    .at([found[0].site(), stray.site()]));
            }
            let anchor = Anchor::of(project.session, &project.view, request)?;
            if let Some(anchor) = anchor.as_ref().filter(|it| it.source.path == *from) {
                return reorder::plan(project, &found, anchor);
            }
            let given = anchor.as_ref().map_or(given.into(), |it| it.source.path.to_string_lossy());
            let to = destination(project, from, &given)?;
            declarations::plan(project, request, from, &to, Selection::Named(&found))
        }
        Moved::Path(from) if request.into.is_some() => {
            let to = destination(project, &from, given)?;
            [&from, &to].iter().try_for_each(|it| project.module(it).map(drop))?;
            declarations::plan(project, request, &from, &to, Selection::All)
        }
        Moved::Path(from) => {
            let mut to = project.session.path(Path::new(given));
            if project.paths.contains(&from) {
                let is_a_folder = given.ends_with('/') || to.is_dir();
                to = match from.file_name().filter(|_| is_a_folder) {
                    Some(name) => to.join(name),
                    None => destination(project, &from, given)?,
                };
                let system = project.system;
                if system.linking() == Linking::Qualified && system.key(&from) != system.key(&to) {
                    crate::workspace::require_free(project.session.files(), &project.view, &to)?;
                    return declarations::plan(project, request, &from, &to, Selection::All);
                }
            }
            files::plan(project, &from, &to, request.keep_exports)
        }
    }
}

/// Renames the Python module or the Go package that `symbol` names, if it names one.
pub(super) fn rename_module(project: &Project, request: &Rename) -> Result<Option<Plan>> {
    let (system, path) = (project.system, request.symbol.replace("::", "/").replace('.', "/"));
    let keys = project.paths.iter().map(|it| system.key(it));
    let mut keys: Vec<_> = keys.filter(|it| it.ends_with(&path) && it != project.root()).collect();
    keys.sort();
    keys.dedup();
    let key = match &keys[..] {
        _ if system.linking() == Linking::Live => return Ok(None),
        [] => return Ok(None),
        [key] => key,
        several => {
            let names: Vec<_> = several.iter().map(|it| project.session.files().name(it)).collect();
            let message = format!("`{}` could mean {}", request.symbol, names.join(" or "));
            let hint = text!["give the path of one to ", Command::Move];
            return Err(Error::new(ErrorKind::Ambiguous, message, hint));
        }
    };
    let package = request.symbol.rfind('.').map_or("", |at| &request.symbol[..=at]);
    let name = request.new_name.strip_prefix(package).unwrap_or(&request.new_name);
    let new = key.with_file_name(project.language.identifier(name)?);
    let (from, to) = match system.files(project, key).into_iter().find(|it| !it.starts_with(key)) {
        Some(file) => (file.clone(), new.with_extension(file.extension().unwrap_or_default())),
        None => (key.clone(), new),
    };
    files::plan(project, &from, &to, request.keep_exports).map(Some)
}

/// The declaration among the candidates for one symbol. Overloads are one.
fn declared(given: &str, found: &[Candidate]) -> Result<Candidate> {
    let is_top = |it: &&Candidate| it.declaration.as_ref().is_some_and(|it| it.parent().is_none());
    let top: Vec<_> = found.iter().filter(is_top).collect();
    match top.first() {
        Some(first) if top.iter().all(|it| it.source.path == first.source.path) => {
            Ok((*first).clone())
        }
        Some(_) => Err(ambiguous(given, found)),
        None => {
            let message = format!("`{given}` is not declared at the top level of a file");
            let hint = "name a top-level declaration, such as the class that holds it";
            Err(Error::new(ErrorKind::Unsupported, message, hint)
                .at(found.iter().map(Candidate::site)))
        }
    }
}

/// The file that `given` names: by its path or, in Python, as a dotted module.
fn destination(project: &Project, from: &Path, given: &str) -> Result<PathBuf> {
    let (system, path) = (project.system, project.session.path(Path::new(given)));
    let as_module = || {
        let is_dotted =
            system.linking() == Linking::Copies && given.contains('.') && !given.contains('/');
        let key = project.resolve(from, given).filter(|_| is_dotted)?;
        system.files(project, &key).into_iter().next().or(Some(key.with_extension("py")))
    };
    let Some(path) = Some(path).filter(|it| project.language.owns(it)).or_else(as_module) else {
        let message = format!("`{given}` is not a {} file", project.language.profile().name);
        return Err(Error::new(
            ErrorKind::Input,
            message,
            "give the file's path, with its extension",
        ));
    };
    project.session.files().confined(&path)
}
