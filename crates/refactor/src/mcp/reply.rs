//! A report as a tool's result. Hosts show the model the text or the JSON, seldom both, so each
//! must be complete by itself, and each is cut.

use refactor_engine::Error;
use refactor_engine::report::{FileReport, Report, Status};
use rmcp::model::{CallToolResult, ContentBlock};
use serde_json::{Value, json};

use super::exec::CommandResult;
use super::paging::{Cut, PageStore, page_end};
use super::wording;
use crate::render::{self, Colour};

// In bytes of text. The caller of a dry run wants the diff; the caller of a write knows it.
const PLANNED_DIFF: usize = 8_000;
const APPLIED_DIFF: usize = 2_000;
const LIST: usize = 5_000;
const CHANGED_FILES: usize = 1_000;
const READ_TEXT: usize = 24_000;
const COMMAND_OUTPUT: usize = 8_000;

pub struct Reply {
    text: String,
    report: Value,
    cuts: Vec<Cut>,
    failed: bool,
}

impl Reply {
    pub fn of(mut report: Report, pages: &PageStore) -> Self {
        wording::apply(&mut report);
        let mut truncator = Truncator { pages, cuts: Vec::new() };
        truncator.report(&mut report);
        let (diff_cut, other_cuts): (Vec<_>, Vec<_>) =
            truncator.cuts.iter().partition(|cut| cut.field == "diff");
        let mut shown = report.clone();
        if let (Some(diff), [cut]) = (&mut shown.diff, &diff_cut[..]) {
            // The files stand in for the part of the diff that is missing.
            *diff = with_notes(std::mem::take(diff), std::slice::from_ref(*cut));
            diff.extend(
                report.files.iter().map(|file| format!("changes {}\n", render::file(file))),
            );
        }
        let apply = |id: &str| format!("call `apply` with id \"{id}\"");
        let rendered = render::text_with(&shown, Colour::Off, apply);
        let mut text = rendered.result;
        text.extend(report.hash.as_ref().map(|hash| format!("[hash {hash}]\n")));
        text += &rendered.remarks;
        text.extend(other_cuts.into_iter().map(Cut::note));
        Self { text, failed: report.error.is_some(), report: json!(report), cuts: truncator.cuts }
    }

    pub fn of_command(
        CommandResult { ending, mut output, mut report }: CommandResult,
        pages: &PageStore,
    ) -> Self {
        let failed = !ending.is_ok_and(|status| status.success());
        let summary = match ending {
            Ok(status) => status.to_string(),
            Err(stopped) => format!("{stopped}, so the command was killed"),
        };
        let changed =
            |file: &FileReport| format!("{} {}", render::json_name(file.change), file.path);
        let mut truncator = Truncator { pages, cuts: Vec::new() };
        truncator.lines("text", &mut output, COMMAND_OUTPUT, |_, rest| rest);
        truncator.list("files", &mut report.files, CHANGED_FILES, changed);
        let mut text = format!("{summary}\n{}", render::text(&report, Colour::Off).remarks);
        text.extend(report.files.iter().map(|file| changed(file) + "\n"));
        let status = if failed { Status::Failed } else { Status::Ok };
        let text = with_notes(text + &output, &truncator.cuts);
        let mut report =
            json!(Report { status, summary: Some(summary), text: Some(output), ..report });
        report["exit_code"] = ending.ok().and_then(|status| status.code()).into();
        Self { text, report, cuts: truncator.cuts, failed }
    }

    pub fn more(id: &str, pages: &PageStore) -> Result<Self, Error> {
        let (page, cut) = pages.page(id)?;
        let cuts = Vec::from_iter(cut);
        let text = with_notes(page.clone(), &cuts);
        Ok(Self {
            text,
            report: json!(Report { text: Some(page), ..Report::new() }),
            cuts,
            failed: false,
        })
    }

    pub fn into_result(mut self, text_only: bool) -> CallToolResult {
        let content = vec![ContentBlock::text(self.text)];
        let mut result = if self.failed {
            CallToolResult::error(content)
        } else {
            CallToolResult::success(content)
        };
        if !self.cuts.is_empty() {
            self.report["cut"] = json!(self.cuts);
        }
        result.structured_content = (!text_only).then_some(self.report);
        result
    }
}

fn with_notes(mut text: String, cuts: &[Cut]) -> String {
    if !cuts.is_empty() && !text.ends_with('\n') {
        text.push('\n');
    }
    text.extend(cuts.iter().map(Cut::note));
    text
}

struct Truncator<'a> {
    pages: &'a PageStore,
    cuts: Vec<Cut>,
}

impl Truncator<'_> {
    fn report(&mut self, report: &mut Report) {
        if let Some(diff) = &mut report.diff {
            let limit = if report.status == Status::Planned { PLANNED_DIFF } else { APPLIED_DIFF };
            self.lines("diff", diff, limit, |_, rest| rest);
        }
        if let Some(text) = &mut report.text {
            let (first_line, gutter) = (report.first_line.unwrap_or(1), report.gutter);
            self.lines("text", text, READ_TEXT, |shown, rest| {
                let first_line = Some(first_line + shown.matches('\n').count() as u32);
                let rest = Report { text: Some(rest), first_line, gutter, ..Report::new() };
                render::text(&rest, Colour::Off).result
            });
        }
        self.list("files", &mut report.files, CHANGED_FILES, render::file);
        let shows_ids = report.shows_ids;
        self.answer("references", &mut report.references, |it| render::reference(it, shows_ids));
        self.answer("callers", &mut report.callers, render::caller);
        if let Some(it) = &mut report.explanation {
            self.list("implementations", &mut it.implementations, LIST, render::implementation);
        }
        self.answer("symbols", &mut report.symbols, render::symbol);
        self.answer("diagnostics", &mut report.diagnostics, render::diagnostic);
        self.answer("changes", &mut report.changes, render::past_change);
        if let Some(error) = &mut report.error {
            self.list("sites", &mut error.sites, LIST, render::site);
        }
        for warning in &mut report.warnings {
            self.after(render::WARNING_SITES, "warning sites", &mut warning.sites, render::site);
        }
    }

    /// `show` gets the part that stays and the rest, and says how `more` is to show the rest.
    fn lines(
        &mut self,
        field: &'static str,
        text: &mut String,
        limit: usize,
        show: impl FnOnce(&str, String) -> String,
    ) {
        let rest = text.split_off(page_end(text, limit));
        if !rest.is_empty() {
            self.cuts.push(self.pages.keep(field, rest.lines().count(), show(text, rest)));
        }
    }

    fn answer<T>(
        &mut self,
        field: &'static str,
        items: &mut Option<Vec<T>>,
        line: impl Fn(&T) -> String,
    ) {
        if let Some(items) = items {
            self.list(field, items, LIST, line);
        }
    }

    fn list<T>(
        &mut self,
        field: &'static str,
        items: &mut Vec<T>,
        limit: usize,
        line: impl Fn(&T) -> String,
    ) {
        let mut used = 0;
        let fitting = items.iter().take_while(|item| {
            used += line(item).len() + 1;
            used <= limit
        });
        self.after(fitting.count().max(1), field, items, line);
    }

    fn after<T>(
        &mut self,
        kept: usize,
        field: &'static str,
        items: &mut Vec<T>,
        line: impl Fn(&T) -> String,
    ) {
        if items.len() > kept {
            let rest = items.split_off(kept);
            let text = rest.iter().map(|item| line(item) + "\n").collect();
            self.cuts.push(self.pages.keep(field, rest.len(), text));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn reply(report: Value, pages: &PageStore) -> Reply {
        Reply::of(serde_json::from_value(report).unwrap(), pages)
    }

    #[test]
    fn every_long_list_is_cut_with_a_count_and_continues_where_it_stopped() {
        let entry = |line: usize| {
            json!({"path": format!("f{line}.rs"), "line": line, "column": 1, "text": "f()", "name": "f",
                   "kind": "fn", "qualified": "f", "handle": "@0", "severity": "error", "message": "m",
                   "change": "created", "edits": 1})
        };
        let all: Vec<_> = (0..900).map(entry).collect();
        let error = json!({"kind": "in-use", "message": "m", "hint": "h", "sites": all});
        for (report, pointer) in [
            (json!({"references": all}), "/references"),
            (json!({"symbols": all}), "/symbols"),
            (json!({"diagnostics": all}), "/diagnostics"),
            (json!({"status": "applied", "files": all}), "/files"),
            (json!({"status": "refused", "error": error}), "/error/sites"),
            (
                json!({"warnings": [{"kind": "mention", "message": "m", "sites": all}]}),
                "/warnings/0/sites",
            ),
        ] {
            let pages = PageStore::default();
            let Reply { text, report, cuts, .. } = reply(report, &pages);
            let shown = report.pointer(pointer).unwrap().as_array().unwrap().len();
            assert!(text.len() < 2 * LIST && text.contains(&format!("[{} more", 900 - shown)));
            assert!(pages.page(&cuts[0].more).unwrap().0.starts_with(&format!("f{shown}.rs")));
        }
    }

    #[test]
    fn a_long_file_continues_with_the_right_line_numbers() {
        let pages = PageStore::default();
        let text = "x\n".repeat(READ_TEXT / 2) + "last\n";
        let reply = reply(json!({"text": text, "first_line": 3, "hash": "ab"}), &pages);
        let note =
            reply.text.split_once("[hash ab]\n[1 more lines of text: call `more` with id \"");
        let id = note.unwrap().1.strip_suffix("\"]\n").unwrap();
        assert_eq!(pages.page(id).unwrap().0, format!("{}|last\n", READ_TEXT / 2 + 3));
    }
}
