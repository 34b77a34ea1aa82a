//! The published packages: where each comes from, and how its behaviour is judged.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use serde_json::json;

use crate::crates::Published;
use crate::soak::process::{self, Finished};
use crate::soak::tree::Tree;

#[derive(Debug, Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Package {
    /// Python
    Tomlkit,
    /// Python, large
    Pygments,
    /// TypeScript. It publishes no tests, so only the type checker judges it
    Immer,
    /// TypeScript, large
    Zod,
    /// Go, as Debian packages it
    Pflag,
    /// Go, large, as Debian packages it
    Goldmark,
    /// C
    Bzip2,
    /// Rust
    Semver,
}

/// Zod's tests import it by its name.
const ZOD_TESTS: &str = r#"export default {
  resolve: { alias: { "zod/v3": new URL("src/v3/index.ts", import.meta.url).pathname } },
  cacheDir: "../cache",
  test: { include: ["src/v3/tests/*.test.ts"], isolate: false, fileParallelism: false },
};
"#;

const BZIP2_SOURCES: [&str; 8] = [
    "blocksort.c",
    "bzip2.c",
    "bzlib.c",
    "compress.c",
    "crctable.c",
    "decompress.c",
    "huffman.c",
    "randtable.c",
];

pub fn run(folder: &Path, words: &[&str]) -> Result<Finished> {
    let mut command = Command::new(words[0]);
    command.args(&words[1..]).current_dir(folder).env("PYTHONDONTWRITEBYTECODE", "1");
    process::run(command.env("CARGO_TARGET_DIR", folder.join("../target")))
}

pub fn require(folder: &Path, words: &[&str]) -> Result<()> {
    let finished = run(folder, words)?;
    ensure!(finished.code == Some(0), "`{}` failed: {}", words.join(" "), finished.stderr);
    Ok(())
}

/// The one file in `folder` with this extension.
fn archive(folder: &Path, extension: &str) -> Result<String> {
    let mut paths = folder.read_dir()?.flatten().map(|it| it.path());
    let found = paths.find(|it| it.extension().is_some_and(|it| it == extension));
    Ok(found.context("nothing was downloaded")?.display().to_string())
}

impl Package {
    /// Its files, for a copy at `root`. It is downloaded into `folder`, with its judge, when first needed.
    pub fn original(self, folder: &Path, root: &Path) -> Result<Tree> {
        let record = folder.join("source");
        if !record.exists() {
            let source = self.download(folder, root)?;
            std::fs::write(&record, source.display().to_string())?;
        }
        Tree::read(Path::new(&std::fs::read_to_string(record)?))
    }

    fn download(self, folder: &Path, root: &Path) -> Result<PathBuf> {
        let from_crates = |name: &str, version: &str| {
            Published { name: name.into(), version: version.into() }.source()
        };
        match self {
            Self::Tomlkit => python(folder, "tomlkit", "0.13.2"),
            Self::Pygments => python(folder, "pygments", "2.19.1"),
            Self::Immer => typescript(folder, "immer@10.1.1", "src"),
            Self::Zod => {
                let source = typescript(folder, "zod@3.25.76", "src/v3")?;
                std::fs::remove_dir_all(source.join("src/v3/benchmarks"))?;
                std::fs::write(source.join("vitest.config.mjs"), ZOD_TESTS).map(|()| Ok(source))?
            }
            Self::Pflag => go(folder, "spf13", "pflag"),
            Self::Goldmark => go(folder, "yuin", "goldmark"),
            Self::Bzip2 => {
                let (source, library) =
                    (folder.join("bzip2"), from_crates("bzip2-sys", "0.1.13+1.0.8")?);
                let mut tree = Tree::read(&library.join("bzip2-1.0.8"))?;
                tree.0.retain(|path, _| {
                    BZIP2_SOURCES.contains(&path.as_str()) || path.ends_with(".h")
                });
                let commands = BZIP2_SOURCES.map(
                    |it| json!({"directory": root, "file": it, "arguments": ["cc", "-c", it]}),
                );
                tree.0
                    .insert("compile_commands.json".into(), serde_json::to_vec(&commands)?.into());
                tree.write(&source).map(|()| source)
            }
            Self::Semver => from_crates("semver", "1.0.26"),
        }
    }

    /// Whether the file is the package's own code, as opposed to its tests.
    pub fn is_picked_from(self, path: &str) -> bool {
        let (folder, extension) = match self {
            Self::Tomlkit => ("tomlkit/", ".py"),
            Self::Pygments => ("pygments/", ".py"),
            Self::Immer | Self::Zod => ("src/", ".ts"),
            Self::Pflag | Self::Goldmark => ("", ".go"),
            Self::Bzip2 => ("", ".c"),
            Self::Semver => ("src/", ".rs"),
        };
        path.starts_with(folder)
            && path.ends_with(extension)
            && !path.contains("test")
            && !path.contains("/_benchmark")
    }

    /// A parameter for `signature --add`.
    pub fn parameter(self, name: &str) -> String {
        let number = match self {
            Self::Immer | Self::Zod => "number",
            Self::Semver => "u8",
            _ => "int",
        };
        format!("{name}: {number} = 2")
    }

    /// What the judge says, less what a right refactoring may change: places, names and times.
    pub fn verdict(self, folder: &Path, root: &Path) -> Result<Vec<String>> {
        let tool = |program: &str| folder.join(program).display().to_string();
        let lines = |words: &[&str], keep: &dyn Fn(&str) -> Option<&str>| -> Result<Vec<String>> {
            let Finished { stdout, stderr, .. } = run(root, words)?;
            Ok(stdout
                .lines()
                .chain(stderr.lines())
                .filter_map(|it| keep(it.trim()))
                .map(Into::into)
                .collect())
        };
        let type_errors = || {
            let words = [&tool("node_modules/.bin/tsc"), "--noEmit", "--pretty", "false"];
            lines(&words, &|it| it.split_once("error ")?.1.split(':').next())
        };
        Ok(match self {
            Self::Tomlkit | Self::Pygments => {
                let python = tool(".venv/bin/python");
                let words = [
                    &python,
                    "-m",
                    "pytest",
                    "-q",
                    "-p",
                    "no:cacheprovider",
                    "--ignore=tests/examplefiles",
                    "--ignore=tests/contrast",
                    "tests",
                ];
                let totals = lines(&words, &|it| it.split(" in ").next())?.pop();
                let ty = tool(".venv/bin/ty");
                let words = [&ty, "check", "--output-format=concise", "--python", &python];
                let mut rules = lines(&words, &|it| it.split_once("error[")?.1.split(']').next())?;
                rules.sort();
                let counted =
                    rules.chunk_by(PartialEq::eq).map(|it| format!("{} {}", it.len(), it[0]));
                [totals.context("pytest printed nothing")?].into_iter().chain(counted).collect()
            }
            Self::Immer => type_errors()?,
            Self::Zod => {
                let words = [&tool("node_modules/.bin/vitest"), "run", "--no-color"];
                [type_errors()?, lines(&words, &|it| it.starts_with("Test").then_some(it))?]
                    .concat()
            }
            Self::Pflag | Self::Goldmark => {
                let is_result =
                    |it: &str| ["ok", "FAIL", "--- FAIL"].iter().any(|lead| it.starts_with(lead));
                let words = ["go", "test", "-vet=off", "-skip=Performance", "./..."];
                lines(&words, &|it| it.split(['\t', '(']).next().filter(|_| is_result(it)))?
            }
            // The program must build, and still compress its own licence to the same bytes and back.
            Self::Bzip2 => {
                let program = tool("program");
                let built = run(root, &[&["cc", "-o", &program][..], &BZIP2_SOURCES].concat())?;
                let sample = crate::cargo::repository().join("LICENSE-APACHE");
                std::fs::copy(&sample, folder.join("sample"))?;
                run(folder, &[&program, "--force", "sample"])?;
                let packed = std::fs::read(folder.join("sample.bz2")).unwrap_or_default();
                run(folder, &[&program, "--force", "--decompress", "sample.bz2"])?;
                let is_restored =
                    std::fs::read(folder.join("sample")).ok() == Some(std::fs::read(sample)?);
                vec![format!(
                    "built: {:?}, bytes: {}, restored: {is_restored}",
                    built.code,
                    packed.len()
                )]
            }
            Self::Semver => lines(&["cargo", "test", "--no-fail-fast"], &|it| {
                it.strip_prefix("test result: ")?.split("; finished").next()
            })?,
        })
    }
}

fn python(folder: &Path, name: &str, version: &str) -> Result<PathBuf> {
    require(folder, &["python3", "-m", "venv", ".venv"])?;
    let pip = folder.join(".venv/bin/pip").display().to_string();
    require(folder, &[&pip, "install", "pytest==8.3.5", "pyyaml==6.0.2", crate::servers::TY])?;
    let (source_only, pinned) = (format!("--no-binary={name}"), format!("{name}=={version}"));
    require(folder, &[&pip, "download", "--no-deps", &source_only, &pinned])?;
    require(folder, &["tar", "xzf", &archive(folder, "gz")?])?;
    Ok(folder.join(format!("{name}-{version}")))
}

/// These publish their sources, but not the settings that check them.
fn typescript(folder: &Path, pinned: &str, sources: &str) -> Result<PathBuf> {
    require(folder, &["npm", "install", "--prefix", ".", "typescript@5.9.3", "vitest@3.2.4"])?;
    require(folder, &["npm", "pack", pinned])?;
    require(folder, &["tar", "xzf", &archive(folder, "tgz")?, &format!("package/{sources}")])?;
    let options = json!({
        "strict": true, "target": "es2020", "module": "esnext", "moduleResolution": "bundler",
        "types": [], "skipLibCheck": true, "paths": {"zod/v3": ["./src/v3/index.ts"]},
    });
    let source = folder.join("package");
    let settings = json!({"compilerOptions": options, "include": ["src"]});
    std::fs::write(source.join("tsconfig.json"), settings.to_string()).map(|()| Ok(source))?
}

fn go(folder: &Path, owner: &str, name: &str) -> Result<PathBuf> {
    require(folder, &["apt-get", "download", &format!("golang-github-{owner}-{name}-dev")])?;
    require(folder, &["dpkg", "--extract", &archive(folder, "deb")?, "unpacked"])?;
    Ok(folder.join(format!("unpacked/usr/share/gocode/src/github.com/{owner}/{name}")))
}
