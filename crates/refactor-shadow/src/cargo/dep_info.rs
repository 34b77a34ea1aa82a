//! rustc's `.d` files, which list the files that one unit read.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use crate::folder::entries;

/// The files as rustc spelled them, the crate's first file first.
pub fn read(path: &Path) -> Vec<PathBuf> {
    parse(&String::from_utf8_lossy(&fs::read(path).unwrap_or_default()))
}

/// Every input also has a rule of its own, which is easier to read than the lists.
fn parse(text: &str) -> Vec<PathBuf> {
    let rules = text
        .lines()
        .filter(|line| !line.starts_with("# "))
        .filter_map(|line| line.strip_suffix(':'));
    rules.map(|file| file.replace("\\ ", " ").into()).collect()
}

/// The dep-info of the unit that made `artifact`.
pub fn of_artifact(artifact: &Path, crate_name: &str) -> Option<PathBuf> {
    let dir = artifact.parent()?;
    if unit_folder(artifact).is_some() {
        let mut files = entries(dir).map(|entry| entry.path());
        return files.find(|it| it.extension().is_some_and(|end| end == "d"));
    }
    // A build script's hash is on its folder.
    let hash =
        [artifact, dir].into_iter().find_map(|path| unit_hash(path.file_name()?.to_str()?))?;
    Some(dir.join(format!("{}-{hash}.d", crate_name.replace('-', "_"))))
}

/// In cargo's newer layout each unit has a folder, `build/PACKAGE/HASH`, with its files in `out`.
pub fn unit_folder(file: &Path) -> Option<&Path> {
    file.parent()?.parent().filter(|unit| unit.join("fingerprint").is_dir())
}

/// Whether it is a folder such as `debug`, in either layout.
pub fn is_profile(dir: &Path) -> bool {
    [".fingerprint", ".cargo-build-lock"].iter().any(|mark| dir.join(mark).exists())
}

/// The hash in a name such as `libdemo-0123456789abcdef.rmeta`.
pub fn unit_hash(name: &str) -> Option<&str> {
    let (_, hash) = name.split('.').next()?.rsplit_once('-')?;
    (hash.len() == 16 && hash.bytes().all(|digit| digit.is_ascii_hexdigit())).then_some(hash)
}

/// Folders such as `debug` and `<triple>/debug`, but not those of a target folder nested in this one.
pub fn profile_dirs(target: &Path) -> Vec<PathBuf> {
    let children = entries(target)
        .map(|entry| entry.path())
        .filter(|dir| !dir.join(".rustc_info.json").exists());
    let is_profile = |dir: &PathBuf| is_profile(dir);
    let (mut profiles, platforms): (Vec<_>, Vec<_>) = children.partition(is_profile);
    profiles.extend(
        platforms
            .iter()
            .flat_map(|platform| entries(platform))
            .map(|entry| entry.path())
            .filter(is_profile),
    );
    profiles
}

/// Cargo does not say where a unit that failed put its dep-info, but such a unit is never fresh.
pub fn written_since(start: SystemTime, target: &Path) -> Vec<PathBuf> {
    let dirs = profile_dirs(target).into_iter().flat_map(|profile| {
        let packages: Vec<_> = entries(&profile.join("build")).map(|entry| entry.path()).collect();
        let units = packages.iter().flat_map(|it| entries(it)).map(|it| it.path().join("out"));
        [units.collect(), packages, vec![profile.join("deps")]].concat()
    });
    dirs.flat_map(|dir| entries(&dir))
        .filter(|entry| entry.file_name().as_encoded_bytes().ends_with(b".d"))
        .filter(|entry| {
            entry
                .metadata()
                .and_then(|found| found.modified())
                .is_ok_and(|written| written >= start)
        })
        .map(|entry| entry.path())
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn inputs_are_read_with_their_spaces() {
        let text =
            "/t/a.d: src/lib.rs a\\ b.rs\n\nsrc/lib.rs:\na\\ b.rs:\n\n# env-dep:PATH=/bin:\n";
        assert_eq!(parse(text), [Path::new("src/lib.rs"), Path::new("a b.rs")]);
    }
}
