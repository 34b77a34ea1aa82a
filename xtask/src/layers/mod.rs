//! Tests of the project's structure: no import loops, and the engine's layers in order.
//!
//! They read paths, not types, so a method call is no import. Code under `#[cfg(test)]` is exempt.

mod imports;
mod modules;
mod rules;
mod tests;

use std::fs;
use std::path::Path;

use self::imports::Import;
use self::modules::Modules;
use crate::cargo::repository;

const ENGINE: &str = "crates/refactor-engine";

#[test]
fn no_crate_has_an_import_loop() {
    let crates = fs::read_dir(repository().join("crates")).unwrap().map(|it| it.unwrap().path());
    let packages = crates.filter(|it| it.join("Cargo.toml").exists());
    let mut problems = Vec::new();
    for package in packages.chain([repository().join("xtask")]) {
        let name = package.file_name().unwrap().display();
        let loops = rules::loops(&imports_of(&package));
        problems.extend(loops.iter().map(|it| format!("{name}: {it}")));
    }
    assert!(problems.is_empty(), "\n{}", problems.join("\n"));
}

#[test]
fn the_engine_keeps_its_layers() {
    let imports = imports_of(&repository().join(ENGINE));
    let problems = rules::layer_violations(&imports);
    assert!(problems.is_empty(), "\n{}", problems.join("\n"));
}

fn imports_of(package: &Path) -> Vec<Import> {
    let read = |file: &Path| fs::read_to_string(package.join("src").join(file)).ok();
    let modules = Modules::load(&read).unwrap_or_else(|it| panic!("{}: {it:#}", package.display()));
    imports::all(&modules)
}
