//! `--from`: the functions on the call paths from some callers to the one that is changed.
//!
//! ```text
//! fn top() { middle() }        fn top(depth: u8) { middle(depth) }
//! fn middle() { leaf() }  ->   fn middle(depth: u8) { leaf(depth) }
//! fn other() { leaf() }        fn other() { leaf(0) }
//! ```

use std::collections::{BTreeMap, BTreeSet};

use refactor_syntax::{Declaration, Kind, NameRole};
use refactor_text::{TextRange, whole_words};

use super::asked::Asked;
use crate::api::request::{Decisions, Signature, Unresolved};
use crate::api::{Error, ErrorKind, Result, text};
use crate::semantics::{
    Aliases, Candidate, Found, Language, Ledger, Occurrence, Session, Verdict, locate_in_language,
};
use crate::workspace::{Location, View};

/// Each costs a search of the workspace.
const MOST_FUNCTIONS: usize = 500;

/// How many declarations are read to learn what the starts can reach.
const MOST_READ_AHEAD: usize = 150;

/// What a function has already of all that is asked for.
#[derive(Default)]
pub(crate) struct Present {
    pub parameters: Vec<String>,
    pub is_wrapped: bool,
    pub is_async: bool,
}

/// How a planner reads the functions of its language.
pub(crate) trait Functions {
    /// What it knows of one function.
    type Uses;

    fn uses(&self, function: &Candidate) -> Result<Self::Uses>;

    fn ledger<'a>(&self, uses: &'a Self::Uses) -> &'a Ledger;

    fn present(&self, function: &Candidate) -> Result<Present>;
}

/// The uses of changed functions that stand in a function on a path.
#[derive(Default)]
pub(crate) struct Paths {
    pub inner: BTreeSet<Location>,
    /// Of those, enough to break every recursion.
    pub recursive: BTreeSet<Location>,
}

/// The functions that change besides the named one, each with what it lacks.
pub(crate) type Callers<U, F> = Vec<(U, Asked<F>)>;

struct Node<U> {
    /// `None` for the named function.
    function: Option<(Candidate, Result<U>)>,
    /// Each use, with the node of the function that holds it.
    callers: Vec<(Location, usize)>,
}

pub(crate) struct Search<'a, R> {
    pub session: &'a Session<'a>,
    pub view: &'a View,
    pub language: &'a dyn Language,
    pub request: &'a Signature,
    pub functions: &'a R,
}

impl<R: Functions> Search<'_, R> {
    /// `named` has the ledger of the function that the request names, and its declaration.
    pub fn paths<F: Clone>(
        &self,
        named: (&Ledger, Location),
        asked: &Asked<F>,
    ) -> Result<(Paths, Callers<R::Uses, F>)> {
        if self.request.from.is_empty() {
            return Ok((Paths::default(), Vec::new()));
        }
        let starts =
            self.request.from.iter().map(|it| self.declarations(it)).collect::<Result<Vec<_>>>()?;
        let has_tests =
            starts.iter().flatten().any(|it| self.language.is_test(&it.source, it.range.start()));
        let names = self.within_reach(&starts)?;
        let may_be_on_a_path = |it: &Candidate| {
            (has_tests || !self.language.is_test(&it.source, it.range.start()))
                && names
                    .as_ref()
                    .is_none_or(|all| all.contains(it.name()) || is_a_constructor(it.name()))
        };
        let (nodes, by_place) = self.graph(named.clone(), &may_be_on_a_path)?;
        let mut roots = BTreeSet::new();
        for (symbol, declarations) in self.request.from.iter().zip(starts) {
            let own = declarations.iter().find_map(|it| by_place.get(&it.location()));
            roots.insert(*own.ok_or_else(|| {
                let message = format!("no calls lead from `{symbol}` to `{}`", named.0.name);
                let hint = text![Command::Refs.with(Flag::Callers), " shows those that do"];
                Error::new(ErrorKind::NotFound, message, hint)
                    .at(declarations.iter().map(Occurrence::site))
            })?);
        }
        let mut callees = vec![Vec::new(); nodes.len()];
        for (callee, node) in nodes.iter().enumerate() {
            node.callers.iter().for_each(|it| callees[it.1].push(callee));
        }
        let on_a_path = reached(&callees, roots);
        let mut nodes: Vec<_> = nodes.into_iter().map(Some).collect();
        let (mut paths, mut callers, mut due) = (Paths::default(), Vec::new(), vec![0]);
        let mut passed = Vec::new();
        while let Some(index) = due.pop() {
            let Some(Node { function, callers: calls }) = nodes[index].take() else { continue };
            if let Some((function, uses)) = function {
                // One that has it all passes its own on, and its callers stay as they are.
                let Some(lacking) = asked.lacking(&self.functions.present(&function)?) else {
                    continue;
                };
                passed.push((function, lacking.added_names()));
                callers.push((uses?, lacking));
            }
            let below = reached(&callees, BTreeSet::from([index]));
            for (call, caller) in calls.into_iter().filter(|it| on_a_path.contains(&it.1)) {
                paths
                    .recursive
                    .extend((caller <= index && below.contains(&caller)).then(|| call.clone()));
                paths.inner.insert(call);
                due.push(caller);
            }
        }
        let ledgers = callers.iter().map(|it| self.functions.ledger(&it.0));
        for (ledger, names) in
            ledgers.zip(passed.into_iter().map(|it| it.1)).chain([(named.0, asked.added_names())])
        {
            for (_, declared) in ledger.ours() {
                names.iter().try_for_each(|it| self.require_unshadowed(declared, it, &paths))?;
            }
        }
        Ok((paths, callers))
    }

    fn declarations(&self, symbol: &str) -> Result<Vec<Occurrence>> {
        let (language, found) = locate_in_language(self.session, self.view, symbol)?;
        let symbol = language.symbol(self.session, self.view, symbol, found, Aliases::Ignore)?;
        Ok(symbol
            .ledger()
            .ours()
            .map(|it| it.1.clone())
            .filter(|it| it.declaration.is_some())
            .collect())
    }

    /// Every function from which calls lead to the named one, which comes first, and the node of
    /// each declaration.
    #[expect(clippy::type_complexity)]
    fn graph(
        &self,
        (ledger, declared): (&Ledger, Location),
        is_wanted: &dyn Fn(&Candidate) -> bool,
    ) -> Result<(Vec<Node<R::Uses>>, BTreeMap<Location, usize>)> {
        let mut by_place = BTreeMap::from([(declared, 0)]);
        let declare = |by_place: &mut BTreeMap<_, _>, ledger: &Ledger, index: usize| {
            let own = ledger.ours().filter(|it| it.1.declaration.is_some());
            own.for_each(|it| _ = by_place.entry(it.1.location()).or_insert(index));
        };
        declare(&mut by_place, ledger, 0);
        let mut nodes = vec![Node { function: None, callers: Vec::new() }];
        let mut due = std::collections::VecDeque::from([(0, self.holders(ledger, is_wanted)?)]);
        while let Some((callee, holders)) = due.pop_front() {
            for (call, function) in holders {
                let place = function.source.location(function.range.start());
                if !by_place.contains_key(&place) {
                    if nodes.len() == MOST_FUNCTIONS {
                        let message = format!(
                            "calls lead to `{}` from more than the limit of {MOST_FUNCTIONS} functions",
                            ledger.name
                        );
                        let hint = text![
                            "change one function at a time, with ",
                            Flag::Value,
                            ", in a ",
                            Command::Batch
                        ];
                        return Err(Error::new(ErrorKind::Unsupported, message, hint));
                    }
                    self.session.task.budget.check()?;
                    // One that cannot be changed is in the way only if it is on a path.
                    let uses = self.functions.uses(&function);
                    let ledger = match &uses {
                        Ok(uses) => self.functions.ledger(uses).clone(),
                        Err(error) if error.kind.exit_code() == 1 => return Err(error.clone()),
                        Err(_) => {
                            let (name, found) = (function.name(), vec![function.clone()]);
                            self.language
                                .symbol(self.session, self.view, name, found, Aliases::Follow)?
                                .ledger()
                                .clone()
                        }
                    };
                    by_place.insert(place.clone(), nodes.len());
                    declare(&mut by_place, &ledger, nodes.len());
                    due.push_back((nodes.len(), self.holders(&ledger, is_wanted)?));
                    nodes.push(Node { function: Some((function, uses)), callers: Vec::new() });
                }
                nodes[callee].callers.push((call, by_place[&place]));
            }
        }
        Ok((nodes, by_place))
    }

    /// Each use of the ledger's function in the body of another, with that one.
    fn holders(
        &self,
        ledger: &Ledger,
        is_wanted: &dyn Fn(&Candidate) -> bool,
    ) -> Result<Vec<(Location, Candidate)>> {
        let Decisions { edit_site, unresolved } = &self.request.decisions;
        let is_a_use = |(it, verdict): &(&Occurrence, &Verdict)| {
            let is_accepted = || {
                *unresolved == Some(Unresolved::Edit)
                    || it.site_with_id().id.is_some_and(|id| edit_site.contains(&id))
            };
            (verdict.is_ours() || matches!(verdict, Verdict::Unresolved(_)) && is_accepted())
                && it.declaration.is_none()
                && !it.is_optional
        };
        let uses: Vec<_> =
            ledger.occurrences.iter().zip(&ledger.verdicts).filter(is_a_use).collect();
        let mut found = Vec::new();
        for file in uses.chunk_by(|a, b| a.0.source.path == b.0.source.path) {
            let (source, declarations) = (&file[0].0.source, file[0].0.source.declarations()?);
            for (used, _) in file {
                let holds = |it: &&Declaration| {
                    matches!(it.kind, Kind::Function | Kind::Method)
                        && it.body.unwrap_or(it.range).contains_range(used.range)
                };
                let function = declarations.iter().filter(holds).min_by_key(|it| it.range.len());
                found.extend(
                    function.map(|it| (used.location(), Candidate::declared(source, it.clone()))),
                );
            }
        }
        found.retain(|it| is_wanted(&it.1));
        Ok(found)
    }

    /// The names of all that calls from `starts` may lead to, unless those are many. It spares the
    /// search for callers the functions that cannot be on a path.
    fn within_reach(&self, starts: &[Vec<Occurrence>]) -> Result<Option<BTreeSet<String>>> {
        let Self { session, view, language, .. } = *self;
        let declared = starts.iter().flatten().filter_map(|it| it.declaration.as_ref());
        let mut due: Vec<String> = declared.map(|it| it.name.clone()).collect();
        let (mut names, mut read) = (BTreeSet::new(), 0);
        while let Some(name) = due.pop() {
            if name.is_empty() || !names.insert(name.clone()) {
                continue;
            }
            for source in language.search(session, view, &name)? {
                let code = |it: &Declaration| match it.kind {
                    // Its bases have constructors too.
                    Kind::Class if it.name == name => {
                        Some(TextRange::new(it.range.start(), it.body.unwrap_or(it.range).start()))
                    }
                    Kind::Function | Kind::Method | Kind::Variable | Kind::Constant => {
                        let makes_it = is_a_constructor(&it.name)
                            && it.parent().is_some_and(|it| it.name == name);
                        (it.name == name || makes_it).then_some(it.range)
                    }
                    _ => None,
                };
                let ranges: Vec<TextRange> =
                    source.declarations()?.iter().filter_map(code).collect();
                read += ranges.len();
                if read > MOST_READ_AHEAD {
                    return Ok(None);
                } else if ranges.is_empty() {
                    continue;
                }
                let Some(mut tokens) = language.names_in(session, view, &source, &ranges)? else {
                    return Ok(None);
                };
                tokens.retain(|it| it.role != NameRole::Local);
                let places: Vec<_> = tokens.iter().map(|it| it.location()).collect();
                if places.is_empty() {
                    continue;
                }
                due.extend(tokens.iter().map(|it| it.text().to_owned()));
                // An import may have given it another name.
                for found in language.resolve(session, view, &places)?.into_iter().flatten() {
                    if let Found::Inside(source, range) = found {
                        due.push(source.text[range].trim_start_matches("r#").to_owned());
                    }
                }
            }
        }
        Ok(Some(names))
    }

    /// A call that passes `name` on must not find a variable of the body under that name.
    fn require_unshadowed(&self, function: &Occurrence, name: &str, paths: &Paths) -> Result<()> {
        let (source, Some(declaration)) = (&function.source, &function.declaration) else {
            return Ok(());
        };
        let body = declaration.body.unwrap_or(declaration.range);
        let mut calls =
            paths.inner.range(source.location(body.start())..source.location(body.end()));
        let words: Vec<_> =
            whole_words(&source.text[body], name).map(|it| it + body.start()).collect();
        if words.is_empty() || calls.next().is_none() {
            return Ok(());
        }
        let names = self.language.names_in(self.session, self.view, source, &words)?;
        let Some(local) = names.into_iter().flatten().find(|it| it.role == NameRole::Local) else {
            return Ok(());
        };
        let message = format!(
            "`{}` has a variable `{name}` at {}, which would be passed on in place of the parameter",
            declaration.name,
            source.place(local.range.start())
        );
        let hint =
            text!["rename that variable first, or start below it and pass it with ", Flag::Value];
        Err(Error::new(ErrorKind::Conflict, message, hint).at([source.site(local.range.start())]))
    }
}

fn is_a_constructor(name: &str) -> bool {
    matches!(name, "__init__" | "constructor")
}

/// `start`, and all that they call.
fn reached(callees: &[Vec<usize>], mut start: BTreeSet<usize>) -> BTreeSet<usize> {
    let mut due = Vec::from_iter(start.clone());
    while let Some(next) = due.pop() {
        due.extend(callees[next].iter().filter(|it| start.insert(**it)));
    }
    start
}

/// The caller's decisions for each of the ledgers. An id that none has goes to the first.
pub(crate) fn share(decisions: &Decisions, ledgers: &[&Ledger]) -> Vec<Decisions> {
    let ids = |ledger: &&Ledger| -> BTreeSet<String> {
        let all = (!decisions.edit_site.is_empty()).then(|| ledger.references());
        all.into_iter().flatten().filter_map(|it| it.site.id).collect()
    };
    let known: Vec<_> = ledgers.iter().map(ids).collect();
    let of = |(index, own): (usize, &BTreeSet<String>)| {
        let is_its = |id: &&String| {
            own.contains(*id) || index == 0 && !known.iter().any(|it| it.contains(*id))
        };
        Decisions {
            edit_site: decisions.edit_site.iter().filter(is_its).cloned().collect(),
            ..decisions.clone()
        }
    };
    known.iter().enumerate().map(of).collect()
}
