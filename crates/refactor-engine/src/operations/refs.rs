//! `refs`: the ledger, as a list.

use crate::api::Result;
use crate::api::request::Refs;
use crate::semantics::{Aliases, Session, locate_in_language};
use crate::workspace::View;

pub(crate) fn run(session: &Session, request: &Refs) -> Result<()> {
    let (view, given) = (View::default(), &request.symbol);
    if let Some(depth) = request.callers {
        let callers = session.with_resync(|| {
            let (language, found) = locate_in_language(session, &view, given)?;
            let symbol = language.symbol(session, &view, given, found, Aliases::Follow)?;
            session.unread(symbol.ledger())?.into_iter().for_each(|it| _ = it.warn(session));
            super::callers::tree(session, language, symbol.ledger(), depth)
        })?;
        session.task.report.borrow_mut().callers = Some(callers);
        return Ok(());
    }
    let references = session.with_resync(|| {
        let (language, found) = locate_in_language(session, &view, given)?;
        let symbol = language.symbol(session, &view, given, found, Aliases::Follow)?;
        if let Some(unread) = session.unread(symbol.ledger())? {
            unread.warn(session);
        }
        Ok(symbol.ledger().references())
    })?;
    session.task.report.borrow_mut().references = Some(references);
    Ok(())
}
