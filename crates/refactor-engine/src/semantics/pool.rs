//! The servers of one process, which the work trees of a repository share.
//!
//! A server loads one tree. Another tree with the same [`Terms`] has it answer too, by giving it the
//! texts in which the two differ: that costs neither a second load nor a second copy of the project.
//! They take turns, and each question is preceded by the asking tree's own texts.

use std::collections::{BTreeSet, HashMap, VecDeque};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, TryLockError, Weak};
use std::time::{Duration, Instant, SystemTime};

use refactor_lsp::{Monitor, Profile, Server};
use refactor_process::{Budget, Environment, Stopped};
use refactor_text::Digest;

/// How long a request keeps the server from one question to the next while another tree waits. Each
/// change of tree makes the server analyse their differences again.
const TURN: Duration = Duration::from_secs(3);
/// A tree waits this long, and twice as long as the server took to load, before it starts its own.
const PATIENCE: Duration = Duration::from_secs(10);
const LONGEST_WAIT: Duration = Duration::from_secs(60);

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// One tree's, by language: the first way to load its project that has not failed.
#[derive(Default)]
pub(crate) struct Attempts(Mutex<HashMap<String, usize>>);

impl Attempts {
    pub fn set(&self, language: &str, attempt: usize) {
        lock(&self.0).insert(language.to_owned(), attempt);
    }

    fn get(&self, language: &str) -> Option<usize> {
        lock(&self.0).get(language).copied()
    }
}

/// What the workspaces of one process share.
#[derive(Default)]
pub struct Pool {
    attempts: Mutex<Vec<Weak<Attempts>>>,
    hosts: Mutex<Vec<Weak<Host>>>,
    /// Held while a tree chooses its server, so that two which come at once start only one.
    choosing: Mutex<()>,
}

impl Pool {
    /// A new tree skips the ways that have failed in every other.
    pub(crate) fn attempt(&self, own: &Arc<Attempts>, language: &str) -> usize {
        own.get(language).unwrap_or_else(|| {
            let mut all = lock(&self.attempts);
            all.retain(|it| it.strong_count() > 0);
            let others = all.iter().filter_map(|it| it.upgrade()?.get(language));
            let first = others.min().unwrap_or_default();
            all.push(Arc::downgrade(own));
            own.set(language, first);
            first
        })
    }

    pub(super) fn choose(&self, budget: &Budget) -> Result<MutexGuard<'_, ()>, Stopped> {
        budget.lock(&self.choosing, |()| {})
    }

    pub(super) fn hosts(&self) -> Vec<Arc<Host>> {
        lock(&self.hosts).iter().filter_map(Weak::upgrade).collect()
    }

    /// A folder for a new server's builds. An older one that other trees still use keeps its own.
    pub(super) fn free_folder(&self, state_dir: &Path, name: &str) -> PathBuf {
        let hosts = self.hosts();
        let is_taken = |folder: &Path| {
            hosts.iter().any(|it| it.name == name && it.folder == folder && !it.has_ended())
        };
        let numbered = (2..).map(|number| state_dir.join(format!("server-{number}")));
        let mut folders = std::iter::once(state_dir.join("server")).chain(numbered);
        folders.find(|it| !is_taken(it)).unwrap_or_default()
    }

    pub(super) fn add(&self, server: Server, root: &Path, folder: PathBuf) -> Arc<Host> {
        let host = Arc::new(Host::new(server, root, folder));
        let mut hosts = lock(&self.hosts);
        hosts.retain(|it| it.strong_count() > 0);
        hosts.push(Arc::downgrade(&host));
        host
    }
}

/// What two trees must have in common to share a server, besides the bytes of their build's inputs.
#[derive(Clone, PartialEq)]
pub(super) struct Terms {
    pub profile: Profile,
    pub environment: Environment,
    pub layout: Digest,
}

pub(super) struct Offer {
    pub terms: Terms,
    /// The source files of the loaded tree, from its root.
    pub sources: Vec<PathBuf>,
}

/// One tree's use of a host.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct User(u64);

impl User {
    pub fn new() -> Self {
        static NEXT: AtomicU64 = AtomicU64::new(0);
        Self(NEXT.fetch_add(1, Ordering::Relaxed))
    }
}

/// A server, with the tree that it has loaded. It ends when no tree uses it.
pub(super) struct Host {
    name: String,
    pub root: PathBuf,
    folder: PathBuf,
    pub environment: Environment,
    pub monitor: Monitor,
    /// `None` while no further tree may use it.
    offer: Mutex<Option<Arc<Offer>>>,
    /// The sources that its build has run, from the root. They are known once it is shared.
    build_inputs: Mutex<BTreeSet<PathBuf>>,
    turns: Mutex<Turns>,
    loaded: Mutex<Loaded>,
}

pub(super) struct Loaded {
    pub server: Server,
    /// Whose texts the server has.
    pub shown: Option<User>,
}

#[derive(Default)]
struct Turns {
    current: Option<(User, Instant)>,
    waiting: VecDeque<User>,
}

impl Turns {
    fn admits(&self, user: User) -> bool {
        let is_next = self.waiting.front().is_none_or(|it| *it == user);
        match self.current {
            Some((holder, since)) if since.elapsed() < TURN => holder == user,
            _ => is_next,
        }
    }
}

impl Host {
    pub fn new(server: Server, root: &Path, folder: PathBuf) -> Self {
        Self {
            name: server.monitor().status().name,
            root: root.to_owned(),
            folder,
            environment: server.environment().clone(),
            monitor: server.monitor(),
            offer: Mutex::default(),
            build_inputs: Mutex::default(),
            turns: Mutex::default(),
            loaded: Mutex::new(Loaded { server, shown: None }),
        }
    }

    pub fn offer(&self) -> Option<Arc<Offer>> {
        lock(&self.offer).clone().filter(|_| !self.has_ended())
    }

    /// Whether it offers what `other` did.
    pub fn succeeds(&self, other: &Self) -> bool {
        let theirs = lock(&other.offer).clone();
        self.offer().zip(theirs).is_some_and(|(own, theirs)| own.terms == theirs.terms)
    }

    pub fn set_offer(&self, offer: Option<Offer>) {
        *lock(&self.offer) = offer.map(Arc::new);
    }

    pub fn add_build_inputs(&self, paths: impl IntoIterator<Item = PathBuf>) {
        lock(&self.build_inputs).extend(paths);
    }

    pub fn is_built_from(&self, relative: &Path) -> bool {
        lock(&self.build_inputs).contains(relative)
    }

    pub fn build_inputs(&self) -> Vec<PathBuf> {
        lock(&self.build_inputs).iter().cloned().collect()
    }

    pub fn has_ended(&self) -> bool {
        self.monitor.started().is_some() && self.monitor.status().pid.is_none()
    }

    /// Whether the server has read, at `relative` in its own tree, just what the file `own` holds.
    pub fn has_read(&self, relative: &Path, own: &Path) -> bool {
        let theirs = self.root.join(relative);
        let is_same = || -> std::io::Result<bool> {
            Ok(theirs.metadata()?.len() == own.metadata()?.len()
                && std::fs::read(&theirs)? == std::fs::read(own)?
                // Last, so that a change during the comparison counts.
                && self.monitor.started().is_none_or(|it| is_older(&theirs, it)))
        };
        is_same().unwrap_or(false)
    }

    /// Waits for this user's turn. `None` if starting a server of its own would be quicker.
    pub fn take_turn(
        &self,
        user: User,
        budget: &Budget,
    ) -> Result<Option<MutexGuard<'_, Loaded>>, Stopped> {
        if let Some(loaded) = self.try_turn(user) {
            return Ok(Some(loaded));
        }
        let _step = budget.step("wait for another work tree");
        lock(&self.turns).waiting.push_back(user);
        let mut since = Instant::now();
        let turn = loop {
            match self.monitor.load_time() {
                Some(load) if since.elapsed() > (PATIENCE + 2 * load).min(LONGEST_WAIT) => {
                    break Ok(None);
                }
                Some(_) => {}
                // A server of its own would have to load too.
                None => since = Instant::now(),
            }
            match budget.sleep(Duration::from_millis(2)).map(|()| self.try_turn(user)) {
                Ok(None) => {}
                ended => break ended,
            }
        };
        lock(&self.turns).waiting.retain(|it| *it != user);
        turn
    }

    pub fn try_turn(&self, user: User) -> Option<MutexGuard<'_, Loaded>> {
        let mut turns = lock(&self.turns);
        if !turns.admits(user) {
            return None;
        }
        let loaded = match self.loaded.try_lock() {
            Ok(loaded) => loaded,
            Err(TryLockError::WouldBlock) => return None,
            // A panic may have left anything in the process, so the other trees lose it too.
            Err(TryLockError::Poisoned(poisoned)) => {
                let mut loaded = poisoned.into_inner();
                loaded.server.restart();
                self.loaded.clear_poison();
                loaded
            }
        };
        if turns.current.is_none_or(|(holder, _)| holder != user) {
            turns.current = Some((user, Instant::now()));
        }
        Some(loaded)
    }

    pub fn end_turn(&self, user: User) {
        lock(&self.turns).current.take_if(|(holder, _)| *holder == user);
    }
}

/// Whether the file, and the link that leads to it, last changed before `time`.
fn is_older(path: &Path, time: SystemTime) -> bool {
    [path.metadata(), path.symlink_metadata()].iter().all(|found| {
        found.as_ref().is_ok_and(|it| {
            // A file system's clock lags by a tick, and some keep only whole or even seconds.
            let lag = Duration::from_millis(if it.ctime_nsec() == 0 { 2000 } else { 20 });
            let changed = Duration::new(it.ctime().max(0) as u64, it.ctime_nsec() as u32);
            SystemTime::UNIX_EPOCH + changed + lag < time
        })
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_turn_lasts_only_while_nobody_has_waited_for_it() {
        let [holder, first, second] = [(); 3].map(|()| User::new());
        let admitted = |held: Duration, waiting: &[User]| {
            let current = Instant::now().checked_sub(held).map(|since| (holder, since));
            let turns = Turns { current, waiting: waiting.to_vec().into() };
            [holder, first, second].map(|it| turns.admits(it))
        };
        assert_eq!(admitted(Duration::ZERO, &[first, second]), [true, false, false]);
        assert_eq!(admitted(TURN, &[first, second]), [false, true, false]);
        assert_eq!(admitted(TURN, &[]), [true; 3]);
    }

    #[test]
    fn a_failed_load_counts_for_a_new_tree_only_if_it_failed_in_all() {
        let (pool, [broken, well, later, last]) =
            (Pool::default(), [(); 4].map(|()| Arc::default()));
        assert_eq!([&broken, &well].map(|it| pool.attempt(it, "rust")), [0, 0]);
        broken.set("rust", 1);
        assert_eq!([&broken, &well, &later].map(|it| pool.attempt(it, "rust")), [1, 0, 0]);
        drop((well, later));
        assert_eq!(pool.attempt(&last, "rust"), 1);
    }

    #[test]
    fn a_file_that_changed_about_then_is_not_older() {
        let (before, file) = (SystemTime::now(), tempfile::NamedTempFile::new().unwrap());
        let later = SystemTime::now() + Duration::from_secs(5);
        assert_eq!([before, later].map(|it| is_older(file.path(), it)), [false, true]);
    }
}
