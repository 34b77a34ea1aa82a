//! The names that the moved text uses, each of which must mean the same in its new place.

use std::collections::BTreeMap;
use std::rc::Rc;

use refactor_syntax::rust::{Import, Role, Word};
use refactor_syntax::{Kind, Namespace};
use refactor_text::TextRange;

use super::selection::holder;
use super::supply::Demand;
use super::traits::Neighbours;
use super::{Changes, Job};
use crate::api::Result;
use crate::languages::rust::{Module, Provider, RustSource, Scopes, TraitInScope, Traits};
use crate::semantics::Found;
use crate::workspace::Location;

/// What the moved text meant before the move.
#[derive(Default)]
pub(super) struct Meanings {
    /// A tuple's index has no name.
    pub tokens: BTreeMap<Location, (String, Vec<Found>)>,
    pub traits: Traits,
    /// The macros that it calls.
    pub macros: Vec<String>,
    /// The traits whose methods it calls. A bound may serve those calls.
    called: BTreeMap<String, Called>,
}

struct Called {
    calls: Vec<Location>,
    is_named: bool,
    /// False if the server does not follow one of the calls.
    is_followed: bool,
}

impl Meanings {
    pub fn of(&self, module: &Module, word: &Word) -> &[Found] {
        self.tokens
            .get(&module.source.location(word.start()))
            .map_or(&[], |(_, found)| found.as_slice())
    }

    /// If only method calls ask for the import of `path`, those calls.
    pub fn calls_behind(&self, path: &str) -> Option<&[Location]> {
        let nameless = path.strip_suffix(" as _");
        let called = self.called.get(nameless.unwrap_or(path).rsplit([':', ' ']).next()?)?;
        (called.is_followed && (nameless.is_some() || !called.is_named)).then_some(&called.calls)
    }

    /// Whether the word is a method's name in the moved text itself, and the server follows it.
    fn follows_method(&self, module: &Module, word: &Word) -> bool {
        let known = self.tokens.get(&module.source.location(word.start()));
        matches!(word.occurrence.role, Role::Method { .. })
            && known.is_some_and(|(name, found)| *name == word.name && !found.is_empty())
    }
}

/// The moved text that stands directly in one module.
pub(super) struct Passage {
    pub module: Rc<Module>,
    ranges: Vec<TextRange>,
    words: Vec<Word>,
}

/// The places in a passage that need one name from its module.
#[derive(Default)]
pub(super) struct Wanted {
    /// Those that spell it.
    pub heads: Vec<Word>,
    /// Calls that need it as a trait.
    pub calls: Vec<Word>,
    /// Calls of macros whose bodies spell it.
    pub expansions: Vec<Word>,
}

impl Wanted {
    pub fn all(&self) -> impl Iterator<Item = &Word> {
        self.heads.iter().chain(&self.calls).chain(&self.expansions)
    }
}

impl Job<'_> {
    /// Adds what it learns to `meanings`.
    pub(super) fn carry_names(&self, meanings: &mut Meanings, changes: &mut Changes) -> Result<()> {
        self.rewrite_relative_paths(changes)?;
        self.rewrite_file_paths(changes)?;
        self.doubt_the_edition(changes);
        let mut passages = self.passages()?;
        for Passage { module, words, .. } in &mut passages {
            self.cross_paths(module, words, changes);
            words
                .retain(|it| !it.is_head || !changes.rewrites(&module.source, it.occurrence.range));
        }
        let own = self.meanings(&passages)?;
        self.open_what_is_used(&own, changes)?;
        meanings.tokens.extend(own.tokens);
        meanings.macros.extend(own.macros);
        let neighbours = Neighbours::of(self)?;
        for passage in &passages {
            let module = &passage.module;
            let traits = self.session.traits_used(self.view, &module.source, &passage.words)?;
            let in_scope = self.scopes.traits_in(module)?;
            if module.is(&self.from) {
                self.require_unambiguous_calls(&traits, &in_scope, &neighbours)?;
            }
            for (name, wanted) in self.wanted(passage, &traits, &in_scope, meanings)? {
                let as_a_trait = in_scope.iter().find(|it| it.name == name);
                let demand = Demand { module, name: &name, wanted: &wanted, as_a_trait };
                self.supply(&demand, &neighbours, meanings, changes)?;
                if module.is(&self.from) && (as_a_trait.is_some() || !wanted.calls.is_empty()) {
                    let is_followed =
                        wanted.calls.iter().all(|it| meanings.follows_method(module, it));
                    let new = || Called { calls: Vec::new(), is_named: false, is_followed: true };
                    let called = meanings.called.entry(name.clone()).or_insert_with(new);
                    called
                        .calls
                        .extend(wanted.calls.iter().map(|it| module.source.location(it.start())));
                    called.is_named |= !wanted.heads.is_empty() || !wanted.expansions.is_empty();
                    called.is_followed &= is_followed;
                }
                if let Some(known) = as_a_trait {
                    let name = known.declared.as_ref().map_or(&name, |(_, it)| &it.name);
                    meanings.traits.by_name.entry(name.clone()).or_default();
                }
            }
            meanings.traits.by_name.extend(traits.by_name);
            meanings.traits.unknown.extend(traits.unknown);
        }
        self.point_links(changes);
        Ok(())
    }

    fn passages(&self) -> Result<Vec<Passage>> {
        let mut passages = BTreeMap::new();
        // A function that leaves its impl takes a copy of the type and the bounds.
        let blocks = self
            .moved
            .iter()
            .filter(|_| self.to.owner.is_none())
            .filter_map(|it| holder(&self.from, it));
        let headers = blocks.filter_map(|it| {
            Some((&self.from.source, it.name_range.cover_offset(it.body?.start())))
        });
        for (source, range) in self.regions().chain(headers) {
            let mut words = source.rust()?.words_in(range);
            words.retain(|it| it.is_head || !matches!(it.occurrence.role, Role::Declaration(_)));
            for word in words {
                let Some(module) = self.scopes.at(source, word.start()) else { continue };
                if self.is_a_primitive_type(&module, &word) {
                    continue;
                }
                let passage = passages.entry(module.anchor()).or_insert_with(|| Passage {
                    module,
                    ranges: Vec::new(),
                    words: Vec::new(),
                });
                passage.ranges.extend(Some(range).filter(|it| !passage.ranges.contains(it)));
                passage.words.push(word);
            }
        }
        Ok(passages.into_values().collect())
    }

    /// After `use std::str`, the server takes the type `str` for that module.
    fn is_a_primitive_type(&self, module: &Rc<Module>, word: &Word) -> bool {
        let is_its_module = |provider: &Provider| match provider {
            Provider::Import(_, import) => matches!(&import.path[..], [root, name]
                if *name == word.name && matches!(root.as_str(), "std" | "core" | "alloc")),
            Provider::Item(..) => false,
        };
        word.is_head
            && word.occurrence.role == Role::Path(Some(Namespace::Types))
            && word.name.starts_with(char::is_lowercase)
            && (self.scopes.lookup(module, &word.name))
                .is_some_and(|it| it.providers.iter().all(is_its_module))
    }

    fn meanings(&self, passages: &[Passage]) -> Result<Meanings> {
        let (mut names, mut macros) = (BTreeMap::new(), Vec::new());
        for Passage { module, words, .. } in passages {
            names.extend(
                words.iter().map(|it| (module.source.location(it.start()), it.name.clone())),
            );
            macros.extend(words.iter().filter(|it| it.is_macro_call()).map(|it| it.name.clone()));
        }
        for (source, range) in self.regions() {
            let indexes = source.rust()?.tuple_indexes_in(range);
            names.extend(indexes.into_iter().map(|it| (source.location(it), String::new())));
        }
        let found = self.session.look_up(self.view, &names.keys().cloned().collect::<Vec<_>>())?;
        let tokens =
            names.into_iter().zip(found).map(|((location, name), found)| (location, (name, found)));
        Ok(Meanings { tokens: tokens.collect(), macros, ..Meanings::default() })
    }

    fn wanted(
        &self,
        passage: &Passage,
        traits: &Traits,
        in_scope: &[TraitInScope],
        meanings: &Meanings,
    ) -> Result<BTreeMap<String, Wanted>> {
        let Passage { module, ranges, words } = passage;
        let mut local = module.file.imports();
        local.retain(|it| it.is_in_block);
        let is_imported_locally = |name: &str, word: &Word| {
            let serves =
                |it: &&Import| it.scope.contains(word.start()) && !it.leaf.contains(word.start());
            local.iter().filter(serves).any(|it| it.name() == Some(name))
        };
        let is_moved = |name: &str| self.all.items().any(|it| it.1.name == name);
        let is_declared_inside = |word: &Word| {
            let moves = |it: &Found| matches!(it, Found::Inside(source, range) if self.moves(&source.location(range.start())));
            let found = meanings.of(module, word);
            // An alias of the item is still a name of the old module.
            let is_alias = module.imports.iter().any(|it| it.alias.as_ref() == Some(&word.name));
            // So is one of its variants.
            let is_variant = |it: &Found| {
                let Found::Inside(source, range) = it else { return false };
                let declared = source.rust().ok().and_then(|it| it.declaration_at(range.start()));
                declared.is_some_and(|it| {
                    it.kind == Kind::Variant
                        && it.containers.last().is_some_and(|it| is_moved(&it.name))
                })
            };
            // The uses of what moves are its ledger's to follow, but a namesake may stay.
            is_moved(&word.name) && (found.is_empty() || found.iter().any(moves))
                || module.is(&self.from)
                    && !found.iter().any(is_variant)
                    && !found.is_empty()
                    && found.iter().all(moves)
                    && !is_alias
        };
        let mut wanted = BTreeMap::<_, Wanted>::new();
        for word in words.iter().filter(|it| {
            it.is_head && !is_imported_locally(&it.name, it) && !is_declared_inside(it)
        }) {
            wanted.entry(word.name.clone()).or_default().heads.push(word.clone());
        }
        for range in ranges {
            for word in self.scopes.words_from_macros(module, *range, None)? {
                wanted.entry(word.name.clone()).or_default().expansions.push(word);
            }
            let calls = self.scopes.trait_calls_from_macros(module, *range)?;
            for known in in_scope.iter().filter(|_| !calls.is_empty()) {
                let members = known.members();
                let own = calls.iter().filter(|it| members.contains(&it.name)).cloned();
                wanted.entry(known.name.clone()).or_default().calls.extend(own);
            }
        }
        for (name, calls) in &traits.by_name {
            let is_it =
                |it: &&TraitInScope| it.declared.as_ref().is_some_and(|(_, it)| it.name == *name);
            let mut names: Vec<_> = in_scope.iter().filter(is_it).map(|it| &it.name).collect();
            names.extend(names.is_empty().then_some(name));
            for own_name in names {
                let calls = calls.iter().filter(|it| !is_imported_locally(name, it));
                wanted.entry(own_name.clone()).or_default().calls.extend(calls.cloned());
            }
        }
        for known in in_scope.iter().filter(|_| !traits.unknown.is_empty()) {
            let calls = doubtful_calls(self.scopes, module, known, &traits.unknown)?;
            wanted.entry(known.name.clone()).or_default().calls.extend(calls);
        }
        wanted.retain(|name, it| {
            if is_moved(name) { !it.heads.is_empty() } else { it.all().next().is_some() }
        });
        Ok(wanted)
    }
}

/// The calls that the server cannot follow and that may need this trait. If nothing shows what its
/// import leads to, that is a trait if nothing names it.
fn doubtful_calls(
    scopes: &Scopes,
    module: &Rc<Module>,
    known: &TraitInScope,
    unknown: &[Word],
) -> Result<Vec<Word>> {
    let is_named = || module.file.words_named(&known.name, module.body).iter().any(|it| it.is_head);
    let is_it = |it: &&Import| it.name() == Some(&known.name) && it.visibility.is_empty();
    // Each `cfg` may import another trait by this name.
    let mut offers = Vec::new();
    for import in module.imports.iter().filter(is_it) {
        let members = match known.declared {
            Some(_) => Some(known.members()),
            None => scopes.unloaded_members(module, import)?.or_else(|| is_named().then(Vec::new)),
        };
        offers.push((&import.condition, members));
    }
    if offers.is_empty() {
        offers.push((&module.condition, Some(known.members())));
    }
    let may_need_it = |call: &&Word| {
        offers.iter().any(|(condition, members)| {
            members.as_ref().is_none_or(|it| it.contains(&call.name))
                && !condition.excludes(&call.occurrence.condition)
        })
    };
    Ok(unknown.iter().filter(may_need_it).cloned().collect())
}
