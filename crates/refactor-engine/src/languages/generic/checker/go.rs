//! Go's compiler, through `go list -export`. It compiles tests too, links nothing, has no lints, and
//! says of each package whether it got that far.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use serde::Deserialize;

use super::messages;
use super::run::Run;
use crate::api::Result;

/// Build tags that `-tags` must not set: they name a platform or a toolchain, or mark a script.
const RESERVED_TAGS: &str = "aix android darwin dragonfly freebsd hurd illumos ios js linux nacl netbsd \
    openbsd plan9 solaris unix wasip1 windows zos 386 amd64 arm arm64 loong64 mips mipsle mips64 \
    mips64le ppc64 ppc64le riscv64 s390x wasm cgo gc gccgo ignore tools";

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
struct Package {
    dir: PathBuf,
    import_path: String,
    go_files: Vec<String>,
    cgo_files: Vec<String>,
    embed_files: Vec<String>,
    s_files: Vec<String>,
    deps: Vec<String>,
    export: String,
    error: Option<Problem>,
    deps_errors: Vec<Problem>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
struct Problem {
    pos: String,
    err: String,
}

impl Package {
    /// The compiler lists every type error of a package, but checks no types after a syntax error.
    fn is_checked(&self) -> bool {
        let has_type_errors =
            |it: &Problem| it.err.starts_with("# ") && !it.err.contains(": syntax error");
        !self.export.is_empty() || self.error.as_ref().is_some_and(has_type_errors)
    }
}

pub(super) fn check(run: &mut Run, project: &Path) -> Result<()> {
    let folder = run.copy.path_of(project);
    compile(run, &folder, &[])?;
    let unread = run.projects.changed_in(project).filter(|it| !run.read.contains(*it));
    let texts = unread.flat_map(|it| std::fs::read_to_string(run.copy.path_of(it)));
    let tag_sets: BTreeSet<_> = texts.filter_map(|it| own_tags(&it)).collect();
    tag_sets.into_iter().try_for_each(|tags| compile(run, &folder, &[format!("-tags={tags}")]))
}

fn compile(run: &mut Run, folder: &Path, flags: &[String]) -> Result<()> {
    let more = [flags, &["./...".to_owned()]].concat();
    let Some(output) = run.output(folder, &run.checker.commands, &more)? else { return Ok(()) };
    let packages = serde_json::Deserializer::from_str(&output.stdout).into_iter::<Package>();
    let packages: Vec<_> = packages.map_while(|it| it.ok()).collect();
    let earlier = run.checked.findings.len();
    let problems = packages.iter().flat_map(|it| it.error.iter().chain(&it.deps_errors));
    let problems: BTreeSet<_> = problems.map(|it| (&it.pos, &it.err)).collect();
    for (place, text) in problems {
        let text = if place.is_empty() { text.clone() } else { format!("{place}: {text}") };
        let lines = text.lines().filter(|it| !it.starts_with('\t'));
        if lines
            .filter_map(messages::parse)
            .map(|it| run.report(folder, it))
            .filter(|it| *it)
            .count()
            == 0
        {
            run.report_unplaced(Some("error"), text.trim());
        }
    }
    run.require_a_reason(&output, earlier);

    let (checked, unchecked): (Vec<_>, Vec<_>) = packages.iter().partition(|it| it.is_checked());
    for package in checked {
        let lists = [&package.go_files, &package.cgo_files, &package.embed_files, &package.s_files];
        let files = lists.into_iter().flatten().map(String::as_str);
        run.read.extend(run.real_files(&package.dir, files));
    }
    let holds_change = |package: &&Package| {
        let folder = run.copy.real(&package.dir);
        run.projects.changed.iter().any(|it| it.parent() == folder.as_deref())
    };
    let changed: BTreeSet<_> =
        packages.iter().filter(holds_change).map(|it| &it.import_path).collect();
    let is_own = run.copy.real(folder).is_some_and(|it| run.projects.own.contains(&it));
    let is_concerned = |it: &Package| {
        !is_own
            || changed.is_empty()
            || it.deps.iter().chain([&it.import_path]).any(|it| changed.contains(it))
    };
    let failed =
        unchecked.into_iter().filter(|it| it.error.is_some() || !it.deps_errors.is_empty());
    // `.test` is the program that go generates to run a package's tests.
    let hidden = failed.filter(|it| is_concerned(it) && !it.import_path.ends_with(".test"));
    run.checked.unbuilt.extend(hidden.map(|it| it.import_path.clone()));
    Ok(())
}

/// The project's own tags that a file's `//go:build` line asks for, such as `integration`.
fn own_tags(text: &str) -> Option<String> {
    let mut header = text.lines().take_while(|it| !it.starts_with("package "));
    let words =
        header.find_map(|it| it.strip_prefix("//go:build "))?.split([' ', '(', ')', '&', '|']);
    let is_own = |tag: &&str| {
        !tag.is_empty()
            && !tag.starts_with('!')
            && !tag.contains('.')
            && RESERVED_TAGS.split(' ').all(|it| it != *tag)
    };
    Some(words.filter(is_own).collect::<Vec<_>>().join(",")).filter(|it| !it.is_empty())
}

/// The folders above or beside a module that its `replace` lines name. They may be outside the root.
pub(super) fn outside_modules(project: &Path) -> Vec<PathBuf> {
    let manifest = std::fs::read_to_string(project.join("go.mod")).unwrap_or_default();
    let targets =
        manifest.lines().filter_map(|it| it.split_once("=>")?.1.split_whitespace().next());
    targets
        .filter(|it| it.starts_with("../"))
        .map(|it| path_clean::clean(project.join(it)))
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_projects_own_tags_are_set() {
        let tags = |line| own_tags(&format!("//go:build {line}\n\npackage a"));
        assert_eq!(tags("(slow && linux) || db && !race").as_deref(), Some("slow,db"));
        assert_eq!(tags("windows && go1.21"), None);
    }
}
