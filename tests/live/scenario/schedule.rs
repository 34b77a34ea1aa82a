//! Runs whole archives on threads of its own, and hands each case's result to its test.
//!
//! The cases of an archive take turns in one project. If the test runner's threads ran them, those
//! would all wait for the same archive.

use std::collections::VecDeque;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::mpsc::Sender;
use std::sync::{Arc, Mutex, Once};

use anyhow::{Context, Result, anyhow};

use super::archive::Archive;
use super::steps::Scenario;

pub struct Job {
    pub archive: Archive,
    /// Where each case's result goes, or `None` if the case is not selected.
    pub reports: Vec<Option<Sender<Result<()>>>>,
}

pub struct Schedule {
    jobs: Mutex<VecDeque<Job>>,
    threads: usize,
    started: Once,
}

impl Schedule {
    pub fn new(threads: usize) -> Arc<Self> {
        Arc::new(Self { jobs: Mutex::default(), threads, started: Once::new() })
    }

    pub fn add(&self, job: Job) {
        self.jobs.lock().unwrap().push_back(job);
    }

    /// Called by every test, so that listing the tests runs nothing.
    pub fn start(self: &Arc<Self>) {
        self.started.call_once(|| {
            for schedule in std::iter::repeat_n(Arc::clone(self), self.threads) {
                std::thread::spawn(move || {
                    let next = || schedule.jobs.lock().unwrap().pop_front();
                    std::iter::from_fn(next).for_each(Job::run);
                });
            }
        });
    }
}

impl Job {
    fn run(self) {
        let Some(last) = self.reports.iter().rposition(Option::is_some) else { return };
        let mut scenario = caught(|| Scenario::new(&self.archive));
        for (index, case) in self.archive.cases[..=last].iter().enumerate() {
            let report = &self.reports[index];
            let (result, ready_for_next) = match &mut scenario {
                Err(error) => (Err(anyhow!("the case could not start: {error:#}")), Ok(())),
                Ok(scenario) if report.is_none() => (Ok(()), caught(|| scenario.assume(case))),
                Ok(scenario) => {
                    let before = scenario.snapshot();
                    let result = caught(|| scenario.run(case));
                    let repaired = match result {
                        Ok(()) => Ok(()),
                        Err(_) => caught(|| {
                            scenario.restore(&before);
                            scenario.assume(case)
                        }),
                    };
                    (result, repaired)
                }
            };
            if let Err(error) = ready_for_next.context("an earlier case's changes were not made") {
                scenario = Err(error);
            }
            if index == last {
                // The daemon is stopped first, since the last result may end this process.
                scenario = Err(anyhow!("the archive has ended"));
            }
            if let Some(report) = report {
                let _ = report.send(result);
            }
        }
    }
}

/// Makes a failed assertion an error, so that it ends one case only.
fn caught<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|panic| {
        let text = panic.downcast_ref::<String>().map(String::as_str);
        Err(anyhow!("{}", text.or(panic.downcast_ref::<&str>().copied()).unwrap_or("a panic")))
    })
}
