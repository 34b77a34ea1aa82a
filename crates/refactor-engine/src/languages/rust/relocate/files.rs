//! `move PATH --to PATH`: a module's file or folder gets another name, parent or layout.

use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::sync::Arc;

use refactor_syntax::Kind;
use refactor_text::{Edit, TextRange};

use super::destination::{Destination, by_file, children_of};
use super::selection::Named;
use super::{steps, unsupported};
use crate::api::request::Move;
use crate::api::{Error, ErrorKind, Result, text};
use crate::languages::rust::rename::{RustSymbol, valid_name};
use crate::languages::rust::uses::Uses;
use crate::languages::rust::{Module, ModulePath, RustSession, RustSource, Scopes};
use crate::operations::rename;
use crate::semantics::{Aliases, Candidate};
use crate::workspace::{Draft, Plan, Sequence, Source, View, real_path};

/// The module whose file or folder `path` is, and its `mod` item.
pub(super) fn module_at(scopes: &Scopes, path: &Path) -> Result<(Rc<Module>, Named)> {
    let mut fitting = scopes.modules.all().filter(|(file, it)| {
        it.parent.is_some() && (*file == path || real_path(&it.children) == path)
    });
    let module = fitting.next().and_then(|(file, _)| scopes.in_file(file).into_iter().next());
    let declared = module.as_ref().and_then(|module| {
        let (parent, name) = (scopes.module(&module.path.parent()?)?, module.path.names.last()?);
        let item = parent.declared(name, Kind::Module).next()?.clone();
        Some((parent, item))
    });
    let Some((module, (parent, item))) = module.zip(declared) else {
        let message = format!("no `mod` declares {}", scopes.session.files().name(path));
        let hint = text!["move a crate's root with ", Command::Batch, " and a move_file step"];
        return Err(Error::new(ErrorKind::Unsupported, message, hint));
    };
    Ok((module, Named::new(scopes, &parent.source, item)?))
}

/// What a module is to become.
struct Target {
    path: ModulePath,
    /// Its file, if the caller named one.
    file: Option<PathBuf>,
}

fn target(scopes: &Scopes, module: &Rc<Module>, from: &Path, given: &str) -> Result<Target> {
    let name = module.path.names.last().map_or("", String::as_str);
    let path = scopes.session.files().confined(&scopes.session.path(Path::new(given)))?;
    let is_a_file = given.ends_with(".rs");
    let folder = match () {
        () if path.ends_with("mod.rs") => path.parent().unwrap_or(&path).to_owned(),
        () if is_a_file => path.with_extension(""),
        () if !given.contains('/') && !path.is_dir() => {
            let parent = Destination::parse(scopes, module, given)?.path;
            return Ok(Target { path: parent.child(name), file: None });
        }
        () if from == module.source.path => path.join(name),
        () => path.clone(),
    };
    let file = is_a_file.then_some(path);
    if folder == children_of(scopes, module) {
        return Ok(Target { path: module.path.clone(), file });
    }
    if let Some((taken, _)) = scopes.modules.all().find(|(_, it)| real_path(&it.children) == folder)
    {
        let message =
            format!("{} is that module's file already", scopes.session.files().name(taken));
        return Err(Error::new(
            ErrorKind::Conflict,
            message,
            text!["choose another name, or merge the two with ", Flag::Into],
        ));
    }
    Ok(Target { path: by_file(scopes, module, &folder.join("mod.rs"))?, file })
}

/// A module that gets both another name and another parent gets them one after the other.
pub(crate) fn halfway(
    session: &RustSession,
    view: &View,
    from: &Path,
    to: &str,
) -> Result<Option<PathBuf>> {
    let scopes = Scopes::new(session, view)?;
    let (module, named) = module_at(&scopes, from)?;
    let (old, new) = (&module.path, target(&scopes, &module, from, to)?.path);
    let (Some(parent), Some(name)) = (new.parent(), new.names.last()) else { return Ok(None) };
    if old.parent().as_ref() == Some(&parent) || *name == named.item.name {
        return Ok(None);
    }
    let folder = match scopes.lookup(&named.from, name) {
        None => children_of(&scopes, &named.from).join(name),
        Some(_) => Destination::of(&scopes, parent, None, to)?.folder.join(&named.item.name),
    };
    Ok(Some(match () {
        () if from != module.source.path => folder,
        () if from.ends_with("mod.rs") => folder.join("mod.rs"),
        () => folder.with_extension("rs"),
    }))
}

pub(super) fn plan(scopes: &Scopes, request: &Move, from: &Path) -> Result<Plan> {
    let (session, view, files) = (scopes.session, scopes.view, scopes.session.files());
    let (module, named) = module_at(scopes, from)?;
    let Target { path, file } = target(scopes, &module, from, request.destination())?;
    let (parent, name) =
        (path.parent().unwrap_or(path.clone()), path.names.last().map_or("", String::as_str));
    let mut sequence = Sequence::new(view);
    if parent != named.from.path {
        let to = Destination::of(scopes, parent, None, request.destination())?;
        sequence.push(steps::plan(scopes, request, vec![named], to)?);
    } else if name != named.item.name {
        if request.keep_exports {
            let hint = text!["use ", Command::Rename, " with that flag"];
            return Err(Error::new(
                ErrorKind::Usage,
                text![Flag::KeepExports, " cannot keep a file's old name"],
                hint,
            ));
        }
        let uses = Uses::at(
            session,
            view,
            &Candidate::declared(&named.from.source, named.item),
            Aliases::Ignore,
        )?;
        let mut symbol = RustSymbol { session: *session, view, uses };
        sequence.push(rename::plan_for(
            session,
            view,
            &mut symbol,
            valid_name(name)?,
            &request.decisions,
        )?);
    }
    let now = sequence.map(0, &module.source.location(0.into())).map(|it| it.path);
    if let Some((now, file)) = now.zip(file).filter(|(now, file)| now != file) {
        let (source, mut draft) = (files.require(&sequence.view, &now)?, Draft::default());
        let after = Scopes::new(session, &sequence.view)?;
        if !after.modules.placements(&now).iter().all(|it| {
            [it.children.with_extension("rs"), it.children.join("mod.rs")].contains(&file)
        }) {
            return Err(unsupported(
                &source,
                0.into(),
                format!("a `#[path]` or a link leads to {}", source.name),
            ));
        }
        let place = |it: &Path| if it == now { file.clone() } else { it.to_owned() };
        draft.edit_all(&source, repointed_files(&after, &source, source.whole(), &file, &place)?);
        draft.move_file(&source, file);
        let plan = draft.finish(files, &sequence.view, String::new())?;
        sequence.push(plan);
    }
    let to = files.name(&session.path(Path::new(request.destination())));
    Ok(sequence.finish(format!("move {} to {to}", files.name(from))))
}

/// The edits that keep the relative paths in `range` right once it stands in the file `home`. `place`
/// says where any file is afterwards.
pub(super) fn repointed_files(
    scopes: &Scopes,
    source: &Arc<Source>,
    range: TextRange,
    home: &Path,
    place: &dyn Fn(&Path) -> PathBuf,
) -> Result<Vec<Edit>> {
    let (file, mut edits) = (source.rust()?, Vec::new());
    for string in file.relative_files_in(range) {
        let written = &source.text[string];
        let old = path_clean::clean(source.path.with_file_name(written));
        if path_clean::clean(home.with_file_name(written)) == place(&old) {
            continue;
        }
        let exists = scopes.view.overlay().get(&old).map_or_else(|| old.is_file(), Option::is_some);
        let new = home.parent().and_then(|it| pathdiff::diff_paths(place(&old), it));
        // There a `#[path]` starts from the module's folder, not from the file's.
        let is_nested =
            is_an_attribute(source, string) && !file.inline_modules_at(string.start()).is_empty();
        let Some(new) = new.filter(|_| exists && !is_nested) else {
            let message = format!("`{written}` is a relative path that cannot be rewritten");
            return Err(unsupported(source, string.start(), message));
        };
        edits.push(Edit::replace(string, new.to_string_lossy()));
    }
    Ok(edits)
}

/// Whether the string is that of a `#[path]`, as opposed to an `include` macro's.
pub(super) fn is_an_attribute(source: &Source, contents: TextRange) -> bool {
    source.text[..contents.start().into()]
        .trim_end_matches(['"', 'r', '#'])
        .trim_end()
        .ends_with('=')
}
