//! YAML 1.2, from the parser's events. Aliases are not expanded here.

use std::cell::LazyCell;
use std::collections::{HashMap, HashSet};
use std::ops::Range;
use std::rc::Rc;

use refactor_text::{Edit, EditSet, size_of};
use saphyr_parser::{Event, Marker, Parser, ScalarStyle, Tag};
use serde_json::Value;

use super::{Content, Entry, Form, Node, Parsed};
use crate::nesting::MAX_BRACKETS;
use crate::normalized::line_at;
use crate::repair::origin;
use crate::{PastLimit, SyntaxError, TooDeep};

/// The parser's own limit on brackets.
const MAX_FLOW: usize = 255;
/// Each place that needs more indentation costs another parse.
const MAX_REPARSED_BYTES: usize = 64 << 20;

/// A list or a map that has not ended yet.
struct Open {
    start: usize,
    anchor: usize,
    is_map: bool,
    is_flow: bool,
    is_opaque: bool,
    children: Vec<Rc<Node>>,
}

/// The standard wants every line inside brackets or quotes indented, and no loader in common use
/// does. Indentation means nothing there, so the parser is shown such lines with more of it.
pub(super) fn parse(text: &str) -> Result<Parsed, PastLimit> {
    let (mut padded, mut parsed) = (Vec::new(), parse_padded(text, &EditSet::default())?);
    let margins = text.lines().map(|it| it.len() - it.trim_start_matches([' ', '-', '?']).len());
    let spaces = LazyCell::new(|| " ".repeat(margins.max().unwrap_or(0) + 2));
    for _ in 0..MAX_REPARSED_BYTES / text.len().max(1) {
        let Some(lines) = parsed.1.last().and_then(|it| underindented(text, it)) else { break };
        let starts = text[lines.clone()].match_indices('\n').map(|(at, _)| lines.start + at + 1);
        let known = padded.len();
        padded.extend(starts.map(|at| Edit::insert(size_of(at), &*spaces)));
        let Some(padding) = EditSet::new(padded.clone()).ok().filter(|_| padded.len() > known)
        else {
            break;
        };
        let next = parse_padded(text, &padding)?;
        // A bracket or a quote that is not closed is best shown by the first complaint.
        let reach = size_of(line_at(text, lines.end).end);
        if next.1.last().is_some_and(|it| it.range.is_empty() && it.range.start() <= reach) {
            break;
        }
        parsed = next;
    }
    Ok(parsed)
}

/// If `error` is only about indentation in brackets or quotes, the text with the line feeds at fault.
fn underindented(text: &str, error: &SyntaxError) -> Option<Range<usize>> {
    let at = usize::from(error.range.start());
    match error.message.strip_prefix("invalid indentation")? {
        "" | " in flow construct" => Some(text[..at].rfind('\n')?..at),
        " in quoted scalar" => {
            let is_single = text[at..].starts_with('\'');
            let style =
                if is_single { ScalarStyle::SingleQuoted } else { ScalarStyle::DoubleQuoted };
            Some(at..at + written_length(&text[at..], style))
        }
        _ => None,
    }
}

/// Parses `text` with `padding` in it. Every place is one in `text`.
fn parse_padded(text: &str, padding: &EditSet) -> Result<Parsed, PastLimit> {
    let padded = padding.apply(text);
    let offsets = Offsets::of(&padded, padding);
    let (mut roots, mut errors) = (Vec::new(), Vec::new());
    let (mut open, mut anchors) = (Vec::<Open>::new(), HashMap::new());
    for event in Parser::new_from_str(&padded) {
        let (event, span) = match event {
            Ok(event) => event,
            Err(error) if error.info().contains("recursion limit") => {
                return Err(TooDeep { what: "brackets", limit: MAX_FLOW }.into());
            }
            Err(error) => {
                let at = offsets.byte(*error.marker());
                errors.push(SyntaxError::at(at..at, error.info()));
                break;
            }
        };
        let start = offsets.byte(span.start);
        let range = start..offsets.byte(span.end).max(start);
        let (anchor, node) = match &event {
            Event::SequenceStart(anchor, tag) | Event::MappingStart(anchor, tag) => {
                let is_map = matches!(event, Event::MappingStart(..));
                let start =
                    if range.is_empty() && is_map { start } else { after_properties(text, start) };
                let is_flow = !range.is_empty() && text[start..].starts_with(['{', '[']);
                // The parser starts a list that is not indented after its first dash.
                let dash = text[..start]
                    .trim_end()
                    .strip_suffix('-')
                    .filter(|_| !is_map && !is_flow && !text[start..].starts_with("- "));
                let start = dash.map_or(start, str::len);
                let is_opaque = is_custom(tag.as_deref());
                open.push(Open {
                    start,
                    anchor: *anchor,
                    is_map,
                    is_flow,
                    is_opaque,
                    children: Vec::new(),
                });
                if open.len() > MAX_BRACKETS {
                    return Err(TooDeep { what: "lists and maps", limit: MAX_BRACKETS }.into());
                }
                continue;
            }
            Event::SequenceEnd | Event::MappingEnd => {
                let Some(ended) = open.pop() else { continue };
                (ended.anchor, ended.finish(text, range, &mut errors))
            }
            Event::Scalar(value, style, anchor, tag) => {
                let content = scalar(value, *style, tag.as_deref());
                let is_absent = *style == ScalarStyle::Plain
                    && (value.is_empty() || text[range.clone()].trim_end() != "~" && value == "~");
                let length = if is_absent { 0 } else { written_length(&text[range], *style) };
                (*anchor, Node { range: start..start + length, content })
            }
            Event::Alias(anchor) => {
                let content = anchors.get(anchor).cloned().map_or(Content::Opaque, Content::Alias);
                (0, Node { range, content })
            }
            _ => continue,
        };
        let node = Rc::new(node);
        if anchor != 0 {
            anchors.insert(anchor, Rc::clone(&node));
        }
        open.last_mut().map_or(&mut roots, |it| &mut it.children).push(node);
    }
    Ok((roots, errors))
}

impl Open {
    fn finish(self, text: &str, closer: Range<usize>, errors: &mut Vec<SyntaxError>) -> Node {
        let mut end = self
            .children
            .iter()
            .map(|it| &it.range)
            .rfind(|it| !it.is_empty())
            .map_or(self.start, |it| it.end);
        let content = if self.is_map {
            let entries: Vec<_> =
                self.children.chunks_exact(2).map(|pair| entry(text, &pair[0], &pair[1])).collect();
            errors.extend(duplicates(text, &self.children));
            end = entries.last().map_or(end, |it| it.value.range.end);
            Content::Map(entries, Form::Nested)
        } else {
            Content::List(self.children)
        };
        if self.is_flow {
            end = text[closer.start..].find(['}', ']']).map_or(end, |at| closer.start + at + 1);
        }
        Node {
            range: self.start..end.max(self.start),
            content: if self.is_opaque { Content::Opaque } else { content },
        }
    }
}

/// Where the content starts, if an anchor or a tag stands at `start`.
fn after_properties(text: &str, start: usize) -> usize {
    let mut rest = &text[start..];
    while rest.starts_with(['&', '!']) {
        rest = rest.trim_start_matches(|it: char| !it.is_whitespace()).trim_start();
    }
    text.len() - rest.len()
}

fn entry(text: &str, key: &Node, value: &Rc<Node>) -> Entry {
    let name = match &key.content {
        Content::Scalar(Value::String(name)) => name.clone(),
        _ => text[key.range.clone()].into(),
    };
    let mut value = Rc::clone(value);
    // A value that is left out is placed after its colon.
    if value.range.is_empty()
        && let Content::Scalar(absent) = &value.content
    {
        let end = key.range.end + usize::from(text[key.range.end..].starts_with(':'));
        value = Rc::new(Node { range: end..end, content: Content::Scalar(absent.clone()) });
    }
    Entry { key: name, key_range: key.range.clone(), start: key.range.start, value }
}

/// `1` and `"1"` are two keys. Readers allow `<<` more than once.
fn duplicates(text: &str, keys_and_values: &[Rc<Node>]) -> Vec<SyntaxError> {
    let mut seen = HashSet::new();
    let repeated = keys_and_values.iter().step_by(2).filter(|key| match &key.content {
        Content::Scalar(value) => value != "<<" && !seen.insert(value),
        _ => false,
    });
    let error = |key: &Rc<Node>| {
        SyntaxError::at(key.range.clone(), format!("duplicate key `{}`", &text[key.range.clone()]))
    };
    repeated.map(error).collect()
}

/// The parser's span of a quoted scalar takes in a comment after it.
fn written_length(spanned: &str, style: ScalarStyle) -> usize {
    let quote = match style {
        ScalarStyle::SingleQuoted => b'\'',
        ScalarStyle::DoubleQuoted => b'"',
        _ => return spanned.trim_end().len(),
    };
    let (bytes, mut at) = (spanned.as_bytes(), 1);
    while at < bytes.len() {
        at += match &bytes[at..] {
            [b'\\', ..] if quote == b'"' => 2,
            [b'\'', b'\'', ..] if quote == b'\'' => 2,
            [first, ..] if *first == quote => return at + 1,
            _ => 1,
        };
    }
    spanned.len()
}

fn is_custom(tag: Option<&Tag>) -> bool {
    tag.is_some_and(|tag| !tag.is_yaml_core_schema())
}

fn scalar(value: &str, style: ScalarStyle, tag: Option<&Tag>) -> Content {
    if is_custom(tag) {
        return Content::Opaque;
    }
    let is_text = tag.map_or(style != ScalarStyle::Plain, |tag| tag.suffix == "str");
    let in_radix = |prefix, radix| i64::from_str_radix(value.strip_prefix(prefix)?, radix).ok();
    let integer = || value.parse().ok().or(in_radix("0x", 16)).or(in_radix("0o", 8));
    let float = || value.parse::<f64>().ok().filter(|it| it.is_finite());
    Content::Scalar(match value {
        _ if is_text => value.into(),
        "" | "~" | "null" | "Null" | "NULL" => Value::Null,
        "true" | "True" | "TRUE" => true.into(),
        "false" | "False" | "FALSE" => false.into(),
        _ => integer()
            .map(Value::from)
            .or_else(|| float().map(Value::from))
            .unwrap_or_else(|| value.into()),
    })
}

/// Turns the parser's count of characters in a padded text into bytes without the padding.
struct Offsets<'a> {
    text: &'a str,
    padding: &'a EditSet,
    /// After each character of several bytes: the characters so far, and the bytes beyond that.
    wide: Vec<(usize, usize)>,
}

impl<'a> Offsets<'a> {
    fn of(text: &'a str, padding: &'a EditSet) -> Self {
        let wide = text.char_indices().enumerate().filter(|(_, (_, it))| !it.is_ascii());
        let wide = wide.map(|(index, (at, it))| (index + 1, at + it.len_utf8() - index - 1));
        Self { text, padding, wide: wide.collect() }
    }

    fn byte(&self, marker: Marker) -> usize {
        let passed = self.wide.partition_point(|(characters, _)| *characters <= marker.index());
        let extra = self.wide[..passed].last().map_or(0, |(_, extra)| *extra);
        origin(self.padding, size_of(self.text.floor_char_boundary(marker.index() + extra))).into()
    }
}
