//! `write`: a whole file, new or not.

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::sync::Arc;

use refactor_syntax::Declaration;
use refactor_text::{Conventions, Edit, TextRange, TextSize};

use crate::api::report::WarningKind;
use crate::api::request::Write;
use crate::api::{Error, ErrorKind, Result, Text, count, text};
use crate::semantics::Session;
use crate::workspace::{Change, MAX_FILE_BYTES, Plan, Source, View, qualified};

/// How many lost definitions a warning spells out.
const NAMED_DEFINITIONS: usize = 30;

pub(crate) fn plan(session: &Session, view: &View, request: &Write) -> Result<Plan> {
    let files = session.files();
    let path = session.files().confined(&session.path(&request.path))?;
    let (name, before) = (files.name(&path), files.get(view, &path)?);
    require_size(request.text.len())?;
    if request.path.as_os_str().as_encoded_bytes().ends_with(b"/") {
        return Err(Error::new(
            ErrorKind::Input,
            format!("{name}/ names a folder"),
            "name a file in it",
        ));
    }
    if request.create && before.is_some() {
        let hint = text!["leave out ", Flag::Create, " to replace it, or choose another name"];
        return Err(Error::new(ErrorKind::Conflict, format!("{name} already exists"), hint));
    }
    let hash = before.as_deref().map(super::read::hash);
    if request.if_hash.as_ref().is_some_and(|given| Some(given.trim().to_lowercase()) != hash) {
        let message = format!("{name} has changed or gone since that hash was taken");
        return Err(Error::new(
            ErrorKind::Stale,
            message,
            text!["read it again with ", Text::either("`refactor read --json`", Command::Read)],
        ));
    }
    let mut text = request.text.clone();
    if let Some(before) = &before {
        before.require_text()?;
        let conventions =
            if request.exact { Conventions::default() } else { Conventions::of(&before.text) };
        let mut edit = Edit::replace(
            TextRange::up_to(TextSize::of(&*before.text)),
            conventions.with_line_endings(&text),
        );
        conventions.keep_ends(&before.text, &mut edit);
        text = edit.new;
        if text == *before.text && text != request.text {
            warn_of_courtesy(session);
        }
    }
    let after = files.source(path, text);
    before.iter().for_each(|before| warn_of_losses(session, before, &after));
    Ok(Plan::new(format!("write {name}"), [Change::between(before, Some(after))])
        .with_touched_declarations())
}

pub(super) fn require_size(bytes: usize) -> Result<()> {
    if bytes as u64 > MAX_FILE_BYTES {
        let message = format!("the file would be larger than {} MiB", MAX_FILE_BYTES >> 20);
        return Err(Error::new(ErrorKind::Input, message, "split it"));
    }
    Ok(())
}

pub(super) fn warn_of_courtesy(session: &Session) {
    let message = text![
        "a file keeps its BOM, line endings and final newline; ",
        Flag::Exact,
        " changes those too"
    ];
    session.task.warn(WarningKind::Conventions, message, Vec::new());
}

/// Those that go from the middle may be meant to, so they refuse nothing.
fn warn_of_losses(session: &Session, before: &Arc<Source>, after: &Arc<Source>) {
    let (Ok(old), Ok(new)) = (before.declarations(), after.declarations()) else { return };
    let kept: BTreeSet<_> = new.iter().map(qualified).collect();
    let mut top_level: Vec<_> = old.iter().collect();
    top_level.sort_by_key(|it| (it.range.start(), Reverse(it.range.end())));
    top_level.dedup_by(|it, outer| it.range != outer.range && outer.range.contains_range(it.range));
    let is_lost = |it: &&Declaration| !kept.contains(&qualified(it));
    let lost: Vec<_> = top_level.into_iter().filter(is_lost).collect();
    if lost.is_empty() {
        return;
    }
    let names: Vec<_> = lost.iter().take(NAMED_DEFINITIONS).map(|it| it.name.as_str()).collect();
    let message = format!(
        "{} loses {}: {}{}",
        before.name,
        count(lost.len(), "top-level definition"),
        names.join(", "),
        if lost.len() > names.len() { ", …" } else { "" }
    );
    let sites = lost.iter().map(|it| before.site(it.name_range.start()));
    session.task.warn(WarningKind::LostDefinitions, message, sites.collect());
}
