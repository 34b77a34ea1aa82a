//! JSON, YAML and TOML, read into one kind of tree that knows where everything is written.

mod document;
mod json;
mod toml;
mod yaml;

use std::ops::Range;
use std::rc::Rc;

pub use document::Document;

use crate::normalized::Normalized;
use crate::outline::Outline;
use crate::{Kind, Language, PastLimit, Reading, SyntaxError};

/// How many levels of keys an outline lists.
const LEVELS: usize = 3;

struct Node {
    range: Range<usize>,
    content: Content,
}

enum Content {
    Scalar(serde_json::Value),
    /// A value that only the file's own reader can work out, such as YAML's `!Ref a`.
    Opaque,
    List(Vec<Rc<Node>>),
    Map(Vec<Entry>, Form),
    Alias(Rc<Node>),
}

/// How a map is written.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Form {
    /// In braces, or indented under its key.
    Nested,
    /// Under a TOML header.
    Section,
    /// Only as part of dotted TOML keys.
    Implied,
}

struct Entry {
    key: String,
    key_range: Range<usize>,
    /// Where the entry starts, which is before the last part of a dotted key.
    start: usize,
    value: Rc<Node>,
}

/// The documents that could be read, and the errors.
type Parsed = (Vec<Rc<Node>>, Vec<SyntaxError>);

fn parse(language: Language, text: &str, wants_trees: bool) -> Result<Parsed, PastLimit> {
    match language {
        Language::Yaml => yaml::parse(text),
        Language::Toml => Ok(toml::parse(text, wants_trees)),
        _ => json::parse(language, text, wants_trees),
    }
}

pub(crate) fn read(
    language: Language,
    text: &str,
    outline: Option<&mut Outline>,
) -> Result<Reading, PastLimit> {
    let (roots, errors) = parse(language, text, outline.is_some())?;
    if let Some(outline) = outline.filter(|_| language != Language::JsonLines) {
        roots.iter().for_each(|root| declare(outline, root));
    }
    Ok(errors.into())
}

pub(crate) fn documents(
    language: Language,
    normalized: Normalized,
) -> Result<Vec<Document>, PastLimit> {
    if !language.is_data() {
        return Ok(Vec::new());
    }
    let (roots, errors) = parse(language, &normalized.text, true)?;
    if !errors.is_empty() {
        return Ok(Vec::new());
    }
    let mut documents = document::all(&roots, &normalized)?;
    // Loaders read a YAML file with no value as null.
    if documents.is_empty() && language == Language::Yaml {
        documents.push(Document::default());
    }
    Ok(documents)
}

impl Node {
    fn is_section(&self) -> bool {
        matches!(self.content, Content::Map(_, Form::Section))
    }
}

fn declare(outline: &mut Outline, node: &Node) {
    let Content::Map(entries, _) = &node.content else { return };
    for entry in entries {
        match &entry.value.content {
            Content::List(items) if items.first().is_some_and(|it| it.is_section()) => {
                items.iter().for_each(|item| declare_entry(outline, entry, item));
            }
            _ => declare_entry(outline, entry, &entry.value),
        }
    }
}

fn declare_entry(outline: &mut Outline, entry: &Entry, value: &Node) {
    let range = value.range.clone();
    let kind = if value.is_section() { Kind::Table } else { Kind::Key };
    match &value.content {
        Content::Map(_, Form::Implied) => {}
        Content::Map(_, Form::Section) => {
            let header = outline.slice(range.clone()).lines().next().unwrap_or_default();
            let header = range.start..range.start + header.len();
            let members = outline.slice(header.end..range.end).trim_start();
            let end = outline.with_comment(range.end);
            let body = outline.lines_of(range.end - members.len()..range.end).unwrap_or(end..end);
            let name = Some(entry.key_range.clone()).filter(|it| header.contains(&it.start));
            outline.add_named(
                kind,
                &entry.key,
                name.unwrap_or(header),
                range.start..end,
                Some(body),
            );
        }
        content => {
            let body = matches!(content, Content::Map(..) | Content::List(_))
                .then(|| outline.within_brackets(range.clone()).or(outline.lines_of(range.clone())))
                .flatten();
            let end = body.as_ref().map_or(0, |it| it.end).max(range.end);
            outline.add_named(kind, &entry.key, entry.key_range.clone(), entry.start..end, body);
        }
    }
    let is_nested = matches!(value.content, Content::Map(_, Form::Nested));
    if !is_nested || outline.depth() + 1 < LEVELS {
        outline.inside(kind, &entry.key, |it| declare(it, value));
    }
}
