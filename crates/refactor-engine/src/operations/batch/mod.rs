//! `batch`: several operations as one change. Only the end state is verified.

mod layout;

use super::files;
use crate::api::request::{Batch, FileStep, Step};
use crate::api::{Result, count};
use crate::checks::keep_promises;
use crate::semantics::Session;
use crate::workspace::{Plan, Sequence, View};

/// How many steps the summary spells out.
const SUMMARISED_STEPS: usize = 3;

pub(super) fn plan(session: &Session, view: &View, request: &Batch) -> Result<Plan> {
    let (mut sequence, mut summaries) = (Sequence::new(view), Vec::new());
    for (index, step) in request.parsed()?.iter().enumerate() {
        let plan = plan_step(session, &sequence.view, step)
            .map_err(|error| request.in_step(index, error))?;
        summaries.push(plan.summary.clone());
        sequence.push(plan);
    }
    let rest = summaries.split_off(summaries.len().min(SUMMARISED_STEPS));
    summaries.extend((!rest.is_empty()).then(|| count(rest.len(), "more step")));
    let plan = sequence.finish(format!("batch: {}", summaries.join("; ")));
    layout::require_whole(session, view, &plan).map(|()| plan)
}

fn plan_step(session: &Session, view: &View, step: &Step) -> Result<Plan> {
    session.task.budget.check()?;
    let plan = match step {
        Step::Request(request) => super::plan(session, view, request)?,
        Step::File(FileStep::RemoveFile { path }) => {
            files::remove(session, view, &files::unlinked(session, path)?)?
        }
        Step::File(FileStep::MoveFile { path, to }) => {
            files::relocate(session, view, &files::unlinked(session, path)?, &session.path(to))?
        }
    };
    keep_promises(session, view, &plan).map(|()| plan)
}
