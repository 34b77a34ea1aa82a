//! `demo`: a verified rename and a refused one, on a copy of a small crate.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Result, ensure};
use tempfile::TempDir;

use crate::{cargo, setup};

const REFUSED: i32 = 5;
const CALLERS: &str = "src/statement.rs";

pub fn run() -> Result<()> {
    run_with(setup::run()?)
}

pub fn run_with(refactor: PathBuf) -> Result<()> {
    let demo = Demo { refactor, scratch: tempfile::tempdir()? };
    copy_folder(&cargo::repository().join("tests/fixtures/demo"), &demo.root())?;

    println!("\n# In a copy of tests/fixtures/demo: a rename, compiled before it is written.");
    demo.show(&["rename", "Invoice::total", "amount_due", "--verify", "compile"], 0)?;
    println!("\n# This one would compile, but a call would reach a local closure instead.");
    demo.show(&["rename", "money::format_cents", "label"], REFUSED)?;
    println!("\n# Another program pushes the callers down four lines, and tells no one.");
    demo.prepend(CALLERS, "//! Statements.\n//!\n//! One line for each invoice.\n\n")?;
    let add = ["signature", "Invoice::amount_due", "--add", "discount: u64 = 0"];
    demo.show(&[&add[..], &["--verify", "compile"]].concat(), 0)?;
    println!("\n# Each call got its argument. Where the method was a value, there is a closure.");
    demo.show(&["refs", "Invoice::amount_due"], 0)?;
    println!("\n# The refused rename left no trace.");
    demo.show(&["log"], 0)
}

struct Demo {
    refactor: PathBuf,
    scratch: TempDir,
}

impl Demo {
    fn root(&self) -> PathBuf {
        self.scratch.path().join("invoices")
    }

    fn command(&self) -> Command {
        let mut command = Command::new(&self.refactor);
        command.current_dir(self.root()).env("REFACTOR_HOME", self.scratch.path().join("state"));
        command
    }

    fn prepend(&self, file: &str, text: &str) -> Result<()> {
        let path = self.root().join(file);
        Ok(fs::write(&path, text.to_owned() + &fs::read_to_string(&path)?)?)
    }

    fn show(&self, arguments: &[&str], expected: i32) -> Result<()> {
        let quoted = |it: &&str| if it.contains(' ') { format!("'{it}'") } else { it.to_string() };
        println!("$ refactor {}", arguments.iter().map(quoted).collect::<Vec<_>>().join(" "));
        let status = self.command().args(arguments).status()?;
        ensure!(status.code() == Some(expected), "expected exit status {expected}, got {status}");
        Ok(())
    }
}

impl Drop for Demo {
    fn drop(&mut self) {
        let _ = self.command().arg("stop").stdout(Stdio::null()).status();
    }
}

fn copy_folder(from: &Path, to: &Path) -> Result<()> {
    fs::create_dir(to)?;
    for entry in fs::read_dir(from)? {
        let entry = entry?;
        let target = to.join(entry.file_name());
        if !entry.file_type()?.is_dir() {
            fs::copy(entry.path(), target)?;
        } else if entry.file_name() != "target" {
            copy_folder(&entry.path(), &target)?;
        }
    }
    Ok(())
}
