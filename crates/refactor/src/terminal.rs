//! Writes to stdout and stderr. Unlike `println!`, nothing here panics on a closed pipe.

use std::io::{self, IsTerminal, Write};
use std::process::ExitCode;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use indicatif::{ProgressBar, ProgressStyle};
use refactor_engine::report::{Report, Status};
use refactor_process::Budget;

use crate::render::{self, Colour, escaped};

/// Prints the report and gives the exit status that goes with it.
pub fn show(report: &Report, json: bool) -> ExitCode {
    let delivered = if json {
        serde_json::to_string(report).is_ok_and(|json| print(escaped(&(json + "\n")).as_bytes()))
    } else {
        let colour = colour();
        let text = render::text(report, colour);
        // A program that reads a diff or a file's lines needs them exact.
        let is_exact = !io::stdout().is_terminal();
        let is_ready = match report.status {
            Status::Planned => is_exact || colour == Colour::On,
            _ => is_exact && report.text.is_some(),
        };
        let delivered =
            print(if is_ready { text.result } else { escaped(&text.result) }.as_bytes());
        remark(&text.remarks);
        delivered
    };
    // Exit 1 promises an unchanged tree, so a change that was written stays a success.
    let answer_lost = !delivered && report.status != Status::Applied;
    ExitCode::from(report.exit_code().max(answer_lost.into()))
}

/// Writes to stdout. False if that failed, other than by the reader having had enough.
pub fn print(bytes: &[u8]) -> bool {
    let mut stdout = io::stdout().lock();
    match stdout.write_all(bytes).and_then(|()| stdout.flush()) {
        Err(cause) if cause.kind() != io::ErrorKind::BrokenPipe => {
            remark(&format!("could not write to stdout: {cause}\n"));
            false
        }
        _ => true,
    }
}

pub fn remark(text: &str) {
    let _ = io::stderr().write_all(escaped(text).as_bytes());
}

fn colour() -> Colour {
    let variable = |name| std::env::var_os(name).unwrap_or_default();
    let wanted = variable("NO_COLOR").is_empty() && variable("TERM") != "dumb";
    if wanted && io::stdout().is_terminal() { Colour::On } else { Colour::Off }
}

/// Shows what is being waited for. It costs nothing until the first message. Without a terminal,
/// only a wait for another request is told, as a plain line.
#[derive(Default)]
pub struct Spinner(Arc<OnceLock<ProgressBar>>);

impl Spinner {
    pub fn showing_progress_of(&self, budget: Budget) -> Budget {
        if !io::stderr().is_terminal() {
            return budget.with_progress(|message| {
                if message.starts_with(Budget::QUEUED) {
                    remark(&format!("{message}\n"));
                }
            });
        }
        let bar = Arc::clone(&self.0);
        budget.with_progress(move |message| {
            bar.get_or_init(Self::start).set_message(escaped(message));
        })
    }

    fn start() -> ProgressBar {
        let style = ProgressStyle::with_template("{spinner} {elapsed} {wide_msg}");
        let style = style.unwrap_or_else(|_| ProgressStyle::default_spinner());
        let bar = ProgressBar::new_spinner().with_style(style);
        bar.enable_steady_tick(Duration::from_millis(100));
        bar
    }

    pub fn clear(self) {
        if let Some(bar) = self.0.get() {
            bar.finish_and_clear();
        }
    }
}
