//! Small trial edits that make a broken text parse.
//!
//! They are never written anywhere. They show how much is wrong with a text, and let a parser that
//! stops at an error read what lies behind it.

use std::time::{Duration, Instant};

use refactor_text::{Edit, EditSet, TextRange, TextSize, range_of, size_of};

use crate::SyntaxError;
use crate::normalized::{line_at, line_before};

const MAX_REPAIRS: usize = 8;
const TIME_LIMIT: Duration = Duration::from_secs(2);

/// The errors of a text, or nothing if it is past a limit.
pub(crate) type Errors<'a> = &'a dyn Fn(&str) -> Option<Vec<SyntaxError>>;

/// Edits after which `text` has no error, each the one that takes the parser furthest.
pub(crate) fn find(text: &str, errors: Errors) -> Option<Vec<Edit>> {
    let (start, mut repairs) = (Instant::now(), Vec::new());
    let Some(mut stuck) = first_error(text, &repairs, errors)? else { return Some(repairs) };
    while repairs.len() < MAX_REPAIRS {
        let mut best = None::<(ParserProgress, Edit)>;
        for candidate in candidates(text, stuck.at.into()) {
            if start.elapsed() > TIME_LIMIT {
                return None;
            }
            let tried = [&repairs[..], std::slice::from_ref(&candidate)].concat();
            match first_error(text, &tried, errors) {
                Some(None) => return Some(tried),
                Some(Some(next)) if next > best.as_ref().map_or(stuck, |it| it.0) => {
                    best = Some((next, candidate));
                }
                _ => {}
            }
        }
        let (next, repair) = best?;
        stuck = next;
        repairs.push(repair);
    }
    None
}

/// How far a parser came. Later is greater.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct ParserProgress {
    at: TextSize,
    /// How far into the text that repairs added there.
    beyond: TextSize,
}

fn first_error(text: &str, repairs: &[Edit], errors: Errors) -> Option<Option<ParserProgress>> {
    let repairs = EditSet::new(repairs.to_vec()).ok()?;
    let first = errors(&repairs.apply(text))?.into_iter().map(|it| it.range.start()).min();
    Some(first.map(|offset| {
        let at = origin(&repairs, offset);
        let added = repairs
            .results()
            .iter()
            .filter(|it| it.end() <= offset && origin(&repairs, it.end()) == at);
        ParserProgress { at, beyond: added.map(|it| it.len()).sum() }
    }))
}

/// Where an offset in the result of `edits` was. New text stands for the start of what it replaced.
pub(crate) fn origin(edits: &EditSet, offset: TextSize) -> TextSize {
    let replaced = || {
        let mut pairs = edits.results().iter().zip(edits.edits());
        pairs.find(|(result, _)| result.contains(offset)).map(|(_, edit)| edit.range.start())
    };
    edits.unmap(offset).or_else(replaced).unwrap_or(offset)
}

/// The smallest first, so that it wins a tie.
fn candidates(text: &str, at: usize) -> impl Iterator<Item = Edit> {
    let at = text.floor_char_boundary(at);
    let (line, after_previous) = (line_at(text, at), text[..at].trim_end().len());
    let character = |at: usize| {
        range_of(text.floor_char_boundary(at)..text.ceil_char_boundary((at + 1).min(text.len())))
    };
    let inserted =
        [",", ";", ":", "}", "]", ")"].map(|it| Edit::insert(size_of(after_previous), it));
    let closed = Edit::insert(TextSize::of(text), "\n}");
    let deleted: [TextRange; 4] = [
        character(at),
        character(after_previous.saturating_sub(1)),
        range_of(line),
        range_of(line_before(text, at)),
    ];
    inserted
        .into_iter()
        .chain([closed])
        .chain(deleted.into_iter().filter(|it| !it.is_empty()).map(Edit::delete))
}
