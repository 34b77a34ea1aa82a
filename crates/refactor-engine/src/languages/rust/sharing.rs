//! What two work trees must have in common for one rust-analyzer to answer for both.
//!
//! The server can be given any source's text. But it reads manifests, and builds and runs build
//! scripts and proc macros, from the tree that it has loaded.

use std::collections::{BTreeSet, HashSet};
use std::path::{Path, PathBuf};

use refactor_lsp::Profile;
use refactor_text::{Digest, is_word_char};

use super::source::is_rust;
use super::{Project, RustSession, TargetKind};
use crate::api::Result;
use crate::workspace::View;

const LOCK_FILE: &str = "Cargo.lock";
/// Cargo and rustup look for these in the folders above the root too.
const INHERITED: [&str; 4] =
    [".cargo/config", ".cargo/config.toml", "rust-toolchain", "rust-toolchain.toml"];

pub(super) fn layout(session: &RustSession) -> Option<Digest> {
    let (files, project) = (session.files(), session.project().ok()?);
    let (root, environment) = (&files.root, &session.task.call.environment);
    // The paths of libraries in the root would be taken for the other tree's.
    let homes = ["HOME", "CARGO_HOME", "RUSTUP_HOME"].iter().filter_map(|it| environment.get(it));
    if homes.map(Path::new).chain([session.task.state.store.dir()]).any(|it| it.starts_with(root)) {
        return None;
    }
    let relative = |path: &Path| path.strip_prefix(root).unwrap_or(path).to_owned();
    let targets = project.packages.iter().flat_map(|it| &it.targets).map(|it| relative(&it.root));
    let manifests = manifests(session, &project).ok()?;
    // A tree without a lock file may have any versions, so those of another will do.
    let manifests = manifests.iter().filter(|it| !it.ends_with(LOCK_FILE)).map(|it| relative(it));
    let inherited = root.ancestors().flat_map(|folder| INHERITED.map(|it| folder.join(it)));
    let inherited: BTreeSet<_> = inherited.flat_map(std::fs::read).collect();
    let paths: Vec<_> =
        targets.chain(manifests).chain(project.outside_dependencies(files)).collect();
    Some(Digest::of(format!("{paths:?} {inherited:?}")))
}

fn manifests(session: &RustSession, project: &Project) -> Result<Vec<PathBuf>> {
    let is_read = |path: &Path| {
        Profile::built_in_rust().is_project_file(path) && project.is_configured_by(path)
    };
    session.files().paths(&View::default(), is_read)
}

pub(super) fn build_inputs(session: &RustSession) -> Result<Vec<PathBuf>> {
    let (files, view) = (session.files(), View::default());
    let modules = session.modules(&view)?;
    let (mut inputs, mut words) = (manifests(session, &modules.project)?, HashSet::new());
    for (path, placement) in modules.all() {
        let kind = modules.target(placement).kind;
        let package = &modules.project.packages[placement.package];
        if matches!(kind, TargetKind::BuildScript | TargetKind::ProcMacro)
            || kind == TargetKind::Library && package.runs_while_building
        {
            inputs.push(path.clone());
        }
        if kind == TargetKind::BuildScript {
            let text = &files.require(&view, path)?.text;
            words.extend(text.split(|c| !is_word_char(c)).map(str::to_owned));
        }
    }
    // Macros read grammars and templates beside the code, and a build script names what it reads.
    let may_be_read = |path: &Path| {
        let below = path.strip_prefix(&files.root).unwrap_or(path);
        let is_named = |part: &str| part == "src" || words.contains(part);
        !is_rust(path)
            && path.extension().is_none_or(|it| it != "md")
            && below
                .to_string_lossy()
                .split(|c| !is_word_char(c))
                .any(|it| !it.is_empty() && is_named(it))
            && !files.is_ignored(path)
    };
    inputs.extend(files.paths(&view, may_be_read)?);
    Ok(inputs)
}
