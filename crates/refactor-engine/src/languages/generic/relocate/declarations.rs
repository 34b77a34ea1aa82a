//! Moving top-level declarations to another file, or all of one file into another.

use std::collections::BTreeSet;
use std::path::Path;

use refactor_syntax::Usage;
use refactor_text::{Edit, TextRange, TextSize};

use super::changes::Editor;
use super::layout::{add_element, delete_lines};
use super::module::{Item, Module};
use super::needs::Cut;
use super::project::{Linking, Project};
use super::users::{Exported, Routes, Transfer, Users};
use super::{files, loading, reorder, strings};
use crate::api::report::{CheckName, WarningKind};
use crate::api::request::{Decisions, Move};
use crate::api::{Error, ErrorKind, Result, text};
use crate::languages::generic::uses::Uses;
use crate::operations::relocate::Anchor;
use crate::semantics::{Candidate, Verdict};
use crate::workspace::{Location, Plan};

#[derive(Clone, Copy)]
pub(super) enum Selection<'a> {
    Named(&'a [Candidate]),
    /// The file goes too.
    All,
}

pub(super) fn plan(
    before: &Project,
    request: &Move,
    from: &Path,
    to: &Path,
    selection: Selection,
) -> Result<Plan> {
    let (files, system) = (before.session.files(), before.system);
    let (source, is_merge) = (before.module(from)?, matches!(selection, Selection::All));
    let summary = match selection {
        Selection::All => format!("move {} into {}", source.source.name, files.name(to)),
        Selection::Named(found) => {
            let names: Vec<_> = found.iter().map(|it| format!("`{}`", it.name())).collect();
            format!("move {} from {} to {}", names.join(", "), source.source.name, files.name(to))
        }
    };
    if from == to {
        return Ok(Plan::new(summary, []));
    }
    if is_merge && request.keep_exports {
        return Err(files::cannot_keep_exports());
    }
    let (mut view, mut created) = (before.view.clone(), Vec::new());
    if files.get(&view, to)?.is_none() {
        view.set(
            to.to_owned(),
            Some(files.source(to.to_owned(), system.new_file(before, to, &source)?)),
        );
        created = system.markers(before, to, from);
        created.iter().for_each(|it| view.set(it.clone(), Some(files.source(it.clone(), ""))));
    }
    let after = before.in_view(&view)?;
    let destination = after.module(to)?;
    system.require_alike(&source, &destination)?;
    let chosen = choose(&source, selection)?;
    let items: Vec<_> = chosen.iter().map(|it| &source.items[*it]).collect();
    let is_removed =
        is_merge && before.parts(&source.key)?.len() == 1 && source.key != destination.key;
    if is_removed
        && system.linking() == Linking::Copies
        && before.under(&source.key).next().is_some()
    {
        let message = format!("{} is a package that has other modules", source.source.name);
        return Err(Error::new(ErrorKind::Unsupported, message, "move its declarations by name"));
    }
    let routes = Routes {
        paths: Vec::new(),
        modules: (is_removed && before.under(&source.key).all(|it| it == from))
            .then(|| (source.key.clone(), destination.key.clone())),
        transfer: Some(transfer(&source, &destination, &items)),
    };
    let names: Vec<_> = items.iter().flat_map(|it| &it.names).map(|it| it.0.as_str()).collect();
    let mut users = Users::new(before, &after, &routes);
    let mut readers = files::importers(before, &source.key)?;
    let holders = before.holding(names.iter().copied())?;
    readers.extend(holders.iter().cloned());
    readers.extend(before.paths.contains(to).then(|| to.to_owned()));
    readers.insert(from.to_owned());
    for path in &readers {
        users.follow(&*before.module(path)?)?;
    }
    let cut = Cut { source: &source, destination: &destination, items: &items, is_merge };
    let keeps = request.keep_exports
        || system.linking() == Linking::Copies && from.ends_with("__init__.py");
    let supplied = cut.supply(&mut users, keeps && !is_merge)?;
    let rewritten = strings::follow_names(&mut users, &cut, &supplied)?;
    let is_imported = |at: TextRange| source.imports.iter().any(|it| it.range.contains_range(at));
    for (name, range) in first_of_each(&items).into_iter().filter(|it| !is_imported(it.1)) {
        let is_still_there = supplied.still_exported.contains(name);
        let candidate = Candidate { source: source.source.clone(), range, declaration: None };
        settle(&users, &candidate, (is_still_there, &rewritten), &request.decisions)?;
    }

    let mut editor = Editor { before, after: &after, buffers: Default::default() };
    created.iter().try_for_each(|it| editor.buffer(it).map(drop))?;
    editor.edit_in_place(&mut users.changes)?;
    let anchor = Anchor::of(before.session, &before.view, request)?;
    carry(&mut editor, (from, to), &chosen, &cut, anchor.as_ref())?;
    if system.linking() == Linking::Qualified {
        // First, so that one import in place of another needs no brackets.
        editor.remove_idle_imports(&BTreeSet::new())?;
    }
    editor.add_the_rest(&users.changes)?;
    for name in names.iter().filter(|it| source.lists(it)) {
        if !keeps {
            editor.unlist(from, name)?;
        }
        if system.linking() == Linking::Copies {
            list(&mut editor, (from, to), name)?;
        }
    }
    users.taken.retain(|(key, _)| {
        system.linking() == Linking::Copies && (*key != source.key || !is_merge)
    });
    editor.remove_idle_imports(&users.taken)?;
    if !is_merge {
        let rest = editor.read(from)?;
        editor.edit(from, Vec::from_iter(system.stay_a_module(&source, &rest)))?;
    }
    let mut plan = editor.finish(summary, is_merge.then_some(from))?;
    plan.affected = holders.iter().filter_map(|it| plan.path_after(it)).collect();
    let arrived = before.in_view(&plan.applied_to(&before.view))?;
    require_loadable(before, &arrived, &cut, &supplied.left_behind)?;
    let arrived = arrived.module(to)?;
    let declared =
        arrived.items.iter().flat_map(|it| &it.names).filter(|it| names.contains(&&*it.0));
    plan.declared = declared.map(|it| arrived.source.location(it.1.start())).collect();
    Ok(plan)
}

/// The indexes of the items that move: all that bind one of the names, and a Go type's methods.
pub(super) fn choose(source: &Module, selection: Selection) -> Result<Vec<usize>> {
    let all = 0..source.items.len();
    let Selection::Named(found) = selection else {
        return Ok(all.filter(|it| !source.items[*it].declares("__all__")).collect());
    };
    let is_named = |name: &str| found.iter().any(|it| it.name() == name);
    if let Some(missing) = found.iter().find(|it| source.item(it.name()).is_none()) {
        let message = format!("`{}` is not declared by a statement of its own", missing.name());
        let hint = text!["move it with ", Command::Batch, " and edit steps"];
        return Err(Error::new(ErrorKind::Unsupported, message, hint).at([missing.site()]));
    }
    let moves =
        |item: &Item| item.names.iter().map(|it| &it.0).chain(&item.owner).any(|it| is_named(it));
    let chosen: Vec<_> = all.filter(|it| moves(&source.items[*it])).collect();
    for (index, item) in chosen.iter().map(|it| (*it, &source.items[*it])) {
        let site = source.source.site(item.start);
        if let Some((other, _)) = item.names.iter().find(|it| !is_named(&it.0) && it.0 != "_") {
            let message = format!(
                "the statement at {} also declares `{other}`",
                source.source.place(item.start)
            );
            let hint = format!("name `{other}` too, or split the statement first");
            return Err(Error::new(ErrorKind::Conflict, message, hint).at([site]));
        }
        let others =
            source.items.iter().enumerate().filter(|it| it.0 != index).map(|it| it.1.range);
        let imports =
            source.imports.iter().filter(|it| it.place == super::Place::Top).map(|it| it.range);
        if others.chain(imports).any(|it| it.intersect(item.range).is_some_and(|it| !it.is_empty()))
        {
            let message =
                format!("{} holds more than one statement", source.source.place(item.start));
            return Err(Error::new(
                ErrorKind::Unsupported,
                message,
                "give each a line of its own first",
            )
            .at([site]));
        }
    }
    Ok(chosen)
}

fn transfer(source: &Module, destination: &Module, items: &[&Item]) -> Transfer {
    let mut names = Vec::<Exported>::new();
    for (item, (name, _)) in
        items.iter().flat_map(|item| item.names.iter().map(move |it| (item, it)))
    {
        let is_open = item.is_exported && !item.is_default && source.item("__all__").is_none();
        match names.iter_mut().find(|it| it.local == *name) {
            Some(known) => known.is_type &= item.is_type,
            None => names.push(Exported {
                name: item.exported(name).to_owned(),
                local: name.clone(),
                is_type: item.is_type,
                is_public: is_open || source.lists(name),
            }),
        }
    }
    Transfer {
        from: source.source.path.clone(),
        to: destination.source.path.clone(),
        from_key: source.key.clone(),
        to_key: destination.key.clone(),
        pieces: items.iter().map(|it| it.range).collect(),
        names,
    }
}

fn first_of_each<'a>(items: &[&'a Item]) -> Vec<(&'a str, TextRange)> {
    let mut seen = BTreeSet::from(["_", "init"]);
    let names = items.iter().flat_map(|it| &it.names).map(|it| (it.0.as_str(), it.1));
    names.filter(|it| seen.insert(it.0)).collect()
}

/// Settles a moved name's ledger. A site that the server cannot resolve matters only if it can reach
/// the name through the old module, and that module no longer has it.
fn settle(
    users: &Users,
    candidate: &Candidate,
    (is_still_there, rewritten): (bool, &[Location]),
    decisions: &Decisions,
) -> Result<()> {
    let (project, session) = (users.before, users.before.session);
    let source = project.module(&candidate.source.path)?;
    let mut uses = Uses::at(session, &project.view, candidate)?;
    let escapes = users.escaping.contains(&source.key);
    for (token, verdict) in uses.tokens.iter().zip(&mut uses.ledger.verdicts) {
        let is_own = token.source.path == source.source.path;
        let line = &token.source.text[super::layout::whole_lines(&token.source.text, token.range)];
        let names_the_module = source.key.file_stem().is_some_and(|it| {
            refactor_text::whole_words(line, &it.to_string_lossy()).next().is_some()
        });
        // A doctest or an `eval` looks a bare name up in the module that it stands in.
        let has_a_path = token.source.text[..token.range.start().into()].ends_with('.');
        let goes_along = users.routes.carrying(&source, token.range.start()).is_some();
        let is_harmless = match token.usage {
            _ if is_still_there || rewritten.contains(&token.location()) => true,
            Usage::Key | Usage::Derived => true,
            Usage::Export => is_own,
            _ if names_the_module => false,
            Usage::Dynamic if has_a_path => true,
            Usage::Dynamic if is_own => goes_along,
            Usage::Member | Usage::Lookup | Usage::Dynamic | Usage::Pattern => !escapes,
            _ => false,
        };
        if is_harmless && matches!(verdict, Verdict::Unresolved(_)) {
            *verdict = Verdict::Prose;
        }
    }
    session.task.check(CheckName::Coverage, || uses.ledger.settle(session, decisions))?;
    let decided: Vec<_> =
        uses.occurrences.iter().filter(|it| it.is_decided).map(|it| it.site()).collect();
    if decided.is_empty() {
        return Ok(());
    }
    let message = format!("no import leads to `{}` here, so a move cannot rewrite it", uses.name);
    let hint = text!["add ", Flag::KeepExports, ", or change it in the same ", Command::Batch];
    Err(Error::new(ErrorKind::Unsupported, message, hint).at(decided))
}

/// Cuts the items and pastes them. Those that stood together stay so.
fn carry(
    editor: &mut Editor,
    (from, to): (&Path, &Path),
    chosen: &[usize],
    cut: &Cut,
    anchor: Option<&Anchor>,
) -> Result<()> {
    let (source, destination, files) = (editor.read(from)?, editor.read(to)?, editor.files());
    let mut runs = Vec::<(TextRange, usize, usize)>::new();
    for item in chosen.iter().filter_map(|it| source.items.get(*it)) {
        // A merge takes loose comments along too.
        let follows = |run: &TextRange| {
            let between = TextRange::new(run.end().min(item.range.start()), item.range.start());
            let statements = source
                .imports
                .iter()
                .map(|it| it.range)
                .chain(source.lists.iter().map(|it| it.range));
            source.source.text[between].trim().is_empty()
                || cut.is_merge && !statements.into_iter().any(|it| between.contains_range(it))
        };
        match runs.last_mut().filter(|it| follows(&it.0)) {
            Some(run) => (run.0, run.2) = (run.0.cover(item.range), item.gap),
            None => runs.push((item.range, item.gap, item.gap)),
        }
    }
    let mut at = match anchor {
        Some(anchor) => reorder::beside(&destination, &editor.buffers[to], anchor)?,
        None => place(&destination, cut),
    };
    let gap_of = |item: Option<&Item>| item.map_or(1, |it| it.gap);
    let mut above = gap_of(destination.items.iter().rfind(|it| it.range.end() <= at));
    let below = gap_of(destination.items.iter().find(|it| it.range.start() >= at));
    let Some(mut buffer) = editor.buffers.remove(to) else { return Ok(()) };
    for (index, (range, first, last)) in runs.iter().enumerate() {
        let gaps = (above.max(*first), if index + 1 == runs.len() { below.max(*last) } else { 0 });
        (at, above) = (buffer.paste(files, at, (&editor.buffers[from], *range), gaps)?, *last);
    }
    editor.buffers.insert(to.to_owned(), buffer);
    for (range, ..) in runs.iter().rev() {
        let text = editor.buffers[from].now.text.clone();
        editor.edit(
            from,
            vec![delete_lines(
                &text,
                range.intersect(TextRange::up_to(TextSize::of(&*text))).unwrap_or_default(),
            )],
        )?;
    }
    let header = source.source.text[TextRange::up_to(source.header)].trim();
    let is_lost = !destination.source.text.contains(header)
        && editor.before.system.linking() != Linking::Qualified;
    if cut.is_merge && is_lost {
        let message = format!("the text above the code of {} is dropped", source.source.name);
        editor.before.session.task.warn(
            WarningKind::Mention,
            message,
            vec![cut.source.source.site(0.into())],
        );
    }
    Ok(())
}

/// Above the first item that uses what arrives, or else at the end, but below what it needs at once.
fn place(destination: &Module, cut: &Cut) -> TextSize {
    let arrives = |name: &str| cut.items.iter().any(|it| it.declares(name));
    let uses_it = |item: &&Item| {
        destination.uses.iter().any(|it| item.range.contains_range(it.range) && arrives(&it.name))
    };
    let trailing = destination.items.iter().rev().take_while(|it| it.is_last).last();
    let trailing = trailing.filter(|it| !it.declares("__all__") || destination.items.len() > 1);
    let limit = destination.items.iter().find(uses_it).or(trailing).map(|it| it.range.start());
    let needs = loading::eager_uses(cut.source).into_iter().filter(|it| cut.holds(it.0));
    let needs = needs
        .flat_map(|(_, used)| [&used.name].into_iter().chain(used.members.first().map(|it| &it.0)));
    let floor = needs.filter_map(|it| destination.item(it)).map(|it| it.range.end()).max();
    limit.unwrap_or(destination.source.whole().end()).max(floor.unwrap_or_default())
}

/// Adds a name to the destination's `__all__`, if it has one.
fn list(editor: &mut Editor, (from, to): (&Path, &Path), name: &str) -> Result<()> {
    let (module, source) = (editor.read(to)?, editor.before.module(from)?);
    let mut listed = source.lists.iter().flat_map(|it| &it.names).filter(|it| it.0 == name);
    let (Some(list), Some((_, quoted))) = (module.lists.first(), listed.next()) else {
        return Ok(());
    };
    let (quoted, ranges) =
        (&source.source.text[*quoted], Vec::from_iter(list.names.iter().map(|it| it.1)));
    let is_a_tuple = module.source.text[..list.inside.into()].ends_with('(');
    let first =
        || Edit::insert(list.inside, format!("{quoted}{}", if is_a_tuple { "," } else { "" }));
    let edit =
        add_element(&module.source.text, &ranges, quoted, str::to_owned).unwrap_or_else(first);
    editor.edit(to, Vec::from_iter((!module.lists(name)).then_some(edit)))
}

/// Refuses a result in which loading a module would read a name too early.
fn require_loadable(
    before: &Project,
    after: &Project,
    cut: &Cut,
    left_behind: &BTreeSet<String>,
) -> Result<()> {
    let (source, destination) = (&cut.source.key, &cut.destination.key);
    let old = if before.parts(destination)?.is_empty() { source } else { destination };
    let entries =
        [(source.clone(), Some(source.clone())), (destination.clone(), Some(old.clone()))];
    let loading = loading::compare(before, after, entries.into())?;
    let Some(name) = loading.early_reads.keys().next() else { return Ok(()) };
    let (from, to) = (&cut.source.source.name, &cut.destination.source.name);
    let message = match before.system.linking() {
        Linking::Qualified => {
            format!("{from} and {to} would be in an import cycle, through `{name}`")
        }
        _ => format!(
            "`{name}` would be read before it exists, when {from} or {to} is imported (places are in the proposed text)"
        ),
    };
    let along: Vec<_> = left_behind.iter().map(String::as_str).collect();
    let hint = match along.is_empty() {
        true if cut.is_merge => format!(
            "{to} and those files would import each other: merge the two the other way round, or move by name only what they do not import"
        ),
        true => {
            "choose a destination that does not import the old module, directly or not".to_owned()
        }
        false => format!("move these along, to avoid the import cycle: {}", along.join(" ")),
    };
    Err(Error::new(ErrorKind::Conflict, message, hint).at(loading.sites()))
}
