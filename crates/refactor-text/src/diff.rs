use std::fmt::Write;
use std::time::{Duration, Instant};

use similar::{Algorithm, DiffOp, DiffTag};

use crate::{Edit, EditSet, is_word_char, range_of};

/// Past this, a diff settles for a longer but still correct answer.
const TIME_LIMIT: Duration = Duration::from_secs(1);
const CONTEXT_LINES: usize = 3;

/// One side of a file's diff. A side that does not exist is `None`.
#[derive(Debug, Clone, Copy)]
pub struct DiffSide<'a> {
    pub path: &'a str,
    pub text: &'a str,
}

/// One file's part of a patch, in the form that `git apply` reads.
pub fn unified_diff(before: Option<DiffSide>, after: Option<DiffSide>) -> String {
    let (Some(from), Some(to)) = (before.or(after), after.or(before)) else { return String::new() };
    let mut patch = format!("diff --git {} {}\n", quoted("a/", from.path), quoted("b/", to.path));
    match (before, after) {
        (None, _) => patch.push_str("new file mode 100644\n"),
        (_, None) => patch.push_str("deleted file mode 100644\n"),
        _ if from.path != to.path => {
            let _ = writeln!(
                patch,
                "rename from {}\nrename to {}",
                quoted("", from.path),
                quoted("", to.path)
            );
        }
        _ => {}
    }
    let (old, new) =
        (lines(before.map_or("", |side| side.text)), lines(after.map_or("", |side| side.text)));
    let hunks = similar::group_diff_ops(compare(&old, &new), CONTEXT_LINES);
    if !hunks.is_empty() {
        let name = |prefix, side: Option<DiffSide>| {
            side.map_or("/dev/null".into(), |side| quoted(prefix, side.path))
        };
        let _ = writeln!(patch, "--- {}\n+++ {}", name("a/", before), name("b/", after));
    }
    for hunk in hunks {
        write_hunk(&mut patch, &hunk, &old, &new);
    }
    patch
}

/// Not `similar`'s own printer: that drops a count of 1 from the header, and takes a final `\r` for
/// a line ending, which git does not.
fn write_hunk(patch: &mut String, hunk: &[DiffOp], old: &[&str], new: &[&str]) {
    let span = |side: fn(&DiffOp) -> std::ops::Range<usize>| {
        let count: usize = hunk.iter().map(|op| side(op).len()).sum();
        let start = hunk
            .iter()
            .map(side)
            .find(|lines| !lines.is_empty())
            .map_or(0, |lines| lines.start + 1);
        format!("{start},{count}")
    };
    let _ = writeln!(patch, "@@ -{} +{} @@", span(DiffOp::old_range), span(DiffOp::new_range));
    let mut write = |sign: char, lines: &[&str]| {
        for line in lines {
            patch.push(sign);
            patch.push_str(line);
            if !line.ends_with('\n') {
                patch.push_str("\n\\ No newline at end of file\n");
            }
        }
    };
    for op in hunk {
        if op.tag() == DiffTag::Equal {
            write(' ', &old[op.old_range()]);
        } else {
            write('-', &old[op.old_range()]);
            write('+', &new[op.new_range()]);
        }
    }
}

/// Git's quoting, for paths that its patch format could misread.
fn quoted(prefix: &str, path: &str) -> String {
    if !path.contains(|c: char| c.is_ascii_control() || " \"\\".contains(c)) {
        return format!("{prefix}{path}");
    }
    let escaped = path.chars().map(|c| match c {
        '"' | '\\' => format!("\\{c}"),
        _ if c.is_ascii_control() => format!("\\{:03o}", c as u32),
        _ => c.to_string(),
    });
    format!("\"{prefix}{}\"", escaped.collect::<String>())
}

/// What really differs between two texts, as edits of whole words.
pub fn edits_between(old: &str, new: &str) -> EditSet {
    let mut edits = Vec::new();
    for (old_lines, new_lines) in differing(&lines(old), &lines(new)) {
        let (base, new) = (old_lines.start, &new[new_lines]);
        for (from, to) in differing(&words(&old[old_lines]), &words(new)) {
            edits.push(Edit::replace(range_of(base + from.start..base + from.end), &new[to]));
        }
    }
    EditSet::new(edits)
        .unwrap_or_else(|_| EditSet::single(Edit::replace(range_of(0..old.len()), new)))
}

type Bytes = std::ops::Range<usize>;

/// The byte ranges, on each side, of the runs of pieces that differ.
fn differing(old: &[&str], new: &[&str]) -> Vec<(Bytes, Bytes)> {
    let (mut old_at, mut new_at, mut runs) = (0, 0, Vec::new());
    let bytes = |pieces: &[&str]| pieces.iter().map(|piece| piece.len()).sum::<usize>();
    for op in compare(old, new) {
        let (old_end, new_end) =
            (old_at + bytes(&old[op.old_range()]), new_at + bytes(&new[op.new_range()]));
        if op.tag() != DiffTag::Equal {
            runs.push((old_at..old_end, new_at..new_end));
        }
        (old_at, new_at) = (old_end, new_end);
    }
    runs
}

fn compare(old: &[&str], new: &[&str]) -> Vec<DiffOp> {
    similar::capture_diff_slices_deadline(
        Algorithm::Myers,
        old,
        new,
        Some(Instant::now() + TIME_LIMIT),
    )
}

/// Only `\n` ends a line, as for git.
fn lines(text: &str) -> Vec<&str> {
    text.split_inclusive('\n').collect()
}

fn words(mut text: &str) -> Vec<&str> {
    let mut pieces = Vec::new();
    while let Some(first) = text.chars().next() {
        let word = text.find(|c| !is_word_char(c)).unwrap_or(text.len());
        let (piece, rest) = text.split_at(word.max(first.len_utf8()));
        pieces.push(piece);
        text = rest;
    }
    pieces
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn a_move_with_an_edit_and_no_final_newline() {
        let diff = unified_diff(
            Some(DiffSide { path: "a b.rs", text: "one\r\ntwo" }),
            Some(DiffSide { path: "c.rs", text: "one\r\n2" }),
        );
        let expected = "diff --git \"a/a b.rs\" b/c.rs\nrename from \"a b.rs\"\nrename to c.rs\n\
            --- \"a/a b.rs\"\n+++ b/c.rs\n@@ -1,2 +1,2 @@\n one\r\n\
            -two\n\\ No newline at end of file\n+2\n\\ No newline at end of file\n";
        assert_eq!(diff, expected);
    }

    #[test]
    fn a_whole_file_edit_is_reduced_to_its_words() {
        let edits = edits_between("a\nrender(1)\nb\n", "a\nrenew(1)\nb\n");
        assert_eq!(edits.edits(), [Edit::replace(range_of(2..8), "renew")]);
    }

    proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn the_edits_between_two_texts_lead_from_one_to_the_other(old in "[ab é\n]{0,30}", new in "[ab é\n]{0,30}") {
            prop_assert_eq!(edits_between(&old, &new).apply(&old), new);
        }
    }
}
