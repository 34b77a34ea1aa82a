//! What the tokens with a changed symbol's name mean afterwards, and the clashes that rust-analyzer
//! passes over in silence.

mod ambiguity;
mod duplicates;
mod globs;
mod macros;

use std::collections::BTreeSet;

use refactor_syntax::rust::{Role, Visibility};
use refactor_syntax::{Declaration, Kind};

use super::uses::{Entry, Evidence, Inquiry, Subject, Target, collect};
use crate::api::Result;
use crate::languages::rust::{RustSession, RustSource};
use crate::semantics::{Binding, Bindings, ChangedSymbol, Clash, Name, Problem, Proposed};
use crate::workspace::{Location, Plan};

/// The tokens that have the symbol's name after the change, and what they mean then.
struct Afterwards<'a> {
    inquiry: Inquiry<'a>,
    plan: &'a Plan,
    symbol: &'a ChangedSymbol<'a>,
    subject: Subject,
    evidence: Evidence,
    anchor: usize,
    /// The entries that should be the symbol.
    ours: BTreeSet<usize>,
}

pub(super) fn of(
    session: &RustSession,
    proposed: Proposed,
    symbol: &ChangedSymbol,
) -> Result<Bindings> {
    let modules = session.modules(proposed.after)?;
    let entries = collect(session, proposed.after, &modules, &symbol.name)?;
    let inquiry = Inquiry { session, view: proposed.after, modules: &modules, entries: &entries };
    let not_a_name = |location: &Location| {
        let clash = Clash {
            location: location.clone(),
            name: symbol.name.clone(),
            problem: Problem::NotAName,
            rival: None,
        };
        Ok(Bindings { clashes: vec![clash], ..Bindings::default() })
    };
    let Some(anchor) = inquiry.entry_at(&symbol.anchor) else { return not_a_name(&symbol.anchor) };
    let mut ours = BTreeSet::new();
    for location in &symbol.expected {
        match inquiry.entry_at(location) {
            Some(id) => _ = ours.insert(id),
            None if symbol.is_renamed() => return not_a_name(location),
            None => {}
        }
    }
    let subject = Subject::of(&entries[anchor], &modules)?;
    let is_wanted = |(id, entry): (usize, &Entry)| {
        ours.contains(&id) && !entry.is_prose() || subject.admits(entry, &modules)
    };
    let wanted: Vec<_> = entries.iter().enumerate().map(is_wanted).collect();
    let evidence = inquiry.gather(&wanted, anchor)?;
    let afterwards =
        Afterwards { inquiry, plan: proposed.plan, symbol, subject, evidence, anchor, ours };

    let mut bindings = Bindings::default();
    for (id, entry) in afterwards.entries() {
        // A move writes imports anew, and the server names only one of the things that each brings in.
        if symbol.is_renamed() || entry.tree()?.use_tree_at(entry.offset_in_tree()).is_none() {
            afterwards.record(id, entry, &mut bindings);
        }
        let is_due = wanted[id]
            && entry.declaration.is_none()
            && !entry.is_optional()
            && !entry.occurrence.in_string;
        bindings.unknown += usize::from(is_due && !afterwards.evidence.is_answered(id));
    }
    if symbol.is_renamed() {
        bindings.clashes.extend(duplicates::find(&afterwards)?);
        bindings.clashes.extend(ambiguity::find(&afterwards, proposed.before)?);
    }
    Ok(bindings)
}

pub(super) fn clashes(
    session: &RustSession,
    proposed: Proposed,
    arrivals: &[Name],
) -> Result<Vec<Clash>> {
    Ok(macros::redefined(session, proposed)?
        .into_iter()
        .chain(globs::ambiguous(session, proposed, arrivals)?)
        .collect())
}

impl Afterwards<'_> {
    pub fn entries(&self) -> impl Iterator<Item = (usize, &Entry)> {
        self.inquiry.entries.iter().enumerate().filter(|(_, entry)| !entry.is_prose())
    }

    pub fn is_ours(&self, target: &Target) -> bool {
        match target {
            Target::Entry(id) if self.ours.contains(id) => true,
            Target::File(_) => {
                self.subject.kind == Some(Kind::Module) && self.is_our_module(target)
            }
            // An alias means what it is an alias of.
            _ => {
                let is_alias = |id: usize| match &self.inquiry.entries[id] {
                    entry if id == self.anchor => entry.declaration.is_none(),
                    entry => entry.occurrence.role == Role::Alias,
                };
                let mut aliases = self.ours.iter().filter(|id| is_alias(**id));
                aliases.any(|id| self.evidence.targets(*id).any(|it| it == target))
            }
        }
    }

    fn is_our_module(&self, target: &Target) -> bool {
        let declarations = self
            .ours
            .iter()
            .map(|id| &self.inquiry.entries[*id])
            .filter(|entry| entry.declaration.is_some());
        let mut files = declarations.flat_map(|entry| {
            self.inquiry.modules.files_of(&entry.source, entry.range.start(), &entry.name)
        });
        files.any(|file| *target == Target::File(self.inquiry.session.files().real(&file.served)))
    }

    fn record(&self, id: usize, entry: &Entry, bindings: &mut Bindings) {
        let binding = match self.rival(id, entry) {
            _ if !self.ours.contains(&id) => {
                if self.is_captured(id, entry) {
                    Binding::This
                } else {
                    Binding::Other(None)
                }
            }
            Some(rival) if entry.declaration.is_some() && !entry.in_macro_body() => {
                return bindings.clashes.push(self.clash(id, Problem::BecomesPattern, rival));
            }
            Some(rival) => Binding::Other(self.inquiry.found(rival)),
            None if self.is_lost(id, entry) => Binding::Nothing,
            None => Binding::This,
        };
        bindings.tokens.push((entry.location(), binding));
    }

    /// What one of the symbol's own tokens means instead, under some configuration.
    fn rival(&self, id: usize, entry: &Entry) -> Option<&Target> {
        let is_import = matches!(entry.occurrence.role, Role::Import { .. });
        // The server names only one of the things that an import brings in. If ours is missing, its uses say so.
        if is_import && self.subject.visibility != Visibility::Public {
            return None;
        }
        // An import or a shorthand may rightly mean something else as well.
        let may_share = is_import || matches!(entry.occurrence.role, Role::Shorthand { .. });
        let strays = |answer: &&BTreeSet<Target>| match may_share {
            true => !answer.iter().any(|it| self.is_ours(it)),
            false => {
                answer.iter().any(|it| !matches!(it, Target::Generated(_)) && !self.is_ours(it))
            }
        };
        self.evidence.answers(id).iter().find(strays)?.iter().find(|it| !self.is_ours(it))
    }

    fn is_lost(&self, id: usize, entry: &Entry) -> bool {
        !self.evidence.is_answered(id)
            && entry.condition.is_possible()
            && (entry.declaration.is_none() || entry.implements_trait())
            && !entry.is_optional()
    }

    fn is_captured(&self, id: usize, entry: &Entry) -> bool {
        let is_alias = self.inquiry.entries[self.anchor].declaration.is_none();
        let means_the_original = is_alias
            && (!entry.occurrence.qualifier.is_empty() || entry.occurrence.scope.is_some());
        // An import of another namespace's item only gains ours. A duplicate is found elsewhere.
        let only_gains = matches!(entry.occurrence.role, Role::Import { .. })
            && self.evidence.targets(id).any(|it| !self.is_ours(it));
        !means_the_original && !only_gains && self.evidence.targets(id).any(|it| self.is_ours(it))
    }

    /// The declaration behind a target, wherever it is.
    pub fn declaration_of(&self, target: &Target) -> Option<Declaration> {
        match target {
            Target::Entry(id) => self.inquiry.entries[*id].declaration.clone(),
            Target::Outside(path, at) => {
                let source = self.inquiry.session.files().get(self.inquiry.view, path).ok()??;
                source.rust().ok()?.declaration_at(
                    source.lines().offset(&source.text, *at, refactor_text::Encoding::Utf8).ok()?,
                )
            }
            _ => None,
        }
    }

    fn clash(&self, id: usize, problem: Problem, rival: &Target) -> Clash {
        let location = self.inquiry.entries[id].location();
        Clash {
            location,
            name: self.symbol.name.clone(),
            problem,
            rival: self.inquiry.found(rival),
        }
    }
}
