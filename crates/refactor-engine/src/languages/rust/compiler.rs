//! What cargo is asked to build for a change, and reading its verdict.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use refactor_process::{Budget, Environment};
use refactor_shadow::{Condition, FeatureSet, Job, ShadowError, TestOutput, Verdict};
use refactor_syntax::Dialect;
use refactor_syntax::rust::{Cfg, Edition};
use refactor_text::TextRange;

use super::source::is_rust;
use super::{CfgOverrides, EXTENSIONS, ModuleTree, Project, conditions, features};
use crate::api::Result;
use crate::api::report::Severity;
use crate::languages::rust::{RustSession, RustSource};
use crate::semantics::{Compiled, Compiler, Finding, Scope, State, Task, TestRunner};
use crate::workspace::{Change, Plan, Source, View, real_path};

pub(super) struct Cargo<'a> {
    state: &'a State,
    environment: &'a Environment,
    arguments: Option<&'a [String]>,
    selection: Selection,
    has_workspace: bool,
}

impl<'a> Cargo<'a> {
    pub fn new(task: &'a Task<'a>, session: &RustSession, scope: Scope) -> Result<Self> {
        let (selection, plan) = match scope {
            Scope::Plan(plan) => (Selection::of(session, plan)?, Some(plan)),
            Scope::Files(sources) | Scope::Workspace(sources) => {
                let modules = sources
                    .iter()
                    .any(|it| it.is_rust())
                    .then(|| session.modules(&View::default()))
                    .transpose()?;
                let named = if matches!(scope, Scope::Files(_)) { sources } else { &[] };
                (Selection::of_files(named, modules.as_deref()), None)
            }
        };
        let folders = selection.changed.iter().flat_map(|path| path.ancestors().skip(1));
        let mut manifests =
            folders.filter(|it| it.starts_with(&task.state.root)).map(|it| it.join("Cargo.toml"));
        let has_workspace = plan
            .is_none_or(|plan| manifests.any(|it| it.is_file() || plan.change_to(&it).is_some()));
        let arguments = task.settings.compile.args.as_deref();
        Ok(Self {
            state: task.state,
            environment: &task.call.environment,
            arguments,
            selection,
            has_workspace,
        })
    }

    fn with_job<T>(
        &self,
        view: &View,
        work: impl FnOnce(&Job) -> Result<T, ShadowError>,
    ) -> Result<T> {
        let (Selection { changed, feature_sets, doc_tests, conditions }, overlay) =
            (&self.selection, view.bytes());
        let (args, environment) = (self.arguments, self.environment);
        self.state.state_dir()?;
        let job = Job {
            overlay: &overlay,
            changed,
            feature_sets,
            args,
            doc_tests,
            conditions,
            environment,
        };
        Ok(work(&job)?)
    }

    fn name(&self, path: &Path) -> String {
        path.strip_prefix(&self.state.root).unwrap_or(path).display().to_string()
    }

    fn findings(&self, view: &View, verdict: &Verdict) -> Vec<Finding> {
        let mut read = view.clone();
        let mut source = |path: PathBuf| {
            if !read.overlay().contains_key(&path) {
                let source =
                    |bytes| Source::new(&self.state.root, path.clone(), bytes, Dialect::default());
                read.set(path.clone(), std::fs::read(&path).ok().map(source).map(Arc::new));
            }
            read.overlay()[&path].clone()
        };
        let findings = verdict.diagnostics.iter().map(|it| Finding {
            source: it.path.as_deref().map(real_path).and_then(&mut source),
            range: it.range.unwrap_or_default(),
            severity: if it.is_error { Severity::Error } else { Severity::Warning },
            code: it.code.clone(),
            message: it.message.clone(),
        });
        findings.collect()
    }
}

impl Compiler for Cargo<'_> {
    fn run(&self, view: &View, budget: &Budget) -> Result<Compiled> {
        let verdict = self.with_job(view, |job| self.state.shadow.check(job, budget))?;
        Ok(Compiled {
            findings: self.findings(view, &verdict),
            unreached: verdict
                .unreached
                .iter()
                .map(|it| format!("{} ({})", self.name(&it.path), it.reason))
                .collect(),
            unbuilt: verdict.unbuilt.iter().map(|it| self.name(it)).collect(),
            is_idle: verdict.commands.is_empty(),
            gaps: verdict.gaps,
            ..Compiled::default()
        })
    }

    fn obstacle(&self) -> Option<String> {
        (!self.has_workspace).then(|| "there is no Cargo workspace here to compile".into())
    }

    fn is_surely_old(&self, plan: &Plan, error: &Finding) -> bool {
        is_plainly_old(plan, error)
    }

    /// A changed Rust file that cargo never got to is unreached. For any other, only this shows it.
    fn doubt(&self, old: &[Finding]) -> Option<String> {
        let failure = old
            .iter()
            .find(|it| it.code.is_none() && it.source.as_ref().is_none_or(|it| !it.is_rust()))?;
        let changes_rust = self.selection.changed.iter().any(|it| is_rust(it));
        (!changes_rust)
            .then(|| format!("cargo fails before and after the change: {}", failure.message))
    }
}

impl TestRunner for Cargo<'_> {
    fn run(&self, view: &View, budget: &Budget) -> Result<Vec<TestOutput>> {
        self.with_job(view, |job| self.state.shadow.test(job, budget))
    }

    fn names_tests(&self) -> bool {
        true
    }
}

/// What cargo is to build.
#[derive(Default)]
struct Selection {
    changed: Vec<PathBuf>,
    feature_sets: Vec<FeatureSet>,
    doc_tests: Vec<PathBuf>,
    conditions: Vec<Condition>,
}

impl Selection {
    /// For the packages of these files, with the features that bring them into the build. For all
    /// packages if there are none.
    fn of_files(sources: &[Arc<Source>], modules: Option<&ModuleTree>) -> Self {
        let changed: Vec<_> = sources.iter().map(|it| it.path.clone()).collect();
        let conditions = sources.iter().filter_map(|it| conditions::file_condition(it)).collect();
        let feature_sets = modules.map(|modules| {
            let conditions = changed.iter().map(|path| modules.condition(path, &Cfg::TRUE));
            let needed = conditions.map(|it| by_features_alone(&modules.project, &it));
            feature_sets(&modules.project, &needed.filter(Cfg::is_possible).collect())
        });
        Self {
            changed,
            conditions,
            feature_sets: feature_sets.unwrap_or_default(),
            ..Self::default()
        }
    }

    fn of(session: &RustSession, plan: &Plan) -> Result<Self> {
        let sides =
            plan.changes.iter().flat_map(|change| change.before.iter().chain(&change.after));
        let mut job = Self {
            changed: sides.map(|it| it.path.clone()).collect::<BTreeSet<_>>().into_iter().collect(),
            ..Self::default()
        };
        let written = plan.changes.iter().filter_map(|it| it.after.as_deref());
        job.conditions.extend(written.filter_map(conditions::file_condition));
        let after = plan.applied_to(&View::default());
        // A broken manifest is for the compiler to judge, and may be what the plan mends.
        let Ok(modules) = session.modules(&after) else { return Ok(job) };
        let (project, mut needed) = (&modules.project, BTreeSet::new());
        let removed =
            plan.changes.iter().filter_map(conditions::removed_features).flatten().collect();
        for change in &plan.changes {
            let Some(source) = change.after.as_ref().filter(|it| it.is_rust()) else {
                continue;
            };
            for own in conditions::own_conditions(change)? {
                needed.insert(by_features_alone(project, &modules.condition(&source.path, &own)));
                let own = modules.package_index(&source.path).map(|it| modules.qualify(it, &own));
                let own = own.filter(|it| features::atoms(it).is_disjoint(&removed));
                job.conditions.extend(own.and_then(|it| conditions::condition(source, &it)));
            }
        }
        needed.retain(Cfg::is_possible);
        job.feature_sets = feature_sets(project, &needed);
        // The sets serve the builds before and after, and each ignores the name that it lacks.
        for (old, new) in plan.changes.iter().filter_map(conditions::renamed_package) {
            for FeatureSet { enable, .. } in &mut job.feature_sets {
                let own =
                    enable.iter().filter(|it| it.0 == old).map(|it| (new.clone(), it.1.clone()));
                enable.extend(own.collect::<Vec<_>>());
            }
        }
        job.feature_sets
            .extend(plan.changes.iter().filter_map(conditions::changed_features).flatten());
        for change in &plan.changes {
            job.doc_tests.extend(edited_doc_tests(session, &after, change)?);
        }
        Ok(job)
    }
}

/// An unconditional `#![feature]` on a stable compiler, in a file that stays as it is. Many crates
/// have one in a benchmark, and would otherwise be built twice for every change.
fn is_plainly_old(plan: &Plan, error: &Finding) -> bool {
    let only_changes_rust = plan
        .changes
        .iter()
        .all(|change| change.before.iter().chain(&change.after).all(|it| it.is_rust()));
    let is_unconditional = |source: &Arc<Source>| {
        let rest = source.text.get(error.range.start().into()..).unwrap_or_default();
        plan.change_to(&source.path).is_none()
            && rest.starts_with("#![feature")
            && !source.text.contains("#![cfg")
    };
    error.code.as_deref() == Some("E0554")
        && only_changes_rust
        && error.source.as_ref().is_some_and(is_unconditional)
}

/// `condition` with every atom but features fixed as it is here. Cargo builds with and without `test`.
fn by_features_alone(project: &Project, condition: &Cfg) -> Cfg {
    condition.map(&|leaf| match leaf {
        Cfg::Atom(atom) if atom.feature().is_none() && atom.key != "test" => {
            match project.usual(atom) {
                Some(true) => Cfg::TRUE,
                Some(false) => Cfg::TRUE.negated(),
                None => leaf.clone(),
            }
        }
        _ => leaf.clone(),
    })
}

/// The default features, and as many other sets as it takes to meet each condition once.
fn feature_sets(project: &Project, needed: &BTreeSet<Cfg>) -> Vec<FeatureSet> {
    let plain = CfgOverrides::default_features();
    let gated = needed.iter().filter(|it| !plain.holds(project, it));
    let configurations = std::iter::once(plain.clone()).chain(plain.variations(project, gated));
    let mut sets: Vec<_> =
        configurations.map(|configuration| feature_set(project, &configuration)).collect();
    sets.dedup();
    sets
}

fn feature_set(project: &Project, configuration: &CfgOverrides) -> FeatureSet {
    let no_default =
        configuration.changed_atoms(project).any(|(atom, on)| !on && atom.feature().is_some());
    let is_wanted = |atom: &&refactor_syntax::rust::Atom| {
        configuration.holds(project, &Cfg::Atom((*atom).clone()))
            && (no_default || project.by_default(atom) != Some(true))
    };
    let named = project
        .features
        .implications
        .keys()
        .filter(is_wanted)
        .filter_map(|atom| atom.feature()?.split_once('/'));
    FeatureSet {
        enable: named.map(|(package, feature)| (package.to_owned(), feature.to_owned())).collect(),
        no_default,
    }
}

/// The files to run rustdoc for because of `change`.
fn edited_doc_tests(session: &RustSession, view: &View, change: &Change) -> Result<Vec<PathBuf>> {
    let Some(after) = &change.after else { return Ok(Vec::new()) };
    if !after.is_rust() {
        let name = after.path.file_name().unwrap_or_default().to_string_lossy();
        let includes = |source: &Arc<Source>| {
            source
                .rust()
                .is_ok_and(|file| file.included_docs().iter().any(|it| it.path.ends_with(&*name)))
        };
        let owners: Vec<_> = session
            .files()
            .containing(view, EXTENSIONS, &name)?
            .into_iter()
            .filter(includes)
            .map(|it| it.path.clone())
            .collect();
        return Ok(if owners.is_empty() {
            owners
        } else {
            [owners, vec![after.path.clone()]].concat()
        });
    }
    let examples = compiled_examples(after)?;
    let mut is_edited = examples.iter().any(|(example, _)| {
        change.edits.results().iter().any(|result| result.intersect(*example).is_some())
    });
    // An edit to its fence alone can wake an example, or give it another edition.
    if !is_edited && !examples.is_empty() {
        let before = change.before.as_deref().filter(|it| it.is_rust());
        let before = before.map(compiled_examples).transpose()?.unwrap_or_default();
        is_edited = examples.iter().any(|(_, now)| before.iter().all(|(_, was)| was != now));
    }
    Ok(is_edited.then(|| after.path.clone()).into_iter().collect())
}

/// A doc test's code and edition.
type Example = (String, Option<Edition>);

fn compiled_examples(source: &Source) -> Result<Vec<(TextRange, Example)>> {
    let docs = source.rust()?.docs_with("");
    let examples = docs.iter().flat_map(|docs| &docs.examples).filter(|it| it.must_compile);
    Ok(examples.filter_map(|it| Some((it.range()?, (it.code().to_owned(), it.edition)))).collect())
}
