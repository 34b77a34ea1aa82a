//! A comment that stands for code: `// ... rest unchanged`.

use std::collections::HashSet;

use refactor_text::{TextRange, range_of};

use super::{Side, cut_off};
use crate::api::Error;
use crate::workspace::qualified;

/// Words for the text that is left out, and words for what is to become of it.
const SUBJECTS: [&str; 8] =
    ["rest", "remaining", "remainder", "existing", "previous", "original", "other", "everything"];
const FATES: [&str; 8] =
    ["unchanged", "same", "omitted", "before", "elided", "truncated", "here", "untouched"];
const THINGS: [&str; 6] = ["code", "file", "implementation", "methods", "functions", "class"];
/// A longer comment explains something.
const MOST_WORDS: usize = 12;
/// Each costs a pass over the declarations.
const MOST_JUDGED: usize = 100;

/// A new comment that reads as an elision, where more lines have gone than have come.
pub(super) fn find(old: &Side, new: &Side) -> Option<Error> {
    let (text, known) = (&*new.source.text, lines(&old.source.text));
    let mut offset = usize::from(new.range.start());
    let mut suspects = Vec::new();
    for line in text[new.range].split_inclusive('\n') {
        if !known.contains(line.trim()) && speaks_of_omission(line) {
            suspects.push(range_of(offset..offset + line.len()));
        }
        offset += line.len();
    }
    if suspects.is_empty() {
        return None;
    }
    match new.comments() {
        Some(comments) => {
            let parts = suspects.iter().flat_map(|line| {
                let first = comments.partition_point(|it| it.end() <= line.start());
                comments[first..].iter().map_while(|it| it.intersect(*line))
            });
            suspects = parts.collect();
        }
        None => suspects.retain(|it| !text[*it].trim_start().starts_with(char::is_alphanumeric)),
    }
    let mut elisions = suspects.into_iter().filter(|it| is_elision(&text[*it])).take(MOST_JUDGED);
    let comment = elisions.find(|it| replaces_code(old, new, *it))?;
    let place = new.source.place(comment.start());
    let message = format!("the comment at {place} stands for code that the file would lose");
    Some(cut_off(message).at([new.source.site(comment.start())]))
}

fn lines(text: &str) -> HashSet<&str> {
    text.lines().map(str::trim).filter(|it| !it.is_empty()).collect()
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|it: char| !it.is_alphanumeric()).filter(|it| !it.is_empty())
}

fn has_any(text: &str, wanted: &[&str]) -> bool {
    words(text).any(|word| wanted.iter().any(|it| it.eq_ignore_ascii_case(word)))
}

fn has_ellipsis(text: &str) -> bool {
    text.contains("...") || text.contains('…')
}

fn speaks_of_omission(line: &str) -> bool {
    has_ellipsis(line) || has_any(line, &SUBJECTS) || has_any(line, &FATES)
}

fn is_elision(comment: &str) -> bool {
    let (subject, fate) = (has_any(comment, &SUBJECTS), has_any(comment, &FATES));
    match words(comment).count() {
        // Without its sign of a comment, `...` ends a YAML document.
        0 => has_ellipsis(comment) && comment.trim() != "...",
        1..=MOST_WORDS if has_ellipsis(comment) => subject || fate,
        1..=MOST_WORDS => {
            subject && fate
                || has_any(comment, &["unchanged", "omitted", "rest"]) && has_any(comment, &THINGS)
        }
        _ => false,
    }
}

/// Judged in the innermost declaration around the comment that both versions have.
fn replaces_code(old: &Side, new: &Side, comment: TextRange) -> bool {
    let around = new.declarations.iter().rev().filter(|it| it.name_range.end() <= comment.start());
    let ranges = around.filter(|it| it.range.contains_inclusive(comment.start())).find_map(|now| {
        let name = qualified(now);
        Some((old.declarations.iter().find(|it| qualified(it) == name)?.range, now.range))
    });
    let (was, now) = ranges.unwrap_or((old.range, new.range));
    let loses_a_definition =
        old.declarations.iter().any(|it| was.contains_range(it.range) && !new.has(it));
    let (was, now) = (lines(&old.source.text[was]), lines(&new.source.text[now]));
    let sign = new.source.text[comment].split_whitespace().next().unwrap_or_default();
    let code = |these: &HashSet<&str>, those: &HashSet<&str>| {
        these.iter().filter(|it| !those.contains(**it) && !it.starts_with(sign)).count()
    };
    loses_a_definition || code(&was, &now) > code(&now, &was)
}
