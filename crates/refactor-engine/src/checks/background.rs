//! Work that goes on beside the request's own, and ends with it.

use std::sync::mpsc::{Receiver, RecvTimeoutError, channel};
use std::thread::{Builder, Scope};

use refactor_process::Budget;

use crate::api::Result;

/// Dropping it cancels the work.
pub(super) struct Background<T> {
    answer: Receiver<T>,
    budget: Budget,
}

impl<T: Send> Background<T> {
    /// `None` if no thread can be had.
    pub fn start<'scope>(
        scope: &'scope Scope<'scope, '_>,
        budget: &Budget,
        work: impl FnOnce(&Budget) -> T + Send + 'scope,
    ) -> Option<Self>
    where
        T: 'scope,
    {
        let ((sender, answer), budget) = (channel(), budget.with_own_cancellation());
        let own = budget.clone();
        let thread = Builder::new().stack_size(refactor_syntax::STACK_BYTES);
        thread.spawn_scoped(scope, move || drop(sender.send(work(&own)))).ok()?;
        Some(Self { answer, budget })
    }

    /// `None` if the work panicked, which its scope passes on.
    pub fn finish(self, budget: &Budget) -> Result<Option<T>> {
        loop {
            match self.answer.recv_timeout(Budget::TICK) {
                Err(RecvTimeoutError::Timeout) => budget.check()?,
                answer => return Ok(answer.ok()),
            }
        }
    }
}

impl<T> Drop for Background<T> {
    fn drop(&mut self) {
        self.budget.cancel();
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use refactor_process::Stopped;

    use super::*;

    #[test]
    fn dropping_it_cancels_the_work_and_not_the_request() {
        let (request, mut ended) = (Budget::new(Duration::from_secs(60)), Ok(()));
        std::thread::scope(|scope| {
            Background::start(scope, &request, |own| ended = own.sleep(Duration::MAX));
        });
        assert_eq!((ended, request.check()), (Err(Stopped::Cancelled), Ok(())));
    }
}
