//! `find` and `outline`: declarations, by syntax alone.

use crate::api::report::WarningKind;
use crate::api::request::{Find, Outline};
use crate::api::{Error, ErrorKind, Result, text};
use crate::semantics::{Session, locate};
use crate::workspace::{Source, View};

pub(crate) fn find(session: &Session, request: &Find) -> Result<()> {
    let candidates = locate(session, &View::default(), &request.symbol)?;
    let symbols: Vec<_> = candidates
        .iter()
        .filter_map(|it| Some(it.source.symbol(it.declaration.as_ref()?)))
        .collect();
    if symbols.is_empty() {
        let message = format!("`{}` is used there, but not declared", request.symbol);
        return Err(Error::new(
            ErrorKind::NotFound,
            message,
            text!["give the name alone, or use ", Command::Refs],
        ));
    }
    session.task.report.borrow_mut().symbols = Some(symbols);
    Ok(())
}

pub(crate) fn outline(session: &Session, request: &Outline) -> Result<()> {
    let source = session.open(&View::default(), &request.path)?;
    super::read::require_inside(session, &source)?;
    let symbols: Vec<_> = source.declarations()?.iter().map(|it| source.symbol(it)).collect();
    if symbols.is_empty() {
        explain_emptiness(session, &source);
    }
    session.task.report.borrow_mut().symbols = Some(symbols);
    Ok(())
}

fn explain_emptiness(session: &Session, source: &Source) {
    let Some(language) = source.language else {
        let message = format!("there is no parser for {}", source.name);
        return session.task.warn(WarningKind::Unparsed, message, Vec::new());
    };
    if let Some(error) = language.errors(&source.text).unwrap_or_default().first() {
        let message = format!("{} does not parse: {}", source.name, error.message);
        session.task.warn(WarningKind::Unparsed, message, vec![source.site(error.range.start())]);
    }
}
