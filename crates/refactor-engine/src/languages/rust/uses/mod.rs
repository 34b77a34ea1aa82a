//! Filling the ledger of a Rust symbol.
//!
//! `entries` finds the tokens by syntax. `evidence` asks the server what each one means, first as
//! the files are, then through `probes` and `expansion`, which show it the code that it skips.
//! `verdicts` groups the answers into symbols, and `rules` settles what is left by syntax alone.

mod alternatives;
mod claims;
mod consumed;
mod corrections;
mod elimination;
mod entries;
mod evidence;
mod expansion;
pub(super) mod macro_made;
mod overlay;
mod probes;
mod rounds;
mod routed;
mod rules;
mod stand_ins;
mod subject;
mod verdicts;

use std::sync::Arc;

pub(crate) use entries::{Entry, collect};
pub(crate) use evidence::{Evidence, Inquiry, Target};
pub(crate) use overlay::{Overlay, Splice};
use refactor_syntax::Declaration;
use refactor_syntax::rust::{Cfg, Role};
pub(crate) use subject::Subject;

use crate::api::report::{CheckName, Site};
use crate::api::{Error, ErrorKind, Result, text};
use crate::languages::rust::{CfgOverrides, ModuleTree, RustSession};
use crate::semantics::{Aliases, Candidate, Ledger, Outcome, Question, Verdict, ambiguous};
use crate::workspace::View;

/// A symbol's ledger, with what only Rust knows of each occurrence.
pub(crate) struct Uses {
    pub ledger: Ledger,
    pub modules: Arc<ModuleTree>,
    /// One for each of the ledger's occurrences.
    pub entries: Vec<Entry>,
    pub evidence: Evidence,
    pub subject: Subject,
    /// Where the symbol is declared, if that is outside the workspace.
    pub foreign_origin: Option<String>,
    /// The imports that take its place under another `cfg`. They start out unresolved.
    pub stand_ins: Vec<usize>,
}

impl std::ops::Deref for Uses {
    type Target = Ledger;

    fn deref(&self) -> &Ledger {
        &self.ledger
    }
}

impl std::ops::DerefMut for Uses {
    fn deref_mut(&mut self) -> &mut Ledger {
        &mut self.ledger
    }
}

impl Uses {
    /// For the one symbol that `symbol` names, given what it could name. There is at least one candidate.
    pub fn among(
        session: &RustSession,
        view: &View,
        symbol: &str,
        mut candidates: Vec<Candidate>,
        aliases: Aliases,
    ) -> Result<Self> {
        let modules = session.modules(view)?;
        if !may_be_one(symbol, &candidates, &modules)? {
            return Err(ambiguous(symbol, &candidates));
        }
        // Asked at an impl, the server leaves out the trait and the other impls.
        candidates.sort_by_key(|it| {
            it.declaration
                .as_ref()
                .is_none_or(|it| it.parent().is_some_and(|parent| parent.implements.is_some()))
        });
        let ledger = Self::at(session, view, &candidates[0], aliases)?;
        let is_included = |candidate: &Candidate| {
            ledger
                .ours()
                .any(|(_, entry)| entry.is(&candidate.source.location(candidate.range.start())))
        };
        if candidates.iter().all(is_included) {
            Ok(ledger)
        } else {
            Err(ambiguous(symbol, &candidates))
        }
    }

    /// The ledger of the symbol that one token declares or uses.
    pub fn at(
        session: &RustSession,
        view: &View,
        token: &Candidate,
        aliases: Aliases,
    ) -> Result<Self> {
        session.start_server()?;
        let modules = session.modules(view)?;
        let mut entries =
            entries::collect_with_aliases(session, view, &modules, token.name(), aliases)?;
        let start = token.source.location(token.range.start());
        let anchor = entries.iter().position(|entry| entry.is(&start)).ok_or_else(|| {
            let message = format!("`{}` has no name that could be used anywhere", token.name());
            Error::new(
                ErrorKind::Unsupported,
                message,
                "name the type, the trait or a member instead",
            )
            .at([token.site()])
        })?;
        let mut found = None;
        session.task.check(CheckName::Positions, || {
            let inquiry = Inquiry { session, view, modules: &modules, entries: &entries };
            let anchor = inquiry.declaration_of(anchor)?;
            let (declared, claimed) =
                (entries[anchor].location(), claims::references(&inquiry, anchor)?);
            let claimed = claims::admit(&mut entries, claimed);
            let anchor = entries.partition_point(|entry| entry.location() < declared);
            let subject = Subject::of(&entries[anchor], &modules)?;
            let is_wanted = |(id, entry): (usize, &Entry)| {
                id == anchor
                    || claimed.contains(&id) && !entry.is_prose()
                    || subject.admits(entry, &modules) && !subject.is_private_from(entry, &modules)
            };
            let wanted: Vec<_> = entries.iter().enumerate().map(is_wanted).collect();
            let inquiry = Inquiry { session, view, modules: &modules, entries: &entries };
            claims::ask_for_rename_early(&inquiry, &wanted, anchor)?;
            let mut evidence = inquiry.gather(&wanted, anchor)?;
            evidence.add_claims(&claimed, anchor);
            found = Some((anchor, subject, wanted, evidence, claimed));
            Ok(Outcome::Passed)
        })?;
        let (anchor, subject, wanted, evidence, claimed) = found.expect("the check has passed");
        let inquiry = Inquiry { session, view, modules: &modules, entries: &entries };
        require_known(&entries[anchor], evidence.is_answered(anchor), &modules)?;
        let verdicts::Judgement { mut verdicts, foreign_origin, stand_ins } =
            verdicts::judge(&inquiry, &evidence, &wanted, anchor, &subject);
        corrections::order_macros(&entries, &evidence, &mut verdicts);
        corrections::follow_quoted_paths(&inquiry, &subject, &mut verdicts);
        rules::apply(&inquiry, &subject, &mut verdicts)?;
        for id in claimed.into_iter().filter(|&id| entries[id].is_prose()) {
            let reason = "the server lists it as a use, in text that is generated or no code of this workspace";
            verdicts[id] = Verdict::Unresolved(reason.into());
        }
        let occurrences =
            entries.iter().enumerate().map(|(id, it)| it.as_occurrence(evidence.is_answered(id)));
        let ledger = Ledger {
            name: entries[anchor].name.clone(),
            occurrences: occurrences.collect(),
            verdicts,
            anchor,
        };
        Ok(Self { ledger, modules, entries, evidence, subject, foreign_origin, stand_ins })
    }

    pub fn name(&self) -> &str {
        &self.entries[self.anchor].name
    }

    /// The entries that are this symbol.
    pub fn ours(&self) -> impl Iterator<Item = (usize, &Entry)> {
        self.entries.iter().enumerate().filter(|(id, _)| self.verdicts[*id].is_ours())
    }

    pub fn declarations(&self) -> impl Iterator<Item = (&Entry, &Declaration)> {
        self.ours().filter_map(|(_, entry)| Some((entry, entry.declaration.as_ref()?)))
    }

    pub fn unresolved(&self) -> impl Iterator<Item = (usize, &Entry, &str)> {
        self.entries.iter().zip(&self.verdicts).enumerate().filter_map(|(id, (entry, verdict))| {
            match verdict {
                Verdict::Unresolved(reason) => Some((id, entry, reason.as_str())),
                _ => None,
            }
        })
    }

    /// Where to ask the server about the symbol, if it sees the anchor as the files are.
    pub fn question(&self) -> Option<Question> {
        claims::question(&self.entries[self.anchor], &self.modules)
    }

    /// Refuses a symbol that is declared outside the root.
    pub fn require_own(&self, session: &RustSession) -> Result<()> {
        for (entry, _) in self.declarations() {
            session.files().confined(&entry.source.path)?;
        }
        let is_alias = self.entries[self.anchor].occurrence.role == Role::Alias;
        let Some(origin) = self.foreign_origin.as_ref().filter(|_| !is_alias) else {
            return Ok(());
        };
        let message = format!("`{}` is declared outside the root, {origin}", self.name());
        Err(Error::new(
            ErrorKind::OutsideRoot,
            message,
            "it can be changed only where it is declared",
        )
        .at([self.entries[self.anchor].site()]))
    }

    /// Words in comments and strings that spell the name.
    pub fn mentions(&self) -> Vec<Site> {
        let prose = self
            .entries
            .iter()
            .zip(&self.verdicts)
            .filter(|(_, verdict)| **verdict == Verdict::Prose)
            .map(|(entry, _)| entry);
        prose.filter(|entry| self.subject.reaches(entry)).map(Entry::site).collect()
    }
}

/// Whether it is worth asking the server if these are all one symbol.
fn may_be_one(symbol: &str, candidates: &[Candidate], modules: &ModuleTree) -> Result<bool> {
    let declarations: Vec<_> =
        candidates.iter().filter_map(|it| Some((it, it.declaration.as_ref()?))).collect();
    let Some((_, first)) = declarations.first().filter(|_| !symbol.contains('@')) else {
        return Ok(true);
    };
    if declarations.len() == 1
        || declarations
            .iter()
            .all(|(_, it)| it.owning_trait().is_some() && it.owning_trait() == first.owning_trait())
    {
        return Ok(true);
    }
    for (candidate, declaration) in &declarations {
        let is_gated =
            modules.condition_at(&candidate.source, candidate.range.start())? != Cfg::TRUE;
        if !is_gated && declaration.kind != refactor_syntax::Kind::Module
            || declaration.kind.namespace() != first.kind.namespace()
        {
            return Ok(false);
        }
    }
    Ok(true)
}

/// An empty answer proves nothing, so a server that does not know the symbol itself is not used.
fn require_known(anchor: &Entry, is_answered: bool, modules: &ModuleTree) -> Result<()> {
    let in_a_crate = !modules.placements(&anchor.owner).is_empty();
    let is_plain = anchor.is_plain_code()
        && !anchor.implements_trait()
        && CfgOverrides::default().holds(&modules.project, &anchor.condition);
    let (kind, problem, hint) = match anchor.declaration {
        _ if is_answered => return Ok(()),
        _ if !in_a_crate => (
            ErrorKind::Unsupported,
            "its file is in no crate of this workspace",
            text![
                "declare the file with `mod`, or use ",
                Flag::Root,
                " to work in its own workspace"
            ],
        ),
        Some(_) if is_plain => (
            ErrorKind::Server,
            "the language server gave an empty answer for it",
            text!["run ", Command::Check, " and ", Command::Doctor],
        ),
        Some(_) => return Ok(()),
        None => (
            ErrorKind::Unresolved,
            "the language server cannot tell what it refers to",
            "name the declaration instead".into(),
        ),
    };
    let message = format!(
        "`{}` at {} cannot be followed: {problem}",
        anchor.name,
        anchor.source.place(anchor.range.start())
    );
    Err(Error::new(kind, message, hint).at([anchor.site()]))
}

pub(crate) use claims::check_rename;
