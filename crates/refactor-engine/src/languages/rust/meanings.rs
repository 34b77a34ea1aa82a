//! What the server says that many tokens mean, each under a configuration in which it is compiled.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::rc::Rc;
use std::sync::Arc;

use refactor_syntax::rust::{Import, Role, Word};
use refactor_syntax::{Declaration, Kind};
use refactor_text::{EditSet, Encoding, TextRange, size_of};

use super::{CfgOverrides, Module, ModuleTree, Scopes};
use crate::api::Result;
use crate::languages::rust::{RustSession, RustSource};
use crate::semantics::{Found, Question};
use crate::workspace::{Location, Source, View};

/// The traits whose members some words call.
#[derive(Default)]
pub(crate) struct Traits {
    /// The calls that need the trait to be in the module's scope.
    pub by_name: BTreeMap<String, Vec<Word>>,
    /// Those too that stand in the trait or an impl of it, where it is in scope anyway.
    pub calls: Vec<(String, Word)>,
    /// Calls that the server cannot resolve.
    pub unknown: Vec<Word>,
}

pub(crate) struct TraitInScope {
    /// What the module calls it.
    pub name: String,
    /// `None` for an import that the server cannot follow, which may be no trait at all.
    pub declared: Option<(Arc<Source>, Declaration)>,
}

impl TraitInScope {
    pub fn is(&self, other: &Self) -> bool {
        let place = |it: &Self| {
            it.declared.as_ref().map(|(source, it)| source.location(it.name_range.start()))
        };
        place(self) == place(other)
    }

    pub fn members(&self) -> Vec<String> {
        let Some((source, own)) = &self.declared else { return Vec::new() };
        callable_members(&source.declarations().unwrap_or_default(), own)
    }
}

/// The members that need a trait to be in scope. Its types do not.
pub(super) fn callable_members(all: &[Declaration], own: &Declaration) -> Vec<String> {
    let inside = all.iter().filter(|it| own.range.contains_range(it.range));
    inside
        .filter(|it| it.is_associated() && it.kind != Kind::Type)
        .map(|it| it.name.clone())
        .collect()
}

impl Scopes<'_> {
    /// The traits that a module declares, imports, or takes from the workspace by a glob.
    pub fn traits_in(&self, module: &Rc<Module>) -> Result<Vec<TraitInScope>> {
        let (mut found, mut names, mut locations) = (Vec::new(), Vec::new(), Vec::new());
        for holder in self.globbed(module) {
            let is_visible = |visibility: &str| {
                self.reach(&holder.path, visibility).is_none_or(|it| it.contains(&module.path))
            };
            let own = holder
                .items
                .iter()
                .filter(|it| it.kind == Kind::Trait && is_visible(holder.visibility(it)));
            found.extend(own.map(|it| TraitInScope {
                name: it.name.clone(),
                declared: Some((holder.source.clone(), it.clone())),
            }));
            for import in holder.imports.iter().filter(|it| is_visible(&it.visibility)) {
                if let Some(name) = import.name().filter(|it| it.starts_with(char::is_uppercase)) {
                    names.push(name.to_owned());
                    locations.push(holder.imported_at(import));
                }
            }
        }
        let imported = names.into_iter().zip(self.session.declared_at(self.view, &locations)?);
        let may_be_traits =
            imported.filter(|(_, it)| it.as_ref().is_none_or(|(_, it)| it.kind == Kind::Trait));
        found.extend(may_be_traits.map(|(name, declared)| TraitInScope { name, declared }));
        Ok(found)
    }

    /// The members that an import may bring, if it is of a dependency that the server has not loaded,
    /// as an optional one. `None` if they could be any.
    pub fn unloaded_members(
        &self,
        module: &Rc<Module>,
        import: &Import,
    ) -> Result<Option<Vec<String>>> {
        let project = &self.modules.project;
        let path = self.spell(module, &import.path, true, &module.path);
        let named: Vec<_> = path.iter().filter(|it| !it.is_empty()).collect();
        match named[..] {
            [library, .., name]
                if project.packages[module.path.package].dependencies.contains(library)
                    && !project.is_library_name(library) =>
            {
                project.foreign_members(library, name, self.session.task.budget)
            }
            _ => Ok(None),
        }
    }
}

/// A declaration, with its file.
type Declared = (Arc<Source>, Declaration);

impl RustSession<'_> {
    /// Each location's declarations, in `view`'s own offsets. A trait's member stands for its impls.
    pub fn look_up(&self, view: &View, locations: &[Location]) -> Result<Vec<Vec<Found>>> {
        let (files, modules) = (self.files(), self.modules(view)?);
        let project = &modules.project;
        let conditions = locations
            .iter()
            .map(|it| modules.condition_at(&*files.require(view, &it.path)?, it.offset));
        let conditions = conditions.collect::<Result<Vec<_>>>()?;
        let hidden: BTreeSet<_> =
            conditions.iter().filter(|it| !CfgOverrides::default().holds(project, it)).collect();
        let mut answers: Vec<Option<Vec<Found>>> = locations.iter().map(|_| None).collect();
        for configuration in
            [CfgOverrides::default()].iter().chain(&CfgOverrides::covering(project, hidden))
        {
            let is_due = |at: &usize| {
                answers[*at].is_none() && configuration.holds(project, &conditions[*at])
            };
            let due: Vec<_> = (0..locations.len()).filter(is_due).collect();
            let asked: Vec<_> = due.iter().map(|at| &locations[*at]).collect();
            for (at, found) in
                due.into_iter().zip(self.look_up_in(view, &modules, configuration, &asked)?)
            {
                answers[at] = Some(found);
            }
        }
        Ok(answers.into_iter().map(Option::unwrap_or_default).collect())
    }

    fn look_up_in(
        &self,
        view: &View,
        modules: &ModuleTree,
        configuration: &CfgOverrides,
        locations: &[&Location],
    ) -> Result<Vec<Vec<Found>>> {
        if locations.is_empty() {
            return Ok(Vec::new());
        }
        let (files, mut shown, mut forced) = (self.files(), view.clone(), HashMap::new());
        for (source, edits) in configuration.edits(modules, files, view)? {
            let (path, edits) = (source.path.clone(), EditSet::new(edits).unwrap_or_default());
            shown.set(path.clone(), Some(files.source(path.clone(), edits.apply(&source.text))));
            forced.insert(path, (source, edits));
        }
        let question = |&Location { path, offset }: &&Location| {
            let offset = forced.get(path).map_or(*offset, |(_, edits)| edits.map(*offset));
            Ok(Question {
                source: files.require(&shown, path)?,
                served: modules.served(path),
                offset,
            })
        };
        let questions = locations.iter().map(question).collect::<Result<Vec<_>>>()?;
        let mut found = self.declarations(&shown, &questions)?;
        // `declaration` answers only for an identifier, and with only one half of `Point { x }`.
        let is_open = |at: &usize| found[*at].is_empty() || is_shorthand(&questions[*at]);
        let open: Vec<_> = (0..questions.len()).filter(is_open).collect();
        let again: Vec<_> = open.iter().map(|at| questions[*at].clone()).collect();
        for (at, defined) in open.into_iter().zip(self.definitions(&shown, &again)?) {
            found[at] = defined;
        }
        let back = |found| match found {
            Found::Inside(source, range) if let Some((real, edits)) = forced.get(&source.path) => {
                let start = edits.unmap(range.start())?;
                let end = edits.unmap(range.end()).unwrap_or(start);
                Some(Found::Inside(real.clone(), TextRange::new(start, end)))
            }
            found => Some(found),
        };
        Ok(found.into_iter().map(|it| it.into_iter().filter_map(back).collect()).collect())
    }

    /// The declaration that each location refers to, in the workspace or outside it.
    pub fn declared_at(
        &self,
        view: &View,
        locations: &[Location],
    ) -> Result<Vec<Option<Declared>>> {
        let mut outside = HashMap::new();
        let mut declaration = |found: Found| {
            let (source, offset) = match found {
                Found::Inside(source, range) => (source, range.start()),
                Found::Outside(path, at) => {
                    let source = outside
                        .entry(path)
                        .or_insert_with_key(|path| self.files().get(view, path).ok().flatten())
                        .clone()?;
                    let offset = source.lines().offset(&source.text, at, Encoding::Utf8).ok()?;
                    (source, offset)
                }
            };
            let declaration = source.rust().ok()?.declaration_at(offset)?;
            Some((source, declaration))
        };
        Ok(self
            .look_up(view, locations)?
            .into_iter()
            .map(|found| {
                // A derive macro may share its trait's name.
                found
                    .into_iter()
                    .filter_map(&mut declaration)
                    .min_by_key(|(_, it)| it.kind != Kind::Trait)
            })
            .collect())
    }

    /// Whether each path names something, in the crate of `source`.
    pub fn which_resolve(
        &self,
        view: &View,
        source: &Source,
        paths: &[Vec<String>],
    ) -> Result<Vec<bool>> {
        if paths.is_empty() {
            return Ok(Vec::new());
        }
        let (mut text, mut ends) = (format!("{}\nmod __probe {{", source.text), Vec::new());
        for path in paths {
            text += &format!(" use {}", path.join("::"));
            ends.push(source.location(size_of(text.len() - path.last().map_or(0, String::len))));
            text += " as _;";
        }
        let (mut probe, path) = (view.clone(), &source.path);
        probe.set(path.clone(), Some(self.files().source(path.clone(), text + " }\n")));
        Ok(self.look_up(&probe, &ends)?.iter().map(|found| !found.is_empty()).collect())
    }

    pub fn traits_used(&self, view: &View, source: &Source, words: &[Word]) -> Result<Traits> {
        let calls: Vec<_> = words.iter().filter(|it| it.may_need_a_trait()).collect();
        let locations: Vec<_> = calls.iter().map(|it| source.location(it.start())).collect();
        let (file, mut traits) = (source.rust()?, Traits::default());
        for (word, found) in calls.into_iter().zip(self.declared_at(view, &locations)?) {
            match found {
                // `T::Output` is found through the bounds of `T`.
                Some((_, it)) if it.kind == Kind::Type => {}
                Some((_, it)) => traits
                    .calls
                    .extend(it.owning_trait().map(|name| (name.to_owned(), word.clone()))),
                None => traits.unknown.push(word.clone()),
            }
        }
        let declarations = if traits.calls.is_empty() { Vec::new() } else { file.declarations() };
        for (name, word) in &traits.calls {
            let is_its_member = |it: &Declaration| {
                it.range.contains(word.start()) && it.owning_trait() == Some(name)
            };
            let is_written = word.occurrence.qualifier.last() == Some(name)
                || matches!(word.occurrence.role, Role::Method { .. })
                    && file.is_called_through(word.start(), name);
            if !is_written && !declarations.iter().any(is_its_member) {
                traits.by_name.entry(name.clone()).or_default().push(word.clone());
            }
        }
        // These expand to a call of `write_fmt`, which only a `Formatter` has without a trait.
        for word in words
            .iter()
            .filter(|it| it.is_macro_call() && matches!(it.name.as_str(), "write" | "writeln"))
        {
            if !file.writes_to_a_formatter(word.start()) {
                traits.by_name.entry("Write".into()).or_default().push(word.clone());
            }
        }
        Ok(traits)
    }
}

fn is_shorthand(Question { source, offset, .. }: &Question) -> bool {
    let (before, after) = source.text.split_at((*offset).into());
    let after = after.trim_start_matches(refactor_text::is_word_char);
    before.trim_end().ends_with(['{', ',']) && after.trim_start().starts_with([',', '}'])
}
