//! `fuzz`: runs the tests named `fuzz_...` for longer, and on other inputs, than `cargo test` does.

use std::hash::{BuildHasher, RandomState};

use anyhow::Result;

use crate::cargo;

#[derive(clap::Args)]
pub struct Options {
    /// The start of a target's name, such as `journal` [default: all]
    target: Option<String>,
    /// Chooses the inputs [default: a random one]
    #[arg(long)]
    seed: Option<u64>,
    /// Inputs for each target
    #[arg(long, default_value_t = 100_000)]
    cases: u64,
}

pub fn run(Options { target, seed, cases }: Options) -> Result<()> {
    let seed = seed.unwrap_or_else(|| RandomState::new().hash_one(0) >> 32);
    println!("fuzzing with seed {seed}");
    let mut tests = cargo::command();
    tests.args(["test", "--workspace", "--lib", "--no-fail-fast"]);
    tests.arg(format!("::fuzz_{}", target.unwrap_or_default()));
    cargo::succeed(tests.env("FUZZ_SEED", seed.to_string()).env("FUZZ_CASES", cases.to_string()))
}
