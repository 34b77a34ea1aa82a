//! Running a project's tests on the shadow's copy of the tree.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use refactor_lsp::{Imports, Profile};
use refactor_process::{Budget, Environment, RunError};
use refactor_shadow::{Job, ShadowTree, TestOutput};

use super::state::State;
use super::task::Task;
use crate::api::request::Risk;
use crate::api::{Error, ErrorKind, Result};
use crate::workspace::{Plan, View};

/// The tests that one plan can reach. Like a `Compiler`, it needs no session.
pub(crate) trait TestRunner {
    /// A runner that is not installed is the risk `unverified`.
    fn run(&self, view: &View, budget: &Budget) -> Result<Vec<TestOutput>>;

    /// Whether it names every test that passes, so that its silence means that none ran.
    fn names_tests(&self) -> bool;
}

/// A command that runs all tests of each project that a plan changes.
pub(crate) struct TestCommand<'a> {
    state: &'a State,
    environment: &'a Environment,
    command: Vec<String>,
    names_tests: bool,
    /// The languages whose programs and packages it may need.
    profiles: Vec<Profile>,
    projects: BTreeSet<PathBuf>,
    changed: Vec<PathBuf>,
}

impl<'a> TestCommand<'a> {
    /// The language's own, if the plan changes its files or others in one of its projects.
    pub fn of_profile(task: &Task<'a>, profile: &Profile, plan: &Plan) -> Option<Self> {
        let tests = profile.tests.as_ref().filter(|it| !it.command.is_empty())?;
        let root = &*task.state.root;
        let projects = plan.sources().filter_map(|source| {
            let mut folders = source.path.ancestors().skip(1).take_while(|it| it.starts_with(root));
            let project =
                folders.find(|it| tests.markers.iter().any(|name| it.join(name).is_file()));
            project.or(profile.language_id(&source.path).map(|_| root)).map(Path::to_owned)
        });
        let command = Self {
            names_tests: tests.names_tests,
            profiles: vec![profile.clone()],
            projects: projects.collect(),
            ..Self::in_root(task, &tests.command, plan)
        };
        (!command.projects.is_empty()).then_some(command)
    }

    pub fn in_root(task: &Task<'a>, command: &[String], plan: &Plan) -> Self {
        Self {
            state: task.state,
            environment: &task.call.environment,
            command: command.to_vec(),
            names_tests: false,
            profiles: task.settings.profiles().collect(),
            projects: [task.state.root.clone()].into(),
            changed: plan.sources().map(|it| it.path.clone()).collect(),
        }
    }

    fn run_in(&self, project: &Path, copy: &mut ShadowTree, budget: &Budget) -> Result<TestOutput> {
        let installed =
            self.profiles.iter().flat_map(|it| &it.checker).flat_map(|it| &it.installed);
        for folder in installed.flat_map(|name| project.ancestors().map(move |it| it.join(name))) {
            copy.link_packages(&folder).map_err(|cause| Error::io("link", &folder, &cause))?;
        }
        let (folder, command) = (copy.path_of(project), self.command.join(" "));
        let name = self.command.first().map_or("", String::as_str);
        let program = if name.contains('/') { folder.join(name) } else { name.into() };
        let mut process = self.environment(project, copy)?.command(program);
        process
            .args(self.command.iter().skip(1))
            .current_dir(&folder)
            .env("PWD", &folder)
            .env_remove("FORCE_COLOR");
        budget.progress(&command);
        let output = match refactor_process::run(&mut process, b"", budget) {
            Err(RunError::Io(cause)) => {
                let message = format!("`{name}` could not run the tests: {cause}");
                let hint = "install it, or set [tests] command in refactor.toml";
                return Err(Error::new(ErrorKind::Risk(Risk::Unverified), message, hint));
            }
            output => output?,
        };
        let text = [output.stdout, output.stderr].join(&b'\n');
        let text = copy.with_real_paths(&String::from_utf8_lossy(&text));
        Ok(TestOutput { command, text, has_passed: output.status.success() })
    }

    fn environment(&self, project: &Path, copy: &ShadowTree) -> Result<Environment> {
        let (state, mut environment) = (self.state.state_dir()?, self.environment.clone());
        environment.set("NO_COLOR", "1");
        for profile in &self.profiles {
            let found =
                profile.environment(project, &profile.environment(&self.state.root, &environment));
            found.get("PATH").into_iter().for_each(|path| environment.set("PATH", path));
            let Some(tests) = &profile.tests else { continue };
            for (name, value) in &tests.variables {
                environment.set(name, value.replace("{state}", &state.to_string_lossy()));
            }
            if let Some(imports) = &tests.imports {
                let folders = self.import_folders(imports, project, copy);
                if let Ok(path) = std::env::join_paths(folders) {
                    environment.set(&imports.variable, path.to_string_lossy());
                }
            }
        }
        Ok(environment)
    }

    /// Without these, tests would import the real tree wherever that is installed, and always pass.
    fn import_folders(&self, imports: &Imports, project: &Path, copy: &ShadowTree) -> Vec<PathBuf> {
        let root = &self.state.root;
        let is_package =
            |it: &&Path| it.starts_with(root) && it.join(&imports.package_file).is_file();
        let tops = self.changed.iter().filter_map(|file| {
            Some(file.ancestors().skip(1).filter(is_package).last()?.parent()?.to_owned())
        });
        let given =
            self.environment.get(&imports.variable).into_iter().flat_map(std::env::split_paths);
        let usual = imports.folders.iter().map(|it| project.join(it));
        let in_copy = |it: PathBuf| if it.starts_with(root) { copy.path_of(&it) } else { it };
        usual.chain(tops.collect::<BTreeSet<_>>()).chain(given).map(in_copy).collect()
    }
}

impl TestRunner for TestCommand<'_> {
    fn run(&self, view: &View, budget: &Budget) -> Result<Vec<TestOutput>> {
        let job = Job {
            overlay: &view.bytes(),
            changed: &self.changed,
            feature_sets: &[],
            args: None,
            doc_tests: &[],
            conditions: &[],
            environment: self.environment,
        };
        self.state.state_dir()?;
        self.state.shadow.with_copy(&job, budget, |copy| {
            self.projects.iter().map(|it| self.run_in(it, copy, budget)).collect()
        })?
    }

    fn names_tests(&self) -> bool {
        self.names_tests
    }
}
