//! `delete --use`: points the uses of what is deleted at another symbol.
//!
//! ```text
//! util::length(s)   ->   width(s), with an import
//! ```

use std::collections::BTreeMap;
use std::sync::Arc;

use refactor_text::{Edit, TextRange, TextSize};

use super::imports;
use crate::api::{Error, ErrorKind, Result, text};
use crate::semantics::{Candidate, Found, Occurrence, Session};
use crate::workspace::{Draft, Plan, Sequence, Source, Substitution, View};

/// One use, and the edits that may make it mean the other symbol, the most natural first.
pub(crate) struct Redirection {
    pub used: Occurrence,
    pub edits: Vec<Edit>,
}

/// `removal` with each use rewritten in the first way after which it means `other`.
pub(super) fn plan(
    session: &Session,
    view: &View,
    removal: &Plan,
    mut all: Vec<Redirection>,
    other: &Candidate,
) -> Result<Plan> {
    loop {
        let plan = attempt(session, view, removal, &all, other)?;
        let wrong = misdirected(session, view, &plan, &all, other)?;
        if wrong.is_empty() {
            return Ok(plan);
        }
        let hopeless = wrong.iter().map(|it| &all[*it]).filter(|it| it.edits.len() == 1);
        let sites: Vec<_> = hopeless.map(|it| it.used.site()).collect();
        if let Some(first) = sites.first() {
            let message =
                format!("`{}` cannot be named at {}:{}", other.name(), first.path, first.line);
            let hint =
                text!["make it visible there, or change those uses with ", Command::Edit, " first"];
            return Err(Error::new(ErrorKind::Conflict, message, hint).at(sites));
        }
        wrong.into_iter().for_each(|it| _ = all[it].edits.remove(0));
    }
}

fn attempt(
    session: &Session,
    view: &View,
    removal: &Plan,
    all: &[Redirection],
    other: &Candidate,
) -> Result<Plan> {
    let (mut steps, mut substitutions) = (Sequence::new(view), BTreeMap::<_, Vec<_>>::new());
    steps.push(removal.clone());
    // In two steps, so that a name counts as written even where the old one was spelled the same.
    for is_blank in [true, false] {
        let mut draft = Draft::default();
        for Redirection { used, edits } in all {
            let Edit { range, new } = &edits[0];
            let Some(at) = steps.map(0, &used.source.location(range.start())) else { continue };
            let source: Arc<Source> = session.files().require(&steps.view, &at.path)?;
            draft.edit(
                &source,
                match is_blank {
                    true => Edit::replace(TextRange::at(at.offset, range.len()), "?"),
                    false => Edit::replace(TextRange::at(at.offset, TextSize::of('?')), new),
                },
            );
        }
        steps.push(draft.finish(session.files(), &steps.view, String::new())?);
    }
    for Redirection { used, edits } in all {
        let substitution = Substitution { range: edits[0].range, operands: Vec::new() };
        substitutions.entry(used.source.path.clone()).or_default().push(substitution);
    }
    substitutions.values_mut().for_each(|it| it.sort_by_key(|it| it.range.start()));
    let plan = imports::follow(session, view, steps.finish(removal.summary.clone()), Some(other))?;
    Ok(Plan { substitutions, ..plan })
}

/// The indexes of the uses that do not mean `other` after the plan.
fn misdirected(
    session: &Session,
    view: &View,
    plan: &Plan,
    all: &[Redirection],
    other: &Candidate,
) -> Result<Vec<usize>> {
    let (after, language) = (plan.applied_to(view), session.require_language(&other.source)?);
    let place = |Redirection { used, edits }: &Redirection| {
        let start = plan.map(&used.source.location(edits[0].range.start()))?;
        Some(start.shifted(refactor_text::size_of(edits[0].new.rfind(other.name())?)))
    };
    let asked = all.iter().enumerate().filter(|it| !it.1.used.is_optional);
    let (indexes, mut places): (Vec<_>, Vec<_>) =
        asked.filter_map(|(at, it)| Some((at, place(it)?))).unzip();
    let Some(declared) = plan.map(&other.source.location(other.range.start())) else {
        return Ok(indexes);
    };
    places.push(declared.clone());
    let mut found = language.resolve(session, &after, &places)?;
    // A trait's or an interface's member may answer for its implementation.
    let own = found.pop().unwrap_or_default();
    let is_it = |it: &Found| {
        let is_at = |source: &Source, offset| matches!(it, Found::Inside(found, range) if found.path == source.path && range.contains_inclusive(offset));
        is_at(&other.source, declared.offset)
            || own.iter().any(
                |own| matches!(own, Found::Inside(source, range) if is_at(source, range.start())),
            )
    };
    Ok(indexes.into_iter().zip(found).filter(|it| !it.1.iter().any(is_it)).map(|it| it.0).collect())
}
