//! The language's own checker, as its profile names it, run on the shadow's copy of the tree.

mod compile_commands;
mod go;
mod inputs;
mod messages;
mod projects;
mod run;
mod tsc;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use refactor_lsp::{Driver, Profile};
use refactor_process::{Budget, Environment};
use refactor_shadow::Job;

pub(super) use self::inputs::includers;
use self::projects::Projects;
pub(super) use self::projects::is_index;
use self::run::Run;
use crate::api::{Error, Result};
use crate::semantics::{Compiled, Compiler, Finding, Scope, Session, State};
use crate::workspace::View;

/// Checks the projects that the changed files are in, and those that depend on them.
pub(super) struct ProfileChecker<'a> {
    state: &'a State,
    environment: Environment,
    profile: Profile,
    projects: Projects,
}

impl<'a> ProfileChecker<'a> {
    pub fn new(session: &Session<'a>, profile: &Profile, scope: Scope) -> Result<Self> {
        Ok(Self {
            state: session.task.state,
            environment: session.environment_for(profile)?,
            profile: profile.clone(),
            projects: Projects::of(session, profile, scope)?,
        })
    }
}

impl Compiler for ProfileChecker<'_> {
    fn run(&self, view: &View, budget: &Budget) -> Result<Compiled> {
        let Self { state, environment, profile, projects } = self;
        let Some(checker) = &profile.checker else {
            let reason = format!("the files of [servers.{}] (it names no `checker`)", profile.name);
            return Ok(Compiled { unreached: vec![reason], ..Compiled::default() });
        };
        if projects.own.is_empty() && projects.foreign.is_empty() {
            return Ok(Compiled { is_idle: true, ..Compiled::default() });
        }
        let (overlay, mut inputs) = (view.bytes(), projects.changed.clone());
        if checker.driver == Driver::Go {
            inputs.extend(projects.all().flat_map(|it| go::outside_modules(it)));
        }
        let job = Job { overlay: &overlay, changed: &inputs, ..Job::unchanged(environment) };
        state.state_dir()?;
        state.shadow.with_copy(&job, budget, |copy| {
            let mut run =
                Run::new(&state.root, environment, budget, (profile, checker), projects, copy);
            for project in &projects.own {
                check_project(&mut run, project)?;
            }
            for project in &projects.dependent {
                check_dependent(&mut run, project)?;
            }
            if checker.driver == Driver::Tsc {
                tsc::check_names_in_the_rest(&mut run)?;
            }
            Ok(run.finish())
        })?
    }

    fn obstacle(&self) -> Option<String> {
        let Some(checker) = &self.profile.checker else {
            return Some(format!("[servers.{}] names no `checker`", self.profile.name));
        };
        let Projects { own, marked, .. } = &self.projects;
        let needs_a_project = matches!(checker.driver, Driver::Database | Driver::Go);
        let has_none = !own.is_empty() && own.is_disjoint(marked);
        let marker = checker.markers.first().filter(|_| needs_a_project && has_none)?;
        Some(format!("there is no {marker} to compile the changed files by"))
    }

    fn doubt(&self, old: &[Finding]) -> Option<String> {
        let failure = old.iter().find(|it| is_failure(it));
        let stops = |it: &refactor_lsp::Checker| it.stops_early && it.driver == Driver::Command;
        let may_hide = !old.is_empty() && self.profile.checker.as_ref().is_some_and(stops);
        failure
            .map(|it| format!("the checker fails before and after the change: {}", it.message))
            .or(may_hide
                .then(|| "errors that were there before keep the checker from reading on".into()))
    }
}

/// Whether the checker ended without a verdict.
fn is_failure(finding: &Finding) -> bool {
    finding.source.is_none() && finding.code.is_none()
}

fn check_project(run: &mut Run, project: &Path) -> Result<()> {
    let folder = run.copy.path_of(project);
    // Before a change that creates it.
    if !folder.is_dir() {
        return Ok(());
    }
    run.enter(project)?;
    match run.checker.driver {
        Driver::Go => go::check(run, project),
        Driver::Tsc => tsc::check(run, project),
        Driver::Database => check_database(run, project),
        Driver::Command => {
            // Without settings of its own there, it would check the whole project around.
            let is_inner = run.checker.takes_files && project != run.root;
            let here = Vec::from_iter(is_inner.then(|| ".".to_owned()));
            run.judge(&folder, &run.checker.commands, &here)?;
            // It may leave out what its settings exclude, unless it is given the files.
            let own = run.projects.changed_in(project).map(|it| run.copy.path_of(it));
            let is_due = run.checker.takes_files && run.projects.changed_words.is_some();
            let own = own.filter(|it| is_due && it.is_file());
            let own: Vec<_> = own.map(|it| it.display().to_string()).collect();
            if own.is_empty() { Ok(()) } else { run.judge(&folder, &run.checker.commands, &own) }
        }
    }
}

/// A project that cannot be checked at all makes the verdict partial, since it may not even use the change.
fn check_dependent(run: &mut Run, project: &Path) -> Result<()> {
    let (earlier, unreached) = (run.checked.findings.len(), run.checked.unreached.len());
    let was_missing = run.checked.is_missing;
    let read_before = std::mem::take(&mut run.read);
    check_project(run, project)?;
    let failures =
        run.checked.findings.extract_if(earlier.., |it| is_failure(it)).map(|it| it.message);
    let mut problems: BTreeSet<_> =
        failures.chain(run.checked.unreached.drain(unreached..)).collect();
    problems.extend(tsc::stale_output(run, project, earlier));
    let name = run.name(project);
    run.checked.gaps.extend(problems.iter().map(|it| format!("{name} was not checked: {it}")));
    run.checked.is_missing = was_missing;
    run.read.extend(read_before);
    Ok(())
}

fn check_database(run: &mut Run, project: &Path) -> Result<()> {
    let mut databases = run.checker.markers.iter().map(|it| project.join(it));
    // A build folder may be too large to have been copied.
    let find = |real: PathBuf| {
        [run.copy.path_of(&real), real.clone()]
            .into_iter()
            .find(|it| it.is_file())
            .map(|it| (real, it))
    };
    let Some((database, current)) = databases.find_map(find) else { return Ok(()) };
    let text = std::fs::read(current).map_err(|cause| Error::io("read", &database, &cause))?;
    let changed = &run.projects.changed;
    for (folder, words) in
        compile_commands::for_files(&database, &text, changed, run.root, run.copy)?
    {
        run.judge(&folder, &[words], &[])?;
    }
    Ok(())
}
