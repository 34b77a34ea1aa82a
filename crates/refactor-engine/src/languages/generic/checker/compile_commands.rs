//! A compilation database's commands, turned into ones that only check the shadow's copy.

use std::path::{Path, PathBuf};

use refactor_shadow::ShadowTree;
use serde::Deserialize;

use crate::api::{Error, ErrorKind, Result};
use crate::workspace::real_path;

/// Flags that write a file, each with the number of words that follow it.
const WRITING: [(&str, usize); 9] = [
    ("-o", 1),
    ("-MF", 1),
    ("-MT", 1),
    ("-MQ", 1),
    ("-MJ", 1),
    ("-c", 0),
    ("-MD", 0),
    ("-MMD", 0),
    ("-MP", 0),
];

#[derive(Deserialize)]
struct Entry {
    directory: PathBuf,
    file: PathBuf,
    arguments: Option<Vec<String>>,
    command: Option<String>,
}

/// The commands of the changed files, each with its folder. If a changed file has none, it may be
/// included anywhere, so all are given.
pub(super) fn for_files(
    database: &Path,
    text: &[u8],
    changed: &[PathBuf],
    root: &Path,
    copy: &ShadowTree,
) -> Result<Vec<(PathBuf, Vec<String>)>> {
    let entries: Vec<Entry> = serde_json::from_slice(text).map_err(|cause| {
        Error::new(
            ErrorKind::Input,
            format!("{} is not a compilation database: {cause}", database.display()),
            "generate it again",
        )
    })?;
    let folder =
        |entry: &Entry| real_path(&database.parent().unwrap_or(root).join(&entry.directory));
    let files: Vec<_> = entries.iter().map(|it| real_path(&folder(it).join(&it.file))).collect();
    let needs_all = changed.is_empty() || changed.iter().any(|it| !files.contains(it));
    let (real, copied) = (root.display().to_string(), copy.path_of(root).display().to_string());
    let due = entries
        .iter()
        .zip(&files)
        .filter(|(_, file)| (needs_all || changed.contains(file)) && copy.path_of(file).is_file());
    let command = |(entry, _): (&Entry, _)| {
        let words = entry.arguments.clone().or_else(|| shlex::split(entry.command.as_ref()?))?;
        let folder = copy.path_of(&folder(entry));
        std::fs::create_dir_all(&folder).ok()?;
        Some((folder, checking(words).iter().map(|it| it.replace(&real, &copied)).collect()))
    };
    Ok(due.filter_map(command).collect())
}

/// `-H` lists the headers that are read.
fn checking(words: Vec<String>) -> Vec<String> {
    let (mut words, mut kept) = (words.into_iter(), Vec::new());
    while let Some(word) = words.next() {
        match WRITING
            .iter()
            .find(|(flag, following)| word == *flag || *following > 0 && word.starts_with(flag))
        {
            Some((flag, 1)) if word == *flag => drop(words.next()),
            Some(_) => {}
            None => kept.push(word),
        }
    }
    kept.extend(["-fsyntax-only", "-H"].map(String::from));
    kept
}

#[cfg(test)]
mod tests {
    #[test]
    fn nothing_is_written() {
        let words = shlex::split("cc -MD -MF a.d '-DN=\"a b\"' -oa.o -c a.c").unwrap();
        assert_eq!(super::checking(words), ["cc", "-DN=\"a b\"", "a.c", "-fsyntax-only", "-H"]);
    }
}
