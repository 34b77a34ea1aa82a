//! A language's test runner and formatters, as its profile gives them.

use std::collections::BTreeMap;

use serde::Deserialize;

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
