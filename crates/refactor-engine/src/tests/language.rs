//! A toy language, and the shortest example of one. Like rust-analyzer, it reports a wrong number
//! of arguments, but not a name that does not resolve.

use std::sync::Arc;

use refactor_lsp::Profile;
use refactor_process::Budget;
use refactor_syntax::{Declaration, NameRole};
use refactor_text::{TextRange, TextSize, is_word_char, whole_words};

use super::scopes::{Token, tokens};
use super::symbol::{ToyDeletion, ToySymbol, ledger};
use crate::api::report::Severity;
use crate::api::{Error, ErrorKind, Result};
use crate::semantics::{
    Aliases, Binding, Bindings, Candidate, ChangedSymbol, Clash, Compiled, Compiler, Deletion,
    Diagnostics, Finding, Found, Language, Name, Problem, Proposed, Question, Scope, Session,
    Symbol, ambiguous,
};
use crate::workspace::{Location, Settings, Source, View};

pub(super) struct Toy(Profile);

impl Toy {
    /// The lookup of symbols takes the default language for Rust, so an idle toy holds that place.
    pub fn registered(settings: &Settings) -> Vec<Box<dyn Language>> {
        let toy = |name| Box::new(Self(settings.profile(name).unwrap())) as _;
        vec![toy("rust"), toy("python")]
    }

    pub fn spelled(&self, session: &Session, view: &View, name: &str) -> Result<Vec<Token>> {
        let sources = self.search(session, view, name)?;
        Ok(sources.iter().flat_map(tokens).filter(|it| it.name.text() == name).collect())
    }
}

fn token_at(source: &Arc<Source>, offset: TextSize) -> Option<Token> {
    tokens(source).into_iter().find(|it| it.name.range.contains(offset))
}

impl Language for Toy {
    fn profile(&self) -> &Profile {
        &self.0
    }

    fn search(&self, session: &Session, view: &View, word: &str) -> Result<Vec<Arc<Source>>> {
        let mut found = session.files().containing(view, &["py"], word)?;
        found.retain(|it| self.owns(&it.path));
        found.retain(|it| word.is_empty() || whole_words(&it.text, word).next().is_some());
        Ok(found)
    }

    fn question(&self, _: &Session, _: &View, of: &Arc<Source>, at: TextSize) -> Result<Question> {
        Ok(Question { source: of.clone(), served: of.path.clone(), offset: at })
    }

    /// So that the checks start no server for it.
    fn is_required(&self) -> bool {
        true
    }

    fn undeclared(&self, _: &Session, _: &View, _: &str) -> Result<Vec<Candidate>> {
        Ok(Vec::new())
    }

    fn symbol<'a>(
        &'a self,
        session: &'a Session<'a>,
        view: &'a View,
        given: &str,
        candidates: Vec<Candidate>,
        _: Aliases,
    ) -> Result<Box<dyn Symbol + 'a>> {
        let [only] = &candidates[..] else { return Err(ambiguous(given, &candidates)) };
        let token = token_at(&only.source, only.range.start()).unwrap();
        let declared = token.declaration(session, view).unwrap_or(token).name;
        Ok(Box::new(ToySymbol(ledger(self, session, view, &declared)?)))
    }

    fn identifier<'a>(&self, given: &'a str) -> Result<&'a str> {
        let is_valid = !given.is_empty() && given.chars().all(is_word_char);
        is_valid.then_some(given).ok_or_else(|| {
            Error::new(ErrorKind::Input, "that is no identifier", "choose another name")
        })
    }

    fn deletion<'a>(
        &'a self,
        session: &'a Session<'a>,
        view: &'a View,
        source: &Arc<Source>,
        declaration: &Declaration,
    ) -> Result<Box<dyn Deletion + 'a>> {
        let declared = token_at(source, declaration.name_range.start()).unwrap().name;
        let ledger = ledger(self, session, view, &declared)?;
        let (source, declaration) = (source.clone(), declaration.clone());
        Ok(Box::new(ToyDeletion { session, source, declaration, ledger }))
    }

    fn names_in(
        &self,
        _: &Session,
        _: &View,
        source: &Arc<Source>,
        ranges: &[TextRange],
    ) -> Result<Option<Vec<Name>>> {
        let overlaps = |name: &Name| {
            ranges.iter().any(|it| it.intersect(name.range).is_some_and(|it| !it.is_empty()))
        };
        Ok(Some(tokens(source).into_iter().map(|it| it.name).filter(overlaps).collect()))
    }

    fn namesakes(
        &self,
        session: &Session,
        view: &View,
        name: &str,
        _: Option<&Name>,
    ) -> Result<Vec<Name>> {
        let all = self.spelled(session, view, name)?.into_iter().map(|it| it.name);
        Ok(all.filter(|it| matches!(it.role, NameRole::Use | NameRole::Import)).collect())
    }

    fn resolve(&self, session: &Session, view: &View, at: &[Location]) -> Result<Vec<Vec<Found>>> {
        let resolve = |at: &Location| {
            let token = token_at(&session.files().require(view, &at.path)?, at.offset);
            let declaration = token.and_then(|it| it.declaration(session, view));
            Ok(Vec::from_iter(declaration.map(Token::found)))
        };
        at.iter().map(resolve).collect()
    }

    fn bindings(
        &self,
        session: &Session,
        proposed: Proposed,
        symbol: &ChangedSymbol,
    ) -> Result<Bindings> {
        let binding = |token: &Token| match token.declaration(session, proposed.after) {
            Some(it) if it.name.location() == symbol.anchor => Binding::This,
            Some(it) => Binding::Other(Some(it.found())),
            None => Binding::Nothing,
        };
        let all = self.spelled(session, proposed.after, &symbol.name)?;
        let tokens = all.iter().map(|it| (it.name.location(), binding(it))).collect();
        Ok(Bindings { tokens, ..Bindings::default() })
    }

    fn clashes(&self, _: &Session, _: Proposed, arrivals: &[Name]) -> Result<Vec<Clash>> {
        let clash = |name: &Name| {
            let own = token_at(&name.source, name.range.start())?;
            let twin =
                own.providers().find(|it| it.scope == own.scope && it.name.range != name.range);
            let (problem, rival) = (Problem::DeclaredTwice, Some(twin?.found()));
            Some(Clash { location: name.location(), name: name.text().into(), problem, rival })
        };
        Ok(arrivals.iter().filter_map(clash).collect())
    }

    fn diagnoses_all_names(&self) -> bool {
        false
    }

    fn diagnostics(
        &self,
        session: &Session,
        view: &View,
        of: &[Arc<Source>],
    ) -> Result<Diagnostics> {
        let error = |call: Token| {
            let (given, taken) = (call.arity?, call.declaration(session, view)?.arity?);
            (call.name.role == NameRole::Use && given != taken).then(|| Finding {
                message: format!("`{}` takes {taken}, not {given}", call.name.text()),
                source: Some(call.name.source),
                range: call.name.range,
                severity: Severity::Error,
                code: Some("arity".into()),
            })
        };
        let findings = of.iter().flat_map(tokens).filter_map(error).collect();
        Ok(Diagnostics { findings, unreached: Vec::new() })
    }

    fn compiler<'t>(&self, _: &Session<'t>, _: Scope) -> Result<Box<dyn Compiler + 't>> {
        Ok(Box::new(NoCompiler))
    }
}

struct NoCompiler;

impl Compiler for NoCompiler {
    fn run(&self, _: &View, _: &Budget) -> Result<Compiled> {
        unreachable!("it has an obstacle")
    }

    fn obstacle(&self) -> Option<String> {
        Some("there is no compiler".into())
    }

    fn doubt(&self, _: &[Finding]) -> Option<String> {
        None
    }
}
