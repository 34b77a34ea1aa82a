//! Writes each declaration's new parameters and return type, and the type of a bundle.

use refactor_syntax::lists::ListEntry;
use refactor_text::{Edit, Piece, Rewrite, TextRange, line_ending, line_start};

use super::grammar::Parts;
use super::job::{Declared, Job};
use super::places::Place;
use super::syntax::Passing;
use super::uses::unsupported;
use super::writer::Writer;
use crate::api::Result;

impl Job<'_> {
    pub fn write_declaration(&self, writer: &mut Writer, declared: &Declared) -> Result<()> {
        let Declared { file, function, places, .. } = declared;
        let has_markers = self.reader.grammar.rules().has_keywords;
        let marker = |text: &str| {
            let old = function.list.entries().position(|it| declared.text(it) == text);
            old.map_or_else(|| ListEntry::New(vec![text.into()]), ListEntry::Kept)
        };
        let mut entries: Vec<_> = (0..function.leading).map(ListEntry::Kept).collect();
        for (at, place) in places.iter().enumerate() {
            let (previous, next) = (at.checked_sub(1).map(|it| &places[it]), places.get(at + 1));
            if place.passing == Passing::Keyword
                && previous.is_none_or(|it| it.passing < Passing::Rest)
            {
                entries.push(marker("*"));
            }
            entries.push(self.entry(writer, declared, place, next)?);
            if has_markers
                && place.passing == Passing::Positional
                && next.is_none_or(|it| it.passing > Passing::Positional)
            {
                entries.push(marker("/"));
            }
        }
        writer.list(&file.source, &function.list, entries);
        let Some(returns) = &self.change.returns else { return Ok(()) };
        let (end, pieces) = (function.list.range.end(), writer.fragment(&file.source, returns)?);
        let rewrite = match function.returns {
            Some(old) if returns.text.is_empty() => {
                Edit::delete(TextRange::new(end, old.end())).into()
            }
            Some(range) => Rewrite { range, pieces },
            None if returns.text.is_empty() => return Ok(()),
            None => {
                let pieces = [vec![self.reader.grammar.rules().arrow.into()], pieces].concat();
                Rewrite { range: TextRange::empty(end), pieces }
            }
        };
        writer.add(&file.source, rewrite);
        Ok(())
    }

    fn entry(
        &self,
        writer: &mut Writer,
        declared: &Declared,
        place: &Place,
        next: Option<&Place>,
    ) -> Result<ListEntry> {
        let Declared { file, function, .. } = declared;
        let (slot, has_body) = (self.slot(place), function.body.is_some());
        let mut written = |it| writer.fragment(&file.source, it);
        let written_type =
            slot.and_then(|it| it.written_type.as_ref()).map(&mut written).transpose()?;
        let default = slot.and_then(|it| it.default.as_ref()).map(&mut written).transpose()?;
        let Some(old) = place.old.map(|it| &function.parameters[it]) else {
            // One that the named declaration has, and that this one now needs to hold a position.
            let model =
                slot.and_then(|it| self.named().function.parameters[it.origin?].written_type);
            let written_type = written_type.or(model.map(|it| vec![self.named().text(it).into()]));
            let is_unnamed = function.parameters.first().is_some_and(|it| it.head.is_empty());
            let head = Vec::from_iter((!is_unnamed).then(|| place.name.as_str().into()));
            return Ok(ListEntry::New(
                self.reader
                    .grammar
                    .parameter(file, Parts { head, written_type, default, has_body }),
            ));
        };
        // `a, b int` stays a group while `b` follows `a`.
        let is_grouped = written_type.is_none()
            && next.is_some_and(|next| {
                let shares = |it: usize| function.parameters[it].written_type == old.written_type;
                old.written_type.is_some()
                    && next.old.is_some_and(shares)
                    && !self.slot(next).is_some_and(|it| it.is_retyped())
            });
        let had_type =
            old.written_type.is_none_or(|it| function.list.entry(old.entry).contains_range(it));
        if written_type.is_none() && default.is_none() && is_grouped != had_type {
            return Ok(ListEntry::Kept(old.entry));
        }
        let reused = |it: Option<TextRange>| it.map(|it| vec![Piece::Source(it)]);
        // With a default, `a?` needs its mark no longer.
        let is_marked = default.is_some() && old.is_optional && old.default.is_none();
        let head =
            if is_marked { TextRange::new(old.head.start(), old.binding.end()) } else { old.head };
        let parts = Parts {
            head: Vec::from_iter((!head.is_empty()).then_some(Piece::Source(head))),
            written_type: written_type.or(reused(old.written_type)).filter(|_| !is_grouped),
            default: default.or(reused(old.default)),
            has_body,
        };
        Ok(ListEntry::Replaced(old.entry, self.reader.grammar.parameter(file, parts)))
    }

    /// Declares each bundle's type before the item that holds the function, unless it exists.
    pub fn write_bundle_types(&self, writer: &mut Writer) -> Result<()> {
        let (named, token) = (self.named(), self.occurrence(self.named().id));
        let source = &named.file.source;
        for slot in self.change.slots.iter().filter(|it| !it.fields.is_empty()) {
            let Some(name) = slot.written_type.as_ref().map(|it| &it.text) else { continue };
            if writer.is_known(name)? {
                continue;
            }
            let field = |it: &usize| {
                self.field(named, &named.function.parameters[*it], self.field_name(slot, *it))
            };
            let fields: Vec<_> = slot.fields.iter().map(field).collect();
            let (text, needs) = self
                .reader
                .grammar
                .record_type(&named.file, name, &fields)
                .map_err(|it| unsupported(source, token.range, it))?;
            // Its overloads, and an interface that it implements, may stand before it.
            let own = self.declarations.iter().filter(|it| it.file.source.path == source.path);
            let first = own
                .map(|it| self.occurrence(it.id).range.start())
                .min()
                .unwrap_or(token.range.start());
            let items = source
                .declarations()?
                .into_iter()
                .map(|it| it.range)
                .filter(|it| it.contains(first));
            let statement = super::syntax::children(named.file.root())
                .into_iter()
                .map(super::syntax::range)
                .find(|it| it.contains(first));
            let start = items.chain(statement).map(|it| it.start()).min().unwrap_or(first);
            let text = text.replace('\n', line_ending(&source.text));
            writer.add(source, Edit::insert(line_start(&source.text, start), text).into());
            writer.declare(name, &needs);
        }
        Ok(())
    }
}
