//! Seeded random refactorings of published crates, judged by cargo. See `docs/measurements.md`.
//!
//! It shares no code with the tool, so that both cannot make the same mistake. To add an operation,
//! give it an `Action` in `picks`: running, undoing and judging work on any changed tree.

mod baseline;
mod change;
mod groups;
mod judge;
mod outcome;
mod packages;
mod picks;
mod process;
mod report;
mod text;
mod tool;
mod tree;

use std::fs::File;
use std::path::{Path, PathBuf};
use std::time::Instant;

use anyhow::{Context, Result, ensure};

use crate::bare_server::BareServer;
use crate::cargo;
use crate::crates::{self, Published};
use change::merge;
use judge::{Case, Judge};
use outcome::{Outcome, Record};
pub use packages::Package;
use picks::{Operation, Pick};
use tool::Tool;
pub use tree::Tree;

#[derive(clap::Args)]
pub struct Options {
    /// The kind of refactoring
    #[arg(long = "op", value_name = "OP", value_enum, default_value = "rename")]
    operation: Operation,
    /// Fixes the picks
    #[arg(long, value_name = "N", default_value_t = 1)]
    seed: u64,
    /// Picks for each crate; 0 only prepares the judge
    #[arg(long, value_name = "N", default_value_t = 50)]
    count: usize,
    /// A pinned crate's name, or any published crate; repeatable [default: all pinned crates]
    #[arg(long = "crate", value_name = "NAME[@VERSION]")]
    crates: Vec<Published>,
    /// Work on this package instead, and judge by its tests
    #[arg(long, value_enum, conflicts_with_all = ["crates", "baseline", "only", "no_judge"])]
    package: Option<packages::Package>,
    /// Also put the same renames through rust-analyzer's own rename
    #[arg(long)]
    baseline: bool,
    /// Run only the picks with these numbers
    #[arg(long, value_name = "INDEX,..", value_delimiter = ',')]
    only: Vec<usize>,
    /// Count refusals and check undo, but build nothing
    #[arg(long)]
    no_judge: bool,
    /// Judge each change by itself instead of in groups; much slower
    #[arg(long, conflicts_with = "no_judge")]
    alone: bool,
    /// The binary to try [default: a release build]
    #[arg(long, value_name = "PATH")]
    binary: Option<PathBuf>,
}

pub fn run(options: &Options) -> Result<()> {
    let is_rename = options.operation == Operation::Rename;
    ensure!(is_rename || !options.baseline, "the server has a baseline only for --op rename");
    let binary = match &options.binary {
        Some(path) => path.canonicalize().with_context(|| format!("opening {}", path.display()))?,
        None => cargo::build_refactor(&["build", "--release", "--package", "refactor"])?,
    };
    if let Some(package) = options.package {
        crate::servers::ensure(&binary)?;
        return packages::soak(package, &binary, options);
    }
    ensure!(!options.operation.needs_a_package(), "this --op needs a --package");
    let logs = format!("soak/logs/{:?}-{}", options.operation, options.seed).to_lowercase();
    let logs = crates::scratch_folder(&logs)?;
    let chosen = if options.crates.is_empty() { crates::pinned() } else { options.crates.clone() };
    let mut results = Vec::new();
    for published in chosen {
        let name = published.to_string();
        eprintln!("{name}");
        let records = soak(&published, &binary, options).with_context(|| format!("in {name}"))?;
        // Going back to a few picks must not erase the evidence of the full run.
        let folder = if options.only.is_empty() { name.clone() } else { format!("{name}-only") };
        report::write_logs(&logs.join(folder), &records)?;
        results.push((name, records));
    }
    report::print(&results);
    if options.no_judge {
        println!("not judged: nothing was built, so done does not mean right");
    }
    println!("logs: {}", logs.display());
    let records = results.iter().flat_map(|(_, records)| records);
    let broken = records.filter(|record| matches!(record.tool, Outcome::Broken { .. })).count();
    ensure!(broken == 0, "{broken} broken");
    Ok(())
}

fn soak(published: &Published, binary: &Path, options: &Options) -> Result<Vec<Record>> {
    let folder = crates::scratch_folder(&format!("soak/{published}"))?;
    let lock = File::create(folder.join("lock"))?;
    if lock.try_lock().is_err() {
        eprintln!("  waiting for another soak of this crate");
        lock.lock()?;
    }
    let original = Tree::read(&published.source()?)?;
    let picks = chosen_picks(&original, options)?;
    let root = folder.join("work");

    let started = Instant::now();
    let tool = Tool::new(binary, &original, &root, &folder.join("state"))?;
    let mut records = Vec::new();
    for pick in picks {
        let started = Instant::now();
        let outcome = tool.attempt(&pick)?;
        eprintln!("  {pick}: {} in {:.1?}", report::summary(&outcome), started.elapsed());
        records.push(Record { pick, tool: outcome, baseline: None });
    }
    drop(tool);
    eprintln!("  refactor: {} picks in {:.1?}", records.len(), started.elapsed());

    if options.baseline {
        let started = Instant::now();
        let mut server = BareServer::start(&root, &folder.join("server-target"))?;
        for record in &mut records {
            record.baseline = Some(baseline::rename(&mut server, &root, &original, &record.pick)?);
        }
        eprintln!("  server: {} picks in {:.1?}", records.len(), started.elapsed());
    }
    if !options.no_judge {
        let judge = Judge::new(&original, &folder, options.operation)?;
        let started = Instant::now();
        mark_broken(&judge, &original, &mut records, options.alone)?;
        eprintln!("  judge: {} runs of cargo in {:.1?}", judge.cargo_runs(), started.elapsed());
    }
    Ok(records)
}

fn chosen_picks(original: &Tree, options: &Options) -> Result<Vec<Pick>> {
    let last = options.only.iter().max();
    let count = last.map_or(options.count, |last| last.saturating_add(1));
    let mut picks = picks::choose(original, options.operation, options.seed, count);
    if last.is_some() {
        ensure!(picks.len() == count, "there are only {} picks, numbered from 0", picks.len());
        picks.retain(|pick| options.only.contains(&pick.index));
    }
    Ok(picks)
}

fn mark_broken(judge: &Judge, original: &Tree, records: &mut [Record], alone: bool) -> Result<()> {
    let tools = records.iter().map(|record| (&record.pick, Some(&record.tool)));
    let servers = records.iter().map(|record| (&record.pick, record.baseline.as_ref()));
    let mut cases: Vec<Case> = Vec::new();
    let mut case_numbers = Vec::new();
    for (pick, outcome) in tools.chain(servers) {
        let Some(Outcome::Done(change)) = outcome else {
            case_numbers.push(None);
            continue;
        };
        // Where the server made the tool's change, one verdict serves both.
        let same = cases.iter().position(|it| it.pick.index == pick.index && it.change == change);
        case_numbers.push(same.or(Some(cases.len())));
        if same.is_none() {
            cases.push(Case { pick, change, is_the_tools: case_numbers.len() <= records.len() });
        }
    }
    let failures = judge.failures(&cases, alone)?;
    let (tools, servers): (Vec<_>, Vec<_>) =
        records.iter_mut().map(|it| (Some(&mut it.tool), it.baseline.as_mut())).unzip();
    for (outcome, number) in tools.into_iter().chain(servers).zip(case_numbers) {
        if let Some(outcome) = outcome
            && let Outcome::Done(change) = outcome
            && let Some(failure) = number.and_then(|number| failures.get(&number))
        {
            let diff = original.diff(&merge(original, &[change]));
            let (cause, detail) = (failure.cause.to_owned(), failure.output.clone());
            *outcome = Outcome::Broken { cause, detail, diff };
        }
    }
    Ok(())
}
