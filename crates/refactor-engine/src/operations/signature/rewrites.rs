//! Gathers rewrites that may lie inside one another, and traces the text that they reuse.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use refactor_text::{Piece, Rewrite, TextRange, TextSize, compose};

use crate::api::Result;
use crate::workspace::{
    Draft, Files, Location, Origin, Plan, Relation, Source, Span, View, overlapping,
};

enum Marked<M> {
    Own(M),
    /// Text of this length.
    Traced(TextSize, Origin),
}

/// `M` is what the planner wants to find again in the new text.
pub(crate) struct Rewrites<M> {
    files: BTreeMap<PathBuf, (Arc<Source>, Vec<Rewrite>)>,
    marks: Vec<Marked<M>>,
}

impl<M: Clone> Rewrites<M> {
    pub fn new() -> Self {
        Self { files: BTreeMap::new(), marks: Vec::new() }
    }

    pub fn of(&mut self, source: &Arc<Source>) -> &mut Vec<Rewrite> {
        &mut self.files.entry(source.path.clone()).or_insert_with(|| (source.clone(), Vec::new())).1
    }

    pub fn mark(&mut self, own: M) -> Piece {
        self.marked(Marked::Own(own))
    }

    fn marked(&mut self, marked: Marked<M>) -> Piece {
        self.marks.push(marked);
        Piece::Mark(self.marks.len() - 1)
    }

    /// Adds a rewrite whose words count as written, even those that the old text has in that place.
    pub fn write(&mut self, source: &Arc<Source>, rewrite: Rewrite) {
        let mut pieces = Vec::new();
        for piece in rewrite.pieces {
            if let Piece::Text(text) = &piece
                && text.contains(refactor_text::is_word_char)
            {
                pieces.push(self.marked(Marked::Traced(TextSize::of(text), Origin::Written)));
            }
            pieces.push(piece);
        }
        self.of(source).push(Rewrite { range: rewrite.range, pieces });
    }

    /// Takes over the edits of a rename in the same files, with their origins.
    pub fn include(&mut self, plan: &Plan) {
        for (change, before) in plan.changes.iter().filter_map(|it| Some((it, it.before.as_ref()?)))
        {
            for (edit, result) in change.edits.edits().iter().zip(change.edits.results()) {
                let mut pieces = Vec::new();
                for span in change.origins.within(*result) {
                    if span.relation() == Some(Relation::Renamed) {
                        pieces.push(self.marked(Marked::Traced(span.range.len(), span.origin)));
                    }
                    pieces.push(edit.new[span.range - result.start()].into());
                }
                self.of(before).push(Rewrite { range: edit.range, pieces });
            }
        }
    }

    /// The plan, and where each mark is afterwards.
    pub fn finish(
        self,
        files: &Files,
        view: &View,
        summary: String,
    ) -> Result<(Plan, Vec<(M, Location)>)> {
        let (mut draft, mut marks, mut traces) = (Draft::default(), Vec::new(), Vec::new());
        for (source, rewrites) in self.files.into_values() {
            let composed =
                compose(&source.text, rewrites).map_err(|it| overlapping(&source, it.0))?;
            let mut spans = Span::of_reused(&source, &composed);
            for (mark, offset) in composed.marks {
                match &self.marks[mark] {
                    Marked::Own(own) => marks.push((own.clone(), source.location(offset))),
                    Marked::Traced(length, origin) => spans.push(Span {
                        range: TextRange::at(offset, *length),
                        origin: origin.clone(),
                    }),
                }
            }
            draft.edit_all(&source, composed.edits.edits().iter().cloned());
            traces.push((source, spans));
        }
        let mut plan = draft.finish(files, view, summary)?;
        for (source, spans) in traces {
            plan.trace(&source.path, spans, |_| Some(source.clone()));
        }
        Ok((plan, marks))
    }
}

pub(crate) fn parenthesized(pieces: Vec<Piece>, is_needed: bool) -> Vec<Piece> {
    if is_needed { [vec!["(".into()], pieces, vec![")".into()]].concat() } else { pieces }
}

pub(crate) fn joined(parts: impl IntoIterator<Item = Vec<Piece>>) -> Vec<Piece> {
    parts.into_iter().collect::<Vec<_>>().join(&Piece::from(", "))
}
