//! Symbolic values. Two are equal if they are computed in the same way from the same inputs,
//! whichever variables carried them.

use std::collections::{BTreeMap, BTreeSet};
use std::hash::{DefaultHasher, Hash, Hasher};

pub(in super::super) fn hash(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}

/// The default is the value of a statement.
#[derive(Clone, Default, PartialEq)]
pub(super) struct Value {
    pub base: u64,
    /// The version of each field that has been written to.
    pub fields: BTreeMap<u64, u64>,
    /// The parts of a tuple that has just been made.
    pub items: Vec<(String, Value)>,
    /// The digests and inputs of the operands of `a && b && c`, however they were grouped, or of `!a`.
    pub terms: (&'static str, Vec<(u64, u64)>),
    /// A Bloom filter of the inputs that it comes from.
    pub inputs: u64,
    /// Whether a call that gets it may change what it points to.
    pub is_pointer: bool,
    /// The call that made it, or 0.
    pub maker: u64,
}

impl Value {
    pub fn constant(label: impl Hash) -> Self {
        Self { base: hash(label), ..Self::default() }
    }

    /// A parameter or a global.
    pub fn input(label: impl Hash) -> Self {
        let base = hash(label);
        Self { base, inputs: 1 << (base % 64), ..Self::default() }
    }

    pub fn of(label: impl Hash, parts: &[Value]) -> Self {
        let digests: Vec<_> = parts.iter().map(Self::digest).collect();
        let inputs = parts.iter().fold(0, |all, it| all | it.inputs);
        Self { inputs, ..Self::constant((label, digests)) }
    }

    pub fn digest(&self) -> u64 {
        if self.fields.is_empty() { self.base } else { hash((self.base, &self.fields)) }
    }

    pub fn terms_of(&self, operator: &str) -> Vec<(u64, u64)> {
        match &self.terms {
            (own, terms) if *own == operator && !terms.is_empty() => terms.clone(),
            _ => vec![(self.digest(), self.inputs)],
        }
    }

    pub fn field(&self, key: u64) -> Self {
        Self { inputs: self.inputs, ..Self::constant((self.base, key, self.fields.get(&key))) }
    }

    /// Notes a change to one field, or to any part.
    pub fn change(&mut self, field: Option<u64>, how: impl Hash) {
        self.items.clear();
        self.terms.1.clear();
        match field {
            Some(key) => drop(self.fields.insert(key, hash((self.fields.get(&key), how)))),
            None => self.base = hash((self.base, how)),
        }
    }

    /// One of `values`, as `choice` decides.
    pub fn merge(choice: u64, values: &[&Value]) -> Self {
        let Some(&first) = values.first() else { return Self::default() };
        if values.iter().all(|it| it.digest() == first.digest()) {
            return first.clone();
        }
        let one_of = |all: Vec<u64>| {
            if all.iter().all(|it| *it == all[0]) { all[0] } else { hash((choice, all)) }
        };
        let keys: BTreeSet<_> = values.iter().flat_map(|it| it.fields.keys().copied()).collect();
        let versions = |key| values.iter().map(|it| *it.fields.get(&key).unwrap_or(&0)).collect();
        let item = |(key, _): &(String, Value)| {
            let parts = values.iter().map(|it| Some(&it.items.iter().find(|it| it.0 == *key)?.1));
            Some((key.clone(), Self::merge(choice, &parts.collect::<Option<Vec<_>>>()?)))
        };
        Self {
            base: one_of(values.iter().map(|it| it.base).collect()),
            fields: keys.into_iter().map(|key| (key, one_of(versions(key)))).collect(),
            items: first.items.iter().filter_map(item).collect(),
            terms: Default::default(),
            inputs: values.iter().fold(0, |all, it| all | it.inputs),
            is_pointer: values.iter().any(|it| it.is_pointer),
            maker: values.iter().map(|it| it.maker).max().unwrap_or_default(),
        }
    }
}
