//! The descriptions of parameters in a function's docs.

use refactor_text::{TextRange, TextSize, line_start};

use super::grammar::Grammar;
use super::syntax::Parameter;

pub(super) struct Entry {
    pub parameter: usize,
    pub name: TextRange,
    /// Whole lines.
    pub lines: TextRange,
}

/// The first and the last line of `docs` hold its quotes, and are left alone.
pub(super) fn entries(
    grammar: &dyn Grammar,
    text: &str,
    docs: TextRange,
    parameters: &[Parameter],
) -> Vec<Entry> {
    let (mut entries, mut start, mut open) = (Vec::<Entry>::new(), docs.start(), None);
    for line in text[docs].split_inclusive('\n').filter(|it| it.ends_with('\n')) {
        let range = TextRange::at(start, TextSize::of(line));
        start = range.end();
        if let Some(entry) =
            entries.last_mut().filter(|_| open.is_some_and(|first| grammar.continues(first, line)))
        {
            entry.lines = entry.lines.cover(range);
            continue;
        }
        let name = grammar.documented(line).filter(|_| range.start() != docs.start());
        let parameter = name.and_then(|name| {
            parameters.iter().position(|it| it.name.as_deref() == Some(&line[name]))
        });
        let entry = name.zip(parameter).map(|(name, parameter)| Entry {
            parameter,
            name: name + range.start(),
            lines: range,
        });
        open = entry.is_some().then_some(line);
        entries.extend(entry);
    }
    // One that goes on in the last line cannot be taken out whole.
    let last = &text[TextRange::new(start, docs.end())];
    if open.is_some_and(|first| grammar.continues(first, last)) {
        entries.pop();
    }
    entries
}

/// `lines` with the heading, such as `Args:`, that has nothing else under it.
pub(super) fn with_heading(text: &str, lines: TextRange) -> TextRange {
    let above =
        |at: TextSize| TextRange::new(line_start(text, at.checked_sub(1.into()).unwrap_or(at)), at);
    let depth = |line: &str| line.len() - line.trim_start().len();
    let (heading, next) =
        (above(lines.start()), text[lines.end().into()..].lines().next().unwrap_or_default());
    let is_heading = matches!(text[heading].trim(), "Args:" | "Arguments:" | "Parameters:");
    if !is_heading || !next.trim().is_empty() && depth(next) > depth(&text[heading]) {
        return lines;
    }
    let blank = Some(above(heading.start())).filter(|it| text[*it].trim().is_empty());
    blank.unwrap_or(heading).cover(lines)
}
