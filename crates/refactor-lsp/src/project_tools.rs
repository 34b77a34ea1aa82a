//! A language's checker, test runner and formatters, as its profile gives them.

use std::collections::BTreeMap;

use serde::Deserialize;

/// The language's own checker, for `--verify compile`.
#[derive(Debug, Clone, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Checker {
    /// The first that is installed is run.
    pub commands: Vec<Vec<String>>,
    pub driver: Driver,
    /// Whether it checks the files that are added to its command, even those that it would exclude.
    pub takes_files: bool,
    /// The variable with the folders in which it looks for modules.
    pub module_path: Option<String>,
    /// It runs in the nearest folder that has one of these.
    pub markers: Vec<String>,
    /// Folders of installed packages.
    pub installed: Vec<String>,
    /// Whether an error keeps it from checking the rest.
    pub stops_early: bool,
}

/// How a checker is run and read.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Driver {
    /// It prints one message a line.
    #[default]
    Command,
    /// The marker is a compilation database, which holds such commands.
    Database,
    Go,
    Tsc,
}

/// For `--verify tests`.
#[derive(Debug, Clone, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Tests {
    pub command: Vec<String>,
    /// It runs in the nearest folder that has one of these.
    pub markers: Vec<String>,
    /// Whether it prints the name of every test that passes.
    pub names_tests: bool,
    /// `{state}` stands for the workspace's state folder.
    pub variables: BTreeMap<String, String>,
    pub imports: Option<Imports>,
}

/// How to have tests import from the copy, where the real tree is installed as a package.
#[derive(Debug, Clone, Default, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Imports {
    /// Lists the folders that are searched first.
    pub variable: String,
    /// The usual ones, from the project's folder.
    pub folders: Vec<String>,
    /// Marks a folder as a package.
    pub package_file: String,
}

/// A program that reads a file's text and prints it formatted.
#[derive(Debug, Clone, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Formatter {
    /// `{}` stands for the file's path.
    pub command: Vec<String>,
    /// It is the project's if a folder above the file has one of these files, holding that text.
    /// Without any it always is.
    pub markers: BTreeMap<String, String>,
    /// A program that it is installed with. Often only that one is linked into `PATH`.
    pub beside: Option<String>,
}
