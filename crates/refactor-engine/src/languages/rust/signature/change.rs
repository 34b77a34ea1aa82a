//! From the caller's flags to the list of parameters that the function will have.

use refactor_syntax::rust::{Fragment, FragmentError, ParameterText, Part};

use super::Declared;
use crate::api::request::Signature;
use crate::api::{Error, ErrorKind, Flag, Result, Text, text};
use crate::languages::rust::rename::valid_name;

/// The flags, each well formed by itself.
pub(super) struct Asked {
    add: Vec<ParameterText>,
    remove: Vec<String>,
    rename: Vec<(String, String)>,
    retype: Vec<ParameterText>,
    order: Vec<String>,
    returns: Option<Fragment>,
    /// Site, parameter and value.
    values: Vec<(String, Option<String>, Fragment)>,
}

/// One parameter, after the change.
pub(super) struct Slot {
    /// For one whose pattern is not a name, its old position.
    pub name: String,
    /// Its index before, unless it is new.
    pub origin: Option<usize>,
    /// The name that it is renamed from.
    pub former_name: Option<String>,
    pub is_mutable: bool,
    pub written_type: Option<Fragment>,
    pub value: Option<Fragment>,
}

pub(super) struct Change {
    pub slots: Vec<Slot>,
    pub removed: Vec<usize>,
    pub returns: Option<Fragment>,
    pub values: Vec<OwnValue>,
}

/// What one call passes in one slot.
pub(super) struct OwnValue {
    pub site: String,
    pub slot: usize,
    pub value: Fragment,
}

impl Slot {
    fn kept(index: usize, name: String) -> Self {
        Self {
            name,
            origin: Some(index),
            former_name: None,
            is_mutable: false,
            written_type: None,
            value: None,
        }
    }

    fn new(ParameterText { name, is_mutable, written_type, value }: ParameterText) -> Self {
        Self {
            name,
            origin: None,
            former_name: None,
            is_mutable,
            written_type: Some(written_type),
            value,
        }
    }

    pub fn is_retyped(&self) -> bool {
        self.origin.is_some() && self.written_type.is_some()
    }
}

fn input(message: impl Into<Text>, hint: impl Into<Text>) -> Error {
    Error::new(ErrorKind::Input, message, hint)
}

fn malformed<'a>(
    flag: Flag,
    text: &'a str,
    what: &'a str,
    example: impl Into<Text>,
) -> impl Fn(FragmentError) -> Error + 'a {
    let example = example.into();
    move |problem| {
        input(
            text![flag, format!(" `{text}` is not {what}: {problem}")],
            text!["write it like ", flag, " ", &example],
        )
    }
}

fn bare(name: &str) -> String {
    name.trim().trim_start_matches("r#").to_owned()
}

impl Asked {
    pub fn parse(request: &Signature) -> Result<Self> {
        fn each<T>(texts: &[String], parse: impl Fn(&str) -> Result<T>) -> Result<Vec<T>> {
            texts.iter().map(|text| parse(text)).collect()
        }
        let names = |texts: &[String]| -> Vec<_> {
            texts
                .iter()
                .flat_map(|it| it.split(','))
                .map(bare)
                .filter(|it| !it.is_empty())
                .collect()
        };
        let parameter = |flag, example, text: &str| {
            ParameterText::parse(text).map_err(malformed(
                flag,
                text,
                "`name: Type = value`",
                example,
            ))
        };
        let returns = request.returns.as_deref().map(|text| {
            Fragment::of_type(text.trim().trim_start_matches("->")).map_err(malformed(
                Flag::Returns,
                text,
                "a type",
                "'Option<u8>'",
            ))
        });
        let asked = Self {
            add: each(&request.add, |text| added(parameter(Flag::Add, "'depth: u8 = 2'", text)?))?,
            remove: names(&request.remove),
            rename: each(&request.rename, renaming)?,
            retype: each(&request.retype, |text| {
                parameter(Flag::Retype, "'name: &str = &$'", text)
            })?,
            order: names(&request.order),
            returns: returns.transpose()?,
            values: each(&request.value, own_value)?,
        };
        let lengths = [
            asked.add.len(),
            asked.remove.len(),
            asked.rename.len(),
            asked.retype.len(),
            asked.order.len(),
        ];
        if lengths == [0; 5] && asked.returns.is_none() {
            let hint = text![
                "give ",
                Flag::Add,
                ", ",
                Flag::Remove,
                ", ",
                Flag::Order,
                ", ",
                Flag::Rename,
                ", ",
                Flag::Retype,
                " or ",
                Flag::Returns
            ];
            return Err(Error::new(ErrorKind::Usage, "no change was asked for", hint));
        }
        Ok(asked)
    }

    /// Names are those of the first declaration, or else of whichever other one has them.
    pub fn against(self, function: &str, declarations: &[Declared]) -> Result<Change> {
        let old = Parameters { function, declarations };
        let mut slots: Vec<_> = old
            .names()
            .into_iter()
            .enumerate()
            .map(|(index, name)| Slot::kept(index, name))
            .collect();
        let twice =
            |name: &str| input(format!("`{name}` is changed twice"), "say once what becomes of it");
        for (from, to) in &self.rename {
            let slot = &mut slots[old.index(from)?];
            if slot.former_name.replace(old.name(from)?).is_some() {
                return Err(twice(from));
            }
            slot.name.clone_from(to);
        }
        for ParameterText { name, written_type, value, .. } in self.retype {
            let by_new_name = slots.iter().position(|it| it.name == name);
            let slot = &mut slots[old.index(&name).or_else(|error| by_new_name.ok_or(error))?];
            if slot.written_type.replace(written_type).is_some() {
                return Err(twice(&name));
            }
            slot.value = value;
        }
        let mut removed = Vec::new();
        for name in &self.remove {
            let index = old.index(name)?;
            let slot = &slots[index];
            if removed.contains(&index) || slot.former_name.is_some() || slot.is_retyped() {
                return Err(twice(name));
            }
            removed.push(index);
        }
        slots.retain(|slot| slot.origin.is_some_and(|index| !removed.contains(&index)));
        slots.extend(self.add.into_iter().map(Slot::new));
        let slots = if self.order.is_empty() { slots } else { ordered(slots, &self.order, &old)? };
        let values = self.values.into_iter().map(|(site, name, value)| {
            let slot = slot_for_value(&slots, &site, name.as_deref())?;
            require_no_hole(slots[slot].origin, &slots[slot].name, Some(&value))?;
            Ok(OwnValue { site, slot, value })
        });
        Ok(Change { values: values.collect::<Result<_>>()?, slots, removed, returns: self.returns })
    }
}

fn added(parameter: ParameterText) -> Result<ParameterText> {
    if parameter.name != "_" {
        valid_name(&parameter.name)?;
    }
    require_no_hole(None, &parameter.name, parameter.value.as_ref())?;
    Ok(parameter)
}

fn require_no_hole(origin: Option<usize>, name: &str, value: Option<&Fragment>) -> Result<()> {
    if origin.is_none() && value.is_some_and(|it| it.holes().next().is_some()) {
        let message =
            format!("`$` stands for a call's old argument, and the new `{name}` has none");
        return Err(input(message, text!["use `$` with ", Flag::Retype]));
    }
    Ok(())
}

fn renaming(text: &str) -> Result<(String, String)> {
    let (from, to) = text.split_once('=').ok_or_else(|| {
        input(
            text![Flag::Rename, format!(" `{text}` is not OLD=NEW")],
            text!["write it like ", Flag::Rename, " n=count"],
        )
    })?;
    Ok((bare(from), valid_name(to.trim())?.to_owned()))
}

fn own_value(text: &str) -> Result<(String, Option<String>, Fragment)> {
    let example = text![
        "3fa91c07=limit, with the id that ",
        Command::Refs.with(Flag::Ids),
        " gives the call"
    ];
    let (target, value) = text.split_once('=').ok_or_else(|| {
        input(
            text![Flag::Value, format!(" `{text}` is not SITE=EXPR")],
            text!["write it like ", Flag::Value, " ", &example],
        )
    })?;
    let (site, name) =
        target.split_once(':').map_or((target, None), |(site, name)| (site, Some(bare(name))));
    let value = Fragment::of_value(value).map_err(malformed(
        Flag::Value,
        value,
        "an expression",
        &example,
    ))?;
    Ok((site.trim().to_lowercase(), name, value))
}

fn slot_for_value(slots: &[Slot], site: &str, name: Option<&str>) -> Result<usize> {
    let all = |fits: &dyn Fn(&Slot) -> bool| {
        (0..slots.len()).filter(|it| fits(&slots[*it])).collect::<Vec<_>>()
    };
    let typed = all(&|it| it.written_type.is_some() && name.is_none_or(|name| it.name == name));
    match (&typed[..], &all(&|it| it.origin.is_none())[..]) {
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

fn ordered(mut slots: Vec<Slot>, order: &[String], old: &Parameters) -> Result<Vec<Slot>> {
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
            None if sorted.iter().any(|it: &Slot| it.name == *name) => {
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
    declarations: &'a [Declared],
}

impl Parameters<'_> {
    fn names(&self) -> Vec<String> {
        let parameters = self.declarations[0].1.parameters.iter().enumerate();
        parameters.map(|(index, it)| it.name.clone().unwrap_or((index + 1).to_string())).collect()
    }

    /// The name of the parameter that `given` selects.
    fn name(&self, given: &str) -> Result<String> {
        if given.parse::<usize>().is_err() {
            return Ok(given.to_owned());
        }
        self.declarations[0].1.parameters[self.index(given)?].name.clone().ok_or_else(|| {
            let message = format!(
                "parameter {given} of `{}` is a pattern, and has no name to change",
                self.function
            );
            input(message, text!["change the pattern with ", Command::Edit])
        })
    }

    fn index(&self, name: &str) -> Result<usize> {
        let names = self.names();
        let mut by_name = self.declarations.iter().filter_map(|(_, function)| {
            function.parameters.iter().position(|it| it.name.as_deref() == Some(name))
        });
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

impl Change {
    pub fn alters_calls(&self) -> bool {
        let moves = |(at, slot): (usize, &Slot)| slot.origin != Some(at) || slot.value.is_some();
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
        self.alters_parameters() || self.returns.is_some()
    }

    pub fn needs_the_compiler(&self) -> bool {
        let common = self.slots.iter().flat_map(|it| &it.value);
        let mut values = common.chain(self.values.iter().map(|it| &it.value));
        // A primitive has no names to look up, and no bounds or lifetimes to get wrong.
        let mut types = self.slots.iter().flat_map(|it| &it.written_type);
        self.returns.is_some()
            || !self.removed.is_empty()
            || self.slots.iter().any(Slot::is_retyped)
            || types.any(|it| it.parts.iter().any(|(_, part)| *part != Part::Word))
            || values.any(|it| !it.is_constant)
    }

    /// The old index of each parameter that stays, in the new order.
    pub fn kept(&self) -> impl Iterator<Item = usize> {
        self.slots.iter().filter_map(|it| it.origin)
    }

    pub fn added(&self) -> impl Iterator<Item = (usize, &Slot)> {
        self.slots.iter().enumerate().filter(|(_, slot)| slot.origin.is_none())
    }
}

#[cfg(test)]
mod tests;
