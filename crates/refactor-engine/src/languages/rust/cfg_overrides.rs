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

/// The server's configuration with some atoms forced. The default forces none.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub(crate) struct CfgOverrides(Assignment);

impl CfgOverrides {
    /// Few configurations, in one of which each condition that can hold does.
    pub fn covering<'a>(
        project: &Project,
        conditions: impl IntoIterator<Item = &'a Cfg>,
    ) -> Vec<Self> {
        let mut configurations: Vec<Self> = Vec::new();
        for condition in conditions {
            match configurations.iter_mut().find_map(|configuration| {
                Some((configuration.with(project, condition)?, configuration))
            }) {
                Some((wider, configuration)) => *configuration = wider,
                None => configurations.extend(
                    Self::default()
                        .with(project, condition)
                        .or_else(|| Self::default().satisfying(project, condition)),
                ),
            }
        }
        configurations
    }

    fn satisfying(&self, project: &Project, condition: &Cfg) -> Option<Self> {
        condition.satisfy(&self.0, &|atom| project.usual(atom)).map(Self)
    }

    /// This configuration with `condition` holding too, and with what follows from that for features.
    pub fn with(&self, project: &Project, condition: &Cfg) -> Option<Self> {
        let mut chosen = self.satisfying(project, condition)?.0;
        let pairs = || {
            project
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
                None => return Some(Self(chosen)),
            }
        }
    }

    /// This configuration with every feature on that it leaves open.
    pub fn with_all_features(&self, project: &Project) -> Self {
        project.implications.keys().fold(self.clone(), |configuration, feature| {
            configuration.with(project, &Cfg::Atom(feature.clone())).unwrap_or(configuration)
        })
    }

    pub fn holds(&self, project: &Project, condition: &Cfg) -> bool {
        condition.holds(&|atom| self.0.get(atom).or_else(|| project.usual(atom))) == Some(true)
    }

    /// The forced atoms that may differ from what the server has.
    pub fn changed_atoms<'a>(
        &'a self,
        project: &'a Project,
    ) -> impl Iterator<Item = (&'a Atom, bool)> {
        self.0.iter().filter(|(atom, on)| project.usual(atom) != Some(*on))
    }

    pub fn is_usual(&self, project: &Project) -> bool {
        self.changed_atoms(project).next().is_none()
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
            let on = self.0.get(&atom).filter(|on| project.usual(&atom) != Some(*on))?;
            Some(Edit::replace(range, if on { "all()" } else { "any()" }))
        });
        forced.collect()
    }
}
