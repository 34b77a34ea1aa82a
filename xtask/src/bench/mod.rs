//! `cargo xtask bench`: `refactor` side by side with the bare tools that it wraps.
//!
//! `docs/measurements.md` gives the method and the last results. A row is a variant of `Row` and a
//! function that adds lines to the `Table`.

mod bare;
mod edit;
mod gate_memory;
mod generated;
mod growth;
mod hook;
mod hook_report;
mod large;
mod project;
mod rows;
mod table;
mod timing;
mod tool;

use std::path::PathBuf;

use anyhow::{Result, ensure};
use clap::ValueEnum;

use self::large::Large;
use self::project::Project;
use self::rows::Bench;
use self::table::Table;
use crate::cargo;

#[derive(clap::Args)]
pub struct Options {
    /// The rows to measure [default: all]
    rows: Vec<Row>,
    /// Measure on this project; repeatable [default: all]
    #[arg(long = "on", value_name = "PROJECT")]
    projects: Vec<Project>,
    /// The projects of the `large` row; repeatable [default: all]
    #[arg(long = "large", value_name = "PROJECT")]
    large: Vec<Large>,
    /// How many of its ten symbols are renamed in each
    #[arg(long, default_value_t = 10, value_parser = clap::value_parser!(u8).range(1..=10))]
    symbols: u8,
    /// Samples for each median. Rows of a few milliseconds take at least five times as many
    #[arg(long, default_value_t = 7, value_parser = clap::value_parser!(u16).range(1..))]
    samples: u16,
    /// Measure this binary instead of a release build of the repository
    #[arg(long)]
    binary: Option<PathBuf>,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Row {
    /// The first answer, against the bare server's
    Cold,
    /// `rename` and `signature`, against the bare server's rename, references and diagnostics, and
    /// `cargo check` for the second
    Rename,
    /// `refs` right after a dry run, against settled `refs`
    DryRun,
    /// What `--verify compile` adds, against `cargo check`; and what its first use rebuilds
    Compile,
    /// The daemon's memory, against the server's
    Memory,
    /// `references` through `refactor lsp`, against the direct request
    Proxy,
    /// Finding that nothing changed, in the large generated workspace against the small one
    Unchanged,
    /// `edit`, against `sed -i` and `sync`
    Edit,
    /// Moves, large files, many uses and long output, each against a tenth of the size
    Growth,
    /// `hook` before an edit, against a parse; and after an idle command, against a process start
    Hook,
    /// `hook` after a change that breaks callers, against the bare server's diagnostics of their files
    HookReport,
    /// The peak memory of the parse gate, against that for a tenth of the size
    GateMemory,
    /// Large published projects in four languages: renames, compiling, a second work tree, memory
    Large,
}

pub fn run(options: &Options) -> Result<()> {
    let binary = match &options.binary {
        Some(binary) => binary.canonicalize()?,
        None => cargo::build_refactor(&["build", "--release", "--package", "refactor"])?,
    };
    // Outside this repository, whose own manifest would be part of every shadow.
    let scratch = tempfile::tempdir()?;
    let (scratch, samples) = (scratch.path(), usize::from(options.samples));
    let mut table = Table::start();
    for project in chosen(&options.projects) {
        let bench = Bench::new(project, &binary, scratch, samples);
        for row in chosen(&options.rows) {
            match row {
                Row::Cold => bench.cold(&mut table)?,
                Row::Rename => bench.rename(&mut table)?,
                Row::DryRun => bench.dry_run(&mut table)?,
                Row::Compile => bench.compile(&mut table)?,
                Row::Memory => bench.memory(&mut table)?,
                Row::Proxy => bench.proxy(&mut table)?,
                Row::Unchanged | Row::Edit | Row::Growth | Row::Hook => {}
                Row::HookReport | Row::GateMemory | Row::Large => {}
            }
        }
    }
    for row in chosen(&options.rows) {
        match row {
            Row::Unchanged => rows::unchanged(&binary, scratch, samples, &mut table)?,
            Row::Edit => edit::run(&binary, scratch, samples, &mut table)?,
            Row::Growth => growth::run(&binary, scratch, samples, &mut table)?,
            Row::Hook => hook::run(&binary, scratch, samples, &mut table)?,
            Row::HookReport => hook_report::run(&binary, scratch, samples, &mut table)?,
            Row::GateMemory => gate_memory::run(&binary, scratch, &mut table)?,
            Row::Large => {
                crate::servers::ensure(&binary)?;
                for project in chosen(&options.large) {
                    large::run(project, &binary, scratch, options.symbols.into(), &mut table)?;
                }
            }
            _ => {}
        }
    }
    ensure!(table.misses() == 0, "{} figures are over their bars", table.misses());
    Ok(())
}

/// In the order of their declaration. Naming none chooses all.
fn chosen<T: ValueEnum + Copy + PartialEq>(named: &[T]) -> impl Iterator<Item = T> {
    T::value_variants().iter().copied().filter(|it| named.is_empty() || named.contains(it))
}
