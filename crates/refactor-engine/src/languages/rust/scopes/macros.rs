//! The names that a macro's body looks up where the macro is called.

use std::collections::BTreeMap;
use std::rc::Rc;

use refactor_syntax::Kind;
use refactor_syntax::rust::{Role, Word};
use refactor_text::TextRange;

use super::{Module, ModulePath, Scopes};
use crate::api::Result;
use crate::languages::rust::EXTENSIONS;

/// The workspace's `macro_rules!`, by name.
pub(super) type Definitions = BTreeMap<String, Vec<Definition>>;

pub(super) struct Definition {
    module: Rc<Module>,
    range: TextRange,
    words: std::cell::OnceCell<Vec<Word>>,
}

impl Definition {
    /// Whether it stands above every mention in `caller`, under any `cfg`.
    fn hides_others(&self, name: &str, caller: &Module) -> bool {
        if !self.module.is(caller) {
            return false;
        }
        let above = TextRange::new(caller.body.start(), self.range.start());
        let own = caller.file.words_named(name, self.range);
        own.first().is_some_and(|it| it.occurrence.condition == caller.condition)
            && caller.file.words_named(name, above).is_empty()
    }
}

impl Scopes<'_> {
    fn macros(&self) -> Result<&Definitions> {
        if let Some(known) = self.macros.get() {
            return Ok(known);
        }
        let mut found = Definitions::new();
        for source in self.session.files().containing(self.view, EXTENSIONS, "macro_rules")? {
            for module in self.in_file(&source.path) {
                for item in module.items.iter().filter(|it| it.kind == Kind::Macro) {
                    let definition = Definition {
                        module: module.clone(),
                        range: item.range,
                        words: Default::default(),
                    };
                    found.entry(item.name.clone()).or_default().push(definition);
                }
            }
        }
        Ok(self.macros.get_or_init(|| found))
    }

    /// Whether the package's one macro of this name is surely known at the end of `user`, and in a
    /// module that is declared there.
    pub fn knows_macro(&self, user: &ModulePath, name: &str) -> Result<bool> {
        let all = self.macros()?.get(name).into_iter().flatten();
        let own: Vec<_> = all.filter(|it| it.module.path.common(user).is_some()).collect();
        let [Definition { module: home, range, .. }] = own[..] else { return Ok(false) };
        let depth = home.path.common(user).map_or(0, |it| it.names.len());
        let declared = |path: &ModulePath, depth: usize| {
            let parent = self.module(&path.first(depth))?;
            let item = parent.declared(path.names.get(depth)?, Kind::Module).next()?;
            let offset = item.name_range.start();
            Some((offset, parent.file.has_attribute(offset, "macro_use")))
        };
        let spreads = (depth..home.path.names.len())
            .all(|at| declared(&home.path, at).is_some_and(|it| it.1));
        let start = declared(&home.path, depth).map_or(range.start(), |it| it.0);
        Ok(spreads && declared(user, depth).is_none_or(|it| start < it.0))
    }

    /// Whether a macro of the workspace that has this name says `cfg` anywhere.
    pub fn may_add_a_condition(&self, name: &str) -> bool {
        let says_cfg = |it: &Definition| it.module.source.text[it.range].contains("cfg");
        self.macros().map_or(true, |all| all.get(name).into_iter().flatten().any(says_cfg))
    }

    pub fn is_redefined(&self, name: &str) -> Result<bool> {
        Ok(self.macros()?.get(name).is_some_and(|it| it.len() > 1))
    }

    /// The names that the workspace's macros, called in `range`, look up there. Each stands at its
    /// macro's call.
    pub fn words_from_macros(
        &self,
        module: &Module,
        range: TextRange,
        only: Option<&str>,
    ) -> Result<Vec<Word>> {
        self.expanded(module, range, |word| word.is_head && only.is_none_or(|it| it == word.name))
    }

    /// The same for the names that follow a path or a value.
    pub fn tails_from_macros(&self, module: &Module, range: TextRange) -> Result<Vec<Word>> {
        self.expanded(module, range, |word| {
            matches!(
                word.occurrence.role,
                Role::Method { .. } | Role::Field | Role::Shorthand { .. }
            ) || !word.occurrence.qualifier.is_empty()
        })
    }

    /// Those of them that may need a trait to be in scope.
    pub fn trait_calls_from_macros(
        &self,
        module: &Rc<Module>,
        range: TextRange,
    ) -> Result<Vec<Word>> {
        let mut calls = self.tails_from_macros(module, range)?;
        calls.retain(|it| it.may_need_a_trait() && !self.is_inherent(module, it));
        Ok(calls)
    }

    /// Whether the word follows a type of the workspace that always has such a member of its own.
    fn is_inherent(&self, module: &Rc<Module>, word: &Word) -> bool {
        let qualifier = &word.occurrence.qualifier;
        if qualifier.is_empty() {
            return false;
        }
        let path = self.canonical(module, &self.spell(module, qualifier, false, &module.path));
        self.items_named(module, &path).iter().any(|(home, owner)| {
            home.file.declarations().iter().any(|it| {
                it.name == word.name
                    && it.owning_trait().is_none()
                    && home.impls_of(&owner.name).any(|block| block.range.contains_range(it.range))
                    && home.file.condition_at(it.name_range.start()) == home.condition
            })
        })
    }

    fn expanded(
        &self,
        module: &Module,
        range: TextRange,
        is_wanted: impl Fn(&Word) -> bool,
    ) -> Result<Vec<Word>> {
        let (macros, mut found) = (self.macros()?, Vec::new());
        for name in macros.keys().filter(|it| module.source.text[range].contains(it.as_str())) {
            let mut words = words(macros, name, module);
            words.retain(|it| is_wanted(it));
            if words.is_empty() {
                continue;
            }
            let mut calls = module.file.words_named(name, range);
            calls.retain(|it| it.is_macro_call() && module.holds(it.start()));
            // One call in each item is enough to tell what moves from what stays.
            let item =
                |it: &Word| module.items.iter().position(|item| item.range.contains(it.start()));
            calls.dedup_by(|a, b| {
                a.occurrence.condition == b.occurrence.condition && item(a) == item(b)
            });
            for call in calls {
                found.extend(words.iter().map(|&word| {
                    let mut occurrence = call.occurrence.clone();
                    (occurrence.role, occurrence.qualifier) =
                        (word.occurrence.role.clone(), word.occurrence.qualifier.clone());
                    Word { occurrence, ..word.clone() }
                }));
            }
        }
        Ok(found)
    }
}

/// The words in a macro's body, and in those of the macros that it calls, for a call in `caller`.
fn words<'m>(macros: &'m Definitions, name: &'m str, caller: &Module) -> Vec<&'m Word> {
    let (mut reached, mut done, mut found) = (vec![name], 0, Vec::new());
    while let Some(definitions) = reached.get(done).and_then(|it| macros.get(*it)) {
        done += 1;
        let is_hidden = definitions.len() > 1
            && definitions.iter().any(|it| it.hides_others(reached[done - 1], caller));
        for word in definitions
            .iter()
            .filter(|it| !is_hidden || it.module.source.path == caller.source.path)
            .flat_map(|it| it.words.get_or_init(|| it.module.file.words_in(it.range)))
        {
            if word.is_macro_call()
                && macros.contains_key(&word.name)
                && !reached.contains(&word.name.as_str())
            {
                reached.push(&word.name);
            }
            found.push(word);
        }
    }
    found
}
