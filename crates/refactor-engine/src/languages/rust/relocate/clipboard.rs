//! The moved text between its cut and its paste, with the place that each character came from.

use std::sync::Arc;

use refactor_syntax::Kind;
use refactor_text::{TextRange, TextSize, indentation, line_start, size_of};

use super::Job;
use super::selection::piece;
use crate::api::Result;
use crate::operations::placement::Fitted;
use crate::workspace::{Location, Source};

#[derive(Clone)]
pub(super) struct Clip {
    pub source: Arc<Source>,
    pub range: TextRange,
    /// What opens each block that it must stand in, such as `cfg_rt!`, outermost first.
    pub wrappers: Vec<String>,
    /// The name in a `mod name;`, which goes among its like.
    pub module: Option<String>,
    /// Whether it is of a kind that is often listed without blank lines.
    pub is_listed: bool,
}

impl Job<'_> {
    pub(super) fn clips(&self) -> Result<Vec<Clip>> {
        let (source, mut clips) = (&self.from.source, Vec::new());
        for &range in self.pieces {
            let own = self.moved.iter().find(|it| piece(source, it) == range);
            let wrappers = own.map(|it| self.gates_to_repeat(it)).transpose()?.unwrap_or_default();
            let module = own.filter(|it| it.kind == Kind::Module && it.body.is_none());
            clips.push(Clip {
                source: source.clone(),
                range,
                wrappers: wrappers.into_iter().map(|it| it + "!").collect(),
                module: module.map(|it| it.name.clone()),
                is_listed: own.is_some_and(|it| {
                    matches!(it.kind, Kind::Constant | Kind::Static | Kind::Type | Kind::Module)
                }),
            });
        }
        Ok(clips)
    }
}

/// Where the characters that are not blank stand.
pub(super) fn characters(text: &str) -> impl Iterator<Item = (TextSize, char)> {
    text.char_indices().filter(|(_, c)| !c.is_whitespace()).map(|(at, c)| (size_of(at), c))
}

/// Fitting it in changes only blanks, so its nth other character stays the nth.
#[derive(Default)]
pub(super) struct Clipboard {
    pub text: String,
    /// One for each character that is not blank. `None` for those that are new.
    pub origins: Vec<Option<Location>>,
}

impl Clipboard {
    /// Neighbours stay as close as they were, and share their wrappers.
    pub fn of(clips: &[Clip]) -> Result<Self> {
        let mut whole = Self::default();
        for run in clips.chunk_by(|a, b| a.wrappers == b.wrappers) {
            let mut inner = Self::default();
            for (index, Clip { source, range, is_listed, .. }) in run.iter().enumerate() {
                let touches = run[..index].last().is_some_and(|last| {
                    let between = source.text.get(last.range.end().into()..range.start().into());
                    *is_listed
                        && last.is_listed
                        && last.source.path == source.path
                        && between
                            .is_some_and(|it| it.trim().is_empty() && it.matches('\n').count() < 2)
                });
                let indent = indentation(&source.text, line_start(&source.text, range.start()));
                let text = &source.text[*range];
                let origins =
                    characters(text).map(|(at, _)| Some(source.location(range.start() + at)));
                let text = Fitted::new(source, &format!("{indent}{text}"))?.at("");
                inner.append(
                    if touches { "\n" } else { "\n\n" },
                    Self { text, origins: origins.collect() },
                );
            }
            for opening in run[0].wrappers.iter().rev() {
                inner = inner.wrapped(&run[0].source, opening)?;
            }
            whole.append("\n\n", inner);
        }
        Ok(whole)
    }

    fn append(&mut self, gap: &str, other: Self) {
        self.text += if self.text.is_empty() { "" } else { gap };
        self.text += &other.text;
        self.origins.extend(other.origins);
    }

    /// In braces after `opening`, indented as `source` is.
    pub fn wrapped(self, source: &Source, opening: &str) -> Result<Self> {
        let step = if source.text.contains("\n\t") { "\t" } else { "    " };
        let (opening, inside) =
            (format!("{opening} {{"), Fitted::new(source, &self.text)?.at(step));
        let origins = characters(&opening).map(|_| None).chain(self.origins).chain([None]);
        Ok(Self { origins: origins.collect(), text: format!("{opening}\n{step}{inside}\n}}") })
    }
}
