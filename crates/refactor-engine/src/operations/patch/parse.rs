//! Reads a unified diff or a `*** Begin Patch` envelope. The counts in a hunk's header are never
//! used, since models get them wrong.

use std::path::PathBuf;

use refactor_text::BOM;

use crate::api::{Error, ErrorKind, Result};

const BEGIN: &str = "*** Begin Patch";
const FENCE: &str = "```";
const FORMS: &str = "give a unified diff, with `--- OLD`, `+++ NEW` and `@@` lines, or an envelope from `*** Begin Patch` to `*** End Patch`";

/// What a patch does to one file. A side is `None` if the file does not exist then.
#[derive(Debug, Default)]
pub(super) struct Section<'a> {
    pub old: Option<PathBuf>,
    pub new: Option<PathBuf>,
    /// Two names alone may be those of a backup and its file.
    pub is_move: bool,
    pub sets_mode: bool,
    pub hunks: Vec<Hunk<'a>>,
}

#[derive(Debug, Default)]
pub(super) struct Hunk<'a> {
    /// The texts after `@@`, outermost first.
    pub anchors: Vec<&'a str>,
    /// The first old line that the header claims, from 1.
    pub line: Option<usize>,
    pub lines: Vec<(Role, &'a str)>,
    pub is_at_end: bool,
    pub is_in_envelope: bool,
    /// Whether the new text ends in a line break, if the hunk says.
    pub final_newline: Option<bool>,
    /// Empty lines, which are context if more of the hunk follows.
    blanks: usize,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Role {
    Context,
    Removed,
    Added,
}

impl<'a> Hunk<'a> {
    /// The lines of one side: all but those of the `other` role.
    pub fn without(&self, other: Role) -> Vec<&'a str> {
        self.lines.iter().filter(|(role, _)| *role != other).map(|(_, text)| *text).collect()
    }

    fn push(&mut self, line: &'a str) {
        let entry = match line.as_bytes().first() {
            None => return self.blanks += 1,
            Some(b'\\') if line.starts_with("\\ ") => {
                let is_old_side = self.lines.last().is_some_and(|it| it.0 == Role::Removed);
                (self.final_newline, self.is_at_end) = (Some(is_old_side), true);
                return;
            }
            Some(b'+') => (Role::Added, &line[1..]),
            Some(b'-') => (Role::Removed, &line[1..]),
            Some(b' ') => (Role::Context, &line[1..]),
            // Context that has lost its space. Like any other, it must match the file.
            Some(_) => (Role::Context, line),
        };
        let blanks = std::mem::take(&mut self.blanks);
        self.lines.extend(std::iter::repeat_n((Role::Context, ""), blanks).chain([entry]));
    }
}

pub(super) fn parse(text: &str) -> Result<Vec<Section<'_>>> {
    let lines: Vec<_> = text.trim_start_matches(BOM).lines().collect();
    let opening = lines.iter().position(|it| it.trim() == BEGIN || it.starts_with("@@"));
    let mut sections = match opening.filter(|at| lines[*at].trim() == BEGIN) {
        Some(at) => envelope(&lines, at)?,
        None => unified(&lines)?,
    };
    sections.iter_mut().for_each(|it| it.hunks.retain(|hunk| !hunk.lines.is_empty()));
    if sections.is_empty() {
        return Err(Error::new(ErrorKind::Input, "the patch names no file", FORMS));
    }
    Ok(sections)
}

fn malformed(index: usize, problem: &str) -> Error {
    Error::new(ErrorKind::Input, format!("line {} of the patch {problem}", index + 1), FORMS)
}

/// `@@ -12,3 +12,4 @@ anchor`, `@@ anchor` or `@@`
fn header(line: &str) -> (Option<usize>, Option<&str>) {
    let rest = line.trim_start_matches('@').trim();
    let (numbers, anchor) = match rest.split_once("@@") {
        Some((numbers, anchor)) if numbers.starts_with(['-', '.']) => (numbers, anchor),
        _ => ("", rest.trim_end_matches("@@")),
    };
    let first = numbers.trim_start_matches('-').split([',', ' ']).next();
    (first.and_then(|it| it.parse().ok()), Some(anchor.trim()).filter(|it| !it.is_empty()))
}

/// Headers with no lines between them narrow one hunk's place.
fn open_hunk<'a>(section: &mut Section<'a>, line: &'a str, is_in_envelope: bool) {
    let (number, anchor) = header(line);
    let mut hunk = section.hunks.pop_if(|it| it.lines.is_empty()).unwrap_or_default();
    hunk.anchors.extend(anchor);
    section.hunks.push(Hunk { line: number, is_in_envelope, blanks: 0, ..hunk });
}

fn envelope<'a>(lines: &[&'a str], begin: usize) -> Result<Vec<Section<'a>>> {
    let (mut sections, mut is_open) = (Vec::<Section>::new(), true);
    for (index, &line) in lines.iter().enumerate().skip(begin + 1) {
        let path = |prefix| line.strip_prefix(prefix).map(|it: &str| PathBuf::from(it.trim()));
        if !is_open || line.trim_end() == "*** End Patch" {
            is_open = line.trim_end() == BEGIN;
        } else if let Some(path) = path("*** Add File:") {
            sections.push(Section { new: Some(path), ..Section::default() });
        } else if let Some(path) = path("*** Delete File:") {
            sections.push(Section { old: Some(path), ..Section::default() });
        } else if let Some(path) = path("*** Update File:") {
            sections.push(Section {
                old: Some(path.clone()),
                new: Some(path),
                ..Section::default()
            });
        } else if let Some(section) = sections.last_mut() {
            if let Some(path) = path("*** Move to:") {
                (section.new, section.is_move) = (Some(path), true);
            } else if line.trim_end() == "*** End of File" {
                section.hunks.last_mut().into_iter().for_each(|it| it.is_at_end = true);
            } else if line.starts_with("*** ") {
                return Err(malformed(index, "is no directive of the envelope"));
            } else if line.starts_with("@@") {
                open_hunk(section, line, true);
            } else {
                if section.hunks.is_empty() {
                    open_hunk(section, "@@", true);
                }
                section.hunks.last_mut().into_iter().for_each(|it| it.push(line));
            }
        } else if !line.trim().is_empty() {
            return Err(malformed(index, "belongs to no file"));
        }
    }
    if is_open {
        let message = "the patch has no `*** End Patch`, so it may have been cut off";
        return Err(Error::new(ErrorKind::Input, message, "send all of it"));
    }
    Ok(sections)
}

fn unified<'a>(lines: &[&'a str]) -> Result<Vec<Section<'a>>> {
    let mut sections = Vec::<Section>::new();
    let (mut in_hunk, mut in_git_header, mut is_fenced) = (false, false, false);
    let mut numbered = lines.iter().copied().enumerate();
    while let Some((index, line)) = numbered.next() {
        let ahead = |by: usize| lines.get(index + by).copied().unwrap_or_default();
        let names = line.strip_prefix("--- ").zip(ahead(1).strip_prefix("+++ "));
        if let Some(names) = line.strip_prefix("diff --git ") {
            let (old, new) = git_names(names);
            sections.push(Section { old, new, ..Section::default() });
            (in_hunk, in_git_header) = (false, true);
        } else if let Some((old, new)) = names.filter(|_| !in_hunk || ahead(2).starts_with("@@")) {
            let section = sections.pop_if(|_| in_git_header).unwrap_or_default();
            let (old, new) = sides(old, new);
            sections.push(if section.is_move { section } else { Section { old, new, ..section } });
            (in_hunk, in_git_header) = (false, false);
            numbered.next();
        } else if line.starts_with("@@") {
            let section =
                sections.last_mut().ok_or_else(|| malformed(index, "belongs to no file"))?;
            open_hunk(section, line, false);
            (in_hunk, in_git_header) = (true, false);
        } else if line.starts_with(FENCE) && (is_fenced || !in_hunk) {
            (is_fenced, in_hunk, in_git_header) = (!is_fenced, false, false);
        } else if line.starts_with("Binary files ") || line == "GIT binary patch" {
            return Err(unsupported(index, "changes a binary file"));
        } else if line.starts_with("diff -") || line.starts_with("Index: ") {
            in_hunk = false;
        } else if line == "-- " && ahead(1).starts_with(char::is_numeric) && ahead(2).is_empty() {
            // The signature of `git format-patch`.
            in_hunk = false;
        } else if let Some(section) = sections.last_mut() {
            match section.hunks.last_mut() {
                Some(hunk) if in_hunk => hunk.push(line),
                _ if in_git_header => git_header(section, line, index)?,
                None if line.starts_with(['+', '-', ' ']) => {
                    return Err(malformed(index, "comes before any `@@` line"));
                }
                _ => {}
            }
        }
    }
    Ok(sections)
}

fn unsupported(index: usize, what: &str) -> Error {
    let message = format!("line {} of the patch {what}", index + 1);
    Error::new(ErrorKind::Unsupported, message, "leave that file out, and change it with git")
}

fn git_header(section: &mut Section, line: &str, index: usize) -> Result<()> {
    if line.ends_with(" 120000") || line.ends_with(" 160000") {
        return Err(unsupported(index, "changes a symlink or a submodule"));
    } else if line.starts_with("copy from ") {
        return Err(unsupported(index, "copies a file"));
    } else if let Some(name) = line.strip_prefix("rename from ") {
        (section.old, section.is_move) = (Some(unquoted(name).into()), true);
    } else if let Some(name) = line.strip_prefix("rename to ") {
        section.new = Some(unquoted(name).into());
    } else if let Some(mode) = line.strip_prefix("new file mode ") {
        (section.old, section.sets_mode) = (None, mode != "100644");
    } else if line.starts_with("deleted file mode ") {
        section.new = None;
    } else if line.starts_with("new mode ") {
        section.sets_mode = true;
    } else if line.starts_with(['+', '-']) {
        return Err(malformed(index, "comes before any `@@` line"));
    }
    Ok(())
}

/// Names may hold spaces. Unless a `rename` line follows, the two are equally long.
fn git_names(names: &str) -> (Option<PathBuf>, Option<PathBuf>) {
    let (old, new) = names.split_at(names.floor_char_boundary(names.len() / 2));
    sides(old, new)
}

fn sides(old: &str, new: &str) -> (Option<PathBuf>, Option<PathBuf>) {
    let [old, new] = [old, new].map(|side| {
        let name = side.split('\t').next().unwrap_or_default().trim();
        (name != "/dev/null").then(|| unquoted(name))
    });
    let has = |side: &Option<String>, prefix| side.as_ref().is_none_or(|it| it.starts_with(prefix));
    let skipped = if has(&old, "a/") && has(&new, "b/") { 2 } else { 0 };
    let path = |name: String| PathBuf::from(&name[skipped..]);
    (old.map(path), new.map(path))
}

/// Git writes an unusual name as a C string, with its other bytes in octal.
fn unquoted(name: &str) -> String {
    let Some(inner) = name.strip_prefix('"').and_then(|it| it.strip_suffix('"')) else {
        return name.to_owned();
    };
    let (mut bytes, mut rest) = (Vec::new(), inner.bytes());
    while let Some(byte) = rest.next() {
        bytes.push(match (byte == b'\\').then(|| rest.next()).flatten() {
            Some(first @ b'0'..=b'3') => {
                rest.by_ref().take(2).fold(first - b'0', |value, digit| value << 3 | digit & 7)
            }
            Some(b't') => b'\t',
            Some(b'n') => b'\n',
            escaped => escaped.unwrap_or(byte),
        });
    }
    String::from_utf8_lossy(&bytes).into_owned()
}
