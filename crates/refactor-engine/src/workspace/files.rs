//! The files of a workspace: as they are on disk, and as they would be.

use std::cell::{Cell, RefCell};
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock};

use refactor_disk::{ChangeKind, Tracker, TreeChange};
use refactor_process::Budget;
use refactor_syntax::rust::{Edition, ModuleFacts};

use super::name_filter::{NameFilter, NameIndex, Needle};
use crate::api::{Error, ErrorKind, Result};
use crate::languages::rust::EXTENSIONS;
use crate::workspace::{Source, manifest, real_path};

/// The largest file that is read. Offsets are 32 bits wide, and syntax trees far larger than their text.
pub(crate) const MAX_FILE_BYTES: u64 = 64 << 20;
/// A larger one is searched in pieces, up to 1 GiB.
const PIECE_BYTES: u64 = 1 << 20;
const MOST_PIECES: usize = 1 << 10;
/// How much source text keeps its syntax trees between requests.
const KEPT_TREE_BYTES: usize = 1 << 20;
/// How much is kept as text. Of the rest, only a filter and the facts about modules stay.
const KEPT_TEXT_BYTES: usize = 4 << 20;

pub(crate) type Extensions = &'static [&'static str];

/// The disk, with some files replaced, added or (`None`) taken away.
#[derive(Clone, Default)]
pub(crate) struct View(BTreeMap<PathBuf, Option<Arc<Source>>>);

impl View {
    pub fn set(&mut self, path: PathBuf, source: Option<Arc<Source>>) {
        self.0.insert(path, source);
    }

    pub fn overlay(&self) -> &BTreeMap<PathBuf, Option<Arc<Source>>> {
        &self.0
    }
}

/// A change on disk, by absolute path.
pub(crate) struct DiskChange {
    pub path: PathBuf,
    pub kind: ChangeKind,
    /// What it said of modules, if that was asked.
    pub had_facts: Option<Arc<ModuleFacts>>,
}

/// Files are known by their real paths: a symlink and its target are one file.
pub(crate) struct Files {
    pub root: PathBuf,
    tracker: RefCell<Tracker>,
    scanned: Cell<bool>,
    /// What the first scan may spend, if it is put off until something needs it.
    first_scan: RefCell<Option<Budget>>,
    read: RefCell<HashMap<PathBuf, Arc<Source>>>,
    /// By tracked path, links included.
    listed: RefCell<HashMap<Extensions, NameIndex>>,
    facts: RefCell<HashMap<PathBuf, Arc<ModuleFacts>>>,
    /// The links that lead to each real path.
    links: RefCell<HashMap<PathBuf, Vec<PathBuf>>>,
    editions: RefCell<HashMap<PathBuf, Edition>>,
}

impl Files {
    pub fn new(root: &Path, tracker: Tracker) -> Self {
        let (scanned, first_scan, read, listed, facts, links, editions) = Default::default();
        Self {
            root: root.to_owned(),
            tracker: RefCell::new(tracker),
            scanned,
            first_scan,
            read,
            listed,
            facts,
            links,
            editions,
        }
    }

    /// What has changed since the last call. The first call only learns what is there.
    pub fn refresh(&self, budget: &Budget) -> Result<Vec<DiskChange>> {
        let mut tracker = self.tracker.borrow_mut();
        let changes = tracker.refresh(budget)?;
        let mut links = self.links.borrow_mut();
        for TreeChange { path, .. } in &changes {
            let (real, path) =
                (tracker.info(path).and_then(|info| info.real.clone()), self.root.join(path));
            links.values_mut().for_each(|aliases| aliases.retain(|alias| *alias != path));
            real.into_iter().for_each(|real| links.entry(real).or_default().push(path.clone()));
        }
        if !self.scanned.replace(true) || changes.is_empty() {
            return Ok(Vec::new());
        }
        if changes.iter().any(|change| change.path.ends_with("Cargo.toml")) {
            self.editions.take();
            self.read.take();
            self.facts.take();
        }
        let changes = changes.into_iter().map(|TreeChange { path, kind }| {
            let path = self.root.join(path);
            DiskChange { had_facts: self.outdate(&path), path, kind }
        });
        Ok(changes.collect())
    }

    /// Puts the first scan off until a list of files is asked for.
    pub fn scan_on_demand(&self, budget: &Budget) {
        self.first_scan.replace(Some(budget.clone()));
    }

    fn scan_once(&self) -> Result<()> {
        match self.first_scan.borrow().as_ref().filter(|_| !self.scanned.get()) {
            Some(budget) => self.refresh(budget).map(drop),
            None => Ok(()),
        }
    }

    /// The links that lead to too many files outside the root to be followed.
    pub fn unfollowed_links(&self) -> Vec<PathBuf> {
        self.tracker.borrow().unfollowed().map(|link| self.root.join(link)).collect()
    }

    /// Makes the next read of `path` go to the disk.
    pub fn forget(&self, path: &Path) {
        self.aliases(path).iter().for_each(|alias| drop(self.outdate(alias)));
    }

    fn outdate(&self, path: &Path) -> Option<Arc<ModuleFacts>> {
        self.read.borrow_mut().remove(path);
        for (extensions, index) in self.listed.borrow_mut().iter_mut() {
            index.outdated.extend(has_extension(path, extensions).then(|| path.to_owned()));
        }
        self.facts.borrow_mut().remove(path)
    }

    pub fn trim(&self) {
        let mut read = self.read.borrow_mut();
        if read.values().map(|source| source.weight()).sum::<usize>() > KEPT_TEXT_BYTES {
            *read = HashMap::new();
        }
        if read.values().map(|source| source.parsed_bytes()).sum::<usize>() > KEPT_TREE_BYTES {
            read.values().for_each(|source| source.forget_tree());
        }
    }

    fn relative<'a>(&self, path: &'a Path) -> Option<&'a Path> {
        path.strip_prefix(&self.root).ok()
    }

    /// The file that an absolute path without `..` leads to.
    pub fn real(&self, path: &Path) -> PathBuf {
        self.real_if_tracked(path).unwrap_or_else(|| real_path(path))
    }

    pub fn real_if_tracked(&self, path: &Path) -> Option<PathBuf> {
        let real = self.tracker.borrow().info(self.relative(path)?)?.real.clone();
        Some(real.unwrap_or_else(|| path.to_owned()))
    }

    /// A real path and the links to it.
    pub fn aliases(&self, real: &Path) -> Vec<PathBuf> {
        std::iter::once(real.to_owned())
            .chain(self.links.borrow().get(real).into_iter().flatten().cloned())
            .collect()
    }

    pub fn is_ignored(&self, path: &Path) -> bool {
        self.relative(path).is_some_and(|it| self.tracker.borrow().is_ignored(it))
    }

    /// Whether the path is this workspace's to change. A nested work tree is another workspace.
    pub fn is_inside(&self, path: &Path) -> bool {
        let mut below = path.ancestors().take_while(|it| *it != self.root);
        path.starts_with(&self.root)
            && !below.any(|it| it.ends_with(".git") || it.join(".git").exists())
    }

    pub fn is_tracked(&self, path: &Path) -> bool {
        self.relative(path).is_some_and(|it| self.tracker.borrow().info(it).is_some())
    }

    pub fn name(&self, path: &Path) -> String {
        self.relative(path).unwrap_or(path).display().to_string()
    }

    pub fn source(&self, path: PathBuf, bytes: impl Into<Vec<u8>>) -> Arc<Source> {
        let edition = path
            .extension()
            .is_some_and(|it| it == "rs")
            .then(|| self.edition(path.parent().unwrap_or(&path)));
        Arc::new(Source::new(&self.root, path, bytes.into(), edition))
    }

    pub fn get(&self, view: &View, path: &Path) -> Result<Option<Arc<Source>>> {
        if let Some(known) = self.known(view, path) {
            return Ok(known);
        }
        let source = self.glance(path)?;
        // Only a tracked file's change would be noticed.
        if let Some(source) = source.as_ref().filter(|_| self.is_tracked(path)) {
            self.read.borrow_mut().insert(path.to_owned(), source.clone());
        }
        Ok(source)
    }

    fn known(&self, view: &View, path: &Path) -> Option<Option<Arc<Source>>> {
        view.0.get(path).cloned().or_else(|| self.read.borrow().get(path).cloned().map(Some))
    }

    /// A file on disk, for a pass over all of them: it is not kept.
    fn glance(&self, path: &Path) -> Result<Option<Arc<Source>>> {
        let read = || Ok(self.read_bytes(path)?.map(|bytes| self.source(path.to_owned(), bytes)));
        self.known(&View::default(), path).map_or_else(read, Ok)
    }

    /// `None` for a file that is missing or cannot be read.
    pub fn module_facts(&self, view: &View, path: &Path) -> Option<Arc<ModuleFacts>> {
        if let Some(proposed) = view.0.get(path) {
            return proposed.as_deref().map(facts_of);
        }
        if let Some(known) = self.facts.borrow().get(path) {
            return Some(known.clone());
        }
        let source = self.glance(path).ok()??;
        let facts = facts_of(&source);
        if self.is_tracked(path) {
            self.facts.borrow_mut().insert(path.to_owned(), facts.clone());
            // The first search would read it again.
            let mut listed = self.listed.borrow_mut();
            let index = listed.entry(EXTENSIONS).or_default();
            if !index.is_whole && has_extension(path, EXTENSIONS) {
                index.set(path, Some(NameFilter::of(&source.text)));
            }
        }
        Some(facts)
    }

    pub fn require(&self, view: &View, path: &Path) -> Result<Arc<Source>> {
        let missing = || {
            Error::new(
                ErrorKind::Io,
                format!("{} does not exist", self.name(path)),
                "paths are relative to the current folder",
            )
        };
        self.get(view, path)?.ok_or_else(missing)
    }

    fn read_bytes(&self, path: &Path) -> Result<Option<Vec<u8>>> {
        let refuse = |problem: &str| {
            Err(Error::new(
                ErrorKind::Input,
                format!("{} {problem}", self.name(path)),
                "name a text file of at most 64 MiB",
            ))
        };
        let bytes = match std::fs::metadata(path) {
            Ok(found) if !found.is_file() => return refuse("is not a regular file"),
            Ok(found) if found.len() > MAX_FILE_BYTES => return refuse("is too large"),
            found => found.and_then(|_| std::fs::read(path)),
        };
        match bytes {
            Ok(bytes) => Ok(Some(bytes)),
            Err(cause)
                if matches!(
                    cause.kind(),
                    std::io::ErrorKind::NotFound | std::io::ErrorKind::NotADirectory
                ) =>
            {
                Ok(None)
            }
            Err(cause) => Err(Error::io("read", Path::new(&self.name(path)), &cause)),
        }
    }

    /// Every path in the view that `wanted` accepts, links included, in order.
    pub fn paths(&self, view: &View, wanted: impl Fn(&Path) -> bool) -> Result<Vec<PathBuf>> {
        self.scan_once()?;
        let tracker = self.tracker.borrow();
        let on_disk = tracker
            .files()
            .map(|(path, _)| self.root.join(path))
            .filter(|path| !view.0.contains_key(path));
        let proposed =
            view.0.iter().filter(|(_, source)| source.is_some()).map(|(path, _)| path.clone());
        let mut paths: Vec<_> = on_disk.chain(proposed).filter(|path| wanted(path)).collect();
        paths.sort();
        Ok(paths)
    }

    /// The files with one of `extensions` whose text holds `needle`, in order. Code that may hold it
    /// and cannot be read is an error; any other such file is left out.
    pub fn containing<'a>(
        &self,
        view: &View,
        extensions: Extensions,
        needle: impl Into<Needle<'a>>,
    ) -> Result<Vec<Arc<Source>>> {
        let needle = needle.into();
        let holds = |source: &Arc<Source>| needle.is_in(&source.text);
        let mut found = Vec::new();
        for path in self.candidates(extensions, needle)? {
            let is_code = has_extension(&path, EXTENSIONS);
            match self.get(view, &path) {
                _ if view.0.contains_key(&path) => {}
                Ok(source) => found.extend(source.filter(holds)),
                Err(_) if !is_code => {}
                Err(error) if !path.metadata().is_ok_and(|it| it.len() > MAX_FILE_BYTES) => {
                    let message = format!("not all code can be searched: {}", error.message);
                    let hint = "make that file readable, or move it out of the workspace";
                    return Err(Error::new(error.kind, message, hint));
                }
                Err(_) if may_hold(&path, needle.text()) => {
                    let (name, limit) = (self.name(&path), MAX_FILE_BYTES >> 20);
                    let message = format!("{name} is over {limit} MiB, too large to search");
                    let hint = "split it, or move it out of the workspace";
                    return Err(Error::new(ErrorKind::Input, message, hint));
                }
                Err(_) => {}
            }
        }
        let proposed = view.0.values().flatten().filter(|it| has_extension(&it.path, extensions));
        found.extend(proposed.filter(|it| holds(it)).cloned());
        found.sort_by(|a, b| a.path.cmp(&b.path));
        Ok(found)
    }

    /// The real paths of the files on disk that no filter rules out.
    fn candidates(&self, extensions: Extensions, needle: Needle) -> Result<BTreeSet<PathBuf>> {
        self.scan_once()?;
        let mut listed = self.listed.borrow_mut();
        let index = listed.entry(extensions).or_default();
        if !index.is_whole {
            let is_due = |it: &Path| has_extension(it, extensions) && !index.has(it);
            index.outdated.extend(self.paths(&View::default(), is_due)?);
            index.is_whole = true;
        }
        // A daemon will want the module tree too, and need not read the files again for it.
        let is_resident = self.first_scan.borrow().is_none();
        for path in std::mem::take(&mut index.outdated) {
            let real = self.real_if_tracked(&path);
            // No change beyond a link that leaves the root would be noticed.
            let source = real.as_ref().filter(|real| **real == path || self.is_tracked(real));
            let source = source.and_then(|real| self.glance(real).ok()?);
            index.set(&path, source.as_ref().map(|it| NameFilter::of(&it.text)));
            if let Some(source) = source.as_ref().filter(|it| is_resident && it.edition.is_some()) {
                let mut facts = self.facts.borrow_mut();
                facts.entry(source.path.clone()).or_insert_with(|| facts_of(source));
            }
            index.outdated.extend((real.is_some() && source.is_none()).then_some(path));
        }
        let filtered = index.candidates(needle);
        Ok(filtered.iter().chain(&index.outdated).map(|path| self.real(path)).collect())
    }

    fn edition(&self, folder: &Path) -> Edition {
        if let Some(known) = self.editions.borrow().get(folder) {
            return *known;
        }
        let edition =
            match (manifest(folder).and_then(|it| it.get("package").cloned()), folder.parent()) {
                (Some(package), _) => {
                    package.get("edition").map_or(Edition::Edition2015, |written| {
                        let inherited = || {
                            folder.ancestors().find_map(|it| {
                                manifest(it)?
                                    .get("workspace")?
                                    .get("package")?
                                    .get("edition")
                                    .cloned()
                            })
                        };
                        let written =
                            Some(written.clone()).filter(toml::Value::is_str).or_else(inherited);
                        written.and_then(|it| it.as_str()?.parse().ok()).unwrap_or(Edition::CURRENT)
                    })
                }
                (None, Some(parent)) if folder != self.root => self.edition(parent),
                // Outside any package: the newest edition that still takes `gen` for a name.
                (None, _) => Edition::Edition2021,
            };
        self.editions.borrow_mut().insert(folder.to_owned(), edition);
        edition
    }
}

fn facts_of(source: &Source) -> Arc<ModuleFacts> {
    static NONE: LazyLock<Arc<ModuleFacts>> = LazyLock::new(Arc::default);
    match source.module_facts() {
        facts if *facts == **NONE => NONE.clone(),
        facts => Arc::new(facts.clone()),
    }
}

fn has_extension(path: &Path, extensions: Extensions) -> bool {
    path.extension().is_some_and(|it| extensions.iter().any(|wanted| it == *wanted))
}

/// Searches a file without holding it. False only if all of it was read and `needle` is not there.
fn may_hold(path: &Path, needle: &str) -> bool {
    let Ok(mut file) = std::fs::File::open(path) else { return true };
    let mut window = Vec::new();
    for _ in 0..MOST_PIECES {
        // What stays could be the start of a match.
        window.drain(..window.len().saturating_sub(needle.len()));
        match file.by_ref().take(PIECE_BYTES).read_to_end(&mut window) {
            Ok(0) => return false,
            Ok(_) if memchr::memmem::find(&window, needle.as_bytes()).is_none() => {}
            _ => break,
        }
    }
    true
}

#[cfg(test)]
mod tests;
