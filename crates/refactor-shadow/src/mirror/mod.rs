//! The copy of the sources: the root with the overlay on top, and what its build reads outside it.

mod cache;
mod copier;
mod index;
mod listing;
mod manifest;
pub mod mentions;
mod missing;
mod overlay;
mod walk;

#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use refactor_process::Budget;

pub use self::cache::FolderCache;
use self::copier::Copier;
pub use self::manifest::Manifest;
pub use self::missing::add_missing_inputs;
use self::overlay::Overlay;
use self::walk::{CopiedPaths, Walk};
use crate::Job;
use crate::error::Result;
use crate::folder::Folder;
use crate::paths::{PathMap, SETTINGS, cargo_home, parent};

/// What an update found. All paths are real.
pub struct Mirror {
    pub manifests: BTreeSet<PathBuf>,
    /// Folders that some manifest depends on by path.
    pub dependency_dirs: BTreeSet<PathBuf>,
    /// Rust files, each with a path that it names.
    pub mentions: Vec<(PathBuf, String)>,
    /// Links, each with where it leads.
    pub links: Vec<(PathBuf, PathBuf)>,
    /// Differs when a manifest or the set of Rust files does, which is all that `cargo metadata` reads.
    pub layout: u64,
    copied_paths: CopiedPaths,
}

impl Mirror {
    /// Makes the copy equal to the real tree with the job's overlay. `patches` are packages outside
    /// the root that no manifest in it names, such as those that cargo's configuration brings in.
    pub fn update(
        folder: &Folder,
        cache: &mut FolderCache,
        root: &Path,
        job: &Job,
        patches: &[PathBuf],
        budget: &Budget,
    ) -> Result<Self> {
        loop {
            cache.begin();
            let mirror = Self::walk(folder, cache, root, job, patches, budget)?;
            if cache.end() {
                return Ok(mirror);
            }
        }
    }

    fn walk(
        folder: &Folder,
        cache: &mut FolderCache,
        root: &Path,
        job: &Job,
        patches: &[PathBuf],
        budget: &Budget,
    ) -> Result<Self> {
        let (path_map, overlay) = (PathMap::new(folder.dir()), Overlay::new(job.overlay));
        let copier = Copier::new(folder, cache.index.take(), budget)?;
        let mut walk = Walk::new(copier, cache, folder, root, &overlay, budget)?;
        walk.include(root)?;
        for path in files_above_root(folder, root, job) {
            walk.include(&path)?;
        }
        for path in overlay.created().chain(job.changed.iter().chain(patches).map(PathBuf::as_path))
        {
            walk.include(path)?;
        }
        for path in missing::extra_inputs(folder) {
            walk.include(&path)?;
        }

        let mut manifests = BTreeMap::new();
        let mut dependency_dirs: BTreeSet<_> = patches.iter().cloned().collect();
        let mut layout = 0u64;
        loop {
            walk.follow_links()?;
            let Some(path) = walk.copier.unread_manifests.pop() else { break };
            let bytes = fs::read(path_map.copy_of(&path)).unwrap_or_default();
            layout = layout.wrapping_add(listing::hash((&path, &bytes)));
            let (manifest, dir) = (Manifest::parse(&bytes), parent(&path));
            // Cargo resolves `..` in these before it follows links.
            let resolve = |written: &Path| path_map.real(&path_map.copy_of(dir).join(written));
            let exists = |path: &Path| path.is_file() || overlay.get(path).flatten().is_some();
            for named in manifest.paths.iter().filter_map(|written| resolve(Path::new(written))) {
                if exists(&named.join("Cargo.toml")) {
                    dependency_dirs.extend(walk.include(&named)?);
                } else if exists(&named) {
                    walk.include(&named)?;
                }
            }
            // Only a workspace that the root belongs to has its members loaded.
            let root_is_own_workspace = || {
                fs::read(path_map.copy_of(&root.join("Cargo.toml")))
                    .map_or(true, |own| Manifest::parse(&own).is_workspace)
            };
            if dir.starts_with(root)
                || (root.starts_with(dir) && manifest.is_workspace && !root_is_own_workspace())
            {
                for relative in
                    manifest.workspace_dirs.iter().filter_map(|written| resolve(written))
                {
                    walk.include(&relative)?;
                }
                walk.include(&dir.join("Cargo.lock"))?;
            }
            // A package inherits from a workspace above it.
            for above in dir.ancestors().skip(1).take_while(|above| !above.starts_with(root)) {
                walk.include(&above.join("Cargo.toml"))?;
            }
            manifests.insert(path, manifest);
        }

        let scripts = manifests.iter().map(|(path, manifest)| {
            path_clean::clean(
                parent(path).join(manifest.build_script.as_deref().unwrap_or("build.rs")),
            )
        });
        let (copier, copied_paths, links) = walk.finish()?;
        let (index, summary) = copier.finish(scripts, !cache.has_skipped())?;
        cache.index = Some(index);
        Ok(Self {
            manifests: manifests.into_keys().collect(),
            dependency_dirs,
            mentions: summary.mentions,
            layout: listing::hash((
                layout,
                summary.rust_files,
                links.iter().collect::<BTreeSet<_>>(),
            )),
            links,
            copied_paths,
        })
    }

    /// The nearest manifest above a file.
    pub fn manifest_of(&self, file: &Path) -> Option<&PathBuf> {
        file.ancestors().skip(1).find_map(|dir| self.manifests.get(&dir.join("Cargo.toml")))
    }
}

/// What tools look for above the root: settings, and the git repository that build scripts ask.
fn files_above_root(folder: &Folder, root: &Path, job: &Job) -> Vec<PathBuf> {
    let cargo_home = cargo_home(job.environment);
    // Cargo finds these anyway, and would repeat their flags if it found them twice.
    let found_anyway =
        |dir: &Path| folder.dir().starts_with(dir) || Some(dir.join(".cargo")) == cargo_home;
    let above = root.ancestors().skip(1).filter(|dir| !found_anyway(dir));
    let settings = above.flat_map(|dir| SETTINGS.map(|name| dir.join(name)));
    settings.chain(root.ancestors().map(|dir| dir.join(".git")).find(|git| git.exists())).collect()
}
