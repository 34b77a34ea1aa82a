//! `delete`, in every language.
//!
//! ```text
//! use std::fs;
//! /// Unused.
//! fn size() { fs::.. }    ->
//! fn main() {}                  fn main() {}
//! ```

use std::sync::Arc;

use refactor_syntax::{Declaration, Kind};
use refactor_text::{TextRange, TextSize};

use super::placement;
use super::redirect::{self, Redirection};
use crate::api::report::CheckName;
use crate::api::request::Delete;
use crate::api::{Error, ErrorKind, Result, count, text};
use crate::semantics::{Candidate, Deletion, Ledger, Outcome, Session, Verdict, locate_one};
use crate::workspace::{Plan, Sequence, Source, View, qualified};

type Target = (Arc<Source>, Declaration);

pub(crate) fn plan(session: &Session, view: &View, request: &Delete) -> Result<Plan> {
    let targets = targets(session, view, &request.symbol)?;
    let other =
        request.r#use.as_ref().map(|it| replacement(session, view, it, &targets)).transpose()?;
    let deletion = |(source, declaration): &Target| {
        session.require_language(source)?.deletion(session, view, source, declaration)
    };
    let mut deletions = targets.iter().map(deletion).collect::<Result<Vec<_>>>()?;
    let mut due = Vec::new();
    for (index, deletion) in deletions.iter().enumerate() {
        due.extend(deletion.declarations()?.into_iter().map(|it| (index, it)));
    }
    let (mut redirections, mut answered) = (Vec::new(), Vec::new());
    for (at, (index, declared)) in due.iter().enumerate() {
        let mut ledger = deletions[*index].ledger(declared)?;
        for (id, occurrence) in ledger.occurrences.iter().enumerate() {
            if deletions[*index].holds(id, occurrence)
                || deletions.iter().any(|it| it.takes(occurrence))
            {
                ledger.verdicts[id] = Verdict::Other;
            }
        }
        // An id that no ledger has is refused by the last.
        let mut decisions = request.decisions.clone();
        let sites = if decisions.edit_site.is_empty() { Vec::new() } else { ledger.references() };
        let is_own = |id: &String| sites.iter().any(|it| it.site.id.as_ref() == Some(id));
        decisions
            .edit_site
            .retain(|id| is_own(id) || at + 1 == due.len() && !answered.contains(id));
        answered.extend(decisions.edit_site.clone());
        let deletion = &mut *deletions[*index];
        session.task.check(CheckName::Coverage, || {
            // Known uses come first: settling the unresolved ones would not help.
            redirections.extend(require_unused(deletion, &mut ledger, other.as_ref())?);
            let outcome = ledger.settle(session, &decisions)?;
            redirections.extend(require_unused(deletion, &mut ledger, other.as_ref())?);
            Ok(outcome.and(deletion.record(&ledger)?.map_or(Outcome::Passed, Outcome::partial)))
        })?;
    }
    let mut steps = Sequence::new(view);
    deletions.iter().try_for_each(|it| it.remove(&mut steps))?;
    let names: Vec<_> = targets.iter().map(|it| format!("`{}`", qualified(&it.1))).collect();
    let summary = format!("delete {}", names.join(", "));
    match other {
        Some(other) => {
            let removal = steps.finish(format!("{summary}, and use `{}`", other.name()));
            redirect::plan(session, view, &removal, redirections, &other)
        }
        None => {
            let plan = steps.finish(summary);
            let mut languages = session.languages_of(&plan).into_iter();
            languages.try_fold(plan, |plan, it| it.mend_imports(session, view, plan, &[]))
        }
    }
}

/// Without those that go with another.
fn targets(session: &Session, view: &View, symbols: &[String]) -> Result<Vec<Target>> {
    let mut all = Vec::<Target>::new();
    for symbol in symbols {
        let (source, declaration) = locate_one(session, view, symbol)?;
        session.files().confined(&source.path)?;
        require_alone(&source, &declaration)?;
        let new = (source, declaration);
        if !all.iter().any(|it| holds(it, &new.0, new.1.range)) {
            all.retain(|it| !holds(&new, &it.0, it.1.range));
            all.push(new);
        }
    }
    match all.is_empty() {
        true => Err(Error::new(ErrorKind::Usage, "no symbol was given", "name at least one")),
        false => Ok(all),
    }
}

fn holds((own, declaration): &Target, source: &Source, range: TextRange) -> bool {
    own.path == source.path && declaration.range.contains_range(range)
}

/// The symbol that the uses are to mean.
fn replacement(
    session: &Session,
    view: &View,
    symbol: &str,
    targets: &[Target],
) -> Result<Candidate> {
    let (source, declaration) = locate_one(session, view, symbol)?;
    let language = session.require_language(&source)?;
    let problem = match () {
        () if targets.iter().any(|it| holds(it, &source, declaration.range)) => "is deleted too",
        () if targets.iter().any(|it| !session.is_in(language, &it.0.path)) => {
            "is in another language"
        }
        () if targets.iter().any(|it| it.1.kind == Kind::Impl) => "cannot stand for an impl",
        () => return Ok(Candidate::declared(&source, declaration)),
    };
    Err(Error::new(
        ErrorKind::Input,
        format!("`{symbol}` {problem}"),
        text!["give ", Flag::Use, " a symbol that can take the uses"],
    ))
}

/// Where a declaration is after `steps`, which have left it whole.
pub(crate) fn current(
    session: &Session,
    steps: &Sequence,
    source: &Source,
    declaration: &Declaration,
) -> Result<Option<Target>> {
    let Some(at) = steps.surviving(0, &source.location(declaration.name_range.start())) else {
        return Ok(None);
    };
    let source = session.files().require(&steps.view, &at.path)?;
    let is_it =
        |it: &Declaration| it.name_range.start() == at.offset && it.kind == declaration.kind;
    Ok(source.declarations()?.into_iter().find(is_it).map(|it| (source, it)))
}

/// `int a, b;` cannot be removed for `a` alone.
fn require_alone(source: &Source, declaration: &Declaration) -> Result<()> {
    let shares = |it: &Declaration| it.range == declaration.range && it.name != declaration.name;
    let Some(other) = source.declarations()?.into_iter().find(shares) else { return Ok(()) };
    let message = format!("`{}` is declared together with `{}`", declaration.name, other.name);
    Err(Error::new(ErrorKind::Unsupported, message, text!["take it out with ", Command::Edit])
        .at([source.site(declaration.name_range.start())]))
}

/// Takes the uses that can be pointed at `other` out of the ledger, and refuses any that are left.
fn require_unused(
    deletion: &dyn Deletion,
    ledger: &mut Ledger,
    other: Option<&Candidate>,
) -> Result<Vec<Redirection>> {
    let (mut uses, mut redirections) = (Vec::new(), Vec::new());
    for (id, used) in ledger.ours().map(|(id, it)| (id, it.clone())).collect::<Vec<_>>() {
        if deletion.is_removable_import(id)? {
            continue;
        }
        // A use in the other symbol itself would make that recursive.
        let is_outside = |it: &&Candidate| {
            it.source.path != used.source.path
                || it.declaration.as_ref().is_none_or(|it| !it.range.contains_range(used.range))
        };
        let other = other.filter(is_outside).filter(|_| used.declaration.is_none());
        match other.map(|it| deletion.redirections(id, it)).transpose()?.unwrap_or_default() {
            edits if edits.is_empty() => uses.push(used.site()),
            edits => {
                ledger.verdicts[id] = Verdict::Other;
                redirections.push(Redirection { used, edits });
            }
        }
    }
    let Some(first) = uses.first() else { return Ok(redirections) };
    let message = format!(
        "`{}` has {}, the first at {}:{}",
        ledger.name,
        count(uses.len(), "use"),
        first.path,
        first.line
    );
    let hint = text![
        "remove those first, impls included, or name them too; ",
        Command::Batch,
        " does it all as one change"
    ];
    Err(Error::new(ErrorKind::InUse, message, hint).at(uses))
}

/// With its comma, and the comment that ends its last line.
pub(crate) fn whole_range(source: &Source, declaration: &Declaration) -> TextRange {
    let (range, text) = (declaration.range, &*source.text);
    let comma = TextSize::from(u32::from(text[range.end().into()..].starts_with(',')));
    let has_its_line = placement::starts_line(text, range.start());
    range.cover_offset(
        placement::end_of_line_after(source, range.end())
            .filter(|_| has_its_line)
            .unwrap_or(range.end() + comma),
    )
}
