//! Walks the real tree and the overlay, and decides what to copy.

use std::collections::{BTreeSet, HashMap};
use std::ffi::OsString;
use std::fs;
use std::path::{Component, Path, PathBuf};

use refactor_disk::WatchId;
use refactor_process::Budget;

use super::cache::{CachedFolder, FolderCache, Stamps};
use super::copier::Copier;
use super::listing::{self, Kind, LARGE_FILE, Listing, Stat};
use super::overlay::Overlay;
use crate::error::{Result, ShadowError};
use crate::folder::{self, Folder, entries};
use crate::paths::{PathMap, is_manifest, is_rust, parent};

/// A linked folder with more entries is copied only when a build misses it.
const LINKED_ENTRIES: usize = 5_000;
const LINK_HOPS: usize = 40;

/// Paths that are copied with what is under them (`true`), and paths that are left out (`false`).
/// The nearest one above a path decides.
#[derive(Default)]
pub struct CopiedPaths(HashMap<PathBuf, bool>);

impl CopiedPaths {
    pub fn covers(&self, path: &Path) -> bool {
        path.ancestors().find_map(|above| self.0.get(above)).is_some_and(|&copied| copied)
    }
}

/// What is at a path once the overlay is applied.
enum Source<'a> {
    Proposed(&'a [u8]),
    File(Stat),
    Folder,
    Link,
    Nothing,
}

/// A folder to go into, with its stamps if it may be remembered.
type Pending = (PathBuf, Option<Stamps>);

pub struct Walk<'a, 'm> {
    pub copier: Copier<'a>,
    cache: &'m mut FolderCache,
    path_map: PathMap,
    shadow_dir: &'a Path,
    /// See [`Folder::linked`]. Their copies are left as they are.
    linked: &'a [PathBuf],
    root: &'a Path,
    overlay: &'a Overlay<'a>,
    budget: &'a Budget,
    copied_paths: CopiedPaths,
    /// Folders and links outside the coverage that lead to something in it.
    ancestors_copied: BTreeSet<PathBuf>,
    unfollowed: Vec<(PathBuf, PathBuf)>,
    links: Vec<(PathBuf, PathBuf)>,
}

impl<'a, 'm> Walk<'a, 'm> {
    pub fn new(
        copier: Copier<'a>,
        cache: &'m mut FolderCache,
        folder: &'a Folder,
        root: &'a Path,
        overlay: &'a Overlay<'a>,
        budget: &'a Budget,
    ) -> Result<Self> {
        let (path_map, top) = (PathMap::new(folder.dir()), Path::new("/"));
        fs::create_dir_all(path_map.copy_of(top)).map_err(ShadowError::state)?;
        Ok(Self {
            copier,
            cache,
            path_map,
            shadow_dir: folder.dir(),
            linked: &folder.linked,
            root,
            overlay,
            budget,
            copied_paths: CopiedPaths(HashMap::from([(top.to_owned(), false)])),
            ancestors_copied: BTreeSet::from([top.to_owned()]),
            unfollowed: Vec::new(),
            links: Vec::new(),
        })
    }

    /// Copies `path` and all that is needed to get there. Gives the place it leads to, if any.
    pub fn include(&mut self, path: &Path) -> Result<Option<PathBuf>> {
        let Some((steps, end)) = self.route(path) else { return Ok(None) };
        for step in steps {
            if !self.copied_paths.covers(&step) && self.ancestors_copied.insert(step.clone()) {
                let copy = Stat::of(&self.path_map.copy_of(&step));
                match self.source(&step, Stat::of(&step)) {
                    Source::Link => self.link(&step, copy)?,
                    _ => self.copier.folder(&step, copy)?,
                }
            }
        }
        if !self.copied_paths.covers(&end) {
            self.copied_paths.0.insert(end.clone(), true);
            let (real, copy) = (Stat::of(&end), Stat::of(&self.path_map.copy_of(&end)));
            if self.entry(&end, self.source(&end, real), copy)? {
                self.descend(self.pending(end.clone(), real, copy))?;
            }
        }
        Ok(Some(end))
    }

    /// The folders and links passed on the way to `path`, and where the way ends.
    fn route(&self, path: &Path) -> Option<(Vec<PathBuf>, PathBuf)> {
        let parts = |path: &Path| path.iter().rev().map(OsString::from).collect::<Vec<_>>();
        let (mut at, mut ahead, mut steps, mut hops) =
            (PathBuf::from("/"), parts(path), Vec::new(), 0);
        while let Some(part) = ahead.pop() {
            at = path_clean::clean(at.join(part));
            match self.source(&at, Stat::of(&at)) {
                _ if at.starts_with(self.shadow_dir) => return None,
                Source::Link if hops < LINK_HOPS => {
                    hops += 1;
                    ahead.extend(parts(&fs::read_link(&at).ok()?));
                    steps.push(at.clone());
                    at.pop();
                }
                Source::Folder if !ahead.is_empty() => steps.push(at.clone()),
                Source::Folder | Source::File(_) | Source::Proposed(_) if ahead.is_empty() => {}
                _ => return None,
            }
        }
        Some((steps, at))
    }

    fn source(&self, path: &Path, real: Option<Stat>) -> Source<'a> {
        match (self.overlay.get(path), real) {
            (Some(Some(bytes)), _) => Source::Proposed(bytes),
            (None, Some(stat)) if stat.kind == Kind::File => Source::File(stat),
            (None, Some(stat)) if stat.kind == Kind::Folder => Source::Folder,
            (None, Some(stat)) if stat.kind == Kind::Link => Source::Link,
            _ if self.overlay.names_in(path).next().is_some() => Source::Folder,
            _ => Source::Nothing,
        }
    }

    /// Brings one entry up to date, and says whether it is a folder.
    fn entry(&mut self, path: &Path, source: Source, copy: Option<Stat>) -> Result<bool> {
        match source {
            Source::Proposed(bytes) => self.copier.proposed(path, bytes, copy)?,
            Source::File(real) => self.copier.file(path, real, copy)?,
            Source::Folder => self.copier.folder(path, copy)?,
            Source::Link => self.link(path, copy)?,
            Source::Nothing => self.copier.remove_copy(path, copy)?,
        }
        Ok(matches!(source, Source::Folder))
    }

    fn link(&mut self, path: &Path, copy: Option<Stat>) -> Result<()> {
        let Ok(written) = fs::read_link(path) else { return self.copier.remove_copy(path, copy) };
        let target = parent(path).join(written);
        // After a link, `..` is not what it looks like. Resolved, it cannot climb out of the copy.
        let parts: Vec<_> = target.components().collect();
        let (climb, rest) = parts.split_at(
            parts.iter().rposition(|&part| part == Component::ParentDir).map_or(0, |at| at + 1),
        );
        let climb: PathBuf = climb.iter().collect();
        let mut target = climb.canonicalize().unwrap_or_else(|_| path_clean::clean(&climb));
        target.extend(rest);
        self.copier.link(path, &target, copy)?;
        self.unfollowed.push((path.to_owned(), target));
        Ok(())
    }

    fn pending(&self, dir: PathBuf, real: Option<Stat>, copy: Option<Stat>) -> Pending {
        let both = real.zip(copy).filter(|_| !self.overlay.touches(&dir));
        (dir, both.map(|(real, copy)| [real.stamp, copy.stamp]))
    }

    fn descend(&mut self, first: Pending) -> Result<()> {
        let (top, mut level) = (first.0.clone(), vec![first]);
        while !level.is_empty() {
            let (mut below, mut unknown) = (Vec::new(), Vec::new());
            for (dir, stamps) in level {
                let copy = self.path_map.copy_of(&dir);
                if let Some(cached) =
                    stamps.and_then(|stamps| self.cache.take_unchanged(&dir, stamps))
                {
                    self.copier.summary.add(&cached.plain_files);
                    let [real, copies] =
                        [&dir, &copy].map(|it| listing::list_some(it, &cached.others));
                    self.reconcile(&dir, real, copies, &mut below)?;
                    let [real, copies] = cached.folders.clone();
                    self.reconcile(&dir, real, copies, &mut below)?;
                    self.cache.keep(dir, cached);
                } else {
                    let watched = stamps.and_then(|it| Some((it, self.cache.watch(&dir, &copy)?)));
                    unknown.push((dir, watched));
                }
            }
            for chunk in unknown.chunks(512) {
                let dirs: Vec<_> = chunk.iter().map(|(dir, _)| dir.as_path()).collect();
                for ((dir, watched), (real, copies)) in
                    chunk.iter().zip(listing::list_both(&dirs, &self.path_map))
                {
                    match (listing::is_skipped(dir, &real), *watched) {
                        (true, _) if *dir != top => self.leave_out(dir),
                        (false, Some(watched)) => {
                            self.reconcile_and_cache(dir, watched, real, copies, &mut below)?
                        }
                        _ => self.reconcile(dir, real, copies, &mut below)?,
                    }
                }
            }
            level = below;
        }
        Ok(())
    }

    /// Reconciles a folder and caches it. A write to the copy raises an event that evicts it again.
    fn reconcile_and_cache(
        &mut self,
        dir: &Path,
        (stamps, watches): (Stamps, [WatchId; 2]),
        mut real: Listing,
        mut copies: Listing,
        below: &mut Vec<Pending>,
    ) -> Result<()> {
        let is_plain = |name: &OsString, stat: &mut Stat| {
            (stat.kind, stat.linked) == (Kind::File, None)
                && stat.len <= LARGE_FILE
                && !is_manifest(name.as_ref())
        };
        let plain: Listing = real.extract_if(.., is_plain).collect();
        let plain_copies = copies.extract_if(.., |name, _| plain.contains_key(name)).collect();
        let so_far = std::mem::take(&mut self.copier.summary);
        self.reconcile(dir, plain, plain_copies, below)?;
        let plain_files = std::mem::replace(&mut self.copier.summary, so_far);
        self.copier.summary.add(&plain_files);
        let is_folder = |name: &OsString| real.get(name).is_some_and(|it| it.kind == Kind::Folder);
        let folders = [&real, &copies].map(|all| {
            all.iter()
                .filter(|(name, _)| is_folder(name))
                .map(|(name, it)| (name.clone(), *it))
                .collect()
        });
        let others = real.keys().filter(|name| !is_folder(name)).cloned().collect();
        self.reconcile(dir, real, copies, below)?;
        self.cache
            .keep(dir.to_owned(), CachedFolder { stamps, watches, plain_files, folders, others });
        Ok(())
    }

    fn reconcile(
        &mut self,
        dir: &Path,
        mut real: Listing,
        mut copies: Listing,
        below: &mut Vec<Pending>,
    ) -> Result<()> {
        // A proposed folder may take the place of a deleted link, which the listing has followed.
        if self.overlay.replaces(dir) {
            real.clear();
        }
        self.cache.note_linked(real.values().filter_map(|stat| stat.linked));
        let proposed: BTreeSet<_> =
            self.overlay.names_in(dir).filter(|name| !real.contains_key(*name)).collect();
        let proposed = proposed.into_iter().map(|name| (name.to_owned(), None));
        for (name, stat) in real.into_iter().map(|(name, stat)| (name, Some(stat))).chain(proposed)
        {
            self.budget.check()?;
            let (path, copy) = (dir.join(&name), copies.remove(&name));
            match self.source(&path, stat) {
                _ if self.linked.contains(&path) => self.leave_out(&path),
                Source::File(file) if file.len > LARGE_FILE && !is_rust(&path) => {
                    self.leave_out(&path)
                }
                Source::Folder if path == self.shadow_dir || listing::is_skipped_by_name(&path) => {
                    self.leave_out(&path)
                }
                Source::Folder if self.copied_paths.0.get(&path) == Some(&true) => {}
                source => {
                    if self.entry(&path, source, copy)? {
                        below.push(self.pending(path, stat, copy));
                    }
                }
            }
        }
        for (name, copy) in copies {
            let path = dir.join(&name);
            // Where the user has no lock file, the one that cargo made here spares it resolving again.
            if name != "Cargo.lock" || self.overlay.get(&path).is_some() {
                self.copier.remove_copy(&path, Some(copy))?;
            }
        }
        Ok(())
    }

    fn leave_out(&mut self, path: &Path) {
        self.copied_paths.0.entry(path.to_owned()).or_insert(false);
    }

    /// Copies what the links met so far lead to, unless it is bulky.
    pub fn follow_links(&mut self) -> Result<()> {
        while let Some((link, target)) = self.unfollowed.pop() {
            let Some((_, end)) = self.route(&target) else { continue };
            let is_small = || {
                !self.root.starts_with(&end)
                    && !end.ancestors().any(listing::is_cache)
                    && Stat::of(&end).is_none_or(|stat| stat.len <= LARGE_FILE)
                    && listing::has_at_most(LINKED_ENTRIES, &end)
            };
            if self.copied_paths.covers(&end) || is_small() {
                self.include(&target)?;
            }
            self.links.push((link, end));
        }
        Ok(())
    }

    /// Removes what earlier updates copied and this one did not, since it would go stale.
    pub fn finish(self) -> Result<Walked<'a>> {
        let left_out = self.copied_paths.0.iter().filter(|(_, copied)| !**copied);
        let mut pending: Vec<_> = left_out.map(|(path, _)| path.clone()).collect();
        while let Some(path) = pending.pop() {
            let (copy, fail) =
                (self.path_map.copy_of(&path), |error| ShadowError::copy(&path, error));
            let is_folder = Stat::of(&copy).is_some_and(|stat| stat.kind == Kind::Folder);
            if self.copied_paths.covers(&path) || self.linked.contains(&path) {
                continue;
            } else if path.ends_with("objects") && listing::is_skipped_by_name(&path) {
                link_git_objects(&path, &copy).map_err(fail)?;
            } else if !self.ancestors_copied.contains(&path)
                && !self.linked.iter().any(|it| it.starts_with(&path))
            {
                folder::remove(&copy).map_err(fail)?;
            } else if is_folder {
                pending.extend(entries(&copy).map(|entry| path.join(entry.file_name())));
            }
        }
        // Cargo takes an empty folder that a `members` glob matches for a broken package.
        for deleted in self.overlay.deleted() {
            for dir in deleted
                .ancestors()
                .skip(1)
                .take_while(|&dir| dir != self.root && self.copied_paths.covers(dir))
            {
                let _ = fs::remove_dir(self.path_map.copy_of(dir));
            }
        }
        Ok((self.copier, self.copied_paths, self.links))
    }
}

type Walked<'a> = (Copier<'a>, CopiedPaths, Vec<(PathBuf, PathBuf)>);

/// Lets git in the copy read the real repository's objects. It never writes to an alternate.
fn link_git_objects(real: &Path, copy: &Path) -> std::io::Result<()> {
    if Stat::of(copy).is_some_and(|stat| stat.kind != Kind::Folder) {
        folder::remove(copy)?;
    }
    fs::create_dir_all(copy.join("info"))?;
    fs::write(copy.join("info/alternates"), real.as_os_str().as_encoded_bytes())
}
