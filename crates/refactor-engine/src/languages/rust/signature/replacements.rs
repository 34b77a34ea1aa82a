//! What a body gets in place of a parameter that is removed or bundled.
//!
//! ```text
//! fn pad(s: &str, margin: usize) { s.len() + margin }   ->   fn pad(s: &str) { s.len() + 2 }
//! fn area(w: u8, h: u8) { w * h }                       ->   fn area(size: Size) { size.w * size.h }
//! ```

use refactor_syntax::rust::{FIELD_LIFETIME, FieldType, Fragment, Role};
use refactor_syntax::{Declaration, Kind};
use refactor_text::{
    Edit, Piece, Rewrite, TextRange, TextSize, indentation, line_ending, line_start,
};

use super::change::Slot;
use super::parameters::ParameterUses;
use super::writer::Writer;
use super::{Declared, Job, spelled, unsupported};
use crate::api::{Result, text};
use crate::languages::rust::uses::Entry;
use crate::languages::rust::{EXTENSIONS, RustSource};
use crate::operations::signature::joined;

impl Job<'_> {
    /// Whether an expression can stand wherever the parameter does.
    fn is_replaceable(
        &self,
        declared: &Declared,
        index: usize,
        uses: &ParameterUses,
    ) -> Result<bool> {
        let is_code = |it: &Entry| it.has_plain_role() && !it.occurrence.in_string;
        let name = declared.1.parameters[index].name.as_deref();
        Ok(uses.is_certain
            && uses.entries.iter().all(is_code)
            && name
                == Some(
                    self.entry(declared.0).tree()?.text()[self.pattern(declared, index)?]
                        .trim_start_matches("r#"),
                ))
    }

    fn pattern(&self, (id, function): &Declared, index: usize) -> Result<TextRange> {
        let start = function.list.entry(function.receivers() + index).start();
        let head = TextRange::new(start, function.parameters[index].type_range.start());
        let file = self.entry(*id).tree()?;
        Ok(TextRange::at(
            start,
            TextSize::of(file.text()[head].trim_end().trim_end_matches(':').trim_end()),
        ))
    }

    pub(super) fn write_bodies(&self, writer: &mut Writer) -> Result<()> {
        for (at, declared @ (id, function)) in self.declarations.iter().enumerate() {
            let Some(body) = function.body else { continue };
            let mut statements = Vec::new();
            for (index, uses) in self.change.removed.iter().zip(&self.removed_uses[at]) {
                let given = self.change.replacements.iter().find(|it| it.0 == *index);
                if let Some((_, value)) = given.filter(|_| !uses.entries.is_empty()) {
                    statements.extend(self.replace(writer, declared, *index, uses, value)?);
                }
            }
            for slot in self.change.slots.iter().filter(|it| !it.fields.is_empty()) {
                statements.extend(self.unbundle(writer, at, slot)?);
            }
            let (file, start) = (self.entry(*id).tree()?, body.start() + TextSize::of('{'));
            let rest = &file.text()[TextRange::new(start, body.end())];
            let first = body.end() - TextSize::of(rest.trim_start());
            let separator = match rest.lines().next().is_some_and(|it| it.trim().is_empty()) {
                true => format!("{}{}", line_ending(file.text()), indentation(file.text(), first)),
                false => " ".to_owned(),
            };
            let pieces: Vec<_> = statements
                .into_iter()
                .flat_map(|it| [vec![separator.as_str().into()], it].concat())
                .collect();
            if !pieces.is_empty() {
                writer.add(*id, Rewrite { range: TextRange::empty(start), pieces })?;
            }
        }
        Ok(())
    }

    /// Puts a constant at each use. Anything else is evaluated once, by the statement that this gives.
    fn replace(
        &self,
        writer: &mut Writer,
        declared @ (id, function): &Declared,
        index: usize,
        uses: &ParameterUses,
        value: &Fragment,
    ) -> Result<Option<Vec<Piece>>> {
        let file = self.entry(*id).tree()?;
        let is_a_number = value.text.starts_with(|it: char| it.is_ascii_digit());
        let keeps_its_type = match is_a_number {
            true => uses.entries.iter().all(|it| file.gives_a_type_to(it.offset_in_tree())),
            false => value.text != "None" && !value.text.ends_with([')', ']']),
        };
        if value.is_constant
            && value.is_term()
            && keeps_its_type
            && self.is_replaceable(declared, index, uses)?
        {
            for used in &uses.entries {
                let pieces = writer.value(*id, value, |_| Vec::new());
                writer.write(*id, in_place_of(used, pieces))?;
            }
            return Ok(None);
        }
        let written = &file.text()[function.parameters[index].type_range];
        let is_nameable = refactor_text::whole_words(written, "impl").next().is_none();
        let annotation = if is_nameable { format!(": {written}") } else { String::new() };
        let pattern = Piece::Source(self.pattern(declared, index)?);
        let head = vec!["let ".into(), pattern, Piece::Text(annotation + " = ")];
        Ok(Some([head, writer.value(*id, value, |_| Vec::new()), vec![";".into()]].concat()))
    }

    /// Puts a field at each use, or else gives a statement that takes the bundle apart.
    fn unbundle(&self, writer: &mut Writer, at: usize, slot: &Slot) -> Result<Option<Vec<Piece>>> {
        let declared @ (id, _) = &self.declarations[at];
        let (file, mut used, mut is_direct) =
            (self.entry(*id).tree()?, Vec::new(), self.mentions(declared, &slot.name)?.is_empty());
        for (index, uses) in self.change.removed.iter().zip(&self.removed_uses[at]) {
            if slot.fields.contains(index) && !uses.entries.is_empty() {
                is_direct &= self.is_replaceable(declared, *index, uses)?;
                used.push((*index, uses));
            }
        }
        if is_direct || used.is_empty() {
            for (index, entry) in
                used.iter().flat_map(|(index, uses)| uses.entries.iter().map(move |it| (index, it)))
            {
                let field = format!("{}.{}", slot.name, self.field_name(*index));
                let is_called = entry.source.text[entry.range.end().into()..].starts_with('(');
                writer.write(
                    *id,
                    in_place_of(
                        entry,
                        vec![Piece::Text(if is_called { format!("({field})") } else { field })],
                    ),
                )?;
            }
            return Ok(None);
        }
        let mut fields = Vec::new();
        for (index, _) in &used {
            let (name, pattern) = (self.field_name(*index), self.pattern(declared, *index)?);
            let is_short = file.text()[pattern].trim_start_matches("mut ") == name;
            let key = (!is_short).then(|| Piece::Text(name + ": "));
            fields.push(key.into_iter().chain([Piece::Source(pattern)]).collect());
        }
        fields.extend((used.len() < slot.fields.len()).then(|| vec!["..".into()]));
        let record = self.record(writer, *id, slot, fields);
        Ok(Some(
            [vec!["let ".into()], record, vec![Piece::Text(format!(" = {};", slot.name))]].concat(),
        ))
    }

    pub(super) fn field_name(&self, index: usize) -> String {
        spelled(
            self.named().parameters[index]
                .name
                .as_deref()
                .unwrap_or_default()
                .trim_start_matches('_'),
        )
    }

    /// `Type { .. }`
    pub(super) fn record(
        &self,
        writer: &mut Writer,
        id: usize,
        slot: &Slot,
        fields: Vec<Vec<Piece>>,
    ) -> Vec<Piece> {
        let name = slot.written_type.as_ref().map(|it| writer.written_type(id, it));
        [name.unwrap_or_default(), vec![" { ".into()], joined(fields), vec![" }".into()]].concat()
    }

    /// A value of the bundle's type. `argument` gives each parameter's, and the variable that it is, if any.
    pub(super) fn bundled(
        &self,
        writer: &mut Writer,
        id: usize,
        slot: &Slot,
        argument: impl Fn(usize) -> (Vec<Piece>, String),
    ) -> Vec<Piece> {
        let mut indexes = slot.fields.clone();
        indexes.sort();
        let field = |index: usize| {
            let (name, (pieces, text)) = (self.field_name(index), argument(index));
            // In the function's own body, that variable is itself becoming a field.
            match text == name && !self.is_recursive(id) {
                true => vec![Piece::Text(name)],
                false => [vec![Piece::Text(name + ": ")], pieces].concat(),
            }
        };
        self.record(writer, id, slot, indexes.into_iter().map(field).collect())
    }

    /// The types of the fields, unless the bundle's type exists.
    fn new_fields(&self, slot: &Slot) -> Result<Option<Vec<FieldType>>> {
        let (entry, name) = (
            self.entry(self.declarations[0].0),
            slot.written_type.as_ref().map_or("", |it| &it.text),
        );
        let refuse = |problem| {
            unsupported(entry, problem, text!["declare the struct first, with ", Command::Insert])
        };
        if slot.fields.iter().any(|it| self.field_name(*it).is_empty()) {
            return Err(refuse("has a parameter without a name among those to bundle"));
        }
        let file = entry.tree()?;
        let mut exists = file.imports().iter().any(|it| it.name() == Some(name));
        for source in
            self.session.files().containing(self.view, EXTENSIONS, &format!("struct {name}"))?
        {
            exists |=
                source.declarations()?.iter().any(|it| it.name == name && it.kind == Kind::Struct);
        }
        if exists {
            return Ok(None);
        }
        let types = slot
            .fields
            .iter()
            .map(|it| file.as_field_type(self.named().parameters[*it].type_range));
        let problem = "has a generic type, `impl` or `Self` among the parameters to bundle";
        types.collect::<Option<_>>().ok_or_else(|| refuse(problem)).map(Some)
    }

    /// What follows the name of a new bundle's type, with `elided` for the lifetimes that were left out.
    pub(super) fn lifetimes(&self, slot: &Slot, elided: &str) -> Result<String> {
        let mut all: Vec<_> =
            self.new_fields(slot)?.into_iter().flatten().flat_map(|it| it.lifetimes).collect();
        let is_named = all.iter().any(|it| it == FIELD_LIFETIME);
        all.retain(|it| it != "'_" || !is_named);
        all.sort();
        all.dedup();
        Ok(if all.is_empty() {
            String::new()
        } else {
            format!("<{}>", all.join(", ").replace("'_", elided))
        })
    }

    /// Declares each bundle's type before the item that holds the function, unless it exists.
    pub(super) fn write_bundle_types(&self, writer: &mut Writer) -> Result<()> {
        // A trait's types are declared beside the trait.
        let own = self
            .declarations
            .iter()
            .map(|it| it.0)
            .min_by_key(|it| self.entry(*it).implements_trait());
        let id = own.unwrap_or_default();
        let (entry, text) = (self.entry(id), &self.entry(id).source.text);
        for slot in self.change.slots.iter().filter(|it| !it.fields.is_empty()) {
            let (Some(types), Some(name)) = (self.new_fields(slot)?, &slot.written_type) else {
                continue;
            };
            let (file, declarations) = (entry.source.rust()?, entry.source.declarations()?);
            let holds = |it: &&Declaration| {
                it.kind != Kind::Module && it.range.contains(entry.range.start())
            };
            let item = declarations.iter().filter(holds).max_by_key(|it| it.range.len());
            let (start, named) = item
                .map_or((entry.range.start(), entry.range), |it| (it.range.start(), it.name_range));
            let written =
                [entry.range, named].into_iter().find_map(|it| file.visibility_range(it.start()));
            let visibility = written
                .filter(|it| !it.is_empty())
                .map(|it| format!("{} ", &text[it]))
                .unwrap_or_default();
            let (indent, step) =
                (indentation(text, start), if text.contains("\n\t") { "\t" } else { "    " });
            let fields = slot.fields.iter().zip(types).map(|(index, it)| {
                format!("{indent}{step}{visibility}{}: {},\n", self.field_name(*index), it.text)
            });
            let declaration = format!(
                "{indent}{visibility}struct {}{} {{\n{}{indent}}}\n\n",
                name.text,
                self.lifetimes(slot, FIELD_LIFETIME)?,
                fields.collect::<String>()
            );
            writer.add(
                id,
                Edit::insert(line_start(text, start), declaration.replace('\n', line_ending(text)))
                    .into(),
            )?;
        }
        Ok(())
    }
}

fn in_place_of(variable: &Entry, mut pieces: Vec<Piece>) -> Rewrite {
    if matches!(variable.occurrence.role, Role::Shorthand { .. }) {
        pieces.insert(0, Piece::Text(format!("{}: ", &variable.source.text[variable.range])));
    }
    Rewrite { range: variable.occurrence.range, pieces }
}
