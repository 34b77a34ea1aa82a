//! `refs`: the ledger, as a list.

use crate::api::Result;
use crate::api::report::Reference;
use crate::api::request::Refs;
use crate::languages::generic as languages;
use crate::languages::rust::uses::{Aliases, Ledger, Verdict};
use crate::semantics::Session;
use crate::workspace::View;

pub(super) fn run(session: &Session, request: &Refs) -> Result<()> {
    let view = View::default();
    if let Some(candidates) = languages::candidates(session, &view, &request.symbol)? {
        let ledger = session
            .with_resync(|| languages::Ledger::of(session, &view, &request.symbol, &candidates))?;
        session.task.report.borrow_mut().references = Some(ledger.references());
        return Ok(());
    }
    let ledger = session
        .with_resync(|| Ledger::of(session, &View::default(), &request.symbol, Aliases::Follow))?;
    let references =
        ledger.entries.iter().zip(&ledger.verdicts).filter_map(|(entry, verdict)| match verdict {
            Verdict::Unresolved(reason) => {
                Some(Reference { site: entry.site_with_id().noted(reason), unresolved: true })
            }
            verdict => verdict
                .is_ours()
                .then(|| Reference { site: entry.site_with_id(), unresolved: false }),
        });
    session.task.report.borrow_mut().references = Some(references.collect());
    Ok(())
}
