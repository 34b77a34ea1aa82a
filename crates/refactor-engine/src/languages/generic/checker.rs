//! The language's own checker, as its profile names it, run on the shadow's copy of the tree.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use refactor_lsp::{Checker, Profile};
use refactor_process::{Budget, Environment, RunError};
use refactor_shadow::{Job, ShadowTree};
use refactor_syntax::Dialect;
use refactor_text::{Encoding, Position, TextRange};

use super::{compile_commands, messages};
use crate::api::report::Severity;
use crate::api::{Error, Result};
use crate::semantics::{Compiled, Compiler, Finding, State};
use crate::workspace::{Source, View};

/// Checks the projects that `paths` are in.
pub(super) struct ProfileChecker<'a> {
    pub state: &'a State,
    pub environment: &'a Environment,
    pub profile: Profile,
    pub paths: Vec<PathBuf>,
    /// The files that the plan writes. One of them may make a project.
    pub written: Vec<PathBuf>,
}

impl Compiler for ProfileChecker<'_> {
    fn run(&self, view: &View, budget: &Budget) -> Result<Compiled> {
        let Self { state, environment, profile, paths, .. } = self;
        let Some(checker) = &profile.checker else {
            let reason = format!("the files of [servers.{}] (it names no `checker`)", profile.name);
            return Ok(Compiled { unreached: vec![reason], ..Compiled::default() });
        };
        let overlay = view.bytes();
        let job = Job {
            overlay: &overlay,
            changed: paths,
            feature_sets: &[],
            args: None,
            doc_tests: &[],
            conditions: &[],
            environment,
        };
        state.state_dir()?;
        state.shadow.with_copy(&job, budget, |copy| {
            let (read, checked) = Default::default();
            let mut run = Run {
                root: &state.root,
                environment,
                budget,
                profile,
                checker,
                copy,
                read,
                checked,
            };
            let projects: BTreeSet<_> = paths.iter().map(|it| run.project_of(it)).collect();
            for project in &projects {
                run.project(project, paths)?;
            }
            let exists = |path: &&PathBuf| run.copy.path_of(path).is_file();
            let says_what_it_reads = checker.is_database || !checker.list.is_empty();
            let unread = paths
                .iter()
                .filter(exists)
                .filter(|it| says_what_it_reads && !run.read.contains(*it));
            let unread: BTreeSet<_> = unread
                .map(|it| format!("{} (its project does not build it here)", run.name(it)))
                .collect();
            if run.checked.unreached.is_empty() {
                run.checked.unreached.extend(unread);
            }
            Ok(run.checked)
        })?
    }

    fn obstacle(&self) -> Option<String> {
        let Some(checker) = &self.profile.checker else {
            return Some(format!("[servers.{}] names no `checker`", self.profile.name));
        };
        // A checker that lists its files takes them from the project.
        let needs_a_project = checker.is_database || !checker.list.is_empty();
        let folders = self.paths.iter().flat_map(|it| it.ancestors().skip(1));
        let has_one = folders
            .filter(|it| it.starts_with(&self.state.root))
            .flat_map(|folder| checker.markers.iter().map(|it| folder.join(it)))
            .any(|it| it.is_file() || self.written.contains(&it));
        let marker = checker.markers.first().filter(|_| needs_a_project && !has_one)?;
        Some(format!("there is no {marker} to compile the changed files by"))
    }

    fn doubt(&self, old: &[Finding]) -> Option<String> {
        let failure = old.iter().find(|it| it.source.is_none());
        let may_hide =
            !old.is_empty() && self.profile.checker.as_ref().is_some_and(|it| it.stops_early);
        failure
            .map(|it| format!("the checker fails before and after the change: {}", it.message))
            .or(may_hide
                .then(|| "errors that were there before keep the checker from reading on".into()))
    }
}

struct Run<'a> {
    root: &'a Path,
    environment: &'a Environment,
    budget: &'a Budget,
    profile: &'a Profile,
    checker: &'a Checker,
    copy: &'a mut ShadowTree,
    /// The real files that the checker says that it has read.
    read: BTreeSet<PathBuf>,
    checked: Compiled,
}

impl Run<'_> {
    fn name(&self, path: &Path) -> String {
        path.strip_prefix(self.root).unwrap_or(path).display().to_string()
    }

    fn project_of(&self, path: &Path) -> PathBuf {
        let root = self.root;
        let is_project = |folder: &&Path| {
            self.checker.markers.iter().any(|it| self.copy.path_of(&folder.join(it)).is_file())
        };
        path.ancestors()
            .skip(1)
            .take_while(|it| it.starts_with(root))
            .find(is_project)
            .unwrap_or(root)
            .to_owned()
    }

    fn project(&mut self, project: &Path, paths: &[PathBuf]) -> Result<()> {
        for installed in project
            .ancestors()
            .flat_map(|folder| self.checker.installed.iter().map(|it| folder.join(it)))
        {
            self.copy
                .link_packages(&installed)
                .map_err(|cause| Error::io("link", &installed, &cause))?;
        }
        let folder = self.copy.path_of(project);
        if self.checker.is_database {
            let database =
                self.checker.markers.iter().map(|it| project.join(it)).find(|it| it.is_file());
            let commands =
                database.map(|it| compile_commands::for_files(&it, paths, self.root, self.copy));
            for (folder, words) in commands.transpose()?.unwrap_or_default() {
                self.first_installed(&folder, &[words], true)?;
            }
            return Ok(());
        }
        self.first_installed(&folder, &self.checker.commands, true)?;
        match &self.checker.list {
            list if list.is_empty() => Ok(()),
            list => self.first_installed(&folder, std::slice::from_ref(list), false),
        }
    }

    fn first_installed(
        &mut self,
        folder: &Path,
        commands: &[Vec<String>],
        is_judged: bool,
    ) -> Result<()> {
        let (environment, budget) =
            (self.profile.environment(self.root, self.environment), self.budget);
        for (program, arguments) in commands.iter().filter_map(|it| it.split_first()) {
            budget.progress(&format!("running {program}"));
            let output = match refactor_process::run(
                environment.command(program).args(arguments).current_dir(folder),
                b"",
                budget,
            ) {
                Err(RunError::Io(cause)) if cause.kind() == std::io::ErrorKind::NotFound => {
                    continue;
                }
                output => output?,
            };
            let text = [output.stdout, output.stderr]
                .map(|it| String::from_utf8_lossy(&it).into_owned())
                .join("\n");
            let listed = text
                .lines()
                .map(|it| it.trim_start_matches('.').strip_prefix(' ').unwrap_or(it))
                .chain(arguments.iter().map(String::as_str));
            self.read.extend(
                listed
                    .map(|it| folder.join(it))
                    .filter(|it| it.is_file())
                    .filter_map(|it| self.copy.real(&it)),
            );
            if is_judged {
                self.note(folder, &text, output.status.success());
            }
            return Ok(());
        }
        let programs: Vec<_> =
            commands.iter().filter_map(|it| it.first().map(String::as_str)).collect();
        self.checked.is_missing = true;
        self.checked
            .unreached
            .push(format!("the changed files ({} is not installed)", programs.join(" or ")));
        Ok(())
    }

    fn note(&mut self, folder: &Path, output: &str, has_passed: bool) {
        let finding = |message: messages::Message| {
            let copy = folder.join(message.path);
            let source = Source::new(
                self.root,
                self.copy.real(&copy).unwrap_or(copy.clone()),
                std::fs::read(&copy).ok()?,
                Dialect::default(),
            );
            let at = |column| {
                source.lines().offset(
                    &source.text,
                    Position { line: message.line.saturating_sub(1), column },
                    Encoding::Chars,
                )
            };
            let offset =
                at(message.column.saturating_sub(1)).or_else(|_| at(0)).unwrap_or_default();
            Some(Finding {
                source: Some(Arc::new(source)),
                range: TextRange::empty(offset),
                severity: if message.is_error && !has_passed {
                    Severity::Error
                } else {
                    Severity::Warning
                },
                code: Some(message.code.unwrap_or("error").to_owned()),
                message: self.copy.with_real_paths(message.text),
            })
        };
        let mut found: Vec<_> =
            output.lines().filter_map(messages::parse).filter_map(finding).collect();
        if !has_passed && found.iter().all(|it| it.severity != Severity::Error) {
            let message = self.copy.with_real_paths(
                output.lines().find(|it| !it.trim().is_empty()).unwrap_or("it failed in silence"),
            );
            found.push(Finding {
                source: None,
                range: TextRange::default(),
                severity: Severity::Error,
                code: None,
                message,
            });
        }
        self.checked.findings.extend(found);
    }
}
