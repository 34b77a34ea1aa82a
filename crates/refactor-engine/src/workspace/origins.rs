//! The origin map: where each range of a file's new text came from.

use std::collections::HashSet;

use refactor_text::{Composed, EditSet, TextRange, TextSize};

use super::source::{Location, Source};

/// How a range of new text stands to the old text that it came from.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Relation {
    /// The same bytes, in the same surroundings.
    Kept,
    /// The same bytes, taken from their place.
    Moved,
    /// The same bytes, once more.
    Copied,
    /// One name, in place of the name that starts there.
    Renamed,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) enum Origin {
    From(Relation, Location),
    /// What a rename needs besides the name, such as the `x: ` of `Point { x: y }`.
    Respelled,
    Written,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct Span {
    pub range: TextRange,
    pub origin: Origin,
}

impl Span {
    pub fn new(range: TextRange, relation: Relation, from: Location) -> Self {
        Self { range, origin: Origin::From(relation, from) }
    }

    /// For the pieces of `source` that rewrites reuse, unless they stay where they are.
    pub fn of_reused(source: &Source, composed: &Composed) -> Vec<Self> {
        let (edits, mut seen, mut spans) = (&composed.edits, HashSet::new(), Vec::new());
        for &(old, at) in composed.reused.iter().filter(|it| !it.0.is_empty()) {
            let (new, last) = (TextRange::at(at, old.len()), TextSize::new(1));
            let relation = if seen.insert(old) { Relation::Moved } else { Relation::Copied };
            let stays = edits.unmap(at) == Some(old.start())
                && edits.unmap(new.end() - last) == Some(old.end() - last);
            spans.extend((!stays).then(|| Self::new(new, relation, source.location(old.start()))));
        }
        spans
    }

    pub fn relation(&self) -> Option<Relation> {
        if let Origin::From(relation, _) = self.origin { Some(relation) } else { None }
    }

    /// `range` must lie within it.
    fn part(&self, range: TextRange) -> Self {
        let origin = match &self.origin {
            Origin::From(Relation::Renamed, _) if range != self.range => Origin::Written,
            Origin::From(relation, from) => {
                Origin::From(*relation, from.shifted(range.start() - self.range.start()))
            }
            other => other.clone(),
        };
        Self { range, origin }
    }

    fn is_continued_by(&self, next: &Self) -> bool {
        match (&self.origin, &next.origin) {
            (Origin::From(Relation::Renamed, _), _) => false,
            (Origin::From(own, from), Origin::From(theirs, next)) => {
                own == theirs && from.shifted(self.range.len()) == *next
            }
            (own, theirs) => own == theirs,
        }
    }
}

/// Spans that cover one text, in order.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub(crate) struct Origins(Vec<Span>);

impl Origins {
    pub fn written(length: TextSize) -> Self {
        Self::from_iter([Span { range: TextRange::up_to(length), origin: Origin::Written }])
    }

    /// What the edits put in is written, and the rest is kept. `start` is the old text's.
    pub fn of_edits(start: &Location, old_length: TextSize, edits: &EditSet) -> Self {
        let (mut spans, mut old, mut new) = (Vec::new(), TextSize::new(0), TextSize::new(0));
        let kept = |old: TextSize, end: TextSize, new| {
            Span::new(TextRange::at(new, end - old), Relation::Kept, start.shifted(old))
        };
        for (edit, result) in edits.edits().iter().zip(edits.results()) {
            spans.push(kept(old, edit.range.start(), new));
            spans.push(Span { range: *result, origin: Origin::Written });
            (old, new) = (edit.range.end(), result.end());
        }
        spans.push(kept(old, old_length, new));
        Self::from_iter(spans)
    }

    pub fn spans(&self) -> &[Span] {
        &self.0
    }

    /// The parts of the spans that lie in `range`.
    pub fn within(&self, range: TextRange) -> impl Iterator<Item = Span> {
        let first = self.0.partition_point(|it| it.range.end() <= range.start());
        self.0[first..].iter().map_while(move |it| {
            Some(it.part(it.range.intersect(range).filter(|shared| !shared.is_empty())?))
        })
    }

    /// The span that holds `offset`, from there on.
    pub fn at(&self, offset: TextSize) -> Option<Span> {
        let holder = self.0.get(self.0.partition_point(|it| it.range.end() <= offset))?;
        Some(holder.part(TextRange::new(offset.max(holder.range.start()), holder.range.end())))
    }

    /// With `spans` in place of what it says there. Of two that overlap, the first counts.
    pub fn with(&self, mut spans: Vec<Span>) -> Self {
        spans.sort_by_key(|it| it.range.start());
        let end = self.0.last().map_or(0.into(), |it| it.range.end());
        let (mut all, mut done) = (Vec::new(), TextSize::new(0));
        for span in spans {
            if done <= span.range.start() && span.range.end() <= end {
                all.extend(self.within(TextRange::new(done, span.range.start())));
                done = span.range.end();
                all.push(span);
            }
        }
        all.extend(self.within(TextRange::new(done, end)));
        Self::from_iter(all)
    }

    /// Traces the text further back. `earlier` gives the map of each file that it came from, if an
    /// earlier step changed that file.
    pub fn after<'a>(&self, earlier: impl Fn(&Location) -> Option<&'a Self>) -> Self {
        let mut spans = Vec::new();
        for span in &self.0 {
            let traced = match &span.origin {
                Origin::From(relation, from) => earlier(from).map(|it| (*relation, from, it)),
                _ => None,
            };
            match traced {
                None => spans.push(span.clone()),
                Some((Relation::Renamed, from, earlier)) => {
                    let origin = match earlier.at(from.offset).map(|it| it.origin) {
                        Some(Origin::From(_, first)) => Origin::From(Relation::Renamed, first),
                        other => other.unwrap_or(Origin::Written),
                    };
                    spans.push(Span { range: span.range, origin });
                }
                Some((relation, from, earlier)) => {
                    let parts = earlier.within(TextRange::at(from.offset, span.range.len()));
                    spans.extend(parts.map(|part| Span {
                        range: part.range - from.offset + span.range.start(),
                        origin: match part.origin {
                            Origin::From(own, first) => Origin::From(own.max(relation), first),
                            other => other,
                        },
                    }));
                }
            }
        }
        Self::from_iter(spans)
    }
}

impl FromIterator<Span> for Origins {
    /// Joins the spans that continue one another.
    fn from_iter<T: IntoIterator<Item = Span>>(spans: T) -> Self {
        let mut joined = Vec::<Span>::new();
        for span in spans.into_iter().filter(|it| !it.range.is_empty()) {
            match joined.last_mut() {
                Some(last) if last.is_continued_by(&span) => {
                    last.range = last.range.cover(span.range)
                }
                _ => joined.push(span),
            }
        }
        Self(joined)
    }
}
