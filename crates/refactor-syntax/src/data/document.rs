//! A data file as JSON values for schema validation, each with its position in the text.

use std::collections::HashMap;
use std::ops::Range;
use std::rc::Rc;

use refactor_text::{TextRange, range_of};
use serde_json::{Map, Value};

use super::{Content, Node};
use crate::PastLimit;
use crate::nesting::{MAX_BRACKETS, TOO_MANY_BRACKETS};
use crate::normalized::Normalized;

/// How many bytes YAML aliases may add to a file. Each value counts as its pointer and its text.
const MAX_EXPANSION: usize = 8 << 20;

#[derive(Default)]
pub struct Document {
    pub value: Value,
    /// By JSON pointer: the value's key, or the value itself if it has none.
    places: HashMap<String, TextRange>,
    opaque: Vec<String>,
}

impl Document {
    /// Where the value at a JSON pointer is written, or else the nearest one around it.
    pub fn place(&self, mut pointer: &str) -> TextRange {
        loop {
            match (self.places.get(pointer), pointer.rsplit_once('/')) {
                (Some(range), _) => return *range,
                (None, Some((outer, _))) => pointer = outer,
                (None, None) => return TextRange::default(),
            }
        }
    }

    /// Whether a custom tag stands for the value at `pointer`, which then reads as null.
    pub fn is_opaque(&self, pointer: &str) -> bool {
        self.opaque.iter().any(|it| it == pointer)
    }

    /// The pointer to the member `key` of the value at `pointer`.
    pub fn pointer(pointer: &str, key: &str) -> String {
        format!("{pointer}/{}", key.replace('~', "~0").replace('/', "~1"))
    }
}

pub(super) fn all(roots: &[Rc<Node>], normalized: &Normalized) -> Result<Vec<Document>, PastLimit> {
    let mut expanded = 0;
    let document = |root: &Rc<Node>| {
        let document = Document::default();
        let mut builder = Builder { document, normalized, expanded, aliases: 0, depth: 0 };
        let value = builder.value(root, "", &root.range)?;
        expanded = builder.expanded;
        Ok(Document { value, ..builder.document })
    };
    // An empty YAML document, as after a last `---`, holds nothing to judge.
    roots
        .iter()
        .filter(|root| !root.range.is_empty() || matches!(root.content, Content::Map(..)))
        .map(document)
        .collect()
}

struct Builder<'a> {
    document: Document,
    normalized: &'a Normalized<'a>,
    expanded: usize,
    /// How many aliases are being expanded.
    aliases: usize,
    depth: usize,
}

impl Builder<'_> {
    fn value(
        &mut self,
        node: &Node,
        pointer: &str,
        place: &Range<usize>,
    ) -> Result<Value, PastLimit> {
        if self.aliases == 0 {
            let place = self.normalized.original(range_of(place.clone()));
            self.document.places.entry(pointer.into()).or_insert(place);
        } else {
            let own = if matches!(node.content, Content::Scalar(_)) { node.range.len() } else { 0 };
            self.expanded += pointer.len() + own + 1;
        }
        self.depth += 1;
        if self.expanded > MAX_EXPANSION {
            return Err(PastLimit::Large(MAX_EXPANSION));
        } else if self.depth > 2 * MAX_BRACKETS {
            return Err(TOO_MANY_BRACKETS.into());
        }
        let value = match &node.content {
            Content::Scalar(value) => value.clone(),
            Content::Opaque => {
                self.document.opaque.push(pointer.into());
                Value::Null
            }
            Content::Alias(target) => {
                self.aliases += 1;
                let value = self.value(target, pointer, place)?;
                self.aliases -= 1;
                value
            }
            Content::List(items) => {
                let item = |(index, it): (usize, &Rc<Node>)| {
                    self.value(it, &format!("{pointer}/{index}"), &it.range)
                };
                items.iter().enumerate().map(item).collect::<Result<_, _>>()?
            }
            Content::Map(entries, _) => {
                let mut map = Map::new();
                for entry in entries {
                    let is_merge = &self.normalized.text[entry.key_range.clone()] == "<<";
                    let inner = if is_merge {
                        pointer.into()
                    } else {
                        Document::pointer(pointer, &entry.key)
                    };
                    match self.value(&entry.value, &inner, &entry.key_range)? {
                        value if is_merge => merge(&mut map, value),
                        value => drop(map.insert(entry.key.clone(), value)),
                    }
                }
                Value::Object(map)
            }
        };
        self.depth -= 1;
        Ok(value)
    }
}

/// YAML's `<<`: a map's own keys win, then the earlier of those merged.
fn merge(map: &mut Map<String, Value>, merged: Value) {
    match merged {
        Value::Array(several) => several.into_iter().for_each(|it| merge(map, it)),
        Value::Object(one) => one.into_iter().for_each(|(key, value)| {
            map.entry(key).or_insert(value);
        }),
        _ => {}
    }
}
