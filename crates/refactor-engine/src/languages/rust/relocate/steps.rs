//! The order of the steps that move items.

use std::collections::BTreeSet;

use refactor_syntax::Kind;

use super::destination::Destination;
use super::names::Meanings;
use super::selection::{Named, Nature, Relocation};
use super::transfer::Transfer;
use super::{Changes, Item, dependencies, stand_ins};
use crate::api::Result;
use crate::api::report::CheckName;
use crate::api::request::Move;
use crate::languages::rust::Scopes;
use crate::languages::rust::uses::Uses;
use crate::semantics::{Aliases, Candidate};
use crate::workspace::Plan;

pub(super) fn plan(
    scopes: &Scopes,
    request: &Move,
    mut named: Vec<Named>,
    to: Destination,
) -> Result<Plan> {
    let summary = summary(scopes, &named, &to);
    named.retain(|it| !it.is_already_in(&to));
    if named.is_empty() {
        return Ok(Plan::new(summary, []));
    }
    let mut changes = Changes::default();
    find_uses(scopes, request, &mut named, &to, &mut changes)?;
    let all = Relocation::of(scopes, &named, to)?;
    let jobs = all.jobs(scopes);
    for job in &jobs {
        job.require_movable()?;
        let mut hidden = Vec::new();
        for own in named.iter().filter(|it| it.from.is(&job.from)) {
            let Some(ledger) = &own.ledger else { continue };
            let item = Item::new(job, &own.item, ledger, request.keep_exports)?;
            item.require_movable(own.nature(&all.to)?)?;
            match own.nature(&all.to)? {
                Nature::BetweenModules => {
                    item.follow_uses(&mut changes)?;
                    item.open_fields(&mut changes);
                    let must_hide = item.keep_private(&mut changes)?;
                    hidden.extend(item.declared().filter(|_| must_hide));
                }
                nature => item.convert(nature, &mut changes)?,
            }
        }
        job.keep_surroundings(&hidden, &mut changes)?;
    }
    carry_out(scopes, &all, changes, summary, &named)
}

/// The steps that are the same however the uses of the moved text were followed.
pub(super) fn carry_out(
    scopes: &Scopes,
    all: &Relocation,
    mut changes: Changes,
    summary: String,
    named: &[Named],
) -> Result<Plan> {
    let (jobs, mut meanings) = (all.jobs(scopes), Meanings::default());
    let leaving = || jobs.iter().filter(|it| !it.stays_in_its_module());
    leaving().try_for_each(|it| it.cross_imports(&mut changes))?;
    changes.replace_trees()?;
    for job in leaving() {
        job.carry_names(&mut meanings, &mut changes)?;
        job.serve_expansions(&mut changes)?;
        job.open_members(&mut changes)?;
    }
    let mut clips = Vec::new();
    for job in &jobs {
        clips.extend(job.clips()?);
    }
    let (doubts, left_behind) = (changes.doubts.clone(), changes.left_behind.clone());
    let mut transfer = Transfer::run(scopes, all, &clips, changes, &meanings)?;
    if all.crosses() {
        let so_far = transfer.sequence.finish(String::new());
        let manifests = dependencies::plan(scopes, all, &so_far, &left_behind)?;
        transfer.sequence.push(manifests);
    }
    let mut plan = transfer.sequence.finish(summary);
    let declared = named.iter().map(|it| it.from.source.location(it.item.name_range.start()));
    plan.declared = declared.filter_map(|it| transfer.map(&it)).collect();
    plan.doubts.extend(doubts);
    Ok(plan)
}

/// Settles the ledger of each item whose uses may have to change.
fn find_uses(
    scopes: &Scopes,
    request: &Move,
    named: &mut [Named],
    to: &Destination,
    changes: &mut Changes,
) -> Result<()> {
    let Scopes { session, view, .. } = scopes;
    for own in named.iter_mut() {
        if own.nature(to)? != Nature::InPlace && own.item.kind != Kind::Impl {
            let candidate = Candidate::declared(&own.from.source, own.item.clone());
            let mut ledger = Uses::at(session, view, &candidate, Aliases::Ignore)?;
            changes.doubts.extend(stand_ins::adopt_shared(&mut ledger));
            own.ledger = Some(ledger);
        }
    }
    // Each ledger takes the ids that are its own, and the first one any that are nobody's.
    let ids = |it: &Uses| it.entries.iter().map(|it| it.id()).collect::<BTreeSet<_>>();
    let mut ledgers: Vec<_> = named.iter_mut().filter_map(|it| it.ledger.as_mut()).collect();
    let mut undecided = request.decisions.clone();
    while let Some(ledger) = ledgers.pop() {
        let (own, mut decisions) = (ids(ledger), undecided.clone());
        decisions.edit_site = undecided
            .edit_site
            .extract_if(.., |it| ledgers.is_empty() || own.contains(it))
            .collect();
        session.task.check(CheckName::Coverage, || ledger.settle(session, &decisions))?;
    }
    Ok(())
}

fn summary(scopes: &Scopes, named: &[Named], to: &Destination) -> String {
    let names: Vec<_> = named.iter().map(|it| format!("`{}`", it.item.name)).collect();
    let from = &named[0].from.path;
    let root =
        if from.common(&to.path).is_some() { "crate" } else { &scopes.target(&to.path).name };
    let place = match &to.owner {
        Some(owner) => format!("impl {}", owner.name),
        None => to.path.segments(root).join("::"),
    };
    match named.iter().all(|it| it.from.path == *from) {
        true => format!("move {} from `{from}` to `{place}`", names.join(", ")),
        false => format!("move {} to `{place}`", names.join(", ")),
    }
}
