//! `delete`, outside Rust.

use std::sync::Arc;

use refactor_syntax::{Declaration, Hazard, Usage};
use refactor_text::{Edit, removals};

use super::ledger::Ledger;
use super::tokens::Token;
use crate::api::report::CheckName;
use crate::api::request::{Delete, Risk};
use crate::api::{Error, ErrorKind, Result, count, quoted};
use crate::languages::rust::uses::Verdict;
use crate::operations::whole_range;
use crate::semantics::{Candidate, Session, qualified};
use crate::workspace::{Draft, Plan, Source, View};

pub(crate) fn plan(
    session: &Session,
    view: &View,
    request: &Delete,
    source: &Arc<Source>,
    declaration: &Declaration,
) -> Result<Plan> {
    require_alone(source, declaration)?;
    let mut ledger = Ledger::at(session, view, &Candidate::declared(source, declaration.clone()))?;
    super::rename::require_own(&ledger)?;
    let affected = super::dependents::of(session, view, &ledger)?;
    let exposures = super::exposure::of(session, view, &ledger, None)?;
    let is_inside =
        |it: &Token| it.source.path == source.path && declaration.range.contains_range(it.range);
    for (token, verdict) in ledger.tokens.iter().zip(&mut ledger.verdicts) {
        if is_inside(token) || token.usage == Usage::Prose {
            *verdict = Verdict::Other;
        }
    }
    session.task.check(CheckName::Coverage, || {
        require_unused(&ledger)?;
        let outcome = ledger.settle(
            session,
            &request.decisions,
            &format!("refactor delete {}", quoted(&request.symbol)),
        )?;
        require_unused(&ledger).map(|()| outcome)
    })?;
    super::exposure::allow(session, &ledger.name, exposures)?;
    let removal = source.language.map(|it| it.removal(&source.text, declaration));
    let (removal, whole) = (removal.unwrap_or_default(), whole_range(source, declaration));
    removal.hazard.map(|it| allow(session, source, declaration, it)).transpose()?;
    let mut draft = Draft::default();
    match removal.filler {
        Some(filler) => draft.edit(source, Edit::replace(whole, filler)),
        None => {
            draft.edit_all(source, removals(&source.text, [removal.imports, vec![whole]].concat()))
        }
    }
    let plan = draft.finish(session, view, format!("delete `{}`", qualified(declaration)))?;
    Ok(Plan { names: vec![ledger.name], affected, ..plan })
}

/// `int a, b;` cannot be removed for `a` alone.
fn require_alone(source: &Source, declaration: &Declaration) -> Result<()> {
    let shares = |it: &Declaration| it.range == declaration.range && it.name != declaration.name;
    let Some(other) = source.declarations()?.into_iter().find(shares) else { return Ok(()) };
    let message = format!("`{}` is declared together with `{}`", declaration.name, other.name);
    Err(Error::new(ErrorKind::Unsupported, message, "take it out with `refactor edit`")
        .at([source.site(declaration.name_range.start())]))
}

fn allow(
    session: &Session,
    source: &Source,
    declaration: &Declaration,
    hazard: Hazard,
) -> Result<()> {
    let (risk, effect, advice) = match hazard {
        Hazard::RunsCode => (
            Risk::SideEffects,
            "drop a call, which may have effects",
            "keep the call with `refactor edit`",
        ),
        Hazard::Renumbers => (
            Risk::WireFormat,
            "change the values of the constants after it",
            "first give them their values",
        ),
        Hazard::Shifts => (
            Risk::WireFormat,
            "move the fields after it, which can be given by position",
            "check each place that builds one",
        ),
    };
    let message = format!("to delete `{}` would {effect}", declaration.name);
    let site = source.site(declaration.name_range.start());
    session.task.risk(risk, message, advice, vec![site]).map(drop)
}

fn require_unused(ledger: &Ledger) -> Result<()> {
    let uses: Vec<_> = ledger.ours().map(|it| it.source.site(it.range.start())).collect();
    let Some(first) = uses.first() else { return Ok(()) };
    let message = format!(
        "`{}` has {}, the first at {}:{}",
        ledger.name,
        count(uses.len(), "use"),
        first.path,
        first.line
    );
    Err(Error::new(
        ErrorKind::InUse,
        message,
        "remove those first; `refactor batch` does it all as one change",
    )
    .at(uses))
}
