//! What a package's formatter rejects, and what its compiler or linter warns of.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::Result;

use super::catalogue::{Package, require, run};

pub const RUFF: &str = "ruff==0.14.0";
pub const PRETTIER: &str = "prettier@3.6.2";

/// How often each occurs: `unformatted FILE`, or `warning KIND`.
pub type Blemishes = BTreeMap<String, usize>;

/// Those that occur more often than they did.
pub fn added(before: &Blemishes, after: &Blemishes) -> Vec<String> {
    let more = after.iter().filter_map(|(it, count)| {
        let more = count.saturating_sub(before.get(it).copied().unwrap_or(0));
        (more > 0).then(|| format!("{it} (+{more})"))
    });
    more.collect()
}

impl Package {
    /// Has the package use a formatter, so that there is something to keep.
    pub fn format(self, folder: &Path, root: &Path) -> Result<()> {
        let tool = |program: &str| folder.join(program).display().to_string();
        match self {
            Self::Tomlkit | Self::Pygments => {
                require(folder, &[&tool(".venv/bin/pip"), "install", "--quiet", RUFF])?;
                std::fs::write(root.join("ruff.toml"), "")?;
                let manifest = std::fs::read_to_string(root.join("pyproject.toml"))?;
                std::fs::write(
                    root.join("pyproject.toml"),
                    manifest.replace("[tool.black", "[tool.unused"),
                )?;
                require(root, &[&tool(".venv/bin/ruff"), "format", "--no-cache"])
            }
            Self::Immer | Self::Zod => {
                if !folder.join("node_modules/.bin/prettier").exists() {
                    require(folder, &["npm", "install", "--prefix", ".", PRETTIER])?;
                }
                std::fs::write(root.join(".prettierrc"), "{}\n")?;
                require(root, &[&tool("node_modules/.bin/prettier"), "--write", "src"])
            }
            Self::Pflag | Self::Goldmark => require(root, &["gofmt", "-w", "."]),
            Self::Semver => require(root, &["cargo", "fmt"]),
            Self::Bzip2 => Ok(()),
        }
    }

    pub fn blemishes(self, folder: &Path, root: &Path) -> Result<Blemishes> {
        let tool = |program: &str| folder.join(program).display().to_string();
        let mut found = Blemishes::new();
        let mut count =
            |label: &str, words: &[&str], keep: &dyn Fn(&str) -> Option<&str>| -> Result<()> {
                let finished = run(root, words)?;
                for it in finished.stdout.lines().chain(finished.stderr.lines()).filter_map(keep) {
                    *found.entry(format!("{label} {it}")).or_default() += 1;
                }
                Ok(())
            };
        match self {
            Self::Tomlkit | Self::Pygments => {
                let ruff = tool(".venv/bin/ruff");
                count("unformatted", &[&ruff, "format", "--no-cache", "--check"], &|it| {
                    it.strip_prefix("Would reformat: ")
                })?;
                let words = [&ruff, "check", "--no-cache", "--select=F", "--output-format=concise"];
                count("warning", &words, &|it| {
                    it.split(' ').nth(1).filter(|it| it.starts_with('F'))
                })?;
            }
            Self::Immer | Self::Zod => {
                let words = [&tool("node_modules/.bin/prettier"), "--list-different", "src"];
                count("unformatted", &words, &|it| Some(it))?;
                let words = [
                    &tool("node_modules/.bin/tsc"),
                    "--noEmit",
                    "--noUnusedLocals",
                    "--pretty",
                    "false",
                ];
                count("warning", &words, &|it| it.split_once("error ")?.1.split(':').next())?;
            }
            Self::Pflag | Self::Goldmark => {
                count("unformatted", &["gofmt", "-l", "."], &|it| Some(it))?;
                count("warning", &["go", "vet", "./..."], &|it| {
                    it.contains(".go:").then_some("of vet")
                })?;
            }
            Self::Semver => {
                count("unformatted", &["cargo", "fmt", "--", "--check", "-l"], &|it| {
                    it.ends_with(".rs").then_some(it)
                })?;
                let words = ["cargo", "check", "--message-format=short"];
                count("warning", &words, &|it| {
                    it.split_once(": warning: ")?.1.split(['`', ':']).next()
                })?;
            }
            Self::Bzip2 => {}
        }
        Ok(found)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_grows_counts() {
        let of =
            |all: [(&str, usize); 2]| Blemishes::from(all.map(|(it, count)| (it.into(), count)));
        assert_eq!(added(&of([("a", 2), ("b", 1)]), &of([("a", 1), ("b", 3)])), ["b (+2)"]);
    }
}
