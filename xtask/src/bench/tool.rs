//! The `refactor` binary in one copy of a project, run as a user runs it.

use std::collections::BTreeSet;
use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use serde_json::Value;

use super::project::Function;
use super::timing::timed;

pub struct Tool {
    binary: PathBuf,
    pub root: PathBuf,
    pub home: PathBuf,
}

impl Tool {
    pub fn new(binary: &Path, root: &Path) -> Self {
        Self { binary: binary.into(), root: root.into(), home: root.with_extension("home") }
    }

    /// The same binary and state folder, in another work tree.
    pub fn in_work_tree(&self, root: &Path) -> Self {
        Self { binary: self.binary.clone(), root: root.into(), home: self.home.clone() }
    }

    /// Its output. A refusal is an error: it would be timed as if it had done the work.
    pub fn run(&self, arguments: &[&str], input: &str) -> Result<Vec<u8>> {
        let mut command = Command::new(&self.binary);
        command.args(arguments).current_dir(&self.root).env("REFACTOR_HOME", &self.home);
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = command.spawn().context("could not start refactor")?;
        child.stdin.take().context("it has no input")?.write_all(input.as_bytes())?;
        let output = child.wait_with_output()?;
        let said = String::from_utf8_lossy(&output.stderr);
        ensure!(output.status.success(), "`refactor {}` failed: {said}", arguments.join(" "));
        Ok(output.stdout)
    }

    pub fn time(&self, arguments: &[&str]) -> Result<f64> {
        timed(|| self.run(arguments, ""))
    }

    pub fn refs(&self, function: &Function) -> Result<f64> {
        self.time(&["refs", &function.symbol()])
    }

    /// Gives `function` its next name.
    pub fn rename(&self, function: &mut Function, flags: &[&str]) -> Result<f64> {
        let (symbol, name) = (function.symbol(), function.next_name());
        let time = self.time(&[&["rename", &symbol, &name], flags].concat())?;
        function.name = name;
        Ok(time)
    }

    /// A dry run, checked by the server, that adds an item to `file`.
    pub fn propose_item(&self, file: &str, number: usize) -> Result<f64> {
        let text = fs::read_to_string(self.root.join(file))?;
        let text = format!("{text}\n/// New.\npub struct Added{number};\n");
        timed(|| self.run(&["write", file, "--dry-run", "--verify", "analyzer"], &text))
    }

    /// The resident megabytes of the daemon and of its server.
    pub fn memory(&self) -> Result<[f64; 2]> {
        let [daemon, server] = self.processes()?;
        Ok([resident(&daemon)?, resident(&server)?])
    }

    /// The same for all of these together. A process that they share counts once.
    pub fn total_memory(tools: &[&Self]) -> Result<f64> {
        let processes = tools.iter().map(|it| it.processes()).collect::<Result<Vec<_>>>()?;
        BTreeSet::from_iter(processes.iter().flatten()).into_iter().map(|it| resident(it)).sum()
    }

    fn processes(&self) -> Result<[String; 2]> {
        let status: Value = serde_json::from_slice(&self.run(&["status", "--json"], "")?)?;
        Ok([&status["pid"], &status["servers"][0]["pid"]].map(Value::to_string))
    }
}

impl Drop for Tool {
    fn drop(&mut self) {
        let _ = self.run(&["stop"], "");
    }
}

fn resident(pid: &str) -> Result<f64> {
    let output = Command::new("ps").args(["-o", "rss=", "-p", pid]).output()?;
    let kibibytes = String::from_utf8_lossy(&output.stdout).trim().parse::<f64>();
    Ok(kibibytes.with_context(|| format!("there is no process {pid}"))? * 1024.0 / 1e6)
}
