//! Makes a test of every case of every archive in `tests/fixtures/<area>/`.

mod archive;
mod expectations;
mod marks;
mod program;
mod schedule;
mod steps;

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::mpsc::channel;

use libtest_mimic::{Arguments, Trial};

use self::archive::Archive;
use self::schedule::{Job, Schedule};

const FIXTURES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../tests/fixtures");

pub fn trials(arguments: &Arguments) -> Vec<Trial> {
    let areas = sorted_entries(Path::new(FIXTURES)).into_iter().filter(|area| area.is_dir());
    let files = areas.flat_map(|area| sorted_entries(&area));
    let archives = files.filter(|file| file.extension().is_some_and(|ending| ending == "txt"));
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    let schedule = Schedule::new(arguments.test_threads.unwrap_or(cores).max(1));
    let mut trials = Vec::new();
    for file in archives {
        let relative = file.strip_prefix(FIXTURES).unwrap().with_extension("");
        let name = relative.to_string_lossy().replace('/', "::");
        for (suffix, text) in variants(&fs::read_to_string(&file).unwrap()) {
            let name = format!("{name}{suffix}");
            match Archive::parse(&text) {
                Ok(archive) => trials.extend(cases(&name, archive, arguments, &schedule)),
                Err(error) => trials.push(Trial::test(name, move || Err(error.into()))),
            }
        }
    }
    assert!(!trials.is_empty(), "no archives in {FIXTURES}");
    trials
}

/// One test for each case. Those that `arguments` select are added to the schedule.
fn cases(
    name: &str,
    archive: Archive,
    arguments: &Arguments,
    schedule: &Arc<Schedule>,
) -> Vec<Trial> {
    // These need servers that only `cargo xtask test --all-servers` installs.
    let needs_more = name.starts_with("languages::");
    let (mut trials, mut reports) = (Vec::new(), Vec::new());
    for case in &archive.cases {
        let ((report, result), schedule) = (channel::<anyhow::Result<()>>(), Arc::clone(schedule));
        let name = case.name.as_ref().map_or(name.into(), |case| format!("{name}::{case}"));
        let test = move || {
            schedule.start();
            result.recv()?.map_err(|error| format!("{error:#}").into())
        };
        let trial = Trial::test(name, test).with_ignored_flag(needs_more);
        let is_selected = !arguments.is_filtered_out(&trial) && !arguments.is_ignored(&trial);
        reports.push(is_selected.then_some(report));
        trials.push(trial);
    }
    schedule.add(Job { archive, reports });
    trials
}

/// One text for each value of an `each NAME VALUE...` line, with a suffix for the test's name.
fn variants(text: &str) -> Vec<(String, String)> {
    let mut script = text.lines().take_while(|line| archive::file_header(line).is_none());
    let Some(line) = script.find(|line| line.starts_with("each ")) else {
        return vec![(String::new(), text.to_owned())];
    };
    let words: Vec<_> = line.split_whitespace().collect();
    assert!(words.len() > 2, "`{line}` gives no values");
    let (text, variable) = (text.replacen(line, "", 1), format!("${{{}}}", words[1]));
    words[2..].iter().map(|value| (format!("::{value}"), text.replace(&variable, value))).collect()
}

fn sorted_entries(folder: &Path) -> Vec<PathBuf> {
    let mut paths: Vec<_> =
        fs::read_dir(folder).unwrap().map(|each| each.unwrap().path()).collect();
    paths.sort();
    paths
}
