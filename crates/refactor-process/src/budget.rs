use std::hash::{BuildHasher, RandomState};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, TryLockError};
use std::time::{Duration, Instant};

use crate::timings::{Step, Timing, Timings};

/// Why a wait ended early.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
pub enum Stopped {
    #[error("the time limit was reached")]
    TimedOut,
    #[error("the request was interrupted")]
    Cancelled,
}

/// Tells one request's change from all others in the history.
#[derive(Debug, Clone, Copy, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct RequestId(pub u64);

/// What one request may spend: a deadline, a way to cancel it, and where its progress goes.
/// Clones share the cancellation.
#[derive(Clone)]
pub struct Budget {
    request: RequestId,
    deadline: Instant,
    cancelled: Arc<AtomicBool>,
    progress: Arc<dyn Fn(&str) + Send + Sync>,
    timings: Timings,
    /// From then on, the caller is told of each step.
    slow_from: Instant,
}

impl Budget {
    /// How long a wait may block before it looks at the budget again.
    pub const TICK: Duration = Duration::from_millis(20);
    /// How every progress message about a wait for another request starts.
    pub const QUEUED: &str = "waiting for another";
    /// A shorter wait for a mutex is not worth a message.
    const QUIET_WAIT: Duration = Duration::from_secs(3);
    /// A request that ends sooner shows none of its steps.
    const MOMENT: Duration = Duration::from_millis(500);
    /// Keeps the deadline within what an `Instant` can hold.
    const MAX_DURATION: Duration = Duration::from_secs(365 * 24 * 3600);

    pub fn new(limit: Duration) -> Self {
        Self {
            request: RequestId(RandomState::new().hash_one(std::process::id())),
            deadline: Instant::now() + limit.min(Self::MAX_DURATION),
            cancelled: Arc::default(),
            progress: Arc::new(|_| {}),
            timings: Timings::default(),
            slow_from: Instant::now() + Self::MOMENT,
        }
    }

    pub fn request(&self) -> RequestId {
        self.request
    }

    /// For a request that began in another process.
    pub fn for_request(self, request: RequestId) -> Self {
        Self { request, ..self }
    }

    pub fn with_progress(self, progress: impl Fn(&str) + Send + Sync + 'static) -> Self {
        Self { progress: Arc::new(progress), ..self }
    }

    /// The same budget, ending after `limit` at the latest.
    pub fn limited_to(&self, limit: Duration) -> Self {
        let deadline = self.deadline.min(Instant::now() + limit.min(Self::MAX_DURATION));
        Self { deadline, ..self.clone() }
    }

    /// The same deadline and progress. Cancelling either budget leaves the other alone.
    pub fn with_own_cancellation(&self) -> Self {
        Self { cancelled: Arc::default(), ..self.clone() }
    }

    pub fn cancel(&self) {
        self.cancelled.store(true, Ordering::SeqCst);
    }

    /// The flag that `cancel` sets, for a signal handler.
    pub fn cancel_flag(&self) -> Arc<AtomicBool> {
        Arc::clone(&self.cancelled)
    }

    pub fn is_cancelled(&self) -> bool {
        self.cancelled.load(Ordering::SeqCst)
    }

    pub fn remaining(&self) -> Duration {
        self.deadline.saturating_duration_since(Instant::now())
    }

    /// Every wait calls this, so it also tells the caller of a slow request what is going on.
    pub fn check(&self) -> Result<(), Stopped> {
        if Instant::now() >= self.slow_from
            && let Some(step) = self.timings.take_untold()
        {
            (self.progress)(&step);
        }
        if self.is_cancelled() {
            Err(Stopped::Cancelled)
        } else if self.remaining().is_zero() {
            Err(Stopped::TimedOut)
        } else {
            Ok(())
        }
    }

    /// Sleeps for `pause`, or until the budget ends.
    pub fn sleep(&self, pause: Duration) -> Result<(), Stopped> {
        let until = self.limited_to(pause);
        while until.check().is_ok() {
            std::thread::sleep(until.remaining().min(Self::TICK));
        }
        self.check()
    }

    /// Takes `mutex` within the budget. A poisoned one is taken too, after `reset` has run on it.
    pub fn lock<'a, T>(
        &self,
        mutex: &'a Mutex<T>,
        reset: impl FnOnce(&mut T),
    ) -> Result<MutexGuard<'a, T>, Stopped> {
        let mut pause = Duration::from_micros(50);
        let mut quiet_until = Some(Instant::now() + Self::QUIET_WAIT);
        loop {
            match mutex.try_lock() {
                Ok(guard) => return Ok(guard),
                Err(TryLockError::WouldBlock) => {
                    if quiet_until.take_if(|it| *it < Instant::now()).is_some() {
                        self.progress(&format!("{} request in this workspace", Self::QUEUED));
                    }
                    self.sleep(pause)?;
                    pause = (pause * 5 / 4).min(Duration::from_millis(2));
                }
                Err(TryLockError::Poisoned(poisoned)) => {
                    let mut guard = poisoned.into_inner();
                    reset(&mut guard);
                    mutex.clear_poison();
                    return Ok(guard);
                }
            }
        }
    }

    /// Tells the caller what is being waited for.
    pub fn progress(&self, message: &str) {
        // This says more than the step's name would.
        self.timings.take_untold();
        (self.progress)(message);
    }

    /// Times one step of the request, on this thread.
    pub fn step(&self, name: &str) -> Step {
        self.timings.start(name, 1)
    }

    /// The same for a step that does `count` things at once.
    pub fn steps(&self, name: &str, count: usize) -> Step {
        self.timings.start(name, count)
    }

    pub fn timings(&self) -> Vec<Timing> {
        self.timings.list()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_clone_shares_the_cancellation() {
        let budget = Budget::new(Duration::MAX);
        assert_eq!(budget.check(), Ok(()));
        budget.limited_to(Duration::MAX).cancel();
        assert_eq!(budget.sleep(Duration::MAX), Err(Stopped::Cancelled));
    }

    #[test]
    fn only_a_slow_request_tells_its_steps() {
        let (sender, told) = std::sync::mpsc::channel();
        let mut budget = Budget::new(Duration::MAX)
            .with_progress(move |message| sender.send(message.to_owned()).unwrap());
        for (name, wait) in [("early", Budget::MAX_DURATION), ("late", Duration::ZERO)] {
            budget.slow_from = Instant::now() + wait;
            let _step = budget.step(name);
            budget.check().and(budget.check()).unwrap();
        }
        assert_eq!(Vec::from_iter(told.try_iter()), ["late"]);
    }

    #[test]
    fn a_held_mutex_is_not_waited_for_past_the_deadline() {
        let mutex = Mutex::new(0);
        let _held = mutex.lock();
        let waited = Budget::new(Duration::from_millis(5)).lock(&mutex, |_| {});
        assert_eq!(waited.err(), Some(Stopped::TimedOut));
    }
}
