//! Every token with a name, accounted for through a server that may skip files and say nothing of it.
//!
//! Each file that holds the name is opened, and each token is asked for its definition. The server's
//! own rename is a claim on top of that: it knows of overrides and interfaces.

use std::collections::HashMap;
use std::path::PathBuf;

use refactor_lsp::Profile;
use refactor_syntax::{Kind, Language, Role, Usage};
use refactor_text::{EditSet, TextRange, TextSize, whole_words};

use super::owners::Reach;
use super::symbols::Symbols;
use super::tokens::{self, Target, Token};
use super::{Specifics, verdicts};
use crate::api::report::CheckName;
use crate::api::{Error, ErrorKind, Result, text};
use crate::semantics::{
    Candidate, Found, Ledger, Occurrence, Outcome, Session, Verdict, ambiguous,
};
use crate::workspace::{Location, View};

/// About how much Python is parsed in the time that its server takes for one token.
const BYTES_PARSED_PER_QUESTION: usize = 1000;

pub(crate) struct Uses {
    pub ledger: Ledger,
    /// One for each of the ledger's occurrences.
    pub tokens: Vec<Token>,
    pub symbols: Symbols,
    /// The token that the search began at.
    pub start: usize,
    /// Where the symbol is declared, or what it overrides, if that is not in a token of the workspace.
    pub origin: Option<Target>,
    /// Whether the symbol's name in a string that is run or looked up counts as settled. Only a
    /// rename knows what to write there.
    pub(super) takes_strings: bool,
    reach: Reach,
}

impl std::ops::Deref for Uses {
    type Target = Ledger;

    fn deref(&self) -> &Ledger {
        &self.ledger
    }
}

impl Uses {
    pub fn of(
        session: &Session,
        view: &View,
        symbol: &str,
        candidates: &[Candidate],
    ) -> Result<Self> {
        let ledger = Self::at(session, view, &candidates[0])?;
        let is_included = |it: &Candidate| {
            let id = ledger.token_at(&it.source.location(it.range.end() - TextSize::new(1)));
            id.is_some_and(|id| ledger.verdicts[id] != Verdict::Other)
        };
        if candidates.iter().all(is_included) {
            Ok(ledger)
        } else {
            Err(ambiguous(symbol, candidates))
        }
    }

    pub fn at(session: &Session, view: &View, candidate: &Candidate) -> Result<Self> {
        let ledger = Self::gather(session, view, candidate)?;
        let anchor = &ledger.tokens[ledger.start];
        let is_unknown =
            anchor.targets.is_empty() || anchor.is_guessed && anchor.declaration.is_none();
        if is_unknown && anchor.claim.is_none() {
            let (kind, hint) = match anchor.declaration {
                Some(_) => (
                    ErrorKind::Server,
                    text!["check that the file is part of its project, and run ", Command::Doctor],
                ),
                None => (ErrorKind::Unresolved, "name the declaration instead".into()),
            };
            let message = format!(
                "the language server knows nothing of `{}` at {}",
                ledger.name,
                anchor.source.place(anchor.range.start())
            );
            return Err(Error::new(kind, message, hint).at([anchor.site()]));
        }
        Ok(ledger)
    }

    /// The same, even if the server knows nothing of the token, as it may of a second declaration.
    pub fn gather(session: &Session, view: &View, candidate: &Candidate) -> Result<Self> {
        let language = session.require_language(&candidate.source)?;
        let profile = language.profile().clone();
        let name = candidate.name().trim_start_matches('#').to_owned();
        let mut ledger = Self {
            tokens: tokens::all(session, view, &profile, &name, &candidate.source)?,
            ledger: Ledger { name, ..Ledger::default() },
            symbols: Symbols::default(),
            start: 0,
            origin: None,
            takes_strings: false,
            reach: Reach::default(),
        };
        let start = candidate.source.location(candidate.range.end() - TextSize::new(1));
        ledger.start = ledger.token_at(&start).ok_or_else(|| {
            Error::new(
                ErrorKind::Unsupported,
                format!("`{}` is not a name in code", ledger.name),
                text!["use ", Command::Edit],
            )
            .at([candidate.site()])
        })?;
        session.task.check(CheckName::Positions, || {
            let sources: Vec<_> = ledger
                .tokens
                .chunk_by(|a, b| a.source.path == b.source.path)
                .map(|it| it[0].source.clone())
                .filter(|it| profile.language_id(&it.path).is_some())
                .collect();
            session.open_in_server(language, &sources)?;
            ledger.ask(session, view, &profile)?;
            ledger.probe(session, view, &profile)?;
            ledger.link_bases(session, view, &profile, sources)?;
            ledger.link_implementations(session, view, &profile)?;
            ledger.take_claims(session, view)?;
            ledger.judge();
            ledger.link_parameters(session, view)?;
            ledger.reach = ledger.find_reach(session, view)?;
            ledger.judge();
            Ok(Outcome::Passed)
        })?;
        Ok(ledger)
    }

    /// Settles the unresolved tokens in files that cannot see the declaration.
    pub(super) fn rule_out(
        &mut self,
        session: &Session,
        view: &View,
        specifics: &dyn Specifics,
    ) -> Result<()> {
        let (declarer, mut files) = (self.tokens[self.anchor].source.clone(), HashMap::new());
        for (token, verdict) in self.tokens.iter_mut().zip(&self.ledger.verdicts) {
            if matches!(verdict, Verdict::Unresolved(_)) {
                let is_apart = match files.get(&token.source.path) {
                    Some(known) => *known,
                    None => specifics.is_apart(session, view, &declarer, &token.source)?,
                };
                files.insert(token.source.path.clone(), is_apart);
                token.is_ruled_out = is_apart;
            }
        }
        self.judge();
        Ok(())
    }

    pub fn judge(&mut self) {
        self.symbols = Symbols::of(&self.tokens, self.start);
        (self.ledger.verdicts, self.origin) =
            verdicts::judge(&self.tokens, &self.symbols, self.reach);
        for (token, verdict) in self.tokens.iter().zip(&mut self.ledger.verdicts) {
            if token.usage == Usage::Dynamic && verdict.is_ours() && !self.takes_strings {
                *verdict = Verdict::Unresolved("it is in a string that is run or looked up".into());
            }
        }
        let (tokens, ids) = (&self.tokens, 0..self.tokens.len());
        let is_open = |id: &usize| {
            matches!(self.verdicts[*id], Verdict::Unresolved(_))
                && (tokens[*id].is_declaration()
                    || matches!(tokens[*id].role, Role::Import | Role::Borrowed))
        };
        let open = ids.clone().rev().filter(is_open).map(|id| (self.symbols.key(id), id));
        let open: HashMap<_, _> = open.collect();
        let occurrence = |id: usize| Occurrence {
            source: tokens[id].source.clone(),
            range: tokens[id].range,
            declaration: tokens[id].declaration.clone(),
            is_resolved: tokens[id].is_resolved() && self.verdicts[id].is_ours(),
            is_code: tokens[id].usage != Usage::Prose,
            is_optional: false,
            is_decided: false,
            follows: (open.get(&self.symbols.key(id)).copied())
                .filter(|it| self.verdicts[id] == Verdict::Other && !tokens[*it].has_halves()),
        };
        let occurrences = ids.clone().map(occurrence).collect();
        let plainest = ids.filter(|id| self.verdicts[*id].is_ours()).min_by_key(|id| {
            let it = &tokens[*id];
            (
                it.is_guessed,
                it.declaration.is_none(),
                it.usage != Usage::Name,
                !it.usage.is_code(),
                *id != self.start,
            )
        });
        (self.ledger.occurrences, self.ledger.anchor) =
            (occurrences, plainest.unwrap_or(self.start));
    }

    /// What kind of member of a type the symbol is, if it is one.
    pub fn member_kind(&self) -> Option<Kind> {
        verdicts::member_kind(&self.ours().collect::<Vec<_>>())
    }

    pub fn token_at(&self, location: &Location) -> Option<usize> {
        let after = self.tokens.partition_point(|it| {
            (&it.source.path, it.range.start()) <= (&location.path, location.offset)
        });
        after.checked_sub(1).filter(|id| {
            self.tokens[*id].source.path == location.path
                && self.tokens[*id].range.contains(location.offset)
        })
    }

    pub fn ours(&self) -> impl Iterator<Item = &Token> {
        self.tokens
            .iter()
            .zip(&self.verdicts)
            .filter(|(_, verdict)| verdict.is_ours())
            .map(|(token, _)| token)
    }

    /// Asks once for the tokens that share a binding. Where they are few, finding those costs more than
    /// asking, and is kept for a token that gets no answer.
    fn ask(&mut self, session: &Session, view: &View, profile: &Profile) -> Result<()> {
        let is_sparse = |file: &[Token]| {
            file[0].source.language == Some(Language::Python)
                && file.len() * BYTES_PARSED_PER_QUESTION < file[0].source.text.len()
        };
        let leaders = self.leaders(|file| !is_sparse(file));
        let known = (0..self.tokens.len()).filter(|id| !self.tokens[*id].is_unknown_to_servers());
        let (mut followers, first): (Vec<_>, Vec<_>) =
            known.partition(|id| leaders.contains_key(id));
        self.ask_about(session, view, profile, first)?;
        let is_open = |it: &Token| it.usage == Usage::Name && it.targets.is_empty();
        let late = self.leaders(|file| is_sparse(file) && file.iter().any(is_open));
        let unanswered = Vec::from_iter(late.iter().filter(|it| is_open(&self.tokens[*it.0])));
        for (id, leader) in followers.iter().map(|id| (id, &leaders[id])).chain(unanswered) {
            self.tokens[*id].targets = self.tokens[*leader].targets.clone();
        }
        followers.retain(|id| self.tokens[*id].targets.is_empty());
        self.ask_about(session, view, profile, followers)
    }

    /// For each token of those files, an earlier one that must mean the same.
    fn leaders(&self, is_wanted: impl Fn(&[Token]) -> bool) -> HashMap<usize, usize> {
        let mut leaders = HashMap::new();
        for file in self.tokens.chunk_by(|a, b| a.source.path == b.source.path) {
            let source = &file[0].source;
            let Some(language) = source.language.filter(|_| file.len() > 1 && is_wanted(file))
            else {
                continue;
            };
            let shared = language.one_binding(&source.text, &self.name).into_iter();
            let mut ids = shared
                .filter_map(|at| self.token_at(&source.location(at)))
                .filter(|id| self.tokens[*id].usage == Usage::Name);
            if let Some(leader) = ids.next() {
                leaders.extend(ids.map(|id| (id, leader)));
            }
        }
        leaders
    }

    fn ask_about(
        &mut self,
        session: &Session,
        view: &View,
        profile: &Profile,
        asked: Vec<usize>,
    ) -> Result<()> {
        let questions: Vec<_> = asked.iter().map(|id| self.tokens[*id].question()).collect();
        if questions.is_empty() {
            return Ok(());
        }
        let answers = session.definitions(view, &questions)?;
        let answers = answers.into_iter().zip(session.guesses(view, &questions)?);
        for (id, (mut found, is_guessed)) in asked.into_iter().zip(answers) {
            if profile.appends_signatures && found.len() > 1 && self.tokens[id].is_called_name() {
                found.pop();
            }
            // `**options` takes any argument, and may pass it on.
            if self.tokens[id].role == Role::Argument {
                found.retain(|it| spells(it, &self.name));
            }
            self.tokens[id].targets =
                found.into_iter().map(|it| self.target(session, it, &EditSet::default())).collect();
            self.tokens[id].is_guessed = is_guessed;
        }
        Ok(())
    }

    /// `probes` are what the server was shown in each file, besides its text.
    pub(super) fn probed_target(
        &self,
        session: &Session,
        found: Found,
        probes: &HashMap<PathBuf, EditSet>,
    ) -> Target {
        let inserted = match &found {
            Found::Inside(source, _) => probes.get(&source.path),
            Found::Outside(..) => None,
        };
        self.target(session, found, inserted.unwrap_or(&EditSet::default()))
    }

    /// A server may give the name's own range, or one around it with quotes or a keyword.
    pub(super) fn target(&self, session: &Session, found: Found, probes: &EditSet) -> Target {
        match found {
            Found::Outside(path, at) => Target::Outside(path, at.line),
            Found::Inside(source, range) => {
                let first_line = source.text[range].lines().next().unwrap_or_default();
                let is_whole_file =
                    range.start() == 0.into() && range.end() == TextSize::of(&*source.text);
                let word = whole_words(first_line, &self.name).next().filter(|_| !is_whole_file);
                let offset = range.start() + word.map_or(0.into(), TextRange::start);
                let location = source.location(probes.unmap(offset).unwrap_or(offset));
                match word.and_then(|_| self.token_at(&location)) {
                    Some(id) => Target::Token(id),
                    None if session.files().is_ignored(&location.path) => {
                        Target::Generated(location.path)
                    }
                    None => Target::Elsewhere(location),
                }
            }
        }
    }
}

/// Whether the line at which a place starts holds `name`.
pub(super) fn spells(found: &Found, name: &str) -> bool {
    let holds = |line: Option<&str>| line.is_some_and(|it| whole_words(it, name).next().is_some());
    match found {
        Found::Inside(source, range) => holds(source.text[*range].lines().next()),
        Found::Outside(path, at) => {
            std::fs::read_to_string(path).is_ok_and(|it| holds(it.lines().nth(at.line as usize)))
        }
    }
}
