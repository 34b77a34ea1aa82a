//! `test`: installs what the tests need, and runs them.

use std::ffi::OsString;

use anyhow::{Result, ensure};

use crate::{cargo, python_sdk, setup};

pub fn run(arguments: &[OsString], require_python: bool) -> Result<()> {
    // The tests' own build has the binary, so nothing is compiled twice.
    let refactor = cargo::build_refactor(&["test", "--workspace", "--no-run"])?;
    setup::ensure_tools(&refactor)?;
    setup::ensure_neovim();
    let mut tests = cargo::command();
    tests.args(["test", "--workspace", "--no-fail-fast"]).args(arguments);
    ensure!(tests.status()?.success(), "some tests failed");
    if !arguments.is_empty() && !require_python {
        return Ok(());
    }
    match python_sdk::install() {
        Ok(python) => python_sdk::check(&python, &refactor),
        Err(cause) if require_python => Err(cause),
        Err(cause) => {
            eprintln!(
                "The Rust tests passed. The test with the Python MCP SDK was NOT RUN: {cause:#}"
            );
            Ok(())
        }
    }
}
