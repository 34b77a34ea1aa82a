//! A file that is edited in several rounds, each on the text of the last, with its origin map.

use std::path::PathBuf;
use std::sync::Arc;

use refactor_text::{Conventions, Edit, EditSet, TextRange, TextSize};

use super::layout::insert_lines;
use crate::api::Result;
use crate::workspace::{Change, Files, Origin, Origins, Relation, Source, Span, overlapping};

pub(super) struct Buffer {
    before: Option<Arc<Source>>,
    pub now: Arc<Source>,
    origins: Origins,
    rounds: Vec<EditSet>,
}

impl Buffer {
    /// `path` is where the file will be.
    pub fn of(files: &Files, source: &Arc<Source>, path: PathBuf) -> Self {
        let (start, length) = (source.location(0.into()), source.whole().end());
        Self {
            before: Some(source.clone()),
            now: files.source(path, source.bytes().to_vec()),
            origins: Origins::of_edits(&start, length, &EditSet::default()),
            rounds: Vec::new(),
        }
    }

    pub fn created(now: Arc<Source>) -> Self {
        Self { before: None, origins: Origins::written(now.whole().end()), now, rounds: Vec::new() }
    }

    /// The new text gets the file's line endings.
    pub fn edit(&mut self, files: &Files, edits: Vec<Edit>) -> Result<()> {
        let conventions = Conventions::of(&self.now.text);
        let adjusted = |it: Edit| Edit::replace(it.range, conventions.with_line_endings(&it.new));
        self.edit_exactly(files, edits.into_iter().map(adjusted).collect())
    }

    fn edit_exactly(&mut self, files: &Files, edits: Vec<Edit>) -> Result<()> {
        if edits.is_empty() {
            return Ok(());
        }
        let old = self.now.clone();
        old.require_text()?;
        let edits = EditSet::new(edits).map_err(|it| overlapping(&old, it.0))?;
        let origins = Origins::of_edits(&old.location(0.into()), old.whole().end(), &edits);
        self.origins = origins.after(|_| Some(&self.origins));
        self.now = files.source(old.path.clone(), edits.apply(&old.text));
        self.rounds.push(edits);
        Ok(())
    }

    /// Puts whole lines of another file at `at`, as moved text. Gives where they end.
    pub fn paste(
        &mut self,
        files: &Files,
        at: TextSize,
        (from, lines): (&Self, TextRange),
        gaps: (usize, usize),
    ) -> Result<TextSize> {
        from.now.require_text()?;
        let conventions = Conventions::of(&self.now.text);
        let (mut text, mut spans, mut start) = (String::new(), Vec::new(), lines.start());
        // Line by line, since the two files may end their lines differently.
        for line in from.now.text[lines].split_inclusive('\n') {
            let new = conventions.with_line_endings(line);
            let same = if new == line { line } else { line.trim_end_matches(['\r', '\n']) };
            for span in from.origins.within(TextRange::at(start, TextSize::of(same))) {
                let origin = match span.origin {
                    Origin::From(_, first) => Origin::From(Relation::Moved, first),
                    other => other,
                };
                spans.push(Span { range: span.range - start + TextSize::of(&text), origin });
            }
            start += TextSize::of(line);
            text += &new;
        }
        let (edit, lead) = insert_lines(&self.now.text, at, &text, gaps);
        self.edit_exactly(files, vec![edit])?;
        spans.iter_mut().for_each(|it| it.range += at + lead);
        self.origins = self.origins.with(spans);
        Ok(at + lead + TextSize::of(&text))
    }

    pub fn is_edited(&self) -> bool {
        !self.rounds.is_empty()
    }

    /// Where a place of the first text is now.
    pub fn map(&self, offset: TextSize) -> TextSize {
        self.rounds.iter().fold(offset, |offset, round| round.map(offset))
    }

    pub fn finish(self) -> Change {
        Change::of_origins(self.before, self.now, self.origins)
    }
}
