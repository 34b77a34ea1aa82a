//! Fitting a declaration's text into a file, and taking one out: indentation, commas, blank lines.

use refactor_syntax::{Declaration, Kind, Language};
use refactor_text::{
    BOM, Edit, TextRange, TextSize, indentation, line_ending, line_start, size_of, trimmed,
};

use crate::api::{Error, ErrorKind, Result, Text, text};
use crate::workspace::Source;

/// Text for one file: it has that file's line endings, and no blank lines around it.
pub(crate) struct Fitted<'a> {
    source: &'a Source,
    text: String,
}

/// Fitted text in three parts, so that a separator never lands in a comment.
struct Parts {
    code: String,
    /// Whether the code came with the separator, which is now taken off.
    was_separated: bool,
    /// The comments that end the text, with the blanks before them.
    remark: String,
}

impl Parts {
    fn with(&self, separator: &str) -> String {
        let separator = if self.code.is_empty() { "" } else { separator };
        format!("{}{separator}{}", self.code, self.remark)
    }
}

impl<'a> Fitted<'a> {
    pub fn new(source: &'a Source, given: &str) -> Result<Self> {
        let given = given.strip_prefix(BOM).unwrap_or(given).trim_end();
        let start = line_start(given, size_of(given.len() - given.trim_start().len()));
        let text =
            given[start.into()..].replace("\r\n", "\n").replace('\n', line_ending(&source.text));
        if text.is_empty() {
            let hint = text![
                Text::either("pipe the declaration in", "give the declaration as `text`"),
                "; ",
                Command::Delete,
                " removes one"
            ];
            return Err(Error::new(ErrorKind::Input, "the text is empty", hint));
        }
        source.require_text().map(|()| Self { source, text })
    }

    /// The text for a place whose first line is already indented by `indent`. Lines inside a string
    /// literal stay as they are.
    pub fn at(&self, indent: &str) -> String {
        let own = indentation(&self.text, 0.into());
        let bare = &self.text[own.len()..];
        if own == indent {
            return bare.to_owned();
        }
        let literals = self.source.language.map(|it| it.literals(bare)).unwrap_or_default();
        let mut end = TextSize::new(0);
        let with_whether_it_moves = |line| {
            let start = end;
            end += TextSize::of(line);
            let next = literals.get(literals.partition_point(|it| it.end() <= start));
            let is_in_literal = next.is_some_and(|it| it.start() < start);
            (line, start > 0.into() && !str::trim(line).is_empty() && !is_in_literal)
        };
        let lines: Vec<_> = bare.split_inclusive('\n').map(with_whether_it_moves).collect();
        let mut movable = lines.iter().filter(|(_, moves)| *moves);
        if own.is_empty() && movable.all(|(line, _)| self.continues_at(indent, line)) {
            return bare.to_owned();
        }
        let moved = lines.iter().map(|(line, moves)| match line.strip_prefix(own) {
            Some(rest) if *moves => format!("{indent}{rest}"),
            _ => (*line).to_owned(),
        });
        moved.collect()
    }

    /// Whether a later line has `indent` already, as when text is copied from a declaration's first
    /// character.
    fn continues_at(&self, indent: &str, line: &str) -> bool {
        let opens_a_block =
            self.is_in(Language::nests_by_indentation) && !self.text.starts_with(['@', '#']);
        let is_deeper = |rest: &str| rest.starts_with([' ', '\t', ')', ']', '}']);
        line.strip_prefix(indent).is_some_and(|rest| !opens_a_block || is_deeper(rest))
    }

    fn is_in(&self, holds: impl FnOnce(Language) -> bool) -> bool {
        self.source.language.is_some_and(holds)
    }

    fn code_length(&self, text: &str) -> usize {
        self.source.language.map_or(text.len(), |it| it.code_length(text))
    }

    fn parts(&self, text: &str, separator: &str) -> Parts {
        let (code, remark) = text.split_at(self.code_length(text));
        let bare = code.strip_suffix(separator).filter(|_| !separator.is_empty());
        Parts {
            code: bare.unwrap_or(code).to_owned(),
            was_separated: bare.is_some(),
            remark: remark.to_owned(),
        }
    }

    /// The comma after the last member of a list: the one given, unless the language forbids it.
    fn last_comma(&self, new: &Parts, had_one: bool) -> &'static str {
        if had_one || new.was_separated && !self.is_in(Language::is_data) { "," } else { "" }
    }

    fn new_line(&self, indent: &str) -> String {
        format!("{}{indent}", line_ending(&self.source.text))
    }

    fn blank_lines(&self, neighbour: Option<&Declaration>) -> String {
        let text = &*self.source.text;
        let is_short = |it: &Declaration| match it.kind {
            Kind::Field | Kind::Variant => true,
            Kind::Function | Kind::Method | Kind::Impl => false,
            _ => !text[it.range].contains('\n') && !self.text.contains('\n'),
        };
        let is_a_key = self.is_in(Language::is_data) && !self.text.starts_with('[');
        let two = line_ending(text).repeat(2);
        let is_spaced_python = self.source.language == Some(Language::Python)
            && neighbour.is_some_and(|it| it.containers.is_empty())
            && text.contains(&format!("\n{two}"));
        match () {
            () if is_a_key || neighbour.is_some_and(is_short) => String::new(),
            () if is_spaced_python => two,
            () => line_ending(text).to_owned(),
        }
    }

    /// What stands between `member` and the next.
    fn comma(&self, member: &Declaration) -> &'static str {
        let rest = self.source.text[member.range.end().into()..].trim_start();
        let is_listed = self.is_in(|language| {
            let in_object = |kind| {
                matches!(kind, Kind::Constant | Kind::Variable) && language.lists_members_of(kind)
            };
            language.separates_with_commas(member.kind)
                || language.is_data() && rest.starts_with([',', '}'])
                || member.parent().is_some_and(|it| in_object(it.kind))
        });
        if is_listed { "," } else { "" }
    }

    /// `None` if the text is the declaration's own. It may come with the rest of the declaration's
    /// lines, as `read` shows them.
    pub fn instead_of(&self, old: &Declaration) -> Option<Edit> {
        let (text, range) = (&*self.source.text, old.range);
        let indent = indentation(text, range.start());
        let lead =
            text[TextRange::new(line_start(text, range.start()), range.start())].trim_start();
        let rest = text[range.end().into()..].lines().next().unwrap_or_default().trim_end();
        let new = self.at(indent);
        let is_given = |own: &str| {
            [&new, &self.text].iter().any(|it| it.trim().lines().eq(own.trim().lines()))
        };
        if is_given(&text[range]) || is_given(&format!("{lead}{}{rest}", &text[range])) {
            return None;
        }
        let line_end = end_of_line_after(self.source, range.end());
        // A closing bracket alone may as well be the new text's own.
        let has_company =
            !lead.is_empty() || line_end.is_none() && rest.contains(char::is_alphanumeric);
        let own_part = new.strip_prefix(lead).and_then(|it| it.strip_suffix(rest));
        let follows = [",", ";"].into_iter().find(|it| rest.trim_start().starts_with(it));
        let separator = follows.filter(|it| !text[range].ends_with(it)).unwrap_or(self.comma(old));
        let new = self.parts(own_part.filter(|_| has_company).unwrap_or(&new), separator);
        match line_end {
            _ if new.remark.is_empty() => trimmed(text, range, &new.code),
            Some(end) => trimmed(text, range.cover_offset(end), &new.with(follows.unwrap_or(""))),
            None => trimmed(text, range, &(new.with("") + &self.new_line(indent))),
        }
    }

    pub fn before(&self, anchor: &Declaration) -> Vec<Edit> {
        let (text, start) = (&*self.source.text, anchor.range.start());
        let (indent, comma) = (indentation(text, start), self.comma(anchor));
        let new = self.parts(&self.at(indent), comma);
        if !starts_line(text, start) {
            return vec![Edit::insert(start, new.with(comma) + &self.gap(&new, comma, indent))];
        }
        let top = match self.source.language.and_then(Language::other_comment_marker) {
            Some(marker) => climb(text, start, |above| line_comment_ending(above, marker)),
            None => with_comments_above(text, start),
        };
        let gap = self.new_line("") + &self.blank_lines(Some(anchor));
        vec![Edit::insert(line_start(text, top), format!("{indent}{}{gap}", new.with(comma)))]
    }

    /// What parts new text from a neighbour that shares its line with other code.
    fn gap(&self, new: &Parts, comma: &str, indent: &str) -> String {
        if comma.is_empty() || !new.remark.is_empty() { self.new_line(indent) } else { " ".into() }
    }

    pub fn after(&self, anchor: &Declaration) -> Vec<Edit> {
        let (text, end) = (&*self.source.text, anchor.range.end());
        let indent = indentation(text, anchor.range.start());
        let rest = text[end.into()..].trim_start_matches([' ', '\t']);
        // In Java a semicolon ends an enum's constants, and other members may follow it.
        let ends_list = rest.starts_with(';') && !self.comma(anchor).is_empty();
        let is_other_member = ends_list && self.text.ends_with(['}', ';']);
        let comma = if is_other_member { "" } else { self.comma(anchor) };
        let new = self.parts(&self.at(indent), comma);
        let first = if new.code.is_empty() { "" } else { comma };
        let line_end =
            end_of_line_after(self.source, end).filter(|_| !ends_list || is_other_member);
        let Some(line_end) = line_end else {
            let is_spread = ends_list && starts_line(text, anchor.range.start());
            let gap = if is_spread { self.new_line(indent) } else { self.gap(&new, comma, indent) };
            let closing = if new.remark.is_empty() { String::new() } else { self.new_line(indent) };
            return vec![Edit::insert(end, format!("{first}{gap}{}{closing}", new.with("")))];
        };
        let has_comma = !comma.is_empty() && rest.starts_with(',');
        let gap = self.new_line("") + &self.blank_lines(Some(anchor));
        let lines = format!("{gap}{indent}{}", new.with(self.last_comma(&new, has_comma)));
        let missing = (!has_comma && !first.is_empty()).then(|| Edit::insert(end, first));
        missing.into_iter().chain([Edit::insert(line_end, lines)]).collect()
    }

    /// At the end of a body, whose last member is `last`.
    pub fn at_the_end_of(
        &self,
        owner: &Declaration,
        body: TextRange,
        last: Option<&Declaration>,
    ) -> Vec<Edit> {
        let text = &*self.source.text;
        let first = body.end() - TextSize::of(text[body].trim_start());
        let filled = body.start() + TextSize::of(text[body].trim_end());
        let is_spread = first < filled && starts_line(text, first);
        let is_inline = first < filled && !is_spread && !text[body].contains('\n');
        let outer = indentation(text, owner.range.start());
        let indent = match () {
            () if is_spread => indentation(text, first).to_owned(),
            () if owner.kind == Kind::Table => outer.to_owned(),
            () => format!("{outer}{}", indentation_step(text)),
        };
        let ends_the_body = |it: &&Declaration| {
            let is_nested = self.is_in(Language::nests_by_indentation)
                && indentation(text, it.range.start()) != indent;
            let end = end_of_line_after(self.source, it.range.end()).unwrap_or(it.range.end());
            !is_inline && !is_nested && filled <= end
        };
        if let Some(last) = last.filter(ends_the_body) {
            return self.after(last);
        }
        let is_bracketed = text[body.end().into()..].starts_with(['}', ']']);
        let code = &text[body][..self.code_length(&text[body])];
        let is_listed = is_bracketed
            && !code.ends_with(';')
            && self.is_in(|it| it.lists_members_of(owner.kind));
        let new = self.parts(&self.at(&indent), if is_listed { "," } else { "" });
        let has_comma = is_listed && code.ends_with(',');
        let lacks_comma = is_listed && !has_comma && !code.is_empty() && !new.code.is_empty();
        let mut edits = Vec::from_iter(
            lacks_comma.then(|| Edit::insert(body.start() + TextSize::of(code), ",")),
        );
        if is_inline && is_listed && new.remark.is_empty() && !new.code.contains('\n') {
            edits.push(Edit::insert(filled, format!(" {}", new.code)));
            return edits;
        }
        let lines = self.new_line(&indent) + &new.with(self.last_comma(&new, has_comma));
        let rest = TextRange::new(filled, body.end());
        if is_inline {
            edits.push(Edit::replace(TextRange::new(body.start(), first), self.new_line(&indent)));
        }
        edits.push(match is_bracketed && !text[rest].contains('\n') {
            true => Edit::replace(rest, lines + &self.new_line(outer)),
            false => Edit::insert(end_of_line_after(self.source, filled).unwrap_or(filled), lines),
        });
        edits
    }

    pub fn at_the_end(&self) -> Edit {
        let text = &*self.source.text;
        let (ending, filled) = (line_ending(text), text.trim_end());
        match filled.trim_start_matches(BOM) {
            "" => Edit::replace(
                TextRange::new(TextSize::of(filled), TextSize::of(text)),
                self.at("") + ending,
            ),
            _ => {
                let end = end_of_line_after(self.source, TextSize::of(filled))
                    .unwrap_or(TextSize::of(filled));
                Edit::insert(end, format!("{ending}{}{}", self.blank_lines(None), self.at("")))
            }
        }
    }
}

pub(crate) fn starts_line(text: &str, offset: TextSize) -> bool {
    text[TextRange::new(line_start(text, offset), offset)].trim().is_empty()
}

/// The end of the line, if nothing but a separator and a comment follows `offset` on it.
pub(crate) fn end_of_line_after(source: &Source, offset: TextSize) -> Option<TextSize> {
    let rest = source.text[offset.into()..].lines().next().unwrap_or_default();
    let remark = rest.trim().trim_start_matches([',', ';']).trim_start();
    (remark.is_empty() || source.language.is_some_and(|it| it.is_remark(remark)))
        .then(|| offset + TextSize::of(rest))
}

/// The start of the `//` and `/* */` comments right above `start`, unless they open the file.
pub(crate) fn with_comments_above(text: &str, start: TextSize) -> TextSize {
    climb(text, start, |above| {
        let block = || {
            let inside = above.trim_end_matches([' ', '\t', '\r']).strip_suffix("*/")?;
            let start = inside.rfind("/*").filter(|at| !inside[*at..].contains("*/"))?;
            Some(size_of(start)).filter(|_| !inside[start..].starts_with("/*!"))
        };
        line_comment_ending(above, "//").or_else(block)
    })
}

/// Where the last line of `text` starts a comment. `//!` and `#!` belong to the file.
fn line_comment_ending(text: &str, marker: &str) -> Option<TextSize> {
    let line = text[line_start(text, TextSize::of(text)).into()..].trim_start();
    let is_comment = line.strip_prefix(marker).is_some_and(|rest| !rest.starts_with('!'));
    is_comment.then(|| TextSize::of(text) - TextSize::of(line))
}

/// Goes up from `start` over each comment that `ending` finds at the end of the lines above. One
/// that is indented deeper is part of what comes before.
fn climb(text: &str, start: TextSize, ending: impl Fn(&str) -> Option<TextSize>) -> TextSize {
    let is_aligned = |at: &TextSize| {
        starts_line(text, *at) && indentation(text, *at).len() <= indentation(text, start).len()
    };
    let mut top = start;
    while starts_line(text, top) {
        let Some(above) = text[..line_start(text, top).into()].strip_suffix('\n') else {
            return start;
        };
        let Some(comment) = ending(above).filter(is_aligned) else { break };
        top = comment;
    }
    top
}

/// What the file indents by.
fn indentation_step(text: &str) -> &str {
    let lines =
        text.lines().filter(|line| !line.trim().is_empty() && !line.trim_start().starts_with('*'));
    lines.map(|line| indentation(line, 0.into())).find(|it| !it.is_empty()).unwrap_or("    ")
}
