//! A name that only one thing has means that thing, in any configuration.
//!
//! Showing the server another configuration makes it analyse the crate twice more, which takes longer
//! than all the rest of a rename. So that is kept for names that something else has too.

use refactor_syntax::Kind;
use refactor_syntax::rust::{Place, Role};

use super::entries::Entry;
use super::evidence::{Evidence, Inquiry, Target};
use crate::api::Result;
use crate::languages::rust::CfgOverrides;

impl Inquiry<'_> {
    /// Answers those of the `open` entries that are hidden and can only be the anchor, and removes them.
    pub(super) fn eliminate(
        &self,
        open: &mut Vec<usize>,
        anchor: usize,
        evidence: &mut Evidence,
    ) -> Result<()> {
        let Some(declared) = &self.entries[anchor].declaration else { return Ok(()) };
        let can_only_be_it = |id: &usize| {
            let (entry, occurrence) = (&self.entries[*id], &self.entries[*id].occurrence);
            let is_qualified = !occurrence.qualifier.is_empty();
            let is_a_reference = matches!(
                occurrence.role,
                Role::Prefix
                    | Role::Path(_)
                    | Role::Import { .. }
                    | Role::Method { .. }
                    | Role::Field
            );
            let may_hide_it = |it: &Entry| {
                let is_local = it.declaration.as_ref().is_some_and(|it| it.kind.is_local());
                it.shares_tree(entry) && (is_local && entry.is_bare() || declares_in_example(it))
            };
            !CfgOverrides::default().holds(&self.modules.project, &entry.condition)
                && is_a_reference
                && occurrence.role.admits(declared.kind, declared.is_associated(), is_qualified)
                && entry.name == declared.name
                && self.is_as_written(entry)
                && !entry.in_macro_body()
                && !occurrence.in_string
                && occurrence.place != Place::Attribute
                && !self.entries.iter().any(may_hide_it)
        };
        let settled: Vec<_> = open.iter().copied().filter(can_only_be_it).collect();
        if !settled.is_empty() && self.is_unique(anchor, evidence)? {
            settled.iter().for_each(|id| evidence.add(*id, [Target::Entry(anchor)].into()));
            open.retain(|id| settled.binary_search(id).is_err());
        }
        Ok(())
    }

    /// Whether nothing else has the anchor's name: in the workspace, a dependency or the standard library.
    pub(super) fn is_unique(&self, anchor: usize, evidence: &Evidence) -> Result<bool> {
        Ok(!self.has_a_namesake(anchor, evidence) && !self.may_be_foreign(anchor)?)
    }

    /// Whether anything else in the workspace may declare the name, variables aside.
    pub(super) fn has_a_namesake(&self, anchor: usize, evidence: &Evidence) -> bool {
        let own = &self.entries[anchor];
        // A crate has a module's kind of name, and no token declares it. Macros go by their order.
        let is_plain_item = own.declaration.as_ref().is_some_and(|it| {
            !it.kind.is_local() && !matches!(it.kind, Kind::Module | Kind::Macro)
        });
        let is_variable = |target: &Target| match target {
            Target::Entry(id) => {
                let entry = &self.entries[*id];
                declares_in_example(entry)
                    || entry.declaration.as_ref().is_some_and(|it| it.kind.is_local())
            }
            _ => false,
        };
        let is_rival = |(id, entry): (usize, &Entry)| {
            let is_ours = |target: &Target| *target == Target::Entry(anchor);
            match () {
                () if id == anchor || entry.is_prose() || is_variable(&Target::Entry(id)) => false,
                () if entry.occurrence.role == Role::Alias => true,
                () if evidence.is_answered(id) => {
                    !evidence.targets(id).all(|it| is_ours(it) || is_variable(it))
                }
                // A macro may declare any word that it is given.
                () => {
                    matches!(entry.occurrence.role, Role::Declaration(_))
                        || entry.is_bare() && !self.is_as_written(entry)
                }
            }
        };
        !is_plain_item
            || own.implements_trait()
            || own.in_macro_body()
            || own.program().is_some()
            || !self.is_as_written(own)
            || self.entries.iter().enumerate().any(is_rival)
    }

    pub(super) fn may_be_foreign(&self, id: usize) -> Result<bool> {
        let (session, name) = (self.session, &self.entries[id].name);
        self.modules.project.may_be_foreign(name, session.standard_library()?, session.task.budget)
    }

    /// Whether it is what it looks like: no macro around it does more than put a condition on it.
    fn is_as_written(&self, entry: &Entry) -> bool {
        let callee = entry.occurrence.argument_of.as_deref();
        let called = self.modules.package_index(&entry.owner).zip(callee);
        entry.has_plain_role() || called.is_some_and(|(own, it)| self.modules.is_gate(own, it))
    }
}

fn declares_in_example(entry: &Entry) -> bool {
    entry.program().is_some() && matches!(entry.occurrence.role, Role::Declaration(_) | Role::Alias)
}
