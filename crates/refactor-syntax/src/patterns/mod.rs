//! Search and replace by syntax, in ast-grep's notation: `$A` is one node, and `$$$A` several.
//!
//! ```text
//! double($N) -> $N * 2        10 / double(a + b)   ->   10 / ((a + b) * 2)
//! ```

mod brackets;
mod macros;
mod matcher;
mod snippet;
mod template;
#[cfg(test)]
mod tests;
mod tree;

use std::cmp::Reverse;

use refactor_text::{TextRange, TextSize, is_word_char, size_of, whole_words};

use self::matcher::{Matcher, Searched};
use self::snippet::{Snippet, Sort, Token};
pub use self::template::{Replacement, Substitution, Template};
use self::tree::{Id, Tree};
use crate::{Language, PastLimit, grammars};

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum PatternError {
    #[error("{0} has no patterns")]
    Unsupported(&'static str),
    #[error("it is longer than the limit of {0} bytes")]
    Long(usize),
    #[error("it does not parse as {0}")]
    Malformed(&'static str),
    #[error("it is not one expression, statement, type or declaration")]
    Several,
    #[error("it would match everything")]
    Everything,
    #[error("the pattern has no `{0}`")]
    Unbound(String),
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum ReplaceError {
    Limit(PastLimit),
    /// The template, or what a hole holds, would not be read as one piece at these places.
    Misfits(Vec<TextRange>),
    /// Matches inside this one would be copied too often.
    Copies(TextRange),
}

pub struct Pattern {
    language: Language,
    snippet: Snippet,
    readings: Vec<(Sort, Matcher, Vec<Token>)>,
}

pub struct Match {
    pub range: TextRange,
    /// Whether a `$A` stands for a spread such as `*values`, which is any number of arguments.
    pub has_spread: bool,
    node: Id,
    reading: usize,
    /// The nodes for each hole.
    holes: Vec<Vec<Id>>,
    /// For each token of the pattern, the text that it stands for, if any.
    tokens: Vec<Option<TextRange>>,
}

/// One text, and what a pattern finds in it.
pub struct Search<'a> {
    /// In order, with each before those in it. They may overlap.
    pub matches: Vec<Match>,
    pattern: &'a Pattern,
    searched: Searched,
}

impl Language {
    pub fn has_patterns(self) -> bool {
        grammars::grammar(self).is_some()
    }
}

impl Pattern {
    pub fn parse(language: Language, text: &str) -> Result<Self, PatternError> {
        if !language.has_patterns() {
            return Err(PatternError::Unsupported(language.name()));
        }
        let snippet = Snippet::parse(language, text)?;
        let mut readings = Vec::new();
        for reading in &snippet.readings {
            let Some(root) = reading.root() else { continue };
            if reading.tree.ancestors(root).any(|it| reading.hole_at(it).is_some()) {
                return Err(PatternError::Everything);
            }
            let matcher = Matcher::new(reading, root, snippet.holes.len());
            readings.push((reading.sort, matcher, reading.tokens()));
        }
        match readings.is_empty() {
            true => Err(PatternError::Several),
            false => Ok(Self { language, snippet, readings }),
        }
    }

    /// The texts of the tokens that are no holes.
    fn literals(&self) -> impl Iterator<Item = &str> {
        self.readings[0].2.iter().filter(|it| it.hole.is_none()).map(|it| &*it.key.0)
    }

    /// Whether the pattern itself spells `name`.
    pub fn spells(&self, name: &str) -> bool {
        self.literals().any(|it| it == name)
    }

    /// A quick test, which spares most files the parser.
    pub fn may_match(&self, text: &str) -> bool {
        let mut words = self.literals().filter(|it| !it.is_empty() && it.chars().all(is_word_char));
        words.all(|it| text.contains(it))
    }

    /// With a template, it is not looked for where that cannot stand, such as among types.
    pub fn search(&self, text: &str, template: Option<&Template>) -> Result<Search<'_>, PastLimit> {
        let searched = Searched::new(Tree::parse(self.language, text)?);
        let mut matches = Vec::new();
        for (reading, (sort, matcher, _)) in self.readings.iter().enumerate() {
            if reading == 0 || template.is_none_or(|it| it.can_stand_as(*sort)) {
                let found = matcher.matches(&searched);
                matches.extend(found.filter_map(|it| self.confirm(searched.tree(), reading, it)));
            }
        }
        matches.sort_by_key(|it| (it.range.start(), Reverse(it.range.end())));
        matches.dedup_by_key(|it| it.range);
        Ok(Search { matches, pattern: self, searched })
    }

    /// Finds each token of the pattern in the match, which must have no others. Holes of one name
    /// must hold the same.
    fn confirm(
        &self,
        tree: &Tree,
        reading: usize,
        (node, holes): (Id, Vec<Vec<Id>>),
    ) -> Option<Match> {
        let (mut due, mut tokens) = (vec![node], Vec::new());
        let mut take = |is_it: &dyn Fn(Id) -> bool| loop {
            let next = due.pop()?;
            if is_it(next) {
                break Some(tree.range(next));
            }
            due.extend(Some(tree.children(next)).filter(|it| !it.is_empty())?.iter().rev());
        };
        for Token { range, hole, key } in &self.readings[reading].2 {
            let is_literal = |it: Id| {
                tree.children(it).is_empty() && (tree.text_of(it) == key.0 || range.is_empty())
            };
            tokens.push(match hole {
                Some(hole) => {
                    let all = holes[*hole].iter().map(|own| take(&|it| it == *own));
                    all.collect::<Option<Vec<_>>>()?.into_iter().reduce(TextRange::cover)
                }
                None => Some(take(&is_literal)?).filter(|_| !range.is_empty()),
            });
        }
        let named = || self.snippet.holes.iter().zip(&holes);
        for (hole, nodes) in named().filter(|it| it.0.name.is_some() && !it.1.is_empty()) {
            let mut others = named().filter(|it| it.0.name == hole.name && it.1 != nodes);
            if others.any(|it| !leaves(tree, it.1).eq(leaves(tree, nodes))) {
                return None;
            }
        }
        // Of the tokens that have no name in the grammar, a hole takes only the wildcard.
        let is_a_node = |id: &Id| tree.nodes[*id].is_named || tree.text_of(*id) == "_";
        if named().any(|(hole, nodes)| !hole.is_many && !nodes.iter().all(is_a_node)) {
            return None;
        }
        let is_spread = |id: &Id| {
            ["splat", "spread", "variadic_argument"].iter().any(|it| tree.kind(*id).contains(it))
        };
        let has_spread = named().any(|(hole, nodes)| !hole.is_many && nodes.iter().any(is_spread));
        let range = tree.range(node);
        due.is_empty().then_some(Match { range, has_spread, node, reading, holes, tokens })
    }
}

fn leaves<'a>(tree: &'a Tree, nodes: &[Id]) -> impl Iterator<Item = &'a str> {
    let mut due: Vec<_> = nodes.iter().rev().copied().collect();
    std::iter::from_fn(move || {
        loop {
            let next = due.pop()?;
            match tree.children(next) {
                [] => return Some(tree.text_of(next)),
                children => due.extend(children.iter().rev()),
            }
        }
    })
}

impl Search<'_> {
    /// Where the match has the tokens that the pattern spells as `name`.
    pub fn places_of(&self, found: &Match, name: &str) -> Vec<TextRange> {
        let tokens = self.pattern.readings[found.reading].2.iter().zip(&found.tokens);
        tokens
            .filter(|it| it.0.hole.is_none() && it.0.key.0 == name)
            .filter_map(|it| *it.1)
            .collect()
    }

    /// Where text that is not read as code looks like a match: comments, strings, syntax errors
    /// and a macro's own syntax.
    pub fn lookalikes(&self) -> Vec<TextSize> {
        let (tree, Snippet { text, holes, .. }) = (self.searched.tree(), &self.pattern.snippet);
        let starts = [0].into_iter().chain(holes.iter().map(|it| it.range.end().into()));
        let ends = holes.iter().map(|it| it.range.start().into()).chain([text.len()]);
        let runs = starts.zip(ends).map(|(start, end): (usize, usize)| text[start..end].trim());
        let runs: Vec<_> = runs.filter(|it| it.contains(is_word_char)).collect();
        let Some(first) = runs.first() else { return Vec::new() };
        let word = first.split(|it| !is_word_char(it)).find(|it| !it.is_empty()).unwrap_or(first);
        let lead = size_of(first.find(word).unwrap_or_default());
        let is_unread = |at: TextSize| {
            let comment = tree.comments.get(tree.comments.partition_point(|it| it.end() <= at));
            let id = tree.covering(TextRange::at(at, TextSize::of(word)));
            let is_bare_token = tree
                .parent(id)
                .is_some_and(|it| tree.nodes[it].is_error || tree.kind(it).starts_with("token_"));
            comment.is_some_and(|it| it.contains(at))
                || tree.children(id).is_empty() && tree.text_of(id) != word
                || is_bare_token && tree.unread.iter().any(|it| it.contains(at))
        };
        let looks_alike = |at: &TextSize| {
            let rest = at.checked_sub(lead).and_then(|it| tree.text.get(it.into()..));
            let line = rest.filter(|it| it.starts_with(first)).and_then(|it| it.lines().next());
            line.is_some_and(|line| runs.iter().all(|it| line.contains(it))) && is_unread(*at)
        };
        whole_words(&tree.text, word).map(|it| it.start()).filter(looks_alike).collect()
    }
}
