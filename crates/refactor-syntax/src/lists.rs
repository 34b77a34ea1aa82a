//! A list of arguments or parameters, and how to change its entries without changing its look.
//!
//! Spacing and commas belong to a position in the list. Comments belong to an entry, and go with it.

use refactor_text::{Piece, Rewrite, TextRange, TextSize, size_of};

/// What stands between two entries, or between an entry and a parenthesis.
#[derive(Debug, Clone, Copy)]
struct Gap {
    range: TextRange,
    /// Its last line break, with the indentation after it.
    line_break: Option<TextRange>,
    starts_with_line_break: bool,
    is_blank: bool,
}

#[derive(Debug, Clone)]
struct Slot {
    before: Gap,
    /// The entry, with the comments before it and those up to its comma.
    body: TextRange,
    entry: TextRange,
    comma: Option<TextRange>,
    /// The comments that end its line.
    tail: Option<TextRange>,
    has_line_comment: bool,
}

#[derive(Debug, Clone)]
pub struct List {
    /// With the parentheses.
    pub range: TextRange,
    slots: Vec<Slot>,
    closing: Gap,
}

/// One entry of a changed list.
#[derive(Debug, Clone)]
pub enum ListEntry {
    Kept(usize),
    /// New text that takes over an old entry's comments.
    Replaced(usize, Vec<Piece>),
    New(Vec<Piece>),
}

impl List {
    /// Each entry's range, without comments.
    pub fn entries(&self) -> impl ExactSizeIterator<Item = TextRange> {
        self.slots.iter().map(|slot| slot.entry)
    }

    pub fn entry(&self, index: usize) -> TextRange {
        self.slots[index].entry
    }

    pub fn rewrite(&self, entries: Vec<ListEntry>) -> Rewrite {
        let count = entries.len();
        let mut pieces = vec![Piece::from("(")];
        let mut next_gap = self.gap(0, count).0;
        for (position, entry) in entries.into_iter().enumerate() {
            pieces.push(next_gap);
            let origin = self.push_body(&mut pieces, entry);
            let is_last = position + 1 == count;
            let comma = match (is_last, self.slots.split_last()) {
                (true, last) => last.and_then(|(last, _)| last.comma).map(Piece::Source),
                (false, Some((_, others))) if let Some(slot) = others.get(position) => {
                    slot.comma.map(Piece::Source)
                }
                (false, _) => Some(",".into()),
            };
            let ends_line;
            (next_gap, ends_line) = self.gap(position + 1, count);
            let tail = origin.and_then(|index| Some((index, self.slots[index].tail?)));
            match tail {
                None => pieces.extend(comma),
                // After the comma, it would seem to be about the next entry.
                Some((index, tail)) if !ends_line && !self.slots[index].has_line_comment => {
                    pieces.extend([Piece::Source(tail)].into_iter().chain(comma));
                }
                Some((index, tail)) => {
                    pieces.extend(comma.into_iter().chain([Piece::Source(tail)]));
                    let followed = self.slots.get(index + 1).map_or(self.closing, |it| it.before);
                    if let Some(line_break) = followed.line_break.filter(|_| !ends_line) {
                        next_gap = Piece::Source(line_break);
                    }
                }
            }
        }
        pieces.extend([next_gap, ")".into()]);
        Rewrite { range: self.range, pieces }
    }

    fn push_body(&self, pieces: &mut Vec<Piece>, entry: ListEntry) -> Option<usize> {
        match entry {
            ListEntry::Kept(index) => {
                pieces.push(Piece::Source(self.slots[index].body));
                Some(index)
            }
            ListEntry::Replaced(index, new) => {
                let Slot { body, entry, .. } = self.slots[index];
                pieces.push(Piece::Source(TextRange::new(body.start(), entry.start())));
                pieces.extend(new);
                pieces.push(Piece::Source(TextRange::new(entry.end(), body.end())));
                Some(index)
            }
            ListEntry::New(new) => {
                pieces.extend(new);
                None
            }
        }
    }

    /// What goes before `position` in a list of `count` entries, and whether it ends the line.
    fn gap(&self, position: usize, count: usize) -> (Piece, bool) {
        let copy = |gap: Gap| (Piece::Source(gap.range), gap.starts_with_line_break);
        match (self.slots.get(position), self.slots.last()) {
            (Some(first), _) if count == 0 && !first.before.range.is_empty() => {
                let commented = [first.before, self.closing].into_iter().find(|it| !it.is_blank);
                commented.map_or(("".into(), false), copy)
            }
            _ if position == count => copy(self.closing),
            (Some(slot), _) => copy(slot.before),
            (None, None) if position == 0 => ("".into(), false),
            (None, Some(last)) if let Some(line_break) = last.before.line_break => {
                (Piece::Source(line_break), true)
            }
            (None, Some(last)) if self.slots.len() > 1 => copy(last.before),
            (None, _) => (" ".into(), false),
        }
    }
}

/// What a parser has found of one list.
pub struct ListParts<'a> {
    pub text: &'a str,
    /// In order; at least those between the entries.
    pub comments: &'a [TextRange],
    pub range: TextRange,
    /// Without the parentheses.
    pub inside: TextRange,
    /// Each with its comma.
    pub entries: Vec<(TextRange, Option<TextRange>)>,
}

impl ListParts<'_> {
    pub fn list(&self) -> List {
        let (mut slots, mut done) = (Vec::new(), self.inside.start());
        for index in 0..self.entries.len() {
            let slot;
            (slot, done) = self.slot(done, index);
            slots.push(slot);
        }
        let closing = self.gap(TextRange::new(done, self.inside.end()));
        List { range: self.range, slots, closing }
    }

    /// The slot that starts at `start`, and where it ends.
    fn slot(&self, start: TextSize, index: usize) -> (Slot, TextSize) {
        let (entry, comma) = self.entries[index];
        // A comment that ends the line of the opening parenthesis is about the whole list.
        let heading = self.line_ending_comments(start, entry.start()).filter(|_| index == 0);
        let leading = self.comments_between(heading.map_or(start, |it| it.end()), entry.start());
        let body_start = leading.first().map_or(entry.start(), |it| it.start());
        let limit = self.entries.get(index + 1).map_or(self.inside.end(), |it| it.0.start());
        let (end, after) = comma.map_or((limit, entry.end()), |it| (it.start(), it.end()));
        let tail = self.line_ending_comments(after, limit);
        let body_end = match self.comments_between(entry.end(), end).last() {
            Some(last) if comma.is_some() && self.is_line_comment(*last) => end,
            Some(last) if comma.is_some() || !self.has_line_break(entry.end(), end) => last.end(),
            _ => entry.end(),
        };
        let last_comment = tail.and_then(|it| self.comments_between(after, it.end()).last());
        let slot = Slot {
            before: self.gap(TextRange::new(start, body_start)),
            body: TextRange::new(body_start, body_end),
            entry,
            comma: comma.map(|_| TextRange::new(body_end, after)),
            tail,
            has_line_comment: last_comment.is_some_and(|it| self.is_line_comment(*it)),
        };
        (slot, tail.map_or(after.max(body_end), |it| it.end()))
    }

    /// From `start` to the last comment on its line, if nothing follows on that line.
    fn line_ending_comments(&self, start: TextSize, limit: TextSize) -> Option<TextRange> {
        let comments = self.comments_between(start, limit).iter();
        let last = comments.take_while(|it| !self.has_line_break(start, it.start())).last()?;
        self.has_line_break(last.end(), limit).then(|| TextRange::new(start, last.end()))
    }

    fn comments_between(&self, start: TextSize, end: TextSize) -> &[TextRange] {
        let comments = self.comments;
        let from = |offset| comments.partition_point(|it| it.start() < offset);
        &comments[from(start)..from(end)]
    }

    fn is_line_comment(&self, comment: TextRange) -> bool {
        !self.text[comment].starts_with("/*")
    }

    fn has_line_break(&self, start: TextSize, end: TextSize) -> bool {
        self.text[TextRange::new(start, end)].contains('\n')
    }

    fn gap(&self, range: TextRange) -> Gap {
        let text = &self.text[range];
        let last_break = text.rfind('\n').map(|at| text[..at].trim_end_matches('\r').len());
        Gap {
            range,
            line_break: last_break
                .map(|at| TextRange::new(range.start() + size_of(at), range.end())),
            starts_with_line_break: text.trim_start_matches([' ', '\t']).starts_with(['\r', '\n']),
            is_blank: text.trim().is_empty(),
        }
    }
}
