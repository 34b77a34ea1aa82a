//! `cargo test` for the packages that a change can affect.

use std::collections::BTreeSet;

use refactor_process::Budget;

use super::arguments::{Choice, profile_folder};
use super::seed::{self, Purpose};
use super::{Runner, Selection, Workspace};
use crate::error::Result;
use crate::folder::Folder;
use crate::mirror::Mirror;
use crate::{FeatureSet, Job, TestOutput};

/// One run for each workspace and set of features.
pub fn run(
    folder: &Folder,
    root: &std::path::Path,
    job: &Job,
    budget: &Budget,
    mirror: &Mirror,
) -> Result<Vec<TestOutput>> {
    let top = root.join("Cargo.toml");
    let nearest = job.changed.iter().filter_map(|file| mirror.manifest_of(file));
    let manifests: BTreeSet<_> =
        nearest.chain(mirror.manifests.iter().filter(|it| **it == top)).collect();
    let (mut outputs, mut done) = (Vec::new(), BTreeSet::new());
    for manifest in manifests {
        let runner = Runner::new(folder, root, job, budget, manifest);
        let workspace = match Workspace::load(&runner, mirror)? {
            Ok(workspace) if done.insert(workspace.manifest.clone()) => workspace,
            Ok(_) => continue,
            Err(stderr) => {
                let (command, text) =
                    (runner.command_line(&["test".into()]), runner.with_real_paths(&stderr));
                outputs.push(TestOutput { command, text, has_passed: false });
                continue;
            }
        };
        let members = Selection::new(&workspace, mirror, job.changed).affected;
        if members.is_empty() {
            continue;
        }
        let runner = Runner::new(folder, root, job, budget, &workspace.manifest);
        let target = runner.doc_test_target();
        seed::ensure(&runner, &target, Purpose::DocTests, profile_folder(job.args))?;
        let defaults = [FeatureSet::default()];
        let sets = if job.feature_sets.is_empty() { &defaults } else { job.feature_sets };
        let choices = match job.args.filter(|_| workspace.manifest == top) {
            Some(args) => vec![Choice::UserArguments(args)],
            None => sets.iter().map(|it| Choice::Automatic(members.clone(), it.clone())).collect(),
        };
        for choice in choices {
            let arguments = choice.for_tests(&workspace);
            let command = runner.command_line(&arguments.shown);
            budget.progress(&command);
            folder.tick(budget)?;
            let mut cargo = runner.build(&arguments.exact, &target);
            // Either would keep the names of the tests from being read.
            cargo.env("CARGO_TERM_QUIET", "false").env_remove("RUST_TEST_NOCAPTURE");
            let output = runner.run(&mut cargo)?;
            let (stdout, stderr) =
                (String::from_utf8_lossy(&output.stdout), String::from_utf8_lossy(&output.stderr));
            let said = stdout.lines().filter(|it| !it.starts_with("{\"reason\":"));
            let text =
                runner.with_real_paths(&Vec::from_iter(said.chain(stderr.lines())).join("\n"));
            outputs.push(TestOutput { command, text, has_passed: output.status.success() });
        }
    }
    Ok(outputs)
}
