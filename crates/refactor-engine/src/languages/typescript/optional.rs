//! A value still fits a type when an optional property of it goes by another name, so no error would
//! show the loss. So the server is shown each such property with a neighbour that has the name which
//! it no longer shares, and a type that nothing has.

use std::collections::BTreeSet;

use refactor_syntax::{Kind, Role, Usage};
use refactor_text::{Edit, EditSet};

use crate::api::report::Site;
use crate::api::request::Risk;
use crate::api::{Error, ErrorKind, Result};
use crate::languages::generic::{Token, member_kind, tokens_of};
use crate::semantics::{ChangedSymbol, Language, Proposed, Session};

const PROBE: &str = "no value is of this type";

pub(super) fn lost_match(
    session: &Session,
    language: &dyn Language,
    proposed: Proposed,
    symbol: &ChangedSymbol,
) -> Result<Option<Error>> {
    let (ledger, files, plan) = (symbol.ledger, session.files(), proposed.plan);
    let tokens = tokens_of(
        session,
        proposed.before,
        language.profile(),
        &ledger.name,
        &ledger.occurrences[ledger.anchor].source,
    )?;
    let ours: BTreeSet<_> = ledger.ours().map(|(_, it)| it.location()).collect();
    let (own, others): (Vec<_>, Vec<_>) =
        tokens.iter().partition(|it| ours.contains(&it.location()));
    // `Partial<T>` makes any property optional, and a spread hides one that is in excess.
    let has_other_keys = others.iter().any(|it| matches!(it.usage, Usage::Key | Usage::Shorthand));
    let is_a_property = |token: &Token| {
        let field = token.declaration.as_ref().filter(|it| it.kind == Kind::Field);
        field.and_then(|it| it.parent()).is_some_and(|it| it.kind != Kind::Class)
            && ours.contains(&token.location())
    };
    let optional: Vec<_> = tokens
        .iter()
        .filter(|it| it.role == Role::Optional || has_other_keys && is_a_property(it))
        .collect();
    let is_split =
        others.iter().any(|it| it.usage != Usage::Prose) || own.iter().any(|it| it.has_halves());
    if optional.is_empty() || member_kind(&own).is_none() || !is_split {
        return Ok(None);
    }
    let mut probed = proposed.after.clone();
    for in_file in optional.chunk_by(|a, b| a.source.path == b.source.path) {
        let source = files.require(proposed.after, &in_file[0].source.path)?;
        let probes = in_file.iter().filter_map(|token| {
            let lost = if ours.contains(&token.location()) { &ledger.name } else { &symbol.name };
            Some(Edit::insert(
                plan.map(&token.location())?.offset,
                source.language?.trap(lost, PROBE),
            ))
        });
        let Ok(probes) = EditSet::new(probes) else { continue };
        probed.set(
            source.path.clone(),
            Some(files.source(source.path.clone(), probes.apply(&source.text))),
        );
    }
    let paths: BTreeSet<_> = plan.affected.iter().filter(|it| language.owns(it)).collect();
    let sources: Vec<_> =
        paths.iter().map(|it| files.require(&probed, it)).collect::<Result<_>>()?;
    let findings = language.diagnostics(session, &probed, &sources)?.findings;
    // A probe adds no line, but its text is no part of the user's.
    let hits = findings.iter().filter(|it| it.message.contains(PROBE));
    let sites: Vec<_> = hits.map(|it| Site { text: String::new(), ..it.site() }).collect();
    let Some(first) = sites.first() else { return Ok(None) };
    let message = format!(
        "at {}:{}, a value meets a type in which `{}` may be left out, and only one of the two would be renamed",
        first.path, first.line, ledger.name
    );
    Ok(Some(
        Error::new(
            ErrorKind::Risk(Risk::Unverified),
            message,
            "first declare the value with that type",
        )
        .at(sites),
    ))
}
