//! The rows that need a Rust project.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, SystemTime};

use anyhow::{Result, ensure};

use super::bare::Bare;
use super::project::{Function, Project};
use super::table::Table;
use super::timing::{in_turns, timed};
use super::tool::Tool;

const OPERATIONS: usize = 1_000;
/// About the least that an agent takes to read one answer and send the next request.
const THINKING: Duration = Duration::from_secs(2);

/// One project. Each row gets copies and servers of its own, so that rows can be chosen freely.
pub struct Bench<'a> {
    project: Project,
    binary: &'a Path,
    scratch: &'a Path,
    samples: usize,
}

impl<'a> Bench<'a> {
    pub fn new(project: Project, binary: &'a Path, scratch: &'a Path, samples: usize) -> Self {
        Self { project, binary, scratch, samples }
    }

    fn copy(&self) -> Result<PathBuf> {
        let root = tempfile::tempdir_in(self.scratch)?.keep().join("project");
        self.project.write(&root).and(Ok(root))
    }

    fn tool(&self) -> Result<Tool> {
        Ok(Tool::new(self.binary, &self.copy()?))
    }

    fn label(&self, function: &Function) -> String {
        format!("{}, `{}`", self.project.name(), function.name)
    }

    pub fn cold(&self, table: &mut Table) -> Result<()> {
        let (tool, root, [function, _]) = (self.tool()?, self.copy()?, self.project.functions());
        let [ours, bare] = in_turns(self.samples.div_ceil(2), |_| {
            let ours = tool.refs(&function)?;
            tool.run(&["stop"], "")?;
            let first_answer = || {
                let mut bare = Bare::start(&root)?;
                bare.references(&function).and(Ok(bare))
            };
            Ok([ours, timed(first_answer)?])
        })?;
        table.times("first `refs` from cold", self.project.name(), [&ours, &bare], Some(1.15));
        Ok(())
    }

    pub fn rename(&self, table: &mut Table) -> Result<()> {
        let (tool, mut bare) = (self.tool()?, Bare::start(&self.copy()?)?);
        for function in self.project.functions() {
            let (mut ours, mut theirs) = (function.clone(), function.clone());
            let [rename, bare, signature, compiled] = in_turns(self.samples, |round| {
                let change = [["--add", "extra: u8 = 0"], ["--remove", "extra"]][round % 2];
                let (rename, bare) =
                    (tool.rename(&mut ours, &[])?, timed(|| bare.rename(&mut theirs))?);
                let signature =
                    tool.time(&[&["signature", &ours.symbol()][..], &change].concat())?;
                Ok([rename, bare, signature, bare + timed(|| cargo_check(&tool, &function))?])
            })?;
            table.times("`rename`", &self.label(&function), [&rename, &bare], Some(1.5));
            table.times("`signature`", &self.label(&function), [&signature, &compiled], Some(1.5));
        }
        Ok(())
    }

    pub fn dry_run(&self, table: &mut Table) -> Result<()> {
        let (tool, [function, _]) = (self.tool()?, self.project.functions());
        let (file, on) = (self.project.widely_imported_file(), self.project.name());
        let [settled, after] = in_turns(self.samples, |round| {
            tool.refs(&function)?;
            let settled = tool.refs(&function)?;
            tool.propose_item(file, round)?;
            let after = tool.refs(&function)?;
            std::thread::sleep(THINKING / 4);
            Ok([settled, after])
        })?;
        table.times("`refs` right after a dry run", on, [&after, &settled], Some(2.0));

        // Any change on disk clears the daemon's cache, and this one gives the server no work.
        let forget = || fs::write(tool.root.join("notes.txt"), format!("{:?}", SystemTime::now()));
        let [settled, after, later] = in_turns(self.samples.div_ceil(2), |round| {
            let refs = || forget().map_err(Into::into).and_then(|()| tool.refs(&function));
            let settled = refs().and_then(|_| refs())?;
            let after = tool.propose_item(file, 100 + round).and_then(|_| refs())?;
            tool.propose_item(file, 200 + round)?;
            std::thread::sleep(THINKING);
            Ok([settled, after, refs()?])
        })?;
        table.times("the same, not remembered", on, [&after, &settled], None);
        table.times("the same, not remembered, 2 s later", on, [&later, &settled], None);
        Ok(())
    }

    pub fn compile(&self, table: &mut Table) -> Result<()> {
        let tool = self.tool()?;
        for (index, function) in self.project.functions().into_iter().enumerate() {
            let check = || cargo_check(&tool, &function);
            let (mut ours, verified) = (function.clone(), ["--verify", "compile"]);
            check()?;
            let start = SystemTime::now();
            tool.rename(&mut ours, &verified)?;
            if index == 0 && self.project == Project::SerdeJson {
                let [rebuilt, all] = third_party_units(&tool.home, start)?;
                let sides =
                    [format!("{rebuilt} units rebuilt"), format!("{all} third-party units")];
                let share = rebuilt as f64 / all as f64;
                table.line("first verification", self.project.name(), sides, share, Some(0.0));
            }
            let [added, cargo] = in_turns(self.samples, |_| {
                let plain = tool.rename(&mut ours, &[])?;
                Ok([tool.rename(&mut ours, &verified)? - plain, timed(check)?])
            })?;
            let measure = "added by `--verify compile`";
            table.times(measure, &self.label(&function), [&added, &cargo], Some(1.2));
        }
        Ok(())
    }

    pub fn proxy(&self, table: &mut Table) -> Result<()> {
        let (root, mut program) = (self.copy()?, Command::new(self.binary));
        program.arg("lsp").env("REFACTOR_HOME", root.with_extension("home"));
        let (mut ours, mut bare) = (Bare::start_as(program, &root)?, Bare::start(&self.copy()?)?);
        for function in self.project.functions() {
            // A request can take less than a millisecond, so a few samples would show only noise.
            let [ours, bare] = in_turns(40 * self.samples, |_| {
                Ok([timed(|| ours.references(&function))?, timed(|| bare.references(&function))?])
            })?;
            table.times(
                "`references` through `lsp`",
                &self.label(&function),
                [&ours, &bare],
                Some(1.2),
            );
        }
        Ok(())
    }

    pub fn memory(&self, table: &mut Table) -> Result<()> {
        let (tool, mut functions) = (self.tool()?, self.project.functions());
        let mut report = |measure: &str| {
            table.megabytes(measure, self.project.name(), tool.memory()?, 0.1);
            anyhow::Ok(())
        };
        tool.refs(&functions[0])?;
        report("the daemon's memory")?;
        for number in 0..OPERATIONS {
            let function = &mut functions[number / 50 % 2];
            match number % 50 {
                0 => tool.rename(function, &[])?,
                1 => tool.propose_item(self.project.widely_imported_file(), number)?,
                step if step % 4 == 0 => tool.time(&["check", function.file])?,
                _ => tool.refs(function)?,
            };
        }
        report("the same after 1,000 operations")
    }
}

/// In place, for all that compiles the uses of `function`.
fn cargo_check(tool: &Tool, function: &Function) -> Result<()> {
    let first = [&["check", "--all-targets", "--keep-going"], function.packages].concat();
    for arguments in [&first, function.hidden_uses].into_iter().filter(|it| !it.is_empty()) {
        // A published crate's benchmarks may need a nightly compiler, so it may fail.
        Command::new("cargo").args(arguments).current_dir(&tool.root).output()?;
    }
    Ok(())
}

/// `refs` of a function in the same tiny crate of both workspaces.
pub fn unchanged(binary: &Path, scratch: &Path, samples: usize, table: &mut Table) -> Result<()> {
    let tool = |project| Bench::new(project, binary, scratch, samples).tool();
    let (large, small) = (tool(Project::Large)?, tool(Project::Small)?);
    let [_, function] = Project::Small.functions();
    let [large, small] =
        in_turns(samples * 5, |_| Ok([large.refs(&function)?, small.refs(&function)?]))?;
    let on = "20,000 files against 2,000";
    table.times("`refs` when nothing changed", on, [&large, &small], Some(2.0));
    Ok(())
}

/// How many of the shadow's units of other crates than serde_json cargo has built since `start`, and
/// how many there are.
fn third_party_units(home: &Path, start: SystemTime) -> Result<[usize; 2]> {
    let (mut pending, mut units) = (vec![home.to_owned()], BTreeSet::new());
    while let Some(folder) = pending.pop() {
        let in_shadow = folder.strip_prefix(home)?.iter().any(|part| part == "shadow");
        for entry in fs::read_dir(&folder)? {
            let entry = entry?;
            if !(in_shadow && folder.ends_with(".fingerprint")) {
                pending.extend(entry.file_type()?.is_dir().then(|| entry.path()));
            } else if !entry.file_name().to_string_lossy().starts_with("serde_json-") {
                let written = fs::read_dir(entry.path())?.map(|it| it?.metadata()?.modified());
                let written = written.collect::<Result<Vec<_>, _>>()?;
                units.insert((entry.path(), written.iter().any(|at| *at >= start)));
            }
        }
    }
    ensure!(!units.is_empty(), "the shadow holds no third-party crate");
    Ok([units.iter().filter(|(_, is_new)| *is_new).count(), units.len()])
}
