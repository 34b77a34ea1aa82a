//! Tests of the whole crate. They live inside it to reach the fault hook.

mod commits;
mod faults;
mod formats;
mod history;
mod links;
mod locking;
mod model;
mod recovery;
mod tracking;
mod watching;

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::fs::{self, Permissions};
use std::io;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::time::Duration;

use refactor_process::Budget;

use crate::*;

/// Each entry of a tree, with its mode and its content or target.
type Snapshot = BTreeMap<PathBuf, String>;

/// A root and a home in a temporary folder.
struct Project {
    scratch: PathBuf,
    root: PathBuf,
    store: Store,
    _cleanup: tempfile::TempDir,
}

impl Project {
    /// A text that starts with `-> ` makes a symlink, and a path that ends with `/` a folder.
    fn new(files: &[(&str, &str)]) -> Self {
        let cleanup = tempfile::tempdir().unwrap();
        let scratch = cleanup.path().canonicalize().unwrap();
        let root = scratch.join("root");
        fs::create_dir(&root).unwrap();
        let store = Store::new(&scratch.join("home"), &root);
        let project = Self { scratch, root, store, _cleanup: cleanup };
        files.iter().for_each(|(path, text)| project.write(path, text));
        project
    }

    fn at(&self, path: &str) -> PathBuf {
        self.root.join(path)
    }

    fn write(&self, path: &str, text: &str) {
        let place = self.at(path);
        fs::create_dir_all(place.parent().unwrap()).unwrap();
        match text.strip_prefix("-> ") {
            Some(target) => std::os::unix::fs::symlink(target, place),
            None if path.ends_with('/') => fs::create_dir_all(place),
            None => fs::write(place, text),
        }
        .unwrap();
    }

    fn read(&self, path: &str) -> String {
        fs::read_to_string(self.at(path)).unwrap()
    }

    fn chmod(&self, path: &str, mode: u32) {
        fs::set_permissions(self.at(path), Permissions::from_mode(mode)).unwrap();
    }

    fn mode(&self, path: &str) -> u32 {
        fs::metadata(self.at(path)).unwrap().mode() & 0o7777
    }

    fn snapshot(&self) -> Snapshot {
        let (mut found, mut folders) = (Snapshot::new(), vec![self.root.clone()]);
        while let Some(folder) = folders.pop() {
            for entry in fs::read_dir(folder).unwrap() {
                let place = entry.unwrap().path();
                let metadata = fs::symlink_metadata(&place).unwrap();
                let content = if metadata.is_symlink() {
                    format!("-> {}", fs::read_link(&place).unwrap().display())
                } else if metadata.is_dir() {
                    folders.push(place.clone());
                    String::new()
                } else {
                    fs::read_to_string(&place).unwrap()
                };
                let path = place.strip_prefix(&self.root).unwrap().to_owned();
                found.insert(path, format!("{:o} {content}", metadata.mode()));
            }
        }
        found
    }

    #[track_caller]
    fn assert_is(&self, files: &[(&str, &str)]) {
        assert_eq!(self.snapshot(), Project::new(files).snapshot());
    }

    fn lock(&self) -> Lock {
        Lock::acquire(&self.root, &ample()).unwrap()
    }

    fn commit(&self, files: Vec<FileChange>) -> Result<Committed, DiskError> {
        self.store.commit(&self.lock(), &transaction(files), &ample())
    }

    fn undo(&self, id: Option<&str>) -> Result<Committed, DiskError> {
        self.store.commit(&self.lock(), &self.store.inverse(id, None)?, &ample())
    }

    fn recover(&self) -> Result<Option<Recovered>, DiskError> {
        self.store.recover(&self.lock())
    }

    /// Checks that `files` are refused as `kind` before anything is written, state included.
    #[track_caller]
    fn refuses(&self, kind: DiskErrorKind, files: Vec<FileChange>) -> DiskError {
        let before = self.snapshot();
        let error = self.commit(files).unwrap_err();
        assert_eq!(error.kind(), kind, "{error}");
        assert_eq!(self.snapshot(), before);
        assert!(!self.store.dir().exists());
        error
    }
}

fn ample() -> Budget {
    Budget::new(Duration::MAX)
}

fn transaction(files: Vec<FileChange>) -> Transaction {
    Transaction { summary: "a change".to_owned(), files, ..Transaction::default() }
}

fn state(path: &str, text: &str) -> Option<FileState> {
    Some(FileState { path: path.into(), bytes: text.as_bytes().into() })
}

fn modify(path: &str, old: &str, new: &str) -> FileChange {
    FileChange { before: state(path, old), after: state(path, new) }
}

fn create(path: &str, text: &str) -> FileChange {
    FileChange { before: None, after: state(path, text) }
}

fn delete(path: &str, text: &str) -> FileChange {
    FileChange { before: state(path, text), after: None }
}

fn relocate(from: &str, old: &str, to: &str, new: &str) -> FileChange {
    FileChange { before: state(from, old), after: state(to, new) }
}

fn paths(names: &[&str]) -> Vec<PathBuf> {
    names.iter().map(PathBuf::from).collect()
}

fn injected() -> io::Result<()> {
    Err(io::Error::other("injected"))
}

/// A hook that runs `action` at the first `operation` on a path that ends with `name`.
fn once_at(
    operation: &'static str,
    name: &'static str,
    action: impl FnOnce() -> io::Result<()>,
) -> impl FnMut(&'static str, &Path) -> io::Result<()> {
    let mut action = Some(action);
    move |seen, path| {
        let due = action.take_if(|_| seen == operation && path.ends_with(name));
        due.map_or(Ok(()), |action| action())
    }
}

/// The operations that `work` performs.
fn trace(work: impl FnOnce()) -> Vec<(&'static str, PathBuf)> {
    let seen = Rc::new(RefCell::new(Vec::new()));
    let log = Rc::clone(&seen);
    let hook = move |operation, path: &Path| {
        log.borrow_mut().push((operation, path.to_owned()));
        Ok(())
    };
    fault::with_hook(hook, work);
    seen.take()
}

fn seeded(cases: u32) -> proptest::test_runner::Config {
    let rng_seed = proptest::test_runner::RngSeed::Fixed(1);
    proptest::test_runner::Config {
        cases,
        rng_seed,
        failure_persistence: None,
        ..Default::default()
    }
}
