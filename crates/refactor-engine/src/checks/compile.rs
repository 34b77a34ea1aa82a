//! The compiler must report no error that it did not report before, and must really see the change.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::Arc;
use std::thread::Scope;

use refactor_process::Budget;
use refactor_shadow::{Condition, FeatureSet, Job, ShadowError, Verdict};
use refactor_syntax::rust::{Cfg, Edition};
use refactor_text::TextRange;

use super::background::Background;
use super::{findings, reach};
use crate::api::Result;
use crate::api::report::Severity;
use crate::api::request::Risk;
use crate::languages::rust::{CfgOverrides, EXTENSIONS, ModuleTree, Project};
use crate::semantics::{Finding, Outcome, Session, Task};
use crate::workspace::{Change, Plan, Source, View};

type Built = Result<Verdict, ShadowError>;

const MOST_NAMED: usize = 5;

/// What the compiler is to be asked.
#[derive(Default)]
pub(crate) struct Compilation {
    changed: Vec<PathBuf>,
    feature_sets: Vec<FeatureSet>,
    doc_tests: Vec<PathBuf>,
    conditions: Vec<Condition>,
}

impl Compilation {
    /// For the packages of these files, with the features that bring them into the build. For all
    /// packages if there are none.
    pub fn of_files(sources: &[Arc<Source>], modules: Option<&ModuleTree>) -> Self {
        let changed: Vec<_> = sources.iter().map(|it| it.path.clone()).collect();
        let conditions = sources.iter().filter_map(|it| reach::file_condition(it)).collect();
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

    pub(super) fn of(session: &Session, plan: &Plan) -> Result<Self> {
        let sides =
            plan.changes.iter().flat_map(|change| change.before.iter().chain(&change.after));
        let mut job = Self {
            changed: sides.map(|it| it.path.clone()).collect::<BTreeSet<_>>().into_iter().collect(),
            ..Self::default()
        };
        let written = plan.changes.iter().filter_map(|it| it.after.as_deref());
        job.conditions.extend(written.filter_map(reach::file_condition));
        let after = plan.applied_to(&View::default());
        // A broken manifest is for the compiler to judge, and may be what the plan mends.
        let Ok(modules) = session.modules(&after) else { return Ok(job) };
        let (project, mut needed) = (&modules.project, BTreeSet::new());
        for change in &plan.changes {
            let Some(source) = change.after.as_ref().filter(|it| it.edition.is_some()) else {
                continue;
            };
            for own in reach::own_conditions(change)? {
                needed.insert(by_features_alone(project, &modules.condition(&source.path, &own)));
                let own = modules.package_index(&source.path).map(|it| modules.qualify(it, &own));
                job.conditions.extend(own.and_then(|it| reach::condition(source, &it)));
            }
        }
        needed.retain(Cfg::is_possible);
        job.feature_sets = feature_sets(project, &needed);
        job.feature_sets.extend(plan.changes.iter().filter_map(reach::changed_features).flatten());
        for change in &plan.changes {
            job.doc_tests.extend(edited_doc_tests(session, &after, change)?);
        }
        Ok(job)
    }

    fn has_workspace(&self, task: &Task, plan: &Plan) -> bool {
        let folders = self.changed.iter().flat_map(|path| path.ancestors().skip(1));
        let mut manifests =
            folders.filter(|it| it.starts_with(&task.engine.root)).map(|it| it.join("Cargo.toml"));
        manifests.any(|it| it.is_file() || plan.change_to(&it).is_some())
    }

    /// Sets cargo to work on the plan's result while the server's checks run.
    pub(super) fn start<'a>(
        &'a self,
        scope: &'a Scope<'a, '_>,
        task: &'a Task,
        plan: &Plan,
    ) -> Option<Background<Built>> {
        task.engine.state_dir().ok().filter(|_| self.has_workspace(task, plan))?;
        Background::start(scope, task.budget, self.build(task, &plan.applied_to(&View::default())))
    }

    pub(super) fn check(
        &self,
        task: &Task,
        plan: &Plan,
        started: Option<Background<Built>>,
    ) -> Result<Outcome> {
        if !self.has_workspace(task, plan) {
            return task.risk(
                Risk::Unverified,
                "there is no Cargo workspace here to compile".into(),
                "use a lower --verify level, or -C",
                Vec::new(),
            );
        }
        let after = plan.applied_to(&View::default());
        let (errors, verdict) = match started.map(|it| it.finish(task.budget)).transpose()? {
            Some(Some(built)) => Self::read(task, &after, built?),
            _ => self.run(task, &after)?,
        };
        let (plainly_old, errors): (Vec<_>, Vec<_>) =
            findings::errors(errors).into_iter().partition(|it| is_plainly_old(plan, it));
        let (before, baseline) =
            if errors.is_empty() { Default::default() } else { self.run(task, &View::default())? };
        let (new, mut old) = findings::split(plan, findings::errors(before), errors);
        let name = |path: &PathBuf| {
            path.strip_prefix(&task.engine.root).unwrap_or(path).display().to_string()
        };
        let revealed: Vec<_> =
            baseline.unbuilt.iter().filter(|it| !verdict.unbuilt.contains(it)).map(name).collect();
        if !new.is_empty() && !revealed.is_empty() {
            let message = format!(
                "errors in {} may be older than the change: the compiler did not get that far before",
                some_of(&revealed)
            );
            task.warn("hidden-errors", message, Vec::new());
        }
        old.extend(plainly_old);
        let cargo_failed = old
            .iter()
            .find(|error| {
                error.code.is_none() && error.source.as_ref().is_none_or(|it| it.edition.is_none())
            })
            .map(|it| it.message.clone());
        let outcome = findings::judge(task, Risk::NewErrors, "the compiler", (new, old))?;
        let mut gaps = verdict.gaps.clone();
        if !verdict.unbuilt.is_empty() {
            let unbuilt: Vec<_> = verdict.unbuilt.iter().map(name).collect();
            gaps.insert(0, format!("errors kept the compiler from {}", some_of(&unbuilt)));
        }
        let unreached: Vec<_> = verdict
            .unreached
            .iter()
            .map(|it| format!("{} ({})", name(&it.path), it.reason))
            .collect();
        let changes_rust =
            self.changed.iter().any(|path| path.extension().is_some_and(|it| it == "rs"));
        let unverified =
            |message| task.risk(Risk::Unverified, message, "use --verify analyzer", Vec::new());
        // Judged whether or not new errors were allowed: they can hide the files after them.
        let reach = if !unreached.is_empty() {
            unverified(format!("the compiler never checked {}", unreached.join(", ")))?
        } else if let Some(failure) = cargo_failed.filter(|_| !changes_rust) {
            unverified(format!("cargo fails before and after the change: {failure}"))?
        } else if verdict.commands.is_empty() {
            Outcome::Skipped("no package builds from the changed files".into())
        } else if !gaps.is_empty() {
            Outcome::Partial(some_of(&gaps))
        } else {
            Outcome::Passed
        };
        Ok(if matches!(outcome, Outcome::Passed) { reach } else { outcome })
    }

    /// The compiler's errors and warnings for `view`. With no plan, it checks the whole workspace.
    pub fn run(&self, task: &Task, view: &View) -> Result<(Vec<Finding>, Verdict)> {
        task.engine.state_dir()?;
        Ok(Self::read(task, view, self.build(task, view)(task.budget)?))
    }

    /// The part of a run that needs no task, and so can be given to another thread.
    fn build<'a>(
        &'a self,
        task: &'a Task,
        view: &View,
    ) -> impl FnOnce(&Budget) -> Built + Send + use<'a> {
        let overlay: Vec<_> = view
            .overlay()
            .iter()
            .map(|(path, source)| (path.clone(), source.as_ref().map(|it| it.bytes())))
            .collect();
        let (shadow, environment) = (&task.engine.shadow, &task.call.environment);
        let args = task.settings.compile.args.as_deref();
        move |budget| {
            let Self { changed, feature_sets, doc_tests, conditions } = self;
            let job = Job {
                overlay: &overlay,
                changed,
                feature_sets,
                args,
                doc_tests,
                conditions,
                environment,
            };
            shadow.check(&job, budget)
        }
    }

    fn read(task: &Task, view: &View, verdict: Verdict) -> (Vec<Finding>, Verdict) {
        let mut read = view.clone();
        let mut source = |path: &PathBuf| {
            if !read.overlay().contains_key(path) {
                let edition =
                    path.extension().is_some_and(|it| it == "rs").then_some(Edition::CURRENT);
                read.set(
                    path.clone(),
                    std::fs::read(path).ok().map(|bytes| {
                        Arc::new(Source::new(&task.engine.root, path.clone(), bytes, edition))
                    }),
                );
            }
            read.overlay()[path].clone()
        };
        let findings = verdict.diagnostics.iter().map(|it| Finding {
            source: it
                .path
                .as_deref()
                .map(crate::workspace::real_path)
                .and_then(|path| source(&path)),
            range: it.range.unwrap_or_default(),
            severity: if it.is_error { Severity::Error } else { Severity::Warning },
            code: it.code.clone(),
            message: it.message.clone(),
        });
        (findings.collect(), verdict)
    }
}

fn some_of(names: &[String]) -> String {
    let (shown, rest) = names.split_at(names.len().min(MOST_NAMED));
    let more = if rest.is_empty() { String::new() } else { format!(" and {} more", rest.len()) };
    shown.join(", ") + &more
}

/// An unconditional `#![feature]` on a stable compiler, in a file that stays as it is. Many crates
/// have one in a benchmark, and would otherwise be built twice for every change.
fn is_plainly_old(plan: &Plan, error: &Finding) -> bool {
    let only_changes_rust = plan
        .changes
        .iter()
        .all(|change| change.before.iter().chain(&change.after).all(|it| it.edition.is_some()));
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
    let gated = needed.iter().filter(|it| !CfgOverrides::default().holds(project, it));
    let configurations =
        std::iter::once(CfgOverrides::default()).chain(CfgOverrides::covering(project, gated));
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
            && (no_default || project.usual(atom) != Some(true))
    };
    let named = project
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
fn edited_doc_tests(session: &Session, view: &View, change: &Change) -> Result<Vec<PathBuf>> {
    let Some(after) = &change.after else { return Ok(Vec::new()) };
    if after.edition.is_none() {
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
        let before = change.before.as_deref().filter(|it| it.edition.is_some());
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
