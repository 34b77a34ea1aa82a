//! The shell grammar rejects some valid scripts, so `bash -n` has the last word on those it rejects.

use refactor_syntax::Reading;
use refactor_text::BOM;

use super::checker::located;
use crate::semantics::Task;

/// Without bash, the grammar's reading stands.
pub(super) fn confirm(task: &Task, text: &str, reading: Reading) -> Reading {
    if reading.errors.is_empty() {
        return reading;
    }
    // `-n` runs nothing, and the bare environment names no start-up file.
    let mut bash = std::process::Command::new("bash");
    bash.env_clear().envs(task.call.environment.get("PATH").map(|it| ("PATH", it)));
    let script = text.trim_start_matches(BOM).replace("\r\n", "\n");
    match refactor_process::run(bash.args(["-O", "extglob", "-n"]), script.as_bytes(), task.budget)
    {
        Ok(output) if output.status.success() && output.stderr.is_empty() => Reading::default(),
        Ok(output) => {
            let said = String::from_utf8_lossy(&output.stderr);
            let first = said.lines().find_map(|line| located(text, line, "bash"));
            first.map_or(reading, |error| vec![error].into())
        }
        Err(_) => reading,
    }
}
