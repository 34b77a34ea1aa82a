//! Rewrites that reuse parts of the text that they replace, and may lie inside one another.

use std::cmp::Reverse;

use crate::{Edit, EditSet, Overlap, TextRange, TextSize, size_of};

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Piece {
    Text(String),
    /// Part of the rewritten range, with the rewrites inside it made.
    Source(TextRange),
    /// No text. Its places in the result are reported under this number.
    Mark(usize),
}

impl From<&str> for Piece {
    fn from(text: &str) -> Self {
        Self::Text(text.to_owned())
    }
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Rewrite {
    pub range: TextRange,
    pub pieces: Vec<Piece>,
}

impl From<Edit> for Rewrite {
    fn from(edit: Edit) -> Self {
        Self { range: edit.range, pieces: vec![Piece::Text(edit.new)] }
    }
}

impl Rewrite {
    /// The same rewrite in a text where `place` says that its ranges are.
    pub fn placed(self, place: impl Fn(TextRange) -> Option<TextRange>) -> Option<Self> {
        let pieces = self.pieces.into_iter().map(|piece| match piece {
            Piece::Source(range) if range.is_empty() => Some("".into()),
            Piece::Source(range) => place(range).map(Piece::Source),
            other => Some(other),
        });
        Some(Self { pieces: pieces.collect::<Option<_>>()?, range: place(self.range)? })
    }

    fn encloses(&self, inner: TextRange) -> bool {
        let is_at_an_end = inner.is_empty()
            && (inner.start() == self.range.start() || inner.end() == self.range.end());
        self.range.contains_range(inner) && !is_at_an_end
    }
}

/// The result of some rewrites.
pub struct Composed {
    pub edits: EditSet,
    /// Where each mark stands once the edits are made.
    pub marks: Vec<(usize, TextSize)>,
    /// Each piece of the old text that a rewrite reuses, and where it starts afterwards.
    pub reused: Vec<(TextRange, TextSize)>,
}

pub fn compose(text: &str, mut rewrites: Vec<Rewrite>) -> Result<Composed, Overlap> {
    let mut reused = Vec::new();
    rewrites.sort_by_key(|it| (it.range.start(), !it.range.is_empty(), Reverse(it.range.end())));
    rewrites.dedup();
    let (mut edits, mut marks, mut rest) = (Vec::new(), Vec::new(), &rewrites[..]);
    let (mut old_end, mut new_end) = (TextSize::new(0), TextSize::new(0));
    while let Some((outer, inner, following)) = split_first(rest) {
        let gap = outer.range.start().checked_sub(old_end).ok_or(Overlap(outer.range))?;
        let mut output = Output { text, start: new_end + gap, new: String::new(), marks, reused };
        output.rewrite(outer, inner)?;
        (old_end, new_end) = (outer.range.end(), output.start + size_of(output.new.len()));
        edits.extend(trimmed(text, outer.range, &output.new));
        (marks, reused, rest) = (output.marks, output.reused, following);
    }
    Ok(Composed { edits: EditSet::new(edits)?, marks, reused })
}

/// The first rewrite, those inside it, and those after it.
fn split_first(sorted: &[Rewrite]) -> Option<(&Rewrite, &[Rewrite], &[Rewrite])> {
    let (first, rest) = sorted.split_first()?;
    let (inner, following) =
        rest.split_at(rest.iter().take_while(|it| first.encloses(it.range)).count());
    Some((first, inner, following))
}

struct Output<'a> {
    text: &'a str,
    start: TextSize,
    new: String,
    marks: Vec<(usize, TextSize)>,
    reused: Vec<(TextRange, TextSize)>,
}

impl Output<'_> {
    fn rewrite(&mut self, outer: &Rewrite, inner: &[Rewrite]) -> Result<(), Overlap> {
        for piece in &outer.pieces {
            match piece {
                Piece::Text(text) => self.new.push_str(text),
                Piece::Mark(mark) => self.marks.push((*mark, self.start + size_of(self.new.len()))),
                Piece::Source(range) => self.source(*range, inner)?,
            }
        }
        Ok(())
    }

    fn source(&mut self, range: TextRange, mut candidates: &[Rewrite]) -> Result<(), Overlap> {
        let mut done = range.start();
        while let Some((next, inner, following)) = split_first(candidates) {
            candidates = following;
            if next.range.end() <= range.start() || range.end() <= next.range.start() {
                continue;
            }
            if next.range.start() < done || range.end() < next.range.end() {
                return Err(Overlap(next.range));
            }
            self.reuse(TextRange::new(done, next.range.start()));
            self.rewrite(next, inner)?;
            done = next.range.end();
        }
        self.reuse(TextRange::new(done, range.end()));
        Ok(())
    }

    fn reuse(&mut self, range: TextRange) {
        self.reused.push((range, self.start + size_of(self.new.len())));
        self.new.push_str(&self.text[range]);
    }
}

/// The edit that puts `new` at `range`, less what the two share at their ends.
pub fn trimmed(text: &str, range: TextRange, new: &str) -> Option<Edit> {
    fn shared(pairs: impl Iterator<Item = (char, char)>) -> usize {
        pairs.take_while(|(a, b)| a == b).map(|(a, _)| a.len_utf8()).sum()
    }
    let old = &text[range];
    let head = shared(old.chars().zip(new.chars()));
    let tail = shared(old[head..].chars().rev().zip(new[head..].chars().rev()));
    let range = TextRange::new(range.start() + size_of(head), range.end() - size_of(tail));
    (old != new).then(|| Edit::replace(range, &new[head..new.len() - tail]))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::range_of;

    fn swap(whole: std::ops::Range<usize>, comma: usize) -> Rewrite {
        let first = Piece::Source(range_of(whole.start + 1..comma));
        let second = Piece::Source(range_of(comma + 1..whole.end - 1));
        let pieces = vec!["(".into(), second, ",".into(), Piece::Mark(comma), first, ")".into()];
        Rewrite { range: range_of(whole), pieces }
    }

    #[test]
    fn inner_rewrites_and_marks_travel_with_their_source() {
        let text = "é((a,b),c)(d,e)";
        let rewrites = vec![swap(3..8, 5), swap(11..16, 13), swap(2..11, 8)];
        let Composed { edits, marks, reused } = compose(text, rewrites).unwrap();
        let result = edits.apply(text);
        assert!(reused.iter().all(|(old, at)| result[TextRange::at(*at, old.len())] == text[*old]));
        assert_eq!(edits.apply(text), "é(c,(b,a))(e,d)");
        assert_eq!(marks, [(8, 5.into()), (5, 8.into()), (13, 14.into())]);
    }

    #[test]
    fn a_rewrite_that_is_cut_in_two_is_an_overlap() {
        let across_the_comma = Edit::replace(range_of(1..4), "x").into();
        assert!(compose("(a,b)", vec![swap(0..5, 2), across_the_comma]).is_err());
        assert!(
            compose("(a,b)c", vec![swap(0..5, 2), Edit::delete(range_of(4..6)).into()]).is_err()
        );
    }
}
