//! The reports of commands that write.

use anstyle::{AnsiColor, Style};
use refactor_engine::report::{CheckReport, CheckResult, FileChangeKind, FileReport, Report};
use serde::Serialize;

use super::{Colour, Lines, counted, escaped, query};

pub fn applied(lines: &mut Lines, report: &Report) {
    lines.push(headline("applied", report));
    for changed in &report.files {
        lines.push(format!("  {}", file(changed)));
    }
    checks(lines, &report.checks);
    query::symbols(lines, report.symbols.as_deref().unwrap_or_default());
}

pub fn planned(lines: &mut Lines, report: &Report, colour: Colour, apply: fn(&str) -> String) {
    let shown = |text: &str| if colour == Colour::On { escaped(text) } else { text.to_owned() };
    diff(lines, &shown(report.diff.as_deref().unwrap_or_default()), colour);
    let mut verdict = Lines::default();
    verdict.push(headline("planned", report));
    checks(&mut verdict, &report.checks);
    lines.0 += &shown(&verdict.0);
    if let Some(id) = &report.id {
        lines.push(format!("nothing was written; to write it: {}", apply(id)));
    }
}

pub fn unchanged(lines: &mut Lines, report: &Report) {
    lines.push(headline("nothing to change", report));
}

fn headline(verdict: &str, report: &Report) -> String {
    let id = report.id.as_ref().map(|id| format!(" {id}")).unwrap_or_default();
    let summary = report.summary.as_ref().map(|summary| format!(": {summary}"));
    format!("{verdict}{id}{}", summary.unwrap_or_default())
}

pub fn file(FileReport { path, change, from, edits }: &FileReport) -> String {
    let edits = counted(*edits, "edit");
    match change {
        FileChangeKind::Modified => format!("{path} ({edits})"),
        FileChangeKind::Created => format!("{path} (created)"),
        FileChangeKind::Deleted => format!("{path} (deleted)"),
        FileChangeKind::Moved => {
            format!("{path} (moved from {}, {edits})", from.as_deref().unwrap_or("elsewhere"))
        }
    }
}

/// One line for all the checks, then one for each that has something to explain.
pub fn checks(lines: &mut Lines, checks: &[CheckReport]) {
    use CheckResult::{Failed, Partial, Passed, Skipped};
    let group = |result: CheckResult| {
        let members = checks.iter().filter(|check| check.result == result);
        let names: Vec<_> = members.map(|check| json_name(check.name)).collect();
        (!names.is_empty()).then(|| format!("{} {}", names.join(", "), json_name(result)))
    };
    let groups: Vec<_> = [Passed, Partial, Failed, Skipped].into_iter().filter_map(group).collect();
    if !groups.is_empty() {
        lines.push(format!("checks: {}", groups.join("; ")));
    }
    for check in checks.iter().filter(|check| matches!(check.result, Partial | Failed)) {
        if let Some(detail) = &check.detail {
            lines.push(format!("  {}: {detail}", json_name(check.name)));
        }
    }
}

pub fn json_name(variant: impl Serialize) -> String {
    let value = serde_json::to_value(variant).unwrap_or_default();
    value.as_str().unwrap_or_default().to_owned()
}

fn diff(lines: &mut Lines, diff: &str, colour: Colour) {
    let mut in_hunk = false;
    // Not `str::lines`, which would drop carriage returns that `git apply` needs.
    for line in diff.split_terminator('\n') {
        let first = line.bytes().next();
        in_hunk = first == Some(b'@') || (in_hunk && !line.starts_with("diff "));
        let style = match first {
            _ if colour == Colour::Off => Style::new(),
            _ if !in_hunk => Style::new().bold(),
            Some(b'@') => AnsiColor::Cyan.on_default(),
            Some(b'+') => AnsiColor::Green.on_default(),
            Some(b'-') => AnsiColor::Red.on_default(),
            _ => Style::new(),
        };
        lines.push(format!("{style}{line}{style:#}"));
    }
}
