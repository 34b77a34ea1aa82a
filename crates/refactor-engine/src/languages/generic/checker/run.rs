//! Starts a checker's programs in the copy, and gathers what they report.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use refactor_lsp::{Checker, Driver, Profile};
use refactor_process::{Budget, Environment, RunError};
use refactor_shadow::ShadowTree;
use refactor_syntax::Dialect;
use refactor_text::{Encoding, Position, TextRange};

use super::messages::{self, Message};
use super::projects::Projects;
use crate::api::report::Severity;
use crate::api::{Result, count};
use crate::semantics::{Compiled, Finding, link_packages};
use crate::workspace::Source;

pub(super) struct Run<'a> {
    pub root: &'a Path,
    pub checker: &'a Checker,
    pub projects: &'a Projects,
    pub copy: &'a mut ShadowTree,
    /// The real files that the checker is known to have judged.
    pub read: BTreeSet<PathBuf>,
    pub checked: Compiled,
    budget: &'a Budget,
    profile: &'a Profile,
    callers: &'a Environment,
    /// The caller's, as the current project needs it.
    environment: Environment,
    sources: HashMap<PathBuf, Option<Arc<Source>>>,
}

pub(super) struct Output {
    pub stdout: String,
    pub stderr: String,
    pub has_passed: bool,
    /// Whether its status is the usual one for findings, and not that of a crash.
    pub has_findings: bool,
}

impl Output {
    pub fn lines(&self) -> impl Iterator<Item = &str> {
        self.stdout.lines().chain(self.stderr.lines())
    }
}

impl<'a> Run<'a> {
    pub fn new(
        root: &'a Path,
        callers: &'a Environment,
        budget: &'a Budget,
        (profile, checker): (&'a Profile, &'a Checker),
        projects: &'a Projects,
        copy: &'a mut ShadowTree,
    ) -> Self {
        let (read, environment, sources) = Default::default();
        let checked = Compiled { is_idle: true, ..Compiled::default() };
        Self {
            root,
            checker,
            projects,
            copy,
            read,
            checked,
            budget,
            profile,
            callers,
            environment,
            sources,
        }
    }

    pub fn name(&self, path: &Path) -> String {
        let relative = path.strip_prefix(self.root).unwrap_or(path);
        if relative.as_os_str().is_empty() {
            "the root".into()
        } else {
            relative.display().to_string()
        }
    }

    /// Gives the programs that follow this project's packages and tools.
    pub fn enter(&mut self, project: &Path) -> Result<()> {
        let mut environment = self.profile.environment(self.root, self.callers);
        link_packages(self.copy, self.profile, (self.root, project), &mut environment)?;
        let local = project
            .ancestors()
            .flat_map(|folder| self.profile.local_folders.iter().map(|it| folder.join(it)));
        let local = local.filter(|it| self.projects.program_folders.contains(it));
        if let Ok(path) = std::env::join_paths(local.chain(environment.search_path())) {
            environment.set("PATH", path.to_string_lossy());
        }
        self.environment = environment;
        Ok(())
    }

    /// Runs the first of `commands` that is installed, with `more` arguments.
    pub fn output(
        &mut self,
        folder: &Path,
        commands: &[Vec<String>],
        more: &[String],
    ) -> Result<Option<Output>> {
        for (program, arguments) in commands.iter().filter_map(|it| it.split_first()) {
            self.budget.progress(&format!("running {program}"));
            let mut command = self.environment.command(program);
            command.args(arguments).args(more).current_dir(folder).env("PWD", folder);
            let output = match refactor_process::run(&mut command, b"", self.budget) {
                Err(RunError::Io(cause)) if cause.kind() == std::io::ErrorKind::NotFound => {
                    continue;
                }
                output => output?,
            };
            self.checked.is_idle = false;
            let text = |bytes| messages::without_colours(&String::from_utf8_lossy(bytes));
            let (stdout, stderr) = (text(&output.stdout), text(&output.stderr));
            return Ok(Some(Output {
                stdout,
                stderr,
                has_passed: output.status.success(),
                has_findings: output.status.code() == Some(1),
            }));
        }
        let programs: Vec<_> =
            commands.iter().filter_map(|it| it.first().map(String::as_str)).collect();
        self.checked.is_missing = true;
        self.checked
            .unreached
            .push(format!("the changed files ({} is not installed)", programs.join(" or ")));
        Ok(None)
    }

    /// Runs a checker that prints one message a line, and may name the files that it reads.
    pub fn judge(
        &mut self,
        folder: &Path,
        commands: &[Vec<String>],
        more: &[String],
    ) -> Result<()> {
        let Some(output) = self.output(folder, commands, more)? else { return Ok(()) };
        let listed =
            output.lines().map(|it| it.trim_start_matches('.').strip_prefix(' ').unwrap_or(it));
        let named = listed.chain(commands.iter().flatten().map(String::as_str));
        self.read.extend(self.real_files(folder, named));
        let earlier = self.checked.findings.len();
        for message in output.lines().filter_map(messages::parse) {
            self.report(
                folder,
                Message { is_error: message.is_error && !output.has_passed, ..message },
            );
        }
        self.require_a_reason(&output, earlier);
        Ok(())
    }

    pub fn real_files<'n>(
        &self,
        folder: &Path,
        names: impl Iterator<Item = &'n str>,
    ) -> Vec<PathBuf> {
        let files = names.map(|it| folder.join(it)).filter(|it| it.is_file());
        files.filter_map(|it| self.copy.real(&it)).collect()
    }

    /// Records a message, and says whether its file exists.
    pub fn report(&mut self, folder: &Path, message: Message) -> bool {
        let source = self.sources.entry(folder.join(message.path)).or_insert_with_key(|copy| {
            let real = self.copy.real(copy).unwrap_or(copy.clone());
            Some(Arc::new(Source::new(
                self.root,
                real,
                std::fs::read(copy).ok()?,
                Dialect::default(),
            )))
        });
        let Some(source) = source.clone() else { return false };
        let (text, lines) = source.tool_lines(self.checker.driver == Driver::Tsc);
        let line = message.line.saturating_sub(1);
        let at = |column| lines.offset(text, Position { line, column }, Encoding::Chars);
        let offset = at(message.column.saturating_sub(1)).or_else(|_| at(0)).unwrap_or_default();
        self.checked.findings.push(Finding {
            source: Some(source),
            range: TextRange::empty(offset),
            severity: if message.is_error { Severity::Error } else { Severity::Warning },
            code: Some(message.code.unwrap_or("error").to_owned()),
            message: self.copy.with_real_paths(message.text),
        });
        true
    }

    /// An error that has no place. Without a code it is a failure of the checker itself.
    pub fn report_unplaced(&mut self, code: Option<&str>, text: &str) {
        self.checked.findings.push(Finding {
            source: None,
            range: TextRange::default(),
            severity: Severity::Error,
            code: code.map(String::from),
            message: self.copy.with_real_paths(text),
        });
    }

    /// A run that failed must not read as clean. Its own findings follow the `earlier` ones.
    pub fn require_a_reason(&mut self, output: &Output, earlier: usize) {
        // ty fails for a mere warning too.
        let mut findings = self.checked.findings[earlier..].iter();
        let has_reason = findings.any(|it| {
            it.severity == Severity::Error || output.has_findings && output.stderr.is_empty()
        });
        if !output.has_passed && !has_reason {
            let mut lines = output.stderr.lines().chain(output.stdout.lines());
            let is_telling = |it: &&str| !it.trim().is_empty() && !it.starts_with('.');
            self.report_unplaced(None, lines.find(is_telling).unwrap_or("it failed in silence"));
        }
    }

    pub fn finish(mut self) -> Compiled {
        if self.checker.driver != Driver::Command && self.checked.unreached.is_empty() {
            let is_unread =
                |it: &&PathBuf| !self.read.contains(*it) && self.copy.path_of(it).is_file();
            let unread = self.projects.changed.iter().filter(is_unread);
            self.checked.unreached = unread
                .map(|it| format!("{} (its project does not build it here)", self.name(it)))
                .collect();
        }
        // Beside changed code, a file that the checker does not read is no part of its verdict.
        let inputs = self.projects.inputs.iter().filter(|_| self.projects.changed.is_empty());
        let unread =
            inputs.filter(|it| !self.read.contains(*it) && self.copy.path_of(it).is_file());
        let gaps =
            Vec::from_iter(unread.map(|it| format!("the checker does not read {}", self.name(it))));
        self.checked.gaps.extend(gaps);
        self.checked.unreached.dedup();
        let foreign = self
            .projects
            .foreign
            .iter()
            .map(|it| format!("{} (it cannot read this kind of file)", self.name(it)));
        self.checked.unreached.extend(Vec::from_iter(foreign));
        if self.projects.left_out > 0 {
            let projects = count(self.projects.left_out, "more project");
            self.checked.gaps.push(format!("{projects} may use the change"));
        }
        // Several runs may have read one file.
        let mut seen = HashSet::new();
        self.checked.findings.retain(|it| {
            seen.insert((
                it.source.as_ref().map(|it| it.path.clone()),
                it.range,
                it.message.clone(),
            ))
        });
        self.checked
    }
}
