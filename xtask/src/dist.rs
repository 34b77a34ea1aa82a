//! Packs the binary for people without Rust: an archive and a Python wheel, under `target/dist`.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Result, ensure};

use crate::cargo::{self, succeed};
use crate::crates::output_of;
use crate::demo;

const VERSION: &str = env!("CARGO_PKG_VERSION");
/// A Python package named `refactor` exists already.
const WHEEL_NAME: &str = "refactor_cli";
const PACKER: &str = "wheel==0.45.1";
const SHARED_OPTIONS: &str = "Options of every command:";
const TEXTS: [&str; 3] = ["README.md", "LICENSE-MIT", "LICENSE-APACHE"];

/// Builds both, installs each outside the repository, and runs the demo with it.
pub fn run(binary: Option<PathBuf>) -> Result<()> {
    let binary = match binary {
        Some(binary) => binary.canonicalize()?,
        None => {
            cargo::build_refactor(&["build", "--release", "--locked", "--package", "refactor"])?
        }
    };
    let output = cargo::repository().canonicalize()?.join("target/dist");
    fs::create_dir_all(&output)?;
    let scratch = tempfile::tempdir()?;
    let scratch = scratch.path();

    let name = format!("refactor-{VERSION}-{}-{}", std::env::consts::ARCH, std::env::consts::OS);
    let archive = output.join(format!("{name}.tar.gz"));
    lay_out(&binary, &scratch.join(&name))?;
    succeed(Command::new("tar").arg("-czf").arg(&archive).arg(&name).current_dir(scratch))?;
    fs::remove_dir_all(scratch.join(&name))?;
    succeed(Command::new("tar").arg("-xzf").arg(&archive).current_dir(scratch))?;
    let unpacked = scratch.join(name).join("bin/refactor");
    demo::run_with(unpacked.clone())?;

    let environment = scratch.join("venv");
    succeed(Command::new("python3").args(["-m", "venv"]).arg(&environment))?;
    let python = || Command::new(environment.join("bin/python"));
    succeed(python().args(["-m", "pip", "install", "--quiet", PACKER]))?;
    let tag = format!("py3-none-{}", platform()?.replace(['-', '.'], "_"));
    lay_out_wheel(&unpacked, &scratch.join("wheel"), &tag)?;
    succeed(
        python().args(["-m", "wheel", "pack", "wheel", "-d"]).arg(&output).current_dir(scratch),
    )?;
    let wheel = output.join(format!("{WHEEL_NAME}-{VERSION}-{tag}.whl"));
    succeed(python().args(["-m", "pip", "install", "--quiet", "--no-index"]).arg(&wheel))?;
    demo::run_with(environment.join("bin/refactor"))?;

    println!("{}\n{}", archive.display(), wheel.display());
    Ok(())
}

/// On Linux it names this machine's glibc, so that pip refuses the wheel where that is older.
fn platform() -> Result<String> {
    let glibc = text_of(Command::new("getconf").arg("GNU_LIBC_VERSION")).unwrap_or_default();
    if let Some(version) = glibc.trim().strip_prefix("glibc ") {
        return Ok(format!("manylinux_{version}_{}", std::env::consts::ARCH));
    }
    let query = ["-c", "import sysconfig; print(sysconfig.get_platform())"];
    Ok(text_of(Command::new("python3").args(query))?.trim().to_owned())
}

/// As a prefix such as `~/.local` has it.
fn lay_out(binary: &Path, top: &Path) -> Result<()> {
    // Its help names it as it is called, so the copy is asked.
    let (original, binary) = (binary, &with_folder(top, "bin/refactor")?);
    fs::copy(original, binary)?;
    for (shell, path) in [
        ("bash", "share/bash-completion/completions/refactor"),
        ("zsh", "share/zsh/site-functions/_refactor"),
        ("fish", "share/fish/vendor_completions.d/refactor.fish"),
    ] {
        fs::write(
            with_folder(top, path)?,
            output_of(Command::new(binary).args(["completions", shell]))?,
        )?;
    }
    fs::write(with_folder(top, "share/man/man1/refactor.1")?, man_page(binary)?)?;
    copy_texts(&top.join("share/doc/refactor"))
}

fn lay_out_wheel(binary: &Path, top: &Path, tag: &str) -> Result<()> {
    let stem = format!("{WHEEL_NAME}-{VERSION}");
    fs::copy(binary, with_folder(top, &format!("{stem}.data/scripts/refactor"))?)?;
    let info = top.join(format!("{stem}.dist-info"));
    copy_texts(&info)?;
    let (license, summary) = (env!("CARGO_PKG_LICENSE"), summary(binary)?);
    let metadata = format!(
        "Metadata-Version: 2.1\nName: {WHEEL_NAME}\nVersion: {VERSION}\nSummary: {summary}\n\
         License: {license}\nDescription-Content-Type: text/markdown\n\n{}",
        fs::read_to_string(info.join(TEXTS[0]))?
    );
    fs::write(info.join("METADATA"), metadata)?;
    let wheel =
        format!("Wheel-Version: 1.0\nGenerator: xtask\nRoot-Is-Purelib: false\nTag: {tag}\n");
    Ok(fs::write(info.join("WHEEL"), wheel)?)
}

/// Every command's `--help`, so that the page cannot differ from it.
fn man_page(binary: &Path) -> Result<String> {
    let section = |title: &str, help: &str| {
        let escaped =
            |line: &str| format!("\\&{}\n", line.replace('\\', "\\e").replace('-', "\\-"));
        format!(".SH {title}\n.nf\n{}.fi\n", help.lines().map(escaped).collect::<String>())
    };
    let overview = text_of(Command::new(binary).arg("--help"))?;
    let about = summary(binary)?;
    let mut page =
        format!(".TH REFACTOR 1 \"\" \"refactor {VERSION}\"\n.SH NAME\nrefactor \\- {about}\n");
    page += &section("DESCRIPTION", &overview);
    ensure!(overview.contains("\nCommands:\n"), "`refactor --help` lists no commands");
    let commands = overview.lines().skip_while(|it| *it != "Commands:").skip(1);
    for name in commands.map_while(|it| it.split_whitespace().next()).filter(|it| *it != "help") {
        let help = text_of(Command::new(binary).args([name, "--help"]))?;
        // The overview has the options that all share.
        let (own, shared) = help.split_once(SHARED_OPTIONS).unwrap_or((&help, ""));
        let example = shared.find("\nExample").map_or("", |at| &shared[at + 1..]);
        page += &section(&name.to_uppercase(), &format!("{own}{example}"));
    }
    Ok(page)
}

fn summary(binary: &Path) -> Result<String> {
    Ok(text_of(Command::new(binary).arg("-h"))?.lines().next().unwrap_or_default().to_owned())
}

fn copy_texts(folder: &Path) -> Result<()> {
    for name in TEXTS {
        fs::copy(cargo::repository().join(name), with_folder(folder, name)?)?;
    }
    Ok(())
}

fn with_folder(top: &Path, relative: &str) -> Result<PathBuf> {
    let path = top.join(relative);
    fs::create_dir_all(path.parent().unwrap_or(top))?;
    Ok(path)
}

fn text_of(command: &mut Command) -> Result<String> {
    Ok(String::from_utf8(output_of(command)?)?)
}
