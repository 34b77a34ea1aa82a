//! TOML 1.1. Its parser has a limit of its own on nesting.

use std::ops::Range;
use std::rc::Rc;

use toml::de::{DeTable, DeValue};

use super::{Content, Entry, Form, Node, Parsed};
use crate::SyntaxError;
use crate::normalized::line_at;

pub(super) fn parse(text: &str, wants_trees: bool) -> Parsed {
    let (table, errors) = DeTable::parse_recoverable(text);
    let errors = errors.iter().map(|it| SyntaxError::at(it.span().unwrap_or(0..0), it.message()));
    let root = wants_trees.then(|| {
        let content = Content::Map(entries(text, table.get_ref(), false), Form::Implied);
        Rc::new(Node { range: 0..0, content })
    });
    (root.into_iter().collect(), errors.collect())
}

fn entries(text: &str, table: &DeTable, is_inline: bool) -> Vec<Entry> {
    let entries = table.iter().map(|(key, value)| {
        let line = || line_at(text, key.span().start);
        let start =
            if is_inline { key.span().start } else { line().end - text[line()].trim_start().len() };
        let value = node(text, value.get_ref(), value.span(), is_inline);
        Entry { key: key.get_ref().to_string(), key_range: key.span(), start, value }
    });
    entries.collect()
}

fn node(text: &str, value: &DeValue, mut range: Range<usize>, is_inline: bool) -> Rc<Node> {
    let content = match value {
        DeValue::String(it) => Content::Scalar(it.as_ref().into()),
        DeValue::Boolean(it) => Content::Scalar((*it).into()),
        DeValue::Datetime(it) => Content::Scalar(it.to_string().into()),
        DeValue::Integer(it) => i64::from_str_radix(it.as_str(), it.radix())
            .map_or(Content::Opaque, |it| Content::Scalar(it.into())),
        DeValue::Float(it) => match it.as_str().parse::<f64>() {
            Ok(number) if number.is_finite() => Content::Scalar(number.into()),
            _ => Content::Opaque,
        },
        DeValue::Array(items) => Content::List(
            items.iter().map(|it| node(text, it.get_ref(), it.span(), is_inline)).collect(),
        ),
        DeValue::Table(table) => {
            let form = match text.as_bytes().get(range.start) {
                Some(b'{') => Form::Nested,
                Some(b'[') => Form::Section,
                _ => Form::Implied,
            };
            let entries = entries(text, table, is_inline || form == Form::Nested);
            range.end = range.end.max(end_of_own(&entries));
            Content::Map(entries, form)
        }
    };
    Rc::new(Node { range, content })
}

/// Where the last entry ends that is not under a header of its own.
fn end_of_own(entries: &[Entry]) -> usize {
    let end = |entry: &Entry| match &entry.value.content {
        Content::Map(inner, Form::Implied) => end_of_own(inner),
        Content::Map(_, Form::Section) => 0,
        Content::List(items) if items.first().is_some_and(|it| it.is_section()) => 0,
        _ => entry.value.range.end,
    };
    entries.iter().map(end).max().unwrap_or(0)
}
