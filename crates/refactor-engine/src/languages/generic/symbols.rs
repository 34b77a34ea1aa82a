//! From each token's definitions to symbols.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use refactor_syntax::{Kind, Role, Usage};

use super::tokens::{Half, Target, Token};

/// Sets of names that are one symbol. Each token has two places here, since shorthand is two names:
/// the second is its property's.
#[derive(Default)]
pub(crate) struct Symbols {
    /// No place comes before its parent. Once all are joined, each parent is a root.
    parents: Vec<usize>,
    anchor: usize,
}

impl Symbols {
    pub fn of(tokens: &[Token], anchor: usize) -> Self {
        let mut symbols = Self { parents: (0..2 * tokens.len()).collect(), anchor: 2 * anchor };
        let (aliases, mut declared) = (Aliases::of(tokens), HashMap::new());
        for (id, token) in tokens.iter().enumerate() {
            if !token.has_halves() {
                symbols.join(2 * id, 2 * id + 1);
            }
            // A member may also be a library's, for some types of its receiver.
            let is_mixed = token.usage != Usage::Name
                && !token.has_halves()
                && token.targets.iter().any(Target::is_out_of_reach);
            if id == anchor || !token.is_guessed && !is_mixed {
                for other in token_ids(&token.targets).filter(|it| *it != id) {
                    let half = usize::from(means_a_property(token, &tokens[other]));
                    symbols.join(2 * id + half, 2 * other + half);
                }
            }
            for other in token_ids(&token.inherits).chain(token_ids(&token.implements)) {
                symbols.join(2 * id + 1, 2 * other + 1);
            }
            let twin = scope_of(token).map(|it| *declared.entry(it).or_insert(id));
            for other in twin.into_iter().chain(aliases.behind(token)) {
                symbols.join(2 * id, 2 * other);
            }
            if matches!(token.claim, Some(Half::Whole | Half::Variable)) {
                symbols.join(2 * id, 2 * anchor);
            }
            if matches!(token.claim, Some(Half::Whole | Half::Property)) {
                symbols.join(2 * id + 1, 2 * anchor);
            }
        }
        for place in 0..symbols.parents.len() {
            symbols.parents[place] = symbols.parents[symbols.parents[place]];
        }
        symbols
    }

    fn root(&mut self, mut place: usize) -> usize {
        while self.parents[place] != place {
            self.parents[place] = self.parents[self.parents[place]];
            place = self.parents[place];
        }
        place
    }

    fn join(&mut self, a: usize, b: usize) {
        let (a, b) = (self.root(a), self.root(b));
        self.parents[a.max(b)] = a.min(b);
    }

    /// The same for all tokens of one symbol.
    pub fn key(&self, id: usize) -> usize {
        self.parents[2 * id]
    }

    /// How much of a token is the symbol that was asked for.
    pub fn our_half(&self, id: usize) -> Option<Half> {
        match [2 * id, 2 * id + 1].map(|it| self.parents[it] == self.parents[self.anchor]) {
            [true, true] => Some(Half::Whole),
            [true, false] => Some(Half::Variable),
            [false, true] => Some(Half::Property),
            [false, false] => None,
        }
    }
}

pub(super) fn token_ids(targets: &[Target]) -> impl Iterator<Item = usize> {
    targets.iter().filter_map(Target::token)
}

fn means_a_property(token: &Token, target: &Token) -> bool {
    match token.usage {
        Usage::Name | Usage::Export => false,
        Usage::Shorthand => !matches!(target.usage, Usage::Name | Usage::Pattern),
        _ => true,
    }
}

/// Servers look through an alias, so its uses are those that lead to the same place.
struct Aliases<'a> {
    tokens: &'a [Token],
    /// By file and first target.
    beside: HashMap<(&'a Path, &'a Target), usize>,
    anywhere: HashMap<&'a Target, usize>,
}

impl<'a> Aliases<'a> {
    fn of(tokens: &'a [Token]) -> Self {
        let mut aliases = Self { tokens, beside: HashMap::new(), anywhere: HashMap::new() };
        for (id, token) in tokens.iter().enumerate().filter(|it| it.1.role == Role::Alias) {
            if let (Some(target), None) = (token.targets.first(), token_ids(&token.targets).next())
            {
                aliases.beside.entry((&token.source.path, target)).or_insert(id);
                aliases.anywhere.entry(target).or_insert(id);
            }
        }
        aliases
    }

    fn behind(&self, token: &'a Token) -> Option<usize> {
        let fits =
            |id: &usize| self.tokens[*id].targets.iter().all(|it| token.targets.contains(it));
        let is_an_item =
            |it: &Target| matches!(it, Target::Elsewhere(location) if location.offset > 0.into());
        let beside =
            token.targets.iter().filter_map(|it| self.beside.get(&(&token.source.path, it)));
        match beside.copied().find(fits) {
            Some(own) => Some(own).filter(|_| token.usage != Usage::Member),
            None if token.targets.iter().all(is_an_item) => {
                token.targets.iter().filter_map(|it| self.anywhere.get(it)).copied().find(fits)
            }
            None => None,
        }
    }
}

/// Declarations of one name in one scope are one symbol: for other platforms, in a stub, or a getter
/// and its setter. The kinds and names are those of its containers, and its own.
fn scope_of(token: &Token) -> Option<(PathBuf, Vec<(&str, &str)>)> {
    let (declaration, language) = (token.declaration.as_ref()?, token.source.language?);
    if language.overloads() && matches!(declaration.kind, Kind::Function | Kind::Method) {
        return None;
    }
    let path = &token.source.path;
    let place = match path.extension() {
        _ if language.shares_a_scope_per_folder() => path.parent()?.to_owned(),
        Some(extension) if extension == "pyi" => path.with_extension("py"),
        _ => path.clone(),
    };
    let containers = declaration.containers.iter().map(|it| (it.kind.name(), it.name.as_str()));
    Some((place, containers.chain([(declaration.kind.name(), "")]).collect()))
}
