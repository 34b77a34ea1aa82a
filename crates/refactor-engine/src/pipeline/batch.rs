//! `batch`: several operations as one change. Only the end state is verified.

use crate::api::request::{Batch, FileStep, Request, Step};
use crate::api::{Result, count};
use crate::checks::{Intent, Proposal, Steps};
use crate::operations::files;
use crate::semantics::{Proposed, Session};
use crate::workspace::View;

type Propose = fn(&Session, &View, &Request) -> Result<Proposal>;

/// How many steps the summary spells out.
const SUMMARISED_STEPS: usize = 3;

pub(super) fn propose(
    session: &Session,
    view: &View,
    request: &Batch,
    propose: Propose,
) -> Result<Proposal> {
    let (mut steps, mut summaries) = (Steps::new(view), Vec::new());
    for (index, step) in request.parsed()?.iter().enumerate() {
        let pushed = propose_step(session, steps.view(), step, propose).and_then(|step| {
            summaries.push(step.plan().summary.clone());
            steps.push(session, step)
        });
        pushed.map_err(|error| request.in_step(index, error))?;
    }
    let rest = summaries.split_off(summaries.len().min(SUMMARISED_STEPS));
    summaries.extend((!rest.is_empty()).then(|| count(rest.len(), "more step")));
    let after = steps.view().clone();
    let proposal = steps.finish(format!("batch: {}", summaries.join("; ")));
    let proposed = Proposed { before: view, after: &after, plan: proposal.plan() };
    session.languages().try_for_each(|it| it.require_files(session, proposed))?;
    Ok(proposal)
}

fn propose_step(session: &Session, view: &View, step: &Step, propose: Propose) -> Result<Proposal> {
    session.task.budget.check()?;
    let plan = match step {
        Step::Request(request) => return propose(session, view, request),
        Step::File(FileStep::RemoveFile { path }) => {
            files::remove(session, view, &files::unlinked(session, path)?)?
        }
        Step::File(FileStep::MoveFile { path, to }) => {
            files::relocate(session, view, &files::unlinked(session, path)?, &session.path(to))?
        }
    };
    Ok(Proposal::new(session, plan, Intent::Edit))
}
