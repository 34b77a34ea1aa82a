//! The reports of commands that read.

use refactor_engine::report::{
    Caller, Change, Diagnostic, Reference, Report, ServerReport, Site, Symbol, Tool,
};
use refactor_engine::request::Gutter;

use super::change::{checks, json_name};
use super::{Lines, counted, place, site};
use crate::utc;

pub fn answer(lines: &mut Lines, report: &Report) {
    if let Some(text) = &report.text {
        return numbered(lines, text, report);
    }
    for found in report.references.iter().flatten() {
        lines.push(reference(found, report.shows_ids));
    }
    for found in report.callers.iter().flatten() {
        lines.push(caller(found));
    }
    if let Some(explanation) = &report.explanation {
        explanation.declarations.iter().for_each(|it| lines.push(site(it)));
        lines.push(&explanation.description);
        explanation.implementations.iter().for_each(|it| lines.push(implementation(it)));
    }
    symbols(lines, report.symbols.as_deref().unwrap_or_default());
    for action in report.actions.iter().flatten() {
        lines.push(&action.title);
    }
    for past in report.changes.iter().flatten() {
        lines.push(past_change(past));
    }
    for needed in report.tools.iter().flatten() {
        lines.push(tool(needed));
    }
    if let Some(servers) = &report.servers {
        daemon(lines, report, servers);
    }
    for found in report.diagnostics.iter().flatten() {
        lines.push(diagnostic(found));
    }
    if report.error.is_some() {
        return;
    }
    if lines.0.is_empty()
        && let Some(line) = empty_answer(report)
    {
        lines.push(line);
    }
    if report.diagnostics.is_some() {
        // "No diagnostics" means little without what was looked at.
        checks(lines, &report.checks);
    }
}

fn numbered(lines: &mut Lines, text: &str, report: &Report) {
    let first = report.first_line.unwrap_or(1) as usize;
    let last = (first + text.lines().count()).saturating_sub(1);
    let width = if report.gutter == Some(Gutter::Padded) { last.to_string().len() } else { 0 };
    for (number, line) in (first..).zip(text.trim_start_matches('\u{feff}').lines()) {
        lines.push(format!("{number:>width$}|{line}"));
    }
}

fn empty_answer(report: &Report) -> Option<&str> {
    let lists = [
        (report.references.is_some(), "no references"),
        (report.callers.is_some(), "no callers"),
        (report.symbols.is_some(), "no declarations"),
        (report.actions.is_some(), "no actions"),
        (report.changes.is_some(), "no changes"),
        (report.diagnostics.is_some(), "no errors or warnings"),
    ];
    let empty_list = lists.into_iter().find_map(|(present, line)| present.then_some(line));
    empty_list.or(report.summary.as_deref())
}

/// An id costs its reader tokens, and that of a resolved site is seldom needed.
pub fn reference(reference: &Reference, with_id: bool) -> String {
    match reference.unresolved {
        true => format!("{}  [unresolved]", site(&reference.site)),
        false if with_id => site(&reference.site),
        false => site(&Site { id: None, ..reference.site.clone() }),
    }
}

pub fn caller(Caller { site, depth, function, test, unresolved }: &Caller) -> String {
    let mark = |is_set: bool, mark| if is_set { mark } else { "" };
    let marks = [mark(*test, "  [test]"), mark(*unresolved, "  [unresolved]")].concat();
    let indentation = "  ".repeat(depth.saturating_sub(1));
    format!("{indentation}{}: {}{marks}", place(site), function.as_ref().unwrap_or(&site.text))
}

pub fn implementation(found: &Site) -> String {
    format!("implementation: {}", site(found))
}

pub fn symbols(lines: &mut Lines, symbols: &[Symbol]) {
    symbols.iter().for_each(|found| lines.push(symbol(found)));
}

pub fn symbol(Symbol { site, kind, qualified, handle, .. }: &Symbol) -> String {
    // An impl block's name already begins with its kind.
    let name = qualified.strip_prefix(&format!("{kind} ")).unwrap_or(qualified);
    format!("{}: {kind} {name} {handle}", place(site))
}

pub fn diagnostic(Diagnostic { site, severity, code, message }: &Diagnostic) -> String {
    let code = code.as_ref().map(|code| format!("[{code}]")).unwrap_or_default();
    let message = message.trim_end().replace('\n', "\n  ");
    format!("{}: {}{code}: {message}", place(site), json_name(severity))
}

pub fn past_change(change: &Change) -> String {
    let Change { id, summary, files, .. } = change;
    let mut notes =
        vec![if let [only] = &files[..] { only.clone() } else { counted(files.len(), "file") }];
    notes.extend(change.author.as_ref().map(|author| format!("by {author}")));
    notes.extend(change.undone.then(|| "undone".to_owned()));
    format!("{id} {} {summary} ({})", utc::format(change.time), notes.join(", "))
}

fn tool(Tool { name, found, remedy }: &Tool) -> String {
    let remedy = remedy.as_ref().map(|remedy| format!("; {remedy}")).unwrap_or_default();
    format!("{name}: {}{remedy}", found.as_deref().unwrap_or("missing"))
}

fn daemon(lines: &mut Lines, report: &Report, servers: &[ServerReport]) {
    lines.push(report.pid.map_or("daemon: not running".into(), |pid| format!("daemon: pid {pid}")));
    for ServerReport { name, pid, state } in servers {
        let pid = pid.map(|pid| format!(", pid {pid}")).unwrap_or_default();
        lines.push(format!("server {name}: {state}{pid}"));
    }
    if let Some(bytes) = report.shadow_bytes {
        lines.push(format!("shadow: {}", indicatif::HumanBytes(bytes)));
    }
}
