//! Installs pinned servers for the languages other than Rust, where the binary looks for them.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use serde_json::Value;

use crate::cargo;
use crate::setup::{announce_and_run, output_of, privileged_apt_get};

pub const TY: &str = "ty==1.5.0";
const BASEDPYRIGHT: &str = "basedpyright==1.40.2";
const TYPESCRIPT: [&str; 2] = ["typescript-language-server@5.3.0", "typescript@5.9.3"];
const TYPESCRIPT_7: &str = "typescript@7.1.2";
const HOSTS: [&str; 2] = ["@openai/codex@0.177.3", "@google/gemini-cli@0.72.0"];
const GOPLS: &str = "0.20.0";
const CLANGD: &str = "clangd-19";

/// It is given `~/.local`.
type Installer = fn(&Path) -> Result<()>;

/// Installs the servers, and runs the tests that need them.
pub fn test() -> Result<()> {
    ensure(&cargo::build_refactor(&["test", "--workspace", "--no-run"])?)?;
    second_python(&local_folder()?)?;
    second_typescript(&local_folder()?)?;
    let hosts = prefix(&local_folder()?, "hosts");
    if !hosts.join("bin/gemini").exists() {
        install_with_npm(&hosts, &HOSTS);
    }
    // Some tests run `go` themselves, and a new machine's PATH lacks the folder it was put in.
    let path = std::env::var_os("PATH").unwrap_or_default();
    let path = std::env::split_paths(&path).chain([local_folder()?.join("bin")]);
    let tests = cargo::command()
        .env("PATH", std::env::join_paths(path)?)
        .args(["test", "--workspace", "--test", "live", "--", "--ignored"])
        .status()?;
    ensure!(tests.success(), "some tests failed");
    Ok(())
}

/// Installs those that `refactor doctor` does not find.
pub fn ensure(refactor: &Path) -> Result<()> {
    let local = local_folder()?;
    std::fs::create_dir_all(local.join("bin"))?;
    let installers: [(&str, Installer); 4] =
        [("python", python), ("typescript", typescript), ("go", go), ("c", clangd)];
    for (name, install) in installers {
        if !is_found(refactor, name)? {
            install(&local)?;
            ensure!(
                is_found(refactor, name)?,
                "the {name} server could not be installed; see `refactor doctor`"
            );
        }
    }
    eprintln!("setup: the servers for Python, TypeScript, Go and C are in place");
    Ok(())
}

fn local_folder() -> Result<PathBuf> {
    Ok(std::env::home_dir().context("there is no home folder")?.join(".local"))
}

fn is_found(refactor: &Path, name: &str) -> Result<bool> {
    let output = Command::new(refactor)
        .args(["doctor", "--json"])
        .current_dir(cargo::repository())
        .output()?;
    let report: Value =
        serde_json::from_slice(&output.stdout).context("`refactor doctor` gave no report")?;
    let mut tools = report["tools"].as_array().into_iter().flatten();
    Ok(tools.any(|it| it["name"] == format!("{name} server") && it["found"].is_string()))
}

fn prefix(local: &Path, name: &str) -> PathBuf {
    local.join("share/refactor-servers").join(name)
}

/// A program that is there already is left alone.
fn link(local: &Path, prefix: &Path, program: &str) -> Result<()> {
    let link = local.join("bin").join(program);
    if link.symlink_metadata().is_err() {
        std::os::unix::fs::symlink(prefix.join("bin").join(program), link)?;
    }
    Ok(())
}

fn python(local: &Path) -> Result<()> {
    let prefix = prefix(local, "python");
    announce_and_run(&["python3", "-m", "venv", &prefix.to_string_lossy()]);
    announce_and_run(&[&prefix.join("bin/pip").to_string_lossy(), "install", "--quiet", TY]);
    link(local, &prefix, "ty")
}

/// Only the tests need it, since `ty` is preferred.
fn second_python(local: &Path) -> Result<()> {
    const PROGRAM: &str = "basedpyright-langserver";
    let prefix = prefix(local, "basedpyright");
    if !local.join("bin").join(PROGRAM).exists() {
        announce_and_run(&["python3", "-m", "venv", &prefix.to_string_lossy()]);
        let pip = prefix.join("bin/pip");
        announce_and_run(&[&pip.to_string_lossy(), "install", "--quiet", BASEDPYRIGHT]);
    }
    link(local, &prefix, PROGRAM)
}

fn typescript(local: &Path) -> Result<()> {
    let prefix = prefix(local, "typescript");
    install_with_npm(&prefix, &TYPESCRIPT);
    ["typescript-language-server", "tsc"]
        .iter()
        .try_for_each(|program| link(local, &prefix, program))
}

/// Only the tests need it, as `tsc7`.
fn second_typescript(local: &Path) -> Result<()> {
    let (prefix, link) = (prefix(local, "typescript-7"), local.join("bin/tsc7"));
    if !link.exists() {
        install_with_npm(&prefix, &[TYPESCRIPT_7]);
        std::os::unix::fs::symlink(prefix.join("bin/tsc"), link)?;
    }
    Ok(())
}

fn install_with_npm(prefix: &Path, packages: &[&str]) {
    let install = ["npm", "install", "--global", "--ignore-scripts", "--prefix"];
    announce_and_run(&[&install[..], &[&*prefix.to_string_lossy()], packages].concat());
}

/// From conda-forge if micromamba is here, and else built by the Go that is.
fn go(local: &Path) -> Result<()> {
    let prefix = prefix(local, "go");
    if output_of(&["micromamba", "--version"]).is_some() {
        let (folder, gopls) = (prefix.to_string_lossy(), format!("gopls={GOPLS}"));
        announce_and_run(&[
            "micromamba",
            "create",
            "--yes",
            "--quiet",
            "--prefix",
            &folder,
            "--channel",
            "conda-forge",
            &gopls,
            "go-nocgo",
        ]);
        if output_of(&["go", "version"]).is_none() {
            link(local, &prefix, "go")?;
        }
    } else {
        let (folder, module) = (
            format!("GOBIN={}", prefix.join("bin").display()),
            format!("golang.org/x/tools/gopls@v{GOPLS}"),
        );
        announce_and_run(&["env", &folder, "go", "install", &module]);
    }
    link(local, &prefix, "gopls")
}

fn clangd(_: &Path) -> Result<()> {
    let apt_get = privileged_apt_get().context("clangd is missing, and apt may not install it")?;
    announce_and_run(&[apt_get, &["update", "-qq"]].concat());
    announce_and_run(
        &[apt_get, &["install", "--yes", "-qq", "--no-install-recommends", CLANGD]].concat(),
    );
    Ok(())
}
