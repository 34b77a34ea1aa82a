//! Carries out an archive's script.

use std::collections::BTreeMap;
use std::fs::File;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};

use super::archive::{Archive, Case, Line, words};
use super::program::{self, Program};
use super::{FIXTURES, expectations, marks};
use crate::project::{MANIFEST, Project};
use crate::tree::{self, Tree};

const REFACTORINGS: [&str; 7] =
    ["rename", "rewrite", "signature", "move", "delete", "action", "batch"];

pub struct Scenario {
    pub project: Project,
    /// The marked text that each file was last given.
    pub marked: BTreeMap<PathBuf, String>,
    pub variables: BTreeMap<String, String>,
    /// What `reset` goes back to.
    start: Snapshot,
    formats: bool,
}

#[derive(Clone, Default)]
pub struct Snapshot {
    tree: Tree,
    marked: BTreeMap<PathBuf, String>,
}

/// Each step, with the expectations under it.
fn steps(case: &Case) -> impl Iterator<Item = (&Line, &[Line])> {
    case.script.chunk_by(|_, next| next.indented).map(|group| (&group[0], &group[1..]))
}

impl Scenario {
    pub fn new(Archive { root, files, .. }: &Archive) -> Result<Self> {
        let project = Project::empty(root.as_deref().unwrap_or("project"));
        let (marked, variables, start) = Default::default();
        let mut scenario = Self { project, marked, variables, start, formats: false };
        if files.iter().any(|(path, _)| path.starts_with("src/")) {
            scenario.write("Cargo.toml", MANIFEST.to_owned())?;
        }
        for (path, marked) in files {
            scenario.write(path, marked.clone())?;
        }
        if scenario.project.path("Cargo.toml").exists() {
            scenario.project.lock_dependencies();
        }
        scenario.start = scenario.snapshot();
        Ok(scenario)
    }

    pub fn run(&mut self, case: &Case) -> Result<()> {
        self.variables.clear();
        for (step, expected) in steps(case) {
            ensure!(!step.indented, "{}: this follows no command", step.place());
            if step.verb == "$" {
                self.command(step, expected)
            } else {
                ensure!(expected.is_empty(), "{}: only a command has expectations", step.place());
                self.outside_step(step)
            }
            .with_context(|| step.place())?;
        }
        Ok(())
    }

    /// Leaves the project as the case would if it passed, without running its commands.
    pub fn assume(&mut self, case: &Case) -> Result<()> {
        for (step, expected) in steps(case) {
            match step.verb.as_str() {
                "run" => {}
                "$" => {
                    let tree = expectations::changed(self, self.project.tree(), expected)?;
                    tree.restore(&self.project.world);
                }
                _ => self.outside_step(step).with_context(|| step.place())?,
            }
        }
        Ok(())
    }

    pub fn snapshot(&self) -> Snapshot {
        Snapshot { tree: self.project.tree(), marked: self.marked.clone() }
    }

    pub fn restore(&mut self, snapshot: &Snapshot) {
        snapshot.tree.restore(&self.project.world);
        self.marked = snapshot.marked.clone();
    }

    fn write(&mut self, path: &str, marked: String) -> Result<()> {
        self.project.write(path, marks::bytes(&marked)?);
        self.marked.insert(self.project.path(path), marked);
        Ok(())
    }

    fn marked_text(&self, path: &str) -> Result<&str> {
        Ok(self.marked.get(&self.project.path(path)).context("the archive gave no such file")?)
    }

    fn command(&mut self, line: &Line, expected: &[Line]) -> Result<()> {
        let text = line.text(&self.variables);
        let mut arguments = words(&text)?;
        // Formatting would hide what a planner writes.
        if !self.formats && arguments.iter().any(|it| REFACTORINGS.contains(it)) {
            arguments.insert(0, "--no-format");
        }
        let program = expected.iter().find(|it| program::VERBS.contains(&&*it.verb));
        let program = program.map(|it| Program::run_before(&self.project, it)).transpose()?;
        let before = self.project.tree();
        let finished = self.project.start(&arguments, &marks::bytes(&line.block)?).finish();
        let with_output = |error| anyhow::anyhow!("{error:#}\n{finished}");
        expectations::check_exit(&arguments, &finished, expected).map_err(with_output)?;
        expectations::check(self, before.clone(), &finished, expected).map_err(with_output)?;
        if let Some(program) = program {
            return program.run_after(&self.project, &finished).map_err(with_output);
        }
        let is_action = arguments.contains(&"action") || line.block.contains("\"action\"");
        let changes =
            || program::planned_diff(&finished).is_some() || self.project.tree() != before;
        ensure!(!(is_action && changes()), "an action needs `same-output` or `mended-output`");
        Ok(())
    }

    fn outside_step(&mut self, line: &Line) -> Result<()> {
        let (text, block) = (line.text(&self.variables), &line.block);
        match (line.verb.as_str(), &words(&text)?[..]) {
            ("write", [path]) => self.write(path, block.clone())?,
            ("prepend", [path]) => self.write(path, [block, self.marked_text(path)?].concat())?,
            ("append", [path]) => self.write(path, [self.marked_text(path)?, block].concat())?,
            ("write-quietly", [path]) => {
                let before = self.project.path(path).metadata()?;
                self.write(path, block.clone())?;
                let file = File::options().append(true).open(self.project.path(path))?;
                ensure!(file.metadata()?.len() == before.len(), "the size has to stay the same");
                file.set_modified(before.modified()?)?;
            }
            ("remove", [path]) => {
                self.marked.remove(&self.project.path(path));
                tree::remove(&self.project.path(path));
            }
            ("run" | "prepare", command @ [_, ..]) => {
                let finished = self.project.tool(command);
                ensure!(finished.status.success(), "{finished}");
            }
            ("formatting", []) => self.formats = true,
            ("reset", []) => self.restore(&self.start.clone()),
            ("env", [name, value]) => {
                self.project.environment.insert((*name).into(), value.into());
            }
            ("server", [behaviour, encoding]) => {
                self.project.use_server(behaviour, encoding);
            }
            ("state", [folder]) => self.project.use_state(&Path::new(FIXTURES).join(folder)),
            ("seal", [folder]) => self.project.seal(folder),
            _ => bail!("there is no such step"),
        }
        Ok(())
    }
}
