//! The projects that are measured on, and what is changed in each.

use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::Result;
use clap::ValueEnum;

use super::generated;
use crate::crates::{Published, copy_folder, output_of};

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Project {
    #[value(name = "serde_json")]
    SerdeJson,
    RegexSyntax,
    /// 50 generated crates of 2,000 files in all
    Small,
    /// The same, of 20,000 files
    Large,
}

/// A function that is the only one of its name in its file.
#[derive(Clone)]
pub struct Function {
    pub name: String,
    pub file: &'static str,
    /// The arguments of `cargo check` that select its package and the dependents.
    pub packages: &'static [&'static str],
    /// A second cargo command, for uses that `cargo check` with the default features does not see.
    pub hidden_uses: &'static [&'static str],
}

impl Function {
    pub fn symbol(&self) -> String {
        format!("{}@{}", self.name, self.file)
    }

    /// A name that it has not had yet.
    pub fn next_name(&self) -> String {
        let stem = self.name.trim_end_matches(|it: char| it.is_ascii_digit());
        format!("{stem}{}", self.name[stem.len()..].parse().unwrap_or(0) + 1)
    }
}

impl Project {
    pub fn name(self) -> &'static str {
        match self {
            Self::SerdeJson => "serde_json",
            Self::RegexSyntax => "regex-syntax",
            Self::Small => "2,000 files",
            Self::Large => "20,000 files",
        }
    }

    /// In a published crate, the second also has uses that the server does not see.
    pub fn functions(self) -> [Function; 2] {
        let function = |name: &str, file, packages| Function {
            name: name.into(),
            file,
            packages,
            hidden_uses: &[],
        };
        match self {
            Self::SerdeJson => [
                function("make_error", "src/error.rs", &[]),
                Function {
                    hidden_uses: &[
                        "check",
                        "--all-targets",
                        "--keep-going",
                        "-Farbitrary_precision,raw_value",
                    ],
                    ..function("syntax", "src/error.rs", &[])
                },
            ],
            Self::RegexSyntax => [
                function("splat", "src/ast/mod.rs", &[]),
                Function {
                    hidden_uses: &["test", "--doc", "--", "lib.rs"],
                    ..function("is_meta_character", "src/lib.rs", &[])
                },
            ],
            Self::Small | Self::Large => [
                function("tariff", "crates/c42/src/lib.rs", &["-pc42", "-pc43", "-pc44"]),
                function("postage", "crates/leaf/src/lib.rs", &["-pleaf"]),
            ],
        }
    }

    pub fn widely_imported_file(self) -> &'static str {
        match self {
            Self::SerdeJson => "src/error.rs",
            Self::RegexSyntax => "src/ast/mod.rs",
            Self::Small | Self::Large => "crates/c00/src/shared.rs",
        }
    }

    /// Makes a new copy at `root`, with a lock file.
    pub fn write(self, root: &Path) -> Result<()> {
        match self {
            Self::Small => generated::write(root, 2_000)?,
            Self::Large => generated::write(root, 20_000)?,
            _ => copy_folder(&self.name().parse::<Published>()?.source()?, root)?,
        }
        fs::write(root.join(".gitignore"), "target\n")?;
        // A work tree of its own keeps this repository's ignore rules away from the copy.
        output_of(Command::new("git").args(["init", "--quiet"]).current_dir(root))?;
        output_of(Command::new("cargo").arg("fetch").current_dir(root)).map(drop)
    }
}
