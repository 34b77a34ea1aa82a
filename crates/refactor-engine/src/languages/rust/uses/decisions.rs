//! The caller's answers about occurrences that could not be resolved.

use refactor_text::{Digest, TextSize};

use crate::api::report::Site;
use crate::api::request::{Decisions, Unresolved};
use crate::api::{Error, ErrorKind, Result, count};
use crate::semantics::{Outcome, Task};
use crate::workspace::Source;

/// The same across runs while the file is unchanged.
pub(crate) fn site_id(source: &Source, offset: TextSize) -> String {
    Digest::of_parts([
        source.name.as_bytes(),
        source.text.as_bytes(),
        &u32::from(offset).to_le_bytes(),
    ])
    .short()
}

/// Which of the `open` sites the caller takes for the symbol. Refuses if any is left undecided.
/// `settled` are the ids of sites that need no answer, and `command` is the command line that got here.
pub(crate) fn decide(
    task: &Task,
    name: &str,
    open: Vec<(usize, Site)>,
    settled: &[String],
    decisions: &Decisions,
    command: &str,
) -> Result<(Vec<usize>, Outcome)> {
    let is_known = |given: &&String| {
        settled.contains(given) || open.iter().any(|(_, site)| site.id.as_ref() == Some(given))
    };
    if let Some(unknown) = decisions.edit_site.iter().find(|given| !is_known(given)) {
        let message =
            format!("no unresolved site has the id `{unknown}`; an id ends when its file changes");
        return Err(Error::new(ErrorKind::Stale, message, "use the ids listed here")
            .at(open.into_iter().map(|(_, site)| site)));
    }
    let (mut accepted, mut undecided, mut kept) = (Vec::new(), Vec::new(), Vec::new());
    for (id, site) in &open {
        let is_named = site.id.as_ref().is_some_and(|it| decisions.edit_site.contains(it));
        match decisions.unresolved {
            _ if is_named => accepted.push(*id),
            Some(Unresolved::Edit) => accepted.push(*id),
            Some(Unresolved::Keep) => kept.push(site.clone()),
            None => undecided.push(site.clone()),
        }
    }
    if let Some(first) = undecided.first().and_then(|site| site.id.clone()) {
        let message = format!(
            "{} could not be shown to be `{name}` or something else",
            count(undecided.len(), "occurrence")
        );
        let given: String =
            decisions.edit_site.iter().map(|id| format!(" --edit-site {id}")).collect();
        let hint = format!(
            "read each site, then run `{command}{given} --edit-site {first} --unresolved keep` with one --edit-site \
             for each that is this symbol; `--unresolved edit` takes them all, `--unresolved keep` none"
        );
        return Err(Error::new(ErrorKind::Unresolved, message, hint).at(undecided));
    }
    if !kept.is_empty() {
        task.warn(
            "unresolved",
            format!("{} left as asked", count(kept.len(), "unresolved occurrence")),
            kept,
        );
    }
    let outcome = match open.len() {
        0 => Outcome::Passed,
        decided => {
            Outcome::Partial(format!("{} decided by the caller", count(decided, "occurrence")))
        }
    };
    Ok((accepted, outcome))
}
