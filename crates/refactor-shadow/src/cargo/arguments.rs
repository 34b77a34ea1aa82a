//! Cargo's arguments for a choice of packages and features.

use std::collections::BTreeSet;

use cargo_metadata::Edition;

use super::Workspace;
use super::selection::Members;
use crate::FeatureSet;
use crate::paths::parent;

pub enum Choice<'a> {
    Automatic(Members, FeatureSet),
    /// The user's arguments. They may name any member's features or targets, so all are selected.
    UserArguments(&'a [String]),
}

#[derive(Default)]
pub struct Arguments {
    /// With packages named by id, since a dependency may have a member's name.
    pub exact: Vec<String>,
    pub shown: Vec<String>,
}

impl Arguments {
    fn add<'a>(&mut self, words: impl IntoIterator<Item = &'a str>) {
        for word in words {
            self.exact.push(word.to_owned());
            self.shown.push(word.to_owned());
        }
    }

    fn add_automatic(&mut self, workspace: &Workspace, members: &Members, features: &FeatureSet) {
        if members.len() == workspace.members.len() {
            self.add((members.len() > 1).then_some("--workspace"));
        } else {
            for package in members.iter().map(|&index| &workspace.members[index].package) {
                self.exact.extend(["-p".to_owned(), package.id.repr.clone()]);
                self.shown.extend(["-p".to_owned(), package.name.to_string()]);
            }
        }
        self.add(features.no_default.then_some("--no-default-features"));
        let spell = |(package, feature): &(String, String)| {
            let member = &workspace.members
                [workspace.member_named(package).filter(|index| members.contains(index))?];
            // The old resolver takes `top/feature` for a feature of a dependency named `top`.
            let is_old_top = member.dir == parent(&workspace.manifest)
                && member.package.edition < Edition::E2021;
            let is_bare = workspace.members.len() == 1 || is_old_top || feature.contains('/');
            let exists = feature.contains('/') || member.package.features.contains_key(feature);
            exists.then(|| if is_bare { feature.clone() } else { format!("{package}/{feature}") })
        };
        let enabled =
            Vec::from_iter(features.enable.iter().filter_map(spell).collect::<BTreeSet<_>>());
        if !enabled.is_empty() {
            self.add(["--features", &enabled.join(",")]);
        }
    }

    fn add_user_arguments(&mut self, args: &[&str]) {
        let selects = |arg: &&str| {
            matches!(flag(arg), "--package" | "--workspace" | "--all") || arg.starts_with("-p")
        };
        self.add((!args.iter().any(selects)).then_some("--workspace"));
        self.add(args.iter().copied().filter(|&arg| arg != "--keep-going"));
    }
}

impl Choice<'_> {
    pub fn for_check(&self, workspace: &Workspace) -> Arguments {
        let mut arguments = Arguments::default();
        arguments.add(["check"]);
        match self {
            Self::Automatic(members, features) => {
                arguments.add_automatic(workspace, members, features);
                arguments.add(["--all-targets"]);
            }
            Self::UserArguments(args) => {
                arguments.add_user_arguments(&args.iter().map(String::as_str).collect::<Vec<_>>())
            }
        }
        arguments.add(["--keep-going"]);
        arguments
    }

    pub fn for_tests(&self, workspace: &Workspace) -> Arguments {
        let mut arguments = Arguments::default();
        arguments.add(["test"]);
        match self {
            Self::Automatic(members, features) => {
                arguments.add_automatic(workspace, members, features)
            }
            Self::UserArguments(args) => arguments.add_user_arguments(&without_targets(args)),
        }
        arguments.add(["--no-fail-fast"]);
        arguments
    }

    pub fn for_doc_tests(&self, workspace: &Workspace, documented: Members) -> Arguments {
        let mut arguments = Arguments::default();
        arguments.add(["test", "--doc"]);
        match self {
            Self::Automatic(_, features) => {
                arguments.add_automatic(workspace, &documented, features)
            }
            Self::UserArguments(args) => arguments.add_user_arguments(&without_targets(args)),
        }
        arguments.add(["--no-fail-fast"]);
        arguments
    }
}

fn flag(arg: &str) -> &str {
    arg.split_once('=').map_or(arg, |(flag, _)| flag)
}

fn without_targets(args: &[String]) -> Vec<&str> {
    let (mut kept, mut args) = (Vec::new(), args.iter().map(String::as_str));
    while let Some(arg) = args.next() {
        match flag(arg) {
            "--all-targets" | "--lib" | "--bins" | "--tests" | "--examples" | "--benches" => {}
            "--bin" | "--test" | "--example" | "--bench" if arg.contains('=') => {}
            "--bin" | "--test" | "--example" | "--bench" => drop(args.next()),
            _ => kept.push(arg),
        }
    }
    kept
}

/// The folder, under the target folder, that cargo builds in with these arguments.
pub fn profile_folder(args: Option<&[String]>) -> &str {
    let mut args = args.unwrap_or_default().iter().map(String::as_str);
    let mut profile = "dev";
    while let Some(arg) = args.next() {
        match arg {
            "--release" | "-r" => profile = "release",
            "--profile" => profile = args.next().unwrap_or(profile),
            _ => profile = arg.strip_prefix("--profile=").unwrap_or(profile),
        }
    }
    match profile {
        "dev" | "test" => "debug",
        "bench" => "release",
        custom => custom,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn args(line: &str) -> Vec<String> {
        line.split(' ').map(str::to_owned).collect()
    }

    #[test]
    fn doc_tests_take_no_targets() {
        assert_eq!(
            without_targets(&args("--lib --bin a --test=b -F x --target t")),
            ["-F", "x", "--target", "t"]
        );
    }

    #[test]
    fn the_profile_names_the_folder() {
        for (line, folder) in [
            ("--lib", "debug"),
            ("-r", "release"),
            ("--profile ci", "ci"),
            ("--profile=test", "debug"),
        ] {
            assert_eq!(profile_folder(Some(&args(line))), folder);
        }
    }

    #[test]
    fn the_users_own_packages_and_flags_are_not_repeated() {
        let mut arguments = Arguments::default();
        arguments.add_user_arguments(&["-p", "a", "--keep-going"]);
        assert_eq!(arguments.exact, ["-p", "a"]);
    }
}
