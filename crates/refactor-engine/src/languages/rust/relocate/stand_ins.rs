//! An item under a `cfg`, whose module imports something else by that name when the `cfg` fails.
//! A use that serves both must go on finding the name in the old module.

use refactor_syntax::rust::{Cfg, Import, NewImport};

use super::{Changes, Job};
use crate::api::Result;

impl Job<'_> {
    /// What the item and its twins that move ask for, beyond their module.
    pub(super) fn own_condition(&self) -> Cfg {
        let conditions: Vec<_> =
            self.declared().map(|it| self.from.file.condition_at(it.offset)).collect();
        self.scopes.any_beyond(&self.from, &conditions)
    }

    fn may_have_a_stand_in(&self) -> bool {
        let Self { scopes, from, item, .. } = self;
        let provides = |import: &Import| match import.is_glob {
            false => import.name() == Some(&item.name),
            true => {
                let target = scopes.module_named(from, &import.path, true);
                target.is_some_and(|it| scopes.lookup(&it, &item.name).is_some())
                    || scopes.is_opaque(from, import)
            }
        };
        let own = self.own_condition();
        (from.imports.iter())
            .any(|it| !scopes.any_beyond(from, [&it.condition]).entails(&own) && provides(it))
    }

    /// The condition of the item and its twins that move, their modules' included.
    fn whole_condition(&self) -> Cfg {
        let moved = self.ledger.declarations().filter(|(it, _)| self.moves(&it.location()));
        Cfg::any_of(moved.map(|(it, _)| it.condition.clone()).collect())
    }

    /// The ledger's entries that look in the old module, also when the item is not there.
    pub(super) fn shared_uses(&self) -> Result<Vec<usize>> {
        let mut shared = Vec::new();
        if !self.may_have_a_stand_in() {
            return Ok(shared);
        }
        let compiled = self.whole_condition();
        for (id, entry) in self.ledger.ours() {
            if entry.declaration.is_none()
                && !entry.is_optional()
                && !entry.condition.entails(&compiled)
                && self.route_to_the_old_place(entry, &self.module_of(entry)?)?.is_some()
            {
                shared.push(id);
            }
        }
        Ok(shared)
    }

    /// Imports the item where it was, if a shared use needs that. Says whether it did.
    pub(super) fn serve_shared(&self, changes: &mut Changes) -> bool {
        let Self { scopes, from, item, shared, .. } = self;
        let compiled = self.whole_condition();
        if shared.iter().all(|id| self.ledger.entries[*id].condition.excludes(&compiled)) {
            return false;
        }
        let visibility = from.visibility(item);
        let import = self.import_of(self.new_path("crate"), self.own_condition());
        let import = NewImport { visibility: visibility.into(), ..import };
        changes.imports.push((Some(from.anchor()), import));
        changes.visitors.push(Some(from.path.clone()));
        changes.needs.extend(self.declared().map(|it| (it, scopes.reach(&from.path, visibility))));
        true
    }
}
