//! Traits, which work by being in scope. With two in scope that have a member of one name, a call may
//! become ambiguous, and the server would not say so.

use std::rc::Rc;

use refactor_syntax::rust::Word;
use refactor_syntax::{Declaration, Kind};

use super::{Item, Job};
use crate::api::Result;
use crate::languages::rust::{EXTENSIONS, Module, TraitInScope, Traits, prelude};

/// The code that will share a scope with the moved text.
#[derive(Default)]
pub(super) struct Neighbours {
    /// The destination, and the modules that take its names by a glob.
    pub modules: Vec<Rc<Module>>,
    pub traits: Vec<TraitInScope>,
}

impl Neighbours {
    pub fn of(job: &Job) -> Result<Self> {
        let Some(there) =
            job.to.existing().filter(|_| job.moved.iter().any(|it| it.kind != Kind::Module))
        else {
            return Ok(Self::default());
        };
        Ok(Self { modules: job.scopes.heirs(there), traits: job.scopes.traits_in(there)? })
    }
}

impl Job<'_> {
    fn as_a_trait(&self, item: &Declaration) -> Option<TraitInScope> {
        let declared = Some((self.from.source.clone(), item.clone()));
        (item.kind == Kind::Trait).then(|| TraitInScope { name: item.name.clone(), declared })
    }

    /// The calls in `module` that stay, and that have the name of one of these members.
    fn calls_of(&self, module: &Module, members: &[String]) -> Vec<Word> {
        members
            .iter()
            .flat_map(|name| self.staying_words(module, name))
            .filter(Word::may_need_a_trait)
            .collect()
    }

    /// The neighbours' calls that a trait would be a new candidate for.
    pub(super) fn calls_met_by(
        &self,
        arriving: &TraitInScope,
        neighbours: &Neighbours,
    ) -> Vec<(Rc<Module>, Vec<Word>)> {
        if neighbours.modules.is_empty() || neighbours.traits.iter().any(|it| it.is(arriving)) {
            return Vec::new();
        }
        let members = arriving.members();
        let calls = neighbours.modules.iter().map(|it| (it.clone(), self.calls_of(it, &members)));
        calls.filter(|(_, calls)| !calls.is_empty()).collect()
    }

    pub(super) fn require_harmless(
        &self,
        arriving: &TraitInScope,
        neighbours: &Neighbours,
    ) -> Result<()> {
        for (module, calls) in self.calls_met_by(arriving, neighbours) {
            let traits = self.session.traits_used(self.view, &module.source, &calls)?;
            self.require_no_rival(&module, &traits, arriving)?;
        }
        Ok(())
    }

    /// `called` are the traits that the moved text uses, and `in_scope` those that it has had around it.
    pub(super) fn require_unambiguous_calls(
        &self,
        called: &Traits,
        in_scope: &[TraitInScope],
        neighbours: &Neighbours,
    ) -> Result<()> {
        let is_new = |theirs: &&TraitInScope| {
            !called.calls.is_empty() && in_scope.iter().all(|it| !it.is(theirs))
        };
        for theirs in neighbours.traits.iter().filter(is_new) {
            self.require_no_rival(&self.from, called, theirs)?;
        }
        let mut own = self.moved.iter().filter_map(|it| self.as_a_trait(it));
        own.try_for_each(|it| self.require_harmless(&it, neighbours))
    }

    fn require_no_rival(
        &self,
        module: &Module,
        called: &Traits,
        rival: &TraitInScope,
    ) -> Result<()> {
        let Some((_, declared)) = &rival.declared else { return Ok(()) };
        let members = rival.members();
        // Any trait is written to live beside those of the prelude.
        let is_contested = |(owner, call): &&(String, Word)| {
            members.contains(&call.name)
                && *owner != declared.name
                && !prelude::has(owner)
                && call.occurrence.qualifier.last() != Some(owner)
        };
        let Some((owner, call)) = called.calls.iter().find(is_contested) else { return Ok(()) };
        let message = format!(
            "in `{}`, `{}` could mean that of `{owner}` or that of `{}`",
            self.to.path, call.name, declared.name
        );
        self.session.task.require_compiler(message, module.source.site(call.start()))
    }
}

impl Item<'_> {
    /// If the item is a trait: the modules that have it in scope without importing it by name, each
    /// with the calls that need it.
    pub(super) fn silent_users(&self) -> Result<Vec<(Rc<Module>, Vec<Word>)>> {
        let Some(own) = self.as_a_trait(self.item) else { return Ok(Vec::new()) };
        let (members, mut found) = (own.members(), Vec::new());
        let mut sources = self.session.files().containing(self.view, EXTENSIONS, "*")?;
        sources.retain(|it| {
            it.path != self.from.source.path && members.iter().any(|name| it.text.contains(name))
        });
        for module in
            sources.iter().chain([&self.from.source]).flat_map(|it| self.scopes.in_file(&it.path))
        {
            if self.old_route(&module).is_some_and(|it| !self.is_kept_public(&it)) {
                let mut traits = self.session.traits_used(
                    self.view,
                    &module.source,
                    &self.calls_of(&module, &members),
                )?;
                let calls =
                    [traits.by_name.remove(&own.name).unwrap_or_default(), traits.unknown].concat();
                found.extend((!calls.is_empty()).then_some((module, calls)));
            }
        }
        Ok(found)
    }
}
