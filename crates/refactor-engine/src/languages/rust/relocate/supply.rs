//! Giving the moved text one name in its new place: by an import, or by a path where the name is taken.

use std::rc::Rc;

use refactor_syntax::Kind;
use refactor_syntax::rust::{Cfg, Edition, Import, NewImport, Role, Word};
use refactor_text::{Edit, indentation, line_ending};

use super::names::{Meanings, Wanted};
use super::selection::Group;
use super::traits::Neighbours;
use super::{Changes, Job, unsupported};
use crate::api::Result;
use crate::languages::rust::{Module, ModulePath, Provider, Route, TraitInScope, prelude, spelled};
use crate::semantics::Found;
use crate::workspace::Location;

pub(super) struct Demand<'a> {
    pub module: &'a Rc<Module>,
    pub name: &'a str,
    pub wanted: &'a Wanted,
    pub as_a_trait: Option<&'a TraitInScope>,
}

/// Where a name comes from.
#[derive(PartialEq)]
struct Origin {
    path: Vec<String>,
    alias: Option<String>,
    condition: Cfg,
    allows: Vec<String>,
}

impl Origin {
    fn plain(path: Vec<String>) -> Self {
        Self { path, alias: None, condition: Cfg::TRUE, allows: Vec::new() }
    }

    fn import(&self, alias: Option<&str>, needed: &Cfg) -> NewImport {
        let path = self.path.join("::") + &alias.map(|it| format!(" as {it}")).unwrap_or_default();
        let condition = self.condition.beyond(needed).and(needed.clone());
        NewImport { condition, allows: self.allows.clone(), ..NewImport::plain(path) }
    }
}

impl Job<'_> {
    pub(super) fn supply(
        &self,
        demand: &Demand,
        neighbours: &Neighbours,
        meanings: &Meanings,
        changes: &mut Changes,
    ) -> Result<()> {
        let Demand { module, name, wanted, .. } = *demand;
        let goes_whole = !module.is(&self.from);
        let home = if goes_whole { self.renamed(&module.path) } else { self.to.path.clone() };
        let route = self.route(module, demand);
        if goes_whole && route.as_ref().is_none_or(|it| self.stays_open(it, &home)) {
            return Ok(());
        }
        let mut origins = match &route {
            Some(route) => self.origins(route, name, &home),
            None => {
                Vec::from_iter(self.unlisted_path(demand, meanings, changes)?.map(Origin::plain))
            }
        };
        let is_a_namesake = self.all.items().any(|it| it.1.name == name);
        for origin in origins.iter_mut() {
            match is_a_namesake && !self.crosses() {
                true => self.open_path(&origin.path, &home, changes),
                false => {
                    origin.path = self.arriving(std::mem::take(&mut origin.path), &home, changes)
                }
            }
        }
        let places: Vec<_> =
            wanted.all().map(|it| self.scopes.condition_of(module, &it.occurrence)).collect();
        let mut needed = self.scopes.any_beyond(module, &places);
        if !goes_whole {
            needed = self.gate.clone().and(needed);
            origins.retain(|it| !it.condition.excludes(&needed));
            let rival = self.to.existing().and_then(|there| self.route(there, demand));
            let theirs = rival.as_ref().map(|it| self.origins_there(it, name)).unwrap_or_default();
            let is_its_own = |it: &Origin| it.path == self.to.path.child(name).segments("crate");
            if !origins.is_empty()
                && origins.iter().all(|it| {
                    rival.is_some() && is_its_own(it) || self.is_served(it, &theirs, &needed)
                })
            {
                return Ok(());
            }
            if rival.is_some()
                || !origins.is_empty() && self.would_disturb(demand, &origins, neighbours)
            {
                return self.spell_out(demand, &origins, &needed, neighbours, changes);
            }
            needed = self.simplified(
                module.path.package,
                &needed,
                &self.to.module_condition(self.scopes),
            );
            let declared =
                origins.first().map(|it| self.scopes.canonical(&self.to.nearest, &it.path));
            match (changes.taken.get(name), declared) {
                (Some(known), Some(own)) if *known == own => {
                    widen_condition(changes, name, &needed);
                    return Ok(());
                }
                (Some(_), _) => {
                    return self.spell_out(demand, &origins, &needed, neighbours, changes);
                }
                (None, own) => changes.taken.extend(own.map(|it| (name.to_owned(), it))),
            }
        }
        let anchor = goes_whole.then(|| module.anchor());
        changes.imports.extend(
            origins.iter().map(|it| (anchor.clone(), it.import(it.alias.as_deref(), &needed))),
        );
        Ok(())
    }

    /// How `module` comes by the name, in a namespace that the moved text asks for.
    fn route(&self, module: &Rc<Module>, demand: &Demand) -> Option<Route> {
        let Wanted { heads, calls, expansions } = demand.wanted;
        let fits = |provider: &Provider| match provider {
            Provider::Item(_, item) => {
                item.kind == Kind::Trait && !calls.is_empty()
                    || heads
                        .iter()
                        .chain(expansions)
                        .any(|it| it.occurrence.role.admits(item.kind, false, false))
            }
            Provider::Import(..) => {
                let starts_a_path = |it: &Word| it.occurrence.role == Role::Prefix;
                !demand.wanted.all().all(starts_a_path) || self.scopes.can_start_a_path(provider)
            }
        };
        self.scopes.lookup(module, demand.name).filter(|it| it.providers.iter().any(fits))
    }

    /// Whether a module that moves whole can still take the name by this route. Items can be widened.
    fn stays_open(&self, route: &Route, home: &ModulePath) -> bool {
        let is_open = |provider: &Provider| match provider {
            Provider::Item(..) => true,
            Provider::Import(module, import) => {
                self.scopes.is_visible(provider, home)
                    || self.moves(&module.source.location(import.leaf.start()))
            }
        };
        route.globs.is_empty() || route.providers.iter().all(is_open)
    }

    fn origins(&self, route: &Route, name: &str, user: &ModulePath) -> Vec<Origin> {
        let imported = |module: &Rc<Module>, import: &Import, path: &[String]| Origin {
            path: self.scopes.spell(module, path, true, user),
            alias: import.alias.clone(),
            condition: self.scopes.any_beyond(module, [&import.condition]),
            allows: import.allows.iter().filter(|it| !it.starts_with("unused")).cloned().collect(),
        };
        let origin = |provider: &Provider| match (provider, route.globs.first()) {
            (Provider::Import(module, import), None) => imported(module, import, &import.path),
            (Provider::Import(module, import), _) if import.visibility.is_empty() => {
                imported(module, import, &import.path)
            }
            (_, Some((module, glob))) => {
                imported(module, glob, &[&glob.path[..], &[spelled(name)]].concat())
            }
            (Provider::Item(module, item), None) => {
                let is_deprecated =
                    module.file.has_attribute(item.name_range.start(), "deprecated");
                let allows = Vec::from_iter(is_deprecated.then(|| "deprecated".to_owned()));
                // An import may stand in for it under another `cfg`.
                let has_stand_in =
                    route.providers.iter().any(|it| matches!(it, Provider::Import(..)));
                let own = module.file.condition_at(item.name_range.start());
                let condition =
                    if has_stand_in { self.scopes.any_beyond(module, [&own]) } else { Cfg::TRUE };
                Origin {
                    allows,
                    condition,
                    ..Origin::plain(module.path.child(name).segments("crate"))
                }
            }
        };
        let mut origins: Vec<_> = route.providers.iter().map(origin).collect();
        origins.dedup();
        origins
    }

    /// For a route that starts at the destination. It may lead to what moves, for an alias or a variant.
    fn origins_there(&self, route: &Route, name: &str) -> Vec<Origin> {
        let mut origins = self.origins(route, name, &self.to.path);
        for origin in &mut origins {
            let followed = self.all.followed(&self.to.path, &origin.path);
            origin.path = followed.unwrap_or(std::mem::take(&mut origin.path));
        }
        origins
    }

    fn is_same(&self, one: &Origin, other: &Origin) -> bool {
        let [one, other] = [one, other].map(|it| self.scopes.canonical(&self.to.nearest, &it.path));
        one == other
    }

    /// Whether the destination has the name from the same place already, whenever it is needed.
    fn is_served(&self, origin: &Origin, theirs: &[Origin], needed: &Cfg) -> bool {
        let is_nameless = |it: &Origin| it.alias.as_deref() == Some("_");
        let same = theirs
            .iter()
            .filter(|it| self.is_same(it, origin) && (is_nameless(origin) || !is_nameless(it)));
        let conditions: Vec<_> = same.map(|it| it.condition.clone()).collect();
        let modules = &self.scopes.modules;
        let own =
            modules.qualify(self.from.path.package, &needed.clone().and(origin.condition.clone()));
        let theirs = modules.qualify(self.to.path.package, &Cfg::any_of(conditions.clone()));
        !conditions.is_empty()
            && modules.project.entails(&own.and(self.to.condition.clone()), &theirs)
    }

    /// Whether importing the name would change what the destination's own text means.
    fn would_disturb(&self, demand: &Demand, origins: &[Origin], neighbours: &Neighbours) -> bool {
        let is_ours = |it: &Origin| origins.iter().any(|own| self.is_same(own, it));
        let relies_on_another = |module: &Rc<Module>| {
            let is_settled = self.scopes.lookup(module, demand.name).is_some_and(|route| {
                route.globs.is_empty()
                    || self.origins_there(&route, demand.name).iter().all(is_ours)
            });
            !is_settled && self.staying_words(module, demand.name).any(|it| it.is_head)
        };
        let has_it_from_the_prelude = |Group { from, pieces, .. }: &Group| {
            let mut words = pieces.iter().flat_map(|it| from.file.words_named(demand.name, *it));
            !from.is(&self.from)
                && self.scopes.lookup(from, demand.name).is_none()
                && words.any(|it| it.is_head)
        };
        neighbours.modules.iter().any(relies_on_another)
            || self.all.groups.iter().any(has_it_from_the_prelude)
            || demand.as_a_trait.is_some_and(|it| !self.calls_met_by(it, neighbours).is_empty())
    }

    /// The words in `module` that do not move.
    pub(super) fn staying_words(&self, module: &Module, name: &str) -> impl Iterator<Item = Word> {
        let stays = move |it: &Word| {
            module.holds(it.start()) && !self.moves(&module.source.location(it.start()))
        };
        module.file.words_named(name, module.body).into_iter().filter(stays)
    }

    /// Writes the name with its path wherever the moved text has it.
    fn spell_out(
        &self,
        demand: &Demand,
        origins: &[Origin],
        needed: &Cfg,
        neighbours: &Neighbours,
        changes: &mut Changes,
    ) -> Result<()> {
        let Demand { module, name, wanted, as_a_trait } = *demand;
        let Some(path) =
            origins.first().map(|it| it.path.join("::")).or_else(|| self.prelude_path(name))
        else {
            return Ok(());
        };
        if let Some(word) = wanted.expansions.first() {
            let (own, there) = (self.name_at(word.start()), &self.to.path);
            let message = format!(
                "`{own}` uses `{name}` through a macro, and that name is taken in `{there}`"
            );
            return Err(unsupported(&module.source, word.start(), message));
        }
        // Where `cfg` chooses among several, the path goes through the old module's imports.
        let path =
            match wanted.heads.is_empty() || origins.iter().all(|it| it.path == origins[0].path) {
                true => path,
                false => self
                    .arriving(module.path.child(name).segments("crate"), &self.to.path, changes)
                    .join("::"),
            };
        let is_carried = |it: &&Word| {
            !it.occurrence.in_string && self.moves(&module.source.location(it.start()))
        };
        for range in wanted.heads.iter().filter(is_carried).map(|it| it.occurrence.range) {
            // A token that is kept can be checked afterwards.
            let edit = match path.strip_suffix(name).filter(|it| it.ends_with("::")) {
                Some(prefix) => Edit::insert(range.start(), prefix),
                None => Edit::replace(range, &path),
            };
            changes.edit(&module.source, edit);
        }
        if let Some(known) = as_a_trait.filter(|_| !wanted.calls.is_empty()) {
            if neighbours
                .traits
                .iter()
                .any(|it| it.declared.is_some() && it.is(known) && it.name != name)
            {
                return Ok(());
            }
            self.require_harmless(known, neighbours)?;
            changes.imports.extend(origins.iter().map(|it| (None, it.import(Some("_"), needed))));
        }
        Ok(())
    }

    fn prelude_path(&self, name: &str) -> Option<String> {
        let root = self.scopes.module(&self.from.path.first(0))?;
        prelude::path(name, !root.source.text.contains("no_std"))
    }

    /// The path of a name that syntax does not show in the module: one that a glob of an enum or of
    /// another crate brings in, or that a macro declares. `None` if it needs no path, or has none.
    fn unlisted_path(
        &self,
        demand: &Demand,
        meanings: &Meanings,
        changes: &mut Changes,
    ) -> Result<Option<Vec<String>>> {
        let Demand { module, name, wanted, .. } = *demand;
        if wanted.all().any(Word::is_macro_call)
            && let Some(path) = self.share_macro(name, changes)
        {
            return Ok(Some(path));
        }
        if !module.extern_crates(name).is_empty() {
            return Ok(Some(module.path.child(name).segments("crate")));
        }
        let under = |(holder, glob): &(Rc<Module>, Import)| {
            [self.scopes.spell(holder, &glob.path, true, &self.to.path), vec![spelled(name)]]
                .concat()
        };
        let candidates: Vec<_> = self.scopes.opaque_globs(module).iter().map(under).collect();
        let resolved = self.session.which_resolve(self.view, &module.source, &candidates)?;
        if let Some((path, _)) =
            candidates.into_iter().zip(resolved).find(|(_, resolves)| *resolves)
        {
            return Ok(Some(path));
        }
        let is_generated = |word: &&Word| match meanings.of(module, word).first() {
            Some(Found::Inside(source, range))
                if source.path == module.source.path && !word.is_macro_call() =>
            {
                !module.file.is_plain_at(range.start()) || module.file.may_generate(range.start())
            }
            _ => false,
        };
        let Some(word) = wanted.heads.iter().find(is_generated) else { return Ok(None) };
        let is_visible = module.path.contains(&self.to.path);
        if !is_visible {
            let message = format!(
                "`{}` uses `{name}`, which a macro declares, so its visibility cannot be widened",
                self.name_at(word.start())
            );
            return Err(unsupported(&module.source, word.start(), message));
        }
        Ok(Some(module.path.child(name).segments("crate")))
    }

    /// Gives a path to a macro that is known only in the module that defines it, if the item leaves that module.
    fn share_macro(&self, name: &str, changes: &mut Changes) -> Option<Vec<String>> {
        let around = (0..self.from.path.names.len())
            .rev()
            .filter_map(|depth| self.scopes.module(&self.from.path.first(depth)));
        let holder = [self.from.clone()]
            .into_iter()
            .chain(around)
            .find(|it| it.declared(name, Kind::Macro).next().is_some())?;
        let [definition] = holder.declared(name, Kind::Macro).collect::<Vec<_>>()[..] else {
            return None;
        };
        let (offset, text) = (definition.name_range.start(), &holder.source.text);
        let parent = self.scopes.module(&holder.path.parent()?)?;
        let spreads = parent
            .declared(holder.path.names.last()?, Kind::Module)
            .any(|it| parent.file.has_attribute(it.name_range.start(), "macro_use"));
        let is_simple = holder.file.edition() != Edition::Edition2015
            && holder.file.condition_at(offset) == holder.condition
            && self.scopes.lookup(&holder, name).is_none();
        if self.crosses() {
            return Some(holder.path.child(name).segments("crate"));
        }
        if self.moves(&holder.source.location(offset))
            || spreads
            || !is_simple
            || holder.path.contains(&self.to.path)
            || holder.file.has_attribute(offset, "macro_export")
        {
            return None;
        }
        let line = format!(
            "{}{}pub(crate) use {};",
            line_ending(text),
            indentation(text, definition.range.start()),
            spelled(name)
        );
        changes.edit(&holder.source, Edit::insert(definition.range.end(), line));
        Some(holder.path.child(name).segments("crate"))
    }
}

/// Text from another module has had the name imported already, perhaps for fewer builds.
fn widen_condition(changes: &mut Changes, name: &str, needed: &Cfg) {
    let is_it = |(anchor, import): &&mut (Option<Location>, NewImport)| {
        anchor.is_none() && import.path.rsplit([':', ' ']).next() == Some(name)
    };
    if let [(_, only)] = &mut changes.imports.iter_mut().filter(is_it).collect::<Vec<_>>()[..] {
        only.condition = Cfg::any_of(vec![only.condition.clone(), needed.clone()]);
    }
}
