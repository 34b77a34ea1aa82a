//! The ledger: every token with a symbol's name, each accounted for as that symbol, another one,
//! prose, or unresolved. Each language fills it in its own way; what follows from it is shared.

use std::sync::Arc;

use refactor_syntax::Declaration;
use refactor_text::{Digest, TextRange, TextSize};

use super::session::Session;
use super::task::{Outcome, Task};
use crate::api::report::{Reference, Site, WarningKind};
use crate::api::request::{Decisions, Unresolved};
use crate::api::{Error, ErrorKind, Part, Result, Text, count, text};
use crate::workspace::{Location, Source};

#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) enum Verdict {
    This,
    /// An import of this symbol and, in another namespace, of something else.
    Shared,
    Other,
    Prose,
    /// With the reason.
    Unresolved(String),
    /// The server had no answer. The rules leave none of these.
    Unanswered,
}

impl Verdict {
    pub fn is_ours(&self) -> bool {
        matches!(self, Self::This | Self::Shared)
    }
}

#[derive(Clone)]
pub(crate) struct Occurrence {
    pub source: Arc<Source>,
    pub range: TextRange,
    pub declaration: Option<Declaration>,
    /// Whether the server knows its meaning, and so must know it after a change too.
    pub is_resolved: bool,
    /// False in a comment or a string that nothing runs.
    pub is_code: bool,
    /// Nothing breaks if it is wrong, as in a doc link.
    pub is_optional: bool,
    /// The caller has said that it is the symbol.
    pub is_decided: bool,
    /// The occurrence that declares what it refers to, if that one is unresolved. A decision about
    /// the declaration holds for its uses too.
    pub follows: Option<usize>,
}

impl Occurrence {
    pub fn location(&self) -> Location {
        self.source.location(self.range.start())
    }

    pub fn site(&self) -> Site {
        self.source.site(self.range.start())
    }

    pub fn site_with_id(&self) -> Site {
        Site { id: Some(site_id(&self.source, self.range.start())), ..self.site() }
    }
}

#[derive(Clone, Default)]
pub(crate) struct Ledger {
    pub name: String,
    /// In the order of the files.
    pub occurrences: Vec<Occurrence>,
    /// One for each occurrence.
    pub verdicts: Vec<Verdict>,
    /// The symbol's declaration, or a use if the workspace has none.
    pub anchor: usize,
}

impl Ledger {
    /// The occurrences that are this symbol.
    pub fn ours(&self) -> impl Iterator<Item = (usize, &Occurrence)> {
        self.occurrences.iter().enumerate().filter(|(id, _)| self.verdicts[*id].is_ours())
    }

    fn open_sites(&self) -> impl Iterator<Item = (usize, Site)> {
        self.verdicts.iter().enumerate().filter_map(|(id, verdict)| match verdict {
            Verdict::Unresolved(reason) => {
                Some((id, self.occurrences[id].site_with_id().noted(reason)))
            }
            _ => None,
        })
    }

    pub fn references(&self) -> Vec<Reference> {
        let ours = self
            .ours()
            .map(|(id, it)| (id, Reference { site: it.site_with_id(), unresolved: false }));
        let open = self.open_sites().map(|(id, site)| (id, Reference { site, unresolved: true }));
        let mut all: Vec<_> = ours.chain(open).collect();
        all.sort_by_key(|(id, _)| *id);
        all.into_iter().map(|(_, it)| it).collect()
    }

    /// Applies the caller's decisions, and refuses if any occurrence is still unresolved.
    /// From then on the checks hold the plan to this ledger.
    pub fn settle(&mut self, session: &Session, decisions: &Decisions) -> Result<Outcome> {
        let unread = session.unread(self)?.map(|it| it.judge(session));
        let reach = unread.unwrap_or(Ok(Outcome::Passed))?;
        let named = self.ours().filter(|_| !decisions.edit_site.is_empty());
        let settled: Vec<_> = named.filter_map(|(_, it)| it.site_with_id().id).collect();
        let open = self.open_sites().collect();
        let (accepted, outcome) = decide(session.task, &self.name, open, &settled, decisions)?;
        for (id, (occurrence, verdict)) in
            self.occurrences.iter_mut().zip(&mut self.verdicts).enumerate()
        {
            if [id].iter().chain(&occurrence.follows).any(|it| accepted.binary_search(it).is_ok()) {
                (*verdict, occurrence.is_decided) = (Verdict::This, true);
            }
        }
        session.ledgers.borrow_mut().push(self.clone());
        Ok(reach.and(outcome))
    }
}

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
/// `settled` are the ids of sites that need no answer.
fn decide(
    task: &Task,
    name: &str,
    open: Vec<(usize, Site)>,
    settled: &[String],
    decisions: &Decisions,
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
        let hint = deciding_hint(&first);
        return Err(Error::new(ErrorKind::Unresolved, message, hint).at(undecided));
    }
    if !kept.is_empty() {
        task.warn(
            WarningKind::Unresolved,
            format!("{} left as asked", count(kept.len(), "unresolved occurrence")),
            kept,
        );
    }
    let outcome = match open.len() {
        0 => Outcome::Passed,
        decided => {
            Outcome::partial(format!("{} decided by the caller", count(decided, "occurrence")))
        }
    };
    Ok((accepted, outcome))
}

fn deciding_hint(site_id: &str) -> Text {
    let (keep, edit) = (Unresolved::Keep, Unresolved::Edit);
    let example = text![Part::Request, " ", Flag::EditSite, " ", site_id, " ", keep];
    let each = text!["with one ", Flag::EditSite, " for each that is this symbol"];
    let rest = text!["`", edit, "` takes them all, `", keep, "` none"];
    let ids = text!["add to ", Flag::EditSite, " the id of each that is this symbol"];
    let command_line = text!["run `", example, "` ", each, "; ", rest];
    let mcp = text!["repeat the call with ", keep, ", and ", ids, "; ", edit, " takes them all"];
    text!["read each site, then ", Text::either(command_line, mcp)]
}

#[cfg(test)]
mod tests;
