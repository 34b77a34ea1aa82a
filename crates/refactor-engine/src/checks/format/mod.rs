//! The last step of a plan: a file that the project's formatter accepted before, it accepts
//! afterwards. An untidy file is left alone, and so is one whose tokens the formatter would change.

mod program;
mod tokens;

use std::sync::Arc;

use refactor_process::{Budget, RunError};

use self::program::Program;
use crate::api::Result;
use crate::api::report::WarningKind;
use crate::semantics::Session;
use crate::workspace::{Change, Origin, Plan, Source, Span};

/// What a formatter makes of one changed file.
enum Layout {
    Tidy,
    Untidy,
    /// With the text that makes it tidy.
    Needs(String),
}

struct Job<'a> {
    before: Option<&'a Source>,
    after: &'a Arc<Source>,
    program: Program,
}

/// The edits that format the result of `plan`.
pub(super) fn plan(session: &Session, plan: &Plan) -> Result<Plan> {
    let (task, mut jobs, mut environments) = (session.task, Vec::new(), Default::default());
    for change in plan.changes.iter().filter(|it| !it.edits.edits().is_empty()) {
        let Some(after) = change.after.as_ref().filter(|it| it.is_utf8()) else { continue };
        let job = |program| Job { before: change.before.as_deref(), after, program };
        jobs.extend(Program::for_file(session, after, &mut environments)?.map(job));
    }
    let layouts = in_parallel(&jobs, task.budget)?;
    // A new file follows the files that its text comes from.
    let is_untidy = |it: &Layout| matches!(it, Layout::Untidy);
    let formats_new_files = task.call.options.format || !layouts.iter().any(is_untidy);
    let mut changes = Vec::new();
    for (Job { before, after, program }, layout) in jobs.iter().zip(layouts) {
        let problem = match layout {
            Layout::Needs(_) if before.is_none() && !formats_new_files => continue,
            Layout::Needs(text) if tokens::are_the_same(after, &text) => {
                let formatted = session.files().source(after.path.clone(), text);
                changes.push(change(after, formatted));
                continue;
            }
            Layout::Needs(_) => "would change more than its layout",
            Layout::Untidy if task.call.options.format => "does not accept it as it was",
            Layout::Tidy | Layout::Untidy => continue,
        };
        let message = format!("{} is not formatted: `{}` {problem}", after.name, program.name());
        task.warn(WarningKind::Format, message, Vec::new());
    }
    Ok(Plan::new(String::new(), changes))
}

/// Its edits bring no new token, so they do not count as written.
fn change(plain: &Arc<Source>, formatted: Arc<Source>) -> Change {
    let mut change = Change::between(Some(plain.clone()), Some(formatted));
    let spans =
        change.edits.results().iter().map(|it| Span { range: *it, origin: Origin::Respelled });
    change.origins = change.origins.with(spans.collect());
    change
}

/// A formatter takes one file at a time, and spends most of its time starting.
fn in_parallel(jobs: &[Job], budget: &Budget) -> Result<Vec<Layout>> {
    let threads = std::thread::available_parallelism().map_or(1, usize::from);
    std::thread::scope(|scope| {
        let shares = jobs.chunks(jobs.len().div_ceil(threads).max(1));
        let running: Vec<_> = shares
            .map(|share| {
                scope.spawn(move || Vec::from_iter(share.iter().map(|it| it.layout(budget))))
            })
            .collect();
        let ended = running
            .into_iter()
            .map(|it| it.join().unwrap_or_else(|it| std::panic::resume_unwind(it)));
        ended.flatten().map(|layout| Ok(layout?)).collect()
    })
}

impl Job<'_> {
    /// The old text is tried only if the new one needs work, which most renames spare.
    fn layout(&self, budget: &Budget) -> Result<Layout, RunError> {
        let Some(text) = self.program.format(&self.after.text, budget)? else {
            return Ok(Layout::Untidy);
        };
        if text == *self.after.text {
            return Ok(Layout::Tidy);
        }
        Ok(match self.before {
            Some(old) if self.program.format(&old.text, budget)?.as_deref() != Some(&old.text) => {
                Layout::Untidy
            }
            _ => Layout::Needs(text),
        })
    }
}
