//! `explain`: where a symbol is declared, its type and docs, and what implements it.

use refactor_syntax::Kind;

use crate::api::report::{Explanation, Site, WarningKind};
use crate::api::request::Explain;
use crate::api::{Error, ErrorKind, Result, text};
use crate::semantics::{Aliases, Found, Session, locate_in_language};
use crate::workspace::View;

/// Some docs are a whole chapter.
const MOST_LINES: usize = 40;

pub(crate) fn run(session: &Session, request: &Explain) -> Result<()> {
    let explanation =
        session.with_resync(|| explain(session, &View::default(), &request.symbol))?;
    session.task.report.borrow_mut().explanation = Some(explanation);
    Ok(())
}

fn explain(session: &Session, view: &View, given: &str) -> Result<Explanation> {
    let (language, found) = locate_in_language(session, view, given)?;
    let symbol = || language.symbol(session, view, given, found.clone(), Aliases::Ignore);
    // The ledger refuses candidates that are not all one symbol.
    let (source, start) = match &found[..] {
        [only] => (only.source.clone(), only.range.start()),
        _ => {
            let symbol = symbol()?;
            let anchor = &symbol.ledger().occurrences[symbol.ledger().anchor];
            (anchor.source.clone(), anchor.range.start())
        }
    };
    session.open_in_server(language, std::slice::from_ref(&source))?;
    let question = [language.question(session, view, &source, start)?];
    let hover = session.hovers(view, &question)?.pop().flatten();
    let declared_here = source.declarations()?.into_iter().find(|it| it.name_range.contains(start));
    let (declarations, kind) = match &declared_here {
        Some(declaration) => (vec![source.site(start)], Some(declaration.kind)),
        None => {
            let mut targets = language.resolve(session, view, &[source.location(start)])?.concat();
            // A package that is not installed has no file to show.
            targets.retain(|it| !matches!(it, Found::Outside(path, _) if !path.exists()));
            (sites(&targets), targets.first().and_then(kind_at))
        }
    };
    if hover.is_none() && declarations.is_empty() {
        let message = format!("the language server knows nothing about `{given}`");
        let hint = text![Command::Check, " shows whether its file has errors"];
        return Err(Error::new(ErrorKind::Unresolved, message, hint).at([source.site(start)]));
    }
    let is_member = kind == Some(Kind::Method);
    let is_type = matches!(
        kind,
        Some(Kind::Trait | Kind::Interface | Kind::Class | Kind::Struct | Kind::Enum)
    );
    let answer = (is_member || is_type).then(|| session.implementations(view, &question));
    let mut implementations = match answer.transpose() {
        Ok(answer) => sites(&answer.unwrap_or_default().concat()),
        Err(error) if error.kind != ErrorKind::Server => return Err(error),
        // A method's ledger holds its overrides.
        Err(_) if is_member => {
            let symbol = symbol()?;
            let declared = symbol.ledger().ours().filter(|(_, it)| it.declaration.is_some());
            declared.map(|(_, it)| it.site()).collect()
        }
        Err(_) => {
            let message = text![
                "the server lists no implementations; ",
                Command::Refs,
                " shows them among the uses"
            ];
            session.task.warn(WarningKind::Server, message, Vec::new());
            Vec::new()
        }
    };
    implementations.retain(|it| !declarations.contains(it));
    let description = match (hover, declared_here) {
        (None, Some(it)) => {
            let end = it.body.map_or(it.range.end(), |body| body.start());
            shortened(&source.text[refactor_text::TextRange::new(it.range.start(), end)])
        }
        (hover, _) => shortened(&hover.unwrap_or_default()),
    };
    Ok(Explanation { declarations, description, implementations })
}

fn kind_at(found: &Found) -> Option<Kind> {
    let Found::Inside(source, range) = found else { return None };
    let declarations = source.declarations().ok()?;
    Some(declarations.iter().find(|it| it.name_range.contains(range.start()))?.kind)
}

fn sites(found: &[Found]) -> Vec<Site> {
    let site = |found: &Found| match found {
        Found::Inside(source, range) => source.site(range.start()),
        Found::Outside(path, at) => Site {
            path: path.display().to_string(),
            line: at.line.saturating_add(1),
            column: at.column.saturating_add(1),
            ..Site::default()
        },
    };
    let sites: std::collections::BTreeSet<_> = found.iter().map(site).collect();
    sites.into_iter().collect()
}

/// Without the fences, rules and empty lines that only lay a hover out.
fn shortened(hover: &str) -> String {
    let is_layout = |line: &str| line.starts_with("```") || line.trim().chars().all(|it| it == '-');
    let mut lines: Vec<_> = hover.lines().filter(|it| !is_layout(it)).map(str::to_owned).collect();
    if lines.len() > MOST_LINES {
        let note = format!("[{} more lines are at the declaration]", lines.len() - MOST_LINES);
        lines.splice(MOST_LINES.., [note]);
    }
    lines.join("\n")
}
