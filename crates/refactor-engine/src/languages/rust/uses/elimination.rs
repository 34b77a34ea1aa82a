//! A name that only one thing has means that thing, in any configuration.
//!
//! Showing the server another configuration makes it analyse the crate twice more, which takes longer
//! than all the rest of a rename. So that is kept for tokens that could be something else.

use std::collections::BTreeSet;

use refactor_syntax::rust::{Place, Role};
use refactor_syntax::{Declaration, Kind};

use super::entries::Entry;
use super::evidence::{Evidence, Inquiry, Target};
use crate::api::Result;
use crate::languages::rust::{CfgOverrides, Placement, TargetKind};

/// Something else of the symbol's name.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Rival {
    Declared(usize),
    /// It may be of any kind, and be seen anywhere.
    Unknown,
}

impl Inquiry<'_> {
    /// Answers those of the `open` entries that are hidden and can only be the anchor, and removes them.
    pub(super) fn eliminate(
        &self,
        open: &mut Vec<usize>,
        anchor: usize,
        evidence: &mut Evidence,
    ) -> Result<()> {
        let own = &self.entries[anchor];
        let can_be_it = |id: &usize| {
            let entry = &self.entries[*id];
            !CfgOverrides::default().holds(&self.modules.project, &entry.condition)
                && self.is_a_plain_reference(entry, own)
        };
        let mut settled: Vec<_> = open.iter().copied().filter(can_be_it).collect();
        let routed = self.routed(&settled, anchor, evidence)?;
        let rivals = self.rivals(anchor, evidence);
        settled
            .retain(|id| routed.contains(id) || !self.may_be_one_of(&rivals, &self.entries[*id]));
        if settled.len() > routed.len() && self.may_be_foreign(anchor)? {
            settled.retain(|id| routed.contains(id));
        }
        settled.iter().for_each(|id| evidence.add(*id, [Target::Entry(anchor)].into()));
        open.retain(|id| settled.binary_search(id).is_err());
        Ok(())
    }

    /// Whether it has the form of a use of `own`, and neither a macro nor a variable can make more of it.
    pub(super) fn is_a_plain_reference(&self, entry: &Entry, own: &Entry) -> bool {
        let (occurrence, Some(declared)) = (&entry.occurrence, &own.declaration) else {
            return false;
        };
        let is_a_reference = matches!(
            occurrence.role,
            Role::Prefix | Role::Path(_) | Role::Import { .. } | Role::Method { .. } | Role::Field
        );
        let may_hide_it = |it: &Entry| {
            let is_local = it.declaration.as_ref().is_some_and(|it| it.kind.is_local());
            it.shares_tree(entry) && (is_local && entry.is_bare() || declares_in_example(it))
        };
        is_a_reference
            && admits(entry, declared)
            && entry.name == declared.name
            && self.is_as_written(entry)
            && !entry.in_macro_body()
            && !occurrence.in_string
            && occurrence.place != Place::Attribute
            && !self.in_file_of(entry).iter().any(may_hide_it)
    }

    fn in_file_of(&self, entry: &Entry) -> &[Entry] {
        let from =
            &self.entries[self.entries.partition_point(|it| it.source.path < entry.source.path)..];
        &from[..from.partition_point(|it| it.source.path == entry.source.path)]
    }

    /// Whether nothing else has the anchor's name: in the workspace, a dependency or the standard library.
    pub(super) fn is_unique(&self, anchor: usize, evidence: &Evidence) -> Result<bool> {
        Ok(self.rivals(anchor, evidence).is_empty() && !self.may_be_foreign(anchor)?)
    }

    /// Whatever else in the workspace may have the name, variables aside.
    pub(super) fn rivals(&self, anchor: usize, evidence: &Evidence) -> BTreeSet<Rival> {
        let own = &self.entries[anchor];
        // A crate has a module's kind of name, and no token declares it. Macros go by their order.
        let is_plain_item = own.declaration.as_ref().is_some_and(|it| {
            !it.kind.is_local() && !matches!(it.kind, Kind::Module | Kind::Macro)
        });
        if !is_plain_item
            || own.implements_trait()
            || own.in_macro_body()
            || own.program().is_some()
            || !self.is_as_written(own)
        {
            return [Rival::Unknown].into();
        }
        let of = |target: &Target| {
            let Target::Entry(id) = *target else { return Some(Rival::Unknown) };
            let entry = &self.entries[id];
            match &entry.declaration {
                _ if id == anchor || declares_in_example(entry) => None,
                Some(it) if it.kind.is_local() => None,
                Some(_) if self.is_as_written(entry) && !entry.in_macro_body() => {
                    Some(Rival::Declared(id))
                }
                _ => Some(Rival::Unknown),
            }
        };
        let mut rivals = BTreeSet::new();
        for (id, entry) in self.entries.iter().enumerate() {
            let Some(itself) = of(&Target::Entry(id)).filter(|_| !entry.is_prose()) else {
                continue;
            };
            match entry.occurrence.role {
                Role::Alias => _ = rivals.insert(Rival::Unknown),
                _ if evidence.is_answered(id) => rivals.extend(evidence.targets(id).filter_map(of)),
                Role::Declaration(_) => _ = rivals.insert(itself),
                // A macro may declare any word that it is given.
                _ => rivals.extend(
                    (entry.is_bare() && !self.is_as_written(entry)).then_some(Rival::Unknown),
                ),
            }
        }
        rivals
    }

    /// A field is never called as a method, and nothing outside a test's crate sees into it.
    pub(super) fn may_be_one_of(&self, rivals: &BTreeSet<Rival>, entry: &Entry) -> bool {
        let placements = |it: &Entry| self.modules.placements(&it.owner);
        rivals.iter().any(|rival| {
            let Rival::Declared(id) = rival else { return true };
            let (rival, users) = (&self.entries[*id], placements(entry));
            let is_seen = |home: &Placement| {
                self.modules.target(home).kind != TargetKind::Development
                    || users.iter().any(|it| it.same_crate(home))
            };
            let is_apart = !users.is_empty()
                && !placements(rival).is_empty()
                && !placements(rival).iter().any(is_seen);
            // A derive may make a getter of a field.
            let is_read = || {
                rival.tree().map_or(true, |it| it.is_read_by_a_proc_macro(rival.offset_in_tree()))
            };
            let fits =
                |it: &Declaration| !self.is_as_written(entry) || admits(entry, it) || is_read();
            !is_apart && rival.declaration.as_ref().is_none_or(fits)
        })
    }

    pub(super) fn may_be_foreign(&self, id: usize) -> Result<bool> {
        let (session, name) = (self.session, &self.entries[id].name);
        self.modules.project.may_be_foreign(name, session.standard_library()?, session.task.budget)
    }

    /// Whether it is what it looks like: no macro around it does more than put a condition on it.
    pub(super) fn is_as_written(&self, entry: &Entry) -> bool {
        let callee = entry.occurrence.argument_of.as_deref();
        let called = self.modules.package_index(&entry.owner).zip(callee);
        entry.has_plain_role() || called.is_some_and(|(own, it)| self.modules.is_gate(own, it))
    }
}

fn declares_in_example(entry: &Entry) -> bool {
    entry.program().is_some() && matches!(entry.occurrence.role, Role::Declaration(_) | Role::Alias)
}

fn admits(entry: &Entry, declared: &Declaration) -> bool {
    let is_qualified = !entry.occurrence.qualifier.is_empty();
    entry.occurrence.role.admits(declared.kind, declared.is_associated(), is_qualified)
}
