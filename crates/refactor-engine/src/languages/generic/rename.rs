//! `rename`, outside Rust.
//!
//! ```text
//! const x = 1; f({ x })    ->    const y = 1; f({ x: y })
//! ```

use refactor_syntax::{Kind, Usage};
use refactor_text::{Edit, TextSize, is_word_char};

use super::bindings::Renamed;
use super::ledger::Ledger;
use super::tokens::{Half, Target, Token};
use super::{dependents, exposure};
use crate::api::report::CheckName;
use crate::api::request::Rename;
use crate::api::{Error, ErrorKind, Result, count, quoted};
use crate::languages::rust::uses::Verdict;
use crate::semantics::{Candidate, Session};
use crate::workspace::{Draft, Location, Plan, View};

pub(crate) fn plan(
    session: &Session,
    view: &View,
    request: &Rename,
    candidates: &[Candidate],
) -> Result<Plan> {
    let new = request.new_name.trim_start_matches('#');
    if new.is_empty()
        || new.starts_with(|c: char| c.is_ascii_digit())
        || !new.chars().all(|c| is_word_char(c) || c == '$')
    {
        return Err(Error::new(
            ErrorKind::Input,
            format!("`{new}` is not an identifier"),
            "give the new name alone, without a path",
        ));
    }
    let mut ledger = Ledger::of(session, view, &request.symbol, candidates)?;
    let old = ledger.name.clone();
    let summary = format!("rename `{old}` to `{new}`");
    if old == new {
        return Ok(Plan::new(summary, []));
    }
    require_own(&ledger)?;
    let command =
        format!("refactor rename {} {}", quoted(&request.symbol), quoted(&request.new_name));
    session
        .task
        .check(CheckName::Coverage, || ledger.settle(session, &request.decisions, &command))?;
    require_one_class(&ledger, new)?;
    exposure::allow(session, &old, exposure::of(session, view, &ledger, Some(new))?)?;
    let (mut draft, mut renamed) = (Draft::default(), Vec::new());
    for (token, before, after) in respellings(&ledger) {
        renamed.push((token, TextSize::of(&before)));
        draft.edit(&token.source, Edit::replace(token.range, format!("{before}{new}{after}")));
    }
    let mut plan = draft.finish(session, view, summary)?;
    let afterwards = |location: &Location, shift: TextSize| {
        plan.map(location).map(|it| Location { offset: it.offset + shift, ..it })
    };
    let tokens: Vec<_> = renamed
        .iter()
        .filter_map(|(token, shift)| Some((afterwards(&token.location(), *shift)?, *token)))
        .collect();
    let anchor = tokens.iter().min_by_key(|(_, it)| {
        (
            it.is_guessed,
            it.declaration.is_none(),
            it.usage != Usage::Name,
            !it.usage.is_code(),
            it.location() != ledger.tokens[ledger.anchor].location(),
        )
    });
    plan.renamed.extend(anchor.map(|(anchor, _)| Renamed {
        old: old.clone(),
        new: new.to_owned(),
        anchor: anchor.clone(),
        tokens: tokens.iter().map(|(location, it)| (location.clone(), it.is_resolved())).collect(),
    }));
    plan.declared = tokens
        .iter()
        .filter(|(_, it)| it.declaration.is_some())
        .map(|(location, _)| location.clone())
        .collect();
    plan.affected = ledger
        .tokens
        .iter()
        .filter(|it| it.usage != Usage::Prose)
        .map(|it| it.source.path.clone())
        .chain(dependents::of(session, view, &ledger)?)
        .collect();
    dependents::require_no_optional_match(session, view, &ledger, &plan, new)?;
    (plan.only_renames, plan.names) = (true, vec![old.clone(), new.to_owned()]);
    let prose = ledger.tokens.iter().zip(&ledger.verdicts).filter(|(_, it)| **it == Verdict::Prose);
    let mentions: Vec<_> = prose.map(|(it, _)| it.source.site(it.range.start())).collect();
    if !mentions.is_empty() {
        session.task.warn(
            "mention",
            format!(
                "{} of `{old}` in comments or strings left unchanged",
                count(mentions.len(), "mention")
            ),
            mentions,
        );
    }
    Ok(plan)
}

/// The tokens to rename, each with the text that goes before and after the new name.
fn respellings(ledger: &Ledger) -> Vec<(&Token, String, String)> {
    let (old, is_member) = (&ledger.name, ledger.member_kind().is_some());
    let respelling = |(id, token): (usize, &'_ Token)| {
        let by_decision = if is_member || token.usage == Usage::Pattern {
            Half::Property
        } else {
            Half::Variable
        };
        match token.has_halves().then(|| ledger.symbols.our_half(id).unwrap_or(by_decision)) {
            Some(Half::Property) => (id, String::new(), format!(": {old}")),
            Some(Half::Variable) => (id, format!("{old}: "), String::new()),
            _ => (id, String::new(), String::new()),
        }
    };
    let ours = ledger.tokens.iter().enumerate().filter(|(id, _)| ledger.verdicts[*id].is_ours());
    ours.map(respelling).map(|(id, before, after)| (&ledger.tokens[id], before, after)).collect()
}

/// A name that each class mangles in its own way is one name only inside one class.
fn require_one_class(ledger: &Ledger, new: &str) -> Result<()> {
    let language = ledger.tokens[ledger.anchor].source.language;
    if !language.is_some_and(|it| it.mangles(new)) {
        return Ok(());
    }
    let class = |token: &Token| {
        let around = token.declaration.as_ref().or(token.within.as_ref())?;
        let class = around.containers.iter().rfind(|it| it.kind == Kind::Class)?;
        Some((token.source.path.clone(), class.name.clone()))
    };
    let own = class(&ledger.tokens[ledger.anchor]);
    let Some(stray) = ledger.ours().find(|it| it.usage.is_code() && class(it) != own) else {
        return Ok(());
    };
    let message = format!(
        "`{new}` is private to the class that it is written in, so the name at {} would be another",
        stray.source.place(stray.range.start())
    );
    Err(Error::new(ErrorKind::Conflict, message, "start the name with one underscore")
        .at([stray.source.site(stray.range.start())]))
}

pub(super) fn require_own(ledger: &Ledger) -> Result<()> {
    let (anchor, name) = (&ledger.tokens[ledger.anchor], &ledger.name);
    let is_implicit = ledger.ours().any(|token| {
        let declared = token.source.language.zip(token.declaration.as_ref());
        declared.is_some_and(|(language, it)| language.calls_implicitly(name, it.kind))
    });
    let (kind, problem, hint) = match &ledger.origin {
        Some(Target::Outside(path, line)) => (
            ErrorKind::OutsideRoot,
            format!(
                "is declared outside the root, or overrides what is, at {}:{}",
                path.display(),
                line + 1
            ),
            "it can be changed only where it is declared",
        ),
        Some(Target::Generated(path)) => (
            ErrorKind::OutsideRoot,
            format!("is declared in {}, which git ignores, or overrides what is", path.display()),
            "name it in the source that this file is made from",
        ),
        Some(_) => (
            ErrorKind::Unsupported,
            "is a module, or has no declaration of that name".into(),
            "use `refactor batch` with move_file and edit steps",
        ),
        None if is_implicit => (
            ErrorKind::Unsupported,
            "is called by that name, by the language itself".into(),
            "move its body into a new function instead",
        ),
        None => return Ok(()),
    };
    Err(Error::new(kind, format!("`{name}` {problem}"), hint)
        .at([anchor.source.site(anchor.range.start())]))
}
