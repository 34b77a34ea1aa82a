//! Makes the imports follow text that the caller has supplied.

use std::collections::BTreeSet;
use std::sync::Arc;

use refactor_syntax::NameRole;

use crate::api::Result;
use crate::semantics::{Candidate, Language, MissingName, Name, Session};
use crate::workspace::{Origin, Plan, Source, View};

/// The plan with the imports that its written names lack, and without those that it leaves idle.
/// A name that several files declare is imported only if it is that of `meant`.
pub(crate) fn follow(
    session: &Session,
    view: &View,
    mut plan: Plan,
    meant: Option<&Candidate>,
) -> Result<Plan> {
    for language in session.languages_of(&plan) {
        let missing = missing(session, language, view, &plan, meant)?;
        plan = language.mend_imports(session, view, plan, &missing)?;
    }
    Ok(plan)
}

fn missing(
    session: &Session,
    language: &dyn Language,
    view: &View,
    plan: &Plan,
    meant: Option<&Candidate>,
) -> Result<Vec<MissingName>> {
    let (after, mut names) = (plan.applied_to(view), Vec::new());
    for change in &plan.changes {
        let written = change.origins.spans().iter().filter(|it| it.origin == Origin::Written);
        let written: Vec<_> = written.map(|it| it.range).collect();
        let source = change.after.as_ref().filter(|it| session.is_in(language, &it.path));
        if let Some(source) = source.filter(|_| !written.is_empty()) {
            names.extend(
                language.names_in(session, &after, source, &written)?.into_iter().flatten(),
            );
        }
    }
    names.retain(|it| it.role == NameRole::Use && !it.is_qualified);
    let places: Vec<_> = names.iter().map(Name::location).collect();
    let found =
        if places.is_empty() { Vec::new() } else { language.resolve(session, &after, &places)? };
    let unresolved = names.iter().zip(found).filter(|it| it.1.is_empty());
    let unresolved: BTreeSet<_> = unresolved.map(|(it, _)| (it.text(), &it.source.path)).collect();
    let mut missing = Vec::new();
    for files in Vec::from_iter(unresolved).chunk_by(|a, b| a.0 == b.0) {
        let name = files[0].0;
        let holders = language.search(session, &after, name)?;
        let declares = |it: &&Arc<Source>| {
            let all = it.declarations().unwrap_or_default();
            all.iter().any(|it| it.name == name && it.containers.is_empty())
        };
        let declarer = match (
            meant.filter(|it| it.name() == name),
            &holders.iter().filter(declares).collect::<Vec<_>>()[..],
        ) {
            (Some(meant), _) => Some(&meant.source.path),
            (None, [only]) => Some(&only.path),
            _ => None,
        };
        missing.extend(files.iter().map(|(_, path)| MissingName {
            path: (*path).clone(),
            name: name.to_owned(),
            declarer: declarer.cloned(),
            examples: holders.iter().map(|it| it.path.clone()).collect(),
        }));
    }
    Ok(missing)
}
