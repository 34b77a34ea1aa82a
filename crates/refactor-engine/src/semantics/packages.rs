//! Gives a tool that works in a copy of the tree the packages that are installed for the real one.

use std::path::{Path, PathBuf};

use refactor_lsp::Profile;
use refactor_process::Environment;
use refactor_shadow::ShadowTree;

use crate::api::{Error, Result};

/// Links the project's packages into the copy. The module path, and the folders that editable
/// installs add in `.pth` files, name the real tree, in which the tool would not see the change and
/// would still find what has moved. Both are pointed at the copy.
pub(crate) fn link_packages(
    copy: &mut ShadowTree,
    profile: &Profile,
    (root, project): (&Path, &Path),
    environment: &mut Environment,
) -> Result<()> {
    let Some(checker) = &profile.checker else { return Ok(()) };
    for folder in project.ancestors() {
        checker.installed.iter().try_for_each(|it| link(copy, &folder.join(it)))?;
    }
    let Some(variable) = &checker.module_path else { return Ok(()) };
    let given = environment.get(variable).into_iter().flat_map(std::env::split_paths);
    let mut modules: Vec<_> = given.map(|it| copy_of(copy, root, &it).unwrap_or(it)).collect();
    let above = project.ancestors().filter(|it| it.starts_with(root));
    let installed = above.flat_map(|it| profile.package_folders(it, environment));
    let entries = installed.flat_map(|it| it.read_dir()).flatten().flatten().map(|it| it.path());
    for list in Vec::from_iter(entries.filter(|it| it.extension().is_some_and(|end| end == "pth")))
    {
        let text = std::fs::read_to_string(&list).unwrap_or_default();
        let copies: Vec<_> = text.lines().map(|it| copy_of(copy, root, it.as_ref())).collect();
        if copies.iter().all(Option::is_none) {
            continue;
        }
        for name in profile.package_variables() {
            let prefix = environment.get(name).map(PathBuf::from);
            if let Some(prefix) = prefix.filter(|it| list.starts_with(it) && !root.starts_with(it))
            {
                link(copy, &prefix)?;
                environment.set(name, copy.path_of(&prefix).to_string_lossy());
            }
        }
        let lines = text
            .lines()
            .zip(&copies)
            .map(|(line, own)| format!("{}\n", own.as_deref().unwrap_or(line.as_ref()).display()));
        let replaced = copy.replace_linked(&list, &String::from_iter(lines));
        replaced.map_err(|cause| Error::io("copy", &list, &cause))?;
        // For a tool that asks the real interpreter.
        modules.extend(copies.into_iter().flatten());
    }
    if let Some(all) = std::env::join_paths(&modules).ok().filter(|it| !it.is_empty()) {
        environment.set(variable, all.to_string_lossy());
    }
    Ok(())
}

fn link(copy: &mut ShadowTree, installed: &Path) -> Result<()> {
    copy.link_packages(installed).map_err(|cause| Error::io("link", installed, &cause))
}

/// The copy of a folder of the root that is named by its absolute path.
fn copy_of(copy: &ShadowTree, root: &Path, folder: &Path) -> Option<PathBuf> {
    let real = folder.is_absolute().then(|| folder.canonicalize().ok())??;
    let is_copy = copy.real(&real).is_some();
    Some(copy.path_of(&real)).filter(|it| real.starts_with(root) && !is_copy && it.is_dir())
}
