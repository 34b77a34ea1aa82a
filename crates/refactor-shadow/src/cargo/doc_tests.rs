//! Compiling doc tests without running them.

use std::collections::BTreeSet;
use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;

use refactor_text::{LineMap, TextRange};

use super::arguments::{Arguments, profile_folder};
use super::messages::Messages;
use super::seed::{self, Purpose};
use super::{Findings, Runner};
use crate::CompilerDiagnostic;
use crate::error::{Result, ShadowError};
use crate::paths::is_rust;

/// Cargo refuses `--doc --no-run`, and rustdoc's own flag is unstable. Unlocking it for rustdoc
/// alone leaves the build and the user's flags as they are.
const RUSTDOC: &str =
    "#!/bin/sh\nRUSTC_BOOTSTRAP=1 exec \"$REFACTOR_RUSTDOC\" -Zunstable-options --no-run \"$@\"\n";

pub fn compile(
    runner: &Runner,
    arguments: &Arguments,
    files: &BTreeSet<&PathBuf>,
    findings: &mut Findings,
) -> Result<()> {
    let target = runner.doc_test_target();
    seed::ensure(runner, &target, Purpose::DocTests, profile_folder(runner.job.args))?;
    let rustdoc = runner.folder.path("rustdoc");
    if !fs::read(&rustdoc).is_ok_and(|held| held == RUSTDOC.as_bytes()) {
        fs::write(&rustdoc, RUSTDOC).map_err(ShadowError::state)?;
    }
    fs::set_permissions(&rustdoc, Permissions::from_mode(0o755)).map_err(ShadowError::state)?;

    let mut command = runner.build(&arguments.exact, &target);
    command
        .env("RUSTDOC", rustdoc)
        .env("REFACTOR_RUSTDOC", runner.job.environment.get("RUSTDOC").unwrap_or("rustdoc"));
    command.env_remove("RUST_TEST_NOCAPTURE");
    // A test's name starts with its file, but one from included Markdown may bear the includer's.
    if files.iter().all(|file| is_rust(file)) {
        let names =
            files.iter().filter_map(|file| file.file_name()?.to_str()?.rsplit([' ', '-']).next());
        command.arg("--").args(names.collect::<BTreeSet<_>>());
    }
    let command_line = format!("{} # compiled, not run", runner.command_line(&arguments.shown));
    runner.budget.progress(&command_line);
    findings.commands.push(command_line);

    let output = runner.run(&mut command)?;
    let stdout = String::from_utf8_lossy(&output.stdout);
    let failures = parse(&stdout);
    for failure in &failures {
        let place = locate(runner, failure);
        let mut text: Vec<_> = failure.text.iter().map(|&line| line.to_owned()).collect();
        if let Some((path, line, _)) = &place {
            let arrow = format!(" --> {}:{line}", runner.shown(path));
            match text.iter_mut().find(|line| line.trim_start().starts_with("--> ")) {
                Some(reckoned) => *reckoned = arrow,
                None => text.insert(text.len().min(1), arrow),
            }
        }
        let diagnostic = CompilerDiagnostic {
            is_error: true,
            range: place.as_ref().and_then(|(.., range)| *range),
            path: place.map(|(path, ..)| path),
            code: failure.code.map(str::to_owned),
            message: runner.with_real_paths(&format!("in a doc test: {}", failure.message)),
            rendered: runner.with_real_paths(&(text.join("\n").trim_end().to_owned() + "\n")),
        };
        findings.add(diagnostic, None);
    }
    let mut messages = Messages::parse(&output);
    // The check has given the warnings.
    messages.diagnostics.retain(|found| super::diagnostics::is_error(&found.message));
    messages.report(runner, &output, !failures.is_empty(), findings);
    Ok(())
}

/// One error in the test harness's report.
#[derive(Debug, Default, Clone)]
struct Failure<'a> {
    file: &'a str,
    /// The lines, from 1, of the opening fence and of the error as rustdoc reckons it.
    fence: u32,
    line: Option<u32>,
    /// The line of code that rustc quotes.
    quoted: Option<&'a str>,
    code: Option<&'a str>,
    message: &'a str,
    text: Vec<&'a str>,
}

fn parse(stdout: &str) -> Vec<Failure<'_>> {
    let mut failures = Vec::new();
    for section in stdout.split("\n---- ").skip(1) {
        let Some((name, body)) = section.split_once(" stdout ----\n") else { continue };
        let body = body.split("\nfailures:\n").next().unwrap_or(body);
        let test = Failure {
            file: name.split(" - ").next().unwrap_or(name),
            fence: name
                .rsplit("(line ")
                .next()
                .and_then(|end| end.split(')').next()?.parse().ok())
                .unwrap_or(1),
            ..Failure::default()
        };
        let mut errors: Vec<Failure> = Vec::new();
        let mut is_open = false;
        for line in body.lines().take_while(|line| !line.starts_with("error: aborting due to")) {
            if let Some((level, message)) = line
                .split_once(": ")
                .filter(|_| line.starts_with("error") || line.starts_with("warning"))
            {
                is_open = level.starts_with("error");
                let code = level.strip_prefix("error[").and_then(|code| code.strip_suffix(']'));
                errors.extend(is_open.then(|| Failure { code, message, ..test.clone() }));
            }
            let Some(error) = errors.last_mut().filter(|_| is_open) else { continue };
            error.text.push(line);
            let place = line
                .trim_start()
                .strip_prefix("--> ")
                .and_then(|place| place.strip_prefix(test.file));
            error.line = error.line.or_else(|| place?.split(':').nth(1)?.parse().ok());
            let numbered = line
                .split_once(" | ")
                .filter(|(number, _)| error.line.is_some_and(|at| number.trim().parse() == Ok(at)));
            error.quoted = error.quoted.or(numbered.map(|(_, code)| code.trim()));
        }
        if errors.is_empty() {
            let message =
                body.lines().rfind(|line| !line.trim().is_empty()).unwrap_or("it does not compile");
            errors.push(Failure { message, text: body.lines().collect(), ..test });
        }
        failures.extend(errors);
    }
    failures
}

/// rustdoc's line is often one off, and for included Markdown its file may be too, so the quoted
/// code decides. Without any, the place is the opening fence.
fn locate(runner: &Runner, failure: &Failure) -> Option<(PathBuf, u32, Option<TextRange>)> {
    let named = runner.path_map.resolve(&runner.dir().join(failure.file))?;
    let read =
        |file: &PathBuf| fs::read_to_string(runner.path_map.copy_of(file)).unwrap_or_default();
    let reckoned = failure.line.unwrap_or(failure.fence) as usize;
    let quoted_in = |file: &PathBuf| {
        let (text, quoted) = (read(file), failure.quoted.filter(|quoted| !quoted.is_empty())?);
        let lines = (1usize..).zip(text.lines()).skip(if *file == named {
            failure.fence as usize
        } else {
            0
        });
        let (line, _) = lines
            .filter(|(_, line)| line.contains(quoted))
            .min_by_key(|(line, _)| line.abs_diff(reckoned))?;
        Some((file.clone(), u32::try_from(line).ok()?))
    };
    let fenced_in = |file: &PathBuf| {
        let is_fence = |line: &str| line.contains("```") || line.contains("~~~");
        let text = read(file);
        text.lines()
            .nth(failure.fence.saturating_sub(1) as usize)
            .is_some_and(is_fence)
            .then(|| (file.clone(), failure.fence))
    };
    let candidates =
        || [&named].into_iter().chain(runner.job.doc_tests.iter().filter(|file| !is_rust(file)));
    let found = candidates().find_map(quoted_in).or_else(|| candidates().find_map(fenced_in));
    let (path, line) = found.unwrap_or((named, failure.fence));
    let text = read(&path);
    Some((path, line, LineMap::new(&text).line(&text, line.saturating_sub(1))))
}
