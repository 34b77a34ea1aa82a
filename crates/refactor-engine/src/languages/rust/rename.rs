//! `rename`.
//!
//! ```text
//! let x = 1; Point { x }    ->    let y = 1; Point { x: y }
//! ```

use refactor_syntax::Kind;
use refactor_syntax::rust::{Edition, Role, spell};
use refactor_text::{Edit, TextRange, TextSize};

use super::module_files;
use crate::api::report::CheckName;
use crate::api::request::{Decisions, Rename, Risk};
use crate::api::{Error, ErrorKind, Result, count, quoted};
use crate::checks::{Bound, Promise};
use crate::languages::rust::uses::{Aliases, Entry, Ledger, Verdict, check_rename};
use crate::semantics::{Outcome, Session};
use crate::workspace::{Draft, Location, Plan, View};

pub(crate) fn plan(session: &Session, view: &View, request: &Rename) -> Result<Plan> {
    let new_name = valid_name(&request.new_name)?;
    let ledger = Ledger::of(session, view, &request.symbol, Aliases::Ignore)?;
    let command =
        format!("refactor rename {} {}", quoted(&request.symbol), quoted(&request.new_name));
    plan_with(session, view, ledger, new_name, &request.decisions, &command)
}

/// The name without any `r#`.
pub(crate) fn valid_name(given: &str) -> Result<&str> {
    let name = given.strip_prefix("r#").unwrap_or(given);
    let invalid = |problem| {
        Error::new(
            ErrorKind::Input,
            format!("`{given}` {problem}"),
            "give the new name alone, without a path",
        )
    };
    spell(name, Edition::CURRENT).map(|_| name).map_err(invalid)
}

pub(crate) fn plan_with(
    session: &Session,
    view: &View,
    mut ledger: Ledger,
    new_name: &str,
    decisions: &Decisions,
    command: &str,
) -> Result<Plan> {
    let (task, old_name) = (session.task, ledger.name().to_owned());
    let summary = format!("rename `{old_name}` to `{new_name}`");
    if old_name.starts_with('\'') != new_name.starts_with('\'') {
        return Err(Error::new(
            ErrorKind::Input,
            format!("cannot {summary}"),
            "a lifetime or a label starts with ', and nothing else does",
        ));
    }
    if old_name == new_name {
        return Ok(Plan::new(summary, []));
    }
    ledger.require_own(session)?;
    require_renamable(&ledger)?;
    require_same_cause(&ledger, new_name)?;
    ledger.adopt_stand_ins()?;
    task.check(CheckName::Positions, || check_rename(session, view, &ledger, new_name))?;
    task.check(CheckName::Coverage, || {
        let outcome = ledger.settle(session, decisions, command)?;
        allow_exposure(session, &ledger).map(|_| outcome)
    })?;
    let (mut draft, mut renamed) = (Draft::default(), Vec::new());
    for (id, entry) in ledger.ours() {
        let Some((edit, name_at)) = respelling(&ledger, id, new_name)? else { continue };
        renamed.push((id, entry.source.location(edit.range.start()), name_at));
        draft.edit(&entry.source, edit);
    }
    let rewritten_paths = module_files::follow(session, view, &ledger, new_name, &mut draft)?;
    let mut plan = draft.finish(session, view, summary)?;
    let afterwards = |(_, location, name_at): &(usize, Location, TextSize)| {
        plan.map(location)
            .map(|location| Location { offset: location.offset + name_at, ..location })
    };
    let bound: Vec<_> = renamed
        .iter()
        .filter(|it| !ledger.entries[it.0].is_prose())
        .filter_map(|it| {
            Some(Bound {
                location: afterwards(it)?,
                was_resolved: ledger.evidence.is_answered(it.0),
            })
        })
        .collect();
    let anchor = renamed.iter().find(|it| it.0 == ledger.anchor).and_then(afterwards);
    let declared = renamed.iter().filter(|it| {
        ledger.entries[it.0].declaration.is_some() && ledger.entries[it.0].is_plain_code()
    });
    plan.declared = declared.filter_map(afterwards).collect();
    plan.promises.extend(anchor.map(|anchor| Promise {
        name: new_name.to_owned(),
        former_name: Some(old_name.clone()),
        anchor,
        bound,
    }));
    plan.affected = affected_files(session, view, &ledger, &plan)?;
    plan.only_renames = true;
    let mentions: Vec<_> =
        ledger.mentions().into_iter().filter(|site| !rewritten_paths.contains(site)).collect();
    if !mentions.is_empty() {
        task.warn(
            "mention",
            format!(
                "{} of `{old_name}` in comments, strings or docs left unchanged",
                count(mentions.len(), "mention")
            ),
            mentions,
        );
    }
    Ok(plan)
}

fn require_renamable(ledger: &Ledger) -> Result<()> {
    let anchor = &ledger.entries[ledger.anchor];
    let is_entry_point = |(entry, declaration): (&Entry, &refactor_syntax::Declaration)| {
        let starts_a_program = |it: &crate::languages::rust::Placement| {
            it.module.is_empty()
                && ledger.modules.target(it).kind > crate::languages::rust::TargetKind::ProcMacro
        };
        declaration.name == "main"
            && declaration.kind == Kind::Function
            && declaration.containers.is_empty()
            && ledger.modules.placements(&entry.owner).iter().any(starts_a_program)
    };
    let is_declared_here = |target: &crate::languages::rust::uses::Target| {
        matches!(target, crate::languages::rust::uses::Target::Entry(_))
    };
    let (problem, hint) = match () {
        () if ledger.declarations().any(is_entry_point) => {
            ("is where the program starts", "move its body into a new function instead")
        }
        () if anchor.declaration.is_none()
            && anchor.occurrence.role != Role::Alias
            && !ledger.evidence.targets(ledger.anchor).any(is_declared_here) =>
        {
            (
                "is not spelled out in any declaration: a macro, a derive or a manifest makes the name",
                "change what it is made from",
            )
        }
        () => return Ok(()),
    };
    Err(Error::new(ErrorKind::Unsupported, format!("`{}` {problem}", ledger.name()), hint)
        .at([anchor.site()]))
}

/// thiserror takes a field for an error's cause by its name alone.
fn require_same_cause(ledger: &Ledger, new_name: &str) -> Result<()> {
    for (entry, _) in
        ledger.declarations().filter(|_| [ledger.name(), new_name].contains(&"source"))
    {
        if entry.tree()?.may_be_implied_source(entry.offset_in_tree()) {
            let message = "#[derive(Error)] takes a field named `source` for the error's cause, so this would change what `source()` returns";
            let hint =
                "mark the field that is the cause with #[source] first, or choose another name";
            return Err(Error::new(ErrorKind::Conflict, message, hint).at([entry.site()]));
        }
    }
    Ok(())
}

fn allow_exposure(session: &Session, ledger: &Ledger) -> Result<Outcome> {
    let mut exposed = Vec::new();
    for (entry, _) in ledger.declarations() {
        exposed.extend(
            entry.tree()?.exposure_at(entry.offset_in_tree()).map(|how| entry.site().noted(how)),
        );
    }
    let Some(how) = exposed.first().and_then(|site| site.note.clone()) else {
        return Ok(Outcome::Passed);
    };
    let message = format!("`{}` shows outside the program: {how}", ledger.name());
    session.task.risk(
        Risk::WireFormat,
        message,
        "first pin the outside name with an attribute, such as #[serde(rename = \"..\")]",
        exposed,
    )
}

/// The edit that gives one entry the new name, and where that name stands in the edit's text.
fn respelling(ledger: &Ledger, id: usize, new_name: &str) -> Result<Option<(Edit, TextSize)>> {
    let entry = &ledger.entries[id];
    let (file, offset, old) =
        (entry.tree()?, entry.offset_in_tree(), &entry.source.text[entry.range]);
    let is_in_text = entry.occurrence.in_string
        && entry.occurrence.place != refactor_syntax::rust::Place::Attribute;
    let new = spell(new_name, file.edition())
        .ok()
        .filter(|_| !is_in_text)
        .unwrap_or_else(|| new_name.to_owned());
    let with = |range: TextRange, before: &str, after: &str| {
        Some((Edit::replace(range, format!("{before}{new}{after}")), TextSize::of(before)))
    };
    let in_source = |range: TextRange| entry.in_source(range).unwrap_or(entry.range);
    // A macro may read `Name { x }` as something else; then the server finds only one meaning in it.
    let has_two_meanings =
        entry.has_plain_role() || ledger.evidence.answers(id).iter().all(|answer| answer.len() > 1);
    Ok(match &entry.occurrence.role {
        Role::Shorthand { start, .. } if has_two_meanings => {
            let whole = in_source(TextRange::new(*start, entry.occurrence.range.end()));
            let modifiers = &entry.source.text[TextRange::new(whole.start(), entry.range.start())];
            match ledger.subject.kind {
                Some(Kind::Field) => with(whole, "", &format!(": {modifiers}{old}")),
                _ => with(whole, &format!("{old}: {modifiers}"), ""),
            }
        }
        Role::Import { .. } if ledger.stand_ins.contains(&id) => {
            with(entry.range, &format!("{old} as "), "")
        }
        Role::Import { .. }
            if ledger.verdicts[id] == Verdict::Shared
                && let Some(import) = file.import_at(offset) =>
        {
            let whole = in_source(import.range);
            let alias = &entry.source.text[TextRange::new(entry.range.end(), whole.end())];
            let is_used = |ours: bool| {
                let mut beside =
                    ledger.entries.iter().zip(&ledger.verdicts).filter(|(other, _)| {
                        other.shares_tree(entry) && other.range != entry.range
                    });
                import.is_reexport
                    || !alias.is_empty()
                    || beside.any(|(other, verdict)| {
                        verdict.is_ours() == ours
                            && !other.is_prose()
                            && other.declaration.is_none()
                            && other.occurrence.qualifier.is_empty()
                    })
            };
            match (is_used(true), is_used(false), import.is_list_entry) {
                (_, false, _) => with(entry.range, "", ""),
                (false, true, _) => None,
                (true, true, true) => with(whole, &format!("{old}{alias}, "), alias),
                (true, true, false) => {
                    with(whole, &format!("{{{old}{alias}, "), &format!("{alias}}}"))
                }
            }
        }
        _ if let Some(pair) = file
            .field_pair_at(offset, &new)
            .filter(|_| entry.occurrence.place == refactor_syntax::rust::Place::Code) =>
        {
            with(in_source(pair), "", "")
        }
        _ => with(entry.range, "", ""),
    })
}

/// Unchanged files that could break: those with a site that was left unresolved, and, if a macro is
/// given the name and might paste it into others, those with a longer name that holds it.
fn affected_files(
    session: &Session,
    view: &View,
    ledger: &Ledger,
    plan: &Plan,
) -> Result<Vec<std::path::PathBuf>> {
    let mut paths: Vec<_> = ledger.unresolved().map(|(_, entry, _)| entry.location()).collect();
    if !ledger.entries[ledger.anchor].has_plain_role() {
        paths.extend(
            session
                .files()
                .containing(view, crate::languages::rust::EXTENSIONS, ledger.name())?
                .iter()
                .map(|source| source.location(0.into())),
        );
    }
    Ok(paths
        .iter()
        .filter_map(|location| plan.map(location))
        .map(|location| location.path)
        .collect())
}
