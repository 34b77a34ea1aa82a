//! Comparing conditions, given that features turn others on. Features are named with their packages.

use std::cell::RefCell;
use std::collections::BTreeSet;

use refactor_syntax::rust::{Atom, Cfg};

use super::Project;

pub(super) fn atoms(condition: &Cfg) -> BTreeSet<Atom> {
    let found = RefCell::new(BTreeSet::new());
    condition.map(&|leaf| {
        if let Cfg::Atom(atom) = leaf {
            found.borrow_mut().insert(atom.clone());
        }
        leaf.clone()
    });
    found.into_inner()
}

impl Project {
    /// The feature, and all that it turns on.
    pub fn turned_on_by<'a>(&'a self, feature: &'a Atom) -> BTreeSet<&'a Atom> {
        let (mut found, mut pending) = (BTreeSet::new(), vec![feature]);
        while let Some(next) = pending.pop() {
            if found.insert(next) {
                pending.extend(self.features.implications.get(next).into_iter().flatten());
            }
        }
        found
    }

    /// Whether `wanted` holds in every build in which `known` does.
    pub fn entails(&self, known: &Cfg, wanted: &Cfg) -> bool {
        let mentioned = &atoms(known) | &atoms(wanted);
        let with_consequences = |leaf: &Cfg| match leaf {
            Cfg::Atom(atom) => {
                let implied =
                    self.turned_on_by(atom).into_iter().filter(|it| mentioned.contains(it));
                Cfg::All(implied.cloned().map(Cfg::Atom).collect())
            }
            _ => leaf.clone(),
        };
        known.entails(wanted)
            || known.map(&with_consequences).entails(&wanted.map(&with_consequences))
    }

    /// The parts of `condition` that follow neither from `known` nor from its other parts.
    pub fn beyond(&self, condition: &Cfg, known: &Cfg) -> Cfg {
        let Cfg::All(mut parts) = condition.beyond(known) else { return condition.clone() };
        for index in (0..parts.len()).rev() {
            let part = parts.remove(index);
            if !self.entails(&known.clone().and(Cfg::All(parts.clone())), &part) {
                parts.insert(index, part);
            }
        }
        Cfg::All(parts)
    }
}
