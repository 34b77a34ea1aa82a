//! What must hold after a command. Whatever is not declared changed must be as it was.

use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use serde_json::Value;

use super::archive::{Line, words};
use super::steps::Scenario;
use super::{marks, program};
use crate::processes::{Finished, Running};
use crate::tree::{Entry, Tree};

const CHANGES: [&str; 4] = ["renamed", "moved", "deleted", "file"];

/// Holds the command to one exit code and, unless that is 0, to one kind of error.
pub fn check_exit(arguments: &[&str], finished: &Finished, lines: &[Line]) -> Result<()> {
    let exits = lines.iter().filter(|line| line.verb == "exit");
    let expected: Vec<_> = exits.flat_map(|line| line.rest.split(' ')).collect();
    let (code, kind) = match expected[..] {
        [] => ("0", None),
        [code, kind] => (code, Some(kind)),
        // The status of `exec` is its program's.
        [code] if arguments.contains(&"exec") => (code, None),
        _ => bail!("`exit` takes one code and one kind, as in `exit 5 conflict`"),
    };
    let found_code = finished.status.code().context("it was killed by a signal")?;
    let found_kind = finished.error_kind().filter(|_| found_code != 0);
    ensure!(
        found_code.to_string() == code && found_kind.as_deref() == kind,
        "expected exit {code} {}, found exit {found_code} {}",
        kind.unwrap_or_default(),
        found_kind.unwrap_or_default()
    );
    Ok(())
}

/// The tree with the changes that the lines declare.
pub fn changed(scenario: &mut Scenario, mut tree: Tree, lines: &[Line]) -> Result<Tree> {
    for line in lines.iter().filter(|line| CHANGES.contains(&&*line.verb)) {
        ensure!(lines.iter().all(|it| it.verb != "exit"), "a refusal may change nothing");
        expect_change(scenario, &mut tree, line).with_context(|| line.place())?;
    }
    Ok(tree)
}

pub fn check(
    scenario: &mut Scenario,
    tree: Tree,
    finished: &Finished,
    lines: &[Line],
) -> Result<()> {
    let checked_elsewhere = [&["exit"][..], &CHANGES, &program::VERBS].concat();
    for line in lines.iter().filter(|line| !checked_elsewhere.contains(&&*line.verb)) {
        check_output(scenario, finished, line).with_context(|| line.place())?;
    }
    let tree = changed(scenario, tree, lines)?;
    let differences = tree.differences(&scenario.project.tree());
    ensure!(differences.is_empty(), "the tree is not as expected:\n{differences}");
    Ok(())
}

fn check_output(scenario: &mut Scenario, finished: &Finished, line: &Line) -> Result<()> {
    let Finished { stdout, stderr, .. } = finished;
    let text = line.text(&scenario.variables);
    let (first, rest) = text.split_once(' ').unwrap_or((&text, ""));
    let field = |pointer: &str| -> Result<Option<Value>> {
        Ok(serde_json::from_str::<Value>(stdout).context("not JSON")?.pointer(pointer).cloned())
    };
    let holds = match line.verb.as_str() {
        "out" => stdout.contains(&text),
        "err" => stderr.contains(&text),
        "not-out" => !stdout.contains(&text),
        "not-err" => !stderr.contains(&text),
        "stdout" => stdout.as_bytes() == marks::bytes(&line.block)?,
        "stderr" => stderr.as_bytes() == marks::bytes(&line.block)?,
        "json" => field(first)? == Some(serde_json::from_str(rest)?),
        "fields" => {
            let object = field(first.trim_end_matches('/'))?.unwrap_or_default();
            rest.split(' ').all(|name| object.get(name).is_some())
        }
        "no-json" => field(first)?.is_none(),
        "check" => {
            let checks = field("/checks")?.unwrap_or_default();
            let mut checks = checks.as_array().into_iter().flatten();
            checks.any(|check| check["name"] == first && check["result"] == rest)
        }
        "keep" => {
            let value = field(rest)?.context("there is no such field")?;
            let value = value.as_str().map_or_else(|| value.to_string(), str::to_owned);
            scenario.variables.insert(first.into(), value);
            true
        }
        "git-applies" => {
            let mut git = scenario.project.command("git");
            let applied = Running::start(git.args(["apply", "--check"]), stdout.as_bytes());
            applied.finish().status.success()
        }
        "server-misbehaved" => scenario.project.cues().has_misbehaved(),
        _ => bail!("there is no such expectation"),
    };
    ensure!(holds, "this does not hold");
    Ok(())
}

fn expect_change(scenario: &mut Scenario, tree: &mut Tree, line: &Line) -> Result<()> {
    let Scenario { project, marked, variables, .. } = scenario;
    match (line.verb.as_str(), &words(&line.text(variables))?[..]) {
        ("renamed", [old, new]) => {
            let mut files = 0;
            for (path, text) in marked.iter_mut() {
                if let Some(renamed) = marks::renamed(text, old, new) {
                    set_bytes(tree, path, marks::bytes(&renamed)?)?;
                    (*text, files) = (renamed, files + 1);
                }
            }
            ensure!(files > 0, "no file has such a mark");
        }
        ("file", [path]) => {
            set_bytes(tree, &project.path(path), marks::bytes(&line.block)?)?;
            marked.insert(project.path(path), line.block.clone());
        }
        ("moved", [from, to]) => {
            let (from, to) = (project.path(from), project.path(to));
            let entry = tree.0.remove(&from).context("there was no such file")?;
            tree.0.insert(to.clone(), entry);
            let text = marked.remove(&from);
            marked.extend(text.map(|text| (to, text)));
        }
        ("deleted", [path]) => {
            tree.0.remove(&project.path(path)).context("there was no such file")?;
            marked.remove(&project.path(path));
        }
        _ => bail!("it has the wrong number of words"),
    }
    Ok(())
}

/// An existing file has to keep its mode; a new one has to get what the umask gives.
fn set_bytes(tree: &mut Tree, path: &Path, bytes: Vec<u8>) -> Result<()> {
    let mode = match tree.0.get(path) {
        Some(Entry::File { mode, .. }) => *mode,
        _ => mode_of_a_new_file()?,
    };
    tree.0.insert(path.into(), Entry::File { bytes, mode });
    Ok(())
}

fn mode_of_a_new_file() -> Result<u32> {
    use std::os::unix::fs::PermissionsExt;
    let folder = tempfile::tempdir()?;
    Ok(std::fs::File::create(folder.path().join("new"))?.metadata()?.permissions().mode() & 0o7777)
}
