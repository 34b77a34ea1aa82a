//! The server rewrites the uses that it can see of what an action removes or changes. There may be more.

use refactor_syntax::{Declaration, Kind};
use refactor_text::TextRange;

use crate::api::report::CheckName;
use crate::api::{Error, ErrorKind, Result, count};
use crate::languages::rust::uses::{Entry, Uses};
use crate::languages::rust::{RustSession, RustSource};
use crate::semantics::{Aliases, Candidate, Outcome};
use crate::workspace::{Plan, Source, View, qualified};

pub(super) fn require_none(session: &RustSession, view: &View, plan: &Plan) -> Result<()> {
    let all = |sources: Vec<&std::sync::Arc<Source>>| -> Result<Vec<_>> {
        let mut found = Vec::new();
        for source in sources.into_iter().filter(|it| it.is_rust()) {
            found.extend(source.declarations()?.into_iter().map(|it| (source.clone(), it)));
        }
        found.retain(|(_, it)| it.kind != Kind::Impl && it.owning_trait().is_none());
        Ok(found)
    };
    let before = all(plan.changes.iter().flat_map(|it| &it.before).collect())?;
    let after = all(plan.changes.iter().flat_map(|it| &it.after).collect())?;
    for (source, declaration) in &before {
        let is_namesake = |(_, it): &&(_, Declaration)| it.name == declaration.name;
        let own = shape(source, declaration)?;
        let is_new_file = |it: &Source| plan.change_from(&it.path).is_none();
        let is_kept = after.iter().filter(is_namesake).any(|(file, it)| {
            is_new_file(file)
                || qualified(it) == qualified(declaration)
                    && shape(file, it).is_ok_and(|it| it == own)
        });
        if is_kept {
            continue;
        }
        let is_removed =
            after.iter().filter(is_namesake).count() < before.iter().filter(is_namesake).count();
        let candidate = Candidate::declared(source, declaration.clone());
        let ledger = Uses::at(session, view, &candidate, Aliases::Follow)?;
        let uses = ledger.ours().map(|(_, it)| it).chain(ledger.unresolved().map(|(_, it, _)| it));
        let mut left = uses
            .filter(|it| it.declaration.is_none() && !it.is_optional() && is_untouched(plan, it));
        let name = ledger.name();
        session.task.check(CheckName::Coverage, || {
            if is_removed {
                let left: Vec<_> = left.by_ref().map(Entry::site).collect();
                if !left.is_empty() {
                    let uses = count(left.len(), "use");
                    let message = format!("the action removes `{name}`, but leaves {uses} of it");
                    let hint = "change those uses first";
                    return Err(Error::new(ErrorKind::InUse, message, hint).at(left));
                }
            } else if let Some(hidden) =
                left.find(|it| it.program().is_some() || it.in_macro_body())
            {
                let message = format!(
                    "the action changes `{name}`, but not its use in a macro's body or a doc test"
                );
                session.task.require_compiler(message, hidden.site())?;
            }
            Ok(Outcome::Passed)
        })?;
    }
    Ok(())
}

/// What a use of it must fit, besides its path.
fn shape(source: &Source, declaration: &Declaration) -> Result<String> {
    let start = declaration.name_range.start();
    let end = match declaration.kind {
        Kind::Function | Kind::Method => {
            declaration.body.map_or(declaration.range.end(), TextRange::start)
        }
        Kind::Variant | Kind::Field => declaration.range.end(),
        _ => return Ok(source.rust()?.declares_record(start).to_string()),
    };
    Ok(source.text[TextRange::new(start, end.max(start))].split_whitespace().collect())
}

fn is_untouched(plan: &Plan, entry: &Entry) -> bool {
    let Some(change) = plan.change_from(&entry.source.path) else { return true };
    let start = entry.range.start();
    change.after.is_some() && change.edits.unmap(change.edits.map(start)) == Some(start)
}
