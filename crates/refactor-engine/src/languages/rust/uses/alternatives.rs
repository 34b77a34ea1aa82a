//! Uses that the server has answered for, and that may mean something else in another configuration,
//! though no token of the name is hidden.
//!
//! ```text
//! #[cfg(feature = "fast")] use fast::*;    open()    Without `fast`, `open` is another function.
//! ```

use std::collections::{BTreeMap, BTreeSet, HashMap};

use refactor_syntax::Kind;
use refactor_syntax::rust::{Cfg, Role};
use refactor_text::whole_words;

use super::entries::Entry;
use super::evidence::{Evidence, Inquiry, Target};
use super::probes::Probe;
use crate::api::Result;
use crate::languages::rust::{CfgOverrides, RustSource};
use crate::workspace::Needle;

/// For each condition, the uses to ask about where it holds.
type Due = BTreeMap<Cfg, BTreeSet<usize>>;

pub(super) fn is_member(entry: &Entry) -> bool {
    let declaration = entry.declaration.as_ref();
    declaration
        .is_some_and(|it| it.is_associated() || matches!(it.kind, Kind::Field | Kind::Variant))
}

impl Inquiry<'_> {
    /// Asks what the uses mean where the declaration or import that they lead to does not exist.
    pub(super) fn look_without(&self, anchor: usize, evidence: &mut Evidence) -> Result<()> {
        let project = &self.modules.project;
        let is_use = |id: &usize| {
            let (entry, mut targets) = (&self.entries[*id], evidence.targets(*id));
            entry.is_compiled_in_place()
                && entry.declaration.is_none()
                && targets.next().is_some_and(|first| targets.all(|it| it == first))
        };
        let uses: Vec<_> = (0..self.entries.len()).filter(is_use).collect();
        let mut due = self.without_providers(&uses, anchor, evidence)?;
        let all = Vec::from_iter(BTreeSet::from_iter(due.values().flatten().copied()));
        let (routed, rivals) =
            (self.routed(&all, anchor, evidence)?, self.rivals(anchor, evidence));
        let is_ours = |id: usize| evidence.targets(id).next() == Some(&Target::Entry(anchor));
        let (mut contested, mut alone): (BTreeSet<_>, _) = (all.into_iter())
            .filter(|id| !routed.contains(id))
            .partition(|id| !is_ours(*id) || self.may_be_one_of(&rivals, &self.entries[*id]));
        self.keep_possibly_foreign(&mut alone, anchor)?;
        contested.extend(alone);
        due.values_mut().for_each(|uses| uses.retain(|it| contested.contains(it)));
        due.retain(|_, uses| !uses.is_empty());
        let mut visits: Vec<(CfgOverrides, BTreeSet<usize>)> = Vec::new();
        for configuration in CfgOverrides::covering(project, due.keys()) {
            let met = due.iter().filter(|(it, _)| configuration.holds(project, it));
            let asked = met.flat_map(|(_, uses)| uses.iter().copied()).collect();
            visits.push((configuration, asked));
        }
        let plain = CfgOverrides::default_features();
        let is_built = |id: &usize| plain.holds(project, &self.entries[*id].condition);
        let built: BTreeSet<_> = uses.iter().copied().filter(is_built).collect();
        if !built.is_empty()
            && is_built(&anchor)
            && self.is_owner_swapped(anchor)?
            && !self.is_unique(anchor, evidence)?
        {
            visits.push((plain, built));
        }
        for (configuration, asked) in visits {
            let name = format!("look for other meanings under {}", configuration.describe(project));
            let _step = self.session.task.budget.step(&name);
            let probe = Probe { configuration: &configuration, shown: &[], unwraps_macros: false };
            self.ask(&self.probe(&probe)?, &|id| asked.contains(&id), evidence)?;
        }
        Ok(())
    }

    fn without_providers(&self, uses: &[usize], anchor: usize, evidence: &Evidence) -> Result<Due> {
        let (project, declared) = (&self.modules.project, &self.entries[anchor]);
        let mut imports = Vec::new();
        for &id in uses.iter().filter(|id| self.entries[**id].condition != Cfg::TRUE) {
            let entry = &self.entries[id];
            if matches!(entry.occurrence.role, Role::Import { .. }) {
                let import = entry.tree()?.import_at(entry.offset_in_tree());
                imports.push((id, import.is_some_and(|it| it.is_reexport)));
            }
        }
        let (mut due, mut possible) = (Due::new(), HashMap::new());
        for &id in uses {
            let (entry, target) = (&self.entries[id], evidence.targets(id).next());
            let is_ours = target == Some(&Target::Entry(anchor));
            let declaration = target.and_then(|it| match it {
                Target::Entry(id) => Some(*id),
                _ => None,
            });
            let may_lead_there = |(import, is_reexport): &&(usize, bool)| {
                let is_near = entry.is_bare() && self.entries[*import].shares_tree(entry);
                (is_near || *is_reexport) && evidence.targets(*import).next() == target
            };
            let imports = imports.iter().filter(may_lead_there).map(|it| it.0);
            // Any one of the imports may be the one that is used.
            let imported =
                Some(Vec::from_iter(imports.map(|it| self.entries[it].condition.clone())));
            let imported = imported.filter(|it| !it.is_empty()).map(Cfg::Any);
            let declared_under = declaration.map(|it| self.entries[it].condition.clone());
            for gate in declared_under.into_iter().chain(imported).filter(|it| *it != Cfg::TRUE) {
                let mut condition = self.built_under(entry).and(gate.negated());
                if !is_ours {
                    condition = condition.and(declared.condition.clone());
                }
                // A member's whole type may have been swapped for another, on another platform too.
                if !(is_ours && is_member(declared)) {
                    condition = self.by_features(&condition);
                }
                let can_hold = *possible.entry(condition.clone()).or_insert_with_key(|it| {
                    CfgOverrides::default().with_allowed(project, it).is_some()
                });
                if can_hold {
                    due.entry(condition).or_default().insert(id);
                }
            }
        }
        Ok(due)
    }

    /// For uses that can be nothing else in the workspace. An item from outside needs a way in: the
    /// prelude, a glob, or an import, which has an entry of its own.
    fn keep_possibly_foreign(&self, uses: &mut BTreeSet<usize>, anchor: usize) -> Result<()> {
        if !uses.is_empty()
            && !is_member(&self.entries[anchor])
            && !self.reexports_a_foreign_glob()?
        {
            let is_unbound = |id: &usize| {
                let entry = &self.entries[*id];
                let binds = |it: &Entry| {
                    it.occurrence.scope.is_some()
                        && it.shares_tree(entry)
                        && entry.occurrence.condition.entails(&it.occurrence.condition)
                };
                entry.is_bare() && !self.entries.iter().any(binds)
            };
            uses.retain(is_unbound);
        }
        if !uses.is_empty() && !self.may_be_foreign(anchor)? {
            uses.clear();
        }
        Ok(())
    }

    /// Whether some `#[cfg(..)] pub use other_crate::*` may bring any name into a module.
    fn reexports_a_foreign_glob(&self) -> Result<bool> {
        let Inquiry { session, view, modules, .. } = *self;
        for source in modules.containing(session.files(), view, "*;")? {
            let Some(package) = modules.package(&source.path) else { continue };
            let is_foreign = |first: &String| {
                package.dependencies.contains(first) || ["std", "core", "alloc"].contains(&&**first)
            };
            let may_have_one = ["pub use", ") use"].iter().any(|it| source.text.contains(it));
            let imports = if may_have_one { source.rust()?.imports() } else { Vec::new() };
            if imports.iter().any(|it| {
                it.is_glob
                    && !it.visibility.is_empty()
                    && modules.condition(&source.path, &it.condition)
                        != modules.condition(&source.path, &Cfg::TRUE)
                    && it.path.iter().find(|it| !it.is_empty()).is_some_and(is_foreign)
            }) {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// The entry's condition, with the features that its crate is never built without.
    fn built_under(&self, entry: &Entry) -> Cfg {
        let placements = self.modules.placements(&entry.owner);
        let required =
            placements.first().into_iter().flat_map(|it| &self.modules.target(it).requires);
        required.fold(entry.condition.clone(), |all, it| all.and(Cfg::Atom(it.clone())))
    }

    /// `condition` with every atom but features as the server has it.
    fn by_features(&self, condition: &Cfg) -> Cfg {
        condition.map(&|leaf| match leaf {
            Cfg::Atom(atom) if atom.feature().is_none() => match self.modules.project.usual(atom) {
                Some(true) => Cfg::TRUE,
                _ => Cfg::TRUE.negated(),
            },
            _ => leaf.clone(),
        })
    }

    /// Whether the default features may put the symbol's type or module in another's place, or
    /// another in its place, by an import or an alias that the server does not see.
    fn is_owner_swapped(&self, anchor: usize) -> Result<bool> {
        let (Inquiry { session, view, modules, .. }, entry) = (*self, &self.entries[anchor]);
        let (project, declaration) = (&modules.project, entry.declaration.as_ref());
        let module = || modules.placements(&entry.owner).first()?.module.last();
        let owner = declaration.and_then(|it| Some(&it.parent()?.name)).or_else(module);
        let is_shared = declaration.is_some_and(|it| !it.kind.is_local());
        let Some(owner) = owner.filter(|_| is_shared && project.departs_from_default()) else {
            return Ok(false);
        };
        let configurations = [CfgOverrides::default(), CfgOverrides::default_features()];
        for source in modules.containing(session.files(), view, Needle::Word(owner))? {
            if !source.text.contains("cfg") {
                continue;
            }
            let file = source.rust()?;
            let aliases = file.declarations().into_iter().filter(|it| it.kind == Kind::Type);
            let aliases = aliases.map(|it| {
                let names_it = whole_words(&source.text[it.range], owner).next().is_some();
                (file.condition_at(it.name_range.start()), names_it)
            });
            let imports = file.imports().into_iter();
            let imports = imports.map(|it| (it.condition, it.path.contains(owner)));
            let (mut is_lost, mut is_named) = (false, false);
            for (own, names_it) in imports.chain(aliases) {
                let condition = modules.condition(&source.path, &own);
                let [loaded, by_default] =
                    configurations.each_ref().map(|it| it.holds(project, &condition));
                is_lost |= by_default && !loaded;
                is_named |= loaded != by_default && names_it;
            }
            if is_lost && is_named {
                return Ok(true);
            }
        }
        Ok(false)
    }
}
