//! A list of arguments or parameters, and how to change its entries without changing its look.
//!
//! Spacing and commas belong to a position in the list. Comments belong to an entry, and go with it.

use ra_ap_syntax::SyntaxKind::*;
use ra_ap_syntax::SyntaxNode;
use refactor_text::{Piece, Rewrite, TextRange, TextSize, size_of};

use super::file::RustFile;
use super::macro_trees::Layer;
use super::tokens::Token;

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

impl RustFile {
    /// The list that `node` is. `None` if the parser did not read all of it, or if a macro's
    /// repetition makes its length unknown.
    pub(super) fn list(&self, node: &SyntaxNode, layer: &Layer, open: Token) -> Option<List> {
        let close = open.partner()?;
        let repeats = |it: Token| it.kind() == DOLLAR && it.next_if(L_PAREN).is_some();
        if open.children().any(repeats) || node.children().any(|it| it.kind() == ERROR) {
            return None;
        }
        let commas = node.children_with_tokens().filter(|it| it.kind() == COMMA);
        let commas = commas.map(|it| self.token_at(layer.in_file(it.text_range())?.start()));
        let (mut slots, mut opener, mut done) = (Vec::new(), open, open.range().end());
        for end in commas.chain([Some(close)]) {
            let end = end?;
            if opener.index + 1 == end.index {
                break;
            }
            let entry = opener.next()?.range().cover(end.previous()?.range());
            let (slot, slot_end) = self.slot(done, entry, end, slots.is_empty())?;
            slots.push(slot);
            (opener, done) = (end, slot_end);
        }
        let closing = self.gap(TextRange::new(done, close.start()));
        (slots.len() == node.children().count()).then(|| List {
            range: open.tree_range(),
            slots,
            closing,
        })
    }

    /// The slot that starts at `start`, and where it ends. `end` is its comma, or the parenthesis.
    fn slot(
        &self,
        start: TextSize,
        entry: TextRange,
        end: Token,
        is_first: bool,
    ) -> Option<(Slot, TextSize)> {
        // A comment that ends the line of the opening parenthesis is about the whole list.
        let heading = self.line_ending_comments(start, entry.start()).filter(|_| is_first);
        let leading = self.comments_between(heading.map_or(start, |it| it.end()), entry.start());
        let body_start = leading.first().map_or(entry.start(), |it| it.start());
        let has_comma = end.kind() == COMMA;
        let (after, limit) = match has_comma {
            true => (end.range().end(), end.next()?.start()),
            false => (entry.end(), end.start()),
        };
        let tail = self.line_ending_comments(after, limit);
        let trailing = self.comments_between(entry.end(), end.start());
        let body_end = match trailing.last() {
            Some(last) if has_comma && self.is_line_comment(*last) => end.start(),
            Some(last) if has_comma || !self.has_line_break(entry.end(), end.start()) => last.end(),
            _ => entry.end(),
        };
        let last_comment = tail.and_then(|it| self.comments_between(after, it.end()).last());
        let slot = Slot {
            before: self.gap(TextRange::new(start, body_start)),
            body: TextRange::new(body_start, body_end),
            entry,
            comma: has_comma.then(|| TextRange::new(body_end, after)),
            tail,
            has_line_comment: last_comment.is_some_and(|it| self.is_line_comment(*it)),
        };
        Some((slot, tail.map_or(after.max(body_end), |it| it.end())))
    }

    /// From `start` to the last comment on its line, if nothing follows on that line.
    fn line_ending_comments(&self, start: TextSize, limit: TextSize) -> Option<TextRange> {
        let comments = self.comments_between(start, limit).iter();
        let last = comments.take_while(|it| !self.has_line_break(start, it.start())).last()?;
        self.has_line_break(last.end(), limit).then(|| TextRange::new(start, last.end()))
    }

    fn comments_between(&self, start: TextSize, end: TextSize) -> &[TextRange] {
        let comments = &self.tokens.comments;
        let from = |offset| comments.partition_point(|it| it.start() < offset);
        &comments[from(start)..from(end)]
    }

    fn is_line_comment(&self, comment: TextRange) -> bool {
        self.text()[comment].starts_with("//")
    }

    fn has_line_break(&self, start: TextSize, end: TextSize) -> bool {
        self.text()[TextRange::new(start, end)].contains('\n')
    }

    fn gap(&self, range: TextRange) -> Gap {
        let text = &self.text()[range];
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

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use refactor_text::compose;

    use super::*;
    use crate::rust::{Edition, Use};

    /// The call with its arguments in `order`; `None` stands for a new one.
    fn reordered(call: &str, order: &[Option<usize>]) -> String {
        let text = format!("fn w() {{ {call} }}");
        let Use::Call(found) = RustFile::fixture(&text).use_at(9.into()) else {
            panic!("no call in {call:?}")
        };
        let entry =
            |it: &Option<usize>| it.map_or(ListEntry::New(vec!["0".into()]), ListEntry::Kept);
        let rewrite = found.list.rewrite(order.iter().map(entry).collect());
        let text = compose(&text, vec![rewrite]).unwrap().edits.apply(&text);
        assert_eq!(RustFile::errors(&text, Edition::CURRENT).unwrap(), [], "in {text:?}");
        text[9..text.len() - 2].to_owned()
    }

    #[test]
    fn comments_go_with_their_arguments() {
        let swapped = |call| reordered(call, &[Some(1), Some(0)]);
        assert_eq!(swapped("f(/* x */ a, b /* y */)"), "f(b /* y */, /* x */ a)");
        assert_eq!(
            swapped("f( // all\n  a, // x\n  // y\n  b\n)"),
            "f( // all\n  // y\n  b,\n  a // x\n)"
        );
        assert_eq!(swapped("f(a, // x\n  b)"), "f(b,\n  a // x\n  )");
        assert_eq!(swapped("f(a // x\n, b)"), "f(b, a // x\n)");
    }

    #[test]
    fn new_arguments_follow_the_layout() {
        assert_eq!(reordered("f()", &[None, None]), "f(0, 0)");
        assert_eq!(reordered("f(a,b)", &[Some(0), Some(1), None]), "f(a,b,0)");
        assert_eq!(
            reordered("f(\r\n\ta, // x\r\n)", &[Some(0), None]),
            "f(\r\n\ta, // x\r\n\t0,\r\n)"
        );
        assert_eq!(reordered("f(\n  a,\n)", &[]), "f()");
    }

    /// A call and its number of arguments. Line comments come only where each argument has a line.
    fn calls() -> impl Strategy<Value = (String, usize)> {
        let expression = prop::sample::select(vec![
            "1",
            "','",
            "g(a, b)",
            "|a, b| a < b",
            "h::<A, B>()",
            "r#\"),\"#",
            "S {\n        a,\n    }",
            "/* lead, */ é",
            "m![a, b]",
        ]);
        let arguments = prop::collection::vec((expression, 0..4_usize), 0..5);
        let separator = prop::sample::select(vec!["", " ", "  ", "\n    ", "\r\n\t"]);
        (arguments, separator, any::<bool>(), any::<bool>()).prop_map(
            |(arguments, separator, is_spread, has_last_comma)| {
                let (edge, mut call) = (if is_spread { separator } else { "" }, "f(".to_owned());
                for (at, (expression, comment)) in arguments.iter().enumerate() {
                    let comment = if edge.contains('\n') { *comment } else { 0 };
                    let lead = if comment == 1 { format!("// a){edge}") } else { String::new() };
                    let comma = if at + 1 < arguments.len() || has_last_comma { "," } else { "" };
                    let tail = ["", "", " // b, c", " /* d */"][comment];
                    let gap = if at == 0 { edge } else { separator };
                    call += &format!("{gap}{lead}{expression}{comma}{tail}");
                }
                (format!("{call}{})", edge.trim_end_matches([' ', '\t'])), arguments.len())
            },
        )
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn a_reorder_and_its_inverse_restore_the_bytes(
            (call, order) in calls().prop_flat_map(|(call, count)| {
                (Just(call), Just((0..count).map(Some).collect::<Vec<_>>()).prop_shuffle())
            })
        ) {
            let inverse: Vec<_> =
                (0..order.len()).map(|old| order.iter().position(|it| *it == Some(old))).collect();
            prop_assert_eq!(reordered(&reordered(&call, &order), &inverse), call);
        }

        #[test]
        fn an_addition_and_its_removal_restore_the_bytes((call, count) in calls(), at in 0..5_usize) {
            let at = at.min(count);
            let mut added: Vec<_> = (0..count).map(Some).collect();
            added.insert(at, None);
            let removed: Vec<_> = (0..=count).filter(|it| *it != at).map(Some).collect();
            prop_assert_eq!(reordered(&reordered(&call, &added), &removed), call);
        }
    }
}
