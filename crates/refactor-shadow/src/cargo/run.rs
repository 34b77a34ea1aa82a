//! The cargo runs for one workspace.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::process::Output;

use cargo_metadata::CompilerMessage;

use super::arguments::{Choice, profile_folder};
use super::messages::Messages;
use super::seed::{self, Purpose};
use super::selection::{Members, with_feature_enablers};
use super::{Findings, Runner, Selection, Workspace, coverage, diagnostics, doc_tests, gaps};
use crate::FeatureSet;
use crate::error::Result;
use crate::mirror::Mirror;
use crate::paths::{is_rust, parent};

/// `args` replace the choice of features and targets.
pub fn check_workspace(
    runner: &Runner,
    mirror: &Mirror,
    workspace: &Workspace,
    args: Option<&[String]>,
    findings: &mut Findings,
) -> Result<()> {
    let job = runner.job;
    let concerns_all =
        job.changed.is_empty() || job.changed.iter().any(|it| runner.config.reads(it));
    let changed = if concerns_all { Vec::new() } else { [job.changed, job.doc_tests].concat() };
    let selection = Selection::new(workspace, mirror, &changed);
    if selection.affected.is_empty() {
        return Ok(());
    }
    seed::ensure(runner, &runner.check_target(), Purpose::Check, profile_folder(args))?;
    let mut runs =
        Runs { runner, mirror, workspace, selection: &selection, findings, done: BTreeSet::new() };
    if let Some(args) = args {
        return runs.check(&Choice::UserArguments(args)).map(drop);
    }
    let defaults = [FeatureSet::default()];
    for features in if job.feature_sets.is_empty() { &defaults } else { job.feature_sets } {
        runs.check_with(features)?;
    }
    Ok(())
}

struct Runs<'a> {
    runner: &'a Runner<'a>,
    mirror: &'a Mirror,
    workspace: &'a Workspace,
    selection: &'a Selection,
    findings: &'a mut Findings,
    done: BTreeSet<Vec<String>>,
}

impl Runs<'_> {
    fn check_with(&mut self, features: &FeatureSet) -> Result<()> {
        let (workspace, selection) = (self.workspace, self.selection);
        let mut chosen = selection.affected.clone();
        chosen.extend(
            features.enable.iter().filter_map(|(package, _)| workspace.member_named(package)),
        );
        let chosen = with_feature_enablers(&chosen, workspace);
        let mut built = self.check(&Choice::Automatic(chosen.clone(), features.clone()))?;

        for &owner in &selection.owners {
            let member = &workspace.members[owner];
            let is_used =
                || chosen.iter().any(|&other| workspace.members[other].uses.contains(&member.dir));
            // A dependent turns the default features on again.
            if features.no_default && member.package.features.contains_key("default") && is_used() {
                built.extend(
                    self.check(&Choice::Automatic(Members::from([owner]), features.clone()))?,
                );
            }
            let libraries: Vec<_> =
                member.targets.iter().filter(|(_, target)| is_library(target)).collect();
            for (first, target) in
                member.targets.iter().filter(|(_, target)| !target.required_features.is_empty())
            {
                let shares_its_folder =
                    libraries.iter().any(|(library, _)| parent(library) == parent(first));
                let may_own = |file: &PathBuf| {
                    file == first
                        || (is_rust(file)
                            && file.starts_with(parent(first))
                            && !member.targets.iter().any(|(other, _)| other == file)
                            && !(shares_its_folder && self.findings.reached.contains(file)))
                };
                if !built.contains(target.src_path.as_std_path())
                    && selection.files.iter().any(may_own)
                {
                    let mut features = features.clone();
                    let name = member.package.name.as_str();
                    features.enable.extend(
                        target
                            .required_features
                            .iter()
                            .map(|feature| (name.to_owned(), feature.clone())),
                    );
                    built.extend(self.check(&Choice::Automatic(Members::from([owner]), features))?);
                }
            }
        }
        Ok(())
    }

    /// One `cargo check`, and the doc tests that go with it. Gives the first files, in the copy, of
    /// the targets that it got to.
    fn check(&mut self, choice: &Choice) -> Result<BTreeSet<PathBuf>> {
        let runner = self.runner;
        let arguments = choice.for_check(self.workspace);
        if !self.done.insert(arguments.exact.clone()) {
            return Ok(BTreeSet::new());
        }
        let command_line = runner.command_line(&arguments.shown);
        runner.budget.progress(&command_line);
        self.findings.commands.push(command_line);
        let start = runner.folder.tick(runner.budget)?;
        let output = runner.run(&mut runner.build(&arguments.exact, &runner.check_target()))?;
        let messages = Messages::parse(&output);
        let headline = messages.report(runner, &output, false, self.findings);
        let units = coverage::units(runner, self.mirror, &messages, start);
        coverage::record(runner, &units, &messages, self.findings)?;
        let targets = messages.artifacts.iter().map(|artifact| &artifact.target);
        let targets = targets.chain(messages.diagnostics.iter().map(|found| &found.target));
        let built = targets.map(|target| target.src_path.clone().into()).collect();
        if !output.status.success() {
            let is_asked_for =
                |it: &&usize| matches!(choice, Choice::Automatic(own, _) if own.contains(it));
            let asked_for = self.selection.affected.iter().filter(is_asked_for);
            let members = asked_for.map(|it| &self.workspace.members[*it]);
            gaps::record(runner, members, &built, (&messages, &units), self.findings);
            self.explain(&messages, headline);
            self.collect_build_script_texts(&output);
        }

        let mut documented: BTreeMap<usize, BTreeSet<&PathBuf>> = BTreeMap::new();
        for unit in &units {
            if let Some(artifact) =
                unit.artifact.filter(|artifact| artifact.target.doctest && !artifact.profile.test)
                && let Some(member) = self
                    .workspace
                    .members
                    .iter()
                    .position(|member| member.package.id == artifact.package_id)
            {
                for file in unit.files.iter().filter(|file| runner.job.doc_tests.contains(file)) {
                    documented.entry(member).or_default().insert(file);
                }
            }
        }
        if !documented.is_empty() {
            let arguments =
                choice.for_doc_tests(self.workspace, documented.keys().copied().collect());
            if self.done.insert(arguments.exact.clone()) {
                doc_tests::compile(
                    runner,
                    &arguments,
                    &documented.into_values().flatten().collect(),
                    self.findings,
                )?;
            }
        }
        Ok(built)
    }

    /// Records why a failed run did not check each changed file.
    fn explain(&mut self, messages: &Messages, headline: Option<String>) {
        let errors: Vec<_> = messages
            .diagnostics
            .iter()
            .filter(|found| diagnostics::is_error(&found.message))
            .collect();
        let real =
            |error: &CompilerMessage| self.runner.path_map.resolve(error.target.src_path.as_ref());
        for file in self.runner.job.changed {
            let is_beside = |error: &&&CompilerMessage| {
                real(error).is_some_and(|first| file.starts_with(parent(&first)))
            };
            let blocks_others = |error: &&&CompilerMessage| {
                is_library(&error.target) || error.target.is_custom_build()
            };
            let culprit =
                errors.iter().find(is_beside).or_else(|| errors.iter().find(blocks_others));
            let reason = match (culprit, &headline) {
                (Some(error), _) => {
                    let first = real(error).map_or_else(
                        || error.target.name.clone(),
                        |first| self.runner.shown(&first),
                    );
                    let message = self.runner.with_real_paths(&error.message.message);
                    format!(
                        "rustc did not get to it, and the target `{first}` does not compile: {message}"
                    )
                }
                (None, Some(headline)) => format!("it was never built: {headline}"),
                (None, None) => continue,
            };
            self.findings.mark_unchecked(file, reason);
        }
    }

    /// A build script that lacks a file often does not say which, so its source is searched too.
    fn collect_build_script_texts(&mut self, output: &Output) {
        let stderr = String::from_utf8_lossy(&output.stderr);
        let path_map = &self.runner.path_map;
        for manifest in &self.mirror.manifests {
            let dir = path_map.copy_of(parent(manifest));
            if stderr.lines().any(|line| {
                line.contains("custom build command")
                    && line.contains(&format!("({})", dir.display()))
            }) {
                let member = self
                    .workspace
                    .member_at(parent(manifest))
                    .map(|index| &self.workspace.members[index]);
                let script = member.and_then(|member| {
                    member.targets.iter().find(|(_, target)| target.is_custom_build())
                });
                let script = script
                    .map_or_else(|| dir.join("build.rs"), |(first, _)| path_map.copy_of(first));
                let source = std::fs::read_to_string(script).unwrap_or_default();
                let climbs = source.matches(".parent()").count() + source.matches("\"..\"").count();
                let bases = parent(manifest).ancestors().take(1 + climbs.min(3));
                self.findings
                    .error_texts
                    .extend(bases.map(|base| (path_map.copy_of(base), source.clone())));
                self.findings.error_texts.push((dir, stderr.clone().into_owned()));
            }
        }
    }
}

fn is_library(target: &cargo_metadata::Target) -> bool {
    !(target.is_bin()
        || target.is_test()
        || target.is_example()
        || target.is_bench()
        || target.is_custom_build())
}
