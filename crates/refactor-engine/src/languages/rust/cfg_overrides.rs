//! Configurations other than the server's, and how to make it see one.
//!
//! The server is never reconfigured. It is shown the files with the atoms of their `cfg` conditions
//! overwritten by `all()` or `any()`, which costs one overlay instead of a reload.

use std::sync::Arc;

use refactor_syntax::rust::{Assignment, Atom, Cfg};
use refactor_text::Edit;

use super::{ModuleTree, Project};
use crate::api::Result;
use crate::languages::rust::RustSource;
use crate::workspace::{Files, Source, View};

/// A configuration with some atoms forced. The default is the server's, and forces none.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub(crate) struct CfgOverrides {
    base: Base,
    forced: Assignment,
}

/// What decides the atoms that are not forced.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
enum Base {
    #[default]
    Server,
    DefaultFeatures,
}

impl CfgOverrides {
    /// That of a plain `cargo check`.
    pub fn default_features() -> Self {
        Self { base: Base::DefaultFeatures, forced: Assignment::default() }
    }

    fn unforced(&self, project: &Project, atom: &Atom) -> Option<bool> {
        match self.base {
            Base::Server => project.usual(atom),
            Base::DefaultFeatures => project.by_default(atom),
        }
    }

    fn value(&self, project: &Project, atom: &Atom) -> Option<bool> {
        self.forced.get(atom).or_else(|| self.unforced(project, atom))
    }

    /// Few configurations, in one of which each condition that can hold does.
    pub fn covering<'a>(
        project: &Project,
        conditions: impl IntoIterator<Item = &'a Cfg>,
    ) -> Vec<Self> {
        Self::default().variations(project, conditions)
    }

    /// The same, each departing from this one.
    pub fn variations<'a>(
        &self,
        project: &Project,
        conditions: impl IntoIterator<Item = &'a Cfg>,
    ) -> Vec<Self> {
        let mut configurations: Vec<Self> = Vec::new();
        for condition in conditions {
            match configurations.iter_mut().find_map(|configuration| {
                Some((configuration.with_allowed(project, condition)?, configuration))
            }) {
                Some((wider, configuration)) => *configuration = wider,
                None => configurations.extend(
                    self.with_allowed(project, condition)
                        .or_else(|| self.with(project, condition))
                        .or_else(|| self.satisfying(project, condition)),
                ),
            }
        }
        configurations
    }

    fn satisfying(&self, project: &Project, condition: &Cfg) -> Option<Self> {
        let forced = condition.satisfy(&self.forced, &|atom| self.unforced(project, atom))?;
        Some(Self { forced, ..*self })
    }

    /// Like `with`, and clear of the combinations that the project makes a compile error.
    pub fn with_allowed(&self, project: &Project, condition: &Cfg) -> Option<Self> {
        let mut wider = self.with(project, condition)?;
        // Each turn forces atoms that settle one of them for good.
        while let Some(met) = project.features.forbidden.iter().find(|it| wider.holds(project, it))
        {
            wider = wider.with(project, &met.clone().negated())?;
        }
        Some(wider)
    }

    /// This configuration with `condition` holding too, and with what follows from that for features.
    pub fn with(&self, project: &Project, condition: &Cfg) -> Option<Self> {
        let mut chosen = self.satisfying(project, condition)?.forced;
        let pairs = || {
            project
                .features
                .implications
                .iter()
                .flat_map(|(feature, implied)| implied.iter().map(move |it| (feature, it)))
        };
        loop {
            let follows = pairs().find_map(|(feature, implied)| {
                match (chosen.get(feature), chosen.get(implied)) {
                    (Some(true), Some(false)) => Some(None),
                    (Some(true), None) => Some(Some((implied, true))),
                    (None, Some(false)) => Some(Some((feature, false))),
                    _ => None,
                }
            });
            match follows {
                Some(consequence) => consequence.map(|(atom, on)| chosen.set(atom.clone(), on))?,
                None => return Some(Self { forced: chosen, ..*self }),
            }
        }
    }

    /// This configuration with every feature on that it leaves open.
    pub fn with_all_features(&self, project: &Project) -> Self {
        project.features.implications.keys().fold(self.clone(), |configuration, feature| {
            configuration
                .with_allowed(project, &Cfg::Atom(feature.clone()))
                .unwrap_or(configuration)
        })
    }

    pub fn holds(&self, project: &Project, condition: &Cfg) -> bool {
        condition.holds(&|atom| self.value(project, atom)) == Some(true)
    }

    /// The forced atoms that may differ from its base.
    pub fn changed_atoms<'a>(
        &'a self,
        project: &'a Project,
    ) -> impl Iterator<Item = (&'a Atom, bool)> {
        self.forced.iter().filter(|(atom, on)| self.unforced(project, atom) != Some(*on))
    }

    /// How it departs from the server's, for `--timings`.
    pub fn describe(&self, project: &Project) -> String {
        const MOST_NAMED: usize = 4;
        let named = self.changed_atoms(project).map(|(atom, on)| {
            let atom = Cfg::Atom(atom.clone());
            if on { atom } else { atom.negated() }.to_string()
        });
        let base = (self.base == Base::DefaultFeatures).then(|| "the default features".to_owned());
        let mut parts: Vec<_> = base.into_iter().chain(named).collect();
        // Features that are off follow from one another, and say least.
        parts.sort_by_key(|it| it.starts_with("not(feature"));
        let more = if parts.len() > MOST_NAMED { ", .." } else { "" };
        parts.truncate(MOST_NAMED);
        parts.join(", ") + more
    }

    pub fn is_usual(&self, project: &Project) -> bool {
        self.changed_atoms(project).next().is_none()
            && (self.base == Base::Server || !project.departs_from_default())
    }

    /// The edits that make the server see this configuration.
    pub fn edits(
        &self,
        modules: &ModuleTree,
        files: &Files,
        view: &View,
    ) -> Result<Vec<(Arc<Source>, Vec<Edit>)>> {
        let mut edits = Vec::new();
        if self.is_usual(&modules.project) {
            return Ok(edits);
        }
        for source in modules.containing(files, view, "cfg")? {
            if let (Some(package), Ok(file)) = (modules.package_index(&source.path), source.rust())
            {
                edits.push((source, self.edits_of(modules, package, &file)));
            }
        }
        edits.retain(|(_, edits)| !edits.is_empty());
        Ok(edits)
    }

    pub fn edits_of(
        &self,
        modules: &ModuleTree,
        package: usize,
        file: &refactor_syntax::rust::RustFile,
    ) -> Vec<Edit> {
        let project = &modules.project;
        let forced = file.cfg_atoms().into_iter().filter_map(|(range, atom)| {
            let atom = atom
                .feature()
                .map_or(atom.clone(), |feature| project.packages[package].feature(feature));
            let on = self.value(project, &atom).filter(|on| project.usual(&atom) != Some(*on))?;
            Some(Edit::replace(range, if on { "all()" } else { "any()" }))
        });
        forced.collect()
    }
}
