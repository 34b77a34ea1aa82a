//! What changes when text goes to another crate: its paths, its features, and which impls may be where.

use std::rc::Rc;

use refactor_syntax::rust::{Atom, Cfg, Role, Word};
use refactor_syntax::{Declaration, Kind};
use refactor_text::{Edit, TextRange};

use super::selection::is_inherent;
use super::{Changes, Item, Job, unsupported};
use crate::api::{Error, ErrorKind, Result};
use crate::languages::rust::{Module, ModulePath, RustSource, Scopes, TargetKind, features};

/// The keys of conditions, besides `target_..`, that no build script is needed for.
const COMMON_KEYS: [&str; 9] =
    ["feature", "test", "doc", "docsrs", "doctest", "debug_assertions", "panic", "miri", "clippy"];

/// The workspace's types and traits that an impl is for: not those of its bounds.
fn subjects(
    scopes: &Scopes,
    module: &Rc<Module>,
    block: &Declaration,
) -> Vec<(Rc<Module>, Declaration)> {
    let Some(header) = module.file.header_at(block.name_range.start()) else { return Vec::new() };
    let end = header.self_type.map_or(header.generic_list.end(), TextRange::end);
    let words = module.file.words_in(TextRange::new(header.generic_list.end(), end)).into_iter();
    let named =
        words.filter(|it| it.is_head || !it.occurrence.qualifier.is_empty()).flat_map(|it| {
            let path = scopes.spell(
                module,
                &[it.occurrence.qualifier, vec![it.name]].concat(),
                false,
                &module.path,
            );
            scopes.items_named(module, &scopes.canonical(module, &path))
        });
    named.filter(|it| it.1.kind != Kind::Module).collect()
}

/// Of the impls in `from`, one of a trait goes along only if it names nothing that stays in its crate.
/// Then it must, since the orphan rule would not let it stay.
pub(super) fn sort_impls(
    scopes: &Scopes,
    from: &Rc<Module>,
    items: &[(&Rc<Module>, &Declaration)],
    moved: &mut Vec<Declaration>,
) {
    let goes = |(home, it): &(Rc<Module>, Declaration)| {
        items.iter().any(|(own, item)| own.is(home) && item.name == it.name)
    };
    for block in from.items.iter().filter(|it| it.kind == Kind::Impl && !is_inherent(it)) {
        let mut own = subjects(scopes, from, block);
        own.retain(|it| it.0.path.common(&from.path).is_some());
        moved.retain(|it| it != block);
        if !own.is_empty() && own.iter().all(goes) && super::limits::can_be_cut(scopes, from, block)
        {
            moved.push(block.clone());
        }
    }
}

impl Job<'_> {
    /// Whether an impl may stand in the crate of `place` after the move.
    fn may_stand_in(&self, module: &Rc<Module>, block: &Declaration, place: &ModulePath) -> bool {
        let own = &block.parent().map(|it| it.name.clone()).unwrap_or_default();
        let is_local = |(home, it): &(Rc<Module>, Declaration)| {
            (!is_inherent(block) || it.name == *own)
                && self.home(home, it.name_range.start()).common(place).is_some()
        };
        let all = subjects(self.scopes, module, block);
        all.is_empty() || all.iter().any(is_local)
    }

    pub(super) fn require_fit_for_the_crate(&self) -> Result<()> {
        let modules = self.scopes.within(&self.from.path.first(0));
        let mut orphans = Vec::new();
        for module in modules.iter().filter(|it| self.may_hold_an_orphan(it)) {
            for block in module.items.iter().filter(|it| it.kind == Kind::Impl) {
                if !self.may_stand_in(module, block, &self.home(module, block.name_range.start())) {
                    orphans.push((module.source.site(block.name_range.start()), block));
                }
            }
        }
        if let Some((_, first)) = orphans.first() {
            let message = format!(
                "`{}` would break the orphan rule: an impl must be in the crate of its type or its trait",
                first.name
            );
            let names: Vec<_> = orphans
                .iter()
                .map(|(at, it)| format!("'{}@{}:{}'", it.name, at.path, at.line))
                .collect();
            let hint = format!("name the type and these impls in one move: {}", names.join(" "));
            return Err(Error::new(ErrorKind::Conflict, message, hint)
                .at(orphans.into_iter().map(|it| it.0)));
        }
        self.require_same_package_facts()
    }

    fn may_hold_an_orphan(&self, module: &Module) -> bool {
        let is_named = |it: &Declaration| module.source.text.contains(&it.name);
        module.is(&self.from)
            || self.regions().any(|it| it.0.path == module.source.path)
            || self.moved.iter().any(is_named)
    }

    /// Features, and the variables and conditions that cargo or a build script sets, are each package's own.
    fn require_same_package_facts(&self) -> Result<()> {
        let project = &self.scopes.modules.project;
        let [old, new] = [&self.from.path, &self.to.path].map(|it| &project.packages[it.package]);
        if self.from.path.package == self.to.path.package {
            return Ok(());
        }
        let is_tied = |feature: &str| {
            let (old, new) = (old.feature(feature), new.feature(feature));
            project.turned_on_by(&old).contains(&new) || project.turned_on_by(&new).contains(&old)
        };
        let is_scripted = [old, new]
            .iter()
            .flat_map(|it| &it.targets)
            .any(|it| it.kind == TargetKind::BuildScript);
        for (source, range) in self.regions() {
            let file = source.rust()?;
            let own = file
                .cfg_atoms()
                .into_iter()
                .chain(file.tested_atoms())
                .filter(|it| range.contains_range(it.0));
            let own = own.map(|(at, atom)| (at.start(), atom));
            let around = self
                .scopes
                .any_beyond(&self.from, [&file.condition_at(range.start())])
                .and(self.gate.clone());
            let around = features::atoms(&around).into_iter().map(|it| (range.start(), it));
            let is_loose = |it: &Atom| it.feature().is_some_and(|it| !is_tied(it));
            let atoms: Vec<_> = own.chain(around).collect();
            let is_set_by_a_script = |it: &Atom| {
                is_scripted && !it.key.starts_with("target_") && !COMMON_KEYS.contains(&&*it.key)
            };
            if let Some((offset, atom)) = atoms.iter().find(|it| is_set_by_a_script(&it.1)) {
                let (name, condition) = (self.name_at(*offset), Cfg::Atom(atom.clone()));
                let message = format!(
                    "`{name}` depends on cfg({condition}), which a build script may set for one package only"
                );
                return Err(unsupported(source, *offset, message));
            }
            if let Some((offset, atom)) = atoms.into_iter().find(|it| is_loose(&it.1)) {
                let (condition, name) =
                    (Cfg::Atom(atom.clone()), atom.feature().unwrap_or_default());
                let message = format!(
                    "`{}` depends on cfg({condition}) of `{}`",
                    self.name_at(offset),
                    old.name
                );
                let hint = format!(
                    "first give `{}` a feature `{name}`, and have that of `{}` turn it on",
                    new.name, old.name
                );
                return Err(
                    Error::new(ErrorKind::Conflict, message, hint).at([source.site(offset)])
                );
            }
            let readers =
                ["env", "option_env"].into_iter().flat_map(|it| file.words_named(it, range));
            let readers = readers
                .filter(|it| source.text[it.occurrence.range.end().into()..].starts_with('!'));
            let strings = file.strings();
            let mut variables = readers.filter_map(|reader| {
                strings
                    .iter()
                    .copied()
                    .filter(|it| it.start() > reader.start())
                    .min_by_key(|it| it.start())
            });
            if let Some(variable) =
                variables.find(|it| is_scripted || source.text[*it].starts_with("\"CARGO_"))
            {
                let (name, text) = (self.name_at(variable.start()), &source.text[variable]);
                let message = format!(
                    "`{name}` reads {text}, which may have another value in `{}`",
                    new.name
                );
                return Err(unsupported(source, variable.start(), message));
            }
        }
        Ok(())
    }

    /// What `user`, at the destination, must write for a path that starts as one in the old crate does.
    /// All that it passes is opened to `user`.
    pub(super) fn arriving(
        &self,
        mut path: Vec<String>,
        user: &ModulePath,
        changes: &mut Changes,
    ) -> Vec<String> {
        let Self { scopes, all, from, to, .. } = self;
        if self.crosses() {
            // A re-export must not tie the text to the crate that it leaves.
            let declared = scopes.canonical(from, &path);
            if declared[0] != "crate" || all.followed(&from.path, &declared).is_some() {
                path = declared;
            }
        }
        if let Some(new) = all.followed(&from.path, &path) {
            return new;
        }
        self.open_path(&path, user, changes);
        if self.crosses() && path[0] == "crate" {
            changes.left_behind.insert(path.join("::"));
            path[0] = scopes.crate_name(to.path.package, &from.path).to_owned();
        } else if self.crosses() && path[0] == self.root_for(&from.path) {
            path[0] = "crate".into();
        }
        path
    }

    /// The imports in the moved text that start at the root of the old crate or of the new one.
    pub(super) fn cross_imports(&self, changes: &mut Changes) -> Result<()> {
        for (source, range) in self.regions().filter(|_| self.crosses()) {
            let file = source.rust()?;
            for import in file.imports().into_iter().filter(|it| range.contains_range(it.leaf)) {
                let module = self.scopes.at(source, import.leaf.start());
                let Some(module) = module.filter(|_| import.path[0] == "crate") else { continue };
                let path = self.arriving(
                    import.path.clone(),
                    &self.home(&module, import.leaf.start()),
                    changes,
                );
                if path != import.path {
                    changes.replace_tree(source, &file, import.leaf, Some(import.with_path(&path)));
                }
            }
        }
        Ok(())
    }

    /// The same for its other paths.
    pub(super) fn cross_paths(&self, module: &Rc<Module>, words: &[Word], changes: &mut Changes) {
        let (source, new_crate) = (&module.source, self.root_for(&self.from.path));
        for word in words.iter().filter(|_| self.crosses()) {
            let (qualifier, range) = (&word.occurrence.qualifier, word.occurrence.range);
            let is_prefix = word.occurrence.role == Role::Prefix;
            let is_hidden = || {
                let route = self.scopes.lookup(module, new_crate);
                route.is_some_and(|it| {
                    it.providers.iter().any(|it| self.scopes.can_start_a_path(it))
                })
            };
            if word.is_head && is_prefix && word.name == new_crate && !is_hidden() {
                if !changes.rewrites(source, range) {
                    changes.edit(source, Edit::replace(range, "crate"));
                }
                continue;
            }
            let path = [&qualifier[..], std::slice::from_ref(&word.name)].concat();
            let is_a_module = |path: &[String]| self.scopes.resolve(module, path, false).is_some();
            let leaves_the_modules =
                || is_a_module(qualifier) && !(is_prefix && is_a_module(&path));
            if path[0] != "crate"
                || module.file.use_tree_at(word.start()).is_some()
                || !leaves_the_modules()
            {
                continue;
            }
            let Some(start) = module.file.path_start(word.start(), qualifier) else { continue };
            if !changes.rewrites(source, range.cover_offset(start)) {
                let new = self.arriving(path, &self.home(module, word.start()), changes).join("::");
                // A token that is kept can be checked afterwards.
                changes.edit(
                    source,
                    match new.strip_suffix(&format!("::{}", word.name)) {
                        Some(prefix) => Edit::replace(
                            TextRange::new(start, word.start()),
                            format!("{prefix}::"),
                        ),
                        None => Edit::replace(range.cover_offset(start), new),
                    },
                );
            }
        }
    }

    pub(super) fn doubt_the_edition(&self, changes: &mut Changes) {
        let (old, new) = (self.from.file.edition(), self.to.nearest.file.edition());
        if old != new {
            changes.doubts.push(format!(
                "the text goes from edition {old} to {new}, where it may mean something else"
            ));
        }
    }
}

impl Item<'_> {
    /// Whether a user at `home` must be able to name the item's new place.
    pub(super) fn serves(&self, home: &ModulePath) -> bool {
        self.crosses() || home.common(&self.to.path).is_some()
    }
}
