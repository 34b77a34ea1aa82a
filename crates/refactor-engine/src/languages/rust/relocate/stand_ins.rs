//! An item under a `cfg`, for which an import or a twin elsewhere stands in when the `cfg` fails.
//! A use that serves both must go on finding the name in the old module.

use std::rc::Rc;

use refactor_syntax::rust::{Cfg, Import, NewImport};

use super::{Changes, Item, Job};
use crate::api::{Result, count};
use crate::languages::rust::uses::{Entry, Target, Uses};
use crate::languages::rust::{Module, Provider};
use crate::semantics::Verdict;

/// Settles the tokens that are open only because they mean something else under another `cfg`. A rename
/// must ask about those, but a move leaves them as they are. Gives what the checks cannot then show.
pub(super) fn adopt_shared(uses: &mut Uses) -> Option<String> {
    let is_ours = |it: &Target| matches!(it, Target::Entry(id) if uses.verdicts[*id].is_ours());
    let is_shared = |(id, entry, _): &(usize, &Entry, &str)| {
        entry.has_plain_role() && !entry.in_macro_body() && uses.evidence.targets(*id).any(is_ours)
    };
    let shared: Vec<_> = uses.unresolved().filter(is_shared).map(|it| it.0).collect();
    for id in uses.stand_ins.clone() {
        uses.verdicts[id] = Verdict::Other;
    }
    for &id in &shared {
        uses.verdicts[id] = Verdict::This;
        uses.occurrences[id].is_decided = true;
    }
    let (count, name) = (count(shared.len(), "use"), uses.name());
    (!shared.is_empty())
        .then(|| format!("under another cfg, something else is meant at {count} of `{name}`"))
}

impl Item<'_> {
    /// What the item and its twins that move ask for, beyond their module.
    pub(super) fn own_condition(&self) -> Cfg {
        let conditions: Vec<_> =
            self.declared().map(|it| self.from.file.condition_at(it.offset)).collect();
        self.scopes.any_beyond(&self.from, &conditions)
    }

    fn may_have_a_stand_in(&self) -> bool {
        let (Job { scopes, from, .. }, item) = (&**self, self.item);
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
        let stays = |it: &Entry| it.is_compiled_in_place() && !self.moves(&it.location());
        let has_a_twin =
            self.ledger.declarations().any(|(it, own)| !own.kind.is_local() && stays(it));
        let (has_a_stand_in, compiled) = (self.may_have_a_stand_in(), self.whole_condition());
        // Beside a `pub use` of the whole module, the item is re-exported anyway.
        let globs = if has_a_twin { self.scopes.globs_into(&self.from.path)? } else { Vec::new() };
        let has_a_twin = has_a_twin
            && (globs.is_empty() || globs.iter().any(|it| !self.is_public_glob(&it.0, &it.1)));
        let mut shared = Vec::new();
        for (id, entry) in
            self.uses().filter(|(_, it)| !it.is_optional() && self.all.merged.is_none())
        {
            let means_another = self.ledger.occurrences[id].is_decided
                && self.ledger.evidence.targets(id).count() > 1;
            let may_lack_it = (has_a_twin || has_a_stand_in)
                && !self.scopes.modules.project.entails(&entry.condition, &compiled);
            if !means_another && !may_lack_it {
                continue;
            }
            let Some(holder) = self.asked_by(entry, &self.module_of(entry)?)? else { continue };
            // Of several globs, syntax follows only the first that has the name.
            let by_name = self.scopes.lookup(&holder, &self.item.name).is_some_and(|route| {
                route.providers.iter().all(|it| matches!(it, Provider::Import(..)))
            });
            if self.old_route(&holder).is_some() || (has_a_twin || means_another) && !by_name {
                shared.push(id);
            }
        }
        Ok(shared)
    }

    /// The destination's import of the name stays for the builds in which the item is not there.
    pub(super) fn leave_to_the_twin(
        &self,
        entry: &Entry,
        module: &Rc<Module>,
        changes: &mut Changes,
    ) -> Result<()> {
        let Some(own) = module.imports.iter().find(|it| it.leaf.contains_range(entry.range)) else {
            return Ok(());
        };
        let (package, around) = (module.path.package, self.scopes.whole_condition(module));
        let compiled = self
            .scopes
            .stated(package, &self.scopes.modules.project.beyond(&self.whole_condition(), &around));
        let absent = match &compiled {
            Cfg::All(parts) if let [Cfg::Not(only)] = &parts[..] => only.beyond(&Cfg::TRUE),
            _ => compiled.negated(),
        };
        let condition = self.scopes.any_beyond(module, [&own.condition]).and(absent);
        if condition.is_possible() {
            let (path, visibility, allows) =
                (own.with_path(&own.path), own.visibility.clone(), own.allows.clone());
            changes
                .imports
                .push((Some(module.anchor()), NewImport { path, condition, visibility, allows }));
        }
        changes.replace_tree_of(entry, own.leaf, None)
    }

    /// Imports the item where it was, if a shared use needs that. Says whether it did.
    pub(super) fn serve_shared(&self, changes: &mut Changes) -> bool {
        let (Job { scopes, from, to, .. }, item) = (&**self, self.item);
        let compiled = self.whole_condition();
        let is_served = |it: &Entry| {
            let is_at_home = self.module_of(it).is_ok_and(|module| module.path == to.path);
            it.condition.excludes(&compiled)
                || is_at_home
                    && it.tree().is_ok_and(|file| file.use_tree_at(it.offset_in_tree()).is_some())
        };
        if self.shared.iter().all(|id| is_served(&self.ledger.entries[*id])) {
            return false;
        }
        let visibility = from.visibility(item);
        let import = self.import_into(&from.path, self.own_condition());
        let import = NewImport { visibility: visibility.into(), ..import };
        changes.imports.push((Some(from.anchor()), import));
        changes.visitors.push(Some(from.path.clone()));
        changes.needs.extend(self.declared().map(|it| (it, scopes.reach(&from.path, visibility))));
        true
    }
}
