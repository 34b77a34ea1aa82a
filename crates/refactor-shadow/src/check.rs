//! One check: update the copy, find its workspaces, and run cargo in each.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use refactor_process::Budget;

use crate::cargo::{Config, Findings, Runner, Workspace, check_workspace, report_failure};
use crate::dependents::{Packages, outside_dependents};
use crate::error::Result;
use crate::folder::Folder;
use crate::mirror::{FolderCache, Mirror, add_missing_inputs};
use crate::paths::{PathMap, is_rust, parent};
use crate::{Job, Verdict};

/// Each costs a build of its own.
const MOST_DEPENDENT_WORKSPACES: usize = 8;

pub fn verdict(
    folder: &Folder,
    cache: &mut FolderCache,
    root: &Path,
    job: &Job,
    budget: &Budget,
) -> Result<Verdict> {
    let outside = outside_dependents(root, budget);
    let mut patches = Config::read(root, job.environment).patches();
    patches.extend(outside.iter().flatten().cloned());
    // The loop repeats only after adding a missing input, and the budget bounds it.
    loop {
        budget.progress("updating the shadow copy");
        let mirror = Mirror::update(folder, cache, root, job, &patches, budget)?;
        let mut findings = check_workspaces(folder, root, job, budget, &mirror)?;
        if !add_missing_inputs(folder, root, &mirror, &findings.error_texts)? {
            if outside.is_none() {
                findings.gaps.insert("git cannot list the repository's other workspaces".into());
            }
            for unmet in job.conditions.iter().filter(|it| !findings.met.contains(it)) {
                let file = unmet.path.strip_prefix(root).unwrap_or(&unmet.path).display();
                findings.gaps.insert(format!("{file} was not compiled under cfg({})", unmet.cfg));
            }
            let path_map = PathMap::new(folder.dir());
            let is_required = |path: &&PathBuf| is_rust(path) && path_map.copy_of(path).is_file();
            return Ok(findings.into_verdict(job.changed.iter().filter(is_required).collect()));
        }
    }
}

/// A root may hold several workspaces: side by side, or one that the main one excludes.
fn check_workspaces(
    folder: &Folder,
    root: &Path,
    job: &Job,
    budget: &Budget,
    mirror: &Mirror,
) -> Result<Findings> {
    let mut findings = Findings::default();
    let in_root = |manifest: &&PathBuf| manifest.starts_with(root);
    let is_topmost = |manifest: &&PathBuf| {
        parent(manifest) == root || mirror.manifest_of(parent(manifest)).filter(in_root).is_none()
    };
    let topmost: BTreeSet<_> = mirror.manifests.iter().filter(in_root).filter(is_topmost).collect();
    let nearest: BTreeSet<_> =
        job.changed.iter().filter_map(|file| mirror.manifest_of(file)).collect();
    for file in
        job.changed.iter().filter(|file| topmost.is_empty() && mirror.manifest_of(file).is_none())
    {
        findings.mark_unchecked(file, "it belongs to no Cargo package".into());
    }

    let mut done = BTreeSet::new();
    for &manifest in topmost.iter().chain(nearest.difference(&topmost)) {
        let is_top = topmost.contains(manifest);
        // A dependency that was compiled for its dependents is not checked again by itself.
        let mut files =
            job.changed.iter().filter(|file| mirror.manifest_of(file) == Some(manifest));
        let is_compiled = mirror.dependency_dirs.contains(parent(manifest))
            && files.all(|file| findings.reached.contains(file));
        if done.contains(manifest) || (!is_top && is_compiled && job.doc_tests.is_empty()) {
            continue;
        }
        let runner = Runner::new(folder, root, job, budget, manifest);
        match Workspace::load(&runner, mirror)? {
            Ok(workspace) if done.insert(workspace.manifest.clone()) => {
                done.extend(workspace.members.iter().map(|member| member.dir.join("Cargo.toml")));
                let runner = Runner::new(folder, root, job, budget, &workspace.manifest);
                check_workspace(
                    &runner,
                    mirror,
                    &workspace,
                    job.args.filter(|_| is_top),
                    &mut findings,
                )?;
            }
            Ok(_) => {}
            Err(stderr) => {
                let files: Vec<_> =
                    job.changed.iter().filter(|file| file.starts_with(parent(manifest))).collect();
                let is_open = |file: &&PathBuf| !findings.reached.contains(*file);
                if parent(manifest) == root || job.changed.is_empty() || files.iter().any(is_open) {
                    findings
                        .commands
                        .extend(is_top.then(|| runner.command_line(&["check".to_owned()])));
                    findings.error_texts.push((runner.dir(), stderr.clone()));
                    let headline =
                        report_failure(&runner, &stderr, false, &mut findings).unwrap_or_default();
                    for file in files {
                        findings.mark_unchecked(
                            file,
                            format!("cargo cannot load the workspace: {headline}"),
                        );
                    }
                }
            }
        }
    }
    if mirror.manifests.iter().any(|it| !done.contains(it)) {
        let packages = Packages::read(&mirror.manifests);
        let dependents = packages.dependents(|it| nearest.contains(&it.join("Cargo.toml")));
        let manifests = dependents.iter().map(|it| it.join("Cargo.toml"));
        let runners = manifests.map(|it| Runner::new(folder, root, job, budget, &it));
        check_dependents(runners, mirror, done, &mut findings)?;
    }
    Ok(findings)
}

/// One that cargo cannot build at all makes the verdict partial, since it may never be built here.
fn check_dependents<'a>(
    runners: impl Iterator<Item = Runner<'a>>,
    mirror: &Mirror,
    mut done: BTreeSet<PathBuf>,
    findings: &mut Findings,
) -> Result<()> {
    let mut left = MOST_DEPENDENT_WORKSPACES;
    for runner in runners {
        if !done.insert(runner.manifest.clone()) {
            continue;
        }
        if left == 0 {
            findings.gaps.insert("more workspaces depend on the change than were checked".into());
            break;
        }
        left -= 1;
        let failures = findings.without_failures(|findings| {
            let workspace = match Workspace::load(&runner, mirror)? {
                Ok(workspace) => workspace,
                Err(stderr) => {
                    report_failure(&runner, &stderr, false, findings);
                    return Ok(());
                }
            };
            done.insert(workspace.manifest.clone());
            done.extend(workspace.members.iter().map(|member| member.dir.join("Cargo.toml")));
            let Runner { folder, root, job, budget, .. } = runner;
            let runner = Runner::new(folder, root, job, budget, &workspace.manifest);
            check_workspace(&runner, mirror, &workspace, None, findings)
        })?;
        let name = runner.shown(&runner.manifest);
        let gap = |cause: &String| format!("{name} was not checked: {cause}");
        findings.gaps.extend(failures.first().map(gap));
    }
    Ok(())
}
