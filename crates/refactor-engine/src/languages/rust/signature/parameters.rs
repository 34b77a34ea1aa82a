//! What a change of parameters means for the bodies that use them.

use refactor_syntax::Kind;
use refactor_syntax::rust::{Function, Place, Use, spell};
use refactor_text::{Edit, TextRange};

use super::change::Slot;
use super::{Declared, Job, unsupported};
use crate::api::request::Decisions;
use crate::api::{Result, text};
use crate::languages::rust::names::may_name_a_constant;
use crate::languages::rust::rename::RustSymbol;
use crate::languages::rust::uses::{Entry, Uses};
use crate::operations::rename;
use crate::operations::signature::{in_use, name_taken};
use crate::semantics::{Aliases, Candidate};
use crate::workspace::{Draft, Plan};

/// The uses of one parameter in one body.
pub(super) struct ParameterUses {
    pub entries: Vec<Entry>,
    /// Whether the server has resolved them all.
    pub is_certain: bool,
}

impl Job<'_> {
    /// For each declaration and each removed parameter. Refuses one that a body needs and gets nothing for.
    pub(super) fn uses_of_removed(&self) -> Result<Vec<Vec<ParameterUses>>> {
        let of = |declared @ (id, function): &Declared, index: usize| {
            let mut all = ParameterUses { entries: Vec::new(), is_certain: true };
            let is_replaced = self.change.is_bundled(index)
                || self.change.replacements.iter().any(|it| it.0 == index);
            let bindings = function.parameters[index].bindings.iter();
            for (name, range) in bindings.filter(|_| is_replaced || !self.entry(*id).is_optional())
            {
                self.add_uses(declared, name, *range, &mut all)?;
                if !all.entries.is_empty() && !is_replaced {
                    let hint = text![
                        "take those uses out of the body first, or give it a value with ",
                        Flag::Remove,
                        format!(" '{name} = EXPR'")
                    ];
                    return Err(in_use(
                        self.ledger.name(),
                        name,
                        all.entries.iter().map(Entry::site).collect(),
                        hint,
                    ));
                }
            }
            Ok(all)
        };
        let removed = &self.change.removed;
        self.declarations
            .iter()
            .map(|it| removed.iter().map(|index| of(it, *index)).collect())
            .collect()
    }

    /// The uses of a parameter, other than passing it on to the very parameter that is removed.
    fn add_uses(
        &self,
        declared: &Declared,
        name: &str,
        binding: TextRange,
        all: &mut ParameterUses,
    ) -> Result<()> {
        let entry = self.entry(declared.0);
        if name.starts_with('$') && declared.1.body.is_some() {
            return Err(unsupported(
                entry,
                "takes a parameter's name from its macro's caller",
                text!["change the macro with ", Command::Edit],
            ));
        }
        let recursive = self.uses.iter().filter(|(id, _)| self.is_in_body(*id, declared));
        let dropped: Vec<_> = recursive
            .filter_map(|(_, usage)| if let Use::Call(call) = usage { Some(call) } else { None })
            .flat_map(|call| {
                self.change
                    .removed
                    .iter()
                    .filter(|it| !self.change.is_bundled(**it))
                    .map(|index| call.list.entry(self.first_argument(call) + index))
            })
            .collect();
        let is_kept = |range: TextRange| !dropped.iter().any(|it| it.contains_range(range));
        if !self.mentions(declared, name)?.into_iter().any(is_kept) {
            return Ok(());
        }
        let ledger = self.ledger_of(declared, binding)?;
        let possible =
            ledger.ours().map(|(_, it)| it).chain(ledger.unresolved().map(|(_, it, _)| it));
        let uses =
            possible.filter(|it| it.occurrence.range != binding && is_kept(it.occurrence.range));
        all.entries.extend(uses.cloned());
        all.is_certain &= ledger.unresolved().next().is_none();
        Ok(())
    }

    /// The tokens of a body that could mean a variable `name`.
    pub(super) fn mentions(&self, (id, function): &Declared, name: &str) -> Result<Vec<TextRange>> {
        let (file, Some(body)) = (self.entry(*id).tree()?, function.body) else {
            return Ok(Vec::new());
        };
        if !file.text()[body].contains(name) {
            return Ok(Vec::new());
        }
        let occurrences = file.occurrences(name).into_iter().filter(|it| {
            body.contains_range(it.range)
                && it.place != Place::Prose
                && (it.argument_of.is_some()
                    || it.role.admits(Kind::Local, false, !it.qualifier.is_empty()))
        });
        Ok(occurrences.map(|it| it.range).collect())
    }

    fn ledger_of(&self, (id, _): &Declared, binding: TextRange) -> Result<Uses> {
        let entry = self.entry(*id);
        let range = entry.in_source(binding).unwrap_or(entry.range);
        let token = Candidate { source: entry.source.clone(), range, declaration: None };
        Uses::at(self.session, self.view, &token, Aliases::Ignore)
    }

    /// One plan for each renamed parameter of each declaration, all against the files as they are.
    pub(super) fn renames(&self, decisions: &Decisions) -> Result<Vec<Plan>> {
        let mut plans = Vec::new();
        for declared @ (_, function) in &self.declarations {
            self.require_distinct_names(declared)?;
            for slot in &self.change.slots {
                if let Some((binding, new)) = renaming(function, slot) {
                    plans.push(self.rename(declared, binding, &new, decisions)?);
                }
            }
        }
        Ok(plans)
    }

    fn rename(
        &self,
        declared: &Declared,
        (old, range): &(String, TextRange),
        new: &str,
        decisions: &Decisions,
    ) -> Result<Plan> {
        let entry = self.entry(declared.0);
        if self.mentions(declared, old)?.is_empty() && !self.could_clash(declared, new)? {
            let spelled = spell(new, entry.tree()?.edition()).unwrap_or_else(|_| new.to_owned());
            let mut draft = Draft::default();
            if let Some(range) = entry.in_source(*range) {
                draft.edit(&entry.source, Edit::replace(range, spelled));
            }
            return draft.finish(self.session.files(), self.view, String::new());
        }
        let ledger = self.ledger_of(declared, *range)?;
        let is_open = |id: &&String| ledger.unresolved().any(|(_, it, _)| it.id() == **id);
        let edit_site = decisions.edit_site.iter().filter(is_open).cloned().collect();
        let decisions = Decisions { edit_site, ..decisions.clone() };
        let mut symbol = RustSymbol { session: *self.session, view: self.view, uses: ledger };
        rename::plan_for(self.session, self.view, &mut symbol, new, &decisions)
    }

    fn require_distinct_names(&self, (id, function): &Declared) -> Result<()> {
        let (mut kept, mut given) = (Vec::new(), Vec::new());
        for slot in &self.change.slots {
            match (slot.origin, renaming(function, slot)) {
                (_, Some((_, new))) => given.push(new),
                (None, _) => given.push(slot.name.clone()),
                (Some(index), _) => {
                    kept.extend(function.parameters[index].bindings.iter().map(|it| &it.0))
                }
            }
        }
        let is_twice = |name: &&String| {
            *name != "_"
                && given.iter().chain(kept.iter().copied()).filter(|it| it == name).count() > 1
        };
        let Some(name) = given.iter().find(is_twice) else { return Ok(()) };
        let entry = self.entry(*id);
        Err(name_taken(&entry.name, name, entry.site()))
    }

    /// Whether a parameter `name` could capture something, or be read as a pattern for a constant.
    fn could_clash(&self, declared: &Declared, name: &str) -> Result<bool> {
        let is_item = may_name_a_constant(self.session, self.view, name)?;
        Ok(name != "_" && (is_item || !self.mentions(declared, name)?.is_empty()))
    }
}

/// The binding that a slot renames in one declaration, and its new name. A declaration with a name
/// of its own for the parameter keeps it, but `_name` follows `name`.
fn renaming<'a>(function: &'a Function, slot: &Slot) -> Option<(&'a (String, TextRange), String)> {
    let (parameter, former) = (&function.parameters[slot.origin?], slot.former_name.as_deref()?);
    let own = parameter.name.as_deref()?;
    let new = match own.strip_prefix('_') {
        _ if own == former => slot.name.clone(),
        Some(plain) if plain == former => format!("_{}", slot.name.trim_start_matches('_')),
        _ => return None,
    };
    Some((parameter.bindings.first()?, new)).filter(|(_, new)| new != own)
}
