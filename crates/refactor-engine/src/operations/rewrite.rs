//! `rewrite`: search and replace by syntax.
//!
//! ```text
//! 'Size::new($N).unwrap()' 'Size::of($N)'     Size::new(n + 1).unwrap()  ->  Size::of(n + 1)
//! ```

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use refactor_syntax::Language;
use refactor_syntax::patterns::{Match, Pattern, PatternError, ReplaceError, Search, Template};
use refactor_text::TextRange;

use super::signature::Rewrites;
use crate::api::report::{CheckName, Reference, Site, WarningKind};
use crate::api::request::Rewrite;
use crate::api::{Error, ErrorKind, Result, count, text};
use crate::semantics::{Aliases, Ledger, Session, Verdict, locate_in_language};
use crate::workspace::{Plan, Source, Substitution, View};

/// What `--language` takes. The languages in one row share their patterns, and need no choice.
const NAMES: [&[(&str, &[Language])]; 7] = {
    use Language::*;
    [
        &[("rust", &[Rust])],
        &[("python", &[Python])],
        &[
            ("typescript", &[TypeScript, Tsx, TypeScriptDeclarations]),
            ("javascript", &[JavaScript]),
        ],
        &[("go", &[Go])],
        &[("c", &[C]), ("cpp", &[Cpp])],
        &[("java", &[Java])],
        &[("shell", &[Shell])],
    ]
};

/// The name of the language's row.
fn family(language: Language) -> Option<&'static str> {
    let row = NAMES.iter().find(|row| row.iter().any(|it| it.1.contains(&language)))?;
    Some(row[0].0)
}

/// The pattern and the template, as one language reads them.
struct Rule {
    pattern: Pattern,
    template: Result<Option<Template>, PatternError>,
}

/// The files that are searched, with what that takes.
struct Scope {
    sources: Vec<Arc<Source>>,
    rules: BTreeMap<Language, Result<Rule, PatternError>>,
    only: Option<Ledger>,
}

struct Found<'a> {
    source: &'a Arc<Source>,
    rule: &'a Rule,
    search: Search<'a>,
}

pub(crate) fn list(session: &Session, request: &Rewrite) -> Result<()> {
    let references = session.with_resync(|| {
        let scope = Scope::of(session, &View::default(), request)?;
        let mut references = Vec::new();
        for Found { source, search, .. } in scope.search(session, request)? {
            references.extend(search.matches.iter().map(|it| {
                let ledger = scope.only.as_ref();
                let is_ours = |ledger: &Ledger| {
                    named(ledger, source, &search, it).any(|it| ledger.verdicts[it].is_ours())
                };
                let unresolved = ledger.is_some_and(|it| !is_ours(it));
                Reference { site: source.site(it.range.start()), unresolved }
            }));
        }
        Ok(references)
    })?;
    session.task.report.borrow_mut().references = Some(references);
    Ok(())
}

pub(crate) fn plan(session: &Session, view: &View, request: &Rewrite) -> Result<Plan> {
    let scope = Scope::of(session, view, request)?;
    let mut all = scope.search(session, request)?;
    if let Some(ledger) = &scope.only {
        session
            .task
            .check(CheckName::Coverage, || settle(session, request, ledger.clone(), &mut all))?;
    }
    let (mut rewrites, mut substitutions, mut spread) =
        (Rewrites::<()>::new(), BTreeMap::new(), Vec::new());
    for Found { source, rule, mut search } in all {
        session.task.budget.check()?;
        let template = rule.template.as_ref().map_err(|it| malformed("template", it))?;
        let Some(template) = template else { continue };
        spread.extend(
            search
                .matches
                .extract_if(.., |it| it.has_spread)
                .map(|it| source.site(it.range.start())),
        );
        let replacement = search.replace(template).map_err(|it| refusal(source, it))?;
        replacement.rewrites.into_iter().for_each(|it| rewrites.write(source, it));
        let made = replacement.substitutions.into_iter();
        let made = made.map(|it| Substitution { range: it.range, operands: it.operands });
        substitutions.insert(source.path.clone(), made.collect::<Vec<_>>());
    }
    if !spread.is_empty() {
        let message = format!(
            "{} left unchanged, where one `$` stands for any number of arguments; `$$$` takes those",
            count(spread.len(), "place")
        );
        session.task.warn(WarningKind::Mention, message, spread);
    }
    let places = count(substitutions.values().map(Vec::len).sum(), "place");
    let summary = format!("rewrite `{}` in {places}", quoted(&request.pattern));
    let (plan, _) = rewrites.finish(session.files(), view, summary)?;
    Ok(Plan { substitutions, ..super::imports::follow(session, view, plan, None)? })
}

fn quoted(pattern: &str) -> String {
    format!("{:.60}", pattern.split_whitespace().collect::<Vec<_>>().join(" "))
}

fn malformed(what: &str, problem: &PatternError) -> Error {
    let hint = "write it as code, with `$A` for one node and `$$$A` for several, in single quotes";
    Error::new(ErrorKind::Input, format!("the {what} cannot be used: {problem}"), hint)
}

fn refusal(source: &Source, error: ReplaceError) -> Error {
    let (problem, ranges) = match error {
        ReplaceError::Limit(limit) => return source.past_limit(limit),
        ReplaceError::Misfits(ranges) => ("would not be read as it is written", ranges),
        ReplaceError::Copies(range) => {
            ("would copy the matches inside a match too often", vec![range])
        }
    };
    let message = format!("at {}, the template {problem}", source.place(ranges[0].start()));
    let hint = text!["change those places with ", Command::Edit, " first, or narrow the pattern"];
    let sites: BTreeSet<Site> = ranges.iter().map(|it| source.site(it.start())).collect();
    Error::new(ErrorKind::Unsupported, message, hint).at(sites)
}

/// The occurrences that decide about a match: those that the pattern spells, or else any in it.
fn named<'a>(
    ledger: &'a Ledger,
    source: &'a Source,
    search: &Search,
    found: &Match,
) -> impl Iterator<Item = usize> + use<'a> {
    let spelled = search.places_of(found, &ledger.name);
    let places: Vec<TextRange> = if spelled.is_empty() { vec![found.range] } else { spelled };
    let holds = move |id: &usize| {
        let it = &ledger.occurrences[*id];
        places.iter().any(|place| place.contains_range(it.range)) && it.source.path == source.path
    };
    let may_be_it = |id: &usize| {
        ledger.verdicts[*id].is_ours() || matches!(ledger.verdicts[*id], Verdict::Unresolved(_))
    };
    (0..ledger.occurrences.len()).filter(holds).filter(may_be_it)
}

/// Only the occurrences in matches need an answer.
fn settle(
    session: &Session,
    request: &Rewrite,
    mut ledger: Ledger,
    all: &mut [Found],
) -> Result<crate::semantics::Outcome> {
    let mut asked = BTreeSet::new();
    for Found { source, search, .. } in all.iter() {
        asked.extend(search.matches.iter().flat_map(|it| named(&ledger, source, search, it)));
    }
    for (id, verdict) in ledger.verdicts.iter_mut().enumerate() {
        if matches!(verdict, Verdict::Unresolved(_)) && !asked.contains(&id) {
            *verdict = Verdict::Other;
        }
    }
    let outcome = ledger.settle(session, &request.decisions)?;
    for Found { source, search, .. } in all {
        let mut matches = std::mem::take(&mut search.matches);
        matches.retain(|it| {
            named(&ledger, source, search, it).any(|it| ledger.verdicts[it].is_ours())
        });
        search.matches = matches;
    }
    Ok(outcome)
}

impl Scope {
    fn of(session: &Session, view: &View, request: &Rewrite) -> Result<Self> {
        let mut languages = languages(request.language.as_deref())?;
        let mut only = None;
        if let Some(symbol) = &request.only {
            let (language, found) = locate_in_language(session, view, symbol)?;
            let own = found[0].source.language.and_then(family);
            languages.retain(|it| family(*it) == own);
            only = Some(
                language.symbol(session, view, symbol, found, Aliases::Ignore)?.ledger().clone(),
            );
        }
        let sources = sources(session, view, &request.paths, &languages)?;
        let rule = |language| {
            let pattern = Pattern::parse(language, &request.pattern)?;
            let template = request.template.as_ref().map(|it| Template::parse(&pattern, it));
            Ok(Rule { template: template.transpose(), pattern })
        };
        let present: BTreeSet<_> = sources.iter().filter_map(|it| it.language).collect();
        let rules: BTreeMap<_, Result<Rule, PatternError>> =
            present.into_iter().map(|it| (it, rule(it))).collect();
        match rules.values().next() {
            Some(Err(problem)) if rules.values().all(Result::is_err) => {
                Err(malformed("pattern", problem))
            }
            _ => Ok(Self { sources, rules, only }),
        }
    }

    /// The files with matches, of which there is at least one.
    fn search(&self, session: &Session, request: &Rewrite) -> Result<Vec<Found<'_>>> {
        let (mut all, mut lookalikes, mut generated) = (Vec::new(), Vec::new(), Vec::new());
        for source in &self.sources {
            session.task.budget.check()?;
            let rule = source.language.and_then(|it| self.rules[&it].as_ref().ok());
            let Some(rule) = rule.filter(|it| it.pattern.may_match(&source.text)) else { continue };
            let template = rule.template.as_ref().ok().and_then(Option::as_ref);
            let mut search =
                rule.pattern.search(&source.text, template).map_err(|it| source.past_limit(it))?;
            lookalikes.extend(search.lookalikes().into_iter().map(|it| source.site(it)));
            if let Some(ledger) = &self.only {
                let mut matches = std::mem::take(&mut search.matches);
                matches.retain(|it| named(ledger, source, &search, it).next().is_some());
                search.matches = matches;
            }
            all.extend((!search.matches.is_empty()).then_some(Found { source, rule, search }));
        }
        if request.template.is_some() && all.iter().any(|it| !it.source.is_generated()) {
            generated.extend(
                all.extract_if(.., |it| it.source.is_generated())
                    .map(|it| it.source.site(0.into())),
            );
        }
        for (kind, noun, rest, sites) in [
            (
                WarningKind::Mention,
                "place",
                "in comments, strings or unread code look like a match, and stay",
                lookalikes,
            ),
            (WarningKind::Generated, "generated file", "with matches left unchanged", generated),
        ] {
            if !sites.is_empty() {
                session.task.warn(kind, format!("{} {rest}", count(sites.len(), noun)), sites);
            }
        }
        let first = |it: &Found| {
            Some((
                it.source.language.and_then(family)?,
                it.source.site(it.search.matches[0].range.start()),
            ))
        };
        let families: BTreeMap<_, _> = all.iter().rev().filter_map(first).collect();
        let pattern = quoted(&request.pattern);
        match families.len() {
            0 => {
                let searched = count(self.sources.len(), "file");
                let meaning =
                    request.only.as_ref().map(|it| format!(" with `{it}`")).unwrap_or_default();
                let message = format!("`{pattern}` matches nothing{meaning} in {searched}");
                let hint = "a match has exactly the pattern's tokens; `$$$` stands for any that may differ";
                Err(Error::new(ErrorKind::NotFound, message, hint))
            }
            1 => Ok(all),
            _ => {
                let names = families.keys().copied().collect::<Vec<_>>().join(", ");
                let message = format!("`{pattern}` matches in several languages: {names}");
                let hint = text!["choose one with ", Flag::Language, ", or name paths"];
                Err(Error::new(ErrorKind::Ambiguous, message, hint).at(families.into_values()))
            }
        }
    }
}

fn languages(given: Option<&str>) -> Result<Vec<Language>> {
    let all = || NAMES.iter().flat_map(|it| it.iter());
    let wanted = given.map(|it| it.to_lowercase().replace("++", "pp").replace("bash", "shell"));
    let named = all().filter(|it| wanted.as_ref().is_none_or(|name| it.0 == name));
    let found: Vec<_> = named.flat_map(|it| it.1).copied().collect();
    if found.is_empty() {
        let names = all().map(|it| it.0).collect::<Vec<_>>().join(", ");
        let message = format!("there are no patterns for `{}`", given.unwrap_or_default());
        return Err(Error::new(ErrorKind::Input, message, text![Flag::Language, " takes ", names]));
    }
    Ok(found)
}

/// The files of those languages under `paths`. One that git ignores counts only if it is named.
fn sources(
    session: &Session,
    view: &View,
    paths: &[PathBuf],
    languages: &[Language],
) -> Result<Vec<Arc<Source>>> {
    let files = session.files();
    let is_code = |path: &Path| {
        Language::of_path(path).map_or(path.extension().is_none(), |it| family(it).is_some())
            && !files.is_ignored(path)
    };
    let (all, mut found) = (files.paths(view, is_code)?, BTreeMap::new());
    let is_wanted = |it: &Arc<Source>| it.language.is_some_and(|it| languages.contains(&it));
    let given = paths.iter().map(|it| files.confined(&session.path(it)));
    for root in given.chain(paths.is_empty().then(|| Ok(files.root.clone()))) {
        let root = root?;
        if !root.is_dir() && !all.iter().any(|it| it.starts_with(&root) && *it != root) {
            let source = files.require(view, &root)?;
            source.require_text()?;
            if source.language.and_then(family).is_none() {
                let message = format!("there are no patterns for the language of {}", source.name);
                return Err(Error::new(
                    ErrorKind::Unsupported,
                    message,
                    text!["use ", Command::Edit],
                ));
            }
            found.extend(Some(source).filter(is_wanted).map(|it| (root, it)));
            continue;
        }
        for path in all.iter().filter(|it| it.starts_with(&root)) {
            session.task.budget.check()?;
            let real = files.real_if_tracked(path).unwrap_or_else(|| path.clone());
            let source = match files.get(view, &real) {
                // Without an extension it may be anything, such as a large program.
                Err(_) if path.extension().is_none() => None,
                source => source?.filter(|it| is_wanted(it) && it.path.starts_with(&files.root)),
            };
            found.extend(source.map(|it| (real, it)));
        }
    }
    Ok(found.into_values().collect())
}
