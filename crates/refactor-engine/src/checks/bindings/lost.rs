//! Names that the whole change leaves without a meaning, where the server reports no error for that.
//! rust-analyzer reports an unresolved value, but not an unresolved type or `module::name`.

use std::collections::BTreeSet;
use std::sync::Arc;

use refactor_syntax::NameRole;

use super::changes::joined;
use crate::api::Result;
use crate::api::report::Severity;
use crate::checks::Intent;
use crate::semantics::{Finding, Language, Name, Proposed, Session, Support};
use crate::workspace::{Destinations, Source, qualified};

/// `changed` are the names whose declarations look different from outside.
pub(in crate::checks) fn find(
    session: &Session,
    language: &dyn Language,
    proposed: Proposed,
    intent: Intent,
    changed: &BTreeSet<String>,
) -> Result<Vec<Finding>> {
    if language.diagnoses_all_names() || proposed.plan.is_renaming() && intent == Intent::Refactor {
        return Ok(Vec::new());
    }
    let (plan, gone) = (proposed.plan, vanished(session, language, proposed, intent)?);
    let is_new = |name: &Name| {
        let change = plan.change_to(&name.source.path);
        change.is_some_and(|it| it.before.is_none() || it.edits.unmap(name.range.start()).is_none())
    };
    let mut uses = Vec::new();
    for text in changed.union(&gone) {
        let is_at_risk = |it: &Name| match it.support {
            Support::Diagnosed | Support::Unexpanded => false,
            _ if is_new(it) => gone.contains(text) && it.support == Support::Resolved,
            _ => gone.contains(text) || it.is_qualified,
        };
        uses.extend(
            language.namesakes(session, proposed.after, text, None)?.into_iter().filter(is_at_risk),
        );
    }
    let locations: Vec<_> = uses.iter().map(Name::location).collect();
    let now = uses.into_iter().zip(language.resolve(session, proposed.after, &locations)?);
    let (mut lost, old): (Vec<_>, Vec<_>) =
        now.filter(|it| it.1.is_empty()).map(|it| it.0).partition(is_new);
    let origins = old.iter().map(|it| plan.origin(&it.source, it.range.start()));
    let origins: Vec<_> = origins.map(|(source, offset)| source.location(offset)).collect();
    let earlier = old.into_iter().zip(language.resolve(session, proposed.before, &origins)?);
    lost.extend(earlier.filter(|it| !it.1.is_empty()).map(|it| it.0));
    let finding = |name: Name| Finding {
        message: format!("`{}` would no longer be found here", name.text()),
        source: Some(name.source),
        range: name.range,
        severity: Severity::Error,
        code: None,
    };
    Ok(lost.into_iter().map(finding).collect())
}

/// The names that a file has declared or imported, and no longer does in that place. What a
/// refactoring moves, and the imports that it removes, have been compared at its own step.
fn vanished(
    session: &Session,
    language: &dyn Language,
    proposed: Proposed,
    intent: Intent,
) -> Result<BTreeSet<String>> {
    let (destinations, mut names) = (Destinations::of(proposed.plan), BTreeSet::new());
    for change in &proposed.plan.changes {
        let is_own = |it: &&Arc<Source>| session.is_in(language, &it.path);
        let Some(before) = change.before.as_ref().filter(is_own) else { continue };
        let now = change.after.as_ref().filter(is_own).map(|it| it.declarations()).transpose()?;
        let now: BTreeSet<_> = now.iter().flatten().map(qualified).collect();
        for declaration in
            before.declarations()?.into_iter().filter(|it| !now.contains(&qualified(it)))
        {
            let is_removed =
                || destinations.all(&before.location(declaration.name_range.start())).is_empty();
            if intent == Intent::Edit || is_removed() {
                names.insert(declaration.name);
            }
        }
        if intent == Intent::Edit {
            let edited = joined(change.edits.edits().iter().map(|it| it.range).collect());
            let old =
                language.names_in(session, proposed.before, before, &edited)?.unwrap_or_default();
            names.extend(
                old.iter().filter(|it| it.role == NameRole::Import).map(|it| it.text().to_owned()),
            );
        }
    }
    Ok(names)
}
