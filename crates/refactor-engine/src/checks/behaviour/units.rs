//! Which code before a plan stands for which code after it.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::rc::Rc;

use refactor_syntax::flow::{Code, Op};
use refactor_text::TextRange;

use super::Context;
use super::files::{File, Routine, Spot, definition};
use super::trace::{Knowledge, Unit};
use crate::api::Result;
use crate::workspace::{Origin, Relation};

/// One changed file.
pub(super) struct Sides {
    pub old: Option<Rc<File>>,
    pub new: Option<Rc<File>>,
}

#[derive(Default)]
pub(super) struct Units {
    pub files: Vec<Sides>,
    /// Those that differ.
    pub pairs: Vec<(Unit, Unit)>,
    /// The functions whose parameters or results differ.
    pub signatures: Vec<(Routine, Routine)>,
    pub removed_functions: Vec<Routine>,
    pub added_functions: Vec<Routine>,
    /// Top-level statements that go, that are new, and that go to another file.
    pub removed: Vec<Unit>,
    pub added: Vec<Unit>,
    pub relocated: Vec<Unit>,
    /// What each side is traced with.
    pub known_before: Knowledge,
    pub known_after: Knowledge,
}

/// The first characters of the names and literals in a statement.
fn leaves(file: &File, code: &Code) -> Vec<TextRange> {
    let mut found = Vec::new();
    file.flow.visit(code, &mut |it| match &it.op {
        Op::Name(_) | Op::Path(_) | Op::Literal(_) => found.push(it.range),
        Op::Call(callee) => found.push(callee.range),
        _ => {}
    });
    found
}

fn statements(file: &File) -> impl Iterator<Item = &Code> {
    file.flow.top_level.iter().filter(|it| !matches!(it.op, Op::Function(_)))
}

fn variables<'a>(files: impl Iterator<Item = &'a Rc<File>>) -> HashMap<String, (Rc<File>, Code)> {
    let of = |file: &'a Rc<File>| {
        statements(file)
            .filter_map(definition)
            .map(|(name, value)| (name.to_owned(), (file.clone(), value.clone())))
    };
    files.flat_map(of).collect()
}

impl Units {
    pub fn of(context: &Context) -> Result<Self> {
        let (mut units, mut old_names) = (Self::default(), HashMap::new());
        for change in &context.proposed.plan.changes {
            if !change.sources().any(|it| context.session.is_in(context.language, &it.path)) {
                continue;
            }
            let read =
                |side: &Option<_>| side.as_ref().map_or(Ok(None), |it| context.files.get(it));
            units.files.push(Sides { old: read(&change.before)?, new: read(&change.after)? });
            for span in change.origins.spans() {
                if let (Origin::From(Relation::Renamed, from), Some(after)) =
                    (&span.origin, &change.after)
                {
                    let source =
                        context.session.files().require(context.proposed.before, &from.path)?;
                    let old = source.text[from.offset.into()..]
                        .split(|it| !refactor_text::is_word_char(it))
                        .next();
                    old_names.insert(
                        after.text[span.range].to_owned(),
                        old.unwrap_or_default().to_owned(),
                    );
                }
            }
        }
        // On both sides, so that what had the new name already is still itself.
        units.known_after.old_names = Rc::new(old_names);
        units.known_before.old_names = units.known_after.old_names.clone();
        let mut old = variables(units.files.iter().flat_map(|it| &it.old));
        let mut new = variables(units.files.iter().flat_map(|it| &it.new));
        let common: Vec<_> = new
            .keys()
            .filter(|it| old.contains_key(&units.known_after.spell(it)))
            .cloned()
            .collect();
        for name in common {
            old.remove(&units.known_after.spell(&name));
            new.remove(&name);
        }
        for file in context.homes()? {
            let is_copied = |code: &Code| {
                let places =
                    leaves(&file, code).into_iter().map(|it| file.source.location(it.start()));
                places
                    .flat_map(|it| context.destinations.all(&it))
                    .any(|it| it.0 == Relation::Copied)
            };
            // One that stays as it is, and whose value is copied to a use, stands for that value on both sides.
            let own = variables([&file].into_iter()).into_iter();
            for (name, own) in own.filter(|it| is_copied(&it.1.1) && !file.assigned.contains(&it.0))
            {
                if old.insert(name.clone(), own.clone()).is_none() {
                    new.insert(name, own);
                }
            }
            Rc::make_mut(&mut units.known_before.constants)
                .extend(file.flow.constants.iter().cloned());
        }
        let changed = units.files.iter().flat_map(|it| &it.old).flat_map(|it| &it.flow.constants);
        Rc::make_mut(&mut units.known_before.constants).extend(changed.cloned());
        units.known_after.constants = units.known_before.constants.clone();
        (units.known_before.own_variables, units.known_after.own_variables) =
            (Rc::new(old), Rc::new(new));
        units.pair_functions(context);
        units.pair_top_levels(context);
        let changes_signatures = !units.signatures.is_empty();
        units.known_before.changes_signatures = changes_signatures;
        units.known_after.changes_signatures = changes_signatures;
        Ok(units)
    }

    fn push_if_changed(&mut self, old: Unit, new: Unit) {
        let outline = |unit: &Unit, known: &Knowledge| {
            unit.code().map(|it| unit.file().flow.outline(it, &|name| known.spell(name)))
        };
        if outline(&old, &self.known_before) != outline(&new, &self.known_after) {
            self.pairs.push((old, new));
        }
    }

    /// By the origins of their names, or else by their names.
    fn pair_functions(&mut self, context: &Context) {
        let olds: Vec<_> =
            self.files.iter().flat_map(|it| &it.old).flat_map(Routine::all).collect();
        let news: Vec<_> =
            self.files.iter().flat_map(|it| &it.new).flat_map(Routine::all).collect();
        let by_place: HashMap<_, _> =
            olds.iter().enumerate().map(|(at, it)| (it.spot().location(), at)).collect();
        let mut taken = HashSet::new();
        let origin =
            |new: &Routine| by_place.get(&context.origin(&new.spot().location())?).copied();
        let mut partners: Vec<_> =
            news.iter().map(|it| origin(it).filter(|it| taken.insert(*it))).collect();
        for (new, partner) in news.iter().zip(&mut partners).filter(|it| it.1.is_none()) {
            let is_namesake = |at: &usize| {
                olds[*at].function().name == new.function().name && !taken.contains(at)
            };
            *partner = (0..olds.len()).find(is_namesake);
            taken.extend(*partner);
        }
        for (new, partner) in news.into_iter().zip(partners) {
            let Some(old) = partner.map(|it| olds[it].clone()) else {
                self.added_functions.push(new);
                continue;
            };
            if old.function().signature != new.function().signature {
                self.signatures.push((old.clone(), new.clone()));
            }
            if !old.function().is_nested || !new.function().is_nested {
                self.push_if_changed(Unit::Function(old), Unit::Function(new));
            }
        }
        let left = olds.iter().enumerate().filter(|it| !taken.contains(&it.0));
        self.removed_functions = left.map(|it| it.1.clone()).collect();
        // With a namesake on the other side, a call by that name may be of either.
        let names: BTreeSet<_> = olds.iter().map(|it| &it.function().name).collect();
        let own = self.added_functions.iter().filter(|it| !names.contains(&it.function().name));
        self.known_after.own_functions =
            Rc::new(own.map(|it| (it.function().name.clone(), it.clone())).collect());
        let nested = self.removed_functions.iter().filter(|it| it.function().is_nested);
        self.known_before.own_functions =
            Rc::new(nested.map(|it| (it.function().name.clone(), it.clone())).collect());
    }

    fn pair_top_levels(&mut self, context: &Context) {
        // One that only functions use is compared where they do.
        let serves_functions = |file: &File, code: &Code, known: &Knowledge| {
            definition(code).is_some_and(|(name, _)| {
                let others = statements(file).filter(|it| it.range != code.range);
                known.own_variables.contains_key(name)
                    && others.flat_map(|it| leaves(file, it)).all(|it| {
                        file.source.text.get(std::ops::Range::<usize>::from(it)) != Some(name)
                    })
            })
        };
        for index in 0..self.files.len() {
            let (old, new) = (self.files[index].old.clone(), self.files[index].new.clone());
            let (mut before, mut after) = (Vec::new(), Vec::new());
            for (file, code) in
                old.iter().flat_map(|file| statements(file).map(move |it| (file, it)))
            {
                let places =
                    leaves(file, code).into_iter().map(|it| file.source.location(it.start()));
                let homes: BTreeSet<_> = places
                    .flat_map(|it| context.destinations.all(&it))
                    .map(|it| it.1.path)
                    .collect();
                let unit = || Unit::TopLevel(file.clone(), code.clone());
                let is_inlined = || {
                    let Some(change) = context.proposed.plan.change_from(&file.source.path) else {
                        return false;
                    };
                    let mut edits = change.edits.edits().iter().zip(change.edits.results());
                    matches!(code.last().op, Op::Call(_) | Op::Exit(_))
                        && edits.any(|(edit, new)| {
                            edit.range.contains(code.range.start())
                                && change
                                    .origins
                                    .within(*new)
                                    .any(|it| it.relation() == Some(Relation::Copied))
                        })
                };
                if new.as_ref().is_some_and(|it| homes.contains(&it.source.path) || is_inlined()) {
                    before.extend(
                        (!serves_functions(file, code, &self.known_before)).then(|| code.clone()),
                    );
                } else if !homes.is_empty() {
                    self.relocated.push(unit());
                } else {
                    self.removed.push(unit());
                }
            }
            for (file, code) in
                new.iter().flat_map(|file| statements(file).map(move |it| (file, it)))
            {
                let places =
                    leaves(file, code).into_iter().map(|it| file.source.location(it.start()));
                let homes: BTreeSet<_> =
                    places.filter_map(|it| context.origin(&it)).map(|it| it.path).collect();
                // The call of an extracted function stands for its body, and a copy for an inlined call.
                let stands_for_old_code = |at: &TextRange| {
                    let change = context.proposed.plan.change_to(&file.source.path);
                    let relation = change.and_then(|it| it.origins.at(at.start())?.relation());
                    let name = file
                        .source
                        .text
                        .get(std::ops::Range::<usize>::from(*at))
                        .unwrap_or_default();
                    let is_extracted = self.known_after.own_functions.get(name).is_some_and(|it| {
                        it.function().body.iter().flat_map(|body| leaves(&it.file, body)).any(
                            |at| context.origin(&it.file.source.location(at.start())).is_some(),
                        )
                    });
                    relation == Some(Relation::Copied) || is_extracted
                };
                if old.as_ref().is_some_and(|it| {
                    homes.contains(&it.source.path)
                        || leaves(file, code).iter().any(stands_for_old_code)
                }) {
                    after.extend(
                        (!serves_functions(file, code, &self.known_after)).then(|| code.clone()),
                    );
                } else if homes.is_empty() {
                    self.added.push(Unit::TopLevel(file.clone(), code.clone()));
                }
            }
            if let (Some(old), Some(new)) = (old, new) {
                let whole = |file: Rc<File>, parts| {
                    let range = file.source.whole();
                    Unit::TopLevel(file, Code { op: Op::Sequence, range, parts })
                };
                self.push_if_changed(whole(old, before), whole(new, after));
            }
        }
    }

    /// The first change inside code that is not read, such as a macro's body.
    pub fn unread_change(&self, context: &Context) -> Option<Spot> {
        self.files.iter().flat_map(|it| &it.old).find_map(|file| {
            let edits = context.proposed.plan.change_from(&file.source.path)?.edits.edits();
            let is_inside = |outer: &TextRange, it: TextRange| {
                outer.start() < it.start() && it.end() < outer.end()
            };
            let changed = file
                .flow
                .unread
                .iter()
                .find(|outer| edits.iter().any(|it| is_inside(outer, it.range)));
            changed.map(|it| Spot::new(file, *it))
        })
    }
}
