//! The rows for large published projects, with the default options.
//!
//! Each symbol is renamed once, so no remembered answer helps. The two sides run one after the other
//! and not in turns, since a server goes on working after it has answered.

mod catalogue;

use std::fs;
use std::path::Path;
use std::process::Command;
use std::time::Duration;

use anyhow::{Result, ensure};

use self::catalogue::Declared;
pub use self::catalogue::Large;
use super::bare::{Bare, place_in};
use super::table::Table;
use super::timing::timed;
use super::tool::Tool;
use crate::bare_server::Language;
use crate::crates::output_of;

/// Each is a rename that is not compiled, one that is, and a `cargo check`.
const COMPILED_ROUNDS: usize = 2;

/// The daemon frees what a request used only after it has answered.
const TIDYING_UP: Duration = Duration::from_secs(2);

/// `symbols` is how many of the ten are renamed.
pub fn run(
    project: Large,
    binary: &Path,
    scratch: &Path,
    symbols: usize,
    table: &mut Table,
) -> Result<()> {
    let (tree, folder) = project.download(scratch)?;
    let (folder, all) = (tempfile::tempdir_in(folder)?, project.symbols());
    let [own, theirs] = ["own", "bare"].map(|it| folder.path().join(it));
    for root in [&own, &theirs] {
        tree.write(root)?;
        fs::write(root.join(".gitignore"), "target\n")?;
        for line in ["init --quiet", "add --all", "commit --quiet --message start"] {
            git(root, line)?;
        }
    }
    let timed_ones: Vec<_> =
        all.wide.into_iter().chain(all.others.into_iter().take(symbols)).collect();

    let mut bare = Bare::start_for(project.language(), &theirs)?;
    let mut rename = |it: Declared| timed(|| bare.rename_at(it, &new_name(it)));
    rename(all.first)?;
    let bare_times = timed_ones.iter().copied().map(rename).collect::<Result<Vec<_>>>()?;
    drop(bare);

    let (tool, on) = (Tool::new(binary, &own), project.name());
    let first_answer = tool.time(&["refs", &address(&tool, all.first)?])?;
    let rename = |it: Declared| tool.time(&["rename", &address(&tool, it)?, &new_name(it)]);
    rename(all.first)?;
    let (mut sums, mut refused) = ([0.0; 2], 0);
    for (index, (symbol, bare)) in timed_ones.into_iter().zip(bare_times).enumerate() {
        let Ok(ours) = rename(symbol).inspect_err(|error| eprintln!("{error}")) else {
            refused += 1;
            continue;
        };
        eprintln!("  {on}, {}: {ours:.0} ms against {bare:.0}", name(symbol));
        if index == 0 && all.wide.is_some() {
            let on = format!("{on}, `{}`", name(symbol));
            table.totals("`rename`, a widely used type with doc tests", &on, [ours, bare], 1.3);
        } else {
            sums = [sums[0] + ours, sums[1] + bare];
        }
    }
    let is_rust = project.language() == Language::Rust;
    let (what, bar) = if is_rust { ("symbols behind features", 1.5) } else { ("symbols", 2.0) };
    table.totals(&format!("`rename`, the sum over {symbols} {what}"), on, sums, bar);
    if refused > 0 {
        let sides = [format!("{refused} refused"), "0".into()];
        table.line("renames left out of those", on, sides, f64::from(refused), Some(0.0));
    }
    let Some((compiled, features)) = all.compiled else { return Ok(()) };
    std::thread::sleep(TIDYING_UP);
    table.megabytes("the daemon's memory, against the server's", on, tool.memory()?, 0.05);
    second_tree(&tool, first_answer, all.first, on, table)?;
    table.totals("added by compiling", on, added_by_compiling(&tool, compiled, features)?, 1.1);
    Ok(())
}

/// It is made from the first commit, so it lacks all the renames of the first tree.
fn second_tree(
    first: &Tool,
    first_answer: f64,
    symbol: Declared,
    on: &str,
    table: &mut Table,
) -> Result<()> {
    git(&first.root, "worktree add --quiet ../second")?;
    let second = first.in_work_tree(&first.root.with_file_name("second"));
    let before = Tool::total_memory(&[first])?;
    let answer = second.time(&["refs", &address(&second, symbol)?])?;
    table.totals("first answer in a second work tree", on, [answer, first_answer], 0.1);
    second.time(&["rename", &address(&second, symbol)?, &format!("{}2", name(symbol))])?;
    let added = Tool::total_memory(&[first, &second])? - before;
    table.megabytes("memory that it adds, after a rename", on, [added, before], 0.25);
    Ok(())
}

/// What `--verify compile` adds to a rename, and what cargo takes in place after the same.
fn added_by_compiling(tool: &Tool, symbol: Declared, features: &str) -> Result<[f64; 2]> {
    let check = || {
        for features in ["", features] {
            let mut cargo = Command::new("cargo");
            cargo.args(["check", "--all-targets", "--keep-going", "--features", features]);
            // A published crate's benchmarks may need a nightly compiler, so it may fail.
            let said = cargo.current_dir(&tool.root).output()?.stderr;
            ensure!(String::from_utf8_lossy(&said).contains("Checking"), "cargo checked nothing");
        }
        Ok(())
    };
    let (line, mut current) = (line_of(tool, symbol)?, name(symbol).to_owned());
    let mut rename = |level: &str| {
        let (address, new) = (format!("{current}@{}:{line}", symbol.0), format!("{current}x"));
        let flags = ["--verify", level, "--no-format"];
        let time = tool.time(&[&["rename", &address, &new][..], &flags].concat());
        current = new;
        time
    };
    // The first of each builds the dependencies.
    check().and(rename("compile"))?;
    let mut sums = [0.0; 2];
    for _ in 0..COMPILED_ROUNDS {
        let plain = rename("analyzer")?;
        sums = [sums[0] + rename("compile")? - plain, sums[1] + timed(check)?];
    }
    Ok(sums.map(|it| it / COMPILED_ROUNDS as f64))
}

fn git(root: &Path, line: &str) -> Result<()> {
    let settings = "-c user.name=bench -c user.email=bench@example.invalid -c commit.gpgsign=false";
    let words = settings.split(' ').chain(line.split(' '));
    output_of(Command::new("git").args(words).current_dir(root)).map(drop)
}

fn name((_, heading): Declared) -> &'static str {
    heading.rsplit(' ').next().unwrap_or(heading)
}

fn new_name(symbol: Declared) -> String {
    format!("{}1", name(symbol))
}

fn line_of(tool: &Tool, (file, heading): Declared) -> Result<usize> {
    Ok(place_in(&fs::read_to_string(tool.root.join(file))?, heading)?.0 + 1)
}

fn address(tool: &Tool, symbol: Declared) -> Result<String> {
    Ok(format!("{}@{}:{}", name(symbol), symbol.0, line_of(tool, symbol)?))
}
