//! The files of a workspace: as they are on disk, and as they would be.

use std::cell::{Cell, RefCell};
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use refactor_disk::{ChangeKind, Tracker, TreeChange};
use refactor_process::Budget;
use refactor_syntax::Dialect;

use super::name_filter::{NameFilter, NameIndex, Needle};
use crate::api::{Error, ErrorKind, Result, Text, text};
use crate::workspace::{Source, real_path};

/// The largest file that is read. Offsets are 32 bits wide, and syntax trees far larger than their text.
pub(crate) const MAX_FILE_BYTES: u64 = 64 << 20;
/// A larger one is searched in pieces, up to 1 GiB.
const PIECE_BYTES: u64 = 1 << 20;
const MOST_PIECES: usize = 1 << 10;
/// How much source text keeps its syntax trees between requests.
const KEPT_TREE_BYTES: usize = 1 << 20;
/// How much is kept as text. Of the rest, only a name filter stays.
const KEPT_TEXT_BYTES: usize = 4 << 20;

pub(crate) type Extensions = &'static [&'static str];

/// The disk, with some files replaced, added or (`None`) taken away.
#[derive(Clone, Default)]
pub(crate) struct View(BTreeMap<PathBuf, Option<Arc<Source>>>);

impl View {
    pub fn set(&mut self, path: PathBuf, source: Option<Arc<Source>>) {
        self.0.insert(path, source);
    }

    /// The overlay, as the shadow takes it.
    pub fn bytes(&self) -> Vec<(PathBuf, Option<Arc<[u8]>>)> {
        self.0.iter().map(|(path, it)| (path.clone(), it.as_ref().map(|it| it.bytes()))).collect()
    }

    pub fn overlay(&self) -> &BTreeMap<PathBuf, Option<Arc<Source>>> {
        &self.0
    }
}

/// A change on disk, by absolute path.
pub(crate) struct DiskChange {
    pub path: PathBuf,
    pub kind: ChangeKind,
}

/// How projects configure their files' parsers.
pub(crate) trait Dialects: Send {
    fn of(&self, root: &Path, path: &Path) -> Dialect;

    /// Forgets what it knew if `changed` may say otherwise now, and tells whether it did.
    fn forget_if_changed(&self, changed: &Path) -> bool;
}

/// What a search does about a file that it cannot read.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Unreadable {
    Refuse,
    Skip,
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

    /// The links that lead to each real path.
    links: RefCell<HashMap<PathBuf, Vec<PathBuf>>>,
    dialects: Box<dyn Dialects>,
}

impl Files {
    pub fn new(root: &Path, tracker: Tracker, dialects: Box<dyn Dialects>) -> Self {
        let (scanned, first_scan, read, listed, links) = Default::default();
        Self {
            root: root.to_owned(),
            tracker: RefCell::new(tracker),
            scanned,
            first_scan,
            read,
            listed,
            links,
            dialects,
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
        if changes.iter().any(|change| self.dialects.forget_if_changed(&change.path)) {
            self.read.take();
        }
        let changes = changes.into_iter().map(|TreeChange { path, kind }| {
            let path = self.root.join(path);
            self.outdate(&path);
            DiskChange { path, kind }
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

    /// The folders that could not be listed.
    pub fn closed_folders(&self) -> Result<Vec<PathBuf>> {
        self.scan_once()?;
        Ok(self.tracker.borrow().closed().map(Path::to_owned).collect())
    }

    /// The files that a sparse checkout leaves out and that may hold `word`, if git can say.
    pub fn not_checked_out(&self, word: &str, budget: &Budget) -> Option<Vec<PathBuf>> {
        self.tracker.borrow().not_checked_out(word, budget)
    }

    /// Makes the next read of `path` go to the disk.
    pub fn forget(&self, path: &Path) {
        self.aliases(path).iter().for_each(|alias| self.outdate(alias));
    }

    fn outdate(&self, path: &Path) {
        self.read.borrow_mut().remove(path);
        for (extensions, index) in self.listed.borrow_mut().iter_mut() {
            index.outdated.extend(has_extension(path, extensions).then(|| path.to_owned()));
        }
    }

    pub fn trim(&self) {
        let mut read = self.read.borrow_mut();
        if read.values().map(|source| source.weight()).sum::<usize>() > KEPT_TEXT_BYTES {
            *read = HashMap::new();
        }
        let parsed = read.values().filter(|source| source.syntax.has_tree());
        if parsed.map(|source| source.text.len()).sum::<usize>() > KEPT_TREE_BYTES {
            read.values().for_each(|source| source.syntax.forget_tree());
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

    /// The real path, unless it is not this workspace's to change.
    pub fn confined(&self, path: &Path) -> Result<PathBuf> {
        let real = self.real(path);
        if self.is_inside(&real) {
            return Ok(real);
        }
        let message = format!(
            "the change would reach {}, which is outside the root {}",
            real.display(),
            self.root.display()
        );
        Err(Error::new(
            ErrorKind::OutsideRoot,
            message,
            text!["make the change from that file's own workspace, with ", Flag::Root],
        ))
    }

    pub fn is_tracked(&self, path: &Path) -> bool {
        self.relative(path).is_some_and(|it| self.tracker.borrow().info(it).is_some())
    }

    pub fn name(&self, path: &Path) -> String {
        self.relative(path).unwrap_or(path).display().to_string()
    }

    pub fn source(&self, path: PathBuf, bytes: impl Into<Vec<u8>>) -> Arc<Source> {
        let dialect = self.dialects.of(&self.root, &path);
        Arc::new(Source::new(&self.root, path, bytes.into(), dialect))
    }

    pub fn get(&self, view: &View, path: &Path) -> Result<Option<Arc<Source>>> {
        if let Some(known) = self.known(view, path) {
            return Ok(known);
        }
        let source = self.read_once(path)?;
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
    fn read_once(&self, path: &Path) -> Result<Option<Arc<Source>>> {
        let read = || Ok(self.read_bytes(path)?.map(|bytes| self.source(path.to_owned(), bytes)));
        self.known(&View::default(), path).map_or_else(read, Ok)
    }

    /// The same, and it spares the first search among `extensions` from reading the file again.
    pub fn read_and_index(&self, path: &Path, extensions: Extensions) -> Option<Arc<Source>> {
        let source = self.read_once(path).ok()??;
        let mut listed = self.listed.borrow_mut();
        let index = listed.entry(extensions).or_default();
        if !index.is_whole && has_extension(path, extensions) && self.is_tracked(path) {
            index.set(path, Some(NameFilter::of(&source.text)));
        }
        Some(source)
    }

    pub fn require(&self, view: &View, path: &Path) -> Result<Arc<Source>> {
        let missing = || {
            Error::new(
                ErrorKind::Io,
                format!("{} does not exist", self.name(path)),
                text![
                    "paths are relative to ",
                    Text::either(
                        "the current folder",
                        text!["the server's folder, or to ", Flag::Root]
                    )
                ],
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

    /// The files with one of `extensions` whose text holds `needle`, in order. One that may hold it
    /// and cannot be read is an error.
    pub fn containing<'a>(
        &self,
        view: &View,
        extensions: Extensions,
        needle: impl Into<Needle<'a>>,
    ) -> Result<Vec<Arc<Source>>> {
        self.search(view, extensions, needle.into(), Unreadable::Refuse)
    }

    /// The same, less the files that cannot be read.
    pub fn readable_containing<'a>(
        &self,
        view: &View,
        extensions: Extensions,
        needle: impl Into<Needle<'a>>,
    ) -> Result<Vec<Arc<Source>>> {
        self.search(view, extensions, needle.into(), Unreadable::Skip)
    }

    fn search(
        &self,
        view: &View,
        extensions: Extensions,
        needle: Needle,
        unreadable: Unreadable,
    ) -> Result<Vec<Arc<Source>>> {
        let holds = |source: &Arc<Source>| needle.is_in(&source.text);
        let mut found = Vec::new();
        for path in self.candidates(extensions, needle)? {
            match self.get(view, &path) {
                _ if view.0.contains_key(&path) => {}
                Ok(source) => found.extend(source.filter(holds)),
                Err(_) if unreadable == Unreadable::Skip => {}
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
        for path in std::mem::take(&mut index.outdated) {
            let real = self.real_if_tracked(&path);
            // No change beyond a link that leaves the root would be noticed.
            let source = real.as_ref().filter(|real| **real == path || self.is_tracked(real));
            let source = source.and_then(|real| self.read_once(real).ok()?);
            index.set(&path, source.as_ref().map(|it| NameFilter::of(&it.text)));
            index.outdated.extend((real.is_some() && source.is_none()).then_some(path));
        }
        let filtered = index.candidates(needle);
        Ok(filtered.iter().chain(&index.outdated).map(|path| self.real(path)).collect())
    }
}

pub(crate) fn has_extension(path: &Path, extensions: Extensions) -> bool {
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
