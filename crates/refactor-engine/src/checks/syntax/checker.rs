//! A command from `refactor.toml` that judges a file by its exit status.

use std::io;

use refactor_process::RunError;
use refactor_syntax::{SyntaxError, Verdict};
use refactor_text::{LineMap, TextRange, TextSize, edits_between};

use crate::api::Result;
use crate::api::request::Risk;
use crate::semantics::Task;
use crate::workspace::Source;
use crate::workspace::settings::FILE_NAME;

/// In an argument, stands for a copy of the file. Without it, the text goes to stdin.
const PLACEHOLDER: &str = "{}";
const MAX_OUTPUT_BYTES: usize = 16 << 20;
const MOST_ERRORS: usize = 50;
const LONGEST_MESSAGE: usize = 300;

/// Nothing if the command could not run, and the caller accepts that.
pub(super) fn judge(
    task: &Task,
    command: &[String],
    before: Option<&Source>,
    after: &Source,
    gaps: &mut Vec<String>,
) -> Result<Option<Verdict>> {
    match compare(task, command, before, after) {
        Ok(verdict) => Ok(Some(verdict)),
        Err(RunError::Stopped(stopped)) => Err(stopped.into()),
        Err(RunError::Io(cause)) => {
            let message =
                format!("`{}` could not check {}: {cause}", command.join(" "), after.name);
            let advice = format!("install it or correct {FILE_NAME}");
            task.risk(Risk::Unverified, message.clone(), &advice, Vec::new())?;
            gaps.push(message);
            Ok(None)
        }
    }
}

fn compare(
    task: &Task,
    command: &[String],
    before: Option<&Source>,
    after: &Source,
) -> Result<Verdict, RunError> {
    let now = run(task, command, after)?;
    let original = before.filter(|_| !now.is_empty());
    let was = original.map(|it| run(task, command, it)).transpose()?.unwrap_or_default();
    let Some(before) = original.filter(|_| !was.is_empty()) else {
        return Ok(Verdict { new: now, ..Verdict::default() });
    };
    // The command may stop at its first error, so only one on a changed line is known to be new.
    let edits = edits_between(&before.text, &after.text);
    let lines = |range: TextRange| {
        after.lines().line_of(range.start())..=after.lines().line_of(range.end())
    };
    let (new, old) = now.into_iter().partition(|error| {
        let line = after.lines().line_of(error.range.start());
        !error.range.is_empty()
            && edits.results().iter().any(|it| lines(*it).contains(&line))
            && !was.iter().any(|it| lines(edits.map_range(it.range)).contains(&line))
    });
    Ok(Verdict { new, old, ..Verdict::default() })
}

fn run(task: &Task, command: &[String], source: &Source) -> Result<Vec<SyntaxError>, RunError> {
    let (root, bytes) = (&task.state.root, source.bytes());
    let Some((program, arguments)) = command.split_first() else { return Ok(Vec::new()) };
    let folder = tempfile::tempdir()?;
    let copy = folder.path().join(source.path.file_name().unwrap_or_default());
    let takes_path = arguments.iter().any(|it| it.contains(PLACEHOLDER));
    if takes_path {
        std::fs::write(&copy, &bytes)?;
    }
    let copy = copy.to_string_lossy();
    let program = if program.contains('/') { root.join(program) } else { program.into() };
    let mut process = task.call.environment.command(program);
    process.current_dir(root).args(arguments.iter().map(|it| it.replace(PLACEHOLDER, &copy)));
    let input: &[u8] = if takes_path { &[] } else { &bytes };
    // A formatter that serves as a checker prints the whole file.
    let limit = MAX_OUTPUT_BYTES + 2 * bytes.len();
    let output = refactor_process::run_with_limit(&mut process, input, limit, task.budget)?;
    match output.status.code() {
        Some(0) => return Ok(Vec::new()),
        None => return Err(io::Error::other(output.status.to_string()).into()),
        Some(_) => {}
    }
    let said = [output.stderr, output.stdout].join(&b'\n');
    let said = String::from_utf8_lossy(&said).replace(&*copy, &source.name);
    let placed = said.lines().filter_map(|line| located(&source.text, line, &source.name));
    let mut errors: Vec<_> = placed.take(MOST_ERRORS).collect();
    if errors.len() <= 1 {
        // The explanation may be on other lines than the place.
        let whole = format!(
            "`{}` failed: {}",
            command[0],
            said.split_whitespace().collect::<Vec<_>>().join(" ")
        );
        let range = errors.pop().map_or(TextRange::default(), |it| it.range);
        errors.push(SyntaxError {
            range,
            message: whole.trim_end_matches([' ', ':']).chars().take(LONGEST_MESSAGE).collect(),
        });
    }
    Ok(errors)
}

/// The error in a line of a tool's output that has `NAME:LINE` or `line LINE`. Its range is that
/// line of `text`.
pub(super) fn located(text: &str, said: &str, name: &str) -> Option<SyntaxError> {
    let leads = [&format!("{name}:"), "line ", "stdin:", "<stdin>:", "-:"];
    let (number, rest) =
        leads.iter().flat_map(|lead| said.split(lead).skip(1)).find_map(|after| {
            let rest = after.trim_start_matches(|it: char| it.is_ascii_digit());
            Some((after[..after.len() - rest.len()].parse::<u32>().ok()?, rest))
        })?;
    let lines = LineMap::new(text);
    let last = lines.line_of(TextSize::of(text.trim_end()));
    let message = rest.trim_start_matches(|it: char| it.is_ascii_digit() || ":,. ".contains(it));
    let message = if message.is_empty() { said } else { message };
    Some(SyntaxError {
        range: lines.line(text, number.saturating_sub(1).min(last))?,
        message: message.chars().take(LONGEST_MESSAGE).collect(),
    })
}
