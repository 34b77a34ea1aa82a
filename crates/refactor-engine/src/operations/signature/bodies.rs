//! What a change of parameters means for the bodies that use them.

use refactor_syntax::NameRole;
use refactor_text::{
    Edit, Piece, Rewrite, TextRange, indentation, line_ending, line_start, whole_words,
};

use super::asked::Notation;
use super::calls::Treatment;
use super::grammar::Fragment;
use super::job::{Declared, Job};
use super::refusals::in_use;
use super::syntax::{Form, Parameter, ancestors};
use super::uses::{Reader, unsupported};
use super::writer::Writer;
use crate::api::report::{Warning, WarningKind};
use crate::api::request::Decisions;
use crate::api::{Error, ErrorKind, Result, text};
use crate::operations::rename;
use crate::semantics::{Aliases, Candidate, Found, Name};
use crate::workspace::{Location, Plan};

/// What a body gets in place of a removed parameter.
struct Replacement {
    value: Fragment,
    /// The bundle that it is a field of, and the field's name.
    field: Option<(String, String)>,
}

impl Job<'_> {
    /// One plan for each renamed parameter, all against the files as they are.
    pub fn renames(&self, decisions: &Decisions) -> Result<Vec<Plan>> {
        let (reader, mut plans) = (self.reader, Vec::<Plan>::new());
        for declared in &self.declarations {
            for (place, slot) in declared.places.iter().filter_map(|it| Some((it, self.slot(it)?)))
            {
                let old = place.old.map(|it| &declared.function.parameters[it]);
                let Some(old) = old.filter(|it| it.name.is_some() && it.name == slot.former_name)
                else {
                    continue;
                };
                let source = declared.file.source.clone();
                // An override's parameter is renamed with that of its base.
                let mut edits = plans
                    .iter()
                    .filter_map(|it| it.change_from(&source.path))
                    .flat_map(|it| it.edits.edits());
                if edits.any(|it| it.range == old.binding) {
                    continue;
                }
                let token = vec![Candidate { source, range: old.binding, declaration: None }];
                let mut symbol = reader.language.symbol(
                    reader.session,
                    reader.view,
                    declared.text(old.binding),
                    token,
                    Aliases::Ignore,
                )?;
                let sites = symbol.ledger().references();
                let is_own = |id: &&String| sites.iter().any(|it| it.site.id.as_ref() == Some(*id));
                let edit_site = decisions.edit_site.iter().filter(is_own).cloned().collect();
                let decisions = Decisions { edit_site, ..decisions.clone() };
                plans.push(rename::plan_for(
                    reader.session,
                    reader.view,
                    &mut *symbol,
                    &slot.name,
                    &decisions,
                )?);
            }
        }
        Ok(plans)
    }

    /// Refuses a removed parameter that the body needs, or gives the body its replacement.
    pub fn write_body(
        &self,
        writer: &mut Writer,
        declared: &Declared,
        treated: &[(usize, Treatment)],
    ) -> Result<()> {
        let (source, mut statements) = (&declared.file.source, Vec::new());
        let dropped = self.dropped(declared, treated);
        for &index in &self.change.removed {
            let Some(parameter) = declared.parameter(index) else { continue };
            let mut uses = self.reader.uses_of(declared, parameter)?;
            uses.retain(|name| !dropped.iter().any(|it| it.contains_range(name.range)));
            let Some(first) = uses.first() else { continue };
            let Some(replacement) = self.replacement(index) else {
                let name = first.text();
                let hint = text![
                    "take those uses out first, or give the body a value with ",
                    Flag::Remove,
                    format!(" '{name} = EXPR'")
                ];
                let sites = uses.iter().map(|it| source.site(it.range.start())).collect();
                return Err(in_use(self.name(), name, sites, hint));
            };
            self.require_uncaptured(declared, &replacement.value)?;
            statements.extend(self.replace(writer, declared, parameter, &uses, &replacement)?);
        }
        if statements.is_empty() {
            return Ok(());
        }
        let name = self.occurrence(declared.id).range;
        let lacking = || {
            unsupported(
                source,
                name,
                "has no block in which to declare a variable for the removed parameter",
            )
        };
        let start = declared.function.first_statement.ok_or_else(lacking)?.start();
        let indent = indentation(&source.text, start);
        let separator =
            match source.text[TextRange::new(line_start(&source.text, start), start)] == *indent {
                true => format!("{}{indent}", line_ending(&source.text)),
                false => " ".to_owned(),
            };
        let mut pieces = Vec::new();
        for statement in statements {
            let is_open = separator == " " && statement.last() != Some(&";".into());
            pieces.extend(
                statement
                    .into_iter()
                    .chain(is_open.then(|| ";".into()))
                    .chain([separator.as_str().into()]),
            );
        }
        writer.add(source, Rewrite { range: TextRange::empty(start), pieces });
        Ok(())
    }

    /// Puts the replacement at each use. Where that could behave differently, it gives a statement
    /// that declares a variable instead.
    fn replace(
        &self,
        writer: &mut Writer,
        declared: &Declared,
        parameter: &Parameter,
        uses: &[Name],
        Replacement { value, field }: &Replacement,
    ) -> Result<Option<Vec<Piece>>> {
        let (grammar, file, source) = (self.reader.grammar, &declared.file, &declared.file.source);
        let written_type = parameter.written_type.map(|it| declared.text(it));
        let is_assigned = uses.iter().any(|it| grammar.is_assigned(file.node(it.range)));
        if let (Some((bundle, field)), Some(default)) =
            (field, parameter.default.filter(|_| !grammar.fields_have_defaults()))
        {
            let key = (declared.text(parameter.binding) != field).then(|| format!("{field}: "));
            let pattern = format!("{{ {}", key.unwrap_or_default());
            let pattern = vec![
                Piece::Text(pattern),
                Piece::Source(parameter.binding),
                " = ".into(),
                Piece::Source(default),
                " }".into(),
            ];
            return Ok(Some(grammar.variable(
                pattern,
                None,
                vec![bundle.as_str().into()],
                is_assigned,
            )));
        }
        let takes_a_literal = |name: &Name| {
            let mut around = ancestors(file.node(name.range));
            let is_member = around.next().is_some_and(|it| it.kind() == grammar.rules().member[0]);
            !is_member && !around.any(|it| grammar.rules().literals.contains(&it.kind()))
        };
        let is_direct = match value.form {
            Form::Path => true,
            Form::Literal => {
                uses.iter().all(takes_a_literal) && grammar.keeps_type(&value.text, written_type)
            }
            Form::Calls | Form::Other => false,
        };
        let pieces = writer.fragment(source, value)?;
        if !is_direct || is_assigned || parameter.name.is_none() {
            return Ok(Some(grammar.variable(
                vec![Piece::Source(parameter.binding)],
                written_type,
                pieces,
                is_assigned,
            )));
        }
        for name in uses {
            let key = (name.role == NameRole::Shorthand)
                .then(|| Piece::Text(format!("{}: ", name.text())));
            writer.add(
                source,
                Rewrite {
                    range: name.range,
                    pieces: key.into_iter().chain(pieces.clone()).collect(),
                },
            );
        }
        Ok(None)
    }

    fn replacement(&self, index: usize) -> Option<Replacement> {
        let Some(slot) = self.change.slots.iter().find(|it| it.fields.contains(&index)) else {
            let given = self.change.replacements.iter().find(|it| it.0 == index)?;
            return Some(Replacement { value: given.1.clone(), field: None });
        };
        let field = self.field_name(slot, index);
        let value = self.reader.grammar.rules().value(&format!("{}.{field}", slot.name)).ok()?;
        Some(Replacement { value, field: Some((slot.name.clone(), field)) })
    }

    /// The arguments in the body's own calls of the function that go with their parameters.
    fn dropped(&self, declared: &Declared, treated: &[(usize, Treatment)]) -> Vec<TextRange> {
        let mut dropped = Vec::new();
        for (id, treatment) in treated {
            if let Treatment::Rewrite(matched) = treatment
                && self.occurrence(*id).source.path == declared.file.source.path
            {
                let removed = self.change.removed.iter().filter(|it| !self.change.is_bundled(**it));
                let own = removed.filter_map(|it| matched.declared.counterparts[*it]);
                dropped.extend(
                    own.flat_map(|it| &matched.binding.of[it])
                        .map(|it| matched.call.list.entry(*it)),
                );
            }
        }
        dropped
    }

    /// The names in a replacement must not come to mean variables of the body.
    fn require_uncaptured(&self, declared: &Declared, value: &Fragment) -> Result<()> {
        let (source, Some(body)) = (&declared.file.source, declared.function.body) else {
            return Ok(());
        };
        for name in value.names() {
            let is_set = |it: &&Name| {
                it.role == NameRole::Local
                    || self.reader.grammar.is_assigned(declared.file.node(it.range))
            };
            if let Some(local) = self.reader.variables(declared, name, body)?.iter().find(is_set) {
                let message = format!(
                    "`{}` sets `{name}` at {}, which would change `{}`",
                    self.name(),
                    source.place(local.range.start()),
                    value.text
                );
                let refusal = Error::new(
                    ErrorKind::Conflict,
                    message,
                    "use another name, or rename that variable first",
                );
                return Err(refusal.at([source.site(local.range.start())]));
            }
        }
        Ok(())
    }

    /// Takes removed parameters out of the docs, and follows the others' names and order.
    pub fn write_docs(&self, writer: &mut Writer, declared: &Declared, renames: &[Plan]) {
        let (source, Some(docs)) = (&declared.file.source, declared.function.docs) else { return };
        let parameters = &declared.function.parameters;
        let entries = super::docs::entries(self.reader.grammar, &source.text, docs, parameters);
        let position = |index: usize| declared.places.iter().position(|it| it.old == Some(index));
        let renamed = renames.iter().filter_map(|it| it.change_from(&source.path));
        let renamed: Vec<_> = renamed.flat_map(|it| it.edits.edits()).map(|it| it.range).collect();
        let mut done = Vec::new();
        for entry in entries.iter().filter(|it| !renamed.contains(&it.name)) {
            let place = position(entry.parameter).map(|it| &declared.places[it]);
            if let Some(place) = place.filter(|it| it.name != source.text[entry.name]) {
                writer.add(source, Edit::replace(entry.name, &place.name).into());
                done.push(source.site(entry.name.start()));
            }
        }
        // The rename has reported these as left unchanged.
        let is_stale = |it: &Warning| {
            it.kind == WarningKind::Mention && it.sites.iter().all(|it| done.contains(it))
        };
        self.reader.session.task.report.borrow_mut().warnings.retain(|it| !is_stale(it));
        let is_reordered = !declared.places.iter().filter_map(|it| it.old).is_sorted();
        for run in entries.chunk_by(|a, b| a.lines.end() == b.lines.start()) {
            let mut kept: Vec<_> =
                run.iter().filter(|it| position(it.parameter).is_some()).collect();
            kept.sort_by_key(|it| position(it.parameter).filter(|_| is_reordered));
            if is_reordered || kept.len() < run.len() {
                let range = run[0].lines.cover(run[run.len() - 1].lines);
                let range = if kept.is_empty() {
                    super::docs::with_heading(&source.text, range)
                } else {
                    range
                };
                writer.add(
                    source,
                    Rewrite {
                        range,
                        pieces: kept.iter().map(|it| Piece::Source(it.lines)).collect(),
                    },
                );
            }
        }
    }
}

impl Reader<'_> {
    fn names(&self, declared: &Declared, ranges: &[TextRange]) -> Result<Vec<Name>> {
        Ok(self
            .language
            .names_in(self.session, self.view, &declared.file.source, ranges)?
            .unwrap_or_default())
    }

    /// The tokens of the function that spell `name` as a variable.
    fn variables(&self, declared: &Declared, name: &str, within: TextRange) -> Result<Vec<Name>> {
        let words: Vec<_> =
            whole_words(declared.text(within), name).map(|it| it + within.start()).collect();
        let mut names = if words.is_empty() { Vec::new() } else { self.names(declared, &words)? };
        names.retain(|it| matches!(it.role, NameRole::Use | NameRole::Local | NameRole::Shorthand));
        Ok(names)
    }

    /// A token that the server cannot resolve counts as a use.
    pub fn uses_of(&self, declared: &Declared, parameter: &Parameter) -> Result<Vec<Name>> {
        let (grammar, mut names) = (self.grammar, Vec::new());
        let Some(body) = declared.function.body.filter(|_| !parameter.head.is_empty()) else {
            return Ok(names);
        };
        let within = declared.function.list.range.cover(body);
        for bound in
            self.names(declared, &[parameter.binding])?.iter().filter(|it| it.text() != "_")
        {
            names.extend(self.variables(declared, bound.text(), within)?);
        }
        names.retain(|it| !parameter.binding.contains_range(it.range));
        let found = self.resolve(&names.iter().map(Name::location).collect::<Vec<Location>>())?;
        let is_it = |it: &Found| matches!(it, Found::Inside(source, range) if source.path == declared.file.source.path && parameter.binding.intersect(*range).is_some());
        let is_use = |(name, found): &(Name, Vec<Found>)| {
            found.is_empty()
                || found.iter().any(is_it)
                || grammar.rules().declares_by_assignment
                    && grammar.is_assigned(declared.file.node(name.range))
        };
        Ok(names.into_iter().zip(found).filter(is_use).map(|it| it.0).collect())
    }
}
