//! Finds a server and what it needs. Nothing is ever installed.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use refactor_process::{Budget, Environment, RunError, run, work_tree};

use crate::profile::{Library, Program};
use crate::{LspError, Profile};

/// How long a program may take to say its version.
const PROBE_LIMIT: Duration = Duration::from_secs(10);

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Installation {
    pub command: Vec<String>,
    pub version: String,
    pub library_source: Option<PathBuf>,
    environment: Environment,
}

impl Installation {
    pub fn find(
        profile: &Profile,
        root: &Path,
        environment: &Environment,
        budget: &Budget,
    ) -> Result<Self, LspError> {
        let search = Search::new(profile, root, environment, budget);
        let (server, toolchain) = std::thread::scope(|scope| {
            let toolchain = scope
                .spawn(|| search.first_line(&profile.library.as_ref()?.prefix_command, &[]).ok());
            let server = profile
                .command
                .as_ref()
                .map_or_else(|| search.discovered(), |given| search.configured(given));
            (server, toolchain.join().ok().flatten())
        });
        // A probe that was cut short says nothing about what is installed.
        budget.check().map_err(|stopped| LspError::Stopped {
            stopped,
            waiting_for: format!("{} to start", profile.program),
        })?;
        let (command, version) = server?;
        let library_source = profile
            .library
            .as_ref()
            .map(|library| search.library(library, toolchain, &command))
            .transpose()?;
        let mut environment = search.environment;
        if let Some((library, source)) = profile.library.as_ref().zip(library_source.as_ref()) {
            environment.set(&library.variable, source.to_string_lossy());
        }
        Ok(Self { command, version, library_source, environment })
    }

    pub(crate) fn server_command(
        &self,
        profile: &Profile,
        root: &Path,
        state_dir: &Path,
    ) -> Command {
        let mut command = command(&self.command, &self.environment, root);
        for (name, value) in &profile.variables {
            command.env(name, value.replace("{state}", &state_dir.to_string_lossy()));
        }
        command
    }
}

impl Profile {
    /// Those of its folders of installed packages that exist, for the project in `root`.
    pub fn package_folders(&self, root: &Path, environment: &Environment) -> Vec<PathBuf> {
        let step = |found: Vec<PathBuf>, part: &std::ffi::OsStr| -> Vec<PathBuf> {
            let Some(start) = part.as_encoded_bytes().strip_suffix(b"*") else {
                return found.iter().map(|it| it.join(part)).collect();
            };
            let entries = found.iter().flat_map(|it| it.read_dir()).flatten().flatten();
            let fitting = entries.filter(|it| it.file_name().as_encoded_bytes().starts_with(start));
            fitting.map(|it| it.path()).collect()
        };
        let patterns = self.package_folders.iter().filter_map(|it| expand(it, environment));
        let found = patterns.flat_map(|it| it.iter().fold(vec![root.to_owned()], step));
        found.filter(|it| it.exists()).collect()
    }

    /// The variables that name an environment of installed packages.
    pub fn package_variables(&self) -> impl Iterator<Item = &str> {
        self.package_folders.iter().filter_map(|it| Some(it.strip_prefix('$')?.split_once('/')?.0))
    }

    /// The caller's environment, with the `PATH` on which this language's tools are looked for.
    pub fn environment(&self, root: &Path, environment: &Environment) -> Environment {
        Search::new(self, root, environment, &Budget::new(PROBE_LIMIT)).environment
    }
}

struct Search<'a> {
    profile: &'a Profile,
    root: &'a Path,
    budget: &'a Budget,
    folders: Vec<PathBuf>,
    /// The project's own folders of programs that are passed over, because git tracks them.
    committed: Vec<PathBuf>,
    /// The caller's, with `folders` as its `PATH`: the server has to find its own tools too.
    environment: Environment,
}

impl<'a> Search<'a> {
    fn new(
        profile: &'a Profile,
        root: &'a Path,
        environment: &Environment,
        budget: &'a Budget,
    ) -> Self {
        let mut environment = environment.clone();
        if let (None, Some(home)) = (environment.get("HOME"), std::env::home_dir()) {
            environment.set("HOME", home.to_string_lossy());
        }
        for (name, value) in
            profile.variables.iter().filter(|(_, value)| !value.contains("{state}"))
        {
            environment.set(name, value);
        }
        let fallbacks =
            profile.fallback_folders.iter().filter_map(|folder| expand(folder, &environment));
        let mut folders = Vec::new();
        let local = profile.local_folders.iter().map(|folder| root.join(folder));
        // They go on the server's `PATH`, where any program in them could be run.
        let (committed, local): (Vec<_>, Vec<_>) =
            local.partition(|it| work_tree::may_be_tracked(it));
        for folder in local.into_iter().chain(environment.search_path()).chain(fallbacks) {
            if folder.is_absolute() && !folders.contains(&folder) {
                folders.push(folder);
            }
        }
        if let Ok(path) = std::env::join_paths(&folders) {
            environment.set("PATH", path.to_string_lossy());
        }
        Self { profile, root, budget, folders, committed, environment }
    }

    /// The first candidate that runs. One may be a stub for a component that is not installed.
    fn discovered(&self) -> Result<(Vec<String>, String), LspError> {
        let Profile { program, remedy, .. } = self.profile;
        let tracked = |path: &Path| {
            format!(
                "{} is passed over, since it may have come with the repository\n",
                path.display()
            )
        };
        let mut details: String = self.committed.iter().map(|it| tracked(it)).collect();
        let programs = self.profile.programs();
        let plain = self
            .folders
            .iter()
            .flat_map(|folder| programs.iter().map(|it| (folder.join(&it.program), it)));
        let numbered = self.folders.iter().flat_map(|folder| {
            programs.iter().flat_map(|it| numbered(folder, &it.program).map(move |path| (path, it)))
        });
        for (candidate, Program { arguments, version_arguments, .. }) in
            plain.chain(numbered).filter(|(path, _)| path.is_file())
        {
            if self.is_committed(&candidate) {
                details += &tracked(&candidate);
                continue;
            }
            let program = [candidate.to_string_lossy().into_owned()];
            let version = match version_arguments.as_deref() {
                Some([]) => Ok("unknown version".into()),
                Some(given) => self.first_line(&[&program, given].concat(), &[]),
                None => self.first_line(&program, &["--version"]),
            };
            match version {
                Ok(version) => return Ok(([&program, &arguments[..]].concat(), version)),
                Err(Probe::CannotRun(why) | Probe::Failed(why)) => {
                    details += &format!("{} does not work: {why}\n", candidate.display());
                }
            }
        }
        Err(LspError::NotInstalled { what: program.clone(), details, remedy: remedy.clone() })
    }

    /// Only this repository counts: a package manager may keep its own programs in another.
    fn is_committed(&self, program: &Path) -> bool {
        let is_here = |top| program.canonicalize().is_ok_and(|real| real.starts_with(top));
        work_tree::top(self.root).is_some_and(is_here) && work_tree::may_be_tracked(program)
    }

    fn configured(&self, given: &[String]) -> Result<(Vec<String>, String), LspError> {
        let mut command = given.to_vec();
        if let Some(program) = command.first_mut().filter(|program| program.contains('/')) {
            *program = self.root.join(&program).to_string_lossy().into_owned();
        }
        match self.first_line(&command, &["--version"]) {
            Ok(version) => Ok((command, version)),
            // A wrapper need not know the flag.
            Err(Probe::Failed(_)) => Ok((command, "unknown version".into())),
            Err(Probe::CannotRun(details)) => Err(LspError::NotInstalled {
                what: format!("the configured server `{}`", command.join(" ")),
                details,
                remedy: format!(
                    "correct or remove `command` under [servers.{}] in refactor.toml",
                    self.profile.name
                ),
            }),
        }
    }

    fn library(
        &self,
        library: &Library,
        toolchain: Option<String>,
        server: &[String],
    ) -> Result<PathBuf, LspError> {
        let named = self.environment.get(&library.variable).map(|source| self.root.join(source));
        let program = server.first().and_then(|program| std::fs::canonicalize(program).ok());
        // The server may be a stub or a wrapper for one that is packaged under any other prefix.
        let folders = program
            .as_deref()
            .and_then(Path::parent)
            .into_iter()
            .chain(self.folders.iter().map(PathBuf::as_path));
        let prefixes =
            toolchain.as_deref().map(Path::new).into_iter().chain(folders.filter_map(Path::parent));
        let mut sources =
            named.into_iter().chain(prefixes.map(|prefix| prefix.join(&library.folder)));
        sources
            .find(|source| source.is_absolute() && source.join(&library.marker).is_file())
            .ok_or_else(|| LspError::NotInstalled {
                what: library.name.clone(),
                details: String::new(),
                remedy: library.remedy.clone(),
            })
    }

    fn first_line(&self, words: &[String], more: &[&str]) -> Result<String, Probe> {
        let first = |bytes| {
            String::from_utf8_lossy(bytes).lines().next().unwrap_or_default().trim().to_owned()
        };
        match &run(
            command(words, &self.environment, self.root).args(more),
            b"",
            &self.budget.limited_to(PROBE_LIMIT),
        ) {
            Ok(output) if output.status.success() && !output.stdout.is_empty() => {
                Ok(first(&output.stdout))
            }
            Ok(output) => {
                Err(Probe::Failed(format!("{} ({})", first(&output.stderr), output.status)))
            }
            Err(RunError::Stopped(stopped)) => Err(Probe::Failed(stopped.to_string())),
            Err(RunError::Io(error)) => Err(Probe::CannotRun(error.to_string())),
        }
    }
}

/// Programs such as `clangd-19`, newest first.
fn numbered(folder: &Path, program: &str) -> impl Iterator<Item = PathBuf> + use<> {
    let entries = folder.read_dir().into_iter().flatten().flatten();
    let version = |entry: std::fs::DirEntry| {
        let number: u32 =
            entry.file_name().to_str()?.strip_prefix(program)?.strip_prefix('-')?.parse().ok()?;
        Some((number, entry.path()))
    };
    entries
        .filter_map(version)
        .collect::<std::collections::BTreeSet<_>>()
        .into_iter()
        .rev()
        .map(|(_, path)| path)
}

enum Probe {
    CannotRun(String),
    Failed(String),
}

/// Runs in the root, where a toolchain file may choose what a name means.
fn command(words: &[String], environment: &Environment, root: &Path) -> Command {
    let mut command = environment.command(words.first().map_or("", String::as_str));
    command.args(words.iter().skip(1)).current_dir(root);
    command
}

fn expand(folder: &str, environment: &Environment) -> Option<PathBuf> {
    match folder.strip_prefix('$').and_then(|folder| folder.split_once('/')) {
        Some((variable, rest)) => Some(Path::new(environment.get(variable)?).join(rest)),
        None => Some(folder.into()),
    }
}

#[cfg(test)]
mod tests;
