//! One function, all that is known about it, and what is to become of it.

use std::collections::BTreeSet;
use std::rc::Rc;

use ignore::gitignore::{Gitignore, GitignoreBuilder};
use refactor_text::TextRange;

use super::asked::{Asked, input};
use super::change::{Change, Slot};
use super::grammar::{Field, Fragment};
use super::paths::Paths;
use super::places::{self, Order, Place};
use super::refusals::name_taken;
use super::syntax::{File, Form, Function, Parameter};
use super::uses::{Reader, Uses, unsupported};
use crate::api::request::Signature;
use crate::api::{Result, text};
use crate::semantics::Occurrence;
use crate::workspace::Location;

pub(super) struct Declared {
    /// Its occurrence.
    pub id: usize,
    pub file: Rc<File>,
    pub function: Function,
    /// For each parameter of the named declaration, the same one here.
    pub counterparts: Vec<Option<usize>>,
    pub places: Vec<Place>,
}

impl Declared {
    pub fn text(&self, range: TextRange) -> &str {
        &self.file.source.text[range]
    }

    pub fn has_slot(&self, slot: usize) -> bool {
        self.places.iter().any(|it| it.slot == Some(slot))
    }

    /// Its own parameter for one of the named declaration.
    pub fn parameter(&self, index: usize) -> Option<&Parameter> {
        Some(&self.function.parameters[self.counterparts[index]?])
    }
}

pub(super) struct Job<'a> {
    pub reader: &'a Reader<'a>,
    pub uses: Uses,
    /// The one that the caller named comes first.
    pub declarations: Vec<Declared>,
    pub change: Change<Fragment>,
    /// The names before a method's that are those of types.
    pub types: BTreeSet<Location>,
    pub paths: &'a Paths,
    order: Order,
    keep_default: Gitignore,
}

impl<'a> Job<'a> {
    pub fn new(
        reader: &'a Reader<'a>,
        uses: Uses,
        mut asked: Asked<Fragment>,
        request: &Signature,
        paths: &'a Paths,
    ) -> Result<Self> {
        let declarations = read(reader, &uses)?;
        let order = Order::take(&mut asked, &declarations[0].function, reader.grammar.rules());
        let names = |it: &Declared| {
            (0..it.counterparts.len()).map(|at| it.parameter(at)?.name.clone()).collect()
        };
        let change = asked
            .against(&uses.ledger.name, &declarations.iter().map(names).collect::<Vec<_>>())?;
        if !request.keep_default.is_empty() && request.default.is_empty() {
            return Err(input(
                text![Flag::KeepDefault, " has no default to keep"],
                text!["add ", Flag::Default],
            ));
        }
        let invalid = |cause: ignore::Error| input(cause.to_string(), "write it like 'tests/**'");
        let mut globs = GitignoreBuilder::new("");
        for glob in &request.keep_default {
            globs.add_line(None, glob.trim_start_matches("./")).map_err(invalid)?;
        }
        let (keep_default, types) = (globs.build().map_err(invalid)?, BTreeSet::new());
        let mut job =
            Self { reader, uses, declarations, change, types, paths, order, keep_default };
        job.place_parameters().map(|()| job)
    }

    /// Reads the declarations again, since the caller's decisions may have added some.
    pub fn reread(&mut self) -> Result<()> {
        self.declarations = read(self.reader, &self.uses)?;
        self.place_parameters()
    }

    fn place_parameters(&mut self) -> Result<()> {
        let (rules, change, order) = (self.reader.grammar.rules(), &self.change, &self.order);
        let named = places::of_named(&self.declarations[0].function, change, order, rules)?;
        for it in &mut self.declarations[1..] {
            it.places =
                places::of_other(&it.function, &it.counterparts, &named, change, order, rules);
        }
        self.declarations[0].places.clone_from(&named);
        let differs =
            |own: &Place| named.iter().any(|it| it.slot == own.slot && it.name != own.name);
        let all = self.declarations.iter().flat_map(|it| &it.places);
        let uneven: Vec<_> = all.filter(|it| differs(it)).map(|it| it.slot).collect();
        for place in self.declarations.iter_mut().flat_map(|it| &mut it.places) {
            place.has_one_name = !uneven.contains(&place.slot);
        }
        self.declarations.iter().try_for_each(|it| self.require_changeable(it))
    }

    fn require_changeable(&self, declared: &Declared) -> Result<()> {
        let Declared { function, places, .. } = declared;
        let name = self.occurrence(declared.id);
        let fields = self.change.slots.iter().flat_map(|it| &it.fields);
        let is_plain = |it: &Parameter| {
            !it.passing.is_variadic() && (it.name.is_some() || declared.id != self.named().id)
        };
        let problem = match function.obstacle.filter(|_| self.change.alters_parameters()) {
            None if !fields.filter_map(|it| declared.parameter(*it)).all(is_plain) => {
                Some("has a variadic or unnamed parameter among those to bundle")
            }
            obstacle => obstacle,
        };
        if let Some(problem) = problem {
            return Err(unsupported(&name.source, name.range, problem));
        }
        let receivers = (0..function.leading).map(|it| declared.text(function.list.entry(it)));
        let names: Vec<_> = places.iter().map(|it| it.name.as_str()).chain(receivers).collect();
        let is_twice = |name: &&&str| {
            !matches!(**name, "" | "_") && names.iter().filter(|it| it == name).count() > 1
        };
        match names.iter().find(is_twice) {
            Some(twice) => Err(name_taken(self.name(), twice, name.site())),
            None => Ok(()),
        }
    }

    pub fn name(&self) -> &str {
        &self.uses.ledger.name
    }

    pub fn named(&self) -> &Declared {
        &self.declarations[0]
    }

    pub fn occurrence(&self, id: usize) -> &Occurrence {
        &self.uses.ledger.occurrences[id]
    }

    pub fn slot(&self, place: &Place) -> Option<&Slot<Fragment>> {
        place.slot.map(|it| &self.change.slots[it])
    }

    /// The declaration in whose body an occurrence stands.
    pub fn around(&self, id: usize) -> Option<&Declared> {
        let name = self.occurrence(id);
        self.declarations.iter().find(|it| {
            it.file.source.path == name.source.path
                && it.function.body.is_some_and(|it| it.contains_range(name.range))
        })
    }

    pub fn keeps_default(&self, id: usize) -> bool {
        let name = self.occurrence(id).source.name.trim_start_matches('/');
        self.keep_default.matched_path_or_any_parents(name, false).is_ignore()
    }

    /// Whether some call, as it is, could fail or get other values afterwards.
    pub fn breaks_calls(&self) -> bool {
        let Declared { function, places, .. } = self.named();
        let is_changed =
            |(at, place): (usize, &Place)| match place.old.map(|it| (it, &function.parameters[it]))
            {
                Some((index, old)) => {
                    let has_new_default = self.slot(place).is_some_and(|it| it.default.is_some());
                    old.passing != place.passing
                        || index != at && place.passing <= super::syntax::Passing::Rest
                        || has_new_default && old.is_optional
                }
                None => !place.is_optional,
            };
        // A call that is not given the new default as its value gets it all the same.
        let has_values = !self.change.values.is_empty()
            || self.change.slots.iter().any(|slot| match (&slot.value, &slot.default) {
                (Some(value), Some(default)) if slot.origin.is_none() => {
                    value.form != Form::Literal || value.text != default.text
                }
                (value, _) => value.is_some(),
            });
        has_values || !self.change.removed.is_empty() || places.iter().enumerate().any(is_changed)
    }

    pub fn field<'d>(
        &self,
        declared: &'d Declared,
        parameter: &Parameter,
        name: String,
    ) -> Field<'d> {
        let form = |it| self.reader.grammar.rules().form(declared.file.node(it));
        Field {
            name,
            written_type: parameter.written_type.map(|it| declared.text(it)),
            default: parameter.default.map(|it| (declared.text(it), form(it))),
            is_optional: parameter.is_optional,
        }
    }

    /// What the named declaration's parameter `index` is called in the bundle `slot`.
    pub fn field_name(&self, slot: &Slot<Fragment>, index: usize) -> String {
        let record = slot.written_type.as_ref().map_or("", |it| &it.text);
        let name = self.named().function.parameters[index].name.as_deref();
        self.reader.grammar.field_name(record, name.unwrap_or_default())
    }
}

fn read(reader: &Reader, uses: &Uses) -> Result<Vec<Declared>> {
    let others = uses.ledger.ours().map(|(id, _)| id).filter(|it| *it != uses.named);
    let mut all = Vec::<Declared>::new();
    for id in [uses.named].into_iter().chain(others) {
        let name = &uses.ledger.occurrences[id];
        match reader.function(&name.source, name.range)? {
            Some((file, function)) => {
                let named = all.first().map_or(&function, |it| &it.function);
                let counterparts = places::counterparts(named, &function, reader.grammar.rules());
                all.push(Declared { id, file, function, counterparts, places: Vec::new() });
            }
            None if all.is_empty() => {
                return Err(unsupported(
                    &name.source,
                    name.range,
                    "could not be read as a function",
                ));
            }
            None => {}
        }
    }
    Ok(all)
}
