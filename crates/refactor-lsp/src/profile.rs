//! What is particular to each server, and the built-in profiles from `profiles/`.

pub(crate) mod overrides;

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use refactor_process::Environment;
use serde::Deserialize;
use serde_json::Value;

/// Everything that is particular to one server, as data.
#[derive(Debug, Clone, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Profile {
    pub name: String,
    /// Replaces discovery. A relative program with a slash in it is taken from the root.
    pub command: Option<Vec<String>>,
    pub(crate) program: String,
    pub(crate) arguments: Vec<String>,
    /// What makes it print its version, if not `--version`. Empty if nothing does.
    pub(crate) version_arguments: Option<Vec<String>>,
    /// Other programs that will do.
    pub(crate) alternatives: Vec<Program>,
    /// Searched before `PATH`, from the root.
    pub local_folders: Vec<String>,
    /// Files that mark a project's folder, where that is not the root.
    root_markers: Vec<String>,
    /// Title prefixes of the progress tasks during which answers are incomplete.
    pub(crate) loading: Vec<String>,
    pub(crate) diagnostics: Diagnostics,
    /// Whether open files must be opened anew to see a change in another.
    pub(crate) reopens: bool,
    /// Whether a type implements an interface without saying so, so that the server must be asked.
    pub links_implementations: bool,
    /// Whether the last definition of a called variable is that of the function which it holds.
    pub appends_signatures: bool,
    /// Files that can use this language's names but that the server does not analyse. Maps a file
    /// name's suffix to the text that precedes a name in such a file.
    foreign_files: BTreeMap<String, String>,
    /// The suffixes of files whose `{{ .. }}` and `{% .. %}` tags can name members.
    template_files: Vec<String>,
    package_path: Option<PackagePath>,
    /// Lowers the limit on dependent files that are checked, for a server that checks them slowly.
    pub most_dependents: Option<usize>,
    /// Part of the error for a file that the project does not build here.
    pub unbuilt_message: Option<String>,
    /// The commands of code actions that do nothing but send an edit to the client.
    pub(crate) editing_commands: Vec<String>,
    pub checker: Option<crate::Checker>,
    pub tests: Option<crate::Tests>,
    /// The first that is the project's, and is installed, is used.
    pub formatters: Vec<crate::Formatter>,
    /// How to install the program.
    pub(crate) remedy: String,
    /// Searched after `PATH`. Each may start with a `$VARIABLE`.
    pub(crate) fallback_folders: Vec<String>,
    /// Language ids by file extension.
    languages: BTreeMap<String, String>,
    /// The last components of the files that describe the project.
    project_files: Vec<String>,
    /// A final `*` matches any ending.
    build_variables: Vec<String>,
    /// The programs, besides its own, that it finds through `PATH`.
    tools: Vec<String>,
    /// Where the project's packages are installed, from the root. Each may start with a `$VARIABLE`,
    /// and a part may end in `*`. A change in one calls for a new server.
    pub(crate) package_folders: Vec<String>,
    /// Whether it takes a byte order mark for a syntax error. It must count columns in bytes.
    pub rejects_bom: bool,
    /// Whether the user has given it settings.
    #[serde(skip)]
    pub(crate) is_configured: bool,
    /// Set for the server. `{state}` stands for its state folder.
    #[serde(default)]
    pub(crate) variables: BTreeMap<String, String>,
    /// The prefix of the error for a file that the server does not have.
    unknown_file_message: Option<String>,
    /// Prefixes of status paragraphs that are only information.
    #[serde(default)]
    routine_notices: Vec<String>,
    pub(crate) library: Option<Library>,
    #[serde(default)]
    pub(crate) methods: Methods,
    pub(crate) rebuild: Option<Rebuild>,
    pub(crate) canary: Option<Canary>,
    #[serde(default)]
    pub(crate) experimental_capabilities: Value,
    #[serde(default)]
    pub(crate) settings: Value,
    #[serde(default)]
    pub relay: Relay,
}

#[derive(Debug, Clone, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Program {
    pub program: String,
    pub arguments: Vec<String>,
    pub version_arguments: Option<Vec<String>>,
}

/// Folders that hold top-level packages, and that the server would not search by itself.
#[derive(Debug, Clone, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
struct PackagePath {
    /// The environment variable that lists such folders.
    variable: String,
    /// Their names.
    folders: Vec<String>,
    /// The file that makes a folder a package.
    marker: String,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Diagnostics {
    /// Pulled if the server offers that, and else pushed.
    #[default]
    Offered,
    Pull,
    Push,
    Tsserver,
}

/// The source of a standard library that the server cannot work without.
#[derive(Debug, Clone, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Library {
    pub name: String,
    /// The environment variable with the source's path. The user may set it, and the server gets
    /// it.
    pub variable: String,
    /// Prints the prefix of the project's toolchain.
    pub prefix_command: Vec<String>,
    /// Where the source is under a prefix.
    pub folder: String,
    /// A file that a valid source holds.
    pub marker: String,
    pub remedy: String,
}

/// Extensions to the protocol.
#[derive(Debug, Clone, Default, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Methods {
    /// The notification that says whether the server is loading. Without one, it never is.
    pub status: Option<String>,
    /// Answers with a file's text, or fails if the server has no such file.
    pub file_text: Option<String>,
    pub expand_macro: Option<String>,
    /// Answers with an empty list where a definition would only be guessed from the spelling.
    pub symbol_info: Option<String>,
}

/// How the server says that code it has compiled is out of date, and the request that compiles it again.
#[derive(Debug, Clone, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Rebuild {
    pub notice: String,
    pub method: String,
}

/// Text that is an error at the end of any file. It tells a clean file from one that is not checked.
#[derive(Debug, Clone, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Canary {
    pub text: String,
    pub remedy: String,
}

/// The part of a [`Profile`] that only a relay reads.
#[derive(Debug, Clone, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Relay {
    /// The request that makes the server read the project again. Without one, it is restarted.
    pub reload: Option<String>,
    /// The experimental capability with which a client asks for the status.
    pub status_capability: Option<String>,
    /// Those of the profile's variables that keep the user's value.
    pub(crate) user_variables: Vec<String>,
    /// The titles of tasks that are the work on a request, and no loading.
    pub request_tasks: Vec<String>,
    /// Whether the server may find references only in the files that are open.
    pub searches_open_files: bool,
    /// Arguments that ask for what the server does anyway.
    pub idle_arguments: Vec<String>,
    /// Flags that make the server print something and end.
    pub query_arguments: Vec<String>,
}

impl Profile {
    pub fn rust() -> Self {
        Self::built_in_rust().clone()
    }

    pub fn built_in_rust() -> &'static Self {
        &Self::built_in()[0]
    }

    /// Rust's comes first.
    pub fn built_in() -> &'static [Self] {
        static ALL: LazyLock<[Profile; 5]> = LazyLock::new(|| {
            let texts = [
                include_str!("profiles/rust.toml"),
                include_str!("profiles/python.toml"),
                include_str!("profiles/typescript.toml"),
                include_str!("profiles/go.toml"),
                include_str!("profiles/c.toml"),
            ];
            texts.map(|text| toml::from_str(text).expect("the built-in profiles are valid"))
        });
        &*ALL
    }

    pub fn settings(&self) -> &Value {
        &self.settings
    }

    /// Replaces one of the server's settings, by the names of its tables and its own.
    pub fn set(&mut self, path: &[&str], value: Value) {
        *path.iter().fold(&mut self.settings, |table, key| {
            if !table.is_object() {
                *table = Value::Null;
            }
            &mut table[key]
        }) = value;
    }

    pub fn is_root_marker(&self, path: &Path) -> bool {
        self.root_markers.iter().any(|ending| path.ends_with(ending))
    }

    /// Every program that will do, the preferred one first.
    pub(crate) fn programs(&self) -> Vec<Program> {
        let Self { program, arguments, version_arguments, .. } = self.clone();
        [Program { program, arguments, version_arguments }]
            .into_iter()
            .chain(self.alternatives.clone())
            .collect()
    }

    /// Whether an error may just mean an empty result. Only servers that report a status are known
    /// to tell the two apart.
    pub(crate) fn errors_on_empty_result(&self) -> bool {
        self.methods.status.is_none()
    }

    /// The protocol's name for the language of `path`, if it is one of this server's source files.
    pub fn language_id(&self, path: &Path) -> Option<&str> {
        self.languages.get(path.extension()?.to_str()?).map(String::as_str)
    }

    pub fn extensions(&self) -> impl Iterator<Item = &str> {
        self.languages.keys().map(String::as_str)
    }

    /// If `path` is a foreign file: the text that stands before a name of this language there.
    pub fn foreign_lead(&self, path: &Path) -> Option<&str> {
        let name = path.file_name()?.to_str()?;
        let found = self.foreign_files.iter().find(|(ending, _)| name.ends_with(*ending));
        found.map(|(_, lead)| lead.as_str())
    }

    /// Whether `path` is a foreign file that holds this language's code as it is, like a `.vue` file.
    pub fn embeds_code(&self, path: &Path) -> bool {
        self.foreign_lead(path) == Some("")
    }

    pub fn is_template(&self, path: &Path) -> bool {
        let name = path.file_name().and_then(|it| it.to_str()).unwrap_or_default();
        self.template_files.iter().any(|ending| name.ends_with(ending))
    }

    pub fn has_package_markers(&self) -> bool {
        self.package_path.is_some()
    }

    pub fn marks_a_package(&self, path: &Path) -> bool {
        self.package_path.as_ref().is_some_and(|it| path.ends_with(&it.marker))
    }

    /// `environment`, in which the server finds the packages of these `markers`. They are in order.
    pub fn with_packages(&self, environment: &Environment, markers: &[PathBuf]) -> Environment {
        let mut environment = environment.clone();
        let Some(PackagePath { variable, folders, marker }) = &self.package_path else {
            return environment;
        };
        let holds_packages = |folder: &&Path| {
            folders.iter().any(|it| folder.ends_with(it))
                && folder.ancestors().all(|it| markers.binary_search(&it.join(marker)).is_err())
        };
        let found: BTreeSet<_> =
            markers.iter().filter_map(|it| it.ancestors().nth(2)).filter(holds_packages).collect();
        let given = environment.get(variable).into_iter().flat_map(std::env::split_paths);
        let all = std::env::join_paths(given.chain(found.iter().map(PathBuf::from)));
        if let Some(all) =
            all.ok().and_then(|it| it.into_string().ok()).filter(|_| !found.is_empty())
        {
            environment.set(variable, all);
        }
        environment
    }

    /// Whether the server must be sent this file's changes. A source file may include a foreign one.
    pub fn reads(&self, path: &Path) -> bool {
        self.language_id(path).is_some() || self.reopens && self.foreign_lead(path).is_some()
    }

    /// Whether a change to `path` calls for [`Server::reload`](crate::Server::reload).
    pub fn is_project_file(&self, path: &Path) -> bool {
        self.project_files.iter().any(|ending| path.ends_with(ending))
    }

    /// Whether it is a manifest or a setting that can change the checker's verdict, such as `go.mod`,
    /// or `tsconfig.app.json` beside `tsconfig.json`.
    pub fn configures_the_checker(&self, path: &Path) -> bool {
        let is_variant = |marker: &String| {
            let marker = Path::new(marker);
            (marker.file_prefix(), marker.extension()) == (path.file_prefix(), path.extension())
        };
        let checker = self.checker.as_ref();
        checker.is_some_and(|it| self.is_project_file(path) || it.markers.iter().any(is_variant))
    }

    /// The variables whose change calls for a new server. Of `PATH`, only the folders count in which
    /// it finds its programs.
    pub fn build_environment(&self, environment: &Environment) -> Environment {
        let matches = |name: &str, pattern: &str| {
            pattern.strip_suffix('*').map_or(name == pattern, |p| name.starts_with(p))
        };
        environment
            .iter()
            .filter(|(name, _)| !self.variables.contains_key(*name))
            .filter(|(name, _)| self.build_variables.iter().any(|pattern| matches(name, pattern)))
            .map(|(name, value)| match name {
                "PATH" => (name.to_owned(), self.programs_on(environment)),
                _ => (name.to_owned(), value.to_owned()),
            })
            .collect()
    }

    fn programs_on(&self, environment: &Environment) -> String {
        let own = self.programs().into_iter().map(|it| it.program);
        let names = own.chain(self.command.iter().flatten().take(1).chain(&self.tools).cloned());
        let folders = environment.search_path();
        let find = |name: String| folders.iter().map(|it| it.join(&name)).find(|it| it.is_file());
        format!("{:?}", Vec::from_iter(names.map(find)))
    }

    pub(crate) fn is_unknown_file(&self, error: &str) -> bool {
        self.unknown_file_message.as_ref().is_some_and(|start| error.starts_with(start))
    }

    /// The parts of a status message that report a failure.
    pub(crate) fn failures_in(&self, status: &str) -> Option<String> {
        let routine = || {
            self.routine_notices.iter().chain(self.rebuild.as_ref().map(|rebuild| &rebuild.notice))
        };
        let failures: Vec<_> = status
            .split("\n\n")
            .map(str::trim)
            .filter(|part| !part.is_empty() && !routine().any(|start| part.starts_with(start)))
            .collect();
        (!failures.is_empty()).then(|| failures.join("\n"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn files_are_told_apart_by_whole_components() {
        let rust = Profile::rust();
        assert_eq!(
            ["/a.rs", "/a.md", "/rs"].map(|path| rust.language_id(path.as_ref())),
            [Some("rust"), None, None]
        );
        let paths = ["/p/Cargo.toml", "/p/.cargo/config.toml", "/p/config.toml", "/p/rebuild.rs"];
        assert_eq!(
            paths.map(|path| rust.is_project_file(path.as_ref())),
            [true, true, false, false]
        );
    }

    #[test]
    fn packages_under_lib_are_added_to_the_search_path() {
        let python = Profile::built_in().iter().find(|it| it.name == "python").unwrap();
        let markers = ["/p/a/__init__.py", "/p/a/lib/b/__init__.py", "/p/lib/c/__init__.py"];
        let given = [("PYTHONPATH".into(), "/own".into())].into_iter().collect();
        let environment = python.with_packages(&given, &markers.map(PathBuf::from));
        assert_eq!(environment.get("PYTHONPATH"), Some("/own:/p/lib"));
    }

    #[test]
    fn only_variables_that_reach_a_build_count() {
        let names = [
            "RUSTFLAGS",
            "CARGO_BUILD_TARGET",
            "CARGO_TARGET_DIR",
            "RUST_BACKTRACE",
            "PWD",
            "CCACHE_DIR",
        ];
        let environment = names.into_iter().map(|name| (name.into(), "1".into())).collect();
        let kept = Profile::rust().build_environment(&environment);
        assert_eq!(
            kept.iter().map(|(name, _)| name).collect::<Vec<_>>(),
            ["CARGO_BUILD_TARGET", "RUSTFLAGS"]
        );
    }

    #[test]
    fn a_path_counts_only_where_it_finds_another_program() {
        let folder = tempfile::tempdir().unwrap();
        let with = |path: String| {
            Profile::rust().build_environment(&[("PATH".into(), path)].into_iter().collect())
        };
        let longer = || with(format!("{}:/bin", folder.path().display()));
        assert_eq!(with("/bin".into()), longer());
        std::fs::write(folder.path().join("cargo"), "").unwrap();
        assert_ne!(with("/bin".into()), longer());
    }

    #[test]
    fn packages_are_found_under_any_version() {
        let root = tempfile::tempdir().unwrap();
        let packages = root.path().join(".venv/lib/python3.99/site-packages");
        std::fs::create_dir_all(&packages).unwrap();
        let python = Profile::built_in().iter().find(|it| it.name == "python").unwrap();
        assert_eq!(python.package_folders(root.path(), &Environment::default()), [packages]);
    }
}
