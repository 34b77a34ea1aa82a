//! `edit`.
//!
//! ```text
//! one two    old: two, new: 2    ->    one 2
//! ```

use refactor_text::{
    Conventions, Difference, Edit, EditError, NearMatch, Replace, TextSize, closest, matches,
    overlapping_starts, size_of, trimmed,
};

use crate::api::{Error, ErrorKind, Result, Text, request, text};
use crate::semantics::Session;
use crate::workspace::{Draft, Plan, Source, View};

/// How many matches a refusal lists, and how much of a line it quotes.
const LISTED_MATCHES: usize = 20;
const QUOTED_CHARACTERS: usize = 120;

pub(crate) fn plan(session: &Session, view: &View, request: &request::Edit) -> Result<Plan> {
    let path = session.files().confined(&session.path(&request.path))?;
    let source = session.files().require(view, &path)?;
    source.require_text()?;
    let text = &*source.text;
    let conventions = if request.exact { Conventions::default() } else { Conventions::of(text) };
    let [old, new] = [&request.old, &request.new].map(|it| conventions.with_line_endings(it));
    let replace = if request.replace_all { Replace::All } else { Replace::One };
    let ranges =
        matches(text, &old, replace).map_err(|error| refusal(&source, error, &old, &new))?;
    super::write::require_size(
        text.len().saturating_add(ranges.len().saturating_mul(new.len().saturating_sub(old.len()))),
    )?;
    let edits = ranges.into_iter().filter_map(|range| {
        let mut edit = Edit::replace(range, &new);
        conventions.keep_ends(text, &mut edit);
        trimmed(text, range, &edit.new)
    });
    let mut draft = Draft::default();
    draft.edit_all(&source, edits);
    let plan = draft.finish(session.files(), view, format!("edit {}", source.name))?;
    if plan.changes.is_empty() && request.old != request.new {
        super::write::warn_of_courtesy(session);
    }
    Ok(plan.with_touched_declarations())
}

pub(super) fn refusal(source: &Source, error: EditError, old: &str, new: &str) -> Error {
    let message = format!("in {}, {error}", source.name).replace("\r\n", "\n");
    match error {
        EditError::EmptyOld => {
            let hint = text![
                "quote a line beside the place; ",
                Command::Write,
                " creates a file, and ",
                Command::Insert,
                " adds a declaration"
            ];
            Error::new(ErrorKind::Input, message, hint)
        }
        EditError::Ambiguous { count } => {
            let starts = overlapping_starts(&source.text, old).take(LISTED_MATCHES);
            let cut = if count > LISTED_MATCHES {
                format!(" (the first {LISTED_MATCHES} are listed)")
            } else {
                String::new()
            };
            let hint = format!("add lines from around the one you mean to both texts{cut}");
            Error::new(ErrorKind::Ambiguous, message, hint)
                .at(starts.map(|at| source.site(size_of(at))))
        }
        EditError::NotFound { .. } => not_found(source, message, old, new),
    }
}

/// The same for text that only names a place.
pub(super) fn refusal_of_place(source: &Source, error: EditError, text: &str) -> Error {
    let (message, hint) = match &error {
        EditError::EmptyOld => {
            (text!["the text of ", Flag::At, " is empty"], Some("quote some code"))
        }
        EditError::NotFound { excerpt } => {
            (format!("{} does not hold `{excerpt}`", source.name).into(), None)
        }
        EditError::Ambiguous { count } => (
            format!("{} holds that text {count} times", source.name).into(),
            Some("add what follows it at the place you mean"),
        ),
    };
    let refusal = refusal(source, error, text, text);
    Error { message, hint: hint.map_or(refusal.hint.clone(), Text::from), ..refusal }
}

fn not_found(source: &Source, message: String, old: &str, new: &str) -> Error {
    let near = closest(&source.text, old);
    let is_cosmetic = near.as_ref().is_some_and(|it| it.difference != Difference::Wording);
    let done = matches(&source.text, new, Replace::One)
        .ok()
        .filter(|_| !is_cosmetic && !old.contains(new));
    let mut sites = Vec::new();
    let mut hint = match near {
        Some(near) => {
            let line =
                u32::try_from(near.line).ok().and_then(|it| source.lines().line(&source.text, it));
            let start = line.map_or(TextSize::new(0), |it| it.start());
            sites.push(source.site(start).noted("the closest text differs here"));
            explanation(&near)
        }
        None => {
            let name = crate::api::quoted(&source.name);
            text!["nothing in it comes close; ", Command::Read.on(name), " shows it as it is now"]
        }
    };
    if let Some([range]) = done.as_deref() {
        sites.push(source.site(range.start()).noted("the new text"));
        hint = hint + "; the new text is there already, so this edit may have been made before";
    }
    Error::new(ErrorKind::NotFound, message, hint).at(sites)
}

fn explanation(near: &NearMatch) -> Text {
    // In a long line, the difference has to be in the part that is quoted.
    let shared = near.actual.chars().zip(near.wanted.chars()).take_while(|(a, b)| a == b).count();
    let skipped = shared.saturating_sub(QUOTED_CHARACTERS / 2);
    let quote = |line: &str| {
        let shown = line.trim_end_matches('\r').chars().skip(skipped).take(QUOTED_CHARACTERS);
        format!("{}{:?}", if skipped > 0 { "…" } else { "" }, shown.collect::<String>())
    };
    let what = match near.difference {
        Difference::Gutter => {
            return "the old text starts each line with a line-number gutter; leave that out"
                .into();
        }
        Difference::FileHasCrlf => {
            return text![
                "the line endings differ: that line ends in CRLF, and the old text has LF; without ",
                Flag::Exact,
                ", LF is read as CRLF in a file that is CRLF throughout"
            ];
        }
        Difference::FileHasLf => {
            return "the line endings differ: that line ends in LF, and the old text has CRLF"
                .into();
        }
        Difference::FileEnds => {
            return "the file ends with that line and no line break, but the old text goes on"
                .into();
        }
        Difference::Indentation => "the indentation differs",
        Difference::Spacing => "the whitespace differs",
        Difference::Wording => "the text differs",
    };
    format!(
        "{what}: line {} is {}, and the old text has {}",
        near.line + 1,
        quote(near.actual),
        quote(near.wanted)
    )
    .into()
}
