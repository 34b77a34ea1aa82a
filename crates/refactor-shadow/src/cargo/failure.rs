//! Failures of cargo itself, which it reports only as text.

use super::{Findings, Runner};
use crate::CompilerDiagnostic;

/// Records the failures in `stderr`, and returns the first one's headline. It records at least one,
/// unless `explained` says that an error is known already.
pub fn report(
    runner: &Runner,
    stderr: &str,
    explained: bool,
    findings: &mut Findings,
) -> Option<String> {
    let stderr = runner.with_real_paths(stderr);
    let mut failures = parse(&stderr);
    if failures.is_empty() && !explained {
        failures.push(CompilerDiagnostic::failure(
            "cargo failed without naming an error".into(),
            stderr,
        ));
    }
    let headline =
        failures.first().and_then(|first| first.message.lines().next()).map(str::to_owned);
    for mut failure in failures {
        let named = failure
            .rendered
            .lines()
            .find_map(|line| line.trim_start().strip_prefix("--> ")?.split_once("Cargo.toml:"));
        failure.path =
            named.map(|(dir, _)| runner.manifest.with_file_name("").join(dir).join("Cargo.toml"));
        findings.add(failure, None);
    }
    headline
}

fn parse(stderr: &str) -> Vec<CompilerDiagnostic> {
    let mut blocks: Vec<Vec<&str>> = Vec::new();
    let mut is_open = false;
    for line in stderr.lines() {
        if line.starts_with("error:") {
            blocks.push(Vec::new());
            is_open = true;
        } else if line.starts_with("warning:") || is_status(line) {
            is_open = false;
        }
        if let Some(block) = blocks.last_mut().filter(|_| is_open) {
            block.push(line);
        }
    }
    // These only count errors that came as messages.
    let is_summary = |line: &str| {
        (line.contains("could not compile") && line.contains("previous error"))
            || line.contains("doctest failed")
            || line.ends_with("target failed:")
            || line.ends_with("targets failed:")
    };
    blocks.retain(|block| !is_summary(block[0]));
    blocks
        .iter()
        .map(|block| {
            CompilerDiagnostic::failure(
                message(block),
                block.join("\n").trim_end().to_owned() + "\n",
            )
        })
        .collect()
}

/// Cargo's progress lines have a capitalised verb that ends in column 12.
fn is_status(line: &str) -> bool {
    line.split_at_checked(12).is_some_and(|(verb, rest)| {
        let word = verb.trim_start();
        verb.starts_with(' ')
            && rest.starts_with(' ')
            && word.starts_with(char::is_uppercase)
            && !word.contains(' ')
    })
}

/// The headline and its causes, without positions, hashes or a build script's own output.
fn message(block: &[&str]) -> String {
    let causes = block.windows(2).filter(|pair| pair[0] == "Caused by:").map(|pair| pair[1].trim());
    let is_stable =
        |cause: &&str| !cause.starts_with("process didn't exit") && !cause.contains(" at line ");
    let headline = block.first().map(|line| line.trim_start_matches("error:").trim());
    headline.into_iter().chain(causes.filter(is_stable)).collect::<Vec<_>>().join(": ")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_real_failures_are_kept_and_their_messages_are_stable() {
        let failures = parse(
            "   Compiling a v1\nerror: could not compile `b` (lib) due to 2 previous errors\n\
             error: failed to run custom build command for `a`\n\nCaused by:\n  process didn't exit successfully: `a-1f`\n  \
             --- stderr\n  error: thread (4711) panicked\n    Checking c v1\n\
             error: failed to get `d`\n\nCaused by:\n  no such folder\nwarning: build failed\n",
        );
        let messages: Vec<_> = failures.iter().map(|failure| failure.message.as_str()).collect();
        assert_eq!(
            messages,
            ["failed to run custom build command for `a`", "failed to get `d`: no such folder"]
        );
        assert!(failures[0].rendered.ends_with("panicked\n"));
    }
}
