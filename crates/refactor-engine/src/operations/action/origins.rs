//! A server says which text to write, but not where it came from. That is worked out by matching
//! the syntax trees before and after.

use std::sync::Arc;

use refactor_syntax::matching::{self, File, match_trees};
use refactor_text::TextRange;

use crate::api::Result;
use crate::semantics::{Found, Question, Session};
use crate::workspace::{Change, Origins, Plan, Relation, Source, Span, View};

/// `plan`, with an origin map that knows what is moved and copied.
pub(crate) fn traced(
    session: &Session,
    view: &View,
    mut plan: Plan,
    cursor: &Question,
) -> Result<Plan> {
    let inlined = body_at(session, view, cursor)?;
    let mut sides: Vec<_> =
        plan.changes.iter().map(|it| (it.before.clone(), it.after.clone())).collect();
    if let Some((home, _)) =
        inlined.as_ref().filter(|(home, _)| plan.change_from(&home.path).is_none())
    {
        sides.push((Some(home.clone()), Some(home.clone())));
    }
    let files: Vec<_> = sides
        .iter()
        .map(|(before, after)| {
            let body = inlined
                .as_ref()
                .filter(|(home, _)| before.as_ref().is_some_and(|it| it.path == home.path));
            File {
                language: after.as_ref().or(before.as_ref()).and_then(|it| it.language),
                before: before.as_ref().map_or("", |it| &it.text),
                after: after.as_ref().map_or("", |it| &it.text),
                copyable: body.map_or(&[], |(_, body)| std::slice::from_ref(body)),
            }
        })
        .collect();
    let mut spans = vec![Vec::new(); files.len()];
    for found in match_trees(&files).map_err(|limit| cursor.source.past_limit(limit))? {
        let Some(from) = &sides[found.from_file].0 else { continue };
        let relation = match found.relation {
            matching::Relation::Kept => Relation::Kept,
            matching::Relation::Moved => Relation::Moved,
            matching::Relation::Copied => Relation::Copied,
        };
        spans[found.file].push(Span::new(found.range, relation, from.location(found.from)));
    }
    for (change, spans) in plan.changes.iter_mut().zip(spans) {
        if let Some(after) = change.after.clone() {
            let origins = Origins::written(after.whole().end()).with(spans);
            *change = Change::of_origins(change.before.clone(), after, origins);
        }
    }
    Ok(plan)
}

/// The body of what the name at the cursor refers to. An action may copy it and leave it in place.
fn body_at(
    session: &Session,
    view: &View,
    cursor: &Question,
) -> Result<Option<(Arc<Source>, TextRange)>> {
    for found in session.definitions(view, std::slice::from_ref(cursor))?.into_iter().flatten() {
        let Found::Inside(source, range) = found else { continue };
        let declared =
            source.declarations()?.into_iter().find(|it| it.name_range.intersect(range).is_some());
        // A variable is in no outline, and its value follows its name.
        let body = match declared {
            Some(it) => it
                .body
                .unwrap_or(TextRange::new(it.name_range.end().min(it.range.end()), it.range.end())),
            None => {
                let line = source.lines().line(&source.text, source.lines().line_of(range.end()));
                TextRange::new(
                    range.end(),
                    line.map_or(range.end(), |it| it.end().max(range.end())),
                )
            }
        };
        return Ok(Some((source, body)));
    }
    Ok(None)
}
