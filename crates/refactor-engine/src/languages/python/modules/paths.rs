//! Between dotted names and files.

use std::path::{Path, PathBuf};

use crate::api::{Error, ErrorKind, Result};
use crate::languages::generic::relocate::{Example, Project};

/// The module's source before its stub.
pub(super) fn files(project: &Project, key: &Path) -> Vec<PathBuf> {
    let bare = [key.join("__init__"), key.to_owned()];
    let all = bare
        .iter()
        .flat_map(|it| ["py", "pyi"].map(|extension| it.with_added_extension(extension)));
    all.filter(|it| project.paths.contains(it)).collect()
}

pub(super) fn is_package(project: &Project, folder: &Path) -> bool {
    ["__init__.py", "__init__.pyi"].iter().any(|it| project.paths.contains(&folder.join(it)))
}

/// The outermost package around a file or a module.
fn top_package<'a>(project: &Project, path: &'a Path) -> Option<&'a Path> {
    path.ancestors()
        .take_while(|it| *it != project.root())
        .filter(|it| is_package(project, it))
        .last()
}

pub(super) fn resolve(project: &Project, from: &Path, specifier: &str) -> Option<PathBuf> {
    let rest = specifier.trim_start_matches('.');
    let inside =
        |base: &Path| base.iter().chain(rest.split_terminator('.').map(AsRef::as_ref)).collect();
    if rest != specifier {
        return from.ancestors().nth(specifier.len() - rest.len()).map(inside);
    }
    let first = rest.split('.').next()?;
    let above = top_package(project, from).unwrap_or(from).ancestors().skip(1);
    let near = above
        .take_while(|it| it.starts_with(project.root()))
        .flat_map(|it| [it.to_owned(), it.join("src")]);
    let near: Vec<_> = near.collect();
    let is_module = |root: &&PathBuf| !files(project, &root.join(first)).is_empty();
    let is_folder = |root: &&PathBuf| project.under(&root.join(first)).next().is_some();
    if let Some(root) = near.iter().find(is_module) {
        return Some(inside(root));
    }
    // The standard library wins over a folder that is no package, and over another project's package.
    if super::write::is_standard(first) {
        return None;
    }
    let packages =
        project.paths.iter().filter(|it| it.ends_with(Path::new(first).join("__init__.py")));
    let mut elsewhere = packages
        .filter_map(|it| it.parent().filter(|own| top_package(project, it) == Some(own))?.parent());
    elsewhere.next().or(near.iter().find(is_folder).map(PathBuf::as_path)).map(inside)
}

pub(super) fn spell(
    project: &Project,
    from: &Path,
    key: &Path,
    like: Option<&Example>,
) -> Result<String> {
    let package = top_package(project, key);
    let is_relative = like.is_some_and(|it| it.specifier.starts_with('.'));
    let shared = from.ancestors().skip(1).enumerate().find(|it| key.starts_with(it.1));
    let is_inside = |(up, folder): &(usize, &Path)| match package {
        Some(package) => folder.starts_with(package),
        None => *up == 0 && *folder != project.root(),
    };
    let (dots, base) = match shared.filter(|it| is_relative && is_inside(it)) {
        Some((up, folder)) => (".".repeat(up + 1), folder),
        None => (String::new(), root(project, from, key, like.filter(|_| !is_relative))),
    };
    let names: Vec<_> =
        key.strip_prefix(base).unwrap_or(key).iter().map(|it| it.to_string_lossy()).collect();
    match names.iter().find(|it| project.language.identifier(it).is_err()) {
        None => Ok(dots + &names.join(".")),
        Some(name) => {
            let message = format!("`{name}` cannot be imported, since it is not an identifier");
            Err(Error::new(
                ErrorKind::Input,
                message,
                "use letters, digits and underscores in the path",
            ))
        }
    }
}

/// The folder that an absolute import of `key` starts in.
fn root<'a>(
    project: &'a Project,
    from: &Path,
    key: &'a Path,
    like: Option<&'a Example>,
) -> &'a Path {
    let known = like.and_then(|it| it.key.ancestors().nth(it.specifier.split('.').count()));
    let package = top_package(project, key);
    let own = package.unwrap_or(key).parent().unwrap_or(key);
    let sources = key
        .ancestors()
        .skip(1)
        .take_while(|it| *it != project.root())
        .find(|it| it.ends_with("src"));
    match (known.filter(|it| key.starts_with(it) && own.starts_with(it)), sources) {
        (Some(known), Some(sources))
            if sources.starts_with(known)
                && like.is_some_and(|it| !it.key.starts_with(sources)) =>
        {
            sources
        }
        (Some(known), _) => known,
        _ if package.is_some() || from.starts_with(own) => own,
        (None, sources) => sources.unwrap_or(project.root()),
    }
}
