//! What stays warm between requests, and keeping it in step with the disk.

use std::cell::{OnceCell, RefCell};
use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};

use refactor_disk::Tracker;
use refactor_process::Budget;

use super::language::Language;
use super::servers::{Monitors, Servers};
use crate::api::Result;
use crate::workspace::{Dialects, DiskChange, Files, Settings};

/// How the languages are made. The layers below them know them only through this.
#[derive(Clone, Copy)]
pub(crate) struct Registry {
    /// A file belongs to the first that owns it. The very first also takes the files that none owns.
    pub languages: fn(&Settings) -> Vec<Box<dyn Language>>,
    pub dialects: fn() -> Box<dyn Dialects>,
}

/// Whether the engine serves one request, or many and so watches the disk.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Lifetime {
    OneRequest,
    Resident,
}

pub(crate) struct Cache {
    pub files: Files,
    pub servers: Servers,
    /// Folders outside the root that a server reads too, such as path dependencies.
    pub outside: RefCell<HashMap<PathBuf, Files>>,
    /// Made when first needed, since a text edit needs none.
    languages: OnceCell<Vec<Box<dyn Language>>>,
    settings: Settings,
    registry: Registry,
    lifetime: Lifetime,
}

impl Cache {
    pub fn new(root: &Path, lifetime: Lifetime, registry: Registry, monitors: Monitors) -> Self {
        let tracker = match lifetime {
            Lifetime::OneRequest => Tracker::new(root),
            Lifetime::Resident => Tracker::watching(root),
        };
        let files = Files::new(root, tracker, (registry.dialects)());
        let (outside, languages, settings) = Default::default();
        Self {
            files,
            servers: Servers::new(monitors),
            outside,
            languages,
            settings,
            registry,
            lifetime,
        }
    }

    /// Makes the languages anew if their servers are set up differently now.
    pub fn configure(&mut self, settings: &Settings) {
        if settings.servers != self.settings.servers {
            self.settings = settings.clone();
            self.languages.take();
        }
    }

    pub fn languages(&self) -> &[Box<dyn Language>] {
        self.languages.get_or_init(|| (self.registry.languages)(&self.settings))
    }

    /// What anyone has changed since the last call.
    pub fn changes(&self, budget: &Budget) -> Result<Vec<DiskChange>> {
        let mut changes = self.files.refresh(budget)?;
        for files in self.outside.borrow().values() {
            changes.extend(files.refresh(budget).unwrap_or_default());
        }
        Ok(changes)
    }

    /// Tells the servers and the languages of those changes.
    pub fn sync(&self, budget: &Budget) -> Result<()> {
        let changes = self.changes(budget)?;
        if !changes.is_empty() {
            self.servers.notify(&changes);
            self.notify_languages(&changes, budget);
        }
        Ok(())
    }

    pub(super) fn notify_languages(&self, changes: &[DiskChange], budget: &Budget) {
        for language in self.languages.get().into_iter().flatten() {
            if language.notice(self, changes, budget) {
                self.reload(&**language);
            }
        }
    }

    pub fn reload(&self, language: &dyn Language) {
        self.servers.reload(&language.profile().name);
    }

    /// Takes back any overlay, and frees memory.
    pub fn rest(&self, budget: &Budget) {
        self.servers.rest(&self.files, budget);
        self.languages.get().into_iter().flatten().for_each(|it| it.rest());
        self.files.trim();
    }

    pub fn watch_outside(&self, folders: BTreeSet<PathBuf>, budget: &Budget) {
        for folder in folders.into_iter().filter(|_| self.lifetime == Lifetime::Resident) {
            self.outside.borrow_mut().entry(folder).or_insert_with_key(|folder| {
                let files =
                    Files::new(folder, Tracker::watching(folder), (self.registry.dialects)());
                let _ = files.refresh(budget);
                files
            });
        }
    }
}
