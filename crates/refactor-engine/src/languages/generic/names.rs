//! What names mean, as the server and the syntax tree tell.

use std::collections::{BTreeMap, HashMap};
use std::path::Path;
use std::sync::Arc;

use refactor_syntax::{NameRole, Usage, tree};
use refactor_text::{Position, TextRange, TextSize, whole_words};

use super::Generic;
use super::tokens::{Target, Token};
use super::uses::Uses;
use crate::api::Result;
use crate::semantics::{
    Binding, Bindings, Candidate, ChangedSymbol, Clash, Found, Language, Name, Problem, Question,
    Session, Support,
};
use crate::workspace::{Location, Source, View};

/// No file can be below it.
const NOT_INSTALLED: &str = "/dev/null";

pub(super) fn names_in(source: &Arc<Source>, ranges: &[TextRange]) -> Result<Option<Vec<Name>>> {
    let Some(language) = source.language else { return Ok(None) };
    let found =
        tree::names_in(language, &source.text, ranges).map_err(|it| source.past_limit(it))?;
    let name = |(range, role)| Name {
        source: source.clone(),
        range,
        role,
        support: Support::Diagnosed,
        is_qualified: false,
    };
    Ok(found.map(|it| it.into_iter().map(name).collect()))
}

pub(super) fn namesakes(
    session: &Session,
    language: &dyn Language,
    view: &View,
    name: &str,
    provider: Option<&Name>,
) -> Result<Vec<Name>> {
    let sources = match provider.filter(|it| it.role != NameRole::Declaration) {
        Some(local) => vec![local.source.clone()],
        None => language.search(session, view, name)?,
    };
    let mut found = Vec::new();
    for source in &sources {
        let words: Vec<_> = whole_words(&source.text, name).collect();
        found.extend(names_in(source, &words)?.into_iter().flatten());
    }
    let is_bare = provider.is_some_and(|it| it.role != NameRole::Declaration);
    found.retain(|it| !(it.provides() || is_bare && it.role == NameRole::Member));
    Ok(found)
}

pub(super) fn resolve(
    session: &Session,
    language: &dyn Language,
    view: &View,
    tokens: &[Location],
) -> Result<Vec<Vec<Found>>> {
    let questions = tokens.iter().map(|Location { path, offset }| {
        Ok(Question {
            source: session.files().require(view, path)?,
            served: path.clone(),
            offset: *offset,
        })
    });
    let questions = questions.collect::<Result<Vec<_>>>()?;
    let mut sources: Vec<_> = questions.iter().map(|it| it.source.clone()).collect();
    sources.dedup_by(|a, b| a.path == b.path);
    session.open_in_server(language, &sources)?;
    session.definitions(view, &questions)
}

/// Two files' imports of one package are the same thing, so an answer that is an import gives way to
/// what it imports.
pub(super) fn through_imports(
    session: &Session,
    language: &Generic,
    view: &View,
    mut answers: Vec<Vec<Found>>,
) -> Result<Vec<Vec<Found>>> {
    let (mut imports, mut asked) = (HashMap::new(), BTreeMap::<Location, Vec<usize>>::new());
    for (index, answer) in answers.iter().enumerate() {
        let [Found::Inside(source, range)] = &answer[..] else { continue };
        if !imports.contains_key(&source.path) {
            imports.insert(source.path.clone(), language.specifics.opaque_imports(source)?);
        }
        if let Some((_, path)) = imports[&source.path].iter().find(|it| it.0.contains_range(*range))
        {
            asked.entry(source.location(*path)).or_default().push(index);
        }
    }
    if !asked.is_empty() {
        let imported = resolve(session, language, view, &Vec::from_iter(asked.keys().cloned()))?;
        for (indexes, found) in asked.into_values().zip(imported) {
            indexes.into_iter().for_each(|it| answers[it].clone_from(&found));
        }
    }
    Ok(answers)
}

/// Where a package is not installed, the server gives the import itself as the declaration. The package
/// and the imported name take its place, since they are the same in every file.
pub(super) fn by_package(
    session: &Session,
    language: &Generic,
    view: &View,
    tokens: &[Location],
    mut answers: Vec<Vec<Found>>,
) -> Result<Vec<Vec<Found>>> {
    let Some(project) = language.project(session, view)? else { return Ok(answers) };
    for (token, answer) in tokens.iter().zip(&mut answers) {
        let [Found::Inside(source, range)] = &answer[..] else { continue };
        if source.path == token.path
            && project.paths.contains(&token.path)
            && let Some(name) = project.foreign_import(&*project.module(&token.path)?, *range)
        {
            *answer = vec![Found::Outside(
                Path::new(NOT_INSTALLED).join(name),
                Position { line: 0, column: 0 },
            )];
        }
    }
    Ok(answers)
}

/// Makes the symbol's ledger again, on the new text.
pub(super) fn bindings(
    session: &Session,
    after: &View,
    symbol: &ChangedSymbol,
) -> Result<Bindings> {
    let source = session.files().require(after, &symbol.anchor.path)?;
    let range = TextRange::at(symbol.anchor.offset, TextSize::of(&symbol.name));
    let mut uses = Uses::gather(session, after, &Candidate { source, range, declaration: None })?;
    let is_expected: Vec<_> =
        uses.tokens.iter().map(|it| symbol.expected.contains(&it.location())).collect();
    // To come to satisfy one more interface is what many a rename is for.
    for (id, token) in uses.tokens.iter_mut().enumerate() {
        token
            .implements
            .retain(|it| it.token().is_some_and(|it| is_expected[it] && is_expected[id]));
    }
    uses.takes_strings = symbol.is_renamed();
    uses.judge();
    let rival = |token: &Token| {
        let mut others =
            token.targets.iter().filter_map(Target::token).filter(|id| !is_expected[*id]);
        let other = others.find(|id| uses.tokens[*id].location() != token.location())?;
        Some(Found::Inside(uses.tokens[other].source.clone(), uses.tokens[other].range))
    };
    let clash = |token: &Token, problem| Clash {
        location: token.location(),
        name: symbol.name.clone(),
        problem,
        rival: rival(token),
    };
    let mut bindings = Bindings::default();
    for (id, token) in uses.tokens.iter().enumerate().filter(|(_, it)| it.usage != Usage::Prose) {
        let binding = match uses.verdicts[id].is_ours() {
            _ if is_expected[id] && (token.targets.is_empty() || token.is_guessed) => {
                Binding::Nothing
            }
            true if !is_expected[id] && token.declaration.is_some() => {
                bindings.clashes.push(clash(token, Problem::Overrides));
                continue;
            }
            true => Binding::This,
            false => Binding::Other(rival(token)),
        };
        bindings.tokens.push((token.location(), binding));
    }
    if let Some(Target::Outside(..)) = uses.origin {
        bindings.clashes.push(clash(&uses.tokens[uses.start], Problem::OverridesOutside));
    }
    Ok(bindings)
}
