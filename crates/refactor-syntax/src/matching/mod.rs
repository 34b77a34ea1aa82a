//! Works out where each part of changed files comes from, by matching their syntax trees.

mod pairing;
#[cfg(test)]
mod tests;
mod tokens;

use refactor_text::{TextRange, TextSize, range_of, size_of};

use self::pairing::{Pair, Sides};
use self::tokens::Tokens;
use crate::{Language, PastLimit};

/// A created file has an empty `before`, and an unchanged one is there for its `copyable`.
#[derive(Debug, Clone, Copy)]
pub struct File<'a> {
    /// Without a grammar, only the common prefix and suffix match.
    pub language: Option<Language>,
    pub before: &'a str,
    pub after: &'a str,
    /// Ranges of `before` that may stay and still be copied, such as the body of a function that
    /// is inlined.
    pub copyable: &'a [TextRange],
}

/// Old text is kept or moved once at most.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Relation {
    /// In the same file, under the same ancestors, and in order with all else that is kept.
    Kept,
    Moved,
    /// One more image of text that is moved or `copyable`.
    Copied,
}

/// `range` of `files[file].after` has the same bytes as `files[from_file].before` at `from`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Match {
    pub file: usize,
    pub range: TextRange,
    pub from_file: usize,
    pub from: TextSize,
    pub relation: Relation,
}

/// Sorted by file and range, and not overlapping. Text that matches nothing is left out: it counts
/// as written. A token is matched whole or not at all.
pub fn match_trees(files: &[File]) -> Result<Vec<Match>, PastLimit> {
    let mut sides = Vec::new();
    for file in files {
        // Nothing comes from a file that neither changes nor is copied, so it needs no tree.
        let language =
            file.language.filter(|_| file.before != file.after || !file.copyable.is_empty());
        let (old, new) = (Tokens::of(language, file.before)?, Tokens::of(language, file.after)?);
        sides.push(Sides { old, new, copyable: file.copyable });
    }
    let mut matches = Matches::default();
    for pair in pairing::pair(&sides) {
        matches.push_pair(&sides, &pair);
    }
    matches.list.retain(|it| !it.range.is_empty());
    Ok(matches.list)
}

#[derive(Default)]
struct Matches {
    list: Vec<Match>,
    /// The file and the old offset at which the last kept match ends.
    kept_to: (usize, usize),
}

impl Matches {
    /// One match for each token, joined where the gaps are equal too.
    fn push_pair(&mut self, sides: &[Sides], pair: &Pair) {
        let (file, from_file, relation) = (pair.new.file, pair.old.file, pair.relation);
        let (old, new) = (&sides[from_file].old, &sides[file].new);
        for (a, b) in pair.old.tokens.clone().zip(pair.new.tokens.clone()) {
            let (mut from, mut range) = (old.list[a].range.start, new.list[b].range.clone());
            let (was, gap) = (old.gap_before(a), new.gap_before(b));
            let last = self.list.last().filter(|it| it.file == file);
            let written_to = last.map_or(0, |it| it.range.end().into());
            let mut lead = if was == gap && b > pair.new.tokens.start { gap.len() } else { 0 };
            // The space around kept text stays with it, so that edits are no larger than needed.
            if relation == Relation::Kept {
                let kept_to = if self.kept_to.0 == file { self.kept_to.1 } else { 0 };
                lead = lead.max(common_space(was.bytes().rev(), gap.bytes().rev()));
                lead = lead.min(range.start - written_to).min(from - kept_to);
                let trail =
                    common_space(old.gap_before(a + 1).bytes(), new.gap_before(b + 1).bytes());
                range.end += trail;
                self.kept_to = (file, from + range.len());
            }
            range.start -= lead;
            from -= lead;
            self.push(Match {
                file,
                range: range_of(range),
                from_file,
                from: size_of(from),
                relation,
            });
        }
    }

    fn push(&mut self, next: Match) {
        match self.list.last_mut() {
            Some(last)
                if (last.file, last.from_file) == (next.file, next.from_file)
                    && last.relation == next.relation
                    && last.range.end() == next.range.start()
                    && last.from + last.range.len() == next.from =>
            {
                last.range = last.range.cover(next.range);
            }
            _ => self.list.push(next),
        }
    }
}

fn common_space(a: impl Iterator<Item = u8>, b: impl Iterator<Item = u8>) -> usize {
    a.zip(b).take_while(|(a, b)| a == b && a.is_ascii_whitespace()).count()
}
