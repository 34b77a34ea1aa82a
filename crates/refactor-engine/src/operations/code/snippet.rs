//! New text that is put together from old, and knows where each part came from.

use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use refactor_text::{Edit, TextRange, TextSize, indentation, line_ending, range_of};

use super::{Context, File};
use crate::api::Result;
use crate::workspace::{Draft, Location, Plan, Relation, Source, Span};

#[derive(Clone)]
enum Part {
    Written(String),
    From(String, Location),
    /// The next line is indented as the line on which the snippet starts.
    Break,
    /// The same, but at the margin.
    Margin,
}

#[derive(Clone, Default)]
pub(crate) struct Snippet(Vec<Part>);

/// A range of old text, and what takes its place.
pub(crate) type Replacement = (TextRange, Snippet);

impl From<&str> for Snippet {
    fn from(text: &str) -> Self {
        let lines = text.split('\n').flat_map(|it| [Part::Break, Part::Written(it.into())]);
        Self(lines.skip(1).filter(|it| !matches!(it, Part::Written(it) if it.is_empty())).collect())
    }
}

impl From<String> for Snippet {
    fn from(text: String) -> Self {
        text.as_str().into()
    }
}

impl<T: Into<Snippet>> std::ops::Add<T> for Snippet {
    type Output = Self;

    fn add(mut self, more: T) -> Self {
        self.0.extend(more.into().0);
        self
    }
}

impl std::fmt::Display for Snippet {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.0.iter().try_for_each(|part| match part {
            Part::Written(text) | Part::From(text, _) => f.write_str(text),
            Part::Break | Part::Margin => f.write_str("\n"),
        })
    }
}

impl Snippet {
    /// Those that are not empty, each on a new line.
    pub fn lines(all: impl IntoIterator<Item = Self>) -> Self {
        let all = all.into_iter().filter(|it| !it.is_empty());
        all.reduce(|all, next| all + "\n" + next).unwrap_or_default()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn bracketed(self) -> Self {
        Self::from("(") + self + ")"
    }

    /// Every line but the first, unless it is blank.
    pub fn indented(self, by: &str) -> Self {
        let (mut parts, mut rest) = (Vec::new(), self.0.into_iter().peekable());
        while let Some(part) = rest.next() {
            let starts_a_line =
                matches!(part, Part::Break) && !matches!(rest.peek(), Some(Part::Break));
            parts.push(part);
            parts.extend((starts_a_line && !by.is_empty()).then(|| Part::Written(by.into())));
        }
        Self(parts)
    }

    /// With the indentation that it has, whichever line it starts on.
    pub fn unanchored(self) -> Self {
        let fixed = |it| if matches!(it, Part::Break) { Part::Margin } else { it };
        Self(self.0.into_iter().map(fixed).collect())
    }

    /// `None` unless its last part ends so.
    pub fn without_suffix(mut self, suffix: &str) -> Option<Self> {
        let (Part::Written(text) | Part::From(text, _)) = self.0.last_mut()? else { return None };
        text.truncate(text.strip_suffix(suffix)?.len());
        Some(self)
    }

    /// With `to` for each `from`.
    pub fn replacing(self, from: char, to: &str) -> Self {
        let split = |part: Part| match part {
            Part::From(text, start) => {
                let (mut parts, mut done) = (Vec::new(), TextSize::new(0));
                for piece in text.split(from) {
                    parts.push(Part::From(piece.into(), start.shifted(done)));
                    parts.push(Part::Written(to.into()));
                    done += TextSize::of(piece) + TextSize::of(from);
                }
                parts.pop();
                parts
            }
            other => vec![other],
        };
        Self(self.0.into_iter().flat_map(split).collect())
    }
}

impl File {
    /// The text in `range`, with those of the replacements that lie in it.
    pub fn copy(&self, range: TextRange, replacements: &[Replacement]) -> Snippet {
        let text = &*self.source.text;
        let base = indentation(text, range.start());
        let mut inside: Vec<_> =
            replacements.iter().filter(|it| range.contains_range(it.0)).collect();
        inside.sort_by_key(|it| (it.0.start(), it.0.end()));
        let (mut copy, mut done) = (Snippet::default(), range.start());
        for (old, new) in inside {
            if done <= old.start() {
                let further = indentation(text, old.start()).strip_prefix(base).unwrap_or_default();
                copy = copy + self.unindented(TextRange::new(done, old.start()), base);
                (copy, done) = (copy + new.clone().indented(further), old.end());
            }
        }
        copy + self.unindented(TextRange::new(done, range.end()), base)
    }

    fn unindented(&self, range: TextRange, base: &str) -> Snippet {
        let (text, mut parts) = (&*self.source.text, Vec::new());
        let (mut start, end) = (usize::from(range.start()), usize::from(range.end()));
        let from = |start: usize, end: usize| {
            let own = range_of(start..end.max(start));
            (!own.is_empty())
                .then(|| Part::From(text[own].into(), self.source.location(own.start())))
        };
        let breaks = text[range].match_indices('\n').map(|it| usize::from(range.start()) + it.0);
        for at in breaks.filter(|it| !self.is_in_a_string(*it)) {
            parts.extend(from(start, text[..at].trim_end_matches([' ', '\t', '\r']).len()));
            parts.push(Part::Break);
            let shared = text[at + 1..end].bytes().zip(base.bytes()).take_while(|(a, b)| a == b);
            start = at + 1 + shared.count();
        }
        parts.extend(from(start, end));
        Snippet(parts)
    }
}

/// Replacements being gathered into a plan.
#[derive(Default)]
pub(crate) struct Rewriting(BTreeMap<PathBuf, (Arc<Source>, Vec<Replacement>)>);

impl Rewriting {
    pub fn of(file: &File, replacements: Vec<Replacement>) -> Self {
        let mut rewriting = Self::default();
        rewriting.add(file, replacements);
        rewriting
    }

    pub fn add(&mut self, file: &File, replacements: impl IntoIterator<Item = Replacement>) {
        let entry = self.0.entry(file.source.path.clone());
        entry.or_insert_with(|| (file.source.clone(), Vec::new())).1.extend(replacements);
    }

    /// Old text counts as moved the first time that it is used, if its own place is replaced.
    pub fn finish(mut self, context: &Context) -> Result<Plan> {
        let (files, view) = (context.session.files(), context.view);
        let (mut draft, mut traces, mut seen) = (Draft::default(), Vec::new(), HashSet::new());
        for (source, replacements) in self.0.values_mut() {
            replacements.sort_by_key(|it| (it.0.start(), it.0.end()));
            let (mut edits, mut spans, mut growth) = (Vec::<Edit>::new(), Vec::new(), 0_i64);
            for (old, snippet) in replacements.iter() {
                let start = (i64::from(u32::from(old.start())) + growth).max(0) as usize;
                let (mut new, indent) = (String::new(), indentation(&source.text, old.start()));
                for part in snippet.clone().indented(indent).0 {
                    let at = start + new.len();
                    match part {
                        Part::Break | Part::Margin => new += line_ending(&source.text),
                        Part::Written(text) => new += &text,
                        Part::From(text, from) => {
                            let is_gone = from.path == source.path
                                && replacements.iter().any(|it| it.0.contains(from.offset));
                            let is_moved = is_gone && seen.insert(from.clone());
                            let relation =
                                if is_moved { Relation::Moved } else { Relation::Copied };
                            spans.push(Span::new(range_of(at..at + text.len()), relation, from));
                            new += &text;
                        }
                    }
                }
                growth += new.len() as i64 - i64::from(u32::from(old.len()));
                match edits.last_mut().filter(|it| it.range.end() == old.start()) {
                    Some(last) => {
                        *last = Edit::replace(last.range.cover(*old), last.new.clone() + &new)
                    }
                    None => edits.push(Edit::replace(*old, new)),
                }
            }
            draft.edit_all(source, edits);
            traces.push((source.path.clone(), spans));
        }
        let mut plan = draft.finish(files, view, String::new())?;
        for (path, spans) in traces {
            plan.trace(&path, spans, |it: &Path| files.require(view, it).ok());
        }
        Ok(plan)
    }
}
