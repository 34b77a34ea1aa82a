//! Adding and removing lines and list elements, so that the rest looks as if it was written so.

use refactor_text::{BOM, Edit, TextRange, TextSize, indentation, line_start, range_of};

use super::module::{Import, Module};

/// Where formatters break a line by default, give or take.
const LINE_WIDTH: usize = 88;

/// From the start of its first line to the start of the line after its last.
pub(crate) fn whole_lines(text: &str, range: TextRange) -> TextRange {
    let end = usize::from(range.end());
    let is_ended = !range.is_empty() && text[..end].ends_with('\n');
    let end =
        if is_ended { end } else { text[end..].find('\n').map_or(text.len(), |it| end + it + 1) };
    range_of(line_start(text, range.start()).into()..end)
}

/// The blank lines that end at the line start `at`, and those that start there.
pub(crate) fn blank_lines(text: &str, at: TextSize) -> (&str, &str) {
    let (above, below) = text.split_at(at.into());
    let length = |lines: &mut dyn Iterator<Item = &str>| -> usize {
        lines.take_while(|it| it.trim().is_empty()).map(str::len).sum()
    };
    let up = length(&mut above.split_inclusive('\n').rev());
    (&above[above.len() - up..], &below[..length(&mut below.split_inclusive('\n'))])
}

/// Deletes whole lines. Of the gaps above and below them, the wider stays.
pub(crate) fn delete_lines(text: &str, lines: TextRange) -> Edit {
    let (above, below) = (blank_lines(text, lines.start()).0, blank_lines(text, lines.end()).1);
    let (top, bottom) = (lines.start() - TextSize::of(above), lines.end() + TextSize::of(below));
    let before = text[..top.into()].trim_start_matches(BOM).trim_end();
    let after = text[bottom.into()..].trim_start();
    let is_at_an_edge =
        before.is_empty() || before.ends_with('(') || after.is_empty() || after.starts_with(')');
    Edit::delete(match () {
        () if is_at_an_edge => TextRange::new(top, bottom),
        () if above.len() < below.len() => TextRange::new(top, lines.end()),
        () => TextRange::new(lines.start(), bottom),
    })
}

/// Puts whole `lines` at the line start `at`, with at least these many blank lines above and below.
/// Also gives where they start in the edit's text.
pub(crate) fn insert_lines(
    text: &str,
    at: TextSize,
    lines: &str,
    (above, below): (usize, usize),
) -> (Edit, TextSize) {
    let (up, down) = blank_lines(text, at);
    let (before, after) = text.split_at(at.into());
    let before = before.trim_start_matches(BOM);
    let missing = |wanted: usize, blank: &str, beyond: &str| match beyond.trim().is_empty() {
        true => 0,
        false => wanted.saturating_sub(blank.matches('\n').count()),
    };
    let unended = usize::from(!before.is_empty() && !before.ends_with('\n'));
    let ending = refactor_text::line_ending(if text.contains('\n') { text } else { lines });
    let lead = ending.repeat(unended + missing(above, up, before));
    let tail = ending.repeat(usize::from(!lines.ends_with('\n')) + missing(below, down, after));
    (Edit::insert(at, format!("{lead}{lines}{tail}")), TextSize::of(&lead))
}

/// What to delete to take one element out of a list with commas. `None` if it is the only one.
pub(crate) fn cut(text: &str, list: &[TextRange], index: usize) -> Option<TextRange> {
    let (own, next) = (list[index], list.get(index + 1));
    let previous = index.checked_sub(1).map(|it| list[it]);
    let lines = whole_lines(text, own);
    let rest = text[TextRange::new(own.end(), lines.end())].trim_start().strip_prefix(',');
    let is_alone = text[TextRange::new(lines.start(), own.start())].trim().is_empty()
        && rest.map(str::trim).is_some_and(|it| it.is_empty() || it.starts_with(['#', '/']));
    match (previous, next) {
        (None, None) => None,
        _ if is_alone => Some(lines),
        (Some(previous), next) if next.is_none_or(|it| it.start() >= lines.end()) => {
            Some(TextRange::new(previous.end(), own.end()))
        }
        (_, next) => next.map(|it| TextRange::new(own.start(), it.start())),
    }
}

/// Adds an element to a list that has some, before the first that sorts after it.
pub(crate) fn add_element<K: Ord>(
    text: &str,
    list: &[TextRange],
    new: &str,
    key: impl Fn(&str) -> K,
) -> Option<Edit> {
    let last = *list.last()?;
    let starts_line = |it: &TextRange| {
        text[TextRange::new(line_start(text, it.start()), it.start())].trim().is_empty()
    };
    let (is_tall, indent) = (list.iter().all(starts_line), indentation(text, last.start()));
    let separator = if is_tall { format!(",\n{indent}") } else { ", ".to_owned() };
    let is_sorted = list.is_sorted_by_key(|it| key(&text[*it]));
    Some(match list.iter().find(|it| is_sorted && key(&text[**it]) > key(new)) {
        Some(next) => Edit::insert(next.start(), format!("{new}{separator}")),
        None if is_tall && text[last.end().into()..].starts_with(',') => {
            Edit::insert(whole_lines(text, last).end(), format!("{indent}{new},\n"))
        }
        None => Edit::insert(last.end(), format!("{separator}{new}")),
    })
}

/// Whether the line at `at` would be too long with `more` on it.
pub(crate) fn overflows(text: &str, at: TextRange, more: &str) -> bool {
    let line = text[whole_lines(text, at)].trim_end();
    let width = LINE_WIDTH.max(text.lines().map(str::len).max().unwrap_or(0).min(120));
    !line.contains('\n') && line.len() + more.len() + ", ".len() > width
}

/// Puts an import on the line after `near`.
pub(crate) fn add_after(text: &str, near: &Import, statement: &str) -> Edit {
    let line = format!("{}{statement}\n", indentation(text, near.range.start()));
    insert_lines(text, whole_lines(text, near.range).end(), &line, (0, 0)).0
}

/// Puts an import among `peers`, by its group and then its order. Groups are `gap` blank lines apart.
pub(crate) fn add_sorted<K: Ord>(
    module: &Module,
    peers: &[(&Import, (u8, K))],
    (statement, own): (&str, (u8, K)),
    gap: usize,
) -> Edit {
    let text = &*module.source.text;
    let Some((first, _)) = peers.first() else {
        let below = module.items.first().map_or(1, |it| it.gap);
        let (blank, _) = blank_lines(text, module.header);
        let at = module.header - TextSize::of(blank);
        return insert_lines(text, at, &format!("{statement}\n"), (1, below)).0;
    };
    let line = format!("{}{statement}\n", indentation(text, first.range.start()));
    let lines = |it: &Import| whole_lines(text, it.range);
    let group = || peers.iter().filter(|it| it.1.0 == own.0);
    let (at, gaps) = match (group().rfind(|it| it.1 <= own), group().next()) {
        (Some((above, _)), _) => (lines(above).end(), (0, 0)),
        (None, Some((below, _))) => (lines(below).start(), (0, 0)),
        (None, None) => match peers.iter().rfind(|it| it.1.0 < own.0) {
            Some((above, _)) => (lines(above).end(), (gap, 0)),
            None => (lines(first).start(), (0, gap)),
        },
    };
    insert_lines(text, at, &line, gaps).0
}

#[cfg(test)]
mod tests {
    use refactor_text::{EditSet, whole_words};

    use super::*;

    fn words(text: &str) -> Vec<TextRange> {
        let mut all: Vec<_> = ["a", "c", "x"].iter().flat_map(|it| whole_words(text, it)).collect();
        all.sort_by_key(|it| it.start());
        all
    }

    #[test]
    fn deleted_lines_leave_the_wider_gap() {
        for (text, expected) in [
            ("a\n\nx\n\n\nc\n", "a\n\n\nc\n"),
            ("a\n\n\nx\nc\n", "a\n\n\nc\n"),
            ("x\r\n\r\nc\r\n", "c\r\n"),
            ("a\n\n\nx", "a\n"),
            ("(\n\tx\n\n\tc\n)\n", "(\n\tc\n)\n"),
        ] {
            let lines = whole_lines(text, whole_words(text, "x").next().unwrap());
            assert_eq!(EditSet::single(delete_lines(text, lines)).apply(text), expected);
        }
    }

    #[test]
    fn an_element_leaves_with_one_comma_and_its_own_comment() {
        for (text, expected) in [
            ("(a, x, c)", "(a, c)"),
            ("(a, x)", "(a)"),
            ("(\n  a,  # one\n  x,  # two\n)", "(\n  a,  # one\n)"),
            ("(a, x,\n c)", "(a,\n c)"),
        ] {
            let list = words(text);
            let index = list.iter().position(|it| &text[*it] == "x").unwrap();
            let edit = Edit::delete(cut(text, &list, index).unwrap());
            assert_eq!(EditSet::single(edit).apply(text), expected);
        }
    }

    #[test]
    fn an_element_joins_in_order_and_in_the_lists_shape() {
        for (text, expected) in [
            ("(a, c)", "(a, b, c)"),
            ("(c, a)", "(c, a, b)"),
            ("(\n  a,  # one\n)", "(\n  a,  # one\n  b,\n)"),
        ] {
            let edit = add_element(text, &words(text), "b", str::to_owned).unwrap();
            assert_eq!(EditSet::single(edit).apply(text), expected);
        }
    }
}
