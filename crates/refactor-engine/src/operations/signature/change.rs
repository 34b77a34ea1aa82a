//! From the caller's flags to the list of parameters that the function will have.

use std::path::Path;

use super::asked::{Asked, Bundle, CallSite, Described, GivenValue, input, misplaced_hole};
use crate::api::report::{Site, WarningKind};
use crate::api::{Error, ErrorKind, Result, count, text};
use crate::semantics::Session;

/// One parameter, after the change. `F` is a type or an expression.
pub(crate) struct Slot<F> {
    /// For one whose pattern is not a name, its old position.
    pub name: String,
    /// Its index before, unless it is new.
    pub origin: Option<usize>,
    /// The name that it is renamed from.
    pub former_name: Option<String>,
    pub is_mutable: bool,
    pub written_type: Option<F>,
    pub value: Option<F>,
    pub default: Option<F>,
    /// For a bundle, the removed parameters that become its fields.
    pub fields: Vec<usize>,
}

pub(crate) struct Change<F> {
    pub slots: Vec<Slot<F>>,
    pub removed: Vec<usize>,
    /// What the body gets in place of a removed parameter.
    pub replacements: Vec<(usize, F)>,
    pub returns: Option<F>,
    pub values: Vec<OwnValue<F>>,
    /// The new return type, with `$` for the old.
    pub wrap: Option<F>,
    pub is_async: bool,
    /// What a call becomes that cannot use `?` or `await`.
    pub at_calls: Option<F>,
}

/// What one call passes in one slot.
pub(crate) struct OwnValue<F> {
    site: CallSite,
    pub slot: usize,
    pub value: F,
}

impl<F> Slot<F> {
    fn new(name: String, origin: Option<usize>) -> Self {
        Self {
            name,
            origin,
            former_name: None,
            is_mutable: false,
            written_type: None,
            value: None,
            default: None,
            fields: Vec::new(),
        }
    }

    pub fn is_added(&self) -> bool {
        self.origin.is_none() && self.fields.is_empty()
    }

    pub fn is_retyped(&self) -> bool {
        self.origin.is_some() && self.written_type.is_some()
    }
}

fn twice(name: &str) -> Error {
    input(format!("`{name}` is changed twice"), "say once what becomes of it")
}

/// The slot of an old parameter, or of one that has that name afterwards.
fn slot_named<'a, F>(
    slots: &'a mut [Slot<F>],
    old: &Parameters,
    name: &str,
) -> Result<&'a mut Slot<F>> {
    let index = old.index(name);
    let by_origin =
        slots.iter().position(|it| it.origin.is_some() && it.origin == index.clone().ok());
    match by_origin.or_else(|| slots.iter().position(|it| it.name == name)) {
        Some(at) => Ok(&mut slots[at]),
        None => Err(index.err().unwrap_or_else(|| twice(name))),
    }
}

impl<F> Asked<F> {
    /// `declarations` has the names of each one's parameters. A name is the first declaration's, or
    /// else that of whichever other one has it.
    pub fn against(
        self,
        function: &str,
        declarations: &[Vec<Option<String>>],
    ) -> Result<Change<F>> {
        let old = Parameters { function, declarations };
        let names = old.names().into_iter().enumerate();
        let mut slots: Vec<_> = names.map(|(index, name)| Slot::new(name, Some(index))).collect();
        for (from, to) in &self.rename {
            let slot = &mut slots[old.index(from)?];
            if slot.former_name.replace(old.name(from)?).is_some() {
                return Err(twice(from));
            }
            slot.name.clone_from(to);
        }
        for Described { name, written_type, value, .. } in self.retype {
            let slot = slot_named(&mut slots, &old, &name)?;
            if slot.is_retyped() {
                return Err(twice(&name));
            }
            (slot.written_type, slot.value) = (written_type, value);
        }
        let (mut removed, mut replacements) = (Vec::new(), Vec::new());
        let mut remove = |slots: &mut Vec<Slot<F>>, name: &str| {
            let index = old.index(name)?;
            let is_it = |it: &Slot<F>| {
                it.origin == Some(index) && it.former_name.is_none() && !it.is_retyped()
            };
            let at = slots.iter().position(is_it).ok_or_else(|| twice(name))?;
            slots.remove(at);
            removed.push(index);
            Ok::<_, Error>((at, index))
        };
        for (name, replacement) in self.remove {
            let (_, index) = remove(&mut slots, &name)?;
            replacements.extend(replacement.map(|it| (index, it)));
        }
        for Bundle { name, written_type, fields } in self.bundles {
            let taken = fields.iter().map(|it| remove(&mut slots, it));
            let (places, fields): (Vec<_>, Vec<_>) = taken.collect::<Result<_>>()?;
            let slot = Slot { written_type: Some(written_type), fields, ..Slot::new(name, None) };
            slots.insert(places.into_iter().min().unwrap_or_default(), slot);
        }
        for Described { name, is_mutable, written_type, value } in self.add {
            slots.push(Slot { is_mutable, written_type, value, ..Slot::new(name, None) });
        }
        for (name, default) in self.defaults {
            if slot_named(&mut slots, &old, &name)?.default.replace(default).is_some() {
                return Err(twice(&name));
            }
        }
        let slots = if self.order.is_empty() { slots } else { ordered(slots, &self.order, &old)? };
        let values =
            self.values.into_iter().map(|GivenValue { site, parameter, value, has_hole }| {
                let slot = slot_for_value(&slots, &site, parameter.as_deref())?;
                match has_hole && slots[slot].origin.is_none() {
                    true => Err(misplaced_hole(&slots[slot].name)),
                    false => Ok(OwnValue { site, slot, value }),
                }
            });
        let values = values.collect::<Result<_>>()?;
        let Self { returns, wrap, is_async, at_calls, .. } = self;
        Ok(Change { values, slots, removed, replacements, returns, wrap, is_async, at_calls })
    }
}

fn slot_for_value<F>(slots: &[Slot<F>], site: &CallSite, name: Option<&str>) -> Result<usize> {
    let all = |fits: &dyn Fn(&Slot<F>) -> bool| {
        (0..slots.len()).filter(|it| fits(&slots[*it])).collect::<Vec<_>>()
    };
    let takes_one = |it: &Slot<F>| it.is_added() || it.is_retyped();
    let typed = all(&|it| takes_one(it) && name.is_none_or(|name| it.name == name));
    match (&typed[..], &all(&Slot::is_added)[..]) {
        ([only], _) => Ok(*only),
        (_, [only]) if name.is_none() => Ok(*only),
        _ => Err(input(
            text![
                Flag::Value,
                format!(" for {site} does not single out one added or retyped parameter")
            ],
            text![
                "write it as ",
                Flag::Value,
                format!(" {site}:NAME=EXPR, beside "),
                Flag::Add,
                " or ",
                Flag::Retype,
                " for NAME"
            ],
        )),
    }
}

fn ordered<F>(mut slots: Vec<Slot<F>>, order: &[String], old: &Parameters) -> Result<Vec<Slot<F>>> {
    let all = slots.iter().map(|it| it.name.as_str()).collect::<Vec<_>>().join(",");
    let hint = format!("list each name after the change once, without `self`: {all}");
    let mut sorted = Vec::new();
    for name in order {
        let by_origin = || {
            let index = old.index(name).ok()?;
            slots.iter().position(|it| it.origin == Some(index) && it.former_name.is_none())
        };
        match slots.iter().position(|it| it.name == *name).or_else(by_origin) {
            Some(at) => sorted.push(slots.remove(at)),
            None if sorted.iter().any(|it: &Slot<F>| it.name == *name) => {
                return Err(input(text![Flag::Order, format!(" lists `{name}` twice")], hint));
            }
            None => {
                let message = text![
                    Flag::Order,
                    format!(" lists `{name}`, which `{}` will not have", old.function)
                ];
                return Err(Error::new(ErrorKind::NotFound, message, hint));
            }
        }
    }
    // A name that is there twice is a conflict, which is reported with its declaration.
    let missing = slots.iter().filter(|it| !order.contains(&it.name));
    match missing.map(|it| format!("`{}`", it.name)).collect::<Vec<_>>() {
        missing if missing.is_empty() => Ok(sorted.into_iter().chain(slots).collect()),
        missing => {
            Err(input(text![Flag::Order, format!(" leaves out {}", missing.join(", "))], hint))
        }
    }
}

struct Parameters<'a> {
    function: &'a str,
    declarations: &'a [Vec<Option<String>>],
}

impl Parameters<'_> {
    fn names(&self) -> Vec<String> {
        let parameters = self.declarations[0].iter().enumerate();
        parameters.map(|(index, it)| it.clone().unwrap_or((index + 1).to_string())).collect()
    }

    /// The name of the parameter that `given` selects.
    fn name(&self, given: &str) -> Result<String> {
        if given.parse::<usize>().is_err() {
            return Ok(given.to_owned());
        }
        self.declarations[0][self.index(given)?].clone().ok_or_else(|| {
            let message = format!(
                "parameter {given} of `{}` is a pattern, and has no name to change",
                self.function
            );
            input(message, text!["change the pattern with ", Command::Edit])
        })
    }

    fn index(&self, name: &str) -> Result<usize> {
        let names = self.names();
        let mut by_name = self
            .declarations
            .iter()
            .filter_map(|names| names.iter().position(|it| it.as_deref() == Some(name)));
        let by_position = name.parse::<usize>().ok().and_then(|it| it.checked_sub(1));
        by_name.next().or(by_position).filter(|index| *index < names.len()).ok_or_else(|| {
            let hint = match names.is_empty() {
                _ if name == "self" => "`self` cannot be changed by this command".to_owned(),
                true => "it has none".to_owned(),
                false => format!("it has {}; a position from 1 works too", names.join(", ")),
            };
            Error::new(
                ErrorKind::NotFound,
                format!("`{}` has no parameter `{name}`", self.function),
                hint,
            )
        })
    }
}

impl<F> Change<F> {
    pub fn alters_calls(&self) -> bool {
        let moves = |(at, slot): (usize, &Slot<F>)| slot.origin != Some(at) || slot.value.is_some();
        !self.removed.is_empty()
            || !self.values.is_empty()
            || self.slots.iter().enumerate().any(moves)
    }

    /// Whether the function, as a value, no longer fits where it is used.
    pub fn alters_parameters(&self) -> bool {
        self.alters_calls() || self.slots.iter().any(Slot::is_retyped)
    }

    /// Whether more changes than the parameters' names.
    pub fn alters_the_type(&self) -> bool {
        self.alters_parameters() || self.returns.is_some() || self.alters_results()
    }

    /// Whether a call gives something that has to be taken apart.
    pub fn alters_results(&self) -> bool {
        self.wrap.is_some() || self.is_async
    }

    pub fn is_bundled(&self, index: usize) -> bool {
        self.slots.iter().any(|it| it.fields.contains(&index))
    }

    /// The old index of each parameter that stays, in the new order.
    pub fn kept(&self) -> impl Iterator<Item = usize> {
        self.slots.iter().filter_map(|it| it.origin)
    }

    pub fn added(&self) -> impl Iterator<Item = (usize, &Slot<F>)> {
        self.slots.iter().enumerate().filter(|(_, slot)| slot.origin.is_none())
    }

    /// What the call with this id is given for a slot. `place_values` comes first.
    pub fn own_value(&self, id: impl FnOnce() -> String, slot: usize) -> Option<&F> {
        let mut given = self.values.iter().filter(|it| it.slot == slot).peekable();
        let site = given.peek().map(|_| CallSite::Id(id()))?;
        given.rfind(|it| it.site == site).map(|it| &it.value)
    }

    /// Finds the call that each value is for, among `calls`, which have their ids.
    pub fn place_values(
        &mut self,
        session: &Session,
        function: &str,
        calls: impl Iterator<Item = Site>,
    ) -> Result<()> {
        let calls: Vec<_> = if self.values.is_empty() { Vec::new() } else { calls.collect() };
        for OwnValue { site, .. } in &mut self.values {
            let is_it = |call: &&Site| match &*site {
                CallSite::Id(id) => call.id.as_ref() == Some(id),
                CallSite::Line(file, line) => {
                    call.line == *line
                        && call.path == session.files().name(&session.path(Path::new(file)))
                }
            };
            let found: Vec<_> = calls.iter().filter(is_it).cloned().collect();
            let (kind, message, shown) = match (&found[..], &*site) {
                ([only], _) => {
                    *site = CallSite::Id(only.id.clone().unwrap_or_default());
                    continue;
                }
                ([], CallSite::Id(id)) => (
                    ErrorKind::Stale,
                    format!(
                        "no call of `{function}` has the id `{id}`; an id ends when its file changes"
                    ),
                    calls,
                ),
                ([], _) => {
                    (ErrorKind::NotFound, format!("`{function}` has no call at {site}"), calls)
                }
                _ => (
                    ErrorKind::Ambiguous,
                    format!("`{function}` has {} at {site}", count(found.len(), "call")),
                    found,
                ),
            };
            return Err(Error::new(kind, message, "use the ids listed here").at(shown));
        }
        Ok(())
    }
}

/// The refusal for `calls` that would have nothing to pass for the new parameter `name`.
pub(crate) fn no_value(name: &str, calls: Vec<Site>) -> Error {
    let message = format!("the new `{name}` has no value at {}", count(calls.len(), "call"));
    let hint = text![
        "end ",
        Flag::Add,
        " with `= VALUE` for all of them, or give each its own with ",
        Flag::Value,
        " ID=VALUE"
    ];
    input(message, hint).at(calls)
}

/// Tells of `calls` in the function's own body that got the value for all calls.
pub(crate) fn point_out_recursion(session: &Session, function: &str, calls: Vec<Site>) {
    if !calls.is_empty() {
        let message = text![
            format!(
                "{} inside `{function}` itself got the common value; to pass the new parameter on instead, give ",
                count(calls.len(), "call"),
            ),
            Flag::Value,
            " ID=EXPR"
        ];
        session.task.warn(WarningKind::Recursion, message, calls);
    }
}
