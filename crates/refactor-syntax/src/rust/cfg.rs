//! Conditions of conditional compilation, and finding a configuration in which one holds.

use std::collections::BTreeMap;

/// Finding a configuration is NP-hard in general; real conditions take a few dozen steps.
const SEARCH_STEPS: u32 = 20_000;

/// A target has one value for each of these keys.
const SINGLE_VALUED: [&str; 9] = [
    "target_os",
    "target_arch",
    "target_env",
    "target_abi",
    "target_vendor",
    "target_endian",
    "target_pointer_width",
    "panic",
    "target_family",
];

/// `unix`, or `feature = "std"`.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Atom {
    pub key: String,
    pub value: Option<String>,
}

impl Atom {
    pub fn new(key: &str, value: Option<&str>) -> Self {
        match (key, value) {
            ("unix" | "windows", None) => Self::new("target_family", Some(key)),
            _ => Self { key: key.to_owned(), value: value.map(str::to_owned) },
        }
    }

    pub fn feature(&self) -> Option<&str> {
        self.value.as_deref().filter(|_| self.key == "feature")
    }

    /// The value that `other` must have if this atom is true, if that follows.
    fn implies(&self, other: &Self) -> Option<bool> {
        let (value, other_value) = (self.value.as_deref()?, other.value.as_deref()?);
        match (self.key.as_str(), other.key.as_str()) {
            // `wasm` is a second family of some Unix targets.
            ("target_family", "target_family") if value == "wasm" || other_value == "wasm" => None,
            // Build scripts use their own keys to pick one alternative too.
            (key, other_key)
                if key == other_key && (SINGLE_VALUED.contains(&key) || !is_list(key)) =>
            {
                Some(value == other_value)
            }
            ("target_os", "target_family") if value == "windows" || other_value == "windows" => {
                Some(value == other_value)
            }
            ("target_family", "target_os") if value == "windows" => Some(other_value == "windows"),
            _ => None,
        }
    }
}

fn is_list(key: &str) -> bool {
    key == "feature" || key == "sanitize" || key.starts_with("target_")
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Cfg {
    Atom(Atom),
    All(Vec<Cfg>),
    Any(Vec<Cfg>),
    Not(Box<Cfg>),
    /// Whatever condition this macro puts on the items that it is given.
    InsideMacro(String),
}

/// Atoms with a chosen value.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Assignment(BTreeMap<Atom, bool>);

impl Assignment {
    pub fn get(&self, atom: &Atom) -> Option<bool> {
        let implied =
            || self.iter().filter(|(_, on)| *on).find_map(|(known, _)| known.implies(atom));
        self.0.get(atom).copied().or_else(implied)
    }

    pub fn set(&mut self, atom: Atom, on: bool) {
        self.0.insert(atom, on);
    }

    pub fn iter(&self) -> impl Iterator<Item = (&Atom, bool)> {
        self.0.iter().map(|(atom, on)| (atom, *on))
    }

    fn admits(&self, atom: &Atom, on: bool) -> bool {
        let contradicts = |(known, value): (&Atom, bool)| {
            atom.implies(known).is_some_and(|implied| implied != value)
        };
        self.get(atom).map_or(!on || !self.iter().any(contradicts), |known| known == on)
    }
}

/// An atom's value, where it is known.
pub type Valuation<'a> = &'a dyn Fn(&Atom) -> Option<bool>;

impl Cfg {
    pub const TRUE: Self = Self::All(Vec::new());

    pub fn and(self, other: Self) -> Self {
        let parts = |cfg| if let Self::All(parts) = cfg { parts } else { vec![cfg] };
        let mut all = parts(self);
        for part in parts(other) {
            if !all.contains(&part) {
                all.push(part);
            }
        }
        Self::All(all)
    }

    pub fn negated(self) -> Self {
        Self::Not(Box::new(self))
    }

    /// The condition with each atom and each macro replaced by what `leaf` makes of it.
    pub fn map(&self, leaf: &dyn Fn(&Self) -> Self) -> Self {
        match self {
            Self::All(parts) => parts.iter().fold(Self::TRUE, |all, part| all.and(part.map(leaf))),
            Self::Any(parts) if parts.len() == 1 => parts[0].map(leaf),
            Self::Any(parts) => Self::Any(parts.iter().map(|part| part.map(leaf)).collect()),
            Self::Not(part) => part.map(leaf).negated(),
            Self::InsideMacro(_) | Self::Atom(_) => leaf(self),
        }
    }

    /// `None` when the answer depends on an atom whose value is unknown.
    pub fn holds(&self, value: Valuation) -> Option<bool> {
        let combine = |parts: &[Self], decisive: bool| {
            let values: Vec<_> = parts.iter().map(|part| part.holds(value)).collect();
            if values.contains(&Some(decisive)) {
                Some(decisive)
            } else {
                (!values.contains(&None)).then_some(!decisive)
            }
        };
        match self {
            Self::Atom(atom) => value(atom),
            Self::All(parts) => combine(parts, false),
            Self::Any(parts) => combine(parts, true),
            Self::Not(part) => part.holds(value).map(|holds| !holds),
            Self::InsideMacro(_) => Some(true),
        }
    }

    /// Extends `chosen` so that this condition holds, changing as few atoms of `usual` as it can.
    pub fn satisfy(&self, chosen: &Assignment, usual: Valuation) -> Option<Assignment> {
        search(vec![(self, true)], chosen.clone(), usual, &mut SEARCH_STEPS.clone())
    }

    pub fn test() -> Self {
        Self::TRUE.and(Self::Atom(Atom::new("test", None)))
    }

    /// A condition that holds when any of these does, less those that another one covers.
    pub fn any_of(conditions: Vec<Self>) -> Self {
        let mut widest = Vec::<Self>::new();
        for condition in conditions.iter().map(|it| it.beyond(&Self::TRUE)) {
            if !widest.iter().any(|it| *it == condition || condition.entails(it)) {
                widest.retain(|it| !it.entails(&condition));
                widest.push(condition);
            }
        }
        Self::Any(widest).beyond(&Self::TRUE)
    }

    pub fn entails(&self, other: &Self) -> bool {
        *other == Self::TRUE || self.excludes(&other.beyond(&Self::TRUE).negated())
    }

    /// The part of this condition that `known` leaves open. Macros count as true.
    pub fn beyond(&self, known: &Self) -> Self {
        let plain = self
            .map(&|leaf| if let Self::InsideMacro(_) = leaf { Self::TRUE } else { leaf.clone() });
        let Self::All(mut parts) = Self::TRUE.and(plain) else { return self.clone() };
        parts.retain(|part| !known.excludes(&part.clone().negated()));
        Self::All(parts)
    }

    pub fn excludes(&self, other: &Self) -> bool {
        !self.clone().and(other.clone()).is_possible()
    }

    pub fn is_possible(&self) -> bool {
        self.satisfy(&Assignment::default(), &|_| None).is_some()
    }
}

fn search(
    mut goals: Vec<(&Cfg, bool)>,
    mut chosen: Assignment,
    usual: Valuation,
    steps: &mut u32,
) -> Option<Assignment> {
    let mut choices = Vec::new();
    while let Some((goal, wanted)) = goals.pop() {
        *steps = steps.checked_sub(1)?;
        match (goal, wanted) {
            (Cfg::Atom(atom), _) if chosen.admits(atom, wanted) => chosen.set(atom.clone(), wanted),
            (Cfg::Atom(_), _) | (Cfg::InsideMacro(_), false) => return None,
            (Cfg::InsideMacro(_), true) => {}
            (Cfg::Not(part), _) => goals.push((part, !wanted)),
            (Cfg::All(parts), true) | (Cfg::Any(parts), false) => {
                goals.extend(parts.iter().map(|part| (part, wanted)))
            }
            (Cfg::All(parts), false) | (Cfg::Any(parts), true) => {
                choices.push((goal, parts, wanted))
            }
        }
    }
    let Some((_, parts, wanted)) = choices.pop() else { return Some(chosen) };
    let mut options: Vec<_> = parts.iter().collect();
    options.sort_by_key(|part| {
        part.holds(&|atom| chosen.get(atom).or_else(|| usual(atom))) != Some(wanted)
    });
    options.into_iter().find_map(|part| {
        let rest = choices.iter().map(|(goal, _, wanted)| (*goal, *wanted));
        search(rest.chain([(part, wanted)]).collect(), chosen.clone(), usual, steps)
    })
}

impl std::fmt::Display for Cfg {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let list =
            |parts: &[Self]| parts.iter().map(Self::to_string).collect::<Vec<_>>().join(", ");
        match self {
            Self::Atom(Atom { key, value: None }) => f.write_str(key),
            Self::Atom(Atom { key, value: Some(value) }) => write!(f, "{key} = {value:?}"),
            Self::All(parts) | Self::Any(parts) if parts.len() == 1 => parts[0].fmt(f),
            Self::All(parts) => write!(f, "all({})", list(parts)),
            Self::Any(parts) => write!(f, "any({})", list(parts)),
            Self::Not(part) => write!(f, "not({part})"),
            Self::InsideMacro(name) => write!(f, "{name}!"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::rust::RustFile;

    fn cfg(predicate: &str) -> Cfg {
        let text = format!("#[cfg({predicate})] fn f() {{}}");
        RustFile::fixture(&text).condition_at(refactor_text::size_of(text.len() - 1))
    }

    #[test]
    fn exclusive_platforms_are_never_chosen_together() {
        for impossible in
            ["all(unix, windows)", r#"all(target_os = "linux", windows)"#, "all(a, not(any(a, b)))"]
        {
            assert!(!cfg(impossible).is_possible(), "{impossible}");
        }
        assert!(
            cfg(r#"all(feature = "a", feature = "b", windows, target_os = "windows")"#)
                .is_possible()
        );
    }

    #[test]
    fn the_usual_value_is_preferred() {
        let chosen = cfg("all(any(a, b), any(not(b), c))")
            .satisfy(&Assignment::default(), &|atom| Some(atom.key != "a"));
        let on: Vec<_> =
            chosen.as_ref().unwrap().iter().map(|(atom, on)| (atom.key.as_str(), on)).collect();
        assert_eq!(on, [("b", true), ("c", true)]);
    }
}
