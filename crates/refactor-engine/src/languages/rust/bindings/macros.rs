//! Of two `macro_rules!` with one name, the last one above a call counts, also inside another macro.
//! No token of a moved call shows that, so the call is expanded before and after.

use refactor_text::TextRange;

use crate::api::Result;
use crate::languages::rust::{RustSession, RustSource, Scopes};
use crate::semantics::{Clash, Problem, Proposed, Question};
use crate::workspace::{Destinations, Location, Origin, Relation, View};

pub(super) fn redefined(session: &RustSession, proposed: Proposed) -> Result<Option<Clash>> {
    let mut moved = std::collections::BTreeMap::new();
    for span in proposed.plan.changes.iter().flat_map(|it| it.origins.spans()) {
        if let Origin::From(Relation::Moved, from) = &span.origin {
            let range = TextRange::at(from.offset, span.range.len());
            moved
                .entry(&from.path)
                .and_modify(|it: &mut TextRange| *it = it.cover(range))
                .or_insert(range);
        }
    }
    if moved.is_empty() {
        return Ok(None);
    }
    let (scopes, destinations) =
        (Scopes::new(session, proposed.before)?, Destinations::of(proposed.plan));
    for (path, range) in moved {
        let source = session.files().require(proposed.before, path)?;
        let Some(module) = scopes.at(&source, range.start()) else { continue };
        for word in scopes.words_from_macros(&module, range, None)? {
            let was = source.location(word.start());
            let now = destinations.by(Relation::Moved, &was).filter(|_| word.is_macro_call());
            if let Some(now) = now
                && scopes.is_redefined(&word.name)?
                && let Some(old) = expansion(session, proposed.before, &was)?
                && let Some(new) = expansion(session, proposed.after, &now)?
                && old.call == new.call
                && old.result != new.result
            {
                return Ok(Some(Clash {
                    location: now,
                    name: word.name,
                    problem: Problem::AnotherMacro,
                    rival: None,
                }));
            }
        }
    }
    Ok(None)
}

struct Expansion {
    /// Without blanks.
    call: String,
    result: String,
}

fn expansion(session: &RustSession, view: &View, at: &Location) -> Result<Option<Expansion>> {
    let source = session.files().require(view, &at.path)?;
    let Some(found) = source.rust()?.outermost_macro_call(at.offset) else { return Ok(None) };
    let call = source.text[found.range].split_whitespace().collect();
    let question =
        Question { served: session.modules(view)?.served(&at.path), source, offset: found.name };
    Ok(session
        .expansions(view, &[question])?
        .pop()
        .flatten()
        .map(|result| Expansion { call, result }))
}
