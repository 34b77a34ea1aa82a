//! The toy language's ledger, and its parts of `rename` and `delete`.

use std::path::PathBuf;
use std::sync::Arc;

use refactor_syntax::{Declaration, NameRole};
use refactor_text::Edit;

use super::language::Toy;
use crate::api::Result;
use crate::api::report::Site;
use crate::operations::delete::current;
use crate::semantics::{
    Deletion, Exposure, Ledger, Name, Occurrence, Respelling, Session, Symbol, Verdict,
};
use crate::workspace::{Draft, Sequence, Source, View};

/// A member, as in `x.name`, is unresolved.
pub(super) fn ledger(toy: &Toy, session: &Session, view: &View, declared: &Name) -> Result<Ledger> {
    let mut ledger = Ledger { name: declared.text().into(), ..Ledger::default() };
    for (id, token) in toy.spelled(session, view, declared.text())?.into_iter().enumerate() {
        let meant = token.declaration(session, view).map(|it| it.name.location());
        if token.name.location() == declared.location() {
            ledger.anchor = id;
        }
        ledger.verdicts.push(match token.name.role {
            NameRole::Member => Verdict::Unresolved("its receiver is unknown".into()),
            _ if meant == Some(declared.location()) => Verdict::This,
            _ => Verdict::Other,
        });
        let Name { source, range, .. } = token.name;
        ledger.occurrences.push(Occurrence {
            declaration: source.declarations()?.into_iter().find(|it| it.name_range == range),
            source,
            range,
            is_resolved: meant.is_some(),
            is_code: true,
            is_optional: false,
            is_decided: false,
            follows: None,
        });
    }
    Ok(ledger)
}

pub(super) struct ToySymbol(pub Ledger);

impl Symbol for ToySymbol {
    fn ledger(&self) -> &Ledger {
        &self.0
    }

    fn ledger_mut(&mut self) -> &mut Ledger {
        &mut self.0
    }

    fn prepare_rename(&mut self, _: &str) -> Result<()> {
        Ok(())
    }

    /// Something outside calls `main` by its name.
    fn exposure(&self, _: &str) -> Result<Exposure> {
        let site = || self.0.occurrences[self.0.anchor].site().noted("it is the entry point");
        Ok(Exposure {
            sites: Vec::from_iter((self.0.name == "main").then(site)),
            ..Exposure::default()
        })
    }

    fn respelling(&self, id: usize, new_name: &str) -> Result<Option<Respelling>> {
        let (range, (before, after)) = (self.0.occurrences[id].range, Default::default());
        Ok(Some(Respelling { range, before, name: new_name.into(), after }))
    }

    fn dependents(&self) -> Result<Vec<PathBuf>> {
        Ok(Vec::new())
    }

    fn mentions(&self) -> Vec<Site> {
        Vec::new()
    }
}

pub(super) struct ToyDeletion<'a> {
    pub session: &'a Session<'a>,
    pub source: Arc<Source>,
    pub declaration: Declaration,
    pub ledger: Ledger,
}

impl Deletion for ToyDeletion<'_> {
    fn declarations(&self) -> Result<Vec<Declaration>> {
        Ok(vec![self.declaration.clone()])
    }

    fn ledger(&mut self, _: &Declaration) -> Result<Ledger> {
        Ok(self.ledger.clone())
    }

    fn holds(&self, _: usize, it: &Occurrence) -> bool {
        self.takes(it)
    }

    fn takes(&self, it: &Occurrence) -> bool {
        it.source.path == self.source.path && self.declaration.range.contains_range(it.range)
    }

    fn record(&mut self, _: &Ledger) -> Result<Option<String>> {
        Ok(None)
    }

    fn remove(&self, steps: &mut Sequence) -> Result<()> {
        let mut draft = Draft::default();
        if let Some((source, it)) = current(self.session, steps, &self.source, &self.declaration)? {
            draft.edit(&source, Edit::delete(it.range));
        }
        steps.push(draft.finish(self.session.files(), &steps.view, String::new())?);
        Ok(())
    }
}
