//! Allowances for what hosts do with a reply, and for those that stop waiting for one.

use std::sync::{Mutex, PoisonError};

use refactor_engine::report::{Report, Status, Warning, WarningKind};
use refactor_engine::request::Options;
use refactor_process::Budget;
use rmcp::model::CallToolResult;

const CODEX: &str = "codex-mcp-client";
/// Just under the 60 seconds that Codex waits unless it is set up otherwise.
const CODEX_SECONDS: f64 = 55.0;

/// These would show their model the JSON alone, which is several times as long as the text.
pub fn fitted(client: &str, mut result: CallToolResult) -> CallToolResult {
    result.structured_content.take_if(|_| ["claude-code", CODEX].contains(&client));
    result
}

/// Codex sends no cancellation when it gives up, so a write has to end first.
pub fn limit_write(client: &str, options: &mut Options, server: &Options) {
    if client == CODEX {
        let most = server.timeout.unwrap_or(CODEX_SECONDS);
        options.timeout = Some(options.timeout.map_or(most, |asked| asked.min(most)));
    }
}

/// The changes that were written though their calls were cancelled, until a reply tells of them.
#[derive(Default)]
pub struct LateWrites(Mutex<Vec<Warning>>);

impl LateWrites {
    pub fn pass(&self, mut report: Report, budget: &Budget) -> Report {
        let mut untold = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if !budget.is_cancelled() {
            report.warnings.append(&mut untold);
        } else if let (Status::Applied, Some(id), Some(summary)) =
            (report.status, &report.id, &report.summary)
        {
            let message =
                format!("change {id} ({summary}) was written before its call could be cancelled");
            untold.push(Warning {
                kind: WarningKind::Late,
                message: message.into(),
                sites: Vec::new(),
            });
        }
        report
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    #[test]
    fn a_write_that_outran_its_cancellation_is_told_once() {
        let (late, cancelled) = (LateWrites::default(), Budget::new(Duration::MAX));
        cancelled.cancel();
        let (id, summary) = (Some("1a".into()), Some("edit a".into()));
        late.pass(Report { status: Status::Applied, id, summary, ..Report::new() }, &cancelled);
        let next = || late.pass(Report::new(), &Budget::new(Duration::MAX)).warnings;
        assert!(next()[0].message.to_string().starts_with("change 1a (edit a)"));
        assert!(next().is_empty());
    }

    #[test]
    fn only_codex_has_its_writes_cut_short() {
        let limit = |client, asked, server| {
            let [mut options, server] =
                [asked, server].map(|timeout| Options { timeout, ..Options::default() });
            limit_write(client, &mut options, &server);
            options.timeout
        };
        assert_eq!(limit("codex-mcp-client", None, None), Some(CODEX_SECONDS));
        assert_eq!(limit("codex-mcp-client", Some(900.0), Some(600.0)), Some(600.0));
        assert_eq!(limit("other", None, None), None);
    }

    #[test]
    fn only_hosts_that_would_hide_the_text_go_without_the_json() {
        let result = || CallToolResult::structured(serde_json::json!({}));
        for host in ["claude-code", "codex-mcp-client"] {
            assert_eq!(fitted(host, result()).structured_content, None);
        }
        assert!(fitted("other", result()).structured_content.is_some());
    }
}
