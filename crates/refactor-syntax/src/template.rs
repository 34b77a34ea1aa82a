//! Detects templates: files with a language's extension that are valid only after expansion.

use std::path::Path;

use crate::Language;
use crate::normalized::{line_at, line_before};

const DELIMITERS: [(&str, &str); 4] = [("{{", "}}"), ("{%", "%}"), ("<%", "%>"), ("{#", "#}")];

pub(crate) fn is_template(language: Language, path: &Path, text: &str) -> bool {
    let may_be = is_scaffold(path) || language.is_data() || language == Language::Sql;
    if !may_be || tags(text).next().is_none() {
        return false;
    }
    let is_chart = language == Language::Yaml && is_among_templates(path);
    if is_scaffold(path) || is_chart && text.lines().any(has_bare_tag) {
        return true;
    }
    if language == Language::Sql {
        return text.lines().any(has_bare_tag);
    }
    // Tags inside strings leave a file valid, and so worth checking.
    if language == Language::Yaml && text.lines().any(value_is_a_tag) {
        return true;
    }
    let Some(error) = language.errors(text).ok().and_then(|it| it.into_iter().next()) else {
        return false;
    };
    let at = error.range.start().into();
    [line_at(text, at), line_before(text, at)].into_iter().any(|line| has_bare_tag(&text[line]))
}

fn is_scaffold(path: &Path) -> bool {
    path.to_str().is_some_and(|it| it.contains("{{"))
}

/// Whether a plain file at this path can be expected to turn into a template.
pub fn is_among_templates(path: &Path) -> bool {
    is_scaffold(path) || path.iter().any(|it| it == "templates")
}

/// Where each tag starts, and what follows its opening. `${{ }}` is not one: GitHub reads it after
/// parsing.
fn tags(text: &str) -> impl Iterator<Item = (usize, &str)> {
    DELIMITERS.into_iter().flat_map(move |(open, close)| {
        let last_close = memchr::memmem::rfind(text.as_bytes(), close.as_bytes()).unwrap_or(0);
        memchr::memmem::find_iter(text.as_bytes(), open).filter_map(move |at| {
            let rest = &text[at + open.len()..];
            let is_doubled_brace = open == "{{" && rest.trim_start().starts_with(['"', '{']);
            (at < last_close && !is_doubled_brace && !text[..at].ends_with('$'))
                .then_some((at, rest))
        })
    })
}

/// Whether a tag stands outside quotes, or has quotes of its own that would end them.
fn has_bare_tag(line: &str) -> bool {
    tags(line).take(100).any(|(at, rest)| {
        let is_quoted = ['"', '\''].iter().any(|it| line[..at].matches(*it).count() % 2 == 1);
        let inside = rest.split(['}', '>']).next().unwrap_or_default();
        !is_quoted || inside.contains('"')
    })
}

/// YAML reads `key: {{ value }}` as two mappings, which nobody means.
fn value_is_a_tag(line: &str) -> bool {
    tags(line).next().is_some_and(|(at, _)| {
        let lead = line[..at].trim().trim_start_matches("- ");
        let key = lead.strip_suffix(':').filter(|key| !key.contains([' ', '"', '\'', '#']));
        key.is_some() || lead == "-"
    })
}
