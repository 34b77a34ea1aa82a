//! Whether new text for a file loses what its author probably meant to keep. Text that was cut off,
//! or abridged, often parses and compiles. The judgement needs nothing but the two versions.

mod attributes;
mod elisions;
#[cfg(test)]
mod tests;

use std::collections::HashSet;

use refactor_syntax::tree::{self, Node};
use refactor_syntax::{Declaration, Kind, Language, Reading};
use refactor_text::{TextRange, range_of};

use crate::api::request::Risk;
use crate::api::{Error, ErrorKind, count};
use crate::workspace::{Change, Source, qualified};

const MOST_NAMED: usize = 30;

/// The refusals, each a risk, for giving a file the text of `after`.
pub(crate) fn losses(before: &Source, after: &Source) -> Vec<Error> {
    judge(before, after, None)
}

/// Only a comment that stands for code. An edit that quotes what it removes means to remove it.
pub(super) fn elision(before: &Source, after: &Source) -> Option<Error> {
    elisions::find(&Side::new(before, None), &Side::new(after, None))
}

/// The same where one declaration got new text, which may be cut off at its own end.
pub(super) fn of_replacement(change: &Change) -> Vec<Error> {
    let (Some(before), Some(after)) = (&change.before, &change.after) else { return Vec::new() };
    let edited = change.edits.edits().iter().map(|it| it.range).reduce(TextRange::cover);
    let declarations = before.declarations().unwrap_or_default();
    let around = declarations.iter().map(|it| it.range);
    let around = around.filter(|it| edited.is_some_and(|edited| it.contains_range(edited)));
    let ranges = around.min_by_key(|it| it.len()).map(|it| (it, change.edits.map_range(it)));
    judge(before, after, ranges)
}

/// One version of the file, or the part of it that was given anew.
struct Side<'a> {
    source: &'a Source,
    range: TextRange,
    /// In the order of the text.
    declarations: Vec<Declaration>,
    names: HashSet<String>,
}

impl<'a> Side<'a> {
    fn new(source: &'a Source, range: Option<TextRange>) -> Self {
        let range = range.unwrap_or(source.whole());
        let mut declarations = source.declarations().unwrap_or_default();
        declarations.retain(|it| !it.kind.is_local() && range.contains_range(it.name_range));
        declarations.sort_by_key(|it| it.name_range.start());
        Self { source, range, names: declarations.iter().map(qualified).collect(), declarations }
    }

    fn has(&self, declaration: &Declaration) -> bool {
        self.names.contains(&qualified(declaration))
    }

    fn parses(&self) -> bool {
        let Source { language, syntax, text, .. } = self.source;
        language
            .is_some_and(|it| syntax.read(it, text).is_ok_and(|it: Reading| it.errors.is_empty()))
    }

    /// The ranges of the outermost nodes that `is_wanted`. `None` without a grammar.
    fn nodes(&self, is_wanted: impl Fn(Node, &str) -> bool) -> Option<Vec<TextRange>> {
        let text = &*self.source.text;
        let tree = tree::parse(self.source.language?, text).ok()??;
        let (mut found, mut due) = (Vec::new(), vec![tree.root_node()]);
        while let Some(node) = due.pop() {
            let range = node.start_byte().min(text.len())..node.end_byte().min(text.len());
            match is_wanted(node, text.get(range.clone()).unwrap_or_default()) {
                true => found.push(range_of(range)),
                false => due.extend(node.children(&mut node.walk())),
            }
        }
        found.sort_by_key(|it| it.start());
        Some(found)
    }

    fn comments(&self) -> Option<Vec<TextRange>> {
        self.nodes(|node, _| node.kind().ends_with("comment"))
    }

    /// The text of `range` without comments and white space.
    fn code(&self, range: TextRange) -> String {
        let (comments, text) = (self.comments().unwrap_or_default(), &self.source.text);
        let (mut code, mut start) = (String::new(), range.start());
        let inside = comments.iter().filter_map(|it| it.intersect(range));
        for comment in inside.chain([TextRange::empty(range.end())]) {
            code.extend(text[TextRange::new(start, comment.start())].split_whitespace());
            start = comment.end();
        }
        code
    }
}

fn judge(before: &Source, after: &Source, ranges: Option<(TextRange, TextRange)>) -> Vec<Error> {
    let is_blank = |it: &Source| it.text.trim_start_matches('\u{feff}').trim().is_empty();
    if is_blank(after) {
        let message = format!("{} would become empty", before.name);
        return Vec::from_iter((!is_blank(before)).then(|| cut_off(message)));
    }
    let (old, new) =
        (Side::new(before, ranges.map(|it| it.0)), Side::new(after, ranges.map(|it| it.1)));
    let definitions = elisions::find(&old, &new).or_else(|| lost_ending(&old, &new));
    definitions.into_iter().chain(attributes::lost(&old, &new)).collect()
}

fn cut_off(message: String) -> Error {
    Error::new(ErrorKind::Risk(Risk::LostDefinitions), message, "give the whole text")
}

/// The last definitions are gone, and the new text ends where they began.
fn lost_ending(old: &Side, new: &Side) -> Option<Error> {
    let language = old.source.language?;
    // A closing bracket shows that what it closes is whole.
    if matches!(language, Language::Json | Language::JsonWithComments | Language::JsonLines) {
        return None;
    }
    let candidates = open_ended(old, language);
    let kept = candidates.iter().rposition(|it| new.has(it));
    let lost = &candidates[kept.map_or(0, |it| it + 1)..];
    let first = lost.first()?;
    let last_kept = open_ended(new, language).last().copied();
    if last_kept.is_some_and(|it| !old.has(it)) || !new.parses() {
        return None;
    }
    let new_end = last_kept.map_or(new.range.start(), |it| it.range.end()).min(new.range.end());
    let gap_end = first.range.start();
    let old_end = kept.map_or(old.range.start(), |it| candidates[it].range.end()).min(gap_end);
    let ending = new.code(TextRange::new(new_end, new.range.end()));
    if !old.code(TextRange::new(old_end, gap_end)).starts_with(&ending) {
        return None;
    }
    let shown = &lost[..lost.len().min(MOST_NAMED)];
    let names: Vec<_> = shown.iter().map(|it| it.name.as_str()).collect();
    let message = format!(
        "the text looks cut off: {} would lose {} from its end: {}{}",
        old.source.name,
        count(lost.len(), "definition"),
        names.join(", "),
        if lost.len() > shown.len() { ", …" } else { "" }
    );
    Some(cut_off(message).at(shown.iter().map(|it| old.source.site(it.name_range.start()))))
}

/// The declarations before which a text could end and still parse.
fn open_ended<'a>(side: &'a Side, language: Language) -> Vec<&'a Declaration> {
    let mut found: Vec<&Declaration> = Vec::new();
    let mut closed = None::<TextRange>;
    for declaration in &side.declarations {
        if closed.is_some_and(|it| it.contains_range(declaration.range)) {
            continue;
        }
        let is_function = matches!(declaration.kind, Kind::Function | Kind::Method);
        if is_function || !language.nests_by_indentation() {
            closed = Some(declaration.range);
        }
        found.push(declaration);
    }
    found
}
