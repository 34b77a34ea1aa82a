//! Names that a plan leaves without a meaning. rust-analyzer reports an unresolved value, but not an
//! unresolved type or `module::name`.

use std::collections::BTreeSet;
use std::sync::Arc;

use refactor_syntax::Namespace;
use refactor_syntax::rust::{Occurrence, Place, Role};

use super::dependents;
use crate::api::Result;
use crate::api::report::Severity;
use crate::languages::rust::EXTENSIONS;
use crate::semantics::{Finding, Session, qualified};
use crate::workspace::{Plan, Source, View};

pub(super) fn find(
    session: &Session,
    view: &View,
    plan: &Plan,
    after: &View,
) -> Result<Vec<Finding>> {
    let (modules, gone) = (session.modules(after)?, vanished(plan)?);
    let changed = dependents::names(session, plan, after, EXTENSIONS)?;
    let is_new = |source: &Source, it: &Occurrence| {
        let change = plan.change_to(&source.path);
        change
            .is_some_and(|own| own.before.is_none() || own.edits.unmap(it.range.start()).is_none())
    };
    let mut uses = Vec::new();
    for name in changed.union(&gone) {
        let holding = session.files().containing(after, EXTENSIONS, name)?;
        for source in holding.iter().filter(|it| !modules.placements(&it.path).is_empty()) {
            let is_at_risk = |it: &Occurrence| {
                let is_a_type =
                    matches!(it.role, Role::Prefix | Role::Path(Some(Namespace::Types)));
                match it.place {
                    Place::Prose | Place::DocLink => false,
                    _ if !gone.contains(name) => !it.qualifier.is_empty() && !is_new(source, it),
                    // Nothing shows that the server could follow new text in a macro.
                    _ if it.place != Place::Code && is_new(source, it) => false,
                    _ => is_a_type || !it.qualifier.is_empty(),
                }
            };
            let found = source.rust()?.occurrences(name).into_iter().filter(is_at_risk);
            uses.extend(found.map(|it| (source.clone(), it)));
        }
    }
    let locations: Vec<_> =
        uses.iter().map(|(source, it)| source.location(it.range.start())).collect();
    let now = uses.into_iter().zip(session.look_up(after, &locations)?);
    let lost = now.filter(|(_, found)| found.is_empty()).map(|(it, _)| it);
    let (mut stranded, old): (Vec<_>, Vec<_>) = lost.partition(|(source, it)| is_new(source, it));
    // The server answers for no such place, whatever stands there.
    let is_seen = |(source, it): &(Arc<Source>, Occurrence)| {
        let condition = modules.condition(&source.path, &it.condition);
        crate::languages::rust::CfgOverrides::default().holds(&modules.project, &condition)
    };
    stranded.retain(is_seen);
    let origins = old.iter().map(|(source, it)| plan.origin(source, it.range.start()));
    let origins: Vec<_> = origins.map(|(source, offset)| source.location(offset)).collect();
    let earlier = old.into_iter().zip(session.look_up(view, &origins)?);
    stranded.extend(earlier.filter(|(_, found)| !found.is_empty()).map(|(it, _)| it));
    let finding = |(source, it): (Arc<Source>, Occurrence)| Finding {
        message: format!("`{}` would no longer be found here", &source.text[it.range]),
        source: Some(source),
        range: it.range,
        severity: Severity::Error,
        code: None,
    };
    Ok(stranded.into_iter().map(finding).collect())
}

/// The names that a file has declared or imported, and no longer does in that place.
fn vanished(plan: &Plan) -> Result<BTreeSet<String>> {
    let provided = |side: &Option<Arc<Source>>| -> Result<BTreeSet<_>> {
        let Some(source) = side.as_ref().filter(|it| it.edition.is_some()) else {
            return Ok(BTreeSet::new());
        };
        let file = source.rust()?;
        let imported = file.imports().into_iter().filter_map(|it| {
            Some((file.inline_modules_at(it.leaf.start()).join("::"), it.name()?.to_owned()))
        });
        let declared = source.declarations()?.into_iter().map(|it| (qualified(&it), it.name));
        Ok(declared.chain(imported).collect())
    };
    let mut names = BTreeSet::new();
    for change in plan.changes.iter().filter(|_| !plan.knows_its_users) {
        let (before, after) = (provided(&change.before)?, provided(&change.after)?);
        names.extend(before.difference(&after).map(|(_, name)| name.clone()));
    }
    Ok(names)
}
