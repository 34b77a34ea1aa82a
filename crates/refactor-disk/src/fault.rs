//! Lets a test fail, abort or interfere with any operation in [`crate::sys`].

use std::cell::RefCell;
use std::io;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::path::Path;

type Hook = Box<dyn FnMut(&'static str, &Path) -> io::Result<()>>;

thread_local!(static HOOK: RefCell<Option<Hook>> = const { RefCell::new(None) });

struct Aborted;

pub(crate) fn fault_point(operation: &'static str, path: &Path) -> io::Result<()> {
    HOOK.with_borrow_mut(|hook| hook.as_mut().map_or(Ok(()), |hook| hook(operation, path)))
}

/// Stops as `kill -9` would: no destructor in a commit or a recovery changes a file, so nothing is
/// cleaned up on the way out.
pub(crate) fn abort() -> ! {
    resume_unwind(Box::new(Aborted))
}

/// Runs `work` with `hook` called before each operation. `None` means that the hook aborted it.
pub(crate) fn with_hook<T>(
    hook: impl FnMut(&'static str, &Path) -> io::Result<()> + 'static,
    work: impl FnOnce() -> T,
) -> Option<T> {
    HOOK.set(Some(Box::new(hook)));
    let outcome = catch_unwind(AssertUnwindSafe(work));
    HOOK.set(None);
    match outcome {
        Ok(value) => Some(value),
        Err(panic) if panic.is::<Aborted>() => None,
        Err(panic) => resume_unwind(panic),
    }
}
