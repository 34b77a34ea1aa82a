//! Turns a transaction into steps, and refuses what can be refused before anything is written.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rustix::fs::Access;

use super::{Tree, folders};
use crate::attributes::Attributes;
use crate::error::Context;
use crate::steps::{Node, Step, Steps};
use crate::store::Record;
use crate::{DiskError, FileChange, FileState, sys};

pub(super) struct Prepared {
    pub steps: Steps,
    /// The changes that have an effect, each with the bytes that its file ends up with.
    pub changes: Vec<FileChange>,
    /// A warning for each file whose hard links will keep the old bytes.
    pub broken_links: BTreeMap<PathBuf, String>,
}

/// A change to an existing file, with its paths resolved.
struct Source<'a> {
    before: &'a FileState,
    after: Option<&'a FileState>,
    entry: PathBuf,
    /// Differs from `entry` when that is a symlink.
    file: PathBuf,
    destination: Option<PathBuf>,
}

/// The transaction by real path, so that changes to several names of one file are merged.
#[derive(Default)]
struct ResolvedChanges<'a> {
    sources: Vec<Source<'a>>,
    created: Vec<(PathBuf, &'a FileState)>,
    new_bytes: BTreeMap<PathBuf, &'a Arc<[u8]>>,
    /// The new path of each moved entry, or `None` for a deleted one.
    destinations: BTreeMap<PathBuf, Option<PathBuf>>,
}

/// For an undo, `undone` is the original change. It has the attributes of what was deleted.
pub(super) fn prepare(
    tree: &Tree,
    changes: &[FileChange],
    undone: Option<&Record>,
) -> Result<Prepared, DiskError> {
    let resolved = ResolvedChanges::resolve(tree, changes)?;
    let earlier_steps = undone.iter().flat_map(|record| &record.steps.files);
    let former: BTreeMap<_, _> =
        earlier_steps.filter_map(|step| Some((&step.path, step.old.as_ref()?))).collect();
    let mut builder = Builder { tree, steps: BTreeMap::new(), broken_links: BTreeMap::new() };

    for source in &resolved.sources {
        let file_goes = resolved.destinations.get(&source.file);
        let file_ends_at = file_goes.map_or(Some(&source.file), Option::as_ref);
        let new_bytes = resolved.new_bytes.get(&source.file).copied();
        if new_bytes.is_some() || file_goes.is_some() {
            let attributes = builder.take_file(source)?;
            let bytes = Arc::clone(new_bytes.unwrap_or(&source.before.bytes));
            match file_ends_at {
                Some(path) => builder.put(path, Node::File { bytes, attributes }, &source.file)?,
                None if new_bytes.is_some() => return Err(contradiction(&source.before.path)),
                None => {}
            }
        }
        let link_goes = resolved.destinations.get(&source.entry);
        if source.entry != source.file && (link_goes.is_some() || file_goes.is_some()) {
            let target = builder.take_link(&source.entry)?;
            let Some(path) = link_goes.map_or(Some(&source.entry), Option::as_ref) else {
                continue;
            };
            let file = file_ends_at.ok_or_else(|| contradiction(&source.before.path))?;
            let still_leads_there = file_goes.is_none()
                && (target.is_absolute() || path.parent() == source.entry.parent());
            let target = match former.get(path) {
                Some(Node::Link(former)) => former.clone(),
                _ if still_leads_there => target,
                _ => link_target(path, file),
            };
            builder.put(path, Node::Link(target), &source.entry)?;
        }
    }
    for (path, after) in &resolved.created {
        let node = match former.get(path) {
            Some(Node::Link(target)) => Node::Link(target.clone()),
            Some(Node::File { attributes, .. }) => {
                Node::File { bytes: Arc::clone(&after.bytes), attributes: attributes.clone() }
            }
            None => Node::File { bytes: Arc::clone(&after.bytes), attributes: None },
        };
        builder.put(path, node, Path::new(""))?;
    }

    let broken_links = std::mem::take(&mut builder.broken_links);
    let files = builder.finish()?;
    // A folder reached through a symlink stays, or the link would dangle.
    let direct = resolved.sources.iter().filter(|source| source.entry == source.before.path);
    let removed_paths: BTreeSet<_> = direct.map(|source| source.entry.as_path()).collect();
    let earlier = undone.map(|record| &record.steps);
    let made = folders::to_make(tree, &files, &resolved.destinations, earlier)?;
    let emptied = folders::emptied(tree, &files, &removed_paths, earlier)?;
    Ok(Prepared {
        steps: Steps { made, files, emptied },
        changes: resolved.effective_changes(),
        broken_links,
    })
}

impl<'a> ResolvedChanges<'a> {
    fn resolve(tree: &Tree, changes: &'a [FileChange]) -> Result<Self, DiskError> {
        let mut resolved = Self::default();
        let mut stale = Vec::new();
        for FileChange { before, after } in changes {
            let destination = after.as_ref().map(|after| tree.entry(&after.path)).transpose()?;
            let Some(before) = before else {
                resolved.created.extend(destination.zip(after.as_ref()));
                continue;
            };
            let entry = tree.entry(&before.path)?;
            match tree.file(&before.path)? {
                Some(file)
                    if sys::holds(&tree.at(&file), &before.bytes)
                        .context("read", &before.path)? =>
                {
                    let after = after.as_ref();
                    resolved.add(Source { before, after, entry, file, destination })?;
                }
                _ => stale.push(before.path.clone()),
            }
        }
        if stale.is_empty() { Ok(resolved) } else { Err(DiskError::stale(stale, "being read")) }
    }

    fn add(&mut self, source: Source<'a>) -> Result<(), DiskError> {
        let mut agrees = true;
        if let Some(after) = source.after.filter(|after| after.bytes != source.before.bytes) {
            let other = self.new_bytes.insert(source.file.clone(), &after.bytes);
            agrees &= other.is_none_or(|other| *other == after.bytes);
        }
        if source.destination.as_ref() != Some(&source.entry) {
            let other = self.destinations.insert(source.entry.clone(), source.destination.clone());
            agrees &= other.is_none_or(|other| other == source.destination);
        }
        if !agrees {
            return Err(contradiction(&source.before.path));
        }
        self.sources.push(source);
        Ok(())
    }

    /// An edit through one name of a file shows under all of them, and undo must expect that.
    fn effective_changes(&self) -> Vec<FileChange> {
        let has_effect = |source: &&Source| {
            source.after != Some(source.before) || self.destinations.contains_key(&source.file)
        };
        let existing = self.sources.iter().filter(has_effect).map(|source| {
            let bytes = self.new_bytes.get(&source.file).copied().unwrap_or(&source.before.bytes);
            let ending = |after: &FileState| FileState {
                path: after.path.clone(),
                bytes: Arc::clone(bytes),
            };
            FileChange { before: Some(source.before.clone()), after: source.after.map(ending) }
        });
        let created = self
            .created
            .iter()
            .map(|&(_, after)| FileChange { before: None, after: Some(after.clone()) });
        existing.chain(created).collect()
    }
}

struct Builder<'a> {
    tree: &'a Tree,
    /// Each step, and the entry that its new node comes from.
    steps: BTreeMap<PathBuf, (Step, PathBuf)>,
    broken_links: BTreeMap<PathBuf, String>,
}

impl Builder<'_> {
    fn step(&mut self, path: &Path) -> &mut (Step, PathBuf) {
        let blank = || (Step { path: path.to_owned(), old: None, new: None }, PathBuf::new());
        self.steps.entry(path.to_owned()).or_insert_with(blank)
    }

    fn take_file(&mut self, source: &Source) -> Result<Option<Attributes>, DiskError> {
        let (full_path, named) = (self.tree.at(&source.file), &source.before.path);
        let metadata = fs::metadata(&full_path).context("read", named)?;
        // A rename would replace it regardless, and root passes the access check.
        if metadata.permissions().readonly() {
            return Err(DiskError::io("write", named, "the file is read-only"));
        }
        sys::fault_point("access", &full_path)
            .and_then(|()| Ok(rustix::fs::access(&full_path, Access::WRITE_OK)?))
            .context("write", named)?;
        if metadata.nlink() > 1 {
            let warning = format!(
                "{} was parted from its other hard links, which keep the old bytes",
                source.file.display()
            );
            self.broken_links.insert(source.file.clone(), warning);
        }
        let attributes = Some(Attributes::read(&full_path).context("read", named)?);
        let bytes = Arc::clone(&source.before.bytes);
        self.step(&source.file).0.old = Some(Node::File { bytes, attributes: attributes.clone() });
        Ok(attributes)
    }

    fn take_link(&mut self, entry: &Path) -> Result<PathBuf, DiskError> {
        let target = fs::read_link(self.tree.at(entry)).context("read", entry)?;
        self.step(entry).0.old = Some(Node::Link(target.clone()));
        Ok(target)
    }

    fn put(&mut self, path: &Path, node: Node, origin: &Path) -> Result<(), DiskError> {
        let (step, earlier_origin) = self.step(path);
        if step.new.as_ref().is_some_and(|new| *new != node || earlier_origin != origin) {
            return Err(DiskError::exists(path));
        }
        (step.new, *earlier_origin) = (Some(node), origin.to_owned());
        Ok(())
    }

    fn finish(self) -> Result<Vec<Step>, DiskError> {
        let mut steps: Vec<_> = self.steps.into_values().map(|(step, _)| step).collect();
        for step in steps.iter().filter(|step| step.old.is_none()) {
            if sys::lstat(&self.tree.at(&step.path)).context("write", &step.path)?.is_some() {
                return Err(DiskError::exists(&step.path));
            }
        }
        // Removals go last, so that a moved file is never missing from both places.
        steps.sort_by_key(|step| step.new.is_none());
        Ok(steps)
    }
}

fn contradiction(path: &Path) -> DiskError {
    DiskError::io("write", path, "the change asks for two different things of the same file")
}

/// The relative target that leads from a link at `link` to `file`.
fn link_target(link: &Path, file: &Path) -> PathBuf {
    pathdiff::diff_paths(file, link.parent().unwrap_or(link)).unwrap_or_else(|| file.to_owned())
}
