//! The module that `--to` names, and creating it if it is new.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use refactor_syntax::rust::Cfg;
use refactor_syntax::{Declaration, Kind};
use refactor_text::{Edit, TextSize, line_ending};

use super::limits;
use super::owner::Owner;
use super::selection::holder;
use crate::api::{Error, ErrorKind, Result, text};
use crate::languages::rust::rename::valid_name;
use crate::languages::rust::{Module, ModulePath, RustSource, Scopes, spelled};
use crate::operations::placement::Fitted;
use crate::operations::relocate::{Anchor, Side};
use crate::workspace::{Change, Draft, Location, Plan, Sequence, Source};

pub(super) struct Destination {
    pub path: ModulePath,
    /// The module itself, or the innermost one around it that exists.
    pub nearest: Rc<Module>,
    pub file: PathBuf,
    /// Where the files of its child modules go.
    pub folder: PathBuf,
    pub spot: Spot,
    /// The impl that gets the items, if one does.
    pub owner: Option<Owner>,
    /// All that must hold for code there to be compiled.
    pub condition: Cfg,
    /// The roots of the crates that share its file.
    pub crates: BTreeSet<ModulePath>,
}

/// The place in the module.
pub(super) enum Spot {
    /// The end, but before the tests.
    End,
    Beside(Anchor),
    /// The end of this impl.
    In(Declaration),
    NewImpl {
        after: Declaration,
        header: String,
    },
}

pub(super) fn module(scopes: &Scopes, path: &ModulePath) -> Result<Rc<Module>> {
    let message = format!("the module `{path}` cannot be read");
    scopes.module(path).ok_or_else(|| Error::new(ErrorKind::Unsupported, message, super::by_hand()))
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
        Self::of(scopes, path, file, given)
    }

    pub fn beside(scopes: &Scopes, anchor: &Anchor) -> Result<Self> {
        let Anchor { source, declaration, .. } = anchor;
        let offset = declaration.name_range.start();
        let is_there = |it: &Rc<Module>| {
            (it.items.contains(declaration) || holder(it, declaration).is_some())
                && limits::extent(scopes, it, declaration) == Some(declaration.range)
        };
        let Some(module) = scopes.at(source, offset).filter(is_there) else {
            let message = format!("no item can stand beside `{}`", declaration.name);
            let hint = "name an item of a Rust module, or a member of an impl";
            return Err(Error::new(ErrorKind::Unsupported, message, hint).at([source.site(offset)]));
        };
        let owner =
            holder(&module, declaration).map(|it| Owner::of(scopes, &module, it)).transpose()?;
        Self::at(scopes, &module, Spot::Beside(anchor.clone()), owner)
    }

    pub fn at(
        scopes: &Scopes,
        module: &Rc<Module>,
        spot: Spot,
        owner: Option<Owner>,
    ) -> Result<Self> {
        let own = match &spot {
            Spot::End => module.condition.clone(),
            Spot::Beside(anchor) => {
                module.file.condition_around(anchor.declaration.name_range.start())
            }
            Spot::In(it) | Spot::NewImpl { after: it, .. } => {
                module.file.condition_at(it.name_range.start())
            }
        };
        let (file, condition) =
            (module.source.path.clone(), scopes.modules.condition(&module.source.path, &own));
        let (path, folder) = (module.path.clone(), children_of(scopes, module));
        Ok(Self {
            path,
            nearest: module.clone(),
            file,
            folder,
            spot,
            owner,
            condition,
            crates: scopes.crates_of(&module.source.path),
        })
    }

    /// The end of the module `path`, whose file is `file` if the caller named one.
    pub fn of(
        scopes: &Scopes,
        path: ModulePath,
        file: Option<PathBuf>,
        given: &str,
    ) -> Result<Self> {
        let is_meant = |it: &Rc<Module>| {
            it.path != path
                || file.as_ref().is_none_or(|file| it.source.path == *file || !file.exists())
        };
        let mut around = (0..=path.names.len()).rev().map(|count| {
            scopes.all(&path.first(count)).into_iter().filter(is_meant).collect::<Vec<_>>()
        });
        let is_one_module = |module: &Module| {
            let placements = scopes.modules.placements(&module.source.path);
            placements
                .iter()
                .all(|it| it.same_crate(&placements[0]) || it.module == placements[0].module)
        };
        let nearest = match around.find(|it| !it.is_empty()).as_deref() {
            Some([only]) if is_one_module(only) => only.clone(),
            _ => {
                let message = format!(
                    "`{given}` is not one module: it has several files, or its file is several modules"
                );
                return Err(Error::new(ErrorKind::Unsupported, message, "name another module"));
            }
        };
        let path = ModulePath { names: path.names, ..nearest.path };
        let missing = &path.names[nearest.path.names.len()..];
        missing.iter().try_for_each(|name| valid_name(name).map(drop))?;
        let folder =
            missing.iter().fold(children_of(scopes, &nearest), |folder, name| folder.join(name));
        let file = match missing {
            [] => nearest.source.path.clone(),
            _ => file.unwrap_or_else(|| file_for(scopes, &folder)),
        };
        let condition = scopes.whole_condition(&nearest);
        let crates = scopes.crates_of(&nearest.source.path);
        Ok(Self { path, nearest, file, folder, spot: Spot::End, owner: None, condition, crates })
    }

    /// The condition of its imports.
    pub fn module_condition(&self, scopes: &Scopes) -> Cfg {
        scopes.whole_condition(&self.nearest)
    }

    /// The name of the declaration that its spot is told by.
    pub fn anchor(&self) -> Option<Location> {
        let declaration = match &self.spot {
            Spot::End => return None,
            Spot::Beside(anchor) => &anchor.declaration,
            Spot::In(it) | Spot::NewImpl { after: it, .. } => it,
        };
        Some(self.nearest.source.location(declaration.name_range.start()))
    }

    /// The edits that put `text` at its spot in `there`, the module as it is by now, with the anchor at
    /// `anchor`. `declares` is the name in a `mod name;`.
    pub fn placed(
        &self,
        there: &Module,
        anchor: Option<TextSize>,
        text: &Fitted,
        declares: Option<&str>,
        macros: &[String],
    ) -> Result<Vec<Edit>> {
        let anchor = anchor.and_then(|it| there.file.declaration_at(it));
        Ok(match (&self.spot, &anchor, declares) {
            (Spot::End, _, Some(name)) => among_modules(there, name, text, macros),
            (Spot::End, ..) => appended(there, text),
            (Spot::Beside(Anchor { side: Side::Before, .. }), Some(anchor), _) => {
                text.before(anchor)
            }
            (Spot::Beside(_) | Spot::NewImpl { .. }, Some(anchor), _) => text.after(anchor),
            (Spot::In(_), Some(block @ Declaration { body: Some(body), .. }), _) => {
                let members = there.file.declarations();
                let last = members.iter().rfind(|it| holder(there, it) == Some(block));
                text.at_the_end_of(block, *body, last)
            }
            _ => {
                return Err(super::unsupported(
                    &there.source,
                    0.into(),
                    "the place to move to is lost".into(),
                ));
            }
        })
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
            let (parent, name) =
                (module(&scopes, &self.path.first(depth))?, &self.path.names[depth]);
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

fn appended(module: &Module, text: &Fitted) -> Vec<Edit> {
    let last = module.items.iter().max_by_key(|it| it.range.end());
    match (last, &module.declaration) {
        (Some(last), _)
            if last.kind == Kind::Module
                && matches!(last.name.as_str(), "test" | "tests")
                && module.spells_out(last) =>
        {
            text.before(last)
        }
        (last, Some(declaration)) => text.at_the_end_of(declaration, module.body, last),
        (_, None) => vec![text.at_the_end()],
    }
}

/// The edits that put the line `mod name;` in its sorted place, but below the definitions of `macros`.
fn among_modules(parent: &Module, name: &str, line: &Fitted, macros: &[String]) -> Vec<Edit> {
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
        let (mut edits, ending) = (line.before(first), line_ending(&parent.source.text));
        let is_close =
            |it: &&mut Edit| it.new.ends_with(ending) && !it.new.ends_with(&ending.repeat(2));
        edits.iter_mut().filter(is_close).for_each(|it| it.new += ending);
        edits
    } else {
        appended(parent, line)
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
    // A program may have the name of its package's library, and only the library can be meant by it.
    let name = segments[0].replace('-', "_");
    let is_own = scopes.target(&root).name == name;
    if let Some(base) = scopes.library(root.package, &name).or(is_own.then(|| root.clone())) {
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

pub(super) fn by_file(scopes: &Scopes, from: &Module, file: &Path) -> Result<ModulePath> {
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
