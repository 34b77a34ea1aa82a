//! The judge's own copy of the crate, and cargo set up to build it as cheaply as possible.

use std::cell::Cell;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::cargo;
use crate::soak::process::{self, Finished};

/// Raise it when the meaning of a cached verdict changes.
const CACHE_FORMAT: u32 = 1;

pub struct Checkout {
    pub root: PathBuf,
    pub cargo_runs: Cell<usize>,
    /// Whether the compiler reports warnings.
    pub lints: bool,
    folder: PathBuf,
    cache_key: String,
}

impl Checkout {
    pub fn new(folder: &Path, lints: bool) -> Result<Self> {
        let compiler = process::run(std::process::Command::new("rustc").arg("-vV"))?.stdout;
        Ok(Self {
            root: folder.join("judged"),
            cargo_runs: Cell::new(0),
            lints,
            folder: folder.to_owned(),
            cache_key: format!("{CACHE_FORMAT} {compiler}"),
        })
    }

    pub fn cargo(&self, first: &[&str], rest: &[String]) -> Result<Finished> {
        self.cargo_runs.set(self.cargo_runs.get() + 1);
        let mut command = cargo::command();
        command.args(["--offline", "--color=never"]).args(first).args(rest).current_dir(&self.root);
        command.env("CARGO_TARGET_DIR", self.folder.join("judge-target"));
        command.envs([
            (
                "CARGO_ENCODED_RUSTFLAGS",
                if self.lints { "--cap-lints=warn" } else { "--cap-lints=allow" },
            ),
            ("CARGO_ENCODED_RUSTDOCFLAGS", "--cap-lints=allow"),
            ("CARGO_INCREMENTAL", "1"),
            ("CARGO_PROFILE_DEV_DEBUG", "false"),
            ("CARGO_PROFILE_TEST_DEBUG", "false"),
            ("RUST_BACKTRACE", "0"),
        ]);
        process::run(&mut command)
    }

    /// A verdict on the unchanged crate, worked out once for each compiler.
    pub fn cached<T: Serialize + DeserializeOwned>(
        &self,
        name: &str,
        work_out: impl FnOnce() -> Result<T>,
    ) -> Result<T> {
        let file = self.folder.join(format!("before-{name}.json"));
        let stored = fs::read(&file).ok().and_then(|it| serde_json::from_slice(&it).ok());
        if let Some((_, verdict)) = stored.filter(|it: &(String, T)| it.0 == self.cache_key) {
            return Ok(verdict);
        }
        eprintln!("  finding the {name} that pass before any change");
        let verdict = work_out()?;
        fs::write(file, serde_json::to_vec_pretty(&(&self.cache_key, &verdict))?)?;
        Ok(verdict)
    }
}

/// The names in the test harness's lines that end in `verdict`, such as `ok`.
pub fn tests_with<'a>(verdict: &'a str, output: &'a str) -> impl Iterator<Item = &'a str> {
    let results = output.lines().filter_map(|it| it.strip_prefix("test ")?.rsplit_once(" ... "));
    results.filter(move |(_, result)| *result == verdict).map(|(name, _)| name)
}
