//! The tree that patterns are matched against. It has no comments and no commas, so that layout
//! cannot hide a match, and the arguments of Rust's macros are parsed into it.

use refactor_text::{TextRange, TextSize, range_of};
use tree_sitter::Node as Parsed;

use crate::flow::Family;
use crate::{Language, PastLimit, grammars};

pub(super) type Id = usize;

#[derive(Clone)]
pub(super) struct Node {
    pub kind_id: u16,
    pub range: TextRange,
    pub is_named: bool,
    pub is_error: bool,
    pub is_missing: bool,
    pub parent: Option<Id>,
    pub children: Vec<Id>,
}

#[derive(Clone)]
pub(super) struct Tree {
    pub language: Language,
    pub text: String,
    /// Each comes before those in it.
    pub nodes: Vec<Node>,
    pub comments: Vec<TextRange>,
    /// Syntax errors, and the parts of macros that are not Rust.
    pub unread: Vec<TextRange>,
    grammar: tree_sitter::Language,
}

/// Where the nodes of one parse are in the text. A macro's arguments are parsed by themselves.
#[derive(Clone, Copy, Default)]
pub(super) struct Layer {
    pub shift: isize,
    pub depth: usize,
}

impl Tree {
    /// `language` must have a grammar.
    pub fn parse(language: Language, text: &str) -> Result<Self, PastLimit> {
        let grammar = grammars::grammar(language).expect("a pattern's language has a grammar");
        let (nodes, comments, unread) = Default::default();
        let mut tree = Self { language, text: text.to_owned(), nodes, comments, unread, grammar };
        if let Some(parsed) = crate::tree::parse(language, text)? {
            tree.add(parsed.root_node(), None, Layer::default());
        }
        tree.comments.sort_by_key(|it| it.start());
        tree.comments.dedup();
        Ok(tree)
    }

    pub fn range_of(&self, node: Parsed, layer: Layer) -> TextRange {
        let at = |it: usize| it.saturating_add_signed(layer.shift).min(self.text.len());
        range_of(at(node.start_byte())..at(node.end_byte()))
    }

    /// Adds the node without those in it.
    pub fn push(&mut self, node: Parsed, parent: Option<Id>, layer: Layer) -> Id {
        let id = self.nodes.len();
        self.nodes.push(Node {
            kind_id: node.kind_id(),
            range: self.range_of(node, layer),
            is_named: node.is_named(),
            is_error: node.is_error(),
            is_missing: node.is_missing(),
            parent,
            children: Vec::new(),
        });
        parent.into_iter().for_each(|it| self.nodes[it].children.push(id));
        id
    }

    pub fn add(&mut self, node: Parsed, parent: Option<Id>, layer: Layer) {
        let range = self.range_of(node, layer);
        if node.is_extra() && !node.is_error() {
            self.comments.extend(node.kind().contains("comment").then_some(range));
            return;
        }
        let id = self.push(node, parent, layer);
        self.unread.extend(node.is_error().then_some(range));
        let children: Vec<_> = node.children(&mut node.walk()).collect();
        if children.is_empty() || has_text_of_its_own(node, &children) {
            return;
        }
        // Some grammars count the line break after a statement as part of it.
        self.nodes[id].range =
            TextRange::at(range.start(), TextSize::of(self.text[range].trim_end()));
        let is_script = Family::of(self.language) == Some(Family::Script);
        for (index, child) in children.iter().enumerate() {
            let previous = index.checked_sub(1).map(|it| children[it].kind());
            let is_layout = match child.kind() {
                _ if node.is_error() => false,
                // In `[a, , b]` the second one is an element.
                "," => !matches!(previous, Some("," | "[")),
                ";" => is_script && index > 0 && index + 1 == children.len(),
                kind => kind.trim().is_empty(),
            };
            match () {
                () if is_layout => {}
                () if self.add_macro_text(node, *child, id, layer) => {}
                () => self.add(*child, Some(id), layer),
            }
        }
    }

    pub fn kind(&self, id: Id) -> &str {
        self.grammar.node_kind_for_id(self.nodes[id].kind_id).unwrap_or_default()
    }

    pub fn range(&self, id: Id) -> TextRange {
        self.nodes[id].range
    }

    pub fn text_of(&self, id: Id) -> &str {
        &self.text[self.range(id)]
    }

    pub fn parent(&self, id: Id) -> Option<Id> {
        self.nodes[id].parent
    }

    pub fn children(&self, id: Id) -> &[Id] {
        &self.nodes[id].children
    }

    /// The node itself, and then those around it.
    pub fn ancestors(&self, id: Id) -> impl Iterator<Item = Id> {
        std::iter::successors(Some(id), |it| self.parent(*it))
    }

    /// The innermost node that holds `range`.
    pub fn covering(&self, range: TextRange) -> Id {
        let inner = |id: &Id| {
            let children = self.children(*id);
            let after = children.partition_point(|it| self.range(*it).start() <= range.start());
            let last = children[..after].iter().rev().find(|it| !self.range(**it).is_empty());
            last.copied().filter(|it| self.range(*it).contains_range(range))
        };
        std::iter::successors(Some(0), inner).last().unwrap_or_default()
    }

    /// The innermost node that is exactly `range`.
    pub fn node_at(&self, range: TextRange) -> Option<Id> {
        Some(self.covering(range)).filter(|it| self.range(*it) == range)
    }

    /// Whether `range` is one node, or several that follow one another in the same parent.
    pub fn is_run(&self, range: TextRange) -> bool {
        let around = self.covering(range);
        let children = || self.children(around).iter().map(|it| self.range(*it));
        let unended = &self.text[range].trim_end_matches([';', ',']);
        let ends = TextRange::new(range.start() + TextSize::of(*unended), range.end());
        let is_ended = |it: TextRange| {
            ends.contains_inclusive(it.end())
                || self.text.get(range.end().into()..it.end().into()) == Some(";")
        };
        self.range(around) == range
            || children().any(|it| it.start() == range.start()) && children().any(is_ended)
    }

    /// Whether `offset` is inside a token, such as a string of several lines.
    pub fn is_in_a_token(&self, offset: TextSize) -> bool {
        let id = self.covering(TextRange::empty(offset));
        let range = self.range(id);
        self.children(id).is_empty() && range.start() < offset && offset < range.end()
    }
}

/// A string may have nodes for its escapes, and none for the rest.
fn has_text_of_its_own(node: Parsed, children: &[Parsed]) -> bool {
    let covered: usize = children.iter().map(|it| it.byte_range().len()).sum();
    ["string_content", "string_literal", "heredoc_body", "character_literal"]
        .iter()
        .any(|it| node.kind().contains(it))
        && covered < node.byte_range().len()
}
