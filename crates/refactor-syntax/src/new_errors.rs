//! Separates the syntax errors that a change adds from those that were already there.

use std::cell::LazyCell;

use refactor_text::{Edit, EditSet, TextRange, TextSize, edits_between, range_of, size_of};

use crate::normalized::line_at;
use crate::repair::{self, Errors};
use crate::{Language, PastLimit, Reading, SyntaxError};

/// Matching is quadratic, and nobody reads further.
const MAX_ERRORS: usize = 1_000;

/// Every place is in the changed text.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct Verdict {
    pub new: Vec<SyntaxError>,
    pub old: Vec<SyntaxError>,
    /// New text that the parser rejects but that may be valid.
    pub doubts: Vec<SyntaxError>,
}

/// `read` parses a text as `language`. It sees `before` only if `after` does not parse.
pub fn judge(
    language: Language,
    read: &dyn Fn(&str) -> Result<Reading, PastLimit>,
    before: Option<&str>,
    after: &str,
) -> Result<Verdict, PastLimit> {
    let now = read(after)?;
    if now == Reading::default() {
        return Ok(Verdict::default());
    }
    let original =
        before.filter(|it| !it.trim().is_empty()).and_then(|it| Some((it, read(it).ok()?)));
    let Some((before, was)) = original else {
        return Ok(Verdict { new: now.errors, old: Vec::new(), doubts: now.doubts });
    };
    let errors = |text: &str| Some(read(text).ok()?.errors);
    let change = Change { before, after, edits: edits_between(before, after), errors: &errors };
    let mut verdict = if was.errors.is_empty() || now.errors.is_empty() {
        Verdict { new: now.errors, ..Verdict::default() }
    } else {
        change.split(language, was.errors, now.errors)
    };
    verdict.doubts.extend(change.pair(was.doubts, now.doubts).unmatched);
    Ok(verdict)
}

struct Change<'a> {
    before: &'a str,
    after: &'a str,
    edits: EditSet,
    errors: Errors<'a>,
}

struct Pairing {
    kept: Vec<SyntaxError>,
    unmatched: Vec<SyntaxError>,
    /// Errors of the original that are gone, placed in it.
    mended: Vec<SyntaxError>,
}

impl Change<'_> {
    /// The verdict when both texts have errors.
    fn split(&self, language: Language, was: Vec<SyntaxError>, now: Vec<SyntaxError>) -> Verdict {
        let has_fewer = now.len() <= was.len();
        let Pairing { mut kept, unmatched, mended } = self.pair(was, now);
        let repairs = LazyCell::new(|| repair::find(self.before, self.errors));
        if unmatched.is_empty() {
            let hidden = language.stops_at_an_error().then(|| self.behind(repairs.as_ref()?));
            let is_blind = language.stops_at_an_error() && repairs.is_none();
            let doubts = kept.last().filter(|_| is_blind).and_then(|it| self.unread_after(it));
            let new = hidden.flatten().unwrap_or_default();
            return Verdict { new, old: kept, doubts: doubts.into_iter().collect() };
        }
        // The repairs that fix the original fix the result too, so it has no other error.
        let is_explained = repairs.as_ref().is_some_and(|all| {
            self.repaired(all.iter().filter(|it| !self.touches(it))).is_some_and(|it| it.is_empty())
        });
        let is_better = LazyCell::new(|| match &*repairs {
            Some(needed) => {
                repair::find(self.after, self.errors).is_some_and(|it| it.len() < needed.len())
            }
            None => has_fewer || language.stops_at_an_error(),
        });
        let (revealed, new): (Vec<_>, Vec<_>) = unmatched.into_iter().partition(|error| {
            let at = error.range.start();
            let line = range_of(line_at(self.after, at.into()));
            let shares_line =
                mended.iter().any(|it| line.contains_inclusive(self.edits.map(it.range.start())));
            is_explained
                || !mended.is_empty() && !self.is_at_an_edit(at) && (shares_line || *is_better)
        });
        kept.extend(revealed);
        kept.sort_by_key(|it| it.range.start());
        Verdict { new, old: kept, doubts: Vec::new() }
    }

    /// The first edit that a parser never came to, because it stopped at `error`.
    fn unread_after(&self, error: &SyntaxError) -> Option<SyntaxError> {
        let range = *self.edits.results().iter().find(|it| it.end() > error.range.start())?;
        Some(SyntaxError { range, message: "an older error above hides this from it".into() })
    }

    /// Each error of the original accounts for one of the result at most.
    fn pair(&self, mut was: Vec<SyntaxError>, now: Vec<SyntaxError>) -> Pairing {
        was.truncate(2 * MAX_ERRORS);
        let mut was: Vec<_> = was
            .into_iter()
            .map(|it| (self.edits.map_range(TextRange::empty(it.range.start())), it))
            .collect();
        let (kept, unmatched) = now.into_iter().take(MAX_ERRORS).partition(|now| {
            let at = now.range.start();
            let same = was.iter().position(|(place, was)| {
                place.contains_inclusive(at)
                    && (was.message == now.message || !self.is_at_an_edit(at))
            });
            same.map(|index| was.remove(index)).is_some()
        });
        Pairing { kept, unmatched, mended: was.into_iter().map(|(_, it)| it).collect() }
    }

    /// Whether `at` is in text that the change wrote, or is the first thing after it.
    fn is_at_an_edit(&self, at: TextSize) -> bool {
        let reached = size_of(self.after[..at.into()].trim_end().len());
        let results = self.edits.results();
        results[..results.partition_point(|it| it.start() <= at)]
            .last()
            .is_some_and(|it| reached <= it.end())
    }

    fn touches(&self, repair: &Edit) -> bool {
        self.edits.edits().iter().any(|edit| edit.range.intersect(repair.range).is_some())
    }

    /// The errors left in the result after the `repairs` that fix the original.
    fn repaired<'e>(&self, repairs: impl Iterator<Item = &'e Edit>) -> Option<Vec<SyntaxError>> {
        let moved = repairs.map(|it| {
            let range =
                TextRange::new(self.edits.map(it.range.start()), self.edits.map(it.range.end()));
            Edit::replace(range, it.new.clone())
        });
        let repairs = EditSet::new(moved).ok()?;
        let errors = (self.errors)(&repairs.apply(self.after))?.into_iter();
        let placed = |it: SyntaxError| SyntaxError {
            range: TextRange::empty(repair::origin(&repairs, it.range.start())),
            ..it
        };
        Some(errors.map(placed).collect())
    }

    /// New errors that an old one hides from the parser.
    fn behind(&self, repairs: &[Edit]) -> Option<Vec<SyntaxError>> {
        let remaining = self.repaired(repairs.iter()).filter(|it| !it.is_empty())?;
        // The change may itself have fixed a hidden error, which makes one repair unnecessary.
        let without =
            |skipped: &Edit| self.repaired(repairs.iter().filter(|it| !std::ptr::eq(*it, skipped)));
        let untouched = self.repaired(repairs.iter().filter(|it| !self.touches(it)));
        let mut readings = [untouched].into_iter().chain(repairs.iter().map(without)).flatten();
        (!readings.any(|errors| errors.is_empty())).then_some(remaining)
    }
}
