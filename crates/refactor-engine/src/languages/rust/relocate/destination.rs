//! The module that `--to` names, and creating it if it is new.

use std::path::{Path, PathBuf};
use std::rc::Rc;

use refactor_syntax::{Declaration, Kind};
use refactor_text::{Edit, line_ending};

use crate::api::{Error, ErrorKind, Result, text};
use crate::languages::rust::rename::valid_name;
use crate::languages::rust::{Module, ModulePath, RustSource, Scopes, spelled};
use crate::operations::placement::Fitted;
use crate::workspace::{Change, Draft, Plan, Sequence, Source};

pub(super) struct Destination {
    pub path: ModulePath,
    /// The module itself, or the innermost one around it that exists.
    pub nearest: Rc<Module>,
    pub file: PathBuf,
    /// Where the files of its child modules go.
    pub folder: PathBuf,
}

/// Where the files of a module's children are.
pub(super) fn children_of(scopes: &Scopes, module: &Module) -> PathBuf {
    let placement = &scopes.modules.placements(&module.source.path)[0];
    let inline = &module.path.names[placement.module.len()..];
    crate::workspace::real_path(
        &inline.iter().fold(placement.children.clone(), |folder, name| folder.join(name)),
    )
}

impl Destination {
    pub fn parse(scopes: &Scopes, from: &Rc<Module>, given: &str) -> Result<Self> {
        let file = (given.ends_with(".rs") || given.contains('/'))
            .then(|| scopes.session.path(Path::new(given)));
        let path = match &file {
            Some(file) => by_file(scopes, from, &scopes.session.files().confined(file)?)?,
            None => by_name(scopes, from, given.trim())?,
        };
        if path.common(&from.path).is_none() {
            let message = format!(
                "`{given}` is in another crate, where the item's private names and impls could not follow"
            );
            return Err(Error::new(ErrorKind::Unsupported, message, super::by_hand()));
        }
        let mut around = (0..=path.names.len()).rev().map(|count| scopes.all(&path.first(count)));
        let is_in_one_crate = |module: &Module| {
            let placements = scopes.modules.placements(&module.source.path);
            placements.iter().all(|it| it.same_crate(&placements[0]))
        };
        let nearest = match around.find(|it| !it.is_empty()).as_deref() {
            Some([only]) if is_in_one_crate(only) => only.clone(),
            _ => {
                let message = format!(
                    "`{given}` is not one module: it has several files, or its file is in several crates"
                );
                return Err(Error::new(ErrorKind::Unsupported, message, "name another module"));
            }
        };
        let missing = &path.names[nearest.path.names.len()..];
        missing.iter().try_for_each(|name| valid_name(name).map(drop))?;
        let folder =
            missing.iter().fold(children_of(scopes, &nearest), |folder, name| folder.join(name));
        let file = match missing {
            [] => nearest.source.path.clone(),
            _ => file.unwrap_or_else(|| file_for(scopes, &folder)),
        };
        Ok(Self { path, nearest, file, folder })
    }

    pub fn existing(&self) -> Option<&Rc<Module>> {
        Some(&self.nearest).filter(|it| it.path == self.path)
    }

    /// Declares each missing module, privately. `macros` must be defined before it, and its file starts with `docs`.
    pub fn create(
        &self,
        before: &Scopes,
        sequence: &mut Sequence,
        macros: &[String],
        docs: &str,
    ) -> Result<()> {
        let session = before.session;
        for depth in self.nearest.path.names.len()..self.path.names.len() {
            let view = sequence.view.clone();
            let scopes = Scopes::new(session, &view)?;
            let (parent, name) = (
                super::transfer::module(&scopes, &self.path.first(depth))?,
                &self.path.names[depth],
            );
            let is_last = depth + 1 == self.path.names.len();
            let file = if is_last {
                self.file.clone()
            } else {
                file_for(&scopes, &children_of(&scopes, &parent).join(name))
            };
            let mut draft = Draft::default();
            let line = Fitted::new(&parent.source, &format!("mod {};", spelled(name)))?;
            draft.edit_all(&parent.source, among_modules(&parent, name, &line, macros));
            let mut plan: Plan = draft.finish(session.files(), &view, String::new())?;
            match session.files().get(&view, &session.files().confined(&file)?)? {
                Some(stray) => require_no_code(&stray)?,
                None => {
                    let empty = session
                        .files()
                        .source(file, format!("{docs}{}", line_ending(&parent.source.text)));
                    plan.changes.push(Change::between(None, Some(empty)));
                }
            }
            sequence.push(plan);
        }
        Ok(())
    }
}

/// `folder.rs`, unless `folder/mod.rs` is there already.
fn file_for(scopes: &Scopes, folder: &Path) -> PathBuf {
    let inside = folder.join("mod.rs");
    let exists = scopes.session.files().get(scopes.view, &inside).is_ok_and(|it| it.is_some());
    if exists { inside } else { folder.with_extension("rs") }
}

/// A file that is there already may hold the new module's docs, but code in it has never been compiled.
fn require_no_code(stray: &Source) -> Result<()> {
    if stray.declarations()?.is_empty() && stray.rust()?.imports().is_empty() {
        return Ok(());
    }
    let message = format!("{} holds code, but no `mod` declares it", stray.name);
    Err(Error::new(ErrorKind::Conflict, message, "declare it first, or name another module"))
}

/// The edits that put the line `mod name;` in its sorted place, but below the definitions of `macros`.
pub(super) fn among_modules(
    parent: &Module,
    name: &str,
    line: &Fitted,
    macros: &[String],
) -> Vec<Edit> {
    let items: Vec<_> = parent.items.iter().filter(|it| parent.spells_out(it)).collect();
    let provides_macros = |it: &&Declaration| match it.kind {
        Kind::Macro => macros.contains(&it.name),
        _ => parent.file.has_attribute(it.name_range.start(), "macro_use"),
    };
    let floor = items.iter().copied().rfind(provides_macros);
    let is_sibling = |it: &&Declaration| {
        it.kind == Kind::Module
            && it.body.is_none()
            && floor.is_none_or(|floor| floor.range.end() < it.range.start())
    };
    let siblings: Vec<_> = items.iter().copied().filter(is_sibling).collect();
    if let Some(next) = siblings.iter().find(|it| it.name.as_str() > name) {
        line.before(next)
    } else if let Some(previous) = siblings.last().copied().or(floor) {
        line.after(previous)
    } else if let Some(first) = items.first() {
        line.before(first)
    } else {
        super::transfer::appended(parent, line)
    }
}

fn by_name(scopes: &Scopes, from: &Rc<Module>, given: &str) -> Result<ModulePath> {
    let segments: Vec<_> =
        given.split("::").map(|it| it.trim().trim_start_matches("r#").to_owned()).collect();
    let keywords =
        segments.iter().take_while(|it| matches!(it.as_str(), "crate" | "self" | "super")).count();
    let root = from.path.first(0);
    let under = |base: ModulePath, skipped: usize| {
        segments[skipped..].iter().fold(base, |path, name| path.child(name))
    };
    if keywords > 0 {
        return Ok(under(
            scopes.resolve(from, &segments[..keywords], false).unwrap_or(root),
            keywords,
        ));
    }
    if scopes.module(&root.child(&segments[0])).is_some() {
        return Ok(under(root, 0));
    }
    let own_name = &scopes.target(&root).name;
    if let Some(base) = (*own_name == segments[0])
        .then(|| root.clone())
        .or_else(|| scopes.library(root.package, &segments[0]))
    {
        return Ok(under(base, 1));
    }
    let mut fitting: Vec<_> = scopes
        .within(&root)
        .iter()
        .map(|it| it.path.clone())
        .filter(|it| it.names.ends_with(&segments))
        .collect();
    fitting.dedup();
    match &fitting[..] {
        [] => Ok(under(root, 0)),
        [only] => Ok(only.clone()),
        several => {
            let paths = several.iter().map(ToString::to_string).collect::<Vec<_>>().join(", ");
            Err(Error::new(
                ErrorKind::Ambiguous,
                format!("`{given}` could be any of {paths}"),
                text!["give ", Flag::To, " one of these"],
            ))
        }
    }
}

fn by_file(scopes: &Scopes, from: &Module, file: &Path) -> Result<ModulePath> {
    let placements = scopes.modules.placements(file).iter().map(ModulePath::of);
    if let Some(known) = placements.min_by_key(|it| it.common(&from.path).is_none()) {
        return Ok(known);
    }
    let folder = if file.ends_with("mod.rs") {
        file.parent().unwrap_or(file).to_owned()
    } else {
        file.with_extension("")
    };
    let parents = scopes.modules.all().filter_map(|(_, placement)| {
        let rest = folder.strip_prefix(crate::workspace::real_path(&placement.children)).ok()?;
        Some((
            ModulePath::of(placement),
            rest.iter().map(|it| it.to_string_lossy().into_owned()).collect::<Vec<_>>(),
        ))
    });
    let nearest =
        parents.min_by_key(|(path, rest)| (rest.len(), path.common(&from.path).is_none()));
    match nearest
        .filter(|(_, rest)| !rest.is_empty() && file.extension().is_some_and(|it| it == "rs"))
    {
        Some((path, rest)) => Ok(rest.iter().fold(path, |path, name| path.child(name))),
        None => {
            let message =
                format!("{} cannot be the file of a new module", scopes.session.files().name(file));
            Err(Error::new(
                ErrorKind::Input,
                message,
                "name a .rs file among the crate's sources, or a module such as crate::util",
            ))
        }
    }
}
