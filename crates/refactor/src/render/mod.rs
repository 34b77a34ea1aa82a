//! A report as short text. What is shown follows from the fields present, never from the command.

mod change;
mod controls;
mod query;
#[cfg(test)]
mod tests;

use refactor_engine::report::{Report, Site, Status, Timing, Warning};
use refactor_engine::{Error, ErrorKind};

pub use self::change::{file, json_name};
pub use self::controls::escaped;
pub use self::query::{caller, diagnostic, implementation, past_change, reference, symbol};

/// How many of a warning's sites are shown. A refusal shows all, since each may need an answer.
pub const WARNING_SITES: usize = 5;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Colour {
    /// A plan's diff is coloured. Its own control characters are escaped first.
    On,
    Off,
}

#[derive(Debug)]
pub struct Text {
    /// For stdout.
    pub result: String,
    /// Warnings and refusals, for stderr.
    pub remarks: String,
}

pub fn text(report: &Report, colour: Colour) -> Text {
    text_with(report, colour, |id| format!("refactor apply {id}"))
}

/// `apply` words how this caller applies the plan with an id.
pub fn text_with(report: &Report, colour: Colour, apply: fn(&str) -> String) -> Text {
    let (mut result, mut remarks) = (Lines::default(), Lines::default());
    match report.status {
        Status::Applied => change::applied(&mut result, report),
        Status::Planned => change::planned(&mut result, report, colour, apply),
        Status::Unchanged => change::unchanged(&mut result, report),
        Status::Ok | Status::Refused | Status::Failed => query::answer(&mut result, report),
    }
    for each in &report.warnings {
        warning(&mut remarks, each);
    }
    if let Some(error) = &report.error {
        refusal(&mut remarks, report.status, error);
    }
    for Timing { name, depth, ms, count } in report.timings.iter().flatten() {
        let count = if *count == 1 { String::new() } else { format!(" ({count})") };
        remarks.push(format!("{ms:>7} ms  {}{name}{count}", "  ".repeat(*depth)));
    }
    Text { result: result.0, remarks: remarks.0 }
}

#[derive(Default)]
struct Lines(String);

impl Lines {
    fn push(&mut self, line: impl AsRef<str>) {
        self.0.push_str(line.as_ref());
        self.0.push('\n');
    }
}

fn warning(lines: &mut Lines, warning: &Warning) {
    lines.push(format!("warning ({}): {}", warning.kind, warning.message));
    for shown in warning.sites.iter().take(WARNING_SITES) {
        lines.push(format!("  {}", site(shown)));
    }
    if warning.sites.len() > WARNING_SITES {
        let rest = warning.sites.len() - WARNING_SITES;
        lines.push(format!("  and {rest} more; --json lists them all"));
    }
}

fn refusal(lines: &mut Lines, status: Status, error: &Error) {
    let verdict = if status == Status::Refused { "refused" } else { "failed" };
    lines.push(format!("{verdict} ({}): {}", error.kind, error.message));
    for shown in &error.sites {
        lines.push(format!("  {}", site(shown)));
    }
    if !error.hint.is_empty() {
        lines.push(format!("hint: {}", error.hint));
    }
    if error.kind != ErrorKind::Recovery {
        lines.push("nothing was written");
    }
}

/// `path:line:column: text  [note]  [id 1a2b3c4d]`
pub fn site(site: &Site) -> String {
    let mut line = place(site);
    if !site.text.is_empty() {
        line += &format!(": {}", site.text);
    }
    if let Some(note) = &site.note {
        line += &format!("  [{note}]");
    }
    if let Some(id) = &site.id {
        line += &format!("  [id {id}]");
    }
    line
}

/// A site without a line stands for its whole file.
fn place(Site { path, line, column, .. }: &Site) -> String {
    if *line == 0 { path.clone() } else { format!("{path}:{line}:{column}") }
}

fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
