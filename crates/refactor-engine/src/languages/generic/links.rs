//! What makes two declarations one symbol, though no use leads to both: overriding, implementing,
//! and the server's own rename.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use refactor_lsp::Profile;
use refactor_syntax::{Kind, Role};
use refactor_text::{EditSet, TextSize};

use super::tokens::{Half, Target, Token};
use super::uses::Uses;
use crate::api::Result;
use crate::semantics::{Candidate, Found, Proposal, Question, Session};
use crate::workspace::{Source, View};

impl Uses {
    pub(super) fn link_bases(
        &mut self,
        session: &Session,
        view: &View,
        profile: &Profile,
        mut sources: Vec<Arc<Source>>,
    ) -> Result<()> {
        sources.extend(self.files_that_may_mix(session, view, profile)?);
        sources.sort_by(|a, b| a.path.cmp(&b.path));
        sources.dedup_by(|a, b| a.path == b.path);
        let (mut probed, mut edits) = (view.clone(), HashMap::new());
        let (mut classes, mut questions) = (Vec::new(), Vec::new());
        for source in sources {
            let found = source.language.map(|it| it.inheritances(&source.text, &self.name));
            let mut found = found.unwrap_or_default();
            found.sort_by_key(|it| it.probe.range.start());
            let probes = EditSet::new(found.iter().map(|it| it.probe.clone()));
            let Some(probes) = probes.ok().filter(|_| !found.is_empty()) else { continue };
            let shown = session.files().source(source.path.clone(), probes.apply(&source.text));
            for (class, result) in found.iter().zip(probes.results()) {
                let members =
                    class.members.iter().filter_map(|it| self.token_at(&source.location(*it)));
                classes.push((members.collect::<Vec<_>>(), class.asked.len()));
                questions.extend(class.asked.iter().map(|at: &TextSize| Question {
                    source: shown.clone(),
                    served: source.path.clone(),
                    offset: result.start() + at,
                }));
            }
            probed.set(source.path.clone(), Some(shown));
            edits.insert(source.path.clone(), probes);
        }
        let mut answers = session.definitions(&probed, &questions)?.into_iter();
        for (members, count) in classes {
            let target = |found: Found| self.probed_target(session, found, &edits);
            let bases: Vec<_> = answers.by_ref().take(count).flatten().map(target).collect();
            for id in members.into_iter().chain(bases.iter().filter_map(Target::token)) {
                self.tokens[id].inherits.extend(bases.iter().cloned());
            }
        }
        Ok(())
    }

    /// A class that brings two bases together need not hold the name of the member that both have.
    fn files_that_may_mix(
        &self,
        session: &Session,
        view: &View,
        profile: &Profile,
    ) -> Result<Vec<Arc<Source>>> {
        let mixable =
            self.tokens.iter().filter(|it| it.source.language.is_some_and(|it| it.has_mixins()));
        let owners: BTreeSet<_> =
            mixable.filter_map(|it| Some(&it.declaration.as_ref()?.parent()?.name)).collect();
        if owners.is_empty() {
            return Ok(Vec::new());
        }
        let names_one = |source: &Source| owners.iter().any(|it| super::search::holds(source, it));
        super::search::sources(session, view, |path| profile.language_id(path).is_some(), names_one)
    }

    pub(super) fn link_implementations(
        &mut self,
        session: &Session,
        view: &View,
        profile: &Profile,
    ) -> Result<()> {
        let is_method =
            |it: &Token| it.declaration.as_ref().is_some_and(|it| it.kind == Kind::Method);
        let asked: Vec<_> =
            (0..self.tokens.len()).filter(|id| is_method(&self.tokens[*id])).collect();
        if !profile.links_implementations || asked.is_empty() {
            return Ok(());
        }
        let questions: Vec<_> = asked.iter().map(|id| self.tokens[*id].question()).collect();
        for (id, found) in asked.into_iter().zip(session.implementations(view, &questions)?) {
            self.tokens[id].implements =
                found.into_iter().map(|it| self.target(session, it, &EditSet::default())).collect();
        }
        Ok(())
    }

    /// A call that names a parameter may reach any override of its method.
    pub(super) fn link_parameters(&mut self, session: &Session, view: &View) -> Result<()> {
        let method_of = |token: &Token| {
            let (language, method) = (token.source.language?, token.within.as_ref()?);
            let is_own = token.role == Role::Parameter
                && method.kind == Kind::Method
                && method.body.is_none_or(|it| token.range.end() <= it.start())
                && !language.calls_implicitly(&method.name, method.kind);
            is_own.then(|| Candidate::declared(&token.source, method.clone()))
        };
        let Some(own) = self.ours().find_map(method_of) else { return Ok(()) };
        let namesakes: Vec<_> = (0..self.tokens.len())
            .filter_map(|id| Some((id, method_of(&self.tokens[id])?)))
            .filter(|(id, it)| it.name() == own.name() && !self.verdicts[*id].is_ours())
            .collect();
        if namesakes.is_empty() {
            return Ok(());
        }
        let methods = Self::gather(session, view, &own)?;
        for (id, method) in namesakes {
            let token = methods.token_at(&method.source.location(method.range.start()));
            if token.is_some_and(|it| methods.verdicts[it].is_ours()) {
                self.tokens[id].inherits.push(Target::Token(self.start));
            }
        }
        self.judge();
        Ok(())
    }

    /// Has the server rename the symbol to a name that nothing has, and notes which tokens that changes.
    pub(super) fn take_claims(&mut self, session: &Session, view: &View) -> Result<()> {
        let anchor = &self.tokens[self.start];
        // At shorthand, a server renames the variable.
        let declared = anchor.targets.iter().find_map(|it| Some(&self.tokens[it.token()?]));
        let is_plain_use = anchor.declaration.is_none() && !anchor.has_halves();
        let start = declared.filter(|it| is_plain_use && !it.has_halves()).unwrap_or(anchor);
        if start.role == Role::Package {
            return Ok(());
        }
        let fresh = format!("{}Probe0", self.name);
        let Some(proposals) =
            session.proposed_rename(view, start.question(), &fresh)?.filter(|it| !it.is_empty())
        else {
            return self.take_references(session, view, start.question());
        };
        for proposal in proposals {
            let Proposal::Edits(source, edits) = proposal else { continue };
            for edit in edits.edits().iter().filter(|it| it.new.contains(&fresh)) {
                // `x` may become `x: new` or `new as x` by an insertion on either side.
                let touched = |it: &Token| {
                    it.source.path == source.path && it.range.intersect(edit.range).is_some()
                };
                let half = match edit.new.split_once(':') {
                    Some((property, _)) if property.contains(&fresh) => Half::Property,
                    Some(_) => Half::Variable,
                    None => Half::Whole,
                };
                let (files, at) = (session.files(), edit.range.start());
                let earlier = self
                    .tokens
                    .partition_point(|it| (&it.source.path, it.range.end()) < (&source.path, at));
                match self.tokens.get_mut(earlier).filter(|it| touched(it)) {
                    Some(token) => token.claim = Some(half),
                    // An installed package, whose member the symbol overrides.
                    None if !files.is_tracked(&source.path)
                        && source.text.contains(&self.ledger.name) =>
                    {
                        let place =
                            Target::Outside(source.path.clone(), source.lines().line_of(at));
                        self.tokens[self.start].inherits.push(place);
                    }
                    None if files.is_ignored(&source.path)
                        && source.text.contains(&self.ledger.name) => {}
                    None => {
                        let problem = format!("`{}` is not there", self.name);
                        return Err(session.mismatch(&source, at, &problem));
                    }
                }
            }
        }
        Ok(())
    }

    fn take_references(&mut self, session: &Session, view: &View, start: Question) -> Result<()> {
        // Those of an alias are the references of what it stands for, in every file.
        let anchor = &self.tokens[self.start];
        if self.tokens.iter().any(|it| it.role == Role::Alias && it.targets == anchor.targets) {
            return Ok(());
        }
        for found in session.references(view, start)? {
            let id = self.target(session, found, &EditSet::default()).token();
            // Nothing tells which half of shorthand is meant.
            if let Some(id) = id.filter(|id| !self.tokens[*id].has_halves()) {
                self.tokens[id].claim = Some(Half::Whole);
            }
        }
        Ok(())
    }
}
