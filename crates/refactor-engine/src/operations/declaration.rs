//! `replace` and `insert`: text that is placed by a declaration.
//!
//! ```text
//! fn a() {}    insert --after a: fn b() {}    ->    fn a() {}
//!
//!                                                   fn b() {}
//! ```

use std::collections::HashMap;

use refactor_syntax::{Declaration, Kind, Language, Reading};
use refactor_text::TextRange;

use super::placement::Fitted;
use crate::api::report::WarningKind;
use crate::api::request::{Insert, Replace};
use crate::api::{Error, ErrorKind, Result, text};
use crate::semantics::{Session, locate_one};
use crate::workspace::{Change, Draft, Plan, Source, View, qualified};

pub(crate) fn replace(session: &Session, view: &View, request: &Replace) -> Result<Plan> {
    let (source, declaration) = locate_one(session, view, &request.symbol)?;
    let edit = Fitted::new(&source, &request.text)?.instead_of(&declaration);
    let mut draft = Draft::default();
    draft.edit_all(&source, edit);
    let plan =
        draft.finish(session.files(), view, format!("replace `{}`", qualified(&declaration)))?;
    for change in &plan.changes {
        look_around(session, change, declaration.range, declaration.range)?;
        warn_of_lost_docs(session, change, &declaration);
    }
    Ok(plan.with_declarations_in(|edits| vec![edits.map_range(declaration.range)]))
}

pub(crate) fn insert(session: &Session, view: &View, request: &Insert) -> Result<Plan> {
    let (side, symbol) = match (&request.before, &request.after, &request.into) {
        (Some(symbol), None, None) => ("before", symbol),
        (None, Some(symbol), None) => ("after", symbol),
        (None, None, Some(symbol)) => ("into", symbol),
        _ => {
            return Err(Error::new(
                ErrorKind::Usage,
                "insert needs one place",
                text!["give one of ", Flag::Before, ", ", Flag::After, " and ", Flag::Into],
            ));
        }
    };
    let (mut source, anchor) = locate_one(session, view, symbol)?;
    let mut around = anchor.range;
    let edits = match (side, anchor.body) {
        ("before", _) => Fitted::new(&source, &request.text)?.before(&anchor),
        ("after", _) => Fitted::new(&source, &request.text)?.after(&anchor),
        (_, Some(body)) => {
            let declarations = source.declarations()?;
            let members = declarations
                .iter()
                .filter(|it| body.contains_range(it.range) && it.range != anchor.range);
            let last = members.max_by_key(|it| (it.range.end(), it.range.len()));
            Fitted::new(&source, &request.text)?.at_the_end_of(&anchor, body, last)
        }
        (_, None) => {
            around = TextRange::default();
            source = session.files().require(view, &file_of(session, view, &source, &anchor)?)?;
            vec![Fitted::new(&source, &request.text)?.at_the_end()]
        }
    };
    let mut draft = Draft::default();
    draft.edit_all(&source, edits);
    let plan =
        draft.finish(session.files(), view, format!("insert {side} `{}`", qualified(&anchor)))?;
    for change in &plan.changes {
        look_around(session, change, TextRange::default(), around)?;
    }
    Ok(plan.with_touched_declarations())
}

/// The caller may not know that docs are part of what it replaces.
fn warn_of_lost_docs(session: &Session, change: &Change, old: &Declaration) {
    let Change { before: Some(before), after: Some(after), edits, .. } = change else { return };
    let has_any = |text: &str| text.starts_with('/');
    let start = edits.map_range(old.range).start();
    let is_lost = old.range.start() < old.name_range.start()
        && has_any(&before.text[old.range])
        && !has_any(&after.text[start.into()..]);
    if is_lost {
        let message =
            format!("the docs of `{}` were replaced too, and the new text has none", old.name);
        session.task.warn(
            WarningKind::LostAttributes,
            message,
            vec![before.site(old.range.start())],
        );
    }
}

/// Refuses text that parses but takes in what follows it, as a TOML header does with keys, or a
/// Python function with the methods below. Warns of a name that is now declared once more.
/// Only declarations that overlap `anchor` may change their text.
fn look_around(
    session: &Session,
    change: &Change,
    replaced: TextRange,
    anchor: TextRange,
) -> Result<()> {
    let Change { before: Some(before), after: Some(after), edits, .. } = change else {
        return Ok(());
    };
    let (Ok(old), Ok(new)) = (before.declarations(), after.declarations()) else { return Ok(()) };
    let (old_by_name, new_by_name) = (by_name(&old), by_name(&new));
    // A comma, or a table's next key, rightly joins a neighbour in a data file.
    let is_data = before.language.is_some_and(Language::is_data);
    let is_displaced = |it: &&Declaration| {
        let place = edits.map(it.name_range.start());
        let mut namesakes = new_by_name.get(&qualified(it)).into_iter().flatten();
        let may_change = is_data || it.range.intersect(anchor).is_some_and(|it| !it.is_empty());
        let is_kept = |now: &&Declaration| {
            now.range.contains(place)
                && (may_change || after.text[now.range] == before.text[it.range])
        };
        !replaced.contains(it.name_range.start()) && !namesakes.any(is_kept)
    };
    // What a parser recovers from a broken file proves nothing.
    let is_sound = |source: &Source| {
        let reading = source.language.map(|it| source.syntax.read(it, &source.text));
        reading == Some(Ok(Reading::default()))
    };
    if let Some(lost) =
        old.iter().find(is_displaced).filter(|_| is_sound(before) && is_sound(after))
    {
        let message = format!(
            "the text would swallow `{}`, join it, or move it into another declaration",
            qualified(lost)
        );
        let hint = text![
            "check the text's indentation and where it goes; if this is meant, use ",
            Command::Edit
        ];
        return Err(Error::new(ErrorKind::Conflict, message, hint)
            .at([before.site(lost.name_range.start())]));
    }
    let repeated =
        new.iter().filter(|it| !matches!(it.kind, Kind::Impl | Kind::Table)).find(|it| {
            let name = qualified(it);
            let is_new = edits.unmap(it.name_range.start()).is_none();
            is_new && old_by_name.get(&name).is_some_and(|old| old.len() < new_by_name[&name].len())
        });
    if let Some(name) = repeated.map(qualified) {
        let sites = new_by_name[&name].iter().map(|it| after.site(it.name_range.start()));
        session.task.warn(
            WarningKind::Duplicate,
            format!("`{name}` is declared more than once"),
            sites.collect(),
        );
    }
    Ok(())
}

fn by_name(declarations: &[Declaration]) -> HashMap<String, Vec<&Declaration>> {
    let mut named = HashMap::<_, Vec<_>>::new();
    declarations.iter().for_each(|it| named.entry(qualified(it)).or_default().push(it));
    named
}

/// The file that `mod name;` stands for.
fn file_of(
    session: &Session,
    view: &View,
    source: &Source,
    anchor: &Declaration,
) -> Result<std::path::PathBuf> {
    if let Some(language) = session.language_of(&source.path)
        && let Some(path) = language.body_file(session, view, source, anchor)?
    {
        return Ok(path);
    }
    let message =
        format!("the {} `{}` has no one body to insert into", anchor.kind.name(), anchor.name);
    Err(Error::new(
        ErrorKind::Unsupported,
        message,
        text!["use ", Flag::Before, " or ", Flag::After],
    )
    .at([source.site(anchor.name_range.start())]))
}
