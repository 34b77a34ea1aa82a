//! Installs the binary in each way that a user can, and has each copy run the demo.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};

use crate::cargo::{self, succeed};
use crate::{demo, setup};

#[derive(Clone, Copy, Debug, clap::ValueEnum)]
pub enum Method {
    /// `cargo install --path`
    Path,
    /// `cargo install --git`, of the last commit
    Git,
    /// The archives of `cargo package`, built against each other
    Package,
}

pub fn run(ways: &[Method]) -> Result<()> {
    let repository = cargo::repository().canonicalize()?;
    // Debug builds in the usual folder, so that other people's crates are not built again.
    let target = repository.join("target");
    for way in ways {
        println!("\n# {way:?}");
        let scratch = tempfile::tempdir()?;
        let mut install = cargo::command();
        install.args(["install", "--debug", "--quiet", "--root"]).arg(scratch.path());
        install.arg("--target-dir").arg(&target).arg("--locked");
        match way {
            Method::Path => install.args(["--path", "crates/refactor"]),
            Method::Git => {
                install.args(["--git", &format!("file://{}", repository.display()), "refactor"])
            }
            Method::Package => {
                install.arg("--path").arg(unpack(&target, &scratch.path().join("crates"))?)
            }
        };
        succeed(&mut install)?;
        let refactor = scratch.path().join("bin/refactor");
        setup::ensure_tools(&refactor)?;
        demo::run_with(refactor)?;
    }
    Ok(())
}

/// Lays the packages out as a workspace that takes them from nowhere else, and gives the binary's.
fn unpack(target: &Path, folder: &Path) -> Result<PathBuf> {
    let mut package = cargo::command();
    package.args(["package", "--workspace", "--no-verify", "--allow-dirty"]);
    succeed(package.args(["--locked", "--target-dir"]).arg(target))?;
    let mut patches = String::new();
    for member in fs::read_dir(cargo::repository().join("crates"))? {
        let name = member?.file_name().into_string().ok().context("a crate's name is not UTF-8")?;
        let archive = target.join(format!("package/{name}-{}.crate", env!("CARGO_PKG_VERSION")));
        let unpacked = folder.join(&name);
        fs::create_dir_all(&unpacked)?;
        let mut tar = Command::new("tar");
        succeed(tar.arg("-xmf").arg(archive).arg("--strip-components=1").current_dir(&unpacked))?;
        for file in ["README.md", "LICENSE-MIT", "LICENSE-APACHE"] {
            ensure!(unpacked.join(file).is_file(), "the package {name} lacks {file}");
        }
        if name != "refactor" {
            patches += &format!("{name} = {{ path = \"{name}\" }}\n");
        }
    }
    // A package has no profiles, and with other ones every dependency would be built again.
    let manifest = fs::read_to_string(cargo::repository().join("Cargo.toml"))?;
    let profiles = manifest.find("[profile.").map_or("", |start| &manifest[start..]);
    let workspace = "[workspace]\nmembers = [\"refactor*\"]\nresolver = \"3\"";
    fs::write(
        folder.join("Cargo.toml"),
        format!("{workspace}\n[patch.crates-io]\n{patches}{profiles}"),
    )?;
    fs::copy(cargo::repository().join("Cargo.lock"), folder.join("Cargo.lock"))?;
    // Drops what only xtask and the live tests need, and keeps every version.
    succeed(cargo::command().args(["update", "--workspace", "--quiet"]).current_dir(folder))?;
    Ok(folder.join("refactor"))
}
