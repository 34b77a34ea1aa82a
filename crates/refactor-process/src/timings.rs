//! Where a request's time goes: its steps, each inside the one that was running on its thread.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread::ThreadId;
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};

/// All runs of one step within the same outer step.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Timing {
    pub name: String,
    /// 0 for an outermost step. Any other is part of the nearest one above it that is less deep.
    pub depth: usize,
    pub ms: u64,
    /// How often it ran, or how many questions it asked.
    pub count: usize,
}

struct Row {
    name: String,
    parent: Option<usize>,
    time: Duration,
    count: usize,
}

#[derive(Default)]
struct Record {
    rows: Vec<Row>,
    /// The innermost running step of each thread.
    running: HashMap<ThreadId, usize>,
    /// The step that the caller has yet to be told of.
    untold: Option<usize>,
}

#[derive(Clone, Default)]
pub(crate) struct Timings(Arc<Mutex<Record>>);

/// A step that runs until this is dropped.
#[must_use]
pub struct Step {
    timings: Timings,
    thread: ThreadId,
    row: usize,
    started: Instant,
}

impl Timings {
    fn record(&self) -> MutexGuard<'_, Record> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn start(&self, name: &str, count: usize) -> Step {
        let (mut record, thread) = (self.record(), std::thread::current().id());
        let parent = record.running.get(&thread).copied();
        let known = record.rows.iter().position(|it| it.parent == parent && it.name == name);
        let row = known.unwrap_or_else(|| {
            record.rows.push(Row { name: name.into(), parent, time: Duration::ZERO, count: 0 });
            record.rows.len() - 1
        });
        record.rows[row].count += count;
        record.running.insert(thread, row);
        record.untold = Some(row);
        Step { timings: self.clone(), thread, row, started: Instant::now() }
    }

    /// The step that began last, after those around it, unless it has been taken already.
    pub fn take_untold(&self) -> Option<String> {
        let mut record = self.record();
        let innermost = record.untold.take()?;
        let rows = std::iter::successors(Some(innermost), |row| record.rows[*row].parent);
        let mut names: Vec<_> = rows.map(|row| record.rows[row].name.as_str()).collect();
        names.reverse();
        Some(names.join(": "))
    }

    /// Each step, followed by those inside it.
    pub fn list(&self) -> Vec<Timing> {
        let (record, mut list) = (self.record(), Vec::new());
        let inside = |parent: Option<usize>, depth: usize| {
            let rows = record.rows.iter().enumerate().rev();
            rows.filter(move |(_, row)| row.parent == parent).map(move |(at, _)| (at, depth))
        };
        let mut pending: Vec<_> = inside(None, 0).collect();
        while let Some((at, depth)) = pending.pop() {
            let Row { name, time, count, .. } = &record.rows[at];
            let ms = time.as_millis() as u64;
            list.push(Timing { name: name.clone(), depth, ms, count: *count });
            pending.extend(inside(Some(at), depth + 1));
        }
        list
    }
}

impl Drop for Step {
    fn drop(&mut self) {
        let mut record = self.timings.record();
        record.rows[self.row].time += self.started.elapsed();
        record.untold.take_if(|row| *row == self.row);
        match record.rows[self.row].parent {
            Some(parent) => record.running.insert(self.thread, parent),
            None => record.running.remove(&self.thread),
        };
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn steps_nest_by_thread_and_add_up_by_name() {
        let timings = Timings::default();
        let plan = timings.start("plan", 1);
        drop(timings.start("ask", 3));
        std::thread::scope(|scope| scope.spawn(|| drop(timings.start("compile", 1))).join())
            .unwrap();
        let asking = timings.start("ask", 4);
        assert_eq!(timings.take_untold().as_deref(), Some("plan: ask"));
        assert_eq!(timings.take_untold(), None);
        drop((asking, plan));
        let list = timings.list();
        let rows: Vec<_> = list.iter().map(|it| (&*it.name, it.depth, it.count)).collect();
        assert_eq!(rows, [("plan", 0, 1), ("ask", 1, 7), ("compile", 0, 1)]);
    }
}
